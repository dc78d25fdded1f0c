"""Detect the delimiter and the header of delimited text."""

import itertools
import re
import statistics
from collections.abc import Sequence
from typing import NamedTuple

from .cell_patterns import is_missing, is_numeric
from .csv_rows import NUMBER_SIGN, WHITESPACE_DELIMITER, iterate_rows
from .footer import is_footnote
from .header import SAMPLE_ROW_COUNT, Header, Row, contains_names, find_header, select_first_row
from .options import ReadOptions

# In order of priority. Commas and spaces also occur inside the cells of the other dialects.
DELIMITERS = "\t;|," + WHITESPACE_DELIMITER
# One value that contains spaces: a date with a month name or a zone, or a number with a symbol.
SPACED_VALUE = re.compile(
    r"(\d+ [A-Za-z]{3,9}|[A-Za-z]{3,9}\.? \d+,?) \d{4}( \d+:.*)?|\S+ \S+:\d\d\S*( [AP]M)? "
    r"([-+]\d\d:?\d\d|[A-Z]{2,4}T|UTC)|-?\d+ days?(,? \S+)?|[^\w\s] [-\d., ]+|[-\d., ]+ [^\w\s]"
)
SPACE_GROUPED_NUMBER = re.compile(r"[-+]?\d{1,3}( \d{3})*([.,]\d+)?")
DECIMAL_COMMA_NUMBER = re.compile(r"\d+,\d+")
# The leading digits of fewer numbers can be consecutive by chance.
MIN_COUNTER_LENGTH = 5


class Dialect(NamedTuple):
    delimiter: str
    header: Header


class _Candidate(NamedTuple):
    delimiter: str
    rows: list[Row]
    comments: list[Row]
    has_requested_names: bool
    has_multiple_columns: bool
    is_consistent: bool

    @property
    def score(self) -> tuple[bool, ...]:
        return self.has_requested_names, self.has_multiple_columns, self.is_consistent


def _evaluate_delimiter(
    text: str, delimiter: str, requested: Sequence[str], options: ReadOptions
) -> _Candidate | None:
    comments: list[Row] = []
    all_rows = iterate_rows(text, delimiter, options.skip_lines or 0, comments=comments)
    if not (rows := list(itertools.islice(all_rows, SAMPLE_ROW_COUNT))):
        return None
    first_row = select_first_row(rows, requested, options)
    column_count = len(first_row.cells)
    cell_counts = [column_count] + [
        len(row.cells)
        for row in rows
        if row.first_line > first_row.first_line
        and (
            len(row.cells) == column_count
            or not (row.cells[0].startswith("#") or is_footnote(row.cells, column_count))
        )
    ]
    headers = [first_row, *(row for row in comments if len(row.cells) == column_count)]
    return _Candidate(
        delimiter,
        rows,
        comments,
        # Positions, which name the columns of a table without a header, are no evidence.
        has_requested_names=any(contains_names(row.cells, requested) for row in headers)
        and not all(map(str.isdigit, requested)),
        has_multiple_columns=min(column_count, statistics.median_high(cell_counts)) > 1,
        # For a single column, this selects a delimiter that occurs in no cell.
        is_consistent=max(cell_counts) == column_count,
    )


def _is_whitespace_plausible(candidate: _Candidate, best_other: _Candidate) -> bool:
    """Return whether spaces can be delimiters, rather than part of the cells of `best_other`."""
    if best_other.has_multiple_columns:
        return best_other.delimiter == "\t" and not best_other.is_consistent
    first_line, *lines = (best_other.delimiter.join(row.cells) for row in best_other.rows)
    if not candidate.has_multiple_columns or any(map(SPACED_VALUE.fullmatch, lines)):
        return False
    is_one_name = " " not in first_line and not candidate.rows[0].has_numeric_cell
    return not (is_one_name and all(map(SPACE_GROUPED_NUMBER.fullmatch, lines)))


def _is_counter(labels: list[str]) -> bool:
    return any(labels == list(map(str, range(start, start + len(labels)))) for start in (0, 1))


