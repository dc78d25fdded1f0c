// Runs a tile kernel over two row-major matrices.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <vector>

#include "metrics/distance_matrix.hpp"
#include "support/buffer.hpp"
#include "support/dispatch.hpp"
#include "support/parallel.hpp"

namespace l1density::detail {

/// Tall tiles amortize the cost of packing; small matrices get small tiles, for load balancing.
/// The shape never depends on the thread count, because it can decide how a pair is summed.
inline std::vector<Tile> make_row_tiles(const DistanceMatrix& matrix, std::size_t cell_count) {
    // With short rows, writing the results is most of the work, and wide tiles write fastest.
    if (cell_count <= 16) {
        return matrix.make_tiles(6 * tile_row_multiple, 8 * tile_column_multiple);
    }
    const std::size_t scale = matrix.size() >= 1'000'000 ? 4 : matrix.size() >= 100'000 ? 2 : 1;
    return matrix.make_tiles(100 * scale, std::min<std::size_t>(scale, 2) * tile_column_multiple);
}

/// Calls `visit(row, first_column, sums)` for each row of `tile`, where `sums` holds the kernel's
/// results from `first_column` on.
template <class Real, class Visit>
void run_tile_kernel(void (*kernel)(const RowTile<Real>&), const Real* a, const Real* b,
                     std::size_t cell_count, const DistanceMatrix& matrix, const Tile& tile,
                     const Execution& execution, const Visit& visit) {
    const std::size_t stride = round_up(tile.columns.size(), tile_column_multiple);
    const Buffer<double> totals(round_up(tile.rows.size(), tile_row_multiple) * stride);
    std::ranges::fill(totals, 0);
    const Buffer<Real> panel(std::min(max_tile_cells, cell_count) * stride);
    const auto diagonal = static_cast<std::ptrdiff_t>(tile.rows.begin + 1 - tile.columns.begin);
    for (std::size_t cell = 0; cell < cell_count; cell += max_tile_cells) {
        execution.checkpoint();
        kernel({
            .a = a + tile.rows.begin * cell_count + cell,
            .b = b + tile.columns.begin * cell_count + cell,
            .row_count = tile.rows.size(),
            .column_count = tile.columns.size(),
            .stride = cell_count,
            .cell_count = std::min(max_tile_cells, cell_count - cell),
            .diagonal = matrix.is_condensed ? diagonal : PTRDIFF_MIN,
            .panel = panel.data(),
            .totals = totals.data(),
            .padded_column_count = stride,
            .uses_fma = is_fma_beneficial(),
        });
    }
    for (std::size_t i = tile.rows.begin; i < tile.rows.end; ++i) {
        const Range columns = matrix.clip_columns(i, tile.columns);
        double* const row = totals.data() + (i - tile.rows.begin) * stride;
        visit(i, columns.begin,
              std::span(row + columns.begin - tile.columns.begin, columns.size()));
    }
}

/// Fills each entry of `matrix` with `compute_entry(row, column, sum)`, where `sum` is the kernel's
/// result for that pair.
template <class Real, class ComputeEntry>
void fill_by_tiles(void (*kernel)(const RowTile<Real>&), const Real* a, const Real* b,
                   std::size_t cell_count, const DistanceMatrix& matrix, const Execution& execution,
                   const ComputeEntry& compute_entry) {
    const std::vector<Tile> tiles = make_row_tiles(matrix, cell_count);
    const double nanoseconds_per_pair = 5 + 0.05 * static_cast<double>(cell_count);
    const auto write_row = [&](std::size_t i, std::size_t first_column, std::span<double> sums) {
        double* const out = sums.empty() ? nullptr : &matrix.at(i, first_column);
        // Stores to `out` cannot alias a local copy, so its captures stay in registers.
        const ComputeEntry compute = compute_entry;
        for (std::size_t k = 0; k < sums.size(); ++k) {
            out[k] = compute(i, first_column + k, sums[k]);
        }
    };
    parallel_for_with_progress(
        tiles.size(), static_cast<double>(matrix.size()) * nanoseconds_per_pair, execution,
        [&](std::size_t index, const Execution& inner) {
            run_tile_kernel(kernel, a, b, cell_count, matrix, tiles[index], inner, write_row);
        });
}

}  // namespace l1density::detail
