"""`pdist` and `cdist` on a GPU equal the CPU's results, within the documented accuracy."""

import numpy as np
import pytest
from scipy import sparse, stats
from scipy.spatial import distance as scipy_distance

import l1density as ld
from gpu_inputs import SKETCH_TOLERANCE, TOLERANCES, draw_densities, draw_rows

pytestmark = pytest.mark.usefixtures("gpu")
SCIPY_METRICS = {"l1": ("cityblock", 1), "tv": ("cityblock", 0.5), "l2": ("euclidean", 1)}


def check_rows(a, b, metric):
    name, scale = SCIPY_METRICS[metric]
    rtol = TOLERANCES[a.dtype.name]
    expected = scale * scipy_distance.cdist(a, b, name)
    np.testing.assert_allclose(ld.cdist(a, b, metric=metric, device="cuda"), expected, rtol)
    expected = scale * scipy_distance.pdist(a, name)
    np.testing.assert_allclose(ld.pdist(a, metric=metric, device="cuda"), expected, rtol)


# Patches are 128 rows by 64 or 128 columns, and small matrices use the kernel for single pairs.
@pytest.mark.parametrize("dtype", TOLERANCES)
@pytest.mark.parametrize("metric", SCIPY_METRICS)
@pytest.mark.parametrize(
    ("row_count", "column_count", "cell_count"),
    [
        *[(1, 1, 1), (1, 257, 15), (255, 1, 16), (2, 3, 17), (7, 31, 33), (8, 32, 64)],
        *[(9, 33, 130), (3, 2, 8193), (511, 383, 7), (512, 384, 8), (513, 385, 9)],
        *[(447, 449, 31), (448, 448, 32), (449, 447, 33)],
    ],
)
def test_rows_around_the_patch_edges(rng, row_count, column_count, cell_count, metric, dtype):
    a, b = (draw_rows(rng, count, cell_count, dtype) for count in (row_count, column_count))
    check_rows(a, b, metric)


@pytest.mark.parametrize(
    ("dtype", "row_count", "cell_count"),
    [("float32", 400, 1024), ("float32", 400, 1025), ("float64", 290, 4097)],
)
@pytest.mark.parametrize("gpu", ["emulated", "real"], indirect=True)
def test_rows_around_the_length_of_one_summation(rng, gpu, dtype, row_count, cell_count):
    rows = draw_rows(rng, row_count, cell_count, dtype)
    expected = scipy_distance.pdist(rows, "cityblock")
    np.testing.assert_allclose(ld.pdist(rows, device="cuda"), expected, TOLERANCES[dtype])


@pytest.mark.parametrize("row_count", [5, 450])
def test_close_rows_keep_their_relative_accuracy(rng, row_count):
    rows = 1 / 64 + 1e-11 * rng.permuted(np.tile([1.0, -1.0], (row_count, 32)), axis=1)
    rows[1] = rows[0]
    check_rows(rows, rows[::-1].copy(), "l1")


@pytest.mark.parametrize("count", [1, 33, 449])
def test_cdist_of_equal_inputs_is_exactly_symmetric(rng, count):
    rows, densities = draw_rows(rng, count, 20, "float32"), draw_densities(rng, count, 3, 3)
    for a, b in (
        (rows, rows),
        (rows, rows.copy()),
        (densities, list(densities)),
        (ld.sketch(rows, size=20), ld.sketch(rows, size=20)),
    ):
        matrix = ld.cdist(a, b, device="cuda")
        np.testing.assert_array_equal(matrix, scipy_distance.squareform(ld.pdist(a, device="cuda")))