def _has_row_names(name_count: int, rows: list[Row], delimiter: str, text: str) -> bool:
    """Return whether the data `rows` start with an unnamed index, as R and pandas write it."""
    if len(rows) < 2 or any(len(row.cells) != name_count + 1 for row in rows):
        return False
    labels = [row.cells[0] for row in rows]
    # A last cell that is always empty follows a trailing delimiter.
    if len(set(labels)) < len(rows) or not any(row.cells[-1] for row in rows):
        return False
    if f'\n"{labels[0]}"{delimiter}' in text:
        return True
    if name_count == 1:
        return all(map(str.isdecimal, labels))
    # The extra cell can also come from an unquoted decimal comma.
    return _is_counter(labels) and (delimiter != "," or len(rows) >= MIN_COUNTER_LENGTH)


def _is_single_column_with_row_names(
    candidate: _Candidate, text: str, options: ReadOptions
) -> bool:
    """Return whether `candidate` is one column with row names, whose header has one cell."""
    (header, *rows), delimiter = candidate.rows, candidate.delimiter
    if not options.has_header or len(header.cells) > 1 or header.has_numeric_cell:
        return False
    if not _has_row_names(1, rows, delimiter, text):
        return False
    if options.delimiter or f'\n"{rows[0].cells[0]}"' in text:
        return True
    if not all(is_numeric(row.cells[1]) or is_missing(row.cells[1]) for row in rows):
        return False
    lines = [delimiter.join(row.cells) for row in rows]
    if delimiter == ",":
        return not all(map(DECIMAL_COMMA_NUMBER.fullmatch, lines))
    if not all(map(SPACE_GROUPED_NUMBER.fullmatch, lines)):
        return not any(map(SPACED_VALUE.fullmatch, lines))
    if any(row.cells[1].startswith("0") for row in rows):  # A group of digits, as in "25 000".
        return False
    if len(rows) >= MIN_COUNTER_LENGTH and _is_counter([row.cells[0] for row in rows]):
        return True
    raise ValueError(
        f"line {rows[0].first_line} contains {lines[0]!r}, which is ambiguous: pass --delimiter "
        "space for a row name and a value, or --delimiter tab for one number"
    )


def _list_distinct_delimiters(text: str) -> list[str]:
    """Return DELIMITERS with only the first of those that are absent, which are equivalent."""
    absent = [each for each in DELIMITERS if each not in text]
    # WHITESPACE_DELIMITER also matches tabs.
    return [each for each in DELIMITERS if each not in absent[1:] or (each == " " and "\t" in text)]


def detect_dialect(text: str, requested: Sequence[str], options: ReadOptions) -> Dialect | None:
    """Return None if `text` has no rows. `requested` are column names that the caller needs."""
    candidates = [
        candidate
        for delimiter in options.delimiter or _list_distinct_delimiters(text)
        if (candidate := _evaluate_delimiter(text, delimiter, requested, options))
        # A decimal comma is also the delimiter only if some cells quote it.
        and (
            delimiter != options.decimal
            or options.delimiter
            or any(delimiter in cell for row in candidate.rows for cell in row.cells)
        )
    ]
    if not candidates:
        return None
    for candidate in candidates:
        if _is_single_column_with_row_names(candidate, text, options):
            first_line, last_line, names = candidate.rows[0]
            return Dialect(candidate.delimiter, Header(["", *names], first_line, last_line, []))
    best = max(candidates, key=lambda candidate: candidate.score)
    if best.delimiter == WHITESPACE_DELIMITER and len(candidates) > 1:
        best_other = max(candidates[:-1], key=lambda candidate: candidate.score)
        best = best if _is_whitespace_plausible(best, best_other) else best_other
    header = find_header(best.rows, best.comments, requested, options)
    first_name, *other_names = header.names
    if re.match(r"#\w", first_name) and not NUMBER_SIGN.match(first_name):
        header = header._replace(names=[first_name[1:], *other_names])
    rows = [row for row in best.rows if row.first_line > header.skip_lines]
    if other_names and _has_row_names(len(header.names), rows, best.delimiter, text):
        header = header._replace(names=["", *header.names])
    return Dialect(best.delimiter, header)
