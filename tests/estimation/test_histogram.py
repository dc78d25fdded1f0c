"""Histogram density estimates."""

import numpy as np
import pytest

import l1density as ld
from bench.datasets import testbed
from builders import assert_valid_density


@pytest.mark.parametrize("bins", [1, 13, [-9, -1, 0, 0.1, 9]])
def test_explicit_bins_match_numpy(rng, bins):
    x = rng.normal(size=500)
    heights, edges = np.histogram(x, bins, density=True)
    f = ld.histogram(x, bins)
    np.testing.assert_allclose(f.breaks, edges)
    np.testing.assert_allclose(f.coefficients[:, 0], heights)


@pytest.mark.parametrize("width", [1e-3, 0.25, 100])
def test_explicit_width_matches_numpy(rng, width):
    x = rng.normal(size=500)
    edges = x.min() + width * np.arange(np.ptp(x) // width + 2)
    f = ld.histogram(x, width=width)
    assert ld.distance(f, ld.Density.from_histogram(*np.histogram(x, edges))) < 1e-11
    assert f.breaks.size <= 2 * x.size
    assert (f.width, f.bandwidth, f.search) == (width, None, None)


def test_last_bin_is_closed():
    assert ld.histogram([0, 0.5, 1, 2], width=1).coefficients.tolist() == [[0.5], [0.5]]
    assert ld.histogram([0, 2], width=1).breaks.tolist() == [0, 1, 2]


def test_distant_outliers_keep_their_mass(rng):
    f = ld.histogram(np.r_[-1e200, -1e17, 1e12, 1e17, rng.normal(size=96)])
    assert_valid_density(f)
    np.testing.assert_allclose(f.cdf([-1e100, -1e6, 1e6, 1e15]), [0.01, 0.02, 0.98, 0.99])
    assert 0.1 < f.width < 3


@pytest.mark.parametrize("folds", [1, 5])
def test_selected_width_is_near_optimal(rng, folds):
    truth = testbed.MARRON_WAND[6]
    x = truth.sample(rng, 3000)
    f = ld.histogram(x, folds=folds)
    min_error = min(
        testbed.compute_l1_error(truth, ld.histogram(x, width=w).cdf) for w in f.search.widths
    )
    assert testbed.compute_l1_error(truth, f.cdf) < 1.5 * min_error
    assert (f.search.slack is None) == (folds > 1)


def test_selected_edges_align_with_rounding_intervals(rng):
    cells = ld.histogram(rng.normal(size=2000).round(1)).breaks / 0.1 + 0.5
    np.testing.assert_allclose(cells, cells.round(), atol=1e-9)
    f = ld.histogram(np.tile(np.arange(10.0), 1000))
    np.testing.assert_allclose(np.diff(f.cdf(np.arange(11) - 0.5)), 0.1)


def test_explicit_bins_do_not_alias_with_rounding():
    x = np.tile(np.arange(10.0), 1000)
    np.testing.assert_allclose(ld.histogram(x, 4).coefficients, 0.1, rtol=1e-3)
    np.testing.assert_allclose(ld.histogram(x, [0, 4, 9], step=1).cdf(4), 0.45)


def test_explicit_edges_count_integers_as_numpy_does():
    f = ld.histogram([1, 2, 2, 3, 3, 3, 4, 4, 5] * 10, [1, 2, 3, 4, 5, 6])
    assert (f.step, f.coefficients[:, 0] * 9) == (0, pytest.approx([1, 2, 3, 2, 1]))


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"bins": 0}, ValueError, "but is 0"),
        ({"bins": 10**12}, ValueError, "but is 1,000,000,000,000"),
        ({"bins": 0.5}, TypeError, "but is 0.5"),
        ({"bins": "fd"}, ValueError, "but is 'fd'"),
        ({"bins": [0, 9, 5]}, ValueError, r"bins\[2\] = 5 follows 9"),
        ({"bins": [3, 1, 0]}, ValueError, "^bins must increase"),
        ({"bins": [0, 2, 2, 5]}, ValueError, "^bins must increase"),
        ({"bins": [0]}, ValueError, "^bins must have at least 2 edges, but has 1"),
        ({"bins": [0, np.inf]}, ValueError, r"bins\[1\] = inf"),
        ({"bins": [np.nan, 9]}, ValueError, r"bins\[0\] = nan"),
        ({"bins": [0, 3]}, ValueError, "x holds 4"),
        ({"width": -1}, ValueError, "^width must .* but is -1"),
        ({"bins": 3, "width": 1}, ValueError, "got both"),
    ],
)
def test_invalid_arguments_raise(options, error, message):
    with pytest.raises(error, match=message):
        ld.histogram([1, 2, 4], **options)


@pytest.mark.parametrize("decimals", [0, 12])
def test_selected_width_is_independent_of_the_unit(rng, decimals):
    for _ in range(40):
        x = rng.gamma(4, 12, 500).round(decimals)
        widths = [ld.histogram(x * scale).width / scale for scale in (1, 1000, 7.3)]
        assert widths == pytest.approx([widths[0]] * 3, rel=1e-6)
