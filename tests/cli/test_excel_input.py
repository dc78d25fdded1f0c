"""Workbooks."""

import datetime
import re
import zipfile

import numpy as np
import openpyxl
import pytest

from cli_support import assert_values, get_row_labels, read_file, to_seconds


def write_workbook(directory, modify=lambda workbook: None, **sheets):
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    modify(workbook)
    workbook.save(directory / "table.xlsx")
    return directory / "table.xlsx"


def store_formula_values(path, values):
    """Return a copy of the workbook in which the formulas, in row order, have stored `values`."""
    elements, target_path = (f"<v>{value}</v>" for value in values), path.with_stem("saved")
    with zipfile.ZipFile(path) as source, zipfile.ZipFile(target_path, "w") as target:
        for name in source.namelist():
            text = source.read(name).decode()
            target.writestr(name, re.sub("<v ?/>|<v></v>", lambda _: next(elements), text))
    return target_path


def test_title_offset_total_and_footnote(tmp_path):
    rows = [["Sales"], [], ["shop", "x"], ["a", 1.234], [], ["b", 2], ["Total", 3.234], ["Note: a"]]
    path = write_workbook(tmp_path, Data=[[None, *row] for row in rows])
    assert assert_values(path, [1.234, 2]).notes == [
        "the header is on line 3",
        "skipped the footnote 'Note: a'",
        "skipped the row 'Total' below the data",
    ]
    assert_values(path, [1.234, 2, 3.234], "--keep-totals")


@pytest.mark.parametrize(
    ("cells", "expected", "options"),
    [
        ([1.5, "2.5", " 3 "], [1.5, 2.5, 3], []),
        ([1.234, "1.234"], [1.234, 1234], ["--decimal", ","]),
        ([1, "#DIV/0!", "#N/A", None, 2], [1, np.nan, np.nan, np.nan, 2], []),
        ([datetime.date(2024, 1, 31), "2024-02-01"], to_seconds("2024-01-31", "2024-02-01"), []),
        ([datetime.datetime(2024, 1, 31, 10, 5)], to_seconds("2024-01-31T10:05"), []),
        ([datetime.time(1), datetime.timedelta(hours=30)], [3600, 108_000], []),
        ([20240131], to_seconds("2024-01-31"), ["--date-format", "%Y%m%d"]),
    ],
)
def test_cell_types(tmp_path, cells, expected, options):
    path = write_workbook(tmp_path, Data=[["x"], *([cell] for cell in cells)])
    assert_values(path, expected, *options)


def test_percent_format_matches_percent_text(tmp_path):
    def set_percent_format(workbook):
        workbook["Data"]["A2"].number_format = "0%"

    path = write_workbook(tmp_path, set_percent_format, Data=[["x"], [0.125], ["12.5%"]])
    assert_values(path, [0.125, 0.125])


def test_formula_gives_its_stored_value_or_an_error(tmp_path):
    path = write_workbook(tmp_path, Data=[["x"], [1.5], ["=A2*2"]])
    with pytest.raises(ValueError, match=r"row 3, contains '=A2\*2', a formula with no stored"):
        read_file(path)
    assert_values(store_formula_values(path, [3]), [1.5, 3])


def test_placeholder_zeros_are_not_stored_values(tmp_path):
    path = write_workbook(tmp_path, Data=[["x"], [1.5], ["=A2*0"], ["=A2*2"]])
    with pytest.raises(ValueError, match=r"row 3, contains '=A2\*0', a formula with no stored"):
        read_file(store_formula_values(path, [0, 0]))
    assert_values(store_formula_values(path, [0, 3]), [1.5, 0, 3])


def test_computed_zeros_are_stored_values(tmp_path):
    def clear_recalculation_flag(workbook):
        workbook.calculation.fullCalcOnLoad = False

    path = write_workbook(tmp_path, clear_recalculation_flag, Data=[["x"], [1.5], ["=A2*0"]])
    assert_values(store_formula_values(path, [0]), [1.5, 0])


