#include "estimation/cluster.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "samples/isolated_runs.hpp"
#include "support/compensated_sum.hpp"

namespace l1density::detail {
namespace {

/// `find_separating_gaps` takes quadratic time in the number of gaps, so it examines this many.
constexpr std::size_t max_examined_gaps = 511;
/// The minimum ratio of a gap between clusters to the extent of the widest cluster.
constexpr double min_separation_ratio = 4;
/// With fewer bins per cluster on average, wide gaps are not significant.
constexpr std::size_t min_bins_per_cluster = 5;
/// A cluster with fewer bins and fewer observations than this consists of outliers.
constexpr std::size_t min_cluster_size = 3;
/// At least this many consecutive clusters of outliers are a sparse tail, and are fitted together.
constexpr std::size_t min_sparse_tail_size = 8;

/// Returns the largest set of gaps among bins [begin, end) that all exceed `min_separation_ratio`
/// times the extent of every resulting cluster. A gap is identified by the index of the next bin.
std::vector<std::size_t> find_separating_gaps(const BinnedSample& sample, std::size_t begin,
                                              std::size_t end) {
    const auto get_gap = [&](std::size_t bin) { return sample.lows[bin] - sample.highs[bin - 1]; };
    const std::size_t max_gap_count = std::min(
        max_examined_gaps, std::max<std::size_t>((end - begin) / min_bins_per_cluster, 1) - 1);
    std::vector<std::size_t> sorted_gaps(end - begin - 1);
    std::iota(sorted_gaps.begin(), sorted_gaps.end(), begin + 1);
    std::ranges::partial_sort(
        sorted_gaps, sorted_gaps.begin() + static_cast<std::ptrdiff_t>(max_gap_count),
        [&](std::size_t a, std::size_t b) {
            return get_gap(a) > get_gap(b) || (get_gap(a) == get_gap(b) && a < b);
        });
    std::vector<std::size_t> starts = {begin, end};
    std::vector<std::size_t> separating_gaps;
    for (std::size_t k = 0; k < max_gap_count; ++k) {
        starts.insert(std::ranges::lower_bound(starts, sorted_gaps[k]), sorted_gaps[k]);
        double max_extent = 0;
        for (std::size_t cluster = 1; cluster < starts.size(); ++cluster) {
            max_extent = std::max(
                max_extent, sample.highs[starts[cluster] - 1] - sample.lows[starts[cluster - 1]]);
        }
        if (get_gap(sorted_gaps[k]) > min_separation_ratio * max_extent) {
            separating_gaps.assign(starts.begin() + 1, starts.end() - 1);
        }
    }
    return separating_gaps;
}

/// Returns the gaps on both sides of each isolated run among bins [begin, end).
std::vector<std::size_t> find_run_gaps(const BinnedSample& sample, std::size_t begin,
                                       std::size_t end) {
    std::vector<std::size_t> gaps;
    for (const BinRange& run :
         find_cluster_runs(std::span(sample.lows).subspan(begin, end - begin),
                           std::span(sample.highs).subspan(begin, end - begin))) {
        for (const std::size_t gap : {begin + run.begin, begin + run.end}) {
            if (gap > (gaps.empty() ? begin : gaps.back()) && gap < end) {
                gaps.push_back(gap);
            }
        }
    }
    return gaps;
}

/// Splits the sample recursively. Returns the first bin of each cluster, then the bin count.
std::vector<std::size_t> find_cluster_starts(const BinnedSample& sample) {
    std::vector<std::size_t> starts = {0};
    std::vector<std::size_t> pending_ends = {sample.size()};  // Decreasing.
    while (!pending_ends.empty()) {
        auto gaps = find_separating_gaps(sample, starts.back(), pending_ends.back());
        if (gaps.empty()) {
            gaps = find_run_gaps(sample, starts.back(), pending_ends.back());
        }
        if (gaps.empty()) {
            starts.push_back(pending_ends.back());
            pending_ends.pop_back();
        }
        pending_ends.insert(pending_ends.end(), gaps.rbegin(), gaps.rend());
    }
    return starts;
}

/// Returns `starts` with each long sequence of outliers merged into one cluster. In a sample that
/// spans many orders of magnitude, most values are far from all smaller ones.
std::vector<std::size_t> merge_sparse_tails(const BinnedSample& sample,
                                            std::span<const std::size_t> starts) {
    const auto is_outlier = [&](std::size_t cluster) {
        const std::size_t bin_count = starts[cluster + 1] - starts[cluster];
        return bin_count < min_cluster_size &&
               sum_values(std::span(sample.counts).subspan(starts[cluster], bin_count)) <
                   static_cast<double>(min_cluster_size);
    };
    std::vector<std::size_t> merged_starts = {0};
    for (std::size_t begin = 0; begin + 1 < starts.size();) {
        std::size_t end = begin;
        while (end + 1 < starts.size() && is_outlier(end)) {
            ++end;
        }
        begin = end - begin >= min_sparse_tail_size ? end : begin + 1;
        merged_starts.push_back(starts[begin]);
    }
    return merged_starts;
}

}  // namespace

std::vector<Cluster> find_clusters(const BinnedSample& sample, Bounds bounds) {
    const std::vector<std::size_t> starts = merge_sparse_tails(sample, find_cluster_starts(sample));
    const auto get_boundary = [&](std::size_t bin) {
        const double half_gap = (sample.lows[bin] - sample.highs[bin - 1]) / 2;
        const double step = sample.step;
        return sample.highs[bin - 1] +
               (step > 0 ? std::floor(half_gap / step + 0.25) * step : half_gap);
    };
    std::vector<Cluster> clusters;
    for (std::size_t cluster = 0; cluster + 1 < starts.size(); ++cluster) {
        const std::size_t begin = starts[cluster];
        const std::size_t end = starts[cluster + 1];
        const auto slice = [&](std::span<const double> values) {
            return values.subspan(begin, end - begin);
        };
        const bool is_first = begin == 0;
        const bool is_last = end == sample.size();
        clusters.push_back({slice(sample.lows),
                            slice(sample.highs),
                            slice(sample.counts),
                            sample.step,
                            {is_first ? bounds.low : get_boundary(begin),
                             is_last ? bounds.high : get_boundary(end)},
                            is_first,
                            is_last});
    }
    return clusters;
}

}  // namespace l1density::detail
