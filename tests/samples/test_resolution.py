"""Detection of the rounding, point masses and repeats of one sample."""

import numpy as np
import pytest

from l1density._samples.resolution import detect_resolution
from l1density._samples.sorted_sample import read_sorted_sample
from rounded_samples import KINDS, sample_metropolis_chain, sample_rounded

ROUNDING_MODES = {"nearest": np.round, "down": np.floor, "up": np.ceil}


def detect(x, counts=None, **options):
    return detect_resolution(read_sorted_sample(x, counts, None, "raise"), **options)


def find_indices(resolution, x):
    values = resolution.values
    return ((values[1:] + values[:-1]) / 2).searchsorted(x)


@pytest.mark.parametrize("size", [1000, 30_000])
@pytest.mark.parametrize("mode", ROUNDING_MODES)
@pytest.mark.parametrize("kind", KINDS)
def test_widest_intervals_contain_true_values(kind, mode, size, rng):
    exact, x = sample_rounded(kind, size, rng, ROUNDING_MODES[mode])
    result = detect(x)
    indices = find_indices(result, x)
    lower, upper = result.widest_lower[indices], result.widest_upper[indices]
    assert np.mean((lower <= exact) & (exact <= upper)) > 0.995
    assert (result.widest_lower <= result.lower).all()
    assert (result.upper <= result.widest_upper).all()
    assert result.copies == 1


@pytest.mark.parametrize("size", [1000, 30_000])
@pytest.mark.parametrize("kind", KINDS)
def test_nearest_intervals_contain_true_values_and_are_narrow(kind, size, rng):
    exact, x = sample_rounded(kind, size, rng)
    result = detect(x)
    indices = find_indices(result, x)
    lower, upper = result.lower[indices], result.upper[indices]
    # The lattice of a converted unit is estimated from values that were rounded again.
    min_coverage = 0.94 if kind in ("converted", "fahrenheit") else 0.995
    assert np.mean((lower <= exact) & (exact <= upper)) > min_coverage
    # An interval of the right width is 4 times the mean error; mixed steps widen some.
    assert np.mean(upper - lower) < 6.5 * np.mean(np.abs(x - exact))
    assert not result.is_point_mass.any()
    assert result.rounding.is_irregular == (kind not in ("lattice", "converted", "fahrenheit"))


@pytest.mark.parametrize("unit", [2.54, 1e-30, 7e40])
@pytest.mark.parametrize("kind", KINDS)
def test_units_scale_the_intervals(kind, unit, rng):
    x = sample_rounded(kind, 3000, rng)[1]
    expected, result = detect(x), detect(x * unit)
    np.testing.assert_array_equal(result.counts, expected.counts)
    np.testing.assert_allclose(result.lower / unit, expected.lower, rtol=1e-9, atol=1e-12)
    np.testing.assert_allclose(result.widest_upper / unit, expected.widest_upper, atol=1e-9)


def test_significant_figure_intervals_at_a_decade():
    result = detect([7, 8, 9, 10, 20, 30, 50], counts=[9, 9, 8, 40, 20, 9, 1])
    np.testing.assert_allclose(result.lower, [6.5, 7.5, 8.5, 9.5, 15, 25, 45])
    np.testing.assert_allclose(result.upper, [7.5, 8.5, 9.5, 15, 25, 35, 55])
    np.testing.assert_allclose(result.widest_lower, [6, 7, 8, 9, 10, 20, 40])


def test_geometric_bins_are_recovered_from_centres():
    edges = 2.0 ** np.arange(9)
    result = detect(np.sqrt(edges[1:] * edges[:-1]), counts=[5, 40, 200, 390, 310, 90, 21, 3])
    np.testing.assert_allclose(result.lower, edges[:-1])
    np.testing.assert_allclose(result.upper, edges[1:])


def test_untied_sample_is_exact(rng):
    x = np.sort(rng.normal(size=100))
    for result in detect(x), detect(x, atoms=[99]):
        assert (result.is_exact, result.copies, result.counts.sum()) == (True, 1, 100)
        assert not result.is_point_mass.any()
        for array in result.values, result.lower, result.upper, result.widest_upper:
            np.testing.assert_array_equal(array, x)


def test_declarations_override_detection():
    result = detect([0.2, 1.0, 1.0, 2.7], step=1, atoms=[2.7], copies=3)
    np.testing.assert_allclose(result.lower, [-0.3, 0.5, 2.2])
    np.testing.assert_allclose(result.widest_upper, [1.2, 2, 3.7])
    assert (result.is_point_mass.tolist(), result.copies) == ([False, False, True], 3)
    assert detect(np.arange(9).repeat(5), step=0).is_exact


@pytest.mark.parametrize("x", [[1] * 8 + [3], [1.0, 3.0] * 200])
def test_two_values_are_point_masses_with_a_step(x):
    result = detect(x)
    assert (result.rounding.step, result.is_point_mass.tolist()) == (2, [True, True])


