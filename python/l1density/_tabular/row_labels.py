"""Classify the first and last rows of a table by how their labels differ from other rows."""

import re
from collections import Counter
from collections.abc import Callable
from enum import Enum, auto
from typing import NamedTuple

from .cell_patterns import DATE_PREFIX, is_missing, is_numeric

MAX_LABEL_COUNT = 3  # The number of text cells of a row that are examined.
MIN_PATTERN_LENGTH = 3  # The number of cells that establish the pattern of a column.
DIGIT = re.compile(r"\d")
# Shorter text among numbers is usually a code, such as the chromosome X.
WORD = re.compile(r"[^\W\d]{3}")


class LabelKind(Enum):
    RECORD = auto()  # A date, a repeated label or an identifier: the row is an observation.
    ABSENT = auto()  # The row contains only numbers.
    UNIQUE = auto()  # A name in a column of names.
    IRREGULAR = auto()  # A name or a blank among repeated labels or identifiers.
    TEXT_AMONG_NUMBERS = auto()
    TEXT_AMONG_DATES = auto()


class RowLabel(NamedTuple):
    text: str
    kind: LabelKind
    column: int = 0


def _is_interior_uniform(cells: list[str], predicate: Callable[[str], object]) -> bool:
    """Return whether most `cells` satisfy `predicate`, and the exceptions are at the two ends."""
    indices = [index for index, cell in enumerate(cells) if predicate(cell)]
    has_enough = len(indices) >= MIN_PATTERN_LENGTH and 2 * len(indices) > len(cells)
    return has_enough and indices[-1] - indices[0] + 1 == len(indices)


class ColumnProfile:
    """The pattern of a column, from `cells` that include its first and last rows."""

    def __init__(self, cells: list[str]) -> None:
        present = [cell.strip() for cell in cells if not is_missing(cell)]
        self.counts = Counter(present)
        self.is_filled = _is_interior_uniform(cells, str.strip)
        self.is_numeric = _is_interior_uniform(present, is_numeric)
        self.has_dates = self.is_numeric and _is_interior_uniform(present, DATE_PREFIX.match)
        self.has_identifiers = _is_interior_uniform(present, DIGIT.search)
        self.has_categories = _is_interior_uniform(present, lambda cell: self.counts[cell] > 1)


def classify_row(cells: list[str], get_profile: Callable[[int], ColumnProfile]) -> RowLabel:
    """Return the label of the row that has the stripped `cells`."""
    columns = [index for index, cell in enumerate(cells) if not is_missing(cell)]
    text_columns = [index for index in columns if not is_numeric(cells[index])]
    if any(is_numeric(cell) and DATE_PREFIX.match(cell) for cell in cells):
        return RowLabel("", LabelKind.RECORD)
    if not text_columns:
        is_irregular = len(cells) > 1 and not cells[0] and get_profile(0).is_filled
        return RowLabel("", LabelKind.IRREGULAR if is_irregular else LabelKind.ABSENT)
    for column in text_columns[:MAX_LABEL_COUNT]:
        text, profile = cells[column], get_profile(column)
        if profile.counts[text] > 1 or (profile.has_identifiers and DIGIT.search(text)):
            continue
        is_only_label = len(cells) > 1 and text_columns == columns[:1]
        if is_only_label and profile.has_dates:
            kind = LabelKind.TEXT_AMONG_DATES
        elif is_only_label and profile.is_numeric and WORD.search(text):
            kind = LabelKind.TEXT_AMONG_NUMBERS
        elif profile.has_identifiers or profile.has_categories:
            kind = LabelKind.IRREGULAR
        else:
            kind = LabelKind.UNIQUE
        return RowLabel(text, kind, column)
    return RowLabel("", LabelKind.RECORD)
