"""An in-memory DuckDB database, which splits delimited text and parses text cells."""

import glob
import itertools
import re
import tempfile
from collections.abc import Iterable
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Any

from .._utils.optional_imports import import_optional

# DuckDB's default max_line_size, in bytes.
DEFAULT_MAX_LINE_SIZE = 2_000_000


def quote_literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


class CsvSyntaxError(ValueError):
    """DuckDB rejected a line of delimited text."""


class Database(ExitStack):
    """A context manager. The connection and the temporary directory are created on first use."""

    def __init__(self) -> None:
        super().__init__()
        self._identifiers = itertools.count()

    @cached_property
    def _temporary_directory(self) -> str:
        return self.enter_context(tempfile.TemporaryDirectory())

    @cached_property
    def connection(self) -> Any:
        config = {
            "autoinstall_known_extensions": False,
            "temp_directory": self._temporary_directory,
        }
        connection = self.enter_context(import_optional("duckdb", "cli").connect(config=config))
        connection.execute("SET enable_progress_bar = false")
        return connection

    def create_identifier(self) -> str:
        return f"object_{next(self._identifiers)}"

    def write_rows(self, text: str) -> Path:
        """Write a placeholder header line and `text` to a new temporary file."""
        path = Path(self._temporary_directory, self.create_identifier())
        with path.open("w", encoding="utf-8", errors="replace", newline="\n") as file:
            file.writelines(["-\n", text])
        return path

    def load_csv(
        self,
        path: Path,
        column_count: int,
        *,
        delimiter: str = ",",
        skip_lines: int = 1,
        has_quotes: bool = True,
        projection: str = "*",
        condition: str = "true",
    ) -> Any:
        """Store `projection` of the rows that satisfy `condition`, and return it as a relation.

        The input columns are VARCHAR, and named c0, c1, ... Short rows are padded with NULL.
        """
        duckdb, name = import_optional("duckdb", "cli"), self.create_identifier()
        columns = {f"c{index}": "VARCHAR" for index in range(column_count)}
        # With one column, only nullstr = '' preserves blank lines. Parallel scans cannot pad rows
        # that span lines.
        arguments = f"""{quote_literal(glob.escape(str(path)))}, columns = {columns},
            skip = {skip_lines},
            delim = {quote_literal(delimiter)}, quote = '"', escape = '"', header = false,
            auto_detect = false, null_padding = true, parallel = {not has_quotes},
            nullstr = {"chr(1)" if column_count > 1 else "''"}, compression = 'none',
            hive_partitioning = false"""
        # A large max_line_size enlarges every buffer, so it is used only after a failure.
        line_sizes = {DEFAULT_MAX_LINE_SIZE, max(DEFAULT_MAX_LINE_SIZE, path.stat().st_size + 2)}
        for line_size in sorted(line_sizes):
            try:
                self.connection.execute(
                    f"""CREATE TABLE {name} AS SELECT {projection}
                    FROM read_csv({arguments}, max_line_size = {line_size}) WHERE {condition}"""
                )
            except duckdb.InvalidInputException as error:
                message = re.split(r"Possible|The search space|LINE \d", str(error))[0]
            else:
                return self.connection.table(name)
        raise CsvSyntaxError(" ".join(message.split()))

    def load_cells(self, cells: Iterable[str]) -> Any:
        """Return `cells` as a relation with the column `cell`."""
        lines = "".join('"' + cell.replace('"', '""') + '"\n' for cell in cells)
        return self.load_csv(self.write_rows(lines), 1, projection="coalesce(c0, '') AS cell")


def is_interrupt(error: Exception) -> bool:
    """Return whether DuckDB raised `error` in place of KeyboardInterrupt."""
    return type(error).__name__ == "InterruptException" or str(error) == "Query interrupted"
