#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "l1density/density.hpp"
#include "l1density/execution.hpp"

namespace l1density {

/// The kernel shape. The estimates have pieces of degree 0, 1, 2 and 3, in this order.
enum class Kernel : std::uint8_t { uniform, triangular, epanechnikov, gaussian };

struct Smoothing {
    double bandwidth = 1;  ///< The kernel's standard deviation.
    double tol = 1e-4;     ///< The maximum L1 distance from the exact estimate.
};

/// Returns the width, in bandwidths, of the widest interval whose points can be merged at their
/// mean with an L1 error of at most `tol`.
double compute_merge_width(Kernel kernel, double tol);

/// Returns the sample size that a bandwidth or bin width should suit: the median over the
/// observations of the size of their cluster, if the sorted `sample` consists of many separated
/// clusters, and otherwise its total count. Empty `counts` means 1 for each value.
double estimate_cluster_size(std::span<const double> sample, std::span<const double> counts = {});

/// Returns one kernel density estimate of the sorted `sample` for each element of `smoothings`.
///
/// Each is within `tol` in L1 of the exact estimate: nearby observations are merged as far as `tol`
/// allows. `tol = 0` is exact, with at most 3n pieces; the Gaussian kernel needs `tol >= 1e-12`.
/// Breaks are rounded to doubles, and a kernel that is below the floating-point resolution at its
/// position is widened to that resolution.
std::vector<Density> kernel_estimates(std::span<const double> sample,
                                      std::span<const Smoothing> smoothings, Kernel kernel,
                                      const Execution& execution = {});

/// As above, with a positive count or weight for each value. Empty `counts` means 1 for each.
std::vector<Density> kernel_estimates(std::span<const double> sample,
                                      std::span<const double> counts,
                                      std::span<const Smoothing> smoothings, Kernel kernel,
                                      const Execution& execution = {});

}  // namespace l1density
