"""Recognize footnotes below the data."""

import re

from .cell_patterns import is_missing, is_numeric

MAX_FOOTER_ROWS = 20
FOOTNOTE_PREFIX = re.compile(r"[*†]+ ?\w|(\w+ )?(sources?|notes?|quelle):", re.IGNORECASE)


def is_footnote(cells: list[str], column_count: int) -> bool:
    """Return whether the stripped `cells` of a trailing row are text rather than a record."""
    first, *others = cells
    if not first or is_numeric(first):
        return False
    # In a single column, a few words are more likely an invalid value.
    is_prose = ": " in first or first.endswith(":") or (first.count(" ") > 1 and column_count > 1)
    has_prefix = FOOTNOTE_PREFIX.match(first) is not None
    if not any(others):
        return is_prose or has_prefix or len(cells) == 1 < column_count
    # The delimiter occurs in the text.
    has_values = any(is_numeric(cell) or is_missing(cell) for cell in others if cell)
    if len(cells) != column_count:
        return has_prefix or (is_prose and not has_values)
    return has_prefix and not has_values
