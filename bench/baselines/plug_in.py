"""The Gaussian kernel estimate with Sheather and Jones' two-stage direct plug-in bandwidth.

This is the standard baseline, as in R's `KernSmooth::dpik`. No maintained Python package has it.
"""

import math

import numpy as np
from scipy import signal, special

import l1density as ld

BIN_COUNT = 2**14


def compute_plug_in_bandwidth(x):
    lower_quartile, upper_quartile = np.quantile(x, [0.25, 0.75])
    scale = min(x.std(ddof=1), (upper_quartile - lower_quartile) / 1.349)
    z = (x - np.median(x)) / scale
    # Outliers are paired only with themselves. A grid that covered them would put all other values
    # in one bin.
    counts, edges = np.histogram(z, BIN_COUNT, (max(z.min(), -100), min(z.max(), 100)))
    pair_counts = signal.correlate(counts, counts.astype(float), method="fft")
    pair_counts[BIN_COUNT - 1] += x.size - counts.sum()
    lags = np.arange(1 - BIN_COUNT, BIN_COUNT) * (edges[1] - edges[0])
    normalizer = math.sqrt(2 * math.pi)

    def estimate_functional(order, bandwidth):
        u = lags / bandwidth
        kernel = special.eval_hermitenorm(order, u) * np.exp(-u * u / 2) / normalizer
        return pair_counts @ kernel / x.size**2 / bandwidth ** (order + 1)

    psi_6 = estimate_functional(6, (2 * 2**4.5 / (7 * x.size)) ** (1 / 9))
    psi_4 = estimate_functional(4, (-6 / normalizer / (psi_6 * x.size)) ** (1 / 7))
    return scale * (2 * math.sqrt(math.pi) * psi_4 * x.size) ** -0.2


def fit_plug_in_kde(x):
    return fit_gaussian_kde(x, compute_plug_in_bandwidth(x))


def fit_gaussian_kde(x, bandwidth):
    """Return the textbook estimate, with no detection of rounding, point masses or bounds."""
    return ld.kde(x, bandwidth, kernel="gaussian", step=0, atoms=None, bounds=(-np.inf, None))
