"""Validates and sorts the sample argument of any function."""

from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._utils.arrays import FloatArray, read_array, to_float_vector
from .._utils.columns import Column, check_aligned, get_library, materialize
from .._utils.datetimes import TimeKind, read_positions, to_positions
from .._utils.formatting import format_count
from .._utils.validation import check_option
from .integer_precision import separate_merged_values

type NanPolicy = Literal["raise", "omit"]
NAN_POLICIES = {"raise": False, "omit": True}

# These limits leave a margin to the core's, for the kernels and bins around a value.
MAX_VALUE = 1e280
MIN_WIDTH = 1e-280
MAX_TOTAL_COUNT = 2.0**63


class NoObservationsError(ValueError):
    """A sample has no usable observation. `compare` skips such a group, and reports it."""

    def __init__(self, message: str, omitted: int = 0) -> None:
        super().__init__(message)
        self.omitted = omitted


class SortedSample(NamedTuple):
    """The finite values of a sample, in non-decreasing order."""

    values: FloatArray
    # How often each value occurred; None means once. Importance weights are scaled to add up to
    # the effective sample size.
    counts: FloatArray | None
    size: int
    omitted: int
    is_weighted: bool

    def count_by_bin(self, cuts: FloatArray) -> FloatArray:
        return count_sorted(self.values, self.counts, cuts)


def count_sorted(values: FloatArray, counts: FloatArray | None, cuts: FloatArray) -> FloatArray:
    """Count the values below the first cut, between adjacent cuts, and from the last on."""
    ranks = np.r_[0, values.searchsorted(cuts), values.size]
    below: FloatArray = 1.0 * ranks if counts is None else np.r_[0, np.cumsum(counts)][ranks]
    return np.diff(below)


class ValidRows(NamedTuple):
    """The finite observations with non-negligible counts or weights, in their original order."""

    points: NDArray[Any]
    weights: FloatArray  # Counts, unless `is_weighted`.
    omitted: int
    is_weighted: bool


def is_dask_collection(x: object) -> bool:
    """Return whether `x` is a Dask array or column."""
    return get_library(x) == "dask"


def read_column(x: Any) -> tuple[NDArray[Any], TimeKind | None]:
    """Return the numbers of a one-dimensional sample, with no copy unless one is needed."""
    original = x if type(x) is np.ndarray else read_array("x", x)
    column, time_kind = read_positions("x", original)
    if column.ndim != 1:
        raise ValueError(f"x must be one-dimensional, but has shape {column.shape}")
    values = original.values if isinstance(original, Column) else original
    if values.dtype.kind in "iumM" and values.dtype.itemsize == 8:
        column = separate_merged_values(values, column)
    is_native = column.dtype.isnative and column.flags.aligned and column.dtype.char not in "eg"
    if not is_native:
        is_float32 = column.dtype.kind == "f" and column.dtype.itemsize <= 4
        column = column.astype(np.float32 if is_float32 else np.float64)
    return column, time_kind


def read_row_arguments(x: Any, counts: Any, weights: Any, name: str = "x") -> tuple[Any, Any, Any]:
    """Compute the arguments that have an entry for each row, and check that their indexes agree."""
    if counts is not None or weights is not None:
        x, counts, weights = materialize(x), materialize(counts), materialize(weights)
        check_aligned({name: x, "counts": counts, "weights": weights})
    return x, counts, weights


def sort_finite_values(column: NDArray[Any], nan_policy: NanPolicy) -> SortedSample:
    """Return a sorted copy of the finite values of a result of `read_column`."""
    ordered = column.astype(np.float64)
    ordered.sort()  # Minus infinity comes first; infinity and NaN come last.
    values = ordered[ordered.searchsorted(-np.inf, "right") : ordered.searchsorted(np.inf)]
    omitted = column.size - values.size
    check_omitted(column, omitted, nan_policy, is_any_left=values.size > 0)
    check_magnitude(values[0], values[-1])
    return SortedSample(values, None, values.size, omitted, is_weighted=False)


def read_sorted_sample(
    x: ArrayLike,
    counts: ArrayLike | None,
    weights: ArrayLike | None,
    nan_policy: NanPolicy,
    *,
    are_points: bool = False,
) -> SortedSample:
    """Read and sort `x`. With `are_points`, the values have one row for each observation."""
    if counts is None and weights is None and not are_points:
        return sort_finite_values(read_column(x)[0], nan_policy)
    x, counts, weights = read_row_arguments(x, counts, weights)
    points = to_positions("x", x if are_points else read_column(x)[0])
    rows = read_valid_rows(points, counts, weights, nan_policy)
    return normalize_weights(sort_rows(rows, are_points=are_points))


