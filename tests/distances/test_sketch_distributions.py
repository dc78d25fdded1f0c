"""The distribution of a sketch's coordinates, and the sizes that follow from it."""

import numpy as np
import pytest
from scipy import optimize, stats

import l1density as ld
from builders import make_arbitrary_density, make_bernstein_density, make_random_density
from l1density import Density, _core

VARIATE_DISTRIBUTIONS = {"l1": stats.cauchy, "l2": stats.norm}


def assert_distribution(differences, scale, metric="l1"):
    assert stats.kstest(differences / scale, VARIATE_DISTRIBUTIONS[metric].cdf).pvalue > 1e-4


def compute_threefry(counter, key):
    """Return Threefry-4x32 with 13 rounds, computed with Python integers."""
    rotations = (10, 26), (11, 21), (13, 27), (23, 5), (6, 20), (17, 11), (25, 10), (18, 20)
    x, key = list(counter), [*key, 0x1BD11BDA ^ key[0] ^ key[1] ^ key[2] ^ key[3]]
    for step in range(13):
        if step % 4 == 0:
            x = [(x[k] + key[(step // 4 + k) % 5] + step // 4 * (k == 3)) % 2**32 for k in range(4)]
        for (a, b), rotation in zip(
            [(0, 3), (2, 1)] if step % 2 else [(0, 1), (2, 3)], rotations[step % 8], strict=True
        ):
            x[a] = (x[a] + x[b]) % 2**32
            x[b] = (x[b] << rotation | x[b] >> 32 - rotation) % 2**32 ^ x[a]
    return x


def test_variates_match_threefry(instruction_set):
    """Saved sketches must remain comparable with new ones."""
    assert compute_threefry([0] * 4, [0] * 4) == [0x531C7E4F, 0x39491EE5, 0x2C855A92, 0x3D6ABF9A]
    high, low = divmod(int(np.float64(0.3).view(np.uint64)), 2**32)
    expected = np.empty(256)
    for counter in range(64):
        words = np.array(compute_threefry([counter, 0, low, high], [7, 5, 1, 0]), np.uint32).view(
            np.int32
        )
        expected[counter // 16 * 64 + counter % 16 + 16 * np.arange(4)] = (words + 0.5) / 2**32
    values = ld.sketch([Density.from_pmf([0.3], [1])], size=256, seed=5 * 2**32 + 7).values[0]
    assert values == pytest.approx(1 / np.tan(np.pi * expected), rel=2e-6, abs=3e-7)


@pytest.mark.parametrize("metric", VARIATE_DISTRIBUTIONS)
@pytest.mark.parametrize("degree", range(4))
def test_each_coordinate_has_the_expected_distribution(rng, degree, metric):
    atoms = 2 if metric == "l1" else 0
    densities = [make_random_density(rng, min(k, degree), 1 + k, atoms * (k % 2)) for k in range(5)]
    values = ld.sketch(densities, size=40_000, metric=metric, seed=degree).values
    for i, j in zip(*np.triu_indices(5, 1), strict=True):
        assert_distribution(
            values[i] - values[j], ld.distance(densities[i], densities[j], metric=metric), metric
        )


@pytest.mark.parametrize("metric", VARIATE_DISTRIBUTIONS)
@pytest.mark.parametrize("degree", [0, 1])
def test_coordinates_are_independent(rng, degree, metric):
    values = ld.sketch([make_random_density(rng, degree, 1)], size=2**18, metric=metric).values[0]
    for sample in values, np.abs(values):
        ranks = stats.rankdata(sample)
        correlations = [np.corrcoef(ranks[lag:], ranks[:-lag])[0, 1] for lag in range(1, 70)]
        assert np.abs(correlations).max() < 4.5 / 2**9


def test_tails_are_preserved_over_a_million_cells():
    values = ld.sketch(np.ones((1, 10**6)), size=640).values[0]
    assert_distribution(values, 1)


@pytest.fixture(scope="module")
def linear_pair():
    uniform, ramp = Density.from_points([0, 1], [1, 1]), Density.from_points([0, 1], [0, 2])
    u, twice_y = ld.sketch([uniform, ramp], size=2_000_000).values
    return u, twice_y - u


@pytest.mark.parametrize(("a", "b"), [(1, 0), (0, 1), (1, 1), (1, -0.5), (0.3, 1), (-1, 2)])
def test_every_projection_of_the_linear_pair_is_cauchy(linear_pair, a, b):
    scale = abs(a) if abs(b) <= abs(a) else (a * a + b * b) / (2 * abs(b))
    assert_distribution(a * linear_pair[0] + b * linear_pair[1], scale)


def test_the_linear_pair_has_its_density(linear_pair):
    edges = np.sinh(np.linspace(-3, 3, 17))
    nodes, weights = np.polynomial.legendre.leggauss(12)
    x = (edges[:-1, None] + np.diff(edges)[:, None] * (nodes + 1) / 2).ravel()
    w = (np.diff(edges)[:, None] * weights / 2).ravel()
    masses = (ld.cauchy_pair_density(x[:, None], x) * w[:, None] * w).reshape(16, 12, 16, 12)
    expected = masses.sum(axis=(1, 3)) * linear_pair[0].size
    observed = np.histogram2d(*linear_pair, [edges, edges])[0]
    assert stats.chi2.sf(((observed - expected) ** 2 / expected).sum(), 256) > 1e-3


@pytest.mark.parametrize(
    ("u", "v", "value"),
    [
        (0, 0, 3.61797310377e-1),
        (1, 0, 1.06930361581e-1),
        (1, 1e-9, 1.06930361581e-1),
        (0, 1, 2.14701921852e-2),
        (0.5, 0.25, 1.87697236478e-1),
        (1, 1, 2.44960179619e-2),
        (2, -1, 1.50709617067e-2),
        (3, 5, 1.08779787696e-4),
        (10, 9, 1.03751624403e-4),
        (100, 100, 7.42443152786e-8),
        (1e4, 5e3, 1.59163476132e-13),
        (0, 1e3, 4.05284412915e-14),
        (1e6, 2e6, 3.79918645218e-27),
        (np.inf, 1, 0),
    ],
)
def test_the_density_matches_fourier_inversion(u, v, value):
    assert ld.cauchy_pair_density([u, -u], v) == pytest.approx([value] * 2, rel=1e-11, abs=0)


@pytest.mark.parametrize("eps", [0.9, 0.3, 0.1, 0.02])
@pytest.mark.parametrize("degree", [2, 3])
def test_the_stated_distortion_covers_the_worst_curve(rng, degree, eps):
    distortion = ld.sketch([make_random_density(rng, degree, 1)], eps=eps).distortion
    assert distortion <= eps / 5
    nodes = round(((2.7, 7.0)[degree - 2] / distortion) ** 0.5)
    scale = 1 + (1.9, 4.4)[degree - 2] / nodes**2
    midpoints = (np.arange(nodes) + 0.5) / nodes

    def compute_bias(roots):
        curve = np.polynomial.Polynomial.fromroots(roots)
        area = np.abs(np.diff(curve.integ()(np.sort(np.clip(np.r_[0, roots, 1], 0, 1))))).sum()
        return scale * np.abs(curve(midpoints)).mean() / area - 1

    # The sum is minimal with roots on nodes, and maximal with roots between them.
    initial_roots = rng.integers(-nodes // 2, 5 * nodes // 2, (300, degree)) / (2 * nodes)
    for sign in -1, 1:
        start = min(initial_roots, key=lambda roots, sign=sign: sign * compute_bias(roots))
        worst = optimize.minimize(
            lambda roots, sign=sign: sign * compute_bias(roots), start, method="Nelder-Mead"
        )
        assert -distortion <= worst.fun < -distortion / 2


@pytest.mark.parametrize(
    ("eps", "pairs", "geometric_mean", "median"),
    [
        (0.2, 1, 689, 429),
        (0.2, 499500, 2624, 2249),
        (0.1, 1, 2651, 1657),
        (0.1, 4950, 7134, 5821),
        (0.1, 49995000, 12118, 10643),
        (0.05, 499500, 37012, 31611),
        (0.01, 499500, 909689, 777617),
    ],
)
def test_sizes_follow_the_tail_bounds(eps, pairs, geometric_mean, median):
    for estimator, size in ("geometric_mean", geometric_mean), ("median", median):
        sketch = ld.sketch([[1.0]], eps=eps, pairs=pairs, estimator=estimator)
        assert sketch.size == size
        assert eps * (1 - 2 / size) < sketch.eps <= eps * (1 + 1e-8)


def test_l2_size_suffices_under_the_exact_distribution():
    size = _core.SketchBound(_core.Metric.l2, _core.Estimator.median, 0.01, 1000, 0).compute_size(
        0.1
    )
    failure_probabilities = [
        stats.chi2.sf(t * 1.21, t) + stats.chi2.cdf(t * 0.81, t) for t in (size, 0.7 * size)
    ]
    assert failure_probabilities[0] < 0.01 / 1000 < failure_probabilities[1]


def make_spike(center, width, degree):
    return make_bernstein_density(
        np.ones((degree + 1, 2)) + np.eye(degree + 1, 2), center + width * np.r_[-1, 0, 1]
    )


def generate_ill_conditioned_pairs(rng):
    edges, heights = np.sort(rng.uniform(0, 2, 41)), rng.uniform(0.5, 1, 41)
    perturbation = np.r_[np.zeros(20), 1, np.zeros(20)]
    for name, constructor in (
        ("constant", lambda x, y: Density.from_histogram(y[1:], x, density=True)),
        ("linear", Density.from_points),
    ):
        yield (
            f"{name}, one piece",
            constructor(edges, heights),
            constructor(edges, heights + perturbation),
        )
        yield (
            f"{name}, 1e-9",
            constructor(edges, heights),
            constructor(edges, heights + 2e-8 * perturbation),
        )
        yield (
            f"{name}, shifted edges",
            constructor(edges, heights),
            constructor(edges + 1e-6, heights),
        )
        yield (
            f"{name}, offset",
            constructor(edges + 1e9, heights),
            constructor(edges[::2] + 1e9, heights[::2]),
        )
    for degree, width in (0, 1e-12), (1, 1e-12), (1, 1e-200), (3, 1e-12):
        center, bulk = 0.7 * (width > 1e-15), Density.from_points(edges - 1, heights)
        parts = (
            [bulk, make_spike(center, width, degree)],
            [bulk, make_spike(center + width / 2, width, degree)],
        )
        yield (
            f"spikes of {width}, degree {degree}",
            *(Density.mixture(components, [2, 1]) for components in parts),
        )
        shared = [Density.mixture(parts[0], [2, weight]) for weight in (1, 1 + 3e-9)]
        yield f"1e-9 beside a spike of {width}, degree {degree}", *shared
    yield "a pole", Density.from_scipy(stats.gamma(0.1)), Density.from_scipy(stats.gamma(0.11))
    yield "heavy tails", Density.from_scipy(stats.t(0.5)), Density.from_scipy(stats.t(0.5, 0.01))


@pytest.mark.parametrize("metric", VARIATE_DISTRIBUTIONS)
def test_ill_conditioned_pairs_have_the_expected_distribution(rng, metric):
    others = [make_random_density(rng, 0, 30), make_spike(-0.5, 1e-9, 0)]
    for name, f, g in generate_ill_conditioned_pairs(rng):
        sketch = ld.sketch([f, g, f, *others], size=3000, metric=metric)
        exact = ld.distance(f, g, metric=metric)
        estimates = sketch[:1].cdist(sketch)[0]
        assert estimates[1] == pytest.approx(exact, rel=sketch.accuracy(delta=1e-4), abs=0), name
        assert estimates[2] == 0, name
        assert_distribution(sketch.values[0] - sketch.values[1], exact, metric)


@pytest.mark.parametrize("options", [{}, {"estimator": "median"}, {"metric": "l2"}], ids=str)
def test_coverage(rng, options):
    metric, delta = options.get("metric", "l1"), 0.2
    for name, *pair in list(generate_ill_conditioned_pairs(rng))[:14]:
        exact = ld.pdist(pair, metric=metric)[0]
        errors = [
            ld.sketch(pair, eps=0.3, delta=delta, seed=seed, **options).pdist()[0] / exact - 1
            for seed in range(200)
        ]
        # The median's bound is exact, so its failure rate varies around delta.
        max_failure_count = (
            stats.binom.ppf(0.9999, 200, delta) if "estimator" in options else 200 * delta
        )
        assert np.count_nonzero(np.abs(errors) > 0.3) <= max_failure_count, name


def test_coverage_of_all_pairs_at_once(rng):
    densities = [make_arbitrary_density(rng) for _ in range(12)]
    exact = ld.pdist(densities)
    failures = [
        np.abs(ld.sketch(densities, eps=0.3, delta=0.1, seed=seed).pdist() / exact - 1).max() > 0.3
        for seed in range(60)
    ]
    assert sum(failures) <= 6
