"""Benchmark densities and an L1 error measure for univariate density estimators.

``MARRON_WAND``: the normal mixtures of Marron and Wand (1992), Ann. Statist. 20, Table 1.
``BERLINET_DEVROYE``: the densities of Berlinet and Devroye (1994), numbered and parametrised as in
Mildenberger and Weinert (2012), J. Stat. Softw. 46(14).

``TESTBED`` is both lists. Four densities occur in both (MW01, MW08, MW10, MW14 are BD11,
BD22, BD23, BD24). The Matterhorn (BD14) has 0.27% of its mass closer to zero than the
smallest double, so that fraction of its draws is exactly 0.

Run ``python -m bench.datasets.testbed`` to check every density and the error measure.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special, stats

type Array = NDArray[np.float64]
type ArrayFunction = Callable[[Array], Array]
type Sampler = Callable[[np.random.Generator, int], Array]

CELL_COUNT = 2**16


@dataclass(frozen=True)
class ReferenceDistribution:
    """A distribution with a known density. `_ppf` and `_sample` default to inverting the CDF."""

    name: str
    _pdf: ArrayFunction
    _cdf: ArrayFunction
    _ppf: ArrayFunction | None = None
    _sample: Sampler | None = None

    def pdf(self, x: ArrayLike) -> Array:
        with np.errstate(all="ignore"):
            return self._pdf(np.asarray(x, dtype=float))

    def cdf(self, x: ArrayLike) -> Array:
        with np.errstate(all="ignore"):
            return self._cdf(np.asarray(x, dtype=float))

    def ppf(self, p: ArrayLike) -> Array:
        """Return the quantiles for 0 < p < 1."""
        q = np.asarray(p, dtype=float)
        with np.errstate(all="ignore"):
            return self._ppf(q) if self._ppf else _invert_cdf(self.cdf, q)

    def sample(self, rng: np.random.Generator, n: int) -> Array:
        return self._sample(rng, n) if self._sample else self.ppf(rng.random(n))

    @cached_property
    def partition(self) -> tuple[Array, Array]:
        """Return the edges of cells of mass about 1 / CELL_COUNT, and the CDF at the edges."""
        tail = np.geomspace(1e-12, 1 / CELL_COUNT, 64)
        p = np.concatenate([tail, np.arange(1, CELL_COUNT) / CELL_COUNT, 1 - tail])
        x = np.unique(self.ppf(p))
        return x, self.cdf(x)


def compute_l1_error(truth: ReferenceDistribution, estimated_cdf: ArrayFunction) -> float:
    """Return the integral of |estimate - truth|, for an estimate of total mass one.

    Sums absolute mass differences over ``truth.partition`` and the two unbounded end
    cells, so tails, poles and mass outside the support all count. Only cells where
    the two densities cross are inexact: the result is a lower bound, short by at most
    2 / CELL_COUNT per crossing (0.006 in the Matterhorn's cells at zero).
    """
    x, true_cdf = truth.partition
    cdf_differences = np.asarray(estimated_cdf(x), dtype=float) - true_cdf
    if not np.isfinite(cdf_differences).all():
        raise ValueError("estimated_cdf returned a non-finite value")
    return float(np.abs(np.diff(cdf_differences, prepend=0.0, append=0.0)).sum())


def _invert_cdf(cdf: ArrayFunction, p: Array) -> Array:
    """Return the quantiles of `cdf` by bisection. The support must lie within [-64, 64]."""
    lower, upper = np.full_like(p, -64.0), np.full_like(p, 64.0)
    for _ in range(60):
        midpoint = (lower + upper) / 2
        is_below = cdf(midpoint) < p
        lower, upper = np.where(is_below, midpoint, lower), np.where(is_below, upper, midpoint)
    return upper


def wrap_scipy_distribution(name: str, distribution: Any) -> ReferenceDistribution:
    """Wrap a frozen ``scipy.stats`` distribution."""
    return ReferenceDistribution(name, distribution.pdf, distribution.cdf, distribution.ppf)


def create_mixture(name: str, components: Iterable[tuple[float, Any]]) -> ReferenceDistribution:
    """Mix (weight, frozen ``scipy.stats`` distribution) pairs supported within [-64, 64]."""
    weights, distributions = zip(*components, strict=True)

    def mix_method(method: str) -> ArrayFunction:
        return lambda x: np.tensordot(
            weights, [getattr(distribution, method)(x) for distribution in distributions], 1
        )

    def draw_sample(rng: np.random.Generator, n: int) -> Array:
        counts = zip(distributions, rng.multinomial(n, weights), strict=True)
        draws = [distribution.rvs(k, random_state=rng) for distribution, k in counts]
        return rng.permutation(np.concatenate(draws))

    return ReferenceDistribution(name, mix_method("pdf"), mix_method("cdf"), None, draw_sample)


def _create_normal_mixture(
    name: str, components: Iterable[tuple[float, float, float]]
) -> ReferenceDistribution:
    return create_mixture(
        name, [(weight, stats.norm(mean, deviation)) for weight, mean, deviation in components]
    )


def _create_uniform_mixture(
    name: str, components: Iterable[tuple[float, float, float]]
) -> ReferenceDistribution:
    return create_mixture(name, [(weight, stats.uniform(a, b - a)) for weight, a, b in components])


def _create_symmetric_distribution(
    name: str, pdf: ArrayFunction, cdf: ArrayFunction, ppf: ArrayFunction | None = None
) -> ReferenceDistribution:
    """Return the distribution, symmetric about zero, whose absolute value has `pdf` and `cdf`."""
    return ReferenceDistribution(
        name,
        lambda x: pdf(np.abs(x)) / 2,
        lambda x: (1 + np.sign(x) * cdf(np.abs(x))) / 2,
        (lambda p: np.sign(p - 0.5) * ppf(np.abs(2 * p - 1))) if ppf else None,
    )


def _evaluate_log_peak_pdf(x: Array) -> Array:
    return np.where((x > 0) & (x < 1), -np.log(x), 0.0)


def _evaluate_log_peak_cdf(x: Array) -> Array:
    t = np.clip(x, 0, 1)
    return t - special.xlogy(t, t)


def _evaluate_caliper_cdf(r: Array) -> Array:
    t = np.clip(r - 0.1, 0, 1)
    return 4 * t - 3 * t ** (4 / 3)


# (weight, mean, standard deviation) of each component.
_MARRON_WAND_COMPONENTS: dict[str, list[tuple[float, float, float]]] = {
    "gaussian": [(1, 0, 1)],
    "skewed unimodal": [(0.2, 0, 1), (0.2, 1 / 2, 2 / 3), (0.6, 13 / 12, 5 / 9)],
    "strongly skewed": [(1 / 8, 3 * ((2 / 3) ** k - 1), (2 / 3) ** k) for k in range(8)],
    "kurtotic unimodal": [(2 / 3, 0, 1), (1 / 3, 0, 0.1)],
    "outlier": [(0.1, 0, 1), (0.9, 0, 0.1)],
    "bimodal": [(0.5, -1, 2 / 3), (0.5, 1, 2 / 3)],
    "separated bimodal": [(0.5, -1.5, 0.5), (0.5, 1.5, 0.5)],
    "skewed bimodal": [(0.75, 0, 1), (0.25, 1.5, 1 / 3)],
    "trimodal": [(0.45, -1.2, 0.6), (0.45, 1.2, 0.6), (0.1, 0, 0.25)],
    "claw": [(0.5, 0, 1)] + [(0.1, k / 2 - 1, 0.1) for k in range(5)],
    "double claw": [(0.49, -1, 2 / 3), (0.49, 1, 2 / 3)]
    + [(1 / 350, (k - 3) / 2, 0.01) for k in range(7)],
    "asymmetric claw": [(0.5, 0, 1)]
    + [(2 ** (1 - k) / 31, k + 0.5, 2**-k / 10) for k in range(-2, 3)],
    "asymmetric double claw": [(0.46, -1, 2 / 3), (0.46, 1, 2 / 3)]
    + [(1 / 300, -k / 2, 0.01) for k in (1, 2, 3)]
    + [(7 / 300, k / 2, 0.07) for k in (1, 2, 3)],
    "smooth comb": [(2 ** (5 - k) / 63, (65 - 96 / 2**k) / 21, 32 / 63 / 2**k) for k in range(6)],
    "discrete comb": [(2 / 7, (12 * k - 15) / 7, 2 / 7) for k in range(3)]
    + [(1 / 21, 2 * k / 7, 1 / 21) for k in (8, 9, 10)],
}

MARRON_WAND = [
    _create_normal_mixture(f"MW{number:02} {name}", components)
    for number, (name, components) in enumerate(_MARRON_WAND_COMPONENTS.items(), 1)
]

BERLINET_DEVROYE = [
    wrap_scipy_distribution("BD01 uniform", stats.uniform()),
    wrap_scipy_distribution("BD02 exponential", stats.expon()),
    wrap_scipy_distribution("BD03 Maxwell", stats.rayleigh()),
    wrap_scipy_distribution("BD04 double exponential", stats.laplace()),
    wrap_scipy_distribution("BD05 logistic", stats.logistic()),
    wrap_scipy_distribution("BD06 Cauchy", stats.cauchy()),
    wrap_scipy_distribution("BD07 extreme value", stats.gumbel_r()),
    wrap_scipy_distribution("BD08 infinite peak", stats.powerlaw(0.5)),
    wrap_scipy_distribution("BD09 Pareto", stats.pareto(0.5)),
    _create_symmetric_distribution(
        "BD10 symmetric Pareto",
        lambda r: (1 + r) ** -1.5 / 2,
        lambda r: 1 - (1 + r) ** -0.5,
        lambda p: (1 - p) ** -2 - 1,
    ),
    wrap_scipy_distribution("BD11 normal", stats.norm()),
    wrap_scipy_distribution("BD12 lognormal", stats.lognorm(1)),
    _create_uniform_mixture("BD13 uniform scale mixture", [(0.5, -0.5, 0.5), (0.5, -5, 5)]),
    _create_symmetric_distribution(
        "BD14 Matterhorn",
        lambda r: np.where((r > 0) & (r < np.exp(-2)), 2 / (r * np.log(r) ** 2), 0.0),
        lambda r: -2 / np.log(np.minimum(r, np.exp(-2))),
        lambda p: np.exp(-2 / p),
    ),
    ReferenceDistribution("BD15 logarithmic peak", _evaluate_log_peak_pdf, _evaluate_log_peak_cdf),
    wrap_scipy_distribution("BD16 isosceles triangle", stats.triang(0.5, -1, 2)),
    wrap_scipy_distribution("BD17 beta(2,2)", stats.beta(2, 2)),
    wrap_scipy_distribution("BD18 chi-square(1)", stats.chi2(1)),
    _create_symmetric_distribution(
        "BD19 normal cubed",
        lambda r: stats.halfnorm.pdf(np.cbrt(r)) / (3 * np.cbrt(r) ** 2),
        lambda r: stats.halfnorm.cdf(np.cbrt(r)),
        lambda p: stats.halfnorm.ppf(p) ** 3,
    ),
    wrap_scipy_distribution("BD20 inverse exponential", stats.invweibull(0.5)),
    _create_normal_mixture("BD21 Marronite", [(1 / 3, -20, 0.25), (2 / 3, 0, 1)]),
    _create_normal_mixture("BD22 skewed bimodal", _MARRON_WAND_COMPONENTS["skewed bimodal"]),
    _create_normal_mixture("BD23 claw", _MARRON_WAND_COMPONENTS["claw"]),
    _create_normal_mixture("BD24 smooth comb", _MARRON_WAND_COMPONENTS["smooth comb"]),
    _create_symmetric_distribution(
        "BD25 caliper",
        lambda r: np.where((r >= 0.1) & (r <= 1.1), 4 * (1 - np.cbrt(r - 0.1)), 0.0),
        _evaluate_caliper_cdf,
    ),
    _create_uniform_mixture(
        "BD26 trimodal uniform", [(0.25, -20.1, -20), (0.5, -1, 1), (0.25, 20, 20.1)]
    ),
    create_mixture("BD27 sawtooth", [(0.1, stats.triang(0.5, a, 2)) for a in range(-10, 10, 2)]),
    ReferenceDistribution(
        "BD28 bilogarithmic peak",
        lambda x: (_evaluate_log_peak_pdf(x) + _evaluate_log_peak_pdf(1 - x)) / 2,
        lambda x: (_evaluate_log_peak_cdf(x) + 1 - _evaluate_log_peak_cdf(1 - x)) / 2,
    ),
]

TESTBED = MARRON_WAND + BERLINET_DEVROYE


def check_distribution(truth: ReferenceDistribution, rng: np.random.Generator) -> None:
    """Check the sampler, PDF and quantiles of `truth` against its CDF."""
    assert stats.kstest(truth.sample(rng, 20_000), truth.cdf).pvalue > 1e-3, truth.name
    p = (np.arange(200) + 0.37) / 200
    x = truth.ppf(p)
    if "Matterhorn" not in truth.name:  # Its central quantiles underflow to zero.
        assert np.allclose(truth.cdf(x), p, rtol=0, atol=1e-9), truth.name
    x = x[np.abs(x) > 1e-300]
    step = 1e-7 * np.abs(x)
    slope = (truth.cdf(x + step) - truth.cdf(x - step)) / (2 * step)
    assert np.allclose(slope, truth.pdf(x), rtol=1e-3, atol=0), truth.name
    assert compute_l1_error(truth, truth.cdf) == 0, truth.name
    # Moving a tenth of the mass far to the left gives an error of 0.2.
    assert abs(compute_l1_error(truth, lambda t: 0.1 + 0.9 * truth.cdf(t)) - 0.2) < 1e-9, truth.name


def check_testbed() -> None:
    """Check every distribution, and check `compute_l1_error` against known values."""
    rng = np.random.default_rng(0)
    for truth in TESTBED:
        check_distribution(truth, rng)
    known_errors = [
        (BERLINET_DEVROYE[0], stats.uniform(0.25, 1), 0.5),
        (BERLINET_DEVROYE[5], stats.cauchy(0, 3), 2 / 3),
        (BERLINET_DEVROYE[7], stats.uniform(), 0.5),
        (BERLINET_DEVROYE[8], stats.pareto(1), 0.5),
        (BERLINET_DEVROYE[10], stats.norm(1), 4 * stats.norm.cdf(0.5) - 2),
        (BERLINET_DEVROYE[25], stats.uniform(2, 10), 2.0),
    ]
    for truth, estimate, expected in known_errors:
        assert abs(compute_l1_error(truth, estimate.cdf) - expected) < 1e-4, truth.name
    print(f"{len(TESTBED)} densities passed")


if __name__ == "__main__":
    check_testbed()
