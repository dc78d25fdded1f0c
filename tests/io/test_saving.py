import datetime
import os
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import l1density as ld
from builders import make_arbitrary_density
from saved_objects import FORMAT_1_FACTORIES, ROWS, SAMPLE, create_density

SAVED_DIRECTORY = Path(__file__).parent / "saved"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "object.npz"


@pytest.fixture(params=["format 1", "current", "pickled"])
def load_object(request, path):
    def load_kind(kind):
        if request.param == "format 1":
            return ld.load(SAVED_DIRECTORY / f"{kind}-1.npz")
        if request.param == "pickled":
            return pickle.loads(pickle.dumps(FORMAT_1_FACTORIES[kind]()))
        ld.save(path, FORMAT_1_FACTORIES[kind]())
        return pickle.loads(pickle.dumps(ld.load(path)))

    return load_kind


def test_density_loads(load_object):
    assert load_object("density").cdf([0, 1, 2]).tolist() == [0.25, 0.4375, 1]


def test_estimates_load(load_object):
    auto, kernel = load_object("estimate").values()
    assert (auto.model, auto.n, auto.atoms[1].tolist()) == ("auto", 100, [pytest.approx(0.31)])
    assert auto.blend.leader in auto.summary()
    assert (kernel.kernel, kernel.search.folds) == ("triangular", 5)
    for f in auto, kernel:
        assert f.cdf(2.0) == pytest.approx(np.mean(SAMPLE <= 2), abs=0.05)


def test_families_load(load_object, rng):
    mixed, rows, sparse_rows, histograms = load_object("family")
    choice = mixed.select(rng.normal(5, 2, 500))
    assert (choice.name, choice.best.std(), list(choice.skipped)) == (("normal", 5), 2, [3])
    assert rows.select([0, 0, 1]).index == sparse_rows.select([0, 0, 1]).index == 1
    assert histograms.select([[1, 2.5]] * 9).index == 1


def test_sketch_loads_and_matches_a_new_sketch(load_object):
    old, new = load_object("sketch"), FORMAT_1_FACTORIES["sketch"]()
    np.testing.assert_array_equal(old.values, new.values)
    assert (old.cdist(new).diagonal().tolist(), old.seed, old.eps) == ([0, 0, 0], 7, new.eps)


def test_comparison_loads(load_object):
    result = load_object("comparison")
    assert (result.labels, result.skipped) == (
        [np.datetime64("2020-01-01"), "b"],
        {"c": "it is empty"},
    )
    assert result.differs[0, 1]
    assert (result.steps.tolist(), result.copies.tolist()) == ([result.step] * 2, [1, 1])


def test_many_densities_round_trip_exactly_without_pickle(path, rng):
    large = ld.kde(rng.normal(size=50_000), 0.1, tol=0)
    densities = [large, *(make_arbitrary_density(rng) for _ in range(300))]
    ld.save(path, densities)
    for f, g in zip(densities, ld.load(path), strict=True):
        assert pickle.dumps(ld.Density.__getstate__(f)) == pickle.dumps(ld.Density.__getstate__(g))
    with np.load(path, allow_pickle=False) as archive:
        assert len(dict(archive)) < 8


def test_a_family_keeps_its_rows_names_and_accuracy(path):
    rows = ROWS / ROWS.sum(axis=1, keepdims=True)
    names = [datetime.date(2020, 1, 1), "twice", "twice"]
    family = ld.Family(pd.DataFrame(rows, names, copy=False), eps=0.2, distances=ld.pdist(rows))
    rows[:] = 1
    ld.save(path, family)
    before, after = family.select([2, 2, 2]), ld.load(path).select([2, 2, 2])
    assert (after, list(after.names), after.guarantee[0]) == (before, names, pytest.approx(4))


