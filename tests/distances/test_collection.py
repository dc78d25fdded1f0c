"""The classification of collections, which distances and selection have in common."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

import l1density as ld
from l1density._distributions.collection import DistributionKind, classify_distributions
from l1density._distributions.conversion import CandidateConverter

DENSITY = ld.Density.from_histogram([1], [0, 1])
HISTOGRAM_1D = np.histogram([0.5, 1.5, 1.5], [0, 1, 2])
HISTOGRAM_2D = np.histogramdd(np.full((1, 2), 0.5), [[0, 1], [0, 1]])
SPARSE_ROW = sparse.csr_array([[1.0, 3.0]])
BLACK_BOX = stats.gaussian_kde([0.0, 1.0, 3.0])


@pytest.mark.parametrize(
    ("items", "expected"),
    [
        (np.eye(2), DistributionKind.DENSE_ROWS),
        ([[1, 0], np.ones(2), pd.Series([1, 2])], DistributionKind.DENSE_ROWS),
        ([(1, 0), (0, 1)], DistributionKind.DENSE_ROWS),
        ([(1, 0), range(2)], DistributionKind.DENSE_ROWS),
        (SPARSE_ROW, DistributionKind.SPARSE_ROWS),
        ([SPARSE_ROW, SPARSE_ROW], DistributionKind.SPARSE_ROWS),
        ([DENSITY], DistributionKind.DENSITIES),
        ([stats.norm(), DENSITY, stats.Normal()], DistributionKind.DENSITIES),
        ([HISTOGRAM_1D, DENSITY], DistributionKind.DENSITIES),
        ([[1, 0], stats.poisson(1)], DistributionKind.DENSITIES),
        ([HISTOGRAM_1D], DistributionKind.HISTOGRAMS),
        ([HISTOGRAM_2D, ld.HistogramND(*HISTOGRAM_2D)], DistributionKind.HISTOGRAMS),
        ([DENSITY, BLACK_BOX], DistributionKind.MODELS),
        ([DENSITY, HISTOGRAM_2D], DistributionKind.MODELS),
    ],
)
def test_kind_is_independent_of_the_order(items, expected):
    assert classify_distributions(items) is expected
    assert classify_distributions(items[::-1]) is expected


def test_histogram_among_densities_is_selected_as_an_exact_density(rng):
    x = rng.random(500) + (rng.random(500) < 2 / 3)
    result = ld.select([DENSITY, HISTOGRAM_1D], x)
    expected = ld.select([DENSITY, ld.Density.from_histogram(*HISTOGRAM_1D)], x)
    assert (result.index, result.slack, result.fits) == (1, expected.slack, True)
    np.testing.assert_allclose(result.lower_bounds, expected.lower_bounds, atol=1e-15)


@pytest.mark.parametrize("histogram", [HISTOGRAM_1D, ld.HistogramND([1, 2], [[0, 1, 2]])])
def test_histogram_among_black_boxes_is_an_exact_density(histogram):
    model = CandidateConverter().to_model(histogram)
    assert ld.distance(ld.Density(model.density), DENSITY) == pytest.approx(4 / 3)


def test_distance_accepts_sparse_rows():
    assert ld.distance(SPARSE_ROW, sparse.csr_array([[1.0, 0.0]])) == 1.5


@pytest.mark.parametrize("compute", [ld.pdist, ld.nearest, ld.sketch, lambda x: ld.distance(*x)])
@pytest.mark.parametrize(
    ("item", "message"),
    [
        (BLACK_BOX, "is a black-box model"),
        (HISTOGRAM_2D, "several dimensions do not mix with"),
        (ld.HistogramND(*HISTOGRAM_2D), "several dimensions do not mix with"),
    ],
)
def test_items_without_exact_distances_are_rejected(compute, item, message):
    for items in [DENSITY, item], [item, DENSITY]:
        with pytest.raises(TypeError, match=message):
            compute(items)


def test_sparse_rows_need_equal_cell_counts():
    with pytest.raises(TypeError, match="a is sparse rows of 2 cells and b is sparse rows of 3"):
        ld.cdist(SPARSE_ROW, np.ones((1, 3)))
