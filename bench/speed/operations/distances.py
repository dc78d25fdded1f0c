"""Operations that compute distances, nearest neighbors and sketches."""

import math
from functools import partial

import faiss
import numpy as np
from scipy import sparse
from scipy.spatial import distance
from sklearn.metrics.pairwise import manhattan_distances

import l1density as ld
from bench.baselines.native import prepare_scalar_merge
from bench.baselines.numpy_sketch import build_numpy_sketch

from .inputs import (
    create_edges,
    create_histograms,
    create_linear_densities,
    create_probability_rows,
)
from .registry import Case, assert_close, register_operation

SCALAR_MERGE = "Scalar C++ merge"
ROW_COUNTS = 5, 1500, 4743
DENSITY_COUNTS = 5, 500, 1581
# Floating-point operations per pair and cell. Rows need a minimum and an addition; the other two
# are counted in the sweep's formulas for constant and linear pieces.
ROW_FLOPS, CONSTANT_FLOPS, LINEAR_FLOPS = 2, 6, 19


@register_operation(
    "distance, constant pieces", "{:,} each", "NumPy on the merged breaks", 8, 3000, 30_000
)
def create_constant_distance_case(rng, size):
    f, g = create_histograms(rng, 2, size)
    f_breaks, g_breaks = f.breaks, g.breaks
    f_heights, g_heights = (np.r_[0, h.coefficients[:, 0], 0] for h in (f, g))

    def run_peer():
        breaks = np.union1d(f_breaks, g_breaks)
        differences = (
            f_heights[f_breaks.searchsorted(breaks[:-1], "right")]
            - g_heights[g_breaks.searchsorted(breaks[:-1], "right")]
        )
        return np.abs(differences) @ np.diff(breaks)

    return Case(partial(ld.distance, f, g), run_peer, assert_close)


@register_operation("distance, linear pieces", "{:,} each", SCALAR_MERGE, 8, 3000, 30_000)
def create_linear_distance_case(rng, size):
    densities = create_linear_densities(rng, 2, size)
    return Case(partial(ld.distance, *densities), prepare_scalar_merge(densities), assert_close)


@register_operation("distance, two rows", "{:,} cells", "SciPy's cityblock", 8, 30_000, 300_000)
def create_row_distance_case(rng, size):
    a, b = create_probability_rows(rng, 2, size)
    return Case(partial(ld.distance, a, b), partial(distance.cityblock, a, b), assert_close)


def create_row_pdist_case(rows, **cost):
    run_peer = partial(distance.pdist, rows, "cityblock")
    return Case(partial(ld.pdist, rows), run_peer, assert_close, **cost)


@register_operation("pdist, float64 rows", "{:,} of 300 cells", "SciPy", *ROW_COUNTS)
def create_float64_pdist_case(rng, size):
    rows = create_probability_rows(rng, size, 300)
    return create_row_pdist_case(rows, flop_count=ROW_FLOPS * 300 * math.comb(size, 2))


@register_operation("pdist, rows of 4 cells", "{:,} rows", "SciPy", 5, 3000, 9487)
def create_narrow_pdist_case(rng, size):
    rows = create_probability_rows(rng, size, 4)
    return create_row_pdist_case(rows, byte_count=8 * math.comb(size, 2))


@register_operation(
    "pdist, column-major counts", "{:,} of 300 cells", "NumPy, then SciPy", *ROW_COUNTS
)
def create_column_major_pdist_case(rng, size):
    counts = np.asfortranarray(rng.integers(1, 99, (size, 300)))

    def run_peer():
        rows = np.ascontiguousarray(counts / counts.sum(axis=1, keepdims=True))
        return distance.pdist(rows, "cityblock")

    return Case(partial(ld.pdist, counts), run_peer, assert_close)


