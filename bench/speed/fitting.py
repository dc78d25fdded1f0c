"""Time `fit` against fitter and distfit on the testbed, and compare their L1 errors.

Usage: python -m bench.speed.fitting [SAMPLE_SIZE]
"""

import sys
import time
import warnings

import numpy as np
from distfit import distfit
from fitter import Fitter
from scipy import stats

import l1density as ld
from bench.datasets import testbed

FAMILIES = ["norm", "expon", "uniform", "logistic", "laplace"]
FAMILIES += ["lognorm", "gamma", "weibull_min", "t", "beta"]


def fit_with_l1density(x):
    return ld.fit(x, FAMILIES).best


def fit_with_fitter(x):
    fitter = Fitter(x, distributions=FAMILIES, verbose=False)
    fitter.fit()
    [(name, parameters)] = fitter.get_best().items()
    return getattr(stats, name)(**parameters)


def fit_with_distfit(x):
    fitter = distfit(distr=FAMILIES, verbose="silent")
    fitter.fit_transform(x)
    return fitter.model["model"]


def main(sample_size):
    """Run each library with its default settings, including its thread or process count."""
    libraries = {
        "l1density": fit_with_l1density,
        "fitter": fit_with_fitter,
        "distfit": fit_with_distfit,
    }
    warnings.simplefilter("ignore")
    rng = np.random.default_rng(5)
    for fit_best in libraries.values():
        fit_best(rng.normal(size=100))  # Warm up imports and fitter's process pool.
    seconds, errors = np.full((2, len(testbed.TESTBED), len(libraries)), np.nan)
    for row, truth in enumerate(testbed.TESTBED):
        x = truth.sample(rng, sample_size)
        for column, (name, fit_best) in enumerate(libraries.items()):
            start_time = time.perf_counter()
            try:
                distribution = fit_best(x)
                seconds[row, column] = time.perf_counter() - start_time
                errors[row, column] = testbed.compute_l1_error(truth, distribution.cdf)
            except (ValueError, MemoryError, IndexError, KeyError) as error:
                print(f"{name} failed on {truth.name}: {error}")
        print(f"{truth.name:<30}{errors[row].round(4)} {seconds[row].round(2)} s", flush=True)

    for column, name in list(enumerate(libraries))[1:]:
        is_valid = np.isfinite(errors[:, [0, column]]).all(axis=1)
        our_errors, peer_errors = errors[is_valid, 0], errors[is_valid, column]
        ratios = seconds[is_valid, column] / seconds[is_valid, 0]
        print(
            f"{name}, on {is_valid.sum()} distributions: {seconds[is_valid, column].mean():.2f} s "
            f"against our {seconds[is_valid, 0].mean():.3f} s; "
            f"median ratio {np.median(ratios):.0f}, minimum {ratios.min():.1f} (target 10). "
            f"Mean error {peer_errors.mean():.3f} against our {our_errors.mean():.3f}; "
            f"geometric mean {stats.gmean(peer_errors):.4f} against {stats.gmean(our_errors):.4f}; "
            f"ours is lower on {(our_errors < peer_errors).sum()}"
        )


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 100_000)
