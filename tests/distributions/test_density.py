import copy
import pickle

import numpy as np
import pytest
from scipy import stats
from scipy.interpolate import BPoly, CubicHermiteSpline, PPoly, make_interp_spline

import l1density as ld
from builders import (
    assert_valid_density,
    make_arbitrary_density,
    make_bernstein_density,
    make_random_breaks,
    make_random_density,
)
from l1density import Density


def test_counts_are_masses_unless_declared_heights():
    assert Density.from_histogram([1, 1], [0, 1, 1001]).ppf(0.5) == 1
    assert Density.from_histogram([1, 1], [0, 1, 1001], density=True).ppf(0.5) == pytest.approx(
        500.5
    )


@pytest.mark.parametrize(
    ("values", "edges", "are_heights"),
    [
        ([0.4, 0.2], [0, 1, 4], True),
        (np.float32([0.4, 0.2]), [0, 1, 4], True),
        ([0.4, 0.2], [0, 1, 4.001], False),  # The integral is slightly above 1.
        ([0.4, 0.2], [0, 1, 3.999], False),
        ([0.5, 0.5, 0.0], [0, 1, 2, 9], False),  # Both interpretations agree.
        ([2.0**51, 2.0**50], [0, 2.0**-52, 3 * 2.0**-52], True),  # Too large to be counts.
    ],
)
def test_default_density_flag_is_inferred_from_the_integral(values, edges, are_heights):
    masses = np.multiply(values, np.diff(edges) if are_heights else 1)
    expected = np.cumsum(masses) / masses.sum()
    assert Density.from_histogram(values, edges).cdf(edges[1:]) == pytest.approx(expected)
    histogram = ld.HistogramND(
        np.divide([values], 2 if are_heights else 1), [[0, 2 if are_heights else 1], edges]
    )
    assert np.cumsum(histogram.masses) == pytest.approx(expected)


def test_histogram_matches_scipy(rng):
    histogram = np.histogram(rng.normal(size=500), 37)
    density, scipy_distribution = Density.from_histogram(*histogram), stats.rv_histogram(histogram)
    x, p = rng.normal(size=101) * 2, rng.random(101)
    for method, points in ("pdf", x), ("cdf", x), ("sf", x), ("ppf", p):
        expected = getattr(scipy_distribution, method)(points)
        np.testing.assert_allclose(getattr(density, method)(points), expected, atol=1e-13)
    assert (density.mean(), density.var()) == pytest.approx(
        (scipy_distribution.mean(), scipy_distribution.var())
    )


def test_pieces_are_half_open_and_the_last_is_closed():
    f = Density.from_histogram([1, 3], [0, 1, 2])
    x = [-np.inf, -1e-300, 0, 1, 2, np.nextafter(2, 3), np.inf]
    assert f.pdf(x).tolist() == [0, 0, 0.25, 0.75, 0.75, 0, 0]
    assert f.logpdf([-1, 1]).tolist() == [-np.inf, np.log(0.75)]


@pytest.mark.parametrize("degree", range(4))
@pytest.mark.parametrize("piece_count", [1, 2, 7, 8, 9, 100])
def test_queries_match_a_scipy_polynomial(rng, degree, piece_count):
    breaks, coefficients = (
        make_random_breaks(rng, piece_count),
        rng.random((degree + 1, piece_count)),
    )
    f, curve = make_bernstein_density(coefficients, breaks), BPoly(coefficients, breaks)
    area = curve.antiderivative()
    total = area(breaks[-1])
    x = np.r_[breaks, rng.uniform(breaks[0], breaks[-1], 50)]
    assert f.degree == degree
    np.testing.assert_allclose(f.pdf(x), curve(x) / total, atol=1e-13)
    np.testing.assert_allclose(f.cdf(x), area(x) / total, atol=1e-14)
    np.testing.assert_allclose(f.sf(x), 1 - area(x) / total, atol=1e-14)
    np.testing.assert_allclose(f.ppf(f.cdf(x)), x, atol=1e-12)

    nodes, weights = np.polynomial.legendre.leggauss(4)
    points = breaks[:-1, None] + np.diff(breaks)[:, None] * (nodes + 1) / 2
    masses = curve(points) * np.diff(breaks)[:, None] * weights / 2 / total
    mean = (masses * points).sum()
    assert f.mean() == pytest.approx(mean, abs=1e-14)
    assert f.var() == pytest.approx((masses * (points - mean) ** 2).sum(), rel=1e-12)


