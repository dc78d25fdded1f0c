import math
import re

import dask.array as da
import numpy as np
import pytest
from scipy import stats

import l1density as ld
from builders import assert_valid_density
from l1density import Density
from l1density._distributions.cdf_approximation import NotSquareIntegrableError
from l1density._distributions.from_scipy import (
    approximate_distribution,
    describe_distribution,
    is_same_distribution,
)


def measure_error(f, dist):
    """Sum the mass differences over 101 cells in each piece, and geometric cells near its ends."""
    near_ends = np.geomspace(1e-30, 1e-2, 40)
    t = np.r_[np.linspace(0, 1, 102), near_ends, 1 - near_ends]
    x = np.unique(f.breaks[:-1, None] + np.diff(f.breaks)[:, None] * t)
    with np.errstate(all="ignore"):
        return np.abs(np.diff(f.cdf(x) - dist.cdf(x), prepend=0, append=0)).sum()


CONTINUOUS = {
    "normal": stats.norm(),
    "far normal": stats.norm(1e9, 1),
    "tiny normal": stats.norm(0, 1e-200),
    "cauchy": stats.cauchy(),
    "very heavy pareto": stats.pareto(0.05),
    "levy": stats.levy(),
    "wide lognormal": stats.lognorm(8),
    "pole": stats.chi2(1),
    "sharp pole": stats.gamma(0.05),
    "inner pole": stats.dweibull(0.3),
    "two poles": stats.beta(0.5, 0.6),
    "kink": stats.laplace(),
    "jumps": stats.truncnorm(-1, 2),
    "600 decades": stats.loguniform(1e-280, 1e280),
    "new normal": stats.Normal(mu=2, sigma=3),
    "new gamma": stats.make_distribution(stats.gamma)(a=0.5) * 3 + 1,
    "truncated": stats.truncate(stats.Normal(), 0, 1),
    "exponentiated": stats.exp(stats.Normal()),
    "hidden spike": stats.Mixture(
        [stats.Normal(), stats.Normal(mu=0.37, sigma=1e-6), stats.Uniform(a=50, b=51)],
        weights=[0.9, 0.01, 0.09],
    ),
}


@pytest.mark.parametrize("tol", [1e-2, 1e-4, 1e-6])
@pytest.mark.parametrize("name", CONTINUOUS)
def test_continuous_distributions_meet_the_tolerance(name, tol):
    f = Density.from_scipy(CONTINUOUS[name], tol=tol)
    assert_valid_density(f)
    assert measure_error(f, CONTINUOUS[name]) <= tol
    assert f.breaks.size < 20_000


def test_small_tolerance_is_met():
    f = Density.from_scipy(stats.t(3), tol=1e-11)
    # This uses fewer cells than `measure_error`, where rounding errors alone would sum to 1e-11.
    x = np.unique(np.linspace(f.breaks[:-1], f.breaks[1:], 14))
    assert np.abs(np.diff(f.cdf(x) - stats.t.cdf(x, 3), prepend=0, append=0)).sum() <= 1e-11


@pytest.mark.parametrize(
    "dist", [stats.beta(0.1, 0.1), stats.pareto(0.01), stats.gamma(0.01), stats.norm(1e14, 1)]
)
def test_unreachable_tolerance_error_suggests_a_reachable_one(dist):
    with pytest.raises(ValueError, match="tol=1e-09 cannot be met") as error:
        Density.from_scipy(dist, tol=1e-9)
    reachable = float(re.search(r"tol=(\S+) can be", str(error.value)).group(1))
    assert measure_error(Density.from_scipy(dist, tol=reachable), dist) <= reachable


def test_polynomial_distributions_keep_their_degree():
    for dist, degree in (stats.uniform(2, 3), 0), (stats.beta(2, 1), 1), (stats.beta(2, 2), 2):
        f = Density.from_scipy(dist)
        assert (f.degree, f.support()) == (degree, dist.support())
        assert measure_error(f, dist) < 1e-12


def test_rv_histogram_is_exact():
    dist = stats.rv_histogram(([1, 0, 3], [0, 1, 2, 10]), density=False)
    for distribution, edges in (dist, [0, 1, 2, 10]), (dist(loc=1, scale=2), [1, 3, 5, 21]):
        assert ld.distance(distribution, Density.from_histogram([1, 0, 3], edges)) < 1e-15


@pytest.mark.parametrize(
    "dist",
    [
        stats.poisson(3),
        stats.poisson(1e8),
        stats.binom(10, 0.3, loc=0.5),
        stats.bernoulli(1),
        stats.skellam(20, 900),
        stats.zipf(2),
        stats.randint(-5, 100_000),
        stats.Binomial(n=30, p=0.4),
        stats.rv_discrete(values=([0.5, 2, 7], [0.2, 0.3, 0.5])),
        stats.rv_discrete(values=([0, 2, 7], [0.2, 0.3, 0.5]))(loc=10),
    ],
)
def test_discrete_distributions_meet_the_tolerance(dist):
    f = Density.from_scipy(dist)
    values, masses = f.atoms
    expected = dist.pmf(values)
    assert f.breaks.size == 0
    assert np.abs(masses - expected).sum() + (1 - expected.sum()) <= 1e-4


