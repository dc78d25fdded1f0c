#include "samples/point_masses.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>

#include "l1density/reduction.hpp"
#include "samples/lattice.hpp"
#include "samples/unique_values.hpp"

namespace l1density::detail {
namespace {

/// Irregularly spaced values with a higher mean count than this can be the whole support.
constexpr double min_discrete_count = 20;
constexpr std::size_t many_ties = 64;
/// With fewer distinct values, their median count is no evidence of repeats.
constexpr std::size_t min_repeated_values = 12;

/// The scale of the geometric distribution that the repeats of a Markov chain would have.
double estimate_repeat_scale(const Resolution& resolution, std::span<const double> counts) {
    std::vector<double> repeats;
    for (std::size_t index = 0; index < counts.size(); ++index) {
        if (resolution.is_repeated[index] != 0) {
            repeats.push_back(counts[index]);
        }
    }
    // The other values count as one row each, and precede these in sorted order.
    const std::size_t other_count = counts.size() - repeats.size();
    const std::size_t middle = counts.size() / 2;
    if (repeats.size() < min_repeated_values || middle < other_count) {
        return 1;
    }
    const auto median = repeats.begin() + static_cast<std::ptrdiff_t>(middle - other_count);
    std::ranges::nth_element(repeats, median);
    return 1 + (*median - 1) / std::numbers::ln2;
}

/// The upper median of the counts of the four values on each side. A missing value counts as 1.
double compute_local_count(std::span<const double> counts, std::size_t index) {
    std::array<double, 8> neighbors;
    for (std::size_t distance = 1; distance <= 4; ++distance) {
        neighbors[2 * distance - 2] = index >= distance ? counts[index - distance] : 1;
        neighbors[2 * distance - 1] =
            index + distance < counts.size() ? counts[index + distance] : 1;
    }
    std::ranges::nth_element(neighbors, neighbors.begin() + 4);
    return neighbors[4];
}

}  // namespace

std::vector<double> compute_expected_counts(const Resolution& resolution,
                                            std::span<const double> counts) {
    const BinnedSample& bins = resolution.values;
    std::vector<double> expected_counts(bins.size());
    std::vector<double> cumulative_counts;
    for (std::size_t index = 0; index < bins.size(); ++index) {
        const double width = resolution.nearest.upper[index] - resolution.nearest.lower[index];
        if (!is_tied(bins, index) || width == 0) {
            continue;
        }
        if (cumulative_counts.empty()) {
            cumulative_counts.resize(bins.size() + 1);
            std::partial_sum(counts.begin(), counts.end(), cumulative_counts.begin() + 1);
        }
        // Most edges lie within a few bins of `index`, where a search is cheapest.
        const auto count_below = [&](double edge) {
            const std::size_t begin = index > 4 && bins.lows[index - 4] < edge ? index - 4 : 0;
            const std::size_t end =
                index + 4 < bins.size() && bins.lows[index + 4] >= edge ? index + 4 : bins.size();
            const auto lows = std::span(bins.lows).subspan(begin, end - begin);
            return cumulative_counts[begin +
                                     static_cast<std::size_t>(std::ranges::lower_bound(lows, edge) -
                                                              lows.begin())];
        };
        for (const double direction : {-1.0, 1.0}) {
            const double start = resolution.rounding.has_lattice()
                                     ? bins.lows[index] + direction * width / 2
                                     : (direction < 0 ? resolution.nearest.lower[index]
                                                      : resolution.nearest.upper[index]);
            // The bias keeps values that lie on these edges from depending on their noise.
            const auto count_to = [&](double widths) {
                return count_below(start + (direction * widths + 1e-3) * width);
            };
            const double middle = count_to(1);
            const double adjacent = std::abs(middle - count_to(0));
            const double second = std::abs(count_to(2) - middle);
            expected_counts[index] =
                std::max(expected_counts[index], adjacent * std::max(adjacent / (second + 1), 1.0));
        }
    }
    return expected_counts;
}

std::vector<std::uint8_t> find_outlying_ties(const Resolution& resolution,
                                             std::span<const double> counts,
                                             std::span<const double> expected_counts) {
    const BinnedSample& bins = resolution.values;
    const double total = std::accumulate(counts.begin(), counts.end(), 0.0);
    // The maximum count that sampling noise produces grows with the logarithm of the sample size.
    const double max_random_tie_count =
        (std::log(std::max(total, 1.0)) + 2) * estimate_repeat_scale(resolution, counts);
    const bool is_binned = bins.kind == BinnedSample::Kind::adaptive;
    // A wide bin can contain ties of this count, so rarer values cannot be compared with the rest.
    const double min_count =
        is_binned && has_many_ties(bins) ? min_excess_ratio * get_min_resolved_count(total) : 0;
    const auto is_outlying = [&](double count, double expected) {
        return count >= std::max(min_excess_ratio * std::max(expected, 1.0) + max_random_tie_count,
                                 min_count);
    };
    std::vector<double> tie_counts(counts.begin(), counts.end());
    for (std::size_t index = 0; is_binned && index < bins.size(); ++index) {
        tie_counts[index] = bins.lows[index] == bins.highs[index] ? counts[index] : 1;
    }
    std::vector<std::uint8_t> flags(bins.size());
    std::vector<std::size_t> off_lattice_indices;
    std::vector<double> off_lattice_counts;
    for (std::size_t index = 0; index < bins.size(); ++index) {
        const double count = tie_counts[index];
        flags[index] = is_outlying(count, expected_counts[index]) &&
                       is_outlying(count, compute_local_count(tie_counts, index));
        if (resolution.rounding.has_lattice() &&
            !is_on_lattice(resolution.rounding, bins.lows[index])) {
            off_lattice_indices.push_back(index);
            off_lattice_counts.push_back(count);
        }
    }
    // A value off the lattice, such as an imputed mean, is compared with the other such values.
    for (std::size_t k = 0; k < off_lattice_indices.size(); ++k) {
        if (is_outlying(off_lattice_counts[k], 0) &&
            is_outlying(off_lattice_counts[k], compute_local_count(off_lattice_counts, k))) {
            flags[off_lattice_indices[k]] = 1;
        }
    }
    return flags;
}

bool is_discrete(const Resolution& resolution, std::span<const double> counts,
                 std::optional<double> copies) {
    if (resolution.values.kind == BinnedSample::Kind::adaptive) {
        return false;
    }
    double value_count = 0;
    double total = 0;
    double repeated_total = 0;
    double untied_count = 0;
    for (std::size_t index = 0; index < counts.size(); ++index) {
        if (resolution.is_point_mass[index] == 0) {
            value_count += 1;
            total += counts[index];
            untied_count += counts[index] == 1 ? 1 : 0;
            repeated_total += resolution.is_repeated[index] != 0 ? counts[index] : 0;
        }
    }
    if (total <= min_discrete_count * copies.value_or(1) * value_count ||
        2 * repeated_total <= total) {
        return false;
    }
    const double mean_count = total / value_count;
    if (copies || mean_count > 2 * value_count || value_count < min_repeated_values) {
        return true;
    }
    if (3 * untied_count > value_count) {  // Most of the support is still unobserved.
        return false;
    }
    // The run lengths of a chain are geometric: over a fifth are below a quarter of their mean, and
    // their mean square is twice their squared mean.
    double rare_count = 0;
    double square_sum = 0;
    for (std::size_t index = 0; index < counts.size(); ++index) {
        if (resolution.is_point_mass[index] == 0) {
            rare_count += 4 * counts[index] < mean_count ? 1 : 0;
            square_sum += counts[index] * counts[index];
        }
    }
    return rare_count < 0.04 * value_count || square_sum > 3.5 * mean_count * total;
}

std::vector<std::uint8_t> match_values(std::span<const double> values,
                                       std::span<const double> targets) {
    std::vector<std::uint8_t> flags(values.size());
    for (const double target : targets) {
        const std::size_t index = find_nearest_index(values, target);
        const double value = values[index];
        const double single = static_cast<float>(target);
        const bool is_float32_match = (single == value || static_cast<float>(value) == target) &&
                                      single != 0 &&
                                      (single != std::floor(single) || single == value);
        if (std::abs(value - target) <= 1e-14 * std::abs(target) || is_float32_match) {
            flags[index] = 1;
        }
    }
    return flags;
}

bool has_many_ties(const BinnedSample& bins) {
    std::size_t frequent_count = 0;
    for (std::size_t index = 0; index < bins.size(); ++index) {
        frequent_count += is_tied(bins, index) && bins.counts[index] > min_excess_ratio ? 1 : 0;
    }
    return frequent_count >= many_ties;
}

}  // namespace l1density::detail
