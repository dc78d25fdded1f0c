"""The `Density` class, which represents every univariate distribution in this library."""

import math
from collections.abc import Iterable
from typing import Any, Literal, overload

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._utils.arrays import FloatArray, to_float_array, to_float_vector
from .._utils.columns import check_aligned, materialize
from .._utils.datetimes import TimeKind, check_time_kind, read_positions, to_positions
from .._utils.formatting import format_count, format_value
from .._utils.optional_imports import import_optional
from .._utils.optional_types import Axes, PPoly
from .._utils.public_api import public
from .._utils.seeds import draw_fresh_seed
from .._utils.validation import Seed, check_fraction, check_integer, check_seed, check_workers
from .cdf_approximation import UnreachableToleranceError
from .from_scipy import approximate_distribution, describe_distribution
from .histogram_nd import histogram_to_density, is_histogram_1d, resolve_density_flag
lazy from .._plotting.data import read_plot_data
lazy from .._plotting.density import plot_density
lazy from .to_scipy import to_frozen_distribution

SCIPY_TOL = 1e-4
# For this many draws, the checks of the shape and the memory would take as long as the draws.
MAX_UNCHECKED_DRAWS = 1000
# These types skip the conversion to an array, which takes several times as long as a query.
SCALAR_TYPES = float, int, np.float32, np.int64


