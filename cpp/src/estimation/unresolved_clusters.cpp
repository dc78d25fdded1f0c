// Detects clusters that the bins of a large sample are too wide to separate.
#include <algorithm>
#include <cmath>
#include <vector>

#include "l1density/estimate.hpp"
#include "l1density/kde.hpp"
#include "samples/unique_values.hpp"
#include "support/compensated_sum.hpp"

namespace l1density {

using namespace detail;

namespace {

/// The number of bins that are examined on each side of the median.
constexpr std::size_t window_radius = 256;
/// A bin of 3 or more values is a cluster if both adjacent gaps exceed its width by this factor.
constexpr double min_gap_ratio = 8;
/// The fraction of the sample that may lie in bins that span a gap between clusters.
constexpr double max_unresolved_fraction = 0.01;

}  // namespace

// The bins are narrowest near the median, so they resolve the clusters there. Each of those is
// either one isolated bin or a run of bins.
bool has_unresolved_clusters(const PreprocessedSample& sample) {
    const BinnedSample& bins = sample.continuous;
    if (bins.kind != BinnedSample::Kind::adaptive || bins.size() < window_radius) {
        return false;
    }
    const std::size_t median = find_quantile_index(bins.counts, 0.5);
    const std::size_t begin = median - std::min(median, window_radius);
    const std::size_t size = std::min(median + window_radius, bins.size()) - begin;
    std::vector<double> gaps;
    std::size_t isolated_count = 0;
    for (std::size_t index = begin; index + 1 < begin + size; ++index) {
        const double width = bins.highs[index] - bins.lows[index];
        const double gap = bins.lows[index + 1] - bins.highs[index];
        const bool is_isolated =
            !gaps.empty() && std::min(gap, gaps.back()) > min_gap_ratio * width;
        isolated_count += is_isolated && width > 0 && bins.counts[index] >= 3 ? 1 : 0;
        gaps.push_back(gap);
    }
    double bins_per_cluster = 1;
    if (4 * isolated_count <= size - 2) {
        bins_per_cluster = estimate_cluster_size(std::span(bins.lows).subspan(begin, size), {});
        if (bins_per_cluster == static_cast<double>(size)) {
            return false;
        }
    }
    std::ranges::sort(gaps);
    const double rank = (1 - 0.5 / bins_per_cluster) * static_cast<double>(gaps.size() - 1);
    const auto below = static_cast<std::size_t>(rank);
    const double median_cluster_gap =
        std::lerp(gaps[below], gaps[std::min(below + 1, gaps.size() - 1)], rank - std::floor(rank));
    double unresolved_count = 0;
    for (std::size_t index = 0; index < bins.size(); ++index) {
        unresolved_count +=
            bins.highs[index] - bins.lows[index] > median_cluster_gap ? bins.counts[index] : 0;
    }
    return unresolved_count > max_unresolved_fraction * sum_values(bins.counts);
}

}  // namespace l1density
