"""Stable-projection sketches: short vectors from which distances can be estimated."""

import math
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._distributions.collection import (
    DistributionCollection,
    DistributionKind,
    Distributions,
    read_collection,
)
from .._distributions.histogram_nd import read_axes
from .._utils.arrays import FloatArray, to_float_array, to_float_vector
from .._utils.formatting import format_count, format_value
from .._utils.progress import ExecutionOptions, Progress, track_progress
from .._utils.public_api import public
from .._utils.validation import (
    Seed,
    check_fraction,
    check_integer,
    check_option,
    check_seed,
    check_workers,
)
from .metrics import METRIC_TRAITS, NATIVE_METRICS, Metric, check_metric
from .output import check_output_array

type Estimator = Literal["geometric_mean", "median"]
ESTIMATORS = frozendict(_core.Estimator.__members__)


def sketch(
    densities: Distributions,
    *,
    eps: float | None = None,
    delta: float = 0.01,
    size: int | None = None,
    metric: Metric = "l1",
    grid: Any = None,
    estimator: Estimator = "geometric_mean",
    pairs: int | None = None,
    seed: Seed = 0,
    workers: int | None = None,
    progress: Progress = False,
) -> Sketch:
    """Reduce each distribution to `size` coordinates, from which all distances can be estimated.

    Each coordinate is an integral against Cauchy motion, or against Brownian motion for ``"l2"``.
    The time is O(size * pieces).

    Parameters
    ----------
    densities
        The distributions, in a form that `pdist` accepts, except a sketch.
    eps
        The relative error, 0.1 by default. The size is the minimum at which `pairs` distances are
        all within a factor 1 ± eps, with probability 1 - delta.
    delta
        The probability that any of the distances exceeds `eps`.
    size
        The number of coordinates, as an alternative to `eps`. `Sketch.eps` then gives the error.
    metric
        As in `distance`.
    grid
        Bin edges, or one array of edges for each axis of histograms in several dimensions. Each
        distribution is averaged over the grid's cells: see `Sketch.projection_errors`. Sketches
        with the same `grid` and `seed` can be compared and joined, as can sketches of rows over the
        same cells.
    estimator
        ``"geometric_mean"``, or ``"median"``, which needs fewer coordinates but makes comparisons
        much slower. ``"l2"`` always uses the root mean square.
    pairs
        The number of distances that `eps` must hold for. By default, all pairs of `densities`.
    seed
        The seed of the random variates.
    workers
        The maximum number of threads. By default, all available cores.
    progress
        True for a progress bar, or a function that receives the completed fraction.

    Returns
    -------
    Sketch
        One row of coordinates for each distribution.

    Raises
    ------
    ValueError
        If both `eps` and `size` are given, if the size is out of range, if `grid` is given for rows
        or is too far from a distribution, or if a distribution is invalid for `metric`.
    TypeError
        As in `pdist`.
    MemoryError
        If the sketch does not fit in memory.

    See Also
    --------
    pdist : With `eps`, usually faster if only the distances are needed.

    Examples
    --------
    >>> rows = [[1, 0], [0.5, 0.5], [0, 1]]
    >>> bool(np.allclose(sketch(rows, eps=0.05).pdist(), [1, 2, 1], rtol=0.05))
    True
    """
    native_metric = check_metric(metric)
    if estimator == "median" and METRIC_TRAITS[metric].is_euclidean:
        raise ValueError(f"{metric} is estimated by the root mean square, and takes no estimator")
    if eps is not None and size is not None:
        raise ValueError(f"give eps or size, not both, but got eps={eps} and size={size}")
    options = _core.SketchOptions(
        native_metric,
        check_option("estimator", estimator, ESTIMATORS),
        0.1 if eps is None else check_fraction("eps", eps),
        check_fraction("delta", delta),
        0 if pairs is None else check_integer("pairs", pairs, 1),
        0 if size is None else check_integer("size", size, 1),
        check_seed(seed),
    )
    thread_count = check_workers(workers)
    collection = read_collection("densities", densities, thread_count, metric)
    with track_progress(progress, "sketch") as callback:
        native = _build_native_sketch(collection, grid, options, (thread_count, callback))
    return Sketch(native, SketchSettings(estimator, float(delta), pairs, collection.cell_labels))


