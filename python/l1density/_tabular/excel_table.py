"""A table in a worksheet of an XLSX, XLSB, XLS or ODS workbook."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._utils.arrays import IntArray
from .._utils.formatting import format_value
from .._utils.optional_imports import import_optional
from .array_table import ArrayTable, format_cell
from .cell_patterns import normalize_name
from .database import Database
from .footer import MAX_FOOTER_ROWS, is_footnote
from .header import SAMPLE_ROW_COUNT, Row, contains_names, find_header
from .ods_merges import CellRange, find_merged_ranges
from .options import ReadOptions
from .source import Source
from .table import TOTAL_LABEL_COLUMN_COUNT, format_names
from .xlsx_formulas import Formula, find_aggregate_rows, read_formulas

type Grid = list[list[Any]]


class _Worksheet(NamedTuple):
    grid: Grid  # The cells from row 1 and `first_column`. Empty cells are None.
    first_column: int
    formulas: list[Formula]


def _read_worksheet(workbook: Any, source: Source, sheet_name: str) -> _Worksheet:
    sheet, merged_ranges = _load_sheet(workbook, source, sheet_name)
    grid: Grid = sheet.to_python(skip_empty_area=False, preserve_errors=True, empty_as_none=True)
    error_type = import_optional("python_calamine", "cli").CellError
    for cells in grid:
        if error_type in map(type, cells):
            cells[:] = [cell.value if type(cell) is error_type else cell for cell in cells]
    formulas = read_formulas(source, sheet_name)
    for formula in (each for each in formulas if not each.is_evaluated):
        row, column = formula.row, formula.column
        grid += [[] for _ in range(len(grid), row + 1)]
        grid[row] += [None] * (column + 1 - len(grid[row]))
        grid[row][column] = formula.text
    column_count = max(map(len, grid), default=0)
    for cells in grid:
        cells.extend([None] * (column_count - len(cells)))
    # A label that is merged vertically applies to each of its rows.
    for (first_row, column), (last_row, _) in merged_ranges:
        rows = grid[first_row : last_row + 1] if column < column_count else []
        if rows and isinstance(label := rows[0][column], str):
            for cells in rows:
                cells[column] = label
    first_column = sheet.start[1] if sheet.start else 0
    grid = [cells[first_column:] for cells in grid] if first_column else grid
    return _Worksheet(grid, first_column, formulas)


def _load_sheet(workbook: Any, source: Source, sheet_name: str) -> tuple[Any, list[CellRange]]:
    """Return the sheet and its merged cell ranges."""
    try:
        sheet = workbook.get_sheet_by_name(sheet_name, load_merged_cells=True)
        return sheet, sheet.merged_cell_ranges
    except import_optional("python_calamine", "cli").MergedCellsNotSupported:  # ODS
        sheet = workbook.get_sheet_by_name(sheet_name, load_merged_cells=False)
        return sheet, find_merged_ranges(source, sheet_name)


def _format_row(cells: list[Any]) -> list[str]:
    return [format_cell(cell).strip() for cell in cells]


def _is_blank(cells: list[Any]) -> bool:
    return all(cell is None or (type(cell) is str and not cell.strip()) for cell in cells)


def _get_sample_rows(grid: Grid, options: ReadOptions) -> list[Row]:
    rows: Iterator[Row] = (
        Row(number, number, _format_row(cells))
        for number, cells in enumerate(grid, 1)
        if number > (options.skip_lines or 0) and not _is_blank(cells)
    )
    return list(itertools.islice(rows, SAMPLE_ROW_COUNT))


def _find_named_sheet(source: Source, names: list[str], sheet: str) -> str:
    """A name takes precedence over a 1-based number."""
    for name in names:
        if normalize_name(name) == normalize_name(sheet):
            return name
    if sheet.isdecimal() and 1 <= int(sheet) <= len(names):
        return names[int(sheet) - 1]
    raise ValueError(f"{source.name} has no sheet {sheet!r}; its sheets are {format_names(names)}")


def _select_sheet(
    workbook: Any, source: Source, requested: Sequence[str], options: ReadOptions
) -> tuple[str, _Worksheet]:
    """By default, return the only visible sheet that has numbers and the `requested` columns."""
    if options.sheet is not None:
        name = _find_named_sheet(source, workbook.sheet_names, options.sheet)
        return name, _read_worksheet(workbook, source, name)
    calamine = import_optional("python_calamine", "cli")
    worksheets = {
        sheet.name: _read_worksheet(workbook, source, sheet.name)
        for sheet in workbook.sheets_metadata
        if sheet.typ == calamine.SheetTypeEnum.WorkSheet
        and sheet.visible == calamine.SheetVisibleEnum.Visible
    }
    samples = {name: _get_sample_rows(each.grid, options) for name, each in worksheets.items()}
    if not (names := [name for name, rows in samples.items() if rows]):
        raise ValueError(f"{source.name} is empty")
    names = [
        name for name in names if any(contains_names(row.cells, requested) for row in samples[name])
    ] or names
    names = [name for name in names if any(row.has_numeric_cell for row in samples[name])] or names
    if len(names) > 1:
        raise ValueError(
            f"{source.name} has data in {len(names)} sheets: pass --sheet with one of "
            f"{format_names(names)}"
        )
    return names[0], worksheets[names[0]]


class ExcelTable(ArrayTable):
    def __init__(
        self, source: Source, requested: Sequence[str], database: Database, options: ReadOptions
    ) -> None:
        calamine = import_optional("python_calamine", "cli")
        try:
            with (
                source.open_binary() as file,
                calamine.CalamineWorkbook.from_filelike(file) as workbook,
            ):
                sheet_name, worksheet = _select_sheet(workbook, source, requested, options)
                notes = [f"sheet {sheet_name!r}"] if len(workbook.sheet_names) > 1 else []
        except calamine.CalamineError as error:
            is_zip = source.read_bytes(2) == b"PK"
            hint = "; if it is a ZIP or NPZ archive, extract the table first" * is_zip
            raise ValueError(f"cannot read {source.name} as a workbook: {error}{hint}") from error
        grid, self._first_column, self._formulas = worksheet
        if not (sample_rows := _get_sample_rows(grid, options)):
            raise ValueError(f"sheet {sheet_name!r} of {source.name} is empty")
        header = find_header(sample_rows, [], requested, options)
        column_count = len(header.names)
        rows = list(range(header.skip_lines, len(grid)))
        if column_count > 1:  # In a single column, blank rows are missing values.
            rows = [row for row in rows if not _is_blank(grid[row])]
        footnotes: list[str] = []
        while rows and len(footnotes) < MAX_FOOTER_ROWS:
            cells = _format_row(grid[rows[-1]])
            if any(cells) and not is_footnote(cells, column_count):
                break
            footnotes[:0] = filter(None, cells[:1])
            rows.pop()
        columns = [[grid[row][column] for row in rows] for column in range(column_count)]
        super().__init__(source.name, header.names, columns, database, options)
        self._grid_rows = rows
        self._leading_rows = [_format_row(grid[row]) for row in rows[:MAX_FOOTER_ROWS]]
        self._trailing_rows = [_format_row(grid[row]) for row in rows[-MAX_FOOTER_ROWS:]]
        self.notes += [*notes, *header.notes]
        self.notes += [f"skipped the footnote {format_value(text)}" for text in footnotes]

    def _find_rows_labelled_total(self) -> IntArray:
        rows = {
            row
            for cells in self._columns[:TOTAL_LABEL_COLUMN_COUNT]
            for row, cell in enumerate(cells)
            if type(cell) is str and "total" in cell.lower()
        }
        return np.array(sorted(rows), np.intp)

    def _find_formula_rows(self, column: int) -> list[int]:
        grid_rows = set(find_aggregate_rows(self._formulas, self._first_column + column))
        return [row for row, grid_row in enumerate(self._grid_rows) if grid_row in grid_rows]

    def _describe_row(self, row: int) -> str:
        return f"row {self._grid_rows[row] + 1}"
