"""Columns that are too large to sort, and are read in several passes."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._utils.arrays import FloatArray
from .binned_sample import BinnedSample, find_unique_values, remove_atoms
from .sorted_sample import (
    MIN_WIDTH,
    NanPolicy,
    SortedSample,
    ValidRows,
    check_magnitude,
    check_omitted,
    read_sorted_sample,
    sort_rows,
)

# The lower ends, upper ends and counts of the bins that `_core.reduce` returns.
type AdaptiveBins = tuple[FloatArray, FloatArray, FloatArray]


class OutOfCoreColumn(ABC):
    """A large sample, with its adaptive `bins` and the passes that resolve it further."""

    allows_sorting = True
    weight_sums: tuple[FloatArray, FloatArray] | None = None
    """If the rows are weighted: the sums of the weights, and of their squares, in `bins`."""

    def __init__(self, bins: AdaptiveBins, omitted: int) -> None:
        lows, highs, counts = self.bins = bins
        check_magnitude(lows[0], highs[-1])
        self.size, self.omitted = int(counts.sum()), omitted

    @abstractmethod
    def sort_values(self) -> SortedSample:
        """Return the exact values. Importance weights are not normalized."""

    @abstractmethod
    def count_by_bin(self, cuts: FloatArray) -> FloatArray:
        """Count the values below the first cut, between adjacent cuts, and from the last cut on."""

    @abstractmethod
    def _average_cells(
        self, origin: float, width: float, atoms: FloatArray, atom_counts: FloatArray
    ) -> BinnedSample: ...

    @property
    def median(self) -> float:
        """The lower end of the bin that holds the median."""
        lows, _, counts = self.bins
        return float(lows[np.cumsum(counts).searchsorted(self.size / 2)])

    def count_unique_values(self, atoms: FloatArray) -> BinnedSample:
        """Return the distinct values other than `atoms`, with their counts."""
        return remove_atoms(find_unique_values(self.sort_values()), atoms)

    def compute_cell_means(
        self, origin: float, width: float, atoms: FloatArray, atom_counts: FloatArray
    ) -> BinnedSample:
        """Return the values other than `atoms`, with those in one cell replaced by their mean.

        Cells have edges at ``origin + k * width``. Values far from the median may stay exact.
        """
        median = self.median
        # Below this width, float64 cannot resolve the cells or their indices from `origin`.
        if not width > max(1e-9 * abs(median - origin), 1e-12 * abs(median), MIN_WIDTH):
            return self.count_unique_values(atoms)
        return self._average_cells(origin, width, atoms, atom_counts)


class LargeColumn(OutOfCoreColumn):
    """An array in memory, which is not copied."""

    def __init__(self, column: NDArray[Any], nan_policy: NanPolicy, workers: int) -> None:
        self._column, self._workers = column, workers
        bins = _core.reduce(column, workers)
        size = int(bins[2].sum())
        check_omitted(column, column.size - size, nan_policy, is_any_left=size > 0)
        super().__init__(bins, column.size - size)

    def sort_values(self) -> SortedSample:
        return read_sorted_sample(self._column, None, None, "omit")

    def count_by_bin(self, cuts: FloatArray) -> FloatArray:
        return _core.count_by_bin(self._column, cuts, self._workers)

    def _average_cells(
        self, origin: float, width: float, atoms: FloatArray, atom_counts: FloatArray
    ) -> BinnedSample:
        means, counts, remote_values = _core.compute_cell_means(
            self._column, origin, width, self.median, atoms, atom_counts, self._workers
        )
        unique_values, unique_counts = np.unique(remote_values, return_counts=True)
        remote = remove_atoms(BinnedSample(unique_values, unique_values, unique_counts), atoms)
        index = remote.lows.searchsorted(self.median)
        values = np.insert(remote.lows, index, means)
        return BinnedSample(values, values, np.insert(remote.counts, index, counts))


class WeightedColumn(LargeColumn):
    """An array with importance weights. Only `weight_sums` and `sort_values` include them."""

    def __init__(self, rows: ValidRows, workers: int) -> None:
        super().__init__(rows.points, "raise", workers)
        self._rows, self.omitted = rows, rows.omitted
        cuts = self.bins[0][1:]
        self.weight_sums = _core.sum_weights_by_bin(rows.points, rows.weights, cuts, workers)

    def sort_values(self) -> SortedSample:
        return sort_rows(self._rows)
