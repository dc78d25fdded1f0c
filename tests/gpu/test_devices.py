"""The choice of a device, its errors, and interruption."""

import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import l1density as ld
from gpu_inputs import draw_densities, draw_rows

ROWS = np.eye(3)
USE_GPU = "import l1density as ld; print(ld.devices()); ld.pdist([[1], [1]], device='cuda')"
CALLS = {
    "pdist": lambda items, **options: ld.pdist(items, **options),
    "cdist": lambda items, **options: ld.cdist(items, items[:1], **options),
    "nearest": lambda items, **options: ld.nearest(items, **options),
    "NeighborIndex": lambda items, **options: ld.NeighborIndex(items, **options),
    "Family": lambda items, **options: ld.Family(items, **options),
}
for_each_call = pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)


def run_python(source, **environment):
    return subprocess.run(
        [sys.executable, "-c", source], text=True, capture_output=True, env=os.environ | environment
    )


def test_devices_lists_the_gpus(emulate_gpus):
    emulate_gpus(2, 2**20)
    assert ld.devices() == ["cpu", "cuda:0", "cuda:1"]


@for_each_call
def test_invalid_devices(emulate_gpus, call):
    emulate_gpus(2, 2**20)
    call(ROWS, device="cpu")
    call(ROWS, device="cuda:1")
    with pytest.raises(RuntimeError, match="cuda:2 does not exist: the last visible GPU is cuda:1"):
        call(ROWS, device="cuda:2")
    for device, error in ("gpu", ValueError), ("cuda:-1", ValueError), (0, TypeError):
        with pytest.raises(error, match="device must be 'cpu', 'cuda' or 'cuda:N'"):
            call(ROWS, device=device)


def test_a_missing_gpu_names_the_cause():
    process = run_python(USE_GPU, CUDA_VISIBLE_DEVICES="")
    assert process.stdout == "['cpu']\n"
    error = process.stderr.splitlines()[-1]
    causes = "built without CUDA", "needs an NVIDIA driver", "reports no GPU"
    assert error.startswith("RuntimeError")
    assert sum(cause in error for cause in causes) == 1


@pytest.fixture(scope="module")
def mock_driver_directory(tmp_path_factory):
    if "built without CUDA" in run_python(USE_GPU).stderr:
        pytest.skip("this build does not load a driver")
    directory, source = (
        tmp_path_factory.mktemp("driver"),
        Path(__file__).with_name("mock_driver.cpp"),
    )
    compiler = os.environ.get("CXX", "c++")
    subprocess.run(
        [compiler, "-shared", "-fPIC", source, "-o", directory / "libcuda.so.1"], check=True
    )
    return str(directory)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"MOCK_INIT_STATUS": "100"}, "the NVIDIA driver reports no GPU"),
        ({"MOCK_INIT_STATUS": "3"}, "forked after another library used CUDA"),
        ({"MOCK_INIT_STATUS": "803"}, "cuInit failed: CUDA error 803, mock error"),
        ({"MOCK_INIT_STATUS": "2"}, "MemoryError: cuInit failed"),
        ({"MOCK_VERSION": "12040"}, "supports CUDA 12.4, but l1density was built with CUDA"),
        ({"MOCK_ATTRIBUTE": "6"}, "cuda:0 has compute capability 6.6"),
        ({}, "too old: it lacks cuDevicePrimaryCtxRetain"),
    ],
)
def test_driver_errors_name_the_cause(mock_driver_directory, settings, message):
    assert message in run_python(USE_GPU, LD_LIBRARY_PATH=mock_driver_directory, **settings).stderr


def test_only_a_fork_after_the_first_use_loses_the_gpus(mock_driver_directory):
    source = FORK_AROUND_FIRST_USE.replace(
        'ld.pdist([[1, 0], [0, 1]], device="cuda")', "ld.devices()"
    )
    lines = run_python(source, LD_LIBRARY_PATH=mock_driver_directory).stdout.splitlines()
    assert lines == ["['cpu', 'cuda:0']", "['cpu']"]


@for_each_call
def test_histograms_in_several_dimensions_are_refused(gpu, rng, call):
    histograms = [np.histogramdd(rng.random((9, 2)), 2, [(0, 1)] * 2) for _ in range(3)]
    with pytest.raises(ValueError, match="several dimensions are not supported on a GPU"):
        call(histograms, device="cuda")


def test_black_box_models_and_undefined_metrics_are_refused(gpu):
    with pytest.raises(ValueError, match="black-box models are not supported on a GPU"):
        ld.Family([stats.multivariate_normal([mean, 0]) for mean in (0, 1)], device="cuda")
    for name in CALLS.keys() - {"Family"}:
        with pytest.raises(ValueError, match="undefined with point masses"):
            CALLS[name]([stats.norm(), stats.poisson(1)], metric="l2", device="cuda")


def test_too_little_memory_names_the_allocation(emulate_gpus, rng):
    emulate_gpus(1, 2**20)
    with pytest.raises(MemoryError, match=r"the neighbors would need 1.6 MB .* cuda:0.*lower k"):
        ld.nearest(draw_rows(rng, 1000, 4), 200, device="cuda")
    with pytest.raises(MemoryError, match="a block of the distributions"):
        ld.pdist(draw_rows(rng, 2, 200_000), device="cuda")
    np.testing.assert_array_equal(ld.pdist(ROWS, device="cuda"), 2)


def test_pickles_from_a_gpu_open_without_it(emulate_gpus):
    emulate_gpus(2, 2**20)
    stored = pickle.dumps(
        [CALLS[name](ROWS, device="cuda:1") for name in ("Family", "NeighborIndex")]
    )
    emulate_gpus(1, 2**20)
    family, index = pickle.loads(stored)
    assert family.select([2, 2]).index == 2
    with pytest.raises(RuntimeError, match="cuda:1 does not exist"):
        index.query(ROWS)
    assert index.to_device("cpu").query(ROWS)[0].tolist() == [[0], [1], [2]]


@pytest.mark.parametrize("gpu", ["emulated_2_mb", "real"], indirect=True)
def test_ctrl_c_stops_a_call_and_leaves_the_gpu_usable(gpu, rng, request):
    is_real = "real" in request.node.name
    densities = draw_densities(rng, 1, 3, 2000 if is_real else 200) * (500_000 if is_real else 5000)
    fractions = []

    def interrupt_once(fraction):
        fractions.append(fraction)
        if len(fractions) == 2:
            threading.Thread(target=os.kill, args=(os.getpid(), signal.SIGINT)).start()

    start = time.monotonic()
    with pytest.raises(KeyboardInterrupt):
        ld.nearest(densities, device="cuda", progress=interrupt_once)
    assert time.monotonic() - start < 10
    assert fractions[-1] < 1
    np.testing.assert_array_equal(ld.pdist(ROWS, device="cuda"), 2)


FORK_AROUND_FIRST_USE = """
import os, l1density as ld

def compute_in_child():
    if os.fork() == 0:
        try:
            print(ld.pdist([[1, 0], [0, 1]], device="cuda"), flush=True)
        except RuntimeError as error:
            print(error, flush=True)
        os._exit(0)
    os.wait()

ld.pdist([[1, 0], [0, 1]])
compute_in_child()
ld.pdist([[1, 0], [0, 1]], device="cuda")
compute_in_child()
"""


@pytest.mark.usefixtures("real_gpu")
def test_fork_works_before_the_first_use_and_is_refused_after_it():
    before, after = run_python(FORK_AROUND_FIRST_USE).stdout.splitlines()
    assert before == "[2.]"
    assert "forked after its parent used it" in after
