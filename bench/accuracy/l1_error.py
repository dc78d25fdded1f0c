"""Measure the L1 error of the estimators on the testbed and holdout distributions.

Each result is the geometric mean, over the distributions, of the mean error over seeded samples.
"""

import sys
import warnings
from functools import cache, partial

import numpy as np
from scipy.stats import gmean

import l1density as ld
from bench.datasets.holdout import HOLDOUT
from bench.datasets.testbed import TESTBED, compute_l1_error
from bench.jobs import run_jobs
lazy from bench.baselines.peers import PEERS

DISTRIBUTIONS = TESTBED + HOLDOUT
IS_HOLDOUT = np.arange(len(DISTRIBUTIONS)) >= len(TESTBED)
SIZES = 200, 2_000, 20_000
# The number of samples per distribution, by sample size. The peers are slow, so tables that
# include them use only the first few samples for every estimator.
SAMPLE_COUNTS = {50: 100, 200: 100, 2_000: 20, 20_000: 10, 10**5: 2, 10**6: 2, 10**7: 1}
PEER_SAMPLE_COUNTS = {200: 10, 2_000: 6, 20_000: 4}
SSVKERNEL_SAMPLE_COUNTS = {200: 3, 2_000: 2, 20_000: 1}
MAX_L1_ERROR = 2.0
ESTIMATORS = {
    "estimate": ld.estimate,
    "kde": ld.kde,
    "kde, one split": partial(ld.kde, folds=1),
    "kde, uniform": partial(ld.kde, kernel="uniform"),
    "kde, epanechnikov": partial(ld.kde, kernel="epanechnikov"),
    "kde, gaussian": partial(ld.kde, kernel="gaussian"),
    "histogram": ld.histogram,
    "histogram, one split": partial(ld.histogram, folds=1),
}


def draw_sample(distribution_index, size, sample_index):
    rng = np.random.default_rng([2027, distribution_index, size, sample_index])
    return DISTRIBUTIONS[distribution_index].sample(rng, size)


@cache
def compute_error(estimator_name, distribution_index, size, sample_index):
    """Return the L1 error on one sample, or `MAX_L1_ERROR` if a peer raises an exception."""
    truth = DISTRIBUTIONS[distribution_index]
    x = draw_sample(distribution_index, size, sample_index)
    if estimator_name in ESTIMATORS:
        return compute_l1_error(truth, ESTIMATORS[estimator_name](x).cdf)
    fit_peer = PEERS[estimator_name]
    try:
        with warnings.catch_warnings(action="ignore"):
            return min(compute_l1_error(truth, fit_peer(x)), MAX_L1_ERROR)
    except Exception as error:
        print(f"{estimator_name} failed on {truth.name}, n = {size}: {error!r}", file=sys.stderr)
        return MAX_L1_ERROR


def compute_mean_errors(estimator_name, sizes, sample_counts):
    """Return the mean errors, with one row per sample size and one column per distribution."""

    def compute_mean_error(index, size):
        sample_indices = range(sample_counts[size])
        return np.mean([compute_error(estimator_name, index, size, k) for k in sample_indices])

    indices = range(len(DISTRIBUTIONS))
    return np.array([[compute_mean_error(index, size) for index in indices] for size in sizes])


def get_table_sample_counts(estimator_name):
    return SSVKERNEL_SAMPLE_COUNTS if "ssvkernel" in estimator_name else PEER_SAMPLE_COUNTS


def print_row(label, values, decimals=4):
    print(f"{label:<34}" + "".join(f"{value:>11,.{decimals}f}" for value in values), flush=True)


def compare_with_targets():
    sizes = 50, *SIZES
    errors = compute_mean_errors("estimate", sizes, SAMPLE_COUNTS)
    ratios = errors / compute_mean_errors("plug-in", sizes, SAMPLE_COUNTS)
    print_row("n", sizes, 0)
    print_row("estimate, testbed", gmean(errors[:, ~IS_HOLDOUT], axis=1))
    print_row("  target: at most", [np.nan, 0.140, 0.043, 0.0145])
    print_row("estimate, holdout", gmean(errors[:, IS_HOLDOUT], axis=1))
    print_row("plug-in / estimate, holdout", 1 / gmean(ratios[:, IS_HOLDOUT], axis=1), 2)
    print_row("  target: at least", [np.nan, 1.3, 1.8, 2.2], 2)
    print_row("estimate / plug-in, maximum", ratios.max(axis=1), 2)
    print_row("  target: at most", [1.25, 1.15, 1.15, 1.15], 2)
    print("  on", "; ".join(DISTRIBUTIONS[index].name for index in ratios.argmax(axis=1)))


def measure_large_samples():
    sizes = 10**5, 10**6, 10**7
    errors = compute_mean_errors("estimate", sizes, SAMPLE_COUNTS)
    print_row("n", sizes, 0)
    print_row("estimate, testbed", gmean(errors[:, ~IS_HOLDOUT], axis=1), 5)
    print_row("estimate, holdout", gmean(errors[:, IS_HOLDOUT], axis=1), 5)
    print("Distributions on which ten times the data reduces the error by less than 30%:")
    for index in np.flatnonzero((errors[1:] > 0.7 * errors[:-1]).any(axis=0)):
        print_row(f"  {DISTRIBUTIONS[index].name}", errors[:, index], 5)


def print_error_table(estimator_names):
    print_row("testbed, then holdout; n", SIZES * 2, 0)
    for name in estimator_names:
        errors = compute_mean_errors(name, SIZES, get_table_sample_counts(name))
        means = [gmean(errors[:, mask], axis=1) for mask in (~IS_HOLDOUT, IS_HOLDOUT)]
        print_row(name, np.concatenate(means))


def compare_with_peers():
    print_error_table(["estimate", *PEERS])
    print("Cases in which a peer's mean error is over 10% lower, on the same samples:")
    for size in SIZES:
        for name in PEERS:
            counts = get_table_sample_counts(name)
            peer_errors = compute_mean_errors(name, [size], counts)
            [ratios] = peer_errors / compute_mean_errors("estimate", [size], counts)
            if cases := [
                f"{DISTRIBUTIONS[k].name} {ratios[k]:.2f}" for k in np.flatnonzero(ratios < 0.9)
            ]:
                print(f"  n = {size:,}, {name}: {'; '.join(cases)}")


if __name__ == "__main__":
    run_jobs(
        __doc__,
        targets=compare_with_targets,
        large=measure_large_samples,
        estimators=partial(print_error_table, ESTIMATORS),
        peers=compare_with_peers,
    )