@pytest.mark.parametrize(
    ("formulas", "expected"),
    [
        ({"=AVERAGE(B2:B4)": 2, "=MAX($B$2:$B$4)": 3}, [1, 2, 3]),
        ({"=MAX(B$2:B4)+1": 4, "=MAX(B$2:B5)+1": 5}, [1, 2, 3, 4, 5]),
        ({"=SUM(Other!B2:B4)": 9, "=SUM(C2:C4)": 8}, [1, 2, 3, 9, 8]),
    ],
)
def test_formula_over_its_column_is_a_summary(tmp_path, formulas, expected):
    path = write_workbook(tmp_path, Data=[[None, cell] for cell in ["x", 1, 2, 3, *formulas]])
    assert_values(store_formula_values(path, formulas.values()), expected)


def test_merged_label_in_ods_applies_to_each_row(tmp_path):
    def format_text_cell(text, attributes=""):
        start_tag = f'<table:table-cell office:value-type="string" {attributes}>'
        return f"{start_tag}<text:p>{text}</text:p></table:table-cell>"

    covered_cell, empty_cell = "<table:covered-table-cell/>", "<table:table-cell/>"
    indent = '<table:table-cell table:number-columns-repeated="2"/>'
    label_cells = [format_text_cell("shop"), format_text_cell("a", 'table:number-rows-spanned="2"')]
    rows = "".join(
        f"<table:table-row>{indent}{label}{format_text_cell(value)}</table:table-row>"
        for label, value in zip([*label_cells, covered_cell, empty_cell], "x124", strict=True)
    )
    namespaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    with zipfile.ZipFile(path := tmp_path / "table.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {namespaces}><office:body><office:spreadsheet>"
            '<table:table table:name="Data"><table:table-row table:number-rows-repeated="3">'
            f"{empty_cell}</table:table-row>{rows}</table:table>"
            "</office:spreadsheet></office:body></office:document-content>",
        )
    assert get_row_labels(assert_values(path, [1, 2, 4], "--by", "shop")) == ["a", "a", ""]


def test_merged_label_applies_to_each_row(tmp_path):
    rows = [["shop", "x"], ["a", 1], [None, 2], [7, 3]]
    path = write_workbook(tmp_path, lambda book: book["Data"].merge_cells("A2:A3"), Data=rows)
    assert get_row_labels(read_file(path, "--by", "shop")) == ["a", "a", "7"]


def test_number_among_dates_is_located(tmp_path):
    path = write_workbook(tmp_path, Data=[["x"], [datetime.date(2024, 1, 31)], [45_000]])
    with pytest.raises(ValueError, match="row 3, contains a number, but earlier rows"):
        read_file(path)


def test_default_sheet_skips_empty_text_and_hidden_sheets(tmp_path):
    def hide_sheet(workbook):
        workbook["Hidden"].sheet_state = "hidden"

    sheets = {"Empty": [], "About": [["Text"]], "Hidden": [["x"], [1]], "Data": [["x"], [2]]}
    assert assert_values(write_workbook(tmp_path, hide_sheet, **sheets), [2]).notes == [
        "sheet 'Data'"
    ]


def test_several_sheets_with_data(tmp_path):
    path = write_workbook(tmp_path, **{"A": [["x"], [1]], "B": [["y"], [2]], "1": [["x"], [3]]})
    for options in ["--sheet", "b"], ["--sheet", "2"], ["--column", "y"]:
        assert_values(path, [2], *options)
    assert_values(path, [3], "--sheet", "1")
    with pytest.raises(ValueError, match="data in 2 sheets: pass --sheet with one of 'A', '1'"):
        read_file(path, "--column", "x")
    with pytest.raises(ValueError, match="no sheet '4'; its sheets are 'A', 'B', '1'"):
        read_file(path, "--sheet", "4")
