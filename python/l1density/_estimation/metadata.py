"""The records that an `Estimate` has in addition to its density."""

from dataclasses import dataclass
from typing import NamedTuple

from .._samples.preprocess import UNBOUNDED
from .._utils.datetimes import TimeKind
from .._utils.public_api import public
from .cross_validation import WidthSearch


@public
@dataclass(frozen=True)
class Blend:
    """The record of how `estimate` screened and weighted its candidates.

    Attributes
    ----------
    weights : dict of str to float
        The mixture weight of each candidate in the continuous part, in decreasing order.
    screened_out : tuple of str
        The names of the candidates that failed the held-out tests.
    clusters : int
        The number of well-separated clusters that were fitted separately. An outlier is a cluster.
    held_out : int
        The number of observations that the tests used.
    excess : float or None
        With probability 95%, the L1 error is at most ``3 * opt + excess``, where ``opt`` is the
        error of the best candidate's training fit. None where no bound is proved, as with weights
        or copies.
    copies : float
        The number of rows that were counted as one independent observation.
    leader : str
        The name of the candidate with the largest weight.

    See Also
    --------
    Estimate : Has this record as its `blend` attribute.

    Examples
    --------
    >>> blend = estimate(np.random.default_rng(0).normal(size=2000)).blend
    >>> blend.leader, blend.clusters, round(sum(blend.weights.values()), 6)
    ('normal', 1, 1.0)
    """

    weights: dict[str, float]
    screened_out: tuple[str, ...]
    clusters: int
    held_out: int
    excess: float | None
    copies: float

    @property
    def leader(self) -> str:
        """The name of the candidate with the largest weight."""
        return next(iter(self.weights))


class EstimateMetadata(NamedTuple):
    """The other fields of an `Estimate`. Saved files store these, so new ones need defaults."""

    kernel: str | None
    width: float | None
    search: WidthSearch | None
    n: int
    omitted: int
    step: float
    is_automatic: bool = False
    blend: Blend | None = None
    bounds: tuple[float, float] = UNBOUNDED
    has_uneven_steps: bool = False
    time_kind: TimeKind | None = None
    effective_n: float | None = None
