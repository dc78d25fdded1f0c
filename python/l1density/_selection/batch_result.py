"""The results of selection on many samples."""

import operator
from collections.abc import Hashable, Mapping, Sequence
from itertools import starmap
from typing import Any, NamedTuple, overload

import numpy as np
from numpy.typing import NDArray

from .._samples.batch import Batch
from .._samples.resolution import DOWN
from .._utils.arrays import FloatArray
from .._utils.formatting import format_count
from .._utils.public_api import public
from .recording import Declarations, Grids, RoundingGrid
from .result import Selection
lazy from .family import Family

# The origin of the cell centres, the step, and whether the values are their cells' lower edges.
type LegacyRounding = tuple[float, float, bool]


class BatchSelectionArrays(NamedTuple):
    """The results that are computed for every sample of a batch."""

    indices: NDArray[np.intp]
    slacks: FloatArray
    fits: NDArray[np.bool_]
    copies: FloatArray

    @staticmethod
    def concatenate(parts: Sequence[BatchSelectionArrays]) -> BatchSelectionArrays:
        """Join the results of consecutive parts of a batch."""
        return BatchSelectionArrays._make(map(np.concatenate, zip(*parts, strict=True)))


class BatchSettings(NamedTuple):
    """The arguments that reproduce the selection for any sample of a batch."""

    declarations: Declarations
    default_grids: Grids  # Those of the pooled samples.
    delta: float


def _convert_legacy_settings(
    roundings: Sequence[LegacyRounding],
    sample_roundings: Mapping[int, Sequence[LegacyRounding]],
    delta: float,
) -> BatchSettings:
    """Return the settings of a result that was stored with roundings instead of declarations."""
    grids = tuple(
        RoundingGrid(origin - step / 2, step, DOWN) if is_down else RoundingGrid(origin, step)
        for origin, step, is_down in roundings
    )
    is_detected = any(list(each) != list(roundings) for each in sample_roundings.values())
    steps = tuple(None if is_detected else grid.step for grid in grids)
    if not (is_detected or any(steps)):
        return BatchSettings(Declarations(steps, copies=1.0), grids, delta)
    is_down = grids[0].direction == DOWN
    return BatchSettings(Declarations(steps, "down" if is_down else "nearest", 1.0), grids, delta)


@public
class Selections(Sequence[Selection]):
    """The result of `Family.select_many`: arrays with one element for each sample.

    It is also a sequence of each sample's complete `Selection`. Those are computed on access, so
    that memory does not grow as the number of samples times the number of candidates.

    Attributes
    ----------
    indices : ndarray of int
        The index of the selected candidate.
    names : list
        The name of the selected candidate.
    slack : ndarray of float, or None
        The bound on the sampling error of every test. None with importance weights.
    fits : ndarray of bool, or None
        False where the selected candidate is ruled out. None with importance weights.
    copies : ndarray of float
        The number of rows that counted as one independent observation.

    See Also
    --------
    Family.select_many : The method that returns it.
    Selection : The result for one sample.

    Examples
    --------
    >>> from l1density import Family
    >>> coins = Family({"fair": [0.5, 0.5], "loaded": [0.1, 0.9]})
    >>> results = coins.select_many([[0, 1, 0, 1], [1, 1, 1, 1]])
    >>> results.names, results[1].n
    (['fair', 'loaded'], 4)
    """

    def __init__(
        self, arrays: BatchSelectionArrays, family: Family, batch: Batch, settings: BatchSettings
    ) -> None:
        self.indices, self.copies = arrays.indices, arrays.copies
        self.slack = None if batch.is_weighted else arrays.slacks
        self.fits = None if batch.is_weighted else arrays.fits
        self._family, self._batch, self._settings = family, batch, settings

    @property
    def names(self) -> list[Hashable]:
        """The name of the selected candidate for each sample."""
        candidate_names = self._family._candidate_list.names
        return [candidate_names[index] for index in self.indices.tolist()]

    def __getstate__(self) -> dict[str, Any]:
        """Return built-in values and the `Family`. The keys are also a saved format."""
        return {
            "indices": self.indices,
            "slack": self.slack,
            "fits": self.fits,
            "copies": self.copies,
            "family": self._family,
            "samples": self._batch._asdict(),
            "declarations": self._settings.declarations._asdict(),
            "grids": list(map(tuple, self._settings.default_grids)),
            "delta": self._settings.delta,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.indices, self.slack, self.fits = state["indices"], state["slack"], state["fits"]
        self.copies = state.get("copies", np.ones(self.indices.size))
        if select_one := state.get("_select_one"):  # Version 0.3.0 pickled a partial method.
            self._family, self._batch = select_one.func.__self__, select_one.args[0]
            self._settings = _convert_legacy_settings(*select_one.args[1:])
            return
        self._family, self._batch = state["family"], Batch(**state["samples"])
        if "roundings" in state:
            roundings = state["roundings"], state["own_roundings"]
            self._settings = _convert_legacy_settings(*roundings, state["delta"])
            return
        grids = tuple(starmap(RoundingGrid, state["grids"]))
        self._settings = BatchSettings(Declarations(**state["declarations"]), grids, state["delta"])

    def __len__(self) -> int:
        return self.indices.size

    @overload
    def __getitem__(self, index: int) -> Selection: ...
    @overload
    def __getitem__(self, index: slice) -> list[Selection]: ...
    def __getitem__(self, index: int | slice) -> Any:
        indices = range(len(self))
        if isinstance(index, slice):
            return [self[each] for each in indices[index]]
        return self._family._select_from(
            self._batch, self._settings, indices[operator.index(index)]
        )

    def __repr__(self) -> str:
        return f"<Selections for {format_count(len(self), 'sample')}>"
