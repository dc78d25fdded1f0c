"""How often `select` rules out the true distribution, and wrong ones, on rounded samples.

Each scenario has three wrong candidates at an L1 distance of 0.3: two shifted, and one wider. The
visible distance of one is its minimum distance from the truth after rounding, over the three
directions in which it could have been rounded. The exit status is 1 if a target is missed.

Usage: python -m bench.accuracy.rounded_selection [RUN_COUNT]
"""

import sys
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import optimize, stats

import l1density as ld

DELTA = 0.05
DISTANCE = 0.3
SAMPLE_SIZES = 300, 5000, 100_000
POWER_SAMPLE_SIZE = 5000
# Half of the distance must be visible, and the candidate then ruled out in this fraction of runs.
MIN_VISIBLE_DISTANCE, MIN_POWER = 0.15, 0.95
DIRECTIONS = {"nearest": np.round, "down": np.floor, "up": np.ceil}


class Scenario(NamedTuple):
    make_distribution: Callable  # From a shift and a scale factor.
    round_values: Callable  # From the values and a function that rounds to integers.
    # The first of two roundings. The origin of its lattice is unknown, so the recorded values do
    # not reveal its direction.
    first_rounding: Callable | None = None


def make_normal(shift, scale):
    return stats.norm(50 + 4 * shift, 4 * scale)


def make_lognormal(shift, scale):
    return stats.lognorm(1.5 * scale, scale=np.exp(1.5 * shift))


def make_exponential(shift, scale):
    return stats.weibull_min(1 / scale, scale=5 * np.exp(shift))


def round_significant(values, to_integer, digit_count):
    steps = 10.0 ** (np.floor(np.log10(values)) - digit_count + 1)
    return to_integer(values / steps) * steps


def round_mixed(values, to_integer):
    is_coarse = np.arange(values.size) % 2 == 0
    return np.where(is_coarse, to_integer(values), to_integer(values * 10) / 10)


SCENARIOS = {
    "step 0.1": Scenario(make_normal, lambda x, to_integer: to_integer(x * 10) / 10),
    "step 1": Scenario(make_normal, lambda x, to_integer: to_integer(x)),
    "step 4": Scenario(make_normal, lambda x, to_integer: to_integer(x / 4) * 4),
    "step 1, exponential": Scenario(make_exponential, lambda x, to_integer: to_integer(x)),
    "1 significant figure": Scenario(make_lognormal, lambda x, f: round_significant(x, f, 1)),
    "2 significant figures": Scenario(make_lognormal, lambda x, f: round_significant(x, f, 2)),
    "mixed steps": Scenario(make_normal, round_mixed),
    "converted units": Scenario(
        make_normal, lambda x, f: f(f(x / 2.54) * 2.54), lambda x, f: f(x / 2.54)
    ),
    "geometric bins": Scenario(make_lognormal, lambda x, f: 2 ** (f(4 * np.log2(x)) / 4)),
}


@cache
def make_candidates(make_distribution):
    """Return the truth, followed by the wrong candidates."""
    truth = make_distribution(0, 1)
    points = truth.ppf(np.linspace(0, 1, 2001))

    def make_wrong_candidate(make_from_offset):
        def compute_excess(offset):
            masses = np.diff(make_from_offset(offset).cdf(np.r_[-np.inf, points]))
            return masses[0] + np.abs(masses[1:] - 1 / 2000).sum() - DISTANCE

        return make_from_offset(optimize.brentq(compute_excess, 0, 1))

    distributions = {
        "truth": truth,
        "lower": make_wrong_candidate(lambda offset: make_distribution(-offset, 1)),
        "higher": make_wrong_candidate(lambda offset: make_distribution(offset, 1)),
        "wider": make_wrong_candidate(lambda offset: make_distribution(0, 1 + offset)),
    }
    return {name: ld.Density.from_scipy(each) for name, each in distributions.items()}


def compute_visible_distance(scenario, direction, name):
    candidates, levels = make_candidates(scenario.make_distribution), (np.arange(1e5) + 0.5) / 1e5

    def round_distribution(density, to_integer):
        round_values = scenario.first_rounding or scenario.round_values
        values = round_values(density.ppf(levels), to_integer).astype(np.float32)
        return ld.Density.from_pmf(*np.unique(values, return_counts=True))

    recorded = round_distribution(candidates["truth"], DIRECTIONS[direction])
    return min(
        ld.distance(recorded, round_distribution(candidates[name], to_integer))
        for to_integer in DIRECTIONS.values()
    )


def measure_rejection_rates(scenario, direction, sample_size, run_count, **options):
    """Return, by name, the fraction of the runs in which each candidate is ruled out."""
    candidates = make_candidates(scenario.make_distribution)
    rejection_counts = np.zeros(len(candidates))
    for seed in range(run_count):
        x = scenario.round_values(candidates["truth"].rvs(sample_size, seed), DIRECTIONS[direction])
        rejection_counts += ld.select(candidates, x, delta=DELTA, **options).lower_bounds > 0
    return dict(zip(candidates, rejection_counts / run_count, strict=True))


def main(run_count=200):
    print(f"The truth is ruled out at n = {SAMPLE_SIZES}; wrong candidates at {POWER_SAMPLE_SIZE}.")
    has_missed_target = False
    for scenario_name, scenario in SCENARIOS.items():
        for direction in DIRECTIONS:
            rates = {
                size: measure_rejection_rates(scenario, direction, size, run_count)
                for size in SAMPLE_SIZES
            }
            is_missed = any(each["truth"] > DELTA for each in rates.values())
            cells = [f"{each['truth']:6.1%}" for each in rates.values()]
            for name, power in list(rates[POWER_SAMPLE_SIZE].items())[1:]:
                visible_distance = compute_visible_distance(scenario, direction, name)
                is_missed |= visible_distance >= MIN_VISIBLE_DISTANCE and power < MIN_POWER
                cells.append(f" {name} {power:4.0%} (visible {visible_distance:.2f})")
            print(
                f"{scenario_name:22}{direction:8}", *cells, "MISSED" * bool(is_missed), flush=True
            )
            has_missed_target |= is_missed
    return int(has_missed_target)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
