// Exact distances for the pairs that an approximate method leaves unresolved.
#pragma once

#include "pairwise/approximable_collection.hpp"

namespace l1density::detail {

/// Marks a matrix entry whose error an approximate method could not bound.
inline constexpr double unresolved_marker = -1;

/// Computes the marked entries exactly: individually, in blocks, or by recomputing the matrix.
void compute_unresolved_pairs(const ApproximableCollection& collection, const CostModel& costs,
                              const DistanceRequest& request, const Execution& execution);

}  // namespace l1density::detail
