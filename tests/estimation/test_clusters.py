"""Samples with many distant clusters, or with a range of many orders of magnitude."""

import subprocess
import sys

import numpy as np
import pytest
from scipy import stats

import l1density as ld
from builders import assert_valid_density
from l1density import _core
from l1density._estimation import subsampling
from l1density._samples.binned_sample import MAX_SORTED_SIZE

ESTIMATORS = [ld.estimate, ld.kde, ld.histogram]
UNIT_COUNTS = np.empty(0)


def sample_clusters(rng, centres, cluster_size):
    """Return `cluster_size` values from a unit normal distribution at each of `centres`."""
    return (rng.normal(size=(cluster_size, centres.size)) + centres).ravel()


def compute_cluster_error(density, centres):
    """Return the L1 distance from the distribution of `sample_clusters`, on bins of width 0.25."""
    offsets = np.arange(-4, 4.1, 0.25)
    masses = np.diff(density.cdf(centres[:, None] + offsets))
    return 2 * np.maximum(np.diff(stats.norm.cdf(offsets)) / centres.size - masses, 0).sum()


def test_distant_modes_keep_bandwidth(rng):
    assert 0.3 < ld.kde(sample_clusters(rng, 1000 * np.arange(50), 10)).bandwidth < 1.5


def test_cluster_limit_keeps_mass_near_observations(rng):
    """The search for separating gaps examines only 511 of them."""
    centres = 1000 * np.arange(520)
    density = ld.estimate(sample_clusters(rng, centres, 40))
    assert density.blend.clusters == 520
    assert (density.cdf(centres + 10) - density.cdf(centres - 10)).sum() > 0.99


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize(
    ("cluster_count", "cluster_size", "spacing", "max_error"),
    [
        (10, 3, 1e3, 1.1),
        (40, 3, 1e3, 1.1),
        (2000, 10, 1e3, 0.65),
        (200, 300, 1e9, 0.22),
        (600, 30, 12, 0.45),
    ],
)
def test_many_clusters_are_resolved(
    rng, estimator, cluster_count, cluster_size, spacing, max_error
):
    centres = spacing * np.arange(cluster_count)
    density = estimator(sample_clusters(rng, centres, cluster_size))
    assert compute_cluster_error(density, centres) < max_error


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_irregularly_spaced_clusters_are_resolved(rng, estimator):
    centres = np.cumsum(10 + rng.exponential(1000, 700))
    density = estimator(rng.choice(centres, 14_000) + rng.normal(size=14_000))
    assert compute_cluster_error(density, centres) < 0.6


def sample_replicates(rng, draw_count, replicate_counts, error_scale):
    """Return noisy measurements of `draw_count` draws from the standard normal distribution."""
    x = rng.normal(size=draw_count).repeat(replicate_counts)
    return x + rng.normal(0, error_scale, x.size)


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize(
    ("draw_count", "replicate_count", "error_scale"),
    [
        (15, 3, 1e-5),
        (60, 2, 1e-5),
        (60, 3, 5e-3),
        (60, 3, 1e-9),
        (60, 8, 1e-3),
        (60, 8, 1e-9),
        (30, 20, 1e-5),
        (1000, 6, 1e-6),
    ],
)
def test_replicates_give_the_error_of_their_draws(
    rng, estimator, draw_count, replicate_count, error_scale
):
    samples = [sample_replicates(rng, draw_count, replicate_count, error_scale) for _ in range(5)]
    truth = ld.Density.from_scipy(stats.norm())
    errors = [ld.distance(estimator(x), truth) for x in samples]
    draw_errors = [ld.distance(estimator(x[::replicate_count]), truth) for x in samples]
    assert np.mean(errors) < 1.3 * np.mean(draw_errors)


@pytest.mark.parametrize("replicate_count", [2, 3, 6, 24])
def test_replicate_count_is_reported_as_copies(rng, replicate_count):
    x = sample_replicates(rng, 80, replicate_count, 1e-5)
    for sample in x, x.round(5), np.exp(3 * x):
        assert ld.estimate(sample).blend.copies == replicate_count


def test_rounded_replicates_are_not_clusters():
    for seed in range(40):
        x = sample_replicates(np.random.default_rng(seed), 60, 3, 0.005).round(3)
        assert ld.estimate(x).blend.clusters < 10


def test_rounded_independent_values_have_no_replicates(rng):
    for size in [30, 100, 300, 1000] * 15:
        for decimals in 1, 2, 3:
            assert ld.estimate(rng.lognormal(size=size).round(decimals)).blend.copies == 1


def test_unequal_replicate_counts_are_smoothed(rng):
    for counts in rng.integers(2, 7, 200), rng.binomial(10, 0.95, 200):
        assert (
            ld.distance(ld.estimate(sample_replicates(rng, 200, counts, 1e-6)), stats.norm()) < 0.25
        )


