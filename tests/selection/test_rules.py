"""The Scheffé test and the rules built on it, against brute force and their bounds."""

import itertools

import numpy as np
import pytest
from scipy import sparse

import l1density as ld
import reference
from builders import make_arbitrary_density, make_count_rows, make_random_density, to_fractions
from l1density import Density, _core

METHODS = list(reference.RULES)
FACTORS = dict.fromkeys(METHODS, (3, 2)) | {"scheffe_tournament": (9, 8)}


def generate_representations(counts):
    cells = np.arange(counts.shape[1])
    yield counts
    yield counts.astype("f4")
    yield sparse.csr_array(counts)
    yield [Density.from_histogram(row, np.r_[cells, cells.size]) for row in counts]
    yield [Density.from_pmf(cells, row) for row in counts]


@pytest.mark.parametrize("method", METHODS)
def test_each_rule_matches_brute_force_in_every_form(rng, method):
    for _ in range(120):
        size, cells = rng.integers(1, 18), rng.choice([2, 3, 4, 6, 11])
        counts, x = make_count_rows(rng, size, cells), rng.integers(cells, size=rng.integers(1, 9))
        empirical = to_fractions(np.bincount(x, minlength=cells))
        expected = reference.RULES[method](to_fractions(counts), empirical)
        pairs = size * (size - 1) // 2
        for representation in generate_representations(counts):
            result = ld.select(representation, x, method=method)
            assert result.index == expected
            if method == "auto":
                assert size - 1 <= result.tests <= pairs
            else:
                assert result.tests == (size - 1 if method == "loss_weight" else pairs)


@pytest.mark.parametrize("method", METHODS)
def test_each_bound_holds_on_rows(rng, method):
    opt_factor, slack_factor = FACTORS[method]
    for _ in range(400):
        size, cells = rng.integers(2, 12), rng.integers(2, 9)
        rows = rng.dirichlet(np.full(cells, 0.5), size=size)
        truth = 0.9 * rows[0] + 0.1 * rng.dirichlet(np.ones(cells))
        rows = rng.permutation(rows)
        x = rng.choice(cells, size=rng.choice([5, 5000]), p=truth)
        noise = np.bincount(x, minlength=cells) / x.size - truth
        sampling_error = np.abs(np.sign(rows[:, None] - rows[None]) @ noise).max()
        errors = np.abs(rows - truth).sum(axis=1)
        result = ld.select(rows, x, method=method)
        assert (
            errors[result.index]
            <= opt_factor * errors.min() + slack_factor * sampling_error + 1e-11
        )
        assert result.guarantee == (opt_factor, slack_factor * result.slack)


@pytest.mark.parametrize("method", METHODS)
def test_certificate_holds_on_densities_with_atoms(rng, method):
    for trial in range(40):
        candidates = [make_arbitrary_density(rng) for _ in range(6)]
        truth = Density.mixture([candidates[trial % 6], make_arbitrary_density(rng)], [20, 1])
        result = ld.select(
            candidates, truth.rvs(4000, seed=trial), method=method, delta=1e-6, step=0
        )
        errors = ld.cdist(candidates, [truth])[:, 0]
        factor, excess = result.guarantee
        assert errors[result.index] <= factor * errors.min() + excess
        assert (result.lower_bounds <= errors).all()


@pytest.mark.parametrize(
    ("method", "winner", "factor"),
    [
        ("scheffe_tournament", 0, 8.982),
        ("loss_weight", 2, 2.996),
        ("modified_minimum_distance", 1, 1),
        ("auto", 1, 1),
    ],
)
def test_error_factors_are_tight_on_six_cells(method, winner, factor):
    duplicate_row = [5989, 1016, 0, 998, 1997, 0]
    rows = np.array(
        [[0, 1017, 1, 997, 1996, 5989], [5988, 1015, 1997, 999, 0, 1], duplicate_row, duplicate_row]
    )
    truth = np.array([5988, 2015, 1997, 0, 0, 0])
    errors = np.abs(rows - truth).sum(axis=1)
    assert ld.select(rows, np.arange(6), counts=truth, method=method).index == winner
    assert errors[winner] / errors.min() == pytest.approx(factor)


def generate_large_families(rng):
    yield make_count_rows(rng, 700, 5), rng.integers(5, size=12)
    yield np.ones((300, 3)), [0, 1]
    yield rng.dirichlet(np.ones(20), size=1100), rng.integers(20, size=30)
    # All are equally far from the sample, so few tests raise any discrepancy.
    yield rng.permuted(np.tile([0, 1], (1500, 100)), axis=1), np.arange(200)


def test_lazy_rule_matches_quadratic_rule_on_large_families(rng):
    for rows, x in generate_large_families(rng):
        full = ld.select(rows, x, method="modified_minimum_distance")
        lazy, single_threaded = ld.select(rows, x, workers=4), ld.select(rows, x, workers=1)
        assert (lazy.index, lazy.tied, lazy.fits) == (full.index, full.tied, full.fits)
        assert lazy.tests < full.tests / 2
        assert lazy.lower_bounds.max() <= full.lower_bounds.max()
        assert lazy.lower_bounds[lazy.index] == full.lower_bounds[lazy.index]
        assert (lazy.tests, lazy.lower_bounds.tolist()) == (
            single_threaded.tests,
            single_threaded.lower_bounds.tolist(),
        )


