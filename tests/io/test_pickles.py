"""Pickles and deep copies are complete, including those that version 0.3.0 wrote."""

import copy
import io
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import l1density as ld
from pickled_objects import FACTORIES, NORMAL_SCORES
from saved_objects import ROWS, SAMPLE

PICKLE_DIRECTORY = Path(__file__).parent / "saved" / "pickles-0.3.0"


def copy_by_pickle(value):
    return pickle.loads(pickle.dumps(value))


@pytest.fixture(params=["0.3.0", "pickle", "deepcopy", "save"])
def load_object(request, tmp_path):
    """Return a loader of the objects that 0.3.0 pickled, optionally after another round trip."""

    def load(name):
        loaded = pickle.loads((PICKLE_DIRECTORY / f"{name}.pickle").read_bytes())
        if request.param == "save" and name != "DensityEstimator":
            ld.save(tmp_path / "object.npz", loaded)
            return ld.load(tmp_path / "object.npz")
        copiers = {"pickle": copy_by_pickle, "deepcopy": copy.deepcopy}
        return copiers.get(request.param, lambda value: value)(loaded)

    return load


def test_every_public_class_has_a_pickle():
    classes = {name for name in ld.__all__ if isinstance(getattr(ld, name), type)}
    assert classes <= FACTORIES.keys()


def test_densities_load(load_object):
    assert load_object("Density").cdf([0, 1, 2]).tolist() == [0.25, 0.4375, 1]
    assert load_object("HistogramND").pdf([[1, 0.5], [1, 1.5]]).tolist() == [0.125, 0.375]
    continuous, discrete = load_object("to_scipy").values()
    assert (continuous.cdf(1), continuous.mean()) == (0.4375, 1)
    assert (discrete.pmf(4), discrete.var()) == (0.75, 27 / 16)


def test_estimates_load(load_object):
    estimates = load_object("Estimate")
    assert [each.model for each in estimates.values()] == ["auto", "kde", "histogram", "auto"]
    for name in "auto", "kde", "histogram":
        assert estimates[name].cdf(2.0) == pytest.approx(np.mean(SAMPLE <= 2), abs=0.05)
        assert estimates[name].n == 100
    assert estimates["timestamps"].time_kind == FACTORIES["Estimate"]()["timestamps"].time_kind
    assert load_object("Blend").leader == estimates["auto"].blend.leader
    assert load_object("WidthSearch").folds == 5
    estimator = load_object("DensityEstimator")
    assert (estimator.bandwidth, estimator.estimate_.bandwidth) == (0.5, 0.5)


def test_families_load(load_object):
    families = load_object("Family")
    near = families["normals"].select(10 + 2 * NORMAL_SCORES)
    far = families["normals"].select(41 + 2 * NORMAL_SCORES)
    assert (near.name, near.fits, near.best.mean(), near.best.sigma) == ("near", True, 10, 2)
    assert (far.name, far.fits, far.best.mean(), far.best.cdf(41)) == ("far", True, 41, 0.5)
    mixed = families["mixed"].select(5 + 2 * NORMAL_SCORES)
    assert (mixed.name, mixed.best.std(), list(mixed.skipped)) == (("normal", 5), 2, [3])
    for name in "rows", "sparse", "approximate":
        assert families[name].select([0, 0, 1]).index == 1
    assert families["approximate"].select([0]).guarantee[0] == pytest.approx(4)
    assert families["histograms"].select([[1, 2.5]] * 9).index == 1
    assert families["black_boxes"].select(np.c_[5 + NORMAL_SCORES, NORMAL_SCORES]).index == 1
    assert families["iterator"].select(5 + NORMAL_SCORES).name == 1
    assert families["loaded"].select(5 + NORMAL_SCORES).name == "b"


def test_selections_load(load_object):
    normals, sparse_rows = load_object("Selection").values()
    assert (normals.name, normals.ruled_out, normals.n) == ("near", ["far"], 200)
    assert (type(normals.best), normals.best.mean(), normals.best.cdf(10)) == (
        stats.Normal,
        10,
        0.5,
    )
    assert sparse_rows.best.toarray().tolist() == ROWS[1].tolist()
    exact, rounded, weighted = load_object("Selections").values()
    for selections in exact, rounded, weighted:
        assert (selections.names, selections[0].best.mean(), selections[1].n) == (
            ["high", "low"],
            9,
            200,
        )
    assert (exact[0].slack, rounded[0].step, weighted.slack) == (exact.slack[0], 1, None)