def test_a_fractional_shift_loses_no_atom():
    for shifted in stats.binom(10, 0.3, loc=0.1), stats.binom(10, 0.3, 0.1):
        values, masses = Density.from_scipy(shifted).atoms
        np.testing.assert_allclose(values, np.arange(11) + 0.1)
        np.testing.assert_allclose(masses, stats.binom.pmf(np.arange(11), 10, 0.3))


def test_conversion_error_names_the_candidate():
    with pytest.raises(ValueError, match=r"convert beta\(2, 0.2\) with Density.from_scipy"):
        ld.pdist([stats.norm(), stats.beta(2, 0.2)])


def test_known_distances():
    assert ld.distance(stats.norm(100), stats.norm(101)) == pytest.approx(0.76585, abs=1e-4)
    assert ld.distance(stats.norm(0, 1e-3), stats.norm(1, 1e-3)) == pytest.approx(2, abs=1e-12)


@pytest.mark.parametrize(
    ("dist", "error", "message"),
    [
        (stats.norm(np.nan), ValueError, r"norm\(nan\) has invalid parameters"),
        (stats.norm(scale=-1), ValueError, r"norm\(scale=-1\) has invalid parameters"),
        (stats.Normal(sigma=-1), ValueError, "invalid parameters"),
        (stats.norm([0, 1]), ValueError, "array parameters"),
        (stats.zipf(1.05), ValueError, "more than 10,000,000 point masses"),
        (stats.gamma, TypeError, "gamma needs its parameters"),
        (stats.Normal, TypeError, "univariate SciPy distribution"),
        (stats.multivariate_normal([0, 0]), TypeError, "univariate SciPy distribution"),
    ],
)
def test_invalid_distributions_are_rejected(dist, error, message):
    with pytest.raises(error, match=message):
        Density.from_scipy(dist)


def test_distributions_with_equal_shapes_share_one_fit():
    standard = Density.from_scipy(stats.gamma(2.5))
    for distribution in stats.gamma(2.5, 7, 3), stats.gamma(scale=3, a=2.5, loc=7):
        transformed = Density.from_scipy(distribution)
        assert transformed.breaks == pytest.approx(7 + 3 * standard.breaks)
        assert transformed.cdf(12.0) == pytest.approx(distribution.cdf(12.0), abs=1e-4)


@pytest.mark.parametrize(
    "dist",
    [
        stats.lognorm(1),
        stats.lognorm(2),
        stats.lognorm(4, loc=3, scale=1e-3),
        stats.pareto(2.5),
        stats.pareto(2.1),
        stats.t(3),
        stats.genextreme(-0.4),
        stats.truncpareto(1, 1e6),
        stats.beta(0.5, 30),
        -stats.exp(stats.Normal(sigma=2)),
        stats.zipf(3.5),
        stats.yulesimon(2.5, loc=7),
        stats.nbinom(0.1, 0.001),
    ],
    ids=describe_distribution,
)
def test_from_scipy_keeps_variance(dist):
    density = Density.from_scipy(dist)
    variance = dist.var() if hasattr(dist, "var") else dist.variance()
    assert density.var() == pytest.approx(variance, rel=3e-3)
    assert density.mean() == pytest.approx(dist.mean(), abs=1e-3 * variance**0.5)


@pytest.mark.parametrize("dist", [stats.pareto(1.2), stats.zipf(2.5)], ids=describe_distribution)
def test_from_scipy_keeps_the_mean_if_the_variance_is_infinite(dist):
    assert Density.from_scipy(dist).mean() == pytest.approx(dist.mean(), rel=5e-3)


@pytest.mark.parametrize(
    "truth",
    [
        stats.vonmises(2, loc=2.5),
        stats.vonmises_line(2, loc=2.5),
        stats.wrapcauchy(0.5, loc=1),
        stats.vonmises(9, -20, 2.5),
        stats.wrapcauchy(0.3, 6, 0.4),
    ],
    ids=describe_distribution,
)
def test_circular_distribution_accepts_own_draws(truth, rng):
    draws = truth.rvs(20_000, rng)
    assert ld.select([truth], draws).fits
    assert stats.kstest(draws, Density.from_scipy(truth).cdf).statistic < 0.015


def test_circular_distance_is_periodic_in_loc():
    assert ld.distance(stats.vonmises(2, 3), stats.vonmises(2, 3 - 2 * np.pi)) < 2e-4
    across_the_wrap = ld.distance(stats.vonmises(2, 3), stats.vonmises(2, -3))
    expected = ld.distance(stats.vonmises(2), stats.vonmises(2, 2 * np.pi - 6))
    assert across_the_wrap == pytest.approx(expected, abs=4e-4)


