"""The holdout distributions. None is a normal mixture or in the testbed.

Use them only to report accuracy, never to tune a constant.
"""

from scipy import stats

from bench.datasets.testbed import create_mixture, wrap_scipy_distribution

HOLDOUT = [
    wrap_scipy_distribution("gamma(2.5)", stats.gamma(2.5)),
    wrap_scipy_distribution("Weibull(0.7)", stats.weibull_min(0.7)),
    wrap_scipy_distribution("Student t(3)", stats.t(3)),
    wrap_scipy_distribution("beta(0.6, 2.5)", stats.beta(0.6, 2.5)),
    wrap_scipy_distribution("semicircle", stats.semicircular()),
    wrap_scipy_distribution("trapezoid", stats.trapezoid(0.15, 0.6)),
    wrap_scipy_distribution("skew normal(6)", stats.skewnorm(6)),
    wrap_scipy_distribution("log-logistic(2)", stats.fisk(2)),
    wrap_scipy_distribution("inverse Gaussian(0.8)", stats.invgauss(0.8)),
    wrap_scipy_distribution("asymmetric Laplace(2)", stats.laplace_asymmetric(2)),
    wrap_scipy_distribution("truncated normal", stats.truncnorm(-0.7, 1.8)),
    wrap_scipy_distribution("double Weibull(2)", stats.dweibull(2)),
    create_mixture(
        "two gammas", [(0.6, stats.gamma(2, scale=0.5)), (0.4, stats.gamma(30, scale=0.2))]
    ),
    create_mixture(
        "ramp with a shelf", [(0.7, stats.triang(0, 0, 4)), (0.3, stats.uniform(1, 0.6))]
    ),
    create_mixture(
        "two lines on a decay",
        [(0.7, stats.expon()), (0.2, stats.laplace(1, 0.04)), (0.1, stats.logistic(2.5, 0.05))],
    ),
    create_mixture(
        "three betas",
        [(0.3, stats.beta(2, 12)), (0.45, stats.beta(14, 14)), (0.25, stats.beta(9, 1.5))],
    ),
]
