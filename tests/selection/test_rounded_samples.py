"""The certificate on rounded and repeated values."""

import math
import pickle

import numpy as np
import pytest
from scipy import stats

import l1density as ld
from bench.accuracy.rounded_selection import (
    DIRECTIONS,
    MIN_VISIBLE_DISTANCE,
    SCENARIOS,
    compute_visible_distance,
    make_candidates,
    measure_rejection_rates,
    round_significant,
)
from builders import make_arbitrary_density
from l1density._distributions.black_box import BlackBox
from l1density._selection.cell_scores import CellScorer, count_rounded_points
from l1density._selection.recording import RoundingGrid

ENTRY_POINTS = {
    "select": ld.select,
    "Family.select": lambda candidates, x, **options: ld.Family(candidates).select(x, **options),
    "select_many": lambda candidates, x, **options: ld.Family(candidates).select_many(
        [x], **options
    )[0],
}


@pytest.fixture(scope="module")
def normals():
    return [ld.Density.from_scipy(stats.norm(mean)) for mean in (0, 0.5, 1)]


@pytest.mark.parametrize("direction", DIRECTIONS)
@pytest.mark.parametrize("scenario_name", SCENARIOS)
def test_truth_is_kept_and_visible_errors_are_ruled_out(scenario_name, direction):
    scenario = SCENARIOS[scenario_name]
    for sample_size, run_count in (300, 20), (50_000, 2):
        assert measure_rejection_rates(scenario, direction, sample_size, run_count)["truth"] <= 0.05
    rates = measure_rejection_rates(scenario, direction, 5000, 5)
    assert rates.pop("truth") == 0
    for name, rate in rates.items():
        assert (
            rate == 1 or compute_visible_distance(scenario, direction, name) < MIN_VISIBLE_DISTANCE
        )


@pytest.mark.parametrize("direction", DIRECTIONS)
@pytest.mark.parametrize("scenario_name", SCENARIOS)
def test_declared_direction_selects_and_keeps_truth(scenario_name, direction):
    scenario = SCENARIOS[scenario_name]
    candidates = make_candidates(scenario.make_distribution)
    x = scenario.round_values(candidates["truth"].rvs(20_000, 0), DIRECTIONS[direction])
    result = ld.select(candidates, x, rounding=direction)
    assert (result.name, result.fits, result.rounding) == ("truth", True, direction)
    assert result.ruled_out == ["lower", "higher", "wider"]


@pytest.mark.parametrize("rounding", ["significant_figures", "mixed_steps", "unit_conversion"])
@pytest.mark.parametrize("entry_point", ENTRY_POINTS)
def test_irregular_rounding_keeps_true_distribution(entry_point, rounding):
    truth = stats.lognorm(1.5) if rounding == "significant_figures" else stats.norm(50, 4)
    exact = truth.rvs(5000, np.random.default_rng(0))
    x = {
        "significant_figures": np.array([float(f"{value:.1g}") for value in exact]),
        "mixed_steps": np.r_[exact[:2500].round(), exact[2500:].round(1)],
        "unit_conversion": ((exact / 2.54).round() * 2.54).round(),
    }[rounding]
    assert ENTRY_POINTS[entry_point]([truth], x).fits is True


def test_truncated_values_keep_true_distribution():
    x = np.floor(np.random.default_rng(0).exponential(5, 1000))
    candidates = {"true": stats.expon(0, 5), "other": stats.expon(0, 4.5)}
    assert "true" not in ld.select(candidates, x).ruled_out
    assert "true" in ld.select(candidates, x, rounding="nearest").ruled_out


def test_duplicated_rows_keep_true_distribution(normals):
    samples = [np.repeat(np.random.default_rng(seed).normal(size=300), 10) for seed in range(20)]
    assert sum(ld.select(normals[:1], x).fits is False for x in samples) <= 4


def test_entry_points_detect_the_same_step():
    x = np.array([0.0, 1.0] * 200)
    result = ld.select([stats.norm(), stats.uniform(-0.5, 2)], x)
    assert result.step == ld.compare([x, x]).step == ld.estimate(x).step == 1


@pytest.mark.parametrize(("direction", "shift"), [("down", 0.5), ("up", -0.5)])
def test_declared_direction_equals_shifting_by_half_a_step(rng, normals, direction, shift):
    x = DIRECTIONS[direction](rng.normal(0.4, size=2000))
    result = ld.select(normals, x, rounding=direction)
    expected = ld.select(normals, x + shift, rounding="nearest")
    assert (result.index, result.guarantee) == (expected.index, expected.guarantee)
    assert result.lower_bounds == pytest.approx(expected.lower_bounds, abs=1e-9)


def test_unknown_direction_gives_minimum_of_three_lower_bounds(rng, normals):
    for mean in np.linspace(-2, 2, 9):
        x = rng.normal(mean, 1.3, size=3000).round()
        bounds = [ld.select(normals[:1], x, rounding=each).lower_bounds[0] for each in DIRECTIONS]
        assert ld.select(normals[:1], x).lower_bounds[0] == pytest.approx(min(bounds))


