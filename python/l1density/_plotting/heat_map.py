"""The heat map of a distance matrix."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from .._utils.arrays import FloatArray, IntArray
from .._utils.formatting import format_label
from .._utils.optional_imports import import_optional
from .._utils.optional_types import Axes
from .axes import get_axes

MAX_TICKS = 32
MAX_ANNOTATED_SIZE = 12
# Optimal leaf ordering takes cubic time.
MAX_OPTIMAL_ORDERING_SIZE = 1000
# With more groups than pixels, the matrix is subsampled.
MAX_DRAWN_SIZE = 2000
NOISE_COLOR = "0.93"


def _compute_cluster_order(distances: FloatArray) -> IntArray:
    hierarchy = import_optional("scipy.cluster.hierarchy", "plot")
    condensed = import_optional("scipy.spatial.distance", "plot").squareform(
        distances, checks=False
    )
    tree = hierarchy.linkage(
        condensed, "average", optimal_ordering=len(distances) <= MAX_OPTIMAL_ORDERING_SIZE
    )
    return np.asarray(hierarchy.leaves_list(tree))


def _choose_ticks(positions: IntArray) -> list[int]:
    """Return the `positions` whose labels do not overlap, preferring earlier entries."""
    gap = -(-positions.size // MAX_TICKS)
    is_free, chosen = np.ones(positions.size, bool), []
    for position in positions.tolist():
        if is_free[position]:
            chosen.append(position)
            is_free[max(position - gap + 1, 0) : position + gap] = False
    return sorted(chosen)


def plot_heat_map(
    ax: Axes | None,
    distances: FloatArray,
    noise_floor: FloatArray | None,
    labels: Sequence[Hashable],
    label_priority: Sequence[int],
    title: str,
    *,
    cluster: bool,
) -> Axes:
    """Draw `distances`. Where not all labels fit, those first in `label_priority` are shown."""
    ax, size = get_axes(ax), len(labels)
    order = _compute_cluster_order(distances) if cluster and size > 2 else np.arange(size)
    drawn_indices = np.ix_(*[order[:: -(-size // MAX_DRAWN_SIZE)]] * 2)
    matrix = distances[drawn_indices]
    floors = 0 if noise_floor is None else noise_floor[drawn_indices]
    is_noise = matrix <= floors
    max_distance = float(matrix.max(where=~is_noise, initial=0)) or 1
    colors = import_optional("matplotlib", "plot").colormaps["YlGnBu"](np.linspace(0.15, 1, 256))
    colormap = import_optional("matplotlib.colors", "plot").ListedColormap(colors)
    image = ax.imshow(
        np.ma.masked_array(matrix, is_noise),
        cmap=colormap.with_extremes(bad=NOISE_COLOR),
        vmin=0,
        vmax=max_distance,
        extent=(-0.5, size - 0.5, size - 0.5, -0.5),
        interpolation="nearest",
    )
    suffix = " (grey: within the noise floor)" * (noise_floor is not None)
    colorbar = ax.figure.colorbar(image, ax=ax, shrink=0.8, label=title + suffix)
    colorbar.outline.set_visible(False)

    ticks = _choose_ticks(order.argsort()[label_priority])
    tick_labels = [format_label(labels[k], 24) for k in order[ticks]]
    style: dict[str, Any] = {
        "parse_math": False,
        "fontsize": "small" if len(ticks) > 16 else "medium",
    }
    is_rotated = sum(map(len, tick_labels)) + len(tick_labels) > 45
    ax.set_xticks(ticks, tick_labels, rotation=90 * is_rotated, **style)
    ax.set_yticks(ticks, tick_labels, **style)
    ax.spines[:].set_visible(False)
    for (i, j), distance in np.ndenumerate(matrix if size <= MAX_ANNOTATED_SIZE else []):
        if i != j:
            color = (
                "0.45" if is_noise[i, j] else "white" if distance > 0.5 * max_distance else "black"
            )
            ax.text(j, i, f"{distance:.2f}", ha="center", va="center", color=color, size="small")
    return ax
