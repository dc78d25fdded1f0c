import pickle

import numpy as np
import pytest
from scipy import stats

import l1density as ld
from bench.datasets import testbed

CONTINUOUS_DISTRIBUTIONS = [
    stats.norm(3, 2),
    stats.expon(),
    stats.uniform(2, 3),
    stats.logistic(),
    stats.laplace(),
    stats.lognorm(2),
    stats.gamma(0.4),
    stats.gamma(3),
    stats.weibull_min(1.7),
    stats.t(1),
    stats.genextreme(0.3),
    stats.genpareto(0.7),
    stats.beta(0.5, 0.5),
]
DISCRETE_DISTRIBUTIONS = [
    stats.poisson(3),
    stats.poisson(5e4),
    stats.nbinom(2.5, 0.1),
    stats.geom(0.01),
    stats.binom(12, 0.8),
    stats.zipf(2),
    stats.randint(3, 40),
    stats.betabinom(20, 2, 3),
]


def format_test_id(distribution):
    return f"{distribution.dist.name}{distribution.args}"


def compute_l1_error(result, distribution):
    return testbed.compute_l1_error(
        testbed.wrap_scipy_distribution("", distribution), result.best.cdf
    )


@pytest.mark.parametrize("distribution", CONTINUOUS_DISTRIBUTIONS, ids=format_test_id)
def test_each_default_family_is_selected(rng, distribution):
    result = ld.fit(distribution.rvs(50_000, rng))
    assert (result.name, result.fits, result.skipped) == (distribution.dist.name, True, {})
    assert result.best.dist.name == result.name
    assert result.best.kwds == result.parameters
    assert (
        compute_l1_error(result, distribution) < 3.5 / 50_000**0.5
    )  # Maximum likelihood averages about 1.3 / √n.


@pytest.mark.parametrize("distribution", DISCRETE_DISTRIBUTIONS, ids=format_test_id)
def test_discrete_families_are_selected(rng, distribution):
    result = ld.fit(
        distribution.rvs(20_000, rng),
        {candidate.dist.name: 0 for candidate in DISCRETE_DISTRIBUTIONS}.keys(),
    )
    assert (result.name, result.fits) == (distribution.dist.name, True)
    assert list(result.parameters.values()) == pytest.approx(distribution.args, rel=0.06)


@pytest.mark.parametrize(
    "distribution", [CONTINUOUS_DISTRIBUTIONS[k] for k in (0, 1, 2, 5, 7)], ids=format_test_id
)
def test_selected_family_is_robust_to_outliers_zeros_rounding_and_units(rng, distribution):
    x = distribution.rvs(4000, rng)
    step = (distribution.ppf(0.75) - distribution.ppf(0.25)) / 50
    baseline = ld.fit(x)
    assert baseline.name == distribution.dist.name
    for changed in np.r_[x, 1e12], np.r_[x, -1e12], np.r_[x, 0]:
        result = ld.fit(changed)
        assert result.name == baseline.name
        assert compute_l1_error(result, distribution) == pytest.approx(
            compute_l1_error(baseline, distribution), abs=0.01
        )
    rounded = ld.fit(np.round(x / step) * step)
    assert (rounded.name, rounded.fits) == (baseline.name, True)
    for scale, shift in (1e-9, 0), (1.8, 32), (1e200, 0), (1, 1e9):
        transformed = ld.fit(x * scale + shift)
        assert transformed.name == baseline.name
        assert transformed.best.cdf(x * scale + shift) == pytest.approx(
            baseline.best.cdf(x), abs=2e-3
        )


@pytest.mark.parametrize("digits", [2, 4, 6])
@pytest.mark.parametrize(
    "distribution",
    [stats.gamma(0.1), stats.weibull_min(0.2), stats.lognorm(5), stats.beta(0.3, 0.3)],
    ids=format_test_id,
)
def test_rounded_pole_keeps_its_shape_parameter(rng, distribution, digits):
    result = ld.fit(distribution.rvs(2000, rng).round(digits), distribution.dist.name)
    assert result.fits
    assert next(iter(result.parameters.values())) == pytest.approx(distribution.args[0], rel=0.15)


def test_skewed_distribution_needs_no_options(rng):
    assert compute_l1_error(ld.fit(rng.lognormal(0, 2, 2000)), stats.lognorm(2)) < 0.1


