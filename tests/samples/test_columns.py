"""Every column type gives the result of the equivalent NumPy array, at every entry point."""

import datetime
import decimal
import zoneinfo

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import stats

import l1density as ld
from l1density.sklearn import DensityEstimator

VALUES = np.random.default_rng(0).poisson(20, 120)
IS_MISSING = np.arange(VALUES.size) % 10 == 3
MASKED = np.ma.masked_array(np.where(IS_MISSING, -9999, VALUES), IS_MISSING)
NULLABLE = MASKED.tolist()
WITH_NAN = np.where(IS_MISSING, np.nan, VALUES)

COLUMNS = {
    "masked": MASKED,
    "masked_scalars": list(MASKED),
    "masked_objects": MASKED.astype(object),
    "list": NULLABLE,
    "decimals": [None if item is None else decimal.Decimal(item) for item in NULLABLE],
    "pandas_nullable": pd.Series(NULLABLE, dtype="Int64"),
    "pandas_array": pd.array(NULLABLE, dtype="UInt8"),
    "pandas_index": pd.Index(NULLABLE, dtype="Float32"),
    "pandas_arrow": pd.Series(NULLABLE, dtype="int32[pyarrow]"),
    "pandas_categorical": pd.Series(NULLABLE, dtype="category"),
    "pandas_sparse": pd.Series(WITH_NAN, dtype="Sparse[float64]"),
    "polars": pl.Series(NULLABLE),
    "polars_int128": pl.Series(NULLABLE, dtype=pl.Int128),
    "arrow": pa.array(NULLABLE),
    "arrow_chunked": pa.chunked_array([NULLABLE[:50], NULLABLE[50:]]),
    "arrow_dictionary": pa.chunked_array([NULLABLE[:50], NULLABLE[50:]]).dictionary_encode(),
    "dask_masked": da.from_array(MASKED, 25),
    "dask_column": dd.from_pandas(pd.Series(NULLABLE, dtype="Int64"), npartitions=3),
}
CANDIDATES = [stats.poisson(20), stats.poisson(25)]
OMIT = {"nan_policy": "omit"}
ONES = np.ones(VALUES.size)
ENTRY_POINTS = {
    "estimate": lambda x: ld.estimate(x, **OMIT).summary(),
    "weighted_kde": lambda x: ld.kde(x, weights=ONES, **OMIT).summary(),
    "counted_histogram": lambda x: ld.histogram(x, counts=ONES, **OMIT).summary(),
    "select": lambda x: ld.select(CANDIDATES, x, **OMIT).summary(),
    "select_many": lambda x: ld.Family(CANDIDATES).select_many([x, x], **OMIT)[1].summary(),
    "fit": lambda x: ld.fit(x, "poisson", **OMIT).summary(),
    "compare": lambda x: ld.compare([x, VALUES + 3], **OMIT).summary(),
    "compare_by": lambda x: ld.compare(x, by=np.arange(VALUES.size) % 2, **OMIT).summary(),
    "sklearn": lambda x: DensityEstimator(**OMIT).fit(x).score(x),
}


@pytest.mark.parametrize("entry_point", ENTRY_POINTS)
def test_missing_entries_are_omitted_for_every_column_type(entry_point):
    expected = ENTRY_POINTS[entry_point](WITH_NAN)
    for name, column in COLUMNS.items():
        assert ENTRY_POINTS[entry_point](column) == expected, name


@pytest.mark.parametrize("column", COLUMNS.values(), ids=COLUMNS)
def test_missing_entry_is_an_error_where_it_cannot_be_omitted(column):
    for call in (
        lambda: ld.estimate(VALUES, weights=column),
        lambda: ld.pdist([column, VALUES]),
        lambda: ld.distance(column, VALUES),
        lambda: ld.Density.from_pmf(column, VALUES),
        lambda: ld.Density.from_pmf([0], [1]).cdf([[column]]),
    ):
        with pytest.raises(ValueError, match="nan"):
            call()


@pytest.mark.parametrize(
    "table",
    [
        np.ma.masked_equal([[1, 98], [1, 0]], 98),
        list(np.ma.masked_equal([[1, 98], [1, 0]], 98)),
        da.ma.masked_equal(da.from_array(np.array([[1, 98], [1, 0]])), 98),
        pd.DataFrame({"a": [1, 1], "b": [None, 0]}, dtype="Int64"),
        pl.DataFrame({"a": [1, 1], "b": [None, 0]}),
        pa.table({"a": [1, 1], "b": [None, 0]}),
    ],
)
def test_missing_cell_of_a_table_is_not_probability_mass(table):
    with pytest.raises(ValueError, match="nan"):
        ld.pdist(table)
    with pytest.raises(ValueError, match="nan"):
        ld.select(table, [0])
    choices = ld.Family(CANDIDATES).select_many(table, **OMIT)
    assert [choice.n for choice in choices] == [1, 2]


