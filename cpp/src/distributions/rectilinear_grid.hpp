// Functions that are constant on the boxes of a rectilinear grid, and the union of such grids.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "l1density/histogram_nd.hpp"

namespace l1density::detail {

/// A piecewise constant function. A *line* is a sequence of boxes along the last axis; `heights`
/// stores a zero after each line.
struct GridFunction {
    Grid edges;
    std::vector<double> heights;

    /// Constructs the zero function.
    explicit GridFunction(Grid grid);

    [[nodiscard]] std::size_t line_length() const { return edges.back().size() - 1; }

    /// Returns the index in `heights` of the box with row-major index `box`.
    [[nodiscard]] std::size_t get_storage_index(std::size_t box) const {
        return box + box / line_length();
    }

    /// Returns the volume of each box, in row-major order.
    [[nodiscard]] std::vector<double> compute_volumes() const;
};

/// Checks the edges, and returns the box count, which must be at most
/// `HistogramND::max_union_cells`.
std::size_t check_grid(std::string_view name, const Grid& grid);

/// The common refinement of the grids of several functions.
class UnionGrid {
public:
    /// Throws `std::invalid_argument` if the dimensions differ, or there are too many cells.
    explicit UnionGrid(std::span<const GridFunction* const> members);

    /// Receives each member's heights on the line (null if the line is outside its grid), and the
    /// area of the line's cross section.
    using Visit = std::function<void(std::span<const double* const> heights, double cross_section)>;
    void for_each_line(const Visit& visit) const;

    /// Returns the cell widths along a line, padded with zeros to a multiple of 8.
    [[nodiscard]] std::span<const double> widths() const { return axes_.back().widths; }

    /// Returns, for each cell of a line, the index of its height in the line of `member`.
    [[nodiscard]] const std::uint32_t* bins(std::size_t member) const {
        return &axes_.back().bins[member * widths().size()];
    }

private:
    struct Axis {
        std::vector<double> widths;
        // Indexed by member, then cell. A cell outside the member's grid maps to its bin count.
        std::vector<std::uint32_t> bins;
    };

    void visit_axis(std::size_t axis, std::span<const double* const> heights, double cross_section,
                    const Visit& visit) const;

    std::span<const GridFunction* const> members_;
    std::vector<Axis> axes_;
};

}  // namespace l1density::detail