@pytest.mark.parametrize("gap", [6, 1e4])
def test_two_modes_are_flagged_and_a_mixture_is_selected(rng, gap):
    x = rng.normal(size=2000) + gap * (np.arange(2000) % 2)
    unimodal_result = ld.fit(x)
    assert (unimodal_result.fits, len(unimodal_result.ruled_out)) == (False, 12)
    assert "'normal_mixture'" in unimodal_result.summary()
    result = ld.fit(x, ["norm", stats.t, "normal_mixture"])
    assert (result.name, result.fits, result.ruled_out) == ("normal_mixture_2", True, ["norm", "t"])
    assert isinstance(result.best, stats.Mixture)
    truth = ld.Density.mixture([stats.norm(), stats.norm(gap)], [1, 1])
    assert ld.distance(result.best, truth) < 0.08


def test_a_mixture_finds_narrow_components(rng):
    claw = testbed.MARRON_WAND[9]
    result = ld.fit(claw.sample(rng, 20_000), [f"normal_mixture_{k}" for k in (1, 3, 6, 7)])
    assert result.name == "normal_mixture_6"
    assert testbed.compute_l1_error(claw, result.best.cdf) < 0.04


def test_nested_families_are_tied_and_the_simplest_is_selected(rng):
    skewed = ld.fit(rng.gamma(3, size=2000))
    assert {"gamma", "beta", "weibull_min"} <= {skewed.name, *skewed.tied}
    assert "norm" in skewed.ruled_out
    normal_result = ld.fit(rng.normal(size=2000), ["beta", "t", "normal_mixture", "norm"])
    assert normal_result.name == "norm"
    assert {"beta", "t", "normal_mixture_2"} <= set(normal_result.tied)


def test_certificate_bounds_hold(rng):
    for trial in range(30):
        truth = testbed.TESTBED[trial]
        result = ld.fit(truth.sample(rng, 3000), ["norm", "laplace", "lognorm"], delta=0.001)
        errors = np.array(
            [
                testbed.compute_l1_error(truth, distribution.cdf)
                for distribution in result.fitted.values()
            ]
        )
        assert (result.lower_bounds <= errors).all()
        assert errors[result.index] <= 3 * errors.min() + result.guarantee[1]


def test_true_family_is_rarely_rejected(rng):
    results = [
        ld.fit(rng.normal(size=rng.choice([30, 1000])), ["norm", "expon"]) for _ in range(200)
    ]
    assert sum(result.name == "norm" and not result.fits for result in results) <= 10


def test_a_point_mass_fits_no_density(rng):
    assert ld.fit(np.where(rng.random(2000) < 0.3, 0, rng.gamma(2, size=2000))).fits is False


def test_failing_families_are_listed_with_their_reasons(rng):
    class RaisingFamily(stats.rv_continuous):
        def _ppf(self, p):
            raise NotImplementedError("no quantiles yet")

    class NanFamily(stats.rv_continuous):
        def _ppf(self, p):
            return p * np.nan

    families = [
        RaisingFamily(name="raises"),
        NanFamily(name="nan"),
        "poisson",
        "normal_mixture_9",
        "norm",
    ]
    result = ld.fit(rng.normal(size=30), families)
    assert (result.index, list(result.fitted)) == (4, ["norm"])
    assert np.isnan(result.lower_bounds[:4]).all()
    reasons = [result.skipped[name] for name in result.names[:4]]
    for reason, part in zip(reasons, ["no quantiles", "not finite", "discrete", "26"], strict=True):
        assert part in reason
    with pytest.raises(ValueError, match=r"no family can be fitted\. raises: no quantiles yet"):
        ld.fit(rng.normal(size=30), families[:1])


def test_custom_families_and_integer_shapes(rng):
    class Lomax(stats.rv_continuous):
        def _cdf(self, x, c):
            return 1 - (1 + x) ** -c

        def _ppf(self, p, c):
            return (1 - p) ** (-1 / c) - 1

    result = ld.fit(rng.pareto(2, 20_000), ["expon", Lomax(a=0, name="custom")])
    assert (result.name, result.parameters["c"]) == ("custom", pytest.approx(2, abs=0.15))
    assert ld.fit(rng.gamma(4, size=50_000), "erlang").parameters["a"] == 4


