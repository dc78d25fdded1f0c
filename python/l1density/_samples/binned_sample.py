"""A sample as distinct values with counts, or as counts of narrow bins."""

from typing import NamedTuple

import numpy as np

from .. import _core
from .._utils.arrays import FloatArray, IntArray
from .sorted_sample import SortedSample

# A larger sample is not sorted, and is never expanded to one point for each observation.
MAX_SORTED_SIZE = _core.max_sorted_size
# Relative to a value: the error that a short chain of float64 operations can leave.
RELATIVE_NOISE = 4e-14
# Relative to the magnitude of the values, a smaller spread is itself noise.
MIN_RELATIVE_SPREAD = 6e-16
# The maximum number of values that `spread_counts` returns.
MAX_SPREAD_SIZE = 2**20


class BinnedSample(NamedTuple):
    """Bin i holds `counts[i]` observations, from `lows[i]` to `highs[i]`."""

    lows: FloatArray
    highs: FloatArray
    """The same array as `lows` if every bin is a single value."""
    counts: IntArray
    weights: FloatArray | None = None
    """If rows have unequal masses: the bins' masses, which sum to the effective sample size."""

    @property
    def is_binned(self) -> bool:
        """Whether a bin can hold several distinct values."""
        return self.highs is not self.lows

    @property
    def spread(self) -> float:
        """The distance between the extreme values."""
        return float(self.highs[-1] - self.lows[0])

    @property
    def masses(self) -> FloatArray:
        """The weights, or else the counts."""
        return self.counts.astype(np.float64) if self.weights is None else self.weights


def find_unique_values(sample: SortedSample) -> BinnedSample:
    """Count the distinct values of an unweighted sample, with equivalent values merged."""
    values, counts = _core.find_unique_values(sample.values, sample.counts)
    return BinnedSample(values, values, counts)


def find_nearest(values: FloatArray, targets: FloatArray) -> IntArray:
    """Return, for each of `targets`, the index of the nearest of the increasing `values`."""
    above = values.searchsorted(targets).clip(max=values.size - 1)
    below = (above - 1).clip(min=0)
    return np.where(values[above] - targets <= targets - values[below], above, below)


def compute_float_noise(values: FloatArray, spread: float) -> FloatArray:
    """Return the arithmetic error of `values`, limited to a negligible fraction of `spread`."""
    magnitudes = np.abs(values)
    is_resolved = spread > MIN_RELATIVE_SPREAD * magnitudes
    return RELATIVE_NOISE * np.where(is_resolved, np.minimum(magnitudes, 1e5 * spread), magnitudes)


def snap_to_atoms(values: FloatArray, atoms: FloatArray, spread: float) -> FloatArray:
    """Return `values`, with each that differs from one of `atoms` only by noise replaced by it."""
    nearest = atoms[find_nearest(atoms, values)]
    is_equivalent = np.abs(values - nearest) <= compute_float_noise(nearest, spread)
    return np.where(is_equivalent, nearest, values)


def remove_atoms(bins: BinnedSample, atoms: FloatArray) -> BinnedSample:
    """Return the unweighted single-value `bins` that are not among `atoms`."""
    if atoms.size == 0 or bins.lows.size == 0:
        return bins
    is_kept = ~np.isin(snap_to_atoms(bins.lows, atoms, np.inf), atoms)
    values = bins.lows[is_kept]
    return BinnedSample(values, values, bins.counts[is_kept])


def spread_counts(lows: FloatArray, highs: FloatArray, counts: FloatArray) -> FloatArray:
    """Return sorted values, `counts[i]` of them equally spaced from `lows[i]` to `highs[i]`."""
    cumulative_counts = np.cumsum(counts)
    size = int(np.clip(round(cumulative_counts[-1]), 2, MAX_SPREAD_SIZE))
    ranks = (np.arange(size) + 0.5) * (cumulative_counts[-1] / size)
    indices = cumulative_counts.searchsorted(ranks)
    fractions_above = (cumulative_counts[indices] - ranks) / counts[indices]
    return highs[indices] - fractions_above * (highs - lows)[indices]
