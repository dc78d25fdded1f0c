"""The nearest neighbors of new distributions among fixed ones."""

import math
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._distributions.collection import (
    DistributionCollection,
    DistributionKind,
    Distributions,
    convert_items,
    is_sparse,
)
from .._distributions.density import Density
from .._utils.devices import Device, GpuIndex, export_array, format_device, resolve_device
from .._utils.formatting import format_count
from .._utils.progress import Progress, track_progress
from .._utils.public_api import public
from .._utils.validation import check_integer, check_workers
from .metrics import Metric, check_metric
from .operands import (
    check_same_cells,
    make_native_collection,
    promote_kind,
    read_side,
)
from .output import allocate_neighbors, choose_precision
from .sketch import Sketch


class IndexState(NamedTuple):
    """The state that restores a `NeighborIndex`. The field names are a saved format."""

    items: Any  # A matrix of rows, or a list of `Density` or of `HistogramND` objects.
    sparse_cell_count: int | None
    cell_labels: tuple[Any, ...] | None
    metric: Metric
    device: str


def _densify_rows(queries: Any) -> Any:
    """Return sparse rows, in a matrix or a list, as dense ones, and any other input unchanged."""
    if is_sparse(queries):
        size = math.prod(queries.shape)
        _core.check_memory(8 * size, "the queries as dense rows", "pass fewer at a time")
        return queries.toarray()
    if isinstance(queries, list) and queries and all(map(is_sparse, queries)):
        return np.vstack([_densify_rows(row) for row in queries])
    return queries


