// Distances with a certified relative error, from projections onto shared cells.
#pragma once

#include "pairwise/approximable_collection.hpp"

namespace l1density::detail {

/// Fills the matrix from the members' projections. A pair whose lower and upper bounds are too far
/// apart for `eps` gets `unresolved_marker`.
void compute_projected_distances(const ApproximableCollection& collection,
                                 const Projector& projector, const DistanceRequest& request,
                                 double eps, const Execution& execution);

/// Returns the nanoseconds for choosing `cell_count` cells and `compute_projected_distances`.
double estimate_projection_cost(const ApproximableCollection& collection, const CostModel& costs,
                                const DistanceRequest& request, std::size_t cell_count);

}  // namespace l1density::detail
