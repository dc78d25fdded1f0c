"""Candidates that are preprocessed once, for many samples."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._distributions.collection import Distributions, NamedItems
from .._samples.batch import Batch, read_batch
from .._samples.resolution import Copies, RoundingDirection, Step
from .._samples.sorted_sample import NanPolicy
from .._utils.arrays import FloatArray, to_float_array
from .._utils.devices import Device, copy_to_host, resolve_device
from .._utils.formatting import format_count
from .._utils.optional_types import Client
from .._utils.progress import ExecutionOptions, Progress, ProgressCallback, track_progress
from .._utils.public_api import public
from .._utils.validation import (
    Seed,
    check_fraction,
    check_seed,
    check_workers,
)
from .arguments import (
    MAX_PAIRWISE_CANDIDATES,
    check_candidate_count,
    read_declarations,
    read_sample,
)
from .batch_result import BatchSelectionArrays, BatchSettings, Selections
from .candidate_list import CandidateList
from .candidate_sets import (
    CircularSet,
    DensitySet,
    HistogramSet,
    ModelSet,
    PreparedCandidates,
    RowSet,
    check_draws_apply,
    make_contest,
    read_candidate_set,
)
from .recording import (
    EXACT_GRID,
    NO_DECLARATIONS,
    Declarations,
    Grids,
    ResolvedSample,
    RoundingGrid,
)
from .result import Selection
lazy from .._distances.operands import read_operand
lazy from .._distances.options import DistanceOptions
lazy from .distributed import select_on_cluster

# The sample size that determines the default number of draws from black-box models.
TYPICAL_SAMPLE_SIZE = 4096
SKETCH_DELTA = 1e-6
MAX_CACHED_GRIDS = 3


class PreparedRule(NamedTuple):
    """The candidates and the order of their tests, for samples that are rounded to `grids`."""

    grids: Grids
    candidates: PreparedCandidates
    rule: _core.LossWeight
    native: _core.Family | None  # None for black-box models.
    factors: tuple[float, float]
    eps: float
    distance_delta: float  # The probability that the distances are not within `eps`.

    def get_native(self) -> _core.Family:
        """Return the core's family. The candidates must not be black-box models."""
        assert self.native is not None
        return self.native

    def get_remaining_delta(self, delta: float) -> float:
        """Return the part of `delta` that remains for the sampling error."""
        if delta <= self.distance_delta:
            raise ValueError(
                f"with sketched distances, delta must exceed {self.distance_delta}, but is {delta}"
            )
        return delta - self.distance_delta


class FamilyState(NamedTuple):
    """The state that restores a `Family`. The field names are a saved format."""

    items: Any
    names: Sequence[Hashable]
    draws: int | None
    seed: int
    distances: FloatArray | None  # Between the candidates that are not skipped; None to compute.
    eps: float
    risk: float  # See `PreparedRule.distance_delta`.


