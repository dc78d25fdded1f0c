"""Output to memory maps, memory limits, and memory leaks."""

import re
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.spatial import distance
from test_execution import run_python

import l1density as ld
from builders import make_arbitrary_density

requires_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs glibc, and RLIMIT_AS")


@pytest.mark.parametrize("kind", ["rows", "densities", "sketch"])
def test_distances_are_written_to_a_memory_map(rng, tmp_path, kind):
    rows = rng.random((40, 9))
    items = {
        "rows": rows,
        "densities": [make_arbitrary_density(rng) for _ in rows],
        "sketch": ld.sketch(rows, size=64),
    }[kind]
    for function, arguments in (
        (ld.pdist, [items]),
        (ld.cdist, [items[:3], items]),
        (ld.cdist, [items, items]),
    ):
        expected = function(*arguments)
        out = np.lib.format.open_memmap(tmp_path / "table.npy", "w+", shape=expected.shape)
        out[:] = np.nan
        assert function(*arguments, out=out) is out
        np.testing.assert_array_equal(np.load(tmp_path / "table.npy"), expected)


def test_invalid_out_is_rejected_and_not_modified():
    rows = np.full((3, 3), 1 / 3)
    for out, message in (
        (np.zeros(3, np.float32), "float64"),
        (np.zeros(4), r"shape \(3,\)"),
        (np.zeros(6)[::2], "contiguous"),
        (np.frombuffer(bytes(24)), "writeable"),
        (rows[0], "overlap"),
    ):
        with pytest.raises((TypeError, ValueError), match=message):
            ld.pdist(rows, out=out)
    assert (rows == 1 / 3).all()


@pytest.mark.parametrize("row_count", [1, 5])
@pytest.mark.parametrize("metric", ["l1", "l2"])
def test_cdist_of_few_and_many_rows(rng, instruction_set, row_count, metric):
    a, b = rng.dirichlet(np.ones(37), row_count), rng.random((2000, 37))
    expected = distance.cdist(a, b / b.sum(axis=1, keepdims=True), "minkowski", p=int(metric[1]))
    np.testing.assert_allclose(ld.cdist(a, b, metric=metric), expected, rtol=1e-12)
    np.testing.assert_allclose(ld.cdist(b, a, metric=metric), expected.T, rtol=1e-12)
    b[1777, 3] = np.nan
    with pytest.raises(ValueError, match="row 1777 has nan in cell 3"):
        ld.cdist(a, b)


def test_a_huge_pair_is_split_among_threads(rng):
    x = np.linspace(0, 1, 200_001)
    increasing, decreasing = ld.Density.from_points(x, x), ld.Density.from_points(x**2, 1 - x**2)
    assert (
        ld.distance(increasing, decreasing)
        == ld.pdist([increasing, decreasing], workers=1)[0]
        == pytest.approx(1, abs=1e-12)
    )


@requires_linux
def test_oversized_allocation_error_gives_the_size_and_a_remedy():
    result = run_python(
        """
import resource, numpy as np, l1density as ld
resource.setrlimit(resource.RLIMIT_AS, (2 * 10**9, 2 * 10**9))
rows, f = np.full((30_000, 2), 0.5), ld.Density.from_pmf([0], [1])
for call in (
    lambda: ld.pdist(rows),
    lambda: ld.cdist(rows, rows),
    lambda: ld.sketch(rows, size=9).pdist(),
    lambda: ld.nearest(rows, 10_000),
    lambda: ld.sketch(rows, size=10_000),
    lambda: ld.Family(rows),
    lambda: ld.select(rows, [0], method="loss_weight"),
    lambda: ld.compare(rows),
    lambda: ld.histogram([0, 1, 3], 10**8),
    lambda: f.rvs(10**9),
):
    try:
        call()
    except MemoryError as error:
        print(error)
""",
        OPENBLAS_NUM_THREADS="1",
    )
    lines = result.stdout.splitlines()
    assert len(lines) == 10, result.stderr
    assert all(re.search(r" GB of memory, and 1\.\d GB is free; ", line) for line in lines), lines
    assert "would need 3.6 GB" in lines[0]
    assert "out=" in lines[0]


@requires_linux
def test_address_space_in_use_counts_against_its_limit():
    result = run_python(
        """
import mmap, resource, l1density._core as core
resource.setrlimit(resource.RLIMIT_AS, (2 * 10**9, 2 * 10**9))
core.check_memory(1e9, "the first request", "")
mapping = mmap.mmap(-1, 10**9)
core.check_memory(1e9, "the second request", "")
""",
        OPENBLAS_NUM_THREADS="1",
    )
    assert "MemoryError: the second request would need 1 GB" in result.stderr


@requires_linux
def test_calls_leak_no_memory():
    result = run_python(
        """
import ctypes, gc, numpy as np, l1density as ld
rng = np.random.default_rng(0)
rows, x = rng.dirichlet(np.ones(6), 7), rng.normal(size=30)
f, g = ld.kde(x), ld.histogram(x)
family, sketch = ld.Family([f, g]), ld.sketch(rows, size=16)
def call_with_invalid_rows():
    try:
        ld.pdist(-rows)
    except ValueError:
        pass
fast_calls = [
    lambda: ld.distance(f, g), lambda: f.ppf(rows), lambda: ld.pdist(rows, progress=abs),
    lambda: ld.cdist([f], [g]), lambda: ld.nearest(rows), lambda: sketch.pdist(),
    call_with_invalid_rows,
    lambda: ld.Density.from_pmf(x, x * x).atoms, lambda: family.select(x),
    lambda: ld.Tournament(rows[0]).start().heaviest(),
]
slow_calls = [
    lambda: ld.estimate(x), lambda: ld.kde(x), lambda: ld.compare(rows), lambda: ld.Family(rows),
    lambda: ld.sketch([f, g], size=16), lambda: ld.select([f, g], x),
    lambda: family.select_many(rows),
]
class Usage(ctypes.Structure):
    _fields_ = [("counts", ctypes.c_size_t * 10)]
(get_usage := ctypes.CDLL(None).mallinfo2).restype = Usage
def measure_allocated_bytes(round_count):
    for call in (fast_calls * 100 + slow_calls) * round_count:
        call()
    gc.collect()
    return get_usage().counts[4] + get_usage().counts[7]  # Mapped, and in use on the heap.
before = measure_allocated_bytes(10)
print(measure_allocated_bytes(100) - before)
""",
        PYTHONMALLOC="malloc",
    )
    # Leaking the smallest block in one of the fast calls would add 320 KB.
    assert int(result.stdout) < 100_000


def test_eight_threads_share_a_family(rng):
    candidates = [ld.kde(rng.normal(mean, size=200)) for mean in np.linspace(0, 3, 25)]
    samples = [
        rng.normal(rng.uniform(0, 3), size=300).round(rng.choice([0, 1, 2, 17])) for _ in range(200)
    ]
    expected = list(map(ld.Family(candidates).select, samples))
    with ThreadPoolExecutor(8) as executor:
        assert list(executor.map(ld.Family(candidates).select, samples)) == expected
