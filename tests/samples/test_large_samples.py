"""Samples that are counted in adaptive bins instead of sorted."""

import tracemalloc

import numpy as np
import pytest
from scipy import stats

import l1density as ld
from builders import assert_valid_density
from l1density import _core
from l1density._estimation.points import _sample_fold_counts

SAMPLE_SIZE = 300_001
RNG = np.random.default_rng(0)
NORMAL_SAMPLE = RNG.normal(size=SAMPLE_SIZE)
SAMPLES = {
    "normal": NORMAL_SAMPLE,
    "cauchy": RNG.standard_cauchy(SAMPLE_SIZE),
    "sorted": np.sort(NORMAL_SAMPLE),
    "tenths": NORMAL_SAMPLE.round(1),
    "thousandths": NORMAL_SAMPLE.round(3),
    "millionths": NORMAL_SAMPLE.round(6),
    "float32": (NORMAL_SAMPLE + 100).astype(np.float32),
    "strided int16": (NORMAL_SAMPLE * 3000).astype(np.int16).repeat(2)[::-2],
    "zero-inflated": np.where(RNG.random(SAMPLE_SIZE) < 0.7, 0, np.exp(NORMAL_SAMPLE)),
    "capped": np.minimum(NORMAL_SAMPLE, 1),
    "heaped": np.where(RNG.random(SAMPLE_SIZE) < 0.3, NORMAL_SAMPLE.round(), NORMAL_SAMPLE),
    "differences": (100 + NORMAL_SAMPLE).round(1) - (100 + NORMAL_SAMPLE[::-1]).round(1),
    "ratios": RNG.binomial(TRIALS := RNG.integers(1, 60, SAMPLE_SIZE), 0.4) / TRIALS,
    "distant modes": NORMAL_SAMPLE + 1e4 * (np.arange(SAMPLE_SIZE) % 2),
    "far outlier": np.r_[NORMAL_SAMPLE, 1e279],
    "offset": NORMAL_SAMPLE + 1e12,
    "every magnitude": np.sign(NORMAL_SAMPLE) * 10.0 ** RNG.uniform(-320, 270, SAMPLE_SIZE),
    "constant": np.full(SAMPLE_SIZE, 0.1),
    "two values": NORMAL_SAMPLE > 1,
}
estimators = pytest.mark.parametrize("estimator", [ld.estimate, ld.kde, ld.histogram])


def estimate_by_sorting(estimator, x, **options):
    """Call `estimator` with unit counts, which makes it sort a sample of any size."""
    return estimator(x, counts=np.ones(len(x)), **options)


@pytest.mark.parametrize("name", SAMPLES)
def test_bins_match_sorted_sample(name, instruction_set):
    x = SAMPLES[name]
    lows, highs, counts = _core.reduce(x, 3)
    ordered, ends = np.sort(x).astype(float), np.cumsum(counts).astype(int)
    assert ends[-1] == x.size
    np.testing.assert_array_equal(highs, ordered[ends - 1])
    np.testing.assert_array_equal(lows, ordered[np.r_[0, ends[:-1]]])
    assert (highs[:-1] < lows[1:]).all()
    assert counts[lows < highs].max(initial=0) < x.size / 100 or name == "every magnitude"


@pytest.mark.parametrize("name", SAMPLES)
def test_detection_matches_sorted_sample(name):
    x = SAMPLES[name]
    f, g = ld.estimate(x), estimate_by_sorting(ld.estimate, x)
    assert_valid_density(f)
    assert ld.distance(f, ld.estimate(x[::-1], workers=1)) == 0
    assert f.step == pytest.approx(g.step, rel=1e-6)
    np.testing.assert_allclose(f.atoms, g.atoms, atol=1e-15)
    assert ld.distance(f, g) < 0.01


@pytest.mark.parametrize("name", SAMPLES)
def test_a_kernel_estimate_keeps_its_tolerance(name):
    x = SAMPLES[name]
    f = ld.kde(x)
    assert_valid_density(f)
    if f.bandwidth:
        step = "auto" if f.has_uneven_steps else f.step
        exact = estimate_by_sorting(
            ld.kde, x, bandwidth=f.bandwidth, tol=1e-7, step=step, atoms=f.atoms[0]
        )
        assert ld.distance(f, exact) < (1e-3 if name == "offset" else 1e-4)  # There, of rounding.


