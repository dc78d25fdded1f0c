"""Time the compute kernels against their peers on one thread, and check that the results agree."""

import os
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.spatial.distance import pdist
from scipy.stats import norm
lazy import faiss
lazy from statsmodels.nonparametric.kernel_density import KDEMultivariate

import l1density as ld
from bench.baselines.native import prepare_scalar_merge
from bench.jobs import run_jobs
from bench.timing import Call, print_speedup, time_interleaved


def compare_with_peer(
    job: str,
    run_ours: Callable[..., Any],
    peer_name: str,
    run_peer: Call,
    target: float,
    check_results: Callable[[Any, Any], None],
    *,
    is_vectorized: bool = True,
    scaling_target: float | None = None,
) -> None:
    """Time `run_ours` on one thread against `run_peer`, for each vector instruction set.

    If `scaling_target` is set, also time 2 to 16 threads against one thread.
    """

    def run_variant(instruction_set: str, workers: int) -> Any:
        ld.set_instruction_set(instruction_set)
        return run_ours(workers=workers)

    default_set, *other_sets = ld.instruction_sets()
    instruction_sets = [default_set, *other_sets[:-1]] if is_vectorized else [default_set]
    thread_counts = [n for n in (2, 4, 8, 16) if scaling_target and n <= os.process_cpu_count()]
    timings = time_interleaved(
        {name: partial(run_variant, name, 1) for name in instruction_sets}
        | {f"{n} threads": partial(run_variant, default_set, n) for n in thread_counts}
        | {"peer": run_peer}
    )
    peer_seconds, expected = timings.pop("peer")
    serial_seconds = timings[default_set].seconds
    for variant, (seconds, result) in timings.items():
        check_results(result, expected)
        if variant in instruction_sets:
            print_speedup(job, variant, seconds, peer_name, peer_seconds, target)
        else:
            label = f"{default_set}, {variant}"
            print_speedup(job, label, seconds, "one thread", serial_seconds, scaling_target)


def benchmark_rows() -> None:
    rows = np.random.default_rng(1).dirichlet(np.ones(1024), size=2000)
    compare_with_peer(
        "rows, float64",
        partial(ld.pdist, rows),
        "scipy pdist",
        partial(pdist, rows, "cityblock"),
        4,
        partial(np.testing.assert_allclose, rtol=1e-12),
        scaling_target=1.8,
    )

    faiss.omp_set_num_threads(1)
    float32_rows = rows.astype(np.float32)
    upper_indices = np.triu_indices(len(rows), 1)
    # faiss has no condensed form, so it computes the full square matrix.
    compare_with_peer(
        "rows, float32, pdist",
        partial(ld.pdist, float32_rows),
        "faiss L1, square",
        partial(faiss.pairwise_distances, float32_rows, float32_rows, faiss.METRIC_L1),
        3,
        lambda actual, square: np.testing.assert_allclose(actual, square[upper_indices], rtol=1e-5),
        scaling_target=1.8,
    )
    # For two equal arrays, cdist would compute only half of the pairs.
    other_rows = np.random.default_rng(2).dirichlet(np.ones(1024), size=2000).astype(np.float32)
    compare_with_peer(
        "rows, float32, cdist",
        partial(ld.cdist, float32_rows, other_rows),
        "faiss L1, square",
        partial(faiss.pairwise_distances, float32_rows, other_rows, faiss.METRIC_L1),
        3,
        partial(np.testing.assert_allclose, rtol=1e-5),
    )


def benchmark_sweep() -> None:
    rng = np.random.default_rng(2)
    breaks = [np.r_[0, np.sort(rng.random(999)), 1] for _ in range(1024)]
    constant = [ld.Density.from_histogram(rng.random(1000), x, density=True) for x in breaks]
    linear = [ld.Density.from_points(x, rng.random(1001)) for x in breaks]
    for job, densities, target in ("constant pieces", constant, 25), ("linear pieces", linear, 15):
        compare_with_peer(
            job,
            partial(ld.pdist, densities),
            "scalar C++ merge",
            prepare_scalar_merge(densities),
            target,
            partial(np.testing.assert_allclose, rtol=1e-11),
            scaling_target=1.8,
        )


def benchmark_tournament() -> None:
    vertex_count = 4096
    weights = ld.pdist(np.random.default_rng(3).dirichlet(np.ones(16), size=vertex_count))
    first_vertices, second_vertices = np.triu_indices(vertex_count, 1)

    def check_results(tournament: ld.Tournament, order: Any) -> None:
        u, v = first_vertices[order[::-1]], second_vertices[order[::-1]]
        state = tournament.start()
        for _ in range(20):
            assert state.heaviest() == (u[0], v[0])
            state.eliminate(u[0])
            is_active = (u != u[0]) & (v != u[0])
            u, v = u[is_active], v[is_active]
        assert tournament.nbytes <= 8 * weights.size

    compare_with_peer(
        "Tournament, N = 4,096",
        partial(ld.Tournament, weights),
        "np.argsort",
        partial(np.argsort, weights),
        1.5,
        check_results,
        is_vectorized=False,
    )
    print(f"{'':<26}{ld.Tournament(weights).nbytes / weights.size:g} bytes per edge (target 8)")


def benchmark_kde() -> None:
    x = np.random.default_rng(4).normal(size=2000)
    grid = np.linspace(-6, 6, 1201)

    def check_results(*estimates: Any) -> None:
        for estimate in estimates:
            assert np.trapezoid(np.abs(estimate.pdf(grid) - norm.pdf(grid)), grid) < 0.1

    run_peer = partial(KDEMultivariate, x, "c", bw="cv_ml", rng=0)
    compare_with_peer(
        "kde, n = 2,000", partial(ld.kde, x), "statsmodels cv_ml", run_peer, 100, check_results
    )


if __name__ == "__main__":
    run_jobs(
        __doc__,
        rows=benchmark_rows,
        sweep=benchmark_sweep,
        tournament=benchmark_tournament,
        kde=benchmark_kde,
    )
