"""Conversion of SciPy distributions to densities, without importing SciPy."""

import functools
import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .. import _core
from .._utils.arrays import FloatArray
from .._utils.errors import InvalidCandidateError
from .._utils.formatting import format_value
from .._utils.warning_filters import ignore_warnings
from .cdf_approximation import NotSquareIntegrableError, UnreachableToleranceError, fit_cdf
from .circular import WrappedDistribution, get_interval_start
from .scipy_generators import get_parameters, get_settings, is_builtin_frozen
from .tails import MAX_OCTAVES, MOMENT_TOL, count_moment_intervals

MAX_ATOMS = 10_000_000
TAIL_ATOMS_PER_OCTAVE = 4


def is_distribution(item: object) -> bool:
    has_quantiles = hasattr(item, "ppf") or hasattr(item, "icdf")
    return has_quantiles and hasattr(item, "cdf") and hasattr(item, "support")


def approximate_distribution(dist: Any, tol: float, *, metric: str = "l1") -> _core.Density:
    """Convert `dist` with an L1 error of at most `tol`.

    With ``metric="l2"``, `tol` also bounds the L2 error relative to the density's L2 norm, and
    `NotSquareIntegrableError` is raised if that norm is infinite.
    """
    if not is_distribution(dist) or isinstance(dist, type):
        raise TypeError(
            f"expected a Density or a univariate SciPy distribution, but got {format_value(dist)}"
        )
    if getattr(dist, "numargs", 0):
        raise TypeError(f"scipy.stats.{dist.name} needs its parameters: call it with {dist.shapes}")
    # Probing far tails and poles overflows harmlessly inside SciPy.
    with np.errstate(all="ignore"):
        is_l2 = metric == "l2"
        if density := _convert_standard_form(dist, tol, is_l2):
            return density
        low, high = _get_checked_support(dist)
        generator = getattr(dist, "dist", dist)
        if hasattr(generator, "l1density") and (low, high) == (generator.a, generator.b):
            return generator.l1density._native  # type: ignore[no-any-return]
        if hasattr(generator, "xk"):
            return _core.Density.from_pmf(generator.xk + (low - generator.xk[0]), generator.pk)
        if hasattr(generator, "_hbins"):
            return _convert_rv_histogram(generator, low, high)
        if _is_discrete(dist):
            return _convert_discrete(dist, tol)
        try:
            if (start := get_interval_start(generator)) is not None:
                return _convert_continuous(WrappedDistribution(dist, start), tol, is_l2)
            return _convert_continuous(dist, tol, is_l2)
        except NotSquareIntegrableError as error:
            raise NotSquareIntegrableError(
                f"{describe_distribution(dist)} has no finite L2 distances: {error}"
            ) from None


def is_same_distribution(first: Any, second: Any) -> bool:
    """Return whether two continuous distributions have equal cdfs, up to rounding error."""
    with np.errstate(all="ignore"):
        x = _compute_quantiles(first, np.linspace(0, 1, 65)[1:-1])
        return bool(np.allclose(first.cdf(x), second.cdf(x), rtol=1e-12, atol=0))


def _convert_continuous(dist: Any, tol: float, is_l2: bool) -> _core.Density:
    sf = getattr(dist, "sf", None) or getattr(dist, "ccdf", lambda x: 1 - dist.cdf(x))
    quartiles = _compute_quantiles(dist, np.array([0.25, 0.5, 0.75]))
    return fit_cdf(dist.cdf, sf, quartiles, _get_checked_support(dist), tol, is_l2)


@dataclass(frozen=True)
class _StandardForm:
    """A generator with its shapes, at loc 0 and scale 1. Freezing would take a millisecond."""

    generator: Any = field(compare=False)
    shapes: tuple[Any, ...]
    cache_key: tuple[Any, ...] = ()  # Equal for generators that behave identically.

    def cdf(self, x: Any) -> Any:
        return self.generator.cdf(x, *self.shapes)

    def sf(self, x: Any) -> Any:
        return self.generator.sf(x, *self.shapes)

    def pmf(self, x: Any) -> Any:
        return self.generator.pmf(x, *self.shapes)

    def ppf(self, p: Any) -> Any:
        return self.generator.ppf(p, *self.shapes)

    def support(self) -> Any:
        return self.generator.support(*self.shapes)


