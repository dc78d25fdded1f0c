"""Spreadsheet serial dates: days since 1899-12-30."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._utils.arrays import FloatArray

SERIAL_DATE_FORMAT = "excel"
UNIX_EPOCH_SERIAL = 25_569
PLAUSIBLE_SERIALS = 10_000, 60_000  # The years 1927 to 2064.
DATE_COLUMN_NAME = re.compile(r"date|datum|time|day|_at$", re.IGNORECASE)


def convert_serial_dates(serials: NDArray[Any]) -> FloatArray:
    """Return seconds since 1970, rounded to the millisecond resolution of a spreadsheet."""
    return np.round(86_400 * (serials.astype(np.float64) - UNIX_EPOCH_SERIAL), 3)


def may_be_serial_dates(column_name: str, values: NDArray[Any]) -> bool:
    if not DATE_COLUMN_NAME.search(column_name) or np.isnan(values).all():
        return False
    minimum, maximum = PLAUSIBLE_SERIALS
    return bool(minimum <= np.nanmin(values) and np.nanmax(values) <= maximum)
