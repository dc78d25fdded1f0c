"""Define and parse the command-line options."""

import argparse
import codecs
import datetime
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args

from .. import __version__, _core
from .._distances.metrics import L1_MULTIPLES
from .._samples.resolution import DIRECTIONS
from .._tabular.options import FileFormat
from .._utils.datetimes import to_position

# The models that accept each option. Without --model, an option implies the first.
MODELS_BY_OPTION = {
    "kernel": ["kde"],
    "bandwidth": ["kde"],
    "bins": ["histogram"],
    "width": ["histogram"],
    "folds": ["kde", "histogram"],
}
ROUNDING_HELP = "the direction of the rounding; default: unknown"
EXAMPLES = """\
examples:
  l1density estimate sales.csv --column price --plot price.png
  l1density fit sales.parquet --column price --families lognorm,gamma
  l1density compare sales.csv --column price --by shop --plot shops.png
  cut -f 3 log.tsv | l1density estimate - --json

The exit status is 0 on success, 1 for invalid input, and 2 for invalid usage."""


def _parse_position(text: str) -> float:
    """Parse a number, or an ISO date as seconds."""
    try:
        return float(text)
    except ValueError:
        pass
    try:
        return to_position("a date", datetime.datetime.fromisoformat(text))
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number or an ISO date") from None


def _parse_atoms(text: str) -> list[float] | str:
    if text.lower() == "auto":
        return "auto"
    return [] if text.lower() == "none" else [_parse_position(part) for part in text.split(",")]


def _parse_delimiter(text: str) -> str:
    text = {"tab": "\t", "\\t": "\t", "space": " "}.get(text, text)
    if len(text) != 1 or text in '"\r\n':
        raise argparse.ArgumentTypeError(f"{text!r} is not one character, 'tab' or 'space'")
    return text


def _parse_encoding(text: str) -> str:
    try:
        "".encode(text)
    except LookupError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a text encoding") from None
    return codecs.lookup(text).name


def _parse_count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a non-negative integer")
    return int(text)


def _add_common_options(command: argparse.ArgumentParser, output: str) -> None:
    add = command.add_argument
    add(
        "file", metavar="FILE", help="CSV, Excel, JSON, Parquet, Arrow or NPY; - for standard input"
    )
    add("--column", metavar="NAME", help="default: the only numeric column")
    add("--plot", type=Path, metavar="OUT.png", help="write a plot (PNG, SVG or PDF)")
    add("--output", type=Path, metavar="OUT.csv", help=f"write {output} as CSV")
    add("--json", action="store_true", help="print the report as JSON")

    sample = command.add_argument_group("sample")
    add = sample.add_mutually_exclusive_group().add_argument
    add("--counts", metavar="NAME", help="a column of frequencies")
    add("--weights", metavar="NAME", help="a column of importance weights")
    add = sample.add_argument
    add("--step", type=float, help="the rounding step, or 0 for none; default: detected")
    add("--atoms", type=_parse_atoms, metavar="A,B,...", help="point masses, or 'auto' or 'none'")
    add(
        "--copies",
        type=float,
        metavar="N",
        help="rows per independent observation; default: detected",
    )

    # Each destination is a field of ReadOptions.
    add = command.add_argument_group("reading FILE (detected by default)").add_argument
    add("--format", dest="file_format", choices=get_args(FileFormat.__value__))
    add("--sheet", help="a worksheet's name or 1-based number")
    add("--encoding", type=_parse_encoding, help="default: UTF-8, UTF-16 or Windows-1252")
    add("--delimiter", type=_parse_delimiter, metavar="CHAR", help="a character, 'tab' or 'space'")
    add("--skip", dest="skip_lines", type=_parse_count, metavar="N", help="lines above the header")
    add("--no-header", dest="has_header", action="store_false", help="name the columns 1, 2, ...")
    add("--keep-totals", action="store_true", help="read rows of totals as data")
    add("--decimal", choices=[".", ","], metavar="CHAR", help="the decimal separator: . or ,")
    add("--date-format", metavar="FORMAT", help="such as %%d/%%m/%%Y, or 'excel' for serials")
    add(
        "--missing",
        dest="missing_tokens",
        action="append",
        default=[],
        metavar="TOKEN",
        help="an additional missing-value token, such as -999; can be repeated",
    )


