"""Reads the sample of an estimator, and passes it to the core's preprocessing step."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._utils.arrays import FloatArray
from .._utils.datetimes import TimeKind, to_position
from .._utils.formatting import format_value
from .._utils.validation import check_option
from .binned_sample import MAX_SORTED_SIZE, BinnedSample
from .large_column import LargeColumn, OutOfCoreColumn, WeightedColumn
from .resolution import (
    DIRECTIONS,
    NEAREST,
    NO_ROUNDING,
    AtomValues,
    BoolArray,
    Copies,
    Rounding,
    RoundingDirection,
    Step,
    read_atoms,
    read_copies,
    read_step,
)
from .sorted_sample import (
    NanPolicy,
    SortedSample,
    is_dask_collection,
    normalize_weights,
    read_column,
    read_row_arguments,
    read_valid_rows,
    sort_finite_values,
    sort_rows,
)
lazy from .dask_column import DaskColumn

type DeclaredBounds = tuple[Any, Any] | None
type Intervals = tuple[FloatArray, FloatArray]

UNBOUNDED = (-math.inf, math.inf)
# Thinning by `copies` leaves at least this many observations.
MIN_THINNED_SIZE = 8


class SampleOptions(NamedTuple):
    """The public options that describe a sample."""

    counts: ArrayLike | None
    weights: ArrayLike | None
    bounds: DeclaredBounds
    step: Step
    rounding: RoundingDirection
    atoms: AtomValues
    copies: Copies
    nan_policy: NanPolicy

    @property
    def is_directed(self) -> bool:
        """Whether the rounding intervals are declared not to be centred on the values."""
        return bool(check_option("rounding", self.rounding, DIRECTIONS))

    @property
    def needs_sorting(self) -> bool:
        """Whether `PreprocessedSample.resolve_bins` cannot apply these options."""
        return self.weights is not None or self.is_directed


class NativeOptions(NamedTuple):
    """The validated options, as the core takes them. None means that it detects the value."""

    step: float | None = None
    atoms: FloatArray | None = None
    copies: float | None = None
    low: float = -math.inf
    high: float = math.inf
    infer_lower_bound: bool = False
    has_width: bool = False
    direction: int = NEAREST


@dataclass(frozen=True)
class PreprocessedSample:
    """The point masses of a sample, and its continuous part with the rounding intervals."""

    native: _core.PreprocessedSample
    options: NativeOptions
    continuous: BinnedSample
    intervals: Intervals
    """For each bin of `continuous`, where its values lay before rounding. They can overlap."""
    is_repeated: BoolArray
    """For each bin of `continuous`, whether it has more ties than rounding explains."""
    rounding: Rounding
    copies: float
    bounds: tuple[float, float]
    """Including the inferred lower bound, unlike `declared_bounds`."""
    declared_bounds: tuple[float, float]
    atoms: FloatArray
    atom_masses: FloatArray
    size: int
    effective_size: float | None
    """None unless the rows have importance weights."""
    omitted: int
    time_kind: TimeKind | None
    source: OutOfCoreColumn | None
    """The column that holds the values, if the bins of `continuous` are adaptive."""
    count_by_bin: Callable[[FloatArray], FloatArray]
    """As in `OutOfCoreColumn`, for the original values."""

    @property
    def step(self) -> float:
        """The step of the lattice, or 0."""
        return self.rounding.step

    @property
    def is_empty(self) -> bool:
        """Whether every observation belongs to a point mass."""
        return self.continuous.lows.size == 0

    def ignore_rounding(self) -> PreprocessedSample:
        """Return the sample with the same point masses, and its other values taken as exact."""
        return replace(self, rounding=NO_ROUNDING, intervals=self.continuous[:2])

    def remove_copies(self) -> PreprocessedSample:
        """Return one of every `copies` continuous rows, in sorted order, for choosing a width."""
        bins = self.continuous
        if self.copies == 1 or (total := int(bins.counts.sum())) <= MIN_THINNED_SIZE:
            return self
        copies = min(self.copies, total / MIN_THINNED_SIZE)
        counts = np.diff(np.round(np.cumsum(bins.counts) / copies), prepend=0).astype(np.intp)
        is_kept = counts > 0
        lows, highs, lower, upper = (array[is_kept] for array in (*bins[:2], *self.intervals))
        weights = None if bins.weights is None else (bins.weights * counts / bins.counts)[is_kept]
        return replace(
            self,
            continuous=BinnedSample(
                lows, highs if bins.is_binned else lows, counts[is_kept], weights
            ),
            intervals=(lower, upper),
            is_repeated=self.is_repeated[is_kept],
            size=int(counts.sum()),
            copies=1.0,
        )

    def resolve_bins(self, width: float = 0, origin: float | None = None) -> PreprocessedSample:
        """Return the sample with single values instead of adaptive bins.

        Values within `width` of each other may be replaced by their mean. With an `origin`, only
        the counts between the edges ``origin + k * width`` are preserved.
        """
        source, rounding = self.source, self.rounding
        if source is None or (rounding.is_irregular and not source.allows_sorting):
            return self
        if rounding.is_irregular:  # The intervals depend on the neighbouring values.
            options = self.options._replace(atoms=self.atoms)
            return _preprocess_sorted(source.sort_values(), options, self.omitted, self.time_kind)
        if width == 0:
            bins = source.count_unique_values(self.atoms)
        elif rounding.step > width and origin is None:
            origin, width = rounding.origin - rounding.step / 2, rounding.step
            bins = source.compute_cell_means(origin, width, self.atoms, self.atom_masses)
        else:  # Spreading a value over so fine a step moves it less than averaging does.
            rounding = NO_ROUNDING
            if origin is None:  # Any origin is valid, provided that it shifts with the data.
                origin = float(np.median(self.continuous.lows)) - 0.37 * width
            bins = source.compute_cell_means(origin, width, self.atoms, self.atom_masses)
        # A mean can be off by 1e-7 of the width, and must not leave the outermost bin.
        values = bins.lows.clip(self.continuous.lows[0], self.continuous.highs[-1])
        return replace(
            self,
            continuous=BinnedSample(values, values, bins.counts),
            intervals=_compute_lattice_intervals(values, rounding, self.bounds),
            is_repeated=np.zeros(values.size, dtype=bool),
            rounding=rounding,
            source=None,
        )


def preprocess_sample(
    x: ArrayLike,
    options: SampleOptions,
    workers: int,
    *,
    has_width: bool = False,
    is_exact: bool = False,
    infer_lower_bound: bool = True,
) -> PreprocessedSample:
    """Read `x`, and detect its rounding, point masses and repeats.

    Unless `has_width`, a single exact value becomes a point mass. Unless `is_exact`, a large sample
    is counted in narrow bins. With `infer_lower_bound`, a non-negative sample whose lower bound is
    None is bounded at 0.
    """
    native_options = NativeOptions(
        read_step(options.step),
        read_atoms(options.atoms),
        read_copies(options.copies),
        *_read_bounds(options.bounds),
        infer_lower_bound and (options.bounds is None or next(iter(options.bounds)) is None),
        has_width,
        check_option("rounding", options.rounding, DIRECTIONS) or NEAREST,
    )
    source, time_kind = _read_source(x, options, workers, is_exact)
    if time_kind:  # These calls refuse arguments of the other time kind.
        _read_bounds(options.bounds, time_kind)
        read_atoms(options.atoms, time_kind)
    if isinstance(source, SortedSample):
        return _preprocess_sorted(source, native_options, source.omitted, time_kind)
    if not is_exact and source.size > MAX_SORTED_SIZE:
        native = _core.try_preprocess(
            *source.bins, source.weight_sums, native_options, source.allows_sorting
        )
        if native and not (source.allows_sorting and _core.has_unresolved_clusters(native)):
            return _wrap_native(native, native_options, source, source.omitted, time_kind)
    return _preprocess_sorted(source.sort_values(), native_options, source.omitted, time_kind)


def _read_source(
    x: Any, options: SampleOptions, workers: int, is_exact: bool
) -> tuple[SortedSample | OutOfCoreColumn, TimeKind | None]:
    """Sort a small sample, with its weights not normalized, or bin a large one."""
    x, counts, weights = read_row_arguments(x, options.counts, options.weights)
    nan_policy = options.nan_policy
    has_unit_rows = counts is None and weights is None
    if has_unit_rows and is_dask_collection(x):
        dask_column = DaskColumn(x, nan_policy)
        return dask_column, dask_column.time_kind
    column, time_kind = read_column(x)
    is_sorted = is_exact or column.size <= MAX_SORTED_SIZE or counts is not None
    if has_unit_rows:
        if is_sorted:
            return sort_finite_values(column, nan_policy), time_kind
        return LargeColumn(column, nan_policy, workers), time_kind
    rows = read_valid_rows(column, counts, weights, nan_policy)
    return sort_rows(rows) if is_sorted else WeightedColumn(rows, workers), time_kind


def _preprocess_sorted(
    sample: SortedSample, options: NativeOptions, omitted: int, time_kind: TimeKind | None
) -> PreprocessedSample:
    native = _core.preprocess_sorted(sample.values, sample.counts, sample.is_weighted, options)
    return _wrap_native(native, options, normalize_weights(sample), omitted, time_kind)


def _wrap_native(
    native: _core.PreprocessedSample,
    options: NativeOptions,
    source: SortedSample | OutOfCoreColumn,
    omitted: int,
    time_kind: TimeKind | None,
) -> PreprocessedSample:
    lows, highs, counts, weights, lower, upper, is_repeated = native.get_continuous_part()
    rounding, copies, bounds, declared_bounds, continuous_mass = native.get_scalars()
    atoms, atom_masses = native.get_point_masses()
    if isinstance(source, SortedSample):
        is_weighted, binned_source = source.is_weighted, None
    else:
        is_weighted = source.weight_sums is not None
        binned_source = source if highs is not lows else None
    return PreprocessedSample(
        native,
        options,
        BinnedSample(lows, highs, counts, weights),
        (lows, highs) if lower is None or upper is None else (lower, upper),
        is_repeated if is_repeated.size else np.zeros(lows.size, dtype=bool),
        Rounding(*rounding),
        copies,
        bounds,
        declared_bounds,
        atoms,
        atom_masses,
        source.size,
        continuous_mass + float(atom_masses.sum()) if is_weighted else None,
        omitted,
        time_kind,
        binned_source,
        source.count_by_bin,
    )


def _compute_lattice_intervals(
    values: FloatArray, rounding: Rounding, bounds: tuple[float, float]
) -> Intervals:
    """Return the rounding intervals of `values` within `bounds`, for a regular `rounding`."""
    if not rounding.step:
        return values, values
    if not rounding.is_declared:
        indices, residuals = rounding.locate(values)
        centres = rounding.origin + (indices + np.floor(residuals + 0.499)) * rounding.step
        values = np.where(np.abs(indices) < 1e14, centres, values)
    return (values - rounding.step / 2).clip(*bounds), (values + rounding.step / 2).clip(*bounds)


def _read_bounds(bounds: DeclaredBounds, time_kind: TimeKind | None = None) -> tuple[float, float]:
    if bounds is None:
        return UNBOUNDED
    if isinstance(bounds, str) or not hasattr(bounds, "__len__") or len(bounds) != 2:
        raise TypeError(f"bounds must be a pair such as (0, None), but is {format_value(bounds)}")
    low, high = (
        default if bound is None else to_position("a bound", bound, time_kind)
        for bound, default in zip(bounds, UNBOUNDED, strict=True)
    )
    if not low < high:
        raise ValueError(f"bounds must increase, but are {format_value(bounds)}")
    return low, high
