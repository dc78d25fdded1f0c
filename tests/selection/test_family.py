"""`Family`, for one sample and for many."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import sparse, stats
from scipy.spatial.distance import squareform

import l1density as ld
import reference
from builders import make_arbitrary_density, make_count_rows, to_fractions


def assert_selections_equal(actual, expected):
    assert actual == expected
    np.testing.assert_array_equal(actual.lower_bounds, expected.lower_bounds)


@pytest.mark.parametrize("size", [1, 2, 14, 15, 40])
def test_family_matches_brute_force_with_and_without_table(rng, size):
    counts = make_count_rows(rng, size, 6)
    samples = rng.integers(6, size=(8, 7))
    expected = [
        reference.select_by_loss_weight(
            to_fractions(counts), to_fractions(np.bincount(x, minlength=6))
        )
        for x in samples
    ]
    for rows in counts, sparse.csr_array(counts):
        family = ld.Family(rows)
        assert [family.select(x).index for x in samples] == expected
        assert family.select_many(samples).indices.tolist() == expected
        assert family.select(samples[0]).tests == size - 1


@pytest.mark.parametrize("step", [0, 0.1])
def test_entry_points_give_equal_selections(rng, step):
    candidates = {f"candidate {k}": make_arbitrary_density(rng) for k in range(20)} | {
        "broken": stats.norm(np.nan)
    }
    candidates = dict(reversed(candidates.items()))
    samples = [candidates[f"candidate {k % 20}"].rvs(50 + k, seed=k) for k in range(300)]
    samples = [np.r_[0, np.zeros(300), x.round(1)] if step else x for x in samples]
    family = ld.Family(candidates)
    batch_result = family.select_many(samples, step=step, delta=0.3, workers=4)
    with ThreadPoolExecutor(4) as pool:
        single_results = list(pool.map(lambda x: family.select(x, step=step, delta=0.3), samples))
    assert batch_result.names == [single.name for single in single_results]
    assert batch_result.slack.tolist() == [single.slack for single in single_results]
    assert batch_result.fits.tolist() == [single.fits for single in single_results]
    for k in 0, 17, -1:
        assert_selections_equal(batch_result[k], single_results[k])
        assert_selections_equal(
            batch_result[k],
            ld.select(candidates, samples[k], method="loss_weight", step=step, delta=0.3),
        )
    assert (len(batch_result), batch_result[3:5]) == (300, single_results[3:5])


def test_sample_containers_are_accepted_and_not_modified(rng):
    family = ld.Family([stats.norm(k) for k in range(4)])
    table = (rng.normal(size=(8, 200)) + np.arange(8)[:, None] % 4).round(1)
    before, expected = table.copy(), [0, 1, 2, 3] * 2
    value_counts = [np.unique(x, return_counts=True) for x in table]
    masked = [np.ma.array(np.r_[x, [99] * 900], mask=np.arange(1100) >= 200) for x in table]
    for result in (
        family.select_many(table),
        family.select_many(np.asfortranarray(table).astype("f4")),
        family.select_many(iter(table.tolist())),
        family.select_many(masked, nan_policy="omit"),
        family.select_many([x for x, _ in value_counts], counts=[n for _, n in value_counts]),
    ):
        assert (result.indices.tolist(), result[0].n) == (expected, 200)
        assert result[0].step == pytest.approx(0.1)
    weighted = family.select_many(table, weights=rng.random(table.shape))
    assert (weighted.indices.tolist(), weighted.slack, weighted.fits) == (expected, None, None)
    assert (table == before).all()


def test_sample_keeps_its_own_coarser_rounding(rng):
    family = ld.Family([stats.norm(), stats.norm(1), stats.norm(0, 0.5)])
    for digits in 1, 12:
        samples = [rng.normal(size=500).round(), *rng.normal(size=(5, 500)).round(digits)]
        batch_result = family.select_many(samples)
        assert (batch_result.indices.tolist(), batch_result.fits.all()) == ([0] * 6, True)
        assert_selections_equal(batch_result[0], family.select(samples[0]))


def test_family_is_independent_of_later_row_changes():
    rows = np.array([[0.9, 0.1], [0.1, 0.9]])
    family = ld.Family(rows)
    before = family.select([1] * 99)
    rows[:] = rows[::-1].copy()
    assert_selections_equal(family.select([1] * 99), before)


def test_family_and_its_results_pickle(rng):
    family = ld.Family(stats.norm(mean) for mean in range(3))
    batch_result = family.select_many(rng.normal([[2], [0]], size=(2, 300)).round(1))
    copy, results = pickle.loads(pickle.dumps((family, batch_result)))
    assert (copy.select([2.1]).index, results.names) == (2, [2, 0])
    assert_selections_equal(results[1], batch_result[1])


def test_approximate_distances_order_the_tests_and_keep_their_bound(rng):
    eps, changed_result_count = 0.3, 0
    ratio = (1 + eps) / (1 - eps)
    for _ in range(150):
        counts, truth = make_count_rows(rng, 8, 5), make_count_rows(rng, 1, 5)[0]
        perturbed_distances = ld.pdist(counts) * rng.uniform(1 - eps, 1 + eps, 28)
        result = ld.Family(counts, distances=perturbed_distances, eps=eps).select(
            np.arange(5), counts=truth
        )
        exact = to_fractions(counts), to_fractions(truth)
        assert result.index == reference.select_by_loss_weight(
            *exact, squareform(perturbed_distances)
        )
        changed_result_count += result.index != reference.select_by_loss_weight(*exact)
        errors = np.abs(counts - truth).sum(axis=1)
        assert errors[result.index] <= (1 + 2 * ratio) * errors.min()  # Δ is 0 here.
        assert result.guarantee == pytest.approx((1 + 2 * ratio, 2 * ratio * result.slack))
    assert changed_result_count > 0


def test_supplied_distances_omit_invalid_candidate():
    candidates = [stats.norm(), stats.norm(np.nan), stats.norm(1)]
    assert ld.Family(candidates, distances=[np.nan, 0.77, np.nan]).select([0.9, 1.3]).index == 2


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda f: f.select_many([]), "samples is empty"),
        (lambda f: f.select_many([[0], []]), r"in samples\[1\], x is empty"),
        (lambda f: f.select_many([[0], [np.nan]]), r"in samples\[1\], x has 1 missing"),
        (lambda f: f.select_many([0, 1]), r"in samples\[0\], x must be one-dimensional"),
        (lambda f: f.select_many([[0], [3]]), "holds 3"),
        (lambda f: f.select_many([[0], [1]], counts=[[1]]), "each of the 2 samples"),
        (lambda f: ld.Family(np.eye(3), distances=[1]), "3 values for 3 candidates"),
        (lambda f: ld.Family(np.eye(2), distances=[-1]), r"distances\[0\] = -1"),
        (lambda f: ld.Family(np.eye(2), eps=1), "eps must be between"),
        (lambda f: ld.Family(np.ones((40_000, 1))), "Family supports .* 32,768 .* 40,000"),
    ],
)
def test_invalid_input_is_rejected(call, message):
    with pytest.raises(ValueError, match=message):
        call(ld.Family(np.eye(2)))
