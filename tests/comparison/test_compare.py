import itertools
import math
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

import l1density as ld


def count_reference_bins(a, b, cells):
    """Return each sample's counts in the documented bins, for values without point masses."""
    values, pooled = np.unique(np.r_[a, b], return_counts=True)
    cumulative_counts, total, smaller = (
        np.r_[0, pooled.cumsum()],
        a.size + b.size,
        min(a.size, b.size),
    )
    cuts = {0, values.size}
    for start, end in itertools.pairwise([0, smaller, total - smaller, total]):
        part_count = max(math.floor(cells * (end - start) / total + 0.5), 1)
        for rank in start + (end - start) * np.arange(1, part_count + 1) / part_count:
            if rank < total:
                k = max(cumulative_counts.searchsorted(rank, "right") - 1, *(cuts - {values.size}))
                is_heavy = k < values.size and pooled[k] >= max(total / cells, 2)
                cuts |= (
                    {k, k + 1}
                    if is_heavy
                    else {k + (cumulative_counts[k + 1] - rank < rank - cumulative_counts[k])}
                )
    edges = np.r_[values, np.inf][sorted(cuts)]
    return np.histogram(a, edges)[0], np.histogram(b, edges)[0]


@pytest.mark.parametrize("seed", range(40))
def test_distances_match_the_reference(seed):
    rng = np.random.default_rng(seed)
    sizes, cells = rng.integers(30, 400, 4), int(rng.integers(2, 9))
    groups = [rng.normal(rng.normal(), size=n).round(rng.choice([1, 9])) for n in sizes]
    result = ld.compare(groups, cells=cells, step=0, atoms=None)
    for i, j in itertools.combinations(range(4), 2):
        a, b = count_reference_bins(groups[i], groups[j], cells)
        assert result.distances[i, j] == pytest.approx(np.abs(a / a.sum() - b / b.sum()).sum())


@pytest.mark.parametrize("pooled", [[0] * 7 + [1] * 4 + [2] * 5, range(16)])
@pytest.mark.parametrize("size", [2, 5, 8])
def test_small_sample_floor_is_the_permutation_quantile(pooled, size):
    pooled = np.array(pooled, dtype=float)
    assignments = list(itertools.combinations(range(16), size))
    counts = count_reference_bins if pooled[-1] > 2 else None
    distances = []
    for assignment in assignments:
        a, b = pooled[list(assignment)], np.delete(pooled, assignment)
        p, q = (
            counts(a, b, 2) if counts else (np.bincount(x.astype(int), minlength=3) for x in (a, b))
        )
        distances.append(np.abs(p / a.size - q / b.size).sum())
    floor = ld.compare([a, b], cells=2, step=0, atoms=None).noise_floor[0, 1]
    assert floor == pytest.approx(np.quantile(distances, 0.95, method="inverted_cdf"))


SAMPLERS = {
    "normal": lambda rng, n: rng.normal(size=n),
    "counts": lambda rng, n: rng.poisson(3, n),
    "zeros": lambda rng, n: np.where(rng.random(n) < 0.7, 0, rng.gamma(2, size=n)),
}


@pytest.mark.parametrize("sampler_name", SAMPLERS)
@pytest.mark.parametrize("sizes", [(100, 100), (1000, 1000), (30, 3000), (200, 5000)])
def test_false_positive_rate_is_five_percent(rng, sampler_name, sizes):
    rates = [
        ld.compare([SAMPLERS[sampler_name](rng, n) for n in np.repeat(sizes, 50)])
        .differs[:50, 50:]
        .mean()
        for _ in range(80)
    ]
    assert 0.035 < np.mean(rates) < 0.065


def test_other_groups_do_not_affect_a_pair(rng):
    a, b = rng.normal(size=(2, 500)) * 1e-3 + [[0], [1]]
    with_others = ld.compare([a, b, *rng.normal(50, size=(30, 5000))])
    pair_only = ld.compare([a, b])
    assert with_others.distances[0, 1] == pair_only.distances[0, 1] == 2
    assert with_others.noise_floor[0, 1] == pair_only.noise_floor[0, 1]