def test_quantiles_invert_the_cdf_across_atoms_and_gaps(rng):
    for _ in range(200):
        f = make_arbitrary_density(rng)
        assert_valid_density(f)
        p = rng.uniform(1e-6, 1, 40)
        x = f.ppf(p)
        assert (f.cdf(x) >= p - 1e-13).all()
        assert (f.cdf(x - 1e-9) < p).all()
        assert (f.ppf(0.0), f.ppf(1.0)) == f.support()
        np.testing.assert_allclose(f.cdf(x) + f.sf(x), 1, atol=1e-14)
        np.testing.assert_allclose(f.ppf(f.cdf(f.atoms[0])), f.atoms[0], atol=1e-7)


def test_quantiles_where_the_density_vanishes():
    cubic = make_bernstein_density(np.array([[0.0], [0], [0], [1]]), [0, 1])
    p = np.geomspace(1e-200, 0.9, 30)
    np.testing.assert_allclose(cubic.ppf(p), p**0.25, rtol=1e-12)
    np.testing.assert_allclose(Density.from_points([0, 1], [0, 1]).ppf(p), p**0.5, rtol=1e-14)


def test_small_upper_tails_keep_their_precision():
    assert Density.from_histogram([1, 1e-40], [0, 1, 2]).sf(1.5) == pytest.approx(5e-41, abs=0)


def test_point_masses_are_sorted_and_summed():
    f = Density.from_pmf([3, 1, 3, 7], [1, 2, 1, 0])
    assert [part.tolist() for part in f.atoms] == [[1, 3], [0.5, 0.5]]
    assert f.cdf([0.9, 1, 2, 3]).tolist() == [0, 0.5, 0.5, 1]
    assert f.ppf([0, 0.5, 0.51, 1]).tolist() == [1, 1, 3, 3]
    assert (f.pdf(1), f.mean(), f.var(), f.support(), f.breaks.size) == (0, 2, 1, (1, 3), 0)


def test_support_excludes_empty_end_bins():
    assert Density.from_histogram([0, 2, 0, 1, 0], range(6)).support() == (1, 4)


def test_mixture_is_the_weighted_sum(rng):
    parts = [make_arbitrary_density(rng) for _ in range(7)]
    weights = np.array([3, 0, 1, 2, 5, 1, 4])
    mixture, x = Density.mixture(parts, weights), np.r_[rng.uniform(-2, 2, 99), -1, 0, 0.25]
    for method in "pdf", "cdf":
        expected = weights @ [getattr(part, method)(x) for part in parts] / weights.sum()
        np.testing.assert_allclose(getattr(mixture, method)(x), expected, atol=1e-13)


def test_ppoly_forms():
    spline = CubicHermiteSpline([0, 1, 3], [1, 2, 0], [0, 1, 0])
    decreasing_breaks = PPoly([[2.0, 1.0], [5.0, 3.0]], [3, 2, 0])
    repeated_knots = PPoly.from_spline(make_interp_spline(range(6), [1, 2, 4, 3, 2, 2]))
    for curve, end in (spline, 3), (decreasing_breaks, 3), (repeated_knots, 5):
        x = np.linspace(0.01, end - 0.01, 20)
        expected = curve(x) / curve.integrate(0, end)
        np.testing.assert_allclose(Density.from_ppoly(curve).pdf(x), expected, atol=1e-15)