TABLE_TYPES = {
    "pandas": pd.DataFrame,
    "polars": pl.DataFrame,
    "polars_lazy": pl.LazyFrame,
    "arrow": pa.table,
    "dask": lambda columns: dd.from_pandas(pd.DataFrame(columns)),
    "structured": lambda columns: pd.DataFrame(columns).to_records(index=False),
}


@pytest.mark.parametrize("create_table", TABLE_TYPES.values(), ids=TABLE_TYPES)
def test_tables_are_matched_by_column_name(create_table):
    table = create_table({"heads": [0.9], "tails": [0.1]})
    swapped = create_table({"tails": [0.1], "heads": [0.9]})
    assert ld.cdist(table, pd.DataFrame({"heads": [9], "tails": [1]})).tolist() == [[0]]
    for other in swapped, [pd.Series({"tails": 0.1, "heads": 0.9})]:
        with pytest.raises(ValueError, match="same labels"):
            ld.cdist(table, other)
    with pytest.raises(ValueError, match="labels"):
        ld.sketch(table).cdist(ld.sketch(swapped))
    with pytest.raises(ValueError, match="same labels"):
        ld.Family(CANDIDATES).select_many(table, weights=swapped)
    samples = create_table({"b": [1.0, 2.0], "a": [1, 2]})
    result = ld.compare(samples, counts=create_table({"a": [1, 1], "b": [3, 4]}))
    assert (result.labels, result.sizes.tolist()) == (["b", "a"], [7, 2])


def test_labelled_rows_among_densities_must_agree():
    row = pd.Series({"heads": 0.9, "tails": 0.1})
    with pytest.raises(ValueError, match="same labels"):
        ld.select([row, stats.norm(), row[::-1]], [0])


SERIES = pd.Series(np.random.default_rng(0).normal(size=60))
PAIRED_CALLS = {
    "estimate": lambda x, w: ld.estimate(x, weights=w),
    "dask_weights": lambda x, w: ld.kde(dd.from_pandas(x, sort=False), weights=w),
    "histogram": lambda x, w: ld.histogram(x, counts=w),
    "select": lambda x, w: ld.select([stats.norm()], x, weights=w),
    "select_points": lambda x, w: ld.select([stats.gaussian_kde(SERIES)], x.to_frame(), weights=w),
    "select_many": lambda x, w: ld.Family([stats.norm()]).select_many([x], weights=[w]),
    "fit": lambda x, w: ld.fit(x, "norm", counts=w),
    "compare": lambda x, w: ld.compare({"a": x}, weights={"a": w}),
    "compare_by": lambda x, w: ld.compare(x, by=w),
    "compare_by_list": lambda x, w: ld.compare(x, by=[x > 0, w]) if hasattr(w, "loc") else None,
    "from_pmf": ld.Density.from_pmf,
    "from_points": ld.Density.from_points,
    "sklearn_fit": lambda x, w: DensityEstimator().fit(x.to_frame(), sample_weight=w),
    "sklearn_score": lambda x, w: DensityEstimator().fit(x).score(x, sample_weight=w),
}


@pytest.mark.parametrize("call", PAIRED_CALLS.values(), ids=PAIRED_CALLS)
def test_different_indexes_are_refused_with_the_remedy(call):
    x, weights = SERIES.sort_values(), 1 + (SERIES > 0)
    with pytest.raises(ValueError, match=r"different indexes.*\.loc\[.*to_numpy"):
        call(x, weights)
    call(x, weights.loc[x.index])
    call(x, weights.to_numpy())


LARGE_INTEGERS = [2**53, 2**53 + 1, None]
LEVELS = ["low", "medium", "high"]
TOKYO_TIMES = [
    datetime.datetime(2020, 1, k, tzinfo=zoneinfo.ZoneInfo("Asia/Tokyo")) for k in (1, 2)
]
NANOSECONDS = list(np.datetime64("2020-01-01", "ns") + np.array([1, 2], "m8[ns]"))
DATES = [datetime.date(2020, 1, 1), datetime.date(2020, 1, 2), None]
DECIMALS = [decimal.Decimal("0.10"), decimal.Decimal("0.20"), None]


