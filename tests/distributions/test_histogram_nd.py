"""Histograms in several dimensions."""

import functools
import pickle

import numpy as np
import pytest
from scipy import stats

import l1density as ld
import reference
from l1density import HistogramND


def make_random_histogram(rng, dimension):
    edges = [
        np.sort(rng.choice(24, rng.integers(2, 7), replace=False)) / 8 for _ in range(dimension)
    ]
    shape = [axis.size - 1 for axis in edges]
    return HistogramND(rng.random(shape) + (rng.random(shape) < 0.5), edges)


def refine_histograms(histograms):
    """Return the heights on the grid of step 1/8, its cell centers, and its cell volume."""
    dimension = len(histograms[0].edges)
    centers = np.stack(np.meshgrid(*[(np.arange(24) + 0.5) / 8] * dimension), -1).reshape(
        -1, dimension
    )
    heights = []
    for histogram in histograms:
        volumes = functools.reduce(np.multiply.outer, map(np.diff, histogram.edges))
        padded = np.pad(histogram.masses / volumes, 1)
        heights.append(padded[tuple(map(np.searchsorted, histogram.edges, centers.T, strict=True))])
    return np.array(heights), centers, 8.0**-dimension


@pytest.mark.parametrize("dimension", [1, 2, 3])
def test_distances_match_a_common_refinement(rng, instruction_set, dimension):
    family = [make_random_histogram(rng, dimension) for _ in range(8)]
    heights, centers, volume = refine_histograms(family)
    assert family[0].pdf(centers) == pytest.approx(heights[0])
    differences = np.abs(heights[:, None] - heights)
    matrices = {
        "l1": differences.sum(-1) * volume,
        "l2": np.sqrt((differences**2).sum(-1) * volume),
    }
    for metric, matrix in (matrices | {"tv": matrices["l1"] / 2}).items():
        assert ld.cdist(family, family, metric=metric) == pytest.approx(matrix, rel=1e-12, abs=0)
        assert ld.pdist(family, metric=metric, eps=0.1) == pytest.approx(
            matrix[np.triu_indices(8, 1)]
        )
        assert ld.distance(*family[:2], metric=metric) == pytest.approx(matrix[0, 1])
        assert ld.nearest(family, metric=metric)[1][:, 0] == pytest.approx(np.sort(matrix)[:, 1])


def test_distance_accepts_one_dimensional_histograms():
    assert ld.distance(np.histogram([0.5], [0, 1]), np.histogram([1], [0.5, 2.5])) == 1.5


@pytest.mark.parametrize("unit", [1, 1e-10])
def test_distances_accept_numpy_histogram_results(rng, unit):
    edges = [unit * np.array([-9, -1, 0, 0.3, 9]), unit * np.array([-9, 0, 1, 9])]
    samples = [unit * rng.normal(shift, size=(500, 2)) for shift in (0, 0.5, 1)]
    counts = [np.histogramdd(x, edges) for x in samples]
    expected = ld.pdist([each.ravel() for each, _ in counts])
    for family in (
        counts,
        [np.histogramdd(x, edges, density=True) for x in samples],
        [np.histogram2d(*x.T, edges) for x in samples],
        [pickle.loads(pickle.dumps(HistogramND(*each))) for each in counts],
    ):
        assert ld.pdist(family) == pytest.approx(expected)
        assert ld.distance(family[0], family[1]) == pytest.approx(expected[0])


@pytest.mark.parametrize("method", list(reference.RULES))
@pytest.mark.parametrize("is_shared", [False, True])
def test_selection_matches_selection_among_rows(rng, method, is_shared):
    for seed in range(15):
        family = [make_random_histogram(rng, 2) for _ in range(6)]
        if is_shared:
            family = [HistogramND(rng.random(family[0].shape), family[0].edges) for _ in family]
        heights, centers, _ = refine_histograms(family)
        x = np.r_[family[2].rvs(300, seed), rng.uniform(0, 3, (60, 2))]
        cells = np.abs(x[:, None] - centers).sum(axis=-1).argmin(axis=1)
        result, expected = (
            ld.select(family, x, method=method),
            ld.select(heights, cells, method=method),
        )
        assert (result.index, result.slack, result.tied) == (
            expected.index,
            expected.slack,
            expected.tied,
        )