def test_extreme_scales_and_offsets():
    for scale in 1e-250, 1e250:
        f = Density.from_points(np.array([0, 1, 2]) * scale, [0, 1e300, 0])
        assert (f.pdf(scale) * scale, f.cdf(scale / 2), f.mean() / scale) == pytest.approx(
            (1, 1 / 8, 1)
        )
    assert Density.from_histogram([1], [1e12, 1e12 + 1]).var() == pytest.approx(1 / 12, rel=1e-14)
    assert Density.from_histogram([1e308, 1e308], [0, 1, 2]).pdf(0) == 0.5


def test_rvs_matches_the_distribution_and_depends_on_the_seed(rng):
    f = make_random_density(rng, 3)
    draws = f.rvs(200_000, seed=5)
    assert stats.kstest(draws, f.cdf).pvalue > 0.01
    assert abs(np.corrcoef(draws[:-1], draws[1:])[0, 1]) < 0.01
    np.testing.assert_array_equal(draws, f.rvs(200_000, seed=5, workers=1))
    assert not np.isin(f.rvs(100, seed=6), draws).any()
    assert f.rvs(1, seed=None) != f.rvs(1, seed=None)
    assert Density.from_pmf([0, 1], [1, 3]).rvs((100, 100), 0).mean() == pytest.approx(
        0.75, abs=0.02
    )


def test_queries_keep_the_shape_of_their_input():
    f = Density.from_points([0, 2], [0, 1])
    assert f.cdf(np.ones((2, 0, 3))).shape == (2, 0, 3)
    assert f.pdf(np.arange(6).reshape(2, 3).T).tolist() == [[0, 0], [0.5, 0], [1, 0]]
    assert {type(f.pdf(x)) for x in (1, 1.0, np.float32(1), np.array(1.0))} == {float}


def test_a_density_is_immutable():
    edges = np.array([0.0, 1])
    f = Density.from_histogram([1], edges)
    edges[1] = 5
    assert f.breaks.tolist() == [0, 1]
    with pytest.raises(ValueError, match="read-only"):
        f.breaks[0] = -1


def test_copies_are_exact(rng):
    for _ in range(50):
        f = make_arbitrary_density(rng)
        for restored in pickle.loads(pickle.dumps(f)), copy.deepcopy(f):
            assert ld.distance(f, restored) == 0


def test_repr():
    f = Density.mixture([Density.from_points([0, 1], [1, 2]), Density.from_pmf([3], [1])], [1, 1])
    assert repr(f) == "<Density: 1 piece of degree 1 and 1 atom on [0, 3]>"


