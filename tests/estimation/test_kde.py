"""Kernel density estimates."""

import pickle

import numpy as np
import pytest
from scipy import stats

import l1density as ld
import reference
from bench.datasets import testbed
from builders import assert_valid_density
from l1density import _core

COMPACT_KERNELS = ["uniform", "triangular", "epanechnikov"]


@pytest.mark.parametrize("kernel", COMPACT_KERNELS)
@pytest.mark.parametrize("bandwidth", [1e-3, 0.3, 50])
@pytest.mark.parametrize("size", [1, 2, 300])
def test_exact_estimates_equal_the_sum_of_kernels(rng, kernel, bandwidth, size):
    sample = rng.standard_t(2, size)
    f = ld.kde(sample, bandwidth, kernel=kernel, tol=0)
    x = rng.choice(sample, 500) + bandwidth * rng.uniform(-3, 3, 500)
    expected = reference.evaluate_kde(sample, bandwidth, kernel, x)
    np.testing.assert_allclose(f.pdf(x), expected, atol=1e-10 * expected.max(), rtol=0)
    assert f.degree == COMPACT_KERNELS.index(kernel)
    assert f.breaks.size <= 3 * size
    assert f.var() == pytest.approx(sample.var() + bandwidth**2, rel=1e-9)


@pytest.mark.parametrize("kernel", COMPACT_KERNELS)
def test_repeated_values_can_be_treated_as_exact(kernel):
    sample, x = np.repeat([0.0, 1, 2, 3], [50, 2, 3, 1]), np.linspace(-2, 5, 70) + 0.013
    f = ld.kde(sample, 0.5, kernel=kernel, tol=0, step=0, atoms=None, bounds=(-np.inf, None))
    np.testing.assert_allclose(f.pdf(x), reference.evaluate_kde(sample, 0.5, kernel, x), atol=1e-14)


def make_worst_case_pairs(rng, kernel, tol):
    """Return pairs of values whose spacings bracket the merge width, where the error is largest."""
    width = tol if kernel == "uniform" else tol**0.5
    return [np.array([0, width * factor]) for factor in np.geomspace(0.5, 6, 40)]


@pytest.mark.parametrize("kernel", COMPACT_KERNELS)
@pytest.mark.parametrize("tol", [1e-2, 1e-4, 1e-7])
def test_binned_estimates_are_within_the_tolerance(rng, kernel, tol):
    large_sample = rng.standard_cauchy(20_000) * 5
    errors = [
        ld.distance(ld.kde(x, 1, kernel=kernel, tol=tol), ld.kde(x, 1, kernel=kernel, tol=0))
        for x in [large_sample, *make_worst_case_pairs(rng, kernel, tol)]
    ]
    assert tol / 2 < max(errors) <= tol


@pytest.mark.parametrize("kernel", COMPACT_KERNELS)
def test_batched_estimates_are_within_the_tolerance(rng, kernel):
    sample, bandwidths = np.sort(rng.normal(size=5000)), np.geomspace(0.003, 1, 6)

    def build_estimates(tol):
        return _core.compute_kernel_estimates(
            sample, np.empty(0), [(h, tol) for h in bandwidths], _core.Kernel[kernel], 0
        )

    for f, exact in zip(build_estimates(0.01), build_estimates(0), strict=True):
        assert _core.distance(f, exact, _core.Metric.l1) <= 0.01


def test_binning_keeps_large_estimates_small(rng):
    assert ld.kde(rng.normal(size=300_000), 0.1).breaks.size < 10_000


@pytest.mark.parametrize("tol", [0.3, 1e-2, 1e-4, 1e-8, 1e-12])
def test_gaussian_estimates_are_within_the_tolerance(rng, tol):
    for sample in [rng.normal(size=40) * 8, *make_worst_case_pairs(rng, "gaussian", tol)[::3]]:
        f = ld.kde(sample, 1, kernel="gaussian", tol=tol)
        x, spacing = np.linspace(sample.min() - 9, sample.max() + 9, 40_001, retstep=True)
        absolute_errors = np.abs(f.pdf(x) - reference.evaluate_kde(sample, 1, "gaussian", x))
        assert absolute_errors.sum() * spacing <= tol


