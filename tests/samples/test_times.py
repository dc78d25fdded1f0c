"""Timestamps and durations: their units, their kinds, and their axes in plots."""

import datetime
import pickle

import matplotlib
import matplotlib.dates
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from matplotlib.figure import Figure

import l1density as ld
from l1density.sklearn import DensityEstimator

TIMES = np.random.default_rng(0).integers(15 * 10**11, 151 * 10**10, 300).astype("M8[ms]")
DURATIONS = TIMES - TIMES.min()


@pytest.mark.parametrize(
    "times",
    [
        TIMES.astype("M8[us]"),
        TIMES.astype("M8[ns]"),
        list(pd.Series(TIMES.astype("M8[ns]"))),
        pd.Series(TIMES, dtype="category"),
        pd.Series(TIMES, dtype="timestamp[ms][pyarrow]").dt.tz_localize("UTC"),
        pa.array(TIMES).cast(pa.timestamp("ns", "Asia/Tokyo")),
        pl.Series(TIMES),
    ],
)
def test_seconds_do_not_depend_on_the_unit_or_the_library(times):
    density = ld.estimate(times, atoms=times)
    np.testing.assert_array_equal(density.atoms[0], np.unique(TIMES.astype(np.int64) / 1000))
    assert density.time_kind == "timestamps"


def test_table_with_times_and_numbers_gives_seconds():
    histogram = [ld.HistogramND([[1]], [[start, start + 1e7], [0, 1]]) for start in (0, 1.5e9)]
    columns = {"time": TIMES.astype("M8[ns]"), "x": np.full(TIMES.size, 0.5)}
    for table in pd.DataFrame(columns), pl.DataFrame(columns), pa.table(columns):
        choice = ld.select(histogram, table)
        assert (choice.index, choice.fits) == (1, True)


@pytest.mark.parametrize(("sample", "other"), [(TIMES, DURATIONS), (DURATIONS, TIMES)])
def test_other_time_kind_is_refused(sample, other):
    for call in (
        lambda: ld.kde(sample).cdf(other[0]),
        lambda: ld.kde(sample).pdf(other.tolist()),
        lambda: ld.kde(sample).plot(Figure().subplots(), data=other),
        lambda: ld.kde(sample, bounds=(other.min(), None)),
        lambda: ld.kde(sample, atoms=other[:1]),
        lambda: ld.histogram(sample, np.sort(other)),
        lambda: ld.compare([sample, sample], atoms=other[:1]),
        lambda: DensityEstimator().fit(sample).score(other),
    ):
        with pytest.raises(TypeError, match=r"must be (timestamps|durations) or numbers"):
            call()


@pytest.mark.parametrize(
    ("estimator", "name"), [(ld.kde, "bandwidth"), (ld.histogram, "width"), (ld.estimate, "step")]
)
def test_width_cannot_be_a_timestamp(estimator, name):
    with pytest.raises(TypeError, match=f"{name} must be durations"):
        estimator(TIMES, **{name: TIMES[0]})


@pytest.mark.parametrize("other", [3.5, datetime.timedelta(1), np.timedelta64(1, "s")])
def test_mixed_kinds_in_one_column_are_refused(other):
    with pytest.raises(TypeError, match="one kind"):
        ld.estimate([*TIMES.tolist(), other])


def test_months_are_not_durations():
    with pytest.raises(ValueError, match="not a fixed number of seconds"):
        ld.estimate(np.arange(9).astype("m8[M]"))


def test_estimator_scores_do_not_depend_on_the_unit():
    estimator = DensityEstimator().fit(TIMES)
    expected = np.log(ld.estimate(TIMES).pdf(TIMES)).sum()
    assert estimator.score(TIMES) == pytest.approx(expected, rel=1e-5)
    assert estimator.score(TIMES.astype("M8[us]")) == estimator.score(TIMES)


def test_estimator_treats_nat_as_missing():
    times = np.r_[TIMES, np.datetime64("NaT", "ms")]
    estimator = DensityEstimator(nan_policy="omit").fit(pd.DataFrame({"time": times}))
    assert (estimator.estimate_.omitted, estimator.estimate_.time_kind) == (1, "timestamps")


@pytest.mark.parametrize("sample", [TIMES, DURATIONS])
def test_later_artists_can_use_times_or_seconds(sample):
    ax = pickle.loads(pickle.dumps(ld.estimate(sample).plot(Figure().subplots())))
    seconds = sample[:2].astype(np.int64) / 1000
    assert ax.axvline(sample[0].item()).get_xydata()[0, 0] == seconds[0]
    assert ax.axvline(seconds[0]).get_xydata()[0, 0] == seconds[0]
    [line] = ax.plot(sample[:2].tolist(), [0, 0])
    assert line.get_xydata()[:, 0].tolist() == seconds.tolist()


@pytest.mark.parametrize(
    "draw_dates",
    [
        lambda ax, series: ax.plot(series),
        lambda ax, series: ax.twinx().plot(series),
        lambda ax, series: series.plot(ax=ax),
        lambda ax, series: series.resample("h").mean().plot(ax=ax),
    ],
)
def test_axes_that_hold_dates_keep_their_units(draw_dates):
    ax = Figure().subplots()
    draw_dates(ax, pd.Series(0.0, pd.date_range("2017-07-01", "2017-12-01")))
    left, right = ax.get_xlim()
    ld.estimate(TIMES).plot(ax, data=TIMES)
    assert left < ax.lines[-1].get_xdata().min() < ax.lines[-1].get_xdata().max() < right
    assert left < ax.patches[-1].get_data().edges.min() < right


def test_ticks_ignore_the_timezone_setting():
    with matplotlib.rc_context({"timezone": "Asia/Tokyo"}):
        ax = ld.estimate(TIMES).plot(Figure().subplots())
        ax.figure.draw_without_rendering()
    ticks = {label.get_text(): label.get_position()[0] for label in ax.get_xticklabels()}
    assert ticks["Sep"] == np.datetime64("2017-09-01", "s").astype(float)
