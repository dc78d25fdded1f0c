// Scheffé tests among the candidates, on observations that were held out of their fits.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "estimation/cluster_fits.hpp"
#include "l1density/estimate.hpp"

namespace l1density::detail {

struct CellMasses {
    std::vector<double> edges;
    std::vector<double> masses;
};

/// Concatenates the clusters' cells, and scales each cluster's masses by its fraction of the
/// sample.
CellMasses concatenate_clusters(
    std::span<const ClusterFits> cluster_fits,
    const std::function<std::span<const double>(std::size_t)>& get_masses);

/// Returns the mass of `density` between each pair of consecutive `edges`.
std::vector<double> compute_cell_masses(const Density& density, std::span<const double> edges);

class Screen {
public:
    /// `cluster_fits` were fitted to `sample` minus `held_out_counts`, and must outlive the screen.
    Screen(std::span<const ClusterFits> cluster_fits,
           std::span<const UserCandidate> user_candidates, const BinnedSample& sample,
           std::span<const double> held_out_counts);

    /// Returns whether each family passes in the cluster that contains `x`.
    [[nodiscard]] std::vector<bool> screen_families(double x) const;
    /// Returns whether each user candidate passes on the whole sample.
    [[nodiscard]] std::vector<bool> screen_user_candidates() const;

    /// Returns `Estimate::excess` for `density`. The bound is valid for any density, even one that
    /// depends on the held-out observations.
    [[nodiscard]] double compute_excess(const Density& density, double delta,
                                        const Execution& execution) const;

private:
    std::span<const ClusterFits> cluster_fits_;
    std::vector<Density> training_densities_;  ///< The user candidates are last.
    std::size_t user_candidate_count_;
    bool are_cells_independent_;
    /// The candidates' masses, one row each: the clusters' cells plus an unbounded cell at each
    /// end.
    std::vector<double> rows_;
    std::vector<double> counts_;
    std::vector<std::size_t> cell_offsets_;  ///< The index in a row of each cluster's first cell.
    double ambiguous_count_ = 0;  ///< The held-out count in bins that overlap a cell edge.
};

}  // namespace l1density::detail
