"""SQL expressions that convert the column `text` to a number, or to NULL if it does not match."""

import re
from typing import NamedTuple

from .._utils.datetimes import TimeKind
from .cell_patterns import CURRENCY_CODE
from .database import quote_literal

WHITESPACE = " \t\n\u00a0\u202f\u3000"
CURRENCY_SYMBOLS = "$€£¥₹"
# Regular expressions and replacements that convert uncommon notations to common ones, in order.
NOTATION_REWRITES = {
    rf"^([-(]?){CURRENCY_CODE}[{WHITESPACE}]*": r"\1",
    rf"[{WHITESPACE}]*{CURRENCY_CODE}(\)?)$": r"\1",
    r"^(.*\d) ?-$": r"-\1",  # A trailing minus sign.
    r"(\d[.,])-$": r"\1",  # "12.-" is a whole amount.
    r"(\.\d*)[dD]([-+]\d+)$": r"\1e\2",  # Fortran's double-precision exponent.
}

NUMERIC_DATES = ["%d/%m/%{}", "%m/%d/%{}", "%d.%m.%{}", "%d-%m-%{}", "%m-%d-%{}", "%d-%b-%{}"]
DATE_PATTERNS = [
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y-%m"),
    *(pattern.format(year) for pattern in NUMERIC_DATES for year in "Yy"),
    *("%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y", "%b %d %Y", "%b %Y", "%B %Y"),
    "%d%b%Y",
    *("%y/%m/%d", "%y-%m-%d"),
]
TIME_PATTERNS = ["", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p"]
# Abbreviations that denote several zones, such as BST, CST and IST, are absent.
UTC_OFFSET_HOURS = {
    "Z": 0,
    "UTC": 0,
    "GMT": 0,
    "WET": 0,
    "WEST": 1,
    "CET": 1,
    "CEST": 2,
    "EET": 2,
    "EEST": 3,
    "EST": -5,
    "EDT": -4,
    "CDT": -5,
    "MST": -7,
    "MDT": -6,
    "PST": -8,
    "PDT": -7,
    "MSK": 3,
    "SGT": 8,
    "HKT": 8,
    "JST": 9,
    "KST": 9,
    "AEST": 10,
    "AEDT": 11,
}
# Groups: the end of the time of day, the abbreviation, and the offset's sign, hours and minutes.
ZONE_SUFFIX = (
    rf"(:\d\d(?:\.\d+)?(?: [AP]M)?) ?(?:({'|'.join(UTC_OFFSET_HOURS)})|"
    r"(?:UTC|GMT)?([-+])(\d\d?):?(\d\d)?)$"
)


class ValueFormat(NamedTuple):
    expression: str
    option: str = ""  # The command-line option that selects this format.
    time_kind: TimeKind | None = None
    date_pattern: str = ""


def build_trim_expression(column: str) -> str:
    # trim() with a character list is four times slower than the default, which removes only spaces.
    has_controls = f"contains({column}, chr(9)) OR contains({column}, chr(10))"
    trimmed = f"if({has_controls}, trim({column}, {quote_literal(WHITESPACE)}), trim({column}))"
    return f"coalesce({trimmed}, '')"


def build_cast_format(column: str) -> ValueFormat:
    """Return the fastest number format. DuckDB's cast alone would accept 1_5 and +-1."""
    is_invalid = f"contains({column}, '_') OR contains({column}, '+-')"
    return ValueFormat(f"if({is_invalid}, NULL, try_cast({column} AS DOUBLE))", "--decimal .")


def build_number_format(decimal: str, *, rewrites_notation: bool) -> ValueFormat:
    """Accept thousands separators, currency symbols, percentages and (1.50) for -1.50.

    `rewrites_notation` applies NOTATION_REWRITES first, which is slower.
    """
    separators = ("," if decimal == "." else ".") + " '\u2019\u00a0\u202f"
    grouped = rf"[1-9]\d{{0,2}}([{separators}]\d{{3}})+"
    if decimal == ".":
        grouped += r"|[1-9]\d?(,\d\d)+,\d{3}"  # Indian grouping.
    pattern = rf"[-+]?(({grouped})(\{decimal}\d*)?|\d*(\{decimal}\d*)?([eE][-+]?\d+)?)"
    text = "text"
    if rewrites_notation:
        for notation, replacement in NOTATION_REWRITES.items():
            text = f"regexp_replace({text}, '{notation}', '{replacement}')"
    stripped = (
        f"translate(rtrim({text}, '%'), {quote_literal(chr(0x2212) + CURRENCY_SYMBOLS)}, '-')"
    )
    stripped = (
        rf"regexp_replace(trim({stripped}, {quote_literal(WHITESPACE)}), '^\( *(.*?) *\)$', '-\1')"
    )
    digits = f"translate({stripped}, {quote_literal(decimal + separators)}, '.')"
    number = f"try_cast({digits} AS DOUBLE)"
    # An exponent gives the correctly rounded fraction; a division does not.
    fraction = f"coalesce(try_cast({digits} || 'e-2' AS DOUBLE), {number} / 100)"
    value = f"if(ends_with(text, '%') AND {number} <> 0, {fraction}, {number})"
    return ValueFormat(
        f"if(regexp_full_match({stripped}, {quote_literal(pattern)}), {value}, NULL)",
        f"--decimal {decimal}",
    )


def _subtract_utc_offset(seconds: str) -> str:
    """Convert the local-time expression `seconds` to UTC, by the zone suffix of `text`."""

    def extract_group(index: int) -> str:
        return f"nullif(regexp_extract(text, '{ZONE_SUFFIX}', {index}), '')"

    cases = " ".join(f"WHEN '{name}' THEN {hours}" for name, hours in UTC_OFFSET_HOURS.items())
    minutes = f"60 * {extract_group(4)}::INT + coalesce({extract_group(5)}::INT, 0)"
    signed_minutes = f"if({extract_group(3)} = '-', -1, 1) * ({minutes})"
    offset = f"coalesce(60 * CASE {extract_group(2)} {cases} END, {signed_minutes}, 0)"
    return f"{seconds} - 60 * {offset}"


def _build_date_format(pattern: str, has_zones: bool) -> ValueFormat:
    text = rf"regexp_replace(text, '{ZONE_SUFFIX}', '\1')" if has_zones else "text"
    # DuckDB would guess the meaning of an ambiguous abbreviation for %Z.
    local_pattern = re.sub(" ?(%?Z|%z|UTC|GMT)$", "", pattern) if has_zones else pattern
    patterns = [local_pattern + time for time in TIME_PATTERNS]
    if "%M" in pattern:
        patterns = [local_pattern]
    elif pattern == "%Y-%m-%d":
        patterns += [pattern + "T" + time.lstrip() for time in TIME_PATTERNS[1:4]]
    seconds = f"epoch(try_strptime({text}, [{', '.join(map(quote_literal, patterns))}]))"
    if "%Y" in pattern:  # %Y would parse 24 as the year 24.
        seconds = rf"if(regexp_matches({text}, '\d{{4}}'), {seconds}, NULL)"
    if has_zones:
        seconds = _subtract_utc_offset(seconds)
    return ValueFormat(seconds, f"--date-format '{pattern}'", "timestamps", pattern)


def build_date_formats(date_format: str | None, *, has_zones: bool) -> list[ValueFormat]:
    """Return the candidate formats. Those for `has_zones` are several times slower."""
    if date_format:
        return [_build_date_format(date_format, has_zones or date_format.endswith("%Z"))]
    return [_build_date_format(pattern, has_zones) for pattern in DATE_PATTERNS]


# Abbreviations are excluded from the cast, which reads BST as Bangladesh Standard Time.
ISO_PATTERN = r"\d{4}[-/][-/\d T:.+]+(Z| UTC| [A-Za-z]+/[\w/+-]+)?"
ISO_FORMAT = ValueFormat(
    f"if(regexp_full_match(text, '{ISO_PATTERN}'), epoch(try_cast(text AS TIMESTAMPTZ)), NULL)",
    time_kind="timestamps",
)
# In "-1 days +23:57:07", the sign applies only to the days.
DURATION_PATTERN = r"(-?\d+ days?,? \+?|-)?\d+:[0-5]\d:[0-5]\d(\.\d+)?|-?\d+ days?"
DURATION_FORMAT = ValueFormat(
    f"if(regexp_full_match(text, '{DURATION_PATTERN}'), "
    "epoch(try_cast(replace(replace(text, ',', ''), '+', '') AS INTERVAL)), NULL)",
    time_kind="durations",
)
