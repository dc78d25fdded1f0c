"""The kinds of candidates. Each resolves a sample in its own way, and prepares its tests."""

from collections.abc import Iterable
from typing import Any, Protocol

import numpy as np

from .. import _core
from .._distributions.black_box import BlackBox, DensityModel, Model
from .._distributions.circular import get_common_start, wrap_angles
from .._distributions.collection import (
    DistributionKind,
    NativeCollection,
    classify_distributions,
    read_rows,
    read_sparse_rows,
)
from .._distributions.conversion import CandidateConverter, check_cell_labels
from .._distributions.from_scipy import wrap_distribution
from .._distributions.histogram_nd import HistogramND, to_histogram_nd
from .._samples.batch import Batch
from .._samples.sorted_sample import SortedSample
from .._utils.arrays import FloatArray
from .._utils.formatting import format_value
from .._utils.validation import check_integer
from .candidate_list import CandidateList
from .monte_carlo import MonteCarloCandidates
from .recording import (
    EXACT_GRID,
    NO_DECLARATIONS,
    Declarations,
    Grids,
    ResolvedSample,
    has_ties,
    resolve_coordinates,
)

type PreparedCandidates = _core.Candidates | MonteCarloCandidates

DRAWS_PER_OBSERVATION = 4
MIN_DRAWS, MAX_DRAWS = 2**12, 2**17


class CandidateSet(Protocol):
    """Candidates of one kind."""

    dimension: int
    takes_points: bool
    supports_rounding: bool
    native: NativeCollection | None  # None unless the core can approximate their distances.

    def resolve_sample(
        self, sample: SortedSample, declarations: Declarations, default_grids: Grids | None = None
    ) -> ResolvedSample:
        """Validate `sample`, and detect its rounding and repeats.

        `default_grids` are used if the values lie on them and show no coarser rounding.
        """

    def prepare_candidates(self, grids: Grids, sample_size: int) -> PreparedCandidates:
        """Return the candidates whose tests compare the masses in the cells of `grids`."""


def read_candidate_set(
    candidate_list: CandidateList, draws: int | None, seed: int, workers: int
) -> CandidateSet:
    """Classify the candidates, and convert them to the set of their kind."""
    draws = None if draws is None else check_integer("draws", draws, 2)
    items, convert_items = candidate_list.items, candidate_list.convert_items
    kind = classify_distributions(items)
    if kind is DistributionKind.SPARSE_ROWS:
        densities, cell_count = read_sparse_rows("candidates", items, workers)
        return RowSet(densities, _core.Candidates.from_sparse(densities), cell_count)
    if kind is DistributionKind.DENSE_ROWS:
        is_numeric = isinstance(items, np.ndarray) and items.dtype != object
        rows = read_rows("candidates", items)
        check_cell_labels(candidate_list.source if is_numeric else items[0])
        return RowSet(rows, _core.Candidates.from_rows(rows, workers), rows.shape[1])
    if kind is DistributionKind.HISTOGRAMS:
        return HistogramSet(convert_items(to_histogram_nd))
    converter = CandidateConverter()
    if kind is DistributionKind.MODELS:
        candidate_list.detach_items()
        return ModelSet(convert_items(converter.to_model), draws, seed, converter.tolerance)
    if (start := get_common_start(items)) is not None:
        densities = convert_items(lambda item: converter.to_density(wrap_distribution(item, start)))
        return CircularSet(densities, converter.tolerance, start)
    return DensitySet(convert_items(converter.to_density), converter.tolerance)


def check_draws_apply(candidate_set: CandidateSet, draws: int | None) -> None:
    """Raise `ValueError` if `draws` is given but no candidate is a black-box model."""
    if draws is not None and not isinstance(candidate_set, ModelSet):
        raise ValueError(
            f"draws={draws} applies only to black-box models, and no candidate is one: omit draws"
        )


def make_contest(candidates: PreparedCandidates, resolved: ResolvedSample) -> _core.Contest:
    """Return the selection problem of `candidates`, which were prepared for `resolved.grids`."""
    if isinstance(candidates, MonteCarloCandidates):
        return candidates.make_contest(resolved)
    if resolved.natives:
        return candidates.make_contest(resolved.natives[0])
    return candidates.contest(resolved.sample.values, resolved.sample.counts)


def _resolve_natively(
    candidates: _core.Candidates, sample: SortedSample, declarations: Declarations
) -> ResolvedSample:
    native = candidates.resolve_sample(
        sample.values, sample.counts, sample.is_weighted, declarations.to_native()
    )
    return ResolvedSample.from_native(sample, native, declarations.rounding)


class RowSet:
    """Probability rows, dense or sparse. The observations are cell indices."""

    dimension, takes_points, supports_rounding = 1, False, False

    def __init__(
        self, native: NativeCollection, candidates: _core.Candidates, cell_count: int
    ) -> None:
        self.native: NativeCollection | None = native
        self._candidates, self._cell_count = candidates, cell_count

    def check_indices(self, values: FloatArray) -> None:
        """Raise `ValueError` unless all `values` are cell indices."""
        is_index = (values == np.floor(values)) & (values >= 0) & (values < self._cell_count)
        if not is_index.all():
            raise ValueError(
                f"with rows, x must hold cell indices from 0 to {self._cell_count - 1}, but it "
                f"holds {values[is_index.argmin()]:.17g}"
            )

    def resolve_sample(
        self, sample: SortedSample, declarations: Declarations, default_grids: Grids | None = None
    ) -> ResolvedSample:
        values = sample.values  # They are sorted, so the ends decide the range.
        if values[0] < 0 or values[-1] >= self._cell_count or (values != np.floor(values)).any():
            self.check_indices(values)
        if declarations is NO_DECLARATIONS:
            return ResolvedSample(sample)
        return _resolve_natively(self._candidates, sample, declarations)

    def prepare_candidates(self, grids: Grids, sample_size: int) -> PreparedCandidates:
        return self._candidates