@public
class Density:
    """A univariate distribution: polynomial pieces of degree 0 to 3, plus point masses.

    Create one with a ``from_`` method or `mixture`; each normalizes the total mass to one. Pieces
    are half-open, ``[a, b)``, except that the last is closed. Instances are immutable and safe to
    share between threads.

    Attributes
    ----------
    breaks : ndarray
        The ends of the pieces.
    degree : int
        The degree of the pieces.
    coefficients : ndarray
        The polynomial coefficients of each piece.
    atoms : tuple of ndarray
        The values and the masses of the point masses.

    See Also
    --------
    estimate : Estimate a density from a sample.
    distance : Compute the distance between two densities.
    HistogramND : A histogram in several dimensions.

    Notes
    -----
    Evaluation takes O(log n) time per point for n pieces. Points may be infinite. Timestamps are
    converted to seconds since 1970.

    Examples
    --------
    >>> f = Density.from_histogram([1, 3], [0, 1, 2])
    >>> f.pdf(1.5), f.cdf(1.0), f.ppf(0.625)
    (0.75, 0.25, 1.5)
    """

    __slots__ = ("_native",)

    def __init__(self, native: _core.Density) -> None:
        if not isinstance(native, _core.Density):
            raise TypeError(
                f"build a Density with a method such as Density.from_histogram, not "
                f"{format_value(native)}"
            )
        self._native = native

    @staticmethod
    def from_histogram(
        counts: ArrayLike, edges: ArrayLike, *, density: bool | None = None
    ) -> Density:
        """Create a piecewise constant density, as from the result of `numpy.histogram`.

        Parameters
        ----------
        counts : array_like of shape (n,)
            The non-negative mass or height of each bin.
        edges : array_like of shape (n + 1,)
            The strictly increasing bin edges.
        density : bool, optional
            True if `counts` are heights, and False if they are masses. By default they are heights
            if they integrate to one, as those of ``numpy.histogram(density=True)`` do.

        Returns
        -------
        Density
            A density of degree 0.

        Raises
        ------
        ValueError
            If the counts or edges are invalid, or `density` is omitted and `counts` could be either
            masses or heights.

        Examples
        --------
        >>> Density.from_histogram([1, 1], [0, 1, 5]).pdf([0.5, 3])
        array([0.5  , 0.125])
        """
        values, breaks = to_float_vector("counts", counts), to_float_vector("edges", edges)
        if density is not None or values is not counts:  # Otherwise the result would be None.
            density = resolve_density_flag(density, counts)
        return Density(_core.Density.from_histogram(values, breaks, density))

    @staticmethod
    def from_points(x: ArrayLike, y: ArrayLike) -> Density:
        """Create a density that interpolates points linearly, and is zero outside them.

        Parameters
        ----------
        x : array_like of shape (n,)
            At least two strictly increasing positions.
        y : array_like of shape (n,)
            The non-negative heights at `x`, up to a common factor.

        Returns
        -------
        Density
            A density of degree 1.

        Raises
        ------
        ValueError
            If `x` does not increase, or `y` is negative, not finite or all zero.

        Examples
        --------
        >>> Density.from_points([0, 1, 2], [0, 5, 0]).pdf(1.0)
        1.0
        """
        return Density(_core.Density.from_points(*_read_paired_vectors("x", x, "y", y)))

    @staticmethod
    def from_ppoly(ppoly: PPoly) -> Density:
        """Create a density from a SciPy piecewise polynomial, restricted to its breaks.

        Parameters
        ----------
        ppoly : scipy.interpolate.PPoly
            A non-negative, scalar-valued polynomial of degree at most 3.

        Returns
        -------
        Density
            The normalized polynomial.

        Raises
        ------
        ValueError
            If `ppoly` is negative anywhere, is not scalar-valued, or has a degree above 3.

        Examples
        --------
        >>> from scipy.interpolate import PPoly
        >>> Density.from_ppoly(PPoly([[1], [0]], [0, 1])).cdf(0.5)
        0.25
        """
        interpolate = import_optional("scipy.interpolate", "scipy")
        if not isinstance(ppoly, interpolate.PPoly):
            raise TypeError(
                f"ppoly must be a scipy.interpolate.PPoly, but is {format_value(ppoly)}"
            )
        breaks = to_float_vector("ppoly.x", ppoly.x)
        powers = to_float_array("ppoly.c", ppoly.c)[::-1]
        if powers.ndim != 2:
            raise ValueError(f"ppoly must be scalar-valued, but ppoly.c has shape {powers.shape}")
        degree = int(np.flatnonzero(powers.any(axis=1)).max(initial=0))
        if degree > 3:
            raise ValueError(f"ppoly must have degree at most 3, but has degree {degree}")
        powers = powers[: degree + 1]
        widths = np.diff(breaks)
        if breaks[0] > breaks[-1]:
            # Each piece is expanded about its right end; re-expand it about its left end.
            powers = powers.copy()
            for step in range(degree):
                for k in reversed(range(step, degree)):
                    powers[k] += powers[k + 1] * widths
            breaks, widths, powers = breaks[::-1], widths[::-1], powers[:, ::-1]
        has_width = widths != 0  # Splines repeat their end knots.
        return Density(
            _core.Density.from_ppoly(degree, breaks[np.r_[True, has_width]], powers.T[has_width])
        )

    @staticmethod
    def from_pmf(values: ArrayLike, probabilities: ArrayLike) -> Density:
        """Create a discrete distribution.

        Parameters
        ----------
        values : array_like of shape (n,)
            The positions of the point masses, in any order. Equal values are merged.
        probabilities : array_like of shape (n,)
            The non-negative masses, up to a common factor.

        Returns
        -------
        Density
            A distribution with atoms and no pieces.

        Raises
        ------
        ValueError
            If a value is not finite, or `probabilities` is negative, not finite or all zero.

        Examples
        --------
        >>> Density.from_pmf([3, 1, 3], [1, 2, 1]).atoms
        (array([1., 3.]), array([0.5, 0.5]))
        """
        vectors = _read_paired_vectors("values", values, "probabilities", probabilities)
        return Density(_core.Density.from_pmf(*vectors))

    @staticmethod
    def from_scipy(dist: Any, *, tol: float = SCIPY_TOL) -> Density:
        """Approximate a SciPy distribution.

        Infinite tails are truncated, but far enough out to preserve a finite mean and variance.

        Parameters
        ----------
        dist : object
            A frozen continuous or discrete distribution, an ``rv_histogram``, or a random variable
            such as ``scipy.stats.Normal()``.
        tol : float, default 1e-4
            The maximum L1 error, between 0 and 1.

        Returns
        -------
        Density
            The approximation.

        Raises
        ------
        TypeError
            If `dist` is not a univariate SciPy distribution.
        ValueError
            If its parameters are invalid, or `tol` cannot be met. The message then gives a
            tolerance that can.

        See Also
        --------
        to_scipy : The reverse conversion.

        Examples
        --------
        >>> from scipy import stats
        >>> round(Density.from_scipy(stats.norm()).cdf(1.0), 3)
        0.841
        """
        return Density(approximate_distribution(dist, check_fraction("tol", tol)))

    @staticmethod
    def mixture(parts: Iterable[Any], weights: ArrayLike, *, workers: int | None = None) -> Density:
        """Create the exact mixture of several distributions.

        Parameters
        ----------
        parts : iterable
            Densities, one-dimensional histograms, or SciPy distributions, which are converted as by
            `from_scipy`.
        weights : array_like
            One non-negative weight per part, up to a common factor.
        workers : int, optional
            The maximum number of threads. By default, all available cores.

        Returns
        -------
        Density
            The weighted sum of `parts`.

        Raises
        ------
        ValueError
            If `weights` has the wrong length, or is negative, not finite or all zero.

        Examples
        --------
        >>> parts = Density.from_pmf([0], [1]), Density.from_histogram([1], [0, 2])
        >>> Density.mixture(parts, [1, 3]).cdf(0.0)
        0.25
        """
        if type(parts) is not list:
            check_aligned({"parts": parts, "weights": weights})
        natives = [to_native_density(part) for part in parts]
        return Density(
            _core.Density.mixture(
                natives, to_float_vector("weights", weights), check_workers(workers)
            )
        )

    @property
    def breaks(self) -> FloatArray:
        """The ends of the pieces, read-only; empty if there are only point masses."""
        return self._native.breaks

    @property
    def degree(self) -> int:
        """The degree of the pieces, from 0 to 3."""
        return self._native.degree

    @property
    def coefficients(self) -> FloatArray:
        """The coefficients of the pieces, read-only, with shape (piece count, degree + 1).

        Row i gives the height at ``a + t * (b - a)`` on piece i, in increasing powers of t.
        """
        return self._native.coefficients.reshape(-1, self.degree + 1)

    @property
    def atoms(self) -> tuple[FloatArray, FloatArray]:
        """The point masses, as increasing values and their masses."""
        return self._native.atom_values, self._native.atom_masses

    def _get_time_kind(self) -> TimeKind | None:
        return None

    def _evaluate(self, query: _core.Query, points: ArrayLike, workers: int | None) -> Any:
        if query is _core.Query.ppf:
            array = to_float_array("p", points)
        else:
            array = to_positions("x", points, self._get_time_kind())
        values = self._native.evaluate(query, array, check_workers(workers))
        return values if values.ndim else float(values)

    @overload
    def pdf(self, x: float, *, workers: int | None = None) -> float: ...
    @overload
    def pdf(self, x: ArrayLike, *, workers: int | None = None) -> FloatArray: ...
    def pdf(self, x: ArrayLike, *, workers: int | None = None) -> Any:
        """Evaluate the probability density function of the continuous part.

        Parameters
        ----------
        x : float or array_like
            The points, of any shape.
        workers : int, optional
            The maximum number of threads. By default, all available cores.

        Returns
        -------
        float or ndarray
            The height at each point. Atoms do not contribute.

        Raises
        ------
        ValueError
            If a point is NaN.
        """
        if workers is None and isinstance(x, SCALAR_TYPES):
            return self._native.pdf(x)
        return self._evaluate(_core.Query.pdf, x, workers)

    @overload
    def logpdf(self, x: float, *, workers: int | None = None) -> float: ...
    @overload
    def logpdf(self, x: ArrayLike, *, workers: int | None = None) -> FloatArray: ...
    def logpdf(self, x: ArrayLike, *, workers: int | None = None) -> Any:
        """Evaluate the logarithm of `pdf`.

        Parameters
        ----------
        x : float or array_like
            The points, of any shape.
        workers : int, optional
            The maximum number of threads. By default, all available cores.

        Returns
        -------
        float or ndarray
            The log height at each point, which is minus infinity where `pdf` is zero.

        Raises
        ------
        ValueError
            If a point is NaN.
        """
        if workers is None and isinstance(x, SCALAR_TYPES):
            return self._native.logpdf(x)
        return self._evaluate(_core.Query.logpdf, x, workers)

    @overload
    def cdf(self, x: float, *, workers: int | None = None) -> float: ...
    @overload
    def cdf(self, x: ArrayLike, *, workers: int | None = None) -> FloatArray: ...
    def cdf(self, x: ArrayLike, *, workers: int | None = None) -> Any:
        """Evaluate the cumulative distribution function.

        Parameters
        ----------
        x : float or array_like
            The points, of any shape.
        workers : int, optional
            The maximum number of threads. By default, all available cores.

        Returns
        -------
        float or ndarray
            P(X <= x) at each point, atoms included.

        Raises
        ------
        ValueError
            If a point is NaN.
        """
        if workers is None and isinstance(x, SCALAR_TYPES):
            return self._native.cdf(x)
        return self._evaluate(_core.Query.cdf, x, workers)

    @overload
    def sf(self, x: float, *, workers: int | None = None) -> float: ...
    @overload
    def sf(self, x: ArrayLike, *, workers: int | None = None) -> FloatArray: ...
    def sf(self, x: ArrayLike, *, workers: int | None = None) -> Any:
        """Evaluate the survival function.

        Parameters
        ----------
        x : float or array_like
            The points, of any shape.
        workers : int, optional
            The maximum number of threads. By default, all available cores.

        Returns
        -------
        float or ndarray
            P(X > x) at each point, summed from the right so that small tails keep their precision.

        Raises
        ------
        ValueError
            If a point is NaN.
        """
        if workers is None and isinstance(x, SCALAR_TYPES):
            return self._native.sf(x)
        return self._evaluate(_core.Query.sf, x, workers)

    @overload
    def ppf(self, p: float, *, workers: int | None = None) -> float: ...
    @overload
    def ppf(self, p: ArrayLike, *, workers: int | None = None) -> FloatArray: ...
    def ppf(self, p: ArrayLike, *, workers: int | None = None) -> Any:
        """Evaluate the quantile function.

        Parameters
        ----------
        p : float or array_like
            Probabilities in [0, 1], of any shape.
        workers : int, optional
            The maximum number of threads. By default, all available cores.

        Returns
        -------
        float or ndarray
            The smallest x in the support with ``cdf(x) >= p``, for each probability.

        Raises
        ------
        ValueError
            If a probability is NaN or outside [0, 1].
        """
        if workers is None and isinstance(p, SCALAR_TYPES):
            return self._native.ppf(p)
        return self._evaluate(_core.Query.ppf, p, workers)

    def rvs(
        self, size: int | tuple[int, ...], seed: Seed | None = None, *, workers: int | None = None
    ) -> FloatArray:
        """Draw independent random variates.

        Parameters
        ----------
        size : int or tuple of int
            The shape of the result.
        seed : int or numpy.random.Generator, optional
            Equal seeds give equal variates. By default, every call gives new variates.
        workers : int, optional
            The maximum number of threads, which does not affect the result. By default, all
            available cores.

        Returns
        -------
        ndarray
            The variates.

        Raises
        ------
        MemoryError
            If the result would exceed the available memory.
        """
        seed = draw_fresh_seed() if seed is None else check_seed(seed)
        if type(size) is int and 0 <= size <= MAX_UNCHECKED_DRAWS:
            return self._native.rvs(size, seed, check_workers(workers))
        shape = [check_integer("size", n, 0) for n in (size if isinstance(size, tuple) else [size])]
        if (count := math.prod(shape)) >= 2**60:
            raise ValueError(f"size is too large for an array: {size}")
        _core.check_memory(
            8 * count, f"{count:,} draws", "draw them in parts, each with a different seed"
        )
        return self._native.rvs(count, seed, check_workers(workers)).reshape(shape)

    def mean(self) -> float:
        """Compute the mean.

        Returns
        -------
        float
            The expected value, atoms included.
        """
        return self._native.mean()

    def var(self) -> float:
        """Compute the variance.

        Returns
        -------
        float
            The variance, atoms included.
        """
        return self._native.var()

    def support(self) -> tuple[float, float]:
        """Return the smallest interval that contains all the mass.

        Returns
        -------
        low, high : float
            The ends of the interval.
        """
        return self._native.support()

    def to_scipy(self) -> Any:
        """Convert to a frozen SciPy distribution.

        Returns
        -------
        object
            A discrete distribution if there are only atoms, and otherwise a continuous one. If
            there are both pieces and atoms, its ``pdf`` is the continuous part, and its other
            methods include the atoms.

        See Also
        --------
        from_scipy : The reverse conversion.

        Examples
        --------
        >>> float(Density.from_histogram([1], [0, 4]).to_scipy().median())
        2.0
        """
        return to_frozen_distribution(self)

    def plot(
        self,
        ax: Axes | None = None,
        *,
        data: ArrayLike | None = None,
        weights: ArrayLike | None = None,
        scale: Literal["auto", "linear", "log"] = "auto",
        **style: Any,
    ) -> Axes:
        """Draw the density with Matplotlib.

        Point masses are drawn as stems, labeled with their mass. If far tails are outside the
        plotted range, an annotation gives their mass.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            The axes to draw on. By default, the current axes.
        data : array_like, optional
            A sample, whose histogram is drawn behind the density.
        weights : array_like, optional
            One non-negative weight per value of `data`.
        scale : {"auto", "linear", "log"}, default "auto"
            The scale of both axes. On empty axes, "auto" chooses log scales for a positive,
            heavy-tailed distribution.
        **style
            Passed to ``Axes.plot``.

        Returns
        -------
        matplotlib.axes.Axes
            The axes.

        Raises
        ------
        ValueError
            If `weights` is invalid or is passed without `data`, or `scale` is "log" and the
            distribution is not positive.
        """
        sample, kind = None, self._get_time_kind()
        if data is not None:
            data, weights = materialize(data), materialize(weights)
            check_aligned({"data": data, "weights": weights})
            values, data_kind = read_positions("data", data)
            check_time_kind("data", data_kind, kind)
            sample, kind = read_plot_data(values, weights), kind or data_kind
        elif weights is not None:
            raise ValueError("weights requires data, but data is None")
        return plot_density(self._native, ax, sample, scale, kind, style)

    def __getstate__(self) -> Any:
        return (self.degree, self.breaks, self.coefficients, *self.atoms)

    def __setstate__(self, state: Any) -> None:
        self._native = _core.Density(*state)

    def __repr__(self) -> str:
        low, high = self.support()
        parts = []
        if self.breaks.size:
            parts.append(f"{format_count(self.breaks.size - 1, 'piece')} of degree {self.degree}")
        if self.atoms[0].size:
            parts.append(format_count(self.atoms[0].size, "atom"))
        return f"<{type(self).__name__}: {' and '.join(parts)} on [{low:g}, {high:g}]>"


def _read_paired_vectors(
    first_name: str, first: Any, second_name: str, second: Any
) -> tuple[FloatArray, FloatArray]:
    if type(first) is not np.ndarray:
        first, second = materialize(first), materialize(second)
        check_aligned({first_name: first, second_name: second})
    return to_float_vector(first_name, first), to_float_vector(second_name, second)


def to_native_density(item: Any, metric: str = "l1") -> _core.Density:
    """Convert a `Density`, a SciPy distribution or a 1-D histogram to a core density."""
    if isinstance(item, Density):
        return item._native
    if is_histogram_1d(item):
        return histogram_to_density(item)
    try:
        return approximate_distribution(item, SCIPY_TOL, metric=metric)
    except UnreachableToleranceError as error:
        raise create_conversion_error(item, error) from None


def create_conversion_error(item: Any, error: UnreachableToleranceError) -> ValueError:
    return ValueError(
        f"convert {describe_distribution(item)} with Density.from_scipy first: {error}"
    )
