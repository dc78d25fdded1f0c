"""A table in a Parquet or Arrow IPC (Feather) file."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._utils.optional_imports import import_optional
from .array_table import ArrayTable, Cells, format_cell
from .columns import LabelColumn, build_label_column
from .database import Database
from .options import ReadOptions
from .periods import convert_period_ordinals
from .source import Source
from .table import SAMPLE_CELL_COUNT


def _view_as_numpy(array: Any, dtype: Any) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    """Return the data and the null mask of a fixed-width array. `to_numpy` would import pandas."""
    (validity, data), rows = array.buffers(), slice(array.offset, array.offset + len(array))
    is_null = np.zeros(len(array), bool)
    if array.null_count:
        is_null = np.unpackbits(np.frombuffer(validity, np.uint8), bitorder="little")[rows] == 0
    return np.frombuffer(data or b"", dtype, rows.stop)[rows], is_null


def _get_extension(field: Any) -> tuple[str, bytes]:
    """Return the name and the metadata of the extension type of `field`, or empty strings."""
    pyarrow = import_optional("pyarrow", "cli")
    data_type = field.type.value_type if pyarrow.types.is_dictionary(field.type) else field.type
    if isinstance(data_type, pyarrow.ExtensionType):
        return data_type.extension_name, data_type.__arrow_ext_serialize__()
    # PyArrow reads an extension type that is not registered as its storage type.
    metadata = field.metadata or {}
    name = metadata.get(b"ARROW:extension:name", b"").decode()
    return name, metadata.get(b"ARROW:extension:metadata", b"")


def _convert_extension(storage: Any, name: str, metadata: bytes) -> Cells:
    """Convert periods to their start times, and other types to text that is valid as a label."""
    if name == "pandas.period":
        ordinals, is_null = _view_as_numpy(storage, np.int64)
        frequency = json.loads(metadata)["freq"]
        if (
            starts := convert_period_ordinals(np.where(is_null, 0, ordinals), frequency)
        ) is not None:
            starts = starts.astype(np.promote_types(starts.dtype, "datetime64[s]"))
            return np.where(is_null, np.array("NaT", starts.dtype), starts)
    return [None if cell is None else f"{name}({cell})" for cell in storage.to_pylist()]


def _convert_column(array: Any, field: Any) -> Cells:
    pyarrow = import_optional("pyarrow", "cli")
    types = pyarrow.types
    if types.is_dictionary(array.type):
        array = array.dictionary_decode()
    extension_name, metadata = _get_extension(field)
    if extension_name:
        return _convert_extension(getattr(array, "storage", array), extension_name, metadata)
    if types.is_decimal(array.type):  # The direct cast is not correctly rounded.
        array = array.cast(pyarrow.string()).cast(pyarrow.float64())
    if types.is_date(array.type):
        array = array.cast(pyarrow.timestamp("ms"))
    if types.is_timestamp(array.type) or types.is_duration(array.type):
        dtype = f"{'M' if types.is_timestamp(array.type) else 'm'}8[{array.type.unit}]"
        values, is_null = _view_as_numpy(array, dtype)
        return np.where(is_null, np.array("NaT", dtype), values)
    if types.is_floating(array.type) or types.is_integer(array.type):
        kind = "f" if types.is_floating(array.type) else str(array.type)[0]
        values, is_null = _view_as_numpy(array, f"{kind}{array.type.byte_width}")
        return np.where(is_null, np.nan, values) if array.null_count else values
    return list(array.to_pylist())


class ArrowTable(ArrayTable):
    """Read with PyArrow, which preserves column names, float32 and the units of durations."""

    def __init__(
        self, source: Source, database: Database, options: ReadOptions, *, is_parquet: bool
    ) -> None:
        super().__init__(source.name, [], [], database, options)
        self._is_parquet = is_parquet
        pyarrow, content = import_optional("pyarrow", "cli"), source.content
        file = database.enter_context(
            pyarrow.BufferReader(content)
            if isinstance(content, bytes)
            else pyarrow.OSFile(str(content))
        )
        with self._convert_errors():
            if is_parquet:
                self._file = import_optional("pyarrow.parquet", "cli").ParquetFile(file)
                schema = self._file.schema_arrow
            else:
                self._file = pyarrow.ipc.open_file(file).read_all()
                schema = self._file.schema
        self.column_names, self._fields = schema.names, list(schema)
        metadata = json.loads((schema.metadata or {}).get(b"pandas", "{}"))
        self._index_names |= {
            name for name in metadata.get("index_columns", []) if isinstance(name, str)
        }

    @contextmanager
    def _convert_errors(self) -> Iterator[None]:
        try:
            yield
        except import_optional("pyarrow", "cli").ArrowException as error:
            file_format = "Parquet" if self._is_parquet else "Arrow"
            raise ValueError(f"cannot read {self.name} as {file_format}: {error}") from error

    def _read_array(self, column: int) -> Any:
        name = self.column_names[column]
        with self._convert_errors():
            table = self._file.read([name]) if self._is_parquet else self._file
            return table.column(name).combine_chunks()

    def _get_cells(self, column: int) -> Cells:
        return _convert_column(self._read_array(column), self._fields[column])

    def _get_sample_cells(self, column: int) -> list[str]:
        name = self.column_names[column]
        with self._convert_errors():
            if self._is_parquet:
                batch = next(self._file.iter_batches(SAMPLE_CELL_COUNT, columns=[name]), None)
            else:
                batch = next(iter(self._file.to_batches(SAMPLE_CELL_COUNT)), None)
            cells = _convert_column(batch.column(name), self._fields[column]) if batch else []
        return list(map(format_cell, cells))

    def _read_labels(self, column: int) -> LabelColumn:
        pyarrow, field = import_optional("pyarrow", "cli"), self._fields[column]
        if isinstance(field.type, pyarrow.BaseExtensionType) or pyarrow.types.is_struct(field.type):
            return super()._read_labels(column)  # PyArrow cannot dictionary-encode these.
        with self._convert_errors():
            array = self._read_array(column).dictionary_encode()
        categories = [*map(format_cell, _convert_column(array.dictionary, field)), ""]
        codes, is_null = _view_as_numpy(array.indices, array.indices.type.to_pandas_dtype())
        codes = np.where(is_null, -1, codes.astype(np.intp))
        return build_label_column(categories, codes, is_ordered=array.type.ordered)
