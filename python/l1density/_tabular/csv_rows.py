"""Split delimited text into rows in Python: for detection, rewriting and error locations."""

import functools
import re
from collections.abc import Iterator

from .cell_patterns import DECIMAL_FRACTION, is_missing, is_numeric
from .header import Row

WHITESPACE_DELIMITER = " "
QUOTED_CELL = r'"((?:[^"]++|"")*+)"'
# A date and its time of day are one cell.
WHITESPACE_CELL = re.compile(
    r'"([^"]*)"(?!\S)|((?:\d+[-/.]\w+[-/.]\d+ (?=\d+:\d))?[^ \t]+(?: [AP]M\b)?)'
)
# "#" as an abbreviation of "number".
NUMBER_SIGN = re.compile(r"# ?of\b", re.IGNORECASE)


@functools.cache
def _compile_cell_pattern(delimiter: str) -> re.Pattern[str]:
    separators = re.escape(delimiter) + r"\n"
    return re.compile(rf"(?: *{QUOTED_CELL} *|([^{separators}]*))([{separators}])")


def split_record(text: str, start: int, delimiter: str) -> tuple[list[str], int]:
    """Return the stripped cells of the record at offset `start`, and the offset of the next."""
    end = text.index("\n", start)
    line = text[start:end]
    if delimiter == WHITESPACE_DELIMITER:
        if "#" in line and '"' not in line:
            line = re.sub(r"(?<=\S)\s+# (?!of\b).*", "", line)
        if '"' in line or ":" in line:
            return [
                quoted or unquoted for quoted, unquoted in WHITESPACE_CELL.findall(line)
            ], end + 1
        return line.split() or [""], end + 1
    if '"' not in line:
        return [cell.strip() for cell in line.split(delimiter)], end + 1
    cells = []
    for match in _compile_cell_pattern(delimiter).finditer(text, start):
        cells.append((match[2] if match[1] is None else match[1].replace('""', '"')).strip())
        if match[3] == "\n":
            break
    return cells, match.end()


def split_line(line: str, delimiter: str) -> list[str]:
    return split_record(line + "\n", 0, delimiter)[0]


def is_comment(line: str, delimiter: str, column_count: int | None) -> bool:
    """Return whether `line` starts with a "#" that is not part of a cell.

    `column_count` is None before the header is known; "#name,value" is then not a comment.
    """
    if not (line := line.lstrip(" ")).startswith("#"):
        return False
    first, *others = split_line(line, delimiter)
    if NUMBER_SIGN.match(line) or is_missing(first):
        return False
    if first == "#" and others and delimiter != WHITESPACE_DELIMITER:
        return column_count is not None and len(others) + 1 != column_count
    if re.match(r"#(\s|#|$)", line) or DECIMAL_FRACTION.fullmatch(first[1:]):
        return True
    if column_count is None:
        return not others and not first[1:].isdigit()
    if first[1:].isdigit():
        return False
    has_values = any(is_numeric(cell) or is_missing(cell) for cell in others)
    return not (has_values and len(others) + 1 >= column_count)


def may_have_unclosed_quote(text: str, delimiter: str) -> bool:
    """Return whether the last quote that is not part of a pair could open a cell."""
    if text.count('"') % 2:
        return True
    offset = text.rfind('"')
    while offset > 0 and text[offset - 1] == '"':
        offset = text.rfind('"', 0, offset - 1)
    return offset >= 0 and text[offset - 1] in f"{delimiter}\n "


def find_line_offset(text: str, line_count: int) -> int:
    """Return the offset that follows the first `line_count` lines."""
    offset = 0
    while line_count and offset < len(text):
        offset, line_count = text.index("\n", offset) + 1, line_count - 1
    return offset


def iterate_rows(
    text: str,
    delimiter: str,
    skip_lines: int,
    column_count: int | None = None,
    comments: list[Row] | None = None,
) -> Iterator[Row]:
    """Yield the rows, and append the comment lines, without their "#", to `comments`.

    Blank rows are skipped, unless `column_count` is 1: then they are missing values.
    """
    offset, line_number = find_line_offset(text, skip_lines), skip_lines + 1
    while offset < len(text):
        line_end = text.index("\n", offset)
        line = text[offset:line_end]
        if "#" in line and is_comment(line, delimiter, column_count):
            if comments is not None:
                cells = split_line(line.lstrip("# "), delimiter)
                comments.append(Row(line_number, line_number, cells))
            offset, line_number = line_end + 1, line_number + 1
            continue
        cells, end = split_record(text, offset, delimiter)
        next_line = line_number + text.count("\n", offset, end)
        if column_count == 1 or any(cells):
            yield Row(line_number, next_line - 1, cells)
        offset, line_number = end, next_line
