"""The tail length that a conversion needs to preserve the mean and the variance."""

import numpy as np

from .._utils.arrays import FloatArray

# The fraction of a moment that may lie beyond the last interval.
MOMENT_TOL = 1e-3
# Beyond a factor 2**300, the height of a tail with a finite variance underflows.
MAX_OCTAVES = 300
# Terms that decay more slowly than this ratio are treated as a divergent series.
MAX_TERM_RATIO = 0.995


def _compute_median(values: FloatArray) -> float:
    """Return the median of a few values, in a tenth of the time of `np.median`."""
    ordered = np.sort(values)
    return float(ordered[(values.size - 1) // 2] + ordered[values.size // 2]) / 2


def count_moment_intervals(distances: FloatArray, masses: FloatArray, is_complete: bool) -> int:
    """Count the leading tail intervals that cover the highest finite moment of order 1 or 2.

    `distances` from the center grow geometrically, in units of the distribution's spread.
    `is_complete` means that the intervals reach the end of the support. The result is 0 if both
    moments diverge.
    """
    is_valid = np.logical_and.accumulate(masses > 0)
    distances, masses = distances[is_valid], masses[is_valid]
    if masses.size < 3:
        return masses.size
    for order in 2, 1:
        terms = masses * distances**order
        ratios = terms[1:] / terms[:-1]
        remainders = np.where(ratios < MAX_TERM_RATIO, terms[1:] * ratios / (1 - ratios), np.inf)
        remainders = np.maximum(remainders, terms[::-1].cumsum()[::-1][1:] - terms[1:])
        if is_complete or _compute_median(ratios[-8:]) < MAX_TERM_RATIO:
            is_converged = remainders < MOMENT_TOL * (1 + terms.cumsum()[1:])
            return int(is_converged.argmax()) + 2 if is_converged.any() else masses.size
    return 0
