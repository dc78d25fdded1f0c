"""Selection of the candidate that is nearest in L1 to the distribution of a sample."""

from typing import Literal

from numpy.typing import ArrayLike

from .. import _core
from .._distributions.collection import Distributions
from .._samples.resolution import Copies, RoundingDirection, Step
from .._samples.sorted_sample import NanPolicy
from .._utils.progress import Progress, track_progress
from .._utils.validation import Seed, check_fraction, check_option, check_seed, check_workers
from .arguments import (
    MAX_PAIRWISE_CANDIDATES,
    check_candidate_count,
    read_declarations,
    read_sample,
)
from .candidate_list import CandidateList
from .candidate_sets import check_draws_apply, make_contest, read_candidate_set
from .result import Selection

type Method = Literal[
    "auto", "modified_minimum_distance", "loss_weight", "minimum_distance", "scheffe_tournament"
]
RULES = dict(_core.Rule.__members__)


def select(
    candidates: Distributions,
    x: ArrayLike,
    *,
    method: Method = "auto",
    delta: float = 0.05,
    counts: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    step: Step = "auto",
    rounding: RoundingDirection = "unknown",
    copies: Copies = "auto",
    nan_policy: NanPolicy = "raise",
    draws: int | None = None,
    seed: Seed = 0,
    workers: int | None = None,
    progress: Progress = False,
) -> Selection:
    """Select the candidate that is nearest in L1 to a sample's distribution, within a factor of 3.

    Parameters
    ----------
    candidates : sequence, mapping or array
        `Density` objects, SciPy distributions, probability rows, and models that can be evaluated
        and sampled, optionally by name; or a dense or sparse array of rows.
    x : array_like
        The observations. With rows, their cell indices; in d dimensions, an array of shape (n, d).
    method : str, default "auto"
        ``"auto"`` gives the result of ``"modified_minimum_distance"``, typically from about 2N of
        its N² / 2 tests. ``"loss_weight"`` runs N - 1 tests after computing all distances; see
        `Family`. ``"minimum_distance"`` (Yatracos) takes cubic time, and ``"scheffe_tournament"``
        has the factor 9. With two candidates, each is the Scheffé test.
    delta : float, default 0.05
        The failure probability of the certificate.
    counts, weights : array_like, optional
        The frequency of each value, or its importance weight. Weights give no certificate.
    step : float, "auto" or None, default "auto"
        The step to which the values were rounded; 0 or None for exact values. ``"auto"`` also
        detects varying steps, such as significant figures. For points, a tuple gives one step for
        each coordinate.
    rounding : {"unknown", "nearest", "down", "up", "toward_zero"}, default "unknown"
        The direction in which the values were rounded. With ``"unknown"``, the selection assumes
        rounding to nearest, and the certificate holds for every direction. A known direction
        gives tighter bounds.
    copies : float or "auto", default "auto"
        The number of rows that are worth one independent observation. ``"auto"`` detects repeated
        rows. Give a number for dependence that leaves no ties, such as autocorrelation.
    nan_policy : {"raise", "omit"}, default "raise"
        Whether missing and infinite values are an error, or are omitted.
    draws : int, optional
        The number of points to draw from each black-box model. The default is 4 for each
        observation, from 4,096 to 131,072.
    seed : int or numpy.random.Generator, default 0
        The seed of those draws.
    workers : int, optional
        The number of threads. The default is all available cores.
    progress : bool or callable, default False
        Whether to show a progress bar, or a function that receives the completed fraction.

    Returns
    -------
    Selection
        The selected candidate, a bound on its error, and a lower bound on each candidate's error.

    Raises
    ------
    ValueError
        If `x` is empty or does not match the candidates, if no candidate is valid, if there are
        more candidates than `method` supports, or if an option does not apply to the candidates.
    TypeError
        If an item of `candidates` is not a distribution.

    See Also
    --------
    Family : Preprocesses the candidates once, for many samples.
    fit : Selects among parametric families with unknown parameters.

    Examples
    --------
    >>> select({"fair": [0.5, 0.5], "loaded": [0.1, 0.9]}, [1, 1, 0, 1, 1]).name
    'loaded'
    """
    rule, delta = check_option("method", method, RULES), check_fraction("delta", delta)
    worker_count = check_workers(workers)
    candidate_list = CandidateList(candidates)
    if method != "auto":
        is_yatracos = method == "minimum_distance"
        max_count = _core.max_yatracos_candidates if is_yatracos else MAX_PAIRWISE_CANDIDATES
        count = len(candidate_list.names)
        check_candidate_count(count, max_count, f"method={method!r}", "method='auto'")
        if method == "loss_weight":
            _core.Tournament.check_size(count)
    candidate_set = read_candidate_set(candidate_list, draws, check_seed(seed), worker_count)
    check_draws_apply(candidate_set, draws)
    candidate_list.check_columns(x)
    declarations = read_declarations(candidate_set, step, rounding, copies)
    sample, declarations = read_sample(candidate_set, x, counts, weights, nan_policy, declarations)
    resolved = candidate_set.resolve_sample(sample, declarations)
    contest = make_contest(candidate_set.prepare_candidates(resolved.grids, sample.size), resolved)
    with track_progress(progress, "select") as progress_callback:
        outcome = _core.select(contest, rule, delta, (worker_count, progress_callback))
    return candidate_list.make_selection(
        outcome,
        resolved,
        "modified_minimum_distance" if method == "auto" else method,
        delta,
        (9, 8) if method == "scheffe_tournament" else (3, 2),
        candidate_set,
    )
