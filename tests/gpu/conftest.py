"""Each test runs on emulated GPUs, and also on a real one if there is one."""

import importlib
import os
from typing import Any, NamedTuple

import numpy as np
import pytest

import l1density as ld
from emulated_arrays import EmulatedArray
from l1density import _core

# The smaller memory splits the inputs of the tests into many blocks and tiles.
EMULATED_MEMORY_BYTES = {"emulated": 2**30, "emulated_2_mb": 2**21}


@pytest.fixture
def emulate_gpus():
    yield _core.emulate_gpus
    _core.emulate_gpus(0)


@pytest.fixture
def real_gpu():
    if ld.devices() == ["cpu"]:
        pytest.skip("there is no GPU")


@pytest.fixture(params=[*EMULATED_MEMORY_BYTES, "real"])
def gpu(request, emulate_gpus):
    if request.param == "real":
        request.getfixturevalue("real_gpu")
    else:
        emulate_gpus(2, EMULATED_MEMORY_BYTES[request.param])


class ArrayLibrary(NamedTuple):
    name: str
    upload: Any

    def download(self, array):
        assert type(array) is type(self.upload(np.zeros(1)))
        assert array.__dlpack_device__()[0] == 2
        return np.from_dlpack(array, device="cpu")


@pytest.fixture(params=["emulated", "torch", "cupy", "jax"])
def library(request, emulate_gpus):
    if request.param == "emulated":
        emulate_gpus(2, 2**26)
        return ArrayLibrary("emulated", lambda values: EmulatedArray(values.copy()))
    request.getfixturevalue("real_gpu")
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    module = pytest.importorskip(request.param)
    if request.param == "torch":
        return ArrayLibrary("torch", lambda values: module.tensor(values, device="cuda"))
    if request.param == "jax":
        module.config.update("jax_enable_x64", True)
        module = importlib.import_module("jax.numpy")
    return ArrayLibrary(request.param, module.asarray)
