"""The private module and class names that pickles of version 0.3.0 refer to."""

import importlib
import sys
from types import ModuleType
from typing import Any
lazy import contextlib

lazy from ._selection.family import Family

# Their public names are now attributes of `l1density`.
MOVED_MODULES = (
    "_automatic _batches _cells _compare _density _estimate _family _histogram "
    "_histogram_nd _kde _saving _select _selections _sketch _splitting _to_scipy _tournament"
)
# The current module and name of each private class.
MOVED_CLASSES = {
    "Batch": ("_samples.batch", "Batch"),
    "FamilyState": ("_selection.family", "FamilyState"),
    "Piecewise": ("_distributions.to_scipy", "Piecewise"),
    "Provenance": ("_estimation.metadata", "EstimateMetadata"),
    "Rounding": ("_pickle_migration", "_RoundingTuple"),
}


class _RoundingTuple:
    """Loads a named tuple of version 0.3.0 as the plain tuple that `Selections` converts."""

    def __new__(cls, *fields: Any) -> Any:
        return fields


class _FamilyConstructor:
    """Version 0.3.0 pickled a `Family` as a call, with arguments that may now be refused."""

    def __call__(self, candidates: Any, **options: Any) -> Family:
        for unused in (), ("draws",):
            with contextlib.suppress(ValueError):
                return Family(candidates, **{k: v for k, v in options.items() if k not in unused})
        del options["eps"]
        return Family(candidates, **options)

    def __getattr__(self, name: str) -> Any:
        return getattr(Family, "_from_state" if name == "_restored" else name)


class _MovedModule(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name == "Family":
            return _FamilyConstructor()
        if name in MOVED_CLASSES:
            module_name, class_name = MOVED_CLASSES[name]
            return getattr(importlib.import_module(f"l1density.{module_name}"), class_name)
        if name in sys.modules["l1density"].__all__:
            return getattr(sys.modules["l1density"], name)
        raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")


def register_moved_modules() -> None:
    """Let `pickle` import the modules that no longer exist."""
    for name in MOVED_MODULES.split():
        sys.modules[f"l1density.{name}"] = _MovedModule(f"l1density.{name}")
