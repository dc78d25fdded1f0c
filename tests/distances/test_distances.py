"""Distances between densities, by every method, against exact arithmetic on the stored pieces."""

import itertools

import numpy as np
import pytest
from scipy.spatial.distance import squareform

import l1density as ld
import reference
from builders import (
    make_arbitrary_density,
    make_bernstein_density,
    make_random_breaks,
    make_random_density,
)
from l1density import Density

# (relative, absolute), by degree.
TOLERANCE = {0: (1e-12, 0), 1: (1e-12, 1e-15), 2: (0, 1e-10), 3: (0, 1e-10)}


def compute_by_every_method(f, g, metric="l1"):
    """Return the distance by merging, by a sweep in one block, and by two sweeps across blocks."""
    padding = [Density.from_histogram([1], [k, k + 1]) for k in range(12)]
    return [
        ld.distance(f, g, metric=metric),
        ld.pdist([f, g, *padding], metric=metric)[0],
        ld.cdist([f, *padding], [g, *padding], metric=metric)[0, 0],
        ld.cdist([*padding, g], [*padding, f], metric=metric)[-1, -1],
    ]


def assert_exact(f, g):
    relative, absolute = TOLERANCE[max(f.degree, g.degree)]
    expected = reference.compute_l1_distance(f, g)
    np.testing.assert_allclose(
        compute_by_every_method(f, g), expected, rtol=relative, atol=absolute
    )
    return expected


def perturb_density(rng, f, distance, offset=0.0):
    """Return a density at about `distance` from `f`, with different breaks."""
    return Density.mixture([f, make_random_density(rng, f.degree, offset=offset)], [1, distance])


@pytest.mark.parametrize("offset", [0, 1e9])
@pytest.mark.parametrize("degree", range(4))
def test_large_and_tiny_distances(rng, instruction_set, degree, offset):
    for _ in range(5):
        f = make_random_density(rng, degree, 9, offset=offset)
        assert_exact(f, make_random_density(rng, degree, offset=offset))
        assert 1e-10 < assert_exact(f, perturb_density(rng, f, 1e-9, offset)) < 3e-9


@pytest.mark.parametrize("degree", range(4))
def test_spikes(rng, instruction_set, degree):
    def make_spiked_density(position):
        spike = make_bernstein_density(
            rng.random((degree + 1, 3)), position + np.arange(4) * 1e-12 / 3
        )
        return Density.mixture([make_random_density(rng, degree), spike], [2, 1])

    for position in 0, 0.3:
        f = make_spiked_density(position)
        assert_exact(f, make_spiked_density(position + 4e-13))
        assert_exact(f, perturb_density(rng, f, 1e-9))


@pytest.mark.parametrize("scale", [1e-60, 1e60, 1e-130, 1e130, 1e-280, 1e280])
@pytest.mark.parametrize("degree", range(4))
def test_extreme_scales(rng, degree, scale):
    def make_scaled_density():
        shape = make_random_density(rng, degree)
        parts = degree, shape.breaks * scale, shape.coefficients / scale, [], []
        return Density(ld._core.Density(*parts))

    f, g = make_scaled_density(), make_scaled_density()
    assert_exact(f, g)
    np.testing.assert_allclose(
        compute_by_every_method(f, g, "l2"), reference.compute_l2_distance(f, g), rtol=1e-12
    )


def test_mixed_degrees_and_atoms(rng, instruction_set):
    for _ in range(40):
        assert_exact(make_arbitrary_density(rng), make_arbitrary_density(rng))


def test_cubics_that_cross_three_times_or_only_touch(rng):
    uniform = Density.from_histogram([1], [0, 1])
    for roots in (0.2, 0.5, 0.8), (0.5, 0.5, 0.5), (0, 0.5, 1), (0.5 - 1e-7, 0.5, 0.5 + 1e-7):
        coefficients = np.polynomial.polynomial.polyfromroots(roots) + np.array([1, 0, 0, 0])
        assert_exact(Density(ld._core.Density(3, [0, 1], coefficients, [], [])), uniform)


@pytest.mark.parametrize("degree", range(4))
def test_l2(rng, instruction_set, degree):
    for _ in range(5):
        f, g = make_random_density(rng, degree), make_random_density(rng, rng.integers(degree + 1))
        np.testing.assert_allclose(
            compute_by_every_method(f, g, "l2"), reference.compute_l2_distance(f, g), rtol=1e-13
        )


