"""The estimators on rounded, heaped, repeated, shifted and very small samples."""

import datetime
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import l1density as ld
from builders import assert_valid_density

RNG = np.random.default_rng(0)
SAMPLE_SIZE = 2000
NORMAL_SAMPLE = RNG.normal(size=SAMPLE_SIZE)
NORMAL = ld.Density.from_scipy(stats.norm())
ERUPTIONS = np.loadtxt(
    Path(__file__).parents[2] / "examples/faithful.csv", delimiter=",", skiprows=1, usecols=0
)

ROUNDED = {
    "tenths": (NORMAL_SAMPLE.round(1), 0.1),
    "counts": (RNG.poisson(3, SAMPLE_SIZE), 1),
    "rare counts": (RNG.poisson(0.1, SAMPLE_SIZE), 1),
    "knots as miles an hour": (np.round(NORMAL_SAMPLE * 5) * 1.15078, 1.15078),
    "float32": (NORMAL_SAMPLE.round(1).astype(np.float32), 0.1),
    "shifted": (NORMAL_SAMPLE.round(1) + 1e9 + 0.037, 0.1),
    "tiny": (NORMAL_SAMPLE.round(1) * 1e-9, 1e-10),
    "sparse": (NORMAL_SAMPLE.round(4), 1e-4),
    "differences": ((100 + NORMAL_SAMPLE).round(1) - (100 + NORMAL_SAMPLE[::-1]).round(1), 0.1),
    "seconds as minutes": (ERUPTIONS, 1 / 60),
    "seconds as hundredths": ((np.round(NORMAL_SAMPLE * 40 + 200) / 60).round(2), 1 / 60),
    "a few imputed": (
        np.where(RNG.random(SAMPLE_SIZE) < 0.03, NORMAL_SAMPLE, NORMAL_SAMPLE.round(1)),
        0.1,
    ),
    "float32 differences": (
        np.subtract(*RNG.normal(1000, 1, (2, SAMPLE_SIZE)).round(1).astype("f4")),
        0.1,
    ),
    "two sources": (np.r_[NORMAL_SAMPLE[:200].round(2), NORMAL_SAMPLE[200:].round(1)], 0.1),
    "many unrounded values": (np.r_[RNG.normal(size=4000), RNG.normal(size=196_000).round(1)], 0.1),
    "fahrenheit by way of celsius": (
        ((np.round(55 + 15 * NORMAL_SAMPLE) - 32) / 1.8).round(1) * 1.8 + 32,
        1,
    ),
    "an outlier": (np.r_[NORMAL_SAMPLE.round(1), 1e12, -77.777], 0.1),
}

EDGE_CASES = {
    "zero-inflated": np.where(RNG.random(SAMPLE_SIZE) < 0.7, 0, RNG.gamma(2, size=SAMPLE_SIZE)),
    "capped": np.minimum(NORMAL_SAMPLE, 1),
    "heaped": np.where(RNG.random(SAMPLE_SIZE) < 0.3, NORMAL_SAMPLE.round(), NORMAL_SAMPLE),
    "cauchy": RNG.standard_cauchy(SAMPLE_SIZE),
    "distant modes": NORMAL_SAMPLE + 1e4 * (np.arange(SAMPLE_SIZE) % 2),
    "every magnitude": np.sign(NORMAL_SAMPLE) * 10.0 ** RNG.uniform(-320, 270, SAMPLE_SIZE),
    "tiny": RNG.integers(1, 99, SAMPLE_SIZE) * 1e-275,
    "at the last bits": NORMAL_SAMPLE + 1e15,
    "one": [2.0**53],
    "two": [1.0, 2.0],
    "three with a tie": [1.0, 1.0, 2.0],
    "two values": RNG.random(SAMPLE_SIZE) < 0.3,
    "atom and one": np.r_[np.zeros(99), 1.5],
}

estimators = pytest.mark.parametrize("estimator", [ld.estimate, ld.kde, ld.histogram])
ONE_SPLIT = [partial(ld.kde, folds=1), partial(ld.histogram, folds=1)]
all_estimators = pytest.mark.parametrize(
    "estimator", [ld.estimate, ld.kde, ld.histogram, *ONE_SPLIT]
)


