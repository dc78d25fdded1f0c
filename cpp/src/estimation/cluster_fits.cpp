#include "estimation/cluster_fits.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "estimation/models/model.hpp"
#include "support/compensated_sum.hpp"
#include "support/parallel.hpp"
#include "support/validation.hpp"

namespace l1density::detail {
namespace {

/// A model, the scale on which it is fitted, and the penalty of that combination.
struct CandidateFamily {
    FitFunction fit_model;
    Scale scale;
    double penalty;                    ///< In units of log-likelihood.
    bool fits_minor_clusters = false;  ///< See `max_major_clusters`.
};

/// Among more clusters than this, those with less than 1 / `max_major_clusters` of the observations
/// are minor. They get only the fastest families, which bounds the cost of the others.
constexpr std::size_t max_major_clusters = 1024;

// The families that `estimate` fits. The histogram must be first, because it is the fallback on
// every grid. The others are in decreasing order of run time, which balances the threads.
constexpr auto candidate_families = std::to_array<CandidateFamily>({
    {fit_histogram, Scale::raw, 1, true},
    {fit_log_splines_with_breaks, Scale::linear, 7},
    {fit_log_splines_with_breaks, Scale::log, 8.5},
    {fit_normal_mixtures, Scale::linear, 5.7, true},
    {fit_tied_mixtures, Scale::linear, 6.5},
    {fit_normal_mixtures, Scale::root, 9},
    {fit_log_splines, Scale::asinh, 9},
    {fit_log_splines, Scale::logit, 3.5},
    {fit_log_splines, Scale::arcsine, 6.7},
    {fit_log_splines, Scale::pole, 7.5},
});

/// Returns the blend of the family's fits, or nullopt if the family is inapplicable to `grid`.
std::optional<Candidate> fit_family(const CandidateFamily& family, const CellGrid& grid) {
    const std::optional<ScaledGrid> scaled = transform_grid(grid, family.scale);
    if (!scaled) {
        return std::nullopt;
    }
    std::vector<std::optional<Candidate>> variants;
    for (const Fit& fit : family.fit_model(*scaled)) {
        const double total = sum_values(fit.masses);
        if (total > 0 && std::isfinite(total)) {
            std::vector<double> masses(grid.size());
            for (std::size_t cell = 0; cell < fit.masses.size(); ++cell) {
                masses[scaled->offset + cell] = std::max(fit.masses[cell], 0.0) / total;
            }
            const double score =
                compute_log_likelihood(grid.counts, masses) - fit.penalty - family.penalty;
            variants.emplace_back(
                Candidate{fit.description, std::move(masses), score, fit.has_jumps});
        }
    }
    if (variants.empty()) {
        return std::nullopt;
    }
    Candidate candidate = blend_candidates(variants, grid.total).result;
    candidate.description += describe_scale(family.scale);
    return candidate;
}

}  // namespace

std::vector<ClusterFits> fit_clusters(std::span<const Cluster> clusters,
                                      const Execution& execution) {
    constexpr double nanoseconds_per_bin = 15;
    constexpr double nanoseconds_per_cell = 2e4;
    double bin_count = 0;
    for (const Cluster& cluster : clusters) {
        bin_count += static_cast<double>(cluster.counts.size());
    }
    std::vector<ClusterFits> cluster_fits = parallel_map(
        clusters.size(), bin_count * nanoseconds_per_bin, execution,
        [&](std::size_t k, const Execution&) {
            return ClusterFits{make_grid(clusters[k]),
                               std::vector<std::optional<Candidate>>(candidate_families.size())};
        });
    double cell_count = 0;
    double total_count = 0;
    for (const ClusterFits& cluster_fit : cluster_fits) {
        cell_count += static_cast<double>(cluster_fit.grid.size());
        total_count += cluster_fit.grid.total;
    }
    const double min_major_count =
        clusters.size() > max_major_clusters ? total_count / max_major_clusters : 0;
    parallel_for(cluster_fits.size() * candidate_families.size(), cell_count * nanoseconds_per_cell,
                 execution, [&](std::size_t task, const Execution&) {
                     ClusterFits& cluster_fit = cluster_fits[task % cluster_fits.size()];
                     const std::size_t family_index = task / cluster_fits.size();
                     const CandidateFamily& family = candidate_families.at(family_index);
                     if (family.fits_minor_clusters || cluster_fit.grid.total >= min_major_count) {
                         cluster_fit.candidates[family_index] =
                             fit_family(family, cluster_fit.grid);
                     }
                 });
    for (std::size_t k = 0; k < cluster_fits.size(); ++k) {
        if (std::ranges::none_of(cluster_fits[k].candidates,
                                 [](const auto& candidate) { return candidate.has_value(); })) {
            throw_invalid_argument(
                "the values from ", clusters[k].lows.front(), " to ", clusters[k].highs.back(),
                " lie too close together for a density in doubles: rescale them");
        }
    }
    return cluster_fits;
}

}  // namespace l1density::detail
