"""Samples with several rounding steps: by range, or at random with no step dividing the others."""

import numpy as np
import pytest
from scipy import stats

import l1density as ld
from rounded_samples import round_significant, round_to_random_steps, round_to_step

GAMMA = stats.gamma(4, scale=12)
NORMAL = stats.norm(72, 13)


def compute_error(density, distribution):
    edges = np.linspace(*distribution.ppf([1e-5, 1 - 1e-5]), 4001)
    return np.abs(np.diff(density.cdf(edges) - distribution.cdf(edges))).sum()


def sample_piecewise(size, steps, thresholds, round_function=np.round):
    exact = GAMMA.rvs(size, random_state=np.random.default_rng(0))
    return round_to_step(exact, np.array(steps)[np.digitize(exact, thresholds)], round_function)


def sample_mixed(size, steps, round_function=np.round):
    rng = np.random.default_rng(0)
    return round_to_random_steps(NORMAL.rvs(size, random_state=rng), steps, rng, round_function)


def assert_recovers_distribution(x, distribution):
    density = ld.estimate(x)
    assert density.has_uneven_steps
    assert density.atoms[0].size == 0
    assert compute_error(density, distribution) < 3 / x.size**0.5
    assert compute_error(ld.kde(x), distribution) < 1.3 / x.size**0.33
    assert compute_error(ld.histogram(x), distribution) < 2 / x.size**0.33
    assert not ld.select([distribution], x).ruled_out
    exact = distribution.rvs(x.size, random_state=np.random.default_rng(1))
    assert not ld.compare([x, exact]).differs[0, 1]


@pytest.mark.parametrize(
    ("size", "steps", "thresholds"),
    [
        (400, [1, 5], [50]),
        (40_000, [1, 5], [50]),
        (5000, [1, 2], [50]),
        (5000, [0.1, 1], [50]),
        (5000, [5, 1], [50]),
        (40_000, [2, 5], [50]),
        (5000, [1, 5], [52.3]),
        (5000, [1, 10], [80]),
        (5000, [1, 5, 10], [30, 60]),
    ],
)
def test_step_that_changes_at_thresholds(size, steps, thresholds):
    assert_recovers_distribution(sample_piecewise(size, steps, thresholds), GAMMA)


@pytest.mark.parametrize(
    ("size", "steps"),
    [
        (400, [2, 5]),
        (40_000, [2, 5]),
        (5000, [0.1, 0.25]),
        (5000, [4, 5]),
        (5000, [3, 10]),
        (5000, [2, 2, 2, 2, 5]),
        (40_000, [2, 5, 10]),
        (5000, [1, 2, 5]),
    ],
)
def test_steps_that_do_not_divide_each_other(size, steps):
    x = sample_mixed(size, steps)
    assert_recovers_distribution(x, NORMAL)
    assert ld.estimate(x).step == pytest.approx(steps[0])


@pytest.mark.parametrize("digits", [(2, 3), (1, 2)])
def test_mixed_significant_figures(digits):
    distribution = stats.lognorm(1, scale=30)
    rng = np.random.default_rng(0)
    x = round_significant(distribution.rvs(5000, random_state=rng), rng.choice(digits, 5000))
    density = ld.estimate(x)
    assert density.atoms[0].size == 0
    assert compute_error(density, distribution) < 0.04
    assert compute_error(ld.kde(x), distribution) < 0.15
    assert not ld.select([distribution], x).ruled_out
    assert not ld.compare([x, distribution.rvs(5000, random_state=rng)]).differs[0, 1]


@pytest.mark.parametrize(
    ("x", "distribution"),
    [
        (sample_piecewise(20_000, [1, 5], [50], np.floor), GAMMA),
        (sample_mixed(20_000, [2, 5], np.floor), NORMAL),
    ],
)
def test_rounding_down(x, distribution):
    assert compute_error(ld.estimate(x, rounding="down"), distribution) < 0.03
    assert not ld.select([distribution], x).ruled_out


@pytest.mark.parametrize("value", [30, 70, 75, 71.37])
def test_point_mass_is_kept(value):
    for x in sample_piecewise(5000, [1, 5], [50]), sample_mixed(5000, [2, 5]):
        density = ld.estimate(np.r_[x, np.full(4000, value)])
        assert density.has_uneven_steps
        assert density.atoms[0].tolist() == [value]


@pytest.mark.parametrize("seed", range(5))
def test_prices_with_irregular_counts_get_no_coarse_intervals(seed):
    def estimate_prices(prices):
        counts = np.random.default_rng(seed).lognormal(5, 1, prices.size).astype(int)
        return ld.estimate(prices.repeat(counts))

    assert estimate_prices(np.r_[1:20, 20:105:5]).step == 1
    assert not estimate_prices(np.union1d(np.r_[2:60:2], np.r_[5:60:5])).has_uneven_steps
