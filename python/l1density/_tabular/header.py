"""Find the header among the first rows of delimited text or a worksheet."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from .cell_patterns import DECIMAL_FRACTION, is_missing, is_numeric, normalize_name
from .options import ReadOptions

SAMPLE_ROW_COUNT = 200
TYPE_ROW_COUNT = 50  # The number of sample rows that decide whether a column is numeric.
UNIT_OR_RULE = re.compile(r"\(\D*\)|\[\D*\]|[$€£¥%]|°\w|:?[-=]{3,}:?")


class Row(NamedTuple):
    first_line: int  # 1-based.
    last_line: int
    cells: list[str]  # Stripped.

    @property
    def nonempty_count(self) -> int:
        return sum(map(bool, self.cells))

    @property
    def has_numeric_cell(self) -> bool:
        return any(map(is_numeric, self.cells))


class Header(NamedTuple):
    names: list[str]
    line: int | None  # None if the table has no header.
    skip_lines: int  # The number of lines before the data.
    notes: list[str]


def contains_names(cells: Sequence[str], names: Sequence[str]) -> bool:
    keys = {normalize_name(cell).lstrip("# ") for cell in cells}
    return bool(names) and all(normalize_name(name).lstrip("# ") in keys for name in names)


def select_first_row(rows: list[Row], requested: Sequence[str], options: ReadOptions) -> Row:
    """Return the table's first row: one with the `requested` names, else the widest text row."""
    if options.skip_lines is not None or not options.has_header:
        return rows[0]
    data_start = next((index for index, row in enumerate(rows) if row.has_numeric_cell), 1)
    candidates = [row for row in rows[:data_start] if not all(map(is_missing, row.cells))]
    # Column names can be numbers.
    candidates += [
        row
        for row in rows[data_start : data_start + 1]
        if all(other.nonempty_count < row.nonempty_count - 1 for other in candidates)
    ]
    if matches := [row for row in candidates if contains_names(row.cells, requested)]:
        return max(matches, key=lambda row: row.nonempty_count)
    # Metadata rows above the header can contain numbers too.
    max_count = 0
    last_numeric_line = next((row.first_line for row in rows[::-1] if row.has_numeric_cell), 0)
    for row in rows:
        is_wider = row.nonempty_count > max_count
        if (is_wider or not row.has_numeric_cell) and contains_names(row.cells, requested):
            return row
        if is_wider and not row.has_numeric_cell and row.first_line < last_numeric_line:
            candidates.append(row)
        max_count = max(max_count, row.nonempty_count)
    # A blank line separates a title from the header, so ties go to the later block.
    block_indices = {row.first_line: row.first_line - index for index, row in enumerate(rows)}
    return max(
        candidates or rows[:1], key=lambda row: (row.nonempty_count, block_indices[row.first_line])
    )


def _get_cells_above_numbers(row: Row, rows: list[Row]) -> list[str]:
    """Return the non-missing cells of `row` in columns that are numeric in most of `rows`."""
    return [
        cell
        for index, cell in enumerate(row.cells)
        if not is_missing(cell)
        and 2 * sum(is_numeric("".join(other.cells[index : index + 1])) for other in rows)
        > sum(not is_missing("".join(other.cells[index : index + 1])) for other in rows)
    ]


def _is_unambiguous_data(cells: list[str], first_row: Row, later_rows: list[Row]) -> bool:
    """Return whether the numeric `cells` of `first_row` cannot be column names."""
    if any(map(DECIMAL_FRACTION.fullmatch, cells)):
        return True
    if len(first_row.cells) > 1 or cells == ["0"]:  # pandas names an unnamed column 0.
        return False

    def is_year(cell: str) -> bool:
        return re.fullmatch(r"(19|20)\d\d", cell) is not None

    if not re.fullmatch(r"[-+]?\d+", cells[0]):  # A date or an amount, but not "2nd try".
        return not re.search(r"[^\W\deET]{2}", cells[0]) or cells[0][-2:].isdigit()
    return not is_year(cells[0]) or any(is_year(row.cells[0]) for row in later_rows)


def _create_positional_header(first_row: Row) -> Header:
    names = [str(index + 1) for index in range(len(first_row.cells))]
    notes = [f"no header; the data starts on line {first_row.first_line}"]
    return Header(names, None, first_row.first_line - 1, notes)


def _create_header(row: Row, later_rows: list[Row]) -> Header:
    """Use `row` as the header, and skip a row of units or a rule below it."""
    notes = [f"the header is on line {row.first_line}"] if row.first_line > 1 else []
    skip_lines = row.last_line
    if len(later_rows) > 1 and not (next_row := later_rows[0]).has_numeric_cell:
        cells = _get_cells_above_numbers(next_row, later_rows[1:])
        is_rest_empty = next_row.nonempty_count == 1 < len(next_row.cells)
        if len(cells) > 1 or (cells and (is_rest_empty or UNIT_OR_RULE.fullmatch(cells[0]))):
            notes.append(f"skipped line {next_row.first_line} as a second header row")
            skip_lines = next_row.last_line
    return Header(row.cells, row.first_line, skip_lines, notes)


def find_header(
    rows: list[Row], comments: list[Row], requested: Sequence[str], options: ReadOptions
) -> Header:
    """`rows` are the first non-blank rows, and `comments` the comment lines without their "#"."""
    first_row = select_first_row(rows, requested, options)
    if not options.has_header:
        return _create_positional_header(first_row)._replace(notes=[])
    later_rows = [row for row in rows if row.first_line > first_row.first_line]
    cells = _get_cells_above_numbers(first_row, later_rows[-TYPE_ROW_COUNT:] or [first_row])
    is_numeric_row = bool(cells) and all(map(is_numeric, cells))
    has_requested = contains_names(first_row.cells, requested)

    comments = [
        comment
        for comment in comments
        if comment.first_line < first_row.first_line
        and len(comment.cells) == len(first_row.cells)
        and not all(is_numeric(cell) or not cell.strip("-=#") for cell in comment.cells)
    ]
    matches = [comment for comment in comments if contains_names(comment.cells, requested)]
    if matches and not has_requested:
        return _create_header(matches[-1], [])
    if not is_numeric_row:
        return _create_header(first_row, later_rows)
    if comments and not requested:
        return _create_header(comments[-1], [])

    positional_header = _create_positional_header(first_row)
    is_data = _is_unambiguous_data(cells, first_row, later_rows)
    if is_data and contains_names(positional_header.names, requested):
        return positional_header
    if requested:
        return _create_header(first_row, later_rows)._replace(
            notes=[f"the header is on line {first_row.first_line}, and contains numbers"]
        )
    if is_data:
        return positional_header
    raise ValueError(
        f"line {first_row.first_line} contains numbers. If they are data, pass --no-header; "
        "if they are column names, pass --column"
    )
