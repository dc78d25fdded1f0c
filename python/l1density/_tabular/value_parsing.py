"""Parse a column of text cells. One format must match every cell, and give a unique result."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._utils.arrays import FloatArray
from .._utils.datetimes import format_position
from .._utils.formatting import format_count, format_value
from .._utils.optional_imports import import_optional
from .cell_patterns import CURRENCY_CODES, MISSING_TOKENS, SPREADSHEET_ERRORS
from .columns import NumericColumn
from .database import Database, quote_literal
from .options import ReadOptions
from .value_formats import (
    CURRENCY_SYMBOLS,
    DURATION_FORMAT,
    ISO_FORMAT,
    ZONE_SUFFIX,
    ValueFormat,
    build_cast_format,
    build_date_formats,
    build_number_format,
    build_trim_expression,
)

type Candidates = dict[ValueFormat, FloatArray]

# A column of two-digit years that starts in this year or later moves back by a century.
TWO_DIGIT_YEAR_PIVOT = 2050
# Evidence for a thousands separator: the number of distinct values below 1,000, and the ratio of
# the smallest value with a separator to the largest without one.
MIN_UNSEPARATED_COUNT = 3
MAX_SEPARATED_RATIO = 1.5


def _build_membership_test(tokens: frozenset[str] | set[str]) -> str:
    literals = ", ".join(map(quote_literal, sorted(tokens)))
    return f"length(text) <= {max(map(len, tokens))} AND lower(text) IN ({literals})"


def _may_have_thousands_separator(values: FloatArray) -> bool:
    """Return whether `values` could be a column like 850, 1.150 that was parsed as decimals."""
    magnitudes = np.abs(values)
    if not 100 <= np.nanmax(magnitudes) < 1000:
        return False
    is_integer = magnitudes == np.floor(magnitudes)
    fractional = magnitudes[~is_integer & ~np.isnan(magnitudes)]
    return bool(
        fractional.size
        and (fractional >= 1).all()
        and (fractional.round(3) == fractional).all()
        and magnitudes[is_integer].max(initial=0) > 10 * np.median(fractional)
    )


def _has_thousands_separator(as_decimals: FloatArray, as_thousands: FloatArray) -> bool:
    """Return whether the evidence for `as_thousands` is decisive. Both parse every cell."""
    if not _may_have_thousands_separator(as_decimals):
        return False
    magnitudes = np.abs(as_thousands)
    separated, unseparated = magnitudes[magnitudes >= 1000], magnitudes[magnitudes < 1000]
    return bool(
        # A writer that keeps the final zero of 1.150 would usually write 850 as 850.000.
        (separated % 10 == 0).any()
        and np.unique(unseparated).size >= MIN_UNSEPARATED_COUNT
        # The two ranges are adjacent as thousands, and far apart as decimals.
        and separated.min() <= MAX_SEPARATED_RATIO * unseparated.max()
        and np.median(unseparated) > 10 * np.median(separated) / 1000
    )


def _resolve_centuries(seconds: FloatArray) -> FloatArray:
    """Choose the centuries of two-digit years that minimize the range of the dates."""
    is_present = ~np.isnan(seconds)
    months = np.floor(seconds[is_present]).astype("datetime64[s]").astype("datetime64[M]")
    years = 1970 + months.astype(np.int64) // 12
    unique_years = np.unique(years)
    gaps = np.diff(unique_years, prepend=unique_years[-1] - 100)
    first_year = unique_years[gaps.argmax()]
    if gaps.argmax() == 0 and first_year < TWO_DIGIT_YEAR_PIVOT:
        return seconds
    earlier_months = months - np.timedelta64(100, "Y")
    shifts = months.astype("datetime64[s]") - earlier_months.astype("datetime64[s]")
    resolved = seconds.copy()
    resolved[is_present] -= shifts.astype(np.float64) * (years >= first_year)
    return resolved


class TextParser:
    """Parses the column `cell` of the relation `cells`, and records assumptions in `notes`."""

    def __init__(
        self, cells: Any, database: Database, options: ReadOptions, describe: Callable[[int], str]
    ) -> None:
        self._cells = cells.project(f"{build_trim_expression('cell')} AS text, cell")
        self._database, self._options, self._describe_cell = database, options, describe
        self._is_missing: NDArray[np.bool_] = np.zeros(0, bool)
        self.notes: list[str] = []

    def parse_column(self, *, is_decimal_comma_likely: bool) -> NumericColumn:
        options = self._options
        # Trimming takes several times as long as the cast, and most columns need none.
        values = self._evaluate_format(build_cast_format("cell"))
        self._is_missing = np.zeros(values.size, bool)
        if options.missing_tokens or not np.isfinite(values).all():
            self._find_missing_cells()
        if self._is_missing.all():
            return NumericColumn(np.full(values.size, np.nan))
        if options.date_format:
            return self._parse_times({})
        if options.decimal == "." or not (options.decimal or is_decimal_comma_likely):
            if not self._is_complete(values):
                values = self._evaluate_format(build_cast_format("text"))
            values[self._is_missing] = np.nan
            if self._is_complete(values) and (
                options.decimal or not _may_have_thousands_separator(values)
            ):
                return NumericColumn(values)
        return self._parse_numbers()

    def _find_missing_cells(self) -> None:
        tokens = MISSING_TOKENS | {token.strip().lower() for token in self._options.missing_tokens}
        is_error = f"starts_with(text, '#') AND {_build_membership_test(SPREADSHEET_ERRORS)}"
        kinds = self._evaluate(f"if({_build_membership_test(tokens)}, if({is_error}, 2, 1), 0)")
        self._is_missing = kinds > 0
        if error_count := int((kinds == 2).sum()):
            first_error = self._get_text(int(kinds.argmax()))
            self.notes.append(f"{format_count(error_count, 'error cell')} ({first_error}) omitted")

    def _parse_numbers(self) -> NumericColumn:
        candidates: Candidates = {}
        for rewrites_notation in False, True:
            formats = [
                build_number_format(decimal, rewrites_notation=rewrites_notation)
                for decimal in self._options.decimal or ".,"
            ]
            candidates |= self._evaluate_candidates(formats)
            if complete := self._select_complete(candidates):
                break
        else:
            return self._parse_times(candidates)
        if len(complete) == 2:
            smaller, larger = sorted(complete, key=lambda key: np.nansum(np.abs(complete[key])))
            if _has_thousands_separator(complete[smaller], complete[larger]):
                self.notes.append(f"'{smaller.option[-1]}' read as a thousands separator")
                del complete[smaller]
        values = complete[self._require_unique(complete)]
        self._check_units(values)
        return NumericColumn(values)

    def _parse_times(self, candidates: Candidates) -> NumericColumn:
        """`candidates` are the formats that already failed; they determine the error message."""
        self._database.connection.execute("SET TimeZone = 'UTC'")
        date_format = self._options.date_format
        if date_format and "%Z" in date_format[:-1]:  # DuckDB would guess ambiguous abbreviations.
            raise ValueError(f"%Z must be at the end of --date-format {date_format!r}")
        if not date_format:
            candidates |= self._evaluate_candidates([ISO_FORMAT, DURATION_FORMAT])
        if not (complete := self._select_complete(candidates)):
            has_zones = self._evaluate(f"regexp_matches(text, '{ZONE_SUFFIX}')").any()
            try:
                formats = build_date_formats(date_format, has_zones=has_zones)
                candidates |= self._evaluate_candidates(formats)
            except import_optional("duckdb", "cli").InvalidInputException as error:
                raise ValueError(f"--date-format {date_format!r} is invalid: {error}") from error
        if not (complete := self._select_complete(candidates)):
            raise self._create_parse_error(candidates)
        # Any day is also a valid two-digit year, so that order competes only with a smaller range.
        ranges = {key: np.nanmax(values) - np.nanmin(values) for key, values in complete.items()}
        first, *others = complete
        for key in others:
            if key.date_pattern.startswith("%y") and ranges[key] >= ranges[first]:
                del complete[key]
        values = complete[self._require_unique(complete)]
        if "%y" in first.date_pattern:
            values = _resolve_centuries(values)
            start, end = (
                format_position(limit(values), "timestamps")[:4] for limit in (np.nanmin, np.nanmax)
            )
            self.notes.append(f"two-digit years read as {start} to {end}")
        return NumericColumn(values, first.time_kind)

    def _evaluate(self, expression: str) -> Any:
        return self._cells.project(f"{expression} AS x").fetchnumpy()["x"]

    def _evaluate_format(self, value_format: ValueFormat) -> FloatArray:
        values = self._evaluate(f"coalesce(({value_format.expression})::DOUBLE, 'nan'::DOUBLE)")
        return np.require(values, np.float64, "W")

    def _evaluate_candidates(self, formats: list[ValueFormat]) -> Candidates:
        """Evaluate the `formats` that match the first non-missing cell."""
        first_cell = self._cells.limit(1, int(self._is_missing.argmin()))
        [results] = first_cell.project(", ".join(each.expression for each in formats)).fetchall()
        return {
            value_format: np.where(self._is_missing, np.nan, self._evaluate_format(value_format))
            for value_format, result in zip(formats, results, strict=True)
            if result is not None
        }

    def _is_complete(self, values: FloatArray) -> bool:
        return bool((np.isfinite(values) | self._is_missing).all())

    def _select_complete(self, candidates: Candidates) -> Candidates:
        return {key: values for key, values in candidates.items() if self._is_complete(values)}

    def _require_unique(self, complete: Candidates) -> ValueFormat:
        """Return the first format, or raise if another one gives different values."""
        first, *others = complete
        for other in others:
            if (is_different := (complete[other] != complete[first]) & ~self._is_missing).any():
                raise self._create_cell_error(
                    int(is_different.argmax()),
                    f"which is ambiguous: pass {first.option} or {other.option}",
                )
        return first

    def _check_units(self, values: FloatArray) -> None:
        """Raise if the column mixes currencies, or percentages and other nonzero numbers."""
        units = ["%", *CURRENCY_SYMBOLS, *CURRENCY_CODES]
        pattern = "|".join([f"[%{CURRENCY_SYMBOLS}]", *CURRENCY_CODES])
        # The 1-based index in `units`, or 0.
        symbols = self._evaluate(
            f"coalesce(list_position({units}, regexp_extract(text, '{pattern}')), 0)"
        )
        is_percentage = symbols == 1
        if is_percentage.any():
            rows = np.flatnonzero(np.abs(values) > 0)
            if (is_other := is_percentage[rows] != is_percentage[rows[:1]]).any():
                problem = "but the column mixes percentages and other numbers"
                raise self._create_cell_error(int(rows[is_other.argmax()]), problem)
            self.notes.append("percentages read as fractions (50% is 0.5)")
            return
        rows = np.flatnonzero(symbols > 0)
        if (is_other := symbols[rows] != symbols[rows[:1]]).any():
            raise self._create_cell_error(int(rows[is_other.argmax()]), "in a second currency")

    def _get_text(self, row: int) -> str:
        return str(self._cells.limit(1, row).fetchall()[0][0])

    def _create_cell_error(self, row: int, problem: str) -> ValueError:
        return ValueError(
            f"{self._describe_cell(row)} contains {format_value(self._get_text(row))}, {problem}"
        )

    def _create_parse_error(self, candidates: Candidates) -> ValueError:
        """Report the first invalid cell of the format that parsed the longest prefix."""
        row = max(
            (int((np.isfinite(each) | self._is_missing).argmin()) for each in candidates.values()),
            default=int(self._is_missing.argmin()),
        )
        text = self._get_text(row)
        if zone := re.search(r":\d\d(\.\d+)?( [AP]M)? ?([A-Z]{3,5})$", text):
            problem = f"and the time zone {zone[3]} is ambiguous or unknown: use a UTC offset"
            if not re.search(ZONE_SUFFIX, text):
                return self._create_cell_error(row, problem)
        if text.startswith("="):
            problem = "a formula with no stored value: recalculate and save the file"
            return self._create_cell_error(row, problem)
        if self._options.date_format:
            expected = f"a date in the format {self._options.date_format!r}"
        elif candidates:
            is_date = all(value_format.time_kind for value_format in candidates)
            expected = f"a {'date' if is_date else 'finite number'} in the format of earlier rows"
        else:
            expected = "a finite number or a date"
        hint = f"; if it marks a missing value, pass --missing={text!r}"
        is_token = len(text) < 20 and not any(map(str.isdigit, text))
        return self._create_cell_error(row, f"which is not {expected}{hint * is_token}")
