"""Mixtures of normal distributions."""

from functools import partial
from typing import Any

import numpy as np

from .._utils.arrays import FloatArray, IntArray
from .._utils.optional_imports import import_optional
from .family import FittedDistribution
from .optimizer import Loss, minimize_loss
from .quantile_bins import QuantileBins, compute_bin_masses

# In this file, a mixture is an array with one row per component: weight, mean, standard deviation.
NORMAL_IQR = 1.349
# A new component is initialized on ranges of bins that hold these fractions of the sample.
NEW_COMPONENT_FRACTIONS = 0.02, 0.08, 0.25


class NormalMixtureFamily:
    is_discrete = False

    def __init__(self, component_count: int, previous: NormalMixtureFamily | None) -> None:
        """Each fit also starts from the fit of `previous`, which has one component fewer."""
        self._component_count, self._previous = component_count, previous
        self.parameter_count = 3 * component_count - 1
        self._cache: tuple[QuantileBins, FloatArray, float] | None = None

    def fit(self, bins: QuantileBins) -> FittedDistribution:
        mixture, cost = self._fit_mixture(bins)
        mixture = mixture[mixture[:, 1].argsort()]
        parameters = dict(zip(("weights", "means", "sigmas"), mixture.T.tolist(), strict=True))
        return FittedDistribution(
            parameters, partial(_compute_cdf, mixture), partial(_freeze_mixture, mixture), cost
        )

    def _fit_mixture(self, bins: QuantileBins) -> tuple[FloatArray, float]:
        if self._cache is None or self._cache[0] is not bins:
            starts = [
                _initialize_components(bins, levels)
                for levels in _propose_partitions(bins, self._component_count)
            ]
            if self._previous:
                starts += _add_component(self._previous._fit_mixture(bins)[0], bins)
            self._cache = bins, *_optimize_mixtures(np.array(starts), bins)
        return self._cache[1:]


def _compute_cdf(mixtures: FloatArray, x: FloatArray) -> FloatArray:
    weights, means, sigmas = (mixtures[..., k, None] for k in range(3))
    component_cdfs: FloatArray = import_optional("scipy.special", "scipy").ndtr(
        (x - means) / sigmas
    )
    return np.sum(weights * component_cdfs, axis=-2)


def _freeze_mixture(mixture: FloatArray) -> Any:
    stats = import_optional("scipy.stats", "scipy")
    components = [stats.Normal(mu=mean, sigma=sigma) for _, mean, sigma in mixture]
    return stats.Mixture(components, weights=mixture[:, 0])


def _initialize_components(bins: QuantileBins, levels: FloatArray) -> FloatArray:
    """Return a mixture with one component for each range between the quantile `levels`."""
    fractions = np.diff(levels)
    low, middle, high = bins.compute_quantiles(
        levels[:-1] + fractions * np.array([[0.25], [0.5], [0.75]])
    )
    spans = np.where(high > low, high - low, np.ptp(bins.edges) or 1.0)
    return np.column_stack([fractions, middle, spans / NORMAL_IQR])


def _propose_partitions(bins: QuantileBins, part_count: int) -> list[FloatArray]:
    """Return two sets of quantile levels: equally spaced, and at the lowest interior densities."""
    levels = np.linspace(0.02, 0.98, 49)
    widths, cuts = np.diff(bins.compute_quantiles(levels)), []
    for _ in range(part_count - 1):
        cuts.append(widest := int(widths.argmax()))
        widths[max(widest - 1, 0) : widest + 2] = -1
    return [np.linspace(0, 1, part_count + 1), np.r_[0, np.unique(levels[cuts]) + 0.01, 1]]


def _add_component(mixture: FloatArray, bins: QuantileBins) -> list[FloatArray]:
    """Return starts with one more component: where mass is missing, or by splitting the largest."""
    levels = np.linspace(0, 1, 101)
    cdf_deficit = levels - _compute_cdf(mixture, bins.compute_quantiles(levels))
    starts = []
    for fraction in NEW_COMPONENT_FRACTIONS:
        length = round(100 * fraction)
        first = int((cdf_deficit[length:] - cdf_deficit[:-length]).argmax())
        component = _initialize_components(bins, levels[[first, first + length]]) * [0.5, 1, 1]
        starts.append(np.r_[mixture * [1 - fraction / 2, 1, 1], component])
    largest_index = mixture[:, 0].argmax()
    (weight, mean, sigma), other_components = (
        mixture[largest_index],
        np.delete(mixture, largest_index, axis=0),
    )
    for shift, ratio in (0.7, 1), (0, 2):
        scale = sigma * (1 - shift**2) ** 0.5
        halves = [
            [weight / 2, mean + side * shift * sigma, scale * ratio**side] for side in (-1, 1)
        ]
        starts.append(np.r_[other_components, halves])
    return starts


def _optimize_mixtures(starts: FloatArray, bins: QuantileBins) -> tuple[FloatArray, float]:
    """Optimize all `starts`, and return the best mixture with its cost.

    Each component is parameterized in units of its standard deviation, so distant, narrow modes
    are well conditioned.
    """
    centre = float(bins.compute_quantiles(np.array([0.5]))[0])
    starts, edges = starts - [0, centre, 0], bins.edges - centre

    def to_mixtures(coordinates: FloatArray, start_indices: IntArray) -> FloatArray:
        offsets, mixtures = coordinates.reshape(len(coordinates), -1, 3), starts[start_indices]
        mixtures[..., 1] += mixtures[..., 2] * offsets[..., 1]
        mixtures[..., ::2] *= np.exp(offsets[..., ::2])
        mixtures[..., 0] /= mixtures[..., 0].sum(axis=1, keepdims=True)
        return mixtures

    zero_offsets = np.zeros((len(starts), starts[0].size))
    points, costs = minimize_loss(
        lambda coordinates, start_indices: compute_bin_masses(
            _compute_cdf(to_mixtures(coordinates, start_indices), edges)
        ),
        Loss.from_bins(bins),
        zero_offsets,
        np.arange(len(starts)),
        zero_offsets == 0,
    )
    best = costs.argmin(axis=0, keepdims=True)
    return to_mixtures(points[best], best)[0] + [0, centre, 0], float(costs.min())