@pytest.mark.parametrize(
    ("create_column", "labels"),
    [
        (lambda items: pd.Series(items, dtype="Int64"), LARGE_INTEGERS),
        (lambda items: pd.Series(items, dtype="int64[pyarrow]"), LARGE_INTEGERS),
        (pl.Series, LARGE_INTEGERS),
        (pa.array, LARGE_INTEGERS),
        (lambda items: np.ma.masked_equal([item or 0 for item in items], 0), LARGE_INTEGERS),
        (lambda items: pd.Series(items, dtype="boolean"), [False, True, None]),
        (pl.Series, [False, True, None]),
        (pa.array, [False, True, None]),
        (lambda items: pd.Categorical(items, LEVELS, ordered=True), [*LEVELS, None]),
        (lambda items: pd.Series(pd.Categorical(items, ["unused", *LEVELS])), LEVELS),
        (lambda items: pl.Series(items, dtype=pl.Enum(LEVELS)), [*LEVELS, None]),
        (lambda items: pa.array(pd.Categorical(items, LEVELS, ordered=True)), [*LEVELS, None]),
        (lambda items: pa.array(items).dictionary_encode(), [*sorted(LEVELS), None]),
        (lambda items: pl.Series(items, dtype=pl.Categorical), [*sorted(LEVELS), None]),
        (pd.Series, [*sorted(LEVELS), None]),
        (lambda items: dd.from_pandas(pd.Series(items)), [*sorted(LEVELS), None]),
        (pd.Series, [*map(pd.Timestamp, TOKYO_TIMES), None]),
        (pl.Series, [*TOKYO_TIMES, None]),
        (pa.array, [*TOKYO_TIMES, None]),
        (pd.Series, list(map(pd.Timestamp, NANOSECONDS))),
        (lambda items: pl.Series(np.array(items)), NANOSECONDS),
        (np.array, NANOSECONDS),
        (pl.Series, DATES),
        (pa.array, DATES),
        (pl.Series, DECIMALS),
        (np.array, [np.float32(0.1), np.float32(0.2)]),
        (pd.Series, [*pd.period_range("2020", periods=2, freq="M"), None]),
        (lambda items: pd.Series(items, dtype="category"), list(pd.interval_range(0, 12)[[2, 10]])),
        (list, ["1", 1, None]),
    ],
)
def test_labels_keep_their_type_precision_and_order(create_column, labels):
    result = ld.compare(
        np.arange(len(labels)).repeat(2)[::-1],
        by=create_column(list(np.array(labels, object).repeat(2)[::-1])),
    )
    assert result.labels == labels
    assert list(map(type, result.labels)) == list(map(type, labels))
    assert [str(label) for label in result.labels] == [str(label) for label in labels]
    assert result.sizes.tolist() == [2] * len(labels)


def test_label_columns_of_a_table_keep_their_types():
    columns = {"id": LARGE_INTEGERS, "level": pd.Categorical(LEVELS[::-1], LEVELS)}
    frame = pd.DataFrame(columns | {"id": pd.array(LARGE_INTEGERS)})
    expected = [(2**53, "high"), (2**53 + 1, "medium"), (None, "low")]
    for by in frame, pl.from_pandas(frame), pa.table(frame), [frame["id"], frame["level"]]:
        assert ld.compare([1, 2, 3], by=by).labels == expected
    grouped = frame.assign(x=1.0).groupby(["id", "level"], dropna=False)["x"]
    assert ld.compare(grouped).labels == expected


@pytest.mark.parametrize(
    "create_column",
    [
        lambda x: pd.Series(x, dtype="float32[pyarrow]"),
        lambda x: pd.Series(x, dtype="Float32"),
        lambda x: x.astype(">f4"),
        lambda x: da.from_array(x, 20),
        lambda x: np.ma.masked_greater(x, 1),
        pl.Series,
        pa.array,
        list,
    ],
)
def test_float32_value_can_equal_a_bound(create_column):
    x = create_column(np.linspace(0, 0.1, 50, dtype=np.float32))
    assert ld.estimate(x, bounds=(0, 0.1)).n == 50


@pytest.mark.parametrize("create_column", [pd.Series, pl.Series, pa.array])
def test_repeated_hour_of_a_clock_change_gives_two_labels(create_column):
    first = datetime.datetime(2024, 10, 27, 2, 30, tzinfo=zoneinfo.ZoneInfo("Europe/Berlin"))
    times = [first, first.replace(fold=1), first.replace(fold=1)]
    result = ld.compare([1, 2, 3], by=create_column(times))
    assert [label.timestamp() for label in result.labels] == [t.timestamp() for t in times[:2]]
    assert result.sizes.tolist() == [1, 2]


def test_pandas_index_stored_by_arrow_is_not_a_column():
    table = pa.table(pd.DataFrame({"a": [9.0, 3, 5], "b": [1.0, 7, 5]}, index=[0, 1, 5]))
    for form in table, pl.from_arrow(table), table.to_pandas(ignore_metadata=True):
        assert ld.pdist(form) == pytest.approx([1.2, 0.8, 0.4])
        assert ld.compare(form).labels == ["a", "b"]


def test_dask_groupby_error_names_the_supported_form():
    frame = dd.from_pandas(pd.DataFrame({"g": [0, 1], "x": [1.0, 2.0]}))
    with pytest.raises(TypeError, match=r"by=frame\["):
        ld.compare(frame.groupby("g")["x"])
