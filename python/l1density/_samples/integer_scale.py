"""A common origin and unit for integers and times that are too close together for float64."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._utils.arrays import FloatArray, read_array
from .._utils.datetimes import SECOND, to_positions

MAX_EXACT_INTEGER = 2**53
# The core takes non-integers with a smaller relative difference for representations of one value.
MIN_RELATIVE_GAP = 1e-13
# A day in nanoseconds, so that the cells of a declared step stay aligned with round values.
ORIGIN_MULTIPLE = 86_400 * 10**9


class IntegerScale(NamedTuple):
    """Maps a value to its number of ticks from `origin`, which float64 represents exactly."""

    origin: int
    time_unit: str | None
    """The duration of a tick. None for numbers, whose tick is 1."""

    @property
    def ticks_per_unit(self) -> float:
        """The number of ticks in a second, or 1 for numbers."""
        return float(SECOND / np.timedelta64(1, self.time_unit)) if self.time_unit else 1.0  # type: ignore[call-overload]

    def to_offsets(self, name: str, x: Any) -> FloatArray:
        """Return the ticks of `x` from `origin`, with NaN for missing values."""
        values, is_missing = _read_integers(name, x)
        if values.dtype.kind not in ("mM" if self.time_unit else "iu"):
            return to_positions(name, x) * self.ticks_per_unit - self.origin
        offsets = _subtract_origin(_to_ticks(values, self.time_unit), self.origin)
        return np.where(is_missing, np.nan, offsets)

    def to_positions(self, offsets: FloatArray) -> FloatArray:
        """Invert `to_offsets`, to the precision of float64."""
        return (offsets + self.origin) / self.ticks_per_unit


def find_integer_scale(columns: list[Any]) -> IntegerScale | None:
    """Return a scale if some integers or times in `columns` need one to stay distinct."""
    arrays = [_read_integers("groups", column) for column in columns]
    exact = [values[~is_missing] for values, is_missing in arrays if values.dtype.kind in "iumM"]
    exact = [values for values in exact if values.size]
    if not exact:
        return None
    time_types = {values.dtype for values in exact if values.dtype.kind in "mM"}
    time_unit = np.datetime_data(np.result_type(*time_types))[0] if time_types else None
    ticks = [_to_ticks(values, time_unit) for values in exact]
    low, high = min(int(t.min()) for t in ticks), max(int(t.max()) for t in ticks)
    magnitude = max(-low, high)
    if MIN_RELATIVE_GAP * magnitude < 1:
        return None
    centre = (low + high + 1) // 2
    offsets = np.sort(np.concatenate([_subtract_origin(t, centre) for t in ticks]))
    gaps = np.diff(offsets).view(np.uint64)
    if not ((gaps > 0) & (gaps < MIN_RELATIVE_GAP * magnitude)).any():
        return None
    origins = [centre // ORIGIN_MULTIPLE * ORIGIN_MULTIPLE, 0]
    for origin in origins if magnitude > MAX_EXACT_INTEGER else [0]:
        if max(origin - low, high - origin) < 2**63:
            shifted = _subtract_origin(offsets, origin - centre).astype(np.float64)
            if (np.diff(shifted)[gaps > 0] > 0).all():
                return IntegerScale(origin, time_unit)
    unit = f" {time_unit}" if time_unit else ""
    raise ValueError(
        f"groups has values that differ by {gaps[gaps > 0].min()}{unit} in a range of "
        f"{high - low:.3g}{unit}, which float64 cannot distinguish; use a coarser unit"
    )


def _read_integers(name: str, x: Any) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    """Return the values of `x` in their own precision, and which of them are missing."""
    values, mask = read_array(name, x)[:2]
    is_missing = np.zeros(values.shape, bool) if mask is None else mask
    if values.dtype == object and values.size and all(hasattr(v, "asm8") for v in values.flat):
        values = np.array([item.asm8 for item in values.flat])  # pandas scalars
    return values, is_missing | np.isnat(values) if values.dtype.kind in "mM" else is_missing


def _to_ticks(values: NDArray[Any], time_unit: str | None) -> NDArray[Any]:
    if values.dtype.kind in "iu":
        return values
    return values.astype(f"{values.dtype.kind}8[{time_unit}]").view(np.int64)


def _subtract_origin(ticks: NDArray[Any], origin: int) -> NDArray[np.int64]:
    """Subtract modulo 2**64, which is exact for signed and unsigned `ticks` alike."""
    return (ticks.astype(np.uint64) - np.uint64(origin % 2**64)).view(np.int64)
