// Kernel sums over weighted points, as polynomial pieces.
#pragma once

#include <span>

#include "l1density/execution.hpp"
#include "l1density/kde.hpp"
#include "l1density/pieces.hpp"

namespace l1density::detail {

struct WeightedPoint {
    double position;
    double count;
};

using PointSpan = std::span<const WeightedPoint>;

/// Returns the half-width of a compact kernel with unit standard deviation.
double get_half_width(Kernel kernel);

/// Returns the exact estimate for a compact kernel. `points` are sorted, and their counts sum to
/// `total_count`.
Pieces sum_compact_kernels(PointSpan points, double total_count, Kernel kernel, double bandwidth,
                           const Execution& execution);

/// Returns a cubic spline within `tol` in L1 of the Gaussian kernel estimate.
Pieces sum_gaussian_kernels(PointSpan points, double total_count, double bandwidth, double tol,
                            const Execution& execution);

}  // namespace l1density::detail
