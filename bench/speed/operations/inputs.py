"""Random inputs for the benchmarked operations."""

import numpy as np

import l1density as ld


def create_edges(rng, bin_count):
    return np.unique(rng.random(bin_count + 1))


def create_histograms(rng, count, bin_count, shift=0):
    """Return histograms with different edges. Number k is supported within [0, 1] + k * `shift`."""
    all_edges = [create_edges(rng, bin_count) + shift * index for index in range(count)]
    return [
        ld.Density.from_histogram(rng.random(edges.size - 1), edges, density=True)
        for edges in all_edges
    ]


def create_linear_densities(rng, count, piece_count):
    all_breaks = [create_edges(rng, piece_count) for _ in range(count)]
    return [ld.Density.from_points(breaks, rng.random(breaks.size)) for breaks in all_breaks]


def create_probability_rows(rng, row_count, cell_count):
    rows = rng.random((row_count, cell_count))
    rows /= rows.sum(axis=1, keepdims=True)
    return rows
