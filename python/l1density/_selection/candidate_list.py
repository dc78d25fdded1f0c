"""The candidates as the caller passed them, and results in terms of their names and indices."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from .. import _core
from .._distributions.collection import list_candidates
from .._distributions.random_variables import repair_random_variables
from .._distributions.snapshots import IMMUTABLE_TYPES, copy_snapshot, read_snapshot, take_snapshot
from .._utils.columns import get_column_names
from .._utils.errors import InvalidCandidateError
from .._utils.formatting import format_value
from .recording import ResolvedSample, has_ties
from .result import Selection, create_selection
lazy from .candidate_sets import CandidateSet

_NO_CERTIFICATE = frozendict(slack=None, fits=None, guarantee=None, lower_bounds=None)


def _copy_names(names: Any) -> Any:
    if isinstance(names, range):
        return names
    return list(names) if isinstance(names, list | tuple) else names.copy(deep=True)


def _may_hold_variables(item: Any) -> bool:
    if type(item).__name__ in ("rv_continuous_frozen", "rv_discrete_frozen", "rv_histogram"):
        return False
    return not (isinstance(item, (list, tuple, *IMMUTABLE_TYPES)) or hasattr(item, "__array__"))


class CandidateList:
    """The items and names of the candidates, and which of them could not be converted."""

    def __init__(self, candidates: Any, *, takes_snapshot: bool = False) -> None:
        """With `takes_snapshot`, the list is unaffected by later changes to `candidates`."""
        self.source = candidates
        self.items, self.names = list_candidates("candidates", candidates)
        self.usable_indices: Sequence[int] = range(len(self.names))
        self.skipped: dict[Hashable, str] = {}
        self._snapshots: list[Any] | None = None
        if not takes_snapshot:
            return
        self.names = _copy_names(self.names)
        has_objects = getattr(self.items, "dtype", None) == np.dtype(object)
        if isinstance(self.items, list) or (has_objects and self.items.ndim == 1):
            self.items = list(self.items)
            item_types = set(map(type, self.items))
            if all(issubclass(each, IMMUTABLE_TYPES) for each in item_types):
                self._snapshots = self.items
                return
            if not item_types <= {list, tuple, np.ndarray}:
                # An unpickled `Family` is rebuilt from its unpickled candidates.
                repair_random_variables(list(filter(_may_hold_variables, self.items)))
            self._snapshots = [take_snapshot(item) for item in self.items]
        else:
            self.items = self.items.copy()

    def detach_items(self) -> None:
        """Replace the items by private copies, for a conversion that keeps references to them."""
        if self._snapshots is not None:
            self.items = [copy_snapshot(snapshot) for snapshot in self._snapshots]

    def get_original_items(self) -> Any:
        """Return the items in the state in which they were passed."""
        if self._snapshots is None:
            return self.items
        return [read_snapshot(snapshot) for snapshot in self._snapshots]

    def _take_item_snapshot(self, index: int) -> Any:
        if self._snapshots is not None:
            return self._snapshots[index]
        item = self.items[index]
        is_matrix_row = getattr(self.items, "ndim", 1) == 2
        return item.copy() if is_matrix_row else take_snapshot(item)

    def convert_items[T](self, convert: Callable[[Any], T]) -> list[T]:
        """Return the converted items. Invalid ones are omitted, and recorded in `skipped`."""
        converted = {}
        for index, item in enumerate(self.items):
            try:
                converted[index] = convert(item)
            except InvalidCandidateError as error:
                self.skipped[self.names[index]] = str(error)
        if not converted:
            name, reason = next(iter(self.skipped.items()))
            raise ValueError(f"no candidate is usable, starting with {name!r}: {reason}")
        self.usable_indices = list(converted)
        return list(converted.values())

    def check_columns(self, x: Any) -> None:
        """Compare the columns of `x` with each model's features; models receive only arrays."""
        if type(x) is np.ndarray and x.dtype.names is None:
            return
        if not isinstance(self.items, list) or (columns := get_column_names(x)) is None:
            return
        for item in self.items:
            if (features := list(getattr(item, "feature_names_in_", columns))) != columns:
                raise ValueError(
                    f"x has the columns {format_value(columns)}, but a model was fitted "
                    f"to {format_value(features)}"
                )

    def make_selection(
        self,
        outcome: _core.Outcome,
        resolved: ResolvedSample,
        method: str,
        delta: float,
        factors: tuple[float, float],
        candidate_set: CandidateSet,
    ) -> Selection:
        """Return the public result. `factors` multiply opt and the slack in the rule's bound."""
        index, sample, steps = self.usable_indices[outcome.index], resolved.sample, resolved.steps
        # Estimated cell masses give valid tests, but not the Scheffé tests that the bound requires.
        has_bound = not (candidate_set.takes_points and resolved.is_rounded)
        certificate: Mapping[str, Any] = _NO_CERTIFICATE
        if not sample.is_weighted:
            slack, lower_bounds = outcome.slack, outcome.lower_bounds
            if self.skipped:
                lower_bounds = np.full(len(self.names), np.nan)
                lower_bounds[self.usable_indices] = outcome.lower_bounds
            excess = max(factors[1] * slack, outcome.rounding_excess)
            certificate = {
                "slack": slack,
                "fits": outcome.fits,
                "guarantee": (factors[0], excess) if has_bound else None,
                "lower_bounds": lower_bounds,
            }
        return create_selection(
            index=index,
            name=self.names[index],
            best=self._take_item_snapshot(index),
            method=method,
            tests=outcome.tests,
            delta=delta,
            n_candidates=len(self.names),
            n=sample.size,
            names=_copy_names(self.names),
            # Without the bound, the tests do not measure distances either.
            tied=[self.names[self.usable_indices[k]] for k in outcome.tied] if has_bound else [],
            has_repeats=not outcome.fits and candidate_set.supports_rounding and has_ties(sample),
            skipped=dict(self.skipped),
            step=steps[0] if len(steps) == 1 else steps,
            rounding=resolved.rounding,
            has_uneven_steps=any(resolved.irregular_flags),
            copies=resolved.copies,
            **certificate,
        )
