"""Text formatting for summaries and error messages."""

import itertools
import re
import reprlib
import textwrap
from collections.abc import Hashable, Iterable

MAX_LISTED_ITEMS = 6
CONTROL_CHARACTERS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def format_value(value: object) -> str:
    """Return a short, single-line representation of `value`."""
    text = reprlib.repr(value)
    return f"a {type(value).__name__}" if "\n" in text else text


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_list(texts: Iterable[str], count: int) -> str:
    """Join the first `MAX_LISTED_ITEMS` of `count` texts, and state how many are omitted."""
    listed_texts = itertools.islice(texts, MAX_LISTED_ITEMS)
    return ", ".join(listed_texts) + (
        f", and {count - MAX_LISTED_ITEMS:,} more" if count > MAX_LISTED_ITEMS else ""
    )


def format_label(label: Hashable, width: int | None = None) -> str:
    """Format `label` on one line, escaping control characters and eliding it to `width`."""
    text = ", ".join(map(str, label)) if isinstance(label, tuple) else str(label)
    if type(label).__name__ in ("Timestamp", "datetime", "datetime64"):
        text = re.sub(r"[ T]00:00(:00(\.0+)?)?$", "", text)
    text = CONTROL_CHARACTERS.sub(lambda match: ascii(match[0])[1:-1], text) or "(blank)"
    if width is None or len(text) <= width:
        return text
    return f"{text[: width // 2]}…{text[-((width - 1) // 2) :]}"


def format_report(rows: dict[str, str]) -> str:
    """Format `rows` as two columns: the labels, and the wrapped texts."""
    wrap = textwrap.TextWrapper(80, break_long_words=False, break_on_hyphens=False).wrap
    return "\n".join(
        f"{label:<14}"
        + f"\n{'':<14}".join(line for part in text.splitlines() for line in wrap(part))
        for label, text in rows.items()
    )


def describe_observations(used_count: int, omitted_count: int) -> str:
    return f"{used_count:,}" + (
        f", and {omitted_count:,} missing or infinite left out" if omitted_count else ""
    )


def describe_units(time_kind: str | None) -> dict[str, str]:
    origin = " since 1970-01-01, UTC" * (time_kind == "timestamps")
    return {"Units": f"{time_kind}, as seconds{origin}"} if time_kind else {}
