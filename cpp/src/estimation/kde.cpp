// Kernel density estimates: merge nearby observations within the tolerance, then sum the kernels.
#include "l1density/kde.hpp"

#include <algorithm>
#include <cmath>

#include "estimation/smoothing.hpp"
#include "samples/isolated_runs.hpp"
#include "support/compensated_sum.hpp"
#include "support/parallel.hpp"
#include "support/resolution.hpp"
#include "support/validation.hpp"

namespace l1density {

using namespace detail;

// Points within an interval of length d have variance at most d^2 / 4, and the L1 error is at most
// half the variance times the total variation of the kernel's derivative. For the uniform kernel
// the error is the mean displacement, at most d / 2, divided by the half-width.
double compute_merge_width(Kernel kernel, double tol) {
    if (kernel == Kernel::gaussian) {
        return std::sqrt(8 * tol / 0.968);
    }
    const double half_width = get_half_width(kernel);
    if (kernel == Kernel::uniform) {
        return 2 * half_width * tol;
    }
    return half_width * std::sqrt(8 * tol / (kernel == Kernel::triangular ? 4 : 6));
}

namespace {

/// Replaces each run of points that spans at most `width` by one point at their weighted mean.
template <class GetPoint>
std::vector<WeightedPoint> merge_points(std::size_t size, const GetPoint& get_point, double width) {
    std::vector<WeightedPoint> merged_points;
    for (std::size_t k = 0; k < size;) {
        const double first = get_point(k).position;
        double count = 0;
        double moment = 0;
        double offset = 0;
        for (; k < size && get_point(k).position - first <= width; ++k) {
            const WeightedPoint point = get_point(k);
            offset = point.position - first;
            count += point.count;
            moment += point.count * offset;
        }
        merged_points.push_back({first + std::min(moment / count, offset), count});
    }
    return merged_points;
}

void check_tolerance(Kernel kernel, double tol) {
    if (!(tol >= 0 && tol < 1)) {
        throw_invalid_argument("tol must be at least 0 and below 1, but is ", tol);
    }
    if (kernel == Kernel::gaussian && tol < 1e-12) {
        throw_invalid_argument(
            "the Gaussian kernel is not piecewise polynomial, so it needs tol >= 1e-12, "
            "but tol is ",
            tol);
    }
}

}  // namespace

double estimate_cluster_size(std::span<const double> sample, std::span<const double> counts) {
    const double total_count = check_sample_size(sample, counts);
    std::vector<double> sizes;
    for (const BinRange& run : find_cluster_runs(sample, sample)) {
        sizes.push_back(counts.empty() ? static_cast<double>(run.size())
                                       : sum_values(counts.subspan(run.begin, run.size())));
    }
    std::ranges::sort(sizes);
    double cumulative_count = 0;
    for (const double size : sizes) {
        cumulative_count += size;
        if (cumulative_count >= total_count / 2) {
            return size;
        }
    }
    return total_count;
}

std::vector<Density> kernel_estimates(std::span<const double> sample,
                                      std::span<const Smoothing> smoothings, Kernel kernel,
                                      const Execution& execution) {
    return kernel_estimates(sample, {}, smoothings, kernel, execution);
}

std::vector<Density> kernel_estimates(std::span<const double> sample,
                                      std::span<const double> counts,
                                      std::span<const Smoothing> smoothings, Kernel kernel,
                                      const Execution& execution) {
    const double total_count = check_sample_size(sample, counts);
    const bool is_gaussian = kernel == Kernel::gaussian;
    std::vector<double> merge_widths;
    for (const auto& [bandwidth, tol] : smoothings) {
        check_width("the bandwidth", bandwidth);
        check_tolerance(kernel, tol);
        // The other half of the Gaussian kernel's tolerance is for its spline approximation.
        merge_widths.push_back(bandwidth *
                               compute_merge_width(kernel, is_gaussian ? tol / 2 : tol));
    }
    if (merge_widths.empty()) {
        return {};
    }
    // One pass over the sample serves all bandwidths. Its merge width is subtracted from that of
    // the second pass, so the total stays within the tolerance.
    const double premerge_width =
        std::ranges::min(merge_widths) * (merge_widths.size() == 1 ? 1 : 0.25);
    const std::vector<WeightedPoint> premerged_points = merge_points(
        sample.size(),
        [&](std::size_t k) { return WeightedPoint{sample[k], counts.empty() ? 1 : counts[k]}; },
        premerge_width);
    return parallel_map(
        merge_widths.size(),
        10.0 * static_cast<double>(premerged_points.size() * merge_widths.size()), execution,
        [&](std::size_t index, const Execution& task_execution) {
            const auto [bandwidth, tol] = smoothings[index];
            const auto points = merge_points(
                premerged_points.size(), [&](std::size_t k) { return premerged_points[k]; },
                merge_widths[index] - premerge_width);
            check_piece_count(3 * points.size(), "raise tol");
            return Density(
                is_gaussian
                    ? sum_gaussian_kernels(points, total_count, bandwidth, tol / 2, task_execution)
                    : sum_compact_kernels(points, total_count, kernel, bandwidth, task_execution));
        });
}

}  // namespace l1density
