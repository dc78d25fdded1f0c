"""Selects a bandwidth or bin width by data splitting."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np

from .. import _core
from .._samples.binned_sample import MAX_SORTED_SIZE
from .._samples.preprocess import PreprocessedSample
from .._samples.sorted_sample import MIN_WIDTH
from .._utils.arrays import FloatArray
from .._utils.datetimes import to_position
from .._utils.formatting import format_value
from .._utils.public_api import public
from .._utils.validation import check_integer
from .points import (
    Fold,
    WeightedPoints,
    make_binned_folds,
    make_folds,
    make_jittered_points,
    make_uniform_points,
)
from .subsampling import subsample_folds
from .width_grid import CANDIDATES_PER_DOUBLING

# The failure probability of the error bounds of all three estimators.
DELTA = 0.05
MAX_WIDTH = 1e290
DEFAULT_FOLDS, MAX_FOLDS = 5, 100
# On a large sample, the first search has only this many of the widest candidates.
FIRST_SEARCH_SIZE = 13
# `folds=1` divides the sample into this many parts, and holds one out.
SINGLE_SPLIT_PARTS = 4
# `folds=1` stores one point for each observation, so the sample size is limited.
MAX_SINGLE_SPLIT_SIZE = 10**9


@public
@dataclass(frozen=True)
class WidthSearch:
    """The record of how `kde` or `histogram` selected a width, by the minimum loss-weight rule.

    Attributes
    ----------
    widths : tuple of float
        The candidate bandwidths or bin widths, in increasing order.
    index : int
        The index of the selected candidate in `widths`.
    folds : int
        The number of folds, or 1 for a single split.
    tests : int
        The number of Scheffé tests that were evaluated.
    held_out : int
        The number of held-out observations, summed over the folds.
    slack : float or None
        With probability 95%, the L1 error is at most ``3 * opt + 2 * slack``, where ``opt`` is the
        error of the best candidate. None unless ``folds=1`` and the observations are independent
        and unweighted.

    See Also
    --------
    Estimate : Has this record as its `search` attribute.

    Examples
    --------
    >>> search = kde(np.random.default_rng(0).normal(size=2000), folds=1).search
    >>> search.held_out, search.tests == len(search.widths) - 1
    (500, True)
    """

    widths: tuple[float, ...] = field(repr=False)
    index: int
    folds: int
    tests: int
    held_out: int
    slack: float | None


class WidthModel(Protocol):
    """A family of density estimators that is parameterized by one width."""

    def propose_widths(self, points: WeightedPoints) -> FloatArray:
        """Return the candidate widths for `points`, in increasing order."""

    def fit_candidates(
        self, points: WeightedPoints, widths: FloatArray, *, are_final: bool
    ) -> list[_core.Density]:
        """Return one fit for each width. Unless `are_final`, the fits may be approximate."""

    def fit_sample(self, sample: PreprocessedSample, width: float) -> _core.Density:
        """Return the fit to the whole continuous part of `sample`."""

    def rescale_width(self, width: float, size_ratio: float) -> float:
        """Return the equivalent of `width` for a sample that is `size_ratio` times as large."""


type ModelFactory = Callable[[WeightedPoints], WidthModel]


class WidthFit(NamedTuple):
    """A fitted continuous part, with its width and the search that selected it."""

    density: _core.Density | None  # None if every observation belongs to a point mass.
    width: float | None
    search: WidthSearch | None


def check_width(name: str, value: object) -> float:
    """Return the bandwidth or bin width `value` as a float. A duration becomes seconds."""
    width = to_position(name, value, "durations")
    if not MIN_WIDTH <= width <= MAX_WIDTH:
        raise ValueError(f"{name} must be positive (from 1e-290 to 1e290), but is {width:g}")
    return width


def check_folds(folds: int | None, width_parameter: str | None) -> int:
    """Return the fold count. `width_parameter` names the argument that fixes the width, if any."""
    if folds is None or check_integer("folds", folds, 1) == DEFAULT_FOLDS:
        return DEFAULT_FOLDS
    if width_parameter:
        raise ValueError(
            f"folds={format_value(folds)} has no effect, since {width_parameter} is given and no "
            "width is chosen: omit one of them"
        )
    if folds > MAX_FOLDS:
        raise ValueError(f"folds must be at most {MAX_FOLDS}, but is {folds}")
    return int(folds)


def fit_width(
    sample: PreprocessedSample,
    build_model: ModelFactory,
    width: float | None,
    fold_count: int,
    seed: int,
    workers: int,
) -> WidthFit:
    """Fit the continuous part of `sample` with `width`, or select a width if that is None.

    `build_model` receives the only points that the model may depend on.
    """
    if sample.is_empty:
        return WidthFit(None, width, None)
    if width is not None:
        model = build_model(make_uniform_points(sample))
        return WidthFit(model.fit_sample(sample, width), width, None)
    search_sample = sample.remove_copies()
    rng, size = np.random.default_rng(seed), int(search_sample.continuous.counts.sum())
    if fold_count == 1 and size > MAX_SINGLE_SPLIT_SIZE:
        raise ValueError(
            f"folds=1 takes at most {MAX_SINGLE_SPLIT_SIZE:,} observations, but x has {size:,}"
        )
    if fold_count > 1 and size > MAX_SORTED_SIZE:
        points, folds = make_binned_folds(search_sample, fold_count, rng)
        distinct_count = 0
    else:
        points = make_jittered_points(search_sample, rng)
        part_count = SINGLE_SPLIT_PARTS if fold_count == 1 else fold_count
        folds, distinct_count = make_folds(points, part_count, rng)
    model = build_model(points)
    widths = model.propose_widths(points)
    if widths.size == 1 or len(folds) < 2:
        width, search = float(widths[-1]), None
    elif fold_count == 1 and distinct_count > 2:
        is_independent = distinct_count == sample.size and not (
            sample.rounding.is_irregular or points.counts.size
        )
        return _fit_single_split(folds[0], build_model, is_independent, workers)
    else:
        search = _search_widths(model, widths, points, folds, size, workers)
        width = model.rescale_width(search.widths[search.index], len(folds) / (len(folds) - 1))
    return WidthFit(model.fit_sample(sample, width), width, search)


def _search_widths(
    model: WidthModel,
    widths: FloatArray,
    points: WeightedPoints,
    folds: list[Fold],
    sample_size: int,
    workers: int,
) -> WidthSearch:
    """Select among `widths` by Scheffé tests that are averaged over the `folds` of `points`."""
    test_folds = subsample_folds(folds, points, widths[-1])

    def cross_validate(candidate_widths: FloatArray) -> WidthSearch:
        contests = [
            _make_contest(
                model.fit_candidates(fold.training, candidate_widths, are_final=False), fold
            )
            for fold in test_folds
        ]
        index, test_count = _core.select_loss_weight(contests, workers)
        return WidthSearch(
            tuple(candidate_widths.tolist()), index, len(folds), test_count, sample_size, None
        )

    # On a large sample the narrow widths dominate the run time, and are rarely selected.
    if sample_size > MAX_SORTED_SIZE and widths.size > FIRST_SEARCH_SIZE:
        search = cross_validate(widths[-FIRST_SEARCH_SIZE:])
        if search.index >= CANDIDATES_PER_DOUBLING:
            return search
    return cross_validate(widths)


def _make_contest(candidates: list[_core.Density], fold: Fold) -> _core.Contest:
    """Return the selection problem of `candidates` on the held-out part of `fold`."""
    values, counts = fold.held_out
    return _core.Candidates(candidates).contest(values, counts if counts.size else None)


def _fit_single_split(
    fold: Fold, build_model: ModelFactory, is_independent: bool, workers: int
) -> WidthFit:
    """Return the selected training fit of `fold`.

    The error bound requires candidates that are independent of the held-out points, and no refit.
    """
    model = build_model(fold.training)
    widths = model.propose_widths(fold.training)
    candidates = model.fit_candidates(fold.training, widths, are_final=True)
    index, test_count = _core.select_loss_weight([_make_contest(candidates, fold)], workers)
    held_out_count = fold.held_out.values.size
    has_bound = is_independent and test_count > 0
    slack = _core.compute_sampling_slack(widths.size, held_out_count, DELTA) if has_bound else None
    search = WidthSearch(tuple(widths.tolist()), index, 1, test_count, held_out_count, slack)
    return WidthFit(candidates[index], search.widths[index], search)