def test_unsupported_object_leaves_the_existing_file(path):
    ld.save(path, create_density())
    with pytest.raises(TypeError, match=r"Density\.from_scipy"):
        ld.save(path, ld.Family([stats.Normal() ** 3]))
    with pytest.raises(TypeError, match="path first"):
        ld.save(create_density(), path)
    assert ld.load(path).mean() == 1


def test_failed_write_leaves_the_existing_file_and_no_temporary_file(path, monkeypatch):
    ld.save(path, create_density())

    def raise_disk_full(descriptor):
        raise OSError("no space left")

    monkeypatch.setattr(os, "fsync", raise_disk_full)
    with pytest.raises(OSError, match="no space"):
        ld.save(path, [])
    assert (ld.load(path).mean(), list(path.parent.iterdir())) == (1, [path])


def test_save_preserves_permissions_and_symlinks(path):
    path.touch(0o600)
    (link := path.with_name("link")).symlink_to(path)
    ld.save(link, create_density())
    assert (link.is_symlink(), path.stat().st_mode & 0o777, ld.load(path).mean()) == (
        True,
        0o600,
        1,
    )


@pytest.mark.parametrize(
    ("replacements", "message"),
    [
        ({"float64": np.arange(6.0)}, "altered"),
        ({"extra": np.zeros(1)}, "altered"),
        ({"l1density_format": np.array([3])}, "format 3.*upgrade"),
        ({"tree": np.array([{}])}, "damaged"),
    ],
)
def test_altered_and_newer_files_are_rejected(path, replacements, message):
    with np.load(SAVED_DIRECTORY / "density-1.npz") as archive:
        np.savez(path, **dict(archive) | replacements)
    with pytest.raises(ValueError, match=message):
        ld.load(path)


def test_other_file_types_are_rejected(path):
    np.savez(path, x=[1])
    with pytest.raises(ValueError, match="no format version"):
        ld.load(path)
    path.write_bytes(pickle.dumps(create_density()))
    with pytest.raises(ValueError, match="not a NumPy archive"):
        ld.load(path)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("l1density_format", "text")
    with pytest.raises(ValueError, match="damaged"):
        ld.load(path)


@pytest.mark.parametrize("kind", FORMAT_1_FACTORIES)
def test_corruption_is_detected_or_has_no_effect(path, rng, kind):
    content = (SAVED_DIRECTORY / f"{kind}-1.npz").read_bytes()
    for length in rng.integers(2, len(content), 20):
        path.write_bytes(content[:length])
        with pytest.raises(ValueError, match="truncated"):
            ld.load(path)
    outcomes = set()
    for offset in rng.integers(len(content), size=150):
        damaged = bytearray(content)
        damaged[offset] ^= 1 << rng.integers(8)
        path.write_bytes(damaged)
        try:
            ld.save(path, ld.load(path))  # A zip file has unused bytes.
        except ValueError as error:
            outcomes.add(str(error).split()[0])
        else:
            with np.load(path) as archive:
                outcomes.add(archive["sha256"].tobytes())
    ld.save(path, ld.load(SAVED_DIRECTORY / f"{kind}-1.npz"))
    with np.load(path) as archive:
        assert outcomes <= {str(path), archive["sha256"].tobytes()}


@pytest.mark.parametrize("table", [False, True])
def test_a_tournament_and_its_run_pickle(rng, table):
    run = ld.Tournament(rng.integers(5, size=45), table=table).start()
    while edge := run.heaviest():
        copy = pickle.loads(pickle.dumps(run))
        assert (copy.heaviest(), copy.survivors) == (edge, run.survivors)
        run.eliminate(edge[rng.integers(2)])


def test_results_pickle(rng):
    family = ld.Family([stats.norm(), stats.norm(3)])
    selections = pickle.loads(
        pickle.dumps(family.select_many(rng.normal([[3], [0]], size=(2, 50))))
    )
    assert (selections.names, selections[0].index) == ([1, 0], 1)
    result = ld.fit(rng.normal(size=200), ["norm", "normal_mixture_2"])
    assert pickle.loads(pickle.dumps(result)).summary() == result.summary()