def test_lazy_rule_repeats_no_test(rng):
    class RecordingEvaluator(list):
        def test(self, first, second):
            self.append((first, second))
            return *contest.test(first, second), 0

        def __len__(self):
            return 150

        alternatives = ()
        observations = slack = misfit = staticmethod(lambda *_: 1.0)

    rows = rng.permuted(np.tile([0.0, 1.0], (150, 100)), axis=1)
    contest, log = (
        _core.Candidates.from_rows(rows, 1).contest(np.arange(200.0)),
        RecordingEvaluator(),
    )
    outcome = _core.select(_core.Contest(log), _core.Rule.auto, 0.05, 1)
    assert len(set(log[: outcome.tests])) == outcome.tests > 4 * 150


def test_lazy_rule_takes_a_linear_number_of_tests_and_any_number_of_candidates(rng):
    rows = rng.dirichlet(np.ones(30), size=40_000)
    result = ld.select(rows, rng.choice(30, size=5000, p=rows[123]))
    assert result.index == 123
    assert result.tests < 2 * len(rows)


@pytest.mark.parametrize("method", METHODS[1:])
def test_pairwise_rules_reject_too_many_candidates(method):
    with pytest.raises(ValueError, match=rf"method='{method}' .* (32,768|2,048) .* got 40,000"):
        ld.select(np.ones((40_000, 1)), [0], method=method)


def check_test(pair, x, counts=None):
    contest = _core.Candidates([f._native for f in pair]).contest(x, counts)
    for i, j in itertools.permutations(range(2)):
        integrals = map(float, reference.compute_test_integrals(pair[i], pair[j]))
        observed = np.average(reference.evaluate_test_function(pair[i], pair[j], x), weights=counts)
        assert contest.test(i, j) == pytest.approx((*integrals, observed), abs=1e-12)


def test_scheffe_test_matches_its_definition(rng, instruction_set):
    for trial in range(50):
        pair = [make_arbitrary_density(rng), make_arbitrary_density(rng)]
        # Breaks and atoms are where the test function is easiest to get wrong.
        special_points = [np.r_[f.breaks, f.atoms[0]] for f in pair]
        x = np.concatenate(
            [rng.uniform(-2, 2, 300 * (trial % 2)), *special_points, special_points[0]]
        )
        x = np.sort(rng.permutation(x)[: rng.choice([2, 30, 400])])
        check_test(pair, x, rng.random(x.size) if trial % 3 == 0 else None)


@pytest.mark.parametrize("pieces", [(3, 1100), (507, 508), (508, 508), (1016, 1017)])
def test_scheffe_test_spans_kernel_blocks(rng, pieces):
    pair = [make_random_density(rng, degree, count) for degree, count in enumerate(pieces)]
    check_test(pair, np.sort(np.r_[rng.uniform(-1, 1, 3000), pair[1].breaks]))


@pytest.mark.parametrize("shared", [0.5, 1])
def test_scheffe_test_with_shared_breaks(rng, shared):
    grid = np.linspace(0, 1, 1100)
    knots = [grid[rng.random(grid.size) < shared] for _ in range(2)]
    check_test([Density.from_points(x, rng.random(x.size)) for x in knots], grid)


@pytest.mark.parametrize("dtype", ["f8", "f4"])
def test_test_between_rows_matches_its_definition(rng, instruction_set, dtype):
    for cells, observations in itertools.product([*range(1, 20), 2047, 2049, 5000], [9, 3000]):
        rows = (rng.multinomial(2**14, np.ones(cells) / cells, size=2) / 2**14).astype(dtype)
        x = np.sort(rng.integers(cells, size=observations))
        signs = np.sign(rows[0] - rows[1]).astype("f8")
        test = _core.Candidates.from_rows(rows, 1).contest(x.astype(float)).test(0, 1)
        assert test == (*(rows @ signs), signs[x].mean())


def test_instruction_sets_give_identical_results(rng):
    densities = [make_random_density(rng, k % 4, 37 + k, atoms=k % 2)._native for k in range(8)]
    rows, x = rng.dirichlet(np.ones(1003), size=8), np.sort(rng.uniform(-1, 1, 101))
    before, results = ld.instruction_set(), []
    for name in ld.instruction_sets():
        ld.set_instruction_set(name)
        contests = [
            _core.Candidates(densities).contest(x, np.abs(x)),
            _core.Candidates.from_rows(rows, 1).contest(np.arange(101.0), np.abs(x)),
        ]
        pairs = list(itertools.combinations(range(8), 2))
        results.append([contest.test(*pair) for contest in contests for pair in pairs])
    ld.set_instruction_set(before)
    assert all(result == results[0] for result in results)


@pytest.mark.parametrize("method", METHODS)
def test_rounded_values_are_compared_as_rows_of_cell_masses(rng, method):
    for trial in range(25):
        candidates = [make_arbitrary_density(rng) for _ in range(5)]
        step = rng.choice([0.07, 0.31, 1.1])  # No atom lies on an edge.
        cells = np.round(candidates[0].rvs(500, seed=trial) / step)
        edges = (np.arange(-40, 42) - 0.5) * step
        rows = np.array([np.diff(f.cdf(edges)) for f in candidates])
        actual = ld.select(candidates, cells * step, step=step, rounding="nearest", method=method)
        expected = ld.select(rows, cells + 40, method=method)
        assert np.abs(rows[actual.index] - rows[expected.index]).sum() < 1e-12
        if method not in ("auto", "loss_weight") and actual.index == expected.index:
            assert actual.lower_bounds == pytest.approx(expected.lower_bounds, abs=1e-9)
