"""The interface that `fit` requires of a parametric family."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np

from .._utils.arrays import FloatArray
from .._utils.warning_filters import ignore_warnings
from .quantile_bins import QuantileBins


class FittedDistribution(NamedTuple):
    """The result of fitting one family."""

    parameters: dict[str, Any]
    cdf: Callable[[FloatArray], FloatArray]
    freeze: Callable[[], Any]  # Creates the SciPy object, which takes a millisecond.
    cost: float  # The value of `Loss` at `parameters`.


class BinnedFit(NamedTuple):
    """A fitted distribution with its masses in the bins of the tests."""

    distribution: FittedDistribution
    masses: FloatArray
    is_discrete: bool


def evaluate_cdf(distribution: FittedDistribution, points: FloatArray) -> FloatArray:
    """Return the CDF at increasing `points`, made monotone despite numerical errors."""
    with np.errstate(all="ignore"), ignore_warnings():
        return np.maximum.accumulate(np.clip(distribution.cdf(points), 0, 1))


class ParametricFamily(Protocol):
    parameter_count: int
    is_discrete: bool

    def fit(self, bins: QuantileBins) -> FittedDistribution:
        """Fit the family to `bins`, or raise an exception that states why it cannot be fitted."""
