"""SciPy, scikit-learn and progress reports."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import l1density as ld
from builders import make_arbitrary_density
from l1density.sklearn import DensityEstimator


def test_to_scipy_matches_a_known_distribution():
    converted, expected = (
        ld.Density.from_points([0, 1, 4], [0, 1, 0]).to_scipy(),
        stats.triang(0.25, 0, 4),
    )
    x = np.linspace(-1, 5, 25)
    for name in "pdf", "cdf", "sf", "logcdf":
        np.testing.assert_allclose(
            getattr(converted, name)(x), getattr(expected, name)(x), atol=1e-14
        )
    np.testing.assert_allclose(converted.stats("mvsk"), expected.stats("mvsk"))
    np.testing.assert_allclose(converted.interval(0.9), expected.interval(0.9))
    assert converted.moment(5) == pytest.approx(expected.moment(5))
    assert converted.entropy() == pytest.approx(expected.entropy(), abs=1e-5)
    options = {"lb": 0.5, "ub": 2, "conditional": True}
    assert converted.expect(np.sin, **options) == pytest.approx(expected.expect(np.sin, **options))
    assert stats.kstest(converted.rvs(2000, random_state=0), expected.cdf).pvalue > 0.01


def test_to_scipy_keeps_atoms_and_round_trips_exactly(rng):
    for f in (make_arbitrary_density(rng) for _ in range(40)):
        distribution = pickle.loads(pickle.dumps(f.to_scipy()))
        x = np.r_[f.atoms[0], f.support(), rng.normal(size=5)]
        np.testing.assert_allclose(distribution.cdf(x), f.cdf(x), atol=1e-14)
        assert distribution.expect() == pytest.approx(f.mean()) == distribution.mean()
        assert ld.distance(f, distribution) < 1e-15


def test_a_search_finds_the_best_bandwidth_despite_an_outlier(rng):
    X = np.r_[rng.normal(size=(1000, 1)), [[1e6]]]
    search = GridSearchCV(DensityEstimator("kde"), {"bandwidth": [0.005, 0.25, 3]}).fit(X)
    assert search.best_params_ == {"bandwidth": 0.25}
    assert np.isfinite(search.cv_results_["mean_test_score"]).all()


def test_a_pipeline_scores_near_the_true_log_density(rng):
    frame = pd.DataFrame(rng.normal(size=(5000, 1)) * [3, 4], columns=["a", "b"])
    pipeline = make_pipeline(PCA(1), StandardScaler(), DensityEstimator()).fit(frame)
    copy = pickle.loads(pickle.dumps(pipeline))
    assert copy.score(frame) / 5000 == pytest.approx(-stats.norm.entropy(), abs=0.01)


def test_scores_match_the_estimate_and_decrease_in_the_tails(rng):
    x, weights = np.r_[np.zeros(300), rng.gamma(3, size=700)], rng.random(1000)
    model = clone(DensityEstimator(bounds=(0, None))).fit(x, sample_weight=weights)
    f = ld.estimate(x, bounds=(0, None), weights=weights)
    expected = np.log([f.atoms[1][0], f.pdf(2.0)])
    np.testing.assert_allclose(model.score_samples([[0], [2]]), expected, atol=1e-3)
    assert (np.diff(model.score_samples([-1, -10, -1e200])) < 0).all()
    draws = model.sample(5000, random_state=1)
    assert (draws.shape, draws.mean()) == ((5000, 1), pytest.approx(f.mean(), abs=0.1))
    np.testing.assert_array_equal(draws, model.sample(5000, random_state=1))


def test_estimator_errors_name_the_cause():
    with pytest.raises(NotFittedError):
        DensityEstimator().score([[1]])
    with pytest.raises(ValueError, match="one feature, but X has 2"):
        DensityEstimator().fit(np.eye(2))
    with pytest.raises(ValueError, match="bandwidth needs model='kde'"):
        DensityEstimator(bandwidth=1).fit([1, 2])
    with pytest.raises(ValueError, match="NaN in row 1"):
        DensityEstimator().fit([1, 2]).score([1, np.nan])


def make_long_calls(rng):
    rows = rng.random((4200, 1024))
    densities = [ld.Density.from_points(np.sort(x), y) for x, y in rng.random((700, 2, 1000))]
    return {
        "pdist": lambda **k: ld.pdist(densities, **k),
        "cdist": lambda **k: ld.cdist(rows[:2500], rows, **k),
        "nearest": lambda **k: ld.nearest(rows, **k),
        "sketch": lambda **k: ld.sketch(densities[:200], size=1024, **k),
        "Family": lambda **k: ld.Family(densities, **k),
        "select": lambda **k: ld.select(rows[:2000], [0], method="scheffe_tournament", **k),
        "select_many": lambda **k: ld.Family(rows[:300]).select_many(np.zeros((20000, 3)), **k),
        "compare": lambda **k: ld.compare(rows[:600], **k),
        "fit": lambda workers, **k: ld.fit(rows[0], **k),
    }


@pytest.fixture(scope="module")
def calls():
    return make_long_calls(np.random.default_rng(0))


@pytest.mark.parametrize(
    "name",
    ["pdist", "cdist", "nearest", "sketch", "Family", "select", "select_many", "compare", "fit"],
)
def test_progress_increases_to_one(calls, name):
    fractions = []
    calls[name](progress=fractions.append, workers=1)
    assert fractions == sorted(fractions)
    assert (fractions[-1], fractions.count(1)) == (1, 1)
    # The core reports ten times a second, so a short call may have no intermediate report.
    assert len(fractions) < 4 or 0 < fractions[-2] < 1


def test_progress_can_draw_a_bar_or_cancel_the_call(calls, capsys):
    def cancel_call(fraction):
        raise TimeoutError

    with pytest.raises(TimeoutError):
        calls["pdist"](progress=cancel_call)
    assert ld.pdist([[1, 0], [0, 1]], progress=True).tolist() == [2]
    assert capsys.readouterr().out == ""
    with pytest.raises(TypeError, match="progress must be"):
        ld.pdist([[1]], progress="yes")
