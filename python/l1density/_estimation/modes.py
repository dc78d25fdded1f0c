"""Finds the prominent modes of an estimate."""

import numpy as np

from .._plotting.view import compute_linear_view
from .._utils.arrays import FloatArray
from .result import Estimate

# A mode is listed if its prominence is at least this fraction of the maximum density.
MIN_PROMINENCE = 0.15
# A lower mode is listed if it is twice as high as its base, and has at least this mass.
MIN_MODE_MASS = 0.025


def _find_run_above(levels: FloatArray, base: float, peak: int) -> slice:
    """Return the run of indices around `peak` whose `levels` exceed `base`."""
    low_indices = np.flatnonzero(levels <= base)
    next_index = low_indices.searchsorted(peak)
    return slice(low_indices[next_index - 1] + 1, low_indices[next_index])


def find_modes(estimate: Estimate) -> list[float]:
    """Return the prominent modes of the continuous part, within the plotted range."""
    left, right, _ = compute_linear_view(estimate._native)
    # Quantiles find the modes that are too narrow for a uniform grid.
    quantiles = estimate.ppf(np.linspace(0, 1, 2001)).clip(left, right)
    x = np.union1d(np.linspace(left, right, 4001), quantiles)
    if estimate.step and (atoms := estimate.atoms[0]).size:  # An atom's bin is not a minimum.
        starts, ends = (atoms.searchsorted(x + side * 0.51 * estimate.step) for side in (-1, 1))
        x = x[starts == ends]
    heights = np.r_[0, estimate.pdf(x), 0]
    starts = np.flatnonzero(np.diff(heights, prepend=-1))  # Of runs of equal density.
    levels = heights[starts]
    masses = np.r_[0, np.diff(estimate.cdf(x[(starts[1:] - 1).clip(max=x.size - 1)])), 0]
    modes = []
    for index in np.flatnonzero((levels[1:-1] > levels[:-2]) & (levels[1:-1] > levels[2:])) + 1:
        # On each side, the minimum before the density exceeds this peak.
        start = np.flatnonzero(levels[:index] >= levels[index]).max(initial=0)
        stop = index + np.flatnonzero(levels[index:] > levels[index]).min(initial=levels.size)
        base = max(levels[start:index].min(), levels[index:stop].min())
        is_isolated = (
            levels[index] > 2 * base
            and masses[_find_run_above(levels, base, int(index))].sum() > MIN_MODE_MASS
        )
        if is_isolated or levels[index] - base >= MIN_PROMINENCE * levels.max():
            modes.append(float(x[starts[index] - 1] + x[starts[index + 1] - 2]) / 2)
    return modes
