"""Compare L1 errors under this interpreter and under one that has another l1density release.

Each ratio is the current geometric-mean error over the other one, on identical samples. The exit
status is 1 if a ratio exceeds 1.03.
"""

import argparse
import sys
import zlib
from collections.abc import Sequence
from subprocess import Popen

import numpy as np
from scipy.stats import gmean

import l1density as ld
from bench.accuracy.l1_error import DISTRIBUTIONS, IS_HOLDOUT, draw_sample
from bench.datasets.testbed import Array, compute_l1_error
from bench.worker import call_workers, start_workers

MAX_RATIO = 1.03
ESTIMATOR_NAMES = "estimate", "kde", "histogram"
# The number of samples per distribution, by sample size.
SAMPLE_COUNTS = {200: 40, 2_000: 20, 20_000: 10}


def evaluate_estimators(size: int, sample_count: int) -> tuple[int, list[list[float]]]:
    """In a worker, return a checksum of the samples and mean errors by estimator, distribution."""
    checksum, errors = 0, np.empty((len(ESTIMATOR_NAMES), len(DISTRIBUTIONS), sample_count))
    for index, truth in enumerate(DISTRIBUTIONS):
        for sample_index in range(sample_count):
            sample = draw_sample(index, size, sample_index)
            checksum = zlib.crc32(sample.tobytes(), checksum)
            # The two worker processes run concurrently, so each uses one thread.
            errors[:, index, sample_index] = [
                compute_l1_error(truth, getattr(ld, name)(sample, workers=1).cdf)
                for name in ESTIMATOR_NAMES
            ]
    return checksum, errors.mean(axis=2).tolist()


def measure_errors(workers: Sequence[Popen[str]], size: int, sample_count: int) -> Array:
    """Return the mean errors, indexed by worker, estimator and distribution."""
    checksums, errors = zip(
        *call_workers(workers, "bench.accuracy.regression:evaluate_estimators", size, sample_count),
        strict=True,
    )
    if len(set(checksums)) > 1:
        raise SystemExit(
            f"the interpreters drew different samples of size {size}; "
            "install the same NumPy and SciPy versions in both"
        )
    return np.array(errors)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other_python", metavar="OTHER_PYTHON")
    parser.add_argument("--sizes", nargs="+", type=int, choices=SAMPLE_COUNTS, help="default: all")
    parser.add_argument("--samples", type=int, help="samples per distribution; default: 10 to 40")
    arguments = parser.parse_args()
    if arguments.samples is not None and arguments.samples < 1:
        parser.error(f"--samples must be at least 1, but got {arguments.samples}")

    regression_count = 0
    with start_workers(arguments.other_python) as workers:
        print(
            f"{'estimator':<11}{'set':<9}{'n':>7}{'current':>9}{'other':>9}{'ratio':>7}{'':<9}"
            "highest ratio for one distribution"
        )
        for size in arguments.sizes or SAMPLE_COUNTS:
            errors = measure_errors(workers, size, arguments.samples or SAMPLE_COUNTS[size])
            for name, current, other in zip(ESTIMATOR_NAMES, *errors, strict=True):
                ratios = current / other
                for set_name, mask in ("testbed", ~IS_HOLDOUT), ("holdout", IS_HOLDOUT):
                    ratio = gmean(ratios[mask])
                    worst_index = np.flatnonzero(mask)[ratios[mask].argmax()]
                    is_worse = not ratio <= MAX_RATIO
                    regression_count += is_worse
                    print(
                        f"{name:<11}{set_name:<9}{size:>7,}{gmean(current[mask]):>9.4f}"
                        f"{gmean(other[mask]):>9.4f}{ratio:>7.3f}{'  WORSE' * is_worse:<9}"
                        f"{ratios[worst_index]:.2f} {DISTRIBUTIONS[worst_index].name}",
                        flush=True,
                    )
    print(f"{regression_count} ratios exceeded {MAX_RATIO}")
    return 1 if regression_count else 0


if __name__ == "__main__":
    sys.exit(main())
