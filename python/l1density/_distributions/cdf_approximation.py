"""Approximation of a continuous distribution by piecewise cubics, to a given L1 error.

Only masses are used, never heights, so poles and narrow spikes are not missed and do not overflow.
Each piece is divided into 16 cells. Its cubic matches the masses of four groups of cells, and the
residuals on all 16 estimate its error. The pieces with the largest errors are split until the
errors sum to `tol`. For L2 distances, splitting then continues until the relative L2 error is
within `tol` as well.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._utils.arrays import FloatArray
from .._utils.errors import InvalidCandidateError
from .._utils.warning_filters import ignore_warnings
from .tails import MAX_OCTAVES, MOMENT_TOL, count_moment_intervals

type Cdf = Callable[[FloatArray], Any]

MAX_POSITION = 1e300
MIN_WIDTH = 1e-290
MAX_PIECES = 100_000
# Tail breaks lie 2**k spreads from the median. Entry 0 is a placeholder for the median.
TAIL_EXPONENTS = np.r_[0, 0:7, 9:2000:3]

# Chebyshev points: dense at the ends, where poles occur, and not aliased with any period.
NODES = (1 - np.cos(np.linspace(0, np.pi, 17))) / 2
POWERS = np.arange(1, 5)
TO_BERNSTEIN = np.array([[1, 1, 1, 1], [0, 1 / 3, 2 / 3, 1], [0, 0, 1 / 3, 1], [0, 0, 0, 1]])

# Mass residuals do not detect errors that change sign inside a cell.
ERROR_SAFETY_FACTOR = 2.0
# Above this fraction of a piece's mass, the residual is unreliable and the worst case is assumed.
MAX_RELATIVE_RESIDUAL = 0.05
CDF_ROUNDING = 16 * float(np.finfo(float).eps)
# Below this tail mass, differences of the cdf lose too many digits, and the sf is used.
SF_THRESHOLD = 1e-8
# The relative L2 error that is accepted where float64 cannot resolve a pole. That error is nearly
# orthogonal to the other density, so only its square enters a squared distance.
MAX_POLE_L2_ERROR = 0.1
# If the mass within h of a point is proportional to h**a, the density is in L2 only for a > 1/2.
MIN_L2_EXPONENT = 0.5005


class PieceFits(NamedTuple):
    """The fitted pieces, one per array entry, in no particular order."""

    left: FloatArray
    right: FloatArray
    coefficients: FloatArray  # In units of mass per unit of t.
    error: FloatArray
    squared_error: FloatArray  # In L2; 0 unless requested.
    split_position: FloatArray  # The split position, or NaN if splitting cannot reduce the error.


class UnreachableToleranceError(ValueError):
    """The requested tolerance cannot be met; `reachable` is one that can."""

    reachable = math.inf

    @classmethod
    def create_with_suggestion(
        cls, tol: float, error: float, cause: str
    ) -> UnreachableToleranceError:
        """Create the exception, suggesting a tolerance slightly above the achieved `error`."""
        unit = 10.0 ** (math.floor(math.log10(error)) - 1)
        reachable = math.ceil(1.1 * error / unit) * unit
        remedy = f"tol={reachable:.2g} can be" if reachable < 1 else "no tolerance below 1 can be"
        exception = cls(f"tol={tol:g} cannot be met, because {cause}; {remedy}")
        exception.reachable = reachable
        return exception


class NotSquareIntegrableError(ValueError):
    """The density has a pole at which its L2 norm diverges."""


def fit_cdf(
    raw_cdf: Cdf,
    raw_sf: Cdf,
    quartiles: FloatArray,
    support: tuple[float, float],
    tol: float,
    is_l2: bool,
) -> _core.Density:
    """Return the piecewise cubic approximation of the distribution with this cdf and sf."""

    def evaluate_cdf(x: FloatArray) -> FloatArray:
        values: FloatArray = np.clip(np.asarray(raw_cdf(x), dtype=np.float64), 0, 1)
        if np.isnan(values).any():
            raise InvalidCandidateError(
                f"the distribution's cdf is nan at {x[np.isnan(values)][0]}"
            )
        return values

    if not np.all(np.abs(quartiles) <= MAX_POSITION):
        raise InvalidCandidateError(
            f"the quartiles must be at most 1e300 in magnitude, but are {quartiles}"
        )
    median = float(quartiles[1])
    spread = max(float(quartiles[2] - quartiles[0]), 1024 * math.ulp(median), MIN_WIDTH)
    if is_l2:
        for end in filter(math.isfinite, support):
            _check_square_integrable(evaluate_cdf, end, max(math.ulp(end), 1e-100 * spread), spread)
    tail_mass = max(tol / 100, 1e-16)
    lower, lower_masses = _find_tail_breaks(
        evaluate_cdf, raw_cdf, median, -spread, support[0], tail_mass
    )
    upper, upper_masses = _find_tail_breaks(
        lambda x: 1 - evaluate_cdf(x), raw_sf, median, spread, support[1], tail_mass
    )
    breaks = np.unique(np.concatenate([lower, upper]))
    tail_error = 2 * float(lower_masses[-1] + upper_masses[-1])
    sf_start = upper[upper_masses < SF_THRESHOLD].min(initial=math.inf)

    def accumulate_mass(nodes: FloatArray) -> FloatArray:
        """Return the cdf at `nodes`, up to a constant in each row."""
        is_far = nodes[:, 0] >= sf_start
        if not is_far.any():
            return evaluate_cdf(nodes.ravel()).reshape(nodes.shape)
        values = np.empty(nodes.shape)
        values[is_far] = -np.nan_to_num(raw_sf(nodes[is_far].ravel())).reshape(-1, NODES.size)
        if not is_far.all():
            values[~is_far] = evaluate_cdf(nodes[~is_far].ravel()).reshape(-1, NODES.size)
        return values

    def split_pieces(fits: PieceFits, errors: FloatArray, budget: float) -> PieceFits:
        can_split = ~np.isnan(fits.split_position)
        worst = float(errors[can_split].max())
        split = can_split & (errors >= min(worst, max(budget / can_split.sum(), worst / 1e3)))
        split_positions = fits.split_position[split]
        left, right = (
            np.concatenate([fits.left[split], split_positions]),
            np.concatenate([split_positions, fits.right[split]]),
        )
        halves = _fit_pieces(accumulate_mass, left, right, is_l2)
        return PieceFits(
            *(np.concatenate([a[~split], b]) for a, b in zip(fits, halves, strict=True))
        )

    fits = _fit_pieces(accumulate_mass, breaks[:-1], breaks[1:], is_l2)
    while True:
        error = tail_error + float(fits.error.sum())
        is_final = np.isnan(fits.split_position)
        if is_l2 and is_final.any():
            worst = int(np.where(is_final, fits.squared_error, 0).argmax())
            width = fits.right[worst] - fits.left[worst]
            _check_square_integrable(evaluate_cdf, float(fits.left[worst]), width, spread)
        if error > tol:
            irreducible_error = tail_error + float(fits.error[is_final].sum())
            if irreducible_error > tol and error < 1.05 * irreducible_error:
                raise UnreachableToleranceError.create_with_suggestion(
                    tol, error, "its cdf, in float64, does not resolve it that finely"
                )
            errors, budget = (
                fits.error,
                tol - irreducible_error if irreducible_error < tol else 0.05 * irreducible_error,
            )
        elif is_l2 and (l2_budget := _compute_l2_budget(fits, tol)):
            errors, budget = fits.squared_error, l2_budget
        else:
            return _build_density(fits, tol - error)
        if fits.left.size > MAX_PIECES:
            raise UnreachableToleranceError.create_with_suggestion(
                tol, max(error, tol), f"it needs more than {MAX_PIECES:,} pieces"
            )
        fits = split_pieces(fits, errors, budget)


def _compute_l2_budget(fits: PieceFits, tol: float) -> float | None:
    """Return the squared L2 error allowed to the splittable pieces, or None if it is met."""
    squared_norm = float(((fits.coefficients @ (1 / POWERS)) ** 2 / (fits.right - fits.left)).sum())
    is_final = np.isnan(fits.split_position)
    irreducible_error = float(fits.squared_error[is_final].sum())
    budget = max(tol**2 * squared_norm, 0.05 * irreducible_error)
    if fits.squared_error[~is_final].sum() > budget:
        return budget
    if (error := math.sqrt(irreducible_error / squared_norm)) > max(tol, MAX_POLE_L2_ERROR):
        raise ValueError(
            f"float64 resolves the pole of the density only to a relative L2 error of {error:.2g}"
        )
    return None


def _check_square_integrable(cdf: Cdf, position: float, resolution: float, spread: float) -> None:
    """Estimate the exponent of a pole at `position` from the masses of two nested intervals."""
    radii = resolution * np.array([2.0**8, 2.0**16])
    if radii[1] > spread / 100:
        return
    inner, outer = np.diff(cdf(position + np.r_[-radii, radii]).reshape(2, 2), axis=0)[0]
    rounding_error = 1e4 * math.ulp(float(cdf(np.array([position]))[0]))
    if inner > rounding_error and outer < inner * (radii[1] / radii[0]) ** MIN_L2_EXPONENT:
        location = 0 if abs(position) < radii[0] else position
        raise NotSquareIntegrableError(f"its density is not square-integrable at {location:.6g}")


def _find_tail_breaks(
    tail: Cdf, precise_tail: Cdf, median: float, step: float, end: float, mass: float
) -> tuple[FloatArray, FloatArray]:
    """Return geometrically spaced breaks, and the tail mass beyond each.

    They extend to `end` or until the tail mass is at most `mass`, and further if the tail
    contributes to a finite moment.
    """
    if abs(end - median) <= 16 * abs(step):
        return np.array([end]), np.zeros(1)
    end = min(max(end, -MAX_POSITION), MAX_POSITION)
    all_breaks = (median + np.ldexp(step, TAIL_EXPONENTS)).clip(min(median, end), max(median, end))
    all_breaks[0] = median
    masses = np.array([0.5])
    while masses[-1] > mass and all_breaks[masses.size - 1] != end:
        # One call costs as much as hundreds of points, but a numerical cdf can fail in far tails.
        batch = all_breaks[masses.size :][: 4 if masses.size == 1 else 8]
        try:
            with ignore_warnings():
                batch_masses = tail(batch)
        except ValueError, ArithmeticError, RuntimeError:
            batch_masses = tail(batch := batch[:1])
        is_last = (batch_masses <= mass) | (batch == end)
        masses = np.concatenate(
            [masses, batch_masses[: is_last.argmax() + 1 if is_last.any() else None]]
        )
    coarse = all_breaks[: masses.size], masses
    if masses.size <= 8 and masses[-1] * 4.0 ** TAIL_EXPONENTS[masses.size - 1] < MOMENT_TOL / 10:
        return coarse
    fine_breaks, fine_masses = _find_moment_breaks(precise_tail, median, step, end)
    is_beyond = (coarse[0] - fine_breaks[-1]) * step > 0
    return np.concatenate([fine_breaks, coarse[0][is_beyond]]), np.concatenate(
        [fine_masses, coarse[1][is_beyond]]
    )


def _find_moment_breaks(
    tail: Cdf, median: float, step: float, end: float
) -> tuple[FloatArray, FloatArray]:
    """Return breaks at doubling distances that cover the finite moments, and their tail masses."""
    distances = 2.0 ** np.arange(MAX_OCTAVES)
    breaks = median + step * distances
    is_inside = (end - breaks) * np.sign(step) > 0
    breaks = np.concatenate([[median], breaks[is_inside], [end] * (not is_inside.all())])
    with ignore_warnings():  # Numerical integration warns in far tails.
        masses = np.asarray(tail(breaks), dtype=np.float64)
    interval_masses = np.where(masses[1:] >= 0, -np.diff(masses), 0)
    is_complete = breaks[-1] == end and abs(end) < MAX_POSITION
    count = count_moment_intervals(distances[: breaks.size - 1], interval_masses, is_complete)
    return breaks[: count + 1], masses[: count + 1]


def _subtract_adjacent(rows: FloatArray) -> FloatArray:
    """Return ``np.diff(rows)``, without its overhead."""
    return rows[:, 1:] - rows[:, :-1]


def _fit_pieces(
    accumulate_mass: Cdf, left: FloatArray, right: FloatArray, is_l2: bool
) -> PieceFits:
    width = right - left
    nodes = left[:, None] + width[:, None] * NODES
    nodes[:, -1] = right
    cumulative_masses = np.maximum.accumulate(accumulate_mass(nodes), axis=1)
    # Near a pole, masses far below the L1 tolerance are still significant in L2.
    rounding_error = CDF_ROUNDING * (np.abs(cumulative_masses).max(axis=1) if is_l2 else 1)
    cumulative_masses = cumulative_masses - cumulative_masses[:, :1]
    mass = cumulative_masses[:, -1]

    # Far from zero the nodes have significant rounding errors, so the fit uses the rounded nodes.
    is_divisible = (nodes[:, 4::4] > nodes[:, :-4:4]).all(axis=1) & (width > 4 * MIN_WIDTH)
    t = (nodes - left[:, None]) / width[:, None]
    squares = t * t
    integrals = np.stack([t, squares / 2, squares * t / 3, squares * squares / 4], axis=-1)
    constant = np.zeros((left.size, 4))
    constant[:, 0] = mass
    coefficients = constant.copy()
    coefficients[is_divisible] = np.linalg.solve(
        integrals[is_divisible, 4::4], cumulative_masses[is_divisible, 4::4, None]
    )[..., 0]

    # A cubic that may be negative is blended with the constant piece of the same mass.
    negative_part = np.maximum(-(coefficients @ TO_BERNSTEIN).min(axis=1), 0)
    coefficients += (constant - coefficients) * np.where(
        negative_part > 0, negative_part / (negative_part + mass), 0
    )[:, None]

    residuals = _subtract_adjacent(np.matvec(integrals, coefficients) - cumulative_masses)
    total_residual = np.abs(residuals).sum(1)
    is_resolved = is_divisible & (total_residual <= MAX_RELATIVE_RESIDUAL * mass)
    error = np.where(is_resolved, ERROR_SAFETY_FACTOR * total_residual, 2 * mass)
    squared_error = np.zeros(left.size)
    if is_l2:
        cell_errors = np.where(is_resolved[:, None], residuals, np.diff(cumulative_masses))
        cell_widths = np.maximum(np.diff(nodes), np.spacing(np.abs(nodes[:, 1:])))
        squared_error = ERROR_SAFETY_FACTOR**2 * (cell_errors * (cell_errors / cell_widths)).sum(1)

    # Splitting at the median narrows the interval around a pole by a factor of 100 each time.
    middle = 1 + np.abs(cumulative_masses[:, 1:-1] - mass[:, None] / 2).argmin(axis=1)
    is_in_one_cell = _subtract_adjacent(cumulative_masses[:, 1:-1]).max(axis=1) > mass / 2
    split_position = nodes[np.arange(left.size), np.where(is_resolved | is_in_one_cell, 8, middle)]
    is_too_near = np.minimum(split_position - left, right - split_position) < MIN_WIDTH
    split_position = np.where(is_too_near, nodes[:, 8], split_position)
    return PieceFits(
        left,
        right,
        coefficients,
        error,
        squared_error,
        np.where(is_divisible & (total_residual > rounding_error), split_position, np.nan),
    )


def _build_density(fits: PieceFits, remaining_tolerance: float) -> _core.Density:
    order = np.argsort(fits.left)
    coefficients = fits.coefficients[order]
    # Drop powers whose coefficients are rounding errors, so that a uniform density has degree 0.
    degree = 3
    while degree > 0 and np.abs(coefficients[:, degree:]).sum() < min(
        1e-10, remaining_tolerance / 2
    ):
        degree -= 1
    heights = coefficients[:, : degree + 1] / (fits.right - fits.left)[order, None]
    if degree < 3:
        # Dropping terms can make the height at an end slightly negative.
        min_heights = np.minimum(heights[:, 0], heights.sum(axis=1))
        heights[:, 0] -= np.minimum(min_heights, 0)
    breaks = np.append(fits.left[order], fits.right.max())
    return _core.Density(degree, breaks, heights, np.empty(0), np.empty(0))