def _create_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="l1density",
        description="Estimate, fit and compare the distributions in a table.",
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("--version", action="version", version=f"%(prog)s {__version__}")
    add("--cmake-dir", action="store_true", help="print the directory for CMake's l1density_DIR")
    commands = parser.add_subparsers(dest="command", title="commands")

    def add_command(name: str, description: str, output: str) -> Any:
        usage = (
            f"l1density {name} FILE [--column NAME]{' --by NAME' * (name == 'compare')} [options]"
        )
        subparser = commands.add_parser(
            name, help=description, description=description, usage=usage
        )
        _add_common_options(subparser, output)
        return subparser.add_argument_group("method").add_argument

    add = add_command("estimate", "estimate the density of one column", "the curve")
    add(
        "--model",
        choices=["auto", "kde", "histogram"],
        help="default: auto, the most accurate, unless an option implies another",
    )
    add("--rounding", choices=list(DIRECTIONS), help=f"{ROUNDING_HELP}, taken as nearest")
    add("--lower", type=_parse_position, help="the lower bound of the support")
    add("--upper", type=_parse_position, help="the upper bound of the support")
    add("--kernel", choices=_core.Kernel.__members__, help="for kde; default: triangular")
    add(
        "--bandwidth",
        type=float,
        help="for kde: the kernel's standard deviation; default: automatic",
    )
    add("--bins", type=int, help="for histogram: the number of bins; default: automatic")
    add("--width", type=float, help="for histogram: the bin width; default: automatic")
    add(
        "--folds",
        type=int,
        help="for kde and histogram; default: 5; 1 is a single split, with a proved bound",
    )
    add("--seed", type=int, help="the random seed of the data split; default: 0")

    add = add_command("fit", "choose a SciPy distribution for one column", "the best fit's curve")
    add(
        "--families",
        type=lambda text: text.replace(",", " ").split(),
        metavar="A,B,...",
        help="names in scipy.stats, or normal_mixture; default: 12 common families",
    )
    add("--delta", type=float, help="the bounds' failure probability; default: 0.05")
    add("--rounding", choices=list(DIRECTIONS), help=f"{ROUNDING_HELP}, where the bounds cover all")
    add("--seed", type=int, help="the random seed of the data split; default: 0")

    add = add_command(
        "compare", "compare one column's distribution between groups", "the distances"
    )
    add(
        "--by",
        nargs="+",
        action="extend",
        required=True,
        metavar="NAME",
        help="the column or columns that label the groups",
    )
    ranges = [f"{name}, from 0 to {traits.maximum:g}" for name, traits in L1_MULTIPLES.items()]
    add("--metric", choices=list(L1_MULTIPLES), help=f"{', or '.join(ranges)}; the default is l1")
    add("--cells", type=int, help="the approximate bin count per pair; default: automatic")
    add(
        "--top",
        type=_parse_count,
        default=10,
        metavar="N",
        help="the number of groups listed; default: 10",
    )
    add("--no-cluster", dest="cluster", action="store_false", help="plot groups in label order")
    return parser


def get_specified_options(args: argparse.Namespace, *names: str) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(args, name)) is not None}


def _is_same_file(first: str | Path, second: str | Path) -> bool:
    if os.path.exists(first) and os.path.exists(second):
        return os.path.isfile(first) and os.path.samefile(first, second)
    return os.path.realpath(first) == os.path.realpath(second)


def parse_arguments(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = _create_parser()
    args = parser.parse_args(arguments)
    if args.cmake_dir:
        return args
    if args.command is None:
        parser.error("a command is required: estimate, fit or compare")
    paths = list(get_specified_options(args, "file", "plot", "output").items())
    for index, (name, path) in enumerate(paths):
        if any(_is_same_file(path, earlier) for _, earlier in paths[:index]):
            parser.error(f"--{name} would overwrite {path}")
    if args.command == "estimate":
        for name in get_specified_options(args, *MODELS_BY_OPTION):
            args.model = args.model or MODELS_BY_OPTION[name][0]
            if args.model not in MODELS_BY_OPTION[name]:
                parser.error(f"--{name} requires --model {' or '.join(MODELS_BY_OPTION[name])}")
    return args