@pytest.mark.parametrize("name", ROUNDED)
def test_step_is_detected(name):
    x, step = ROUNDED[name]
    f = ld.kde(x)
    assert f.step == pytest.approx(step, rel=2e-4, abs=0)
    assert f.atoms[0].size == 0


@estimators
def test_evenly_spaced_narrow_modes_are_not_rounding(estimator, rng):
    x = NORMAL_SAMPLE + 100 * rng.integers(5, size=SAMPLE_SIZE)
    nights = 86400 * rng.integers(30, size=3000) + rng.integers(600, size=3000)
    for sample, step, empty in (x.round(2), 0.01, 50), (np.float32(x), None, 50), (nights, 1, 4e4):
        f = estimator(sample)
        assert f.step == step or (step is None and f.step < 1e-4)
        assert f.cdf(1.5 * empty) - f.cdf(0.5 * empty) < 1e-4


@estimators
def test_values_off_declared_step_are_not_moved(estimator):
    for x in NORMAL_SAMPLE, NORMAL_SAMPLE.round(1):
        assert estimator(x, step=5).mean() == pytest.approx(
            0, abs=1 if estimator is ld.histogram else 0.1
        )


def test_missing_row_may_have_missing_weight():
    f = ld.kde([1, 2, np.nan, 4], weights=[1, 2, np.nan, 1], nan_policy="omit")
    assert (f.n, f.omitted) == (3, 1)
    with pytest.raises(ValueError, match=r"weights\[1\] = nan"):
        ld.kde([1, 2, 3], weights=[1, np.nan, 1], nan_policy="omit")


def test_single_tie_gives_no_step_or_atom(rng):
    for size in [3, 4, 5, 8, 20, 200] * 40:
        x = rng.normal(size=size)
        f = ld.kde(np.r_[x, x[0]], 1)
        assert (f.step, f.atoms[0].size) == (0, 0)


@all_estimators
def test_rounding_adds_little_error(estimator):
    def compute_mean_error(x):
        return np.mean([ld.distance(estimator(x, seed=k), NORMAL) for k in range(8)])

    assert compute_mean_error(NORMAL_SAMPLE.round(1)) < compute_mean_error(NORMAL_SAMPLE) + 0.03


@estimators
@pytest.mark.parametrize(
    "x",
    [
        np.repeat(NORMAL_SAMPLE[:500], 4),
        np.repeat(NORMAL_SAMPLE[:500].round(3), 4),
        RNG.choice(NORMAL_SAMPLE, SAMPLE_SIZE),
        NORMAL_SAMPLE.round(1),
    ],
)
def test_ties_do_not_select_minimum_width(estimator, x):
    for step in "auto", 0:
        assert ld.distance(estimator(x, step=step), NORMAL) < 0.25


def test_a_declared_step_spreads_each_value_over_its_cell():
    f = ld.histogram([10, 10, 30, 30], width=20, step=20)
    assert (f.step, f.support()) == (20, (0, 40))


def test_old_faithful_has_two_modes():
    x = np.linspace(1, 6, 501)
    heights = ld.kde(ERUPTIONS).pdf(x)
    assert x[heights[x < 3].argmax()] == pytest.approx(1.95, abs=0.07)
    assert x[heights.argmax()] == pytest.approx(4.4, abs=0.07)
    assert heights[x == 3] < 0.1
    assert ld.kde(ERUPTIONS).cdf(3) == pytest.approx(0.36, abs=0.01)


@estimators
def test_frequent_values_become_atoms(estimator):
    for x, expected in [
        (EDGE_CASES["zero-inflated"], [0]),
        (EDGE_CASES["zero-inflated"].round(1), [0]),
        (EDGE_CASES["capped"], [1]),
        (
            np.where(
                np.abs(NORMAL_SAMPLE - NORMAL_SAMPLE.round()) < 0.15 + 0.1 * NORMAL_SAMPLE,
                NORMAL_SAMPLE.round(),
                NORMAL_SAMPLE,
            ).clip(-1, 2),
            [-1, 0, 1, 2],
        ),
        (np.full(99, 0.1), [0.1]),
        (np.array([2.0**53]), [2.0**53]),
    ]:
        values, masses = estimator(x).atoms
        assert values.tolist() == expected
        assert masses == pytest.approx([np.mean(x == value) for value in expected])


