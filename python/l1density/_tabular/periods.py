"""Convert the ordinals that store a pandas Period column."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

MONTHS = ["JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"]
WEEKDAYS = ["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"]
FIRST_WEEK_START = -10  # The first day of the W-SUN period with ordinal 0, in days since 1970.


def convert_period_ordinals(ordinals: NDArray[Any], frequency: str) -> NDArray[Any] | None:
    """Return the start of each period as datetime64, or None if `frequency` is unsupported."""
    # A multiple, as in "2M", does not change the unit of the ordinals.
    match re.sub(r"^\d+", "", frequency).split("-"):
        case ["M" | "D" | "h" | "s" | "ms" | "us" | "ns" as unit]:
            return ordinals.astype(f"datetime64[{unit}]")
        case ["min"]:
            return ordinals.astype("datetime64[m]")
        case ["Y" | "A" | "Q" as unit, last_month] if last_month in MONTHS:
            months = (3 if unit == "Q" else 12) * ordinals + MONTHS.index(last_month) - 11
            return np.asarray(months, "datetime64[M]")
        case ["W", last_day] if last_day in WEEKDAYS:
            days = 7 * ordinals + WEEKDAYS.index(last_day) + FIRST_WEEK_START
            return np.asarray(days, "datetime64[D]")
    return None
