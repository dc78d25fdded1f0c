"""The plot of a distribution over its data."""

from typing import Any

import numpy as np

from .. import _core
from .._utils.arrays import FloatArray
from .._utils.datetimes import TimeKind
from .._utils.optional_types import Axes
from .._utils.validation import check_option
from .axes import configure_x_axis, get_axes
from .data import WeightedValues, draw_frequencies, draw_histogram
from .view import View, compute_linear_view, compute_log_view, compute_quantiles

GRID_POINTS = 2000
MAX_DRAWN_BREAKS = 20_000
MAX_LABELED_ATOMS = 8
MIN_ANNOTATED_MASS = 0.002
NOTE_STYLE: dict[str, Any] = {"color": "0.35", "size": "small"}
SCALES = {"auto": None, "linear": False, "log": True}


def _compute_curve_points(density: _core.Density, view: View) -> FloatArray:
    breaks = density.breaks[(density.breaks >= view.left) & (density.breaks <= view.right)]
    breaks = breaks[:: 1 + breaks.size // MAX_DRAWN_BREAKS]
    # Evaluate on both sides of each break, so that jumps are drawn vertically.
    sides = [np.nextafter(breaks, -np.inf), breaks, np.nextafter(breaks, np.inf)]
    x = np.sort(np.concatenate([view.make_grid(GRID_POINTS), *sides]))
    # With rounded data, the cell of an atom has height 0. Skip such gaps; many would hide the
    # curve.
    ends = density.breaks
    pieces = np.unique(ends.searchsorted(density.atom_values, "right").clip(1, ends.size - 1)) - 1
    is_empty = ~density.coefficients.reshape(ends.size - 1, -1)[pieces].any(axis=1)
    gaps = pieces[is_empty & (np.diff(ends)[pieces] < (view.right - view.left) / 200)]
    return x.compress(~np.isin(ends.searchsorted(x, "right") - 1, gaps))


def _compute_quantile_heights(density: _core.Density) -> FloatArray:
    """Return the heights at evenly spaced quantiles."""
    return density.evaluate(_core.Query.pdf, compute_quantiles(density, np.linspace(0, 1, 1001)), 1)


def _draw_atoms(
    ax: Axes, values: FloatArray, masses: FloatArray, color: Any, has_curve: bool
) -> None:
    # With a curve, whose heights have other units, a stem's length is a fraction of the axes
    # height.
    transform = ax.get_xaxis_transform() if has_curve else ax.transData
    lengths = 0.9 * masses if has_curve else masses
    ax.vlines(values, 0, lengths, color=color, transform=transform)
    ax.plot(values, lengths, "o", color=color, transform=transform, markersize=5)
    scale = ax.xaxis.get_transform()
    axis_positions = scale.transform(values) / np.ptp(scale.transform(np.array(ax.get_xlim())))
    if has_curve and masses.size > MAX_LABELED_ATOMS and masses.max() < 0.03:
        note = f"{masses.size:,} point masses, {masses.sum():.1%} in all"
        ax.text(0.99, 0.97, note, ha="right", va="top", transform=ax.transAxes, **NOTE_STYLE)
        return
    labeled: list[int] = []
    for k in np.argsort(-masses)[: MAX_LABELED_ATOMS if has_curve else 0]:
        is_near = np.abs(axis_positions[labeled] - axis_positions[k]) < 0.1
        if (is_near & (lengths[labeled] - lengths[k] < 0.05)).any():
            continue  # The labels would overlap.
        labeled.append(k)
        # Another density may already have a label at this position.
        label_positions = [getattr(text, "xy", (np.nan, np.nan)) for text in ax.texts]
        overlap_count = sum(
            x == values[k] and abs(y - lengths[k]) < 0.05 for x, y in label_positions
        )
        ax.annotate(
            f"{masses[k]:.1%}",
            (values[k], lengths[k]),
            xycoords=transform,
            xytext=(6 + 38 * overlap_count, 2),
            color=color,
            textcoords="offset points",
        )


def _annotate_clipped_mass(ax: Axes, below: float, above: float) -> None:
    for mass, position, side, text in (below, 0.01, "left", "← {}"), (above, 0.99, "right", "{} →"):
        if mass >= MIN_ANNOTATED_MASS:
            note = text.format(f"{mass:.1%} beyond")
            ax.text(position, 0.14, note, ha=side, transform=ax.transAxes, **NOTE_STYLE)


def _use_log_scales(ax: Axes, view: View, has_zero: bool) -> None:
    if has_zero:  # A short linear range keeps a point mass at zero visible.
        threshold = 10 ** np.floor(np.log10(view.left))
        ax.set_xscale("symlog", linthresh=threshold, linscale=0.4)
    else:
        ax.set_xscale("log")
    ax.set_yscale("log")
    ax.set_xlim(-0.3 * threshold if has_zero else view.left, view.right)


def _choose_view(density: _core.Density, ax: Axes, is_log_requested: bool | None) -> View:
    may_be_log = is_log_requested or (
        is_log_requested is None and (not ax.has_data() or ax.get_xscale() != "linear")
    )
    if is_log_requested and density.breaks.size == 0:
        return compute_log_view(density, is_required=True) or compute_linear_view(density)
    if (
        may_be_log
        and density.breaks.size
        and (is_log_requested or (density.atom_values >= 0).all())
    ):
        curve = _core.Density(density.degree, density.breaks, density.coefficients, [], [])
        if view := compute_log_view(curve, is_required=bool(is_log_requested)):
            return view
    return compute_linear_view(density)


def plot_density(
    density: _core.Density,
    ax: Axes | None,
    data: WeightedValues | None,
    scale: str,
    kind: TimeKind | None,
    style: dict[str, Any],
) -> Axes:
    """Draw `density`, over the histogram of `data` if there is any, and return the axes."""
    is_log_requested = check_option("scale", scale, SCALES)
    if is_log_requested and kind == "timestamps":
        raise ValueError(
            "scale='log' needs positive numbers or durations, but these are timestamps"
        )
    ax = get_axes(ax)
    is_first_plot, has_curve = not ax.has_data(), density.breaks.size > 0
    view = _choose_view(density, ax, False if kind == "timestamps" else is_log_requested)
    values, masses = density.atom_values, density.atom_masses
    left = 0 if view.is_log and 0 in values else view.left
    if view.is_log and (is_first_plot or is_log_requested):
        _use_log_scales(ax, view, has_zero=left == 0)
    to_axis = configure_x_axis(ax, kind)
    if data is not None and has_curve:
        draw_histogram(ax, *data, values, view, to_axis)
    elif data is not None:
        draw_frequencies(ax, *data, view, to_axis)
    x = _compute_curve_points(density, view) if has_curve else np.empty(0)
    y = density.evaluate(_core.Query.pdf, x, 1)
    [line] = ax.plot(to_axis(x), y, **style)
    is_shown = (values >= left) & (values <= view.right)
    if is_shown.any():
        _draw_atoms(ax, to_axis(values[is_shown]), masses[is_shown], line.get_color(), has_curve)
    line.sticky_edges.y.append(0)
    ax.autoscale_view()
    if is_first_plot and has_curve:
        if view.is_log:
            ax.set_ylim(1e-5 / view.right, 2 * y.max())
        # Poles and narrow spikes would compress the rest of the curve.
        elif y.max() > 2.5 * (top := np.quantile(_compute_quantile_heights(density), 0.96)) > 0:
            ax.set_ylim(0, 1.5 * top)
    if is_first_plot:
        below = density.cdf(np.nextafter(left, -np.inf))
        _annotate_clipped_mass(ax, below, density.sf(view.right))
    elif ax.get_xscale() != "linear" and not view.is_log:
        _annotate_clipped_mass(ax, density.cdf(np.nextafter(ax.get_xlim()[0], -np.inf)), 0)
    _set_y_label(ax, has_curve, kind)
    return ax


def _set_y_label(ax: Axes, has_curve: bool, kind: TimeKind | None) -> None:
    ax.set_ylabel(("density" + ", per second" * bool(kind)) if has_curve else "probability")


def plot_cell_masses(
    ax: Axes,
    view: View,
    edges: FloatArray,
    masses: FloatArray,
    data: WeightedValues,
    kind: TimeKind | None,
    *,
    is_discrete: bool,
    **style: Any,
) -> None:
    """Draw a distribution from its `masses` between `edges`, which are finite even at a pole."""
    values, weights = data
    if view.is_log:
        _use_log_scales(ax, view, has_zero=False)
    to_axis = configure_x_axis(ax, kind)
    draw_histogram(ax, values, weights, np.empty(0), view, to_axis)
    heights = masses / np.diff(edges)
    if is_discrete:
        ax.stairs(heights, to_axis(edges), linewidth=1.5, **style)
    else:
        ax.plot(to_axis((edges[1:] + edges[:-1]) / 2), heights, **style)
    ax.set_ylim(bottom=1e-5 / view.right if view.is_log else 0)
    clipped_masks = values < view.left, values > view.right
    _annotate_clipped_mass(
        ax, *(float(np.average(side, weights=weights)) for side in clipped_masks)
    )
    _set_y_label(ax, not is_discrete, kind)
