"""Arrays of other libraries go in and come out on the GPU."""

import gc
import pickle
import weakref

import numpy as np
import pytest
from scipy import sparse

import emulated_arrays
import l1density as ld
from emulated_arrays import EmulatedArray
from gpu_inputs import TOLERANCES, draw_densities, draw_rows, draw_tied_rows, sort_neighbors
from l1density import _core


@pytest.mark.parametrize("dtype", TOLERANCES)
@pytest.mark.parametrize(("count", "cell_count"), [(1, 3), (9, 16), (449, 32), (513, 21)])
def test_results_stay_in_the_library_and_precision(library, rng, count, cell_count, dtype):
    a, b = draw_rows(rng, count, cell_count, dtype), draw_rows(rng, 400, cell_count, dtype)
    on_gpu = library.upload(a)
    for result, expected in (
        (ld.pdist(on_gpu), ld.pdist(a)),
        (ld.cdist(on_gpu, on_gpu, metric="l2"), ld.cdist(a, a, metric="l2")),
        (ld.cdist(on_gpu, library.upload(b)), ld.cdist(a, b)),
        (ld.cdist(b, on_gpu, device="cuda"), ld.cdist(b, a)),
    ):
        assert library.download(result).dtype == dtype
        np.testing.assert_allclose(library.download(result), expected, 2 * TOLERANCES[dtype])


