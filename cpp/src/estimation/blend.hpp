// Model averaging with softmax weights of the candidates' scores.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

namespace l1density::detail {

struct Candidate {
    std::string description;     ///< For a blend, that of the component with the largest weight.
    std::vector<double> masses;  ///< The mass of each grid cell; the sum is 1.
    double score = 0;            ///< The log-likelihood minus a complexity penalty.
    bool has_jumps = false;
};

/// Candidates with a smaller weight are excluded from a blend.
inline constexpr double min_blend_weight = 0.01;

/// Returns Σ count ln(mass). Masses have a floor, so a count in a cell of zero mass has a finite
/// cost.
double compute_log_likelihood(std::span<const double> counts, std::span<const double> masses);

/// Replaces `scores` by weights that sum to 1, and returns the score of the blend. The temperature
/// is higher for small samples, where the ranking of the scores is less reliable.
double apply_softmax(std::span<double> scores, double observation_count);

struct Blend {
    Candidate result;
    std::vector<double> weights;
};

/// Returns the weighted average of `candidates`, of which at least one must have a value.
Blend blend_candidates(std::span<const std::optional<Candidate>> candidates,
                       double observation_count);

}  // namespace l1density::detail
