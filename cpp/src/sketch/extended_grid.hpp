// A sketch's grid, extended outward along each axis so that it covers every distribution.
//
// The outer cells depend on the grid alone. They form blocks of equal cells: the first block has
// the width of the grid's outermost cell, and each later block twice the width of the one before.
// Their edges and keys determine sketch values, and so are part of the saved format.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "l1density/histogram_nd.hpp"
#include "sketch/stable_process.hpp"

namespace l1density::detail {

class ExtendedGrid {
public:
    /// Cell indices along one axis. The cells of the original grid start at 0.
    struct CellRange {
        std::int64_t begin;
        std::int64_t end;
    };

    /// A box of cells: one range for each axis.
    using Window = std::vector<CellRange>;

    /// `grid` must be valid, and outlive this object.
    explicit ExtendedGrid(const Grid& grid);

    /// Returns the smallest window that covers the range of `edges` on each axis. It is empty
    /// if that range is inside the grid, or if `edges` is empty or has another dimension.
    [[nodiscard]] Window find_window(std::span<const std::vector<double>> edges) const;

    /// Returns a double, because the product can exceed every integer type.
    [[nodiscard]] static double count_cells(const Window& window);

    [[nodiscard]] Grid compute_edges(const Window& window) const;

    /// Copies the row-major `weights` of `window` to `inner_row` for the original grid's cells, and
    /// returns the non-zero weights of the outer cells as entries of density `member_index`.
    [[nodiscard]] std::vector<KeyedWeight> split_weights(const Window& window,
                                                         std::span<const double> weights,
                                                         std::uint32_t member_index,
                                                         std::span<double> inner_row) const;

private:
    [[nodiscard]] double compute_edge(std::size_t axis, std::int64_t index) const;

    /// Returns the lowest index whose edge is at least `position`.
    [[nodiscard]] std::int64_t find_edge(std::size_t axis, double position) const;

    const Grid& grid_;
    std::int64_t block_cell_count_;
};

}  // namespace l1density::detail
