"""SciPy's circular families: the shapes and `loc` are fitted, and the period stays 2π."""

import math
from functools import partial
from typing import Any

import numpy as np

from .._distributions.circular import compute_periodic_cdf
from .._distributions.scipy_generators import freeze_generator
from .._utils.arrays import FloatArray, IntArray
from .family import FittedDistribution
from .optimizer import Loss, minimize_loss
from .parameter_transforms import ShapeTransform
from .quantile_bins import QuantileBins, compute_bin_masses

START_COUNT = 4


class CircularFamily:
    is_discrete = False

    def __init__(self, generator: Any, interval_start: float) -> None:
        self._generator, self._interval_start = generator, interval_start
        self._shapes = ShapeTransform(generator)
        self.parameter_count = len(self._shapes) + 1

    def fit(self, bins: QuantileBins) -> FittedDistribution:
        loss, start = Loss.from_bins(bins), self._find_period_start(bins)

        def compute_cdf(edges: FloatArray, points: FloatArray) -> FloatArray:
            """Return a CDF row for each row of `points`: the unconstrained shapes, then `loc`."""
            angles = np.r_[start, edges.clip(start, start + math.tau)] - points[:, -1:]
            values = compute_periodic_cdf(self._generator, angles, self._shapes.to_shapes(points))
            return values[:, 1:] - values[:, :1]

        def compute_masses(points: FloatArray, _: IntArray | None = None) -> FloatArray:
            return compute_bin_masses(compute_cdf(bins.edges, points))

        locations = bins.compute_quantiles(np.linspace(0.02, 0.98, 13))
        grid = np.array(
            [[*shapes, loc] for shapes in self._shapes.make_start_grid() for loc in locations]
        )
        starts = grid[loss.compute_cost(compute_masses(grid) - loss.target).argsort()[:START_COUNT]]
        points, costs = minimize_loss(
            compute_masses, loss, starts, np.arange(len(starts)), np.ones(starts.shape, bool)
        )
        best = points[costs.argmin()]
        loc = start + (float(best[-1]) - start) % math.tau
        parameters = self._shapes.to_parameters(best) | {"loc": loc, "scale": 1.0}
        return FittedDistribution(
            parameters,
            lambda edges: compute_cdf(edges, best[None])[0],
            partial(freeze_generator, self._generator, **parameters),
            float(costs.min()),
        )

    def _find_period_start(self, bins: QuantileBins) -> float:
        """Return the lower end of an interval of length 2π that contains the sample."""
        low, high = bins.edges[[0, -1]] if bins.is_rounded else bins.support
        for start in self._interval_start, -math.pi, 0.0:
            if start <= low and high <= start + math.tau:
                return start
        if high - low > math.tau:
            raise ValueError(f"it is circular with period 2π, and x spans {high - low:.4g}")
        return float(low + high) / 2 - math.pi
