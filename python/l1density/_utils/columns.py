"""The one adapter from NumPy, masked, pandas, Polars, Arrow and Dask data to NumPy arrays.

`np.asarray` drops masks, indexes and category order, and turns nullable integers into floats. No
library is imported here: an object is recognized by the package that defines its type.
"""

import datetime
import functools
import itertools
import reprlib
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

type Mask = NDArray[np.bool_]

TABLE_LIBRARIES = frozenset({"pandas", "polars", "pyarrow", "dask"})
SCALAR_TYPES = frozenset({float, int, bool, str, np.float64, np.int64})


class Column(NamedTuple):
    """An array of any shape. A table has shape (rows, columns)."""

    values: NDArray[Any]
    """The data, in the dtype of the source. Timestamps with a time zone are in UTC."""
    missing: Mask | None = None
    """The masked or null entries, whose `values` are arbitrary. NaN and NaT need no mask."""
    row_index: Any = None
    """The pandas index, if there is one."""
    category_codes: NDArray[np.integer] | None = None
    """For a categorical with a declared order: each entry's rank in it."""
    source: Any = None
    """The pandas, Polars or Arrow column, for `get_items`."""

    def to_array(self) -> NDArray[Any]:
        """Return the values, as a masked array if any are `missing`."""
        return (
            self.values if self.missing is None else np.ma.masked_array(self.values, self.missing)
        )

    def get_items(self, indices: NDArray[np.intp]) -> list[Any]:
        """Return the entries at `indices` as scalars of the type that the source gives them."""
        values, library = self.values[indices], get_library(self.source)
        is_time = values.dtype.kind in "mM"
        if values.dtype.char in "ef":  # As a Python float, float32 0.1 would not equal 0.1.
            return list(values)
        if library == "pandas":
            return list(self.source.take(indices).tolist())
        # Python's datetime and timedelta stop at microseconds.
        if library and not (
            is_time and (values > values.astype(f"{values.dtype.char}8[us]")).any()
        ):
            if library == "polars":
                return list(map(_disambiguate_time, self.source.gather(indices).to_list()))
            return list(map(_disambiguate_time, self.source.take(indices).to_pylist()))
        return list(values) if is_time else list(values.tolist())


def _disambiguate_time(item: Any) -> Any:
    """Give a fixed offset to a time that occurs twice, since Python calls both instants equal."""
    if type(item) is not datetime.datetime or (offset := item.utcoffset()) is None:
        return item
    is_ambiguous = item.replace(fold=1 - item.fold).utcoffset() != offset
    return item.astimezone(datetime.timezone(offset)) if is_ambiguous else item


@functools.lru_cache
def get_type_library(value_type: type) -> str | None:
    """Return the entry of `TABLE_LIBRARIES` that defines `value_type` or a base of it."""
    packages = (base.__module__.partition(".")[0] for base in value_type.__mro__)
    return next((package for package in packages if package in TABLE_LIBRARIES), None)


def get_library(value: object) -> str | None:
    """Return "pandas", "polars", "pyarrow" or "dask" for an object of that library, else None."""
    return get_type_library(type(value))  # type: ignore[arg-type]


def _is_stored_index(name: Hashable) -> bool:
    """Return whether a column holds the unnamed index of a pandas frame, as Arrow stores it."""
    return type(name) is str and name.startswith("__index_level_")


def get_column_names(table: Any) -> list[Hashable] | None:
    """Return the column names of a table or structured array, and None for anything else."""
    library, table_type = get_library(table), type(table)
    if library is None:
        names = table.dtype.names if isinstance(table, np.ndarray) else None
    elif library == "pandas":
        names = table.columns if getattr(table_type, "columns", None) is not None else None
    elif library == "polars":
        names = table.collect_schema().names() if hasattr(table_type, "collect_schema") else None
    elif library == "pyarrow":
        names = getattr(table, "column_names", None)
    else:
        names = table.columns if hasattr(table_type, "iterrows") else None
    return None if names is None else [name for name in names if not _is_stored_index(name)]


