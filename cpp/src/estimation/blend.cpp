#include "estimation/blend.hpp"

#include <algorithm>
#include <cmath>

#include "distributions/piecewise.hpp"
#include "support/compensated_sum.hpp"

namespace l1density::detail {
namespace {

/// Discontinuous candidates are included only if their total weight is at least this.
constexpr double min_jump_weight = 0.4;

}  // namespace

double compute_log_likelihood(std::span<const double> counts, std::span<const double> masses) {
    const double mass_floor =
        0.01 / (static_cast<double>(counts.size()) * (sum_values(counts) + 1));
    double sum = 0;
    for (std::size_t cell = 0; cell < counts.size(); ++cell) {
        sum += counts[cell] > 0 ? counts[cell] * std::log(masses[cell] + mass_floor) : 0;
    }
    return sum;
}

double apply_softmax(std::span<double> scores, double observation_count) {
    const double temperature = 1 + 17 / std::sqrt(std::max(observation_count, 25.0));
    const double max_score = std::ranges::max(scores);
    double total = 0;
    for (double& score : scores) {
        score = std::exp((score - max_score) / temperature);
        total += score;
    }
    for (double& score : scores) {
        score /= total;
    }
    return max_score + temperature * std::log(total);
}

Blend blend_candidates(std::span<const std::optional<Candidate>> candidates,
                       double observation_count) {
    std::vector<double> weights;
    for (const auto& candidate : candidates) {
        weights.push_back(candidate ? candidate->score : -infinity);
    }
    Candidate result;
    result.score = apply_softmax(weights, observation_count);
    double jump_weight = 0;
    for (std::size_t k = 0; k < candidates.size(); ++k) {
        const auto& candidate = candidates[k];
        jump_weight += candidate && candidate->has_jumps ? weights[k] : 0;
    }
    result.has_jumps = jump_weight >= min_jump_weight;

    double total = 0;
    double max_weight = 0;
    for (std::size_t k = 0; k < candidates.size(); ++k) {
        const auto& candidate = candidates[k];
        if (!candidate || weights[k] < min_blend_weight ||
            (candidate->has_jumps && !result.has_jumps)) {
            weights[k] = 0;
            continue;
        }
        result.masses.resize(candidate->masses.size());
        for (std::size_t cell = 0; cell < result.masses.size(); ++cell) {
            result.masses[cell] += weights[k] * candidate->masses[cell];
        }
        total += weights[k];
        if (weights[k] > max_weight) {
            max_weight = weights[k];
            result.description = candidate->description;
        }
    }
    for (std::vector<double>* values : {&weights, &result.masses}) {
        for (double& value : *values) {
            value /= total;
        }
    }
    return {std::move(result), std::move(weights)};
}

}  // namespace l1density::detail
