"""The sample that `fit` uses: distinct values with their intervals and effective counts."""

from typing import NamedTuple

import numpy as np

from .._samples.resolution import (
    DIRECTIONS,
    DOWN,
    NEAREST,
    TOWARD_ZERO,
    UP,
    AtomValues,
    BoolArray,
    Copies,
    Resolution,
    RoundingDirection,
    Step,
    detect_resolution,
    get_centre_offsets,
    read_atoms,
    read_copies,
)
from .._samples.sorted_sample import SortedSample
from .._utils.arrays import FloatArray, IntArray

# In steps: a lattice with a larger tolerance was rounded again, so its cells are only estimated.
MAX_EXACT_LATTICE_TOLERANCE = 0.02
# Declared copies beyond this multiple of the detected ones state dependence that ties do not show.
MAX_VISIBLE_COPIES_RATIO = 1.25


class Intervals(NamedTuple):
    """The interval in which each distinct value lay before rounding."""

    lower: FloatArray
    upper: FloatArray
    direction: int = NEAREST
    step: float = 0.0
    """The step of the lattice whose cells these are, or 0."""

    def to_discrete_edges(self, edges: FloatArray) -> FloatArray:
        """Move `edges` on integers, where one of the two intervals is open, for a discrete CDF."""
        return edges - get_centre_offsets(self.direction, edges)

    def convert_edges(self, edges: FloatArray, source: Intervals) -> FloatArray:
        """Return the edges of these cells that correspond to the `edges` of the `source` cells."""
        if self.direction == source.direction:
            return edges
        nearest_edges = edges - self.step * get_centre_offsets(source.direction, edges)
        return nearest_edges + self.step * get_centre_offsets(self.direction, nearest_edges)

    def select_values(self, is_kept: BoolArray) -> Intervals:
        return self._replace(lower=self.lower[is_kept], upper=self.upper[is_kept])


class FittingSample(NamedTuple):
    """Each array has one element for each distinct value, except `row_weights`."""

    values: FloatArray
    row_counts: IntArray
    masses: FloatArray
    """The row counts or the weights, divided by `copies`."""
    row_weights: FloatArray | None
    is_point_mass: BoolArray
    intervals: Intervals | None
    """The intervals that the families are fitted to. None if the values are exact."""
    hypotheses: list[Intervals]
    """For rounded values: at least one of these contains every true value."""
    alternatives: list[Intervals]
    """Other `intervals` to try if no family fits: those of directions that `loc` cannot absorb."""
    step: float
    has_uneven_steps: bool
    copies: float
    has_untied_dependence: bool
    """Whether rows with different values are dependent, so that no split is independent."""


def resolve_sample(
    sample: SortedSample,
    step: Step,
    rounding: RoundingDirection,
    atoms: AtomValues,
    copies: Copies,
    *,
    is_integer: bool,
) -> tuple[FittingSample, dict[float, float]]:
    """Return the sample without the point masses that `atoms` requests, and their fractions.

    If `is_integer`, every value stands for an interval of at least width 1.
    """
    declared_atoms = read_atoms(atoms)
    removes_atoms = declared_atoms is None or declared_atoms.size > 0
    # Point masses that stay in the sample are detected too, so that they do not count as repeats.
    detected_atoms = atoms if removes_atoms else "auto"
    resolution = detect_resolution(sample, step, detected_atoms, copies)
    has_untied_dependence = (read_copies(copies) or 1) > 1 and (
        resolution.copies
        > MAX_VISIBLE_COPIES_RATIO * detect_resolution(sample, step, detected_atoms).copies
    )
    if is_integer:
        resolution = _widen_to_integers(resolution)
    direction = DIRECTIONS[rounding]
    intervals, hypotheses = _list_intervals(resolution, direction)
    alternative_directions = _list_alternative_directions(resolution) if direction is None else []
    masses = resolution.counts if resolution.weights is None else resolution.weights
    resolved = FittingSample(
        resolution.values,
        resolution.counts,
        masses / resolution.copies,
        sample.counts if sample.is_weighted else None,
        resolution.is_point_mass,
        intervals,
        hypotheses,
        [_make_fitted_intervals(resolution, each) for each in alternative_directions],
        resolution.rounding.step,
        resolution.rounding.is_irregular,
        resolution.copies,
        has_untied_dependence,
    )
    return _remove_point_masses(resolved) if removes_atoms else (resolved, {})


