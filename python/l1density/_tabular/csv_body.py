"""Reduce delimited text to the data rows, in a form that DuckDB reads as `iterate_rows` does."""

import itertools
import re
from pathlib import Path
from typing import NamedTuple

from .cell_patterns import is_missing, is_numeric
from .csv_dialect import Dialect
from .csv_rows import (
    QUOTED_CELL,
    WHITESPACE_DELIMITER,
    find_line_offset,
    is_comment,
    iterate_rows,
    split_line,
)
from .database import Database
from .footer import MAX_FOOTER_ROWS, is_footnote
from .header import SAMPLE_ROW_COUNT, Row
from .source import HEAD_SIZE, DecodedText

# DuckDB expands these in a path, and its escaping fails after a backslash.
GLOB_CHARACTER = re.compile(r"[*?\[\\]")
# The borders of a table in the output of the MySQL client, and the row count below it.
BOX_BORDER = re.compile(r"^\+[-=+]+\+$", re.MULTILINE)
BOX_FOOTER = re.compile(r"^\d+ rows? in set\b.*", re.MULTILINE)


class Body(NamedTuple):
    path: Path
    delimiter: str
    skip_lines: int
    comment_count: int
    footnotes: list[str]
    trailing_rows: list[list[str]]  # The last data rows.


def remove_box_borders(decoded: DecodedText) -> DecodedText:
    """Replace the borders of a boxed table with blank lines, which preserves line numbers."""
    border = BOX_BORDER.search(decoded.text, 0, HEAD_SIZE)
    if border is None or not decoded.text.startswith("\n|", border.end()):
        return decoded
    return decoded._replace(text=BOX_FOOTER.sub("", BOX_BORDER.sub("", decoded.text)), path=None)


def mark_commented_rows(decoded: DecodedText, dialect: Dialect) -> DecodedText:
    """Double the "#" of commented-out rows, so that `is_comment` recognizes them.

    The "#" is not part of the first cell if the rest of that cell resembles the first column.
    """
    text, delimiter, header = decoded.text, dialect.delimiter, dialect.header
    if len(header.names) < 2 or "#" not in text:
        return decoded
    rows = iterate_rows(text, delimiter, header.skip_lines, len(header.names))
    cells = [row.cells[0] for row in itertools.islice(rows, SAMPLE_ROW_COUNT)]
    labels = {cell for cell in cells if not (cell.startswith("#") or is_missing(cell))}
    is_numeric_column = bool(labels) and 2 * sum(map(is_numeric, labels)) > len(labels)

    def replace_match(match: re.Match[str]) -> str:
        cell = split_line(match[1], delimiter)[0]
        is_commented = cell in labels or (is_numeric_column and is_numeric(cell))
        return f"\n##{match[1]}" if is_commented else match[0]

    start = max(0, find_line_offset(text, header.skip_lines) - 1)
    body = re.sub(r"\n *#(?![\s#])(.*)", replace_match, text[start:])
    return decoded._replace(text=text[:start] + body, path=None)


def _split_footer(
    text: str, start: int, dialect: Dialect
) -> tuple[int, list[str], list[list[str]]]:
    """Return the end offset of the data, the footnotes, and the last data rows."""
    delimiter, column_count = dialect.delimiter, len(dialect.header.names)
    footnotes: list[str] = []
    rows: list[list[str]] = []
    data_end = offset = len(text)
    while offset > start and len(rows) + len(footnotes) < MAX_FOOTER_ROWS:
        line_end, offset = offset - 1, text.rfind("\n", 0, offset - 1) + 1
        line = text[offset:line_end]
        cells = split_line(line, delimiter)
        if is_comment(line, delimiter, column_count):
            continue
        # Spaces split a footnote into words, so it is tested as a whole.
        is_unsplit = delimiter == WHITESPACE_DELIMITER and len(cells) != column_count
        if any(cells) and (
            rows
            or not is_footnote([line.strip()] if is_unsplit else cells, column_count)
            or (line.count('"') % 2 and text.count('"', start, offset) % 2)  # Ends a quoted cell.
        ):
            if line.count('"') % 2:  # The line is only a part of a row.
                break
            rows.insert(0, cells)
        elif rows and column_count == 1:  # A missing value.
            rows.insert(0, cells)
        elif not rows:
            data_end = offset
            if any(cells):
                footnotes.insert(0, line.strip(f"{delimiter} "))
    return data_end, footnotes, rows


def _remove_comments_and_padding(body: str, dialect: Dialect) -> tuple[str, int]:
    """Remove comment lines and the spaces around quoted cells. Return the comment count too."""
    delimiter, comment_count = dialect.delimiter, 0

    def replace_match(match: re.Match[str]) -> str:
        nonlocal comment_count
        if match["line"] is None:
            return match["quoted"]
        if not is_comment(match["line"], delimiter, len(dialect.header.names)):
            return "\n" + re.sub(quoted_cell, r"\g<quoted>", match["line"])
        comment_count += 1
        return ""

    separators = re.escape(delimiter) + r"\n"
    quoted_cell = rf"(?<=[{separators}]) *(?P<quoted>{QUOTED_CELL}) *(?![^{separators}])"
    pattern = r"\n(?P<line> *#.*)" + (f"|{quoted_cell}" if '"' in body else "")
    return re.sub(pattern, replace_match, "\n" + body)[1:], comment_count


def _convert_whitespace(text: str, dialect: Dialect) -> tuple[str, int]:
    """Return the rows as tab-separated text, and the comment count."""
    header, comments = dialect.header, list[Row]()
    rows = iterate_rows(text, dialect.delimiter, header.skip_lines, len(header.names), comments)
    if '"' in text:
        lines = ("\t".join('"' + c.replace('"', '""') + '"' for c in row.cells) for row in rows)
    else:
        lines = ("\t".join(row.cells) for row in rows)
    return "".join(f"{line}\n" for line in lines), len(comments)


def prepare_body(decoded: DecodedText, dialect: Dialect, database: Database) -> Body:
    """Use the original file if DuckDB can read it unchanged; else write a temporary file."""
    text, path, delimiter = decoded.text, decoded.path, dialect.delimiter
    skip_lines, comment_count = dialect.header.skip_lines, 0
    start = find_line_offset(text, skip_lines)
    end, footnotes, trailing_rows = _split_footer(text, start, dialect)

    def contains(substring: str) -> bool:  # A search for one character is much faster.
        return text.find(substring[-1], start, end) >= 0 and text.find(substring, start, end) >= 0

    if delimiter == WHITESPACE_DELIMITER:
        body, comment_count = _convert_whitespace(text[:end], dialect)
        delimiter = "\t"
    elif contains("#") or contains('  "'):
        body, comment_count = _remove_comments_and_padding(text[start:end], dialect)
    elif (
        path
        and not GLOB_CHARACTER.search(path.as_posix())
        and end == len(text)
        # DuckDB does not count blank lines and quoted line breaks as `skip_lines` does.
        and all(line.strip() and line.count('"') % 2 == 0 for line in text[:start].split("\n")[:-1])
    ):
        return Body(path, delimiter, skip_lines, 0, footnotes, trailing_rows)
    else:
        body = text[start:end]
    return Body(database.write_rows(body), delimiter, 1, comment_count, footnotes, trailing_rows)