def get_row_index(value: Any) -> Any:
    """Return the index of a pandas series or frame, or of a `Column`, and otherwise None."""
    if isinstance(value, Column):
        return value.row_index
    return value.index if get_library(value) == "pandas" and hasattr(value, "axes") else None


def materialize(value: Any) -> Any:
    """Compute a Dask collection or a Polars `LazyFrame`, and return anything else unchanged."""
    library = get_library(value)
    if library == "dask" and hasattr(type(value), "to_delayed"):
        return value.compute()
    return value.collect() if library == "polars" and hasattr(type(value), "collect") else value


def split_table(table: Any) -> list[Any]:
    """Return the columns of a materialized table, in the order of `get_column_names`."""
    columns: Iterable[tuple[Hashable, Any]]
    match get_library(table):
        case "pandas":
            columns = table.items()
        case "polars":
            columns = zip(table.columns, table.get_columns(), strict=True)
        case "pyarrow":
            columns = zip(table.column_names, table.columns, strict=True)
        case _:
            columns = ((name, table[name]) for name in table.dtype.names)
    return [column for name, column in columns if not _is_stored_index(name)]


def check_aligned(columns: Mapping[str, Any]) -> None:
    """Raise `ValueError` if the pandas indexes of the named arguments differ."""
    indexes = {
        name: index
        for name, value in columns.items()
        if (index := get_row_index(value)) is not None
    }
    for first, second in itertools.pairwise(indexes):
        if not indexes[first].equals(indexes[second]):
            raise ValueError(
                f"{first} and {second} have different indexes. To match their rows by label, pass "
                f"{second}.loc[{first}.index]; to match them by position, pass {second}.to_numpy()"
            )


def check_same_columns(name_lists: Iterable[Sequence[Hashable] | None]) -> None:
    """Raise `ValueError` if column labels differ. None denotes an unlabeled input."""
    for first, second in itertools.pairwise(
        list(names) for names in name_lists if names is not None
    ):
        if first != second and repr(first) != repr(second):  # A NaN label is unequal to itself.
            raise ValueError(
                "columns are matched by position, so they must have the same labels in the same "
                f"order, but they are {reprlib.repr(first)} and {reprlib.repr(second)}: select the "
                "same columns from both, or pass .to_numpy() to ignore the labels"
            )


def adapt_column(value: Any) -> Column:
    """Convert any array, column, table or nested sequence, without a copy where possible.

    A ragged sequence raises `ValueError`.
    """
    if isinstance(value, Column):
        return value
    if isinstance(value, list | tuple):
        if _contains_columns(value):
            return _stack_columns([adapt_column(item) for item in value], axis=0)
        return Column(np.asarray(value))
    value = materialize(value)
    if column_names := get_column_names(value):
        return _adapt_table(value, len(column_names))
    match get_library(value):
        case "pandas" if hasattr(value, "isna"):
            return _adapt_pandas(value)
        case "polars" if hasattr(value, "to_physical"):
            return _adapt_polars(value)
        case "pyarrow" if hasattr(value, "null_count"):
            return _adapt_arrow(value)
        case "pyarrow" if hasattr(value, "as_py"):
            value = value.as_py()
    mask = getattr(value, "mask", None) if isinstance(value, np.ndarray) else None
    return Column(np.asarray(value), np.asarray(mask) if mask is not None and mask.any() else None)


def _contains_columns(items: Sequence[Any]) -> bool:
    """Return whether `np.asarray` could lose the mask or the type of an item, at any depth."""
    item_types = set(map(type, items))
    if item_types <= SCALAR_TYPES:
        return False
    if item_types <= {list, tuple}:
        return _contains_columns(list(itertools.chain.from_iterable(items)))
    return any(
        issubclass(item_type, list | tuple)
        or (hasattr(item_type, "__array__") and hasattr(item_type, "__len__"))
        for item_type in item_types - {np.ndarray}
        if not issubclass(item_type, np.generic)
    )


def _stack_columns(columns: list[Column], axis: int) -> Column:
    arrays = [column.values for column in columns]
    kinds = {array.dtype.kind for array in arrays}
    if len(kinds) > 1 and not kinds <= set("biuf"):
        # NumPy's promotion would turn times into their ticks, or numbers into text.
        arrays = [np.fromiter(array.flat, object).reshape(array.shape) for array in arrays]
    values = np.stack(arrays, axis)
    if all(column.missing is None for column in columns):
        return Column(values)
    masks = [
        np.broadcast_to(False if c.missing is None else c.missing, c.values.shape) for c in columns
    ]
    return Column(values, np.stack(masks, axis))