def test_large_sample_of_replicates_is_smoothed(rng):
    x = sample_replicates(rng, MAX_SORTED_SIZE // 2, 3, 1e-9)
    assert ld.distance(ld.estimate(x), stats.norm()) < 0.02


def test_declared_independence_keeps_replicates_as_clusters(rng):
    assert ld.estimate(sample_replicates(rng, 60, 8, 1e-9), copies=1).blend.clusters >= 60


def test_replicated_outliers_do_not_reduce_the_sample_size(rng):
    outliers = 100 * sample_replicates(rng, 100, 3, 1e-6)
    assert ld.estimate(np.r_[rng.normal(size=20_000), outliers]).blend.copies == 1


@pytest.mark.parametrize("distribution", [stats.uniform(), stats.cauchy(), stats.lognorm(5)])
def test_independent_values_have_no_replicates(rng, distribution):
    for size in [10, 20, 50, 200] * 25 + [5000] * 3:
        assert ld.estimate(distribution.rvs(size, random_state=rng)).blend.copies == 1


def test_small_clusters_do_not_split_a_continuous_component(rng):
    centres = 100 + 100 * np.arange(600)
    density = ld.estimate(np.r_[rng.normal(size=6000), sample_clusters(rng, centres, 10)])
    x = np.linspace(-2, 2, 401)
    np.testing.assert_allclose(2 * density.pdf(x), stats.norm.pdf(x), rtol=0.1)
    assert (density.cdf(centres + 5) - density.cdf(centres - 5)).sum() > 0.48


@pytest.mark.parametrize("distribution", [stats.uniform(), stats.cauchy(), stats.lognorm(5)])
@pytest.mark.parametrize("repeat_count", [1, 5])
def test_continuous_sample_has_no_clusters(rng, distribution, repeat_count):
    for size in [40] * 50 + [1000] * 10 + [50_000]:
        x = np.sort(distribution.rvs(size, random_state=rng)).repeat(repeat_count)
        assert _core.estimate_cluster_size(x, UNIT_COUNTS) == x.size


def test_cluster_size_counts_observations_and_ignores_outliers(rng):
    x = np.sort(np.r_[sample_clusters(rng, 1000 * np.arange(30), 8), -1e15, 1e12])
    assert _core.estimate_cluster_size(x, UNIT_COUNTS) == 8
    assert _core.estimate_cluster_size(x, np.full(x.size, 3.0)) == 24


@pytest.mark.parametrize("estimator", [ld.kde, ld.histogram])
def test_subsampled_search_matches_full_search(rng, monkeypatch, estimator):
    x = sample_clusters(rng, 1000 * np.arange(1500), 12)
    subsampled = estimator(x).search
    monkeypatch.setattr(subsampling, "RETAINED_GROUP_COUNT", x.size)
    expected = estimator(x).search
    assert subsampled.widths == expected.widths
    assert abs(subsampled.index - expected.index) <= 1


@pytest.mark.parametrize(("size", "max_error"), [(100, 0.4), (300, 0.25), (10_000, 0.05)])
def test_estimate_fits_wide_range(rng, size, max_error):
    density = ld.estimate(10 ** -rng.uniform(0, 100, size))
    masses = np.diff(density.cdf(np.logspace(-100, 0, 1001)))
    assert 2 * np.maximum(1e-3 - masses, 0).sum() < max_error


@pytest.mark.parametrize("estimator", [ld.kde, ld.histogram])
def test_fixed_width_keeps_upper_quantiles_on_wide_range(rng, estimator):
    x = 10 ** -rng.uniform(0, 100, 10_000)
    density = estimator(x)
    assert_valid_density(density)
    for threshold in 1e-30, 1e-10:
        assert density.cdf(threshold) == pytest.approx(np.mean(x <= threshold), abs=1e-9)


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
def test_kde_memory_is_bounded_on_wide_range():
    script = (
        "import re, numpy as np, l1density as ld\n"
        "def get_peak_kb():\n"
        "    return int(re.search(r'VmHWM:\\s*(\\d+)', open('/proc/self/status').read())[1])\n"
        "x = 10 ** -np.random.default_rng(0).uniform(0, 100, 10_000)\n"
        "initial_kb = get_peak_kb()\n"
        "ld.kde(x, workers=1)\n"
        "print(get_peak_kb() - initial_kb)"
    )
    growth_kb = int(subprocess.check_output([sys.executable, "-c", script], timeout=60))
    assert growth_kb < 40_000


@pytest.mark.parametrize(("cluster_count", "cluster_size"), [(14_000, 10), (5000, 40)])
def test_large_sample_is_not_binned_across_clusters(rng, cluster_count, cluster_size):
    centres = 1000 * np.arange(cluster_count)
    x = sample_clusters(rng, centres, cluster_size)
    assert x.size > MAX_SORTED_SIZE
    assert compute_cluster_error(ld.kde(x), centres) < 0.35
