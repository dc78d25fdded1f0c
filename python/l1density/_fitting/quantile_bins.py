"""A sample reduced to counts in bins whose edges are its quantiles.

The bins are independent of the unit, and the outer bins are unbounded. An outlier therefore adds
one count to one bin, however large it is.
"""

import math
from typing import NamedTuple

import numpy as np

from .. import _core
from .._utils.arrays import FloatArray, IntArray
from .sample import Intervals

# An extreme value is an outlier if its gap is this many times the range of its nearest neighbours.
OUTLIER_GAP_RATIO = 4
NEIGHBOUR_COUNT = 10
# In widths of a rounding interval: two edges this close differ only by floating-point error.
EDGE_TOLERANCE = 1e-4


class QuantileBins(NamedTuple):
    edges: FloatArray  # The interior edges: one fewer than the bins.
    counts: FloatArray
    support: tuple[float, float]  # The estimated ends of the support, if it is bounded.
    is_rounded: bool

    @property
    def total(self) -> float:
        return float(self.counts.sum())

    def compute_quantiles(self, levels: FloatArray) -> FloatArray:
        """Return the quantiles of the histogram. Levels 0 and 1 give the ends of `support`."""
        inner = np.interp(levels * self.total, np.cumsum(self.counts)[:-1], self.edges)
        return np.where(levels <= 0, self.support[0], np.where(levels >= 1, self.support[1], inner))


def compute_bin_masses(cdf: FloatArray) -> FloatArray:
    """Return the bin masses, from the CDF values at the interior edges along the last axis."""
    masses = np.empty((*cdf.shape[:-1], cdf.shape[-1] + 1))
    masses[..., :-1], masses[..., -1] = cdf, 1
    masses[..., 1:] -= cdf
    return masses


def choose_cut_indices(cumulative_counts: FloatArray, bin_count: int) -> IntArray:
    """Return the index of the last value of each bin.

    There are about `bin_count` bins of equal mass, and the outer two are bisected down to a count
    of 1.
    """
    total = float(cumulative_counts[-1])
    bin_total = total / bin_count
    tail_ranks = 2.0 ** np.arange(max(math.ceil(math.log2(bin_total / 1.5)), 0))
    ranks = np.r_[tail_ranks, bin_total * np.arange(1, bin_count), total - tail_ranks]
    return np.unique(cumulative_counts.searchsorted(ranks - 1e-9 * bin_total))


def _make_disjoint(intervals: Intervals, counts: FloatArray) -> tuple[Intervals, FloatArray]:
    """Merge equal intervals, and replace overlapping ones by the widest at each position."""
    lower, upper = intervals[:2]
    starts = np.flatnonzero(np.r_[True, (lower[1:] != lower[:-1]) | (upper[1:] != upper[:-1])])
    lower, upper, counts = lower[starts], upper[starts], np.add.reduceat(counts, starts)
    widths = upper - lower
    if (upper[:-1] - lower[1:] > EDGE_TOLERANCE * np.minimum(widths[1:], widths[:-1])).any():
        centres = lower + widths / 2
        order = centres.argsort(kind="stable")
        lower, upper, counts = _core.merge_overlapping_intervals(
            centres[order], lower[order], upper[order], counts[order]
        )
    return intervals._replace(lower=lower, upper=upper), counts


class CumulativeCounts:
    """Distinct values with their counts. Rounded values are the centres of disjoint intervals."""

    def __init__(self, values: FloatArray, counts: FloatArray, intervals: Intervals | None) -> None:
        if not (is_present := counts > 0).all():
            values, counts = values.compress(is_present), counts.compress(is_present)
            intervals = intervals and intervals.select_values(is_present)
        if intervals:
            intervals, counts = _make_disjoint(intervals, counts)
            values = intervals.lower + (intervals.upper - intervals.lower) / 2
        self.values, self.intervals = values, intervals
        self._cumulative_counts: FloatArray = np.r_[0, np.cumsum(counts)]
        self.total = float(self._cumulative_counts[-1])

    def count_in_bins(self, edges: FloatArray) -> FloatArray:
        below: FloatArray = self._cumulative_counts[self.values.searchsorted(edges)]
        return np.diff(below, prepend=0, append=self.total)

    def make_bins(self, bin_count: int) -> QuantileBins:
        """Return the bins of `choose_cut_indices`, with edges that split no rounding interval."""
        values, cumulative_counts = self.values, self._cumulative_counts
        cut_indices = choose_cut_indices(cumulative_counts[1:], bin_count)
        if self.intervals:
            lower, upper = self.intervals[:2]
            cut_indices = cut_indices[cut_indices < values.size - 1]
            next_lower, next_upper = lower[cut_indices + 1], upper[cut_indices + 1]
            has_gap = next_lower - upper[cut_indices] > EDGE_TOLERANCE * (next_upper - next_lower)
            # An exact value among rounded ones must stay below the edge that follows it.
            upper = np.where(upper > lower, upper, np.nextafter(upper, np.inf))
            edges = np.r_[lower[0], upper[cut_indices], next_lower[has_gap], upper[-1]]
        else:
            # A value with a bin's worth of ties gets a zero-width bin, where a density has no mass.
            tie_counts = cumulative_counts[cut_indices + 1] - cumulative_counts[cut_indices]
            atoms = values[cut_indices[tie_counts > max(self.total / bin_count, 2.5)]]
            cut_indices = cut_indices[cut_indices < values.size - 1]
            midpoints = values[cut_indices] + (values[cut_indices + 1] - values[cut_indices]) / 2
            edges = np.r_[midpoints, atoms, np.nextafter(atoms, np.inf)]
        edges = np.unique(edges)
        support = self._estimate_support_end(1), self._estimate_support_end(-1)
        return QuantileBins(edges, self.count_in_bins(edges), support, self.intervals is not None)

    def _estimate_support_end(self, direction: int) -> float:
        """Return the outermost value that is no outlier, extended by half of the adjacent gap."""
        values = self.values[::direction][: 2 * NEIGHBOUR_COUNT]
        gaps = np.abs(np.diff(values))
        first = 0
        for k in range(min(NEIGHBOUR_COUNT // 2, values.size // 4)):
            if gaps[k] > OUTLIER_GAP_RATIO * gaps[k + 1 : k + 1 + NEIGHBOUR_COUNT].sum():
                first = k + 1
        margin = 0 if self.intervals else float(gaps[first : first + 1].sum()) / 2
        return float(values[first] - direction * margin)