def _adapt_table(table: Any, column_count: int) -> Column:
    row_index = get_row_index(table)
    dtypes = set() if row_index is None else set(table.dtypes)
    if len(dtypes) == 1 and isinstance(dtypes.pop(), np.dtype) and column_count == table.shape[1]:
        return Column(table.to_numpy(), row_index=row_index)
    columns = [adapt_column(column) for column in split_table(table)]
    return _stack_columns(columns, axis=1)._replace(row_index=row_index)


def _adapt_pandas(source: Any) -> Column:
    dtype = source.dtype
    if isinstance(dtype, np.dtype):
        column = Column(np.asarray(source))
    elif hasattr(dtype, "categories"):
        codes = getattr(source, "array", source).codes
        column = _decode_categories(adapt_column(dtype.categories), codes, codes < 0)
    elif hasattr(dtype, "pyarrow_dtype"):
        column = _adapt_arrow(getattr(source, "array", source).__arrow_array__())
    elif hasattr(dtype, "tz"):
        column = Column(np.asarray(source, dtype=f"datetime64[{dtype.unit}]"))
    elif hasattr(dtype, "numpy_dtype"):
        missing = np.asarray(source.isna())
        values = source.to_numpy(dtype.numpy_dtype, na_value=dtype.numpy_dtype.type(0))
        column = Column(values, missing if missing.any() else None)
    else:
        column = Column(np.asarray(source))
    return column._replace(row_index=get_row_index(source), source=source)


def _adapt_polars(source: Any) -> Column:
    dtype = source.dtype
    missing = source.is_null().to_numpy() if source.null_count() else None
    if type(dtype).__name__ == "Enum":
        codes = source.to_physical().fill_null(0).to_numpy()
        column = _decode_categories(adapt_column(dtype.categories), codes, missing)
        return column._replace(source=source)
    if type(dtype).__name__ in ("Int128", "UInt128"):  # NumPy has no such type.
        return Column(np.array(source.to_list(), object), missing, source=source)
    needs_fill = missing is not None and (dtype.is_integer() or type(dtype).__name__ == "Boolean")
    filled = source.fill_null(strategy="zero") if needs_fill else source
    values = filled.to_numpy()
    # Floats and times mark nulls themselves, and so do the rows of a nested column.
    return Column(values, missing if needs_fill else None, source=source)


def _adapt_arrow(source: Any) -> Column:
    missing = np.asarray(source.is_null()) if source.null_count else None
    if hasattr(source.type, "index_type"):
        # The chunks of a dictionary column can have different dictionaries.
        encoded = source.combine_chunks() if hasattr(source, "chunks") else source
        codes = np.asarray(encoded.indices.fill_null(0))
        column = _decode_categories(_adapt_arrow(encoded.dictionary), codes, missing)
        return column._replace(category_codes=codes if source.type.ordered else None, source=source)
    dtype = np.asarray(source[:0]).dtype
    if missing is None or dtype.kind not in "biu":
        return Column(np.asarray(source), source=source)
    return Column(np.asarray(source.fill_null(dtype.type(0).item())), missing, source=source)


def _decode_categories(categories: Column, codes: NDArray[Any], missing: Mask | None) -> Column:
    if categories.values.size == 0:
        return Column(np.full(codes.size, np.nan))
    if categories.missing is not None:
        missing = categories.missing[codes] | (False if missing is None else missing)
    has_missing = missing is not None and missing.any()
    return Column(categories.values[codes], missing if has_missing else None, category_codes=codes)


def is_missing_scalar(item: Any) -> bool:
    """Return whether `item` is None, NaN, NaT, `pd.NA` or `np.ma.masked`."""
    if item is None or type(item).__name__ in ("NAType", "MaskedConstant"):
        return True
    is_unequal = item != item
    return is_unequal is True or is_unequal is np.True_