@pytest.mark.parametrize("kernel", reference.KERNELS)
def test_distant_outliers_keep_their_mass(rng, kernel):
    f = ld.kde(np.r_[-1e200, 1e17, 1e17 + 16, 1e12, rng.normal(size=96)], 0.1, kernel=kernel)
    assert_valid_density(f)
    np.testing.assert_allclose(f.cdf([-1e100, 1e6, 1e15]), [0.01, 0.97, 0.98], atol=1e-14)


@pytest.mark.parametrize("kernel", reference.KERNELS)
@pytest.mark.parametrize("folds", [1, 5])
def test_selected_bandwidth_is_near_optimal(rng, kernel, folds):
    truth = testbed.MARRON_WAND[
        9
    ]  # The claw density, which normal-reference bandwidths oversmooth.
    x = truth.sample(rng, 3000)
    f = ld.kde(x, kernel=kernel, folds=folds)
    min_error = min(
        testbed.compute_l1_error(truth, ld.kde(x, h, kernel=kernel).cdf) for h in f.search.widths
    )
    assert testbed.compute_l1_error(truth, f.cdf) < 1.5 * min_error
    assert (f.search.folds, f.search.tests) == (folds, len(f.search.widths) - 1)


def test_testbed_error_is_bounded(rng):
    errors = [
        np.mean([testbed.compute_l1_error(d, ld.kde(d.sample(rng, 200)).cdf) for _ in range(4)])
        for d in testbed.BERLINET_DEVROYE[:20]
    ]
    assert stats.gmean(errors) < 0.27


def test_five_folds_refit_on_all_the_data(rng):
    x = rng.normal(size=500)
    f = ld.kde(x)
    assert f.bandwidth == pytest.approx(f.search.widths[f.search.index] * 0.8**0.2)
    assert ld.distance(f, ld.kde(x, f.bandwidth)) == 0
    assert f.search.slack is None
    assert "none is proved" in f.summary()


def test_single_split_returns_training_fit_with_bound(rng):
    f = ld.kde(rng.normal(size=2000), folds=1, kernel="uniform", tol=0)
    count = len(f.search.widths)
    assert (f.search.held_out, f.breaks.size) == (500, 2 * 1500)
    assert f.bandwidth == f.search.widths[f.search.index]
    assert f.search.slack == pytest.approx(np.sqrt(2 * np.log(count * (count - 1) / 0.05) / 500))
    assert "3 times the best" in " ".join(f.summary().split())


def test_pickle_round_trip_preserves_estimate(rng):
    f = ld.kde(rng.normal(size=100).round(1))
    restored = pickle.loads(pickle.dumps(f))
    assert (type(restored), restored.summary(), ld.distance(f, restored)) == (
        ld.Estimate,
        f.summary(),
        0,
    )


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"bandwidth": 0}, ValueError, "^bandwidth must .* but is 0"),
        ({"bandwidth": np.nan}, ValueError, "but is nan"),
        ({"bandwidth": "scott"}, ValueError, "but is 'scott'"),
        ({"bandwidth": [1]}, TypeError, r"but is \[1\]"),
        ({"kernel": "box"}, ValueError, "but is 'box'"),
        ({"tol": -1}, ValueError, "but is -1"),
        ({"kernel": "gaussian", "tol": 0}, ValueError, "needs tol >= 1e-12"),
        ({"folds": 0}, ValueError, "but is 0"),
        ({"folds": 1000}, ValueError, "but is 1000"),
        ({"seed": 0.5}, TypeError, "but is 0.5"),
    ],
)
def test_invalid_arguments_raise(options, error, message):
    for sample in [1.0, 2, 4], [1.0]:
        with pytest.raises(error, match=message):
            ld.kde(sample, **options)
