"""Converts a preprocessed sample to sorted points and cross-validation folds."""

import math
from typing import NamedTuple

import numpy as np

from .._samples.binned_sample import MAX_SORTED_SIZE
from .._samples.preprocess import PreprocessedSample
from .._samples.resolution import BoolArray
from .._utils.arrays import FloatArray, IntArray

# An empty `counts` array means that every value has the count 1.
UNIT_COUNTS = np.empty(0)
# A point with a smaller count than this, in observations, is dropped from a fold.
MIN_FOLD_COUNT = 1e-6
# With more distinct points, independent fold labels are balanced enough, and faster than a shuffle.
MAX_SHUFFLED_POINTS = 100_000


class WeightedPoints(NamedTuple):
    """Sorted values with counts, or with weights that sum to the effective sample size."""

    values: FloatArray
    counts: FloatArray = UNIT_COUNTS

    @property
    def size(self) -> int:
        """The number of observations that the points represent."""
        return max(round(float(self.counts.sum())), 2) if self.counts.size else self.values.size

    def get_order_statistics(self, ranks: IntArray) -> FloatArray:
        """Return the observations at the zero-based `ranks`."""
        if self.counts.size:
            cumulative_counts = np.cumsum(self.counts)
            ranks = cumulative_counts.searchsorted(
                (ranks + 0.5) * (cumulative_counts[-1] / self.size)
            )
        return self.values[ranks]


class Fold(NamedTuple):
    """One partition of the points into a training part and a held-out part."""

    training: WeightedPoints
    held_out: WeightedPoints


def _count_points_per_bin(
    sample: PreprocessedSample, lows: FloatArray, highs: FloatArray, max_point_count: int
) -> IntArray:
    """Return one point for each observation, scaled down to about `max_point_count` in total."""
    counts = sample.continuous.counts
    if (total := int(counts.sum())) <= max_point_count:
        return counts
    return np.where(highs > lows, np.ceil(counts * (max_point_count / total)), 1).astype(np.intp)


def _make_points(
    sample: PreprocessedSample,
    lows: FloatArray,
    highs: FloatArray,
    point_counts: IntArray,
    offsets: FloatArray,
) -> WeightedPoints:
    """Return `point_counts` points in each bin, at `offsets` from 0 (low end) to 1 (high end)."""
    values = np.repeat(lows, point_counts) + offsets * np.repeat(highs - lows, point_counts)
    if point_counts is sample.continuous.counts and sample.continuous.weights is None:
        return WeightedPoints(np.sort(values))
    order = np.argsort(values, kind="stable")
    counts = np.repeat(sample.continuous.masses / point_counts, point_counts)
    return WeightedPoints(values[order], counts[order])


def _make_uniform_offsets(point_counts: IntArray) -> FloatArray:
    """Return the centres of `point_counts[i]` equal subintervals of [0, 1], for each bin i."""
    starts = np.cumsum(point_counts) - point_counts
    offsets: FloatArray = np.arange(point_counts.sum()) + 0.5 - np.repeat(starts, point_counts)
    return offsets / np.repeat(point_counts, point_counts)


