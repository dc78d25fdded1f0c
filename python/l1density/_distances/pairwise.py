"""Distances between distributions: exact, or within a relative error."""

import math
from contextlib import suppress
from typing import Any

import numpy as np

from .. import _core
from .._distributions.cdf_approximation import NotSquareIntegrableError
from .._distributions.collection import (
    SAMPLES_HINT,
    DistributionKind,
    Distributions,
    classify_distributions,
    convert_items,
)
from .._distributions.density import Density, to_native_density
from .._distributions.from_scipy import is_same_distribution
from .._utils.arrays import to_float_vector
from .._utils.columns import check_same_columns, get_row_index, materialize
from .._utils.devices import Device, copy_to_host, export_array, locate_array, resolve_device
from .._utils.optional_types import Client
from .._utils.progress import Progress, track_progress
from .._utils.validation import Seed, check_workers
from .metrics import NATIVE_METRICS, Metric, check_metric
from .operands import read_operand, read_operands
from .options import DistanceOptions, check_distance_options, check_no_client
from .output import check_output_array, prepare_gpu_output
from .sketch import Sketch
lazy from .distributed import compute_distances_on_cluster

_DEFAULT_METRIC = _core.Metric.l1


def distance(f: Any, g: Any, *, metric: Metric = "l1", workers: int | None = None) -> float:
    """Compute the exact distance between two distributions.

    Parameters
    ----------
    f, g
        Two univariate distributions (`Density` objects, SciPy distributions or results of
        `numpy.histogram`), two histograms in several dimensions, or two probability rows over the
        same cells. Rows that do not sum to one are normalized. SciPy distributions are first
        converted to densities, with a tolerance that holds in `metric`.
    metric
        ``"l1"`` is the integral of ``|f - g|`` plus the summed differences of the point masses,
        from 0 to 2. ``"tv"``, the total variation distance, is half of that. ``"l2"`` is the square
        root of the integral of ``(f - g)**2``.
    workers
        The maximum number of threads. By default, all available cores.

    Returns
    -------
    float
        The distance. A density that is not square-integrable has an infinite L2 distance to every
        other density.

    Raises
    ------
    ValueError
        If `metric` is ``"l2"`` and a distribution has point masses, or if rows have different
        cells, a negative or non-finite entry, or a sum of zero.
    TypeError
        If `f` and `g` are of different kinds, or one is a `Sketch` or a black-box model.

    See Also
    --------
    pdist, cdist : The distances of many pairs, much faster than a loop.
    compare : Distances between samples.

    Examples
    --------
    >>> f = Density.from_histogram([1], [0, 1])
    >>> distance(f, Density.from_histogram([1], [0.5, 2.5]))
    1.5
    """
    native_metric = _DEFAULT_METRIC if metric == "l1" else check_metric(metric)
    thread_count = 0 if workers is None else check_workers(workers)
    # The two most common cases skip the classification, which takes longer than a small call.
    if isinstance(f, Density) and isinstance(g, Density):
        return _core.distance(f._native, g._native, native_metric, thread_count)
    if type(f) is not np.ndarray or type(g) is not np.ndarray:
        if isinstance(f, Sketch) or isinstance(g, Sketch):
            raise TypeError("a sketch holds several distributions: compare sketches with cdist")
        kind = classify_distributions((f, g))
        if kind is DistributionKind.DENSITIES:
            return _compute_univariate_distance(f, g, metric, thread_count)
        if kind is not DistributionKind.DENSE_ROWS:
            pair = convert_items("f and g", (f, g), kind, thread_count).native
            return float(DistanceOptions(native_metric).compute_matrix(pair, None, 1)[0])
        f, g = copy_to_host(materialize(f)), copy_to_host(materialize(g))
        check_same_columns(map(get_row_index, (f, g)))
    rows = to_float_vector("f", f), to_float_vector("g", g)
    try:
        return _core.row_distance(*rows, native_metric)
    except ValueError as error:
        raise ValueError(f"{error}. {SAMPLES_HINT}") from None


def _compute_univariate_distance(f: Any, g: Any, metric: Metric, workers: int) -> float:
    """Return the distance of two univariate distributions, which is infinite if it diverges."""
    densities = []
    for item in f, g:
        with suppress(NotSquareIntegrableError):
            densities.append(to_native_density(item, metric))
    if len(densities) == 2:
        return _core.distance(densities[0], densities[1], NATIVE_METRICS[metric], workers)
    if densities and densities[0].atom_values.size:
        raise ValueError(f"the {metric} distance is undefined with point masses")
    return 0.0 if not densities and is_same_distribution(f, g) else math.inf