@public
class Family:
    """Candidates that are preprocessed so that each sample takes only N - 1 tests.

    The rule is minimum loss-weight. Preprocessing computes and sorts all distances, and stores 12
    bytes for each pair. Any number of threads may share a `Family`.

    Parameters
    ----------
    candidates : sequence, mapping or array
        As in `select`; at most 32,768.
    eps : float, optional
        The relative error that the distances may have. They only order the tests, and the factor
        in the guarantee grows from 3 to 1 + 2 (1 + eps) / (1 - eps).
    distances : array_like, optional
        The candidates' L1 distances in condensed order; exact unless `eps` is given. By default
        they are computed as by `pdist`.
    draws : int, optional
        The number of points to draw from each black-box model. The default is 16,384.
    seed : int or numpy.random.Generator, default 0
        The seed of those draws, and of approximate distances.
    device : str, optional
        Where to compute the candidates' distances, as in `pdist`. Selection runs on the CPU.
    workers, progress
        As in `select`.

    Raises
    ------
    ValueError
        If no candidate is valid, if there are too many, or if `distances` has another shape.

    See Also
    --------
    select : Selects for one sample, without preprocessing.

    Examples
    --------
    >>> coins = Family({"fair": [0.5, 0.5], "loaded": [0.1, 0.9]})
    >>> coins.select_many([[0, 1, 0, 1], [1, 1, 1, 1]]).names
    ['fair', 'loaded']
    """

    def __init__(
        self,
        candidates: Distributions,
        *,
        eps: float | None = None,
        distances: ArrayLike | None = None,
        draws: int | None = None,
        seed: Seed = 0,
        device: Device = None,
        workers: int | None = None,
        progress: Progress = False,
    ) -> None:
        relative_error = 0.0 if eps is None else check_fraction("eps", eps)
        worker_count, seed = check_workers(workers), check_seed(seed)
        gpu_index = resolve_device(device, candidates)
        self._read_candidates(candidates, draws, seed, worker_count)
        candidate_set = self._candidate_set
        check_draws_apply(candidate_set, draws)
        if relative_error and distances is None and isinstance(candidate_set, ModelSet):
            raise ValueError(
                f"eps={eps} does not apply to black-box models, whose distances are estimated from "
                "draws: omit eps, or pass the distances that it describes"
            )
        condensed = None if distances is None else self._read_distances(distances)
        distance_delta = 0.0
        with track_progress(progress, "Family") as progress_callback:
            execution = worker_count, progress_callback
            if condensed is None and gpu_index is not None:
                condensed, relative_error = self._compute_on_gpu(gpu_index, execution), 0.0
            if condensed is None and relative_error and candidate_set.native is not None:
                accuracy = _core.Accuracy(relative_error, SKETCH_DELTA, seed)
                condensed, method = _core.distances(
                    candidate_set.native, None, _core.Metric.l1, accuracy, execution
                )
                relative_error = 0.0 if method == _core.DistanceMethod.exact else relative_error
                distance_delta = SKETCH_DELTA if method == _core.DistanceMethod.sketch else 0.0
            self._exact_rule = self._prepare_rule(
                self._exact_grids, execution, condensed, relative_error, distance_delta
            )
        self._pickles_distances = (
            distances is not None or gpu_index is not None or self._exact_rule.eps > 0
        )

    def select(
        self,
        x: ArrayLike,
        *,
        delta: float = 0.05,
        counts: ArrayLike | None = None,
        weights: ArrayLike | None = None,
        step: Step = "auto",
        rounding: RoundingDirection = "unknown",
        copies: Copies = "auto",
        nan_policy: NanPolicy = "raise",
        workers: int | None = None,
    ) -> Selection:
        """Select a candidate for one sample, as ``select(candidates, x, method="loss_weight")``.

        Values on a lattice need the distances between the rounded candidates. Those are computed on
        first use, and cached for the three most recent lattices.

        Parameters
        ----------
        x : array_like
            The observations.
        delta, counts, weights, step, rounding, copies, nan_policy, workers
            As in `select`.

        Returns
        -------
        Selection
            The selected candidate, with its certificate.

        Raises
        ------
        ValueError
            If `x` is empty or does not match the candidates, or if an option does not apply.

        See Also
        --------
        select_many : Selects for many samples in one call.

        Examples
        --------
        >>> Family({"fair": [0.5, 0.5], "loaded": [0.1, 0.9]}).select([1, 1, 1, 0, 1]).name
        'loaded'
        """
        delta, worker_count = check_fraction("delta", delta), check_workers(workers)
        candidate_set = self._candidate_set
        self._candidate_list.check_columns(x)
        declarations = read_declarations(candidate_set, step, rounding, copies)
        arguments = read_sample(candidate_set, x, counts, weights, nan_policy, declarations)
        return self._select_resolved(candidate_set.resolve_sample(*arguments), delta, worker_count)

    def select_many(
        self,
        samples: Iterable[ArrayLike],
        *,
        delta: float = 0.05,
        counts: Iterable[ArrayLike] | None = None,
        weights: Iterable[ArrayLike] | None = None,
        step: Step = "auto",
        rounding: RoundingDirection = "unknown",
        copies: Copies = "auto",
        nan_policy: NanPolicy = "raise",
        workers: int | None = None,
        client: Client | None = None,
        progress: Progress = False,
    ) -> Selections:
        """Select a candidate for each sample, in parallel over the samples.

        Rounding and copies are detected in each sample. The lattice of the pooled samples applies
        to those that lie on it and show no coarser rounding.

        Parameters
        ----------
        samples : iterable of array_like, or array_like
            Samples of any lengths, or an array with one sample in each row.
        counts, weights : optional
            As in `select`, in the same form as `samples`.
        delta, step, rounding, copies, nan_policy, workers, progress
            As in `select`. Each applies to every sample.
        client : distributed.Client, optional
            A Dask client, over whose workers the samples are distributed.

        Returns
        -------
        Selections
            The selected candidate of each sample, with its certificate.

        Raises
        ------
        ValueError
            If there are no samples, or if `select` would reject one of them.

        See Also
        --------
        select : Selects for one sample.

        Examples
        --------
        >>> coins = Family({"fair": [0.5, 0.5], "loaded": [0.1, 0.9]})
        >>> coins.select_many([[0, 1], [1, 1, 1]]).indices.tolist()
        [0, 1]
        """
        delta, worker_count = check_fraction("delta", delta), check_workers(workers)
        declarations = read_declarations(self._candidate_set, step, rounding, copies)
        batch = self._read_batch(samples, counts, weights, nan_policy)
        if declarations is NO_DECLARATIONS and self._lacks_ties(batch):
            declarations = Declarations(
                (0.0,), copies=1.0
            )  # Avoids a search for ties in each sample.
        settings = BatchSettings(declarations, self._find_pooled_grids(batch, declarations), delta)
        with track_progress(progress, "select_many") as progress_callback:
            if client is None:
                arrays = self._select_batch(batch, settings, worker_count, progress_callback)
            else:
                make_family = partial(Family._from_state, self._get_state(), worker_count or 1)
                arguments = settings, worker_count or 1, None
                parts = select_on_cluster(
                    client, make_family, Family._select_batch, batch, arguments, progress_callback
                )
                arrays = BatchSelectionArrays.concatenate(parts)
        return Selections(arrays, self, batch, settings)

    def __len__(self) -> int:
        return len(self._candidate_list.names)

    def __repr__(self) -> str:
        return f"<Family of {format_count(len(self), 'candidate')}>"

    def __getstate__(self) -> dict[str, Any]:
        """Omit exact distances from the CPU, which the copy recomputes."""
        prepared, candidate_list = self._exact_rule, self._candidate_list
        return FamilyState(
            candidate_list.get_original_items(),
            candidate_list.names,
            self._draws,
            self._seed,
            prepared.rule.distances if self._pickles_distances else None,
            prepared.eps,
            prepared.distance_delta,
        )._asdict()

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._restore_state(FamilyState(**state), 0)

    def _get_state(self) -> FamilyState:
        """Return the state with all distances, so that restoring it computes none."""
        names, prepared = self._candidate_list.names, self._exact_rule
        items = self._candidate_set.native
        return FamilyState(
            items if isinstance(items, np.ndarray) else self._candidate_list.get_original_items(),
            names if isinstance(names, range) else list(names),
            self._draws,
            self._seed,
            prepared.rule.distances,
            prepared.eps,
            prepared.distance_delta,
        )

    @staticmethod
    def _from_state(state: FamilyState, workers: int = 0) -> Family:
        family = Family.__new__(Family)
        family._restore_state(state, workers)
        return family

    def _restore_state(self, state: FamilyState, workers: int) -> None:
        self._read_candidates(
            NamedItems(state.items, state.names), state.draws, state.seed, workers
        )
        self._exact_rule = self._prepare_rule(
            self._exact_grids, workers, state.distances, state.eps, state.risk
        )
        self._pickles_distances = state.distances is not None

    def _read_candidates(self, candidates: Any, draws: int | None, seed: int, workers: int) -> None:
        self._candidate_list = CandidateList(candidates, takes_snapshot=True)
        check_candidate_count(len(self), MAX_PAIRWISE_CANDIDATES, "Family", "select")
        _core.Tournament.check_size(len(self))
        self._candidate_set = read_candidate_set(self._candidate_list, draws, seed, workers)
        self._candidate_list.source = None  # Release the caller's data.
        self._exact_grids = (EXACT_GRID,) * self._candidate_set.dimension
        self._rounded_rules: tuple[PreparedRule, ...] = ()
        self._draws, self._seed = None if draws is None else int(draws), seed

    def _compute_on_gpu(self, gpu_index: int, execution: ExecutionOptions) -> FloatArray:
        """Return the condensed L1 distances of the candidates that are not skipped."""
        candidate_set = self._candidate_set
        if isinstance(candidate_set, ModelSet):
            raise ValueError("black-box models are not supported on a GPU: omit device")
        items = candidate_set.native
        if isinstance(candidate_set, HistogramSet):
            items = read_operand(candidate_set.histograms, 0, "l1", gpu_index)
        options = DistanceOptions(_core.Metric.l1, gpu_index=gpu_index)
        return options.compute_matrix(items, None, execution)

    def _read_distances(self, distances: ArrayLike) -> FloatArray:
        """Validate `distances`, and drop those of skipped candidates."""
        size, condensed = len(self), to_float_array("distances", copy_to_host(distances))
        if condensed.shape != (size * (size - 1) // 2,):
            raise ValueError(
                f"distances must be condensed, with {size * (size - 1) // 2:,} values for "
                f"{format_count(size, 'candidate')}, but have shape {condensed.shape}"
            )
        if not self._candidate_list.skipped:
            return condensed
        is_usable = np.isin(np.arange(size), self._candidate_list.usable_indices)
        first, second = np.triu_indices(size, 1)
        return condensed.compress(is_usable[first] & is_usable[second])

    def _read_batch(self, samples: Any, counts: Any, weights: Any, nan_policy: NanPolicy) -> Batch:
        candidate_set = self._candidate_set
        takes_points = candidate_set.takes_points
        if (
            takes_points
            and isinstance(samples, Iterable)
            and not (isinstance(samples, str | bytes | Mapping) or hasattr(samples, "__array__"))
        ):
            samples = list(samples)
            for x in samples:
                self._candidate_list.check_columns(x)
        batch = read_batch(samples, counts, weights, nan_policy, are_points=takes_points)
        if isinstance(candidate_set, RowSet):
            candidate_set.check_indices(batch.values)
        if isinstance(candidate_set, CircularSet):
            sample_indices = np.arange(batch.ends.size).repeat(np.diff(batch.ends, prepend=0))
            batch = candidate_set.wrap_samples(batch, sample_indices)
        return batch

    def _lacks_ties(self, batch: Batch) -> bool:
        """Whether `batch` holds one-dimensional values, none of which repeats within its sample."""
        return isinstance(self._candidate_set, DensitySet) and not batch.has_ties()

    def _find_pooled_grids(self, batch: Batch, declarations: Declarations) -> Grids:
        """Return the lattice of all samples together. A small sample alone may not show it."""
        candidate_set = self._candidate_set
        may_be_rounded = any(step != 0 for step in declarations.steps)
        if not (candidate_set.supports_rounding and may_be_rounded):
            return self._exact_grids
        pooled = batch.merge_samples()
        resolved = candidate_set.resolve_sample(pooled, declarations)
        if any(resolved.irregular_flags):  # Samples with different steps share the finest lattice.
            finest_steps = declarations._replace(steps=resolved.steps)
            resolved = candidate_set.resolve_sample(pooled, finest_steps)
        return resolved.grids

    def _prepare_rule(
        self,
        grids: Grids,
        execution: ExecutionOptions,
        distances: FloatArray | None = None,
        eps: float = 0.0,
        distance_delta: float = 0.0,
    ) -> PreparedRule:
        candidates = self._candidate_set.prepare_candidates(grids, TYPICAL_SAMPLE_SIZE)
        eps = 0.0 if distances is None else eps
        ratio = 1 if eps == 0 else (1 + eps) / (1 - eps)
        factors = 1 + 2 * ratio, 2 * ratio
        if isinstance(candidates, _core.Candidates):
            native = _core.Family(candidates, distances, execution)
            return PreparedRule(
                grids, native.candidates, native.rule, native, factors, eps, distance_delta
            )
        distances = candidates.estimate_distances() if distances is None else distances
        rule = _core.LossWeight(distances, execution)
        return PreparedRule(grids, candidates, rule, None, factors, eps, distance_delta)

    def _get_rule(self, grids: Grids, workers: int) -> PreparedRule:
        """Return the cached rule for `grids`, or prepare it."""
        cached_rules = self._rounded_rules
        for prepared in self._exact_rule, *cached_rules:
            if prepared.grids == grids:
                return prepared
        prepared = self._prepare_rule(grids, workers)
        self._rounded_rules = (prepared, *cached_rules[: MAX_CACHED_GRIDS - 1])
        return prepared

    def _select_batch(
        self,
        batch: Batch,
        settings: BatchSettings,
        workers: int,
        progress_callback: ProgressCallback | None,
    ) -> BatchSelectionArrays:
        if self._candidate_set.takes_points:
            return self._select_point_batch(batch, settings, workers, progress_callback)
        prepared = self._get_rule(settings.default_grids, workers)
        execution = workers, progress_callback
        arrays, deferred_by_grid = prepared.get_native().select_many(
            batch.values,
            batch.counts,
            batch.ends,
            batch.is_weighted,
            settings.declarations.to_native(),
            prepared.get_remaining_delta(settings.delta),
            execution,
        )
        for grid, deferred in deferred_by_grid.items():
            prepared = self._get_rule((RoundingGrid(*grid),), workers)
            parts = prepared.get_native().select_deferred(
                deferred, prepared.get_remaining_delta(settings.delta), execution
            )
            for array, part in zip(arrays, parts, strict=True):
                array[deferred.indices] = part
        result = BatchSelectionArrays(*arrays)
        if self._candidate_list.skipped:
            usable_indices = np.array(self._candidate_list.usable_indices)
            return result._replace(indices=usable_indices[result.indices])
        return result

    def _select_point_batch(
        self,
        batch: Batch,
        settings: BatchSettings,
        workers: int,
        progress_callback: ProgressCallback | None,
    ) -> BatchSelectionArrays:
        count = batch.ends.size
        indices, fits = np.empty(count, np.intp), np.empty(count, bool)
        slacks, copies = np.empty(count), np.empty(count)
        samples = {index: self._resolve_sample(batch, settings, index) for index in range(count)}
        # The samples are ordered by their grids, so that each rule is prepared once.
        ordered_indices = sorted(samples, key=lambda index: samples[index].grids)
        for completed_count, index in enumerate(ordered_indices):
            if progress_callback:
                progress_callback(completed_count / count)
            result = self._select_resolved(samples.pop(index), settings.delta, workers)
            indices[index], slacks[index] = result.index, result.slack or 0
            fits[index], copies[index] = result.fits, result.copies
        return BatchSelectionArrays(indices, slacks, fits, copies)

    def _resolve_sample(self, batch: Batch, settings: BatchSettings, index: int) -> ResolvedSample:
        return self._candidate_set.resolve_sample(
            batch.get_sample(index), settings.declarations, settings.default_grids
        )

    def _select_from(self, batch: Batch, settings: BatchSettings, index: int) -> Selection:
        """Select for sample `index` of `batch`. Pickles of version 0.3.0 name this method."""
        return self._select_resolved(
            self._resolve_sample(batch, settings, index), settings.delta, 0
        )

    def _select_resolved(self, resolved: ResolvedSample, delta: float, workers: int) -> Selection:
        prepared = self._get_rule(resolved.grids, workers)
        contest = make_contest(prepared.candidates, resolved)
        outcome = _core.select(contest, prepared.rule, prepared.get_remaining_delta(delta), 1)
        return self._candidate_list.make_selection(
            outcome, resolved, "loss_weight", delta, prepared.factors, self._candidate_set
        )
