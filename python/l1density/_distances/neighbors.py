"""The nearest neighbors of each distribution in a collection."""

from typing import Any

from .. import _core
from .._distributions.collection import Distributions
from .._utils.devices import Device, export_array, resolve_device
from .._utils.optional_types import Client
from .._utils.progress import Progress, track_progress
from .._utils.validation import Seed, check_integer, check_workers
from .metrics import Metric
from .operands import read_operand
from .options import check_distance_options, check_no_client
from .sketch import Sketch
lazy from .distributed import find_neighbors_on_cluster


def nearest(
    densities: Distributions | Sketch,
    k: int = 1,
    *,
    metric: Metric | None = None,
    eps: float | None = None,
    delta: float | None = None,
    seed: Seed | None = None,
    device: Device = None,
    workers: int | None = None,
    client: Client | None = None,
    progress: Progress = False,
) -> tuple[Any, Any]:
    """Find the `k` nearest neighbors of each distribution, without storing all distances.

    Parameters
    ----------
    densities
        N distributions, in a form that `pdist` accepts.
    k
        The number of neighbors, from 1 to N - 1. A distribution is not its own neighbor.
    metric, eps, delta, seed, device, workers, client, progress
        As in `pdist`. With `eps`, the neighbors are ranked by the approximate distances.

    Returns
    -------
    indices : array of shape (N, k)
        The indices of each distribution's neighbors, sorted by distance and then by index.
    distances : array of shape (N, k)
        The distances to those neighbors. Rows on a GPU give both arrays there, as in `pdist`.

    Raises
    ------
    ValueError
        As in `pdist`, or if `k` is out of range.
    TypeError
        As in `pdist`.
    MemoryError
        If the result does not fit in memory.
    RuntimeError
        If `device` is unavailable.

    See Also
    --------
    pdist : The distances of all pairs.
    NeighborIndex : The neighbors of new distributions.

    Examples
    --------
    >>> indices, distances = nearest([[4, 0], [3, 1], [0, 4]])
    >>> indices.ravel(), distances.ravel()
    (array([1, 0, 1]), array([0.5, 0.5, 1.5]))
    """
    thread_count, k = check_workers(workers), check_integer("k", k, 1)
    gpu_index = resolve_device(device, densities)
    options = check_distance_options(densities, metric, eps, delta, seed, gpu_index)
    items = read_operand(densities, thread_count, metric, gpu_index)
    if k >= len(items):
        raise ValueError(f"k must be less than the {len(items):,} distributions, but is {k}")
    if isinstance(items, _core.DeviceArray):
        check_no_client(client)
        with track_progress(progress, "nearest") as callback:
            indices, distances = options.find_neighbors_on_gpu(items, k, (thread_count, callback))
        return export_array(indices, densities), export_array(distances, densities)
    _core.check_memory(32 * len(items) * k, "the neighbors", "lower k")
    with track_progress(progress, "nearest") as callback:
        if client is None:
            return options.find_neighbors(items, None, k, (thread_count, callback))
        return find_neighbors_on_cluster(client, options, items, k, thread_count or 1, callback)
