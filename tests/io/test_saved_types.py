"""`load` returns an object of the same type and value as the one passed to `save`."""

import collections
import enum
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

import l1density as ld
from l1density._io import archive as _archive
from saved_objects import FORMAT_1_FACTORIES, ROWS, create_density
from saved_objects_2 import LABELS, create_results, create_scipy_distributions

SAVED_DIRECTORY = Path(__file__).parent / "saved"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "object.npz"


@pytest.fixture(params=["format 2", "current"])
def load_sample(request, path):
    def load(name, value):
        if request.param == "format 2":
            return ld.load(SAVED_DIRECTORY / f"{name}-2.npz")
        return copy_by_saving(path, value)

    return load


def copy_by_saving(path, value):
    ld.save(path, value)
    return ld.load(path)


def get_format_version(path):
    with np.load(path) as archive:
        return archive["l1density_format"].item()


def test_labels_keep_their_type_and_value(load_sample):
    for loaded, label in zip(load_sample("labels", LABELS), LABELS, strict=True):
        assert type(loaded) is type(label)
        assert loaded == label if type(label) is int else repr(loaded) == repr(label)
        assert getattr(loaded, "unit", None) == getattr(label, "unit", None)
        assert getattr(loaded, "dtype", None) == getattr(label, "dtype", None)


def test_saved_nat_label_loads(path, rng):
    days = pd.to_datetime(["2020-01-01", "2020-01-02", None] * 10)
    frame = pd.DataFrame({"day": days, "value": rng.normal(size=30)})
    result = ld.compare(frame.groupby("day", dropna=False)["value"])
    assert copy_by_saving(path, result).labels == result.labels
    assert len(result.labels) == 3


def test_saved_nanosecond_keys_stay_distinct(path):
    models = {pd.Timestamp("2020-01-01") + pd.Timedelta(k, "ns"): create_density() for k in (1, 2)}
    assert list(copy_by_saving(path, models)) == list(models)


def test_saved_nan_keys_stay_distinct(path):
    assert list(copy_by_saving(path, {float("nan"): 1, float("nan"): 2}).values()) == [1, 2]


@pytest.mark.parametrize(
    "value",
    [
        enum.StrEnum("Color", ["red"]).red,
        enum.IntEnum("Level", ["low"]).low,
        type("Name", (str,), {})("a"),
        collections.namedtuple("Key", ["year"])(2020),
        type("CustomHistogram", (stats.rv_histogram,), {})(([1], [0, 1])),
        stats.Normal() ** 3,
    ],
    ids=lambda value: type(value).__name__,
)
def test_unsupported_types_are_rejected_by_name(path, value):
    with pytest.raises(TypeError, match=f"of type {type(value).__name__}:"):
        ld.save(path, [(value,)])
    assert not path.exists()


def test_scipy_distributions_are_kept(load_sample):
    x, distributions = np.arange(-2, 12, 1.5), create_scipy_distributions()
    loaded = load_sample("scipy", distributions)
    for name, expected in distributions.items():
        assert type(loaded[name]) is type(expected)
        assert loaded[name].cdf(x) == pytest.approx(expected.cdf(x), rel=1e-12), name
    assert loaded["normal"].tol == 1e-9


def test_levy_stable_settings_are_kept_by_save(load_sample):
    loaded = load_sample("scipy", create_scipy_distributions())["levy_stable"]
    assert (loaded.parameterization, loaded.dist.quad_eps) == ("S0", 1e-10)
    assert stats.levy_stable.parameterization == "S1"


def test_results_are_kept(load_sample):
    expected = create_results()
    loaded = load_sample("results", expected)
    assert (loaded["selection"].name, loaded["selection"].best.mean()) == ("near", 10)
    assert loaded["selection"].ruled_out == ["far"]
    assert loaded["fit"].best.mean() == pytest.approx(13, abs=0.05)
    assert (loaded["selections"].names, loaded["selections"][0].step) == (["high", "low"], 1)
    assert loaded["tournament"].start().heaviest() == (0, 2)
    assert loaded["run"].survivors == [1, 2]


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(5, 8),
        pd.Index(["a", "b", "a"], name="key"),
        pd.Index([2**53, 2**53 + 1, None], dtype=object),
        pd.date_range("2020", periods=3, tz="Asia/Tokyo"),
        pd.MultiIndex.from_product([["a"], [1, 2, 3]], names=["letter", "number"]),
        pd.CategoricalIndex(pd.cut([1, 2, 3], 3)),
    ],
    ids=lambda index: type(index).__name__,
)
def test_selection_keeps_the_index_of_a_frame(path, index):
    result = ld.select(pd.DataFrame(ROWS, index), [0, 0, 1])
    loaded = copy_by_saving(path, result)
    assert (loaded, loaded.summary()) == (result, result.summary())
    pd.testing.assert_index_equal(loaded.names, index, check_freq=True)


@pytest.mark.parametrize("create", [sparse.csr_matrix, sparse.coo_array, sparse.dok_array])
def test_sparse_rows_keep_their_class(path, create):
    loaded = copy_by_saving(path, create(ROWS))
    assert (type(loaded), loaded.toarray().tolist()) == (create, ROWS.tolist())


def test_the_format_version_is_the_lowest_that_holds_the_object(path):
    for kind, create in FORMAT_1_FACTORIES.items():
        ld.save(path, create())
        # A comparison has `steps` and `copies`, which format 1 lacks.
        assert get_format_version(path) == (2 if kind == "comparison" else 1)
    ld.save(path, {pd.NA: create_density()})
    assert get_format_version(path) == 2


@pytest.mark.parametrize(
    "tree",
    [
        {"scipy": ["describe", {"tuple": []}, {"mapping": [{"list": []}] * 2}]},
        {"scipy_variable": [None, "describe", {"mapping": [{"list": []}] * 2}]},
        {"sparse_format": ["eye_array", 2]},
        {"numpy_scalar": ["O", "00" * 8]},
        {"decimal": ["text"]},
        {"unknown": []},
    ],
    ids=lambda tree: next(iter(tree)),
)
def test_names_outside_the_tables_are_rejected(path, tree):
    _archive.write_archive(path, tree, _archive.ArrayStore())
    with pytest.raises(ValueError, match="something that save does not write"):
        ld.load(path)