def test_rounding_error_does_not_accumulate_over_a_million_pieces():
    edges = np.arange(2**20 + 1) / 2**20
    f = Density.from_histogram(np.tile([1, 2], 2**19), edges)
    g = Density.from_histogram([1], [0, 1])
    expected = np.abs(f.coefficients[:2] - 1).mean()
    np.testing.assert_allclose(compute_by_every_method(f, g), expected, rtol=1e-13)


def test_known_values():
    f, g = Density.from_histogram([1], [0, 1]), Density.from_histogram([1], [0.5, 2.5])
    assert compute_by_every_method(f, g) == [1.5] * 4
    assert compute_by_every_method(f, g, "tv") == [0.75] * 4
    zero = Density.from_pmf([0], [1])
    mixtures = [Density.mixture([zero, f], [p, 1 - p]) for p in (0.7, 0.5)]
    assert compute_by_every_method(*mixtures) == pytest.approx([0.4] * 4)
    assert compute_by_every_method(*mixtures, "tv") == pytest.approx([0.2] * 4)
    assert compute_by_every_method(zero, f) == [2] * 4


@pytest.mark.parametrize("count", [1, 2, 8, 9, 17, 129, 270])
@pytest.mark.parametrize("degree", [0, 1, 3])
def test_matrices_of_every_shape_match_single_pairs(rng, instruction_set, count, degree):
    densities = [make_random_density(rng, degree, 1 + k % 5, atoms=k % 3) for k in range(count)]
    pairs = [ld.distance(f, g) for f, g in itertools.combinations(densities, 2)]
    np.testing.assert_allclose(ld.pdist(densities), pairs, atol=1e-13)
    row_count = count // 3 + 1
    square = squareform(pairs)
    np.testing.assert_allclose(
        ld.cdist(densities[:row_count], densities), square[:row_count], atol=1e-13
    )
    np.testing.assert_allclose(
        ld.cdist(densities, densities[:row_count]), square[:, :row_count], atol=1e-13
    )


@pytest.mark.parametrize("close_count", [2, 40])
def test_histograms_on_shared_bins_keep_tiny_distances(rng, close_count):
    edges, base = make_random_breaks(rng, 50), rng.random(50)
    counts = [*(base + 1e-9 * rng.random((close_count, 50))), *rng.random((20, 50))]
    densities = [Density.from_histogram(row, edges) for row in counts]
    pairs = [ld.distance(f, g) for f, g in itertools.combinations(densities, 2)]
    np.testing.assert_allclose(ld.pdist(densities), pairs, rtol=1e-12)
    np.testing.assert_allclose(
        ld.cdist(densities[1:], densities, metric="tv"), squareform(pairs)[1:] / 2, rtol=1e-12
    )


@pytest.mark.parametrize("metric", ["l1", "tv", "l2"])
def test_metric_axioms(rng, instruction_set, metric):
    if metric == "l2":
        densities = [make_random_density(rng, k % 4) for k in range(40)]
    else:
        densities = [make_arbitrary_density(rng) for _ in range(40)]
    matrix = ld.cdist(densities, densities, metric=metric)
    assert (np.diag(matrix) == 0).all()
    assert (matrix + np.eye(40) > 0).all()
    assert matrix.max() <= {"l1": 2, "tv": 1, "l2": np.inf}[metric]
    np.testing.assert_allclose(matrix, matrix.T, atol=1e-14)
    assert (matrix[:, None, :] <= matrix[:, :, None] + matrix[None, :, :] + 1e-13).all()


def test_mappings_and_iterators_are_read_in_order(rng):
    densities = [make_arbitrary_density(rng) for _ in range(4)]
    expected = ld.pdist(densities).tolist()
    assert ld.pdist(dict(zip("dcba", densities, strict=True))).tolist() == expected
    assert ld.pdist(iter(densities)).tolist() == expected


def test_invalid_input():
    f, atom = Density.from_histogram([1], [0, 1]), Density.from_pmf([7], [1])
    with pytest.raises(ValueError, match="mass 1 at 7"):
        ld.pdist([f, atom], metric="l2")
    with pytest.raises(ValueError, match="'l1', 'tv', 'l2', but is 'cosine'"):
        ld.distance(f, f, metric="cosine")
    with pytest.raises(ValueError, match="densities is empty"):
        ld.pdist([])
    with pytest.raises(TypeError, match="got None"):
        ld.pdist([f, None])
    with pytest.raises(TypeError, match="sequence or mapping"):
        ld.pdist(f)
    with pytest.raises(TypeError, match="a is distributions and b is rows"):
        ld.cdist([f], [[1.0]])
