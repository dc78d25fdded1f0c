"""Random inputs and references for the tests of the GPU and of `NeighborIndex`."""

import numpy as np
from scipy.interpolate import PPoly

import l1density as ld

TOLERANCES = {"float32": 1e-5, "float64": 1e-12}
SKETCH_TOLERANCE = 1e-9  # The CPU's logarithm is a polynomial approximation.


def draw_rows(rng, count, cell_count, dtype="float64"):
    return rng.dirichlet(np.ones(cell_count), count).astype(dtype)


def draw_tied_rows(rng, count, dtype="float64"):
    """Return rows whose L1 distances are exact in any precision, and often equal."""
    return (rng.multinomial(16, np.full(6, 1 / 6), count) / 16).astype(dtype)


def draw_densities(rng, count, degree, max_piece_count, *, has_atoms=False):
    """Return densities whose breaks and atoms often coincide."""

    def draw_density(index):
        piece_count = rng.integers(1, max_piece_count + 1)
        breaks = np.sort(rng.choice(4 * max_piece_count, piece_count + 1, replace=False))
        breaks = breaks / (4 * max_piece_count)
        terms = rng.random((degree + 1, piece_count))
        terms /= np.diff(breaks) ** np.arange(degree, -1, -1)[:, None]
        density = ld.Density.from_ppoly(PPoly(terms, breaks))
        if not has_atoms or index % 3 == 2:
            return density
        atoms = ld.Density.from_pmf(rng.choice(5, 3) / 4, rng.random(3))
        return atoms if index % 3 == 1 else ld.Density.mixture([density, atoms], [2, 1])

    return [draw_density(index) for index in range(count)]


def sort_neighbors(matrix, k):
    """Return the indices and the values of the `k` smallest entries of each row, ties by index."""
    indices = np.argsort(matrix, axis=1, kind="stable")[:, :k]
    return indices, np.take_along_axis(matrix, indices, axis=1)
