#pragma once

#include <span>
#include <vector>

#include "estimation/cluster_bins.hpp"

namespace l1density::detail {

/// Returns additional cuts for the cells between `edges` whose observations deviate significantly
/// from uniformity: at jumps, gaps, poles and narrow peaks.
std::vector<double> find_adaptive_cuts(const ClusterBins& bins, std::span<const double> edges);

}  // namespace l1density::detail
