"""Codecs, which convert one type of object to and from the parts stored in a file."""

import dataclasses
import sys
from collections.abc import Callable
from typing import Any, NamedTuple


class Codec(NamedTuple):
    format_version: int  # The first version that has this codec.
    matches: Callable[[Any], bool]
    to_parts: Callable[[Any], Any]  # A list, or a dict with string keys.
    from_parts: Callable[[Any], Any]


def match_type(cls: Any) -> Callable[[Any], bool]:
    """Return a predicate for exactly `cls`. A subclass would be loaded as its base class."""
    return lambda item: type(item) is cls


def match_imported_type(module_name: str, class_name: str) -> Callable[[Any], bool]:
    """Like `match_type`, without importing the module: no instance exists before its import."""
    return lambda item: (
        type(item).__name__ == class_name
        and type(item) is getattr(sys.modules.get(module_name), class_name, None)
    )


def create_state_codec(format_version: int, cls: Any) -> Codec:
    """Create a codec for a class whose pickled state is a tuple, or a dict with string keys."""

    def get_state(item: Any) -> Any:
        state = item.__getstate__()
        return state if isinstance(state, dict) else list(state)

    def restore_state(parts: Any) -> Any:
        item = cls.__new__(cls)
        item.__setstate__(parts if isinstance(parts, dict) else tuple(parts))
        return item

    return Codec(format_version, match_type(cls), get_state, restore_state)


def create_field_codec(format_version: int, cls: Any) -> Codec:
    """Create a codec for a named tuple or a dataclass."""
    names = getattr(cls, "_fields", None) or [field.name for field in dataclasses.fields(cls)]
    return Codec(
        format_version,
        match_type(cls),
        lambda item: {name: getattr(item, name) for name in names},
        lambda parts: cls(**parts),
    )
