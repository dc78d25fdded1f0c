"""Conversion of timestamps and durations to seconds."""

import datetime
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from .arrays import FloatArray, read_array, to_float_array, to_numeric_array
from .columns import is_missing_scalar
from .validation import check_real

type TimeKind = Literal["timestamps", "durations"]
SECOND = np.timedelta64(1, "s")
TIMESTAMP_TYPES = datetime.date, np.datetime64
TIME_TYPES = (*TIMESTAMP_TYPES, datetime.timedelta, np.timedelta64)


def _array_to_seconds(name: str, times: NDArray[Any]) -> FloatArray:
    unit = np.datetime_data(times.dtype)[0]
    if unit in ("Y", "M") and times.dtype.kind == "M":
        times = times.astype("datetime64[D]")
    elif unit in ("Y", "M", "generic"):
        if np.isnat(times).all():
            return np.full(times.shape, np.nan)
        raise ValueError(
            f"{name} has dtype {times.dtype}, whose unit is not a fixed number of seconds"
        )
    # A timestamp is stored as its offset from the epoch, so a view replaces the subtraction.
    offsets = times.view(times.dtype.str.replace("M8", "m8"))
    if unit != "ns" or times.dtype.kind == "m":
        return np.asarray(offsets / SECOND)
    # Nanosecond counts exceed 2**53. Rounding them would make the result depend on the unit.
    microseconds = offsets.astype("timedelta64[us]")
    return np.asarray(microseconds / SECOND + (offsets - microseconds) / SECOND)


def _scalar_to_seconds(name: str, item: Any) -> Any:
    if hasattr(item, "asm8"):  # A pandas scalar, which can have nanoseconds.
        item = item.asm8
    elif isinstance(item, datetime.datetime):
        return (item if item.tzinfo else item.replace(tzinfo=datetime.UTC)).timestamp()
    elif isinstance(item, datetime.timedelta):
        return item.total_seconds()
    elif isinstance(item, datetime.date):
        item = np.datetime64(item)
    return (
        float(_array_to_seconds(name, np.asarray(item))) if isinstance(item, TIME_TYPES) else item
    )


def _get_scalar_kind(item: object) -> TimeKind | None:
    if not isinstance(item, TIME_TYPES):
        return None
    return "timestamps" if isinstance(item, TIMESTAMP_TYPES) else "durations"


def _objects_to_seconds(name: str, items: NDArray[Any]) -> tuple[NDArray[Any], TimeKind | None]:
    """Convert an object array. The columns of a table may differ in kind, but its rows may not."""
    kinds = set[TimeKind | None]()
    for column in items.T if items.ndim == 2 else [items.ravel()]:
        column_kinds = {_get_scalar_kind(item) for item in column if not is_missing_scalar(item)}
        if len(column_kinds) > 1:
            names = " and ".join(sorted(kind or "other values" for kind in column_kinds))
            raise TypeError(f"{name} must hold values of one kind, but holds {names}")
        kinds |= column_kinds
    seconds = [None if is_missing_scalar(x) else _scalar_to_seconds(name, x) for x in items.flat]
    kind = kinds.pop() if len(kinds) == 1 else None
    return to_numeric_array(name, seconds).reshape(items.shape), kind


def read_positions(name: str, value: Any) -> tuple[NDArray[Any], TimeKind | None]:
    """Like `to_numeric_array`, but convert times to seconds (timestamps: since 1970, UTC)."""
    if type(value) is np.ndarray and value.dtype.kind in "biuf":
        return value, None
    column = read_array(name, value)
    values = column.values
    kind: TimeKind | None = None
    if values.dtype.kind in "mM":
        kind = "timestamps" if values.dtype.kind == "M" else "durations"
        column = column._replace(values=_array_to_seconds(name, values))
    elif values.dtype == object and any(isinstance(item, TIME_TYPES) for item in values.flat):
        present = values if column.missing is None else np.where(column.missing, np.nan, values)
        return _objects_to_seconds(name, present)
    return to_numeric_array(name, column), kind


def check_time_kind(name: str, kind: TimeKind | None, expected: TimeKind | None) -> None:
    """Raise `TypeError` if one kind is timestamps and the other durations."""
    if kind and expected and kind != expected:
        raise TypeError(f"{name} must be {expected} or numbers of seconds, but got {kind}")


def to_positions(name: str, value: Any, expected_kind: TimeKind | None = None) -> FloatArray:
    """Convert numbers or times to a float64 array, with times in seconds."""
    values, kind = read_positions(name, value)
    check_time_kind(name, kind, expected_kind)
    return to_float_array(name, values)


def to_position(name: str, value: object, expected_kind: TimeKind | None = None) -> float:
    """Return a number, or a time in seconds."""
    if isinstance(value, TIME_TYPES):
        return float(to_positions(name, value, expected_kind))
    return check_real(name, value)


def format_position(seconds: float, kind: TimeKind | None) -> str:
    """Format a position as a number, or in ISO 8601 if it is a timestamp."""
    if kind != "timestamps" or abs(seconds) > 1e12:
        return f"{seconds:.15g}"
    return str(np.datetime_as_string(np.datetime64(round(seconds * 1000), "ms"), unit="auto"))
