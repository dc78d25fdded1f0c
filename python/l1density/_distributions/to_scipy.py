"""SciPy distribution objects that are backed by a `Density`."""

import math
import operator
from collections.abc import Callable
from typing import Any, Protocol, Self

import numpy as np

from .._utils.arrays import FloatArray
from .._utils.optional_imports import import_optional

stats: Any = import_optional("scipy.stats", "scipy")

NODES, NODE_WEIGHTS = np.polynomial.legendre.leggauss(24)


class DensityLike(Protocol):
    """The part of `Density` that the generators use."""

    @property
    def breaks(self) -> FloatArray: ...
    @property
    def atoms(self) -> tuple[FloatArray, FloatArray]: ...
    def pdf(self, x: FloatArray, /) -> FloatArray: ...
    def logpdf(self, x: FloatArray, /) -> FloatArray: ...
    def cdf(self, x: FloatArray, /) -> FloatArray: ...
    def sf(self, x: FloatArray, /) -> FloatArray: ...
    def ppf(self, p: FloatArray, /) -> FloatArray: ...
    def mean(self) -> float: ...
    def var(self) -> float: ...
    def support(self) -> tuple[float, float]: ...
    def to_scipy(self) -> Any: ...


class _PickledConversion:
    """Unpickles as ``density.to_scipy()``."""

    def __init__(self, density: DensityLike) -> None:
        self._density = density

    def __reduce__(self) -> Any:
        return operator.methodcaller("to_scipy"), (self._density,)


class _DensityGenerator:
    """The methods that the continuous and the discrete generator share."""

    l1density: DensityLike
    _random_state: Any

    def _cdf(self, x: FloatArray) -> FloatArray:
        return self.l1density.cdf(x)

    def _sf(self, x: FloatArray) -> FloatArray:
        return self.l1density.sf(x)

    def _ppf(self, p: FloatArray) -> FloatArray:
        return self.l1density.ppf(p)

    def _stats(self) -> tuple[float, ...]:
        """Compute from central moments. SciPy uses raw moments, which cancel far from zero."""
        mean, variance = self.l1density.mean(), self.l1density.var()
        if variance == 0:
            return mean, variance, math.nan, math.nan
        skewness = self._compute_expectation(lambda x: ((x - mean) / variance**0.5) ** 3)
        kurtosis = self._compute_expectation(lambda x: ((x - mean) / variance**0.5) ** 4)
        return mean, variance, skewness, kurtosis - 3

    def _munp(self, order: float) -> float:
        return self._compute_expectation(lambda x: x**order)

    def _compute_expectation(
        self,
        function: Callable[[FloatArray], FloatArray],
        low: float = -math.inf,
        high: float = math.inf,
    ) -> float:
        """Integrate `function` against the distribution over [low, high], piece by piece."""
        breaks = np.unique(self.l1density.breaks.clip(low, high))
        half_widths = np.diff(breaks)[:, None] / 2
        nodes = breaks[:-1, None] + half_widths * (NODES + 1)
        values, masses = self.l1density.atoms
        x = np.r_[nodes.ravel(), values]
        weights = np.r_[
            (self.l1density.pdf(nodes) * half_widths * NODE_WEIGHTS).ravel(),
            masses * ((values >= low) & (values <= high)),
        ]
        return float(function(x[weights > 0]) @ weights[weights > 0])

    def __reduce__(self) -> Any:
        state = {"_random_state": self._random_state}
        return getattr, (_PickledConversion(self.l1density), "dist"), state


# SciPy does not export the class of ``rv_discrete(values=...)``.
_SampleGenerator: Any = type(stats.rv_discrete(values=([0], [1])))


class PointMasses(_DensityGenerator, _SampleGenerator):  # type: ignore[misc]
    """The generator for a density that has only atoms."""

    def __new__(cls, *args: Any, **options: Any) -> Self:
        return object.__new__(cls)  # rv_discrete.__new__ would substitute its own class.

    def __init__(self, l1density: DensityLike) -> None:
        self.l1density = l1density
        super().__init__(values=l1density.atoms)

    def _updated_ctor_param(self) -> dict[str, Any]:
        return {"l1density": self.l1density}

    def _pmf(self, x: FloatArray) -> FloatArray:
        values, masses = self.l1density.atoms
        indices = values.searchsorted(x).clip(max=values.size - 1)
        return np.where(values[indices] == x, masses[indices], 0)

    def expect(
        self,
        func: Callable[[FloatArray], FloatArray] | None = None,
        args: tuple[()] = (),
        loc: float = 0,
        lb: float | None = None,
        ub: float | None = None,
        conditional: bool = False,
        **summation_options: Any,
    ) -> float:
        """Sum over the atoms. SciPy's method assumes integer values when it conditions on `lb`."""
        values, masses = self.l1density.atoms
        values = values + loc
        is_inside = (values >= (-math.inf if lb is None else lb)) & (
            values <= (math.inf if ub is None else ub)
        )
        values, masses = values[is_inside], masses[is_inside]
        total = np.sum((func(values) if func else values) * masses)
        return float(total / masses.sum() if conditional else total)


class Piecewise(_DensityGenerator, stats.rv_continuous):  # type: ignore[misc]
    """The continuous generator. It integrates piecewise: SciPy's quadrature can miss a peak."""

    def __init__(self, l1density: DensityLike, **options: Any) -> None:
        self.l1density = l1density
        low, high = l1density.support()
        # SciPy takes the cdf to be 0 at the lower end, which would lose an atom there.
        low = math.nextafter(low, -math.inf) if low in l1density.atoms[0] else low
        super().__init__(**{"a": low, "b": high, "name": "l1density"} | options)

    def _updated_ctor_param(self) -> dict[str, Any]:
        return {"l1density": self.l1density, **super()._updated_ctor_param()}

    def _pdf(self, x: FloatArray) -> FloatArray:
        return self.l1density.pdf(x)

    def _entropy(self) -> float:
        if self.l1density.atoms[0].size:
            return -math.inf
        return -self._compute_expectation(self.l1density.logpdf)

    def expect(
        self,
        func: Callable[[float], float] | None = None,
        args: tuple[()] = (),
        loc: float = 0,
        scale: float = 1,
        lb: float | None = None,
        ub: float | None = None,
        conditional: bool = False,
    ) -> float:
        ends = [
            default if end is None else (end - loc) / scale
            for end, default in [(lb, -math.inf), (ub, math.inf)]
        ]
        vectorized = np.vectorize(func or float, otypes=[float])
        total = self._compute_expectation(lambda x: vectorized(loc + scale * x), *ends)
        return total / self._compute_expectation(np.ones_like, *ends) if conditional else total


def to_frozen_distribution(density: DensityLike) -> Any:
    if density.breaks.size:
        return Piecewise(density)()
    return PointMasses(density)()
