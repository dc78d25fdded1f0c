#include "metrics/symmetric_matrix.hpp"

#include <array>
#include <vector>

#include "distributions/rectilinear_grid.hpp"
#include "support/parallel.hpp"

namespace l1density::detail {
namespace {

bool are_vectors_equal(const std::vector<double>& a, const std::vector<double>& b) {
    return a.size() == b.size() && are_values_equal(a.data(), b.data(), a.size());
}

/// Writes the entries of `rows` and `columns` below the diagonal. Their sources are expanded from
/// row `rows.begin` on, and still condensed before it.
void mirror_block(double* out, std::size_t size, Range rows, Range columns) {
    constexpr std::size_t tile_width = 16;
    constexpr std::size_t values_per_cache_line = 8;
    for (std::size_t first_column = columns.begin; first_column < columns.end;
         first_column += tile_width) {
        const std::size_t end = std::min(first_column + tile_width, columns.end);
        std::array<std::size_t, tile_width> offsets;
        for (std::size_t column = first_column; column < end; ++column) {
            // For column 0 this can wrap around; adding a positive row index undoes that.
            offsets[column - first_column] =
                column < rows.begin ? pair_index(size, column, 0) : column * size;
        }
        for (std::size_t row = std::max(rows.begin, first_column + 1); row < rows.end; ++row) {
            double* const target = out + row * size + first_column;
            const std::size_t count = std::min(end, row) - first_column;
            // Both sides are strided, which defeats the hardware prefetcher.
            if (row + 2 * values_per_cache_line < size) {
                for (std::size_t k = row % values_per_cache_line; k < count;
                     k += values_per_cache_line) {
                    __builtin_prefetch(out + (offsets[k] + row + 2 * values_per_cache_line));
                    __builtin_prefetch(target + 4 * size + k, 1);
                }
            }
            for (std::size_t k = 0; k < count; ++k) {
                target[k] = out[offsets[k] + row];
            }
        }
    }
}

}  // namespace

bool are_equal(const Density& f, const Density& g) {
    return are_vectors_equal(f.pieces().breaks, g.pieces().breaks) &&
           are_vectors_equal(f.pieces().coefficients, g.pieces().coefficients) &&
           are_vectors_equal(f.atoms().values, g.atoms().values) &&
           are_vectors_equal(f.atoms().masses, g.atoms().masses);
}

bool are_equal(const HistogramND& f, const HistogramND& g) {
    return are_vectors_equal(f.boxes().heights, g.boxes().heights) && f.edges() == g.edges();
}

// Row i of the square starts after the end of condensed row i - 1, so working backwards overwrites
// only consumed entries. A strip reads 4 KB, one page, from each earlier row, which keeps the
// I/O of a memory map proportional to its size.
void expand_condensed(const DistanceMatrix& square, const Execution& execution) {
    constexpr std::size_t strip_height = 512;
    constexpr std::size_t task_width = 64;
    const std::size_t size = square.row_count;
    double* const out = square.data;
    for (std::size_t end = size; end > 0;) {
        const Range rows{end - std::min(end, strip_height), end};
        for (std::size_t row = rows.end; row-- > rows.begin;) {
            double* const diagonal = out + row * size + row;
            std::memmove(diagonal + 1, out + pair_index(size, row, row + 1),
                         (size - row - 1) * sizeof(double));
            *diagonal = 0;
        }
        parallel_for_ranges(
            divide_up(end, task_width), static_cast<double>(task_width * rows.size()), execution,
            [&](std::size_t first_task, std::size_t end_task, const Execution&) {
                mirror_block(out, size, rows,
                             {first_task * task_width, std::min(end_task * task_width, rows.end)});
            });
        end = rows.begin;
    }
}

}  // namespace l1density::detail
