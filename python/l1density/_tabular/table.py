"""The interface of a table, and the logic that is independent of the file format."""

import contextlib
import functools
import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .._utils.arrays import IntArray
from .._utils.formatting import format_count
from .cell_patterns import DATE_PREFIX, NUMERIC_PREFIX, is_numeric, matches_majority, normalize_name
from .columns import LabelColumn, NumericColumn
from .database import Database
from .options import ReadOptions
from .row_labels import ColumnProfile, LabelKind, RowLabel, classify_row
from .serial_dates import SERIAL_DATE_FORMAT, convert_serial_dates, may_be_serial_dates
from .totals import count_aggregate_rows, find_sum_rows, get_aggregate, is_aggregate
from .value_parsing import TextParser

MAX_LISTED_NAMES = 40
SAMPLE_CELL_COUNT = 1000
# The number of leading columns that are searched for a label such as "Subtotal".
TOTAL_LABEL_COLUMN_COUNT = 3


def format_names(names: Sequence[str]) -> str:
    suffix = f", and {len(names) - MAX_LISTED_NAMES:,} more" * (len(names) > MAX_LISTED_NAMES)
    return ", ".join(map(repr, names[:MAX_LISTED_NAMES])) + suffix


def _get_cell(cells: list[str], column: int) -> str:
    return cells[column] if column < len(cells) else ""


class Columns(NamedTuple):
    """The result of `Table.read_columns`. All columns have the same length."""

    values: list[NumericColumn]
    weights: list[NumericColumn]
    labels: list[LabelColumn]
    excluded_rows: list[int]  # Sorted.

    def get_table_row(self, index: int) -> int:
        """Convert an index in these columns to a row for `Table.describe_cell`."""
        for row in self.excluded_rows:
            index += row <= index
        return index


