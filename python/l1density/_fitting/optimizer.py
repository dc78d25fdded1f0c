"""Minimization of a smoothed L1 distance between a model's bin masses and a sample's.

If the model is correct, the residuals are noise, the cost is quadratic in them, and the fit is
nearly as efficient as maximum likelihood. Otherwise the cost is the L1 distance itself.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._utils.arrays import FloatArray, IntArray
from .quantile_bins import QuantileBins

# Maps rows of parameters, and the label of each row's start, to rows of bin masses.
type Model = Callable[[FloatArray, IntArray], FloatArray]

# The residual, in standard errors of a count, at which the cost changes from quadratic to linear.
HUBER_THRESHOLD = 2.5
# Parameters are scaled so that a change of 1 is large.
FINITE_DIFFERENCE_STEP = 1e-6
MAX_STEP_LENGTH = 1.5
MAX_ITERATIONS = 60
REWEIGHTING_COUNT = 3
# A start has converged when its predicted decrease is below these, in chi-square units or relative
# to the cost.
MIN_DECREASE, MIN_RELATIVE_DECREASE = 0.02, 3e-4


class Loss(NamedTuple):
    """A pseudo-Huber loss on the residuals of bin masses from `target`."""

    target: FloatArray
    thresholds: FloatArray
    scale: float

    @classmethod
    def from_bins(cls, bins: QuantileBins) -> Loss:
        """Create the loss, scaled so that small residuals cost their chi-square statistic."""
        total, counts = bins.total, bins.counts
        typical_count = float(counts @ counts) / total
        thresholds = HUBER_THRESHOLD * np.sqrt(np.maximum(counts, 1)) / total
        return cls(counts / total, thresholds, 2 * HUBER_THRESHOLD * total / typical_count**0.5)

    def compute_cost(self, residuals: FloatArray) -> FloatArray:
        costs = self.scale * (np.hypot(residuals, self.thresholds) - self.thresholds).sum(axis=-1)
        return np.where(np.isnan(costs), np.inf, costs)


def minimize_loss(
    model: Model, loss: Loss, starts: FloatArray, start_labels: IntArray, is_free: NDArray[np.bool_]
) -> tuple[FloatArray, FloatArray]:
    """Run Levenberg-Marquardt from all `starts` at once, and return the parameters and costs.

    Each step calls `model` once, because a call to SciPy costs as much as a thousand values.
    """
    parameter_count = starts.shape[1]
    perturbations = np.r_[
        np.zeros((1, parameter_count)), FINITE_DIFFERENCE_STEP * np.eye(parameter_count)
    ]

    def linearize_model(
        points: FloatArray, indices: IntArray
    ) -> tuple[FloatArray, FloatArray, FloatArray]:
        perturbed = (points[:, None] + perturbations * is_free[indices, None]).reshape(
            -1, parameter_count
        )
        masses = model(perturbed, start_labels[indices].repeat(parameter_count + 1)).reshape(
            indices.size, parameter_count + 1, -1
        )
        jacobians = (masses[:, 1:] - masses[:, :1]) / FINITE_DIFFERENCE_STEP
        jacobians[~np.isfinite(jacobians)] = 0
        residuals = masses[:, 0] - loss.target
        return residuals, jacobians, loss.compute_cost(residuals)

    points, damping = starts.copy(), np.full(len(starts), 1e-4)
    residuals, jacobians, costs = linearize_model(points, np.arange(len(starts)))
    active = np.flatnonzero(np.isfinite(costs) & is_free.any(axis=1))
    for _ in range(MAX_ITERATIONS):
        if active.size == 0:
            break
        steps, predicted_costs = _compute_steps(
            loss, residuals[active], jacobians[active], damping[active]
        )
        decreases, excess_costs = costs[active] - predicted_costs, costs[active] - costs.min()
        # Abandon a start whose excess over the minimum cost is far above its predicted decrease.
        is_active = decreases > np.maximum(
            np.maximum(MIN_DECREASE, MIN_RELATIVE_DECREASE * costs[active]), excess_costs / 20
        )
        active, steps = active[is_active], steps[is_active]
        if active.size == 0:
            break
        trial_points = points[active] + steps
        new_residuals, new_jacobians, new_costs = linearize_model(trial_points, active)
        is_better = new_costs < costs[active]
        damping[active] = np.where(
            is_better, damping[active] / 5, np.maximum(10 * damping[active], 0.01)
        )
        accepted = active[is_better]
        points[accepted], costs[accepted] = trial_points[is_better], new_costs[is_better]
        residuals[accepted], jacobians[accepted] = (
            new_residuals[is_better],
            new_jacobians[is_better],
        )
    return points, costs


def _compute_steps(
    loss: Loss, residuals: FloatArray, jacobians: FloatArray, damping: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return the damped steps of the linearized models, and their predicted costs."""
    predicted_residuals = residuals
    diagonal = np.arange(jacobians.shape[1])
    for _ in range(REWEIGHTING_COUNT):
        weighted = jacobians / np.hypot(predicted_residuals, loss.thresholds)[:, None]
        normal = weighted @ jacobians.swapaxes(1, 2)
        curvature = normal[:, diagonal, diagonal]
        min_curvature = 1e-3 * curvature.max(axis=1, keepdims=True)
        normal[:, diagonal, diagonal] += (
            damping[:, None] * (curvature + min_curvature) + 1e-9 * min_curvature + 1e-30
        )
        steps = np.asarray(-np.linalg.solve(normal, weighted @ residuals[..., None])[..., 0], float)
        steps *= MAX_STEP_LENGTH / np.maximum(
            np.abs(steps).max(axis=1, keepdims=True), MAX_STEP_LENGTH
        )
        predicted_residuals = residuals + (steps[:, None] @ jacobians)[:, 0]
    return steps, loss.compute_cost(predicted_residuals)
