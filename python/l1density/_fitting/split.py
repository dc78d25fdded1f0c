"""The random split of a sample into independent training and held-out parts."""

from typing import NamedTuple

import numpy as np

from .._utils.arrays import FloatArray, IntArray
from .sample import FittingSample

HELD_OUT_FRACTION = 0.25


class Split(NamedTuple):
    """The effective count of each distinct value in each part."""

    training: FloatArray
    held_out: FloatArray
    held_out_row_count: int


def split_sample(sample: FittingSample, rng: np.random.Generator) -> Split:
    """Hold out each independent observation at random, together with all of its copies."""
    row_counts, weights = sample.row_counts, sample.row_weights
    if weights is not None and sample.copies == 1:
        is_held_out = _draw_held_out_counts(np.ones(weights.size, np.int64), rng)
        starts = np.cumsum(row_counts) - row_counts
        return Split(
            np.add.reduceat(weights * (1 - is_held_out), starts),
            np.add.reduceat(weights * is_held_out, starts),
            int(is_held_out.sum()),
        )
    observation_counts = row_counts if sample.copies == 1 else _count_observations(sample)
    held_out_counts = _draw_held_out_counts(observation_counts, rng)
    observation_masses = sample.masses / observation_counts
    row_count = held_out_counts.sum()
    if sample.copies > 1:
        row_count = (row_counts / observation_counts) @ held_out_counts
    return Split(
        observation_masses * (observation_counts - held_out_counts),
        observation_masses * held_out_counts,
        round(row_count),
    )


def _count_observations(sample: FittingSample) -> IntArray:
    """Return the number of independent observations among the rows of each distinct value."""
    counts = np.maximum(np.round(sample.row_counts / sample.copies), 1).astype(np.intp)
    is_continuous = ~sample.is_point_mass
    # If the copies explain all ties, a long run is one observation too, as in a Markov chain.
    if sample.row_counts[is_continuous].sum() <= sample.copies * np.count_nonzero(is_continuous):
        counts[is_continuous] = 1
    return counts


def _draw_held_out_counts(counts: IntArray, rng: np.random.Generator) -> IntArray:
    """Draw binomial counts, conditional on a total from an eighth to a half of the sample."""
    repeated, total = np.flatnonzero(counts > 1), counts.sum()
    while True:
        held_out_counts = (rng.random(counts.size) < HELD_OUT_FRACTION).astype(np.int64)
        held_out_counts[repeated] = rng.binomial(counts[repeated], HELD_OUT_FRACTION)
        if total / 8 <= held_out_counts.sum() <= total / 2:
            return held_out_counts
