"""Compiles and calls the C++ files in this directory."""

import ctypes
import functools
import os
import subprocess
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

import l1density as ld
from bench.timing import Call, time_interleaved
lazy from l1density import _core


@functools.cache
def compile_library(name: str, *extra_arguments: str) -> ctypes.CDLL:
    """Compile `name`.cpp for this processor, and load it as a shared library."""
    with tempfile.TemporaryDirectory() as build_directory:
        source_path = Path(__file__).with_name(f"{name}.cpp")
        library_path = Path(build_directory, f"{name}.so")
        compiler = os.environ.get("CXX", "c++")
        flags = ["-std=c++20", "-O3", "-march=native", "-shared", "-fPIC"]
        subprocess.run(
            [compiler, *flags, source_path, *extra_arguments, "-o", library_path], check=True
        )
        return ctypes.CDLL(library_path)


def prepare_scalar_merge(densities: Sequence[ld.Density], row_count: int | None = None) -> Call:
    """Return a call that computes the first `row_count` rows of the condensed distance matrix.

    The `densities` have constant or linear pieces. Each is padded with zeros to a common support.
    """
    support = min(f.breaks[0] for f in densities), max(f.breaks[-1] for f in densities)
    tables = []
    for f in densities:
        breaks, padding_count = np.union1d(f.breaks, support), int(f.breaks[0] > support[0])
        table = np.zeros((3, breaks.size))  # The rows are breaks, heights and slopes.
        pieces = slice(padding_count, padding_count + f.breaks.size - 1)
        table[0], table[1, pieces] = breaks, f.coefficients[:, 0]
        table[2, pieces] = f.degree * f.coefficients[:, -1] / np.diff(f.breaks)
        tables.append(table)
    offsets = np.cumsum([0, *(table.shape[1] for table in tables)])
    arrays = [offsets, *np.hstack(tables), np.array([f.degree == 1 for f in densities])]
    count, merge_pairs = len(densities), compile_library("scalar_merge").merge_pairs
    row_count = row_count or count
    arguments = [*(array.ctypes for array in arrays), *map(ctypes.c_size_t, (count, row_count))]

    def compute_distances():
        distances = np.empty(row_count * (2 * count - row_count - 1) // 2)
        merge_pairs(*arguments, distances.ctypes)
        return distances

    return compute_distances


@functools.cache
def measure_peak_throughput() -> tuple[float, float]:
    """Return the float64 operations per second and the bytes read per second, on all cores."""
    core_count = os.process_cpu_count()
    library, buffers = compile_library("throughput"), np.ones((core_count, 2**26))
    library.run_arithmetic.restype = ctypes.c_double
    with ThreadPoolExecutor(core_count) as executor:

        def run_arithmetic():
            return sum(executor.map(lambda _: library.run_arithmetic(), range(core_count)))

        def read_buffers():
            return list(
                executor.map(lambda row: library.read_buffer(row.ctypes, row.size), buffers)
            )

        arithmetic, memory = time_interleaved(
            {"arithmetic": run_arithmetic, "memory": read_buffers}, budget_seconds=1
        ).values()
    return arithmetic.result / arithmetic.seconds, buffers.nbytes / memory.seconds


def time_cpp_calls(scale_index: int) -> dict[str, float]:
    """Return the seconds of each call in direct.cpp, by operation name."""
    package_directory = Path(_core.__file__).parent
    library = compile_library(
        "direct", f"-I{package_directory}/include", f"{package_directory}/lib/libl1density_core.a"
    )
    library.time_calls.restype = ctypes.c_char_p
    lines = library.time_calls(scale_index).decode().splitlines()
    return {name: float(seconds) for name, seconds in (line.split("\t") for line in lines)}