@pytest.mark.parametrize("direction", DIRECTIONS)
@pytest.mark.parametrize("method", ["auto", "loss_weight", "minimum_distance"])
def test_bounds_hold_for_cell_masses_in_true_direction(rng, method, direction):
    step = 0.31  # No atom lies on an edge, except that at 0.
    offset = {"nearest": -0.5, "down": -1e-9, "up": 1e-9}[direction]
    edges = (np.arange(-40, 42) + offset) * step
    for seed in range(30):
        candidates = [make_arbitrary_density(rng) for _ in range(5)]
        truth = ld.Density.mixture([candidates[0], make_arbitrary_density(rng)], [30, 1])
        x = DIRECTIONS[direction](truth.rvs(50_000, seed) / step) * step
        result = ld.select(candidates, x, step=step, method=method, delta=1e-6)
        errors = np.array(
            [np.abs(np.diff(f.cdf(edges) - truth.cdf(edges))).sum() for f in candidates]
        )
        factor, excess = result.guarantee
        assert errors[result.index] <= factor * errors.min() + excess
        assert (result.lower_bounds <= errors + 1e-9).all()


def test_guarantee_covers_selection_that_wrong_direction_misleads(rng):
    """The values that the truth gives when rounded down are those of the other when rounded."""
    candidates = [stats.norm(0.5), stats.norm(0)]
    result = ld.select(candidates, np.floor(rng.normal(0.5, size=100_000)))
    assert (result.index, result.ruled_out) == (1, [])
    assert 0.37 < result.guarantee[1] < 0.45  # Their distance on the cells is 0.383.


@pytest.mark.parametrize("direction", DIRECTIONS)
def test_bounds_hold_for_unrounded_errors_with_significant_figures(rng, direction):
    for seed in range(3):
        parameters = rng.uniform([0.8, 0.5], [1.2, 2], (4, 2))
        candidates = [ld.Density.from_scipy(stats.lognorm(s, scale=m)) for s, m in parameters]
        x = round_significant(candidates[0].rvs(50_000, seed), DIRECTIONS[direction], 1)
        result = ld.select(candidates, x)
        errors = ld.cdist(candidates, candidates[:1])[:, 0]
        assert result.has_uneven_steps
        assert errors[result.index] <= result.guarantee[1] < 1
        assert (result.lower_bounds <= errors).all()
    assert "varying steps" in result.summary()


@pytest.mark.parametrize("direction", DIRECTIONS)
def test_atom_and_pole_on_lattice_point_keep_truth(direction):
    truth = ld.Density.mixture([ld.Density.from_pmf([0, 0.3], [1, 1]), stats.gamma(0.3)], [1, 2])
    x = DIRECTIONS[direction](truth.rvs(50_000, 0) * 10) / 10
    for rounding in "unknown", direction:
        assert ld.select([truth], x, step=0.1, rounding=rounding).fits


@pytest.mark.parametrize("entry_point", ENTRY_POINTS)
def test_repeats_give_certificate_of_distinct_rows(rng, normals, entry_point):
    x = rng.normal(size=400)
    select = ENTRY_POINTS[entry_point]
    result, expected = select(normals, x.repeat(10)), select(normals, x)
    assert (result.copies, result.n, expected.copies) == (10, 4000, 1)
    assert (result.slack, *result.lower_bounds) == pytest.approx(
        (expected.slack, *expected.lower_bounds)
    )
    assert "Every 10 rows" in result.summary()
    assert select(normals, x.repeat(10), copies=1).slack < result.slack / 3


@pytest.mark.parametrize("entry_point", ENTRY_POINTS)
@pytest.mark.parametrize("kind", ["rows", "densities", "rounded", "histograms"])
def test_declared_copies_divide_sample_size(rng, normals, entry_point, kind):
    histograms = [ld.HistogramND([[1, k]], [[0, 1], [0, 0.5, 1]]) for k in (1, 2, 3)]
    candidates, x = {
        "rows": (np.eye(3) + 1, rng.integers(3, size=400)),
        "densities": (normals, rng.normal(size=400)),
        "rounded": (normals, rng.normal(size=400).round(1)),
        "histograms": (histograms, rng.random((400, 2))),
    }[kind]
    result = ENTRY_POINTS[entry_point](candidates, x, copies=4)
    assert (result.copies, result.n) == (4, 400)
    assert result.slack == pytest.approx(math.sqrt(2 * math.log(6 / 0.025) / 100))


def test_duplicated_points_are_copies(rng):
    x = rng.random((300, 2)).repeat(5, axis=0)
    histogram = ld.HistogramND([[1, 1]], [[0, 1], [0, 0.5, 1]])
    for candidate in histogram, stats.multivariate_normal([0.5, 0.5]):
        assert ld.select([candidate], x).copies == 5
        assert ld.select([candidate], np.c_[x[:, 0], rng.random(1500)]).copies == 1


