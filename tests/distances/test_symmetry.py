"""`cdist` of equal inputs is exactly symmetric, with a zero diagonal."""

import copy

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial import distance

import l1density as ld
from builders import make_arbitrary_density, make_random_density
from l1density import _core

BUILDERS = {
    "float64": lambda rng, count: rng.dirichlet(np.ones(37), count),
    "float32": lambda rng, count: rng.dirichlet(np.ones(37), count).astype(np.float32),
    "short rows": lambda rng, count: rng.dirichlet(np.ones(3), count),
    "counts": lambda rng, count: rng.integers(1, 99, (count, 37)),
    "sparse": lambda rng, count: sparse.csr_array(rng.integers(3, size=(count, 37))),
    "densities": lambda rng, count: [make_arbitrary_density(rng) for _ in range(count)],
    "shared bins": lambda rng, count: [
        ld.Density.from_histogram(rng.random(37), np.arange(38) / 7) for _ in range(count)
    ],
    "histograms": lambda rng, count: [
        ld.HistogramND(rng.random((3, 3)), np.sort(rng.random((2, 4)))) for _ in range(count)
    ],
    "shared grid": lambda rng, count: [
        ld.HistogramND(rng.random((6, 6)), [np.arange(7) / 7] * 2) for _ in range(count)
    ],
    "sketch": lambda rng, count: ld.sketch(rng.random((count, 9)), size=50),
}


def test_cdist_of_identical_inputs_is_symmetric():
    rows = np.random.default_rng(0).dirichlet(np.ones(37), 300)
    assert distance.squareform(ld.cdist(rows, rows)).size == 300 * 299 // 2


@pytest.mark.parametrize("count", [1, 2, 5, 6, 70])
@pytest.mark.parametrize("kind", BUILDERS)
def test_cdist_of_equal_inputs_equals_pdist(rng, kind, count):
    items = BUILDERS[kind](rng, count)
    expected = distance.squareform(ld.pdist(items))
    for other in items, copy.deepcopy(items):
        out = np.full((count, count), np.nan)
        np.testing.assert_array_equal(ld.cdist(items, other, out=out), expected)


@pytest.mark.parametrize("metric", ["l1", "tv", "l2"])
@pytest.mark.parametrize("cell_count", [3, 31, 32, 200])
@pytest.mark.parametrize("count", [31, 33, 512, 513, 1100])
def test_symmetric_matrix_spans_several_strips(rng, count, cell_count, metric):
    rows = rng.dirichlet(np.ones(cell_count), count)
    expected = distance.squareform(ld.pdist(rows, metric=metric))
    np.testing.assert_array_equal(ld.cdist(rows, rows, metric=metric, workers=3), expected)


@pytest.mark.parametrize("method", [_core.DistanceMethod.projection, _core.DistanceMethod.sketch])
@pytest.mark.parametrize("kind", ["rows", "densities"])
def test_approximate_cdist_of_equal_inputs_is_symmetric(rng, kind, method):
    items = rng.dirichlet(np.ones(50), 40).repeat(4, axis=1)
    if kind == "densities":
        items = [make_random_density(rng, 1)._native for _ in items]
    arguments = _core.Metric.l1, _core.Accuracy(0.4, 0.01, 0, method), 1
    matrix, actual_method = _core.distances(items, copy.deepcopy(items), *arguments)
    assert actual_method == method
    expected = _core.distances(items, None, *arguments)[0]
    np.testing.assert_array_equal(matrix.reshape(40, 40), distance.squareform(expected))


def test_negative_zero_equals_zero(rng):
    rows = rng.dirichlet(np.ones(40), 100) * (np.arange(40) > 0)
    matrix = ld.cdist(rows, np.where(rows == 0, -0.0, rows))
    np.testing.assert_array_equal(matrix, matrix.T)


@pytest.mark.parametrize("kind", ["float64", "densities", "histograms", "sketch"])
def test_inputs_that_differ_in_the_last_item_are_not_mirrored(rng, kind):
    items = BUILDERS[kind](rng, 21)
    indices = [*range(19), 20]
    other = [items[k] for k in indices] if isinstance(items, list) else items[indices]
    expected = distance.squareform(ld.pdist(items))[:20, indices]
    np.testing.assert_allclose(ld.cdist(items[:20], other), expected, atol=1e-12)