def test_fit_is_invariant_to_counts_order_and_missing_values(rng):
    x = rng.gamma(2, size=1000).round(1)
    values, counts = np.unique(x, return_counts=True)
    expected = ld.fit(x, ["gamma", "norm"])
    assert ld.fit(values[::-1], ["gamma", "norm"], counts=counts[::-1]) == expected
    with_missing = ld.fit(np.r_[np.nan, np.sort(x)], ["gamma", "norm"], nan_policy="omit")
    assert (with_missing.summary(), with_missing.omitted) == (expected.summary(), 1)
    assert pickle.loads(pickle.dumps(expected)).best.mean() == expected.best.mean()


def test_importance_weights_fit_without_a_certificate(rng):
    x = rng.normal(0, 2, 20_000)
    result = ld.fit(x, weights=stats.norm(1).pdf(x) / stats.norm(0, 2).pdf(x))
    assert (result.name, result.fits, result.guarantee) == ("norm", None, None)
    assert result.parameters == pytest.approx({"loc": 1, "scale": 1}, abs=0.03)


def test_degenerate_small_samples_give_valid_results(rng):
    for trial in range(25):
        x = testbed.TESTBED[rng.integers(43)].sample(rng, rng.integers(10, 40))
        x = [x, x.round(), np.r_[x, np.zeros(60)], np.r_[x, 1e200]][trial % 4]
        if np.ptp(x) > 0:
            result = ld.fit(x, ["norm", "gamma", "beta", "normal_mixture_2"])
            assert np.isfinite(result.best.cdf(x)).all()
            assert result.summary().startswith(f"Chose {result.name}(")


@pytest.mark.parametrize(
    ("x", "families", "kind", "message"),
    [
        (range(9), None, ValueError, "at least 10 observations, but x has 9"),
        ([2.5] * 50, None, ValueError, "all are 2.5"),
        ([*range(20), np.nan], None, ValueError, "1 missing"),
        (range(20), [], ValueError, "families is empty"),
        (range(20), "lognormal", ValueError, "did you mean 'lognorm'"),
        (range(20), "normal_mixture_0", ValueError, "1 to 12 components"),
        (range(20), [stats.norm()], TypeError, r"select\(\) chooses among"),
        (range(20), 3, TypeError, "but is 3"),
    ],
)
def test_invalid_input_raises(x, families, kind, message):
    with pytest.raises(kind, match=message):
        ld.fit(x, families)


def test_point_masses_can_be_removed_first(rng):
    x = np.where(rng.random(5000) < 0.4, 0, rng.gamma(3, size=5000))
    full_result, positive_result = ld.fit(x), ld.fit(x[x > 0])
    assert (full_result.fits, full_result.atoms, "atoms='auto'" in full_result.summary()) == (
        False,
        {},
        True,
    )
    for atoms in "auto", [0]:
        result = ld.fit(x, atoms=atoms)
        assert (result.parameters, result.n, result.fits) == (
            positive_result.parameters,
            positive_result.n,
            True,
        )
        assert result.atoms == {0: pytest.approx(np.mean(x == 0))}
    with pytest.raises(ValueError, match="nothing to fit"):
        ld.fit(np.zeros(99), atoms="auto")


@pytest.mark.parametrize("truth", [stats.vonmises(2, loc=2.5), stats.wrapcauchy(0.5, loc=1)])
@pytest.mark.parametrize("period_count", [0, 3])
def test_circular_family_recovers_its_parameters(truth, period_count, rng):
    x = truth.rvs(4000, rng) + 2 * np.pi * period_count
    result = ld.fit(x, ["norm", truth.dist.name])
    assert (result.name, result.fits) == (truth.dist.name, True)
    assert ld.distance(result.best, truth) < 0.08


def test_circular_family_is_skipped_for_more_than_one_period(rng):
    result = ld.fit(rng.normal(0, 10, 200), ["norm", "vonmises"])
    assert "period 2π" in result.skipped["vonmises"]


def test_fitted_distribution_keeps_the_instance_state_of_its_family(rng):
    class SkewedLogistic(stats.rv_continuous):
        power = 1

        def _cdf(self, x):
            return stats.logistic.cdf(x) ** self.power

        def _ppf(self, p):
            return stats.logistic.ppf(p ** (1 / self.power))

    family = SkewedLogistic(name="skewed")
    family.power = 5
    x = family.rvs(size=2000, random_state=rng)
    assert ld.fit(x, [family]).best.median() == pytest.approx(np.median(x), abs=0.1)
