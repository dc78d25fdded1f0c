"""Each argument of the selection functions takes effect or is refused."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats
from sklearn.mixture import GaussianMixture

import l1density as ld

CANDIDATES = {
    "rows": ([[0.5, 0.5], [0.1, 0.9]], [0, 1]),
    "discrete": ([stats.poisson(1), stats.poisson(2)], [0, 1]),
    "densities": ([stats.norm(), stats.norm(1)], [0.1, 0.7]),
    "histograms": ([ld.HistogramND([[1, 3]], [[0, 2], [0, 1, 2]])], [[1, 1], [1, 0]]),
    "models": ([stats.multivariate_normal([0, 0])], [[1, 1], [1, 0]]),
}
ENTRY_POINTS = {
    "select": ld.select,
    "Family.select": lambda candidates, x, **options: ld.Family(candidates).select(x, **options),
    "select_many": lambda candidates, x, **options: ld.Family(candidates).select_many(
        [x], **options
    ),
}


@pytest.mark.parametrize("entry_point", ENTRY_POINTS)
@pytest.mark.parametrize("kind", CANDIDATES)
def test_invalid_arguments_are_refused_for_every_kind_of_candidate(entry_point, kind):
    invalid_values = {
        "step": ["", "none", [], {}, False, -1, np.nan, (0, 0, 0)],
        "rounding": ["floor", None, 1],
        "copies": ["all", 0.5, np.nan, None],
        "nan_policy": ["drop"],
        "delta": [0],
        "workers": [0],
    }
    for name, values in invalid_values.items():
        for value in values:
            with pytest.raises((TypeError, ValueError), match=name):
                ENTRY_POINTS[entry_point](*CANDIDATES[kind], **{name: value})


@pytest.mark.parametrize("kind", ["rows", "discrete", "densities", "histograms"])
def test_draws_is_refused_without_black_boxes(kind):
    candidates, x = CANDIDATES[kind]
    with pytest.raises(ValueError, match="draws=100 applies only to black-box"):
        ld.select(candidates, x, draws=100)
    with pytest.raises(ValueError, match="draws=100 applies only to black-box"):
        ld.Family(candidates, draws=100)


def test_other_arguments_without_effect_are_refused(rng):
    with pytest.raises(ValueError, match=r"eps=0\.1 does not apply"):
        ld.Family(CANDIDATES["models"][0], eps=0.1)
    with pytest.raises(TypeError, match="table must be True or False"):
        ld.Tournament([1.0], table="no")
    with pytest.raises(ValueError, match="step must be at least 1"):
        ld.fit(rng.poisson(3, 50), "poisson", step=0.5)
    for kind in "rows", "histograms":
        with pytest.raises(ValueError, match="no rounding, but got 'down'"):
            ld.select(*CANDIDATES[kind], rounding="down")
    with pytest.raises(TypeError, match="seed"):
        ld.select(*CANDIDATES["rows"], seed="x")


def test_seed_accepts_a_generator(rng):
    x = rng.normal(size=200)
    models = [stats.multivariate_normal([mean]) for mean in (0, 2)]
    for compute in (
        lambda seed: ld.select(models, x, seed=seed).lower_bounds[1],
        lambda seed: ld.Family(models, seed=seed, draws=4096).select(x).lower_bounds[1],
        lambda seed: ld.fit(x, "norm", seed=seed).guarantee,
    ):
        first, repeated, other = (compute(np.random.default_rng(seed)) for seed in (1, 1, 2))
        assert first == repeated != other


@pytest.mark.parametrize("entry_point", ENTRY_POINTS)
@pytest.mark.parametrize("frame_class", [pd.DataFrame, pl.DataFrame])
def test_model_features_are_checked_for_every_frame_type(entry_point, frame_class, rng):
    a, b = rng.normal(size=(2, 50))
    model = GaussianMixture().fit(pd.DataFrame({"a": a, "b": b}))
    ENTRY_POINTS[entry_point]([model], frame_class({"a": a, "b": b}))
    with pytest.raises(ValueError, match="a model was fitted to"):
        ENTRY_POINTS[entry_point]([model], frame_class({"b": b, "a": a}))
