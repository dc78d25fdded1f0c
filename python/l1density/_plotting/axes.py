"""Axes setup that all plots share."""

from collections.abc import Callable

import numpy as np

from .._utils.arrays import FloatArray
from .._utils.datetimes import TimeKind
from .._utils.optional_imports import import_optional
from .._utils.optional_types import Axes
lazy from .time_axis import configure_time_axis

type CoordinateMap = Callable[[FloatArray], FloatArray]


def get_axes(ax: Axes | None) -> Axes:
    return ax if ax is not None else import_optional("matplotlib.pyplot", "plot").gca()


def configure_x_axis(ax: Axes, kind: TimeKind | None) -> CoordinateMap:
    """Prepare the x axis, and return the function from positions to its coordinates."""
    return np.asarray if kind is None else configure_time_axis(ax, kind)