def make_uniform_points(sample: PreprocessedSample, width: float = math.inf) -> WeightedPoints:
    """Return the observations of each bin, equally spaced over its rounding interval.

    An irregular interval gets enough points for kernels or bins of that `width` to cover it.
    """
    lows, highs = sample.intervals
    if highs is lows or not (highs > lows).any():
        continuous = sample.continuous
        has_unit_counts = continuous.weights is None and continuous.counts.max() == 1
        return WeightedPoints(lows, UNIT_COUNTS if has_unit_counts else continuous.masses)
    point_counts = _count_points_per_bin(sample, lows, highs, 2 * MAX_SORTED_SIZE)
    if sample.rounding.is_irregular and width < math.inf:
        widths = np.minimum(highs - lows, width * max(MAX_SORTED_SIZE // lows.size, 1))
        point_counts = np.maximum(point_counts, np.ceil(4 * widths / width).astype(np.intp))
    return _make_points(sample, lows, highs, point_counts, _make_uniform_offsets(point_counts))


def make_jittered_points(sample: PreprocessedSample, rng: np.random.Generator) -> WeightedPoints:
    """Return each observation at a random position in its rounding interval.

    Random positions keep the observations independent, which data splitting requires. Ties that
    rounding does not explain remain tied, so that `make_folds` assigns them to one fold.
    """
    lows, highs = sample.intervals
    point_counts = sample.continuous.counts
    if not (highs > lows).any():
        return _make_points(sample, lows, highs, point_counts, np.zeros(point_counts.sum()))
    is_jittered = np.repeat(sample.rounding.is_irregular | ~sample.is_repeated, point_counts)
    offsets = np.where(is_jittered, rng.random(is_jittered.size), 0.5)
    return _make_points(sample, lows, highs, point_counts, offsets)


def make_folds(
    points: WeightedPoints, fold_count: int, rng: np.random.Generator
) -> tuple[list[Fold], int]:
    """Return random folds of nearly equal size, and the number of distinct points.

    Tied points are in the same fold. Otherwise the held-out part would contain training points,
    which favours the narrowest candidate.
    """
    is_distinct = points.values[1:] > points.values[:-1]
    distinct_count = 1 + int(np.count_nonzero(is_distinct))
    if distinct_count > MAX_SHUFFLED_POINTS:
        labels = rng.integers(fold_count, size=distinct_count, dtype=np.uint8)
    else:
        labels = rng.permutation(np.arange(distinct_count) % fold_count).astype(np.uint8)
    if distinct_count < points.values.size:
        labels = labels[np.r_[0, np.cumsum(is_distinct)]]

    def select_points(mask: BoolArray) -> WeightedPoints:
        return WeightedPoints(*(array.compress(mask) if array.size else array for array in points))

    folds = [
        Fold(select_points(labels != k), select_points(labels == k))
        for k in range(min(fold_count, distinct_count))
    ]
    return folds, distinct_count


def get_search_point_count(sample_size: float) -> int:
    """Return the number of points that represent a large sample during the width search.

    With fewer points, the discretization error of the tests would exceed their sampling error.
    """
    return int(np.clip(12 * sample_size**0.5, 2**14, 2**19))


def _sample_fold_counts(trials: IntArray, fold_count: int, rng: np.random.Generator) -> FloatArray:
    """Divide each element of `trials` among the folds, and return one row for each fold.

    The scaled Dirichlet variates have the means and covariances of multinomial counts, whose
    sampling time would grow with `trials`.
    """
    counts = rng.standard_gamma((trials - 1) / fold_count, (fold_count, trials.size))
    single_indices = np.flatnonzero(trials == 1)
    counts[rng.integers(fold_count, size=single_indices.size), single_indices] = 1
    counts *= trials / counts.sum(axis=0)
    return counts


def make_binned_folds(
    sample: PreprocessedSample, fold_count: int, rng: np.random.Generator
) -> tuple[WeightedPoints, list[Fold]]:
    """Return the points and folds of a large sample. Each point represents many observations."""
    lows, highs = sample.intervals
    is_tied = sample.is_repeated & (not sample.rounding.is_irregular)
    lows, highs = (np.where(is_tied, lows + (highs - lows) / 2, ends) for ends in (lows, highs))
    point_counts = _count_points_per_bin(sample, lows, highs, get_search_point_count(sample.size))
    spacings = np.repeat((highs - lows) / point_counts, point_counts)
    offsets = _make_uniform_offsets(point_counts) * np.repeat(highs - lows, point_counts)
    centres = np.repeat(lows, point_counts) + offsets
    # Held-out points at the positions of the training points would favour the narrowest width.
    jittered_centres = centres + (rng.random(spacings.size) - 0.5) * spacings
    trials = np.repeat(np.where(is_tied, 1, sample.continuous.counts // point_counts), point_counts)
    mass_per_trial = np.repeat(sample.continuous.masses / point_counts, point_counts) / trials

    def select_points(values: FloatArray, counts: FloatArray) -> WeightedPoints:
        indices = np.flatnonzero(counts > MIN_FOLD_COUNT)
        indices = indices[values[indices].argsort(kind="stable")]
        return WeightedPoints(values[indices], (counts * mass_per_trial)[indices])

    folds = [
        Fold(select_points(centres, trials - counts), select_points(jittered_centres, counts))
        for counts in _sample_fold_counts(trials, fold_count, rng)
        if min(counts.max(), (trials - counts).max()) > MIN_FOLD_COUNT
    ]
    return select_points(centres, trials.astype(np.float64)), folds
