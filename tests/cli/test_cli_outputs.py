"""The plots and CSV files that the commands write."""

import csv
import io
import re

import numpy as np
import pytest
from matplotlib.image import imread

import l1density as ld
from cli_support import FAITHFUL_PATH, FAITHFUL_TEXT, get_json_report, get_text_report, write_file
from l1density._cli import main


def test_compare_matches_library_and_escapes_labels(rng, tmp_path):
    labels = ["=1+1", "007", "$a_b$", "Süd, far", "NA", "", "10", "9", "MAR-1"]
    groups = {label: rng.normal(3 * (label == "007"), size=80) for label in labels}
    rows = [(label, value) for label in groups for value in groups[label].tolist()]
    csv.writer(text := io.StringIO()).writerows([("shop", "x"), *rows, ("empty", "NA")])
    outputs = "--output", tmp_path / "m.csv", "--plot", tmp_path / "m.svg"
    path = write_file(tmp_path, text.getvalue())
    record = get_json_report("compare", path, "--by", "Shop", *outputs)
    assert record["labels"] == ["007", "9", "10", "", "$a_b$", "=1+1", "MAR-1", "NA", "Süd, far"]
    expected = ld.compare([groups[label] for label in record["labels"]])
    assert record["distances"] == expected.distances.tolist()
    assert (record["most_atypical"][0], list(record["skipped"])) == ("007", ["empty"])

    header, *body = csv.reader((tmp_path / "m.csv").read_text("utf-8-sig").splitlines())
    escaped = ["'007", "9", "10", "", "'$a_b$", "'=1+1", "'MAR-1", "NA", "Süd, far"]
    assert header[1:] == [row[0] for row in body] == escaped
    assert [[float(cell) for cell in row[1:]] for row in body] == record["distances"]
    assert "$a_b$" in (tmp_path / "m.svg").read_text()


@pytest.mark.parametrize("command", ["estimate", "fit"])
@pytest.mark.parametrize("option", ["counts", "weights"])
def test_curve_of_counted_or_weighted_values(tmp_path, rng, command, option):
    values, counts = np.unique(rng.normal(size=5000).round(1), return_counts=True)
    rows = "".join(f"{value},{count}\n" for value, count in zip(values, counts, strict=True))
    outputs = "--output", tmp_path / "curve.csv", "--plot", tmp_path / "curve.png"
    get_json_report(command, write_file(tmp_path, "x,n\n" + rows), f"--{option}", "n", *outputs)
    x, pdf, cdf, _ = np.loadtxt(tmp_path / "curve.csv", delimiter=",", skiprows=1).T
    assert np.trapezoid(pdf, x) == pytest.approx(1, abs=0.02)
    assert np.interp(1, x, cdf) == pytest.approx(0.841, abs=0.06)
    assert imread(tmp_path / "curve.png").shape[0] == 600


def test_column_name_is_not_parsed_as_math(tmp_path):
    name = r"$\bad{ cost$"
    path = write_file(tmp_path, f"{name}\n" + "0\n" * 50 + "1.5\n2.25\n4\n")
    report = get_text_report("estimate", path, "--column", name, "--plot", tmp_path / "out.svg")
    assert "94.3% at 0" in report
    assert name in (tmp_path / "out.svg").read_text()


def test_estimate_plot_size(tmp_path):
    get_text_report("estimate", FAITHFUL_PATH, "--column", "waiting", "--plot", tmp_path / "a.png")
    assert imread(tmp_path / "a.png").shape[:2] == (600, 1050)


def test_fit_plots_continuous_and_discrete_families(tmp_path):
    command = "fit", FAITHFUL_PATH, "--column", "waiting"
    report = get_text_report(*command, "--plot", tmp_path / "fit.png")
    assert re.search(r"Fit +poor.*normal_mixture", report, re.DOTALL)
    assert imread(tmp_path / "fit.png").shape[:2] == (600, 1650)
    get_text_report(*command, "--families", "poisson", "--plot", tmp_path / "pmf.svg")
    assert "probability" in (tmp_path / "pmf.svg").read_text()


def test_input_is_not_overwritten(tmp_path, capsys):
    path = write_file(tmp_path, FAITHFUL_TEXT)
    with pytest.raises(SystemExit, match="2"):
        main(["estimate", str(path), "--output", f"{path.parent}/./{path.name}"])
    assert "would overwrite" in capsys.readouterr().err
    assert path.read_text() == FAITHFUL_TEXT
