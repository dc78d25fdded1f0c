"""SciPy's circular families, whose `rvs` wraps into a fixed interval while their `cdf` does not."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._utils.arrays import FloatArray
from .scipy_generators import get_parameters

# The lower end of the wrapping interval, by generator class. `vonmises_line` is a `vonmises_gen`.
INTERVAL_STARTS = {"vonmises_gen": -math.pi, "wrapcauchy_gen": 0.0}
MAX_SCALE = 1000


def get_interval_start(generator: Any) -> float | None:
    """Return the lower end of the wrapping interval, or None if `generator` is not circular."""
    return INTERVAL_STARTS.get(type(generator).__name__)


def compute_periodic_cdf(generator: Any, angles: FloatArray, shapes: Sequence[Any]) -> FloatArray:
    """Return the cdf of the standard form, extended so that it grows by 1 in each period."""
    start = INTERVAL_STARTS[type(generator).__name__]
    periods, remainders = np.divmod(angles - start, math.tau)
    return np.asarray(periods + generator.cdf(start + remainders, *shapes))


def get_common_start(items: Sequence[Any]) -> float | None:
    """Return the lower end of one interval for all `items`, or None unless all are circular."""
    starts = []
    for item in items:
        if (start := get_interval_start(getattr(item, "dist", None))) is None:
            return None
        starts.append(start)
    return min(starts)


def wrap_angles(angles: Any, start: float) -> Any:
    """Wrap `angles` into ``[start, start + 2π]``. Values inside it and NaN are unchanged."""
    is_outside = (angles < start) | (angles > start + math.tau)
    return angles - is_outside * math.tau * ((angles - start) // math.tau)


class WrappedDistribution:
    """The draws of a frozen circular distribution, wrapped into ``[start, start + 2π]``."""

    def __init__(self, frozen: Any, start: float) -> None:
        generator, (shapes, loc, scale) = frozen.dist, get_parameters(frozen)
        if scale > MAX_SCALE:
            raise ValueError(
                f"the scale of the circular distribution {generator.name} must be at most "
                f"{MAX_SCALE}, but is {scale}"
            )
        self._generator, self._shapes, self._scale = generator, shapes, scale
        self._start, self._standard_start = start, INTERVAL_STARTS[type(generator).__name__]
        # The periods that the unwrapped support overlaps, as offsets from `loc`.
        phase = (loc + scale * self._standard_start - start) % math.tau
        period_count = math.ceil(phase / math.tau + scale)
        first_offset = scale * self._standard_start - start - phase
        self._offsets = first_offset + math.tau * np.arange(period_count)
        self._cdf_at_start = self._sum_periods(np.array(start))

    def _sum_periods(self, x: FloatArray) -> FloatArray:
        angles = (x[..., None] + self._offsets) / self._scale
        angles = angles.clip(self._standard_start, self._standard_start + math.tau)
        return np.asarray(self._generator.cdf(angles, *self._shapes).sum(axis=-1))

    def support(self) -> tuple[float, float]:
        return self._start, self._start + math.tau

    def cdf(self, x: FloatArray) -> FloatArray:
        return self._sum_periods(x) - self._cdf_at_start

    def ppf(self, p: FloatArray) -> FloatArray:
        """Interpolate the quantiles on a grid, which is accurate enough for the initial breaks."""
        grid = np.linspace(*self.support(), 65)
        return np.asarray(np.interp(p, self.cdf(grid), grid))
