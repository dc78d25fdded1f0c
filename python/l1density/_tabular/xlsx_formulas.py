"""Read the formulas of an XLSX file. Calamine returns only their stored values."""

import bisect
import html
import re
import zipfile
from collections import defaultdict
from typing import NamedTuple
from xml.etree import ElementTree

from .source import Source

FORMULA = re.compile(
    rb"<f\b(?P<attributes>[^>]*?)(?:/>|>(?P<text>[^<]*)</f>)(?:<v ?/>|<v>(?P<value>[^<]*)</v>)?</c>"
)
CELL_TAG = re.compile(rb'<c r="([A-Z]+)(\d+)"(?![^>]*t="str")')
RECALCULATION_FLAG = re.compile(rb'fullCalcOnLoad="(1|true)"')
FUNCTION_CALL = re.compile(r"=[\w.]+\(")
COLUMN_RANGE = re.compile(r"(?<![\w!$])\$?([A-Z]+)\$?(\d+):\$?\1\$?(\d+)")
SHARED_RANGE = re.compile(rb'\bref="[A-Z]+(\d+):([A-Z]+)(\d+)"')


class Formula(NamedTuple):
    row: int  # Indices are 0-based.
    column: int
    text: str  # Only "=" in a cell that shares the formula of another.
    is_evaluated: bool
    # The last cell that shares this formula.
    last_row: int
    last_column: int


def _parse_column_letters(letters: str) -> int:
    digits = enumerate(reversed(letters.encode()))
    return int(sum((letter - ord("A") + 1) * 26**power for power, letter in digits)) - 1


def _read_worksheet(archive: zipfile.ZipFile, sheet_name: str) -> bytes:
    workbook = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    [identifier] = (
        value
        for sheet in workbook.iterfind(".//{*}sheet")
        for key, value in sheet.items()
        if sheet.get("name") == sheet_name and key.endswith("}id")
    )
    relationships = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    [target] = (item.attrib["Target"] for item in relationships if item.get("Id") == identifier)
    return archive.read(target[1:] if target.startswith("/") else f"xl/{target}")


def read_formulas(source: Source, sheet_name: str) -> list[Formula]:
    """Return the formulas whose result is not text. Other workbook formats give an empty list."""
    with source.open_binary() as file:
        if not zipfile.is_zipfile(file):
            return []
        with zipfile.ZipFile(file) as archive:
            if "xl/workbook.xml" not in archive.namelist():
                return []
            content = _read_worksheet(archive, sheet_name)
            needs_recalculation = RECALCULATION_FLAG.search(archive.read("xl/workbook.xml"))
    formulas: list[Formula] = []
    evaluated_columns: set[int] = set()
    for match in FORMULA.finditer(content):
        if not (cell := CELL_TAG.match(content, content.rfind(b"<c ", 0, match.start()))):
            continue
        row, column = int(cell[2]) - 1, _parse_column_letters(cell[1].decode())
        last_row, last_column = row, column
        if shared := SHARED_RANGE.search(match["attributes"]):
            last_row, last_column = int(shared[3]) - 1, _parse_column_letters(shared[2].decode())
        text = "=" + html.unescape((match["text"] or b"").decode())
        formulas.append(Formula(row, column, text, bool(match["value"]), last_row, last_column))
        if match["value"] and match["value"] != b"0":
            evaluated_columns.add(column)
    if not needs_recalculation:
        return formulas
    # XlsxWriter requests a recalculation, and stores 0 unless its caller supplies the values.
    return [
        each if each.column in evaluated_columns else each._replace(is_evaluated=False)
        for each in formulas
    ]


def find_aggregate_rows(formulas: list[Formula], column: int) -> list[int]:
    """Return the rows in which `column` is a function of a range of other rows of that column."""
    ranges: defaultdict[int, list[range]] = defaultdict(list)
    for formula in formulas:
        is_in_column = formula.column <= column <= formula.last_column
        if is_in_column and formula.row == formula.last_row and FUNCTION_CALL.match(formula.text):
            for letters, first, last in COLUMN_RANGE.findall(formula.text):
                if _parse_column_letters(letters) == formula.column and int(first) < int(last):
                    ranges[formula.row].append(range(int(first) - 1, int(last)))
    # Formulas that depend on each other are a recurrence, such as a running maximum.
    rows = sorted(ranges)
    dependent_rows: set[int] = set()
    for row in rows:
        for referenced in ranges[row]:
            index = bisect.bisect_left(rows, referenced.stop) - 1
            if index >= 0 and rows[index] in referenced:
                dependent_rows |= {row, rows[index]}
    return [row for row in rows if row not in dependent_rows]
