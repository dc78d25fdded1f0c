// Detects samples that consist of many small clusters, whose spacing may be irregular.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <vector>

namespace l1density::detail {

/// The bins [begin, end).
struct BinRange {
    std::size_t begin;
    std::size_t end;

    [[nodiscard]] std::size_t size() const { return end - begin; }
};

/// The minimum ratio of both adjacent gaps to the extent of an isolated run of `size` bins: 8 times
/// their mean spacing, and a quarter of the extent.
constexpr double get_min_gap_ratio(std::size_t size) {
    return std::max(8 / (static_cast<double>(size) - 1), 0.25);
}

/// Returns disjoint runs of at least 3 bins, in increasing order, that have a wide gap on both
/// sides. About 7% of any continuous sample lies in such runs. Repeated bins count once. The time
/// is O(n).
std::vector<BinRange> find_isolated_runs(std::span<const double> lows,
                                         std::span<const double> highs);

/// Returns the isolated runs that are part of a sequence of 12 nearly adjacent ones (fewer below 60
/// bins), which a continuous sample does not have.
std::vector<BinRange> find_cluster_runs(std::span<const double> lows,
                                        std::span<const double> highs);

}  // namespace l1density::detail
