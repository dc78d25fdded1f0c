"""Distances with `eps`, by every method, and nearest neighbors."""

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import squareform

import l1density as ld
from builders import (
    make_arbitrary_density,
    make_binned_normal,
    make_count_rows,
    make_random_density,
)
from l1density import Density, _core
from l1density._distributions.collection import read_collection

DistanceMethod = _core.DistanceMethod


def compute_by_method(method, a, b=None, *, metric="l1", eps=0.1, workers=0):
    first, second = (None if x is None else read_collection("", x, 0).native for x in (a, b))
    accuracy = _core.Accuracy(eps, 0.001, 0, method)
    return _core.distances(first, second, _core.Metric[metric], accuracy, workers)


def assert_within(estimates, exact, eps):
    assert (np.abs(estimates - exact) <= eps * exact).all()


def make_smooth_densities(rng, count, pieces=300, spread=1.0, offset=0.0):
    edges = np.sort(rng.uniform(-6, 6, (count, pieces + 1))) + offset
    return [make_binned_normal(offset + spread * rng.normal() / 2, 1, values) for values in edges]


def perturb_density(f, weight):
    return Density.mixture([f, Density.from_histogram([1], [0, 1])], [1, weight])


def generate_collections(rng):
    base = make_smooth_densities(rng, 150)
    yield "smooth", base
    yield "far from zero", make_smooth_densities(rng, 40, offset=1e9)
    yield (
        "a few rough",
        [*base[:70], *(make_random_density(rng, 1, 900) for _ in range(3)), *base[70:]],
    )
    yield (
        "duplicates and near duplicates",
        [*base[:30], *base[:5], *(perturb_density(base[0], 10.0**-k) for k in range(14))],
    )
    yield "clusters", [perturb_density(base[k % 3], 1e-4 * k) for k in range(200)]
    yield "every degree", [make_random_density(rng, k % 4, 5) for k in range(30)]
    yield (
        "every scale",
        [Density.from_points(np.arange(3) * 10.0**k, [1, 2, 0]) for k in range(-200, 200, 9)],
    )
    curves = np.exp(-((np.linspace(-5, 5, 700) - rng.normal(size=(160, 1))) ** 2) / 2)
    yield "rows", np.r_[curves, curves[:2], rng.random((2, 700))]
    yield "float32 rows", curves.astype("f4")
    yield "sparse rows", sparse.csr_array(curves * (curves > 0.1))


@pytest.mark.parametrize("metric", ["l1", "tv", "l2"])
@pytest.mark.parametrize(
    ("method", "eps"),
    [
        (DistanceMethod.projection, 0.05),
        (DistanceMethod.projection, 0.5),
        (DistanceMethod.sketch, 0.4),
    ],
)
def test_every_distance_is_within_eps_for_each_method(rng, method, eps, metric):
    for name, collection in generate_collections(rng):
        exact = ld.pdist(collection, metric=metric)
        estimates, actual_method = compute_by_method(method, collection, metric=metric, eps=eps)
        assert actual_method == method
        assert_within(estimates, exact, eps)
        assert name != "smooth" or (estimates != exact).mean() > 0.5
        matrix, _ = compute_by_method(
            method, collection[:11], collection[3:], metric=metric, eps=eps
        )
        assert_within(matrix, squareform(exact)[:11, 3:].ravel(), eps)


@pytest.mark.parametrize("method", [DistanceMethod.projection, DistanceMethod.sketch])
def test_atoms(rng, method):
    many_atoms = [Density.from_pmf(rng.normal(size=3000), np.ones(3000)) for _ in range(9)]
    for collection in (
        [make_arbitrary_density(rng) for _ in range(40)],
        many_atoms,
        [Density.from_pmf([1], [1])] * 9,
    ):
        assert_within(compute_by_method(method, collection, eps=0.3)[0], ld.pdist(collection), 0.3)
        with pytest.raises(ValueError, match="undefined with point masses"):
            compute_by_method(method, collection, metric="l2")


