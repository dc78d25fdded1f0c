"""Sample data and wrappers for the tests of the command line."""

import contextlib
import io
import json
from pathlib import Path

import numpy as np

from l1density._cli import main
from l1density._cli.arguments import parse_arguments
from l1density._cli.inputs import read_inputs

FAITHFUL_PATH = Path(__file__).parents[2] / "examples/faithful.csv"
FAITHFUL_TEXT = FAITHFUL_PATH.read_text()
ERUPTIONS, WAITING = np.loadtxt(FAITHFUL_PATH, delimiter=",", skiprows=1).T


def to_seconds(*dates):
    return (np.array(dates, "datetime64[ms]") - np.datetime64(0, "s")) / np.timedelta64(1, "s")


def write_file(directory, content, name="table.csv"):
    (directory / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return directory / name


def read_file(path, *options):
    command = "compare" if "--by" in options else "estimate"
    return read_inputs(parse_arguments([command, str(path), *options]))


def assert_values(path, expected, *options):
    """Assert the values that are read from `path`, and return the `Inputs`."""
    inputs = read_file(path, *options)
    assert inputs.values.shape == np.shape(expected)
    np.testing.assert_array_equal(inputs.values, expected)
    return inputs


def get_row_labels(inputs):
    [(labels, codes)] = inputs.group_columns.values()
    return [labels[code] for code in codes]


def capture_output(arguments, expected_status):
    stdout, stderr = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(stdout), contextlib.redirect_stderr(stderr):
        status = main(list(map(str, arguments)))
    assert status == expected_status, stderr.getvalue()
    return stdout.getvalue(), stderr.getvalue()


def get_text_report(*arguments):
    return capture_output(arguments, 0)[0]


def get_json_report(*arguments):
    return json.loads(get_text_report(*arguments, "--json"))


def get_error_message(*arguments):
    return capture_output(arguments, 1)[1]
