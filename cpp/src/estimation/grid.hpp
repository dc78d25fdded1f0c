// The cells on which all candidates for one cluster are fitted, scored and blended.
#pragma once

#include <cstddef>
#include <vector>

#include "estimation/cluster.hpp"

namespace l1density::detail {

/// A partition whose cells are narrow where observations are dense or the density changes rapidly.
/// Adjacent cells have similar widths, and the cell count grows slowly with the sample size.
struct CellGrid {
    std::vector<double> edges;
    std::vector<double> counts;
    /// The inner cells [first, last) contain the observations. The outer cells are empty, and widen
    /// with distance.
    std::size_t first = 0;
    std::size_t last = 0;
    double total = 0;

    [[nodiscard]] std::size_t size() const { return counts.size(); }
    [[nodiscard]] double get_width(std::size_t cell) const { return edges[cell + 1] - edges[cell]; }
    [[nodiscard]] double get_extent() const { return edges[last] - edges[first]; }

    /// Returns the quantile at `level`, with each count distributed uniformly over its cell.
    [[nodiscard]] double get_quantile(double level) const;
};

CellGrid make_grid(const Cluster& cluster);

}  // namespace l1density::detail
