"""The report interface, and its output to stdout, CSV files and plots."""

import csv
import io
import re
import sys
import warnings
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, Protocol

from .._utils.atomic_write import open_atomic
from .._utils.formatting import format_label
from .._utils.optional_imports import import_optional

MONTH_PATTERN = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
# Text that a spreadsheet does not convert: a short integer, or words that are not a date.
SPREADSHEET_SAFE_TEXT = re.compile(
    rf"0|[1-9]\d{{0,10}}|(?!(true|false)$|({MONTH_PATTERN})[a-z]*\W*\d)[^\W\d].*|", re.IGNORECASE
)


class Report(Protocol):
    def format_text(self, first_rows: dict[str, str]) -> str: ...

    def build_record(self) -> dict[str, Any]: ...

    def iterate_csv_rows(self) -> Iterable[Sequence[Any]]:
        """Yield the header and the rows for ``--output``."""

    def draw_figure(self, figure: Any) -> None: ...


def escape_label(label: str) -> str:
    """Prefix `label` with an apostrophe if a spreadsheet might evaluate or convert it."""
    return label if SPREADSHEET_SAFE_TEXT.fullmatch(label) else f"'{label}"


def print_text(text: str) -> None:
    """Print `text`, escaping the characters that the encoding of stdout cannot represent."""
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding))


def write_csv(path: Path, rows: Iterable[Sequence[Any]]) -> None:
    with open_atomic(path) as file:
        # Excel requires the byte order mark to decode UTF-8.
        text = io.TextIOWrapper(file, "utf-8-sig", newline="")
        csv.writer(text, lineterminator="\n").writerows(rows)
        text.detach()


def write_plot(path: Path, draw: Callable[[Any], None]) -> None:
    figure = import_optional("matplotlib.figure", "cli").Figure(
        figsize=(7, 4), layout="constrained"
    )
    with warnings.catch_warnings(), open_atomic(path) as file:
        warnings.filterwarnings("ignore", "Glyph .* missing")
        draw(figure)
        figure.savefig(file, dpi=150, format=path.suffix[1:] or "png")


def format_axes(ax: Any, title: str, column: str) -> None:
    """Set the title and the x label, and put the legend above the axes."""
    unit = f" ({ax.get_xlabel()})" * bool(ax.get_xlabel())
    ax.set_xlabel(format_label(column, 60) + unit, parse_math=False)
    ax.set_title(title, loc="left", size="medium")
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(
        loc="lower right",
        bbox_to_anchor=(1, 1),
        ncols=2,
        frameon=False,
        borderaxespad=0.1,
        columnspacing=1,
        handlelength=1.2,
    )
