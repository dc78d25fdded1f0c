"""Numbers, dates and missing values in text cells."""

import numpy as np
import pytest

from cli_support import assert_values, read_file, to_seconds, write_file
from l1density._tabular.open_table import open_table
from l1density._tabular.options import ReadOptions


def write_column(directory, cells, delimiter="\t"):
    return write_file(directory, "".join(f"a{delimiter}{cell}\n" for cell in ["x", *cells]))


@pytest.mark.parametrize(
    ("cells", "expected", "options"),
    [
        (["1,234.5", "\u22127"], [1234.5, -7], []),
        (["1.234,5", "2\u00a0000"], [1234.5, 2000], []),
        (["12,34,567.5"], [1234567.5], []),
        (["\u00a01.5\u3000", "2", " NA"], [1.5, 2, np.nan], []),
        (["1.234"], [1.234], []),
        (["1.234"], [1234], ["--decimal", ","]),
        (["420", "615", "850", "1.150", "2.675"], [420, 615, 850, 1150, 2675], []),
        (["420", "615", "850", "1,150", "2,675"], [420, 615, 850, 1150, 2675], []),
        (["CHF 6\u2019543.00", "-CHF 5", "CHF 12.-"], [6543, -5, 12], []),
        (["6.543,00-", "1,50 EUR"], [-6543, 1.5], []),
        (["6.543D+01", "-0.5d-02"], [65.43, -0.005], []),
        (["850", "1.150"], [850, 1.15], ["--decimal", "."]),
        (["850", "1.15", "2.675"], [850, 1.15, 2.675], []),
        (["$12.50", "-$1,000.00", "($3.25)"], [12.5, -1000, -3.25], []),
        (["1.1%", "50 %", "0", "-1e1%"], [0.011, 0.5, 0, -0.1], []),
        (["12,5 %"], [0.125], []),
        (["1", "<NA>", "-nan", ".", "\\N", "NULL", "#DIV/0!"], [1, *[np.nan] * 6], []),
        (["1", "-999.0", "n.d."], [1, np.nan, np.nan], ["--missing", "-999", "--missing", "N.D."]),
    ],
)
def test_numbers(tmp_path, cells, expected, options):
    assert_values(write_column(tmp_path, cells), expected, "--column", "x", *options)


@pytest.mark.parametrize(
    ("cells", "expected", "options"),
    [
        (["2024-01-31", "2024-01-31T01:00:00+01:00"], ["2024-01-31"] * 2, []),
        (["31/01/2024", "01/02/2024"], ["2024-01-31", "2024-02-01"], []),
        (["31/01/24", "01/02/24"], ["2024-01-31", "2024-02-01"], []),
        (["1/31/24 1:00 PM"], ["2024-01-31T13:00"], []),
        (["31.01.2024"], ["2024-01-31"], []),
        (["18apr2024", "01may2024 10:05:00"], ["2024-04-18", "2024-05-01T10:05"], []),
        (["Jan 31, 2024"], ["2024-01-31"], []),
        (["2024-01", "2024-02"], ["2024-01-01", "2024-02-01"], []),
        (["01/02/2024"], ["2024-02-01"], ["--date-format", "%d/%m/%Y"]),
        (["20240131", "NA"], ["2024-01-31", "NaT"], ["--date-format", "%Y%m%d"]),
        (["20240131T1005Z"], ["2024-01-31T10:05"], ["--date-format", "%Y%m%dT%H%MZ"]),
        (["2024-01-31T10:05Z"], ["2024-01-31T10:05"], ["--date-format", "%Y-%m-%dT%H:%MZ"]),
        (["45322.25"], ["2024-01-31T06:00"], ["--date-format", "excel"]),
        (["2024-07-01 10:05:00 +0200"], ["2024-07-01T08:05"], []),
        (["2024-07-01 10:05:00 PM"], ["2024-07-01T22:05"], []),
        (["31/07/2024 10:05 -03:30"], ["2024-07-31T13:35"], []),
        (["2024-07-01 10:05 PST", "2024-07-01 20:05 CEST"], ["2024-07-01T18:05"] * 2, []),
        (["2024-07-01 10:05:00 Europe/London"], ["2024-07-01T09:05"], []),
        (["010724 10:05 +0200"], ["2024-07-01T08:05"], ["--date-format", "%d%m%y %H:%M %z"]),
        (["25/01/50", "25/01/68", "25/01/79"], ["1950-01-25", "1968-01-25", "1979-01-25"], []),
        (["25/01/55", "25/01/99", "25/01/05"], ["1955-01-25", "1999-01-25", "2005-01-25"], []),
    ],
)
def test_dates(tmp_path, cells, expected, options):
    path = write_column(tmp_path, cells)
    inputs = assert_values(path, to_seconds(*expected), "--column", "x", *options)
    assert inputs.time_kind == "timestamps"


@pytest.mark.parametrize("cell", ["2024-01-31 10:00", "31 Jan 2024 10:00"])
def test_single_date_column_is_not_split_at_spaces(tmp_path, cell):
    path = write_file(tmp_path, f"start time\n{cell}\n{cell}\n")
    assert_values(path, to_seconds("2024-01-31T10:00").repeat(2))


