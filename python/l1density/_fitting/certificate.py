"""The error bounds of `fit`: Scheffé tests on the held-out part, and a direct check of the CDF."""

import math
from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple

import numpy as np

from .. import _core
from .._utils.arrays import FloatArray
from .family import BinnedFit, FittedDistribution, evaluate_cdf
from .quantile_bins import EDGE_TOLERANCE, CumulativeCounts, choose_cut_indices, compute_bin_masses
from .sample import FittingSample, Intervals

CHECK_BIN_COUNT = 1024


class HeldOutTests(NamedTuple):
    """The fits to the training part, and their tests on the held-out part."""

    fits: Mapping[str, BinnedFit]
    edges: FloatArray
    held_out_masses: FloatArray
    outcome: _core.Outcome


class ErrorBounds(NamedTuple):
    lower_bounds: FloatArray
    """One for each fit."""
    excess: float
    """The winner's error is at most 3 times the smallest error of the fits, plus this."""


class _Statistics(NamedTuple):
    """What the bounds need under one hypothesis about the rounding. Arrays follow the fits."""

    min_discrepancies: FloatArray
    max_discrepancies: FloatArray
    refit_distance: float
    direct_bounds: FloatArray


def run_tests(rows: Iterable[FloatArray], counts: FloatArray, delta: float) -> _core.Outcome:
    """Run the modified minimum distance rule on rows of bin masses."""
    candidates = _core.Candidates.from_rows(np.array(list(rows)), 1)
    contest = candidates.contest(np.arange(counts.size, dtype=np.float64), counts)
    return _core.select(contest, _core.Rule.modified_minimum_distance, delta, 1)


def compute_error_bounds(
    sample: FittingSample,
    full_sample: CumulativeCounts,
    tests: HeldOutTests,
    winner_index: int,
    refit: BinnedFit,
    delta: float,
) -> ErrorBounds:
    """Return bounds that hold together with probability 1 - `delta` under every hypothesis."""
    if sample.intervals is None:
        statistics = [_compute_exact_statistics(full_sample, tests, winner_index, refit, delta / 2)]
    else:
        statistics = _compute_interval_statistics(
            sample, sample.intervals, tests, winner_index, refit, delta / 2
        )
    slack, lower_bounds, excesses = tests.outcome.slack, [], []
    for min_discrepancies, max_discrepancies, refit_distance, direct_bounds in statistics:
        # Both bounds of the winner include the distance between its two fits.
        test_bounds = min_discrepancies - slack
        test_bounds[winner_index] -= refit_distance
        if sample.has_untied_dependence:
            test_bounds[:] = 0
        lower_bounds.append(np.maximum(np.maximum(test_bounds, direct_bounds), 0))
        excess_discrepancy = max_discrepancies[winner_index] - min_discrepancies.min()
        excesses.append(2 * slack + excess_discrepancy + refit_distance)
    return ErrorBounds(np.min(lower_bounds, axis=0), float(max(excesses)))


def _compute_exact_statistics(
    full_sample: CumulativeCounts,
    tests: HeldOutTests,
    winner_index: int,
    refit: BinnedFit,
    delta: float,
) -> _Statistics:
    """The direct check is uniform over all distributions, so it may use the training part."""
    fits = list(tests.fits.values())
    refit_distance = float(np.abs(refit.masses - fits[winner_index].masses).sum())
    fits[winner_index] = refit
    bins = full_sample.make_bins(CHECK_BIN_COUNT)
    rows = (compute_bin_masses(evaluate_cdf(fit.distribution, bins.edges)) for fit in fits)
    direct_bounds = [run_tests([row], bins.counts, delta).lower_bounds[0] for row in rows]
    discrepancies = tests.outcome.discrepancies
    return _Statistics(discrepancies, discrepancies, refit_distance, np.array(direct_bounds))