@register_operation("cdist, float32 rows", "{0:,} by {0:,}, of 300 cells", "faiss", *ROW_COUNTS)
def create_float32_cdist_case(rng, size):
    a, b = (create_probability_rows(rng, size, 300).astype(np.float32) for _ in range(2))
    return Case(
        partial(ld.cdist, a, b),
        partial(faiss.pairwise_distances, a, b, faiss.METRIC_L1),
        partial(assert_close, tolerance=1e-4),
        flop_count=ROW_FLOPS * 300 * size**2 / 2,  # A SIMD vector has twice as many float32 lanes.
    )


@register_operation("cdist, one row against many", "{:,} of 100 cells", "SciPy", 5, 100_000, 10**6)
def create_row_query_case(rng, size):
    query, rows = create_probability_rows(rng, 1, 100), create_probability_rows(rng, size, 100)
    return Case(
        partial(ld.cdist, query, rows),
        partial(distance.cdist, query, rows, "cityblock"),
        assert_close,
        byte_count=rows.nbytes,
    )


@register_operation(
    "pdist, sparse rows", "{:,} with 50 of 20,000 cells", "scikit-learn", *ROW_COUNTS
)
def create_sparse_pdist_case(rng, size):
    indices = np.ravel([np.sort(rng.choice(20_000, 50, replace=False)) for _ in range(size)])
    masses = create_probability_rows(rng, size, 50).ravel()
    offsets = 50 * np.arange(size + 1, dtype=np.int32)
    rows = sparse.csr_array((masses, indices.astype(np.int32), offsets), (size, 20_000))
    return Case(
        partial(ld.pdist, rows),
        partial(manhattan_distances, rows),
        lambda condensed, square: assert_close(condensed, square[np.triu_indices(size, 1)]),
    )


def create_density_pdist_case(densities, **cost):
    return Case(partial(ld.pdist, densities), prepare_scalar_merge(densities), assert_close, **cost)


@register_operation("pdist, constant pieces", "{:,} of 300", SCALAR_MERGE, *DENSITY_COUNTS)
def create_constant_pdist_case(rng, size):
    flop_count = CONSTANT_FLOPS * 600 * math.comb(size, 2)
    return create_density_pdist_case(create_histograms(rng, size, 300), flop_count=flop_count)


@register_operation("pdist, linear pieces", "{:,} of 300", SCALAR_MERGE, *DENSITY_COUNTS)
def create_linear_pdist_case(rng, size):
    flop_count = LINEAR_FLOPS * 600 * math.comb(size, 2)
    return create_density_pdist_case(create_linear_densities(rng, size, 300), flop_count=flop_count)


@register_operation("pdist, mixed degrees", "{:,} of 300, 2% linear", SCALAR_MERGE, *DENSITY_COUNTS)
def create_mixed_pdist_case(rng, size):
    factories = [create_histograms if k % 50 else create_linear_densities for k in range(size)]
    return create_density_pdist_case([factory(rng, 1, 300)[0] for factory in factories])


@register_operation(
    "pdist, unequal piece counts", "{:,} of 30, one of 300,000", SCALAR_MERGE, 5, 500, 3000
)
def create_unequal_pdist_case(rng, size):
    densities = create_histograms(rng, size - 1, 30) + create_histograms(rng, 1, 300_000)
    return create_density_pdist_case(densities)


@register_operation("pdist, disjoint supports", "{:,} of 300", SCALAR_MERGE, *DENSITY_COUNTS)
def create_disjoint_pdist_case(rng, size):
    return create_density_pdist_case(create_histograms(rng, size, 300, shift=2))


@register_operation("cdist, one density against many", "{:,} of 30", SCALAR_MERGE, 5, 10**5, 10**6)
def create_density_query_case(rng, size):
    query, densities = create_histograms(rng, 1, 30), create_histograms(rng, size, 30)
    run_peer = prepare_scalar_merge(query + densities, row_count=1)
    return Case(partial(ld.cdist, query, densities), run_peer, assert_close)


