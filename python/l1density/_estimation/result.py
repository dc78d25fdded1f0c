"""The result type of the estimators."""

import copyreg
from typing import Any

from .. import _core
from .._distributions.density import Density
from .._samples.preprocess import PreprocessedSample
from .._utils.datetimes import TimeKind
from .._utils.formatting import format_report
from .._utils.public_api import public
from .cross_validation import WidthSearch
from .metadata import Blend, EstimateMetadata
from .summary import describe_model, get_report_rows


@public
class Estimate(Density):
    """A `Density` with a record of its sample and of how it was fitted.

    `estimate`, `kde` and `histogram` return it; it is not constructed directly.

    Attributes
    ----------
    model : {"auto", "kde", "histogram"}
        The estimator that produced it.
    blend : Blend or None
        The candidates and weights of `estimate`.
    kernel : str or None
        The kernel of `kde`.
    bandwidth : float or None
        The standard deviation of that kernel.
    width : float or None
        The bin width of a `histogram` with equal bins.
    search : WidthSearch or None
        The record of the selection of `bandwidth` or `width`.
    n : int
        The sample size, excluding omitted values.
    omitted : int
        The number of missing or infinite values that were dropped.
    effective_n : float
        The effective sample size under importance weights, or else `n`.
    step : float
        The step to which the values were rounded, or 0.
    has_uneven_steps : bool
        Whether the rounding step varies, as with significant figures.
    bounds : tuple of float
        The declared bounds, with infinity for an undeclared end.
    time_kind : {"timestamps", "durations"} or None
        The temporal type of the sample, if any. Positions are then in seconds.

    See Also
    --------
    Density : The inherited methods, such as `pdf`, `cdf`, `ppf` and `plot`.

    Examples
    --------
    >>> f = kde(np.random.default_rng(0).normal(size=500).round(1), bandwidth=0.3)
    >>> f.model, f.n, f.step, f.bandwidth
    ('kde', 500, 0.1, 0.3)
    """

    __slots__ = ("_metadata",)

    def __init__(
        self,
        sample: PreprocessedSample,
        continuous: _core.Density | None,
        model: str,
        *,
        kernel: str | None = None,
        width: float | None = None,
        search: WidthSearch | None = None,
        blend: Blend | None = None,
    ) -> None:
        super().__init__(_core.add_point_masses(sample.native, continuous))
        self._metadata = EstimateMetadata(
            kernel,
            width,
            search,
            sample.size,
            sample.omitted,
            sample.step,
            model == "auto",
            blend,
            sample.declared_bounds,
            sample.rounding.is_irregular,
            sample.time_kind,
            sample.effective_size,
        )

    @property
    def model(self) -> str:
        """The estimator: ``"auto"``, ``"kde"`` or ``"histogram"``."""
        if self._metadata.is_automatic:
            return "auto"
        return "histogram" if self.kernel is None else "kde"

    @property
    def blend(self) -> Blend | None:
        """The candidates and weights; None for other models, or if there are only atoms."""
        return self._metadata.blend

    @property
    def kernel(self) -> str | None:
        """The name of the kernel; None for other models."""
        return self._metadata.kernel

    @property
    def bandwidth(self) -> float | None:
        """The kernel's standard deviation; None for a histogram, or if there are only atoms."""
        return self._metadata.width if self.model == "kde" else None

    @property
    def width(self) -> float | None:
        """The bin width; None for a kernel estimate or given edges, or if there are only atoms."""
        return self._metadata.width if self.model == "histogram" else None

    @property
    def search(self) -> WidthSearch | None:
        """The record of the width selection; None if no width was selected."""
        return self._metadata.search

    @property
    def n(self) -> int:
        """The size of the sample, without the omitted values."""
        return self._metadata.n

    @property
    def omitted(self) -> int:
        """The number of missing or infinite values that were dropped."""
        return self._metadata.omitted

    @property
    def step(self) -> float:
        """The step to which the values were rounded, or 0."""
        return self._metadata.step

    @property
    def has_uneven_steps(self) -> bool:
        """Whether the values were rounded to steps that vary, as with significant figures."""
        return self._metadata.has_uneven_steps

    @property
    def bounds(self) -> tuple[float, float]:
        """The declared bounds, with infinity for an undeclared end."""
        return self._metadata.bounds

    @property
    def time_kind(self) -> TimeKind | None:
        """The temporal type of the sample: ``"timestamps"``, ``"durations"`` or None."""
        return self._metadata.time_kind

    @property
    def effective_n(self) -> float:
        """The effective sample size under importance weights, or else `n`."""
        return self._metadata.effective_n or self.n

    def _get_time_kind(self) -> TimeKind | None:
        return self._metadata.time_kind

    def summary(self) -> str:
        """Describe the sample, the fitted model and its error bound.

        Returns
        -------
        str
            A table of labelled rows, for printing.
        """
        return format_report(self._get_report_rows())

    def _get_report_rows(self) -> dict[str, str]:
        return get_report_rows(self, self._metadata)

    def __repr__(self) -> str:
        model = (
            f"mostly {self.blend.leader}" if self.blend else describe_model(self, self._metadata)
        )
        return f"{super().__repr__()[:-1]}; {model}; n = {self.n:,}>"

    def __getstate__(self) -> Any:
        return super().__getstate__(), self._metadata

    def __reduce__(self) -> tuple[Any, ...]:
        # The metadata is a dict, so that a pickle does not name the private `EstimateMetadata`.
        state = super().__getstate__(), self._metadata._asdict()
        return copyreg.__newobj__, (type(self),), state  # type: ignore[attr-defined]

    def __setstate__(self, state: Any) -> None:
        density_state, metadata = state
        self._metadata = EstimateMetadata(**metadata) if isinstance(metadata, dict) else metadata
        super().__setstate__(density_state)