def _build_native_sketch(
    collection: DistributionCollection,
    grid: Any,
    options: _core.SketchOptions,
    execution: ExecutionOptions,
) -> _core.Sketch:
    items: Any = collection.native
    if collection.kind is DistributionKind.DENSITIES:
        edges = None if grid is None else to_float_vector("grid", grid)
        return _core.sketch_densities(items, edges, options, execution)
    if collection.kind is DistributionKind.HISTOGRAMS:
        is_single_axis = isinstance(grid, Iterable) and np.ndim(next(iter(grid), 0)) == 0
        axes = None if grid is None else read_axes("grid", [grid] if is_single_axis else grid)
        return _core.sketch_histograms(items, axes, options, execution)
    if grid is not None:
        raise ValueError("rows are already on shared cells, and take no grid: omit grid")
    if collection.sparse_cell_count is None:
        return _core.sketch_rows(items, options, execution)
    return _core.sketch_sparse(items, collection.sparse_cell_count, options, execution)


def cauchy_pair_density(u: ArrayLike, v: ArrayLike) -> Any:
    """Evaluate the joint density of the integrals of 1 and of 2z - 1 against Cauchy motion.

    The integrals are over z in [0, 1]. A sketch draws this pair for each cell of a piecewise-linear
    density. The integrals of 1 and of z have the density ``2 * cauchy_pair_density(x, 2 * y - x)``.

    Parameters
    ----------
    u, v
        The values of the two integrals. They are broadcast against each other.

    Returns
    -------
    float or ndarray
        The density at each point (u, v).

    Raises
    ------
    ValueError
        If a value is NaN, or if the shapes do not broadcast.

    See Also
    --------
    sketch : Draws from this distribution.

    Examples
    --------
    >>> round(cauchy_pair_density(0, 0), 6)
    0.361797
    """
    points = np.broadcast_arrays(to_float_array("u", u), to_float_array("v", v))
    return _core.cauchy_pair_density(*points)


class SketchSettings(NamedTuple):
    """The arguments of `sketch` that the core's object does not store."""

    estimator: Estimator
    delta: float
    pairs: int | None
    labels: tuple[Any, ...] | None  # The cells' column names, if the rows came from a data frame.


