"""`nearest` and `NeighborIndex` on a GPU equal brute force, ties included."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import l1density as ld
from gpu_inputs import TOLERANCES, draw_densities, draw_rows, draw_tied_rows, sort_neighbors

pytestmark = pytest.mark.usefixtures("gpu")


def find_neighbors_by_sorting(items, k, **options):
    matrix = ld.cdist(items, items, **options)
    np.fill_diagonal(matrix, np.inf)
    return sort_neighbors(matrix, k)


# The merge kernel holds 256 candidates, and moves 256 entries of a list at a time.
@pytest.mark.parametrize("dtype", TOLERANCES)
@pytest.mark.parametrize(
    ("count", "k"), [(2, 1), (255, 254), (256, 3), (257, 256), (300, 257), (1100, 10)]
)
def test_nearest_rows_with_ties(rng, count, k, dtype):
    rows = draw_tied_rows(rng, count, dtype)
    np.testing.assert_equal(ld.nearest(rows, k, device="cuda"), find_neighbors_by_sorting(rows, k))


def test_sorted_rows_overflow_the_candidates():
    first_masses = np.arange(1, 2048) / 2048
    rows = np.column_stack([first_masses, 1 - first_masses])
    np.testing.assert_equal(ld.nearest(rows, 5, device="cuda"), find_neighbors_by_sorting(rows, 5))
    neighbors = ld.NeighborIndex(rows, device="cuda").query(rows[-3:], 300)
    np.testing.assert_equal(neighbors, sort_neighbors(ld.cdist(rows[-3:], rows), 300))


def test_nearest_equals_the_sorted_matrix_of_every_kind(rng):
    rows = draw_rows(rng, 150, 10)
    for items, metric in (
        (rows, "l2"),
        (draw_densities(rng, 150, 1, 5, has_atoms=True), "tv"),
        (ld.sketch(rows, size=21), None),
        (ld.sketch(rows, size=21, estimator="median"), None),
    ):
        expected = find_neighbors_by_sorting(items, 4, metric=metric, device="cuda")
        np.testing.assert_equal(ld.nearest(items, 4, metric=metric, device="cuda"), expected)


@pytest.mark.parametrize(("query_count", "count", "k"), [(1, 1, 1), (1, 40000, 7), (450, 400, 20)])
def test_index_of_rows(rng, query_count, count, k):
    reference, queries = draw_tied_rows(rng, count), draw_tied_rows(rng, query_count)
    neighbors = ld.NeighborIndex(reference, device="cuda").query(queries, k)
    np.testing.assert_equal(neighbors, sort_neighbors(ld.cdist(queries, reference), k))


@pytest.mark.parametrize("query_degree", [0, 1, 3])
def test_index_takes_densities_of_another_degree(rng, query_degree):
    reference, queries = draw_densities(rng, 90, 1, 6), draw_densities(rng, 9, query_degree, 6)
    neighbors = ld.NeighborIndex(reference, device="cuda").query(queries, 3)
    matrix = ld.cdist(queries, reference, device="cuda")
    np.testing.assert_equal(neighbors, sort_neighbors(matrix, 3))


@pytest.mark.parametrize("gpu", ["emulated", "real"], indirect=True)
def test_threads_share_an_index(rng, gpu):
    reference = draw_tied_rows(rng, 3000)
    index = ld.NeighborIndex(reference, device="cuda")
    batches = [draw_tied_rows(rng, 20) for _ in range(16)]
    with ThreadPoolExecutor(4) as executor:
        results = list(executor.map(lambda queries: index.query(queries, 5), batches))
    np.testing.assert_equal(results, [sort_neighbors(ld.cdist(x, reference), 5) for x in batches])


def test_index_keeps_its_device_and_can_change_it(rng):
    reference, queries = draw_tied_rows(rng, 50), draw_tied_rows(rng, 4)
    index = ld.NeighborIndex(reference, device="cuda")
    copies = pickle.loads(pickle.dumps(index)), index.to_device("cpu")
    assert [each.device for each in (index, *copies)] == ["cuda:0", "cuda:0", "cpu"]
    for copy in copies:
        np.testing.assert_equal(copy.query(queries, 3), index.query(queries, 3))


@pytest.mark.parametrize("gpu", ["emulated", "real"], indirect=True)
def test_dask_workers_compute_tiles_on_their_gpu(rng, gpu):
    distributed = pytest.importorskip("distributed")
    rows = draw_tied_rows(rng, 300)
    with distributed.Client(
        processes=False, threads_per_worker=2, dashboard_address=None
    ) as client:
        np.testing.assert_equal(ld.pdist(rows, device="cuda", client=client), ld.pdist(rows))
        neighbors = ld.nearest(rows, 150, device="cuda", client=client)
        with pytest.raises(RuntimeError, match="cuda:99 does not exist"):
            ld.pdist(rows, device="cuda:99", client=client)
    np.testing.assert_equal(neighbors, find_neighbors_by_sorting(rows, 150))
