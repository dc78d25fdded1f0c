"""`fit`: fit families to a training set, select on a held-out set, and refit the selected one."""

import itertools
import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._samples.resolution import (
    DIRECTIONS,
    NEAREST,
    AtomValues,
    Copies,
    RoundingDirection,
    Step,
    read_copies,
    read_step,
)
from .._samples.sorted_sample import NanPolicy, read_sorted_sample
from .._utils.arrays import FloatArray
from .._utils.formatting import format_count
from .._utils.progress import Progress, ProgressCallback, scale_progress, track_progress
from .._utils.validation import Seed, check_fraction, check_option, check_seed
from .._utils.warning_filters import ignore_warnings
from .certificate import HeldOutTests, compute_error_bounds, run_tests
from .family import BinnedFit, ParametricFamily, evaluate_cdf
from .quantile_bins import CumulativeCounts, QuantileBins, compute_bin_masses
from .registry import read_families
from .result import FamilySelection
from .sample import FittingSample, Intervals, resolve_sample
from .split import Split, split_sample

MIN_SAMPLE_SIZE = 10
TEST_BIN_COUNT = 256
# In chi-square units: the decrease in cost that justifies one more parameter.
PARAMETER_PENALTY = 5.0


def fit(
    x: ArrayLike,
    families: str | Iterable[Any] | None = None,
    *,
    delta: float = 0.05,
    counts: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    step: Step = "auto",
    rounding: RoundingDirection = "unknown",
    atoms: AtomValues = None,
    copies: Copies = "auto",
    nan_policy: NanPolicy = "raise",
    seed: Seed = 0,
    progress: Progress = False,
) -> FamilySelection:
    """Fit SciPy families to a sample, and select the one nearest to its distribution in L1.

    Each family is fitted to bin counts, so the fit is robust to outliers, zeros, rounding and
    units. A held-out quarter of the sample tests the fits. Those that it cannot distinguish from
    the best are refitted to the full sample, with a penalty for each parameter.

    Parameters
    ----------
    x : array_like
        A one-dimensional sample of at least 10 observations.
    families : str, SciPy family, or iterable of these, optional
        Names in `scipy.stats`, or the families themselves, continuous or discrete.
        ``"normal_mixture_3"`` is a mixture of 3 normals, and ``"normal_mixture"`` stands for those
        of 2, 3 and 4. The default is twelve common continuous families.
    delta : float, default 0.05
        The probability that the certificate is wrong.
    counts : array_like, optional
        The frequency of each value.
    weights : array_like, optional
        The importance weight of each value. A weighted sample has no certificate.
    step : float, "auto" or None, default "auto"
        The step to which the values were rounded. 0 or None declares them exact. By default the
        rounding is detected, including significant figures, mixed steps and geometric bins.
    rounding : {"unknown", "nearest", "down", "up", "toward_zero"}, default "unknown"
        The direction of the rounding. If it is unknown, the families are fitted as for "nearest",
        unless only another direction fits, and the certificate holds for every direction.
    atoms : array_like, "auto" or None, default None
        Point masses to remove first, or ``"auto"`` to detect them as `estimate` does. The families
        are then fitted to the other observations.
    copies : float or "auto", default "auto"
        The number of rows that are worth one independent observation. By default it is estimated
        from the ties. A larger value states dependence that ties do not show; the result then has
        lower bounds but no ``guarantee``.
    nan_policy : {"raise", "omit"}, default "raise"
        Whether missing and infinite values raise an error or are dropped.
    seed : int, numpy.random.Generator or None, default 0
        The seed of the split into training and held-out observations.
    progress : bool or callable, default False
        True shows a progress bar. A callable receives the completed fraction.

    Returns
    -------
    FamilySelection
        The selected distribution as ``best``, with its parameters and certificate.

    Raises
    ------
    ValueError
        If `x` has fewer than 10 observations or only one distinct value, a family name is unknown,
        or no family can be fitted.
    TypeError
        If `families` holds anything other than names and families.
    ImportError
        If SciPy is not installed.

    See Also
    --------
    select : Select among distributions with fixed parameters.
    estimate : Estimate a density without a parametric family.

    Examples
    --------
    >>> result = fit(np.random.default_rng(0).lognormal(0, 2, size=2000))
    >>> result.name, round(result.parameters["s"], 1), result.fits
    ('lognorm', 2.0, True)
    """
    delta, rng = check_fraction("delta", delta), np.random.default_rng(check_seed(seed))
    check_option("rounding", rounding, DIRECTIONS)
    candidates = read_families(families)
    rows = read_sorted_sample(x, counts, weights, nan_policy)
    discrete_names = [name for name, family in candidates.items() if family.is_discrete]
    is_integer = bool(discrete_names) and bool((rows.values == np.round(rows.values)).all())
    if is_integer and 0 < (read_step(step) or 0) < 1:
        raise ValueError(
            f"step must be at least 1 for the discrete family {discrete_names[0]!r}, but is {step}"
        )
    sample, removed_atoms = resolve_sample(
        rows, step, rounding, atoms, copies, is_integer=is_integer
    )
    _check_sample_size(sample, read_copies(copies) or 1)
    skipped = dict.fromkeys(
        [] if is_integer else discrete_names, "it is discrete, and x is not all integers"
    )
    split = split_sample(sample, rng)
    with track_progress(progress, "fit") as callback:
        result = _select_family(candidates, dict(skipped), sample, split, delta, callback)
        if result.fits is False and sample.alternatives:
            intervals = _choose_intervals(candidates[str(result.name)], sample)
            if intervals is not sample.intervals:
                alternative = sample._replace(intervals=intervals)
                retried = _select_family(candidates, skipped, alternative, split, delta, callback)
                result = retried if retried.fits else result
    return replace(result, omitted=rows.omitted, atoms=removed_atoms, rounding=rounding)


