// The device memory that receives one tile of distances.
#pragma once

#include <cstddef>

#include "cuda/kernels/thread_block.hpp"
#include "l1density/metric.hpp"

namespace l1density::detail::cuda {

struct TileOutput {
    unsigned row_count = 0;
    unsigned column_count = 0;

    /// True if the rows and the columns are the same distributions. Only the pairs above the
    /// diagonal are then computed.
    bool is_diagonal = false;

    /// Entry (0, 0) of a rectangular tile, or the start of a whole condensed matrix.
    void* values = nullptr;
    std::size_t stride = 0;

    /// If not null, receives the transposed tile.
    void* transposed = nullptr;
    std::size_t transposed_stride = 0;

    /// For a condensed matrix of `stride` distributions, the tile's origin in it.
    bool is_condensed = false;
    std::size_t first_row = 0;
    std::size_t first_column = 0;

    [[nodiscard]] L1DENSITY_DEVICE bool contains(unsigned row, unsigned column) const {
        return row < row_count && column < column_count && !(is_diagonal && column <= row);
    }

    /// Returns entry (row, column + offset), which the tile must contain. A constant `offset` needs
    /// no address arithmetic.
    template <class Real>
    [[nodiscard]] L1DENSITY_DEVICE Real& locate_entry(unsigned row, unsigned column,
                                                      std::size_t offset = 0) const {
        // This can wrap around, which adding the column undoes.
        const std::size_t row_start =
            is_condensed ? pair_index(stride, first_row + row, first_column) : row * stride;
        return static_cast<Real*>(values)[row_start + column + offset];
    }

    /// Returns the transpose of entry (row + offset, column).
    template <class Real>
    [[nodiscard]] L1DENSITY_DEVICE Real& locate_transposed(unsigned row, unsigned column,
                                                           std::size_t offset = 0) const {
        return static_cast<Real*>(transposed)[column * transposed_stride + row + offset];
    }

    /// Writes 0 if `row` and `column` are an entry on the diagonal of a square matrix.
    template <class Real>
    L1DENSITY_DEVICE void write_diagonal(unsigned row, unsigned column) const {
        if (is_diagonal && !is_condensed && row == column && row < row_count) {
            locate_entry<Real>(row, row) = 0;
        }
    }
};

}  // namespace l1density::detail::cuda
