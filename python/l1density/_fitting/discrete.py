"""SciPy's discrete families, with `loc` fixed at 0."""

import itertools
import math
from functools import partial
from typing import Any

import numpy as np

from .._distributions.scipy_generators import freeze_generator
from .._utils.arrays import FloatArray, IntArray
from .._utils.optional_imports import import_optional
from .family import FittedDistribution
from .optimizer import Loss, minimize_loss
from .parameter_transforms import ShapeTransform
from .quantile_bins import QuantileBins, compute_bin_masses

MAX_LOGARITHM = 35
START_COUNT = 4


class DiscreteFamily:
    is_discrete = True

    def __init__(self, family: Any) -> None:
        self._family, self._shapes = family, ShapeTransform(family, MAX_LOGARITHM)
        self.parameter_count = len(self._shapes)
        # Some shapes that SciPy declares integer, such as n of nbinom, accept any real value.
        declared, grid = self._shapes.is_integer, self._shapes.make_start_grid()
        self._shapes.is_integer = (False,) * len(declared)
        if np.isnan(family.support(*self._shapes.to_shapes(grid + 0.01))[0]).all():
            self._shapes.is_integer = declared

    def fit(self, bins: QuantileBins) -> FittedDistribution:
        loss = Loss.from_bins(bins)

        def compute_masses(coordinates: FloatArray, _: IntArray | None = None) -> FloatArray:
            return compute_bin_masses(
                self._compute_cdf(bins.edges, self._shapes.to_shapes(coordinates))
            )

        is_free = ~np.array(self._shapes.is_integer)
        grid = self._make_start_grid(bins)
        costs = loss.compute_cost(compute_masses(grid) - loss.target)
        # The optimizer cannot change an integer shape, so each of its values gets a start.
        order = costs.argsort(kind="stable")
        integer_shapes = np.c_[grid[order][:, ~is_free], 0 * order]
        first_indices = np.unique(integer_shapes, axis=0, return_index=True)[1]
        starts = grid[
            order[np.union1d(np.sort(first_indices)[: 16 * START_COUNT], range(START_COUNT))]
        ]
        points, costs = minimize_loss(
            compute_masses, loss, starts, np.arange(len(starts)), np.tile(is_free, (len(starts), 1))
        )
        if not np.isfinite(costs.min()):
            raise ValueError("its distribution function is not finite at any parameters tried")
        best = points[costs.argmin()]
        parameters, columns = self._shapes.to_parameters(best), self._shapes.to_shapes(best[None])
        return FittedDistribution(
            parameters,
            lambda edges: self._compute_cdf(edges, columns)[0],
            partial(freeze_generator, self._family, **parameters),
            costs.min(),
        )

    def _compute_cdf(self, edges: FloatArray, shapes: list[FloatArray]) -> Any:
        family = self._family
        generic_cdf = import_optional("scipy.stats", "scipy").rv_discrete._cdf
        if type(family)._cdf is not generic_cdf or math.isinf(family.a):
            return family.cdf(edges, *shapes)
        # SciPy sums the pmf separately up to each edge, which is too slow for a long tail. Here it
        # is summed once, in blocks: single integers at first, and longer ones where it is smooth.
        upper_edges = np.maximum(np.ceil(edges), family.a)
        subdivisions = np.interp(
            np.arange(8 * upper_edges.size) / 8, np.arange(upper_edges.size), upper_edges
        )
        geometric_grid = (
            family.a - 1 + 1.03 ** np.arange(math.log(upper_edges[-1] - family.a + 1, 1.03))
        )
        block_edges = np.unique(np.round(np.r_[family.a, subdivisions, geometric_grid]))
        midpoints = (block_edges[:-1] + block_edges[1:] - 1) / 2
        mean_masses = family.pmf(np.floor(midpoints), *shapes)
        is_split = midpoints % 1 != 0
        mean_masses[:, is_split] += family.pmf(np.ceil(midpoints[is_split]), *shapes)
        cumulative_masses = np.cumsum(mean_masses * (np.diff(block_edges) / (1 + is_split)), axis=1)
        return np.c_[np.zeros(len(cumulative_masses)), cumulative_masses][
            :, block_edges.searchsorted(upper_edges)
        ]

    def _make_start_grid(self, bins: QuantileBins) -> FloatArray:
        """Return initial coordinates from the sample's moments, since there is no scale to fit."""
        x = bins.compute_quantiles(np.linspace(0.01, 0.99, 99))
        mean, variance = max(abs(x.mean()), 0.01), max(x.var(), 0.01)
        low, high = map(round, bins.support)
        excess = max(abs(variance - mean), mean / 1000)
        sizes = np.r_[mean, 1 / mean, mean**2 / excess, 0.3, 1, 3]
        upper_limits = np.round(
            np.r_[high + np.arange(8), high * 1.1 ** np.arange(1, 24), sizes[2], low]
        )
        odds = np.r_[
            1 / mean, mean / excess, 0.1, 1, 10, mean / np.maximum(upper_limits - mean, 1e-3)
        ]
        axes = []
        for (minimum, maximum), is_integer in zip(
            self._shapes.ranges, self._shapes.is_integer, strict=True
        ):
            values = upper_limits if is_integer else sizes if math.isinf(maximum) else odds
            if math.isinf(minimum):
                axes.append(np.arcsinh(values))
            else:
                axes.append(np.log(np.maximum(values - minimum * is_integer, 1e-9)))
        axis_length = int(2000 ** (1 / len(axes)))
        return np.array(list(itertools.product(*(axis[:axis_length] for axis in axes))))
