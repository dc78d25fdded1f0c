#pragma once

#include "l1density/sample.hpp"

namespace l1density::detail {

/// Requires at least one bin, finite edges, positive counts, and increasing, disjoint bins.
void check_bins(const BinnedSample& sample);

}  // namespace l1density::detail