def _check_sample_size(sample: FittingSample, declared_copies: float) -> None:
    size = sample.masses.sum() * sample.copies / declared_copies
    if size < MIN_SAMPLE_SIZE - 1e-9:
        if declared_copies > 1:
            size_text = f"with copies={declared_copies:g} its effective size is {size:.1f}"
        elif sample.row_weights is not None:
            size_text = f"the effective size of its weights is {size:.1f}"
        else:
            size_text = f"x has {size:.0f}"
        raise ValueError(f"fit needs at least {MIN_SAMPLE_SIZE} observations, but {size_text}")
    if sample.values.size == 1 or (sample.intervals and np.ptp(sample.intervals.lower) == 0):
        rounded = f" when rounded to steps of {sample.step:g}" * bool(sample.step)
        raise ValueError(f"fit needs values that differ, but all are {sample.values[0]}{rounded}")


def _choose_intervals(family: ParametricFamily, sample: FittingSample) -> Intervals | None:
    """Return the intervals, of the sample's own and its alternatives, that `family` fits best."""

    def compute_cost(intervals: Intervals | None) -> float:
        counts = CumulativeCounts(sample.values, sample.masses, intervals)
        fits = _fit_families({"": family}, counts, sample.values[:1], {}, None)
        return fits[""].distribution.cost if fits else math.inf

    return min([sample.intervals, *sample.alternatives], key=compute_cost)


