"""Open a file or standard input as a `Table`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from .database import Database, is_interrupt
from .options import ReadOptions, check_options_apply
from .source import detect_format, open_source
from .table import Table
lazy from .arrow_table import ArrowTable
lazy from .csv_table import CsvTable
lazy from .excel_table import ExcelTable
lazy from .json_table import read_json_table
lazy from .npy_table import read_npy_table


@contextmanager
def open_table(file: str, options: ReadOptions, requested: Sequence[str] = ()) -> Iterator[Table]:
    """Open the path `file`, or standard input for "-". Invalid input raises ValueError.

    The `requested` column names help to identify the sheet, the delimiter and the header.
    """
    source = open_source(file)
    file_format = options.file_format or detect_format(source)
    check_options_apply(options, file_format, source.name)
    try:
        with Database() as database:
            match file_format:
                case "csv":
                    yield CsvTable(source, requested, database, options)
                case "excel":
                    yield ExcelTable(source, requested, database, options)
                case "json":
                    yield read_json_table(source, database, options)
                case "npy":
                    yield read_npy_table(source, database, options)
                case "parquet" | "arrow":
                    yield ArrowTable(source, database, options, is_parquet=file_format == "parquet")
    except Exception as error:
        if is_interrupt(error):
            raise KeyboardInterrupt from None
        raise
