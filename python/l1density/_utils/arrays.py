"""Conversion of arguments to numeric arrays, with errors that name the argument."""

import math
import numbers
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .columns import Column, adapt_column, is_missing_scalar
from .formatting import format_value

type FloatArray = NDArray[np.float64]
type IntArray = NDArray[np.intp]

FLOAT64 = np.dtype(np.float64)  # Comparing with a dtype is faster than with a scalar type.
PYTHON_NUMBER_TYPES = frozenset({float, int})


def _to_float(name: str, item: Any) -> float:
    if isinstance(item, complex) or not isinstance(item, numbers.Number | np.bool_):
        if is_missing_scalar(item):
            return math.nan
        raise TypeError(f"{name} must hold real numbers, but holds {format_value(item)}")
    if isinstance(item, np.timedelta64):  # NumPy registers it as an integer.
        raise TypeError(f"{name} must hold real numbers, but holds the duration {item}")
    try:
        return float(item)  # type: ignore[arg-type]
    except OverflowError:
        raise ValueError(
            f"{name} holds {format_value(item)}, which is too large for a float"
        ) from None


def read_array(name: str, value: Any) -> Column:
    """Call `adapt_column`, and name the argument if it is ragged."""
    try:
        return adapt_column(value)
    except ValueError:
        if not isinstance(value, list | tuple):  # The error comes from the value's library.
            raise
        raise ValueError(f"{name} must be rectangular, but is {format_value(value)}") from None


def to_numeric_array(name: str, value: Any) -> NDArray[Any]:
    """Return real numbers in their original dtype. Missing entries become NaN."""
    if type(value) is np.ndarray and value.dtype.kind in "biuf":
        return value
    array, missing = read_array(name, value)[:2]
    if array.dtype == object and (array.ndim > 0 or isinstance(array.item(), numbers.Number)):
        items = array if missing is None else np.where(missing, math.nan, array)
        return np.reshape([_to_float(name, item) for item in items.flat], array.shape)
    if array.dtype.kind not in "biuf":
        description = format_value(
            (array[:7] if array.ndim else array).tolist() if isinstance(value, Column) else value
        )
        raise TypeError(f"{name} must hold real numbers, but is {description} ({array.dtype})")
    return array if missing is None else np.where(missing, np.nan, array)


def to_float_array(name: str, value: Any) -> FloatArray:
    """Return `value` as an aligned, C-contiguous float64 array, copying only if necessary."""
    if type(value) is np.ndarray and value.dtype == FLOAT64 and value.flags.carray:
        return value
    if type(value) is list and PYTHON_NUMBER_TYPES.issuperset(map(type, value)):
        try:
            return np.array(value, np.float64)
        except OverflowError:
            pass  # `to_numeric_array` reports the value.
    return np.require(to_numeric_array(name, value), np.float64, ["C", "A", "E"])


def to_float_vector(name: str, value: Any) -> FloatArray:
    array = to_float_array(name, value)
    if array.ndim != 1:
        raise ValueError(f"{name} must be one-dimensional, but has shape {array.shape}")
    return array
