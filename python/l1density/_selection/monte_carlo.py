"""Tests between black-box models, with integrals estimated from each model's own draws."""

import copy
import functools
import itertools
import math
from collections.abc import Callable, Sequence

import numpy as np

from .. import _core
from .._distributions.black_box import Model
from .._samples.resolution import DIRECTIONS, DOWN, NEAREST, TOWARD_ZERO, UP
from .._utils.arrays import FloatArray
from .cell_scores import CountedPoints, PointScorer, Scorer, count_rounded_points, make_cell_scorers
from .recording import Grids, ResolvedSample

# The size limit of each cache of draws or scores.
MAX_CACHE_BYTES = 256_000_000
# Yatracos' rule stores N³ integrals.
MAX_YATRACOS_MODELS = 256
# Each combination of rounding directions repeats the selected model's tests.
MAX_DIRECTION_COMBINATIONS = 9


def _compare_scores(first: FloatArray, second: FloatArray) -> FloatArray:
    """Return sign(first - second), and 0 instead of NaN where both are minus infinity."""
    return (first > second).view(np.int8) - (first < second).view(np.int8)


def _make_lru_cache[T](function: Callable[[int], T], result_size: int) -> Callable[[int], T]:
    return functools.lru_cache(maxsize=max(2, MAX_CACHE_BYTES // (8 * result_size)))(function)


def _sort_with_cdf(values: FloatArray, counts: FloatArray | None) -> tuple[FloatArray, FloatArray]:
    """Return `values` sorted, and the fraction of the counts before each index up to the end."""
    if counts is None:
        return np.sort(values), np.arange(values.size + 1) / values.size
    order = values.argsort()
    cumulative_counts = np.concatenate([[0], counts[order].cumsum()])
    return values[order], cumulative_counts / cumulative_counts[-1]


def _compute_cdf_gap(
    lower: FloatArray,
    upper: FloatArray,
    counts: FloatArray | None,
    draws: FloatArray,
    draw_counts: FloatArray | None = None,
) -> float:
    """Return the minimum Kolmogorov distance between `draws` and values within the intervals."""
    draws, draw_cdf = _sort_with_cdf(draws, draw_counts)
    ends, cdf = _sort_with_cdf(lower, counts)
    excess = draw_cdf[draws.searchsorted(_add_noise(ends, -1), "left")] - cdf[:-1]
    if upper is not lower:
        ends, cdf = _sort_with_cdf(upper, counts)
    deficit = cdf[1:] - draw_cdf[draws.searchsorted(_add_noise(ends, 1), "right")]
    return float(max(excess.max(), deficit.max()))


def _add_noise(values: FloatArray, sign: int) -> FloatArray:
    """Widen `values` so that scores stay tied although their last bits depend on their index."""
    return values + np.where(np.isfinite(values), np.abs(values), 0) * (sign * math.ulp(64.0))


class MonteCarloCandidates:
    """The counterpart of `_core.Candidates` for black-box models. Draws are rounded to `grids`."""

    def __init__(
        self, models: list[Model], grids: Grids, draw_count: int, seed: int, tolerance: float
    ) -> None:
        self.draw_count, self.tolerance = draw_count, tolerance
        # The seed is hashed, so that the draws differ from a sample that was made with it.
        hashed_seed = int(np.random.SeedSequence([seed, 1]).generate_state(1)[0])

        def draw_points(index: int) -> FloatArray:
            """Return the draws of model `index`, one in each row, before rounding."""
            return np.asfortranarray(models[index].draw_points(draw_count, hashed_seed))

        self.draw_unrounded: Callable[[int], FloatArray] = draw_points
        self.scorers: Sequence[Scorer] = list(map(PointScorer, models))
        if any(grid.step for grid in grids):
            self.draw_unrounded = _make_lru_cache(draw_points, draw_count * len(grids))
            self.scorers = make_cell_scorers(models, grids, self.draw_unrounded(0), MAX_CACHE_BYTES)
        self._set_grids(grids, 1)

    def _set_grids(self, grids: Grids, cache_count: int) -> None:
        scorers, draw_unrounded = self.scorers, self.draw_unrounded

        def score_draws(index: int) -> tuple[CountedPoints, FloatArray]:
            """Return the rounded draws of model `index`, and its scores of them."""
            draws = count_rounded_points(draw_unrounded(index), None, grids)
            return draws, scorers[index].score_points(draws)

        self.grids = grids
        column_count = len(grids) + (3 if any(grid.step for grid in grids) else 1)
        result_size = cache_count * self.draw_count * column_count
        self.get_scored_draws = _make_lru_cache(score_draws, result_size)
        self._integrals: dict[tuple[int, int], float] = {}
        self._variants: dict[Grids, MonteCarloCandidates] = {}

    def get_variant(self, grids: Grids) -> MonteCarloCandidates:
        """Return candidates with the same test functions, whose draws are rounded to `grids`."""
        if grids == self.grids:
            return self
        if grids not in self._variants:
            variant = copy.copy(self)
            variant._set_grids(grids, MAX_DIRECTION_COMBINATIONS)
            self._variants[grids] = variant
        return self._variants[grids]

    def estimate_integral(self, first: int, second: int) -> float:
        """Return the integral of sign(model `first` - model `second`) against model `first`."""
        if (first, second) not in self._integrals:
            draws, scores = self.get_scored_draws(first)
            signs = _compare_scores(scores, self.scorers[second].score_points(draws))
            self._integrals[first, second] = float(draws.compute_mean(signs))
        return self._integrals[first, second]

    def estimate_distances(self) -> FloatArray:
        """Return the L1 distances between the models, in condensed order."""
        size, estimate = len(self.scorers), self.estimate_integral
        _core.Tournament.check_size(size)
        for first, second in itertools.permutations(range(size), 2):  # In cache-friendly order.
            estimate(first, second)
        pairs = itertools.combinations(range(size), 2)
        return np.array([max(estimate(i, j) + estimate(j, i), 0) for i, j in pairs])

    def estimate_all_integrals(self) -> FloatArray:
        """Return at index [i, j, k] the integral of sign(model i - model j) against model k."""
        size = len(self.scorers)
        if size > MAX_YATRACOS_MODELS:
            raise ValueError(
                f"method='minimum_distance' supports at most {MAX_YATRACOS_MODELS} black-box "
                f"models, but got {size:,}; use method='auto', which has the same guarantee"
            )
        integrals = np.zeros((size, size, size))
        for k in range(size):
            draws, _ = self.get_scored_draws(k)
            scores = np.array([scorer.score_points(draws) for scorer in self.scorers])
            for i in range(size - 1):
                signs = _compare_scores(scores[i], scores[i + 1 :])
                integrals[i, i + 1 :, k] = draws.compute_mean(signs)
        return integrals

    def make_contest(self, resolved: ResolvedSample) -> _core.Contest:
        """Return the selection problem of these models on a sample with the same grids."""
        evaluator = ScheffeTestEvaluator(self, resolved)
        evaluator.alternatives = _make_alternatives(evaluator, resolved)
        return _core.Contest(evaluator)


class ScheffeTestEvaluator:
    """The core's `Contest` for one sample. The methods have the names of its virtual functions."""

    def __init__(self, candidates: MonteCarloCandidates, resolved: ResolvedSample) -> None:
        sample = resolved.sample
        nearest_grids = tuple(grid._replace(direction=NEAREST) for grid in candidates.grids)
        self._observed = observed = count_rounded_points(
            np.asfortranarray(sample.values), sample.counts, nearest_grids
        )
        total_count = len(sample.values) if sample.counts is None else float(sample.counts.sum())
        self._sample_size = max(total_count / resolved.copies, 1)
        self._get_scores = _make_lru_cache(
            lambda k: candidates.scorers[k].score_points(observed), len(observed.points)
        )
        self._all_integrals: FloatArray | None = None
        self.candidates = candidates
        self.uncertainty = 0.0  # Of every mean of a function with values from -1 to 1.
        self.alternatives: Sequence[object] = ()

    def __len__(self) -> int:
        return len(self.candidates.scorers)

    def observations(self) -> float:
        return self._sample_size

    def distances(self) -> FloatArray:
        return self.candidates.estimate_distances()

    def test(self, first: int, second: int) -> tuple[float, float, float, float]:
        signs = _compare_scores(self._get_scores(first), self._get_scores(second))
        mean = float(self._observed.compute_mean(signs))
        estimate = self.candidates.estimate_integral
        return estimate(first, second), -estimate(second, first), mean, self.uncertainty

    def integrals(self, first: int, second: int) -> FloatArray:
        if self._all_integrals is None:
            self._all_integrals = self.candidates.estimate_all_integrals()
        return np.asarray(self._all_integrals[first, second])

    def slack(self, delta: float) -> float:
        """Allocate half of `delta` to the sample, and half to the draws."""
        integrals_per_test = 2 if self._all_integrals is None else len(self)
        draw_slack = _core.compute_sampling_slack(
            len(self), self.candidates.draw_count, delta / 2 / integrals_per_test
        )
        # An integral's error counts twice, as a candidate's tolerance does.
        integral_error = draw_slack + self.candidates.tolerance
        sample_slack = _core.compute_sampling_slack(len(self), self._sample_size, delta / 2)
        return sample_slack + 2 * integral_error

    def misfit(self, candidate: int, delta: float) -> float:
        """Compare the sample with the draws along each coordinate, and along the model's score."""
        observed, (draws, scores) = self._observed, self.candidates.get_scored_draws(candidate)
        pairs = zip(
            [*observed.points.T, self._get_scores(candidate)],
            [*draws.points.T, scores],
            strict=True,
        )
        gap = max(_compute_cdf_gap(x, x, observed.counts, y, draws.counts) for x, y in pairs)
        return self.bound_error(gap, delta)

    def bound_error(self, gap: float, delta: float) -> float:
        """Return the lower bound on an L1 error that follows from a Kolmogorov distance `gap`."""
        statistic_delta = delta / (2 * (len(self.candidates.grids) + 1) * len(self))
        margin = _core.compute_cdf_slack(self._sample_size, statistic_delta)
        margin += _core.compute_cdf_slack(self.candidates.draw_count, statistic_delta)
        return max(2 * (gap - margin) - self.uncertainty - self.candidates.tolerance, 0)


class EnclosureEvaluator:
    """The alternative `Contest` that knows only an interval for each coordinate.

    A black box cannot be bounded on an interval, so only the direct check along each coordinate
    gives lower bounds.
    """

    def __init__(self, nominal: ScheffeTestEvaluator, resolved: ResolvedSample) -> None:
        self._nominal, self._resolved = nominal, resolved

    def __len__(self) -> int:
        return len(self._nominal)

    def test(self, first: int, second: int) -> tuple[float, float, float, float]:
        return 0, 0, 0, 1

    def slack(self, delta: float) -> float:
        return self._nominal.slack(delta)

    @functools.cached_property
    def _enclosures(self) -> list[tuple[FloatArray, FloatArray, FloatArray | None]]:
        """For each coordinate, the lower ends, upper ends and counts of the observations."""
        resolved, sample = self._resolved, self._resolved.sample
        return [
            resolved.natives[axis].compute_enclosures(DIRECTIONS[resolved.rounding])
            if resolved.steps[axis] or resolved.irregular_flags[axis]
            else (column, column, sample.counts)
            for axis, column in enumerate(sample.values.T)
        ]

    def misfit(self, candidate: int, delta: float) -> float:
        draws = self._nominal.candidates.draw_unrounded(candidate).T
        pairs = zip(self._enclosures, draws, strict=True)
        gap = max(_compute_cdf_gap(*enclosures, column) for enclosures, column in pairs)
        return self._nominal.bound_error(gap, delta)


def _make_alternatives(nominal: ScheffeTestEvaluator, resolved: ResolvedSample) -> list[object]:
    """Return evaluators for the other ways in which the sample may have been rounded."""
    if not resolved.is_rounded:
        return []
    # The evaluators reference a copy, which avoids a reference cycle.
    base = copy.copy(nominal)
    grid_choices = [
        [
            grid._replace(direction=direction)
            for direction in (NEAREST, DOWN, UP, TOWARD_ZERO)
            if direction != TOWARD_ZERO or native.may_be_truncated()
        ]
        if grid.step and resolved.rounding == "unknown"
        else [grid]
        for native, grid in zip(resolved.natives, resolved.grids, strict=True)
    ]
    off_grid_fraction = sum(
        native.compute_off_grid_fraction()
        for native, grid in zip(resolved.natives, resolved.grids, strict=True)
        if grid.step
    )
    if (
        any(resolved.irregular_flags)
        or off_grid_fraction > 1 / math.sqrt(nominal.observations())
        or math.prod(map(len, grid_choices)) > MAX_DIRECTION_COMBINATIONS
    ):
        return [EnclosureEvaluator(base, resolved)]
    alternatives: list[object] = []
    for grids in itertools.product(*grid_choices):
        if off_grid_fraction or grids != resolved.grids:
            alternative = copy.copy(base)
            alternative.candidates = nominal.candidates.get_variant(grids)
            # An observation off the grid may belong to another cell, and so have any sign.
            alternative.uncertainty = 2 * off_grid_fraction
            alternatives.append(alternative)
    return alternatives
