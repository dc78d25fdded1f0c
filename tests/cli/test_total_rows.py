"""Rows that aggregate other rows."""

import numpy as np
import pytest

from cli_support import assert_values, get_row_labels, read_file, write_file

SEVEN_ROWS = "".join(f"a,{value}\n" for value in range(1, 8))
VALUES = np.random.default_rng(1).gamma(3, 20, 30).round(2)
MEAN, SD = VALUES.mean(), VALUES.std(ddof=1)
LABELS = {
    "categories": ["a", "b"] * 15,
    "identifiers": [f"S{index}" for index in range(30)],
    "names": [first + second for first in "BCDFGH" for second in "aeiou"],
    "numbers": range(30),
    "dates": [f"2024-01-{day:02}" for day in range(1, 31)],
}


def write_rows(directory, label_kind, *, above="", below="", values=VALUES):
    rows = (f"{label},{value}\n" for label, value in zip(LABELS[label_kind], values, strict=True))
    return write_file(directory, f"k,x\n{above}{''.join(rows)}{below}")


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("k,x\na,1.5\nb,2\nTotal,3.5\n", [1.5, 2]),
        ("k,x\na,1\nb,2\nc,2\nMean,1.67\nMax,2\n", [1, 2, 2]),
        ("k,x,n\na,0.1,10\nb,0.5,30\nTotal,0.4,40\n", [0.1, 0.5]),  # Verified by another column.
        ("k,x\na,1\nb,2\nTotal,\n", [1, 2]),
        (f"k,x\n{SEVEN_ROWS},28\n,\nSource: the park,\n", range(1, 8)),
        (f"k,x\nAlle,28\n{SEVEN_ROWS}", range(1, 8)),
        ("k,x\na,1\na,2\na Total,3\nb,5\nTotal Recall,7\nb Total,12\nTotal,15\n", [1, 2, 5, 7]),
    ],
)
def test_totals_are_skipped_and_reported(tmp_path, content, expected):
    inputs = assert_values(write_file(tmp_path, content), expected, "--column", "x", "--by", "k")
    assert any("skipped" in note for note in inputs.notes)
    assert len(get_row_labels(inputs)) == len(expected)


@pytest.mark.parametrize(
    ("content", "expected", "options"),
    [
        ("company,x\na,48.2\nb,51.5\nTotal,57.3\n", [48.2, 51.5, 57.3], []),
        ("x\n1\n-1\n2\n-2\n3\n-1\n1\n3\n", [1, -1, 2, -2, 3, -1, 1, 3], []),
        ("k,x\na,1\nTotal,1\n", [1, 1], ["--keep-totals"]),
        ("k,x\nTotal,1\nTotal,2\n", [1, 2], []),
        ("k,x\nAnn,5\nBob,9\nMax,9\n", [5, 9, 9], []),
    ],
)
def test_data_rows_are_kept(tmp_path, content, expected, options):
    assert_values(write_file(tmp_path, content), expected, *options)


@pytest.mark.parametrize("label_kind", LABELS)
@pytest.mark.parametrize(
    "summary",
    [
        f"Mean,{MEAN:.2f}\nSEM,{SD / 30**0.5:.2f}\n",
        f"Std Dev,{SD:.2f}\n",
        f"Median,{np.median(VALUES):.2f}\n",
        f"Mittelwert,{MEAN:.2f}\n",
        f"Anzahl,30\nMittelwert,{MEAN:.2f}\nStreuung,{SD:.2f}\n",
        f",{MEAN:.2f}\n",
    ],
)
def test_summary_is_skipped_below_any_labels(tmp_path, label_kind, summary):
    inputs = assert_values(write_rows(tmp_path, label_kind, below=summary), VALUES, "--column", "x")
    assert any("skipped" in note for note in inputs.notes)


def test_unlabelled_mean_requires_precision_beyond_coincidence(tmp_path):
    content = "x\n" + "".join(f"{value}\n" for value in VALUES)
    inputs = assert_values(write_file(tmp_path, f"{content}{MEAN}\n"), VALUES)
    assert inputs.notes == ["skipped 1 summary row, from line 32"]
    assert_values(write_file(tmp_path, f"{content}{MEAN:.1f}\n"), [*VALUES, round(MEAN, 1)])


def test_leading_total_of_signed_values_is_skipped(tmp_path):
    values = (VALUES - 55).round(2)
    path = write_rows(tmp_path, "names", above=f"Total,{values.sum():.2f}\n", values=values)
    assert_values(path, values)


def test_balances_in_a_date_column_are_skipped(tmp_path):
    path = write_rows(tmp_path, "dates", above="Opening balance,9\n", below="Closing balance,50\n")
    assert assert_values(path, VALUES).notes == [
        "skipped the row 'Closing balance' below the data",
        "skipped 1 summary row, from line 2",
    ]
    assert_values(path, [9, *VALUES, 50], "--keep-totals")


@pytest.mark.parametrize(
    ("label_kind", "row"),
    [
        ("categories", f"a,{MEAN:.2f}\n"),
        ("identifiers", f"S30,{MEAN:.2f}\n"),
        ("dates", f"2024-01-31,{MEAN:.2f}\n"),
        ("names", f"Zoe,{MEAN:.0f}\n"),
        ("numbers", "control,5\ncontrol,5\n"),
        ("dates", "NA,5\n"),
    ],
)
def test_last_observation_is_kept(tmp_path, label_kind, row):
    expected = [*VALUES, *(float(line.split(",")[1]) for line in row.splitlines())]
    path = write_rows(tmp_path, label_kind, below=row)
    assert assert_values(path, expected, "--column", "x").notes == []


def test_first_observation_with_a_text_label_is_kept(tmp_path):
    path = write_rows(tmp_path, "numbers", above="baseline,5\n")
    assert_values(path, [5, *VALUES], "--column", "x")


@pytest.mark.parametrize(
    ("label_kind", "label"), [("categories", "Balance"), ("numbers", "X"), ("numbers", "control")]
)
def test_unverified_last_label_is_kept_and_reported(tmp_path, label_kind, label):
    path = write_rows(tmp_path, label_kind, below=f"{label},5000\n")
    [note] = assert_values(path, [*VALUES, 5000], "--column", "x").notes
    assert f"kept the row '{label}'" in note


def test_text_in_the_requested_numbers_is_an_error(tmp_path):
    with pytest.raises(ValueError, match="line 32, contains 'failed'"):
        read_file(write_rows(tmp_path, "numbers", below="failed,5\n"), "--column", "k")


def test_last_line_of_a_quoted_cell_is_not_a_summary(tmp_path):
    rows = "".join(f"2024-01-0{day},{day},a\n" for day in range(1, 9))
    path = write_file(tmp_path, f'day,x,text\n{rows}2024-01-09,9,"b\nsee page,7"\n')
    assert_values(path, range(1, 10))
