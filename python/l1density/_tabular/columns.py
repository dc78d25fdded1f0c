"""The columns that a table returns."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._utils.arrays import IntArray
from .._utils.datetimes import TimeKind


class NumericColumn(NamedTuple):
    values: NDArray[np.floating[Any]]  # float32 or float64. NaN is missing; times are seconds.
    time_kind: TimeKind | None = None


class LabelColumn(NamedTuple):
    labels: list[str]  # Unique, in natural order unless the file defines an order.
    codes: IntArray  # The index in `labels` of each row.


def _get_natural_sort_key(label: str) -> tuple[Any, ...]:
    if re.fullmatch(r"-?\d+(\.\d+)?", label):
        return 0, float(label), label
    parts = re.split(r"(\d+)", label.casefold())
    return 1, [part.zfill(20) if index % 2 else part for index, part in enumerate(parts)], label


def build_label_column(
    categories: Sequence[str], codes: NDArray[Any], *, is_ordered: bool = False
) -> LabelColumn:
    """Merge `categories` that differ only in padding or Unicode normalization.

    They are sorted unless `is_ordered`.
    """
    normalized = [unicodedata.normalize("NFC", category).strip() for category in categories]
    labels = list(dict.fromkeys(normalized))
    if not is_ordered:
        labels.sort(key=_get_natural_sort_key)
    indices = {label: index for index, label in enumerate(labels)}
    return LabelColumn(labels, np.array([indices[label] for label in normalized], np.intp)[codes])


def encode_labels(cells: Sequence[str]) -> LabelColumn:
    indices: dict[str, int] = {}
    codes = np.array([indices.setdefault(cell, len(indices)) for cell in cells], np.intp)
    return build_label_column(list(indices), codes)
