"""How a sample was recorded: the caller's declarations, and the detected rounding and repeats."""

from typing import NamedTuple

import numpy as np

from .. import _core
from .._samples.resolution import DIRECTIONS, NEAREST, RoundingDirection, get_centre_offsets
from .._samples.sorted_sample import SortedSample
from .._utils.arrays import FloatArray

type Grids = tuple[RoundingGrid, ...]  # One for each coordinate.

# Scales the offset to a cell's centre, so that a lattice point rounds to itself despite noise.
OFFSET_SCALE = 1 - 2e-9


class RoundingGrid(NamedTuple):
    """Values were rounded in `direction` to ``origin + k * step``. A step of 0 means exact."""

    origin: float = 0.0
    step: float = 0.0
    direction: int = NEAREST

    def round_values(self, values: FloatArray) -> FloatArray:
        """Return the lattice points that `values` round to."""
        if not self.step:
            return values
        offset = 0.5 - OFFSET_SCALE * get_centre_offsets(self.direction, values)
        with np.errstate(over="ignore"):
            points = self.origin + np.floor((values - self.origin) / self.step + offset) * self.step
        return np.where(np.isfinite(points), points, values)


EXACT_GRID = RoundingGrid()


class Declarations(NamedTuple):
    """The validated `step`, `rounding` and `copies` arguments. None means that it is detected."""

    steps: tuple[float | None, ...]  # One for each coordinate.
    rounding: RoundingDirection = "unknown"
    copies: float | None = None

    def to_native(self, axis: int = 0) -> _core.RecordingOptions:
        """Return the core's options for the coordinate with index `axis`."""
        if self is NO_DECLARATIONS:
            return _NO_NATIVE_DECLARATIONS
        return _core.RecordingOptions(self.steps[axis], DIRECTIONS[self.rounding], self.copies)


NO_DECLARATIONS = Declarations((None,))
_NO_NATIVE_DECLARATIONS = _core.RecordingOptions(None, None, None)


class ResolvedSample(NamedTuple):
    """A sample with its rounding and repeats. Each tuple has one element for each coordinate."""

    sample: SortedSample
    natives: tuple[_core.ResolvedSample, ...] = ()  # Empty if there was nothing to resolve.
    grids: Grids = (EXACT_GRID,)
    steps: tuple[float, ...] = (0.0,)
    irregular_flags: tuple[bool, ...] = (False,)
    rounding: RoundingDirection = "unknown"
    copies: float = 1.0

    @staticmethod
    def from_native(
        sample: SortedSample, native: _core.ResolvedSample, rounding: RoundingDirection
    ) -> ResolvedSample:
        """Wrap the core's result for a sample that it resolved as a whole."""
        grid, step, copies, is_irregular = native.describe()
        grids = (RoundingGrid(*grid) if grid[1] else EXACT_GRID,)
        return ResolvedSample(sample, (native,), grids, (step,), (is_irregular,), rounding, copies)

    @property
    def is_rounded(self) -> bool:
        """Whether any coordinate is rounded."""
        return any(self.steps) or any(self.irregular_flags)


def has_ties(sample: SortedSample) -> bool:
    """Whether values repeat. For points, only the first coordinate is examined."""
    values = sample.values if sample.values.ndim == 1 else np.sort(sample.values[:, 0])
    return _core.has_ties(values, sample.counts, sample.is_weighted)


def resolve_coordinates(
    sample: SortedSample,
    declarations: Declarations,
    densities: list[_core.Density],
    default_grids: Grids,
) -> ResolvedSample:
    """Resolve each coordinate of a sample of points. Ties at atoms of `densities` are no copies."""
    natives, has_untied_coordinate = [], False
    for axis, column in enumerate(sample.values.T):
        if sample.counts is None:
            values, counts = np.sort(column), None
        else:
            order = np.argsort(column)
            values, counts = column[order], sample.counts[order]
        has_untied_coordinate |= not _core.has_ties(values, counts, sample.is_weighted)
        options = declarations.to_native(axis)
        natives.append(
            _core.ResolvedSample(
                values, counts, sample.is_weighted, options, densities, default_grids[axis]
            )
        )
    grids, steps, copies, irregular_flags = zip(*(each.describe() for each in natives), strict=True)
    return ResolvedSample(
        sample,
        tuple(natives),
        tuple(RoundingGrid(*grid) for grid in grids),
        steps,
        irregular_flags,
        declarations.rounding,
        # A repeated row is a tie in every coordinate.
        min(copies) if has_untied_coordinate else max(copies),
    )
