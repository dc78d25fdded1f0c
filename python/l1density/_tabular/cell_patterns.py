"""Classify the text of single cells. These heuristics locate a table; they never parse values."""

import re
import unicodedata

SPREADSHEET_ERRORS = frozenset(
    {"#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#spill!", "#calc!"}
)
# Lowercase. "-" is excluded, because accounting formats display zero as "-".
MISSING_TOKENS = SPREADSHEET_ERRORS | {
    *("", "na", "n/a", "n.a.", "<na>", "#n/a", "#na", "#n/a n/a", "nat", "null", "(null)", "none"),
    *("nan", "-nan", "nan(ind)", "-nan(ind)", "1.#ind", "-1.#ind", "1.#qnan", "-1.#qnan"),
    *(".", "..", "?", "\\n", "missing"),
}
# Not all of ISO 4217, where codes such as ALL and TOP are also prefixes of identifiers.
CURRENCY_CODES = (
    *("AUD", "BRL", "CAD", "CHF", "CNY", "CZK", "DKK", "EUR", "GBP", "HKD", "HUF", "INR"),
    *("JPY", "KRW", "MXN", "NOK", "NZD", "PLN", "SEK", "SGD", "USD", "ZAR"),
)
CURRENCY_CODE = f"(?:{'|'.join(CURRENCY_CODES)})"
NUMERIC_PREFIX = re.compile(
    rf"([-(]?{CURRENCY_CODE})?[^\w#]{{0,3}}\d|[A-Za-z]{{3,9}}\.? (\d{{1,2}},? )?\d{{4}}"
)
DATE_PREFIX = re.compile(r"(\w+([-/. ])\w+,?\2\d{2,4}|\d\d?[A-Za-z]{3}\d{4})(\b|T)")
DECIMAL_FRACTION = re.compile(r"[-+]?\d*[.,]\d+([eE][-+]?\d+|%)?")


def normalize_name(name: str) -> str:
    """Return a key that ignores case, surrounding whitespace and Unicode normalization."""
    return unicodedata.normalize("NFKC", name).strip().casefold()


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in MISSING_TOKENS


def is_numeric(cell: str) -> bool:
    """Return whether `cell` starts like a number or a date."""
    return NUMERIC_PREFIX.match(cell) is not None


def matches_majority(pattern: re.Pattern[str], cells: list[str]) -> bool:
    """Return whether `pattern` matches more than half of the non-missing `cells`."""
    present = [cell.strip() for cell in cells if not is_missing(cell)]
    return 2 * sum(pattern.match(cell) is not None for cell in present) > len(present)
