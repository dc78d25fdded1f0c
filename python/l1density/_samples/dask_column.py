"""A Dask array or column, reduced to counts that add up across its partitions."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._utils.arrays import FloatArray, IntArray
from .._utils.datetimes import TimeKind
from .._utils.formatting import format_count
from .._utils.optional_imports import import_optional
from .._utils.validation import check_option
from .binned_sample import BinnedSample, snap_to_atoms
from .large_column import OutOfCoreColumn
from .resolution import NEAREST, NO_ATOMS, Rounding, Step, read_step
from .sorted_sample import NAN_POLICIES, NanPolicy, NoObservationsError, SortedSample, read_column

type Points = tuple[FloatArray, IntArray]

# The most distinct values, or cells, that are brought to one machine.
MAX_POINTS = 2**25
# Larger samples are rounded before they are tested, to cells that hold at most about this mass.
MAX_TESTED_EXACTLY = 2**22
TEST_CELL_MASS = 2**-12
MERGE_FAN_IN = 4


class PartitionSummary(NamedTuple):
    length: int
    time_kind: TimeKind | None
    size: int  # Of the finite values.
    minimum: float
    median: float
    maximum: float


def _summarize_partition(partition: Any) -> list[PartitionSummary]:
    column, time_kind = read_column(partition)
    return [PartitionSummary(column.size, time_kind, *_core.summarize_column(column))]


def _count_bins(partition: Any, binning: _core.Binning) -> bytes:
    return _core.count_bins(read_column(partition)[0], binning)


def _count_by_bin(partition: Any, cuts: FloatArray) -> FloatArray:
    return _core.count_by_bin(read_column(partition)[0], cuts, 1)


def _check_point_count(values: FloatArray, counts: IntArray) -> Points:
    if values.size > MAX_POINTS:
        raise ValueError(
            f"these settings need over {MAX_POINTS:,} distinct values or cells of a Dask array on "
            "one machine; use the default settings, or give a coarser step"
        )
    return values, counts


def _count_values(partition: Any) -> Points:
    column = read_column(partition)[0]
    values, counts = np.unique(column[np.isfinite(column)], return_counts=True)
    return _check_point_count(values.astype(np.float64), counts)


def _merge_points(
    first: Points, second: Points, cells: tuple[float, float] | None = None
) -> Points:
    """Merge equal values. With `cells` (origin, width), merge those in one cell at their mean."""
    values, counts = np.r_[first[0], second[0]], np.r_[first[1], second[1]].astype(np.intp)
    order = values.argsort(kind="stable")
    values, counts = values[order], counts[order]
    with np.errstate(over="ignore", invalid="ignore"):
        keys = values if cells is None else np.floor((values - cells[0]) / cells[1])
        starts = np.flatnonzero(np.diff(keys, prepend=np.nan) != 0)
    totals = np.add.reduceat(counts, starts)
    offsets = values - np.repeat(values[starts], np.diff(starts, append=values.size))
    return _check_point_count(
        values[starts] + np.add.reduceat(offsets * counts, starts) / totals, totals
    )


def _average_partition(
    partition: Any, cells: tuple[float, float], centre: float, atoms: FloatArray, spread: float
) -> Points:
    column, empty = read_column(partition)[0], np.empty(0)
    if atoms.size:
        column = column[~np.isin(snap_to_atoms(column, atoms, spread), atoms)]
    means, counts, remote_values = _core.compute_cell_means(column, *cells, centre, empty, empty, 1)
    return _merge_points((means, counts.astype(np.intp)), _count_values(remote_values), cells)


def _merge_results[T](merge: Callable[[T, T], T], *results: T) -> T:
    return functools.reduce(merge, results)


class DaskColumn(OutOfCoreColumn):
    """Each pass computes the partitions again, on Dask's current scheduler."""

    def __init__(self, x: Any, nan_policy: NanPolicy) -> None:
        may_omit = check_option("nan_policy", nan_policy, NAN_POLICIES)
        if x.ndim != 1:
            raise ValueError(f"x must be one-dimensional, but has {x.ndim} dimensions")
        self._partitions = list(x.to_delayed())
        summaries = self._gather(_summarize_partition, list.__add__)
        self.time_kind = next(
            (summary.time_kind for summary in summaries if summary.time_kind), None
        )
        size = sum(summary.size for summary in summaries)
        omitted = sum(summary.length for summary in summaries) - size
        if omitted and not may_omit:
            raise ValueError(
                f"x has {format_count(omitted, 'missing or infinite value')}; "
                "nan_policy='omit' drops such values"
            )
        if size == 0:
            raise NoObservationsError("x has no finite value" if omitted else "x is empty", omitted)

        nonempty = [summary for summary in summaries if summary.size]
        *_, sizes, lows, medians, highs = zip(*nonempty, strict=True)
        centre = np.quantile(medians, 0.5, weights=sizes, method="inverted_cdf")
        bins = _core.reduce_parts(size, min(lows), float(centre), max(highs), self._count_bins)
        if bins[2].sum() != size or (bins[0][0], bins[1][-1]) != (min(lows), max(highs)):
            raise ValueError("x gave other values when it was computed again: persist it first")
        super().__init__(bins, omitted)
        self.allows_sorting = size <= MAX_POINTS

    def sort_values(self) -> SortedSample:
        values, highs, counts = self.bins
        if (values < highs).any():
            values, integer_counts = self._gather(_count_values, _merge_points)
            counts = integer_counts.astype(np.float64)
        return SortedSample(values, counts, self.size, self.omitted, is_weighted=False)

    def count_by_bin(self, cuts: FloatArray) -> FloatArray:
        return self._gather(functools.partial(_count_by_bin, cuts=cuts), np.add)

    def read_test_sample(self, densities: Any, step: Step) -> tuple[SortedSample, Step]:
        """Return the sample for Scheffé tests of `densities`, and the step that applies to it.

        The values are exact if there are few. Otherwise they are rounded to the returned step.
        """
        lows, highs, _ = self.bins
        declared_step, width, centre = read_step(step), 0.0, self.median
        if densities and self.size > MAX_TESTED_EXACTLY and (lows < highs).any():
            if declared_step is not None:
                width = declared_step
            elif not self._has_lattice():
                # The guarantee needs cells that do not depend on the sample.
                width = _compute_test_cell_width(densities)
                centre = 0.37 * width  # Not on the edges of any histogram.
        if not width:
            return self.sort_values(), step
        origin = centre + np.round((self.median - centre) / width) * width
        cells = self.compute_cell_means(origin - width / 2, width, NO_ATOMS, NO_ATOMS)
        values = origin + np.round((cells.lows - origin) / width) * width
        return SortedSample(values, cells.masses, self.size, self.omitted, False), width

    def _has_lattice(self) -> bool:
        options = None, NO_ATOMS, 1.0, -np.inf, np.inf, False, True, NEAREST
        sample = _core.try_preprocess(*self.bins, None, options, False)
        return sample is not None and Rounding(*sample.get_scalars()[0]).step > 0

    def _average_cells(
        self, origin: float, width: float, atoms: FloatArray, atom_counts: FloatArray
    ) -> BinnedSample:
        cells, spread = (origin, width), float(self.bins[1][-1] - self.bins[0][0])
        average = functools.partial(
            _average_partition, cells=cells, centre=self.median, atoms=atoms, spread=spread
        )
        values, counts = self._gather(average, functools.partial(_merge_points, cells=cells))
        return BinnedSample(values, values, counts)

    def _count_bins(self, binning: _core.Binning) -> bytes:
        return self._gather(functools.partial(_count_bins, binning=binning), _core.merge_bins)

    def _gather[T](self, reduce: Callable[[Any], T], merge: Callable[[T, T], T]) -> T:
        """Apply `reduce` to every partition, and merge the results in a tree."""
        delayed = import_optional("dask", "dask").delayed
        results = list(map(delayed(reduce), self._partitions))
        merge_task = delayed(functools.partial(_merge_results, merge))
        while len(results) > 1:
            starts = range(0, len(results), MERGE_FAN_IN)
            results = [merge_task(*results[start : start + MERGE_FAN_IN]) for start in starts]
        return results[0].compute()  # type: ignore[no-any-return]


def _compute_test_cell_width(densities: list[_core.Density]) -> float:
    """Return a width at which cells hold little continuous mass, and at most one atom."""
    continuous = [f for f in densities if f.atom_masses.sum() < 1 - 1e-12]
    if not continuous:
        return 0.0
    levels = np.linspace(0, 1, 65)
    narrowest = min(
        np.diff(
            _core.Density(f.degree, f.breaks, f.coefficients, [], []).evaluate(
                _core.Query.ppf, levels, 1
            )
        ).min()
        for f in continuous
    )
    atoms = np.unique(_core.collect_atom_values(densities))
    return float(
        min(narrowest / levels[1] * TEST_CELL_MASS, np.diff(atoms).min(initial=np.inf) / 2)
    )
