"""Distances between probability rows."""

import math

import numpy as np
import pytest
from scipy.spatial import distance as scipy_distance

import l1density as ld

SCIPY_NAMES = {"l1": "cityblock", "l2": "euclidean"}
RELATIVE_TOLERANCES = {np.float64: 1e-12, np.float32: 1e-5}


@pytest.mark.parametrize("metric", SCIPY_NAMES)
@pytest.mark.parametrize("dtype", RELATIVE_TOLERANCES)
def test_shapes_around_every_tile_size(rng, instruction_set, dtype, metric):
    shapes = [(1, 3), (2, 1), (5, 33), (6, 2), (7, 127), (17, 128), (65, 129), (101, 15)]
    for row_count, cell_count in [*shapes, (3, 2049), (460, 20), (1500, 3)]:
        rows = rng.dirichlet(np.ones(cell_count), size=row_count).astype(dtype)
        other_rows = rng.dirichlet(np.ones(cell_count), size=row_count // 2 + 3).astype(dtype)
        np.testing.assert_allclose(
            ld.pdist(rows, metric=metric),
            scipy_distance.pdist(rows.astype(float), SCIPY_NAMES[metric]),
            rtol=RELATIVE_TOLERANCES[dtype],
        )
        np.testing.assert_allclose(
            ld.cdist(rows, other_rows, metric=metric),
            scipy_distance.cdist(rows.astype(float), other_rows.astype(float), SCIPY_NAMES[metric]),
            rtol=RELATIVE_TOLERANCES[dtype],
        )


@pytest.mark.parametrize("metric", SCIPY_NAMES)
@pytest.mark.parametrize("close_count", [6, 150])
@pytest.mark.parametrize(("dtype", "min_weight"), [(np.float64, 1e-13), (np.float32, 1e-6)])
def test_close_rows_keep_their_relative_accuracy(
    rng, instruction_set, dtype, min_weight, close_count, metric
):
    rows = rng.dirichlet(np.ones(300), size=200)
    weights = np.r_[0, np.geomspace(min_weight, 0.3, close_count - 1)][:, None]
    rows[1 : close_count + 1] = (1 - weights) * rows[0] + weights * rows[1 : close_count + 1]
    rows = rows.astype(dtype)
    expected = scipy_distance.pdist(rows.astype(float), SCIPY_NAMES[metric])
    assert expected[0] == 0
    np.testing.assert_allclose(
        ld.pdist(rows, metric=metric), expected, rtol=RELATIVE_TOLERANCES[dtype]
    )


def test_long_rows_of_equal_terms():
    rows = np.full((6, 300_000), 1 / 300_000)
    rows += np.linspace(0, 0.9, 6)[:, None] * np.tile([1, -1], 150_000) * rows
    expected = [math.fsum(np.abs(row - rows[0])) for row in rows[1:]]
    np.testing.assert_allclose(ld.pdist(rows)[:5], expected, rtol=1e-12)


def test_counts_are_normalized_without_modifying_the_input(rng):
    counts = rng.integers(1, 50, size=(9, 12)).astype(float)
    original_counts = counts.copy()
    expected = scipy_distance.pdist(counts / counts.sum(axis=1, keepdims=True), "cityblock")
    for form in counts, counts.astype(int), counts.tolist(), np.asfortranarray(counts):
        np.testing.assert_allclose(ld.pdist(form), expected, rtol=1e-13)
    np.testing.assert_allclose(ld.pdist(counts[::-1, ::-1])[-1], expected[0], rtol=1e-13)
    np.testing.assert_allclose(ld.cdist(counts.astype("f4"), counts)[0, 1:], expected[:8])
    np.testing.assert_array_equal(counts, original_counts)
    assert ld.distance([1, 0, 1], [0, 2, 2], metric="tv") == 0.5


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([[0.5, 0.5], [1.5, -0.5]], "row 1 has -0.5 in cell 1"),
        ([[0.5, np.nan]], "row 0 has nan in cell 1"),
        ([[np.inf, 1]], "row 0 has inf in cell 0"),
        ([[1, 1], [0, 0]], "row 1 is all 0"),
        ([0.5, 0.5], r"shape \(2,\)"),
        (np.ones((2, 0)), "rows of 0 cells"),
        ([[1], [1, 2]], "rectangular"),
        (np.ma.masked_equal([[1, 2], [3, 4]], 3), "row 1 has nan in cell 0"),
    ],
)
def test_invalid_rows(instruction_set, rows, message):
    with pytest.raises(ValueError, match=message):
        ld.pdist(rows)


def test_cell_counts_must_match():
    with pytest.raises(ValueError, match="have 2 and 3"):
        ld.cdist(np.ones((1, 2)), np.ones((1, 3)))


@pytest.mark.parametrize(
    ("dtype", "perturbation", "tolerance"), [("f8", 0.01, 1e-12), ("f4", 0.05, 1e-4)]
)
def test_worst_case_rounding_error(rng, dtype, perturbation, tolerance):
    """Equal terms round in one direction, and the distances barely exceed the close threshold."""
    for cell_count in range(100, 400, 7):
        rows = np.ones((80, cell_count))
        for row in rows:
            row[rng.choice(cell_count, 3)] += cell_count * perturbation * rng.uniform(0.5, 1.5)
        rows = (rows / rows.sum(axis=1, keepdims=True)).astype(dtype)
        expected = scipy_distance.pdist(rows.astype(float), "cityblock")
        np.testing.assert_allclose(ld.pdist(rows), expected, rtol=tolerance)


@pytest.mark.parametrize("eps", [None, 0.1])
def test_few_rows_against_many_are_exact_and_validated(rng, eps):
    few, many = rng.dirichlet(np.ones(40), 3), rng.dirichlet(np.ones(40), 2000)
    expected = scipy_distance.cdist(few, many, "cityblock")
    np.testing.assert_allclose(ld.cdist(few, many * 3, eps=eps), expected, rtol=1e-12)
    np.testing.assert_allclose(ld.cdist(many, few * 3, eps=eps), expected.T, rtol=1e-12)
    many[1777, 5] = -1
    for operands in (few, many), (many, few):
        with pytest.raises(ValueError, match="row 1777 has -1 in cell 5"):
            ld.cdist(*operands, eps=eps)
