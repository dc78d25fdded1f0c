"""Reading many samples at once."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from .._utils.arrays import FloatArray, IntArray
from .._utils.columns import adapt_column, check_same_columns, get_column_names, get_library
from .._utils.formatting import format_value
from .._utils.validation import check_option
from .sorted_sample import (
    MAX_VALUE,
    NAN_POLICIES,
    NanPolicy,
    SortedSample,
    read_row_arguments,
    read_sorted_sample,
)


class Batch(NamedTuple):
    """Sorted samples, concatenated."""

    values: FloatArray
    counts: FloatArray | None
    ends: IntArray
    sizes: IntArray
    is_weighted: bool

    def get_sample(self, index: int) -> SortedSample:
        """Return a view of the sample at `index`."""
        part = slice(self.ends[index - 1] if index else 0, self.ends[index])
        counts = None if self.counts is None else self.counts[part]
        return SortedSample(self.values[part], counts, int(self.sizes[index]), 0, self.is_weighted)

    def slice_samples(self, start: int, stop: int) -> Batch:
        """Return the samples with indices from `start` to before `stop`."""
        ends = self.ends[start:stop]
        values = slice(self.ends[start - 1] if start else 0, ends[-1])
        counts = None if self.counts is None else self.counts[values]
        return Batch(
            self.values[values],
            counts,
            ends - values.start,
            self.sizes[start:stop],
            self.is_weighted,
        )

    def has_ties(self) -> bool:
        """Whether a value occurs more than once within a sample."""
        is_tied = self.values[1:] == self.values[:-1]
        is_tied[self.ends[:-1] - 1] = False
        return bool(is_tied.any()) or int(self.sizes.sum()) > len(self.values)

    def merge_samples(self) -> SortedSample:
        """Return the rows of all samples as one sorted sample."""
        size = int(self.sizes.sum())
        if self.counts is None:
            return SortedSample(np.sort(self.values), None, size, 0, self.is_weighted)
        order = np.lexsort(self.values.T[::-1]) if self.values.ndim > 1 else self.values.argsort()
        return SortedSample(self.values[order], self.counts[order], size, 0, self.is_weighted)


def read_batch(
    samples: Any, counts: Any, weights: Any, nan_policy: NanPolicy, *, are_points: bool
) -> Batch:
    """Validate and sort `samples`. `counts` and `weights` hold one array for each sample."""
    check_option("nan_policy", nan_policy, NAN_POLICIES)
    samples, counts, weights = read_row_arguments(samples, counts, weights, "samples")
    check_same_columns(map(get_column_names, (samples, counts, weights)))
    samples = _list_samples("samples", samples)
    if len(samples) == 0:
        raise ValueError("samples is empty")
    has_unit_rows = counts is None and weights is None and not are_points
    if has_unit_rows and (batch := _read_table(samples)) is not None:
        return batch
    row_arguments = []
    for name, argument in ("counts", counts), ("weights", weights):
        row_arguments.append(
            [None] * len(samples) if argument is None else _list_samples(name, argument)
        )
        if len(row_arguments[-1]) != len(samples):
            raise ValueError(
                f"{name} must hold an array for each of the {len(samples):,} samples, but holds "
                f"{len(row_arguments[-1]):,}"
            )
    parts = []
    for index, (x, sample_counts, sample_weights) in enumerate(
        zip(samples, *row_arguments, strict=True)
    ):
        try:
            parts.append(
                read_sorted_sample(
                    x, sample_counts, sample_weights, nan_policy, are_points=are_points
                )
            )
        except (TypeError, ValueError) as error:
            raise type(error)(f"in samples[{index}], {error}") from None
    return join_samples(parts)


def join_samples(parts: list[SortedSample]) -> Batch:
    """Concatenate the sorted samples in `parts`."""
    counts = None
    if any(part.counts is not None for part in parts):
        counts = np.concatenate([np.ones(p.size) if p.counts is None else p.counts for p in parts])
    return Batch(
        np.concatenate([part.values for part in parts]),
        counts,
        np.cumsum([len(part.values) for part in parts]),
        np.array([part.size for part in parts]),
        any(part.is_weighted for part in parts),
    )


def _list_samples(name: str, argument: Any) -> Any:
    if hasattr(argument, "__array__") or get_library(argument):
        column = adapt_column(argument)
        if column.values.ndim:
            return column.to_array()
    elif isinstance(argument, Iterable) and not isinstance(argument, str | bytes | Mapping):
        return list(argument)
    raise TypeError(f"{name} must be a sequence of arrays, but is {format_value(argument)}")


def _read_table(samples: Any) -> Batch | None:
    """Sort samples of one length in one call, or return None unless all are finite numbers."""
    if isinstance(samples, list):
        try:
            samples, missing = adapt_column(samples)[:2]
        except ValueError:
            return None
        if missing is not None:
            return None
    if type(samples) is not np.ndarray or samples.dtype.kind not in "biuf" or samples.ndim != 2:
        return None
    table = np.array(samples, dtype=np.float64, order="C")
    table.sort(axis=1)  # NaN comes last.
    count, size = table.shape
    if size == 0 or not (np.abs(table[:, [0, -1]]) <= MAX_VALUE).all():
        return None
    return Batch(table.ravel(), None, size * np.arange(1, count + 1), np.full(count, size), False)