def test_fits_load(load_object):
    mixture, with_atoms = load_object("FamilySelection").values()
    assert mixture.best.mean() == pytest.approx(13, abs=0.05)
    assert mixture.best.cdf(13) == pytest.approx(0.5, abs=0.01)
    means = [each.mu for each in mixture.fitted["normal_mixture_2"].components]
    assert means == mixture.parameters["means"] == pytest.approx([10, 16], abs=0.1)
    assert with_atoms.atoms == {0: pytest.approx(0.31)}
    assert with_atoms.describe_best() in with_atoms.summary()


def test_other_results_load(load_object):
    comparison = load_object("Comparison")
    assert comparison.labels == [np.datetime64("2020-01-01"), "b"]
    assert (comparison.sizes.tolist(), comparison.differs[0, 1]) == ([100, 100], True)
    np.testing.assert_array_equal(load_object("Sketch").values, FACTORIES["Sketch"]().values)
    assert load_object("Tournament").start().heaviest() == (0, 2)
    run = load_object("TournamentRun")
    assert (run.survivors, run.heaviest()) == ([1, 2], (1, 2))


def test_random_variables_load_in_a_new_process():
    """SciPy defines `Normal.mu` only when the process first constructs a `Normal`."""
    code = "import pickle, sys; print(pickle.load(sys.stdin.buffer)['normals'].best.mu)"
    data = (PICKLE_DIRECTORY / "Selection.pickle").read_bytes()
    assert subprocess.check_output([sys.executable, "-c", code], input=data).split() == [b"10.0"]


@pytest.mark.parametrize("copy_result", [copy_by_pickle, copy.deepcopy])
def test_copied_fit_keeps_mixture_parameters(copy_result, rng):
    x = rng.normal(10, size=400) + 6 * (np.arange(400) % 2)
    restored = copy_result(ld.fit(x, ["normal_mixture_2"]))
    assert restored.best.mean() == pytest.approx(13, abs=0.3)
    assert restored.best.cdf(13) == pytest.approx(0.5, abs=0.1)


class NormalModel:
    def __init__(self, mean):
        self.variable = stats.Normal(mu=mean, sigma=2)

    def logpdf(self, points):
        return self.variable.logpdf(points)

    def sample(self, count, rng):
        return self.variable.sample(count, rng=rng)


@pytest.mark.parametrize("copy_result", [copy_by_pickle, copy.deepcopy])
def test_random_variables_inside_transforms_and_models_are_kept(copy_result):
    normal = stats.Normal(mu=10, sigma=2, tol=1e-9)
    for variable in normal, stats.truncate(normal, 9, 14), abs(3 * normal - 25):
        x = variable.sample(50, rng=0)
        expected = variable.cdf(x)
        for result in ld.select([variable], x), copy_result(ld.Family([variable])).select(x):
            assert copy_result(result).best.cdf(x) == pytest.approx(expected)
    family = copy_result(ld.Family([NormalModel(0), NormalModel(10)], draws=512))
    result = copy_result(family.select(10 + 2 * NORMAL_SCORES))
    assert (result.index, result.fits, result.best.variable.mean()) == (1, True, 10)


@pytest.mark.parametrize(
    "name", ["Estimate", "Family", "FamilySelection", "Selection", "Selections", "to_scipy"]
)
def test_pickles_name_only_public_classes(name):
    class_names = set()

    class RecordingUnpickler(pickle.Unpickler):
        def find_class(self, module, name):
            if module.startswith("l1density"):
                class_names.add(name)
            return super().find_class(module, name)

    RecordingUnpickler(io.BytesIO(pickle.dumps(FACTORIES[name]()))).load()
    assert class_names
    assert class_names <= set(ld.__all__)


def test_family_pickled_with_now_invalid_arguments_loads():
    """The file holds `Family(ROWS, draws=512)` and a family of black boxes with `eps=0.1`."""
    rows, black_boxes = pickle.loads((PICKLE_DIRECTORY / "unused_arguments.pickle").read_bytes())
    assert rows.select([0, 0, 1]).index == 1
    assert black_boxes.select(np.random.default_rng(0).normal([5, 0], size=(50, 2))).index == 1
