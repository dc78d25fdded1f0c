"""The bar chart of the lower bounds on the candidates' L1 errors."""

from collections.abc import Hashable, Sequence

import numpy as np

from .._utils.arrays import FloatArray
from .._utils.formatting import format_label
from .._utils.optional_types import Axes
from .axes import get_axes

MAX_BARS = 20


def plot_lower_bounds(
    ax: Axes | None,
    bounds: FloatArray,
    names: Sequence[Hashable],
    selected_index: int,
    tied: Sequence[Hashable],
) -> Axes:
    """Draw the selected candidate first, then the others in order of increasing bound."""
    ax, tied_names = get_axes(ax), set(tied)
    roles = np.array([1 if name in tied_names else 2 for name in names])
    roles[selected_index] = 0
    order = np.lexsort([roles, bounds, roles > 0])
    order = order[~np.isnan(bounds[order])]
    shown_indices, rows = order[:MAX_BARS], np.arange(min(order.size, MAX_BARS))
    colors = [("C0", "C9", "0.6")[role] for role in roles[shown_indices]]
    ax.barh(rows, bounds[shown_indices], height=0.6, color=colors)
    sizes = np.where(bounds[shown_indices] > 0, 0, 36)  # A bound of 0 is drawn as a marker.
    ax.scatter(bounds[shown_indices], rows, sizes, color=colors, clip_on=False, zorder=3)
    labels = [
        f"{format_label(names[k], 32)}{(' (chosen)', ' (tied)', '')[roles[k]]}"
        for k in shown_indices
    ]
    ax.set_yticks(rows, labels, parse_math=False)
    ax.set_ylim(rows.size - 0.5, -0.5)
    ax.set_xlim(0, max(1.05 * bounds[shown_indices].max(), 0.05))
    suffix = (
        f"; {order.size - shown_indices.size:,} more not shown"
        if order.size > shown_indices.size
        else ""
    )
    ax.set_xlabel(f"L1 error is at least (above 0: ruled out){suffix}")
    return ax