@functools.lru_cache(maxsize=64)
def _fit_standard_form(form: _StandardForm, tol: float, is_l2: bool) -> _core.Density | None:
    if np.isnan(form.support()).any():
        return None
    try:
        return _convert_continuous(form, tol, is_l2)
    except ValueError:
        return None  # Converting the original distribution then reports the cause.


def wrap_distribution(dist: Any, start: float) -> WrappedDistribution:
    """Validate a circular distribution, and wrap it into the interval that begins at `start`."""
    _get_checked_support(dist)
    return WrappedDistribution(dist, start)


def _convert_standard_form(dist: Any, tol: float, is_l2: bool) -> _core.Density | None:
    """Shift and scale a cached fit, shared by all distributions of a family with equal shapes."""
    if not is_builtin_frozen(dist) or _is_discrete(dist):
        return None
    generator, arguments = dist.dist, (*dist.args, *dist.kwds.values())
    if get_interval_start(generator) is not None or any(map(_is_array, arguments)):
        return None
    shapes, loc, scale = get_parameters(dist)
    if not (math.isfinite(loc) and 0 < scale < math.inf):
        return None
    settings = get_settings(generator)
    if settings.get("parameterization") == "S1" and shapes[0] == 1:
        return None  # At alpha = 1, the scale of levy_stable also shifts it.
    cache_key = generator.name, *settings.values()
    form = _StandardForm(generator, tuple(map(float, shapes)), cache_key)
    standard = _fit_standard_form(form, tol, is_l2)
    if standard is None:
        return None
    breaks = loc + scale * standard.breaks
    # Rounding the breaks must use only a negligible fraction of the tolerance.
    break_spacing = np.spacing(np.maximum(np.abs(breaks[1:]), np.abs(breaks[:-1])))
    heights = standard.coefficients.reshape(breaks.size - 1, -1) / scale
    is_resolved = (np.diff(breaks) > break_spacing).all() and break_spacing @ np.abs(heights).sum(
        axis=1
    ) < tol / 1e4
    if not (is_resolved and max(np.abs(breaks).max(), np.abs(heights).max()) < 1e290):
        return None
    return _core.Density(standard.degree, breaks, heights, np.empty(0), np.empty(0))


def _is_array(value: Any) -> bool:
    return not np.isscalar(value) and np.ndim(value) > 0


def _compute_quantiles(dist: Any, p: Any) -> Any:
    return dist.icdf(p) if hasattr(dist, "icdf") else dist.ppf(p)


def describe_distribution(dist: Any) -> str:
    if not hasattr(dist, "dist"):
        return str(dist)
    arguments = [
        *map(format_value, dist.args),
        *(f"{k}={format_value(v)}" for k, v in dist.kwds.items()),
    ]
    return f"{dist.dist.name}({', '.join(arguments)})"


def _get_checked_support(dist: Any) -> tuple[float, float]:
    low, high = dist.support()
    if np.ndim(low) or np.ndim(high):
        raise ValueError(
            f"expected one distribution, but {describe_distribution(dist)} has array parameters"
        )
    if not (low <= high and low < math.inf and high > -math.inf):
        raise InvalidCandidateError(f"{describe_distribution(dist)} has invalid parameters")
    return float(low), float(high)


def _is_discrete(dist: Any) -> bool:
    if hasattr(dist, "icdf"):  # The newer objects all have a pmf, and their bases are not public.
        return any(base.__name__ == "DiscreteDistribution" for base in type(dist).__mro__)
    return hasattr(getattr(dist, "dist", dist), "pmf")


