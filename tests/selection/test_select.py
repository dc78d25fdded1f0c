"""The candidates and samples that `select` takes."""

import math

import numpy as np
import pytest
from scipy import sparse, stats

import l1density as ld
from builders import make_binned_normal
from l1density import Density


def test_named_scipy_candidates_and_an_outlier(rng):
    candidates = {"normal": stats.norm(), "shifted": stats.norm(0.5), "cauchy": stats.cauchy()}
    result = ld.select(candidates, np.r_[rng.normal(size=999), 1e12, np.nan], nan_policy="omit")
    assert (result.name, result.index, result.n, result.fits) == ("normal", 0, 1000, True)
    assert result.best is candidates["normal"]
    assert result.slack == pytest.approx(math.sqrt(2 * math.log(6 / 0.025) / 1000) + 2e-4)


def test_skewed_distribution_needs_no_options(rng):
    candidates = [
        stats.gamma(0.3, scale=20),
        stats.lognorm(2),
        stats.weibull_min(0.5),
        stats.expon(),
    ]
    assert ld.select(candidates, rng.lognormal(0, 2, 2000)).index == 1


def test_candidate_kinds_can_be_mixed(rng):
    candidates = {
        "poisson": stats.poisson(2),
        "normal": stats.Normal(mu=2, sigma=1.4),
        "row": [1, 2, 4, 2, 1],
        "sparse": sparse.csr_array([[5, 0, 0, 0, 5]]),
        "histogram": Density.from_histogram([1, 1], [0, 1, 4]),
    }
    samples = {
        "poisson": rng.poisson(2, 3000),
        "normal": rng.normal(2, 1.4, 3000),
        "row": rng.choice(5, 3000, p=[0.1, 0.2, 0.4, 0.2, 0.1]),
        "sparse": rng.choice([0, 4], 3000),
        "histogram": candidates["histogram"].rvs(3000, 0),
    }
    for name, x in samples.items():
        result = ld.select(candidates, x)
        assert (result.name, result.fits, result.step) == (
            name,
            True,
            name not in ("normal", "histogram"),
        )
        assert len(result.ruled_out) == 4
    rounded = ld.select(candidates, samples["normal"].round(1))
    assert (rounded.name, rounded.fits, rounded.step) == ("normal", True, 0.1)


def test_integers_use_unit_cells_with_discrete_candidate(rng):
    candidates = [stats.poisson(20), stats.norm(20, 2), stats.poisson(5)]
    for index, x in enumerate([rng.poisson(20, 2000), rng.normal(20, 2, 2000).round()]):
        result = ld.select(candidates, x)
        assert (result.index, result.fits, result.step) == (index, True, 1)


@pytest.mark.parametrize("outlier", [999.9, 1048.36, -999.25, 1e12 + 0.3])
@pytest.mark.parametrize("deviation", [0.5, 1])
def test_outlier_does_not_hide_the_rounding(rng, deviation, outlier):
    x = np.r_[rng.normal(0, deviation, 2000).round(), outlier]
    result = ld.select([stats.norm(0, 0.6 * deviation), stats.norm(0, deviation)], x)
    assert (result.index, result.fits, result.step) == (1, True, 1)


def test_two_values_are_rounded_and_one_value_is_reported_as_repeated(rng):
    candidates = [stats.norm(37, 0.1), stats.norm(36.6, 0.25)]
    result = ld.select(candidates, rng.normal(36.6, 0.25, 500).round())
    assert (result.index, result.fits, result.step) == (1, True, 1)
    assert "Some values are repeated" in ld.select(candidates, [37] * 500).summary()


def test_conversion_tolerance_of_pole_increases_slack(rng):
    x = rng.beta(2, 0.2, 2000)
    result = ld.select([stats.beta(2, 0.5), stats.beta(2, 0.2)], x, step=0)
    assert (result.index, result.fits) == (1, True)
    assert 1e-3 < result.slack - ld.select([stats.norm(), stats.norm(1)], x).slack < 0.06


def test_rows_in_a_mixed_list():
    assert ld.select([sparse.csr_array([[0.5, 0.5]]), [0.1, 0.9]], [1] * 9).index == 1
    assert "nan" in ld.select([[np.nan, 1], stats.poisson(1)], [0, 1]).skipped[0]


def test_invalid_candidate_is_skipped_with_reason(rng):
    candidates = {"nan": stats.norm(np.nan), "wide": stats.norm(0, 3), "bad": stats.gamma(-1)}
    result = ld.select(
        candidates | {"normal": stats.norm(), "twin": stats.norm()}, rng.normal(size=999)
    )
    assert (result.index, result.tied, result.ruled_out) == (3, ["twin"], ["wide"])
    assert result.skipped == {
        "nan": "norm(nan) has invalid parameters",
        "bad": "gamma(-1) has invalid parameters",
    }
    assert np.isnan(result.lower_bounds).tolist() == [True, False, True, False, False]
    assert "Skipped: 'nan' (norm(nan) has" in result.summary()
    with pytest.raises(ValueError, match=r"no candidate is usable, starting with 0: norm\(nan\)"):
        ld.select([candidates["nan"]], [0])


@pytest.mark.parametrize(("step", "offset"), [(0.1, 0), (1, 0), (1.15078 / 5, 0), (0.5, 1e9)])
def test_rounding_does_not_rule_out_the_truth(rng, step, offset):
    candidates = [stats.norm(offset, scale) for scale in (0.9, 1, 1.04, 1.1)]
    x = offset + np.round(rng.normal(size=200_000) / step) * step
    result = ld.select(candidates, x)
    assert (result.index, result.fits, result.ruled_out) == (1, True, [0, 2, 3])
    assert result.step == pytest.approx(step)
    assert "rounded" in result.summary()
    assert not ld.select(candidates, x, step=0).fits


