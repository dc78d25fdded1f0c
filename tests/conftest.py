import numpy as np
import pytest

import l1density as ld


@pytest.fixture
def rng():
    return np.random.default_rng(20)


@pytest.fixture(params=ld.instruction_sets())
def instruction_set(request):
    previous = ld.instruction_set()
    ld.set_instruction_set(request.param)
    yield request.param
    ld.set_instruction_set(previous)