@public
class Sketch:
    """An immutable matrix of coordinates from which distances can be estimated.

    Create one with `sketch`. ``len`` gives the number of distributions, and indexing with an
    integer, a slice or an array returns the sketch of the selected distributions. `pdist`, `cdist`
    and `nearest` accept a sketch, and `save` stores it.

    Attributes
    ----------
    values : ndarray of shape (N, size)
        The coordinates of each distribution, read-only.
    size : int
        The number of coordinates.
    metric, estimator, delta, seed
        The arguments of `sketch`.
    eps : float
        The relative error that holds for all pairs, with probability 1 - delta.
    standard_error : float
        The relative standard error of one distance.
    distortion : float
        The maximum relative bias, which `eps` includes.
    resolution : float
        The distance below which rounding errors can dominate.
    projection_errors : ndarray of shape (N,)
        Each distribution's distance from its average over the grid.

    See Also
    --------
    sketch : Builds a sketch.

    Examples
    --------
    >>> reference = sketch([[1, 0], [0.5, 0.5]], size=2000)
    >>> query = sketch([[0, 1]], size=2000)
    >>> query.cdist(reference).round().tolist()
    [[2.0, 1.0]]
    >>> len(reference.join(query))
    3
    """

    __slots__ = ("_native", "_settings")

    def __init__(self, native: _core.Sketch, settings: SketchSettings) -> None:
        self._native, self._settings = native, settings

    @property
    def values(self) -> FloatArray:
        """The read-only matrix of coordinates, with one row for each distribution."""
        return self._native.values

    @property
    def size(self) -> int:
        """The number of coordinates of each distribution."""
        return int(self.values.shape[1])

    @property
    def metric(self) -> str:
        """The name of the metric that the sketch estimates."""
        return self._native.metadata[0].name

    @property
    def seed(self) -> int:
        """The seed of the random variates."""
        return self._native.metadata[1]

    @property
    def estimator(self) -> Estimator:
        """The statistic of the coordinate differences that estimates a distance."""
        return self._settings.estimator

    @property
    def delta(self) -> float:
        """The probability that any distance exceeds the relative error `eps`."""
        return self._settings.delta

    @property
    def eps(self) -> float:
        """The relative error within which all of `pdist` is, with probability 1 - `delta`."""
        return self.accuracy(max(len(self) * (len(self) - 1) // 2, self._settings.pairs or 1))

    def accuracy(self, pairs: int = 1, *, delta: float | None = None) -> float:
        """Compute the relative error that holds for a number of distances simultaneously.

        For a `cdist` between sketches of different sizes, call it on the smaller size.

        Parameters
        ----------
        pairs
            The number of distances.
        delta
            The probability that any of them exceeds the error. By default, the sketch's `delta`.

        Returns
        -------
        float
            The smallest `eps` that the tail bounds guarantee. It can exceed 1.
        """
        bound = _core.SketchBound(
            self._native.metadata[0],
            ESTIMATORS[self._settings.estimator],
            self._settings.delta if delta is None else check_fraction("delta", delta),
            check_integer("pairs", pairs, 1),
            self.distortion,
        )
        return bound.compute_eps(self.size)

    @property
    def standard_error(self) -> float:
        """The standard error of one estimate, relative to the distance."""
        variance = 0.5 if METRIC_TRAITS[self.metric].is_euclidean else math.pi**2 / 4
        return math.sqrt(variance / self.size)

    @property
    def distortion(self) -> float:
        """The maximum relative bias from the quadrature of curved pieces. `eps` includes it."""
        return self._native.metadata[3]

    @property
    def resolution(self) -> float:
        """The distance below which rounding errors can dominate. Equal distributions give 0."""
        if not METRIC_TRAITS[self.metric].is_euclidean:
            return self._native.resolution
        return self._native.resolution * float(np.abs(self.values).mean(axis=1).max())

    @property
    def projection_errors(self) -> FloatArray:
        """Each distribution's distance from its average over the `grid`, or 0 without a grid.

        The sketch estimates distances between those averages. The true distance is no smaller,
        and larger by at most the two errors.
        """
        return self._native.projection_errors

    def pdist(self, *, workers: int | None = None) -> FloatArray:
        """Estimate the distances between all pairs of this sketch's N distributions.

        Parameters
        ----------
        workers
            The maximum number of threads. By default, all available cores.

        Returns
        -------
        ndarray of shape (N * (N - 1) / 2,)
            The condensed matrix, in the order of `scipy.spatial.distance.pdist`.

        Raises
        ------
        MemoryError
            If the result does not fit in memory.
        """
        check_output_array(None, (len(self) * (len(self) - 1) // 2,))
        return self._estimate_distances(None, check_workers(workers), None)

    def cdist(self, other: Sketch, *, workers: int | None = None) -> FloatArray:
        """Estimate the distances to the distributions of another sketch.

        Parameters
        ----------
        other
            A sketch with the same metric, seed, cells and estimator. If the sizes differ, the
            estimates use the coordinates that both have.
        workers
            The maximum number of threads. By default, all available cores.

        Returns
        -------
        ndarray of shape (len(self), len(other))
            The estimated distances.

        Raises
        ------
        ValueError
            If the sketches are not comparable.
        MemoryError
            If the result does not fit in memory.
        """
        self._check_compatible(other)
        check_output_array(None, (len(self), len(other)))
        return self._estimate_distances(other, check_workers(workers), None).reshape(len(self), -1)

    def join(self, *others: Sketch) -> Sketch:
        """Concatenate this sketch with others.

        Parameters
        ----------
        *others
            Sketches with the same metric, seed, cells and estimator.

        Returns
        -------
        Sketch
            This sketch's distributions followed by the others', at the smallest of the sizes.

        Raises
        ------
        ValueError
            If the sketches are not comparable.
        """
        reference = self  # Becomes the first sketch that has cell labels.
        for other in others:
            reference._check_compatible(other)
            if reference._settings.labels is None and other._settings.labels:
                reference = other
        parts = self, *others
        size = min(part.size for part in parts)
        native = _core.Sketch(
            self._native.metadata,
            np.concatenate([part.values[:, :size] for part in parts]),
            np.concatenate([part.projection_errors for part in parts]),
        )
        return Sketch(native, self._settings._replace(labels=reference._settings.labels))

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, index: Any) -> Sketch:
        if isinstance(index, str):
            raise TypeError(f"a sketch keeps positions and no names, but got {index!r}")
        rows = np.atleast_1d(np.arange(len(self))[index])
        if rows.ndim != 1 or rows.size == 0:
            raise IndexError(f"index must select one or more rows, but is {format_value(index)}")
        arrays = self.values[rows], self.projection_errors[rows]
        return Sketch(_core.Sketch(self._native.metadata, *arrays), self._settings)

    def _estimate_distances(
        self, other: Sketch | None, execution: ExecutionOptions, out: FloatArray | None
    ) -> FloatArray:
        """Return the distances to `other`, or the condensed matrix if it is None, unshaped."""
        if other is None:
            return self._native.pdist(ESTIMATORS[self.estimator], execution, out)
        self._check_compatible(other)
        return self._native.cdist(other._native, ESTIMATORS[self.estimator], execution, out)

    def _check_compatible(self, other: Sketch) -> None:
        if not isinstance(other, Sketch):
            raise TypeError(f"a sketch compares only with a sketch, but got {format_value(other)}")
        self._native.check_compatible(other._native)
        for name in "estimator", "labels":
            value, other_value = getattr(self._settings, name), getattr(other._settings, name)
            if value and other_value and value != other_value:
                raise ValueError(
                    f"the sketches do not match: {name} {format_value(value)} and "
                    f"{format_value(other_value)}"
                )

    def _check_arguments(self, **arguments: Any) -> None:
        """Reject each argument of a query that is neither None nor this sketch's setting."""
        for name, value in arguments.items():
            if value is not None and (name == "eps" or value != getattr(self, name)):
                raise ValueError(
                    f"{name}={format_value(value)} has no effect: a sketch has its {name} already, "
                    f"{getattr(self, name)!r}. Pass {name} to sketch()"
                )

    def __getstate__(self) -> Any:
        metadata = self.metric, *self._native.metadata[1:]
        return metadata, self.values, self.projection_errors, tuple(self._settings)

    def __setstate__(self, state: Any) -> None:
        (metric, seed, fingerprint, distortion), values, projection_errors, settings = state
        metadata = NATIVE_METRICS[metric], seed, fingerprint, distortion
        self._native = _core.Sketch(metadata, values, projection_errors)
        self._settings = SketchSettings(*settings)

    def __repr__(self) -> str:
        max_error = float(self.projection_errors.max())
        return (
            f"<Sketch of {format_count(len(self), 'distribution')} for {self.metric}: size "
            f"{self.size:,}, eps {math.ceil(self.eps * 1000) / 1000:g} at delta {self.delta:g}"
            + (f", projection errors up to {max_error:.2g}>" if max_error else ">")
        )