@pytest.mark.parametrize(
    "dtype", ["bool", "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"]
)
def test_counts_are_normalized_in_double_precision(library, rng, dtype):
    counts = rng.choice([0, 1, 1 if dtype == "bool" else np.iinfo(dtype).max // 3 * 2], (20, 16))
    counts = counts.astype(dtype)
    distances = library.download(ld.pdist(library.upload(counts)))
    np.testing.assert_allclose(distances, ld.pdist(counts), 2e-12)


def test_half_precision_includes_subnormal_values(library, rng):
    rows = (10 ** rng.uniform(-7, 0, (20, 9)) * np.tile([[1], [1e-4]], (10, 1))).astype(np.float16)
    rows[:, 0] += np.float16(1e-6)
    distances = library.download(ld.pdist(library.upload(rows)))
    assert distances.dtype == np.float32
    np.testing.assert_allclose(distances, ld.pdist(rows), 1e-5, 1e-6)


@pytest.mark.parametrize("dtype", TOLERANCES)
@pytest.mark.parametrize("cell_count", [1, 15, 33, 300, 1024, 2049, 7000])
def test_both_processors_normalize_to_the_same_bits(library, rng, cell_count, dtype):
    rows = (100 * rng.random((19, cell_count))).astype(dtype)
    matrix = library.download(ld.cdist(library.upload(rows), rows))
    np.testing.assert_array_equal(matrix, ld.cdist(rows, rows, device="cuda"))
    np.testing.assert_array_equal(matrix.diagonal(), 0)


def test_strided_and_unaligned_views(library, rng):
    values = rng.random((40, 33)).astype(np.float32)
    on_gpu = library.upload(values)
    for select in (lambda x: x.T, lambda x: x[::3, 1:], lambda x: x[1:, ::2]):
        distances = library.download(ld.pdist(select(on_gpu)))
        np.testing.assert_allclose(distances, ld.pdist(select(values)), 2e-5)
    np.testing.assert_array_equal(library.download(on_gpu), values)


def test_mixed_precisions_compute_in_double(library, rng):
    a, b = draw_tied_rows(rng, 5, "float32"), draw_rows(rng, 6, 6)
    for operands in (library.upload(a), b), (a, library.upload(b)):
        np.testing.assert_allclose(library.download(ld.cdist(*operands)), ld.cdist(a, b), 2e-12)


@pytest.mark.parametrize("dtype", TOLERANCES)
def test_neighbors_stay_in_the_library(library, rng, dtype):
    rows, queries = draw_tied_rows(rng, 500, dtype), draw_tied_rows(rng, 7)
    on_gpu = library.upload(rows)
    np.testing.assert_equal([*map(library.download, ld.nearest(on_gpu, 4))], ld.nearest(rows, 4))
    index, expected = ld.NeighborIndex(on_gpu), sort_neighbors(ld.cdist(queries, rows), 4)
    assert (index.device, len(index)) == ("cuda:0", 500)
    neighbors = index.query(library.upload(queries), 4)
    np.testing.assert_equal([*map(library.download, neighbors)], expected)
    for each in index, pickle.loads(pickle.dumps(index)), index.to_device("cpu"):
        np.testing.assert_equal(each.query(queries, 4), expected)


def test_out_may_be_on_either_side(library, rng):
    rows, densities = draw_rows(rng, 6, 5), draw_densities(rng, 6, 1, 4)
    host_out = np.empty(15)
    assert ld.pdist(library.upload(rows), out=host_out) is host_out
    np.testing.assert_allclose(host_out, ld.pdist(rows), 2e-12)
    out = library.upload(np.zeros(15))
    if library.name == "jax":
        with pytest.raises(ValueError, match="out must be writeable"):
            ld.pdist(rows, out=out)
        return
    for items in rows, densities, ld.sketch(rows, size=11, estimator="median"):
        assert ld.pdist(items, out=out) is out
        np.testing.assert_allclose(library.download(out), ld.pdist(items), 2e-12, 2e-15)


def test_the_cpu_takes_copies(library, rng):
    rows = draw_rows(rng, 6, 5)
    on_gpu = library.upload(rows)
    np.testing.assert_array_equal(ld.pdist(on_gpu, device="cpu"), ld.pdist(rows), strict=True)
    assert ld.distance(on_gpu[0], on_gpu[1]) == ld.distance(rows[0], rows[1])
    x = rng.integers(5, size=99)
    assert ld.Family(on_gpu).select(x).index == ld.Family(rows).select(x).index
    assert (
        ld.Family(rows, distances=ld.pdist(on_gpu)).select(x).index
        == ld.Family(rows).select(x).index
    )
    assert ld.select(on_gpu, x).index == ld.select(rows, x).index


@pytest.mark.parametrize("value", [-0.5, np.nan, np.inf, 0])
def test_invalid_rows_have_the_error_of_the_cpu(library, value):
    rows = np.full((700, 8), 0.125)
    rows[[600, 650], 3 if value else slice(None)] = value
    with pytest.raises(ValueError, match="row 600") as expected:
        ld.pdist(rows)
    with pytest.raises(ValueError, match="row 600") as actual:
        ld.pdist(library.upload(rows))
    assert str(actual.value) == str(expected.value)


def test_invalid_arguments(library, rng):
    square = library.upload(draw_rows(rng, 4, 4))
    for error, message, call in (
        (ValueError, r"2-D array of rows, but has shape \(4,\)", lambda: ld.pdist(square[0])),
        (ValueError, "non-empty", lambda: ld.pdist(square[:0])),
        (ValueError, "have 4 and 3", lambda: ld.cdist(square, square[:, :3])),
        (TypeError, "real floats", lambda: ld.pdist(library.upload(np.ones((2, 2), complex)))),
        (TypeError, "a is rows on a GPU", lambda: ld.cdist(square, sparse.eye_array(4))),
        (TypeError, "client= needs arrays in host", lambda: ld.nearest(square, client=object())),
        (TypeError, "out is on a GPU", lambda: ld.cdist(square, square, out=square, device="cpu")),
        (ValueError, "must have shape", lambda: ld.pdist(square, out=square)),
        (ValueError, "overlap", lambda: ld.cdist(square, square, out=square)),
        (
            ValueError,
            "on cuda:1, but an array is on cuda:0",
            lambda: ld.pdist(square, device="cuda:1"),
        ),
    ):
        with pytest.raises(error, match=message):
            call()
    if library.name != "jax":
        with pytest.raises(ValueError, match="out must hold float64"):
            ld.pdist(square, out=library.upload(np.zeros(6, np.float32)))
        with pytest.raises(ValueError, match="C-contiguous"):
            ld.pdist(square, out=library.upload(np.zeros(12))[::2])


@pytest.mark.usefixtures("real_gpu")
def test_work_waits_for_the_current_torch_stream(rng):
    torch = pytest.importorskip("torch")
    rows = draw_rows(rng, 300, 16, "float32")
    source, target = torch.tensor(rows, device="cuda"), torch.zeros((300, 16), device="cuda")
    ld.pdist(source)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(10**9)
        target.copy_(source)
        distances = ld.pdist(target, device=target.device)
    np.testing.assert_allclose(distances.cpu(), ld.pdist(rows), 2e-5)
    rounded = source.bfloat16()
    np.testing.assert_allclose(ld.pdist(rounded).cpu(), ld.pdist(rounded, device="cpu"), 2e-5)
    np.testing.assert_allclose(ld.pdist(rounded).cpu(), ld.pdist(rounded.float()).cpu(), 1e-6)


@pytest.mark.parametrize("library", ["emulated"], indirect=True)
class TestOwnership:
    def test_the_producer_receives_a_stream_of_its_gpu(self, library, rng):
        arrays = [EmulatedArray(draw_rows(rng, 3, 4), k, is_legacy=k == 1) for k in (0, 1, 1)]
        assert [ld.pdist(rows, device="cuda").gpu_index for rows in arrays] == [0, 1, 1]
        [first], [second], [third] = (rows.streams for rows in arrays)
        assert first != second == third

    def test_an_array_with_no_single_device_is_read_through_numpy(self, library):
        class ShardedArray:
            def __dlpack_device__(self):
                raise BufferError("the array is sharded")

            def __iter__(self):
                return iter(np.eye(2))

            def __array__(self, dtype=None, copy=None):
                return np.eye(2)

        assert ld.pdist(ShardedArray()).tolist() == [2]

    def test_a_result_that_fills_the_gpu_is_refused(self, library, emulate_gpus, rng):
        emulate_gpus(1, 8 * 400**2 + 10_000)
        rows = library.upload(draw_rows(rng, 400, 8))
        with pytest.raises(MemoryError, match="the tiles of distances"):
            ld.cdist(rows, rows)

    def test_inputs_are_released_and_an_index_has_its_own_copy(self, library, rng):
        values = draw_rows(rng, 9, 8)
        rows, expected = library.upload(values), ld.NeighborIndex(values).query(values, 2)[0]
        results = ld.pdist(rows), ld.nearest(rows), ld.NeighborIndex(rows)
        rows.values[:] = 1
        np.testing.assert_array_equal(results[2].query(values, 2)[0], expected)
        reference = weakref.ref(rows.values)
        del rows
        gc.collect()
        assert reference() is None

    def test_normalized_rows_need_no_copy(self, library, emulate_gpus, rng):
        emulate_gpus(1, 4096)
        rows = draw_rows(rng, 8, 4096)
        np.testing.assert_allclose(ld.pdist(library.upload(rows)).values, ld.pdist(rows), 2e-12)
        with pytest.raises(MemoryError, match="a block of the distributions"):
            ld.pdist(library.upload(2 * rows))

    def test_results_and_unused_capsules_release_their_memory(self, library, emulate_gpus, rng):
        emulate_gpus(1, 2**20)
        rows = library.upload(draw_rows(rng, 400, 8))
        for max_version in [None, (1, 0)] * 2:
            result = _core.DeviceArray.allocate([10**5], _core.ElementType.float64, 0, "", "")
            result.__dlpack__(max_version=max_version)
            view = emulated_arrays.from_dlpack(result, max_version)
            del result
            with pytest.raises(MemoryError, match=r"79,800 distances would need 0.6 MB .* cuda:0"):
                ld.pdist(rows)
            del view
            ld.pdist(rows)
