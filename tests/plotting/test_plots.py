import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats

import l1density as ld


@pytest.fixture
def ax():
    return Figure().subplots()


def test_curve_is_the_pdf_with_vertical_jumps(ax):
    f = ld.Density.from_histogram([1, 3], [0, 1, 2])
    assert f.plot(ax, color="red") is ax
    x, y = ax.lines[0].get_data()
    np.testing.assert_array_equal(y, f.pdf(x))
    assert np.trapezoid(y, x) == pytest.approx(1, abs=1e-12)
    assert (ax.lines[0].get_color(), ax.get_ylim()[0]) == ("red", 0)


def test_heavy_tails_are_outside_the_axis_limits(ax):
    ld.Density.from_scipy(stats.cauchy()).plot(ax)
    assert 5 < ax.get_xlim()[1] < 30


def test_atoms_are_labeled_and_excluded_from_the_histogram(ax, rng):
    x = np.r_[np.zeros(300), rng.uniform(1, 2, 700)]
    ld.kde(x).plot(ax, data=x)
    heights, edges, _ = ax.patches[0].get_data()
    assert [text.get_text() for text in ax.texts] == ["30.0%"]
    assert heights @ np.diff(edges) == pytest.approx(0.7)


def test_discrete_distribution_shows_probabilities(ax):
    ld.Density.from_pmf([1, 2], [1, 3]).plot(ax)
    assert (ax.lines[1].get_ydata().tolist(), ax.get_ylabel()) == ([0.25, 0.75], "probability")


def test_clipped_mass_is_annotated(ax):
    ld.Density.from_scipy(stats.cauchy()).plot(ax)
    hidden = stats.cauchy.sf(ax.lines[0].get_xdata()[-1])
    assert [text.get_text() for text in ax.texts] == [
        f"← {hidden:.1%} beyond",
        f"{hidden:.1%} beyond →",
    ]


def test_a_positive_heavy_tail_gets_log_scales_and_keeps_its_zeros(ax, rng):
    x = np.r_[np.zeros(500), rng.lognormal(0, 2, 1500)]
    f = ld.estimate(x)
    f.plot(ax, data=x)
    assert (ax.get_xscale(), ax.get_yscale(), ax.texts[0].get_text()) == ("symlog", "log", "25.0%")
    assert ax.get_xlim()[0] < 0 < f.ppf(0.999) < ax.get_xlim()[1]
    assert f.plot(Figure().subplots(), scale="linear").get_yscale() == "linear"
    with pytest.raises(ValueError, match="positive distribution"):
        ld.kde(rng.normal(size=99)).plot(ax, scale="log")


def test_timestamps_are_labeled_as_dates(ax, rng):
    ld.kde(np.datetime64("2020-03-01", "s") + rng.integers(10**7, size=500).astype("m8[s]")).plot(
        ax
    )
    ax.figure.draw_without_rendering()
    ticks = {label.get_text(): label.get_position()[0] for label in ax.get_xticklabels()}
    assert ticks["May"] == np.datetime64("2020-05-01", "s").astype(float)


def test_heat_map_clusters_groups_and_masks_the_noise(ax, rng):
    result = ld.compare({name: rng.normal(3 * (name in "bd"), size=300) for name in "abcd"})
    result.plot(ax)
    order = [label.get_text() for label in ax.get_yticklabels()]
    assert set(order[:2]) in ({"a", "c"}, {"b", "d"})
    indices = np.ix_(*[["abcd".index(name) for name in order]] * 2)
    np.testing.assert_array_equal(ax.images[0].get_array().data, result.distances[indices])
    np.testing.assert_array_equal(ax.images[0].get_array().mask, ~result.differs[indices])


def test_large_heat_map_labels_the_most_atypical_group(ax, rng):
    ld.compare([rng.normal(k == 77, size=100) for k in range(200)]).plot(ax, cluster=False)
    labels = [int(label.get_text()) for label in ax.get_yticklabels()]
    assert (77 in labels, labels == sorted(labels), len(labels) <= 32) == (True, True, True)
