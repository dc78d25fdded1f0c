"""Ties from cancellation, from short binary formats and from heavy-tailed repeat counts."""

import numpy as np
import pytest
from scipy import stats

import l1density as ld
from l1density._samples.resolution import detect_resolution
from l1density._samples.sorted_sample import read_sorted_sample

TRUTH = stats.gamma(4, scale=12)
EDGES = np.linspace(0, 260, 52_001)


def detect(x, **options):
    return detect_resolution(read_sorted_sample(x, None, None, "raise"), **options)


def get_atoms(x):
    resolution = detect(x)
    return resolution.values[resolution.is_point_mass].tolist()


def compute_error(estimate):
    return np.abs(np.diff(estimate.cdf(EDGES) - TRUTH.cdf(EDGES))).sum()


def round_to_bits(x, bit_count):
    mantissas, exponents = np.frexp(x)
    return np.ldexp(np.round(np.ldexp(mantissas, bit_count)), exponents - bit_count)


def draw_fan_out(rng, size):
    return np.minimum(rng.zipf(2.2, size), 100)


@pytest.mark.parametrize("size", [40_000, 200_000])
@pytest.mark.parametrize(("max_start", "dtype"), [(1e6, "f8"), (1e9, "f8"), (1e4, "f4")])
def test_differences_of_rounded_values_have_their_step(max_start, dtype, size, rng):
    starts = rng.uniform(0, max_start, size).round(1)
    ends = (starts + rng.gamma(4, 12, size)).round(1)
    histogram = ld.histogram(ends.astype(dtype) - starts.astype(dtype))
    assert histogram.step == pytest.approx(0.1, rel=1e-4)
    assert compute_error(histogram) < 0.05


def test_differences_match_directly_rounded_values(rng):
    x = rng.gamma(4, 12, 100_000).round(1)
    starts = rng.uniform(0, 1e6, x.size).round(1)
    comparison = ld.compare([(starts + x).round(1) - starts, x])
    assert comparison.distances[0, 1] == 0


@pytest.mark.parametrize(("scale", "decimals"), [(1e-6, 15), (1e-3, 15), (2e-3, 3), (4e-3, 3)])
def test_narrow_modes_are_not_cancellation_noise(scale, decimals, rng):
    x = rng.normal(rng.integers(20, size=5000), scale).round(decimals)
    assert detect(x).rounding.step < 0.01


@pytest.mark.parametrize("size", [5000, 40_000])
@pytest.mark.parametrize("unit", [1, 2.54])
@pytest.mark.parametrize("bit_count", [8, 11])
def test_binary_formats_are_rounding(bit_count, unit, size, rng):
    exact = rng.gamma(4, 12, size)
    resolution = detect(round_to_bits(exact, bit_count) * unit)
    assert resolution.copies == 1
    assert not resolution.is_point_mass.any()
    lower, upper = resolution.lower, resolution.upper
    indices = upper.searchsorted(exact * unit)
    assert np.all(lower[indices] <= exact * unit)
    # The few values below 8 need not show their last bit.
    max_widths = np.maximum(resolution.values, 8 * unit) * 2.0 ** (1 - bit_count)
    assert np.all(upper - lower <= 1.001 * max_widths)


@pytest.mark.parametrize(
    ("estimator", "max_error"), [(ld.estimate, 0.01), (ld.kde, 0.02), (ld.histogram, 0.03)]
)
def test_large_float16_sample_is_accurate(estimator, max_error, rng):
    assert compute_error(estimator(rng.gamma(4, 12, 200_000).astype("f2"))) < max_error


@pytest.mark.parametrize("decimals", [1, 2, 15])
def test_heavy_tailed_repeats_are_copies(decimals, rng):
    counts = draw_fan_out(rng, 2500)
    resolution = detect(rng.gamma(4, 12, 2500).round(decimals).repeat(counts))
    assert not resolution.is_point_mass.any()
    assert resolution.copies == pytest.approx(counts @ counts / counts.sum(), rel=0.25)


def test_certificates_hold_for_heavy_tailed_repeats(rng):
    truth = ld.Density.from_scipy(TRUTH)
    rejection_count = difference_count = 0
    for _ in range(40):
        x, y = (rng.gamma(4, 12, 1250).repeat(draw_fan_out(rng, 1250)) for _ in range(2))
        rejection_count += bool(ld.select([truth], x).ruled_out)
        difference_count += ld.compare([x, y]).differs[0, 1]
    assert max(rejection_count, difference_count) <= 6


def test_zero_and_cap_are_atoms_among_heavy_tailed_repeats(rng):
    x = (rng.gamma(4, 12, 2500) - 20).clip(0, 70).repeat(draw_fan_out(rng, 2500))
    assert get_atoms(x) == [0, 70]


@pytest.mark.parametrize("success_probability", [1, 0.9, 0.3])
def test_few_atoms_are_kept_among_light_tailed_repeats(success_probability, rng):
    x = rng.gamma(4, 12, 2500).repeat(rng.geometric(success_probability, 2500))
    atoms = [np.e**3, 10 * np.pi, 50 * np.sqrt(2)]
    assert get_atoms(np.append(x, np.repeat(atoms, x.size // 20))) == atoms


@pytest.mark.parametrize("decimals", [1, 2, 3])
def test_few_atoms_are_kept_among_chance_ties(decimals, rng):
    atoms = np.round([13.234, 26.371, 47.118, 68.642, 81.763], decimals)
    x = np.append(rng.gamma(4, 12, 320).round(decimals), atoms.repeat(25))
    assert get_atoms(x) == atoms.tolist()
