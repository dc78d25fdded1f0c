"""Recognize rows that aggregate other rows."""

import itertools
import math
import re
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._utils.arrays import IntArray
from .cell_patterns import normalize_name
from .row_labels import LabelKind, RowLabel

# Among fewer values, one can equal the sum of the others by chance.
MIN_SUMMAND_COUNT = 6
# For a labelled sum of values that were rounded after it was computed.
LABELLED_SUM_TOLERANCE = 1e-3
# A value that equals the sum or the mean of the others is an aggregate if the probability of a
# coincidence is below the limit for its row's label.
COINCIDENCE_LIMITS = {
    LabelKind.ABSENT: 1e-4,
    LabelKind.UNIQUE: 1e-3,
    LabelKind.IRREGULAR: 0.02,
    LabelKind.TEXT_AMONG_NUMBERS: 0.02,
    LabelKind.TEXT_AMONG_DATES: 0.02,
}
DENSITY_SAMPLE_SIZE = 1000


def _compute_variance(values: NDArray[Any]) -> float:
    return float(np.var(values, ddof=min(1, len(values) - 1)))


AGGREGATES: dict[str, Callable[[Any], Any]] = {
    r"(grand |sub)?totals?|summe|gesamt|sum": np.sum,
    r"mean|average|avg": np.mean,
    r"median": np.median,
    r"min(imum)?": np.min,
    r"max(imum)?": np.max,
    r"count": len,
    r"var(iance)?": _compute_variance,
    r"sd|std|std?\.? ?dev\.?|standard deviation": lambda values: _compute_variance(values) ** 0.5,
    r"sem|standard error": lambda values: (_compute_variance(values) / len(values)) ** 0.5,
}


def get_aggregate(label: str) -> Callable[[Any], Any] | None:
    """Return the function that a row `label` such as "Total" names."""
    key = normalize_name(label).removesuffix(":")
    return next((each for pattern, each in AGGREGATES.items() if re.fullmatch(pattern, key)), None)


def _get_rounding_tolerance(value: float) -> float:
    """Return half a unit of the last decimal of `value`, plus a margin for floating-point error."""
    decimal_count = len(np.format_float_positional(value).partition(".")[2])
    return 0.5 * 10.0**-decimal_count + 1e-9 * abs(value)


def is_aggregate(label: str, value: float, values: NDArray[Any]) -> bool:
    """Return whether `value` is the aggregate of `values` named by `label`, up to rounding."""
    aggregate, values = get_aggregate(label), values[~np.isnan(values)]
    if aggregate is None or not values.size or not abs(value) > 0:
        return False
    tolerance = _get_rounding_tolerance(value)
    if aggregate is not np.sum:
        return bool(abs(aggregate(values) - value) <= tolerance)
    # A "Total" row often shows the mean of a column that cannot be summed.
    is_mean = value % 1 != 0 and abs(values.mean() - value) <= tolerance
    tolerance = max(tolerance, LABELLED_SUM_TOLERANCE * abs(value))
    return bool(is_mean or abs(values.sum() - value) <= tolerance)


