"""Measure scalar call overhead, import time, and the time and memory of very large inputs."""

import math
import subprocess
import sys
import tempfile
from functools import partial

import numpy as np
lazy import dask.array as da
lazy from distributed import Client, LocalCluster
lazy from scipy import stats

import l1density as ld
from bench.jobs import run_jobs
from bench.timing import (
    print_speedup,
    read_memory_megabytes,
    reset_peak_memory,
    time_in_loops,
    time_interleaved,
    time_once,
)

rng = np.random.default_rng(7)
IMPORT_SCRIPT = """
import time
start_time = time.perf_counter()
import numpy
numpy_end_time = time.perf_counter()
import l1density
print(numpy_end_time - start_time, time.perf_counter() - numpy_end_time)
"""


def benchmark_scalar_calls():
    f, g = (ld.Density.from_points(np.sort(x), y) for x, y in rng.random((2, 2, 9)))
    u, v = rng.random((2, 8))
    calls = [lambda: np.dot(u, v), lambda: ld.distance(f, g), lambda: f.pdf(0.37)]
    dot_seconds, *our_times = time_in_loops(calls)
    for name, seconds in zip(["distance", "pdf"], our_times, strict=True):
        print(
            f"{name}: {1e6 * seconds:.2f} µs, {seconds / dot_seconds:.2f} times np.dot (target 2)"
        )


def benchmark_import():
    command = [sys.executable, "-c", IMPORT_SCRIPT]
    times = [subprocess.check_output(command).split() for _ in range(15)]
    numpy_seconds, seconds = np.array(times, dtype=float).min(axis=0)
    print(f"import: {1e3 * seconds:.1f} ms, {seconds / numpy_seconds:.0%} of NumPy's (target 25%)")


def profile_call(label, call):
    """Print the time and the peak process memory of `call`, and return its result."""
    reset_peak_memory()
    seconds, result = time_once(call)
    print(f"{label}: {seconds:.1f} s, peak {read_memory_megabytes('VmHWM'):,.0f} MB")
    return result


def benchmark_neighbors():
    rows = rng.dirichlet(np.ones(256), 100_000)
    indices, _ = profile_call(
        "nearest, 100,000 float64 rows of 256 cells", partial(ld.nearest, rows, 10)
    )
    assert (indices[77] == np.abs(rows - rows[77]).sum(axis=1).argsort()[1:11]).all()


def benchmark_memory_map():
    rows, anonymous_megabytes = rng.dirichlet(np.ones(64), 30_000), []

    def record_memory(_fraction):
        anonymous_megabytes.append(read_memory_megabytes("RssAnon"))

    with tempfile.TemporaryDirectory() as output_directory:
        distances = np.lib.format.open_memmap(
            f"{output_directory}/distances.npy", "w+", shape=(math.comb(len(rows), 2),)
        )
        seconds, _ = time_once(partial(ld.pdist, rows, out=distances, progress=record_memory))
        print(
            f"pdist into {distances.nbytes / 1e9:.1f} GB: {seconds:.1f} s, "
            f"{max(anonymous_megabytes):.0f} MB of anonymous memory"
        )
        assert np.isclose(distances[-1], ld.distance(rows[-2], rows[-1]))


def benchmark_dask_array():
    x = da.random.default_rng(0).standard_normal(10**9)
    profile_call("sum, 1e9 values", x.sum().compute)
    f = profile_call("estimate, 1e9 values", partial(ld.estimate, x))
    print(f"L1 error {ld.distance(f, ld.Density.from_scipy(stats.norm(), tol=1e-7)):.1e}")


def benchmark_cluster():
    rows = rng.dirichlet(np.ones(1024), 10_000)
    calls = {"pdist": partial(ld.pdist, rows), "nearest": partial(ld.nearest, rows, 10)}
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        for name, call in calls.items():
            dask, local = time_interleaved(
                {"dask": partial(call, client=client), "local": partial(call, workers=2)}
            ).values()
            print_speedup(name, "two workers", dask.seconds, "two threads", local.seconds, 0)


if __name__ == "__main__":
    run_jobs(
        __doc__,
        scalars=benchmark_scalar_calls,
        import_time=benchmark_import,
        neighbors=benchmark_neighbors,
        memory_map=benchmark_memory_map,
        dask_array=benchmark_dask_array,
        cluster=benchmark_cluster,
    )