def read_valid_rows(
    points: NDArray[Any], counts: ArrayLike | None, weights: ArrayLike | None, nan_policy: NanPolicy
) -> ValidRows:
    """Validate `counts` or `weights`, and drop the rows that are missing or have no weight."""
    if points.ndim not in (1, 2) or 0 in points.shape[1:]:
        raise ValueError(f"x must have one row for each observation, but has shape {points.shape}")
    is_finite = np.asarray(np.isfinite(points).all(axis=tuple(range(1, points.ndim))))
    row_weights = read_row_weights(counts, weights, is_finite)
    is_kept = row_weights > 0
    if len(points) and not is_kept.any():
        raise NoObservationsError(f"{'counts' if weights is None else 'weights'} are all 0")
    if not is_kept.all():  # A dropped row may hold anything.
        points, is_finite = np.where(is_kept, points.T, 0).T, is_finite | ~is_kept
    omitted = int(
        np.count_nonzero(~is_finite) if weights is not None else row_weights[~is_finite].sum()
    )
    is_kept &= is_finite
    check_omitted(points, omitted, nan_policy, is_any_left=bool(is_kept.any()))
    if not is_kept.all():
        points, row_weights = points[is_kept], row_weights[is_kept]
    if weights is None:
        if (total := row_weights.sum()) >= MAX_TOTAL_COUNT:
            raise ValueError(f"counts must sum to less than 2**63, but their sum is {total:g}")
    elif float(row_weights.min()) / float(row_weights.max()) <= _core.negligible_weight:
        with np.errstate(under="ignore"):
            is_kept = row_weights / row_weights.max() > _core.negligible_weight
        points, row_weights = points[is_kept], row_weights[is_kept]
    check_magnitude(float(points.min()), float(points.max()))
    return ValidRows(points, row_weights, omitted, is_weighted=weights is not None)


def sort_rows(rows: ValidRows, *, are_points: bool = False) -> SortedSample:
    """Sort `rows` by value. Importance weights are left as they are."""
    points, row_weights, omitted, is_weighted = rows
    points = np.asarray(points, np.float64).reshape(len(points), -1)
    # Sums of weights depend on their order, so tied rows are sorted by weight.
    keys = [*([row_weights] if is_weighted else []), *points.T[::-1]]
    order = keys[-1].argsort()
    if len(keys) > 1 and not np.diff(keys[-1].take(order)).all():
        order = np.lexsort(keys)  # Several times as slow.
    values, row_weights = (
        (points if are_points else keys[-1]).take(order, axis=0),
        row_weights.take(order),
    )
    size = row_weights.size if is_weighted else int(row_weights.sum())
    return SortedSample(values, row_weights, size, omitted, is_weighted)


def normalize_weights(sample: SortedSample) -> SortedSample:
    """Scale the importance weights of `sample`, if any, to sum to the effective sample size."""
    if not sample.is_weighted or sample.counts is None:
        return sample
    weights = sample.counts / sample.counts.max()
    weights *= weights.sum() / np.square(weights).sum()
    return sample._replace(counts=weights)


def read_row_weights(
    counts: ArrayLike | None, weights: ArrayLike | None, is_present: NDArray[np.bool_]
) -> FloatArray:
    """Return the validated counts or weights, or ones. A missing row may have a missing weight."""
    size = is_present.size
    if counts is None and weights is None:
        return np.ones(size)
    if counts is not None and weights is not None:
        raise ValueError("give counts (frequencies) or weights (importance), not both")
    name = "counts" if weights is None else "weights"
    row_weights = to_float_vector(name, counts if weights is None else weights)
    if row_weights.size != size:
        raise ValueError(
            f"{name} must have length {size}, as x has, but has length {row_weights.size}"
        )
    if not is_present.all():
        row_weights = np.where(
            np.isnan(row_weights) & ~is_present, 1, row_weights
        )  # The whole row is missing.
    is_valid, requirement = np.isfinite(row_weights) & (row_weights >= 0), "finite and non-negative"
    if weights is None:
        is_valid &= (row_weights == np.floor(row_weights)) & (row_weights <= 2**53)
        requirement = "whole numbers from 0 to 2**53"
    if not is_valid.all():
        index = int(is_valid.argmin())
        raise ValueError(
            f"{name} must be {requirement}, but {name}[{index}] = {row_weights[index]}"
        )
    return row_weights


def check_omitted(
    column: NDArray[Any], omitted: int, nan_policy: NanPolicy, *, is_any_left: bool
) -> None:
    if not check_option("nan_policy", nan_policy, NAN_POLICIES) and omitted:
        index = int(np.isfinite(column).reshape(len(column), -1).all(axis=1).argmin())
        raise ValueError(
            f"x has {format_count(omitted, 'missing or infinite value')}, starting with "
            f"x[{index}] = {column[index]}; nan_policy='omit' drops such values"
        )
    if not is_any_left:
        raise NoObservationsError(
            f"x has no finite value among its {omitted:,}" if omitted else "x is empty", omitted
        )


def check_magnitude(*extremes: float) -> None:
    for extreme in extremes:
        if abs(extreme) > MAX_VALUE:
            raise ValueError(f"x must stay within {MAX_VALUE:g} in size, but holds {extreme}")