def _estimate_coincidence_probability(value: float, values: NDArray[Any]) -> float:
    """Estimate the probability that an observation distributed as `values` rounds to `value`."""
    distances = np.abs(values[:: max(1, values.size // DENSITY_SAMPLE_SIZE)] - value)
    distances = np.sort(distances[~np.isnan(distances)])
    if distances.size < MIN_SUMMAND_COUNT:
        return 1
    tolerance, neighbor_count = _get_rounding_tolerance(value), math.isqrt(distances.size)
    expected_count = neighbor_count * tolerance / max(distances[neighbor_count - 1], tolerance)
    return float(max(expected_count, np.count_nonzero(distances <= tolerance)) / distances.size)


def _has_aggregate_label(label: RowLabel) -> bool:
    """Return whether `label` names an aggregate, or breaks the pattern of its column."""
    is_regular = label.kind in (LabelKind.ABSENT, LabelKind.UNIQUE)
    return not is_regular or get_aggregate(label.text) is not None


def _is_summary_block(
    block: list[tuple[float, RowLabel]], observations: NDArray[Any], total: float, count: int
) -> bool:
    """Return whether the rows in `block` summarize `observations`, which have that sum and count.

    One row must be their sum or mean, beyond coincidence. The first row must be an aggregate, and
    each later row must be one or be labelled as one.
    """

    def is_sum_or_mean(value: float, label: RowLabel) -> bool:
        error = min(abs(total - value), abs(total / count - value))
        if not (abs(value) > 0 and error <= _get_rounding_tolerance(value)):
            return False
        if get_aggregate(label.text) in (np.sum, np.mean):
            return is_aggregate(label.text, value, observations)
        probability = _estimate_coincidence_probability(value, observations)
        return probability < COINCIDENCE_LIMITS[label.kind]

    if not any(itertools.starmap(is_sum_or_mean, block)):
        return False
    present = observations[~np.isnan(observations)]
    aggregates = np.array([aggregate(present) for aggregate in AGGREGATES.values()])
    return all(
        (index > 0 and _has_aggregate_label(label))
        or np.abs(aggregates - value).min() <= _get_rounding_tolerance(value)
        for index, (value, label) in enumerate(block)
    )


def count_aggregate_rows(values: NDArray[Any], labels: list[RowLabel]) -> int:
    """Return the number of final `values` that aggregate the others.

    `labels` belong to the final rows, in the order of `values`.
    """
    if not labels or labels[-1].kind is LabelKind.RECORD:
        return 0
    total, count = float(values.sum()), values.size
    if math.isnan(total):
        total, count = float(np.nansum(values)), int(np.count_nonzero(~np.isnan(values)))
    block: list[tuple[float, RowLabel]] = []
    row_count = 0
    for value, label in zip(values[::-1], reversed(labels), strict=False):
        if not math.isnan(value):
            total, count = total - value, count - 1
        if label.kind is LabelKind.RECORD or count < 2:
            break
        block.insert(0, (value, label))
        # An observation above a summary can equal an aggregate, so only a label extends the block.
        if (not row_count or _has_aggregate_label(label)) and _is_summary_block(
            block, values[: -len(block)], total, count
        ):
            row_count = len(block)
    return row_count


def _is_sum(value: float, summands: NDArray[Any]) -> bool:
    """Compare to two decimals, or to the digits that a spreadsheet displays."""
    tolerance = max(1e-6 * abs(value), min(0.005, 1e-4 * abs(value)))
    return bool(value != 0 and abs(np.nansum(summands) - value) <= tolerance)


def find_sum_rows(values: NDArray[Any], labelled_rows: IntArray) -> list[int]:
    """Return the `labelled_rows` that are subtotals, and a first or last row that is the total."""
    sum_rows, start = [], 0
    for row in labelled_rows.tolist():
        if _is_sum(values[row], values[start:row]):
            sum_rows.append(row)
            start = row + 1
    is_remaining = ~np.isnan(values)
    is_remaining[sum_rows] = False
    remaining = values if is_remaining.all() else values[is_remaining]
    if remaining.size < 2:
        return sum_rows
    first_row, last_row = is_remaining.argmax(), values.size - 1 - is_remaining[::-1].argmax()
    # One nonzero value among zeros is not a total.
    has_enough_summands = np.count_nonzero(remaining) > MIN_SUMMAND_COUNT
    for row, others in (last_row, remaining[:-1]), (first_row, remaining[1:]):
        # Small values of both signs often sum to one of themselves.
        is_outlier = abs(values[row]) > 1.5 * max(others.max(), -others.min())
        is_candidate = (has_enough_summands and is_outlier) or (sum_rows and row in labelled_rows)
        if is_candidate and _is_sum(values[row], others):
            sum_rows.append(int(row))
    return sorted(sum_rows)