def test_levy_stable_parameterization_is_kept_in_conversion():
    for parameterization in "S1", "S0":  # The second must not get the cached fit of the first.
        distribution = stats.levy_stable(1.5, 0.5)
        distribution.parameterization = parameterization
        density = Density.from_scipy(distribution, tol=0.02)
        assert density.cdf(0.0) == pytest.approx(distribution.cdf(0.0), abs=0.02)


def test_discrete_instance_state_is_kept_in_conversion():
    class Coin(stats.rv_discrete):
        bias = 0.5

        def _pmf(self, k):
            return np.where(k == 1, self.bias, 1 - self.bias)

    distribution = Coin(b=1)(loc=2)
    distribution.dist.bias = 0.9
    assert Density.from_scipy(distribution).mean() == pytest.approx(2.9)


@pytest.mark.parametrize("spacing", [1, 0.25])
def test_to_scipy_keeps_the_variance_of_atoms_far_from_zero(spacing):
    values = 1.6e9 + spacing * np.arange(3)
    distribution = Density.from_pmf(values, [1, 1, 1]).to_scipy()
    assert distribution.stats("vsk") == pytest.approx((2 / 3 * spacing**2, 0, -1.5))
    assert distribution.pmf(values[1]) == distribution.sf(values[1]) == pytest.approx(1 / 3)
    conditional_mean = distribution.expect(lambda x: x - 1.6e9, lb=values[1], conditional=True)
    assert conditional_mean == pytest.approx(1.5 * spacing)


def test_angles_are_read_modulo_the_period_if_all_candidates_are_circular(rng):
    candidates = [stats.vonmises(2, 2.5), stats.wrapcauchy(0.6, 2.5), stats.vonmises(np.nan)]
    family = ld.Family(candidates)
    draws = np.array([each.rvs(3000, rng) for each in candidates[:2]])
    for start in -np.pi, 0, 2.5 - np.pi, 100:
        samples = (draws - start) % (2 * np.pi) + start
        for results in [ld.select(candidates, x) for x in samples], family.select_many(samples):
            assert [(each.index, each.fits) for each in results] == [(0, True), (1, True)]
    partitioned = ld.select(candidates, da.from_array(samples[1], 1000))
    assert (partitioned.index, partitioned.fits, list(partitioned.skipped)) == (1, True, [2])


@pytest.mark.parametrize(("shape", "loc"), [(3, 0), (0.7, 0), (0.55, 0), (0.7, 5)])
def test_l2_conversion_is_accurate_beside_an_integrable_pole(shape, loc):
    first, second = (
        Density(approximate_distribution(dist, 1e-4, metric="l2"))
        for dist in (stats.gamma(shape, loc), stats.expon(loc))
    )
    squared_norm = math.gamma(2 * shape - 1) / math.gamma(shape) ** 2 / 2 ** (2 * shape - 1)
    expected = math.sqrt(squared_norm - 2 / 2**shape + 0.5)
    assert ld.distance(first, second, metric="l2") == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(
    ("dist", "pole"),
    [
        (stats.gamma(0.4), 0),
        (stats.chi2(1, 3), 3),
        (stats.beta(0.5, 0.5), 0),
        (stats.beta(2, 0.2), 1),
        (stats.dgamma(0.5, 1), 1),
    ],
)
def test_l2_conversion_reports_a_divergent_norm(dist, pole):
    with pytest.raises(NotSquareIntegrableError, match=f"not square-integrable at {pole}$"):
        approximate_distribution(dist, 1e-4, metric="l2")


def test_is_same_distribution_compares_distributions_and_not_parameters():
    assert is_same_distribution(stats.gamma(0.5), stats.chi2(1, scale=0.5))
    assert not is_same_distribution(stats.gamma(0.4), stats.gamma(0.400001))


def test_divergent_l2_distance_is_not_finite():
    divergent = stats.gamma(0.4)
    assert ld.distance(divergent, stats.expon(), metric="l2") == np.inf
    assert ld.distance(divergent, stats.gamma(0.3), metric="l2") == np.inf
    assert ld.distance(divergent, stats.gamma(0.4), metric="l2") == 0
    for compute in ld.pdist, ld.nearest, ld.sketch:
        with pytest.raises(ValueError, match=r"gamma\(0.4\) has no finite L2"):
            compute([stats.expon(), divergent], metric="l2")


def test_l2_distances_of_scipy_distributions_are_accurate():
    pair = [stats.gamma(0.7), stats.expon()]
    distances = [
        ld.distance(*pair, metric="l2"),
        ld.pdist(pair, metric="l2")[0],
        ld.cdist(pair, pair[1:], metric="l2")[0, 0],
        ld.nearest(pair, metric="l2")[1][0, 0],
    ]
    assert distances == pytest.approx([0.516278] * 4, rel=1e-4)
