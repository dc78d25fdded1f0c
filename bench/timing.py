"""Timing, memory measurement and result formatting for the speed benchmarks."""

import ctypes
import functools
import time
import timeit
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

type Call = Callable[[], Any]


class Timing(NamedTuple):
    """The wall-clock duration and the return value of one call."""

    seconds: float
    result: Any


def time_once(call: Call) -> Timing:
    start = time.perf_counter()
    result = call()
    return Timing(time.perf_counter() - start, result)


def time_interleaved(calls: Mapping[str, Call], budget_seconds: float = 3.0) -> dict[str, Timing]:
    """Return the fastest run of each call, interleaving them so that noise affects all equally.

    Each call runs 2 to 40 times, until its total time exceeds `budget_seconds`.
    """
    fastest: dict[str, Timing] = {}
    total_seconds = dict.fromkeys(calls, 0.0)
    for round_index in range(40):
        for name, call in calls.items():
            if round_index < 2 or total_seconds[name] < budget_seconds:
                timing = time_once(call)
                total_seconds[name] += timing.seconds
                if name not in fastest or timing.seconds < fastest[name].seconds:
                    fastest[name] = timing
    return fastest


def time_fastest_run(call: Call, budget_seconds: float) -> Timing:
    return time_interleaved({"call": call}, budget_seconds)["call"]


def choose_loop_count(call_seconds: float) -> int:
    """Return the number of calls that take about 4 ms, far above the timer's resolution."""
    return int(0.004 / call_seconds) + 1


def time_in_loops(calls: Sequence[Call]) -> list[float]:
    """Return the minimum seconds per call, interleaving the calls and looping over short ones."""
    timers = [timeit.Timer(call) for call in calls]
    min_seconds = [timer.timeit(1) for timer in timers]
    total_seconds = list(min_seconds)
    for _ in range(12):
        for index, timer in enumerate(timers):
            if total_seconds[index] < 1:
                loop_count = choose_loop_count(min_seconds[index])
                seconds = timer.timeit(loop_count)
                min_seconds[index] = min(min_seconds[index], seconds / loop_count)
                total_seconds[index] += seconds
    return min_seconds


def read_memory_megabytes(field: str) -> float:
    """Return `field` of Linux's /proc/self/status, such as VmRSS or VmHWM, in MB."""
    return int(Path("/proc/self/status").read_text().split(f"{field}:")[1].split()[0]) / 1e3


def reset_peak_memory() -> None:
    """Release free heap memory to Linux, and reset the peak resident set size (VmHWM)."""
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")


@functools.cache
def _print_header_once() -> None:
    print(f"{'job':<26}{'variant':<22}{'ours, ms':>9}  {'peer':<20}{'ms':>10}{'ratio':>9}  target")


def print_speedup(
    job: str, variant: str, our_seconds: float, peer: str, peer_seconds: float, target: float
) -> None:
    """Print one table row, marked "below" if `peer_seconds / our_seconds` is under `target`."""
    _print_header_once()
    ratio = peer_seconds / our_seconds
    print(
        f"{job:<26}{variant:<22}{our_seconds * 1e3:>9.2f}  {peer:<20}{peer_seconds * 1e3:>10.1f}"
        f"{ratio:>9.2f}{target:>8.3g}{'' if ratio >= target else '  below'}",
        flush=True,
    )
