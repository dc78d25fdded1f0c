// Averaging distributions over the cells of an extended grid, for a sketch.
#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "distances/projection.hpp"
#include "sketch/extended_grid.hpp"

namespace l1density::detail {

/// Projects a list of distributions onto a grid and onto the outer cells that each one covers.
class GridProjector {
public:
    /// Returns the breaks of distribution `index` on each axis.
    using GetEdges = std::function<std::span<const std::vector<double>>(std::size_t index)>;
    /// Projects distribution `index`, as `project_pieces` does.
    using ProjectOntoEdges =
        std::function<Residual(std::size_t index, const Grid&, Metric, std::span<double> row)>;

    struct Result {
        Residual residual{};
        std::vector<KeyedWeight> outer_entries;
    };

    /// `grid` must be valid, and outlive this object.
    GridProjector(const Grid& grid, Metric metric, GetEdges get_edges,
                  ProjectOntoEdges project_onto_edges);

    /// Returns the number of cells that `project_distribution` uses in addition to `inner_row`.
    /// Throws `std::invalid_argument` or `OutOfRoom` if there are too many.
    [[nodiscard]] std::size_t count_window_cells(std::size_t index,
                                                 std::size_t inner_cell_count) const;

    /// Writes the weights of the original grid's cells to `inner_row`. Throws
    /// `std::invalid_argument` if the outer cells are too wide to represent the distribution.
    [[nodiscard]] Result project_distribution(std::size_t index, std::span<double> inner_row) const;

private:
    const Grid& grid_;
    ExtendedGrid extended_grid_;
    Metric metric_;
    GetEdges get_edges_;
    ProjectOntoEdges project_onto_edges_;
};

}  // namespace l1density::detail
