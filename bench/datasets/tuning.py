"""Distributions for tuning `estimate`, in addition to the testbed. None is a normal mixture."""

from scipy import stats

from bench.datasets.testbed import create_mixture, wrap_scipy_distribution

TUNING = [
    wrap_scipy_distribution("gamma(6)", stats.gamma(6)),
    wrap_scipy_distribution("gamma(1.4)", stats.gamma(1.4)),
    wrap_scipy_distribution("Weibull(3.5)", stats.weibull_min(3.5)),
    wrap_scipy_distribution("Student t(6)", stats.t(6)),
    wrap_scipy_distribution("Student t(1.7)", stats.t(1.7)),
    wrap_scipy_distribution("beta(2, 5)", stats.beta(2, 5)),
    wrap_scipy_distribution("arcsine", stats.arcsine()),
    wrap_scipy_distribution("skewed triangle", stats.triang(0.2)),
    wrap_scipy_distribution("half normal", stats.halfnorm()),
    wrap_scipy_distribution("Lomax(3)", stats.lomax(3)),
    wrap_scipy_distribution("generalized normal(5)", stats.gennorm(5)),
    wrap_scipy_distribution("cosine", stats.cosine()),
    wrap_scipy_distribution("Moyal", stats.moyal()),
    wrap_scipy_distribution("generalized normal(0.6)", stats.gennorm(0.6)),
    wrap_scipy_distribution("power(2)", stats.powerlaw(2)),
    wrap_scipy_distribution("Johnson SU", stats.johnsonsu(1, 1.2)),
    create_mixture(
        "two Laplaces", [(0.5, stats.laplace(-1.5, 0.6)), (0.5, stats.laplace(1.5, 0.8))]
    ),
    create_mixture(
        "exponential and lognormal", [(0.4, stats.expon(0, 0.5)), (0.6, stats.lognorm(0.25, 0, 4))]
    ),
    create_mixture(
        "logistic and uniform", [(0.75, stats.logistic()), (0.25, stats.uniform(1, 1.5))]
    ),
    create_mixture(
        "three Gumbels",
        [
            (0.4, stats.gumbel_r(0, 0.5)),
            (0.35, stats.gumbel_r(2.5, 0.6)),
            (0.25, stats.gumbel_l(7, 0.7)),
        ],
    ),
    create_mixture(
        "uniform and triangular", [(0.6, stats.uniform(0, 5)), (0.4, stats.triang(0.5, 1, 1.5))]
    ),
    create_mixture("two betas", [(0.5, stats.beta(2, 5)), (0.5, stats.beta(6, 2))]),
    create_mixture(
        "gamma and hyperbolic secant", [(0.85, stats.gamma(3)), (0.15, stats.hypsecant(5, 0.1))]
    ),
    create_mixture(
        "two logistics", [(0.6, stats.logistic(0, 0.5)), (0.4, stats.logistic(2.3, 0.5))]
    ),
]