@pytest.mark.parametrize("size", [7, 900, 100_000])
def test_disjoint_samples_have_distance_two(rng, size):
    low, middle, high = rng.random(size), rng.random(1000) + 1, rng.random(size) + 2
    assert (squareform(ld.compare([low, middle, high]).distances) == 2).all()


def test_large_samples_far_from_zero_give_the_distance_of_their_distributions(rng):
    groups = rng.normal([[100], [101]], size=(2, 200_000))
    assert ld.compare(groups).distances[0, 1] == pytest.approx(0.76585, abs=0.01)
    assert ld.compare(groups, metric="tv").distances[0, 1] == pytest.approx(0.383, abs=0.005)


def test_halves_of_one_sample_are_near_their_floor():
    z = np.random.default_rng(0).normal(size=2000)
    result = ld.compare([z[:50], z[50:100]])
    assert 0.2 < result.distances[0, 1] / result.noise_floor[0, 1] < 1.2


def test_ragged_and_empty_groups_are_reported(rng):
    groups = [*np.split(rng.normal(size=2000), [1, 2, 3, 3, 50]), [np.nan]]
    result = ld.compare(groups, nan_policy="omit")
    assert (result.labels, result.sizes.tolist()) == ([0, 1, 2, 4, 5], [1, 1, 1, 47, 1950])
    assert result.skipped == {3: "it is empty", 6: "it has only missing values"}
    assert (result.omitted, ld.compare(groups[:3]).too_small) == (1, [0, 1, 2])
    for table in result.distances, result.noise_floor:
        assert ((squareform(table) >= 0) & (squareform(table) <= 2)).all()
    assert "Empty         3, 6" in result.summary()


def test_a_point_mass_is_compared_by_its_probability(rng):
    continuous = rng.gamma(2, size=300)
    result = ld.compare(
        [np.r_[np.zeros(700), continuous], np.r_[np.zeros(300), continuous]], cells=2
    )
    assert (result.atoms, result.distances[0, 1]) == ((0,), pytest.approx(0.4))


def test_an_atom_shares_no_cell_with_the_values_around_it(rng):
    z = rng.normal(size=4000)
    heaped = np.where(np.abs(z[:2000]) < 0.05, 0, z[:2000])
    result = ld.compare([heaped, z[:2000]])
    assert result.distances[0, 1] == pytest.approx(2 * np.mean(heaped == 0), abs=0.005)


def test_equivalent_values_and_declared_step_apply_across_groups(rng):
    z = rng.normal(size=3000)
    tenths = z.round(1)
    assert ld.compare([tenths, tenths.astype(np.float32), tenths + 1e-16]).distances.max() == 0
    assert ld.compare([z.round(), z], step=1).distances[0, 1] == 0
    assert ld.compare([[0.3] * 9 + [1] * 5, [0.1 + 0.2] * 9 + [1] * 5]).distances[0, 1] == 0


@pytest.mark.parametrize("sizes", [(6000, 6000), (20_000, 500)])
def test_declared_step_overrides_finer_rounding(rng, sizes):
    pairs = [
        [rng.normal(size=sizes[0]).round(1), rng.normal(size=sizes[1]).round()] for _ in range(40)
    ]
    assert sum(ld.compare(pair, step=1).differs[0, 1] for pair in pairs) <= 5
    values, counts = zip(*(np.unique(x, return_counts=True) for x in pairs[0]), strict=True)
    assert ld.compare(values, counts=counts, step=1).distances == pytest.approx(
        ld.compare(pairs[0], step=1).distances, abs=2e-3
    )


def test_an_atom_off_the_lattice_keeps_its_own_cell(rng):
    x = np.r_[rng.poisson(5, 2000), 5.4, 5.45]
    result = ld.compare([x, np.r_[x, np.full(x.size, 5.3)]])
    assert (result.step, result.atoms, result.distances[0, 1]) == (1, (5.3,), pytest.approx(1))


