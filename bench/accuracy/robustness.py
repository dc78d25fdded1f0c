"""Check invariants of `estimate` on many seeded samples of varied size and distribution.

Usage: python -m bench.accuracy.robustness [FIRST_SEED] [COUNT]
"""

import sys
from collections import Counter

import numpy as np

import l1density as ld
from bench.datasets.testbed import TESTBED
from bench.datasets.tuning import TUNING

# The Matterhorn distribution is excluded because underflow gives it a point mass at zero.
DISTRIBUTIONS = [truth for truth in TESTBED + TUNING if "Matterhorn" not in truth.name]


def is_valid_density(f):
    """Return whether `f` has unit mass, a finite nonnegative pdf and a nondecreasing cdf."""
    mean_heights = f.coefficients @ (1 / np.arange(1, f.degree + 2))
    x = np.sort(np.r_[f.breaks, f.ppf(np.linspace(0, 1, 301))])
    heights = f.pdf(x)
    return (
        abs(mean_heights @ np.diff(f.breaks) + f.atoms[1].sum() - 1) < 1e-9
        and np.isfinite(heights).all()
        and heights.min() >= 0
        and np.diff(f.cdf(x)).min(initial=0) >= -1e-15
    )


def is_far_from_sample(f, x, x_tolerance):
    """Return whether the Kolmogorov distance exceeds 2.5 / √n, allowing shifts of `x_tolerance`."""
    x = np.sort(x)
    deficit = x.searchsorted(x - x_tolerance) / x.size - f.cdf(x)
    excess = f.cdf(x) - x.searchsorted(x + x_tolerance, "right") / x.size
    return max(deficit.max(), excess.max()) > 2.5 / np.sqrt(x.size)


def find_violations(seed):
    """Yield the invariants that `estimate` violates on the sample generated from `seed`."""
    rng = np.random.default_rng(seed)
    size = int(np.exp(rng.uniform(0, np.log(300_000 if seed % 40 == 0 else 5_000)))) + 1
    x = DISTRIBUTIONS[rng.integers(len(DISTRIBUTIONS))].sample(rng, size)
    interquartile_range = np.subtract(*np.quantile(x, [0.75, 0.25]))
    step = 0.0
    match rng.choice(["unmodified"] * 4 + ["rounded", "atom", "outliers", "clusters", "resampled"]):
        case "rounded":
            step = interquartile_range * 10 ** rng.uniform(-3, 0.3)
            x = np.round(x / step) * step
        case "atom":
            x[rng.random(size) < rng.random()] = np.median(x)
        case "outliers":
            x = np.r_[x, interquartile_range * rng.choice([-1, 1], 3) * 10 ** rng.uniform(0, 12, 3)]
        case "clusters":
            x += (
                interquartile_range
                * 10 ** rng.uniform(0, 5)
                * rng.integers(rng.integers(2, 9), size=size)
            )
        case "resampled":
            x = rng.choice(x, size)
    f = ld.estimate(x, seed=seed)
    if not is_valid_density(f):
        yield "invalid density"
    if is_far_from_sample(f, x, max(step, f.step)):
        yield "cdf far from the empirical cdf"
    if f.atoms[0].size and np.unique(x).size == x.size:
        yield "spurious point mass"
    # A shift rounds the values, so it must be small enough to keep the closest ones distinct.
    scale = 10 ** rng.uniform(-30, 30)
    shift = rng.normal() * min(
        1e3 * interquartile_range, 1e6 * np.diff(np.unique(x)).min(initial=np.inf)
    )
    grid = f.ppf(np.linspace(0.013, 0.987, 40))
    grid = grid[~np.isin(grid, f.atoms[0])]
    # The bound that a non-negative sample gets at 0 does not move with a shift, so it is disabled.
    bounds = (-np.inf, None) if x.min() >= 0 or x.min() + shift >= 0 else None
    unshifted = f if x.min() < 0 else ld.estimate(x, bounds=bounds, seed=seed)
    transformed = ld.estimate((x + shift) * scale, bounds=bounds, seed=seed)
    errors = transformed.cdf((grid + shift) * scale) - unshifted.cdf(grid)
    if x.min() >= 0:
        errors = np.r_[errors, ld.estimate(x * scale, seed=seed).cdf(grid * scale) - f.cdf(grid)]
    if np.abs(errors).max(initial=0) > 1e-3:
        yield "not affine equivariant"


def main(first_seed=0, seed_count=10_000):
    violation_counts = Counter()
    for seed in range(first_seed, first_seed + seed_count):
        for violation in find_violations(seed):
            violation_counts[violation] += 1
            print(f"seed {seed}: {violation}", flush=True)
    print(f"{seed_count:,} samples; violations: {dict(violation_counts) or 'none'}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
