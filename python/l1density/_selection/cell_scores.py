"""Scores of black-box models at rounded points, each of which stands for its cell."""

import math
import threading
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from .._distributions.black_box import DensityModel, Model
from .._samples.resolution import get_centre_offsets
from .._utils.arrays import FloatArray
from .recording import Grids

MAX_POINTS_PER_CELL = 256
# In interquartile ranges. Sparsely occupied cells of this width are scored at their centres.
MAX_FINE_STEP = 0.02
# The slots of a model's cache for each cell that its draws occupy. Few cells then share a slot.
SLOTS_PER_CELL = 64
# A larger cache costs more in page faults than it saves.
MAX_SLOTS_PER_DRAW = 8
SLOT_BYTES = 16
HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # 2**64 divided by the golden ratio.


class CountedPoints(NamedTuple):
    """Points in rows, with their counts. Rounded points are distinct, and have hashes."""

    points: FloatArray
    counts: FloatArray | None  # None means 1 for each.
    hashes: NDArray[np.uint64] | None = None

    def compute_mean(self, values: FloatArray) -> FloatArray:
        """Return the mean of `values`, whose last axis has one element for each point."""
        if self.counts is None:
            return np.asarray(values.mean(axis=-1))
        return np.asarray(values @ self.counts / self.counts.sum())


def _hash_rows(columns: list[FloatArray]) -> NDArray[np.uint64]:
    """Return a non-zero hash of each row. Its 64 bits are taken to identify the row."""
    hashes = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        hashes += column.view(np.uint64)
        for _ in range(2):
            hashes ^= hashes >> 32
            hashes *= HASH_MULTIPLIER
    return hashes | np.uint64(1)


def count_rounded_points(
    points: FloatArray, counts: FloatArray | None, grids: Grids
) -> CountedPoints:
    """Round `points` to `grids`, and merge the equal ones. Exact points are left as they are."""
    if not any(grid.step for grid in grids):
        return CountedPoints(points, counts)
    columns = [grid.round_values(x) for grid, x in zip(grids, points.T, strict=True)]
    hashes = _hash_rows(columns)
    # Sorting the hashes with indices in their low bits is several times as fast as `argsort`.
    index_mask = np.uint64(2 ** hashes.size.bit_length() - 1)
    keys = np.sort(hashes & ~index_mask | np.arange(hashes.size, dtype=np.uint64))
    order = (keys & index_mask).view(np.int64)
    hashes = hashes[order]
    starts = np.flatnonzero(np.concatenate([[True], hashes[1:] != hashes[:-1]]))
    cell_counts = np.add.reduceat(np.ones(len(order)) if counts is None else counts[order], starts)
    first_rows = order[starts]
    cells = np.array([column[first_rows] for column in columns]).T
    return CountedPoints(cells, cell_counts, hashes[starts])


class Scorer(Protocol):
    """The function of a model whose comparisons define the tests."""

    def score_points(self, counted: CountedPoints) -> FloatArray:
        """Return the log density at each point, or its mean over each rounded point's cell."""


class PointScorer(NamedTuple):
    """Scores exact points."""

    model: Model

    def score_points(self, counted: CountedPoints) -> FloatArray:
        return self.model.score_points(counted.points)


class CellScorer:
    """Scores a rounded point by the estimated mass of its cell, not by one density value.

    The draws of all models and rounding directions occupy much the same cells, so the scores are
    kept in a direct-mapped cache of ``2**slot_bits`` slots.
    """

    def __init__(self, model: Model, grids: Grids, offsets: FloatArray, slot_bits: int) -> None:
        self._model, self._grids, self._offsets = model, grids, offsets
        self._hash_shift = np.uint64(64 - slot_bits)
        self._cached_hashes = np.zeros(2**slot_bits, np.uint64)
        self._cached_scores = np.zeros(2**slot_bits)
        self._lock = threading.Lock()

    def score_points(self, counted: CountedPoints) -> FloatArray:
        hashes = counted.hashes
        assert hashes is not None
        slots = (hashes >> self._hash_shift).view(np.int64)
        with self._lock:
            missing = np.flatnonzero(self._cached_hashes[slots] != hashes)
            scores = self._cached_scores[slots]
        if missing.size:
            scores[missing] = new_scores = self._score_cells(counted.points.T.take(missing, axis=1))
            # Of the cells that share a slot, both assignments keep the last.
            slots = slots[missing]
            with self._lock:
                self._cached_hashes[slots], self._cached_scores[slots] = hashes[missing], new_scores
        return scores

    def _score_cells(self, columns: FloatArray) -> FloatArray:
        """Score the lattice points whose coordinates are the rows of `columns`. Modifies it."""
        for column, grid in zip(columns, self._grids, strict=True):
            column += grid.step * get_centre_offsets(grid.direction, column)
        if isinstance(self._model, DensityModel):
            return self._model.score_cells(columns[0], self._grids[0].step)
        points = (self._offsets.T[:, :, None] + columns[:, None]).reshape(len(columns), -1).T
        scores = self._model.score_points(points).reshape(len(self._offsets), -1)
        max_scores = scores.max(axis=0)
        max_scores[np.isinf(max_scores)] = 0
        with np.errstate(divide="ignore", over="ignore"):
            return np.asarray(np.log(np.exp(scores - max_scores).mean(axis=0)) + max_scores)


def make_cell_scorers(
    models: list[Model], grids: Grids, draws: FloatArray, max_cache_bytes: int
) -> list[Scorer]:
    """Return a scorer for each model. `draws` are those of one model, before rounding."""
    cell_count = len(count_rounded_points(draws, None, grids).points)
    # Scoring all cells then takes about twice as long as scoring each draw once.
    point_count = min(2 * len(draws) // cell_count, MAX_POINTS_PER_CELL)
    steps = np.array([grid.step for grid in grids])
    if (
        point_count == 2
        and (
            steps <= MAX_FINE_STEP * np.ptp(np.quantile(draws[:256], [0.25, 0.75], axis=0), axis=0)
        ).all()
    ):
        point_count = 1
    # A Latin hypercube: evenly spaced along each axis, and paired at random between the axes.
    levels = np.tile((np.arange(point_count)[:, None] + 0.5) / point_count - 0.5, len(grids))
    offsets = np.random.default_rng(0).permuted(levels, axis=0) * steps
    slot_count = min(
        SLOTS_PER_CELL * cell_count,
        MAX_SLOTS_PER_DRAW * len(draws),
        max_cache_bytes / SLOT_BYTES / len(models),
    )
    slot_bits = max(math.floor(math.log2(slot_count)), 1)
    return [CellScorer(model, grids, offsets, slot_bits) for model in models]
