"""Group labels, encoded as integers."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from .._utils.arrays import IntArray
from .._utils.columns import (
    Column,
    adapt_column,
    get_column_names,
    get_library,
    is_missing_scalar,
    split_table,
)
from .._utils.formatting import format_value

type EncodedLabels = tuple[list[Hashable], IntArray]


def normalize_label(label: Hashable) -> Hashable:
    """Return `label` with None for every representation of a missing value, also inside a tuple."""
    if type(label) is tuple:
        return tuple(map(normalize_label, label))
    return None if is_missing_scalar(label) else label


def list_label_columns(by: Any) -> list[Any] | None:
    """Return the columns of a table, or of a list of columns, and None for one column."""
    if get_column_names(by) is not None:
        return split_table(by)
    if isinstance(by, list | tuple) and by and get_library(by[0]) and hasattr(by[0], "__len__"):
        return list(by)
    return None


def encode_labels(by: Any) -> EncodedLabels:
    """Return the distinct labels in order, and for each row the index of its label.

    The order is that of the categories, or else ascending. Missing labels become None, which comes
    last. The rows of a table become tuples.
    """
    columns = list_label_columns(by)
    if columns is None:
        column = _adapt_labels(by)
        if column.values.ndim == 1:
            return _encode_column(column)
        if column.values.ndim != 2:
            raise TypeError(f"by must hold a label for each value, but is {format_value(by)}")
        columns = list(column.to_array().T)
    return combine_labels([_encode_column(_adapt_labels(column)) for column in columns])


def combine_labels(columns: list[EncodedLabels]) -> EncodedLabels:
    """Encode the rows of several encoded columns as tuples."""
    if len(lengths := {codes.size for _, codes in columns}) != 1:
        raise ValueError(f"the columns of by must have one length, but have {sorted(lengths)}")
    (first_labels, codes), *other_columns = columns
    labels: list[Any] = [(label,) for label in first_labels]
    for column_labels, column_codes in other_columns:
        count = len(column_labels)
        unique_codes, codes = np.unique(codes * count + column_codes, return_inverse=True)
        labels = [(*labels[k // count], column_labels[k % count]) for k in unique_codes.tolist()]
    return labels, codes


def _adapt_labels(by: Any) -> Column:
    # NumPy's promotion would turn the labels 1 and "a" into "1" and "a".
    return adapt_column(np.asarray(by, dtype=object) if isinstance(by, list | tuple) else by)


def _encode_column(column: Column) -> EncodedLabels:
    keys = column.values if column.category_codes is None else column.category_codes
    rows = np.arange(keys.size) if column.missing is None else np.flatnonzero(~column.missing)
    keys = keys if column.missing is None else keys[rows]
    if keys.dtype == object:
        labels, key_codes = _encode_objects(keys)
    else:
        unique_keys, key_codes = np.unique(keys, return_inverse=True)
        representative_rows = np.empty(unique_keys.size, np.intp)
        representative_rows[key_codes] = rows
        labels = column.get_items(representative_rows)
    labels = list(map(normalize_label, labels))
    sorted_labels = list(dict.fromkeys(labels + [None] * (rows.size < column.values.size)))
    if keys.dtype == object:
        try:
            sorted_labels.sort(key=lambda label: (label is None, label))
        except TypeError:
            sorted_labels.sort(key=lambda label: (label is None, repr(label)))
    indices = {label: index for index, label in enumerate(sorted_labels)}
    codes = np.full(column.values.size, indices.get(None, 0), np.intp)
    codes[rows] = np.array([indices[label] for label in labels], np.intp)[key_codes]
    return sorted_labels, codes


def _encode_objects(items: Any) -> EncodedLabels:
    indices: dict[Hashable, int] = {}
    try:
        codes = np.array([indices.setdefault(item, len(indices)) for item in items], np.intp)
    except TypeError as error:
        raise TypeError(f"the labels in by must be hashable: {error}") from None
    return list(indices), codes