def test_an_imputed_mean_is_an_atom_among_rounded_values(rng):
    x = rng.gamma(2, size=SAMPLE_SIZE).round(1)
    x[:200] = 2.0239
    f = ld.kde(x)
    assert (f.step, f.atoms[0].tolist(), f.atoms[1]) == (0.1, [2.0239], pytest.approx([0.1]))


@estimators
def test_a_few_coarse_cells_keep_their_mass(estimator, rng):
    for x in rng.poisson(0.1, 100_000), np.tile(np.arange(10), 1000):
        fractions = np.bincount(x) / x.size
        cells = np.diff(estimator(x).cdf(np.arange(fractions.size + 1) - 0.5))
        np.testing.assert_allclose(cells, fractions, atol=0.01)


def test_float_noise_is_merged():
    values, masses = ld.kde(np.repeat([0.3, 0.1 + 0.2, 1], 50)).atoms
    assert (values.tolist(), masses) == ([0.3, 1], pytest.approx([2 / 3, 1 / 3]))


def test_atoms_can_be_declared_or_disabled():
    for x in NORMAL_SAMPLE.round(1), NORMAL_SAMPLE.round(1).astype(np.float32):
        values, masses = ld.kde(x, atoms=[0.1, 55]).atoms
        assert [*values, *masses] == pytest.approx([0.1, np.mean(NORMAL_SAMPLE.round(1) == 0.1)])
    assert ld.kde(EDGE_CASES["capped"], atoms=None).atoms[0].size == 0


def test_split_with_unexplained_ties_has_no_bound():
    assert ld.kde(NORMAL_SAMPLE.round(1), folds=1).search.slack is not None
    for x in EDGE_CASES["capped"], np.repeat(NORMAL_SAMPLE[:500], 4):
        assert ld.kde(x, folds=1).search.slack is None
    assert "uninformative" in ld.kde([1.0, 2.0]).summary()


@all_estimators
@pytest.mark.parametrize("name", [*EDGE_CASES, *ROUNDED])
def test_every_sample_gives_a_valid_repeatable_estimate(estimator, name):
    x = np.array(EDGE_CASES[name] if name in EDGE_CASES else ROUNDED[name][0])
    before = x.copy()
    f = estimator(x)
    assert_valid_density(f)
    # The automatic estimate has cells between values of very different sizes, and in its tails.
    # A kernel that is reflected at 0 has the breaks of its mirror image too.
    assert f.breaks.size <= (6 if f.kernel and x.min() >= 0 else 3) * x.size + (
        60 if estimator is ld.estimate else 0
    )
    assert f.summary()
    assert ld.distance(f, estimator(x[::-1], workers=1)) == 0
    np.testing.assert_array_equal(x, before)


def test_random_small_samples_give_valid_estimates(rng):
    for _ in range(400):
        x = rng.standard_t(rng.choice([0.3, 1, 30]), rng.integers(1, 40))
        x = rng.choice(x.round(rng.choice([-1, 0, 1, 17])), rng.integers(1, 60))
        x = x * 10.0 ** rng.integers(-30, 30) + rng.choice([0, 0, 1, 1e9])
        folds, kernel = rng.choice([1, 2, 5]), rng.choice(["uniform", "epanechnikov", "gaussian"])
        assert_valid_density(ld.kde(x, folds=folds, kernel=kernel))
        assert_valid_density(ld.histogram(x, folds=folds))
        assert_valid_density(ld.estimate(x))
        options = {
            rng.choice(["counts", "weights"]): rng.integers(1, 10 ** rng.integers(1, 4), x.size),
            "bounds": [(x.min(), None), (None, x.max()), None][rng.integers(3)],
        }
        for estimator in ld.estimate, ld.kde, ld.histogram:
            f = estimator(x, **options)
            assert_valid_density(f)
            assert f.bounds[0] <= f.support()[0] <= f.support()[1] <= f.bounds[1]


@estimators
@pytest.mark.parametrize("x", [NORMAL_SAMPLE, NORMAL_SAMPLE.round(1)])
def test_estimate_is_affine_equivariant(estimator, x):
    grid = np.linspace(-4, 4, 99)
    expected = estimator(x).cdf(grid)
    np.testing.assert_allclose(estimator(x * 1e-9).cdf(grid * 1e-9), expected, atol=1e-4)
    np.testing.assert_allclose(estimator(x + 1e9).cdf(grid + 1e9), expected, atol=1e-4)