@register_operation(
    "pdist, estimates", "{:,} estimates", "Their pdf on 2,048 points, then SciPy", 5, 300, 949
)
def create_estimate_pdist_case(rng, size):
    estimates = [ld.estimate(rng.logistic(rng.normal(), size=500)) for _ in range(size)]
    grid, step = np.linspace(-15, 15, 2048, retstep=True)
    return Case(
        partial(ld.pdist, estimates),
        lambda: distance.pdist([f.pdf(grid) for f in estimates], "cityblock") * step,
        partial(assert_close, tolerance=0.02),
    )


@register_operation(
    "pdist, histograms in 2-D", "{:,} on different grids", "NumPy on the merged grid", 3, 60, 190
)
def create_histogram_nd_pdist_case(rng, size):
    histograms = [
        ld.HistogramND(rng.random((30, 30)), [create_edges(rng, 30), create_edges(rng, 30)])
        for _ in range(size)
    ]
    heights = [np.pad(h.masses / np.outer(*map(np.diff, h.edges)), 1) for h in histograms]

    def evaluate_heights(index, merged_edges):
        bin_indices = (
            edges.searchsorted(merged[:-1], "right")
            for edges, merged in zip(histograms[index].edges, merged_edges, strict=True)
        )
        return heights[index][np.ix_(*bin_indices)]

    def compute_distance(i, j):
        merged_edges = list(map(np.union1d, histograms[i].edges, histograms[j].edges, strict=True))
        differences = evaluate_heights(i, merged_edges) - evaluate_heights(j, merged_edges)
        return np.diff(merged_edges[0]) @ np.abs(differences) @ np.diff(merged_edges[1])

    return Case(
        partial(ld.pdist, histograms),
        lambda: list(map(compute_distance, *np.triu_indices(size, 1), strict=True)),
        assert_close,
    )


@register_operation(
    "pdist, eps=0.05", "{:,} kernel estimates of 3,000 pieces", SCALAR_MERGE, 5, 300, 949
)
def create_approximate_pdist_case(rng, size):
    estimates = [ld.kde(rng.logistic(size=1000), 0.4, tol=0) for _ in range(size)]
    return Case(
        partial(ld.pdist, estimates, eps=0.05),
        prepare_scalar_merge(estimates),
        partial(np.testing.assert_allclose, rtol=0.05),
    )


@register_operation("nearest", "5 of {:,} float32 rows of 300 cells", "faiss", 10, 5000, 15_811)
def create_nearest_case(rng, size):
    rows = create_probability_rows(rng, size, 300).astype(np.float32)
    return Case(
        partial(ld.nearest, rows, 5),
        partial(faiss.knn, rows, rows, 6, faiss.METRIC_L1),
        lambda actual, expected: assert_close(actual[1], expected[0][:, 1:], 1e-4),
        flop_count=ROW_FLOPS * 300 * math.comb(size, 2) / 2,
    )


@register_operation(
    "sketch", "{:,} of 300 pieces, size 400", "NumPy's standard_cauchy and cumsum", 5, 300, 3000
)
def create_sketch_case(rng, size):
    histograms = create_histograms(rng, size, 300)
    return Case(
        partial(ld.sketch, histograms, size=400), partial(build_numpy_sketch, rng, histograms, 400)
    )


@register_operation("Sketch.pdist", "{:,} of size 400", "NumPy's geometric mean", 5, 700, 2214)
def create_sketch_pdist_case(rng, size):
    sketch = ld.sketch(create_probability_rows(rng, size, 30), size=400)
    values = sketch.values

    def run_peer():
        log_means = [np.log(np.abs(values[k + 1 :] - values[k])).mean(axis=1) for k in range(size)]
        return np.exp(np.concatenate(log_means))

    return Case(
        sketch.pdist,
        run_peer,
        partial(assert_close, tolerance=0.01),
        flop_count=2 * 400 * math.comb(size, 2),
    )
