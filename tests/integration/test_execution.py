"""Instruction sets, threads, forks, signals and imports."""

import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import l1density as ld
from builders import make_random_density


def run_python(code, **environment):
    return subprocess.run(
        [sys.executable, "-c", code],
        capture_output=True,
        text=True,
        timeout=120,
        env=os.environ | environment,
    )


@pytest.fixture(scope="module")
def workloads():
    rng = np.random.default_rng(1)
    rows = rng.dirichlet(np.ones(333), size=500)
    families = [[make_random_density(rng, degree, 20) for _ in range(150)] for degree in range(4)]
    inputs = [rows, rows.astype(np.float32), rows[:3], *families]

    def run(workers=None):
        distances = [ld.pdist(x, metric=m, workers=workers) for x in inputs for m in ("l1", "l2")]
        estimate = ld.kde(np.log(rows[:60]).ravel(), workers=workers)
        return np.concatenate([*distances, estimate.cdf(np.log(rows).ravel(), workers=workers)])

    return run, run()


def test_instruction_sets_give_bitwise_equal_results(workloads, instruction_set):
    run, expected = workloads
    assert ld.instruction_set() == instruction_set
    np.testing.assert_array_equal(run(), expected)


@pytest.mark.parametrize("workers", [1, 3, 64])
def test_results_do_not_depend_on_the_workers(workloads, workers):
    run, expected = workloads
    np.testing.assert_array_equal(run(workers), expected)


def test_python_threads_can_share_inputs(workloads):
    run, expected = workloads
    with ThreadPoolExecutor(4) as executor:
        for result in executor.map(run, [1, 2, 1, 2]):
            np.testing.assert_array_equal(result, expected)


def test_concurrent_writes_to_weights_do_not_crash_a_tournament():
    result = run_python("""
import threading, numpy as np, l1density as ld
weights = np.random.default_rng(0).random(1000 * 999 // 2)
def mutate_weights():
    while True:
        np.subtract(1, weights * weights, out=weights)
threading.Thread(target=mutate_weights, daemon=True).start()
for _ in range(20):
    try:
        run = ld.Tournament(weights).start()
        while edge := run.heaviest():
            run.eliminate(edge[0])
    except ValueError as error:
        assert "changed" in str(error)
print("done", flush=True)
""")
    assert result.stdout == "done\n"


def test_environment_variable_selects_an_instruction_set():
    code = "import l1density as ld; print(ld.instruction_set())"
    assert run_python(code, L1DENSITY_INSTRUCTION_SET="baseline").stdout == "baseline\n"
    assert "but is 'mmx'" in run_python(code, L1DENSITY_INSTRUCTION_SET="mmx").stderr
    with pytest.raises(ValueError, match=r"baseline.*but is 'mmx'"):
        ld.set_instruction_set("mmx")


def test_threads_work_in_a_forked_child():
    result = run_python("""
import os, numpy as np, l1density as ld
rows = np.random.default_rng(0).random((600, 200))
expected = ld.pdist(rows, workers=2)
if os.fork() == 0:
    os._exit(7 if (ld.pdist(rows, workers=2) == expected).all() else 1)
print(os.waitstatus_to_exitcode(os.wait()[1]))
""")
    assert result.stdout == "7\n"


def test_unseeded_draws_differ_between_calls_and_forked_processes():
    result = run_python("""
import os, l1density as ld
uniform = ld.Density.from_histogram([1], [0, 1])
print(uniform.rvs(1), flush=True)
if os.fork() != 0:
    os.wait()
print(uniform.rvs(1))
""")
    assert len(set(result.stdout.split())) == 3


def make_long_call(kind, workers):
    """Return a call that would take well over ten seconds."""
    rng = np.random.default_rng(0)
    if kind == "rows":
        rows = np.full((6000, 16384), 1 / 16384, dtype=np.float32)
        return lambda: ld.pdist(rows, workers=workers)
    if kind == "selection":
        rows = rng.permuted(np.tile(np.float32([0, 1 / 4096]), (4000, 4096)), axis=1)
        return lambda: ld.select(rows, range(8192), method="scheffe_tournament", workers=workers)
    if kind == "sketch":
        densities = [ld.kde(rng.normal(size=500), 1e-3, kernel="gaussian") for _ in range(2)]
        return lambda: ld.sketch(densities, eps=0.01, workers=workers)
    if kind == "sweep":
        densities = [ld.kde(rng.normal(size=500), 1e-3, kernel="gaussian") for _ in range(2)]
        return lambda: ld.pdist(densities * 1000, workers=workers)
    densities = [ld.kde(rng.normal(size=300_000), 0.01, tol=0) for _ in range(2)]
    return lambda: ld.cdist(densities[:1], densities[1:] * 5000, workers=workers)


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize("kind", ["rows", "sweep", "pairs", "selection", "sketch"])
def test_ctrl_c_stops_a_long_call_within_a_second(kind, workers):
    call, signal_times = make_long_call(kind, workers), []

    def send_interrupt():  # A Python thread, so it runs only if the call has released the GIL.
        signal_times.append(time.monotonic())
        os.kill(os.getpid(), signal.SIGINT)

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer, start = threading.Timer(0.4, send_interrupt), time.monotonic()
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            call()
        assert time.monotonic() - signal_times[0] < 1
        assert signal_times[0] - start < 2
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, previous)


def test_main_functions_need_only_numpy():
    result = run_python("""
import sys
for name in "scipy", "matplotlib", "duckdb":
    sys.modules[name] = None
import l1density as ld
f, g = ld.kde([1, 2, 4, 8]), ld.histogram([1, 2, 4, 8])
print(ld.select([f, g], [3]).tests, ld.pdist([f, g]).size, len(ld.sketch([f, g])))
f.plot()
""")
    assert result.stdout == "1 1 2\n"
    assert "install l1density with its [plot] extra" in result.stderr
