"""Classify a collection of distributions, and convert it to the form that the core takes."""

import enum
import functools
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._utils.arrays import to_float_array, to_numeric_array
from .._utils.columns import (
    adapt_column,
    check_same_columns,
    get_column_names,
    get_row_index,
    get_type_library,
    materialize,
)
from .._utils.devices import copy_to_host
from .._utils.formatting import format_value
from .._utils.optional_imports import import_optional
from .density import Density, to_native_density
from .from_scipy import is_distribution
from .histogram_nd import HistogramND, is_histogram_1d, is_histogram_nd, to_histogram_nd
lazy from .black_box import is_model

type Distributions = Iterable[Any] | Mapping[Any, Any]
type NativeCollection = list[_core.Density] | list[_core.HistogramND] | NDArray[Any]

SAMPLES_HINT = "Arrays are read as probabilities of shared cells; for samples, call compare"
ROW_DTYPES = np.dtype(np.float64), np.dtype(np.float32)


class DistributionKind(enum.Enum):
    """The representation that all items of a collection have in common."""

    DENSITIES = enum.auto()  # Univariate distributions that convert to piecewise polynomials.
    HISTOGRAMS = enum.auto()  # Histograms on rectilinear grids, in any dimension.
    DENSE_ROWS = enum.auto()
    SPARSE_ROWS = enum.auto()
    MODELS = enum.auto()  # A mix whose items have only evaluation and sampling in common.


class DistributionCollection(NamedTuple):
    """Distributions of one kind, in the form that the core takes.

    Attributes
    ----------
    kind
        Any kind but `MODELS`, which the core cannot represent.
    native
        For dense rows, a C-contiguous float32 or float64 matrix, which may be the caller's own.
        For a call on a GPU, it may be a view of rows there. Otherwise, a list of the core's
        objects.
    sparse_cell_count
        The number of cells, if the rows are sparse.
    cell_labels
        The column names, if dense rows came from a data frame or from series.
    histograms
        The objects that wrap `native`, if the kind is `HISTOGRAMS`.
    """

    kind: DistributionKind
    native: NativeCollection | _core.DeviceArray
    sparse_cell_count: int | None = None
    cell_labels: tuple[Hashable, ...] | None = None
    histograms: tuple[HistogramND, ...] = ()

    def describe_kind(self) -> str:
        """Return the kind as it appears in error messages."""
        if self.kind is DistributionKind.SPARSE_ROWS:
            return f"sparse rows of {self.sparse_cell_count:,} cells"
        if self.kind is DistributionKind.HISTOGRAMS:
            return "histograms in several dimensions"
        if isinstance(self.native, _core.DeviceArray):
            return "rows on a GPU"
        return "rows" if self.kind is DistributionKind.DENSE_ROWS else "distributions"


class NamedItems:
    """The result of `list_candidates`, as an input to it. The names need not be distinct."""

    def __init__(self, items: Any, names: Sequence[Hashable]) -> None:
        self.items, self.names = items, names


def is_sparse(item: object) -> bool:
    """Return whether `item` is a SciPy sparse array or matrix."""
    return hasattr(item, "tocsr")


def is_black_box(item: Any) -> bool:
    """Return whether `item` can be evaluated and sampled, but has no exact representation."""
    if isinstance(item, Density | HistogramND | type):
        return False
    return is_model(item) and not is_distribution(item)


def is_distribution_like(item: Any) -> bool:
    """Return whether `item` is a distribution in any accepted form but a dense row."""
    predicates = is_distribution, is_model, is_histogram_nd, is_sparse
    return isinstance(item, Density) or any(predicate(item) for predicate in predicates)


def _requires_sampling(item: Any) -> bool:
    """Return whether `item` has no exact form in common with a `Density`."""
    if is_histogram_nd(item):
        return not is_histogram_1d(item)
    return is_black_box(item)


@functools.lru_cache
def _classify_types(item_types: frozenset[type]) -> DistributionKind | None:
    """Return the kind if the items' types decide it, much faster than inspecting each item."""
    if all(issubclass(item_type, Density) for item_type in item_types):
        return DistributionKind.DENSITIES
    if item_types == {HistogramND}:
        return DistributionKind.HISTOGRAMS
    return DistributionKind.DENSE_ROWS if item_types <= {list, np.ndarray} else None


def classify_distributions(items: Any) -> DistributionKind:
    """Return the kind of `items`, which is a list, an array or a sparse matrix."""
    if isinstance(items, np.ndarray) and items.dtype != object:
        return DistributionKind.DENSE_ROWS
    if is_sparse(items):
        return DistributionKind.SPARSE_ROWS
    item_types = frozenset(map(type, items))
    if item_types and (kind := _classify_types(item_types)) is not None:
        return kind
    if all(item_type is list or hasattr(item_type, "__array__") for item_type in item_types):
        return DistributionKind.DENSE_ROWS
    if all(map(is_histogram_nd, items)):
        return DistributionKind.HISTOGRAMS
    if all(map(is_sparse, items)):
        return DistributionKind.SPARSE_ROWS
    # A tuple is a row unless it is the result of one of NumPy's histogram functions.
    if not any(map(is_histogram_nd if item_types == {tuple} else is_distribution_like, items)):
        return DistributionKind.DENSE_ROWS
    if any(map(_requires_sampling, items)):
        return DistributionKind.MODELS
    return DistributionKind.DENSITIES


