"""Factories of random inputs, and assertions, for the tests."""

from fractions import Fraction

import numpy as np
from scipy.interpolate import BPoly, PPoly
from scipy.special import ndtr

import l1density as ld


def make_random_breaks(rng, piece_count, offset=0.0):
    return (
        offset
        + rng.uniform(-1, 0)
        + np.r_[0, np.cumsum(rng.uniform(0.1, 2, piece_count))] / piece_count
    )


def make_bernstein_density(coefficients, breaks):
    """Create a density from non-negative Bernstein coefficients, with one column per piece."""
    return ld.Density.from_ppoly(PPoly.from_bernstein_basis(BPoly(coefficients, breaks)))


def make_random_density(rng, degree, pieces=6, atoms=0, offset=0.0):
    coefficients = rng.random((degree + 1, pieces)) ** 2
    coefficients[:, 1:] *= rng.random(pieces - 1) < 0.85
    density = make_bernstein_density(coefficients, make_random_breaks(rng, pieces, offset))
    if not atoms:
        return density
    points = ld.Density.from_pmf(offset + rng.integers(-4, 5, atoms) / 4, rng.random(atoms))
    return ld.Density.mixture([density, points], rng.uniform(0.2, 1, 2))


def make_arbitrary_density(rng):
    """Create a density with a random degree, piece count and atom count."""
    if rng.random() < 0.1:
        return ld.Density.from_pmf(rng.integers(-4, 5, 3) / 4, rng.random(3))
    return make_random_density(rng, rng.integers(4), rng.integers(1, 9), rng.choice([0, 0, 1, 3]))


def assert_valid_density(density):
    """Assert mass one, a finite non-negative pdf, and a cdf that increases from 0 to 1."""
    values, masses = density.atoms
    means = density.coefficients @ (1 / np.arange(1, density.degree + 2))
    assert abs(means @ np.diff(density.breaks) + masses.sum() - 1) < 1e-9
    quantiles = density.ppf(np.linspace(0, 1, 201))
    x = np.sort(np.r_[-np.inf, np.inf, quantiles, density.breaks, values])
    heights, cdf = density.pdf(x), density.cdf(x)
    assert np.isfinite(heights).all()
    assert heights.min() >= 0
    assert np.diff(cdf).min() >= -1e-15
    assert (cdf[0], cdf[-1]) == (0, 1)


def make_count_rows(rng, size, cells):
    """Create rows that sum to 16, so that ties and duplicates are common and exact in binary."""
    counts = rng.multinomial(16, rng.dirichlet(np.ones(cells)), size=size)
    return counts[rng.integers(size, size=size)]


def to_fractions(counts):
    return counts.astype(object) * Fraction(1, int(counts.sum(axis=-1).max()))


def make_binned_normal(mean, deviation, edges):
    return ld.Density.from_histogram(np.diff(ndtr((edges - mean) / deviation)), edges)
