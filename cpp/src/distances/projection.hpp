// Projection: averaging a distribution over the cells of a grid.
//
// It never increases the distance between two distributions, and moves each by its residual. If L
// is the distance between two projections, the true distance is from L to L + both residuals.
#pragma once

#include <cmath>
#include <span>

#include "l1density/pieces.hpp"
#include "metrics/metric.hpp"

namespace l1density::detail {

/// The error of a projection, in the metric's norm (L1 or L2) and without its scale factor.
struct Residual {
    double distance;  ///< Between the distribution and its projection, which is 0 outside the grid.
    double norm;      ///< The distribution's approximate norm, which scales its rounding errors.
};

/// Writes each cell's mass to `row`; for L2, its mass divided by the square root of its width. The
/// distance between two such rows equals the distance between the projections.
Residual project_pieces(const Pieces& pieces, std::span<const double> grid, Metric metric,
                        std::span<double> row);

/// Converts the masses in `row` to a row as `project_pieces` writes it.
template <class GetVolume>
Residual finish_projection(std::span<double> row, Metric metric, double residual_integral,
                           const GetVolume& get_cell_volume) {
    if (!get_metric_traits(metric).is_euclidean()) {
        return {residual_integral, 1};
    }
    double squared_norm = residual_integral;
    for (std::size_t cell = 0; cell < row.size(); ++cell) {
        row[cell] /= std::sqrt(get_cell_volume(cell));
        squared_norm += row[cell] * row[cell];
    }
    return {std::sqrt(residual_integral), std::sqrt(squared_norm)};
}

}  // namespace l1density::detail
