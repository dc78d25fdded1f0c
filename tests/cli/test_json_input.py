"""JSON and JSON Lines."""

import json

import numpy as np
import pandas as pd
import pytest

from cli_support import assert_values, get_row_labels, read_file, to_seconds, write_file

VALUES = [1.234, 2.5, 7]
RECORDS = [{"x": value, "who": "a"} for value in VALUES]
FRAME = pd.DataFrame(RECORDS)


def write_json(directory, document):
    return write_file(directory, json.dumps(document), "table.JSON")


@pytest.mark.parametrize(
    "text",
    [
        *(
            FRAME.to_json(orient=each)
            for each in ("records", "columns", "index", "split", "values")
        ),
        FRAME.to_json(orient="table", index=False),
        FRAME.to_json(orient="records", lines=True),
        json.dumps({"x": VALUES, "unit": "min"}),
        json.dumps({"data": RECORDS}),
        json.dumps({"result": {"data": RECORDS}}),
        json.dumps(VALUES),
        FRAME.x.to_json(),
    ],
)
def test_orientation(tmp_path, text):
    assert_values(write_file(tmp_path, text, "table.json"), VALUES)


@pytest.mark.parametrize(
    ("records", "name", "expected"),
    [
        ([{"t": 1, "T": 300}], "T", [300]),
        ([{"x": 1} | {f"key{index}": index for index in range(250)}], "x", [1]),
        ([{"x": index, f"tag{index}": 1} for index in range(50)], "x", range(50)),
        ([{"a": {"x": 1}}, {"a": None}, {}], "a.x", [1, np.nan, np.nan]),
        ([{"x": 1.234}, {"x": "2,5"}, {"x": "NA"}], "x", [1.234, 2.5, np.nan]),
    ],
)
def test_keys_and_types_are_preserved(tmp_path, records, name, expected):
    assert_values(write_json(tmp_path, records), expected, "--column", name)


@pytest.mark.parametrize(("cell", "date_format"), [("15-01-24", "%d-%m-%y"), (20240115, "%Y%m%d")])
def test_date_format_applies(tmp_path, cell, date_format):
    path = write_json(tmp_path, [{"day": cell}])
    assert_values(path, to_seconds("2024-01-15"), "--date-format", date_format)


def test_labels_are_not_cast_to_dates(tmp_path):
    labels = ["10-01-1", "10-1-1", "10-1-2"]
    path = write_json(tmp_path, [{"x": 1, "part": label} for label in labels])
    assert get_row_labels(read_file(path, "--by", "part")) == labels


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ([{"x": 1}, {"x": "two"}], "row 2, contains 'two'"),
        ([{"x": 1}, {"x": True}], "row 2, contains 'true'"),
        ([{"x": 1}, {"x": "2024-01-31"}], "row 2, contains a date"),
        ([{"x": "01/02/2024"}], "ambiguous"),
        ({"a": RECORDS, "b": RECORDS}, "several arrays of records: 'a', 'b'"),
        ([], "is empty"),
    ],
)
def test_invalid_document(tmp_path, document, message):
    with pytest.raises(ValueError, match=message):
        read_file(write_json(tmp_path, document))
