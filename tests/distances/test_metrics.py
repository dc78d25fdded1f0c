"""The table of metrics, against the distances that it describes."""

import typing

import numpy as np
import pytest

import l1density as ld
from l1density._distances.metrics import L1_MULTIPLES, METRIC_TRAITS, Metric

NARROW_BOXES = [ld.Density.from_histogram([1], [start, start + 1 / 64]) for start in (0, 1)]


def test_type_alias_lists_every_metric():
    assert typing.get_args(Metric.__value__) == tuple(METRIC_TRAITS)
    assert [traits.name for traits in METRIC_TRAITS.values()] == list(METRIC_TRAITS)


@pytest.mark.parametrize(("metric", "expected"), [("l1", 2), ("tv", 1), ("l2", np.sqrt(128))])
def test_disjoint_densities_attain_a_finite_maximum(metric, expected):
    assert ld.distance(*NARROW_BOXES, metric=metric) == expected
    assert METRIC_TRAITS[metric].maximum == (np.inf if metric == "l2" else expected)


@pytest.mark.parametrize("metric", METRIC_TRAITS)
def test_point_masses_are_accepted_only_if_supported(metric):
    atoms = [ld.Density.from_pmf([value], [1]) for value in (0, 1)]
    if METRIC_TRAITS[metric].supports_point_masses:
        assert ld.distance(*atoms, metric=metric) == METRIC_TRAITS[metric].maximum
    else:
        with pytest.raises(ValueError, match=f"the {metric} distance is undefined with point"):
            ld.distance(*atoms, metric=metric)


def test_l1_multiples_are_scaled_l1_distances(rng):
    rows = rng.random((8, 40))
    assert list(L1_MULTIPLES) == ["l1", "tv"]
    for metric, traits in L1_MULTIPLES.items():
        np.testing.assert_array_equal(ld.pdist(rows, metric=metric), traits.scale * ld.pdist(rows))
