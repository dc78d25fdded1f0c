#include "l1density/estimate.hpp"

#include <algorithm>
#include <cmath>

#include "distributions/piecewise.hpp"
#include "estimation/cluster.hpp"
#include "estimation/cluster_fits.hpp"
#include "estimation/curve.hpp"
#include "estimation/screen.hpp"
#include "estimation/tails.hpp"
#include "l1density/confine.hpp"
#include "samples/binned_sample.hpp"
#include "support/compensated_sum.hpp"
#include "support/validation.hpp"

namespace l1density {

using namespace detail;

namespace {

/// The log-likelihood penalty for each effective parameter of a user candidate.
constexpr double user_parameter_penalty = 2;

void validate_arguments(const BinnedSample& sample, const EstimateOptions& options) {
    check_bins(sample);
    if (!(sample.step >= 0 && sample.step < max_magnitude)) {
        throw_invalid_argument("step must be 0 or positive and finite, but is ", sample.step);
    }
    if (sample.lows.front() == sample.highs.back()) {
        throw_invalid_argument("a density needs values that differ, but all are ",
                               sample.lows.front());
    }
    if (!(options.bounds.low <= sample.lows.front() &&
          sample.highs.back() <= options.bounds.high)) {
        throw_invalid_argument("the bounds are ", options.bounds.low, " and ", options.bounds.high,
                               ", but the sample runs from ", sample.lows.front(), " to ",
                               sample.highs.back());
    }
    if (!(options.delta > 0 && options.delta < 1)) {
        throw_invalid_argument("delta must be between 0 and 1, but is ", options.delta);
    }
}

/// Returns `sample` minus `held_out_counts`, or nullopt if either part would be empty or the
/// training part a single value.
std::optional<BinnedSample> make_training_sample(const BinnedSample& sample,
                                                 std::span<const double> held_out_counts) {
    BinnedSample training{{}, {}, {}, sample.step, sample.kind};
    for (std::size_t k = 0; k < sample.size(); ++k) {
        if (sample.counts[k] > held_out_counts[k]) {
            training.add(sample.lows[k], sample.highs[k], sample.counts[k] - held_out_counts[k]);
        }
    }
    const bool is_usable = training.size() > 0 && training.lows.front() < training.highs.back() &&
                           std::ranges::max(held_out_counts) > 0;
    return is_usable ? std::optional(std::move(training)) : std::nullopt;
}

Blend blend_passed_candidates(const ClusterFits& cluster, const std::vector<bool>& passed) {
    auto passed_candidates = cluster.candidates;
    for (std::size_t family = 0; family < passed_candidates.size(); ++family) {
        if (!passed[family]) {
            passed_candidates[family].reset();
        }
    }
    // The families that passed on the training part may be inapplicable to the whole sample.
    const bool has_candidate = std::ranges::any_of(
        passed_candidates, [](const auto& candidate) { return candidate.has_value(); });
    return blend_candidates(has_candidate ? passed_candidates : cluster.candidates,
                            cluster.grid.total);
}

/// Returns the penalized log-likelihood of a user candidate on the clusters' cells. The divergence
/// between its two fits is chi-square distributed, and its degrees of freedom estimate the
/// effective parameter count.
double score_user_candidate(const UserCandidate& candidate,
                            std::span<const ClusterFits> cluster_fits, double held_out_count) {
    double score = 0;
    double divergence = 0;
    double total = 0;
    for (const ClusterFits& cluster : cluster_fits) {
        const auto masses = compute_cell_masses(candidate.full_fit, cluster.grid.edges);
        const auto training_masses =
            compute_cell_masses(candidate.training_fit, cluster.grid.edges);
        score += compute_log_likelihood(cluster.grid.counts, masses);
        for (std::size_t cell = 0; cell < masses.size(); ++cell) {
            const double difference = masses[cell] - training_masses[cell];
            divergence += difference != 0
                              ? 2 * difference * difference / (masses[cell] + training_masses[cell])
                              : 0;
        }
        total += cluster.grid.total;
    }
    return score - (held_out_count > 0 ? user_parameter_penalty * divergence * total *
                                             (total - held_out_count) / held_out_count
                                       : 0);
}

/// Mixes the user candidates into `estimate` with softmax weights of the scores.
void mix_user_candidates(std::span<const UserCandidate> user_candidates,
                         const std::vector<bool>& passed, std::span<const ClusterFits> cluster_fits,
                         double estimate_score, double total, Estimate& estimate) {
    std::vector<double> weights = {estimate_score};
    std::vector<Density> components = {estimate.density};
    for (std::size_t k = 0; k < user_candidates.size(); ++k) {
        weights.push_back(passed[k] ? score_user_candidate(user_candidates[k], cluster_fits,
                                                           estimate.held_out_count)
                                    : -infinity);
        components.push_back(user_candidates[k].full_fit);
    }
    apply_softmax(weights, total);
    const double weight_threshold = std::min(min_blend_weight, std::ranges::max(weights));
    std::ranges::replace_if(weights, [&](double weight) { return weight < weight_threshold; }, 0);
    // The built-in blend retains a positive weight, which preserves its tails.
    weights[0] = std::max(weights[0], 0.1 / (total + 1));
    const double sum = sum_values(weights);
    for (CandidateResult& result : estimate.candidates) {
        result.weight *= weights[0] / sum;
    }
    for (std::size_t k = 0; k < user_candidates.size(); ++k) {
        estimate.candidates.push_back({user_candidates[k].name, weights[k + 1] / sum, passed[k]});
    }
    estimate.density = Density::mixture(components, weights);
}

/// Blends the candidates that passed in each cluster, and concatenates the clusters.
Estimate combine_clusters(std::span<const ClusterFits> cluster_fits, const Screen* screen,
                          std::span<const UserCandidate> user_candidates, double held_out_count) {
    double total = 0;
    for (const ClusterFits& cluster : cluster_fits) {
        total += cluster.grid.total;
    }
    const std::size_t family_count = cluster_fits.front().candidates.size();
    std::vector<CandidateResult> results(family_count, {{}, 0, false});
    std::vector<double> max_weights(family_count);
    std::vector<std::vector<double>> masses;
    double score = 0;
    for (const ClusterFits& cluster : cluster_fits) {
        const auto passed = screen != nullptr
                                ? screen->screen_families(cluster.grid.get_quantile(0.5))
                                : std::vector<bool>(family_count, true);
        auto [blended, weights] = blend_passed_candidates(cluster, passed);
        const double cluster_fraction = cluster.grid.total / total;
        for (std::size_t k = 0; k < family_count; ++k) {
            if (const auto& candidate = cluster.candidates[k]) {
                const double weight = cluster_fraction * weights[k];
                results[k].weight += weight;
                results[k].passed = results[k].passed || passed[k] || weight > 0;
                if (results[k].name.empty() || weight > max_weights[k]) {
                    results[k].name = candidate->description;
                    max_weights[k] = weight;
                }
            }
        }
        add_tails(cluster.grid, blended.masses);
        masses.push_back(std::move(blended.masses));
        score += blended.score + cluster.grid.total * std::log(cluster_fraction);
    }
    std::erase_if(results, [](const CandidateResult& result) { return result.name.empty(); });
    const CellMasses concatenated = concatenate_clusters(
        cluster_fits, [&](std::size_t index) { return std::span<const double>(masses[index]); });
    Estimate estimate{Density(interpolate_masses(concatenated.edges, concatenated.masses)),
                      std::move(results),
                      cluster_fits.size(),
                      held_out_count,
                      {}};
    if (!user_candidates.empty()) {
        mix_user_candidates(user_candidates,
                            screen != nullptr ? screen->screen_user_candidates()
                                              : std::vector<bool>(user_candidates.size(), true),
                            cluster_fits, score, total, estimate);
    }
    return estimate;
}

}  // namespace

Estimate estimate(const BinnedSample& sample, const EstimateOptions& options,
                  const Execution& execution) {
    if (sample.needs_preprocessing) {
        return estimate(preprocess(sample, {.resolution = options.resolution,
                                            .bounds = options.bounds,
                                            .rounding = options.rounding}),
                        options, execution);
    }
    validate_arguments(sample, options);
    std::vector<UserCandidate> user_candidates;
    user_candidates.reserve(options.user_candidates.size());
    for (const auto& [name, training_fit, full_fit] : options.user_candidates) {
        user_candidates.push_back({name, truncate_density(training_fit, {&options.bounds, 1}),
                                   truncate_density(full_fit, {&options.bounds, 1})});
    }
    const std::vector<double> held_out_counts = split(sample, options.seed);
    const std::optional<BinnedSample> training = make_training_sample(sample, held_out_counts);

    // The full and training fits run in one parallel loop. The training part has separate clusters
    // and grids.
    std::vector<Cluster> clusters = find_clusters(sample, options.bounds);
    const std::size_t cluster_count = clusters.size();
    if (training) {
        std::ranges::copy(find_clusters(*training, options.bounds), std::back_inserter(clusters));
    }
    const std::vector<ClusterFits> cluster_fits = fit_clusters(clusters, execution);
    const auto full_fits = std::span(cluster_fits).first(cluster_count);
    if (!training) {
        return combine_clusters(full_fits, nullptr, user_candidates, 0);
    }
    const auto training_fits = std::span(cluster_fits).subspan(cluster_count);
    const Screen screen(training_fits, user_candidates, sample, held_out_counts);
    Estimate estimate =
        combine_clusters(full_fits, &screen, user_candidates, sum_values(held_out_counts));
    if (sample.kind != BinnedSample::Kind::weighted) {
        estimate.excess = screen.compute_excess(estimate.density, options.delta, execution);
    }
    return estimate;
}

}  // namespace l1density
