"""An argument takes effect or is rejected."""

import warnings

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats
from sklearn.model_selection import GridSearchCV
from sklearn.utils import get_tags

import l1density as ld
from l1density.sklearn import DensityEstimator

ROWS = [[1, 0], [0, 1]]
SAMPLE = np.random.default_rng(0).normal(size=200)
UNIFORM = ld.Density.from_histogram([1], [0, 1])
SQUARE = ld.HistogramND([[1]], [[0, 1], [0, 1]])
SKETCH = ld.sketch(ROWS, eps=0.2, delta=0.1, seed=4)
TIMES = SAMPLE.astype(np.int64).astype("M8[D]")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ld.pdist(SKETCH, delta=1e-9), "delta=1e-09 has no effect"),
        (lambda: ld.cdist(SKETCH, SKETCH, seed=5), "seed=5 has no effect"),
        (lambda: ld.nearest(SKETCH, eps=0.2), "eps=0.2 has no effect"),
        (lambda: ld.pdist(ROWS, delta=7), "delta must be between"),
        (lambda: ld.nearest(ROWS, seed="x"), "seed must be an integer"),
        (lambda: ld.kde(SAMPLE, 0.3, folds=1), "folds=1 has no effect, since bandwidth"),
        (lambda: ld.histogram(SAMPLE, 9, folds=3), "since bins"),
        (lambda: ld.histogram(SAMPLE, width=1, folds=3), "since width"),
        (lambda: ld.Density.from_histogram([1], [0, 1], density="no"), "density must be True"),
        (lambda: ld.HistogramND([1], [[0, 1]], density="no"), "density must be True"),
        (lambda: UNIFORM.pdf(0.5, workers=0), "workers must be at least 1"),
        (lambda: UNIFORM.plot(Figure().subplots(), weights=[1]), "data is None"),
        (lambda: UNIFORM.plot(Figure().subplots(), data=[1], weights=[-1]), "non-negative"),
        (lambda: ld.kde(TIMES).plot(Figure().subplots(), scale="log"), "these are timestamps"),
        (lambda: SQUARE.rvs(2.5), "size must be an integer"),
        (lambda: ld.compare([[]], nan_policy="drop"), "nan_policy must be one of"),
    ],
)
def test_invalid_or_ineffective_argument_is_rejected(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()


def test_sketch_accepts_matching_settings():
    assert ld.pdist(SKETCH, metric="l1", delta=0.1, seed=4) == SKETCH.pdist()


@pytest.mark.parametrize("distribution", [UNIFORM, SQUARE])
def test_draws_are_new_unless_seeded(distribution):
    assert distribution.rvs(5).tolist() != distribution.rvs(5).tolist()
    assert distribution.rvs(5, 0).tolist() == distribution.rvs(5, seed=0).tolist()
    rng, same_rng = np.random.default_rng(1), np.random.default_rng(1)
    first = distribution.rvs(5, rng).tolist()
    assert first == distribution.rvs(5, same_rng).tolist() != distribution.rvs(5, rng).tolist()


@pytest.mark.parametrize(
    "call",
    [
        lambda seed: ld.estimate(SAMPLE, seed=seed).summary(),
        lambda seed: ld.kde(SAMPLE, folds=1, seed=seed).mean(),
        lambda seed: ld.histogram(SAMPLE, folds=1, seed=seed).mean(),
        lambda seed: ld.sketch(ROWS, seed=seed).values[0, 0],
    ],
)
def test_seed_can_be_a_generator(call):
    results = [call(np.random.default_rng(seed)) for seed in (1, 1, 2)]
    assert results[0] == results[1] != results[2]


def test_discrete_plot_draws_its_data_and_takes_a_log_scale():
    density = ld.Density.from_pmf([1, 100], [1, 1])
    ax = density.plot(Figure().subplots(), data=[1, 1, 100], weights=[1, 2, 1], scale="log")
    assert [end.tolist() for _, end in ax.collections[0].get_segments()] == [[1, 0.75], [100, 0.25]]
    assert ax.get_xscale() == "log"


@pytest.mark.parametrize("density", [False, True])
def test_numpy_histogram_gives_one_distribution_everywhere(density):
    edges = [-9, -1, 0, 0.4, 9]
    histogram = np.histogram(SAMPLE, edges, density=density)
    expected = ld.Density.from_histogram(np.histogram(SAMPLE, edges)[0], edges)
    assert expected.cdf(-1) == pytest.approx(np.mean(SAMPLE < -1))
    for form in (
        histogram,
        ld.Density.from_histogram(*histogram),
        ld.HistogramND(histogram[0], [edges]),
        ld.Density.mixture([histogram], [1]),
    ):
        distances = [
            ld.distance(form, expected),
            ld.distance(expected, form),
            ld.pdist([form, expected])[0],
            ld.cdist([form], [expected])[0, 0],
            ld.cdist([expected], [form])[0, 0],
        ]
        assert distances == pytest.approx([0] * 5, abs=1e-14)
        assert ld.sketch([form, form], grid=edges).projection_errors.max() < 1e-14
    assert ld.distance(histogram, stats.norm()) == ld.distance(expected, stats.norm())


@pytest.mark.parametrize(("counts", "edges"), [([0.5, 0.5], [0, 0.5, 2]), ([1, 1], [0, 0.25, 1])])
def test_ambiguous_histogram_needs_the_density_flag(counts, edges):
    with pytest.raises(ValueError, match="counts or heights"):
        ld.Density.from_histogram(counts, edges)
    assert ld.Density.from_histogram(counts, edges, density=False).cdf(edges[1]) == 0.5
    assert ld.Density.from_histogram(counts, edges, density=True).cdf(edges[1]) == 0.25


@pytest.mark.parametrize(
    "call",
    [
        lambda: ld.distance(np.abs(SAMPLE), np.abs(SAMPLE[:50])),
        lambda: ld.distance(SAMPLE, SAMPLE),
        lambda: ld.pdist([SAMPLE, SAMPLE[:50]]),
    ],
)
def test_samples_passed_as_rows_get_an_error_that_names_compare(call):
    with pytest.raises(ValueError, match="call compare"):
        call()


def test_estimator_score_is_weighted():
    estimator, weights = DensityEstimator().fit(SAMPLE), np.arange(SAMPLE.size)
    expected = estimator.score_samples(SAMPLE) @ weights
    assert estimator.score(SAMPLE, sample_weight=weights) == pytest.approx(expected)
    search = GridSearchCV(DensityEstimator("kde"), {"bandwidth": [0.1, 0.3]}, cv=2)
    with warnings.catch_warnings(action="error"):
        search.fit(SAMPLE[:, None], sample_weight=weights)


def test_estimator_tags_follow_the_nan_policy():
    assert get_tags(DensityEstimator(nan_policy="omit")).input_tags.allow_nan
    assert not get_tags(DensityEstimator()).input_tags.allow_nan
