"""A common interface for black-box models: objects that can be evaluated and sampled."""

import copy
import inspect
from typing import Any, Protocol

import numpy as np

from .. import _core
from .._utils.arrays import FloatArray
from .._utils.errors import InvalidCandidateError
from .._utils.formatting import format_value
from .._utils.warning_filters import ignore_warnings
from .histogram_nd import HistogramND
from .snapshots import copy_snapshot, take_snapshot

EVALUATION_METHODS = "logpdf", "logpmf", "score_samples", "pdf"
SAMPLING_METHODS = "rvs", "resample", "sample"
SEED_NAMES = "random_state", "seed", "rng"
# Added to the logarithm of a point mass, so that it exceeds any log density.
ATOM_SCORE_OFFSET = 1e5


class Model(Protocol):
    """A distribution that can be evaluated and sampled. Points are the rows of a matrix."""

    dimension: int

    def score_points(self, points: FloatArray) -> FloatArray:
        """Return the log density at each point, or `ATOM_SCORE_OFFSET` plus the log of its mass."""

    def draw_points(self, count: int, seed: int) -> FloatArray: ...


def _find_method(item: object, names: tuple[str, ...]) -> str | None:
    return next((name for name in names if callable(getattr(item, name, None))), None)


def is_model(item: object) -> bool:
    return bool(_find_method(item, EVALUATION_METHODS) and _find_method(item, SAMPLING_METHODS))


class DensityModel:
    dimension = 1

    def __init__(self, density: _core.Density) -> None:
        self.density = density

    def score_points(self, points: FloatArray) -> FloatArray:
        x = np.ascontiguousarray(points[:, 0])
        scores = self.density.evaluate(_core.Query.logpdf, x, 1)
        values, masses = self.density.atom_values, self.density.atom_masses
        if values.size:
            nearest = values.searchsorted(x).clip(max=values.size - 1)
            is_atom = values[nearest] == x
            scores[is_atom] = ATOM_SCORE_OFFSET + np.log(masses[nearest[is_atom]])
        return scores

    def score_cells(self, centers: FloatArray, width: float) -> FloatArray:
        """Return the logarithm of the mean height over each cell, atoms included."""
        low, high = (
            self.density.evaluate(_core.Query.cdf, centers + side * width / 2, 1)
            for side in (-1, 1)
        )
        with np.errstate(divide="ignore"):
            return np.log(np.maximum(high - low, 0) / width)

    def draw_points(self, count: int, seed: int) -> FloatArray:
        return self.density.rvs(count, seed, 1)[:, None]


class HistogramModel:
    def __init__(self, histogram: HistogramND) -> None:
        self._histogram, self.dimension = histogram, len(histogram.edges)

    def score_points(self, points: FloatArray) -> FloatArray:
        with np.errstate(divide="ignore"):
            return np.log(self._histogram.pdf(points))

    def draw_points(self, count: int, seed: int) -> FloatArray:
        return self._histogram.rvs(count, seed)


class BlackBox:
    """Adapts a SciPy or scikit-learn model. The constructor validates it on a trial sample."""

    def __init__(self, item: Any) -> None:
        self._item = item
        self._evaluator = str(_find_method(item, EVALUATION_METHODS))
        self._sampler = str(_find_method(item, SAMPLING_METHODS))
        parameters = inspect.signature(getattr(item, self._sampler)).parameters
        self._seed_name = next((name for name in SEED_NAMES if name in parameters), None)
        self._has_size_parameter = "size" in parameters
        if self._seed_name is None and not hasattr(item, "random_state"):
            raise TypeError(
                f"{format_value(item)} cannot be seeded: its {self._sampler} must take one of "
                f"{', '.join(SEED_NAMES)}, or it must have a random_state attribute"
            )
        self.is_discrete = self._evaluator == "logpmf"
        self._has_columns = self._sampler == "resample"  # gaussian_kde takes points as columns.
        try:
            points = self.draw_points(16, 0)
            self.dimension = points.shape[1]
            if not (self.score_points(points) > -np.inf).any():
                raise ValueError(f"its {self._evaluator} is nan or zero at its own draws")
        except (ValueError, ArithmeticError, NotImplementedError) as error:
            reason = " ".join(str(error).split()) or f"sampling or evaluating it raised {error!r}"
            raise InvalidCandidateError(reason) from error

    def score_points(self, points: FloatArray) -> FloatArray:
        with np.errstate(all="ignore"), ignore_warnings("X does not have valid feature names"):
            raw_scores = getattr(self._item, self._evaluator)(
                points.T if self._has_columns else points
            )
            scores = np.asarray(raw_scores, dtype=np.float64).ravel()
            if self._evaluator == "pdf":
                scores = np.log(scores)
        description = f"the {self._evaluator} of {type(self._item).__name__}"
        if scores.size != len(points):
            raise ValueError(
                f"{description} gave {scores.size:,} values for {len(points):,} points"
            )
        # NaN results from overflow in far tails.
        scores = np.where(np.isnan(scores), -np.inf, scores)
        return scores + ATOM_SCORE_OFFSET if self.is_discrete else scores

    def draw_points(self, count: int, seed: int) -> FloatArray:
        item, options = self._item, {"size": count} if self._has_size_parameter else {}
        if self._seed_name is None:
            # A property may store the seed in an object that a shallow copy shares.
            if "random_state" not in getattr(item, "__dict__", ()):
                item = copy_snapshot(take_snapshot(item))
            item = copy.copy(item)
            item.random_state = seed
        else:
            options[self._seed_name] = seed
        with np.errstate(all="ignore"):
            raw_sample = getattr(item, self._sampler)(
                *[count] * (not self._has_size_parameter), **options
            )
        # GaussianMixture also returns the component of each point.
        points = np.asarray(
            raw_sample[0] if isinstance(raw_sample, tuple) else raw_sample, dtype=np.float64
        )
        points = points.T if self._has_columns else points
        description = f"the {self._sampler} of {type(item).__name__}"
        if points.ndim not in (1, 2) or len(points) != count:
            raise ValueError(
                f"{description} must give {count:,} points, but gave shape {points.shape}"
            )
        if not np.isfinite(points).all():
            raise ValueError(f"{description} gave {points[~np.isfinite(points)][0]}")
        return points.reshape(count, -1)
