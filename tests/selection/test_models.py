"""Black-box models as candidates."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.mixture import GaussianMixture
from sklearn.neighbors import KernelDensity

import l1density as ld
import reference


def make_correlated_normal(rho, shift=0.0):
    return stats.multivariate_normal([shift, 0], [[1, rho], [rho, 1]])


def sample_two_clusters(rng, n):
    return rng.normal(size=(n, 2)) + 4 * rng.integers(2, size=(n, 1))


@pytest.mark.parametrize("method", list(reference.RULES))
def test_each_rule_finds_the_true_normal(rng, method):
    candidates = {rho: make_correlated_normal(rho) for rho in (-0.6, 0, 0.6, 0.9)}
    result = ld.select(candidates, candidates[0.6].rvs(3000, rng), method=method)
    assert (result.name, result.best, result.fits) == (0.6, candidates[0.6], True)
    assert -0.6 in result.ruled_out


def test_scipy_and_scikit_learn_models_mix(rng):
    training, x = sample_two_clusters(rng, 400), sample_two_clusters(rng, 1500)
    models = {
        "normal": stats.multivariate_normal(training.mean(axis=0), np.cov(training.T)),
        "kde": stats.gaussian_kde(training.T, 1),
        "narrow": KernelDensity(bandwidth=0.02).fit(training),
        "mixture": GaussianMixture(2, init_params="k-means++").fit(training),
    }
    result, permuted_result = ld.select(models, x), ld.select(models, rng.permutation(x))
    assert (result.name, result.fits) == ("mixture", True)
    assert result.ruled_out == ["normal", "kde", "narrow"]
    assert permuted_result.lower_bounds.tolist() == result.lower_bounds.tolist()
    assert ld.select(models, x, seed=1).lower_bounds.tolist() != result.lower_bounds.tolist()
    assert models["mixture"].random_state is None
    assert ld.select([models["normal"]], x).fits is False


def test_slack_includes_monte_carlo_error(rng):
    candidates = [make_correlated_normal(0), make_correlated_normal(0, shift=1)]
    x, distance = candidates[0].rvs(50_000, rng), 4 * stats.norm.cdf(0.5) - 2
    for draws in 100, 100_000:
        result = ld.select(candidates, x, draws=draws)
        sample_slack = np.sqrt(2 * np.log(2 / 0.0125) / 50_000)
        draw_slack = np.sqrt(2 * np.log(4 / 0.0125) / draws)
        assert result.slack == pytest.approx(sample_slack + 2 * draw_slack)
    assert result.lower_bounds[1] + result.slack == pytest.approx(distance, abs=0.015)


@pytest.mark.parametrize("digits", [9, 0])
def test_truth_is_rarely_ruled_out(rng, digits):
    candidates = [make_correlated_normal(rho) for rho in (0, 0.2, 0.4)]
    false_rejection_count = 0
    for seed in range(100):
        x = candidates[1].rvs(1000, rng).round(digits)
        result = ld.select(candidates, x, draws=2000, seed=seed, delta=0.1)
        false_rejection_count += 1 in result.ruled_out or not result.fits
    assert false_rejection_count <= 10
    assert (result.guarantee is None) == (digits == 0) == ("No upper bound" in result.summary())


def test_coarse_rounding_compares_the_masses_of_cells(rng):
    candidates = [stats.multivariate_normal(0.2, 0.2**2), stats.multivariate_normal(0.45, 0.1**2)]
    x = rng.normal(0.45, 0.1, 5000).round()
    for pair in candidates, [stats.norm(0.2, 0.2), candidates[1]]:
        result = ld.select(pair, x)
        assert (result.index, result.fits, result.ruled_out, result.tied) == (1, True, [0], [])
    points = make_correlated_normal(0.5).rvs(2000, rng)
    points[:, 1] = points[:, 1].round()
    result = ld.select(
        [make_correlated_normal(0), make_correlated_normal(0.5)], points, step=(0, "auto")
    )
    assert (result.index, result.fits, result.step) == (1, True, (0, 1))


def test_column_names_must_match_model_features(rng):
    frame = pd.DataFrame(rng.normal([0, 5], size=(400, 2)), columns=["a", "b"])
    model = GaussianMixture().fit(frame[:200])
    assert ld.select([model], frame[200:]).fits
    with pytest.raises(ValueError, match=r"columns \['b', 'a'\], but a model"):
        ld.select([model], frame[["b", "a"]])


def test_far_outlier_and_a_model_that_cannot_sample(rng):
    x = rng.normal(size=(400, 1))
    candidates = [KernelDensity(kernel="epanechnikov").fit(x), stats.gaussian_kde(x[:200].T)]
    result = ld.select(candidates, np.r_[x[200:], [[1e200]]])
    assert (result.index, result.fits) == (1, True)
    assert "NotImplementedError" in result.skipped[0]


def test_wrong_correlation_with_correct_marginals_does_not_fit(rng):
    assert (
        ld.select([make_correlated_normal(0.95)], make_correlated_normal(0).rvs(2000, rng)).fits
        is False
    )


def test_one_dimension_mixes_with_densities_and_atoms(rng):
    inflated = ld.Density.mixture([ld.Density.from_pmf([0], [1]), stats.norm()], [1, 1])
    candidates = [
        stats.gaussian_kde(rng.gamma(2, size=300)),
        stats.norm(),
        stats.poisson(2),
        inflated,
    ]
    samples = rng.gamma(2, size=999), rng.normal(size=999), rng.poisson(2, 999), inflated.rvs(999)
    assert [ld.select(candidates, x).index for x in samples] == [0, 1, 2, 3]
    batch_result = ld.Family(candidates, draws=2000).select_many(samples[:2])
    assert (batch_result.indices.tolist(), batch_result.fits.tolist(), batch_result[1].tests) == (
        [0, 1],
        [True, True],
        3,
    )


def test_discrete_models_counts_and_missing_rows(rng):
    candidates = [stats.multinomial(5, p) for p in ([0.2, 0.3, 0.5], [0.3, 0.3, 0.4])]
    x = candidates[1].rvs(2000, rng)
    points, counts = np.unique(x, axis=0, return_counts=True)
    result = ld.select(candidates, np.r_[x, [[1, np.nan, 1]]], nan_policy="omit")
    assert (result.index, result.fits, result.n) == (1, True, 2000)
    assert ld.select(candidates, points, counts=counts).lower_bounds.tolist() == [
        *result.lower_bounds
    ]


def test_invalid_model_is_skipped(rng):
    candidates = {
        "unfitted": GaussianMixture(),
        "nan": make_correlated_normal(0, np.nan),
        "good": make_correlated_normal(0),
    }
    result = ld.select(candidates, rng.normal(size=(50, 2)))
    assert result.name == "good"
    assert "not fitted" in result.skipped["unfitted"]
    assert "gave nan" in result.skipped["nan"]


def test_invalid_input_is_rejected():
    class Unseeded:
        def pdf(self, points): ...
        def sample(self, count): ...

    with pytest.raises(ValueError, match=r"a row of 2 .* its rows have 50"):
        ld.select([make_correlated_normal(0)], np.zeros((2, 50)))
    with pytest.raises(ValueError, match=r"dimensions, but have \[1, 2\]"):
        ld.select([make_correlated_normal(0), stats.norm()], [0])
    with pytest.raises(TypeError, match="cannot be seeded"):
        ld.select([Unseeded()], [0])
