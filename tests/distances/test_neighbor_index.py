"""`NeighborIndex` on the CPU, against a sort of all distances."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

import l1density as ld
from gpu_inputs import draw_densities, draw_tied_rows, sort_neighbors

REFERENCES = {
    "float64": lambda rng, count: draw_tied_rows(rng, count),
    "float32": lambda rng, count: draw_tied_rows(rng, count, "float32"),
    "sparse": lambda rng, count: sparse.csr_array(draw_tied_rows(rng, count)),
    "frame": lambda rng, count: pd.DataFrame(draw_tied_rows(rng, count), columns=[*"abcdef"]),
    "densities": lambda rng, count: draw_densities(rng, count, 2, 50),
    "histograms": lambda rng, count: [np.histogram(rng.random(30), 4) for _ in range(count)],
    "grids": lambda rng, count: [np.histogramdd(rng.random((30, 2)), 3) for _ in range(count)],
}


@pytest.mark.parametrize("metric", ["l1", "tv", "l2"])
@pytest.mark.parametrize("draw_items", REFERENCES.values(), ids=REFERENCES)
def test_query_equals_brute_force_after_saving(rng, tmp_path, draw_items, metric):
    reference, queries = draw_items(rng, 40), draw_items(rng, 7)
    index = ld.NeighborIndex(reference, metric=metric)
    indices, distances = sort_neighbors(ld.cdist(queries, reference, metric=metric), 5)
    ld.save(tmp_path / "index.npz", index)
    for each in index, pickle.loads(pickle.dumps(index)), ld.load(tmp_path / "index.npz"):
        assert repr(each) == f"<NeighborIndex of 40 distributions for {metric}, on cpu>"
        actual_indices, actual_distances = each.query(queries, 5)
        np.testing.assert_array_equal(actual_indices, indices)
        np.testing.assert_allclose(actual_distances, distances, 1e-12)


@pytest.mark.parametrize(("query_count", "count", "k"), [(1, 1, 1), (2100, 2100, 3), (2, 9, 9)])
def test_query_spans_several_tiles(rng, query_count, count, k):
    reference, queries = draw_tied_rows(rng, count), draw_tied_rows(rng, query_count)
    expected = sort_neighbors(ld.cdist(queries, reference), k)
    np.testing.assert_equal(ld.NeighborIndex(reference).query(queries, k), expected)


@pytest.mark.parametrize("reference_form", [np.float32, np.float64, sparse.csr_array])
@pytest.mark.parametrize(
    "query_form",
    [np.float32, np.ndarray.tolist, sparse.coo_array, lambda x: list(sparse.csr_array(x))],
)
def test_rows_mix_in_any_form(rng, reference_form, query_form):
    reference, queries = draw_tied_rows(rng, 30), draw_tied_rows(rng, 4)
    distances = ld.NeighborIndex(reference_form(reference)).query(query_form(queries), 3)[1]
    np.testing.assert_allclose(distances, sort_neighbors(ld.cdist(queries, reference), 3)[1])


def test_later_writes_to_the_reference_have_no_effect():
    reference = np.eye(3)
    index = ld.NeighborIndex(reference)
    reference[:] = reference[::-1].copy()
    assert index.query([[0, 0, 1]])[0].tolist() == [[2]]


def test_invalid_arguments():
    index = ld.NeighborIndex(pd.DataFrame(np.eye(2), columns=["a", "b"]))
    for error, message, call in (
        (ValueError, "k must be at most the 2 references", lambda: index.query([[1, 0]], 3)),
        (ValueError, "k must be at least 1", lambda: index.query([[1, 0]], 0)),
        (ValueError, "reference's 2 cells, but have 3", lambda: index.query([[1, 0, 0]])),
        (ValueError, "row 1 has -1", lambda: index.query([[1, 0], [-1, 2]])),
        (ValueError, "column", lambda: index.query(pd.DataFrame({"b": [1], "a": [0]}))),
        (TypeError, "queries is distributions", lambda: index.query([stats.norm()])),
        (ValueError, "row 0 is all 0", lambda: ld.NeighborIndex([[0, 0]])),
        (ValueError, "point masses", lambda: ld.NeighborIndex([stats.poisson(1)], metric="l2")),
        (TypeError, "is a sketch", lambda: ld.NeighborIndex(ld.sketch(np.eye(2)))),
    ):
        with pytest.raises(error, match=message):
            call()


def test_stored_file_opens():
    indexes = ld.load(Path(__file__).parents[1] / "io/saved/neighbor-index-2.npz")
    np.testing.assert_equal(indexes["rows"].query([[4, 4, 0]]), ([[1]], [[0.125]]))
    np.testing.assert_equal(indexes["sparse"].query([[4, 4, 0]]), ([[1]], [[0.25]]))
    np.testing.assert_equal(indexes["densities"].query([stats.uniform(5)], 2), ([[1, 0]], [[0, 2]]))
