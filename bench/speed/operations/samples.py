"""Operations on samples: selection, fitting, estimation and comparison."""

import math
from functools import partial

import KDEpy
import numpy as np
from pyvinecopulib.core import FitControlsKde1d, Kde1d
from scipy import stats
from scipy.spatial import distance

import l1density as ld

from .inputs import create_histograms, create_probability_rows
from .registry import Case, register_operation

SAMPLE_SIZES = 30, 300_000, 3_000_000
LIKELIHOOD = "NumPy log-likelihood"
HISTOGRAM_LOGPDF = "rv_histogram's logpdf"


def convert_to_scipy(histograms):
    return [stats.rv_histogram((f.coefficients[:, 0], f.breaks), density=True) for f in histograms]


def select_by_likelihood(distributions, x):
    """Return the index of the most likely distribution for each sample on the last axis of `x`."""
    return np.argmax([candidate.logpdf(x).sum(axis=-1) for candidate in distributions], axis=0)


@register_operation(
    "select, densities", "{:,} of 300 pieces", f"{LIKELIHOOD} of sorted counts", 3, 700, 7000
)
def create_density_selection_case(rng, size):
    densities, x = create_histograms(rng, size, 300), rng.random(30 if size < 9 else 50_000)
    tables = [(f.breaks, np.log(f.coefficients[:, 0])) for f in densities]

    def run_peer():
        sorted_x = np.sort(x)
        return np.argmax(
            [np.diff(sorted_x.searchsorted(breaks)) @ log_heights for breaks, log_heights in tables]
        )

    return Case(partial(ld.select, densities, x), run_peer)


@register_operation("select, rows", "{:,} of 300 cells, n = 5,000", LIKELIHOOD, 3, 7000, 70_000)
def create_row_selection_case(rng, size):
    rows, true_index = create_probability_rows(rng, size, 300), 2
    x = rng.choice(300, 5000, p=rows[true_index])

    def check_results(selection, peer_index):
        assert selection.index == peer_index == true_index

    return Case(
        partial(ld.select, rows, x),
        lambda: (np.log(rows) @ np.bincount(x, minlength=300)).argmax(),
        check_results,
    )


@register_operation("select, SciPy distributions", "{:,}, n = 50,000", "Their logpdf", 3, 30, 300)
def create_scipy_selection_case(rng, size):
    distributions, x = [stats.logistic(0.1 * k) for k in range(size)], rng.logistic(size=50_000)
    return Case(
        partial(ld.select, distributions, x), partial(select_by_likelihood, distributions, x)
    )


@register_operation(
    "select, points", "8 bivariate normals, n = {:,}", "Their logpdf", 100, 5000, 50_000
)
def create_point_selection_case(rng, size, decimals=None):
    models = [stats.multivariate_normal([0.1 * k, 0], [[1, 0.5], [0.5, 1]]) for k in range(8)]
    x = models[3].rvs(size, rng)
    x = x if decimals is None else x.round(decimals)
    return Case(partial(ld.select, models, x), partial(select_by_likelihood, models, x))


@register_operation("Family", "{:,} rows of 300 cells", "SciPy's pdist and argsort", 5, 1500, 4743)
def create_family_case(rng, size):
    rows = create_probability_rows(rng, size, 300)
    return Case(partial(ld.Family, rows), lambda: distance.pdist(rows, "cityblock").argsort())


@register_operation("Family.select", "50 densities, n = {:,}", HISTOGRAM_LOGPDF, 30, 3000, 30_000)
def create_family_selection_case(rng, size):
    densities, x = create_histograms(rng, 50, 300), rng.random(size)
    return Case(
        partial(ld.Family(densities).select, x),
        partial(select_by_likelihood, convert_to_scipy(densities), x),
    )


@register_operation(
    "select_many", "50 densities, {:,} samples of 70", HISTOGRAM_LOGPDF, 2, 3000, 30_000
)
def create_batch_selection_case(rng, size):
    densities, samples = create_histograms(rng, 50, 300), rng.random((size, 70))
    return Case(
        partial(ld.Family(densities).select_many, samples),
        partial(select_by_likelihood, convert_to_scipy(densities), samples),
    )


@register_operation("Tournament", "{:,} vertices", "np.argsort", 5, 1500, 4743)
def create_tournament_case(rng, size):
    weights = rng.beta(2, 5, math.comb(size, 2))
    return Case(partial(ld.Tournament, weights), weights.argsort)


@register_operation("fit", "4 families, n = {:,}", "SciPy's fit of each", *SAMPLE_SIZES)
def create_fit_case(rng, size):
    x, names = rng.gumbel(5, size=size), ["logistic", "gamma", "weibull_min", "t"]
    return Case(partial(ld.fit, x, names), lambda: [getattr(stats, name).fit(x) for name in names])


@register_operation("estimate", "n = {:,}", "pyvinecopulib's Kde1d", *SAMPLE_SIZES)
def create_estimate_case(rng, size):
    x = rng.logistic(size=size)
    return Case(partial(ld.estimate, x), lambda: Kde1d().fit(x))


@register_operation("estimate, weighted", "n = {:,}", "pyvinecopulib's Kde1d", *SAMPLE_SIZES)
def create_weighted_estimate_case(rng, size):
    x, weights = rng.logistic(size=size), rng.random(size)
    return Case(
        partial(ld.estimate, x, weights=weights),
        lambda: Kde1d().fit(x, FitControlsKde1d(weights=weights)),
    )


@register_operation("kde", "n = {:,}", "KDEpy's ISJ", 100, *SAMPLE_SIZES[1:])
def create_kde_case(rng, size):
    x = rng.logistic(size=size)
    return Case(partial(ld.kde, x), lambda: KDEpy.FFTKDE(bw="ISJ").fit(x).evaluate())


@register_operation("kde, fixed bandwidth", "n = {:,}", "KDEpy", *SAMPLE_SIZES)
def create_fixed_kde_case(rng, size):
    x = rng.logistic(size=size)
    return Case(partial(ld.kde, x, 0.2), lambda: KDEpy.FFTKDE("tri", 0.2).fit(x).evaluate())


@register_operation("histogram", "n = {:,}", 'np.histogram(bins="stone")', *SAMPLE_SIZES)
def create_histogram_case(rng, size):
    x = rng.logistic(size=size)
    return Case(partial(ld.histogram, x), partial(np.histogram, x, "stone"))


@register_operation(
    "histogram, fixed bins", "n = {:,}", "np.histogram and rv_histogram", *SAMPLE_SIZES
)
def create_fixed_histogram_case(rng, size):
    x = rng.logistic(size=size)
    return Case(
        partial(ld.histogram, x, 70), lambda: stats.rv_histogram(np.histogram(x, 70), density=False)
    )


@register_operation(
    "compare", "{:,} groups of 700", "gaussian_kde on 256 points, then pdist", 2, 100, 316
)
def create_compare_case(rng, size):
    groups, grid = rng.logistic(size=(size, 700)), np.linspace(-10, 10, 256)
    return Case(
        partial(ld.compare, groups),
        lambda: distance.pdist([stats.gaussian_kde(x)(grid) for x in groups], "cityblock"),
    )
