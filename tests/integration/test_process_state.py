"""No call changes process-wide state, or the random state of a candidate."""

import pickle
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import stats
from sklearn.mixture import GaussianMixture

import l1density as ld
from l1density._utils.warning_filters import ignore_warnings


def test_concurrent_fits_leave_the_warning_filters_unchanged(rng):
    x = rng.normal(size=600)
    ld.fit(x, "norm")  # Importing SciPy adds filters.
    with warnings.catch_warnings(), ThreadPoolExecutor(4) as executor:
        expected = list(warnings.filters)
        for _ in range(5):
            list(executor.map(lambda seed: ld.fit(x, ["gamma", "t"], seed=seed), range(4)))
            assert warnings.filters == expected


def test_ignore_warnings_applies_to_one_thread_and_one_message():
    with warnings.catch_warnings(action="error"), ThreadPoolExecutor(1) as executor:
        with ignore_warnings("first"):
            warnings.warn("first message", stacklevel=1)
            with pytest.raises(UserWarning):
                warnings.warn("second message", stacklevel=1)
            assert isinstance(executor.submit(warnings.warn, "first").exception(), UserWarning)
        with pytest.raises(UserWarning):
            warnings.warn("first message", stacklevel=1)


class DelegatingModel:
    """Its `random_state` is stored in an attribute that a shallow copy shares."""

    def __init__(self):
        self._distribution = stats.norm()
        self._distribution.random_state = 1

    @property
    def random_state(self):
        return self._distribution.random_state

    @random_state.setter
    def random_state(self, seed):
        self._distribution.random_state = seed

    def logpdf(self, points):
        return self._distribution.logpdf(points)

    def sample(self, count):
        return self._distribution.rvs(count)


def test_no_random_state_is_advanced_or_reseeded(rng, tmp_path):
    x = rng.normal(size=300)
    mixture = GaussianMixture(random_state=np.random.RandomState(0)).fit(x[:, None])
    seeded = stats.multivariate_normal([0], seed=5)
    models = [mixture, seeded, DelegatingModel(), stats.gaussian_kde(x), stats.norm()]

    def get_random_states():
        states = [model.random_state for model in models if hasattr(model, "random_state")]
        return [pickle.dumps(state) for state in states]  # That of stats.norm() is the global one.

    expected = get_random_states()
    ld.select(models, x, draws=256)
    pickle.loads(pickle.dumps(ld.Family(models, draws=256).select_many([x])))[0]
    ld.save(tmp_path / "fit.npz", ld.fit(x, ["norm", "normal_mixture_2"]))
    ld.load(tmp_path / "fit.npz")
    assert get_random_states() == expected
