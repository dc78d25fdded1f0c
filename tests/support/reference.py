"""Slow reference implementations of the core algorithms, in exact or 60-digit arithmetic."""

import bisect
import itertools
from fractions import Fraction
from math import comb

import mpmath
import numpy as np

mpmath.mp.dps = 60


def _restrict_to_cell(density, left, right):
    """Return the exact polynomial on [left, right], in powers of the cell's local variable."""
    piece = bisect.bisect_right(density.breaks, left) - 1
    result = [Fraction(0)] * 4
    if 0 <= piece < len(density.breaks) - 1:
        a, b = map(Fraction, density.breaks[piece : piece + 2])
        start, length = (Fraction(left) - a) / (b - a), (Fraction(right) - Fraction(left)) / (b - a)
        for k, c in enumerate(density.coefficients[piece]):
            for j in range(k + 1):
                result[j] += Fraction(c) * comb(k, j) * start ** (k - j) * length**j
    return result


def _to_mpf(value):
    return mpmath.mpf(value.numerator) / value.denominator


def _integrate(p, low, high):
    return sum(_to_mpf(c) * (high ** (k + 1) - low ** (k + 1)) / (k + 1) for k, c in enumerate(p))


def _find_split_points(p):
    """Return 0, 1 and the roots between them. A nearly real root adds a harmless extra point."""
    while p and p[-1] == 0:
        p = p[:-1]
    if len(p) == 2:
        roots = [_to_mpf(-p[0] / p[1])]
    else:
        # Double roots are accurate to 1e-8, and the error of an integral is at most the square of
        # that.
        roots = [mpmath.mpf(root.real) for root in np.roots([float(c) for c in p[::-1]])]
    return [mpmath.mpf(0), *sorted(root for root in roots if 0 < root < 1), mpmath.mpf(1)]


def _iterate_cells(f, g):
    for left, right in itertools.pairwise(sorted({*f.breaks, *g.breaks})):
        p, q = _restrict_to_cell(f, left, right), _restrict_to_cell(g, left, right)
        yield Fraction(right) - Fraction(left), p, q, [a - b for a, b in zip(p, q, strict=True)]


def _merge_atoms(f, g):
    f_masses, g_masses = dict(zip(*f.atoms, strict=True)), dict(zip(*g.atoms, strict=True))
    return {x: (f_masses.get(x, 0.0), g_masses.get(x, 0.0)) for x in {*f_masses, *g_masses}}


def compute_test_integrals(f, g):
    """Return T·f and T·g for T = sign(f - g)."""
    first = second = mpmath.mpf(0)
    for width, p, q, difference in _iterate_cells(f, g):
        for low, high in itertools.pairwise(_find_split_points(difference)):
            sign = mpmath.sign(_integrate(difference, low, high))
            first += sign * _to_mpf(width) * _integrate(p, low, high)
            second += sign * _to_mpf(width) * _integrate(q, low, high)
    for f_mass, g_mass in _merge_atoms(f, g).values():
        first += mpmath.sign(f_mass - g_mass) * f_mass
        second += mpmath.sign(f_mass - g_mass) * g_mass
    return first, second


def compute_l1_distance(f, g):
    first, second = compute_test_integrals(f, g)
    return float(first - second)


def compute_l2_distance(f, g):
    total = Fraction(0)
    for width, _, _, d in _iterate_cells(f, g):
        total += width * sum(d[j] * d[k] / (j + k + 1) for j in range(4) for k in range(4))
    return float(mpmath.sqrt(_to_mpf(total)))


def evaluate_test_function(f, g, x):
    signs = np.sign(f.pdf(x) - g.pdf(x))
    for value, (f_mass, g_mass) in _merge_atoms(f, g).items():
        signs[x == value] = np.sign(f_mass - g_mass)
    return signs


def find_heaviest_edge(weights, remaining):
    pairs = list(itertools.combinations(sorted(remaining), 2))
    return max(pairs, key=lambda pair: weights[pair]) if pairs else None  # The first wins a tie.


def select_by_loss_weight(rows, empirical, weights=None):
    """Apply the loss-weight rule. All rules in this module take exact fractions."""
    if weights is None:
        weights = np.abs(rows[:, None] - rows[None]).sum(axis=2)
    remaining = set(range(len(rows)))
    while edge := find_heaviest_edge(weights, remaining):
        i, j = edge
        test = np.sign(rows[i] - rows[j])
        remaining.remove(i if test @ empirical < test @ (rows[i] + rows[j]) / 2 else j)
    return remaining.pop()


def _argmin(values):
    return min(range(len(values)), key=values.__getitem__)


def compute_discrepancies(rows, empirical):
    return [max(abs(np.sign(f - g) @ (f - empirical)) for g in rows) for f in rows]


def select_by_modified_minimum_distance(rows, empirical):
    return _argmin(compute_discrepancies(rows, empirical))


def select_by_minimum_distance(rows, empirical):
    tests = np.array([np.sign(f - g) for f in rows for g in rows])
    return _argmin([np.abs(tests @ (f - empirical)).max() for f in rows])


def select_by_scheffe_tournament(rows, empirical):
    def wins_test(f, g):
        return np.sign(f - g) @ empirical > np.sign(f - g) @ (f + g) / 2

    return _argmin([-sum(wins_test(f, g) for g in rows) for f in rows])


RULES = {
    "auto": select_by_modified_minimum_distance,
    "modified_minimum_distance": select_by_modified_minimum_distance,
    "loss_weight": select_by_loss_weight,
    "minimum_distance": select_by_minimum_distance,
    "scheffe_tournament": select_by_scheffe_tournament,
}

KERNELS = {
    "uniform": lambda u: (np.abs(u) < 3**0.5) / (2 * 3**0.5),
    "triangular": lambda u: np.maximum(1 - np.abs(u) / 6**0.5, 0) / 6**0.5,
    "epanechnikov": lambda u: 0.75 * np.maximum(1 - u**2 / 5, 0) / 5**0.5,
    "gaussian": lambda u: np.exp(-(u**2) / 2) / (2 * np.pi) ** 0.5,
}


def evaluate_kde(sample, bandwidth, kernel, x):
    return sum(KERNELS[kernel]((x - point) / bandwidth) for point in sample) / (
        len(sample) * bandwidth
    )
