"""The commands pass their options to the library, and report its results."""

import re

import numpy as np
import pytest

import l1density as ld
from cli_support import (
    ERUPTIONS,
    FAITHFUL_PATH,
    FAITHFUL_TEXT,
    WAITING,
    get_error_message,
    get_json_report,
    get_text_report,
    write_file,
)
from l1density._cli import main

ESTIMATE = "estimate", FAITHFUL_PATH, "--column", "eruptions"
FIT = "fit", FAITHFUL_PATH, "--column", "waiting"


@pytest.mark.parametrize(
    ("options", "first_mode", "method"),
    [
        (["--model", "kde"], 1.95, "minimum loss-weight on 5 folds"),
        ([], 1.87, "passed Scheffé tests"),  # The most frequent short eruptions: 1.867 and 1.833.
    ],
)
def test_estimate_reports_modes_and_method(options, first_mode, method):
    text = get_text_report(*ESTIMATE, *options)
    modes = re.search("^Modes(.*)", text, re.MULTILINE)[1].split(",")
    assert [float(mode) for mode in modes] == pytest.approx([first_mode, 4.4], abs=0.07)
    assert method in " ".join(text.split())


@pytest.mark.parametrize("model", ["kde", "histogram"])
def test_estimate_json_matches_library(model):
    record = get_json_report(*ESTIMATE, "--model", model, "--folds", 1, "--seed", 3)
    expected = getattr(ld, model)(ERUPTIONS, folds=1, seed=3)
    assert (record["model"], record["n"], record["step"]) == (model, 272, expected.step)
    assert (record["bandwidth"], record["width"]) == (expected.bandwidth, expected.width)
    assert (record["mean"], record["search"]["slack"]) == (expected.mean(), expected.search.slack)


def test_modes_exclude_atoms_and_include_small_cluster(tmp_path, rng):
    bulk, cluster = rng.normal(size=5000).round(2), rng.normal(8, 1, 350).round(2)
    np.savetxt(tmp_path / "x.csv", np.r_[bulk, np.repeat([-0.5, 0.7], 300), cluster])
    record = get_json_report("estimate", tmp_path / "x.csv")
    assert record["atoms"]["values"] == [-0.5, 0.7]
    assert record["modes"] == pytest.approx([0, 8], abs=0.3)


def test_narrow_distant_modes_are_listed(tmp_path, rng):
    np.savetxt(tmp_path / "x.csv", rng.normal(size=2000) + 1e5 * (np.arange(2000) % 2))
    modes = get_json_report("estimate", tmp_path / "x.csv")["modes"]
    assert modes == pytest.approx([0, 1e5], abs=0.5)


def test_missing_cells_are_counted(tmp_path):
    path = write_file(tmp_path, FAITHFUL_TEXT + ",1\nNA,2\n#N/A,3\n")
    assert "272, and 3 missing" in get_text_report("estimate", path, "--column", "eruptions")


def test_dates_are_reported_as_dates(tmp_path, rng):
    days = np.datetime64("2024-01-01") + rng.integers(100, size=3000).astype("m8[D]")
    text = get_text_report("estimate", write_file(tmp_path, "day\n" + "\n".join(map(str, days))))
    assert re.search(r"steps of 86,400 s.*Quartiles +2024-01-2\d, 2024-02", text, re.DOTALL)


def test_options_imply_their_model():
    for options, model in ([], "auto"), (["--folds", 1], "kde"), (["--bins", 5], "histogram"):
        assert get_json_report(*ESTIMATE, *options)["model"] == model


def test_option_of_another_model_is_rejected(capsys):
    with pytest.raises(SystemExit, match="2"):
        main([*map(str, ESTIMATE), "--bins", "5", "--model", "kde"])
    assert "--bins requires --model histogram" in capsys.readouterr().err


def test_bounds_and_atoms_are_forwarded():
    record = get_json_report(*ESTIMATE, "--lower", 1.5, "--atoms", "4.5,1.867")
    assert (record["support"][0], record["atoms"]["values"]) == (1.5, [1.867, 4.5])
    assert sum(record["blend"]["weights"].values()) == pytest.approx(1)


def test_negative_option_values_need_no_equals_sign(tmp_path, rng):
    np.savetxt(tmp_path / "x.csv", np.r_[rng.normal(size=200), -1, -1, 0, 0, -999])
    options = "--atoms", "-1,0", "--lower", "-1e1", "--missing", "-999"
    record = get_json_report("estimate", tmp_path / "x.csv", *options)
    assert (record["atoms"]["values"], record["omitted"]) == ([-1, 0], 1)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("x\n1\n\n-2.5\n3\n", ["--lower", 0], "line 4, contains -2.5, which is below --lower 0"),
        ("k,x\na,1\nb,2\nTotal,3\nc,9\n", ["--upper", 5], "line 5, contains 9, which is above"),
        ("x,n\n-9,0\n-1,1\n2,1\n", ["--lower", 0, "--counts", "n"], "line 3, contains -1,"),
        ("x\n2024-01-05\n2023-05-01\n", ["--lower", "2024-01-01"], "line 3, contains 2023-05-01"),
    ],
)
def test_value_outside_bounds_is_located(tmp_path, content, options, message):
    assert message in get_error_message("estimate", write_file(tmp_path, content), *options)


def test_fit_json_matches_library():
    record = get_json_report(*FIT, "--families", "poisson, normal_mixture", "--seed", 2)
    expected = ld.fit(WAITING, ["poisson", "normal_mixture"], seed=2)
    assert (record["name"], record["fits"], record["n"]) == ("normal_mixture_2", True, 272)
    assert record["parameters"] == expected.parameters
    assert record["parameters"]["means"] == pytest.approx([54, 80], abs=1)
    assert list(record["lower_bounds"].values()) == expected.lower_bounds.tolist()


def test_fit_passes_rounding_and_copies():
    record = get_json_report(*FIT, "--families", "norm", "--rounding", "down", "--copies", 3)
    expected = ld.fit(WAITING, "norm", rounding="down", copies=3)
    assert (record["parameters"], record["guarantee"]) == (expected.parameters, None)


def test_estimate_passes_rounding_and_copies():
    record = get_json_report("estimate", *FIT[1:], "--rounding", "down", "--copies", 3)
    assert record["mean"] == ld.estimate(WAITING, rounding="down", copies=3).mean()


def test_compare_passes_copies(tmp_path):
    path = tmp_path / "groups.csv"
    path.write_text("group,x\n" + "".join(f"{'ab'[k % 2]},{k**0.5}\n" for k in range(80)))
    record = get_json_report("compare", path, "--column", "x", "--by", "group", "--copies", 4)
    assert (record["copies"], record["steps"]) == ([4, 4], [0, 0])


def test_fit_suggests_family_name():
    assert "did you mean 'gamma'" in get_error_message(*FIT, "--families", "gama")


def test_compare_groups_by_two_columns_and_notes_similar_labels(tmp_path):
    path = write_file(tmp_path, "a,b,x\nNorth,1,5\nnorth,1,6\nNorth,2,7\nNorth,1,8\n")
    report = " ".join(get_text_report("compare", path, "--by", "a", "b").split())
    assert "'North' and 'north' are different groups" in report
    assert re.search(r"Groups 3, of 1 to 2 .* North, 1 2 ", report)
