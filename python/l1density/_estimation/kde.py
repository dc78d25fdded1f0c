"""Kernel density estimates."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._samples.preprocess import (
    UNBOUNDED,
    DeclaredBounds,
    PreprocessedSample,
    SampleOptions,
    preprocess_sample,
)
from .._samples.resolution import AtomValues, Copies, Rounding, RoundingDirection, Step
from .._samples.sorted_sample import NanPolicy
from .._utils.arrays import FloatArray
from .._utils.validation import (
    Seed,
    check_option,
    check_real,
    check_seed,
    check_workers,
    is_auto,
)
from .cross_validation import check_folds, check_width, fit_width
from .points import WeightedPoints, make_uniform_points
from .result import Estimate
from .width_grid import make_width_grid

type Kernel = Literal["uniform", "triangular", "epanechnikov", "gaussian"]
KERNELS = dict(_core.Kernel.__members__)
MIN_GAUSSIAN_TOL = 1e-12
# A smaller tolerance is too tight for binning a large sample.
MIN_BINNING_TOL = 1e-8


@dataclass(frozen=True)
class KernelModel:
    """Kernel estimates as a `WidthModel`, whose width is the bandwidth."""

    kernel: _core.Kernel
    tol: float
    min_bandwidth: float
    bounds: tuple[float, float]
    search_bounds: tuple[float, float]  # Reflecting every candidate at an inferred bound is slow.
    workers: int

    def propose_widths(self, points: WeightedPoints) -> FloatArray:
        # The optimal kernel spans about n^(1/2) points at a jump, and n^(4/5) on smooth densities.
        return make_width_grid(points, lambda n: (0.3 * n**0.5, 0.6 * n**0.8), self.min_bandwidth)

    def fit_candidates(
        self, points: WeightedPoints, widths: FloatArray, *, are_final: bool
    ) -> list[_core.Density]:
        # For comparing fits, a tolerance of the order of their sampling error suffices.
        sampling_errors = 0.5 * points.size**-0.4 * np.sqrt(widths[-1]) / np.sqrt(widths)
        tols = np.full(widths.size, self.tol) if are_final else np.minimum(sampling_errors, 0.06)
        bandwidth_tolerance_pairs = list(zip(widths.tolist(), tols.tolist(), strict=True))
        estimates = _core.compute_kernel_estimates(
            *points, bandwidth_tolerance_pairs, self.kernel, self.workers
        )
        low, high = bounds = self.bounds if are_final else self.search_bounds
        if bounds == UNBOUNDED:
            return estimates
        return [
            estimate
            if low <= (breaks := estimate.breaks)[0] and breaks[-1] <= high
            else _core.reflect_density(estimate, low, high)
            for estimate in estimates
        ]

    def fit_sample(self, sample: PreprocessedSample, width: float) -> _core.Density:
        model = self
        if sample.source:
            # Half of the tolerance covers binning, including a step that is finer than the bins.
            sample = sample.resolve_bins(
                width * _core.compute_merge_width(self.kernel, self.tol / 4)
            )
            model = replace(self, tol=self.tol / 2)
        points = make_uniform_points(sample, width)
        return model.fit_candidates(points, np.array([width]), are_final=True)[0]

    def rescale_width(self, width: float, size_ratio: float) -> float:
        return max(float(width * size_ratio**-0.2), self.min_bandwidth)


def _compute_min_bandwidth(points: WeightedPoints, lattice: Rounding) -> float:
    """Return the minimum bandwidth for values that were rounded to `lattice`.

    Below 0.4 steps, a kernel estimate resolves the individual rounding intervals. The minimum is
    lower if fewer than 20 intervals hold the mass, because smoothing would distort their masses.
    """
    if not lattice.step:
        return 0.0
    ranks = np.arange(0, points.size, 1 + points.size // 4096)
    indices, _ = lattice.locate(points.get_order_statistics(ranks))
    fractions = np.unique(indices, return_counts=True)[1] / indices.size
    effective_interval_count = 1 / float(np.sum(fractions**2))
    return 0.4 * lattice.step * min(1, effective_interval_count / 20) ** 2


def _check_tolerance(value: object, kernel: _core.Kernel) -> float:
    """Return the argument `tol` as a float, if `kernel` supports it."""
    tol = check_real("tol", value)
    if not 0 <= tol < 1:
        raise ValueError(f"tol must be at least 0 and below 1, but is {tol:g}")
    if kernel is _core.Kernel.gaussian and tol < MIN_GAUSSIAN_TOL:
        raise ValueError(
            "the Gaussian kernel is not piecewise polynomial, so it needs "
            f"tol >= {MIN_GAUSSIAN_TOL}, but tol is {tol:g}"
        )
    return tol


def kde(
    x: ArrayLike,
    bandwidth: float | Literal["auto"] = "auto",
    *,
    kernel: Kernel = "triangular",
    tol: float = 1e-4,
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
    """Compute a kernel density estimate of a one-dimensional sample.

    Parameters
    ----------
    x : array_like, shape (n,)
        The sample: numbers, timestamps or durations, in any array or column.
    bandwidth : float, duration or "auto", default "auto"
        The standard deviation of the kernel. ``"auto"`` selects it by data splitting with the
        minimum loss-weight rule.
    kernel : {"triangular", "uniform", "epanechnikov", "gaussian"}, default "triangular"
        The shape of the kernel.
    tol : float, default 1e-4
        The maximum L1 distance from the exact estimate. ``0`` is exact, with up to 3n pieces. The
        Gaussian kernel needs at least 1e-12.
    folds : int, optional
        With 2 to 100 (the default is 5), the tests are averaged over the folds, and the selected
        bandwidth is applied to the whole sample. ``1`` holds out a quarter and returns the selected
        training fit, which is less accurate on average but has a proved error bound. Requires
        ``bandwidth="auto"``.
    bounds : (low, high), optional
        The interval outside which the distribution has no mass. Either end may be None. A sample
        with no negative value is bounded at 0, unless `low` is given; it may be ``-inf``.
        Kernels are reflected at the bounds.
    counts, weights, step, rounding, atoms, copies, nan_policy
        The description of the sample, as for `estimate`.
    seed : int or numpy.random.Generator, default 0
        Determines the folds. The result does not depend on the order of `x`.
    workers : int, optional
        The maximum number of threads. The default is all available cores.

    Returns
    -------
    Estimate
        A piecewise polynomial density, plus any point masses. Its `bandwidth` and `search`
        attributes have the bandwidth and the record of its selection.

    Raises
    ------
    TypeError
        If an argument has the wrong type.
    ValueError
        If `x` is empty or has a value outside `bounds`, an argument is out of range, or both
        `bandwidth` and `folds` are given.

    See Also
    --------
    estimate : The more accurate automatic estimator.
    histogram : A histogram with equal or given bins.

    Examples
    --------
    >>> kde([0.0, 3.0], bandwidth=0.5).cdf(1.5)
    0.5
    """
    native_kernel = check_option("kernel", kernel, KERNELS)
    tol = _check_tolerance(tol, native_kernel)
    width = None if is_auto("bandwidth", bandwidth) else check_width("bandwidth", bandwidth)
    fold_count = check_folds(folds, None if width is None else "bandwidth")
    seed, threads = check_seed(seed), check_workers(workers)
    options = SampleOptions(counts, weights, bounds, step, rounding, atoms, copies, nan_policy)
    is_exact = tol < MIN_BINNING_TOL or (fold_count == 1 and width is None) or options.needs_sorting
    sample = preprocess_sample(x, options, threads, has_width=width is not None, is_exact=is_exact)

    def build_model(points: WeightedPoints) -> KernelModel:
        min_bandwidth = _compute_min_bandwidth(points, sample.rounding)
        return KernelModel(
            native_kernel, tol, min_bandwidth, sample.bounds, sample.declared_bounds, threads
        )

    if width is None or sample.is_empty:
        density, width, search = fit_width(sample, build_model, width, fold_count, seed, threads)
    else:  # A fixed bandwidth needs no minimum, so the points for `build_model` are not computed.
        model = KernelModel(native_kernel, tol, 0.0, sample.bounds, sample.declared_bounds, threads)
        density, search = model.fit_sample(sample, width), None
    return Estimate(sample, density, "kde", kernel=kernel, width=width, search=search)
