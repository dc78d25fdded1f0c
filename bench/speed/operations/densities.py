"""Operations that construct or evaluate one `Density`."""

from functools import partial

import numpy as np
from scipy import interpolate, stats
from scipy.stats import sampling

import l1density as ld

from .inputs import create_edges, create_histograms
from .registry import Case, assert_close, register_operation

PIECE_COUNTS = 8, 3000, 30_000
POINT_COUNTS = 10, 10**6, 10**7


@register_operation("from_histogram", "{:,} bins", "rv_histogram", *PIECE_COUNTS)
def create_from_histogram_case(rng, size):
    edges = create_edges(rng, size)
    heights = rng.random(edges.size - 1)
    return Case(
        partial(ld.Density.from_histogram, heights, edges, density=True),
        partial(stats.rv_histogram, (heights, edges), density=True),
    )


def create_histogram_pair(rng, bin_count):
    """Return one random histogram as a `Density` and as an `rv_histogram`."""
    case = create_from_histogram_case(rng, bin_count)
    return case.run_ours(), case.run_peer()


@register_operation("from_points", "{:,} points", "A spline and its antiderivative", *PIECE_COUNTS)
def create_from_points_case(rng, size):
    x, y = create_edges(rng, size), rng.random(size + 1)
    return Case(
        partial(ld.Density.from_points, x, y),
        lambda: interpolate.make_interp_spline(x, y, 1).antiderivative(),
    )


@register_operation("from_ppoly", "{:,} cubics", "PPoly's antiderivative and roots", *PIECE_COUNTS)
def create_from_ppoly_case(rng, size):
    spline = interpolate.PchipInterpolator(create_edges(rng, size), rng.random(size + 1))
    return Case(
        partial(ld.Density.from_ppoly, spline), lambda: (spline.antiderivative(), spline.roots())
    )


@register_operation("from_pmf", "{:,} values", "rv_discrete", *PIECE_COUNTS)
def create_from_pmf_case(rng, size):
    values, masses = rng.permutation(size), rng.dirichlet(np.ones(size))
    return Case(
        partial(ld.Density.from_pmf, values, masses),
        partial(stats.rv_discrete, values=(values, masses)),
    )


@register_operation(
    "from_scipy", "a new Fisk distribution, tol={:g}", "NumericalInverseHermite", 1e-2, 1e-4, 1e-8
)
def create_from_scipy_case(rng, tolerance):
    def create_distribution():
        """Draw a new shape parameter for each call, so that no conversion is cached."""
        return stats.fisk(rng.uniform(5, 6))

    return Case(
        lambda: ld.Density.from_scipy(create_distribution(), tol=tolerance),
        lambda: sampling.NumericalInverseHermite(create_distribution(), u_resolution=tolerance),
    )


@register_operation(
    "mixture", "{:,} histograms of 300 bins", "NumPy: sort and accumulate the jumps", 2, 100, 1000
)
def create_mixture_case(rng, size):
    components, weights = create_histograms(rng, size, 300), rng.dirichlet(np.ones(size))

    def run_peer():
        breaks = np.concatenate([component.breaks for component in components])
        jumps = [
            weight * np.diff(component.coefficients[:, 0], prepend=0, append=0)
            for component, weight in zip(components, weights, strict=True)
        ]
        order = breaks.argsort()
        heights = np.concatenate(jumps)[order].cumsum()[:-1].clip(0)
        return stats.rv_histogram((heights, breaks[order]), density=True)

    return Case(
        partial(ld.Density.mixture, components, weights),
        run_peer,
        lambda actual, expected: assert_close(actual.mean(), expected.mean()),
    )


def create_evaluation_case(method_name, rng, size):
    x = rng.random(size)
    calls = (partial(getattr(f, method_name), x) for f in create_histogram_pair(rng, 300))
    return Case(*calls, assert_close, byte_count=2 * x.nbytes)


for method_name in "pdf", "logpdf", "cdf", "sf", "ppf":
    register_operation(method_name, "{:,} points, 300 bins", "rv_histogram", *POINT_COUNTS)(
        partial(create_evaluation_case, method_name)
    )


@register_operation("rvs", "{:,} draws", "rv_histogram", *POINT_COUNTS)
def create_rvs_case(rng, size):
    calls = (partial(f.rvs, size=size) for f in create_histogram_pair(rng, 300))
    return Case(*calls, byte_count=8 * size)


@register_operation(
    "ppf of an estimate", "{:,} points", "rv_histogram on its breaks", *POINT_COUNTS
)
def create_estimate_ppf_case(rng, size):
    f, probabilities = ld.estimate(rng.logistic(size=5000)), rng.random(size)
    histogram = stats.rv_histogram((np.diff(f.cdf(f.breaks)), f.breaks), density=False)
    return Case(
        partial(f.ppf, probabilities),
        partial(histogram.ppf, probabilities),
        byte_count=2 * probabilities.nbytes,
    )


@register_operation("pdf, strided float32", "{:,} points", "rv_histogram", *POINT_COUNTS)
def create_strided_pdf_case(rng, size):
    x = rng.random((size, 3), dtype=np.float32)[:, 1]
    return Case(*(partial(f.pdf, x) for f in create_histogram_pair(rng, 300)), assert_close)


@register_operation("scalar pdf", "{:,} bins", "rv_histogram", *PIECE_COUNTS)
def create_scalar_pdf_case(rng, size):
    return Case(*(partial(f.pdf, 0.37) for f in create_histogram_pair(rng, size)), assert_close)


@register_operation("mean and var", "{:,} bins", "rv_histogram", *PIECE_COUNTS)
def create_moments_case(rng, size):
    f, g = create_histogram_pair(rng, size)
    return Case(
        lambda: (f.mean(), f.var()),
        lambda: (g.mean(), g.var()),
        partial(assert_close, tolerance=1e-7),
    )
