"""Bounds the cost of cross-validation on samples with many isolated points or clusters.

Every candidate of every fold needs separate pieces for each isolated group of points. Groups that
no kernel or bin connects contribute independent terms to each Scheffé test, so a weighted
subsample of the groups estimates the tests without bias (the Horvitz-Thompson estimator).
"""

import numpy as np

from .points import Fold, WeightedPoints

# Points belong to different groups if their distance exceeds this multiple of the widest width.
MIN_GAP_RATIO = 5
# This many of the largest groups are all retained, and at most about as many of the others.
RETAINED_GROUP_COUNT = 256


def subsample_folds(folds: list[Fold], points: WeightedPoints, max_width: float) -> list[Fold]:
    """Return `folds` of `points`, restricted to a subsample of the groups if there are many."""
    gaps = np.diff(points.values)
    starts = 1 + np.flatnonzero(gaps > MIN_GAP_RATIO * max_width)
    if starts.size < 2 * RETAINED_GROUP_COUNT:
        return folds
    boundaries = points.values[starts] - gaps[starts - 1] / 2
    counts = points.counts if points.counts.size else np.ones(points.values.size)
    masses = np.add.reduceat(counts, np.r_[0, starts])
    # Systematic sampling, with probability proportional to mass.
    sorted_masses = np.sort(masses)
    mass_per_draw = sorted_masses[:-RETAINED_GROUP_COUNT].sum() / RETAINED_GROUP_COUNT
    is_large = masses > min(mass_per_draw, sorted_masses[-RETAINED_GROUP_COUNT - 1])
    probabilities = np.where(is_large, 1, masses / mass_per_draw)
    is_drawn = np.diff(np.round(np.cumsum(probabilities)), prepend=0) > 0
    weights = np.divide(1, probabilities, out=np.zeros(masses.size), where=is_drawn | is_large)

    def reweight_points(part: WeightedPoints) -> WeightedPoints:
        new_counts = weights[boundaries.searchsorted(part.values)]
        if part.counts.size:
            new_counts *= part.counts
        return WeightedPoints(part.values[new_counts > 0], new_counts[new_counts > 0])

    subsampled = (Fold(*map(reweight_points, fold)) for fold in folds)
    return [fold for fold in subsampled if fold.training.values.size and fold.held_out.values.size]