def test_possible_serial_dates_are_reported(tmp_path):
    [note] = assert_values(write_file(tmp_path, "date\n45322\n"), [45_322]).notes
    assert "--date-format excel" in note


def test_durations(tmp_path):
    path = write_column(tmp_path, ["0 days 00:00:01.5", "26:03:04", "1 day, 0:00:00"])
    assert assert_values(path, [1.5, 93_784, 86_400]).time_kind == "durations"


def test_negative_durations(tmp_path):
    content = 'x\n-1 days +23:57:07\n"-1 day, 23:59:59.5"\n-0:02:53\n-2 days\n'
    assert_values(write_file(tmp_path, content), [-173, -0.5, -173, -172_800])


@pytest.mark.parametrize(
    ("cells", "note"),
    [
        (["420", "615", "850", "1.150"], "'.' read as a thousands separator"),
        (["5%"], "percentages read as fractions"),
        (["25/01/50", "25/01/79"], "two-digit years read as 1950 to 1979"),
        (["1", "#REF!"], "1 error cell (#REF!) omitted"),
    ],
)
def test_assumption_is_reported(tmp_path, cells, note):
    [actual] = read_file(write_column(tmp_path, cells)).notes
    assert note in actual


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["5", "1,234"], "line 3, contains '1,234'.*--decimal . or --decimal ,"),
        (["850", "1.234"], "line 3, contains '1.234', which is ambiguous"),
        (["01/01/2024", "01/02/2024"], "line 3, .*--date-format '%d/%m/%Y' or"),
        (["24/01/01", "24/01/28"], "ambiguous.*%y/%m/%d"),
        (["31/01/2024", "01/31/2024"], "line 3, .*not a date in the format of earlier rows"),
        (["2024-07-01 10:00:00 BST"], "line 2, .*time zone BST is ambiguous"),
        (["1.5", "", "2,5"], "line 4, contains '2,5'"),
        (["850", "1.150", "2.375", "120"], "line 3, contains '1.150', which is ambiguous"),
        (["2", "7", "850", "1.150", "2.375"], "line 5, contains '1.150', which is ambiguous"),
        (["110", "120", "130", "4.150"], "line 5, contains '4.150', which is ambiguous"),
        (["CHF 1", "EUR 2"], "line 3, .*second currency"),
        (["-5-"], "line 2, contains '-5-'"),
        (["$1", "€2"], "line 3, .*second currency"),
        (["1", "12%"], "line 3, contains '12%'.*mixes percentages"),
        (["1", "two"], "line 3, contains 'two'.*--missing='two'"),
        (["1", "inf"], "line 3, contains 'inf'"),
        (["1_5"], "line 2, contains '1_5'"),
        (["+-1"], r"line 2, contains '\+-1'"),
    ],
)
def test_invalid_or_ambiguous_cell(tmp_path, cells, message):
    with pytest.raises(ValueError, match=message):
        read_file(write_column(tmp_path, cells), "--column", "x")


@pytest.mark.parametrize("content", ["a;x\nb;1.234\n", "a\tx\n1,5\t1.234\n"])
def test_period_is_ambiguous_where_decimal_commas_are_likely(tmp_path, content):
    path = write_file(tmp_path, content)
    assert_values(path, [1.234], "--column", "x", "--decimal", ".")
    with pytest.raises(ValueError, match=r"line 2, contains '1.234', which is ambiguous"):
        read_file(path, "--column", "x")


def test_error_line_counts_titles_blank_lines_and_multiline_cells(tmp_path):
    with pytest.raises(ValueError, match="line 7, contains '12 kg'"):
        read_file(write_file(tmp_path, 'Title\n\na,x\n"b\nc",1\n\nd,12 kg\ne,1\nf,1\n'))


def test_negative_weight_is_located(tmp_path):
    with pytest.raises(ValueError, match="line 4, contains -1, which is negative"):
        read_file(write_file(tmp_path, "x,w\n1,1\n\n2,-1\n3,1\n"), "--weights", "w")


def test_date_format_does_not_apply_to_counts(tmp_path):
    path = write_file(tmp_path, "day,n\n20240131,7\n")
    inputs = read_file(path, "--date-format", "%Y%m%d", "--counts", "n")
    assert inputs.weight_options["counts"].tolist() == [7]


def test_several_columns_have_independent_formats(tmp_path):
    path = write_file(tmp_path, "a;b;c\n1,5;1970-01-02;y\n2;1970-01-03;x\n")
    with open_table(str(path), ReadOptions()) as table:
        columns = table.read_columns([0, 1], labels=[2])
    actual = [(values.tolist(), time_kind) for values, time_kind in columns.values]
    assert actual == [([1.5, 2], None), ([86_400, 172_800], "timestamps")]
    assert (columns.labels[0].labels, columns.labels[0].codes.tolist()) == (["x", "y"], [1, 0])