@estimators
def test_outlier_adds_little_error(estimator):
    assert (
        ld.distance(estimator(np.r_[NORMAL_SAMPLE, 1e12]), NORMAL)
        < ld.distance(estimator(NORMAL_SAMPLE), NORMAL) + 0.05
    )


@estimators
def test_missing_values_are_counted(estimator):
    x = np.r_[NORMAL_SAMPLE, np.nan, -np.inf]
    with pytest.raises(ValueError, match=r"2 missing or infinite values.*x\[2000\] = nan"):
        estimator(x)
    for form in x, np.ma.masked_equal(np.r_[NORMAL_SAMPLE, 9, 9], 9), [*NORMAL_SAMPLE, None, None]:
        f = estimator(form, nan_policy="omit")
        assert (f.n, f.omitted, ld.distance(f, estimator(NORMAL_SAMPLE))) == (SAMPLE_SIZE, 2, 0)


@all_estimators
@pytest.mark.parametrize(
    "x", [NORMAL_SAMPLE.round(1), EDGE_CASES["zero-inflated"], np.repeat(NORMAL_SAMPLE[:300], 3)]
)
def test_counts_are_the_same_as_repeated_values(estimator, x):
    values, counts = np.unique(x, return_counts=True)
    f = estimator(np.r_[values[::-1], np.nan], counts=np.r_[counts[::-1], 0])
    assert (f.n, ld.distance(f, estimator(x))) == (x.size, 0)


@estimators
def test_huge_counts_are_not_expanded(estimator):
    values = np.arange(-60, 61) / 10
    counts = np.round(1e13 * (stats.norm.cdf(values + 0.05) - stats.norm.cdf(values - 0.05)))
    f = estimator(values, counts=counts)
    assert (f.n, f.step) == (counts.sum(), 0.1)
    np.testing.assert_allclose(f.cdf(values + 0.05), stats.norm.cdf(values + 0.05), atol=5e-4)


@all_estimators
@pytest.mark.parametrize("x", [NORMAL_SAMPLE, NORMAL_SAMPLE.round(1)])
def test_importance_weights(estimator, x):
    weights = np.exp(x / 2)  # They shift the mean of the normal distribution to 0.5.
    f = estimator(x, weights=weights)
    assert ld.distance(f, stats.norm(0.5)) < 0.16
    assert f.effective_n == pytest.approx(weights.sum() ** 2 / (weights @ weights))
    assert ld.distance(f, estimator(np.r_[x, 1e9], weights=np.r_[weights * 1e-70, 0])) < 1e-6
    assert "with probability" not in f.summary()


@estimators
def test_atom_mass_is_its_weight_fraction(estimator):
    x = EDGE_CASES["capped"]
    weights = 1 + (x > 0)
    assert estimator(x, weights=weights).atoms[1] == pytest.approx(
        [weights @ (x == 1) / weights.sum()]
    )


@estimators
@pytest.mark.parametrize("digits", [17, 1])
def test_bounds_keep_the_mass_inside(estimator, digits, rng):
    x = rng.exponential(size=SAMPLE_SIZE).round(digits)
    f = estimator(x, bounds=(0, None))
    assert (f.cdf(0.0), f.bounds) == (0, (0, np.inf))
    assert ld.distance(f, stats.expon()) < (0.13 if estimator is ld.histogram else 0.1)
    g = estimator(rng.random(SAMPLE_SIZE).round(digits), bounds=(0, 1))
    assert 0 <= g.support()[0] < g.support()[1] <= 1
    assert ld.distance(g, stats.uniform()) < 0.11


def test_a_kernel_is_reflected_at_a_bound():
    x, grid = np.array([0.1, 0.35, 0.8, 0.95]), np.linspace(0, 1, 41)
    plain = ld.kde(x, 0.2, kernel="epanechnikov", tol=0)
    f = ld.kde(x, 0.2, kernel="epanechnikov", tol=0, bounds=(0, 1))
    np.testing.assert_allclose(
        f.pdf(grid), plain.pdf(grid) + plain.pdf(-grid) + plain.pdf(2 - grid)
    )


def test_a_float32_on_a_bound_does_not_violate_it():
    assert ld.estimate(np.float32([0, 0.03, 0.1]), bounds=(0, 0.1)).support()[1] < 0.1000001


