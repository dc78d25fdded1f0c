"""Time every operation under this interpreter and under one that has another l1density release.

Each ratio is the current minimum time over the other one. The exit status is 1 if a ratio exceeds
1.10 or an operation fails.
"""

import argparse
import math
import sys
import time
import timeit
from collections.abc import Sequence
from subprocess import Popen

from bench.speed.operations import OPERATIONS, SCALES, filter_operations
from bench.timing import choose_loop_count
from bench.worker import WorkerError, call_workers, start_workers

MODULE = "bench.speed.regression"
MAX_RATIO = 1.10
MIN_ROUND_COUNT = 3
ATTEMPT_SECONDS = 0.8
# Noise only adds time, so further attempts move both minimums toward their true values.
MAX_ATTEMPT_COUNT = 4

_timer: timeit.Timer | None = None


def prepare_case(name: str, size: float) -> float:
    """In a worker, build the inputs of operation `name`; return the seconds of a warm-up call."""
    global _timer
    _timer = None  # Free the previous inputs first.
    _timer = timeit.Timer(OPERATIONS[name].create_case(size).run_ours)
    return _timer.timeit(1)


def time_case(loop_count: int) -> float:
    """In a worker, return the mean seconds of `loop_count` calls of the prepared case."""
    return _timer.timeit(loop_count) / loop_count


def measure_case(workers: Sequence[Popen[str]], name: str, size: float) -> list[float]:
    """Return each worker's minimum seconds per call. Only one worker is timed at any moment."""
    loop_count = choose_loop_count(max(call_workers(workers, f"{MODULE}:prepare_case", name, size)))
    min_seconds = [math.inf, math.inf]
    for _ in range(MAX_ATTEMPT_COUNT):
        deadline, round_count = time.perf_counter() + ATTEMPT_SECONDS, 0
        while round_count < MIN_ROUND_COUNT or time.perf_counter() < deadline:
            for index in (0, 1) if round_count % 2 else (1, 0):
                [seconds] = call_workers([workers[index]], f"{MODULE}:time_case", loop_count)
                min_seconds[index] = min(min_seconds[index], seconds)
            loop_count = choose_loop_count(max(min_seconds))
            round_count += 1
        if min_seconds[0] <= MAX_RATIO * min_seconds[1]:
            break
    return min_seconds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other_python", metavar="OTHER_PYTHON")
    parser.add_argument("filters", nargs="*", help="substrings of operation names; default: all")
    parser.add_argument("--scale", choices=SCALES[:2], help="time only this input scale")
    arguments = parser.parse_args()
    operations = filter_operations(arguments.filters)
    scales = [arguments.scale] if arguments.scale else SCALES[:2]

    failures = []
    with start_workers(arguments.other_python) as workers:
        print(f"{'operation':<44}{'current, ms':>12}{'other, ms':>12}{'ratio':>8}")
        for operation in operations:
            for scale in scales:
                label = f"{operation.name} ({scale})"
                try:
                    current, other = measure_case(workers, operation.name, operation.sizes[scale])
                except WorkerError as error:
                    print(f"{label:<44}FAILED {error}", flush=True)
                    failures.append(f"{label}: failed")
                    continue
                ratio = current / other
                if is_slower := ratio > MAX_RATIO:
                    failures.append(f"{label}: {ratio:.2f}")
                print(
                    f"{label:<44}{1e3 * current:>12.4g}{1e3 * other:>12.4g}{ratio:>8.2f}"
                    f"{'  SLOWER' * is_slower}",
                    flush=True,
                )
    case_count = len(operations) * len(scales)
    print(f"{len(failures)} of {case_count} cases failed or exceeded {MAX_RATIO:.2f}")
    for failure in failures:
        print(f"  {failure}")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
