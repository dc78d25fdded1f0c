import numpy as np
import pandas as pd
import polars as pl
import pytest

import l1density as ld

COINS = pd.DataFrame({"heads": [5, 9], "tails": [5, 1]}, index=["fair", "loaded"])


def test_the_index_names_the_candidates():
    assert ld.select(COINS, [0] * 9).name == "loaded"
    densities = COINS.apply(lambda row: ld.Density.from_pmf([0, 1], row), axis=1)
    assert ld.select(densities, [0] * 9).name == "loaded"


def test_cells_with_other_labels_are_not_matched_by_position():
    row = COINS.loc["loaded"]
    assert ld.distance(row, COINS.loc["fair"]) == pytest.approx(0.8)
    for call in (
        lambda: ld.distance(row, row[::-1]),
        lambda: ld.pdist({"a": row, "b": row[::-1]}),
        lambda: ld.cdist(COINS, COINS[["tails", "heads"]]),
    ):
        with pytest.raises(ValueError, match=r"\['heads', 'tails'\] and \['tails', 'heads'\]"):
            call()


@pytest.mark.parametrize("dtype", [object, "Int64", "Float64"])
def test_na_is_missing(dtype):
    f = ld.kde(pd.Series([1, 2, pd.NA, 5], dtype=dtype), nan_policy="omit")
    assert (f.n, f.omitted) == (3, 1)


def test_cells_labeled_with_other_numbers_are_rejected():
    shuffled = pd.DataFrame({2: [0.7, 0.1], 1: [0.2, 0.2], 0: [0.1, 0.7]})
    for candidates in (
        shuffled,
        [shuffled.iloc[0]],
        [shuffled.iloc[0], ld.Density.from_pmf([0], [1])],
    ):
        with pytest.raises(ValueError, match=r"labell?ed \[2, 1, 0\]"):
            ld.select(candidates, [2, 2])
    assert ld.select(shuffled.sort_index(axis=1), [2, 2]).index == 0


@pytest.mark.parametrize("dtype", [pl.Int16, pl.Float32, pl.Decimal(9, 2)])
def test_polars_columns(dtype):
    f = ld.estimate(pl.Series([1, 2, None, 5, 9]).cast(dtype), nan_policy="omit")
    assert (f.omitted, ld.distance(f, ld.estimate([1, 2, 5, 9]))) == (1, 0)


def test_timestamps_with_a_zone_count_from_the_same_epoch():
    times = np.array(["2021-03-01T12", "2021-07-05T03", "NaT", "2021-11-20T23"], "datetime64[us]")
    expected = ld.estimate(times, nan_policy="omit")
    zoned = pd.Series(times).dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")
    polars = pl.Series(times).dt.replace_time_zone("UTC").dt.convert_time_zone("Asia/Tokyo")
    for form in pd.Series(times), zoned, zoned.tolist(), polars:
        f = ld.estimate(form, nan_policy="omit")
        assert (f.time_kind, f.omitted, ld.distance(f, expected)) == ("timestamps", 1, 0)
    assert f.cdf(zoned[1]) == f.cdf(times[1])
    assert (
        ld.fit(np.repeat(times[[0, 1, 3]], 9) + (np.arange(27) * 10**6).astype("m8[s]"), "norm").n
        == 27
    )


@pytest.mark.parametrize("create_table", [pd.DataFrame, pl.DataFrame])
def test_numeric_cell_labels_given_as_text_are_checked(create_table):
    columns = [[0.8, 0.1], [0.1, 0.8], [0.1, 0.1]]
    with pytest.raises(ValueError, match=r"labelled \['1', '2', '3'\]"):
        ld.select(create_table(dict(zip("123", columns, strict=True))), [1] * 40)
    assert ld.select(create_table(dict(zip("012", columns, strict=True))), [1] * 40).index == 1
