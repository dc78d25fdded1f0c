"""Values that were rounded down, up or toward zero, in every function that takes `rounding`."""

import numpy as np
import pytest
from scipy import stats

import l1density as ld
from l1density._samples.binned_sample import MAX_SORTED_SIZE
from rounded_samples import round_mixed, round_significant, round_to_step

ESTIMATORS = [ld.estimate, ld.kde, ld.histogram]
ROUND_FUNCTIONS = {"down": np.floor, "up": np.ceil, "toward_zero": np.trunc}
SIGNED_DISTRIBUTIONS = [
    stats.norm(0, 3),
    stats.norm(0.5, 1),
    stats.laplace(0, 4),
    stats.logistic(4, 2),
]


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize(("direction", "shift"), [("down", 0.5), ("up", -0.5)])
@pytest.mark.parametrize("size", [2000, 2 * MAX_SORTED_SIZE])
def test_direction_shifts_the_estimate_by_half_a_step(rng, estimator, direction, shift, size):
    x = ROUND_FUNCTIONS[direction](rng.normal(-20, 4, size))
    assert ld.distance(estimator(x, rounding=direction), estimator(x + shift)) < 0.005


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("direction", ROUND_FUNCTIONS)
@pytest.mark.parametrize("kind", ["lattice", "significant_figures", "mixed_steps", "partly_exact"])
def test_estimate_has_the_unrounded_quantiles(rng, estimator, direction, kind):
    exact, round_function = rng.normal(2, 4, 20_000), ROUND_FUNCTIONS[direction]
    x = {
        "lattice": round_function(exact),
        "significant_figures": round_significant(exact, 1, round_function),
        "mixed_steps": round_mixed(exact, 1, 0.1, round_function),
        "partly_exact": np.where(np.arange(exact.size) % 2, round_function(exact), exact),
    }[kind]
    points = np.array([-4.5, -2.5, -1, 1, 2.5, 5.5])
    expected = np.mean(exact < points[:, None], axis=1)
    assert estimator(x, rounding=direction).cdf(points) == pytest.approx(expected, abs=0.012)


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("direction", ["down", "toward_zero"])
def test_ages_have_no_mass_below_zero(rng, estimator, direction):
    exact = rng.exponential(3, 5000)
    for bounds in None, (0, None):
        density = estimator(np.floor(exact), rounding=direction, bounds=bounds)
        assert (density.cdf(0), density.atoms[0].size) == (0, 0)
        assert density.mean() == pytest.approx(exact.mean(), rel=0.03)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_value_whose_interval_is_beyond_a_bound_keeps_its_mass(rng, estimator):
    x = np.floor(rng.uniform(0, 21, 5000))
    options = {"rounding": "down", "bounds": (0, 20)}
    assert np.ravel(estimator(x, **options).atoms) == pytest.approx([20, np.mean(x == 20)])
    density = estimator(x, atoms=None, **options)
    assert density.support() == (0, 20)
    assert density.sf(14) == pytest.approx(np.mean(x >= 14), abs=0.01)


def test_point_mass_stays_at_its_value(rng):
    x = np.r_[np.floor(rng.normal(0, 5, 4000)), np.full(4000, 2.0)]
    density = ld.estimate(x, rounding="down")
    assert density.atoms[0].tolist() == [2]
    assert density.pdf([1.9, 2.1, 2.9, 3.1]).astype(bool).tolist() == [True, False, False, True]


@pytest.mark.parametrize(("direction", "centre"), [("nearest", 3.4), ("down", 3.9), ("up", 2.9)])
def test_single_value_beside_a_point_mass_is_centred_in_its_interval(direction, centre):
    density = ld.estimate([0] * 49 + [3.4], step=1, rounding=direction)
    assert np.ravel(density.atoms) == pytest.approx([0, 0.98])
    assert density.ppf(0.99) == pytest.approx(centre, abs=0.05)


def test_explicit_bins_count_the_directed_intervals():
    x = np.repeat([1.0, 2.0, 3.0, 4.0], [10, 20, 30, 40])
    density = ld.histogram(x, [0, 1, 2, 4], rounding="up")
    assert density.cdf([1, 2]) == pytest.approx([0.1, 0.3])


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_direction_is_validated_and_ignored_for_exact_values(rng, estimator):
    x = rng.normal(size=200)
    assert ld.distance(estimator(x, rounding="down"), estimator(x)) == 0
    with pytest.raises(ValueError, match="rounding must be one of"):
        estimator(x, rounding="floor")


@pytest.mark.parametrize("rounding", ["unknown", "toward_zero"])
@pytest.mark.parametrize("truth", SIGNED_DISTRIBUTIONS)
@pytest.mark.parametrize(("size", "step"), [(1000, 1), (50_000, 1), (50_000, 0.1)])
def test_truncation_keeps_the_true_distribution(rng, rounding, truth, size, step):
    x = round_to_step(truth.rvs(size, rng), step, np.trunc)
    candidates = [truth, truth.dist(truth.mean() + truth.std(), truth.args[1])]
    assert ld.select(candidates, x, rounding=rounding).ruled_out == [1]
    assert ld.Family(candidates).select_many([x], rounding=rounding).fits[0]
    assert ld.fit(x, [truth.dist.name], rounding=rounding).fits


@pytest.mark.parametrize("scale", [6, 9, 12, 16, 25])
def test_truncation_rarely_rules_out_the_truth_where_the_step_is_small(rng, scale):
    family = ld.Family([stats.norm(0, scale)])
    samples = np.trunc(rng.normal(0, scale, (400, 1000)))
    assert family.select_many(samples).fits.mean() >= 0.95


def test_truncation_keeps_a_true_distribution_with_a_valley_at_zero(rng):
    for truth in stats.dweibull(2, 0, 4), stats.dweibull(3, 0, 3), stats.dgamma(8):
        assert ld.select([truth], np.trunc(truth.rvs(50_000, rng))).fits


@pytest.mark.parametrize("rounding", ["unknown", "toward_zero"])
def test_truncation_gives_an_unbiased_fit(rng, rounding):
    result = ld.fit(np.trunc(rng.normal(1, 3, 50_000)), ["norm", "laplace"], rounding=rounding)
    assert (result.name, result.ruled_out) == ("norm", ["laplace"])
    assert result.parameters == pytest.approx({"loc": 1, "scale": 3}, abs=0.05)


@pytest.mark.parametrize("rounding", ["unknown", "toward_zero"])
def test_truncation_keeps_the_true_black_box(rng, rounding):
    models = [stats.multivariate_normal([mean, 0], [[2, 0.5], [0.5, 1]]) for mean in (0, 4)]
    x = models[0].rvs(4000, rng)
    x[:, 0] = np.trunc(x[:, 0])
    assert ld.select(models, x, rounding=rounding).ruled_out == [1]


def test_truncation_is_not_assumed_where_zero_has_one_cell(rng):
    x = rng.normal(0, 3, 20_000).round()
    candidates = [stats.norm(0, 3), stats.norm(0, 3.4)]
    bounds = [
        ld.select(candidates, x, rounding=each).lower_bounds for each in ("nearest", "down", "up")
    ]
    assert ld.select(candidates, x).lower_bounds == pytest.approx(np.min(bounds, axis=0), abs=0.02)
