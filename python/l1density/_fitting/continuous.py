"""SciPy's continuous families.

The optimizer uses quantiles instead of `loc` and `scale`, which diverge together as a shape grows,
while the median and the quartiles barely change.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .._distributions.scipy_generators import freeze_generator
from .._utils.arrays import FloatArray, IntArray
from .family import FittedDistribution
from .optimizer import Loss, minimize_loss
from .parameter_transforms import ShapeTransform
from .quantile_bins import QuantileBins, compute_bin_masses

# Each row is a parameterization: the first quantile sets the location, and the distance between the
# other two sets the scale. The later rows fix an end of the support at the sample's, because a
# gradient method cannot locate a pole or a jump.
QUANTILE_LEVELS = np.array([[0.5, 0.25, 0.75], [0, 0, 0.5], [1, 0.5, 1], [0, 0, 1]])
IS_FREE = np.array([[True, True], [False, True], [False, True], [False, False]])


class ContinuousFamily:
    is_discrete = False

    def __init__(self, family: Any) -> None:
        self._family, self._shapes = family, ShapeTransform(family)
        self.parameter_count = len(self._shapes) + 2

    def fit(self, bins: QuantileBins) -> FittedDistribution:
        family, loss = self._family, Loss.from_bins(bins)
        bases, lows, highs = bins.compute_quantiles(QUANTILE_LEVELS).T
        spans = np.where(highs > lows, highs - lows, np.ptp(bins.edges) or np.nan)
        edges = (bins.edges - bases[:, None]) / spans[:, None]
        standard_quantiles = None if self._shapes else family.ppf(QUANTILE_LEVELS)

        def standardize_parameters(
            coordinates: FloatArray, level_rows: IntArray
        ) -> tuple[list[FloatArray], FloatArray, FloatArray]:
            """Return the shapes, and the anchor quantile and the span of the standard form."""
            shapes = self._shapes.to_shapes(coordinates)
            points = (
                family.ppf(QUANTILE_LEVELS[level_rows], *shapes)
                if standard_quantiles is None
                else standard_quantiles[level_rows]
            )
            return (
                shapes,
                points[:, :1],
                (points[:, 2:] - points[:, 1:2]) * np.exp(-coordinates[:, -1:]),
            )

        def compute_masses(coordinates: FloatArray, level_rows: IntArray) -> FloatArray:
            shapes, anchors, standard_spans = standardize_parameters(coordinates, level_rows)
            standard_spans[~(np.isfinite(standard_spans) & (standard_spans > 0))] = np.nan
            x = anchors + (edges[level_rows] - coordinates[:, -2:-1]) * standard_spans
            return compute_bin_masses(family.cdf(x, *shapes))

        starts, level_rows = self._choose_starts(
            lambda *rows: loss.compute_cost(compute_masses(*rows) - loss.target)
        )
        is_quantile_free = IS_FREE[level_rows]
        if bins.is_rounded:
            # An end can lie anywhere in its rounding interval, so also try each fixed end as free.
            fixed_indices = np.flatnonzero(level_rows > 0)
            starts, level_rows = (
                np.r_[starts, starts[fixed_indices]],
                np.r_[level_rows, level_rows[fixed_indices]],
            )
            is_quantile_free = np.r_[is_quantile_free, np.ones((fixed_indices.size, 2), bool)]
        is_integer = np.tile(np.array(self._shapes.is_integer, bool), (level_rows.size, 1))
        is_free = np.c_[~is_integer, is_quantile_free]
        points, costs = minimize_loss(compute_masses, loss, starts, level_rows, is_free)

        best = costs.argmin(axis=0, keepdims=True)
        _, anchors, standard_spans = standardize_parameters(points[best], level_rows[best])
        [span], [base], [point] = spans[level_rows[best]], bases[level_rows[best]], points[best]
        scale = span / standard_spans.item()
        loc = base + span * point[-2] - scale * anchors.item()
        parameters = self._shapes.to_parameters(point) | {"loc": float(loc), "scale": float(scale)}
        cdf = partial(family.cdf, **parameters)
        # Recompute the cost from the returned parameters, which have float64 rounding errors.
        cost = float(loss.compute_cost(compute_bin_masses(cdf(bins.edges)) - loss.target))
        return FittedDistribution(
            parameters, cdf, partial(freeze_generator, family, **parameters), cost
        )

    def _choose_starts(
        self, compute_cost: Callable[[FloatArray, IntArray], FloatArray]
    ) -> tuple[FloatArray, IntArray]:
        """Return the best shapes on a grid for each parameterization that the support allows."""
        grid = self._shapes.make_start_grid()
        starts = np.c_[grid, np.zeros((len(grid), 2))]
        count = len(QUANTILE_LEVELS)
        costs = compute_cost(np.tile(starts, (count, 1)), np.arange(count).repeat(len(grid)))
        costs = costs.reshape(count, -1)
        order = costs.argsort(axis=1, kind="stable")
        chosen = [(0, k) for k in order[0, : 8 if any(self._shapes.is_integer) else 2]]
        chosen += [(level_row, order[level_row, 0]) for level_row in range(1, count)]
        level_rows, rows = np.array(chosen).T
        is_valid = np.isfinite(costs[level_rows, rows])
        if not is_valid.any():
            raise ValueError("its distribution function is not finite at any parameters tried")
        return starts[rows[is_valid]], level_rows[is_valid]
