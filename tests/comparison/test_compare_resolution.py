"""`compare` on rounded, repeated and high-precision values."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import l1density as ld
from rounded_samples import (
    round_converted,
    round_geometric,
    round_mixed,
    round_significant,
    round_to_step,
    sample_metropolis_chains,
)

ROUNDINGS = {
    "exact": lambda x: x,
    "tenths": lambda x: x.round(1),
    "integers": np.round,
    "half_integers": lambda x: np.floor(x) + 0.5,
    "twos": lambda x: round_to_step(x, 2),
    "fives": lambda x: round_to_step(x, 5),
    "one_figure": lambda x: round_significant(x, 1),
    "two_figures": lambda x: round_significant(x, 2),
    "mixed": lambda x: round_mixed(x, 5, 1),
    "partly_exact": lambda x: np.where(np.arange(x.size) % 3, x, x.round()),
    "converted": round_converted,
    "geometric": round_geometric,
}


def compute_cross_rate(first_groups, second_groups, **options):
    """Return the fraction of the pairs, with one group from each list, that exceed their floor."""
    differs = ld.compare([*first_groups, *second_groups], **options).differs
    return differs[: len(first_groups), len(first_groups) :].mean()


def test_compare_pair_is_independent_of_other_groups(rng):
    low, high = rng.normal([[0.1], [0.3]], 0.03, (2, 100))
    assert ld.compare([low, high, rng.normal(500, 50, 2000).round()]).distances[0, 1] > 1.5

    groups = [round_values(rng.gamma(9, 5, 1500)) for round_values in ROUNDINGS.values()]
    groups += [np.r_[groups[0], np.full(300, 40)], groups[0].repeat(3), np.float32(groups[1])]
    result = ld.compare(groups)
    for i, j in zip(*np.triu_indices(len(groups), 1), strict=True):
        pair = ld.compare([groups[i], groups[j]])
        assert pair.distances[0, 1] == result.distances[i, j]
        assert pair.noise_floor[0, 1] == result.noise_floor[i, j]


def test_compare_aligns_different_steps(rng):
    first, second = rng.normal(50, 5, (2, 3000))
    result = ld.compare([first.round(), second.round(1), first])
    assert result.distances[0, 1] < 0.2
    assert result.distances[0, 2] == 0
    assert (result.steps.tolist(), result.step) == ([1, 0.1, 0], 0.1)
    assert "each pair is compared at its coarser step" in " ".join(result.summary().split())


@pytest.mark.parametrize("size", [300, 10_000])
def test_different_roundings_keep_the_false_positive_rate(rng, size):
    group_count, kind_count = 20, len(ROUNDINGS)
    groups = [
        round_values(rng.lognormal(3.5, 0.5, size))
        for round_values in ROUNDINGS.values()
        for _ in range(group_count)
    ]
    differs = ld.compare(groups).differs.reshape(kind_count, group_count, kind_count, group_count)
    rates = differs.mean(axis=(1, 3))
    # The pairs share their groups, so one rate has a standard error of about 0.03.
    assert rates.max() < 0.2
    assert rates.mean() < 0.065


@pytest.mark.parametrize("rounding", ROUNDINGS)
def test_alignment_keeps_a_real_difference(rng, rounding):
    first, second = rng.lognormal([[3.5], [3.7]], 0.5, (2, 5000))
    result = ld.compare([ROUNDINGS[rounding](first), second.round(1)])
    assert result.differs[0, 1]
    # The densities cross once, so the L1 distance is twice the Kolmogorov distance.
    expected = 2 * stats.ks_2samp(first, second).statistic
    assert result.distances[0, 1] == pytest.approx(expected, abs=0.05)


def test_rounded_point_mass_includes_its_interval(rng):
    groups = rng.exponential(2, (40, 3000)) * (rng.random((40, 3000)) < 0.5)
    assert compute_cross_rate(groups[:20].round(), groups[20:]) < 0.15


SMALL_SAMPLERS = {
    "poisson": lambda rng, shape: rng.poisson(3, shape),
    "binary": lambda rng, shape: rng.integers(2, size=shape),
    "irregular": lambda rng, shape: rng.choice(np.sqrt(np.arange(2, 27)), shape),
    "zeros": lambda rng, shape: rng.gamma(2, size=shape) * (rng.random(shape) < 0.3),
    "zero_counts": lambda rng, shape: rng.poisson(9, shape) * (rng.random(shape) < 0.3),
}


@pytest.mark.parametrize("sampler_name", SMALL_SAMPLERS)
@pytest.mark.parametrize(("size", "min_rate"), [(12, 0.002), (60, 0.025)])
def test_many_small_groups_stay_calibrated(rng, sampler_name, size, min_rate):
    groups = SMALL_SAMPLERS[sampler_name](rng, (600, size))
    assert min_rate < ld.compare(groups).differs.mean() < 0.07


def test_float32_and_float64_values_match(rng):
    for values in np.tile([0.1, 0.7, 2.3, 9.99], 100), rng.random(500), rng.random(30).repeat(9):
        assert ld.compare([values.astype(np.float32), values]).distances[0, 1] == 0
        assert ld.compare([values, values.astype(np.float32)]).distances[0, 1] == 0


@pytest.mark.parametrize(
    "origin",
    [
        2**62,
        -(2**62),
        np.uint64(2**64 - 200),
        np.datetime64("2024-01-01", "ns"),
        np.datetime64("2024-01-01", "us"),
        np.timedelta64(2**60, "ns"),
    ],
)
def test_distinct_int64_values_stay_distinct(origin):
    dtype = np.asarray(origin).dtype
    values = origin + np.arange(100).astype(dtype.str.replace("M", "m"))
    assert ld.compare([values[:50], values[50:]]).distances[0, 1] == 2
    assert ld.compare(values, by=np.arange(100) // 50).distances[0, 1] == 2
    assert ld.compare([values[:1].repeat(20), values[1:2].repeat(20)]).distances[0, 1] == 2
    assert ld.compare([values, values]).distances[0, 1] == 0


def test_shifted_timestamps_report_seconds():
    times = pd.Series(
        np.datetime64("2024-01-01", "ns") + np.arange(0, 600, 10).astype("m8[ns]").repeat(3)
    )
    result = ld.compare([times, times.where(times.index > 0)], nan_policy="omit", atoms=times[:1])
    assert (result.step, result.omitted) == (pytest.approx(1e-8), 1)
    assert result.atoms == (times[0].timestamp(),)


def test_integers_that_no_origin_separates_are_rejected():
    with pytest.raises(ValueError, match="differ by 1 in a range of"):
        ld.compare([[0, 1], [2**62, 2**62 + 1]])
    assert ld.compare([[0, 1], [2**62, 2**62 + 2**40]]).distances[0, 1] == 2


def test_duplicated_rows_give_the_result_of_the_original_rows(rng):
    for first, second in rng.normal(size=(2, 300)), rng.normal(size=(2, 3000)).round(1):
        expected, result = ld.compare([first, second]), ld.compare([first.repeat(10), second])
        assert (result.copies.tolist(), result.atoms) == ([10, 1], ())
        np.testing.assert_array_equal(result.distances, expected.distances)
        np.testing.assert_array_equal(result.noise_floor, expected.noise_floor)
    assert "up to 10 rows per independent observation" in result.summary()


def test_metropolis_repeats_raise_the_floor(rng):
    chains = sample_metropolis_chains(rng, 100, 3000, 10)
    result = ld.compare(chains)
    assert 0.01 < result.differs.mean() < 0.1
    assert result.atoms == ()
    assert ld.compare(chains, copies=1, atoms=None).differs.mean() > 0.9


def test_declared_copies_cover_dependence_without_ties(rng):
    groups = rng.normal(size=(100, 200)).repeat(8, axis=1) + rng.normal(0, 1e-4, (100, 1600))
    assert ld.compare(groups).differs.mean() > 0.9
    assert 0.01 < ld.compare(groups, copies=8).differs.mean() < 0.1
    assert ld.compare([[1, 2, 3], [4, 5, 6]], copies=1e9).too_small == [0, 1]
    with pytest.raises(ValueError, match="copies must be"):
        ld.compare(groups, copies=0.5)


@pytest.mark.parametrize("x", [np.tile([0.0, 1.0], 200), np.arange(400) % 37 / 4])
def test_entry_points_detect_the_same_step(x):
    assert ld.compare([x, x]).step == ld.fit(x, "uniform").step == np.diff(np.unique(x))[0]


DIRECTED_ROUNDINGS = {
    "step": lambda x, round_function: round_to_step(x, 5, round_function),
    "one_figure": lambda x, round_function: round_significant(x, 1, round_function),
    "mixed": lambda x, round_function: round_mixed(x, 5, 1, round_function),
}


@pytest.mark.parametrize("round_function", [np.floor, np.ceil])
@pytest.mark.parametrize("rounding", DIRECTED_ROUNDINGS)
def test_directed_rounding_is_no_difference(rng, rounding, round_function):
    groups = rng.lognormal(3.5, 0.5, (40, 5000))
    coarse = [DIRECTED_ROUNDINGS[rounding](x, round_function) for x in groups[:20]]
    for fine in groups[20:], round_function(2 * groups[20:]) / 2, round_to_step(groups[20:], 2):
        assert compute_cross_rate(coarse, fine) < 0.15
        assert compute_cross_rate(coarse, 1.5 * fine) == 1


@pytest.mark.parametrize("round_function", [np.floor, np.ceil])
@pytest.mark.parametrize("zero_fraction", [0, 0.4])
def test_directed_rounding_beside_zero_is_no_difference(rng, zero_fraction, round_function):
    groups = rng.exponential(8, (40, 5000)) * (rng.random((40, 5000)) >= zero_fraction)
    coarse = round_to_step(groups[:20], 5, round_function)
    assert compute_cross_rate(coarse, round_to_step(groups[20:], 2)) < 0.15
    assert compute_cross_rate(coarse, round_to_step(2 * groups[20:], 2)) == 1


def test_truncation_is_no_difference(rng):
    groups = rng.normal(1, 3, (40, 5000))
    assert compute_cross_rate(groups[:20].astype(int), groups[20:]) < 0.15


def test_one_step_implies_one_direction(rng):
    first, second = rng.normal(50, 3, (2, 5000))
    assert ld.compare([first.round(), second.round() + 1]).differs[0, 1]
    assert not ld.compare([first.round(), second + 0.5]).differs[0, 1]
    assert ld.compare([first.round(), second + 0.5], step=1).differs[0, 1]


@pytest.mark.parametrize("size", [70, 700, 7000])
@pytest.mark.parametrize("step", [0.1, 1, 5])
def test_screened_resolution_matches_full_detection(rng, size, step):
    """`compare` and `select` skip the search on a smooth lattice, and `fit` does not."""
    x = round_to_step(rng.lognormal(3.5, 0.5, size), step)
    variants = x, x.astype(np.float32), x.repeat(2), np.where(np.arange(size) % 4, x, 35)
    for values in variants:
        result, expected = ld.compare([values]), ld.fit(values, "uniform")
        assert result.step == pytest.approx(expected.step, rel=1e-5)
        assert result.copies[0] == pytest.approx(expected.copies)
    assert result.atoms == (35,) or step >= 1


def test_point_mass_on_a_smooth_lattice_is_detected(rng):
    prices = rng.lognormal(3.5, 0.5, 3000).round(2)
    result = ld.compare([np.r_[prices, np.zeros(900), np.full(40, 19.99)]])
    assert (result.step, result.atoms, result.copies[0]) == (0.01, (0, 19.99), 1)


def test_float32_chance_ties_differ_from_repeats(rng):
    x = rng.normal(50, 5, 30_000).astype(np.float32)
    assert np.unique(x).size < x.size
    result = ld.compare([x, x.repeat(2), np.r_[x, np.full(30, 50, np.float32)]])
    assert (result.copies.tolist(), result.atoms) == ([1, 2, 1], (50,))
    assert result.steps[0] == 0
