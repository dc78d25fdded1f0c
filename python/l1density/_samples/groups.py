"""Reading of labelled samples from mappings, sequences, tables and long-format columns."""

from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple

import numpy as np

from .._utils.arrays import to_float_vector
from .._utils.columns import check_aligned, get_column_names, get_library, materialize, split_table
from .._utils.datetimes import TimeKind, read_positions
from .._utils.formatting import format_value
from .._utils.validation import check_option
from .batch import Batch, join_samples
from .integer_precision import PrecisionError
from .integer_scale import MAX_EXACT_INTEGER, IntegerScale, find_integer_scale
from .labels import encode_labels, list_label_columns, normalize_label
from .sorted_sample import (
    NAN_POLICIES,
    NanPolicy,
    NoObservationsError,
    read_column,
    read_row_arguments,
    read_sorted_sample,
)

LONG_FORMAT_HINT = "for a long table, call compare(frame[column], by=frame[labels])"


class Groups(NamedTuple):
    """The non-empty groups as sorted samples, and the reason for each that was `skipped`."""

    labels: list[Hashable]
    batch: Batch
    omitted: int
    skipped: dict[Hashable, str]
    time_kind: TimeKind | None
    scale: IntegerScale | None = None
    """The scale of the values in `batch`, if float64 cannot represent the original ones."""


class _GroupInput(NamedTuple):
    label: Hashable
    x: Any
    counts: Any
    weights: Any


def read_groups(groups: Any, by: Any, counts: Any, weights: Any, nan_policy: NanPolicy) -> Groups:
    """Validate and sort the `groups` argument of `compare`."""
    check_option("nan_policy", nan_policy, NAN_POLICIES)
    groups, by, counts, weights = map(materialize, (groups, by, counts, weights))
    inputs = _list_groups(groups, counts, weights) if by is None else []
    columns = [group.x for group in inputs] if by is None else [groups]
    try:
        shared_kind = None
        if by is not None:
            inputs, shared_kind = _split_by_label(groups, by, counts, weights)
        result = _read_samples(inputs, shared_kind, nan_policy)
    except PrecisionError:
        if (scale := find_integer_scale(columns)) is None:
            raise
    else:
        values = result.batch.values
        is_exact = not result.time_kind and max(-values.min(), values.max()) < MAX_EXACT_INTEGER
        if is_exact or (scale := find_integer_scale(columns)) is None:
            return result
    if by is None:
        inputs = [group._replace(x=scale.to_offsets("groups", group.x)) for group in inputs]
    else:
        inputs, _ = _split_by_label(scale.to_offsets("groups", groups), by, counts, weights)
    time_kind = next(filter(None, (read_positions("x", x)[1] for x in columns)), None)
    return _read_samples(inputs, time_kind, nan_policy)._replace(scale=scale)


def _read_samples(
    inputs: list[_GroupInput], shared_kind: TimeKind | None, nan_policy: NanPolicy
) -> Groups:
    """Sort each group. `shared_kind` is the time kind of those that are already numbers."""
    labels, samples, skipped, kinds, omitted = [], [], {}, set(), 0
    for group in inputs:
        try:
            x, group_counts, group_weights = read_row_arguments(*group[1:])
            column, kind = read_column(x)
            samples.append(read_sorted_sample(column, group_counts, group_weights, nan_policy))
        except NoObservationsError as error:
            skipped[group.label] = "it has only missing values" if error.omitted else "it is empty"
            omitted += error.omitted
        except (TypeError, ValueError) as error:
            raise type(error)(f"in group {group.label!r}, {error}") from None
        else:
            labels.append(group.label)
            kinds.add(kind or shared_kind)
            omitted += samples[-1].omitted
    if not samples:
        raise ValueError(f"no group has any observations, among {len(inputs):,}")
    if len(kinds) > 1:
        kind_names = " and ".join(sorted(kind or "numbers" for kind in kinds))
        raise TypeError(f"the groups must be of one kind, but hold {kind_names}")
    return Groups(labels, join_samples(samples), omitted, skipped, kinds.pop())


def _list_items(name: str, groups: Any) -> tuple[list[Hashable], list[Any]]:
    """Return the labels and the arrays of a table, a grouped column, a mapping or a sequence."""
    if (column_names := get_column_names(groups)) is not None:
        return column_names, split_table(groups)
    library = get_library(groups)
    if library and "GroupBy" in type(groups).__name__:
        if library != "pandas" or groups.ndim != 1:
            raise TypeError(f"{name} is a {type(groups).__name__} of {library}; {LONG_FORMAT_HINT}")
        items = [(normalize_label(label), group) for label, group in groups]
    elif hasattr(groups, "items"):
        items = list(groups.items())
    elif isinstance(groups, Iterable) and not isinstance(groups, str | bytes):
        items = list(enumerate(groups))
    else:
        raise TypeError(
            f"{name} must be a mapping or sequence of samples, but is {format_value(groups)}"
        )
    return [label for label, _ in items], [array for _, array in items]


def _list_groups(groups: Any, counts: Any, weights: Any) -> list[_GroupInput]:
    """Match each sample with its counts and weights, by label."""
    labels, samples = _list_items("groups", groups)
    if samples and np.isscalar(samples[0]):
        raise TypeError("groups holds numbers, not samples; pass each number's group label as by=")

    def list_by_label(name: str, argument: Any) -> list[Any]:
        if argument is None:
            return [None] * len(labels)
        argument_labels, arrays = _list_items(name, argument)
        if argument_labels == labels:
            return arrays
        by_label = dict(zip(argument_labels, arrays, strict=True))
        if by_label.keys() != set(labels) or not len(by_label) == len(arrays) == len(labels):
            raise ValueError(
                f"{name} must hold an array for each of {format_value(labels)}, but has "
                f"{format_value(argument_labels)}"
            )
        return [by_label[label] for label in labels]

    arguments = list_by_label("counts", counts), list_by_label("weights", weights)
    return list(map(_GroupInput, labels, samples, *arguments, strict=True))


def _split_by_label(
    x: Any, by: Any, counts: Any, weights: Any
) -> tuple[list[_GroupInput], TimeKind | None]:
    """Split the column `x`, with its counts and weights, by the labels in `by`."""
    if get_column_names(x) is not None or isinstance(by, str):
        raise TypeError(
            f"with by, groups must be one column, and by its labels: {LONG_FORMAT_HINT}"
        )
    label_columns = list_label_columns(by) if isinstance(by, list | tuple) else None
    by_arguments = {f"by[{k}]": column for k, column in enumerate(label_columns or [])}
    check_aligned({"groups": x, "by": by, **by_arguments, "counts": counts, "weights": weights})
    column, time_kind = read_column(x)
    labels, codes = encode_labels(by)
    order = codes.astype(np.min_scalar_type(len(labels))).argsort(kind="stable")
    ends = np.bincount(codes).cumsum()

    def split_rows(name: str, values: Any) -> list[Any]:
        if values is None:
            return [None] * len(labels)
        values = values if values is column else to_float_vector(name, values)
        if len(values) != codes.size:
            raise ValueError(
                f"by has {codes.size:,} labels, but {name} has {len(values):,} values; "
                "several columns of labels go in one frame"
            )
        return np.split(values[order], ends)[:-1]

    arguments = map(
        split_rows, ("the sample", "counts", "weights"), (column, counts, weights), strict=True
    )
    return list(map(_GroupInput, labels, *arguments, strict=True)), time_kind
