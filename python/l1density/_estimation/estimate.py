"""The automatic estimator."""

from collections.abc import Iterable, Mapping
from typing import Any

from numpy.typing import ArrayLike

from .. import _core
from .._samples.binned_sample import spread_counts
from .._samples.preprocess import (
    DeclaredBounds,
    SampleOptions,
    preprocess_sample,
)
from .._samples.resolution import AtomValues, Copies, RoundingDirection, Step
from .._samples.sorted_sample import NanPolicy
from .._utils.validation import Seed, check_seed, check_workers
from .cross_validation import DELTA
from .metadata import Blend
from .result import Estimate
from .user_candidates import convert_candidates, fit_candidates, name_candidates


def estimate(
    x: ArrayLike,
    *,
    candidates: Iterable[Any] | Mapping[str, Any] = (),
    counts: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    bounds: DeclaredBounds = None,
    step: Step = "auto",
    rounding: RoundingDirection = "unknown",
    atoms: AtomValues = "auto",
    copies: Copies = "auto",
    nan_policy: NanPolicy = "raise",
    seed: Seed = 0,
    workers: int | None = None,
) -> Estimate:
    """Estimate the density of a one-dimensional sample, without tuning parameters.

    Log-splines and normal mixtures on several scales, and a variable-width histogram, are tested on
    a held-out fifth of the sample. The candidates that pass are refitted to the whole sample, and
    averaged with weights that increase with their penalized likelihood. This is the most accurate
    estimator of the library.

    Parameters
    ----------
    x : array_like, shape (n,)
        The sample: numbers, timestamps or durations, in any array or column.
    candidates : iterable or mapping, optional
        Additional continuous candidates. Each is a `Density` or SciPy distribution that was not
        fitted to `x`, a SciPy family, or a function that maps an array of values to a distribution.
        The keys of a mapping name the candidates in `Estimate.blend`.
    counts : array_like, shape (n,), optional
        The number of occurrences of each value.
    weights : array_like, shape (n,), optional
        The importance weight of each value.
    bounds : (low, high), optional
        The interval outside which the distribution has no mass. Either end may be None. A sample
        with no negative value is bounded at 0, unless `low` is given; it may be ``-inf``.
    step : float or "auto", default "auto"
        The step to which the values were rounded; each value represents its rounding interval.
        ``"auto"`` detects the step, and ``0`` treats the values as exact.
    rounding : {"unknown", "nearest", "down", "up", "toward_zero"}, default "unknown"
        The direction of the rounding, which positions the intervals: with ``"down"``, an age of 30
        represents 30 to 31. ``"unknown"`` centres them, as ``"nearest"`` does.
    atoms : array_like, "auto" or None, default "auto"
        The values to treat as point masses. ``"auto"`` detects them, and None allows none.
    copies : float or "auto", default "auto"
        The number of rows that are equivalent to one independent observation, as in resampled data.
        ``"auto"`` estimates it from ties and replicates, and ``1`` treats all rows as independent.
    nan_policy : {"raise", "omit"}, default "raise"
        Whether a missing or infinite value raises `ValueError` or is dropped.
    seed : int or numpy.random.Generator, default 0
        Determines the held-out observations. The result does not depend on the order of `x`.
    workers : int, optional
        The maximum number of threads. The default is all available cores.

    Returns
    -------
    Estimate
        A piecewise quadratic density, plus any point masses. Its `blend` attribute has the weights
        of the candidates and the error bound.

    Raises
    ------
    TypeError
        If an argument has the wrong type.
    ValueError
        If `x` is empty or has a value outside `bounds`, an argument is out of range, or a candidate
        has point masses or no mass within `bounds`.

    See Also
    --------
    kde : A kernel density estimate.
    histogram : A histogram with equal or given bins.
    fit : Selects and fits a parametric family.

    Examples
    --------
    >>> f = estimate(np.random.default_rng(0).exponential(size=2000))
    >>> f.blend.leader, round(f.pdf(0.01), 1)
    ('exponential', 1.0)
    """
    seed, threads = check_seed(seed), check_workers(workers)
    named_candidates = name_candidates(candidates)
    sample = preprocess_sample(
        x,
        SampleOptions(counts, weights, bounds, step, rounding, atoms, copies, nan_policy),
        threads,
    )
    user_candidates = convert_candidates(named_candidates, sample.declared_bounds)
    if sample.is_empty:
        return Estimate(sample, None, "auto")
    user_fits = []
    if user_candidates:
        lows, highs, all_counts = sample.native.make_disjoint_bins()
        training_counts = all_counts - _core.split_counts(all_counts, seed)
        user_fits = fit_candidates(
            user_candidates,
            lambda: spread_counts(
                lows, highs, training_counts if training_counts.any() else all_counts
            ),
            lambda: spread_counts(lows, highs, all_counts),
        )
    result = _core.estimate(sample.native, user_fits, seed, DELTA, threads)
    ranked_candidates = sorted(result.candidates, key=lambda candidate: -candidate.weight)
    blend = Blend(
        {candidate.name: candidate.weight for candidate in ranked_candidates},
        tuple(candidate.name for candidate in ranked_candidates if not candidate.passed),
        result.cluster_count,
        round(result.held_out_count),
        result.excess,
        sample.copies,
    )
    return Estimate(sample, result.density, "auto", blend=blend)