def test_every_form_of_input_gives_the_same_result(rng):
    table = {name: rng.normal(mean, size=300) for name, mean in zip("abc", [0, 0, 1], strict=True)}
    expected = ld.compare(table)
    long_table = pd.DataFrame(table).melt().sample(frac=1, random_state=0)
    for result in (
        ld.compare(pd.DataFrame(table)),
        ld.compare(pl.DataFrame(table)),
        ld.compare(long_table.groupby("variable")["value"]),
        ld.compare(long_table["value"], by=long_table["variable"]),
        ld.compare(long_table["value"].tolist(), by=long_table["variable"].tolist(), workers=1),
        ld.compare({name: 1e-9 * x + 1e-3 for name, x in table.items()}),
        pickle.loads(pickle.dumps(expected)),
    ):
        assert result.labels == ["a", "b", "c"]
        np.testing.assert_array_equal(result.distances, expected.distances)
        np.testing.assert_array_equal(result.noise_floor, expected.noise_floor)
    assert expected.most_atypical(1) == ["c"]
    tree = linkage(squareform(expected.distances), "average")
    assert fcluster(tree, 2, "maxclust").tolist() == [1, 1, 2]


def test_labels_can_be_missing_or_span_columns():
    by = pd.DataFrame({"month": [10, 9, 9, 10], "shop": ["b", None, "a", "b"]})
    result = ld.compare([1, 2, 3, 4], by=by)
    assert (result.labels, result.sizes.tolist()) == ([(9, "a"), (9, None), (10, "b")], [1, 1, 2])
    assert ld.compare([1, 2, 3], by=[np.nan, 1, float("nan")]).labels == [1, None]


def test_counts_equal_repeated_rows_and_weights_have_no_floor(rng):
    groups = [rng.poisson(mean, 5000) for mean in (20, 21)]
    values, counts = zip(*(np.unique(x, return_counts=True) for x in groups), strict=True)
    expanded, counted = ld.compare(groups), ld.compare(values, counts=counts)
    np.testing.assert_array_equal(counted.distances, expanded.distances)
    np.testing.assert_array_equal(counted.noise_floor, expanded.noise_floor)

    z = rng.normal(size=(2, 50_000))
    weighted = ld.compare([z[0], z[1] + 0.5], weights=[np.exp(z[0] / 2), np.ones(50_000)])
    assert (weighted.noise_floor, weighted.differs) == (None, None)
    assert weighted.distances[0, 1] < 0.05
    assert "no noise floor" in weighted.summary()


def test_negligible_weight_is_ignored():
    weights = [[1, 1e-200, 1], [1, 1, 1e-200]]
    result = ld.compare([[1, 2, 3]] * 2, weights=weights, atoms=[1, 2, 3])
    assert result.distances[0, 1] == pytest.approx(1)


@pytest.mark.parametrize(
    ("groups", "options", "error", "message"),
    [
        ({}, {}, ValueError, "no group has any"),
        ([1.0, 2.0], {}, TypeError, "by="),
        ({"a": [1, np.nan]}, {}, ValueError, "in group 'a', x has 1 missing"),
        ({"a": ["x"]}, {}, TypeError, "in group 'a'"),
        ([1, 2], {"by": [1]}, ValueError, "by has 1 labels"),
        ({"a": [1]}, {"counts": {"b": [1]}}, ValueError, "an array for each"),
        ([[1], np.array(["2020"], "M8[D]")], {}, TypeError, "numbers and timestamps"),
        (pd.Series([1, 2], [1, 0]), {"by": pd.Series(["a", "b"])}, ValueError, "different indexes"),
        (pd.DataFrame({"g": ["a"], "x": [1]}), {"by": "g"}, TypeError, r"by=frame\["),
        (pl.DataFrame({"g": ["a"], "x": [1]}).group_by("g"), {}, TypeError, r"by=frame\["),
        ([[1]], {"metric": "l2"}, ValueError, "'l1', 'tv'"),
        ([[1]], {"cells": 10**9}, ValueError, "at most 1000000"),
    ],
)
def test_invalid_input_raises(groups, options, error, message):
    with pytest.raises(error, match=message):
        ld.compare(groups, **options)