@public
class NeighborIndex:
    """Distributions that are prepared once, for exact searches with new ones.

    The index keeps its own copy of `reference`, so it is immutable, and any number of threads may
    share it. ``len`` gives the number of references.

    Parameters
    ----------
    reference
        N distributions, in a form that `pdist` accepts, except a sketch.
    metric
        As in `distance`.
    device
        As in `pdist`. The reference stays in the memory of a GPU. If it comes from host memory and
        does not fit, each query transfers the remainder.
    workers
        The maximum number of threads. By default, all available cores.

    Raises
    ------
    ValueError, TypeError, RuntimeError
        As in `pdist`.
    MemoryError
        If `reference` is on a GPU, and its copy does not fit there.

    See Also
    --------
    nearest : The neighbors within one collection.

    Examples
    --------
    >>> index = NeighborIndex([[4, 0], [3, 1], [0, 4]])
    >>> index.query([[1, 1]], 2)
    (array([[1, 0]]), array([[0.5, 1. ]]))
    """

    def __init__(
        self,
        reference: Distributions,
        *,
        metric: Metric = "l1",
        device: Device = None,
        workers: int | None = None,
    ) -> None:
        check_metric(metric)
        thread_count, gpu_index = check_workers(workers), resolve_device(device, reference)
        if isinstance(reference, Sketch):
            raise TypeError("reference must be distributions, but is a sketch: use cdist for those")
        collection = read_side("reference", reference, thread_count, metric, gpu_index)
        collection = promote_kind("reference", collection, DistributionKind.DENSITIES, thread_count)
        if isinstance(rows := collection.native, np.ndarray):
            _core.check_memory(rows.nbytes, "the index's copy of the rows", "use float32 rows")
            collection = collection._replace(native=rows.copy())
        self._set_reference(collection, metric, gpu_index)
        self._get_native(thread_count)

    @property
    def metric(self) -> str:
        """The name of the metric."""
        return self._metric

    @property
    def device(self) -> str:
        """The device that runs the queries: ``"cpu"`` or ``"cuda:N"``."""
        return format_device(self._gpu_index)

    def query(
        self,
        queries: Distributions,
        k: int = 1,
        *,
        workers: int | None = None,
        progress: Progress = False,
    ) -> tuple[Any, Any]:
        """Find the `k` nearest references of each query.

        Parameters
        ----------
        queries
            M distributions of the reference's kind. Rows may be dense or sparse, and are converted
            to the form and the precision of the reference.
        k
            The number of neighbors, from 1 to N.
        workers, progress
            As in `pdist`.

        Returns
        -------
        indices : array of shape (M, k)
            The indices into the reference, sorted by distance and then by index.
        distances : array of shape (M, k)
            The distances to those references. Both are on the GPU if `queries` and the index are.

        Raises
        ------
        ValueError
            If `k` is out of range, a query is invalid, or the rows have different cells.
        TypeError
            If the queries are of another kind than the reference.

        Examples
        --------
        >>> NeighborIndex([[1, 0], [0, 1]], metric="tv").query([[1, 3], [1, 0]])
        (array([[1], [0]]), array([[0.25], [0.  ]]))
        """
        thread_count, k = check_workers(workers), check_integer("k", k, 1)
        if k > len(self):
            raise ValueError(f"k must be at most the {len(self):,} references, but is {k}")
        gpu_index, reference = resolve_device(self.device, queries), self._reference
        items = _densify_rows(queries) if reference.kind is DistributionKind.DENSE_ROWS else queries
        collection = read_side("queries", items, thread_count, self._metric, gpu_index)
        collection = promote_kind("queries", collection, reference.kind, thread_count)
        check_same_cells("queries", collection, "the reference", reference)
        operand = collection.native
        if not isinstance(operand, list) and operand.shape[1] != self._shape[1]:
            raise ValueError(
                f"queries must have the reference's {self._shape[1]:,} cells, but have "
                f"{operand.shape[1]:,}"
            )
        indices, distances = allocate_neighbors(operand, k, self._precision, gpu_index)
        with track_progress(progress, "query") as callback:
            self._get_native(thread_count).query(
                make_native_collection(operand, self._precision),
                k,
                indices,
                distances,
                (thread_count, callback, gpu_index),
            )
        return export_array(indices, queries), export_array(distances, queries)

    def to_device(self, device: str) -> NeighborIndex:
        """Return an index of the same reference on another device.

        Parameters
        ----------
        device
            ``"cpu"``, ``"cuda"`` or ``"cuda:N"``.

        Returns
        -------
        NeighborIndex
            A new index. This one is unchanged.
        """
        index = NeighborIndex.__new__(NeighborIndex)
        index._set_reference(self._get_host_reference(), self._metric, resolve_device(device))
        index._get_native(0)
        return index

    def __len__(self) -> int:
        return self._shape[0]

    def __repr__(self) -> str:
        count = format_count(len(self), "distribution")
        return f"<NeighborIndex of {count} for {self.metric}, on {self.device}>"

    def __getstate__(self) -> dict[str, Any]:
        reference = self._get_host_reference()
        items: Any = reference.native
        if isinstance(items, list):
            items = list(reference.histograms or map(Density, items))
        return IndexState(
            items, reference.sparse_cell_count, reference.cell_labels, self._metric, self.device
        )._asdict()

    def __setstate__(self, parts: dict[str, Any]) -> None:
        """The device is first used by a query, so the index can be loaded where it is missing."""
        state = IndexState(**parts)
        kind = DistributionKind.DENSE_ROWS
        if isinstance(state.items, list):
            is_density = isinstance(state.items[0], Density)
            kind = DistributionKind.DENSITIES if is_density else DistributionKind.HISTOGRAMS
        reference = convert_items("reference", state.items, kind, 0)._replace(
            kind=kind if state.sparse_cell_count is None else DistributionKind.SPARSE_ROWS,
            sparse_cell_count=state.sparse_cell_count,
            cell_labels=state.cell_labels,
        )
        self._set_reference(reference, state.metric, resolve_device(state.device))

    def _set_reference(
        self, reference: DistributionCollection, metric: Metric, gpu_index: GpuIndex
    ) -> None:
        self._reference, self._metric, self._gpu_index = reference, metric, gpu_index
        self._precision = choose_precision(reference.native)
        self._shape: tuple[int, ...] = getattr(reference.native, "shape", (len(reference.native),))
        self._native: _core.NeighborIndex | None = None

    def _get_native(self, workers: int) -> _core.NeighborIndex:
        """Return the core's index. Concurrent first calls build equal ones."""
        if self._native is None:
            operand = self._reference.native
            self._native = _core.NeighborIndex(
                make_native_collection(operand, self._precision),
                check_metric(self._metric),
                (workers, None, self._gpu_index),
            )
            if isinstance(operand, _core.DeviceArray):  # The core has copied the caller's array.
                self._reference = self._reference._replace(native=[])
        return self._native

    def _get_host_reference(self) -> DistributionCollection:
        if len(self._reference.native) > 0:
            return self._reference
        rows = np.empty(self._shape)
        self._get_native(0).download_rows(rows, (0, None, self._gpu_index))
        return self._reference._replace(native=rows.astype(self._precision.name, copy=False))