@estimators
def test_timestamps_are_seconds_since_the_epoch(estimator, rng):
    start, seconds = np.datetime64("2020-01-01", "s"), rng.integers(10**7, size=SAMPLE_SIZE)
    expected = estimator(1577836800.0 + seconds)
    times = start + seconds.astype("m8[s]")
    for form in times, times.astype("datetime64[ns]"), times.tolist():
        f = estimator(form)
        assert (f.time_kind, ld.distance(f, expected)) == ("timestamps", 0)
    for march in np.datetime64("2020-03"), datetime.date(2020, 3, 1), datetime.datetime(2020, 3, 1):
        assert f.cdf(march) == f.cdf(1583020800.0)
    assert "timestamps, as seconds since 1970" in f.summary()
    with pytest.raises(ValueError, match="1 missing"):
        estimator(np.r_[times, np.datetime64("NaT", "s")])
    assert estimator(times, bounds=(start, None)).cdf(start) == 0


def test_durations_and_dates():
    minutes = (NORMAL_SAMPLE * 10 + 60).round().astype("timedelta64[m]")
    f = ld.kde(minutes, np.timedelta64(2, "m"))
    assert (f.time_kind, f.step, f.bandwidth) == ("durations", 60, 120)
    days = np.datetime64("2020-06-01") + np.r_[
        (NORMAL_SAMPLE * 30).astype(int), np.full(900, 7)
    ].astype("m8[D]")
    f = ld.estimate(days)
    assert (f.step, "% at 2020-06-08" in f.summary()) == (86400, True)


def test_significant_figures_are_uneven_steps(rng):
    x = rng.lognormal(0, 1.5, 50_000)
    unit = 10 ** np.floor(np.log10(x) - 1)
    for estimator in ld.estimate, ld.kde:
        f = estimator(np.round(x / unit) * unit)
        assert (f.has_uneven_steps, f.atoms[0].size) == (True, 0)
        error = ld.distance(f, stats.lognorm(1.5))
        assert error < ld.distance(estimator(x), stats.lognorm(1.5)) + 0.015
    assert not ld.estimate(np.round(x / unit) * unit, step=0).has_uneven_steps
    assert not any(
        ld.kde(x).has_uneven_steps
        for x in (
            NORMAL_SAMPLE.round(1),
            NORMAL_SAMPLE.round(4),
            RNG.choice(NORMAL_SAMPLE, SAMPLE_SIZE),
        )
    )


@estimators
def test_recurring_irregular_values_are_atoms(estimator, rng):
    x = rng.choice(rng.normal(size=40), 5000)
    assert ld.distance(estimator(x), ld.Density.from_pmf(x, np.ones(x.size))) < 1e-12
    assert estimator(x, atoms=None).atoms[0].size == 0


@estimators
@pytest.mark.parametrize(
    ("x", "options", "error", "message"),
    [
        ([], {}, ValueError, "x is empty"),
        ([np.nan], {"nan_policy": "omit"}, ValueError, "no finite value"),
        (np.ones((3, 2)), {}, ValueError, r"shape \(3, 2\)"),
        ([0, 1.7e308], {}, ValueError, "holds 1.7e\\+308"),
        (["1", "2"], {}, TypeError, "real numbers"),
        (np.array([1, "a"], dtype=object), {}, TypeError, "holds 'a'"),
        ([1, 2], {"bounds": (1.5, None)}, ValueError, "from 1.5 to inf, but x holds 1"),
        ([1, 2], {"bounds": (3, 0)}, ValueError, "must increase"),
        ([1, 2], {"bounds": 0}, TypeError, "must be a pair"),
        ([1, 2], {"weights": [1, -1]}, ValueError, r"weights\[1\] = -1"),
        ([1, 2], {"counts": [1, 0.5]}, ValueError, "whole numbers"),
        ([10**400, 1], {}, ValueError, "too large"),
        ([1, 2], {"atoms": False}, TypeError, "but is False"),
        ([1, 2], {"step": -1}, ValueError, "but is -1"),
        ([1, 2], {"atoms": [np.nan]}, ValueError, "holds nan"),
        ([1, 2], {"nan_policy": "skip"}, ValueError, "but is 'skip'"),
    ],
)
def test_invalid_samples_are_rejected(estimator, x, options, error, message):
    with pytest.raises(error, match=message):
        estimator(x, **options)
