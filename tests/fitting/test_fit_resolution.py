"""`fit` on rounded and repeated values."""

import itertools
from functools import partial

import numpy as np
import pytest
from scipy import stats

import l1density as ld
from l1density._fitting.certificate import bound_discrepancies
from l1density._fitting.sample import Intervals
from l1density._fitting.split import split_sample
from rounded_samples import (
    round_converted,
    round_geometric,
    round_mixed,
    round_significant,
    round_to_step,
    sample_metropolis_chains,
)

ROUND_FUNCTIONS = {"nearest": np.round, "down": np.floor, "up": np.ceil}
ROUNDINGS = {
    "lattice": (stats.expon(0, 5), partial(round_to_step, step=2)),
    "significant_figures": (stats.lognorm(1.5), partial(round_significant, digits=1)),
    "mixed_steps": (stats.norm(50, 4), partial(round_mixed, coarse_step=1, fine_step=0.1)),
    "unit_conversion": (stats.norm(50, 4), round_converted),
}


@pytest.mark.parametrize("direction", ROUND_FUNCTIONS)
@pytest.mark.parametrize("kind", ROUNDINGS)
def test_irregular_rounding_keeps_true_distribution(rng, kind, direction):
    truth, round_values = ROUNDINGS[kind]
    x = round_values(truth.rvs(5000, rng), round_function=ROUND_FUNCTIONS[direction])
    assert ld.fit(x, [truth.dist.name]).fits is True


@pytest.mark.parametrize(
    ("kind", "direction"),
    [
        *itertools.product(["lattice", "significant_figures"], ROUND_FUNCTIONS),
        ("mixed_steps", "nearest"),
        ("unit_conversion", "nearest"),
    ],
)
def test_declared_direction_gives_an_unbiased_fit(rng, kind, direction):
    truth, round_values = ROUNDINGS[kind]
    x = round_values(truth.rvs(50_000, rng), round_function=ROUND_FUNCTIONS[direction])
    result = ld.fit(x, [truth.dist.name, "uniform"], rounding=direction)
    assert (result.name, result.fits, result.ruled_out) == (truth.dist.name, True, ["uniform"])
    quartiles = truth.ppf([0.25, 0.5, 0.75])
    assert result.best.cdf(quartiles) == pytest.approx([0.25, 0.5, 0.75], abs=0.012)


def test_unknown_direction_keeps_the_bounds_valid(rng):
    truth = stats.norm(0, 1)
    x = np.floor(truth.rvs(20_000, rng))
    result = ld.fit(x, ["norm", "laplace", "uniform"])
    edges = np.r_[-np.inf, -4:5, np.inf]
    errors = np.array(
        [np.abs(np.diff(fit.cdf(edges) - truth.cdf(edges))).sum() for fit in result.fitted.values()]
    )
    assert (result.lower_bounds <= errors).all()
    declared = ld.fit(x, ["norm", "laplace", "uniform"], rounding="nearest")
    assert errors[result.index] <= 3 * errors.min() + result.guarantee[1]
    assert (declared.lower_bounds >= result.lower_bounds).all()


@pytest.mark.parametrize("direction", ["unknown", *ROUND_FUNCTIONS])
def test_direction_does_not_move_a_discrete_family(rng, direction):
    result = ld.fit(rng.poisson(3, 20_000), ["poisson", "geom"], rounding=direction)
    assert (result.fits, result.ruled_out) == (True, ["geom"])
    assert result.parameters["mu"] == pytest.approx(3, abs=0.05)


def test_fit_handles_uneven_rounding(rng):
    rounded = round_significant(rng.lognormal(3, 1, 5000), 1)
    assert ld.fit(rounded, ["lognorm"]).parameters["s"] == pytest.approx(1, abs=0.06)


def test_fit_recovers_parameters_from_geometric_bins(rng):
    centres, counts = np.unique(
        round_geometric(rng.lognormal(np.log(40), 0.7, 5000)), return_counts=True
    )
    result = ld.fit(centres, ["lognorm", "norm"], counts=counts)
    assert (result.name, result.fits, result.ruled_out) == ("lognorm", True, ["norm"])
    assert result.parameters["s"] == pytest.approx(0.7, abs=0.05)


def test_discrepancy_bounds_match_an_enumeration(rng):
    edges, masses = np.arange(4.0), np.array([3.0, 0, 1, 2, 5])
    intervals = Intervals(np.array([-1, 0, 0.5, 1, 2.5]), np.array([0.5, 1, 0.5, 3, 7]))
    possible_bins = [0, 1], [1], [1], [2, 3], [3, 4]
    rows = rng.dirichlet(np.ones(5), 3)
    signs = np.sign(rows[:, None] - rows)
    errors = np.array(
        [
            signs[..., bins] @ masses / masses.sum() - (signs * rows[:, None]).sum(axis=2)
            for bins in map(list, itertools.product(*possible_bins))
        ]
    )
    min_errors = np.maximum(errors.min(axis=0), -errors.max(axis=0))
    lower, upper = bound_discrepancies(rows, edges, intervals, masses)
    assert lower == pytest.approx(min_errors.max(axis=1))
    assert upper == pytest.approx(np.abs(errors).max(axis=(0, 2)))


def test_duplicated_rows_give_the_result_of_the_original_rows(rng):
    for x in rng.normal(size=300), rng.normal(size=3000).round(1):
        expected, result = (ld.fit(rows, ["norm", "expon"]) for rows in (x, x.repeat(10)))
        assert (result.parameters, result.guarantee) == (expected.parameters, expected.guarantee)
        assert (result.n, result.held_out) == (10 * expected.n, 10 * expected.held_out)


def test_metropolis_repeats_stay_in_one_part_and_keep_the_true_family(rng, monkeypatch):
    splits = []

    def record_split(sample, generator):
        splits.append(split_sample(sample, generator))
        return splits[-1]

    monkeypatch.setattr("l1density._fitting.fit.split_sample", record_split)
    chains = sample_metropolis_chains(rng, 20, 3000, 10)
    results = [ld.fit(chain, ["norm", "expon"], atoms="auto") for chain in chains]
    assert sum(result.fits and not result.atoms for result in results) >= 19
    assert [np.count_nonzero(split.training * split.held_out) for split in splits] == [0] * 20


def test_dependence_without_ties_gives_lower_bounds_but_no_guarantee(rng):
    x = rng.normal(size=400).repeat(50) + rng.normal(0, 1e-4, 20_000)
    assert ld.fit(x, ["norm", "expon"]).fits is False
    result = ld.fit(x, ["norm", "expon"], copies=50)
    assert (result.fits, result.ruled_out) == (True, ["expon"])
    assert (result.guarantee, result.slack) == (None, None)
    assert "No upper bound is proved, since the held-out rows depend" in result.summary()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rounding": "floor"}, "rounding must be one of"),
        ({"copies": 0}, "copies must be"),
        ({"copies": 20}, "with copies=20 its effective size is 5.0"),
    ],
)
def test_invalid_options_raise(options, message):
    with pytest.raises(ValueError, match=message):
        ld.fit(range(100), "norm", **options)