class Table(ABC):
    """Columns are parsed on request, so that an invalid cell in another column is harmless."""

    def __init__(
        self, name: str, column_names: list[str], database: Database, options: ReadOptions
    ) -> None:
        self.name, self.column_names = name, column_names
        self.notes: list[str] = []  # The assumptions made in reading, for the report.
        self._database, self._options = database, options
        self._index_names = {"", "Unnamed: 0"}
        self._is_decimal_comma_likely = False
        # Only spreadsheets and their exports contain totals. They set these to their end rows.
        self._leading_rows: list[list[str]] = []
        self._trailing_rows: list[list[str]] | None = None
        self._has_parsed_text = False
        self._summary_row_count = 0

    @abstractmethod
    def _get_sample_cells(self, column: int) -> list[str]:
        """Return the first cells of `column` as text."""

    @abstractmethod
    def _read_numbers(self, column: int, options: ReadOptions) -> NumericColumn: ...

    @abstractmethod
    def _read_labels(self, column: int) -> LabelColumn: ...

    def _prefetch_columns(self, columns: Sequence[int]) -> None:  # noqa: B027
        """Load `columns` in one pass, if the format benefits from that."""

    def _find_rows_labelled_total(self) -> IntArray:
        return np.zeros(0, np.intp)

    def _find_formula_rows(self, column: int) -> list[int]:
        """Return the rows in which a formula aggregates other rows of `column`."""
        return []

    def _describe_row(self, row: int) -> str:
        return f"row {row + 1}"

    def _describe_columns(self) -> str:
        return f"its columns are {format_names(self.column_names)}"

    def describe_cell(self, column: int, row: int) -> str:
        return f"column {self.column_names[column]!r} of {self.name}, {self._describe_row(row)},"

    def find_column(self, name: str) -> int:
        """Return the index of `name`. Without an exact match, ignore case and a leading "#"."""
        matches: list[int] = []
        for get_key in str.strip, normalize_name, lambda text: normalize_name(text).lstrip("# "):
            keys = map(get_key, self.column_names)
            matches = matches or [index for index, key in enumerate(keys) if key == get_key(name)]
        if len(matches) != 1:
            problem = f"{len(matches)} columns named" if matches else "no column"
            raise ValueError(f"{self.name} has {problem} {name!r}; {self._describe_columns()}")
        return matches[0]

    def find_default_column(self, excluded: Sequence[int] = ()) -> int:
        """Return the only numeric column. Index columns and dates have lower priority."""
        candidates = [index for index in range(len(self.column_names)) if index not in excluded]
        samples = {index: self._get_sample_cells(index) for index in candidates}
        filters: list[Callable[[int], bool]] = [
            lambda index: self.column_names[index] not in self._index_names,
            lambda index: matches_majority(NUMERIC_PREFIX, samples[index]),
            lambda index: not matches_majority(DATE_PREFIX, samples[index]),
        ]
        for is_preferred in filters:
            candidates = list(filter(is_preferred, candidates)) or candidates
        if len(candidates) != 1:
            names = format_names([self.column_names[index] for index in candidates or excluded])
            raise ValueError(f"pass --column to choose among the columns of {self.name}: {names}")
        return candidates[0]

    def read_columns(
        self, values: Sequence[int], weights: Sequence[int] = (), labels: Sequence[int] = ()
    ) -> Columns:
        """Read numbers or times, non-negative numbers, and labels, without the rows of totals."""
        self._prefetch_columns([*values, *weights, *labels])
        has_totals = self._trailing_rows is not None and not self._options.keep_totals
        self._summary_row_count = 0
        leading_labels, trailing_labels = self._classify_end_rows() if has_totals else ([], [])
        if has_totals:
            self._exclude_summary_rows(values, trailing_labels)
            del trailing_labels[len(trailing_labels) - self._summary_row_count :]
        value_columns = [self._read_values(column, self._options) for column in values]
        weight_columns = [self._read_weights(column) for column in weights]
        label_columns = [self._read_labels(column) for column in labels]
        self._check_text_options(values[0])
        rows: list[int] = []
        if has_totals:
            columns = dict(zip(values, value_columns, strict=True))
            rows = self._find_aggregate_rows(columns, leading_labels, trailing_labels)
            self._report_aggregate_rows(rows, value_columns[0].values.size, trailing_labels)

        def delete_rows(array: Any) -> Any:
            return np.delete(array, rows) if rows else array

        return Columns(
            [column._replace(values=delete_rows(column.values)) for column in value_columns],
            [column._replace(values=delete_rows(column.values)) for column in weight_columns],
            [column._replace(codes=delete_rows(column.codes)) for column in label_columns],
            rows,
        )

    def _parse_text(
        self, cells: Any, column: int, options: ReadOptions, rows: Sequence[int] | None = None
    ) -> NumericColumn:
        """Parse the relation `cells`, which holds the given `rows` of `column`, or all of them."""
        parser = TextParser(
            cells,
            self._database,
            options,
            lambda index: self.describe_cell(column, index if rows is None else rows[index]),
        )
        self._has_parsed_text = True
        result = parser.parse_column(is_decimal_comma_likely=self._is_decimal_comma_likely)
        self.notes += [f"{note} in column {self.column_names[column]!r}" for note in parser.notes]
        return result

    def _check_text_options(self, column: int) -> None:
        """Raise ValueError if an option for parsing text was specified, but no cell was text."""
        date_format = self._options.date_format
        for option, is_specified in (
            ("--decimal", self._options.decimal is not None),
            ("--date-format", date_format not in (None, SERIAL_DATE_FORMAT)),
        ):
            if is_specified and not self._has_parsed_text:
                raise ValueError(
                    f"{option} applies to text, but column {self.column_names[column]!r} of "
                    f"{self.name} stores typed values"
                )

    def _read_values(self, column: int, options: ReadOptions) -> NumericColumn:
        is_serial = options.date_format == SERIAL_DATE_FORMAT
        number_options = replace(options, date_format=None) if is_serial else options
        values, time_kind = self._read_numbers(column, number_options)
        for token in options.missing_tokens:
            with contextlib.suppress(ValueError):  # -999 also matches -999.0 and typed cells.
                values = np.where(values == float(token), np.nan, values)
        if is_serial:
            if time_kind is not None:
                raise ValueError(
                    f"--date-format {SERIAL_DATE_FORMAT} applies to numbers, but column "
                    f"{self.column_names[column]!r} of {self.name} contains {time_kind}"
                )
            return NumericColumn(convert_serial_dates(values), "timestamps")
        if time_kind is None and may_be_serial_dates(name := self.column_names[column], values):
            self.notes.append(
                f"column {name!r} read as numbers; for spreadsheet serial dates, pass "
                f"--date-format {SERIAL_DATE_FORMAT}"
            )
        return NumericColumn(values, time_kind)

    def _read_weights(self, column: int) -> NumericColumn:
        weights = self._read_values(column, replace(self._options, date_format=None))
        if (is_negative := weights.values < 0).any():
            row = int(is_negative.argmax())
            raise ValueError(
                f"{self.describe_cell(column, row)} contains {weights.values[row]:g}, "
                "which is negative"
            )
        return weights

    def _classify_end_rows(self) -> tuple[list[RowLabel], list[RowLabel]]:
        """Return the labels of the leading rows and of the trailing rows."""
        trailing_rows, column_count = self._trailing_rows or [], len(self.column_names)

        @functools.cache
        def get_profile(column: int) -> ColumnProfile:
            # The sample of a short table includes the trailing rows.
            cells = self._get_sample_cells(column)[: -len(trailing_rows) or None]
            return ColumnProfile(cells + [_get_cell(row, column) for row in trailing_rows])

        def classify_rows(rows: list[list[str]]) -> list[RowLabel]:
            return [classify_row(cells[:column_count], get_profile) for cells in rows]

        return classify_rows(self._leading_rows), classify_rows(trailing_rows)

    def _exclude_summary_rows(self, value_columns: Sequence[int], labels: list[RowLabel]) -> None:
        """Exclude the trailing rows that their `labels` identify, before any cell is parsed."""

        def has_other_type(label: RowLabel) -> bool:
            # Text among the requested numbers is an invalid value rather than a label.
            return label.kind is LabelKind.TEXT_AMONG_DATES or (
                label.kind is LabelKind.TEXT_AMONG_NUMBERS and label.column not in value_columns
            )

        rows: list[list[str]] = []
        texts: list[str] = []
        is_verified = False
        for cells, label in zip((self._trailing_rows or [])[::-1], labels[::-1], strict=True):
            text = next(filter(None, cells), "")
            if len(self.column_names) == 1 or not (has_other_type(label) or get_aggregate(text)):
                break
            rows.insert(0, cells)
            texts.insert(0, text)
            # Among numbers, a word such as "control" can label an observation.
            is_verified |= label.kind is LabelKind.TEXT_AMONG_DATES
        if is_verified or (rows and self._contains_named_aggregate(rows, texts, value_columns)):
            self._summary_row_count = len(rows)
            self.notes += [f"skipped the row {text!r} below the data" for text in texts]

    def _contains_named_aggregate(
        self, rows: list[list[str]], labels: list[str], value_columns: Sequence[int]
    ) -> bool:
        """Return whether the trailing `rows` have no number, or an aggregate that `labels` name."""
        # "Max" and "Min" are also personal names, and their values match a row by chance.
        if len(labels) == 1 and get_aggregate(labels[0]) in (np.min, np.max):
            return False
        columns = [
            column
            for column in dict.fromkeys([*value_columns, *range(len(self.column_names))])
            if any(is_numeric(_get_cell(cells, column)) for cells in rows)
        ]
        return not columns or any(self._ends_with_aggregate(column, labels) for column in columns)

    def _ends_with_aggregate(self, column: int, labels: list[str]) -> bool:
        note_count = len(self.notes)
        try:
            values = self._read_values(column, replace(self._options, date_format=None)).values
        except ValueError:  # An unparsable column is no evidence.
            return False
        finally:
            del self.notes[note_count:]
        return any(
            is_aggregate(label, value, values[: -len(labels)])
            for label, value in zip(labels, values[-len(labels) :], strict=False)
        )

    def _find_aggregate_rows(
        self,
        columns: dict[int, NumericColumn],
        leading_labels: list[RowLabel],
        trailing_labels: list[RowLabel],
    ) -> list[int]:
        """Return the sorted rows that the parsed `columns` or their formulas identify."""
        labelled_rows = self._find_rows_labelled_total()
        # Above numbers, text such as "baseline" or "control" usually labels an observation.
        leading_texts = itertools.takewhile(
            lambda label: label.kind is LabelKind.TEXT_AMONG_DATES, leading_labels
        )
        rows = set(range(len(list(leading_texts))))
        for column, (values, time_kind) in columns.items():
            size = values.size
            rows.update(row for row in self._find_formula_rows(column) if row < size)
            if time_kind != "timestamps":
                rows.update(find_sum_rows(values, labelled_rows[labelled_rows < size]))
                rows.update(range(size - count_aggregate_rows(values, trailing_labels), size))
                rows.update(range(count_aggregate_rows(values[::-1], leading_labels[::-1])))
        return sorted(rows)

    def _report_aggregate_rows(
        self, rows: list[int], row_count: int, trailing_labels: list[RowLabel]
    ) -> None:
        """Note the skipped `rows`, and a trailing row that remains despite its label."""
        if rows:
            count, location = format_count(len(rows), "summary row"), self._describe_row(rows[0])
            self.notes.append(f"skipped {count}, from {location}")
        irregular_kinds = LabelKind.IRREGULAR, LabelKind.TEXT_AMONG_NUMBERS
        for row, label in zip(range(row_count)[::-1], reversed(trailing_labels), strict=False):
            is_irregular = label.kind in irregular_kinds and row == row_count - 1
            if label.text and row not in rows and (is_irregular or get_aggregate(label.text)):
                self.notes.append(
                    f"kept the row {label.text!r}, whose label may denote an aggregate"
                )
                break
