"""Validates and fits the `candidates` argument of `estimate`."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

from .. import _core
from .._distributions.density import Density, to_native_density
from .._utils.arrays import FloatArray
from .._utils.formatting import format_value

# A fixed density, or a function that fits one to an array of values.
type UserCandidate = _core.Density | Callable[[FloatArray], _core.Density]


def name_candidates(candidates: Iterable[Any] | Mapping[str, Any]) -> dict[str, Any]:
    """Return `candidates`, keyed by the names that `Blend` and error messages use."""
    if isinstance(candidates, Mapping):
        return {f"your candidate {name!r}": item for name, item in candidates.items()}
    if isinstance(candidates, str) or not isinstance(candidates, Iterable):
        raise TypeError(
            f"candidates must be a list or a mapping, but is {format_value(candidates)}"
        )
    return {f"your candidate {index}": item for index, item in enumerate(candidates)}


def _convert_distribution(
    name: str, distribution: Any, bounds: tuple[float, float]
) -> _core.Density:
    """Return `distribution` as a density, which must be continuous with mass within `bounds`."""
    try:
        density = to_native_density(distribution)
    except TypeError as error:
        raise TypeError(f"{name} cannot be used: {error}") from None
    low, high = bounds
    if density.atom_values.size:
        raise ValueError(f"{name} has point masses, but candidates must be continuous")
    if not density.cdf(high) > density.cdf(low):
        raise ValueError(f"{name} has no mass between the bounds, {low} and {high}")
    return density


def _fit_distribution(
    name: str, fitter: Any, bounds: tuple[float, float], values: FloatArray
) -> _core.Density:
    """Fit `fitter`, which is a SciPy family or a function, to `values`."""
    distribution = fitter(*fitter.fit(values)) if hasattr(fitter, "fit") else fitter(values)
    return _convert_distribution(name, distribution, bounds)


def convert_candidates(
    named_candidates: dict[str, Any], bounds: tuple[float, float]
) -> dict[str, UserCandidate]:
    """Validate the fixed distributions, and wrap the families and functions."""
    return {
        name: _convert_distribution(name, item, bounds)
        if isinstance(item, Density) or not callable(item)
        else partial(_fit_distribution, name, item, bounds)
        for name, item in named_candidates.items()
    }


def fit_candidates(
    candidates: dict[str, UserCandidate],
    make_training_values: Callable[[], FloatArray],
    make_all_values: Callable[[], FloatArray],
) -> list[tuple[str, _core.Density, _core.Density]]:
    """Return the name, training fit and full fit of each candidate.

    Each fit receives a new array, because a user's function may modify it.
    """
    return [
        (name, candidate, candidate)
        if isinstance(candidate, _core.Density)
        else (name, candidate(make_training_values()), candidate(make_all_values()))
        for name, candidate in candidates.items()
    ]
