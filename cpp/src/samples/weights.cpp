#include "samples/weights.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "samples/unique_values.hpp"
#include "support/compensated_sum.hpp"

namespace l1density::detail {
namespace {

/// In standard deviations: a bin whose weight is this far from its neighbours' contains a feature.
constexpr double min_outlier_z_score = 4;
/// In observations: the excess of a larger weight is distributed over the adjacent rows.
constexpr double max_unsmoothed_weight = 1.5;
/// A bin with more effective rows than this has no row that dominates it.
constexpr double max_dominated_rows = 15.5;
/// A row's excess weight moves to each side as far as it takes to collect this fraction of its
/// variance. Integer weights could meet a simple fraction exactly, subject to rounding errors.
constexpr double variance_fraction = 0.5371;
/// A tail keeps its mass: none moves to over this many times its rank from the nearer end.
constexpr double max_rank_ratio = 8;
/// Many rows count as at least this many observations; otherwise the uniform candidate would have
/// the highest score.
constexpr double min_effective_size = 16;

/// Element k is the sum of `values[0..k)` minus the sum of `values[0..origin)`. Summing outwards
/// from `origin` keeps an outlier from absorbing the terms between it and `origin`.
std::vector<double> compute_prefix_sums(std::span<const double> values, std::size_t origin = 0) {
    std::vector<double> sums(values.size() + 1);
    for (std::size_t index = origin; index < values.size(); ++index) {
        sums[index + 1] = sums[index] + values[index];
    }
    for (std::size_t index = origin; index-- > 0;) {
        sums[index] = sums[index + 1] - values[index];
    }
    return sums;
}

std::size_t count_below(std::span<const double> sorted, double value) {
    return static_cast<std::size_t>(std::ranges::lower_bound(sorted, value) - sorted.begin());
}

}  // namespace

void normalize_weights(BinnedSample& bins) {
    const double scale = sum_values(bins.weights) / sum_values(bins.squared_weights);
    for (std::size_t index = 0; index < bins.size(); ++index) {
        bins.weights[index] *= scale;
        bins.squared_weights[index] *= scale * scale;
    }
}

bool has_unresolved_weights(const BinnedSample& bins) {
    const double total = sum_values(bins.weights);
    const auto last = std::ssize(bins.weights) - 1;
    for (std::size_t index = 0; index < bins.size(); ++index) {
        if (bins.lows[index] == bins.highs[index]) {
            continue;
        }
        const double weight = bins.weights[index];
        double min_expected = HUGE_VAL;
        double max_expected = 0;
        // The adjacent bins are skipped, since a feature can lie across two.
        for (const std::ptrdiff_t offset : {-3, -2, 2, 3}) {
            const auto other = static_cast<std::size_t>(
                std::clamp<std::ptrdiff_t>(static_cast<std::ptrdiff_t>(index) + offset, 0, last));
            const double expected = bins.counts[index] * bins.weights[other] / bins.counts[other];
            min_expected = std::min(min_expected, expected);
            max_expected = std::max(max_expected, expected);
        }
        const double variance =
            std::max({bins.squared_weights[index] - weight * weight / bins.counts[index], weight,
                      min_expected});
        if (weight > total / 100 || std::max(weight - max_expected, min_expected - weight) >
                                        min_outlier_z_score * std::sqrt(variance)) {
            return true;
        }
    }
    return false;
}

std::vector<double> smooth_large_weights(const BinnedSample& bins) {
    const std::size_t size = bins.size();
    const double scale = std::max(
        std::min(sum_values(bins.counts) / 4, min_effective_size) / sum_values(bins.weights), 1.0);
    std::vector<double> retained(size);
    std::vector<double> squares(size);
    std::vector<std::size_t> excess_indices;
    for (std::size_t index = 0; index < size; ++index) {
        const double weight = retained[index] = round_weight(scale * bins.weights[index]);
        const double square = squares[index] =
            round_weight(scale * scale * bins.squared_weights[index]);
        if (weight > max_unsmoothed_weight && square > max_unsmoothed_weight * weight &&
            weight * weight < max_dominated_rows * square) {
            excess_indices.push_back(index);
            retained[index] =
                std::max(weight - (square - weight) / std::sqrt(square), weight * weight / square);
        }
    }
    if (excess_indices.empty()) {
        return retained;
    }
    const std::size_t median = find_quantile_index(retained, 0.5);
    const auto get_offset = [&](std::size_t index) {
        return std::midpoint(bins.lows[index], bins.highs[index]) - bins.lows[median];
    };
    std::vector<double> moments(size);
    for (std::size_t index = 0; index < size; ++index) {
        moments[index] = retained[index] * get_offset(index);
    }
    const std::vector<double> cumulative_moments = compute_prefix_sums(moments, median);
    const std::vector<double> cumulative_weights = compute_prefix_sums(retained, median);
    const std::vector<double> cumulative_squares = compute_prefix_sums(squares);
    const std::vector<double> ranks = compute_prefix_sums(bins.counts);
    std::vector<double> rate_changes(size + 1);
    for (const std::size_t index : excess_indices) {
        const double radius = variance_fraction * squares[index];
        const std::size_t begin = std::clamp(
            count_below(cumulative_squares, cumulative_squares[index] - radius),
            count_below(ranks, ranks.back() - max_rank_ratio * (ranks.back() - ranks[index])),
            index);
        const std::size_t end = std::max(
            std::min({count_below(cumulative_squares, cumulative_squares[index + 1] + radius) - 1,
                      count_below(ranks, max_rank_ratio * ranks[index + 1]), size}),
            index + 1);
        // Both windows include the row. Their fractions put the centre of the excess at its value.
        const double left_weight = cumulative_weights[index + 1] - cumulative_weights[begin];
        const double right_weight = cumulative_weights[end] - cumulative_weights[index];
        const double left_distance =
            std::max(get_offset(index) -
                         (cumulative_moments[index + 1] - cumulative_moments[begin]) / left_weight,
                     0.0);
        const double right_distance =
            std::max((cumulative_moments[end] - cumulative_moments[index]) / right_weight -
                         get_offset(index),
                     0.0);
        const double excess = round_weight(scale * bins.weights[index]) - retained[index];
        const double distance = left_distance + right_distance;
        const double left_excess = excess * (distance > 0 ? right_distance / distance : 0.5);
        rate_changes[begin] += left_excess / left_weight;
        rate_changes[index + 1] -= left_excess / left_weight;
        rate_changes[index] += (excess - left_excess) / right_weight;
        rate_changes[end] -= (excess - left_excess) / right_weight;
    }
    double rate = 0;
    for (std::size_t index = 0; index < size; ++index) {
        rate += rate_changes[index];
        retained[index] *= 1 + std::max(rate, 0.0);
    }
    return retained;
}

}  // namespace l1density::detail
