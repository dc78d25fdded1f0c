"""Parquet, Arrow and NPY files."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from cli_support import assert_values, get_json_report, get_row_labels, read_file, to_seconds

DAY = datetime.date(2024, 1, 31)


@pytest.mark.parametrize("writer", ["write_parquet", "write_ipc"])
@pytest.mark.parametrize(
    ("cell", "expected", "time_kind", "label"),
    [
        (7, 7, None, "7"),
        (Decimal("1.15"), 1.15, None, "1.15"),
        ("1,5", 1.5, None, "1,5"),
        (DAY, *to_seconds(DAY), "timestamps", "2024-01-31"),
        (datetime.timedelta(seconds=1.5), 1.5, "durations", "0:00:01.500000"),
        (datetime.time(1, 0), 3600, "durations", "01:00:00"),
    ],
)
def test_arrow_types(tmp_path, writer, cell, expected, time_kind, label):
    getattr(pl.DataFrame({"t": [0, 0], "T": [cell, None]}), writer)(tmp_path / "table")
    inputs = assert_values(tmp_path / "table", [expected, np.nan], "--column", "T", "--by", "T")
    assert (inputs.time_kind, get_row_labels(inputs)) == (time_kind, [label, ""])


def test_pandas_index_categories_and_time_zones(tmp_path):
    times = pd.to_datetime(["2024-01-31 01:00"] * 3).tz_localize("Europe/Berlin")
    columns = {"x": [1.5, 2, 3], "label": pd.Categorical(["b", None, "a"]), "time": times}
    pd.DataFrame(columns, index=[3, 1, 7]).to_parquet(path := tmp_path / "table.parquet")
    assert get_row_labels(assert_values(path, [1.5, 2, 3], "--by", "label")) == ["b", "", "a"]
    assert_values(path, to_seconds(DAY, DAY, DAY), "--column", "time")


def test_float32_value_can_equal_a_bound(tmp_path):
    values = np.linspace(0, 0.1, 50, dtype=np.float32)
    pl.DataFrame({"x": [*values, None]}, {"x": pl.Float32}).write_parquet(tmp_path / "x.parquet")
    np.save(tmp_path / "x.npy", values)
    for name in "x.parquet", "x.npy":
        assert get_json_report("estimate", tmp_path / name, "--upper", 0.1)["n"] == 50


@pytest.mark.parametrize(
    ("array", "expected", "options"),
    [
        (np.arange(3, dtype=">i2"), [0, 1, 2], []),
        (np.array([[1.5, 2.5]]), [1.5, 2.5], []),
        (np.asfortranarray([[1, 2], [3, 4]]), [2, 4], ["--column", "2"]),
        (np.array([(1.5, "a"), (2, "b")], [("x", "f8"), ("who", "U1")]), [1.5, 2], []),
        (np.array([DAY, "NaT"], "M8[D]"), to_seconds(DAY, "NaT"), []),
        (np.array([1500, 2000], "m8[ms]"), [1.5, 2], []),
    ],
)
def test_npy(tmp_path, array, expected, options):
    np.save(tmp_path / "x.npy", array)
    assert_values(tmp_path / "x.npy", expected, *options)


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.array([1.0, None]), "object arrays are pickles"),
        (np.zeros((2, 3, 4)), r"shape \(2, 3, 4\)"),
        (np.zeros((3, 2)), "pass --column"),
        (np.array([1 + 2j, 1]), r"row 1, contains '\(1\+2j\)'"),
    ],
)
def test_invalid_npy(tmp_path, array, message):
    np.save(tmp_path / "x.npy", array)
    with pytest.raises(ValueError, match=message):
        read_file(tmp_path / "x.npy")


@pytest.mark.parametrize(
    "frequency", ["Y", "Y-MAR", "Q", "Q-JAN", "M", "2M", "W", "W-WED", "D", "h", "min", "ms"]
)
def test_period_is_read_as_its_start(tmp_path, frequency):
    periods = pd.PeriodIndex(["1969-05-07 10:05", None, "2024-01-31 23:59"], freq=frequency)
    pd.DataFrame({"p": periods}).to_parquet(path := tmp_path / "table.parquet")
    inputs = assert_values(
        path, to_seconds(*periods.start_time.to_numpy()), "--column", "p", "--by", "p"
    )
    assert inputs.time_kind == "timestamps"
    np.testing.assert_array_equal(to_seconds(*get_row_labels(inputs)), inputs.values)


def test_unknown_extension_type_is_valid_only_as_labels(tmp_path):
    field = pa.field("id", pa.int64(), metadata={"ARROW:extension:name": "vendor.code"})
    schema = pa.schema([field, ("x", pa.int64())])
    pq.write_table(pa.table([[7, 8], [1, 2]], schema=schema), path := tmp_path / "table.parquet")
    assert_values(path, [1, 2])
    assert get_row_labels(read_file(path, "--by", "id")) == ["vendor.code(7)", "vendor.code(8)"]
    with pytest.raises(ValueError, match=r"row 1, contains 'vendor.code\(7\)'"):
        read_file(path, "--column", "id")


@pytest.mark.parametrize("writer", ["to_parquet", "to_feather"])
def test_ordered_categories_keep_their_order(tmp_path, writer):
    levels = ["low", "mid", "high"]
    labels = pd.Categorical(["high", "low", "mid"] * 20, levels, ordered=True)
    getattr(pd.DataFrame({"x": np.arange(60.0), "g": labels}), writer)(tmp_path / "table")
    report = get_json_report("compare", tmp_path / "table", "--by", "g", "--no-cluster")
    assert report["labels"] == levels


@pytest.mark.parametrize("date_format", ["%d/%m/%Y", "excel"])
def test_date_format_is_rejected_for_typed_dates(tmp_path, date_format):
    np.save(tmp_path / "x.npy", np.array([DAY], "M8[D]"))
    with pytest.raises(ValueError, match=r"--date-format .*applies to"):
        read_file(tmp_path / "x.npy", "--date-format", date_format)
