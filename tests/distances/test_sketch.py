"""Building, comparing and joining sketches."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from scipy.spatial.distance import squareform

import l1density as ld
from builders import make_arbitrary_density, make_random_density
from l1density import Density

GRID = np.linspace(-1, 1, 41)


@pytest.mark.parametrize("size", [9, 16, 17, 128, 130, 1001])
def test_estimators_match_their_definitions(rng, instruction_set, size):
    rows = rng.dirichlet(np.ones(7), size=23)
    first, second = np.triu_indices(23, 1)
    for options in {}, {"estimator": "median"}, {"metric": "l2"}, {"metric": "tv"}:
        sketch = ld.sketch(rows, size=size, **options)
        differences = np.abs(sketch.values[first] - sketch.values[second])
        expected = np.exp(np.log(differences).mean(axis=1)) * np.cos(np.pi / 2 / size) ** size
        if sketch.estimator == "median":
            expected = np.median(differences[:, : size - 1 + size % 2], axis=1)
        expected = np.minimum(expected, 2) / (1 + (sketch.metric == "tv"))
        if sketch.metric == "l2":
            expected = np.sqrt((differences**2).mean(axis=1))
        assert sketch.pdist() == pytest.approx(expected, rel=1e-9)
        assert sketch.cdist(sketch) == pytest.approx(squareform(expected), rel=1e-9, abs=0)


def test_results_are_independent_of_workers_and_instruction_sets(rng):
    collections = [[make_random_density(rng, degree, 400) for _ in range(6)] for degree in range(4)]
    original_instruction_set, results = ld.instruction_set(), []
    for name, workers in zip(ld.instruction_sets() * 2, [1, 4, 3] * 2, strict=False):
        ld.set_instruction_set(name)
        sketch = [
            ld.sketch(densities, size=200, metric=metric, workers=workers)
            for densities in collections
            for metric in ("l1", "l2")
        ]
        results.append(
            [
                (result.values.tobytes(), result.pdist(workers=workers).tobytes())
                for result in sketch
            ]
        )
    ld.set_instruction_set(original_instruction_set)
    assert all(result == results[0] for result in results)


@pytest.mark.parametrize("degree", [0, 1])
def test_updates_span_several_queue_flushes(rng, degree):
    densities = [make_random_density(rng, degree, 600) for _ in range(60)]
    densities[7] = Density.mixture([densities[7], stats.uniform(0.1, 1e-9)], [1, 1])
    sketch = ld.sketch(densities, eps=0.2)
    assert sketch.pdist() == pytest.approx(ld.pdist(densities), rel=0.2)


@pytest.mark.parametrize("metric", ["l1", "l2"])
def test_joined_grid_sketches_equal_one_combined_sketch(rng, metric):
    densities = [
        make_arbitrary_density(rng) if metric == "l1" else make_random_density(rng, k % 4)
        for k in range(9)
    ]
    options = {"grid": GRID, "metric": metric, "seed": 3}
    combined = ld.sketch(densities, size=500, **options)
    first, second = (
        ld.sketch(densities[:4], size=500, **options),
        ld.sketch(densities[4:], size=700, **options),
    )
    joined = first.join(pickle.loads(pickle.dumps(second)))
    assert joined.values.tolist() == combined.values.tolist()
    assert joined.projection_errors.tolist() == combined.projection_errors.tolist()
    assert joined.eps == combined.eps > first.eps
    expected = squareform(ld.pdist(combined))[:4, 4:]
    assert ld.cdist(first, second) == pytest.approx(expected, rel=1e-12)
    assert second.cdist(first) == pytest.approx(expected.T, rel=1e-12)


@pytest.mark.parametrize("metric", ["l1", "tv", "l2"])
def test_grid_sketch_reports_projection_errors(rng, metric):
    grid = np.linspace(-1, 2, 61)
    densities = [make_random_density(rng, degree) for degree in range(4)]
    averages = [Density.from_histogram(np.diff(f.cdf(grid)).clip(0), grid) for f in densities]
    sketch = ld.sketch([*densities, *averages], grid=grid, metric=metric, eps=0.05)
    errors = [ld.distance(f, g, metric=metric) for f, g in zip(densities, averages, strict=True)]
    assert sketch.projection_errors == pytest.approx([*errors, 0, 0, 0, 0], rel=1e-9, abs=0)
    assert sketch[:4].pdist() == pytest.approx(ld.pdist(averages, metric=metric), rel=0.05)
    assert "projection errors" in repr(sketch)
    assert "projection errors" not in repr(sketch[4:])


def test_distributions_outside_the_grid_keep_their_distance():
    densities = [Density.from_histogram([1], edges) for edges in ([10, 11], [20, 21])]
    assert ld.sketch(densities, grid=np.linspace(0, 1, 11)).pdist() == pytest.approx([2], rel=0.1)
    densities = [stats.uniform(-3, 8), stats.uniform(5, 1), stats.uniform(-9, 1), stats.poisson(3)]
    sketch = ld.sketch(densities, grid=GRID)
    assert sketch.projection_errors == pytest.approx([0, 0, 0, 0], abs=1e-12)
    assert sketch.pdist() == pytest.approx([2] * 6, rel=0.1)


def extend_edges(edges, block_cell_count, block_count):
    """Return the edges with the documented outer cells, by accumulating their widths."""
    offsets = np.cumsum(np.repeat(2.0 ** np.arange(block_count), block_cell_count))
    below, above = (edges[1] - edges[0]) * offsets, (edges[-1] - edges[-2]) * offsets
    return np.r_[edges[0] - below[::-1], edges, edges[-1] + above]


@pytest.mark.parametrize("metric", ["l1", "tv", "l2"])
def test_outer_cells_match_an_explicit_grid(rng, metric):
    grid = np.array([0, 1 / 256, 0.25, 0.5 - 1 / 128, 0.5])
    edges = extend_edges(grid, 64, 6)
    densities = [
        make_random_density(rng, k % 4, offset=x) for k, x in enumerate([-3, -1, 0, 0.2, 1, 2])
    ]
    averages = [Density.from_histogram(np.diff(f.cdf(edges)).clip(0), edges) for f in densities]
    options = {"grid": grid, "metric": metric, "size": 10_000}
    sketch = ld.sketch(densities, **options)
    errors = [ld.distance(f, g, metric=metric) for f, g in zip(densities, averages, strict=True)]
    assert sketch.projection_errors == pytest.approx(errors, rel=1e-9)
    assert sketch.pdist() == pytest.approx(ld.pdist(averages, metric=metric), rel=sketch.eps)
    for index, density in enumerate(densities):
        assert ld.sketch([density], **options).values[0].tolist() == sketch.values[index].tolist()


@pytest.mark.parametrize(("metric", "distribution"), [("l1", stats.cauchy), ("l2", stats.norm)])
@pytest.mark.parametrize("dimension", [2, 3])
def test_outer_cells_in_several_dimensions(rng, dimension, metric, distribution):
    grid = [np.arange(3.0 + axis) for axis in range(dimension)]
    densities = [
        ld.HistogramND(
            rng.random([2] * dimension), np.cumsum(rng.integers(1, 6, (dimension, 3)), axis=1) - 7
        )
        for _ in range(4)
    ]
    first, second = (
        ld.sketch(part, grid=grid, size=5000, metric=metric)
        for part in (densities[:2], densities[2:])
    )
    sketch = first.join(second)
    assert not sketch.projection_errors.any()
    pairs = np.transpose(np.triu_indices(4, 1))
    for (i, j), exact in zip(pairs, ld.pdist(densities, metric=metric), strict=True):
        assert (
            stats.kstest((sketch.values[i] - sketch.values[j]) / exact, distribution.cdf).pvalue
            > 1e-4
        )


@pytest.mark.parametrize("grid", [GRID, [0, 5e-324], [1, 1 + 2**-52], [-1e300, 0, 1e-9]])
def test_outer_cells_cover_the_largest_positions(grid):
    densities = [Density.from_histogram([1], [0, end]) for end in (5e299, 1e300)]
    sketch = ld.sketch(densities, grid=grid, size=400)
    assert sketch.projection_errors.max() < 1 / 64
    assert sketch.pdist() == pytest.approx([1], rel=sketch.eps)


def test_outer_cells_span_several_batches():
    densities = [Density.from_histogram([1], [-(10.0**k), 10.0**k]) for k in range(280, 292)]
    combined = ld.sketch(densities, grid=GRID, size=9)
    assert (
        combined.values[-1].tolist()
        == ld.sketch(densities[-1:], grid=GRID, size=9).values[0].tolist()
    )


def test_grid_sketch_values_are_a_stable_format():
    inside = Density.from_points([-1, 0.3, 1], [0, 2, 1])
    histogram = ld.HistogramND([[1, 2], [3, 4]], [[-1, 0, 0.5], [-0.3, 0, 1]])
    outside = Density.from_histogram([1, 2], [-30, 0, 5])
    outer_histogram = ld.HistogramND([[1, 2]], [[-3, 2], [0, 1, 4]])
    line = ld.sketch([inside, outside], grid=GRID, size=9).values[:, 0]
    plane = ld.sketch([histogram, outer_histogram], grid=[GRID] * 2, size=9).values[:, 0]
    # The values inside the grid are those of version 0.3.0.
    assert [line[0], plane[0]] == pytest.approx(
        [-1.0290316750328334, 0.4823472680034313], rel=1e-12
    )
    assert [line[1], plane[1]] == pytest.approx([-1.5483649432710869, 5.885963655240799], rel=1e-12)


@pytest.mark.parametrize("metric", ["l1", "l2"])
def test_large_projection_error_outside_the_grid_is_rejected(metric):
    narrow = Density.from_histogram([1], [0.01, 0.0101])
    remote = Density.from_histogram([1, 0, 3], [0, 1, 1e6, 1e6 + 1])
    message = (
        r"distribution 1 has mass 0.75 outside grid, .* pass a grid that covers \[0, 1000001\]"
    )
    with pytest.raises(ValueError, match=message):
        ld.sketch([narrow, remote], grid=GRID, metric=metric)
    with pytest.raises(ValueError, match=r"mass 1 outside grid, .* \[0, 1\] x \[900, 901\]"):
        ld.sketch([ld.HistogramND([[1]], [[0, 1], [900, 901]])], grid=[GRID] * 2, metric=metric)


def test_only_the_error_outside_the_grid_is_limited():
    density = Density.from_histogram([1, 0, 1], [0.01, 0.0101, 2, 3])
    assert ld.sketch([density], grid=GRID).projection_errors == pytest.approx([0.998])
    outlier = Density.from_histogram([9, 0, 1], [0, 1, 1e6, 1e6 + 1])
    assert ld.sketch([outlier], grid=GRID).projection_errors == pytest.approx([0.2], rel=1e-3)


def test_too_many_outer_cells_are_rejected():
    wide = ld.HistogramND([[[1]]], [[-1e30, 1e30]] * 3)
    with pytest.raises(ValueError, match="distribution 0 covers more than 16777216 cells outside"):
        ld.sketch([wide], grid=[GRID] * 3)


@pytest.mark.parametrize("metric", ["l1", "l2"])
def test_dense_and_sparse_rows_match(rng, metric):
    rows = rng.random((300, 50)) * (rng.random((300, 50)) < 0.3)
    dense = ld.sketch(rows, eps=0.2, metric=metric)
    assert dense.pdist() == pytest.approx(ld.pdist(rows, metric=metric), rel=0.2)
    for other in sparse.csr_array(rows[:5]), rows[:5].astype("f4"):
        separate = ld.sketch(other, size=dense.size, metric=metric)
        assert (
            np.median(np.abs(separate.values - dense.values[:5])) < 10 * np.finfo(other.dtype).eps
        )
        assert np.diag(separate.cdist(dense)).max() < 1e-6
    wide = sparse.csr_array(([1, 1, 1], [5, 10**14, 5], [0, 2, 3]), shape=(2, 10**15))
    assert ld.sketch(wide).pdist() == pytest.approx([1], rel=0.1)


def test_incompatible_sketches_are_rejected(rng):
    densities, rows = [make_random_density(rng, 3) for _ in range(3)], np.ones((2, 40))
    histogram = [ld.HistogramND(np.ones(40), [GRID])]
    incompatible = [
        ld.sketch(densities, size=50),
        ld.sketch(densities, size=5000),  # This size uses other quadrature nodes.
        ld.sketch(densities[:2], size=50),
        ld.sketch(densities, size=50, seed=1),
        ld.sketch(densities, size=50, metric="l2"),
        ld.sketch(densities, size=50, grid=GRID),
        ld.sketch(densities, size=50, grid=np.nextafter(GRID, 9)),
        ld.sketch(rows, size=50),
        ld.sketch(rows, size=50, estimator="median"),
        ld.sketch(rows[:, 1:], size=50),
        ld.sketch(histogram, size=50),
        ld.sketch(histogram, size=50, grid=[GRID]),
    ]
    for a in incompatible:
        for b in incompatible:
            if a is not b:
                for call in a.cdist, a.join:
                    with pytest.raises(ValueError, match="do not match"):
                        call(b)
    with pytest.raises(TypeError):
        ld.cdist(incompatible[0], densities)
    with pytest.raises(ValueError, match="has its metric already"):
        ld.pdist(incompatible[0], metric="l2")


def test_cell_labels_must_match(rng):
    frame = pd.DataFrame(rng.random((4, 3)), columns=list("abc"))
    unlabeled, labeled = ld.sketch(frame.to_numpy(), size=50), ld.sketch(frame, size=50)
    assert not unlabeled.cdist(labeled).diagonal().any()
    for reversed_cells in frame.iloc[:, ::-1], [frame.iloc[0, ::-1]]:
        with pytest.raises(ValueError, match=r"labels \('a', 'b', 'c'\) and \('c', 'b', 'a'\)"):
            unlabeled.join(labeled).cdist(ld.sketch(reversed_cells, size=50))


def test_nearest_takes_a_sketch(rng):
    sketch = ld.sketch(rng.random((4200, 4)) ** 4, size=32, metric="tv")
    indices, distances = ld.nearest(sketch, 2)
    matrix = sketch[[0, 4199]].cdist(sketch)
    assert indices[[0, 4199]].tolist() == np.argsort(matrix, axis=1)[:, 1:3].tolist()
    assert distances[[0, 4199]] == pytest.approx(np.sort(matrix, axis=1)[:, 1:3], rel=1e-9)


@pytest.mark.parametrize("metric", ["l1", "l2"])
@pytest.mark.parametrize("degree", [0, 1, 3])
def test_wide_pieces_of_every_scale_with_many_narrow_pieces(rng, degree, metric):
    ends = [(-(10.0**k), 10.0 ** (k + k % 3)) for k in range(0, 280, 17)]
    densities = [
        make_random_density(rng, degree, 300),
        *(Density.from_points(x, [1, 1 + degree]) for x in ends),
    ]
    densities.append(Density.from_histogram([1, 1, 1], [-1e200, 0, 1e-3, 1]))
    sketch = ld.sketch(densities, eps=0.2, metric=metric)
    assert sketch.pdist() == pytest.approx(ld.pdist(densities, metric=metric), rel=0.2, abs=0)


def test_sketch_is_read_only_and_reports_its_accuracy(rng):
    sketch = ld.sketch(rng.random((30, 5)), size=400)
    assert (len(sketch), sketch.size, sketch.values.flags.writeable) == (30, 400, False)
    assert sketch.standard_error == pytest.approx(0.0785, abs=1e-4)
    assert (
        sketch.accuracy(1) < sketch.eps == sketch.accuracy(435) < sketch.accuracy(435, delta=1e-6)
    )
    assert ld.sketch(np.ones((30, 5)), eps=sketch.eps).size == 400
    assert sketch[[3, -1]].values.tolist() == sketch.values[[3, 29]].tolist()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"eps": 0.1, "size": 100}, "not both"),
        ({"eps": 1}, "eps must be between"),
        ({"size": 3}, "9 to 67108864 coordinates, but this one needs 3"),
        ({"eps": 1e-5}, "needs more"),
        ({"size": 2**26}, "at most 1073741824 values"),
        ({"grid": [0, 1, 1]}, "grid must increase"),
        ({"metric": "l2"}, "undefined with point masses"),
        ({"estimator": "mean"}, "but is 'mean'"),
    ],
)
def test_invalid_input(options, message):
    with pytest.raises(ValueError, match=message):
        ld.sketch([Density.from_pmf([0], [1])] * 20, **options)
