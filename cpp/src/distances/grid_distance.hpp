// Distances and projections of functions on rectilinear grids.
#pragma once

#include <span>

#include "distances/projection.hpp"
#include "distributions/rectilinear_grid.hpp"

namespace l1density::detail {

/// Returns the integral of the metric's integrand for f and g.
double integrate_difference(const GridFunction& f, const GridFunction& g, Metric metric,
                            const Execution& execution);

/// The counterpart of `project_pieces` in several dimensions. `row` is in row-major order.
Residual project_grid_function(const GridFunction& function, const Grid& grid, Metric metric,
                               std::span<double> row);

}  // namespace l1density::detail