def _widen_to_integers(resolution: Resolution) -> Resolution:
    values, lattice = resolution.values, resolution.rounding
    if lattice.step <= 1 and not lattice.is_irregular:
        lattice = lattice._replace(origin=0.0, step=1.0, tolerance=0.0, is_declared=True)
    return resolution._replace(
        lower=np.minimum(resolution.lower, values - 0.5),
        upper=np.maximum(resolution.upper, values + 0.5),
        widest_lower=np.minimum(resolution.widest_lower, values - 1),
        widest_upper=np.maximum(resolution.widest_upper, values + 1),
        rounding=lattice,
    )


def _list_alternative_directions(resolution: Resolution) -> list[int]:
    """On a lattice, a family's `loc` absorbs the shift from rounding down or up."""
    if not resolution.rounding.is_irregular:
        return [TOWARD_ZERO] if resolution.may_be_truncated else []
    has_both_signs = resolution.values[0] < 0 < resolution.values[-1]
    return [DOWN, UP, TOWARD_ZERO] if has_both_signs else [DOWN, UP]


def _shift_cells(lower: FloatArray, upper: FloatArray, direction: int, step: float) -> Intervals:
    """Return the cells of `direction`, from those of rounding to nearest."""
    lower, upper = (edges + step * get_centre_offsets(direction, edges) for edges in (lower, upper))
    return Intervals(lower, upper, direction, step)


def _make_fitted_intervals(resolution: Resolution, direction: int) -> Intervals:
    """Return the intervals that the families are fitted to, for a rounded sample."""
    values, lattice = resolution.values, resolution.rounding
    lower, upper, step = resolution.lower, resolution.upper, lattice.step
    offsets = get_centre_offsets(direction, values)
    if lattice.is_irregular:
        if direction != NEAREST:
            lower = np.where(offsets > 0, values, resolution.widest_lower)
            upper = np.where(offsets < 0, values, resolution.widest_upper)
        return Intervals(lower, upper, direction)
    if lattice.is_declared:
        # Values that are finer than the step are counted in the cells that they round to.
        index, residuals = lattice.locate(values)
        index += np.floor(residuals + 0.5 - 0.999 * offsets)
        is_resolved = np.abs(index) < 1e14
        lower = np.where(is_resolved, lattice.origin + (index - 0.5) * step, lower)
        upper = np.where(is_resolved, lattice.origin + (index + 0.5) * step, upper)
    return _shift_cells(lower, upper, direction, step)


def _list_intervals(
    resolution: Resolution, direction: int | None
) -> tuple[Intervals | None, list[Intervals]]:
    """Return the intervals to fit to, and the alternatives that the certificate must cover."""
    if resolution.is_exact:
        return None, []
    values, lattice = resolution.values, resolution.rounding
    intervals = _make_fitted_intervals(resolution, direction or NEAREST)
    if lattice.is_irregular or lattice.tolerance > MAX_EXACT_LATTICE_TOLERANCE:
        if direction is None:
            return intervals, [Intervals(resolution.widest_lower, resolution.widest_upper)]
        if lattice.is_irregular:
            return intervals, [intervals]
        margin = lattice.tolerance * lattice.step
        return intervals, [Intervals(intervals.lower - margin, intervals.upper + margin)]

    # A value off the lattice is the origin of its own interval.
    residuals = values - (resolution.lower + resolution.upper) / 2
    residuals[np.abs(residuals) <= lattice.tolerance * lattice.step] = 0
    lower, upper = resolution.lower + residuals, resolution.upper + residuals
    directions = (
        [NEAREST, DOWN, UP, *_list_alternative_directions(resolution)]
        if direction is None
        else [direction]
    )
    return intervals, [_shift_cells(lower, upper, each, lattice.step) for each in directions]


def _remove_point_masses(sample: FittingSample) -> tuple[FittingSample, dict[float, float]]:
    is_removed = sample.is_point_mass
    if is_removed.all():
        raise ValueError("every value of x is a point mass, which leaves nothing to fit")
    fractions = sample.masses[is_removed] / sample.masses.sum()
    is_kept, row_weights = ~is_removed, sample.row_weights
    remaining = sample._replace(
        values=sample.values[is_kept],
        row_counts=sample.row_counts[is_kept],
        masses=sample.masses[is_kept],
        row_weights=None if row_weights is None else row_weights[is_kept.repeat(sample.row_counts)],
        is_point_mass=is_removed[is_kept],
        intervals=sample.intervals and sample.intervals.select_values(is_kept),
        hypotheses=[intervals.select_values(is_kept) for intervals in sample.hypotheses],
        alternatives=[intervals.select_values(is_kept) for intervals in sample.alternatives],
    )
    return remaining, dict(zip(sample.values[is_removed].tolist(), fractions.tolist(), strict=True))
