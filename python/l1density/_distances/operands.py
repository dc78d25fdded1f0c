"""Read the distributions of a distance computation, for the CPU or for a GPU."""

from typing import Any

import numpy as np

from .. import _core
from .._distributions.collection import (
    DistributionCollection,
    DistributionKind,
    convert_items,
    is_native_rows,
    read_collection,
)
from .._distributions.histogram_nd import is_histogram_1d
from .._utils.columns import check_same_columns
from .._utils.devices import GpuIndex, locate_array
from .._utils.optional_imports import import_optional
from .metrics import Metric
from .sketch import ESTIMATORS, Sketch


def read_side(
    name: str, distributions: Any, workers: int, metric: Metric | None, gpu_index: GpuIndex
) -> DistributionCollection:
    """Like `read_collection`. For a GPU, rows that are already there stay in its memory."""
    if gpu_index is None:
        return read_collection(name, distributions, workers, metric or "l1")
    if locate_array(distributions) is None:
        collection = read_collection(name, distributions, workers, metric or "l1")
        return promote_kind(name, collection, DistributionKind.DENSITIES, workers)
    rows = _core.DeviceArray.from_dlpack(distributions, gpu_index)
    if len(rows.shape) != 2 or 0 in rows.shape:
        raise ValueError(
            f"{name} must be a non-empty 2-D array of rows, but has shape {rows.shape}"
        )
    return DistributionCollection(DistributionKind.DENSE_ROWS, rows)


def read_operand(densities: Any, workers: int, metric: Metric | None, gpu_index: GpuIndex) -> Any:
    """Return the argument `densities` as an operand for `DistanceOptions`."""
    if is_native_rows(densities) or isinstance(densities, Sketch):
        return densities
    return read_side("densities", densities, workers, metric, gpu_index).native


def read_operands(
    a: Any, b: Any, workers: int, metric: Metric | None, gpu_index: GpuIndex
) -> tuple[Any, Any]:
    """Return the arguments of `cdist` as operands of one kind, and in host memory of one dtype."""
    if is_native_rows(a) and is_native_rows(b) and a.dtype == b.dtype:
        return a, b
    if isinstance(a, Sketch) != isinstance(b, Sketch):
        raise TypeError("a sketch compares only with a sketch: sketch the other side too")
    if isinstance(a, Sketch):
        a._check_compatible(b)
        return a, b
    first = read_side("a", a, workers, metric, gpu_index)
    second = read_side("b", b, workers, metric, gpu_index)
    if first.kind is not second.kind:
        first, second = (
            promote_kind("a", first, second.kind, workers),
            promote_kind("b", second, first.kind, workers),
        )
    check_same_cells("a", first, "b", second)
    operands: tuple[Any, Any] = first.native, second.native
    if (
        type(operands[0]) is type(operands[1]) is np.ndarray
        and operands[0].dtype != operands[1].dtype
    ):
        return np.asarray(operands[0], np.float64), np.asarray(operands[1], np.float64)
    return operands


def check_same_cells(
    first_name: str, first: DistributionCollection, second_name: str, second: DistributionCollection
) -> None:
    """Raise unless the collections are of one kind, with the same cell labels if both have some."""
    if first.cell_labels and second.cell_labels:
        check_same_columns([first.cell_labels, second.cell_labels])
    if first.kind is not second.kind or first.sparse_cell_count != second.sparse_cell_count:
        raise TypeError(
            f"{first_name} and {second_name} must be of one kind, but {first_name} is "
            f"{first.describe_kind()} and {second_name} is {second.describe_kind()}"
        )


def promote_kind(
    name: str, collection: DistributionCollection, target_kind: DistributionKind, workers: int
) -> DistributionCollection:
    """Convert dense rows to sparse rows, or histograms to densities, if that is `target_kind`."""
    match collection.kind, target_kind:
        case DistributionKind.DENSE_ROWS, DistributionKind.SPARSE_ROWS:
            if isinstance(collection.native, np.ndarray):
                matrix = import_optional("scipy.sparse", "scipy").csr_array(collection.native)
                return convert_items(name, matrix, target_kind, workers)
        case DistributionKind.HISTOGRAMS, DistributionKind.DENSITIES:
            if all(map(is_histogram_1d, collection.histograms)):
                return convert_items(name, collection.histograms, target_kind, workers)
    return collection


def make_native_collection(operand: Any, precision: _core.ElementType) -> _core.Collection:
    """Return the core's view of `operand`. Dense rows are computed in `precision`."""
    if isinstance(operand, Sketch):
        return _core.Collection(operand._native, ESTIMATORS[operand.estimator])
    if isinstance(operand, _core.DeviceArray):
        return _core.Collection(operand, precision)
    is_dense = isinstance(operand, np.ndarray)
    return _core.Collection(np.asarray(operand, precision.name) if is_dense else operand)
