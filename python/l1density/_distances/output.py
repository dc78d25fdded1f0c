"""Validate or allocate the arrays that receive distances, in host memory or on a GPU."""

import math
from typing import Any

import numpy as np

from .._core import DeviceArray, ElementType, check_memory, unchecked_allocation_bytes
from .._utils.devices import GpuIndex, locate_array
from .._utils.formatting import format_value

SINGLE_PRECISION_TYPES = ElementType.float32, ElementType.float16, ElementType.bfloat16


def _check_shape(out: Any, shape: tuple[int, ...]) -> None:
    if out.shape != shape:
        raise ValueError(f"out must have shape {shape}, but has {out.shape}")


def check_output_array(out: Any, shape: tuple[int, ...], *inputs: Any) -> Any:
    """Return `out` if it can receive distances of `shape` and overlaps none of `inputs`.

    If `out` is None, check that a new array fits in memory, and return None.
    """
    if out is None:
        if 8 * (size := math.prod(shape)) > unchecked_allocation_bytes:
            remedy = "pass a memory map as out=, or use nearest"
            check_memory(8 * size, f"{size:,} distances", remedy)
        return None
    if not isinstance(out, np.ndarray) or out.dtype != np.float64:
        if locate_array(out) is not None:
            raise TypeError("out is on a GPU, but the call runs on the CPU")
        actual = f"holds {out.dtype}" if isinstance(out, np.ndarray) else f"is {format_value(out)}"
        raise TypeError(f"out must be a float64 array or memory map, but {actual}")
    _check_shape(out, shape)
    if not (out.flags.c_contiguous and out.flags.aligned and out.flags.writeable):
        raise ValueError("out must be writeable, aligned and C-contiguous")
    if any(isinstance(rows, np.ndarray) and np.may_share_memory(out, rows) for rows in inputs):
        raise ValueError("out must not overlap the rows")
    return out


def choose_precision(*operands: Any) -> ElementType:
    """Return float32 if every operand is rows of that precision or, on a GPU, of a lower one."""

    def is_single_precision(operand: Any) -> bool:
        if isinstance(operand, DeviceArray):
            return operand.type in SINGLE_PRECISION_TYPES
        return isinstance(operand, np.ndarray) and operand.dtype == np.float32

    return ElementType.float32 if all(map(is_single_precision, operands)) else ElementType.float64


def prepare_gpu_output(out: Any, shape: tuple[int, ...], gpu_index: int, *operands: Any) -> Any:
    """Return the core's view of `out`, or a new `DeviceArray` if `out` is None."""
    if out is None:
        precision = choose_precision(*(operand for operand in operands if operand is not None))
        description = f"{math.prod(shape):,} distances"
        remedy = "pass a NumPy array or memory map as out=, or use nearest"
        return DeviceArray.allocate(shape, precision, gpu_index, description, remedy)
    if locate_array(out) is None:
        return check_output_array(out, shape, *operands)
    target = DeviceArray.from_dlpack(out, gpu_index)
    _check_shape(target, shape)
    if any(isinstance(rows, DeviceArray) and target.overlaps(rows) for rows in operands):
        raise ValueError("out must not overlap the rows")
    return target


def allocate_neighbors(
    queries: Any, k: int, precision: ElementType, gpu_index: GpuIndex
) -> tuple[Any, Any]:
    """Return arrays for the indices and the distances of neighbors, where `queries` are."""
    shape, description, remedy = (len(queries), k), "the neighbors", "lower k, or split the queries"
    if gpu_index is None or not isinstance(queries, DeviceArray):
        check_memory(32 * math.prod(shape), description, remedy)
        return np.empty(shape, np.int64), np.empty(shape)
    return (
        DeviceArray.allocate(shape, ElementType.int64, gpu_index, description, remedy),
        DeviceArray.allocate(shape, precision, gpu_index, description, remedy),
    )
