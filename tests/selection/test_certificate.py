"""The bounds and the summary of a `Selection`."""

import math
import pickle

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats

import l1density as ld
import reference
from builders import make_arbitrary_density, make_binned_normal, make_count_rows, to_fractions
from l1density import Density

EDGES = np.linspace(-6, 6, 41)
UNIMODAL = {"normal": stats.norm(3, 3.2), "logistic": stats.logistic(3, 2), "t": stats.t(5, 3, 3)}


@pytest.mark.parametrize("delta", [0.05, 0.5])
@pytest.mark.parametrize(("size", "step"), [(1, 0), (2, 0), (12, 0), (12, 0.5)])
def test_truth_is_rarely_ruled_out(rng, size, step, delta):
    candidates = [make_binned_normal(0.15 * k, 1 + 0.1 * k, EDGES + 0.1) for k in range(size)]
    false_rejection_count = 0
    for trial in range(1000):
        truth = trial % size
        x = candidates[truth].rvs(int(rng.choice([30, 300, 3000])), seed=trial)
        result = ld.select(
            candidates, np.round(x / step) * step if step else x, delta=delta, step=step
        )
        false_rejection_count += truth in result.ruled_out or not result.fits
    # For a single candidate the bound is nearly tight, so the count is binomial around it.
    assert false_rejection_count <= (
        stats.binom.ppf(0.999, 1000, delta) if size == 1 else 1000 * delta
    )


def test_bounds_and_ties_follow_their_definitions(rng):
    for _ in range(100):
        counts, x = make_count_rows(rng, 6, 5), rng.integers(5, size=150)
        result = ld.select(counts, x, method="modified_minimum_distance", delta=0.1)
        rows, empirical = counts / 16, np.bincount(x, minlength=5)
        slack = math.sqrt(2 * math.log(6 * 5 / 0.05) / 150)
        discrepancies = reference.compute_discrepancies(
            to_fractions(counts), to_fractions(empirical)
        )
        bounds = np.maximum(np.array(discrepancies, float) - slack, 0)
        gaps = np.abs(np.cumsum(rows - empirical / 150, axis=1)).max(axis=1)
        checked = np.maximum(bounds, 2 * gaps - 2 * math.sqrt(math.log(2 / 0.05) / 300))
        bounds = np.where(bounds < checked[result.index], checked, bounds)
        near = np.abs(rows - rows[result.index]).sum(axis=1) <= 2 / math.sqrt(150)
        assert result.slack == pytest.approx(slack)
        assert result.lower_bounds == pytest.approx(bounds, abs=1e-11)
        assert result.ruled_out == np.flatnonzero(bounds).tolist()
        assert result.tied == [k for k in np.flatnonzero(near) if k != result.index]
        assert result.fits == (bounds[result.index] == 0)


def test_single_density_bound_matches_kolmogorov_distance(rng):
    for trial in range(100):
        f, x = make_arbitrary_density(rng), make_arbitrary_density(rng).rvs(500, seed=trial)
        points = np.r_[x, np.nextafter(x, -np.inf)]
        gap = np.abs(f.cdf(points) - (x <= points[:, None]).mean(axis=1)).max()
        bound = max(2 * gap - 2 * math.sqrt(math.log(2 / 0.05) / 1000), 0)
        assert ld.select([f], x, step=0).lower_bounds == pytest.approx([bound], abs=1e-12)


@pytest.mark.parametrize("candidates", [UNIMODAL, {"normal": UNIMODAL["normal"]}])
@pytest.mark.parametrize("method", ["auto", "loss_weight"])
def test_unimodal_candidates_do_not_fit_bimodal_sample(rng, candidates, method):
    x = rng.normal(size=2000) + 6 * (np.arange(2000) % 2)
    truth = Density.mixture([stats.norm(), stats.norm(6)], [1, 1])
    result = ld.select(candidates, x, method=method)
    assert result.fits is False
    assert 0.1 < result.lower_bounds[result.index] < ld.distance(result.best, truth)
    assert result.ruled_out == list(candidates)
    assert "does not fit" in result.summary()
    with_mixture = ld.select(candidates | {"mixture": truth}, x, method=method)
    assert (with_mixture.name, with_mixture.fits) == ("mixture", True)


def test_indistinguishable_candidates_are_tied(rng):
    candidates = {"gamma": stats.gamma(3), "erlang": stats.erlang(3), "near": stats.gamma(3.02)}
    result = ld.select(candidates | {"normal": stats.norm(3, 3**0.5)}, rng.gamma(3, size=2000))
    assert {result.name, *result.tied} == set(candidates)
    assert result.ruled_out == ["normal"]


def test_summary_rounds_bounds_conservatively(rng):
    result = ld.select(np.array([[1, 1], [1, 9], [1, 2]]), [0, 1], counts=[5000, 5000])
    assert result.lower_bounds[1:] == pytest.approx([0.76689, 0.30022], abs=1e-5)
    assert result.summary().splitlines() == [
        "Chose candidate 0 of 3 by modified minimum distance, with 2 tests on 10,000 observations.",
        "If the observations are independent and did not shape the candidates, then with "
        "probability 95%:",
        "- its L1 error is at most 3 times the best candidate's, plus 0.067.",
        "- ruled out, with L1 errors of at least: 2 (0.3), 1 (0.766).",
        "The winner is not shown to be wrong, which does not prove it right.",
    ]
    assert "uninformative" in ld.select(UNIMODAL, [0.1, 0.2]).summary()


def test_importance_weights_give_no_certificate(rng):
    candidates = {"proposal": stats.norm(0, 2), "target": stats.norm(1)}
    x = rng.normal(0, 2, 3000)
    weights = candidates["target"].pdf(x) / candidates["proposal"].pdf(x)
    result = ld.select(candidates, np.r_[x, np.nan], weights=np.r_[weights, 0] * 1e300)
    assert (result.name, result.n) == ("target", 3000)
    assert result.slack is result.fits is result.guarantee is None
    assert result.lower_bounds is result.ruled_out is None
    assert "probability" not in result.summary()
    with pytest.raises(ValueError, match="importance weights"):
        result.plot(Figure().subplots())


def test_plot_puts_the_winner_first_and_keeps_names_as_text(rng):
    rows = {f"$row_{k}_$": [1, 1 + k] for k in reversed(range(30))}
    result = ld.select(rows, [0, 1], counts=[500, 500])
    ax = result.plot(Figure().subplots())
    ax.figure.draw_without_rendering()
    assert ax.get_yticklabels()[0].get_text() == "$row_0_$ (chosen)"
    assert [bar.get_width() for bar in ax.patches] == sorted(result.lower_bounds)[:20]
    assert "10 more" in ax.get_xlabel()


def test_selection_can_be_pickled():
    result = ld.select({"a": [1, 0], "b": [0, 1]}, [1] * 99)
    assert pickle.loads(pickle.dumps(result)).summary() == result.summary()
