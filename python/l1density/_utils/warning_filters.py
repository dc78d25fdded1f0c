"""Thread-safe suppression of warnings."""

import re
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any


class _ThreadLocalPattern(threading.local):
    """A message pattern that matches nothing in threads that have not set `match`."""

    # A built-in method holds the GIL, so the filter list cannot change during a lookup.
    match: Callable[[str], object] = frozenset[str]().__contains__


@contextmanager
def ignore_warnings(message: str = "") -> Iterator[None]:
    """Ignore the calling thread's warnings whose text starts with the regex `message`.

    Without context-aware warnings, `warnings.catch_warnings` replaces the process-wide filter
    list, and concurrent uses restore it out of order.
    """
    if getattr(sys.flags, "context_aware_warnings", False):
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", message)
            yield
        return
    pattern = _ThreadLocalPattern()
    pattern.match = re.compile(message).match
    entry = ("ignore", pattern, Warning, None, 0)
    filters: Any = warnings.filters
    filters.insert(0, entry)
    try:
        yield
    finally:
        del pattern.match
        # Another thread's catch_warnings may have replaced the list with a copy.
        current_filters: Any = warnings.filters
        for filter_list in filters, current_filters:
            with suppress(ValueError):
                filter_list.remove(entry)
