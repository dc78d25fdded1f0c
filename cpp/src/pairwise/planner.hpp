// The choice among the exact, projection and sketch methods.
#pragma once

#include "pairwise/distribution_collection.hpp"

namespace l1density::detail {

/// Fills `matrix` with the distances from the members `tile.rows` to the members `tile.columns`,
/// within `accuracy`, and returns the method used. For a condensed matrix the two are equal.
DistanceMethod compute_distances(const DistributionCollection& collection, const Tile& tile,
                                 const DistanceMatrix& matrix, const Accuracy& accuracy,
                                 const Execution& execution);

}  // namespace l1density::detail
