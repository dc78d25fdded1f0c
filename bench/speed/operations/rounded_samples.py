"""Operations on rounded samples, whose resolution must be detected first."""

from functools import partial

import numpy as np
from scipy import stats
from scipy.spatial import distance

import l1density as ld

from .registry import Case, register_operation
from .samples import SAMPLE_SIZES, create_point_selection_case, select_by_likelihood


def round_to_two_figures(x):
    steps = 10 ** (np.floor(np.log10(x)) - 1)
    return (x / steps).round() * steps


# Each function takes positive values and the index of their sample.
ROUNDINGS = {
    "one step": lambda x, index: x.round(),
    "two steps": lambda x, index: x.round(index % 2),
    "cents": lambda x, index: x.round(2),
    "significant figures": lambda x, index: round_to_two_figures(x),
    "mixed steps": lambda x, index: np.where(np.arange(x.size) % 3, x.round(), 5 * (x / 5).round()),
}


def draw_rounded_samples(round_values, rng, sample_count, sample_size):
    samples = rng.lognormal(3.5, 0.5, (sample_count, sample_size))
    return np.array([round_values(x, index) for index, x in enumerate(samples)])


def create_lognormals(count):
    return [stats.lognorm(0.5, scale=np.exp(mean)) for mean in np.linspace(3, 4, count)]


def create_compare_case(round_values, rng, size):
    groups, grid = draw_rounded_samples(round_values, rng, size, 700), np.linspace(0, 200, 256)
    return Case(
        partial(ld.compare, groups),
        lambda: distance.pdist([stats.gaussian_kde(x)(grid) for x in groups], "cityblock"),
    )


def create_batch_selection_case(round_values, rng, size):
    distributions = create_lognormals(51)
    samples = draw_rounded_samples(round_values, rng, size, 70)
    return Case(
        partial(ld.Family(distributions).select_many, samples),
        partial(select_by_likelihood, distributions, samples),
    )


def create_selection_case(round_values, rng, size):
    distributions, [x] = create_lognormals(31), draw_rounded_samples(round_values, rng, 1, size)
    densities = [ld.Density.from_scipy(each) for each in distributions]
    return Case(partial(ld.select, densities, x), partial(select_by_likelihood, distributions, x))


def create_estimate_case(round_values, rng, size):
    [x] = draw_rounded_samples(round_values, rng, 1, size)
    return Case(
        partial(ld.estimate, x), lambda: stats.rv_histogram(np.histogram(x, "auto"), density=False)
    )


for name, round_values in ROUNDINGS.items():
    register_operation(
        f"compare, {name}",
        "{:,} groups of 700",
        "gaussian_kde on 256 points, then pdist",
        2,
        100,
        316,
    )(partial(create_compare_case, round_values))
    register_operation(
        f"select_many, {name}", "51 densities, {:,} samples of 70", "Their logpdf", 2, 3000, 30_000
    )(partial(create_batch_selection_case, round_values))
    if name != "two steps":
        register_operation(
            f"select, {name}", "31 densities, n = {:,}", "Their logpdf", 30, 5000, 50_000
        )(partial(create_selection_case, round_values))
        register_operation(
            f"estimate, {name}", "n = {:,}", "np.histogram and rv_histogram", *SAMPLE_SIZES
        )(partial(create_estimate_case, round_values))


for name, decimals in ("rounded", 1), ("finely rounded", 3):
    register_operation(
        f"select, {name} points", "8 bivariate normals, n = {:,}", "Their logpdf", 100, 5000, 50_000
    )(partial(create_point_selection_case, decimals=decimals))
