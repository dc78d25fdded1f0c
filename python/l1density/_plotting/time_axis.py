"""An x axis whose positions are seconds, and which also accepts dates and durations."""

import datetime
from collections.abc import Callable
from typing import Any

import matplotlib.dates
import matplotlib.ticker
import matplotlib.units
import numpy as np

from .._utils.arrays import FloatArray
from .._utils.datetimes import TimeKind, to_positions
from .._utils.optional_types import Axes

SECONDS_PER_DAY = 86_400
# Matplotlib's calendar runs from the year 1 to 9999.
MIN_SECONDS, MAX_SECONDS = -6e10, 2.5e11
ANCHOR_DATES = np.array(["1970-01-01", "2026-01-01"], "datetime64[s]")

dates: Any = matplotlib.dates  # It has no type annotations.


def seconds_to_date_numbers(seconds: Any) -> Any:
    """Convert seconds since 1970 to Matplotlib's days since its configurable epoch."""
    unix_epoch = dates.date2num(datetime.date(1970, 1, 1))
    return unix_epoch + np.clip(seconds, MIN_SECONDS, MAX_SECONDS) / SECONDS_PER_DAY


class SecondsConverter(matplotlib.units.ConversionInterface):
    @staticmethod
    def convert(obj: Any, unit: object, axis: object) -> Any:
        return to_positions("x", obj)[()]


class SecondsLocator(matplotlib.ticker.Locator):
    def __init__(self, date_locator: Any) -> None:
        self._date_locator = date_locator

    def __call__(self) -> Any:
        assert self.axis is not None
        limits = seconds_to_date_numbers(np.sort(self.axis.get_view_interval()))
        ticks = self._date_locator.tick_values(*dates.num2date(limits, datetime.UTC))
        return (np.asarray(ticks) - seconds_to_date_numbers(0)) * SECONDS_PER_DAY


class SecondsFormatter(dates.ConciseDateFormatter):  # type: ignore[misc]
    def __call__(self, x: float, pos: int | None = None) -> str:
        return f"{dates.num2date(seconds_to_date_numbers(x), datetime.UTC):%Y-%m-%d %H:%M:%S}"

    def format_ticks(self, values: Any) -> Any:
        return super().format_ticks(seconds_to_date_numbers(values))


def configure_time_axis(ax: Axes, kind: TimeKind) -> Callable[[FloatArray], FloatArray]:
    """Prepare the x axis for times, and return the function from seconds to its coordinates.

    An axis that already holds dates keeps its units and labels. Any other counts seconds, and
    labels timestamps as dates in UTC.
    """
    shared_axes: list[Any] = [each.xaxis for each in ax.get_shared_x_axes().get_siblings(ax)]
    axis = next((each for each in shared_axes if each.get_converter() is not None), None)
    if axis is None:
        ax.xaxis.set_converter(SecondsConverter())
    elif kind == "timestamps" and not isinstance(axis.get_converter(), SecondsConverter):
        # Matplotlib counts days and pandas counts periods; two dates give either scale.
        start, stop = axis.convert_units(ANCHOR_DATES)
        slope = (stop - start) / to_positions("x", ANCHOR_DATES)[1]
        return lambda seconds: start + slope * seconds
    if not ax.get_xlabel():
        ax.set_xlabel("time, UTC" if kind == "timestamps" else "seconds")
    if kind == "timestamps":
        date_locator = dates.AutoDateLocator(minticks=3, maxticks=8, tz=datetime.UTC)
        ax.xaxis.set_major_locator(SecondsLocator(date_locator))
        ax.xaxis.set_major_formatter(SecondsFormatter(date_locator, tz=datetime.UTC))
    elif ax.get_xscale() == "linear":
        ax.locator_params("x", nbins=6)
    return np.asarray