@pytest.mark.parametrize("name", ["normal", "cauchy", "thousandths", "capped", "distant modes"])
def test_a_histogram_counts_exactly(name):
    x = SAMPLES[name]
    f = ld.histogram(x)
    counts = np.histogram(x[~np.isin(x, f.atoms[0])], f.breaks)[0]
    np.testing.assert_allclose(
        f.coefficients[:, 0] * np.diff(f.breaks) * SAMPLE_SIZE, counts, atol=1e-4
    )


@estimators
def test_error_decreases_with_sample_size(estimator):
    x = np.random.default_rng(1).logistic(size=5_000_000)
    small, large = (ld.distance(estimator(x[:n]), stats.logistic()) for n in (100_000, x.size))
    assert large < 0.4 * small


def test_narrow_features_and_far_tails_are_kept():
    x = np.r_[NORMAL_SAMPLE, 1 + 1e-9 * NORMAL_SAMPLE[:90], -1e6 + NORMAL_SAMPLE[:30]]
    x = x[np.abs(x + 0.5) > 2e-4]
    f = ld.estimate(x)
    assert (f.cdf(1 + 1e-8) - f.cdf(1 - 1e-8)) * x.size == pytest.approx(90, rel=0.15)
    assert (f.cdf(-1e6 + 4) - f.cdf(-1e6 - 4)) * x.size == pytest.approx(30, rel=0.05)


@estimators
def test_missing_values_and_declarations(estimator):
    x = np.r_[NORMAL_SAMPLE[:7], np.inf, NORMAL_SAMPLE[7:], np.nan, -np.inf]
    with pytest.raises(ValueError, match=r"3 missing or infinite values.*x\[7\] = inf"):
        estimator(x)
    f = estimator(x, nan_policy="omit")
    assert (f.n, f.omitted, ld.distance(f, estimator(NORMAL_SAMPLE))) == (SAMPLE_SIZE, 3, 0)
    assert estimator(NORMAL_SAMPLE, atoms=[NORMAL_SAMPLE[5]]).atoms[1] == pytest.approx(
        [1 / SAMPLE_SIZE]
    )
    assert estimator(np.abs(NORMAL_SAMPLE), bounds=(0, None)).cdf(0.0) == 0
    with pytest.raises(ValueError, match="no finite value among its 300,001"):
        estimator(np.full(SAMPLE_SIZE, np.nan), nan_policy="omit")


@estimators
def test_estimate_is_affine_equivariant(estimator):
    grid = np.linspace(-4, 4, 99)
    transformed_cdf = estimator((NORMAL_SAMPLE + 1e3) * 1e-7).cdf((grid + 1e3) * 1e-7)
    np.testing.assert_allclose(transformed_cdf, estimator(NORMAL_SAMPLE).cdf(grid), atol=1e-5)