class DensitySet:
    """One-dimensional densities, which may have atoms."""

    dimension, takes_points, supports_rounding = 1, False, True

    def __init__(self, densities: list[_core.Density], tolerance: float) -> None:
        self.native: NativeCollection | None = densities
        self._candidates = _core.Candidates(densities, tolerance)

    def resolve_sample(
        self, sample: SortedSample, declarations: Declarations, default_grids: Grids | None = None
    ) -> ResolvedSample:
        candidates = (
            self.prepare_candidates(default_grids, 0) if default_grids else self._candidates
        )
        return _resolve_natively(candidates, sample, declarations)

    def prepare_candidates(self, grids: Grids, sample_size: int) -> _core.Candidates:
        return self._candidates.with_grid(grids[0]) if grids[0].step else self._candidates


class CircularSet(DensitySet):
    """Circular distributions. The observations are angles, which are equal modulo 2π."""

    def __init__(self, densities: list[_core.Density], tolerance: float, start: float) -> None:
        super().__init__(densities, tolerance)
        self.start = start

    def wrap_samples[T: (SortedSample, Batch)](self, samples: T, sample_indices: Any) -> T:
        """Wrap the values into the candidates' interval, and sort each sample again."""
        values = wrap_angles(samples.values, self.start)
        if np.array_equal(values, samples.values):
            return samples
        order = np.lexsort([values, sample_indices])
        counts = None if samples.counts is None else samples.counts[order]
        return samples._replace(values=values[order], counts=counts)


def _check_common_dimension(dimensions: Iterable[int]) -> int:
    unique_dimensions = sorted(set(dimensions))
    if len(unique_dimensions) > 1:
        raise ValueError(
            f"candidates must have the same number of dimensions, but have "
            f"{format_value(unique_dimensions)}"
        )
    return unique_dimensions[0]


def _check_dimension(sample: SortedSample, dimension: int) -> None:
    if sample.values.shape[1] != dimension:
        raise ValueError(
            f"the candidates have {dimension} dimensions, so x must have a row of {dimension} for "
            f"each observation, but its rows have {sample.values.shape[1]}"
        )


class HistogramSet:
    """Histograms in several dimensions. Each point counts in the bin that contains it."""

    takes_points, supports_rounding = True, False
    native: NativeCollection | None = None

    def __init__(self, histograms: list[HistogramND]) -> None:
        self.histograms = histograms
        self.dimension = _check_common_dimension(len(histogram.edges) for histogram in histograms)
        self._candidates = _core.Candidates.from_histograms([each._native for each in histograms])

    def resolve_sample(
        self, sample: SortedSample, declarations: Declarations, default_grids: Grids | None = None
    ) -> ResolvedSample:
        _check_dimension(sample, self.dimension)
        exact_grids, copies = (EXACT_GRID,) * self.dimension, declarations.copies
        if copies is None and has_ties(sample):
            detected = Declarations((None,) * self.dimension)
            copies = resolve_coordinates(sample, detected, [], exact_grids).copies
        resolved = _resolve_natively(self._candidates, sample, Declarations((0,), copies=copies))
        return resolved._replace(grids=exact_grids, steps=(0.0,) * self.dimension)

    def prepare_candidates(self, grids: Grids, sample_size: int) -> PreparedCandidates:
        return self._candidates


class ModelSet:
    """Black-box models, which can only be evaluated and sampled."""

    takes_points = supports_rounding = True
    native: NativeCollection | None = None

    def __init__(self, models: list[Model], draws: int | None, seed: int, tolerance: float) -> None:
        self.dimension = _check_common_dimension(model.dimension for model in models)
        self._models, self._draws, self._seed, self._tolerance = models, draws, seed, tolerance
        self._densities = [model.density for model in models if isinstance(model, DensityModel)]
        self._is_discrete = any(isinstance(m, BlackBox) and m.is_discrete for m in models)

    def resolve_sample(
        self, sample: SortedSample, declarations: Declarations, default_grids: Grids | None = None
    ) -> ResolvedSample:
        _check_dimension(sample, self.dimension)
        if self._is_discrete:  # The ties are the atoms of a model.
            steps = tuple(step or 0.0 for step in declarations.steps)
            declarations = declarations._replace(steps=steps, copies=declarations.copies or 1.0)
        default_grids = default_grids or (EXACT_GRID,) * self.dimension
        return resolve_coordinates(sample, declarations, self._densities, default_grids)

    def prepare_candidates(self, grids: Grids, sample_size: int) -> PreparedCandidates:
        default_draws = min(max(DRAWS_PER_OBSERVATION * sample_size, MIN_DRAWS), MAX_DRAWS)
        draw_count = self._draws or default_draws
        return MonteCarloCandidates(self._models, grids, draw_count, self._seed, self._tolerance)
