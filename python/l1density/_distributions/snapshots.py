"""Snapshots of candidates, which later writes by the caller do not affect."""

import copy
import io
import numbers
import pickle
import types
from collections.abc import Callable
from typing import Any

import numpy as np

from .density import Density
from .histogram_nd import HistogramND
from .random_variables import is_scalar_random_variable, repair_random_variables
from .scipy_generators import get_settings, is_builtin_frozen

IMMUTABLE_TYPES = Density, HistogramND
NUMBER_TYPES = float, int, numbers.Number  # The concrete types are faster to test.
LEAF_TYPES = frozenset([str, int, float, bool, type(None), bytes, tuple, list, dict, np.ndarray])


class Snapshot:
    """The state of `original` at one time. A row keeps no original, and is always copied."""

    __slots__ = ("create_copy", "is_unchanged", "original")

    def __init__(
        self, original: Any, is_unchanged: Callable[[], bool] | None, create_copy: Callable[[], Any]
    ) -> None:
        self.original, self.is_unchanged, self.create_copy = original, is_unchanged, create_copy


def take_snapshot(item: Any) -> Any:
    """Return a `Snapshot`, or `item` itself if it is immutable or does not support pickling."""
    if isinstance(item, IMMUTABLE_TYPES):
        return item
    is_row = type(item) in (list, tuple) and item and isinstance(item[0], NUMBER_TYPES)
    if is_row and type(item) is tuple:
        return item
    if is_row or isinstance(item, np.ndarray) or hasattr(item, "tocsr"):
        return Snapshot(None, None, item.copy().copy)
    if is_scalar_random_variable(item):
        return item
    if _is_scalar_frozen(item):
        return _take_frozen_snapshot(item)
    if (state := _serialize(item)) is None:
        return item
    return Snapshot(item, lambda: _has_state(item, state), lambda: _deserialize(*state))


def read_snapshot(snapshot: Any) -> Any:
    """Return the original object if it is unchanged, and otherwise a copy of its earlier state."""
    if type(snapshot) is not Snapshot:
        return snapshot
    if snapshot.is_unchanged and snapshot.is_unchanged():
        return snapshot.original
    return snapshot.create_copy()


def copy_snapshot(snapshot: Any) -> Any:
    """Return an object with the state of `snapshot`, to which the caller has no reference."""
    return snapshot.create_copy() if type(snapshot) is Snapshot else snapshot


def _is_scalar_frozen(item: Any) -> bool:
    return (
        is_builtin_frozen(item)
        and not get_settings(item.dist)
        and all(map(np.isscalar, (*item.args, *item.kwds.values())))
    )


def _take_frozen_snapshot(frozen: Any) -> Snapshot:
    """Record only the arguments, which are all of the state and are fast to compare."""
    args, kwds = frozen.args, dict(frozen.kwds)

    def is_unchanged() -> bool:
        return frozen.args is args and _are_identical(
            [*frozen.kwds, *frozen.kwds.values()], [*kwds, *kwds.values()]
        )

    def create_copy() -> Any:
        copied = copy.copy(frozen)
        copied.args, copied.kwds = args, dict(kwds)
        return copied

    return Snapshot(frozen, is_unchanged, create_copy)


def _are_identical(first: list[Any], second: list[Any]) -> bool:
    return list(map(id, first)) == list(map(id, second))


def _serialize(item: Any) -> tuple[bytes, list[Any]] | None:
    """Return a pickle and the objects that it holds by reference, or None if pickling fails.

    Code is held by reference, so that lambdas and local classes work. So are random number
    generators, because drawing from a distribution does not change it.
    """
    references: list[Any] = []
    code_types = type, types.FunctionType, types.ModuleType
    shared_types = *code_types, *IMMUTABLE_TYPES, np.random.RandomState, np.random.Generator

    def get_reference_index(value: Any) -> int | None:
        if type(value) in LEAF_TYPES:
            return None
        if not (isinstance(value, shared_types) or is_scalar_random_variable(value)):
            return None
        references.append(value)
        return len(references) - 1

    file = io.BytesIO()
    pickler = pickle.Pickler(file, pickle.HIGHEST_PROTOCOL)
    pickler.persistent_id = get_reference_index  # type: ignore[method-assign]
    try:
        pickler.dump(item)
    except Exception:  # The exception type depends on the attribute that does not pickle.
        return None
    return file.getvalue(), references


def _has_state(item: Any, state: tuple[bytes, list[Any]]) -> bool:
    current = _serialize(item)
    return current is not None and current[0] == state[0] and _are_identical(current[1], state[1])


def _deserialize(data: bytes, references: list[Any]) -> Any:
    unpickler = pickle.Unpickler(io.BytesIO(data))
    unpickler.persistent_load = references.__getitem__  # type: ignore[method-assign]
    item = unpickler.load()
    repair_random_variables(item)
    return item
