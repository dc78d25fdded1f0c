"""What the estimators make of rounding, repeats, weights and bounds."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import l1density as ld
from l1density._samples.resolution import detect_resolution
from l1density._samples.sorted_sample import read_sorted_sample
from rounded_samples import KINDS, round_significant, sample_metropolis_chain, sample_rounded

estimators = pytest.mark.parametrize("estimator", [ld.estimate, ld.kde, ld.histogram])

CPP_PROGRAM = """
#include <cstdio>
#include <vector>
#include "l1density/estimate.hpp"
int main() {
    std::vector<double> x;
    for (double value; std::fread(&value, sizeof value, 1, stdin) == 1;) x.push_back(value);
    const l1density::Density f = l1density::estimate(x).density;
    for (const auto& part : {f.pieces().breaks, f.pieces().coefficients, f.atoms().masses}) {
        std::fwrite(part.data(), sizeof(double), part.size(), stdout);
    }
}
"""


def test_cpp_estimate_equals_python_estimate(tmp_path, rng):
    command = [sys.executable, "-m", "l1density", "--cmake-dir"]
    library_directory = Path(subprocess.check_output(command, text=True).strip()).parents[1]
    (tmp_path / "main.cpp").write_text(CPP_PROGRAM)
    paths = [f"-I{library_directory.parent / 'include'}", f"-L{library_directory}"]
    compile_command = ["c++", "-std=c++20", "main.cpp", *paths, "-ll1density_core", "-pthread"]
    subprocess.run(compile_command, cwd=tmp_path, check=True)
    normal = rng.normal(size=140_000)
    samples = [sample_rounded(kind, 1000, rng)[1] for kind in KINDS]
    samples += [normal, normal.round(2), normal.clip(0), normal[:50_000].repeat(3), np.ones(3)]
    samples.append(normal + 1000 * rng.integers(3000, size=normal.size))
    for x in samples:
        f = ld.estimate(x)
        expected = np.r_[f.breaks, f.coefficients.ravel(), f.atoms[1]].tobytes()
        assert subprocess.check_output([tmp_path / "a.out"], input=x.tobytes()) == expected


def test_estimate_smooths_unit_converted_values(rng):
    centimetres = ((rng.normal(170, 8, 5000) / 2.54).round() * 2.54).round()
    assert ld.distance(ld.estimate(centimetres), stats.norm(170, 8)) < 0.05


@estimators
@pytest.mark.parametrize("kind", ["mixed", "halves", "partly exact", "three steps"])
def test_mixed_steps_give_a_smooth_density(estimator, kind, rng):
    f = estimator(sample_rounded(kind, 10_000, rng)[1])
    assert (f.has_uneven_steps, f.atoms[0].size) == (True, 0)
    assert ld.distance(f, stats.norm(50, 4)) < (0.1 if estimator is ld.histogram else 0.07)


@pytest.mark.parametrize("estimator", [ld.kde, ld.histogram])
def test_uneven_steps_keep_density_at_observations(estimator):
    x = round_significant(np.random.default_rng(1500).lognormal(0, 1.5, 1500), 2)
    assert np.count_nonzero(estimator(x).pdf(x) == 0) == 0


@estimators
def test_tiny_scale_is_preserved_or_rejected(estimator, rng):
    x = rng.gamma(3, size=300)
    assert estimator(x * 1e-270).ppf(0.9) / 1e-270 == pytest.approx(estimator(x).ppf(0.9), rel=0.01)
    for tiny in x * 1e-300, (x * 20).round() * 5e-324:
        with pytest.raises(ValueError, match="multiply x by a constant"):
            estimator(tiny)


@pytest.mark.parametrize("origin", [2**62, np.datetime64("2024-01-01", "ns")])
def test_values_that_float64_would_merge_are_rejected(origin):
    offsets = np.arange(100).astype(np.int64 if isinstance(origin, int) else "m8[ns]")
    with pytest.raises(ValueError, match="subtract a common origin"):
        ld.estimate(origin + offsets)


def test_close_nanosecond_pairs_stay_distinct(rng):
    offsets = rng.integers(10**14, size=500)
    times = np.datetime64("2024-01-01", "ns") + np.r_[offsets, offsets + 1].astype("m8[ns]")
    resolution = detect_resolution(read_sorted_sample(times, None, None, "raise"))
    assert (resolution.values.size, resolution.copies) == (1000, 1)


def test_heavy_weights_keep_weighted_mean():
    x = np.random.default_rng(1).pareto(1.2, 2000) + 1
    assert ld.estimate(x, weights=x).mean() == pytest.approx(np.average(x, weights=x), rel=0.1)


def test_negligible_weights_keep_variance(rng):
    x = rng.normal(size=5000)
    weights = np.exp(-0.5 * ((x - 0.5) / 0.02) ** 2)
    expected = ld.estimate(x, weights=np.where(weights > 1e-12, weights, 0)).var()
    assert ld.estimate(x, weights=weights).var() == pytest.approx(expected, rel=0.2)


def test_kde_accepts_likelihood_weights(rng):
    x = rng.normal(size=5000)
    weights = np.exp(-0.5 * ((x - 0.5) / 0.001) ** 2)
    assert ld.kde(x, weights=weights).mean() == pytest.approx(0.5, abs=0.01)


@estimators
def test_weight_underflow_drops_rows(estimator, rng):
    x = rng.normal(size=200)
    f = estimator(x, weights=np.where(x > 1.5, 1e-200, 1e200))
    assert ld.distance(f, estimator(x, weights=x <= 1.5)) == 0
    assert f.mean() == pytest.approx(x[x <= 1.5].mean(), abs=0.1)


def test_count_total_overflow_names_counts():
    with pytest.raises(ValueError, match="counts must sum to less than"):
        ld.estimate(np.arange(2000.0), counts=np.full(2000, 2**53))


@pytest.mark.parametrize(("estimator", "size"), [(ld.estimate, 30), (ld.kde, 300)])
def test_nonnegative_sample_has_no_negative_mass(estimator, size, rng):
    x = rng.exponential(size=size)
    f = estimator(x)
    assert (f.cdf(0), f.bounds) == (0, (-np.inf, np.inf))
    assert estimator(x.round(1)).support()[0] == pytest.approx(-0.05)
    assert estimator(x, bounds=(-np.inf, None)).cdf(0) > 0.001


@estimators
def test_inferred_bound_leaves_remote_sample_unchanged(estimator, rng):
    x = rng.normal(10, size=300)
    assert ld.distance(estimator(x), estimator(x, bounds=(-np.inf, None))) < 1e-3


@estimators
@pytest.mark.parametrize("rate", [0.5, 1, 3])
def test_zero_bound_keeps_mean_of_integers(estimator, rate, rng):
    x = rng.poisson(rate, 5000)
    f = estimator(x, bounds=(0, None))
    assert (f.mean(), f.support()[0]) == (pytest.approx(x.mean(), rel=0.05), 0)


@pytest.mark.parametrize("proposal_scale", [10, 30])
def test_estimators_keep_metropolis_chain_continuous(proposal_scale, rng):
    chain = sample_metropolis_chain(100_000, proposal_scale, rng)
    for estimator, max_error in (ld.estimate, 0.08), (ld.kde, 0.1), (ld.histogram, 0.15):
        assert ld.distance(estimator(chain), stats.norm()) < max_error


@estimators
def test_duplicated_rounded_rows_count_once(estimator, rng):
    x = rng.normal(size=500).round(1)
    assert ld.distance(estimator(x.repeat(20)), estimator(x)) < 0.03


@estimators
def test_declared_copies_reduce_the_effective_size(estimator, rng):
    x = rng.normal(size=300).repeat(50) + 1e-3 * rng.normal(size=15_000)
    errors = [ld.distance(estimator(x, copies=copies), stats.norm()) for copies in (50, "auto")]
    assert errors[0] < min(0.25, errors[1] / 2)


@estimators
def test_small_binary_sample_keeps_frequencies(estimator):
    f = estimator([1] * 8 + [2])
    assert (f.cdf(1.5), f.step) == (pytest.approx(8 / 9), 1)
