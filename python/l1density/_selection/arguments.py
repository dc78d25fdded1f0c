"""Validation of the arguments that `select` and the methods of `Family` share."""

from typing import Any

import numpy as np

from .. import _core
from .._distributions.circular import wrap_angles
from .._samples.resolution import (
    DIRECTIONS,
    Copies,
    RoundingDirection,
    Step,
    read_copies,
    read_step,
)
from .._samples.sorted_sample import NanPolicy, SortedSample, is_dask_collection, read_sorted_sample
from .._utils.formatting import format_value
from .._utils.validation import check_option
from .candidate_sets import CandidateSet, CircularSet
from .recording import NO_DECLARATIONS, Declarations
lazy from .._samples.dask_column import DaskColumn

MAX_PAIRWISE_CANDIDATES = _core.Tournament.max_vertices


def check_candidate_count(count: int, max_count: int, caller: str, remedy: str) -> None:
    """Raise `ValueError` if `count` exceeds `max_count`, the limit of `caller`."""
    if count > max_count:
        raise ValueError(
            f"{caller} supports at most {max_count:,} candidates, but got {count:,}; use {remedy}"
        )


def read_declarations(
    candidate_set: CandidateSet, step: Step, rounding: RoundingDirection, copies: Copies
) -> Declarations:
    """Validate the options for every kind of candidates, including those without rounding."""
    dimension = candidate_set.dimension
    are_strings = type(step) is str and type(rounding) is str and type(copies) is str
    if are_strings and step == copies == "auto" and rounding == "unknown" and dimension == 1:
        return NO_DECLARATIONS
    check_option("rounding", rounding, DIRECTIONS)
    is_per_axis = candidate_set.takes_points and isinstance(step, tuple | list)
    steps: Any = step if is_per_axis else [step] * dimension
    if len(steps) != dimension:
        raise ValueError(f"step must be one value or {dimension}, but is {format_value(step)}")
    declarations = Declarations(tuple(map(read_step, steps)), rounding, read_copies(copies))
    if not candidate_set.supports_rounding and (any(declarations.steps) or rounding != "unknown"):
        name, value = ("step", step) if any(declarations.steps) else ("rounding", rounding)
        raise ValueError(
            f"histograms count each point in its bin, and take no {name}, but got {value!r}"
            if candidate_set.takes_points
            else f"with rows, x holds cell indices and has no {name}, but got {value!r}"
        )
    return declarations


def read_sample(
    candidate_set: CandidateSet,
    x: Any,
    counts: Any,
    weights: Any,
    nan_policy: NanPolicy,
    declarations: Declarations,
) -> tuple[SortedSample, Declarations]:
    """Return the sorted sample and its declarations, which reducing a Dask column can change."""
    takes_points = candidate_set.takes_points
    if is_dask_collection(x) and counts is None and weights is None and not takes_points:
        x = wrap_angles(x, candidate_set.start) if isinstance(candidate_set, CircularSet) else x
        densities = candidate_set.native if candidate_set.supports_rounding else None
        [step] = declarations.steps
        column = DaskColumn(x, nan_policy)
        sample, applied_step = column.read_test_sample(densities, "auto" if step is None else step)
        if not step and read_step(applied_step):  # The reduction rounded exact values to nearest.
            declarations = Declarations((read_step(applied_step),), "nearest", declarations.copies)
        return sample, declarations
    sample = read_sorted_sample(x, counts, weights, nan_policy, are_points=takes_points)
    if isinstance(candidate_set, CircularSet):
        sample = candidate_set.wrap_samples(sample, np.zeros(sample.values.size))
    return sample, declarations
