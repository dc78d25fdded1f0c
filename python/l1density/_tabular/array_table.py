"""A table of typed columns: NumPy arrays, or lists of Python objects."""

import datetime
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._utils.datetimes import read_positions
from .columns import LabelColumn, NumericColumn, build_label_column, encode_labels
from .database import Database
from .options import ReadOptions
from .table import SAMPLE_CELL_COUNT, Table

type Cells = NDArray[Any] | list[Any]

CELL_KINDS: dict[type, str] = {
    int: "number",
    float: "number",
    datetime.datetime: "date",
    datetime.date: "date",
    datetime.timedelta: "duration",
    datetime.time: "duration",
}
KIND_NAMES = {None: "number", "timestamps": "date", "durations": "duration"}


def format_cell(cell: Any) -> str:
    """Return the text of a typed cell. Whole numbers have no ".0", and dates no midnight."""
    match cell:
        case str():
            return cell
        case None:
            return ""
        case bool():
            return str(cell).lower()
        case float() | np.floating():
            return "" if cell != cell else str(cell).removesuffix(".0")
        case bytes():
            return cell.decode(errors="backslashreplace")
        case np.datetime64():
            return format_cell(cell.astype("datetime64[us]").item())
        case np.timedelta64():
            return format_cell(cell.astype("timedelta64[us]").item())
        case datetime.datetime():
            return str(cell).removesuffix(" 00:00:00")
    return str(cell)


def _convert_array(array: NDArray[Any]) -> NumericColumn:
    values, time_kind = read_positions("the column", array)
    is_single = values.dtype.kind == "f" and values.dtype.itemsize <= 4
    return NumericColumn(np.asarray(values, np.float32 if is_single else np.float64), time_kind)


def _convert_objects(cells: list[Any]) -> NumericColumn:
    """Convert cells that have one kind in CELL_KINDS, or are None. A time of day is a duration."""
    types = set(map(type, cells))
    if types <= {int, float, type(None)}:
        try:
            return NumericColumn(np.array(cells, np.float64))
        except OverflowError as error:
            raise ValueError(f"cannot convert an integer to float64: {error}") from error
    if datetime.time in types:
        midnight = datetime.datetime.min
        cells = [
            datetime.datetime.combine(midnight, cell) - midnight
            if isinstance(cell, datetime.time)
            else cell
            for cell in cells
        ]
    return _convert_array(np.array(cells, object))


class ArrayTable(Table):
    """Typed cells keep their values; only text cells are parsed."""

    def __init__(
        self,
        name: str,
        column_names: list[str],
        columns: Sequence[Cells],
        database: Database,
        options: ReadOptions,
    ) -> None:
        super().__init__(name, column_names, database, options)
        self._columns = columns

    def _get_cells(self, column: int) -> Cells:
        cells = self._columns[column]
        return cells[: -self._summary_row_count] if self._summary_row_count else cells

    def _get_sample_cells(self, column: int) -> list[str]:
        return list(map(format_cell, self._get_cells(column)[:SAMPLE_CELL_COUNT]))

    def _read_labels(self, column: int) -> LabelColumn:
        cells = self._get_cells(column)
        if isinstance(cells, list) or cells.dtype == object:
            return encode_labels(list(map(format_cell, cells)))
        categories, codes = np.unique(cells, return_inverse=True)
        items = categories.tolist() if cells.dtype.kind == "b" else categories
        return build_label_column(list(map(format_cell, items)), codes)

    def _read_numbers(self, column: int, options: ReadOptions) -> NumericColumn:
        cells = self._get_cells(column)
        # With date_format, a number such as 20240131 is parsed as text.
        if isinstance(cells, np.ndarray):
            if cells.dtype.kind in ("mM" if options.date_format else "iufmM"):
                return _convert_array(cells)
            cells = cells.tolist()
        kinds = {
            cell_type: kind
            for cell_type in set(map(type, cells))
            if (kind := CELL_KINDS.get(cell_type))
            and not (options.date_format and kind == "number")
        }
        if len(set(kinds.values())) > 1:
            self._check_single_kind(column, [kinds.get(type(cell)) for cell in cells])
        if set(map(type, cells)) <= {*kinds, type(None)}:
            return _convert_objects(cells)

        typed = _convert_objects([cell if type(cell) in kinds else None for cell in cells])
        rows = [row for row, cell in enumerate(cells) if not (cell is None or type(cell) in kinds)]
        text_cells = self._database.load_cells(format_cell(cells[row]) for row in rows)
        parsed = self._parse_text(text_cells, column, options, rows)
        if kinds and parsed.time_kind != typed.time_kind:
            cell_kinds = [kinds.get(type(cell)) for cell in cells]
            for index in np.flatnonzero(~np.isnan(parsed.values)):
                cell_kinds[rows[index]] = KIND_NAMES[parsed.time_kind]
            self._check_single_kind(column, cell_kinds)
        typed.values[rows] = parsed.values
        return NumericColumn(typed.values, typed.time_kind if kinds else parsed.time_kind)

    def _check_single_kind(self, column: int, cell_kinds: list[str | None]) -> None:
        expected = next(filter(None, cell_kinds))
        for row, kind in enumerate(cell_kinds):
            if kind not in (None, expected):
                raise ValueError(
                    f"{self.describe_cell(column, row)} contains a {kind}, "
                    f"but earlier rows contain a {expected}"
                )