@pytest.mark.parametrize("metric", SCIPY_METRICS)
@pytest.mark.parametrize("degree", range(4))
@pytest.mark.parametrize(
    ("row_count", "column_count", "max_piece_count"),
    [(1, 1, 1), (7, 33, 9), (9, 31, 200), (130, 65, 4), (2, 3, 5000)],
)
def test_densities(rng, row_count, column_count, max_piece_count, degree, metric):
    a = draw_densities(rng, row_count, degree, max_piece_count, has_atoms=metric != "l2")
    b = draw_densities(rng, column_count, degree // 2, max_piece_count, has_atoms=metric != "l2")
    b[0] = a[0]
    rtol, atol = (2e-12, 0) if degree == 0 else (2e-12, 2e-15) if degree == 1 else (1e-10, 2e-10)
    matrix = ld.cdist(a, b, metric=metric, device="cuda")
    np.testing.assert_allclose(matrix, ld.cdist(a, b, metric=metric), rtol, atol)
    assert matrix[0, 0] == 0
    condensed = ld.pdist(a + b, metric=metric, device="cuda")
    np.testing.assert_allclose(condensed, ld.pdist(a + b, metric=metric), rtol, atol)


def test_discrete_distributions_with_common_atoms_are_split_into_segments(rng):
    values = np.arange(3000.0)
    pmfs = [ld.Density.from_pmf(values[::step], rng.random(3000)[::step]) for step in (1, 1, 2, 3)]
    np.testing.assert_allclose(ld.pdist(pmfs, device="cuda"), ld.pdist(pmfs), 2e-12)


@pytest.mark.parametrize("make_density", [ld.Density.from_histogram, ld.Density.from_points])
def test_extreme_densities(rng, make_density):
    def create_density(edges, heights):
        is_histogram = make_density == ld.Density.from_histogram
        return make_density(heights[1:], edges) if is_histogram else make_density(edges, heights)

    heights, edges = 1 + rng.random(5), np.arange(5.0)
    densities = [
        create_density(edges, heights),
        create_density(edges, heights + 1e-9 * rng.random(5)),
        create_density(edges + 1e9, heights),
        create_density(edges + 1e9 + 0.25, heights),
        create_density(2 + edges * 1e-12, heights),
        create_density(edges * 1e290, heights),
        create_density(edges * 1e-290, heights),
        ld.Density.from_points([0, 1e-310, 1e-299], [0, 1, 1]),
        ld.Density.from_points([0, 3e-310, 1e-299], [0, 1, 1]),
    ]
    np.testing.assert_allclose(
        ld.pdist(densities, device="cuda"), ld.pdist(densities), 2e-12, 2e-15
    )


def test_inputs_that_convert_to_densities(rng):
    for items in (
        [stats.norm(), stats.expon(), stats.poisson(3)],
        [np.histogram(rng.normal(size=99), bins) for bins in (3, 5, 8)],
        sparse.csr_array(draw_rows(rng, 40, 30) * (rng.random((40, 30)) < 0.5)),
    ):
        np.testing.assert_allclose(ld.pdist(items, device="cuda"), ld.pdist(items), 1e-10, 1e-10)


@pytest.mark.parametrize(
    "options", [{}, {"metric": "tv"}, {"metric": "l2"}, {"estimator": "median"}], ids=str
)
@pytest.mark.parametrize(("count", "size"), [(3, 9), (33, 10), (20, 1001), (300, 17)])
def test_sketches(rng, count, size, options):
    rows = draw_rows(rng, count, 12)
    rows[1] = rows[0]
    sketch, shorter = ld.sketch(rows, size=size, **options), ld.sketch(rows[:2], size=9, **options)
    condensed = ld.pdist(sketch, device="cuda")
    np.testing.assert_allclose(condensed, ld.pdist(sketch), SKETCH_TOLERANCE)
    assert condensed[0] == 0
    matrix = ld.cdist(shorter, sketch, device="cuda")
    np.testing.assert_allclose(matrix, ld.cdist(shorter, sketch), SKETCH_TOLERANCE)


@pytest.mark.parametrize(("count", "size"), [(5, 100), (300, 17)])
def test_geometric_mean_equals_its_definition(rng, count, size):
    sketch = ld.sketch(draw_rows(rng, count, 12), size=size)
    first, second = (sketch.values[indices] for indices in np.triu_indices(count, 1))
    second = (second.view(np.uint64) | 1).view(np.float64)  # Makes every difference non-zero.
    expected = stats.gmean(abs(first - second), axis=1) * np.cos(np.pi / (2 * size)) ** size
    np.testing.assert_allclose(ld.pdist(sketch, device="cuda"), expected.clip(max=2), 1e-13)


def test_median_of_tied_and_widely_spread_coordinates(rng):
    sketch = ld.sketch(draw_rows(rng, 30, 4), size=41, estimator="median")
    metadata, _, errors, settings = sketch.__getstate__()
    for values in rng.integers(0, 3, (30, 41)) * 0.25, 10 ** rng.uniform(-200, 0, (30, 41)):
        sketch.__setstate__((metadata, values, errors, settings))
        np.testing.assert_array_equal(ld.pdist(sketch, device="cuda"), ld.pdist(sketch))


def test_eps_gives_exact_distances(rng):
    densities = draw_densities(rng, 20, 1, 50)
    exact = ld.pdist(densities, device="cuda")
    np.testing.assert_array_equal(ld.pdist(densities, eps=0.5, device="cuda"), exact)


def test_counts_fill_a_memory_map_larger_than_the_gpu(rng, tmp_path):
    a, b = rng.integers(1, 9, (700, 24)), rng.integers(1, 9, (12000, 24))
    out = np.lib.format.open_memmap(tmp_path / "out.npy", "w+", np.float64, (700, 12000))
    assert ld.cdist(a, b, out=out, device="cuda") is out
    np.testing.assert_allclose(out, ld.cdist(a, b), 2e-12)


def test_family_selects_as_on_the_cpu(rng):
    histograms = [np.histogram(rng.normal(mean, size=500), 9) for mean in range(-2, 3)]
    for candidates, x in (
        (draw_densities(rng, 40, 1, 9), rng.random(200)),
        (draw_rows(rng, 40, 9), rng.integers(9, size=200)),
        (histograms, rng.normal(size=200)),
    ):
        on_gpu, on_cpu = ld.Family(candidates, device="cuda"), ld.Family(candidates)
        distances = on_gpu._exact_rule.rule.distances
        np.testing.assert_allclose(distances, ld.pdist(candidates), 2e-12, 2e-15)
        assert on_gpu.select(x).index == on_cpu.select(x).index
