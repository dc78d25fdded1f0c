"""Histogram density estimates."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._samples.binned_sample import compute_float_noise, find_nearest
from .._samples.preprocess import (
    UNBOUNDED,
    DeclaredBounds,
    PreprocessedSample,
    SampleOptions,
    preprocess_sample,
)
from .._samples.resolution import AtomValues, Copies, RoundingDirection, Step
from .._samples.sorted_sample import NanPolicy, count_sorted
from .._utils.arrays import FloatArray, to_float_vector
from .._utils.datetimes import TimeKind, to_positions
from .._utils.formatting import format_value
from .._utils.validation import (
    Seed,
    check_integer,
    check_seed,
    check_workers,
    is_auto,
)
from .cross_validation import WidthFit, check_folds, check_width, fit_width
from .points import WeightedPoints, make_uniform_points
from .result import Estimate
from .width_grid import make_width_grid

MAX_BINS = 100_000_000
# The peak memory for building a histogram.
BYTES_PER_BIN = 80
MAX_EDGE_MAGNITUDE = 1e300
TIE_MARGIN = 1e-9


@dataclass(frozen=True)
class HistogramModel:
    """Histograms with equal bins as a `WidthModel`, whose width is the bin width."""

    origin: float
    extent: float
    step: float
    bounds: tuple[float, float]
    workers: int

    @staticmethod
    def from_points(
        points: WeightedPoints, sample: PreprocessedSample, workers: int
    ) -> HistogramModel:
        """Return the model whose bins start at the lowest value or rounding interval.

        An outlier that is distant enough to cause a loss of precision is not used as the origin.
        """
        values = points.values
        low, high = points.get_order_statistics(np.array([1, 3]) * points.size // 4)
        if sample.source:  # The points are in the interior of their bins, and exclude the extremes.
            values = np.r_[sample.continuous.lows[:-1], sample.continuous.highs[-1]]
        origin = float(values[values.searchsorted(low - 1e6 * (high - low))])
        if sample.step:
            anchor, step = sample.rounding[:2]
            origin = anchor + (float(np.round((origin - anchor) / step)) - 0.5) * step
        end = float(values[-1])
        # The margin keeps the highest value in the last bin despite rounding of the edges.
        extent = end - origin + 4 * math.ulp(max(abs(origin), abs(end)))
        return HistogramModel(origin, extent, sample.step, sample.bounds, workers)

    def _round_widths(self, widths: FloatArray) -> FloatArray:
        """Round `widths` to multiples of `step`, or else to divisors of `extent`."""
        if self.step:
            return np.maximum(np.round(widths / self.step), 1) * self.step
        bin_counts = np.maximum(np.round(np.minimum(self.extent, 1e9 * widths) / widths), 1)
        return np.where(bin_counts < 1e9, np.maximum(self.extent / bin_counts, widths / 2), widths)

    def propose_widths(self, points: WeightedPoints) -> FloatArray:
        # The optimal bin contains about n^(2/3) points on smooth densities, and fewer on others.
        widths = make_width_grid(points, lambda n: (0.4 * n**0.5, 5 * n ** (2 / 3)), self.step)
        return np.unique(self._round_widths(widths))

    def fit_candidates(
        self, points: WeightedPoints, widths: FloatArray, *, are_final: bool
    ) -> list[_core.Density]:
        if not are_final:
            # Commensurate widths give equal heights, whose order would depend on rounding errors.
            widths = widths * (1 + TIE_MARGIN * np.arange(1, widths.size + 1))
        histograms = _core.fit_regular_histograms(*points, self.origin, widths, self.workers)
        return [_clip_bins(histogram, self.bounds) for histogram in histograms]

    def fit_sample(self, sample: PreprocessedSample, width: float) -> _core.Density:
        points = make_uniform_points(sample.resolve_bins(width, self.origin), width)
        # The jittered points of the width search have a different range from these points.
        model = self if sample.source else HistogramModel.from_points(points, sample, self.workers)
        return model.fit_candidates(points, np.array([width]), are_final=True)[0]

    def rescale_width(self, width: float, size_ratio: float) -> float:
        return width  # Rescaling would move the edges, whose positions influenced the selection.


def _clip_bins(histogram: _core.Density, bounds: tuple[float, float]) -> _core.Density:
    """Return `histogram` with its edges clipped to `bounds`. Each bin retains its mass."""
    if bounds == UNBOUNDED:
        return histogram
    edges = np.unique(histogram.breaks.clip(*bounds))
    if edges.size == 1:  # The only bin starts at the upper bound.
        edges = np.r_[max(edges[0] - np.ptp(histogram.breaks), bounds[0]), edges]
    cdf_values = histogram.evaluate(_core.Query.cdf, edges[1:-1], 1)
    masses = np.diff(cdf_values, prepend=0, append=1).clip(0)
    return _core.Density.from_histogram(masses, edges, False)


def histogram(
    x: ArrayLike,
    bins: ArrayLike | Literal["auto"] = "auto",
    *,
    width: float | None = None,
    folds: int | None = None,
    counts: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    bounds: DeclaredBounds = None,
    step: Step = "auto",
    rounding: RoundingDirection = "unknown",
    atoms: AtomValues = "auto",
    copies: Copies = "auto",
    nan_policy: NanPolicy = "raise",
    seed: Seed = 0,
    workers: int | None = None,
) -> Estimate:
    """Compute a histogram of a one-dimensional sample, as a density.

    Parameters
    ----------
    x : array_like, shape (n,)
        The sample: numbers, timestamps or durations, in any array or column.
    bins : int, array_like or "auto", default "auto"
        ``"auto"`` selects a bin width by data splitting with the minimum loss-weight rule; for
        rounded values, the edges are ends of rounding intervals. An integer gives that many equal
        bins over the range of `x`. An array gives increasing edges, which must cover `x`; values
        are then counted as by `numpy.histogram`, and are distributed over their rounding intervals
        only if `step` is a number or `rounding` is not to nearest.
    width : float or duration, optional
        The bin width, as an alternative to `bins`. Each run of empty bins is stored as one piece.
    folds : int, optional
        The number of folds that select the width, as for `kde`. Requires ``bins="auto"`` and no
        `width`.
    bounds : (low, high), optional
        The interval outside which the distribution has no mass. Either end may be None. Bins are
        clipped to the bounds, and retain their mass.
    counts, weights, step, rounding, atoms, copies, nan_policy
        The description of the sample, as for `estimate`.
    seed : int or numpy.random.Generator, default 0
        Determines the folds. The result does not depend on the order of `x`.
    workers : int, optional
        The maximum number of threads. The default is all available cores.

    Returns
    -------
    Estimate
        A piecewise constant density, plus any point masses. Its `width` and `search` attributes
        have the bin width and the record of its selection.

    Raises
    ------
    TypeError
        If an argument has the wrong type.
    ValueError
        If `x` is empty or has a value outside `bounds` or `bins`, an argument is out of range, or
        more than one of `bins`, `width` and `folds` is given.

    See Also
    --------
    estimate : The more accurate automatic estimator.
    kde : A kernel density estimate.
    Density.from_histogram : Builds a density from existing counts and edges.

    Examples
    --------
    >>> histogram([0.1, 0.4, 0.7, 1.9], bins=[0, 1, 2]).pdf([0.5, 1.5])
    array([0.75, 0.25])
    """
    seed, threads = check_seed(seed), check_workers(workers)
    has_bins = not is_auto("bins", bins)
    fold_count = check_folds(folds, "bins" if has_bins else None if width is None else "width")
    if width is not None:
        if has_bins:
            raise ValueError(
                f"give bins or width, but got both: {format_value(bins)} and {format_value(width)}"
            )
        width = check_width("width", width)
    bin_count = _check_bin_count(bins) if has_bins and np.ndim(bins) == 0 else None
    options = SampleOptions(counts, weights, bounds, step, rounding, atoms, copies, nan_policy)
    has_width = has_bins or width is not None
    is_exact = options.needs_sorting or (not has_bins and (has_width or fold_count == 1))
    sample = preprocess_sample(
        x, options, threads, has_width=has_width, is_exact=is_exact, infer_lower_bound=False
    )
    if bin_count is not None:
        fit = _fit_equal_bins(sample, bin_count)
    elif has_bins:
        if is_auto("step", step) and not options.is_directed:
            # A value on an edge belongs to the bin [a, b) that starts there, as in NumPy.
            sample = sample.ignore_rounding()
        fit = _fit_edges(sample, _check_edges(bins, sample.time_kind))
    else:
        build_model = partial(HistogramModel.from_points, sample=sample, workers=threads)
        fit = fit_width(sample, build_model, width, fold_count, seed, threads)
    return Estimate(sample, fit.density, "histogram", width=fit.width, search=fit.search)


def _check_bin_count(bins: object) -> int:
    """Return the scalar argument `bins` as an integer."""
    bin_count = check_integer("bins", bins, 1)
    if bin_count > MAX_BINS:
        raise ValueError(f"bins must be at most {MAX_BINS:,}, but is {bin_count:,}")
    _core.check_memory(BYTES_PER_BIN * bin_count, "the histogram", "use fewer bins")
    return bin_count


def _check_edges(bins: ArrayLike, time_kind: TimeKind | None) -> FloatArray:
    """Return the array argument `bins` as increasing, finite edges."""
    edges = to_float_vector("bins", to_positions("bins", bins, time_kind))
    if edges.size < 2:
        raise ValueError(f"bins must have at least 2 edges, but has {edges.size}")
    if not (is_in_range := np.abs(edges) <= MAX_EDGE_MAGNITUDE).all():
        index = is_in_range.argmin()
        raise ValueError(
            f"bins must be finite and at most {MAX_EDGE_MAGNITUDE} in magnitude, but "
            f"bins[{index}] = {edges[index]}"
        )
    if not (is_increasing := edges[1:] > edges[:-1]).all():
        index = is_increasing.argmin() + 1
        raise ValueError(
            f"bins must increase, but bins[{index}] = {edges[index]:.15g} follows "
            f"{edges[index - 1]:.15g}"
        )
    return edges


def _get_range(sample: PreprocessedSample) -> tuple[float, float]:
    """Return the minimum and maximum of the continuous part of `sample`."""
    return float(sample.continuous.lows[0]), float(sample.continuous.highs[-1])


def _fit_equal_bins(sample: PreprocessedSample, bin_count: int) -> WidthFit:
    """Fit `bin_count` equal bins that cover the rounding intervals of `sample`."""
    if sample.is_empty:
        return WidthFit(None, None, None)
    low, high = _get_range(sample)
    low, high = np.clip([low - sample.step / 2, high + sample.step / 2], *sample.bounds).tolist()
    if low == high:
        raise ValueError(f"a number of bins needs a range, but every value is {low}")
    edges = np.linspace(low, high, bin_count + 1)
    return WidthFit(_make_histogram(sample, edges), (high - low) / bin_count, None)


def _fit_edges(sample: PreprocessedSample, edges: FloatArray) -> WidthFit:
    """Fit the bins between `edges`, which must cover `sample`."""
    if sample.is_empty:
        return WidthFit(None, None, None)
    low, high = _get_range(sample)
    if low < edges[0] or high > edges[-1]:
        raise ValueError(
            f"bins run from {edges[0]} to {edges[-1]}, but x holds "
            f"{low if low < edges[0] else high}"
        )
    return WidthFit(_make_histogram(sample, edges), None, None)


def _make_histogram(sample: PreprocessedSample, edges: FloatArray) -> _core.Density:
    """Return the density of the continuous part of `sample` on the bins between `edges`."""
    counts = _count_by_bin(sample, edges[1:-1])
    return _clip_bins(_core.Density.from_histogram(counts, edges, False), sample.bounds)


def _count_by_bin(sample: PreprocessedSample, inner_edges: FloatArray) -> FloatArray:
    """Return the continuous mass in each bin.

    The outer bins are unbounded, so they include rounding intervals that overlap the outer edges.
    """
    if sample.step or sample.rounding.is_irregular:
        values, counts = make_uniform_points(sample.resolve_bins())
        return count_sorted(values, counts if counts.size else None, inner_edges)
    atoms, masses = sample.atoms, sample.atom_masses
    if atoms.size:  # An atom includes values within floating-point noise, which no edge may split.
        nearest = atoms[find_nearest(atoms, inner_edges)]
        noise = compute_float_noise(nearest, sample.continuous.spread)
        inner_edges = np.maximum.accumulate(
            np.where(np.abs(inner_edges - nearest) < noise, nearest - noise, inner_edges)
        )
    counts = sample.count_by_bin(inner_edges)
    continuous_counts = counts - count_sorted(atoms, masses, inner_edges)
    return np.where(continuous_counts > 1e-12 * counts, continuous_counts, 0)