@pytest.mark.parametrize(("size", "proposal_scale"), [(3000, 2.4), (5000, 30), (50_000, 30)])
def test_metropolis_repeats_are_copies(size, proposal_scale, rng):
    result = detect(sample_metropolis_chain(size, proposal_scale, rng))
    assert (result.is_exact, result.is_point_mass.any()) == (True, False)
    assert result.copies == pytest.approx(np.square(result.counts).sum() / size)


@pytest.mark.parametrize("factor", [2, 10, 100])
@pytest.mark.parametrize("digits", [1, 2, 3, 17])
def test_duplicated_rows_change_only_copies(digits, factor, rng):
    x = np.r_[rng.normal(size=300).round(digits), np.full(200, 5.0)]
    expected, result = detect(x), detect(x.repeat(factor))
    assert (expected.copies, result.copies) == (1, factor)
    assert result.values[result.is_point_mass].tolist() == [5]
    np.testing.assert_allclose(result.lower, expected.lower, atol=1e-9)


def test_equal_counts_on_a_lattice_are_not_copies():
    result = detect(np.tile(np.arange(24), 365))
    assert (result.rounding.step, result.copies) == (1, 1)


@pytest.mark.parametrize("prices", [[89, 99, 109], [1.99, 2.49, 2.99, 3.49], [9.95, 10.95, 11.95]])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_prices_are_point_masses(prices, dtype, rng):
    result = detect(rng.choice(prices, 40).astype(dtype))
    assert (result.is_exact, result.is_point_mass.all(), result.copies) == (True, True, 1)


def test_prices_on_a_dense_lattice_are_rounded(rng):
    result = detect(np.ceil(rng.lognormal(3, 0.6, 1000)) - 0.01)
    assert (result.is_exact, result.is_point_mass.any()) == (False, False)


@pytest.mark.parametrize("size", [400, 4000])
def test_catalogue_prices_on_a_dense_lattice_are_point_masses(rng, size):
    x = rng.choice(10 * np.arange(1.0, 41) - 1, size, p=rng.dirichlet(np.full(40, 0.7)))
    result = detect(x)
    assert result.is_exact
    assert result.is_point_mass[result.counts >= 3].all()


@pytest.mark.parametrize("size", [100, 1000, 20_000])
def test_price_points_among_other_amounts_are_point_masses(rng, size):
    amounts = rng.lognormal(3, 0.6, size)
    result = detect(np.where(rng.random(size) < 0.85, np.ceil(amounts) - 0.01, amounts.round(2)))
    assert result.rounding.step in (0, 0.01)
    is_price = np.isclose(result.values % 1, 0.99) & (result.counts >= 3)
    assert result.is_point_mass[is_price].all()


def test_denominations_are_point_masses(rng):
    result = detect(rng.choice([1, 2, 5, 10, 20, 50, 100, 200, 500], 2000))
    assert result.is_point_mass[2:].all()


def test_representations_of_one_value_are_merged():
    values = np.tile([0.1, 0.7, 2.3, 9.99], 10)
    result = detect(np.r_[values, values.astype(np.float32), 0.3 - 0.2])
    assert (result.values.tolist(), result.counts.tolist()) == (
        [0.1, 0.7, 2.3, 9.99],
        [21, 20, 20, 20],
    )


@pytest.mark.parametrize("other_values", [[1.0], np.linspace(0.5, 9, 30)])
def test_noise_around_zero_is_merged(other_values):
    result = detect(np.r_[0, 0.1 + 0.2 - 0.3, 0.3 - 0.2 - 0.1, 0, other_values])
    assert (result.values[0], result.counts[0]) == (0, 4)


@pytest.mark.parametrize(
    "values",
    [
        [2**30, 2**30 + 1, 2**31, 2**31 + 1],
        [10**15, 10**15 + 1, 2 * 10**15, 2 * 10**15 + 1],
        [0, 0.25, 0.5, 1.5, 1e20],
        [0, 1.3e-15, 2.9e-15, 999],
    ],
)
def test_close_values_that_are_not_noise_stay_distinct(values):
    assert detect(np.repeat(values, 9)).values.tolist() == values


def test_sampling_noise_produces_no_irregular_rounding(rng):
    for _ in range(300):
        size = int(10 ** rng.uniform(1, 4))
        x = rng.gamma(10 ** rng.uniform(-0.3, 1), size=size)
        step = 10 ** rng.uniform(-3, 0)
        for sample in np.round(x / step) * step, rng.choice(x, size):
            assert not detect(sample).rounding.is_irregular


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"step": -1}, "step must be"),
        ({"copies": 0.5}, "copies must be"),
        ({"atoms": [np.inf]}, "atoms must be finite"),
        ({"counts": np.full(2000, 2**53)}, "counts must sum"),
    ],
)
def test_invalid_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        detect(np.arange(2000), **options)