@pytest.mark.parametrize(
    "estimator", [ld.estimate, ld.kde, ld.histogram, lambda x: ld.histogram(x, 50)]
)
def test_the_sample_is_not_copied(estimator):
    x = np.random.default_rng(0).normal(size=8_000_000).astype(np.float32)
    tracemalloc.start()
    estimator(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.75 * x.nbytes


@pytest.mark.parametrize("name", [name for name in SAMPLES if name != "every magnitude"])
def test_explicit_bins_match_sorted_sample(name):
    x = SAMPLES[name]
    inner = np.quantile(x.astype(float), np.linspace(0, 1, 50), method="lower")
    for bins in 1, 37, np.unique(np.r_[-1e280, inner, 1e280]):
        if name != "constant" or np.ndim(bins):
            f, g = ld.histogram(x, bins), estimate_by_sorting(ld.histogram, x, bins=bins)
            assert ld.distance(f, g) < (1e-4 if f.step else 1e-12)


@pytest.mark.parametrize("name", SAMPLES)
def test_counts_and_weights_between_cuts(name):
    x, rng = SAMPLES[name], np.random.default_rng(2)
    weights = rng.lognormal(size=x.size)
    for size in 0, 1, 300, 30_000:
        cuts = np.sort(rng.choice(x, size)).astype(float)
        bins = cuts.searchsorted(x, "right")
        counts = _core.count_by_bin(x, cuts, 3)
        np.testing.assert_array_equal(counts, np.bincount(bins, minlength=size + 1))
        weight_sums = _core.sum_weights_by_bin(x, weights, cuts, 3)
        for power, sums in enumerate(weight_sums, 1):
            expected = np.bincount(bins, (weights / weights.max()) ** power, size + 1)
            np.testing.assert_allclose(sums, expected, rtol=1e-10, atol=1e-15)
        np.testing.assert_array_equal(
            weight_sums, _core.sum_weights_by_bin(x[::-1], weights[::-1], cuts, 1)
        )


@pytest.mark.parametrize(
    "name", ["normal", "cauchy", "thousandths", "zero-inflated", "capped", "distant modes"]
)
@pytest.mark.parametrize("spread", [0.5, 2])
def test_weighted_estimate_matches_sorted_sample(name, spread, monkeypatch):
    x = SAMPLES[name]
    weights = np.random.default_rng(3).lognormal(sigma=spread, size=x.size) / (1 + (x > 0.3))
    weights[::7] = 0
    f = ld.estimate(x, weights=weights)
    assert ld.distance(f, ld.estimate(x[::-1], weights=weights[::-1], workers=1)) == 0
    monkeypatch.setattr("l1density._samples.preprocess.MAX_SORTED_SIZE", 10 * SAMPLE_SIZE)
    g = ld.estimate(x, weights=weights)
    assert (f.n, f.step) == pytest.approx((g.n, g.step))
    np.testing.assert_allclose(f.atoms, g.atoms, atol=1e-12)
    effective_size = weights.sum() ** 2 / np.square(weights).sum()
    assert ld.distance(f, g) < 3 / np.sqrt(effective_size)


@pytest.mark.parametrize("height", [5, 30, 1e4])
def test_a_narrow_peak_in_the_weights_is_kept(height):
    is_inside = np.abs(NORMAL_SAMPLE - 1.1) < 2.5e-4
    weights = np.where(is_inside, height, 1)
    f = ld.estimate(NORMAL_SAMPLE, weights=weights)
    expected = weights[is_inside].sum() / weights.sum()
    assert f.cdf(1.1003) - f.cdf(1.0997) == pytest.approx(expected, rel=0.15)


@pytest.mark.parametrize("size", [20_000, SAMPLE_SIZE])
def test_heavy_tailed_weights_cause_no_spikes(size):
    errors = []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        x, weights = rng.laplace(size=size), rng.lognormal(sigma=2, size=size)
        f = ld.estimate(x, weights=weights)
        unweighted = ld.estimate(x[: round(f.effective_n)])
        errors.append([ld.distance(each, stats.laplace()) for each in (f, unweighted)])
    weighted, unweighted = np.mean(errors, axis=0)
    assert weighted < 1.5 * unweighted


def test_weights_may_vanish_in_the_tails():
    f = ld.estimate(
        10 * NORMAL_SAMPLE, weights=np.exp(-50 * NORMAL_SAMPLE**2 + NORMAL_SAMPLE**2 / 2)
    )
    assert_valid_density(f)
    assert ld.distance(f, stats.norm()) < 0.015


@pytest.mark.parametrize("size", [1000, SAMPLE_SIZE])
@pytest.mark.parametrize("rare_representation", [0.7 - 0.4, 0.1 + 0.2])
def test_rare_representation_does_not_move_repeated_value(size, rare_representation):
    x = np.r_[NORMAL_SAMPLE[:size], np.full(size // 5, 0.3), rare_representation]
    values, counts = np.unique(x, return_counts=True)
    for f in ld.estimate(x), ld.estimate(values, counts=counts), ld.histogram(x, [-9, 0.3, 9]):
        assert f.atoms[0].tolist() == [0.3]
        assert f.atoms[1] == pytest.approx([(size // 5 + 1) / x.size])
    assert f.cdf(0.3) == pytest.approx(np.mean(x < 0.3 + 1e-15), abs=1e-12)

    tenths = np.r_[np.repeat([0.1, 0.2, 0.3, 0.4], size), rare_representation]
    f = ld.histogram(tenths, [0.1, 0.2, 0.3, 0.4, 0.5])
    assert f.coefficients.ravel() == pytest.approx([2.5] * 4, rel=1e-3)


def test_folds_vary_as_multinomial_counts_do():
    trials = np.repeat([1, 2, 30], 40_000)
    fold_counts = _sample_fold_counts(trials, 5, np.random.default_rng(0))
    np.testing.assert_allclose(fold_counts.sum(axis=0), trials)
    for count in 1, 2, 30:
        expected = count * (np.eye(5) / 5 - 1 / 25)
        np.testing.assert_allclose(
            np.cov(fold_counts[:, trials == count]), expected, atol=0.006 * count
        )


@pytest.mark.parametrize("name", ["cauchy", "distant modes", "far outlier"])
@pytest.mark.parametrize("width", [2.0**-18, 2.0**-10])
def test_cell_means_match_reference(name, width):
    x, empty = np.tile(SAMPLES[name], 4), np.empty(0)
    means, counts, other_values = _core.compute_cell_means(x, 0, width, 0, empty, empty, 3)
    is_averaged = ~np.isin(x, other_values)
    assert is_averaged[np.abs(x) < 6e7 * width].all()
    _, cell, expected = np.unique(x[is_averaged] // width, return_inverse=True, return_counts=True)
    np.testing.assert_array_equal(counts, expected)
    np.testing.assert_allclose(
        means, np.bincount(cell, x[is_averaged]) / expected, atol=1e-7 * width
    )
    np.testing.assert_array_equal(
        means, _core.compute_cell_means(x[::-1], 0, width, 0, empty, empty, 1)[0]
    )


@pytest.mark.parametrize(
    ("size", "width"), [(20_000, 0.01), (20_000, 1), (SAMPLE_SIZE, 0.1), (SAMPLE_SIZE, 3)]
)
def test_dense_run_of_timestamps_is_not_an_atom(size, width):
    rng = np.random.default_rng(0)
    x = 1.7e9 + np.r_[rng.normal(0, width, size), rng.uniform(-1e5, 1e5, size)]
    parts = stats.norm(1.7e9, width), stats.uniform(1.7e9 - 1e5, 2e5)
    f = ld.estimate(x)
    assert f.atoms[0].size == 0
    assert ld.distance(f, ld.Density.mixture(parts, [1, 1])) < 5 / np.sqrt(size)


@pytest.mark.parametrize("size", [3000, SAMPLE_SIZE])
def test_explicit_edges_match_numpy_despite_float_noise(size):
    rng = np.random.default_rng(0)
    start = rng.integers(0, 1000, size)
    tenths = (start + rng.poisson(5, size)) / 10 - start / 10
    burst = 1.7e9 + np.r_[NORMAL_SAMPLE[:size] / 100, 1e4 * NORMAL_SAMPLE[:size]]
    for x, edges in (tenths, np.arange(30) / 10), (burst, 1.7e9 + np.r_[-1e5, -0.01, 0, 0.01, 1e5]):
        f = ld.histogram(x, edges, atoms=None)
        counts = f.coefficients[:, 0] * np.diff(edges) * x.size
        np.testing.assert_allclose(counts, np.histogram(x, edges)[0], atol=1e-6)


@pytest.mark.parametrize("other_count", [0, 300, 9000, SAMPLE_SIZE])
def test_representations_of_one_value_are_one_atom(other_count):
    x = np.r_[
        np.repeat([0.3, 0.1 + 0.2, 0.7 - 0.4], max(other_count // 9, 1000)),
        NORMAL_SAMPLE[:other_count],
    ]
    values, masses = ld.estimate(x).atoms
    assert (values.tolist(), masses.tolist()) == ([0.3], [pytest.approx(1 - other_count / x.size)])
    parts = [stats.norm(), ld.Density.from_pmf([0.3], [1])]
    candidates = [stats.norm(), ld.Density.mixture(parts, [other_count, x.size - other_count])]
    assert ld.select(candidates, x).index == 1


@pytest.mark.parametrize("size", [3000, SAMPLE_SIZE])
def test_a_dominant_weight_does_not_flatten_the_estimate(size):
    weights = np.r_[3 * size, np.ones(size - 1)]
    x = np.exp(np.r_[0.1, NORMAL_SAMPLE[1:size]])
    assert 0.6 < ld.estimate(x, weights=weights).ppf(0.5) < 1.7


@pytest.mark.parametrize("size", [3000, SAMPLE_SIZE])
def test_large_weight_keeps_tail_mass(size):
    f = ld.estimate(np.r_[8, NORMAL_SAMPLE[1:size]], weights=np.r_[0.01 * size, np.ones(size - 1)])
    assert f.sf(2.5) == pytest.approx(0.01 + stats.norm.sf(2.5), rel=0.3)