def list_candidates(name: str, distributions: Any) -> tuple[Any, Sequence[Hashable]]:
    """Return the items of argument `name` as a list, array or sparse matrix, and their names."""
    if isinstance(distributions, NamedItems):
        return distributions.items, distributions.names
    distributions = copy_to_host(materialize(distributions))
    if (
        isinstance(distributions, Density | str | bytes)
        or is_histogram_nd(distributions)
        or not (isinstance(distributions, Iterable) or get_column_names(distributions))
    ):
        raise TypeError(
            f"{name} must be a sequence or mapping of distributions, or a 2-D array of rows, "
            f"but is {format_value(distributions)}"
        )
    items: Any
    if is_sparse(distributions):
        items = cast(Any, distributions).tocsr()
    elif isinstance(distributions, Mapping):
        items = list(distributions.values())
    elif hasattr(distributions, "__array__"):
        items = adapt_column(distributions).to_array()
        if items.ndim == 1 and items.dtype == object:
            items = list(items)
    else:
        items = list(distributions)
    if isinstance(items, list):
        check_same_columns(_list_row_labels(items))
    names: Sequence[Hashable] = range(items.shape[0] if is_sparse(items) else len(items))
    if isinstance(distributions, Mapping):
        names = list(distributions)
    elif (row_index := get_row_index(distributions)) is not None:
        names = row_index
    if len(names) == 0:
        raise ValueError(f"{name} is empty")
    return items, names


def read_collection(
    name: str, distributions: Any, workers: int, metric: str = "l1"
) -> DistributionCollection:
    """Validate, classify and convert the argument `name`, as `convert_items` does."""
    # The most common inputs skip the general checks, which take longer than a small call.
    if type(distributions) is np.ndarray and distributions.ndim == 2 and distributions.size > 0:
        return DistributionCollection(DistributionKind.DENSE_ROWS, read_rows(name, distributions))
    if type(distributions) is list and distributions:
        kind = _classify_types(frozenset(map(type, distributions)))
        if kind is not None:
            return convert_items(name, distributions, kind, workers)
    elif is_sparse(distributions) and distributions.shape[0] > 0:
        return convert_items(name, distributions.tocsr(), DistributionKind.SPARSE_ROWS, workers)
    items, _ = list_candidates(name, distributions)
    kind = classify_distributions(items)
    if kind is not DistributionKind.DENSE_ROWS:
        return convert_items(name, items, kind, workers, metric)
    labels = get_column_names(distributions) or next(iter(_list_row_labels(items)), None)
    return DistributionCollection(
        kind, read_rows(name, items), None, None if labels is None else tuple(labels)
    )


def convert_items(
    name: str, items: Any, kind: DistributionKind, workers: int, metric: str = "l1"
) -> DistributionCollection:
    """Convert the `items` of argument `name`, whose classification is `kind`.

    SciPy distributions are approximated with a tolerance that holds in `metric`.
    """
    match kind:
        case DistributionKind.DENSITIES:
            densities = [
                item._native if isinstance(item, Density) else to_native_density(item, metric)
                for item in items
            ]
            return DistributionCollection(kind, densities)
        case DistributionKind.HISTOGRAMS:
            histograms = tuple(map(to_histogram_nd, items))
            natives = [histogram._native for histogram in histograms]
            return DistributionCollection(kind, natives, histograms=histograms)
        case DistributionKind.DENSE_ROWS:
            return DistributionCollection(kind, read_rows(name, items))
        case DistributionKind.SPARSE_ROWS:
            return DistributionCollection(kind, *read_sparse_rows(name, items, workers))
        case DistributionKind.MODELS:
            if (model := next(filter(is_black_box, items), None)) is not None:
                raise TypeError(
                    f"{name} must have exact distances, but {format_value(model)} is a "
                    "black-box model, which only select and Family accept"
                )
            other_item = next(item for item in items if not is_histogram_nd(item))
            raise TypeError(
                f"histograms in several dimensions do not mix with {format_value(other_item)}"
            )


def is_native_rows(items: Any) -> bool:
    """Return whether `items` is a non-empty matrix that the core takes as it is."""
    return (
        type(items) is np.ndarray
        and items.ndim == 2
        and items.dtype in ROW_DTYPES
        and items.size > 0
        and (flags := items.flags).c_contiguous
        and flags.aligned
    )


def read_rows(name: str, items: Any) -> NDArray[Any]:
    """Return dense rows as a C-contiguous matrix: of float32 if they are, otherwise of float64."""
    try:
        rows = to_numeric_array(name, items)
    except ValueError as error:
        raise ValueError(f"{error}. {SAMPLES_HINT}") from None
    if rows.ndim != 2:
        raise ValueError(
            f"{name} must be distributions or a 2-D array of rows, but has shape {rows.shape}"
        )
    if is_native_rows(rows):
        return rows
    return rows.astype(np.float32 if rows.dtype == np.float32 else np.float64, order="C")


def read_sparse_rows(name: str, items: Any, workers: int) -> tuple[list[_core.Density], int]:
    """Return sparse rows as histograms with bins of width one, and the number of cells."""
    matrix = items
    if not is_sparse(items):
        rows = [row.reshape(1, -1) if row.ndim == 1 else row for row in items]
        matrix = import_optional("scipy.sparse", "scipy").vstack(rows, "csr")
        if matrix.shape[0] != len(items):
            raise ValueError(f"each of {name} must be one row, but some are matrices")
    if matrix.ndim != 2:
        raise ValueError(f"{name} must be a 2-D array of rows, but has shape {matrix.shape}")
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    values = to_float_array(name, matrix.data)
    return _core.sparse_rows(matrix.indptr, matrix.indices, values, workers), matrix.shape[1]


def _list_row_labels(rows: Any) -> list[Any]:
    """Return the index of each pandas series in `rows`, if that is a list."""
    if not isinstance(rows, list) or not any(map(get_type_library, set(map(type, rows)))):
        return []
    return [index for row in rows if (index := get_row_index(row)) is not None]