def pdist(
    densities: Distributions | Sketch,
    *,
    metric: Metric | None = None,
    eps: float | None = None,
    delta: float | None = None,
    seed: Seed | None = None,
    out: Any = None,
    device: Device = None,
    workers: int | None = None,
    client: Client | None = None,
    progress: Progress = False,
) -> Any:
    """Compute the distances between all pairs of distributions.

    Parameters
    ----------
    densities
        N distributions: a sequence or mapping of `Density` objects and SciPy distributions, or of
        histograms in several dimensions; a dense or sparse 2-D array with one distribution over
        shared cells in each row; or a `Sketch`. Rows that do not sum to one are normalized.
    metric
        As in `distance`. The default is ``"l1"``, or the metric of a sketch.
    eps
        The relative error, between 0 and 1. All distances are within a factor 1 ± eps, by the
        fastest method that guarantees it. By default, they are exact.
    delta
        The probability that any distance exceeds `eps`. The default is 0.01.
    seed
        The seed of the approximate methods. The default is 0.
    out
        A C-contiguous float64 array to fill and return. A memory map can exceed the memory. An
        array on a GPU has the dtype of the result.
    device
        ``"cpu"``, ``"cuda"`` or ``"cuda:N"``. By default, where the input is. A GPU computes exact
        distances, with or without `eps`, of everything except histograms in several dimensions.
    workers
        The maximum number of threads. By default, all available cores, or one for each Dask task.
    client
        A Dask client, whose workers compute the tiles of the matrix.
    progress
        True for a progress bar, or a function that receives the completed fraction.

    Returns
    -------
    array of shape (N * (N - 1) / 2,)
        The condensed matrix, in the order of `scipy.spatial.distance.pdist`, as a float64 NumPy
        array. Rows on a GPU give an array of their own library there, which is float32 if they
        are float32, float16 or bfloat16.

    Raises
    ------
    ValueError
        If a distribution is invalid for `metric`, or an argument contradicts a sketch's settings.
    TypeError
        If `densities` mixes kinds that have no exact distance, or holds a black-box model.
    MemoryError
        If the result does not fit in memory.
    RuntimeError
        If `device` is unavailable. The message names the cause.

    See Also
    --------
    cdist : The distances between two collections.
    nearest : Only the smallest distances of each distribution.

    Examples
    --------
    >>> pdist([[1, 0], [0.5, 0.5], [0, 1]], metric="tv")
    array([0.5, 1. , 0.5])
    """
    thread_count = check_workers(workers)
    gpu_index = resolve_device(device, densities, out)
    options = check_distance_options(densities, metric, eps, delta, seed, gpu_index)
    items = read_operand(densities, thread_count, metric, gpu_index)
    matrix = _compute_matrix(options, items, None, out, thread_count, client, progress)
    return matrix if gpu_index is None else export_array(matrix, densities)


def cdist(
    a: Distributions | Sketch,
    b: Distributions | Sketch,
    *,
    metric: Metric | None = None,
    eps: float | None = None,
    delta: float | None = None,
    seed: Seed | None = None,
    out: Any = None,
    device: Device = None,
    workers: int | None = None,
    client: Client | None = None,
    progress: Progress = False,
) -> Any:
    """Compute the distance from each distribution of `a` to each distribution of `b`.

    Parameters
    ----------
    a, b
        M and N distributions of one kind, each in a form that `pdist` accepts. Dense rows can be
        compared with sparse rows, and one-dimensional histograms with densities.
    metric, eps, delta, seed, out, device, workers, client, progress
        As in `pdist`.

    Returns
    -------
    array of shape (M, N)
        The distance from ``a[i]`` to ``b[j]`` at index ``[i, j]``. If `a` equals `b`, the matrix is
        exactly symmetric, with a zero diagonal.

    Raises
    ------
    ValueError
        As in `pdist`, or if rows have different cells, or if sketches are not comparable.
    TypeError
        As in `pdist`, or if `a` and `b` are of different kinds.
    MemoryError
        If the result does not fit in memory.
    RuntimeError
        If `device` is unavailable.

    See Also
    --------
    pdist : The distances within one collection.

    Examples
    --------
    >>> cdist([[1, 0]], [[0.5, 0.5], [0, 1]])
    array([[1., 2.]])
    """
    thread_count = check_workers(workers)
    gpu_index = resolve_device(device, a, b, out)
    options = check_distance_options(a, metric, eps, delta, seed, gpu_index)
    rows, columns = read_operands(a, b, thread_count, metric, gpu_index)
    matrix = _compute_matrix(options, rows, columns, out, thread_count, client, progress)
    if gpu_index is None:
        return matrix
    return export_array(matrix, b if locate_array(a) is None else a)


def _compute_matrix(
    options: DistanceOptions,
    a: Any,
    b: Any,
    out: Any,
    workers: int,
    client: Client | None,
    progress: Progress,
) -> Any:
    """Return the result of `cdist`, or of `pdist` if `b` is None. It may be a `DeviceArray`."""
    shape = (len(a) * (len(a) - 1) // 2,) if b is None else (len(a), len(b))
    if options.gpu_index is not None and any(locate_array(x) is not None for x in (a, b, out)):
        check_no_client(client)
        target = prepare_gpu_output(out, shape, options.gpu_index, a, b)
        with track_progress(progress, "pdist" if b is None else "cdist") as callback:
            options.fill_matrix_on_gpu(a, b, target, (workers, callback))
        return target if out is None else out
    out = check_output_array(out, shape, a, b)
    with track_progress(progress, "pdist" if b is None else "cdist") as callback:
        if client is None:
            return options.compute_matrix(a, b, (workers, callback), out)
        out = np.empty(shape) if out is None else out
        return compute_distances_on_cluster(client, options, a, b, out, workers or 1, callback)
