// Partitions a sample into well-separated clusters, which are fitted independently.
#pragma once

#include <span>
#include <vector>

#include "l1density/tally.hpp"

namespace l1density::detail {

/// A contiguous range of a sample's bins, and the interval that its density may occupy.
struct Cluster {
    std::span<const double> lows;
    std::span<const double> highs;
    std::span<const double> counts;
    double step;
    Bounds bounds;  ///< The midpoints of the adjacent gaps, or the declared bounds at the ends.
    bool is_first;
    bool is_last;
};

/// Returns the clusters in increasing order. An outlier forms a separate cluster, so it does not
/// affect the fit of the other observations.
std::vector<Cluster> find_clusters(const BinnedSample& sample, Bounds bounds);

}  // namespace l1density::detail
