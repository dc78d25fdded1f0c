"""Histograms in several dimensions."""

import functools
import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._utils.arrays import FloatArray, IntArray, to_float_array, to_float_vector
from .._utils.formatting import format_value
from .._utils.public_api import public
from .._utils.validation import Seed, check_flag, check_integer, check_seed


@public
class HistogramND:
    """A histogram on a rectilinear grid in any dimension, normalized to mass one.

    Bins are half-open, ``[a, b)``, except that the last along each axis is closed. Instances are
    immutable.

    Parameters
    ----------
    counts : array_like
        The non-negative mass or height of each bin, with one axis per dimension, as from
        `numpy.histogramdd`.
    edges : iterable of array_like
        The strictly increasing bin edges along each axis.
    density : bool, optional
        True if `counts` are heights, and False if they are masses. By default they are heights if
        they integrate to one.

    Attributes
    ----------
    edges : tuple of ndarray
        The bin edges along each axis.
    shape : tuple of int
        The number of bins along each axis.
    masses : ndarray
        The probability of each bin.

    Raises
    ------
    ValueError
        If the shapes do not match, the counts or edges are invalid, or `density` is omitted and
        `counts` could be either masses or heights.

    See Also
    --------
    Density.from_histogram : A histogram in one dimension.

    Examples
    --------
    >>> HistogramND([[1, 3]], [[0, 2], [0, 1, 2]]).pdf([[1, 0.5], [1, 2], [3, 0]])
    array([0.125, 0.375, 0.   ])
    """

    __slots__ = ("_edges", "_native")

    def __init__(
        self, counts: ArrayLike, edges: Iterable[ArrayLike], *, density: bool | None = None
    ) -> None:
        values = to_float_array("counts", counts)
        self._edges = read_axes("edges", edges)
        shape = tuple(axis.size - 1 for axis in self._edges)
        if values.shape != shape:
            raise ValueError(f"these edges need counts of shape {shape}, but got {values.shape}")
        are_heights = resolve_density_flag(density, counts)
        self._native = _core.HistogramND(self._edges, values, are_heights)

    @property
    def edges(self) -> tuple[FloatArray, ...]:
        """The bin edges along each axis, as read-only arrays."""
        return self._edges

    @property
    def shape(self) -> tuple[int, ...]:
        """The number of bins along each axis."""
        return tuple(axis.size - 1 for axis in self._edges)

    @property
    def masses(self) -> FloatArray:
        """The probability of each bin, as an array of shape `shape`."""
        return self._native.masses.reshape(self.shape)

    def pdf(self, points: ArrayLike) -> FloatArray:
        """Evaluate the probability density function.

        Parameters
        ----------
        points : array_like of shape (n, d)
            One point per row.

        Returns
        -------
        ndarray of shape (n,)
            The height at each point, which is 0 outside the grid.

        Raises
        ------
        ValueError
            If `points` has the wrong shape or contains NaN.
        """
        return np.asarray(np.append(self._native.heights, 0)[self._find_bins(points)])

    def rvs(self, size: int, seed: Seed | None = None) -> FloatArray:
        """Draw independent random points.

        Parameters
        ----------
        size : int
            The number of points.
        seed : int or numpy.random.Generator, optional
            Equal seeds give equal points. By default, every call gives new points.

        Returns
        -------
        ndarray of shape (size, d)
            One point per row.
        """
        rng = np.random.default_rng(None if seed is None else check_seed(seed))
        size, masses = check_integer("size", size, 0), self._native.masses
        bins = np.unravel_index(rng.choice(masses.size, size, p=masses), self.shape)
        pairs = zip(self._edges, bins, strict=True)
        return np.column_stack([rng.uniform(axis[k], axis[k + 1]) for axis, k in pairs])

    def _find_bins(self, points: ArrayLike) -> IntArray:
        """Return the row-major bin index of each point, or the bin count if it is outside."""
        rows = to_float_array("points", points)
        if rows.ndim != 2 or rows.shape[1] != len(self._edges):
            raise ValueError(
                f"points must have shape (n, {len(self._edges)}), but have {rows.shape}"
            )
        if np.isnan(rows).any():
            raise ValueError("points must not be nan")
        bins, is_outside = np.zeros(len(rows), np.intp), np.zeros(len(rows), bool)
        for axis, x in zip(self._edges, rows.T, strict=True):
            bins = bins * (axis.size - 1) + axis[1:-1].searchsorted(x, "right")
            is_outside |= (x < axis[0]) | (x > axis[-1])
        return np.where(is_outside, math.prod(self.shape), bins)

    def __reduce__(self) -> Any:
        heights = self._native.heights.reshape(self.shape)
        return functools.partial(HistogramND, density=True), (heights, self._edges)

    def __repr__(self) -> str:
        return f"<HistogramND of {' x '.join(map(str, self.shape))} bins>"


def read_axes(name: str, edges: Any) -> tuple[FloatArray, ...]:
    """Return read-only copies of the edges along each axis."""
    if not isinstance(edges, Iterable):
        raise TypeError(f"{name} must hold an array for each axis, but is {format_value(edges)}")
    axes = tuple(to_float_vector(f"{name}[{k}]", axis).copy() for k, axis in enumerate(edges))
    for axis in axes:
        axis.flags.writeable = False
    return axes


def is_histogram_nd(item: Any) -> bool:
    """Return whether `item` is a `HistogramND` or the result of a NumPy histogram function."""
    if not (isinstance(item, tuple) and len(item) > 1 and isinstance(item[0], np.ndarray)):
        return isinstance(item, HistogramND)
    if item[0].ndim == 1 and len(item) == 2:
        return np.shape(item[1]) in ((1, item[0].size + 1), (item[0].size + 1,))
    return item[0].ndim > 1


def to_histogram_nd(item: Any) -> HistogramND:
    if isinstance(item, HistogramND):
        return item
    if not is_histogram_nd(item):
        raise TypeError(f"histograms in several dimensions do not mix with {format_value(item)}")
    return HistogramND(item[0], item[1] if len(item) == 2 and np.ndim(item[1][0]) else item[1:])


def is_histogram_1d(item: Any) -> bool:
    """Return whether `item` is a one-dimensional `HistogramND` or result of `numpy.histogram`."""
    if isinstance(item, HistogramND):
        return len(item.edges) == 1
    return is_histogram_nd(item) and item[0].ndim == 1


def histogram_to_density(item: Any) -> _core.Density:
    histogram = to_histogram_nd(item)
    return _core.Density.from_histogram(histogram.masses, histogram.edges[0], False)


def resolve_density_flag(density: bool | None, counts: Any) -> bool | None:
    """Return whether `counts` are heights, or None if the core must infer it from their values."""
    if density is not None:
        return check_flag("density", density)
    return False if isinstance(counts, np.ndarray) and counts.dtype.kind in "biu" else None
