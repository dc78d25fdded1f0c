"""Read the columns that a command analyzes."""

import argparse
import dataclasses
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._plotting.data import WeightedValues, read_plot_data
from .._tabular.cell_patterns import normalize_name
from .._tabular.columns import LabelColumn
from .._tabular.open_table import open_table
from .._tabular.options import ReadOptions
from .._tabular.table import Columns, Table
from .._utils.datetimes import TimeKind, format_position
from .arguments import get_specified_options

# A value that exceeds a bound by fewer relative machine epsilons can be a rounding error. The
# library decides whether to accept it.
BOUND_TOLERANCE_EPSILONS = 64


class Inputs(NamedTuple):
    column_name: str
    source_name: str
    values: NDArray[Any]  # float32 or float64. Times are seconds.
    time_kind: TimeKind | None
    weight_options: dict[str, NDArray[Any]]  # The keyword argument `counts` or `weights`, if any.
    group_columns: dict[str, LabelColumn]
    notes: list[str]

    def get_sample(self) -> NDArray[Any]:
        """Return `values`, with times as datetime64 or timedelta64."""
        if self.time_kind is None:
            return self.values
        dtype = "datetime64[us]" if self.time_kind == "timestamps" else "timedelta64[us]"
        return np.round(1e6 * self.values).astype(dtype)

    def get_plot_data(self) -> WeightedValues:
        return read_plot_data(self.values, next(iter(self.weight_options.values()), None))


def _create_read_options(args: argparse.Namespace) -> ReadOptions:
    names = (field.name for field in dataclasses.fields(ReadOptions))
    options = get_specified_options(args, *names)
    options["missing_tokens"] = tuple(args.missing_tokens)
    return ReadOptions(**options)


def _describe_similar_labels(column: LabelColumn) -> list[str]:
    labels_by_key = defaultdict(list)
    for label in column.labels:
        labels_by_key[normalize_name(label).removesuffix(".").removesuffix(".0")].append(label)
    similar = [labels for labels in labels_by_key.values() if len(labels) > 1]
    return [f"{' and '.join(map(repr, labels))} are different groups" for labels in similar[:1]]


def _check_bounds(args: argparse.Namespace, table: Table, column: int, columns: Columns) -> None:
    """Raise ValueError for the value that is farthest outside --lower or --upper, if any."""
    values, time_kind = columns.values[0]
    tolerance = BOUND_TOLERANCE_EPSILONS * float(np.finfo(values.dtype).eps)
    violations = []
    for option, sign in ("lower", -1), ("upper", 1):
        if (bound := getattr(args, option, None)) is not None:
            excess = np.nan_to_num(sign * (values - np.float64(bound)), posinf=0)
            for weights in columns.weights:
                excess[~(weights.values > 0)] = 0
            if excess[index := int(excess.argmax())] > tolerance * abs(bound):
                violations.append((excess[index], index, option, bound))
    if not violations:
        return
    _, index, option, bound = max(violations)
    raise ValueError(
        f"{table.describe_cell(column, columns.get_table_row(index))} contains "
        f"{format_position(float(str(values[index])), time_kind)}, which is "
        f"{'below' if option == 'lower' else 'above'} --{option} "
        f"{format_position(bound, time_kind)}"
    )


def read_inputs(args: argparse.Namespace) -> Inputs:
    weight_names = get_specified_options(args, "counts", "weights")
    group_names = list(dict.fromkeys(getattr(args, "by", [])))
    value_names = get_specified_options(args, "column").values()
    requested = [*value_names, *weight_names.values(), *group_names]
    with open_table(args.file, _create_read_options(args), requested) as table:
        weight_indices = [table.find_column(name) for name in weight_names.values()]
        group_indices = [table.find_column(name) for name in group_names]
        if args.column is None:
            index = table.find_default_column([*weight_indices, *group_indices])
        else:
            index = table.find_column(args.column)
        columns = table.read_columns([index], weight_indices, group_indices)
        [(values, time_kind)], column_name = columns.values, table.column_names[index]
        if np.isnan(values).all():
            raise ValueError(f"column {column_name!r} of {table.name} contains no values")
        _check_bounds(args, table, index, columns)
        label_notes = [note for each in columns.labels for note in _describe_similar_labels(each)]
        return Inputs(
            column_name if args.column is None else args.column,
            table.name,
            values,
            time_kind,
            {name: each.values for name, each in zip(weight_names, columns.weights, strict=True)},
            dict(zip(group_names, columns.labels, strict=True)),
            table.notes + label_notes,
        )
