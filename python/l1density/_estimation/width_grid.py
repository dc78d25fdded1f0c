"""The candidate bandwidths or bin widths of a sample."""

import math
from collections.abc import Callable

import numpy as np

from .. import _core
from .._samples.sorted_sample import MIN_WIDTH
from .._utils.arrays import FloatArray
from .points import WeightedPoints, get_search_point_count

MAX_CANDIDATES = 40
CANDIDATES_PER_DOUBLING = 3


def _estimate_span(points: WeightedPoints, observation_count: float, cluster_size: int) -> float:
    """Return the median length of an interval that contains `observation_count` observations."""
    # A lag of at most a quarter of `cluster_size` mostly stays within one mode.
    size = points.size
    lag = max(1, min(round(observation_count), cluster_size // 4))
    while True:
        ranks = np.arange(0, size - lag, max(1, (size - lag) // 2048))
        spans = np.sort(
            points.get_order_statistics(ranks + lag) - points.get_order_statistics(ranks)
        )
        if spans[-1] > 0:
            spans = spans[spans > 0]
            return float(spans[(spans.size - 1) // 2]) * max(observation_count / lag, 0.25)
        if lag == size - 1:  # One value has nearly all the weight.
            return float(np.diff(points.values).max())
        lag = min(2 * lag, size - 1)  # All spans are 0 because of ties.


def make_width_grid(
    points: WeightedPoints, get_count_range: Callable[[int], tuple[float, float]], min_width: float
) -> FloatArray:
    """Return a geometric grid of widths that are at least `min_width`.

    `get_count_range` maps a sample size to the numbers of observations that the narrowest and the
    widest width should span. In a sample of many separated clusters, that size is the cluster
    size. Median spans, unlike moments or ranges, are robust to outliers and to distant modes.
    """
    if points.values[0] == points.values[-1]:
        return np.array([max(min_width, MIN_WIDTH)])
    cluster_size = max(round(_core.estimate_cluster_size(*points)), 2)
    min_count, max_count = get_count_range(cluster_size)
    if points.counts.size:  # A width must span several points, whatever their counts are.
        count_per_point = points.size / max(points.values.size, get_search_point_count(points.size))
        min_count = max(min_count, min(8 * count_per_point, cluster_size / 16))
    low = max(_estimate_span(points, min_count, cluster_size), min_width, MIN_WIDTH)
    high = max(_estimate_span(points, max_count, cluster_size), low)
    step_count = min(
        math.ceil(CANDIDATES_PER_DOUBLING * (math.log2(high) - math.log2(low))), MAX_CANDIDATES - 1
    )
    return np.exp(np.linspace(math.log(low), math.log(high), step_count + 1))
