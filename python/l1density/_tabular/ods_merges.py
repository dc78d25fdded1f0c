"""Find the vertically merged cells of an ODS file. Calamine does not report them."""

import re
import zipfile
from xml.etree import ElementTree

from .source import Source

type CellRange = tuple[tuple[int, int], tuple[int, int]]  # The first and last (row, column).

TABLE_NAMESPACE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
MULTIPLE_ROW_SPAN = re.compile(rb"number-rows-spanned=.(?![01]\D)")


def _get_count(element: ElementTree.Element, attribute: str) -> int:
    return int(element.get(f"{TABLE_NAMESPACE}number-{attribute}", "1"))


def find_merged_ranges(source: Source, sheet_name: str) -> list[CellRange]:
    """Return the first column of each merged range that has several rows. Indices are 0-based."""
    with source.open_binary() as file, zipfile.ZipFile(file) as archive:
        content = archive.read("content.xml") if "content.xml" in archive.namelist() else b""
    if not MULTIPLE_ROW_SPAN.search(content):
        return []
    row_elements = (
        row_element
        for table in ElementTree.fromstring(content).iter(f"{TABLE_NAMESPACE}table")
        if table.get(f"{TABLE_NAMESPACE}name") == sheet_name
        for row_element in table.iter(f"{TABLE_NAMESPACE}table-row")
    )
    ranges: list[CellRange] = []
    row = 0
    for row_element in row_elements:
        column = 0
        for cell in row_element:
            if (row_count := _get_count(cell, "rows-spanned")) > 1:
                ranges.append(((row, column), (row + row_count - 1, column)))
            column += _get_count(cell, "columns-repeated")
        row += _get_count(row_element, "rows-repeated")
    return ranges
