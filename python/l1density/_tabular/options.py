"""Options for reading a table."""

from dataclasses import dataclass
from typing import Literal

type FileFormat = Literal["csv", "json", "excel", "parquet", "arrow", "npy"]

# The fields of ReadOptions that only some formats use: the command-line option, and those formats.
FORMAT_SPECIFIC_OPTIONS: dict[str, tuple[str, list[FileFormat]]] = {
    "encoding": ("--encoding", ["csv", "json"]),
    "sheet": ("--sheet", ["excel"]),
    "delimiter": ("--delimiter", ["csv"]),
    "skip_lines": ("--skip", ["csv", "excel"]),
    "has_header": ("--no-header", ["csv", "excel"]),
    "keep_totals": ("--keep-totals", ["csv", "excel"]),
}


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """Overrides for `open_table`. A field that is None is detected from the file."""

    file_format: FileFormat | None = None
    encoding: str | None = None
    sheet: str | None = None  # A name, or a 1-based number.
    delimiter: str | None = None  # A space means any run of spaces and tabs.
    skip_lines: int | None = None
    has_header: bool = True
    keep_totals: bool = False
    decimal: str | None = None
    date_format: str | None = None
    missing_tokens: tuple[str, ...] = ()  # In addition to MISSING_TOKENS.


def check_options_apply(options: ReadOptions, file_format: FileFormat, source_name: str) -> None:
    """Raise ValueError if `options` sets a field that `file_format` does not use."""
    defaults = ReadOptions()
    for field, (option, formats) in FORMAT_SPECIFIC_OPTIONS.items():
        if file_format not in formats and getattr(options, field) != getattr(defaults, field):
            raise ValueError(
                f"{option} requires the format {' or '.join(formats)}, "
                f"but {source_name} is {file_format}"
            )
