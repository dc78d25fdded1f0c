"""A table in delimited text."""

import itertools
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from .._utils.arrays import IntArray
from .._utils.formatting import format_count, format_value
from .columns import LabelColumn, NumericColumn, build_label_column
from .csv_body import mark_commented_rows, prepare_body, remove_box_borders
from .csv_dialect import detect_dialect
from .csv_rows import find_line_offset, iterate_rows, may_have_unclosed_quote
from .database import CsvSyntaxError, Database
from .footer import MAX_FOOTER_ROWS
from .header import Row
from .options import ReadOptions
from .source import Source, decode_text
from .table import SAMPLE_CELL_COUNT, TOTAL_LABEL_COLUMN_COUNT, Table, format_names
from .value_formats import build_trim_expression

DECIMAL_COMMA_NUMBER = re.compile(r"-?[\d.]+,(\d\d?|\d{4,})")


class CsvTable(Table):
    """DuckDB only splits the text: it infers no names, types or dialect."""

    def __init__(
        self, source: Source, requested: Sequence[str], database: Database, options: ReadOptions
    ) -> None:
        decoded = remove_box_borders(decode_text(source, options.encoding))
        if (dialect := detect_dialect(decoded.text, requested, options)) is None:
            raise ValueError(f"{source.name} is empty")
        super().__init__(source.name, dialect.header.names, database, options)
        decoded = mark_commented_rows(decoded, dialect)
        self._text, self._dialect = decoded.text, dialect
        self._body = body = prepare_body(decoded, dialect, database)
        self._relations: dict[int, Any] = {}  # For each loaded column, the relation that has it.
        self._sample_rows = list(itertools.islice(self._iterate_rows(), SAMPLE_CELL_COUNT))
        self._has_quotes = '"' in self._text
        # DuckDB silently ends the table at a quote that is still open at the end of the file.
        if self._has_quotes and may_have_unclosed_quote(self._text, dialect.delimiter):
            self._check_quotes()
        self._leading_rows = [row.cells for row in self._sample_rows[:MAX_FOOTER_ROWS]]
        self._trailing_rows = body.trailing_rows
        self._is_decimal_comma_likely = dialect.delimiter == ";" or any(
            "," in cell and DECIMAL_COMMA_NUMBER.fullmatch(cell)
            for row in self._sample_rows
            for cell in row.cells
        )
        if decoded.encoding == "cp1252" and not options.encoding:
            self.notes.append("decoded as Windows-1252")
        self.notes += dialect.header.notes
        if body.comment_count:
            self.notes.append(f"skipped {format_count(body.comment_count, 'comment line')}")
        self.notes += [f"skipped the footnote {format_value(text)}" for text in body.footnotes]

    def _iterate_rows(self) -> Iterator[Row]:
        delimiter, header = self._dialect
        return iterate_rows(self._text, delimiter, header.skip_lines, len(header.names))

    def _get_row(self, row: int) -> Row:
        return next(itertools.islice(self._iterate_rows(), row, None))

    def _get_sample_cells(self, column: int) -> list[str]:
        return [row.cells[column] for row in self._sample_rows if column < len(row.cells)]

    def _prefetch_columns(self, columns: Sequence[int]) -> None:
        if not (columns := sorted(set(columns) - self._relations.keys())):
            return
        column_count, is_first_scan = len(self.column_names), not self._relations
        # An extra column accepts a trailing delimiter, and NULL identifies a short row.
        cells = [f"c{index}" for index in range(column_count + (column_count > 1))]
        all_cells = f"concat({', '.join(cells)})"
        # The first comparison decides most rows, without trimming.
        is_nonblank = f"if(c0 >= '!' AND c0 < '~', true, {build_trim_expression(all_cells)} <> '')"
        projection = [f"coalesce(c{column}, '') AS c{column}" for column in columns]
        if is_first_scan:
            projection += self._build_row_flags(cells)
        try:
            relation = self._database.load_csv(
                self._body.path,
                len(cells),
                delimiter=self._body.delimiter,
                skip_lines=self._body.skip_lines,
                has_quotes=self._has_quotes,
                projection=", ".join(projection),
                condition=is_nonblank if column_count > 1 else "true",
            )
        except CsvSyntaxError as error:
            raise self._create_syntax_error(error) from None
        self._relations |= dict.fromkeys(columns, relation)
        if is_first_scan:
            self._check_row_flags(relation)

    def _build_row_flags(self, cells: list[str]) -> list[str]:
        is_ragged = is_multiline = is_total = "false"
        if len(cells) > 1:
            last = max((index for index, name in enumerate(self.column_names) if name), default=0)
            has_extra_cell = f"{build_trim_expression(cells[-1])} <> ''"
            is_ragged = f"if({cells[-1]} IS NULL, c{last} IS NULL, {has_extra_cell})"
        if self._has_quotes:
            is_multiline = f"contains(concat({', '.join(cells)}), chr(10))"
        # Skip the test if the data rows cannot match; a search for one character is fast.
        data_start = find_line_offset(self._text, self._dialect.header.skip_lines)
        if any(self._text.find(letter, data_start) >= 0 for letter in "tT"):
            label = f"concat({', '.join(cells[:TOTAL_LABEL_COLUMN_COUNT])})"
            is_total = f"contains(lower({label}), 'total')"
        return [f"{is_ragged} AS is_ragged, {is_multiline} AS is_multiline, {is_total} AS is_total"]

    def _check_row_flags(self, relation: Any) -> None:
        flags = relation.project("is_ragged, is_multiline, is_total").fetchnumpy()
        self._row_count = flags["is_ragged"].size
        self._rows_labelled_total = np.flatnonzero(flags["is_total"])
        if flags["is_ragged"].any():
            raise self._create_cell_count_error(self._get_row(int(flags["is_ragged"].argmax())))
        # An unmatched quote joins all lines up to the next quote into one cell.
        if multiline_count := int(flags["is_multiline"].sum()):
            row = self._get_row(int(flags["is_multiline"].argmax()))
            others = f", and {multiline_count - 1:,} more span lines" * (multiline_count > 1)
            self.notes.append(
                f"a quoted cell spans lines {row.first_line} to {row.last_line}{others}"
            )

    def _get_cells(self, column: int) -> Any:
        self._prefetch_columns([column])
        cells = self._relations[column].project(f"c{column} AS cell")
        if self._summary_row_count:
            return cells.limit(max(0, self._row_count - self._summary_row_count))
        return cells

    def _read_numbers(self, column: int, options: ReadOptions) -> NumericColumn:
        return self._parse_text(self._get_cells(column), column, options)

    def _read_labels(self, column: int) -> LabelColumn:
        """An ENUM avoids creating a Python string for each row."""
        cells, connection = self._get_cells(column), self._database.connection
        enum = self._database.create_identifier()
        connection.execute(f"CREATE TYPE {enum} AS ENUM ({cells.distinct().sql_query()})")
        [(categories,)] = connection.execute(f"SELECT enum_range(NULL::{enum})").fetchall()
        codes = cells.project(f"enum_code(cell::{enum}) AS code").fetchnumpy()["code"]
        return build_label_column(categories, codes)

    def _find_rows_labelled_total(self) -> IntArray:
        return self._rows_labelled_total

    def _check_quotes(self) -> None:
        for row in self._iterate_rows():
            if any(cell.startswith('"') and cell.count('"') % 2 for cell in row.cells):
                raise ValueError(f"line {row.first_line} of {self.name} has an unclosed quote")

    def _create_syntax_error(self, error: CsvSyntaxError) -> ValueError:
        """Locate the error in the original text, whose line numbers differ from the body's."""
        column_count = len(self.column_names)
        self._check_quotes()
        for row in self._iterate_rows():
            if len(row.cells) > column_count + (column_count > 1):
                return self._create_cell_count_error(row)
        return ValueError(f"cannot read {self.name} as CSV: {error}")

    def _create_cell_count_error(self, row: Row) -> ValueError:
        column_count = len(self.column_names)
        hint = "; quote cells that contain the delimiter, and name the index column, if any"
        return ValueError(
            f"line {row.first_line} of {self.name} has {format_count(len(row.cells), 'cell')}, but "
            f"the header has {column_count}{hint * (len(row.cells) > column_count)}"
        )

    def _describe_row(self, row: int) -> str:
        return f"line {self._get_row(row).first_line}"

    def _describe_columns(self) -> str:
        names, line = format_names(self.column_names), self._dialect.header.line
        if line is None:
            return f"it has no header, so its columns are {names}"
        return (
            f"line {line} has {names}. If that is not the header, pass --skip, --delimiter or "
            "--no-header"
        )