def test_selection_among_numpy_histograms(rng):
    distributions = {
        rho: stats.multivariate_normal([0, 0], [[1, rho], [rho, 1]]) for rho in (-0.7, 0, 0.7)
    }
    family = {
        rho: np.histogramdd(distribution.rvs(50_000, rng), 25)
        for rho, distribution in distributions.items()
    }
    x = distributions[0.7].rvs(500, rng)
    result = ld.select(family, x)
    assert (result.name, result.fits, result.ruled_out) == (0.7, True, [-0.7, 0])
    assert result.best is family[0.7]
    assert ld.select(family, x + 2).fits is False
    assert ld.Family(family).select_many([x, x * [1, -1]]).names == [0.7, -0.7]
    assert ld.select([distributions[0], family[0.7], distributions[-0.7]], x).index == 1


@pytest.mark.parametrize(("metric", "distribution"), [("l1", stats.cauchy), ("l2", stats.norm)])
@pytest.mark.parametrize("dimension", [2, 3])
def test_sketch_differences_have_the_stable_distribution(rng, dimension, metric, distribution):
    family = [make_random_histogram(rng, dimension) for _ in range(5)]
    family.append(HistogramND(np.ones([1] * dimension), [[1, 1 + 1e-12]] * dimension))
    values = ld.sketch(family, size=10_000, metric=metric).values
    for (i, j), exact in zip(
        np.transpose(np.triu_indices(6, 1)), ld.pdist(family, metric=metric), strict=True
    ):
        assert stats.kstest((values[i] - values[j]) / exact, distribution.cdf).pvalue > 1e-4


def test_separate_sketches_on_one_grid_are_comparable(rng):
    family, fine = [make_random_histogram(rng, 2) for _ in range(4)], [np.arange(25) / 8] * 2
    first, second = ld.sketch(family[:2], grid=fine), ld.sketch(family[2:], grid=fine)
    assert first.cdist(second) == pytest.approx(ld.cdist(family[:2], family[2:]), rel=0.1)
    assert not first.projection_errors.any()
    corner = HistogramND([[1, 0], [0, 0]], [[0, 1, 2]] * 2)
    for grid, error in ([[0, 2], [0, 2]], 1.5), ([[0.5, 1], [0, 1]], 0), ([[5, 6], [0, 1]], 0):
        assert ld.sketch([corner], grid=grid).projection_errors == pytest.approx([error])


def test_invalid_input_is_rejected(rng):
    uniform = HistogramND([[1]], [[0, 1], [0, 1]])
    fine = [HistogramND(np.ones([9] * 4), np.sort(rng.random((4, 10)))) for _ in range(20)]
    for call, message in [
        (lambda: HistogramND([[1, 2]], [[0, 1], [0, 1]]), r"shape \(1, 1\), but got \(1, 2\)"),
        (lambda: HistogramND([[-1]], uniform.edges), "non-negative"),
        (lambda: HistogramND([[1]], [[0, 1], [1, 0]]), r"edges\[1\] must increase"),
        (lambda: HistogramND([[1]], [[0, 1e-90]] * 2), "volume of each bin"),
        (lambda: ld.distance(uniform, fine[0]), "dimensions, but have 2 and 4"),
        (lambda: ld.sketch([uniform], grid=[[0, 1]]), "same number of dimensions"),
        (lambda: HistogramND([[[1]]], [[0, 1e-160], [0, 1e-160], [0, 1e280]]), "first axes"),
        (lambda: ld.pdist([(np.ones((2, 1)), [[0, 0.25, 1], [0, 1]])]), "counts or heights"),
        (lambda: ld.sketch(fine), "union of the grids may have at most 268435456 cells"),
        (lambda: ld.select([uniform], np.zeros((5, 3))), "a row of 2"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    with pytest.raises(TypeError, match="do not mix"):
        ld.pdist([uniform, stats.norm()])