def test_values_on_the_edges_of_histograms_count_as_numpy_counts_them(rng):
    edges = np.arange(0, 11) / 10
    samples = [rng.binomial(10, p, 20_000) / 10 for p in (0.75, 0.8, 0.85)]
    histograms = [Density.from_histogram(*np.histogram(x, edges)) for x in samples]
    result = ld.select(histograms, rng.binomial(10, 0.8, 2000) / 10)
    assert (result.index, result.fits) == (1, True)


def test_fine_histograms_accept_coarsely_rounded_values(rng):
    candidates = [make_binned_normal(mean, 1, np.linspace(-6, 6, 1201)) for mean in (-0.2, 0, 0.2)]
    result = ld.select(candidates, rng.normal(size=5000).round())
    assert (result.index, result.fits, result.step) == (1, True, 1)


def test_two_values_in_two_bins():
    coins = [Density.from_histogram(counts, [0, 1, 2]) for counts in ([1, 1], [1, 3])]
    result = ld.select(coins, [0, 1], counts=[500, 500])
    assert (result.index, result.fits) == (0, True)


@pytest.mark.parametrize("digits", [1, 9])
def test_result_is_independent_of_counts_and_row_order(rng, digits):
    candidates = [make_binned_normal(k / 20, 1, np.linspace(-5, 5.1, 30)) for k in range(-9, 9)]
    x = np.repeat(rng.normal(size=700).round(digits), rng.integers(1, 4, 700))
    values, counts = np.unique(x, return_counts=True)
    order = rng.permutation(values.size)
    expected = ld.select(candidates, x)
    for result in (
        ld.select(candidates, rng.permutation(x)),
        ld.select(candidates, np.r_[values[order], 1e300], counts=np.r_[counts[order], 0]),
    ):
        assert result == expected
        assert result.lower_bounds.tolist() == expected.lower_bounds.tolist()


@pytest.mark.parametrize("representation", [sparse.csr_array, sparse.coo_matrix, sparse.csc_array])
def test_sparse_rows_equal_dense_ones(rng, representation):
    rows = rng.random((40, 90)) * (rng.random((40, 90)) < 0.2)
    x = rng.choice(90, size=500, p=rows[7] / rows[7].sum())
    dense = ld.select(rows, x)
    for candidates in representation(rows), [representation(row[None]) for row in rows]:
        result = ld.select(candidates, x)
        assert result.index == 7
        assert result.lower_bounds == pytest.approx(dense.lower_bounds)
        assert result.best.toarray().ravel().tolist() == rows[7].tolist()
        for metric in "l1", "l2":
            assert ld.pdist(candidates, metric=metric) == pytest.approx(
                ld.pdist(rows, metric=metric)
            )
    with pytest.raises(TypeError, match="a is sparse rows of 90 cells and b is sparse rows of 89"):
        ld.cdist(representation(rows), rows[:, :89])
    assert ld.cdist(rows[:3], representation(rows)) == pytest.approx(ld.cdist(rows[:3], rows))


def test_sparse_row_cost_depends_only_on_non_zeros(rng):
    cells = rng.integers(10**12, size=(50, 20))
    cells[:, 1] = cells[:, 0]  # Unsorted, with duplicates.
    parts = np.ones(cells.size), cells.ravel(), np.arange(51) * 20
    rows = sparse.csr_array(parts, shape=(50, 10**12))
    result = ld.select(rows, rng.choice(cells[3], 400))
    assert (result.index, result.fits) == (3, True)
    assert rows.indices.tolist() == cells.ravel().tolist()


@pytest.mark.parametrize(
    ("rows", "message"),
    [([[1, 0], [0, 0]], "row 1 is all 0"), ([[1, -2], [0, 1]], "row 0 has -2 in cell 1")],
)
def test_invalid_sparse_rows_are_rejected(rows, message):
    with pytest.raises(ValueError, match=message):
        ld.select(sparse.csr_array(rows), [0])


@pytest.mark.parametrize("representation", [np.array, sparse.csr_array])
@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        ([], {}, "x is empty"),
        ([], {"counts": []}, "x is empty"),
        ([0, np.nan, np.inf], {}, r"2 missing or infinite values, starting with x\[1\] = nan"),
        ([0, np.nan], {"counts": [1, 3]}, r"3 missing or infinite values, starting with x\[1\]"),
        ([0, 2], {}, "from 0 to 1, but it holds 2"),
        ([0, -1], {}, "it holds -1"),
        ([0.5], {}, "holds 0.5"),
        ([[0]], {}, r"shape \(1, 1\)"),
        ([0], {"method": "best"}, "but is 'best'"),
        ([0], {"delta": 1}, "but is 1"),
        ([0], {"step": 1}, "has no step"),
        ([0], {"counts": [1], "weights": [1]}, "not both"),
        ([0, 1], {"counts": [1]}, "counts must have length 2"),
        ([0, 1], {"counts": [1, 0.5]}, r"whole numbers .* counts\[1\] = 0.5"),
        ([0, 1], {"weights": [1, -1]}, r"weights\[1\] = -1"),
        ([0, 1], {"weights": [0, 0]}, "weights are all 0"),
    ],
)
def test_invalid_input_is_rejected(representation, x, options, message):
    with pytest.raises(ValueError, match=message):
        ld.select(representation(np.eye(2)), x, **options)


@pytest.mark.parametrize("item", ["norm", stats.gamma, 3.0, stats.Normal])
def test_non_distribution_raises_instead_of_being_skipped(item):
    with pytest.raises(TypeError):
        ld.select([stats.norm(), item], [0.0])
