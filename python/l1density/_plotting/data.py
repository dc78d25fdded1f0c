"""The histogram or the frequencies of a sample, drawn behind a density."""

from typing import Any

import numpy as np

from .._samples.resolution import detect_resolution
from .._samples.sorted_sample import sort_finite_values
from .._utils.arrays import FloatArray, to_float_vector
from .._utils.optional_types import Axes
from .axes import CoordinateMap
from .view import View

type WeightedValues = tuple[FloatArray, FloatArray]

MAX_DETECTION_SIZE = 2**18


def read_plot_data(values: Any, weights: Any) -> WeightedValues:
    """Validate the arguments, and return the finite values with positive weights."""
    x = to_float_vector("data", values)
    sample_weights = np.ones(x.size) if weights is None else to_float_vector("weights", weights)
    if sample_weights.size != x.size:
        raise ValueError(f"data has {x.size:,} values, but weights has {sample_weights.size:,}")
    is_invalid = np.isfinite(x) & ~(np.isfinite(sample_weights) & (sample_weights >= 0))
    if is_invalid.any():
        index = int(is_invalid.argmax())
        raise ValueError(
            f"weights must be finite and non-negative, "
            f"but weights[{index}] = {sample_weights[index]}"
        )
    is_kept = np.isfinite(x) & (sample_weights > 0)
    return x[is_kept], sample_weights[is_kept]


def draw_frequencies(
    ax: Axes, values: FloatArray, weights: FloatArray, view: View, to_axis: CoordinateMap
) -> None:
    """Draw the observed fraction of each value, behind the stems of a discrete distribution."""
    values, codes = np.unique(values, return_inverse=True)
    fractions = np.bincount(codes, weights) / weights.sum()
    is_shown = (values >= view.left) & (values <= view.right)
    x, heights = to_axis(values[is_shown]), fractions[is_shown]
    ax.vlines(x, 0, heights, color="black", alpha=0.15, linewidth=8, label="data", zorder=0)


def draw_histogram(
    ax: Axes,
    values: FloatArray,
    weights: FloatArray,
    atoms: FloatArray,
    view: View,
    to_axis: CoordinateMap,
) -> None:
    """Draw the histogram of the values in `view` that are not `atoms`."""
    is_shown = (values >= view.left) & (values <= view.right) & ~np.isin(values, atoms)
    if not is_shown.any():
        return
    shown_values, shown_weights = values[is_shown], weights[is_shown]
    size = max(shown_values.size, min(float(shown_weights.sum()), 1e4))
    edges = view.make_grid(int(np.clip(2.5 * np.sqrt(size), 10, 60 if view.is_log else 120)) + 1)
    if view.is_log:  # A bin that the data cover only partly would be too low.
        edges = np.r_[
            shown_values.min(), edges[edges.searchsorted(shown_values.min(), "right") + 1 :]
        ]
        edges = edges if edges.size > 1 else view.make_grid(2)
    subsample = shown_values[:: 1 + shown_values.size // MAX_DETECTION_SIZE]
    lattice = detect_resolution(sort_finite_values(subsample, "omit")).rounding
    if lattice.step:
        # Align the bins to the rounding grid, to avoid aliasing.
        first, last = lattice.locate(np.array([shown_values.min(), shown_values.max()]))[0]
        cells_per_bin = np.ceil((edges[1] - edges[0]) / lattice.step)
        index = (
            np.unique(np.r_[lattice.locate(edges)[0].clip(first, last), last + 1])
            if view.is_log
            else np.r_[
                first,
                np.arange(first + cells_per_bin, last + 1 - cells_per_bin / 2, cells_per_bin),
                last + 1,
            ]
        )
        edges = lattice.origin + lattice.step * (index - 0.5)
        edges[0] = max(edges[0], view.left) if view.is_log else edges[0]
    sums = np.histogram(shown_values, edges, weights=shown_weights)[0]
    heights = sums / weights.sum() / np.diff(edges)
    # Translucent, so that two samples can share the axes.
    label = None if ax.patches else "data"
    ax.stairs(heights, to_axis(edges), fill=True, color="black", alpha=0.15, label=label, zorder=0)
