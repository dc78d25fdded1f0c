// Fits every candidate family to each cluster.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "estimation/blend.hpp"
#include "estimation/grid.hpp"
#include "l1density/execution.hpp"

namespace l1density::detail {

struct ClusterFits {
    CellGrid grid;
    /// One element for each row of `candidate_families`, empty where the family is inapplicable.
    /// The first, the histogram, always has a value.
    std::vector<std::optional<Candidate>> candidates;
};

/// Builds the grid of each cluster and fits every family on it, in parallel.
std::vector<ClusterFits> fit_clusters(std::span<const Cluster> clusters,
                                      const Execution& execution);

}  // namespace l1density::detail
