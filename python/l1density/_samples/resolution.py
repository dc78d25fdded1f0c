"""The resolution of a sample: its rounding, point masses and repeats, as the core detects them."""

from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._utils.arrays import FloatArray, IntArray, to_float_vector
from .._utils.datetimes import TimeKind, to_position, to_positions
from .._utils.validation import check_real, is_auto
from .sorted_sample import MAX_VALUE, MIN_WIDTH, SortedSample

type Step = float | Literal["auto"] | None
type AtomValues = ArrayLike | Literal["auto"] | None
type Copies = float | Literal["auto"]
type RoundingDirection = Literal["unknown", "nearest", "down", "up", "toward_zero"]
type BoolArray = NDArray[np.bool_]

# The indices of the core's `RoundingDirection`.
NEAREST, DOWN, UP, TOWARD_ZERO = range(4)
DIRECTIONS = {
    "unknown": None,
    "nearest": NEAREST,
    "down": DOWN,
    "up": UP,
    "toward_zero": TOWARD_ZERO,
}
MAX_COPIES = 1e15
# Read-only constants, of which a slice costs less than a new array.
_ONES = np.broadcast_to(np.intp(1), 2**48)
_FALSES = np.broadcast_to(np.False_, 2**48)
NO_ATOMS = np.empty(0)


class Rounding(NamedTuple):
    """How a sample was rounded. The lattice points are ``origin + k * step``."""

    origin: float = 0.0
    step: float = 0.0
    """0 if there is no lattice."""
    tolerance: float = 0.0
    """A value within this many steps of a lattice point stands for that point."""
    is_declared: bool = False
    """If the step was declared, each value is the centre of its own interval."""
    is_irregular: bool = False
    """Whether the intervals differ from the lattice's cells, as with significant figures."""

    def locate(self, values: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the index of each value's nearest lattice point, and its residual in steps."""
        steps = np.clip(values - self.origin, -1e15 * self.step, 1e15 * self.step) / self.step
        index = np.round(steps)
        return index, np.where(np.abs(index) < 1e14, steps - index, 0.5)


NO_ROUNDING = Rounding()


class Resolution(NamedTuple):
    """The result of `detect_resolution`. Each array has one element for each distinct value.

    The arrays may share memory with each other and with the sample: do not write to them.
    """

    values: FloatArray
    """Increasing. Representations of one value (0.3, 0.1 + 0.2 and float32 0.3) are merged."""
    counts: IntArray
    """The number of observations, or of rows if the sample is weighted."""
    weights: FloatArray | None
    """The sum of the importance weights, if the sample has any."""
    lower: FloatArray
    upper: FloatArray
    """The interval under rounding to nearest; ``lower == upper`` for an exact value.

    On a detected lattice that is not irregular, these are its cells, and a value off the lattice
    gets the cell that holds it. Otherwise they can overlap, as with mixed steps.
    """
    widest_lower: FloatArray
    widest_upper: FloatArray
    """The interval that contains the true value, in whichever direction it was rounded."""
    is_point_mass: BoolArray
    """A point mass keeps the intervals that a rounded value would have."""
    rounding: Rounding
    copies: float
    """The number of rows that are worth one independent observation."""
    may_be_truncated: bool = False
    """Whether a certificate must also cover truncation toward zero."""

    @property
    def is_exact(self) -> bool:
        """Whether every interval is a single value."""
        return not (self.rounding.step or self.rounding.is_irregular)


def detect_resolution(
    sample: SortedSample, step: Step = "auto", atoms: AtomValues = "auto", copies: Copies = "auto"
) -> Resolution:
    """Detect the rounding, point masses and repeats of one sorted, one-dimensional sample.

    `step`, `atoms` and `copies` are the public options, and are validated here. A sample with two
    distinct values, one of which occurs three times or more, has both as point masses and their
    difference as its step. Without ties or declarations, the cost is one pass and no copy.
    """
    declared_step, declared_atoms = read_step(step), read_atoms(atoms)
    declared_copies = read_copies(copies)
    values, counts, is_weighted = sample.values, sample.counts, sample.is_weighted
    is_declared = declared_step or (declared_atoms is not None and declared_atoms.size)
    if not (is_declared or _core.has_ties(values, counts, is_weighted)):
        return Resolution(
            values,
            _ONES[: values.size],
            counts if is_weighted else None,
            values,
            values,
            values,
            values,
            _FALSES[: values.size],
            NO_ROUNDING,
            declared_copies or 1.0,
        )
    fields = _core.detect_resolution(
        values, counts, is_weighted, declared_step, declared_atoms, declared_copies
    )
    return Resolution(*fields[:8], Rounding(*fields[8]), *fields[9:])


def get_centre_offsets(direction: int, positions: FloatArray) -> FloatArray | float:
    """Return the offsets in steps from lattice points at `positions` to their cells' centres."""
    return np.sign(positions) / 2 if direction == TOWARD_ZERO else (0.0, 0.5, -0.5)[direction]


def read_step(step: Step) -> float | None:
    """Return the declared step, or None if it is to be detected."""
    if is_auto("step", step):
        return None
    declared = 0.0 if step is None else to_position("step", step, "durations")
    if not (declared == 0 or MIN_WIDTH <= declared <= MAX_VALUE):
        raise ValueError(
            f"step must be 'auto', 0, or from {MIN_WIDTH:g} to {MAX_VALUE:g}, but is {declared}"
        )
    return declared


def read_atoms(atoms: Any, time_kind: TimeKind | None = None) -> FloatArray | None:
    """Return the declared point masses, or None if they are to be detected."""
    if atoms is None:
        return NO_ATOMS
    if is_auto("atoms", atoms):
        return None
    if isinstance(atoms, bool):
        raise TypeError(f"atoms must be 'auto', None or a list of values, but is {atoms}")
    declared = to_float_vector("atoms", np.atleast_1d(to_positions("atoms", atoms, time_kind)))
    if not np.isfinite(declared).all():
        raise ValueError(f"atoms must be finite, but holds {declared[~np.isfinite(declared)][0]}")
    return declared


def read_copies(copies: Copies) -> float | None:
    """Return the declared number of copies, or None if it is to be detected."""
    if is_auto("copies", copies):
        return None
    declared = check_real("copies", copies)
    if not 1 <= declared <= MAX_COPIES:
        raise ValueError(f"copies must be 'auto' or from 1 to 1e15, but is {declared}")
    return declared