def test_the_fastest_method_is_chosen(rng):
    large = make_smooth_densities(rng, 700, 2000)
    estimates, method = compute_by_method(DistanceMethod.automatic, large, workers=1)
    assert method == DistanceMethod.projection
    assert estimates.tolist() == ld.pdist(large, eps=0.1, workers=3).tolist()
    assert_within(estimates, ld.pdist(large), 0.1)
    rough = [make_random_density(rng, 0, 2000) for _ in range(300)]
    heights = rng.random(2000) + rng.random((1000, 2000)) / 100  # Rough, and nearly equal.
    same_grid = [Density.from_points(np.arange(2000), values) for values in heights]
    assert compute_by_method(DistanceMethod.automatic, large[:20])[1] == DistanceMethod.exact
    assert compute_by_method(DistanceMethod.automatic, rough)[1] == DistanceMethod.exact
    assert (
        compute_by_method(DistanceMethod.automatic, same_grid, eps=0.4)[1] == DistanceMethod.sketch
    )

    assert ld.Family(large[:20], eps=0.1).select([0.0]).guarantee[0] == 3
    result = ld.Family(large, eps=0.1).select(large[5].rvs(10**5, 0))
    assert result.guarantee[0] == pytest.approx(1 + 2 * 1.1 / 0.9)
    assert ld.distance(result.best, large[5]) <= result.guarantee[1]
    sketched = ld.Family(same_grid, eps=0.4)
    assert sketched.select([0.5]).slack > ld.select(same_grid, [0.5]).slack
    with pytest.raises(ValueError, match="delta must exceed"):
        sketched.select([0.5], delta=1e-7)


def test_loss_weight_on_sketched_distances_keeps_its_bound(rng):
    eps, ratio = 0.25, 1.25 / 0.75
    for seed in range(200):
        counts, truth = make_count_rows(rng, 10, 6), make_count_rows(rng, 1, 6)[0]
        distances = ld.sketch(counts, eps=eps, delta=1e-4, seed=seed).pdist()
        assert_within(distances, ld.pdist(counts), eps)
        result = ld.Family(counts, distances=distances, eps=eps).select(range(6), counts=truth)
        errors = np.abs(counts - truth).sum(axis=1)
        assert errors[result.index] <= (1 + 2 * ratio) * errors.min()  # Δ is 0 here.


@pytest.mark.parametrize(("count", "k"), [(2, 1), (40, 39), (300, 5), (4200, 3)])
def test_nearest_matches_sorting_the_matrix(rng, count, k):
    rows = make_count_rows(rng, count, 5)
    matrix = squareform(ld.pdist(rows, metric="tv"))
    np.fill_diagonal(matrix, np.inf)
    expected = np.argsort(matrix, axis=1, kind="stable")[:, :k]
    indices, distances = ld.nearest(rows, k, metric="tv")
    np.testing.assert_array_equal(indices, expected)
    np.testing.assert_array_equal(distances, np.take_along_axis(matrix, expected, 1))


def test_approximate_neighbors_are_within_eps(rng):
    collection = make_smooth_densities(rng, 700, 1500, spread=3)
    matrix = squareform(ld.pdist(collection))
    indices, distances = ld.nearest(collection, 4, eps=0.2)
    assert_within(distances, np.take_along_axis(matrix, indices, 1), 0.2)
    assert_within(distances, np.sort(matrix, axis=1)[:, 1:5], 0.2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ld.nearest(np.eye(3), 3), "less than the 3 distributions, but is 3"),
        (lambda: ld.nearest(np.eye(3), 0), "at least 1"),
        (lambda: ld.pdist(np.eye(3), eps=1), "eps must be between"),
        (lambda: ld.cdist(np.eye(3), np.eye(3), eps=0.1, delta=0), "delta must be between"),
    ],
)
def test_invalid_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_tile_results_merge_into_the_local_neighbors(rng):
    rows, k = make_count_rows(rng, 12, 3) / 16, 9
    arguments = _core.Metric.l1, _core.Accuracy(0, 0.01, 0), 1
    heaps = _core.NeighborHeaps(len(rows), k)
    # Each of the last 8 rows has only 4 neighbors in the bipartite tile, and padding for the rest.
    heaps.merge_neighbors((0, 4), (4, 12), *_core.nearest(rows, 8, *arguments, 4))
    heaps.merge_neighbors((4, 12), (4, 12), *_core.nearest(rows[4:], 7, *arguments))
    heaps.merge_neighbors((0, 4), (0, 4), *_core.nearest(rows[:4], 3, *arguments))
    for actual, expected in zip(heaps.to_sorted_arrays(), ld.nearest(rows, k), strict=True):
        np.testing.assert_array_equal(actual, expected.ravel())
    with pytest.raises(ValueError, match="within 12 distributions, but spans 4 to 13"):
        heaps.merge_neighbors((0, 4), (4, 13), *ld.nearest(rows, k))