def _compute_interval_statistics(
    sample: FittingSample,
    fitted_intervals: Intervals,
    tests: HeldOutTests,
    winner_index: int,
    refit: BinnedFit,
    delta: float,
) -> list[_Statistics]:
    total = float(sample.masses.sum())
    cut_indices = choose_cut_indices(np.cumsum(sample.masses), CHECK_BIN_COUNT // 2)
    lower_indices = np.r_[0, cut_indices + 1].clip(max=sample.values.size - 1)
    upper_indices = np.r_[cut_indices, sample.values.size - 1]
    point_sets = [
        np.r_[
            h.convert_edges(tests.edges, fitted_intervals),
            h.lower[lower_indices],
            h.upper[upper_indices],
        ]
        for h in sample.hypotheses
    ]
    # One call evaluates a distribution for all hypotheses, since a call to SciPy is expensive.
    points = np.array(point_sets)
    open_points = [
        h.to_discrete_edges(row) for h, row in zip(sample.hypotheses, points, strict=True)
    ]
    continuous_points = np.unique(points, return_inverse=True)
    discrete_points = np.unique(np.where(points % 1 == 0, open_points, points), return_inverse=True)

    def evaluate_points(distribution: FittedDistribution, is_discrete: bool) -> FloatArray:
        unique_points, indices = discrete_points if is_discrete else continuous_points
        return evaluate_cdf(distribution, unique_points)[indices]

    fits = [*tests.fits.values(), refit]
    cdfs = np.array([evaluate_points(fit.distribution, fit.is_discrete) for fit in fits])
    final_indices = np.arange(len(tests.fits))
    final_indices[winner_index] = -1
    cdf_slack = math.sqrt(-math.log(delta / 2) / (2 * total))  # Dvoretzky-Kiefer-Wolfowitz
    section_ends = tests.edges.size, tests.edges.size + lower_indices.size
    statistics = []
    for index, intervals in enumerate(sample.hypotheses):
        edge_cdfs, lower_cdfs, upper_cdfs = np.split(cdfs[:, index], section_ends, axis=1)
        edges, lower, upper = np.split(points[index], section_ends)
        rows = compute_bin_masses(edge_cdfs)
        max_cdf = _sum_masses_below(intervals.lower, sample.masses, lower, "left") / total
        min_cdf = _sum_masses_below(intervals.upper, sample.masses, upper, "right") / total
        gaps = np.maximum((lower_cdfs - max_cdf).max(axis=1), (min_cdf - upper_cdfs).max(axis=1))
        statistics.append(
            _Statistics(
                *bound_discrepancies(rows[:-1], edges, intervals, tests.held_out_masses),
                float(np.abs(rows[-1] - rows[winner_index]).sum()),
                2 * (gaps[final_indices] - cdf_slack),
            )
        )
    return statistics


def _sum_masses_below(
    ends: FloatArray, masses: FloatArray, points: FloatArray, side: Literal["left", "right"]
) -> FloatArray:
    order = ends.argsort(kind="stable")
    cumulative_masses: FloatArray = np.r_[0, np.cumsum(masses[order])]
    return cumulative_masses[ends[order].searchsorted(points, side)]


def bound_discrepancies(
    rows: FloatArray, edges: FloatArray, intervals: Intervals, masses: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Bound each row's largest Scheffé test error, over all positions within the `intervals`."""
    is_present = masses > 0
    lower, upper = intervals.lower[is_present], intervals.upper[is_present]
    fractions, margins = masses[is_present] / masses.sum(), EDGE_TOLERANCE * (upper - lower)
    first_bins = edges.searchsorted(lower + margins, "right")
    end_bins = np.maximum(edges.searchsorted(upper - margins, "left"), first_bins) + 1
    stride = edges.size + 2
    keys, key_indices = np.unique(first_bins * stride + end_bins, return_inverse=True)
    fractions = np.bincount(key_indices, fractions)
    bin_ranges = np.column_stack(np.divmod(keys, stride)).ravel()

    # The padding makes every end of a range a valid index for `reduceat`.
    padded_rows = np.c_[rows, np.zeros(len(rows))]
    min_discrepancies, max_discrepancies = np.empty((2, len(rows)))
    for index, row in enumerate(padded_rows):
        signs = np.sign(row - padded_rows)
        integrals = signs @ row
        min_errors = np.minimum.reduceat(signs, bin_ranges, axis=1)[:, ::2] @ fractions - integrals
        max_errors = np.maximum.reduceat(signs, bin_ranges, axis=1)[:, ::2] @ fractions - integrals
        min_discrepancies[index] = max(min_errors.max(), -max_errors.min())
        max_discrepancies[index] = max(max_errors.max(), -min_errors.min())
    return min_discrepancies, max_discrepancies
