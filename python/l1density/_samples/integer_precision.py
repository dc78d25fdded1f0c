"""Keeps distinct 64-bit integers and timestamps distinct when they become float64."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._utils.arrays import FloatArray
from .integer_scale import MAX_EXACT_INTEGER

# Relative to the interquartile range: how far a value may be moved to keep it distinct.
MAX_RELATIVE_SHIFT = 1e-4
# The number of rows that are inspected for digits below the resolution of float64.
PROBE_SIZE = 4096


class PrecisionError(ValueError):
    """Distinct values of a sample are too close for float64."""


def separate_merged_values(values: NDArray[Any], converted: NDArray[Any]) -> NDArray[Any]:
    """Return `converted`, with values that only the conversion made equal moved to adjacent floats.

    `values` holds 64-bit integers or times, and `converted` the same as numbers or seconds.
    Raises `PrecisionError` if the values would have to move noticeably.
    """
    if values.size < 2 or not _can_lose_precision(values):
        return converted
    floats: FloatArray = converted.astype(np.float64)
    is_present = np.isfinite(floats)
    ordered = np.sort(floats[is_present])
    if not (ordered[1:] == ordered[:-1]).any():
        return converted
    unique_values, first_rows, indices = np.unique(
        values[is_present], return_index=True, return_inverse=True
    )
    # These keys are consecutive for adjacent floats.
    unique_floats = floats[is_present][first_rows]
    keys = np.abs(unique_floats).view(np.int64) * np.sign(unique_floats).astype(np.int64)
    ranks = np.arange(keys.size)
    new_keys = np.maximum.accumulate(keys - ranks) + ranks
    new_floats = np.copysign(np.abs(new_keys).view(np.float64), new_keys)
    shifts = new_floats - unique_floats
    spread = unique_floats[3 * keys.size // 4] - unique_floats[(keys.size - 1) // 4]
    # A constant that float64 cannot represent would equal its neighbours in another sample.
    is_inexact_constant = (
        keys.size == 1 and values.dtype.kind in "iu" and int(ordered[0]) != int(unique_values[0])
    )
    if shifts.max() > MAX_RELATIVE_SHIFT * spread or is_inexact_constant:
        raise PrecisionError(
            f"x holds values near {unique_values[shifts.argmax()]} that float64 cannot tell apart; "
            "subtract a common origin, such as the minimum, first"
        )
    floats[is_present] = new_floats[indices]
    return floats


def _can_lose_precision(values: NDArray[Any]) -> bool:
    if values.dtype.kind in "iu":
        return max(-int(values.min()), int(values.max())) > MAX_EXACT_INTEGER
    # Seconds in float64 resolve microseconds until the year 2242.
    probe = values[:: 1 + values.size // PROBE_SIZE]
    probe = probe[~np.isnat(probe)]
    is_fine = np.datetime_data(values.dtype)[0] in ("ns", "ps", "fs", "as")
    return is_fine and bool((probe != probe.astype(f"{values.dtype.kind}8[us]")).any())