UNIFORM = Density.from_histogram([1], [0, 1])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Density.from_histogram([1, 1], [0, 0.7, 0.5]), r"edges\[2\] = 0.5 follows 0.7"),
        (lambda: Density.from_histogram([1, -2], [0, 1, 2]), r"counts\[1\] = -2"),
        (lambda: Density.from_histogram([np.nan], [0, 1]), r"counts\[0\] = nan"),
        (lambda: Density.from_histogram([1], [0, np.inf]), r"edges\[1\] = inf"),
        (lambda: Density.from_histogram([1, 1], [0, 1]), "length 3 .* has length 2"),
        (lambda: Density.from_histogram([], [0]), "is empty"),
        (lambda: Density.from_histogram([0], [0, 1]), "is all 0"),
        (lambda: Density.from_histogram([[1]], [0, 1]), r"shape \(1, 1\)"),
        (lambda: Density.from_histogram([1], [0, 1e-320]), "from 0 to 1e-320 is too narrow"),
        (lambda: Density.from_points([0], [1]), "at least 2 values, but has 1"),
        (lambda: Density.from_points([0, 1], [1, -0.1]), r"y\[1\] = -0.1"),
        (lambda: Density.from_pmf([np.nan], [1]), r"values\[0\] = nan"),
        (lambda: Density.from_pmf([1, 2], [1]), "length 2 .* has length 1"),
        (lambda: Density.from_ppoly(PPoly([[4], [-4], [0.75]], [0, 1])), "has the minimum -0.25"),
        (lambda: Density.from_ppoly(PPoly([[-1]], [0, 1])), "has the minimum -1"),
        (lambda: Density.from_ppoly(PPoly(np.ones((5, 1)), [0, 1])), "has degree 4"),
        (lambda: Density.mixture([], []), "is empty"),
        (lambda: Density.mixture([UNIFORM, UNIFORM], [1, -1]), r"weights\[1\] = -1"),
        (lambda: UNIFORM.pdf([0, np.nan]), "index 1 is nan"),
        (lambda: UNIFORM.ppf(1.5), "is 1.5"),
        (lambda: UNIFORM.rvs(-1), "is -1"),
        (lambda: UNIFORM.cdf([0], workers=0), "is 0"),
    ],
)
def test_invalid_values_appear_in_the_error(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Density([1, 2]), r"not \[1, 2\]"),
        (lambda: Density.from_histogram(["1"], [0, 1]), "'1'"),
        (lambda: Density.from_points([0, 1], [1j, 1]), "complex"),
        (lambda: Density.from_ppoly(BPoly([[1]], [0, 1])), "must be a scipy.interpolate.PPoly"),
        (lambda: Density.mixture([UNIFORM, 3], [1, 1]), "got 3"),
        (lambda: UNIFORM.pdf(None), "is None"),
        (lambda: UNIFORM.rvs(2.5), "is 2.5"),
    ],
)
def test_invalid_types_appear_in_the_error(call, message):
    with pytest.raises(TypeError, match=message):
        call()


@pytest.mark.parametrize(
    "edges",
    [
        np.linspace(0, 1, 41),
        np.sort(np.random.default_rng(0).standard_cauchy(200)),
        np.r_[-1e300, np.arange(30.0), 1e300],
        1e12 + np.arange(20) / 1024,
        np.geomspace(1e-200, 1e200, 100),
    ],
)
def test_batched_queries_equal_scalar_queries(edges):
    rng = np.random.default_rng(1)
    masses = rng.random(edges.size - 1) * (rng.random(edges.size - 1) < 0.7)
    f = ld.Density.from_histogram(masses, edges)
    x = np.r_[edges, np.nextafter(edges, -np.inf), f.rvs(4000, 0), -np.inf, np.inf]
    p = np.r_[f.cdf(x), rng.random(100), 0, 1]
    for query, points in (f.pdf, x), (f.cdf, x), (f.sf, x), (f.ppf, p):
        rng.shuffle(points)
        assert query(points).tolist() == [query(point) for point in points.tolist()]


@pytest.mark.parametrize("invalid_value", [np.nan, np.inf, -1.0])
def test_invalid_value_is_detected_at_every_index(invalid_value, instruction_set):
    for index in range(43):
        x, y = np.arange(43.0), np.ones(43)
        y[index] = invalid_value
        with pytest.raises(ValueError, match=rf"y\[{index}\] = "):
            ld.Density.from_points(x, y)
        x[max(index, 1)] = x[max(index, 1) - 1]
        with pytest.raises(ValueError, match=rf"must increase, but x\[{max(index, 1)}\] = "):
            ld.Density.from_points(x, np.ones(43))


def test_a_mixture_does_not_depend_on_the_workers():
    rng = np.random.default_rng(0)
    parts = [ld.Density.from_points(np.sort(rng.random(900)), rng.random(900)) for _ in range(101)]
    serial, *threaded = (ld.Density.mixture(parts, np.arange(101), workers=k) for k in (1, 2, 5))
    for result in threaded:
        np.testing.assert_array_equal(result.coefficients, serial.coefficients)
    expected = np.average([part.cdf(0.4) for part in parts], weights=np.arange(101))
    assert serial.cdf(0.4) == pytest.approx(expected, rel=1e-12)
