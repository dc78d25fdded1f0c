"""The range and scale of the x axis of a density plot."""

from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._utils.arrays import FloatArray

# A positive distribution is heavy-tailed if its 99th percentile over its median exceeds this.
HEAVY_TAIL_RATIO = 12


class View(NamedTuple):
    """The limits and the scale of an x axis."""

    left: float
    right: float
    is_log: bool = False

    def make_grid(self, count: int) -> FloatArray:
        """Return `count` positions that are evenly spaced on this axis."""
        if self.is_log:
            return np.geomspace(self.left, self.right, count)
        return np.linspace(self.left, self.right, count)


def compute_quantiles(density: _core.Density, levels: Any) -> FloatArray:
    return density.evaluate(_core.Query.ppf, np.asarray(levels, dtype=np.float64), 1)


def compute_linear_view(density: _core.Density) -> View:
    """Return a view of the central 90% of the mass, plus at most that width of each tail."""
    low, central_low, central_high, high = compute_quantiles(density, [2e-4, 0.05, 0.95, 1 - 2e-4])
    support_low, support_high = density.support()
    central_width = (
        central_high - central_low or support_high - support_low or max(abs(support_low), 1.0)
    )
    left = (
        support_low
        if support_low >= central_low - central_width
        else max(low, central_low - central_width)
    )
    right = (
        support_high
        if support_high <= central_high + central_width
        else min(high, central_high + central_width)
    )
    margin = 0.03 * (right - left or central_width)
    return View(float(left - margin), float(right + margin))


def compute_log_view(density: _core.Density, *, is_required: bool) -> View | None:
    """Return a log view if `density` is positive, and heavy-tailed or `is_required`."""
    levels = np.r_[np.linspace(0.001, 0.02, 20), 0.5, 0.99, 0.9995]
    *lows, median, high, highest = compute_quantiles(density, levels).tolist()
    if lows[-1] <= 0 and is_required:
        raise ValueError(
            "a log scale needs a positive distribution, but over 2% of the mass is below 0"
        )
    if lows[-1] <= 0 or not (is_required or high > HEAVY_TAIL_RATIO * median):
        return None
    low = max(next(low for low in lows if low > 0), 1e-6 * median)
    return View(low / 1.2, 1.2 * highest, is_log=True)


def compute_sample_view(
    values: FloatArray, weights: FloatArray, *, is_discrete: bool
) -> tuple[View, FloatArray]:
    """Return the view of a weighted sample, and the edges of narrow cells that cover it."""
    sample = _core.Density.from_pmf(values, weights)
    log_view = None if is_discrete else compute_log_view(sample, is_required=False)
    view = log_view or compute_linear_view(sample)
    edges = view.make_grid(501)
    if is_discrete:
        edges = np.unique(np.append(edges, view.right + 1).round()) - 0.5
    return view, edges