def _select_family(
    candidates: Mapping[str, ParametricFamily],
    skipped: dict[Any, str],
    sample: FittingSample,
    split: Split,
    delta: float,
    callback: ProgressCallback | None,
) -> FamilySelection:
    full_sample = CumulativeCounts(sample.values, sample.masses, sample.intervals)
    training = CumulativeCounts(sample.values, split.training, sample.intervals)
    held_out = CumulativeCounts(sample.values, split.held_out, sample.intervals)
    edges = training.make_bins(TEST_BIN_COUNT).edges
    fits = _fit_families(candidates, training, edges, skipped, scale_progress(callback, 0, 0.7))
    if not fits:
        reasons = "; ".join(f"{name}: {reason}" for name, reason in skipped.items())
        raise ValueError(f"no family can be fitted. {reasons}")
    # The slack must hold for the fits to every alternative, since the result may be any of them.
    test_delta = delta / (1 + len(sample.alternatives))
    rows = (fit.masses for fit in fits.values())
    outcome = run_tests(rows, held_out.count_in_bins(edges), test_delta)

    passed = _core.screen_candidates(outcome.discrepancies, held_out.total)
    screened = {name: candidates[name] for name in itertools.compress(fits, passed)}
    refits = _fit_families(screened, full_sample, edges, {}, scale_progress(callback, 0.7, 1))
    refits = refits or {name: fits[name] for name in screened}

    def compute_penalized_cost(name: str) -> float:
        return refits[name].distribution.cost + PARAMETER_PENALTY * candidates[name].parameter_count

    winner = min(refits, key=compute_penalized_cost)
    best = refits[winner]
    certificate: dict[str, Any] = {"slack": None}
    if sample.row_weights is None:
        tests = HeldOutTests(fits, edges, split.held_out, outcome)
        winner_index = list(fits).index(winner)
        bounds = compute_error_bounds(sample, full_sample, tests, winner_index, best, delta)
        lower_bounds = dict(zip(fits, bounds.lower_bounds, strict=True))
        certificate |= {
            "fits": bool(lower_bounds[winner] == 0),
            "lower_bounds": np.array([lower_bounds.get(name, np.nan) for name in candidates]),
        }
        if not sample.has_untied_dependence:
            certificate |= {"slack": outcome.slack, "guarantee": (3, bounds.excess)}

    fitted = {name: fit.distribution.freeze() for name, fit in (fits | {winner: best}).items()}
    tie_radius = 2 / math.sqrt(held_out.total)
    row_count = int(sample.row_counts.sum())
    return FamilySelection(
        index=list(candidates).index(winner),
        name=winner,
        best=fitted[winner],
        method="modified_minimum_distance",
        tests=outcome.tests,
        delta=delta,
        n_candidates=len(candidates),
        n=row_count,
        names=list(candidates),
        tied=[
            name
            for name, fit in fits.items()
            if name != winner and np.abs(fit.masses - best.masses).sum() <= tie_radius
        ],
        skipped=skipped,
        step=sample.step,
        has_uneven_steps=sample.has_uneven_steps,
        copies=sample.copies,
        has_repeats=row_count > sample.values.size,
        parameters=best.distribution.parameters,
        fitted=fitted,
        omitted=0,
        held_out=split.held_out_row_count,
        cells=edges.size + 1,
        **certificate,
    )


def _fit_families(
    families: Mapping[str, ParametricFamily],
    sample: CumulativeCounts,
    edges: FloatArray,
    skipped: dict[Any, str],
    callback: ProgressCallback | None,
) -> dict[str, BinnedFit]:
    """Return each family's fit with its masses between `edges`. Record failures in `skipped`."""
    # The bin count is a power of two, so that one more observation rarely changes the bins.
    bins = sample.make_bins(2 ** int(np.clip(math.log2(sample.total) / 2 + 0.7, 2, 7)))
    intervals = sample.intervals
    fits = {}
    for index, (name, family) in enumerate(families.items()):
        if callback:
            callback(index / len(families))
        if name not in skipped:
            family_bins, family_edges = bins, edges
            if family.is_discrete and intervals and intervals.direction != NEAREST:
                family_bins = bins._replace(edges=intervals.to_discrete_edges(bins.edges))
                family_edges = intervals.to_discrete_edges(edges)
            try:
                fits[name] = _fit_family(family, family_bins, family_edges)
            except (ValueError, ArithmeticError, RuntimeError) as error:
                skipped[name] = " ".join(str(error).split()) or type(error).__name__
    return fits


def _fit_family(family: ParametricFamily, bins: QuantileBins, edges: FloatArray) -> BinnedFit:
    if family.parameter_count > bins.edges.size:
        raise ValueError(
            f"it has {format_count(family.parameter_count, 'parameter')}, and the sample fills "
            f"only {format_count(bins.counts.size, 'bin')}"
        )
    # The optimizer evaluates extreme parameters, for which SciPy issues warnings.
    with np.errstate(all="ignore"), ignore_warnings():
        distribution = family.fit(bins)
    masses = compute_bin_masses(evaluate_cdf(distribution, edges))
    if not (math.isfinite(distribution.cost) and np.isfinite(masses).all()):
        raise ValueError("its fitted distribution function is not finite")
    return BinnedFit(distribution, masses, family.is_discrete)
