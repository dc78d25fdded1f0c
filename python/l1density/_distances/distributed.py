"""Compute distance matrices and nearest neighbors on a Dask cluster, one tile for each task."""

import itertools
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .. import _core
from .._utils.arrays import FloatArray
from .._utils.dask_executor import DaskExecutor, split_range
from .._utils.progress import ProgressCallback
from .options import DistanceOptions, Neighbors
from .sketch import Sketch

# The largest tile's result is 32 MB. Below the minimum, sending a block costs more than its tile.
MIN_TILE_SIDE, MAX_TILE_SIDE = 128, 2048
# A GPU searches a tile of this side in a fraction of a second, and returns only the neighbors.
MAX_GPU_SEARCH_SIDE = 65536


def _check_operands(options: DistanceOptions, a: Any, b: Any) -> None:
    """Raise for invalid input locally, so that the error has its index in the whole collection."""
    exact_options = DistanceOptions(options.metric)
    exact_options.compute_matrix(a, (a if b is None else b)[:1], 0)
    if b is not None:
        exact_options.compute_matrix(a[:1], b, 0)


def _map_tiles(
    executor: DaskExecutor,
    options: DistanceOptions,
    a: Any,
    b: Any,
    max_side: int,
    task: Callable[..., Any],
    *arguments: Any,
) -> Iterator[tuple[slice, slice, Any]]:
    """Yield each tile's rows, its columns and ``task(options, a[rows], b[columns], *arguments)``.

    If `b` is None, the tiles cover the upper triangle of `a` against itself, and the task for a
    tile on the diagonal gets None as its second block.
    """
    pair_count = len(a) ** 2 / 2 if b is None else len(a) * len(b)
    side = int(np.clip(math.sqrt(pair_count / executor.target_task_count), MIN_TILE_SIDE, max_side))

    def upload_blocks(items: Any) -> list[tuple[slice, Any]]:
        return [
            (block, executor.store_value(items[block])) for block in split_range(len(items), side)
        ]

    tiles = list(
        itertools.combinations_with_replacement(upload_blocks(a), 2)
        if b is None
        else itertools.product(upload_blocks(a), upload_blocks(b))
    )
    tile_options = options._replace(delta=options.delta / len(tiles))

    def submit_tile(tile: Any) -> Any:
        (_, row_block), (_, column_block) = tile
        second_block = None if column_block is row_block else column_block
        return executor.submit(task, tile_options, row_block, second_block, *arguments)

    for ((rows, _), (columns, _)), result in executor.run_tasks(tiles, submit_tile):
        yield rows, columns, result


def _are_operands_equal(a: Any, b: Any) -> bool:
    """Return whether `a` and `b` are equal; for sketches, in the coordinates that both have."""
    if isinstance(a, Sketch):
        size = min(a.size, b.size)
        return np.array_equal(a.values[:, :size], b.values[:, :size])
    return _core.are_lists_equal(a, b) if isinstance(a, list) else np.array_equal(a, b)


def _write_condensed_tile(
    out: FloatArray, item_count: int, rows: slice, columns: slice, tile: FloatArray
) -> None:
    """Write a tile of the upper triangle to the condensed matrix of `item_count` items."""
    distances, offset = tile.ravel(), 0
    for row in range(rows.start, rows.stop):
        first_column = max(columns.start, row + 1)
        start = row * item_count - (row + 1) * (row + 2) // 2 + first_column
        length = columns.stop - first_column
        out[start : start + length] = distances[offset : offset + length]
        offset += length


def _write_symmetric_tile(out: FloatArray, rows: slice, columns: slice, tile: FloatArray) -> None:
    """Write a tile of the upper triangle, and its transpose, to a square matrix."""
    if rows != columns:
        out[rows, columns], out[columns, rows] = tile, tile.T
        return
    block = out[rows, rows]
    is_above_diagonal = ~np.tri(len(block), dtype=bool)
    block[is_above_diagonal] = block.T[is_above_diagonal] = tile
    np.fill_diagonal(block, 0)


def compute_distances_on_cluster(
    client: Any,
    options: DistanceOptions,
    a: Any,
    b: Any,
    out: FloatArray,
    workers: int,
    callback: ProgressCallback | None,
) -> FloatArray:
    """Fill and return `out` as `DistanceOptions.compute_matrix` does."""
    executor = DaskExecutor(client, callback)
    _check_operands(options, a, b)
    # Each pair of equal operands is computed once, which makes the matrix exactly symmetric.
    is_symmetric = b is not None and _are_operands_equal(a, b)
    if is_symmetric:
        a, b = b if isinstance(a, Sketch) and b.size < a.size else a, None
    tiles = _map_tiles(
        executor, options, a, b, MAX_TILE_SIDE, DistanceOptions.compute_matrix, workers
    )
    for rows, columns, tile in tiles:
        if is_symmetric:
            _write_symmetric_tile(out, rows, columns, tile)
        elif b is None:
            _write_condensed_tile(out, len(a), rows, columns, tile)
        else:
            out[rows, columns] = tile
    return out


def _search_tile(options: DistanceOptions, a: Any, b: Any, k: int, workers: int) -> Neighbors:
    """Return up to `k` neighbors within one tile, which may have fewer for each distribution."""
    k = min(k, len(a) - 1 if b is None else max(len(a), len(b)))
    return options.find_neighbors(a, b, k, workers)


def find_neighbors_on_cluster(
    client: Any,
    options: DistanceOptions,
    items: Any,
    k: int,
    workers: int,
    callback: ProgressCallback | None,
) -> Neighbors:
    """Return the `k` nearest neighbors of each of `items`, merged from the tiles' results."""
    executor = DaskExecutor(client, callback)
    _check_operands(options, items, None)
    heaps = _core.NeighborHeaps(len(items), k)
    max_side = MAX_TILE_SIDE if options.gpu_index is None else MAX_GPU_SEARCH_SIDE
    tiles = _map_tiles(executor, options, items, None, max_side, _search_tile, k, workers)
    for rows, columns, neighbors in tiles:
        heaps.merge_neighbors((rows.start, rows.stop), (columns.start, columns.stop), *neighbors)
    indices, distances = heaps.to_sorted_arrays()
    return indices.reshape(-1, k), distances.reshape(-1, k)
