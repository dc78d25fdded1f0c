"""Results share no mutable state with their arguments, or with the `Family` that made them."""

import pickle
import threading

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from sklearn.mixture import GaussianMixture

import l1density as ld

ROW_CONTAINERS = {
    "array": lambda rows: rows,
    "integers": lambda rows: rows.astype(int),
    "lists": lambda rows: rows.tolist(),
    "arrays": list,
    "dict": lambda rows: dict(zip("ab", rows, strict=True)),
    "frame": lambda rows: pd.DataFrame(rows, ["a", "b"], copy=False),
    "series": lambda rows: [pd.Series(row, copy=False) for row in rows],
    "sparse": sparse.csr_array,
    "sparse rows": lambda rows: [sparse.csr_matrix(row) for row in rows],
    "mixed": lambda rows: [stats.bernoulli(0.1), rows[1]],
}


def overwrite_rows(value):
    if sparse.issparse(value):
        value.data[:] = 7
    elif isinstance(value, dict):
        overwrite_rows(list(value.values()))
        value.clear()
    elif isinstance(value, list) and np.isscalar(value[0]):
        value[:] = [7, 7]
    elif isinstance(value, list):
        for row in value:
            overwrite_rows(row)
        value.clear()
    elif hasattr(value, "__array__"):
        value[:] = 7


def get_row(best):
    return np.ravel(best.toarray() if sparse.issparse(best) else best).tolist()


@pytest.mark.parametrize("container", ROW_CONTAINERS)
def test_family_ignores_later_input_mutation(container):
    rows, x = np.array([[9.0, 1], [1, 9]]), np.ones(20)
    candidates, distances = ROW_CONTAINERS[container](rows), np.array([1.6])
    family = ld.Family(candidates, distances=distances)
    selection, many = ld.select(candidates, x), family.select_many([x])
    expected_names = list(selection.names)
    overwrite_rows(candidates)
    rows[:], distances[:] = 7, np.nan
    first = family.select(x)
    overwrite_rows(first.best)
    if isinstance(first.names, list):
        first.names.reverse()
    copied_family, copied_many = pickle.loads(pickle.dumps([family, many]))
    later = family.select(x), copied_family.select(x)
    x[:] = 0
    for result in selection, many[0], copied_many[0], *later:
        assert (result.index, get_row(result.best)) == (1, [1, 9])
        assert list(result.names) == expected_names


def test_later_changes_to_scipy_objects_are_ignored(rng):
    frozen, edges, weights = stats.norm(loc=10), np.array([20.0, 22]), np.array([0.5, 0.5])
    histogram = stats.rv_histogram(([1], edges))
    mixture = stats.Mixture([stats.Normal(mu=mu, sigma=1) for mu in (30, 32)], weights=weights)
    family = ld.Family([frozen, histogram, mixture])
    samples = rng.normal([[10], [21], [31]], 0.3, (3, 50))
    selections = [ld.select([histogram, mixture], x) for x in samples[1:]]
    assert family.select(samples[0]).best is frozen
    assert selections[1].best is mixture
    frozen.kwds["loc"], edges[:], weights[:] = 99, [0, 1], [1, 0]
    for each in family, pickle.loads(pickle.dumps(family)):
        assert [each.select(x).best.mean() for x in samples] == pytest.approx([10, 21, 31])
    assert [selection.best.mean() for selection in selections] == pytest.approx([21, 31])


def test_refitting_a_model_changes_no_result(rng):
    samples = rng.normal([[[0]], [[5]]], size=(2, 200, 1))
    models = [GaussianMixture().fit(x) for x in samples]
    family, selection = ld.Family(models, draws=512), ld.select(models, samples[1])
    models[1].fit(samples[0] - 9)
    family.select(samples[1]).best.fit(samples[0] - 9)
    for result in selection, family.select(samples[1]):
        assert (result.index, result.fits, round(result.best.means_.item())) == (1, True, 5)


def test_a_model_that_does_not_pickle_is_accepted(rng):
    model = stats.multivariate_normal([3])
    model.lock = threading.Lock()
    assert ld.Family([model], draws=256).select(rng.normal(3, size=50)).best.mean == [3]


def test_unchanged_candidates_keep_their_identity():
    candidates = [ld.Density.from_histogram([1], [0, 1]), stats.norm(9), stats.Normal(mu=20)]
    candidates += [
        stats.rv_histogram(([1], [30, 31])),
        stats.Mixture([stats.Normal(mu=40), stats.Normal(mu=41)]),
        stats.multivariate_normal([50]),
    ]
    family = ld.Family(candidates)
    for candidate, value in zip(candidates, [0.5, 9, 20, 30.5, 40, 50], strict=True):
        results = ld.select(candidates, [value]), family.select([value])
        candidate.pdf(value)
        assert results[0].best is results[1].best is candidate


def test_comparison_and_tournament_ignore_later_input_mutation(rng):
    labels, x, weights = np.arange(60) % 2, rng.normal(size=60), np.array([1.0, 3, 2])
    results = ld.compare(x, by=labels), ld.Tournament(weights)
    expected = pickle.dumps(results)
    labels[:], x[:], weights[:] = 5, 0, 0
    assert pickle.dumps(results) == expected
