"""The automatic estimator."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import l1density as ld
from bench.accuracy import robustness
from bench.baselines.plug_in import compute_plug_in_bandwidth, fit_plug_in_kde
from builders import assert_valid_density
from l1density import _core

SAMPLE_SIZE = 2000
NORMAL_SAMPLE = np.random.default_rng(0).normal(size=SAMPLE_SIZE)
FAITHFUL = np.loadtxt(
    Path(__file__).parents[2] / "examples/faithful.csv", delimiter=",", skiprows=1
)


def make_mixture(*components):
    return ld.Density.mixture(
        [density for _, density in components], [weight for weight, _ in components]
    )


def find_local_maxima(f):
    """Return the position of every local maximum, regardless of its prominence."""
    x = np.linspace(f.breaks[:-1], f.breaks[1:], 8, endpoint=False).T.ravel()
    heights = f.pdf(x)
    nonflat_indices = np.flatnonzero(np.abs(np.diff(heights)) > 1e-9 * heights[1:])
    is_rising = np.diff(heights)[nonflat_indices] > 0
    return x[nonflat_indices[1:][is_rising[:-1] & ~is_rising[1:]]]


def compute_max_jump(f):
    """Return the largest discontinuity, as a fraction of the maximum height."""
    return (
        np.abs(f.coefficients[1:, 0] - f.coefficients[:-1].sum(axis=1)).max()
        / f.coefficients[:, 0].max()
    )


@pytest.mark.parametrize(
    ("truth", "leader", "max_error"),
    [
        (stats.norm(), "normal", 0.015),
        (stats.uniform(), "uniform", 0.002),
        (stats.expon(), "exponential", 0.015),
        (stats.laplace(), "log-spline with 1 break", 0.02),
        (stats.cauchy(), "asinh", 0.025),
        (stats.lognorm(2), "log", 0.02),
        (stats.beta(0.5, 0.5), "arcsine", 0.01),
        (stats.beta(0.3, 2), "logit", 0.025),
        (stats.dgamma(0.4), "pole", 0.04),
        (make_mixture((2, stats.norm()), (1, stats.norm(0, 0.1))), "mixture of 2 normals", 0.025),
        (make_mixture(*[(k + 1, stats.norm(3 * k)) for k in range(4)]), "4 equally wide", 0.03),
        (ld.Density.from_histogram([3, 1, 4, 1], [0, 1, 3, 4, 9]), "histogram with 4 bins", 0.025),
    ],
)
def test_each_family_leads_on_its_target_distribution(truth, leader, max_error, rng):
    is_density = isinstance(truth, ld.Density)
    f = ld.estimate(truth.rvs(20_000) if is_density else truth.rvs(20_000, random_state=rng))
    assert leader in f.blend.leader
    assert ld.distance(f, truth) < max_error
    assert sum(f.blend.weights.values()) == pytest.approx(1)


def test_error_is_below_plug_in_kernel_estimate(rng):
    # The optimal bandwidth of a normal distribution is known.
    assert compute_plug_in_bandwidth(rng.normal(size=10**5)) == pytest.approx(1.059 * 0.1, rel=0.03)
    ratios = []
    for truth in stats.gamma(4), stats.t(4), stats.beta(2, 3), stats.halfnorm(), stats.lomax(2):
        true_density = ld.Density.from_scipy(truth)
        samples = truth.rvs((4, SAMPLE_SIZE), random_state=rng)
        errors, baseline_errors = (
            [ld.distance(fit(x), true_density) for x in samples]
            for fit in (ld.estimate, fit_plug_in_kde)
        )
        ratios.append(sum(baseline_errors) / sum(errors))
    assert min(ratios) > 1
    assert stats.gmean(ratios) > 1.8


@pytest.mark.parametrize(
    "x", [NORMAL_SAMPLE, NORMAL_SAMPLE.round(1), np.exp(NORMAL_SAMPLE / 2), NORMAL_SAMPLE[:200]]
)
def test_smooth_distribution_gives_smooth_estimate(x):
    f = ld.estimate(x)
    assert find_local_maxima(f).size == 1
    assert compute_max_jump(f) < 0.02


def test_discontinuities_are_preserved():
    truth = make_mixture((3, stats.norm()), (1, stats.uniform(0.5, 1)))
    f = ld.estimate(truth.rvs(50_000, 0))
    for x in 0.49, 0.51, 1.49, 1.51:
        assert f.pdf(x) == pytest.approx(truth.pdf(x), rel=0.15)


def test_old_faithful_modes_are_found():
    eruptions, waiting = map(ld.estimate, FAITHFUL.T)
    assert find_local_maxima(eruptions) == pytest.approx([1.95, 4.4], abs=0.1)
    assert eruptions.cdf(3) == pytest.approx(0.36, abs=0.01)
    assert find_local_maxima(waiting) == pytest.approx([53, 80], abs=1.5)


@pytest.mark.parametrize("outliers", [[1e12], [12], [-1e280, 50, 1e5]])
def test_outliers_do_not_affect_other_observations(outliers):
    expected, f = ld.estimate(NORMAL_SAMPLE), ld.estimate(np.r_[NORMAL_SAMPLE, outliers])
    assert ld.distance(f, expected) < 0.02
    assert f.blend.leader == expected.blend.leader


def test_distant_clusters_are_fitted_separately(rng):
    x = np.r_[
        NORMAL_SAMPLE, 1e4 + rng.exponential(size=SAMPLE_SIZE), 2e4 + 1e-3 * rng.random(SAMPLE_SIZE)
    ]
    f = ld.estimate(x)
    truth = make_mixture((1, stats.norm()), (1, stats.expon(1e4)), (1, stats.uniform(2e4, 1e-3)))
    assert (f.blend.clusters, ld.distance(f, truth) < 0.04) == (3, True)
    assert f.cdf(9900.0) - f.cdf(100.0) < 1e-6


def test_clusters_are_invariant_to_weight_scale(rng):
    x, weights = (
        rng.normal(size=5000) + 1e3 * rng.integers(50, size=5000),
        rng.lognormal(0, 1, 5000),
    )
    f = ld.estimate(x, weights=weights)
    assert (f.blend.clusters, ld.distance(f, ld.estimate(x, weights=weights * 1000))) == (50, 0)
    assert ld.distance(f, make_mixture(*[(1, stats.norm(1e3 * k)) for k in range(50)])) < 0.35


def test_new_observations_have_positive_density(rng):
    for distribution in stats.uniform(), stats.expon(), stats.t(3):
        x = distribution.rvs(200, random_state=rng)
        f = ld.estimate(x)
        assert np.isfinite(f.logpdf(distribution.rvs(5000, random_state=rng))).all()
    f = ld.estimate(rng.random(1000))
    assert f.sf(1.01) == pytest.approx(0.02 / 1000, rel=0.3)
    assert f.var() == pytest.approx(1 / 12, rel=0.03)


def test_narrow_peak_is_preserved(rng):
    x = np.r_[rng.normal(size=50_000), 1 + 1e-7 * rng.normal(size=40)]
    f = ld.estimate(x)
    assert f.cdf(1 + 1e-6) - f.cdf(1 - 1e-6) == pytest.approx(40 / x.size, rel=0.2)


def test_point_masses_among_rounded_values_preserve_bin_masses(rng):
    # Heaps of unequal relative height are not a mixed step.
    heaps = np.repeat([-2, -1, 0, 1, 2], [3000, 4000, 7000, 9000, 1500])
    x = np.r_[heaps, rng.normal(size=35_000).round(1)]
    f = ld.estimate(x)
    edges = np.arange(-30.5, 31) / 10
    assert {-2, -1, 0, 1, 2} <= set(f.atoms[0]) <= set(range(-4, 5))
    assert f.pdf(0.0) == 0
    assert "normal" in ld.estimate(x, atoms=range(-4, 5)).blend.leader
    np.testing.assert_allclose(
        np.diff(f.cdf(edges)), np.histogram(x, edges)[0] / x.size, atol=0.002
    )


def test_copies_count_as_one_observation(rng):
    f = ld.estimate(np.repeat(NORMAL_SAMPLE[:500], 4))
    assert (f.blend.copies, f.blend.excess) == (4, None)
    assert ld.distance(f, ld.estimate(NORMAL_SAMPLE[:500])) < 0.02
    assert ld.estimate(np.repeat(NORMAL_SAMPLE[:500], 4), copies=1).blend.copies == 1
    # On a fine lattice, the counts are overdispersed relative to any smooth density.
    values = np.arange(-3000, 3001)
    counts = rng.poisson(1e5 * stats.norm(0, 1000).pdf(values) * rng.gamma(4, 1 / 4, values.size))
    f = ld.estimate(values, counts=counts)
    assert (f.blend.copies > 4, ld.distance(f, stats.norm(0, 1000)) < 0.03) == (True, True)
    assert ld.estimate(np.round(1000 * rng.normal(size=100_000))).blend.copies == 1


def test_error_bound_holds_and_is_informative():
    """The true density is a candidate, so opt is 0 and the bound equals the excess."""
    truth = make_mixture((3, stats.gamma(3)), (1, stats.norm(6, 0.3)))
    for size, max_error in (200, 1), (5000, 0.4):
        for seed in range(20):
            f = ld.estimate(truth.rvs(size, seed), candidates=[truth])
            assert ld.distance(f, truth) <= f.blend.excess < max_error
    assert "3 times the best candidate's" in " ".join(f.summary().split())
    assert "uninformative" in ld.estimate([1.0, 2.0]).summary()


def test_screen_rejects_misspecified_candidate():
    f = ld.estimate(NORMAL_SAMPLE, candidates={"shifted": stats.norm(1)})
    assert f.blend.screened_out == ("your candidate 'shifted'",)
    assert f.blend.held_out == pytest.approx(SAMPLE_SIZE / 5, rel=0.15)
    assert ld.distance(f, ld.estimate(NORMAL_SAMPLE)) < 1e-12


def test_accurate_user_candidate_has_largest_weight(rng):
    truth = stats.trapezoid(0.2, 0.5)
    x = truth.rvs(SAMPLE_SIZE, random_state=rng)
    f = ld.estimate(x, candidates=[stats.norm(), truth])
    assert (f.blend.leader, ld.distance(f, truth) < 0.005) == ("your candidate 1", True)
    f = ld.estimate(
        stats.gamma(3).rvs(SAMPLE_SIZE, random_state=rng), candidates={"gamma": stats.gamma}
    )
    assert f.blend.leader == "your candidate 'gamma'"


def test_fitting_function_is_tested_on_held_out_values():
    received_samples = []

    def fit_narrow_kernel(x):
        received_samples.append(x)
        return ld.kde(x, 0.01)

    f = ld.estimate(NORMAL_SAMPLE, candidates=[fit_narrow_kernel])
    training, full_sample = received_samples
    np.testing.assert_array_equal(full_sample, np.sort(NORMAL_SAMPLE))
    assert (np.isin(training, NORMAL_SAMPLE).all(), training.size) == (
        True,
        SAMPLE_SIZE - f.blend.held_out,
    )
    assert f.blend.weights["your candidate 0"] == 0


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"candidates": stats.norm()}, TypeError, "list or a mapping"),
        ({"candidates": [stats.poisson(3)]}, ValueError, "candidate 0 has point masses"),
        (
            {"candidates": {"far": stats.uniform(50)}, "bounds": (-9, 9)},
            ValueError,
            "'far' has no mass",
        ),
        ({"candidates": ["gamma"]}, TypeError, "candidate 0 cannot be used"),
        ({"copies": 0.5}, ValueError, "but is 0.5"),
        ({"seed": -1}, ValueError, "seed"),
    ],
)
def test_invalid_arguments_raise(options, error, message):
    for sample in NORMAL_SAMPLE, [1.0] * 50:  # The second has only a point mass.
        with pytest.raises(error, match=message):
            ld.estimate(sample, **options)


def test_screen_passes_discrepancies_within_sampling_noise():
    discrepancies = np.array([0.49, 0.2, 0.51])
    assert _core.screen_candidates(discrepancies, 100) == [True, True, False]
    assert _core.screen_candidates(discrepancies, 400) == [False, True, False]
    with pytest.raises(ValueError, match="held_out_count = 0"):
        _core.screen_candidates(discrepancies, 0)


def test_random_samples_satisfy_invariants():
    assert [
        (seed, fault) for seed in range(1, 240) for fault in robustness.find_violations(seed)
    ] == []


def test_pickle_round_trip_preserves_estimate():
    f = ld.estimate(np.r_[NORMAL_SAMPLE, np.zeros(99)], bounds=(-9, None))
    g = pickle.loads(pickle.dumps(f))
    assert (ld.distance(f, g), g.summary(), g.blend) == (0, f.summary(), f.blend)


def test_result_is_bitwise_equal_across_instruction_sets_and_threads(rng):
    samples = [rng.gamma(2, size=SAMPLE_SIZE), rng.standard_t(2, size=200_001)]
    coefficient_bytes, initial_instruction_set = set(), ld.instruction_set()
    try:
        for name, workers in zip(ld.instruction_sets(), (1, 2, 5), strict=False):
            ld.set_instruction_set(name)
            estimates = [ld.estimate(x, workers=workers) for x in samples]
            coefficient_bytes.add(b"".join(f.coefficients.tobytes() for f in estimates))
    finally:
        ld.set_instruction_set(initial_instruction_set)
    assert len(coefficient_bytes) == 1
    assert_valid_density(estimates[1])