def _convert_rv_histogram(generator: Any, low: float, high: float) -> _core.Density:
    edges: FloatArray = generator._hbins.astype(np.float64)
    is_subclass = type(generator).__name__ != "rv_histogram"
    masses = (generator.pdf(edges[:-1]) if is_subclass else generator._hpdf[1:-1]) * np.diff(edges)
    if (low, high) != (edges[0], edges[-1]):
        edges = low + (edges - edges[0]) * ((high - low) / (edges[-1] - edges[0]))
    return _core.Density.from_histogram(masses, edges, False)


def _convert_discrete(original: Any, tol: float) -> _core.Density:
    """Widen a window of integers until it contains all but tol / 2 of the mass."""
    dist, loc = original, 0.0
    if hasattr(original, "dist"):  # With a fractional loc, the pmf misses points by rounding.
        shapes, loc, _ = get_parameters(original)
        dist = _StandardForm(original.dist, shapes)
    low, high = _get_checked_support(dist)
    # SciPy finds a discrete quantile by summation, which is too slow for a heavy tail.
    starts_low = math.isfinite(low) and dist.cdf(low + 1000) > 1e-9
    start = low if starts_low else float(_compute_quantiles(dist, 0.5))
    values, masses = np.empty(0), np.empty(0)
    count_below = count_above = 0
    radius = 64
    while True:
        next_count_below = int(min(radius, start - low + 0.5))
        next_count_above = int(min(radius, high - start + 1.5))
        new_values = start + np.r_[-next_count_below:-count_below, count_above:next_count_above]
        values, masses = np.r_[values, new_values], np.r_[masses, dist.pmf(new_values)]
        count_below, count_above = next_count_below, next_count_above
        # Truncating a tail and renormalizing gives an L1 error of twice its mass.
        error = 2 * (1 - float(masses.sum()))
        if error <= tol:
            break
        if math.isnan(error):
            raise InvalidCandidateError(f"the pmf of {describe_distribution(original)} is nan")
        if new_values.size == 0 or (error < 1e-6 and not masses[-new_values.size :].any()):
            raise UnreachableToleranceError.create_with_suggestion(
                tol, error, "the pmf does not sum to one that closely"
            )
        if values.size >= MAX_ATOMS:
            raise UnreachableToleranceError.create_with_suggestion(
                tol, error, f"the tail needs more than {MAX_ATOMS:,} point masses"
            )
        radius = min(2 * radius, radius + (MAX_ATOMS - values.size + 1) // 2 + 1024)
    if error > 1e-14:
        values, masses = _append_tail_atoms(dist, values, masses, (low, high))
    return _core.Density.from_pmf(values + loc, masses)


def _append_tail_atoms(
    dist: Any, values: FloatArray, masses: FloatArray, support: tuple[float, float]
) -> tuple[FloatArray, FloatArray]:
    """Preserve the finite moments by adding one atom for each block of integers in a tail.

    This adds no more L1 error than truncating the tail does.
    """
    tail_mass, mean = 1 - masses.sum(), values @ masses / masses.sum()
    spread = max(math.sqrt((values - mean) ** 2 @ masses), 1e-8)
    tail_values, tail_masses = [np.empty(0)], [np.empty(0)]
    for sign, last, end in (-1, values.min(), support[0]), (1, values.max(), support[1]):
        distance = abs(last - mean) + 0.5
        if last == end or tail_mass * (distance / spread) ** 2 < MOMENT_TOL / 100:
            continue
        octaves = np.arange(MAX_OCTAVES * TAIL_ATOMS_PER_OCTAVE) / TAIL_ATOMS_PER_OCTAVE
        edges = np.unique(np.minimum(distance * 2**octaves, abs(end - mean) + 0.5))
        centers = np.sqrt(edges[:-1] * edges[1:])
        positions = np.round(mean + sign * centers).clip(*support)
        with ignore_warnings():
            block_masses = dist.pmf(positions) * np.diff(edges)
        count = count_moment_intervals(centers / spread, block_masses, math.isfinite(end))
        tail_values.append(positions[:count])
        tail_masses.append(block_masses[:count])
    added = np.concatenate(tail_masses)
    added *= min(1, tail_mass / added.sum()) if added.size else 1
    return np.concatenate([values, *tail_values]), np.r_[masses, added]