def test_discrete_repeats_are_not_copies(rng, normals):
    atoms = rng.normal(size=300)
    discrete = ld.Density.from_pmf(atoms, np.ones(300))
    x = rng.choice(atoms, 1500)
    assert ld.select(normals, x).copies > 3
    assert ld.select([discrete], x).copies == ld.select([*normals, discrete], x).copies == 1
    assert ld.select(np.ones((1, 300)), rng.integers(300, size=40).repeat(9)).copies == 1
    assert ld.select([stats.poisson(3), stats.norm(3, 2)], rng.poisson(3, 5000)).copies == 1


def test_select_many_resolves_each_sample(rng, normals):
    x = rng.normal(size=(5, 2000))
    samples = [x[0], x[1, :200].repeat(10), np.floor(x[2] * 2) / 2, x[3].round(1)]
    samples.append(np.sign(x[4]) * round_significant(np.abs(x[4]), np.round, 1))
    family = ld.Family(normals)
    results = pickle.loads(pickle.dumps(family.select_many(samples)))
    expected = [family.select(each) for each in samples]
    assert list(results) == expected
    assert results.copies.tolist() == [1, 10, 1, 1, 1]
    assert results.slack.tolist() == [each.slack for each in expected]
    assert results.fits.all()


@pytest.mark.parametrize("rounding", ["down", "down and up", "significant figures", "outlier"])
def test_black_box_keeps_truth_and_rules_out_distant_model(rng, rounding):
    models = [stats.multivariate_normal([mean, 5], [[1, 0.5], [0.5, 1]]) for mean in (10, 13)]
    x = models[0].rvs(4000, rng)
    x = {
        "down": np.c_[np.floor(x[:, 0]), x[:, 1]],
        "down and up": np.c_[np.floor(x[:, 0]), np.ceil(x[:, 1])],
        "significant figures": np.c_[round_significant(x[:, 0], np.floor, 2), x[:, 1]],
        "outlier": np.r_[np.c_[np.floor(x[:, 0]), x[:, 1]], [[99.4, 5]]],
    }[rounding]
    result = ld.select(models, x)
    assert (result.ruled_out, result.guarantee) == ([1], None)
    assert 0 in ld.select(models, x, rounding="nearest").ruled_out


def test_converted_units_recover_the_original_step(rng):
    x = (2.54 * (rng.normal(50, 4, 20_000) / 2.54).round()).round()
    candidates = [stats.norm(50, scale) for scale in (3.9, 4, 4.1)]
    selection = ld.select(candidates, x)
    assert (selection.index, selection.step) == (1, pytest.approx(2.54, abs=0.005))


def test_small_sample_shows_significant_figures(rng, normals):
    x = np.r_[rng.integers(10, 100, 70), 110, 120, 150, 190, 230]
    assert ld.select(normals, x).has_uneven_steps


def test_select_many_groups_samples_by_their_grids(rng, normals):
    steps = rng.choice([0.01, 0.1, 0.25, 0.5, 1], 60)
    samples = [
        (rng.normal(k % 3 / 2, 1, 400) / step).round() * step for k, step in enumerate(steps)
    ]
    family = ld.Family([stats.norm(0, -1), *normals])  # The first is skipped.
    results, expected = family.select_many(samples), [family.select(x) for x in samples]
    assert [each.step for each in results] == pytest.approx(steps)
    assert results.indices.tolist() == [each.index for each in expected]
    assert results.fits.tolist() == [each.fits for each in expected]


@pytest.mark.parametrize("slot_bits", [1, 16])
def test_cached_cell_scores_match_direct_averages(rng, slot_bits):
    model, offsets = stats.multivariate_normal([0, 0]), rng.uniform(-0.25, 0.25, (5, 2))
    grids = RoundingGrid(0, 0.5), RoundingGrid(0, 0.5)
    scorer = CellScorer(BlackBox(model), grids, offsets, slot_bits)
    for x in rng.normal(size=(3, 2000, 2)):
        counted = count_rounded_points(x, None, grids)
        cells, counts = np.unique((2 * x).round() / 2, axis=0, return_counts=True)
        order = np.lexsort(counted.points.T[::-1])
        np.testing.assert_array_equal(counted.points[order], cells)
        np.testing.assert_array_equal(counted.counts[order], counts)
        expected = np.log(model.pdf(cells[:, None] + offsets).mean(axis=1))
        np.testing.assert_allclose(scorer.score_points(counted)[order], expected)


@pytest.mark.parametrize(("offset", "round_function"), [(0.9, np.ceil), (2.1, np.round)])
def test_uncertain_converted_lattice_keeps_the_truth(offset, round_function):
    truth = ld.Density.from_scipy(stats.norm(51, 4))
    for seed in range(10):
        x = round_function((truth.rvs(100_000, seed) - offset) / 2.54) * 2.54 + offset
        assert ld.select([truth, stats.norm(51, 5)], round_function(x)).ruled_out == [1]
