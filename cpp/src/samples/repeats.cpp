#include "samples/repeats.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>
#include <vector>

#include "samples/lattice.hpp"
#include "samples/point_masses.hpp"
#include "samples/unique_values.hpp"

namespace l1density::detail {
namespace {

/// This many counts are all even with a probability of 1e-6.
constexpr std::size_t min_divisible_counts = 20;
/// Chance ties on a fine lattice, and small heaps, take a smaller fraction of the rows.
constexpr double min_repeated_fraction = 0.3;
/// A lattice is fine if the sample spreads over this many cells.
constexpr double min_fine_cells = 300;
constexpr double chi_square_median = 0.455;
/// A lower median overdispersion can be chance, even if some cells are outlying.
constexpr double min_overdispersion = 1.4;
/// Fewer repeated values do not show the distribution of their counts.
constexpr std::size_t min_repeated_values = 8;
/// Sampling noise does not put this many rows into a cell whose neighbours are empty.
constexpr double min_outlying_count = 10;
/// The accepted probability that the most repeated value is taken for a point mass.
constexpr double repeat_alpha = 0.01;

/// Whether at least half of the lattice points between the quartiles occur.
bool is_densely_occupied(const BinnedSample& bins, const Rounding& lattice) {
    const std::size_t first = find_quantile_index(bins.counts, 0.25);
    const std::size_t last = find_quantile_index(bins.counts, 0.75);
    return lattice.has_lattice() && 2 * static_cast<double>(last - first) * lattice.step >=
                                        bins.lows[last] - bins.lows[first];
}

/// Whether the rounding intervals of the values cover at least half of the interquartile range.
bool is_densely_occupied(const Resolution& resolution) {
    const BinnedSample& bins = resolution.values;
    if (resolution.rounding.irregularity != Irregularity::significant_figures) {
        return is_densely_occupied(bins, resolution.rounding);
    }
    const std::size_t first = find_quantile_index(bins.counts, 0.25);
    const std::size_t last = find_quantile_index(bins.counts, 0.75);
    double covered = 0;
    for (std::size_t index = first; index < last; ++index) {
        covered += resolution.nearest.upper[index] - resolution.nearest.lower[index];
    }
    return covered > 0 && 2 * covered >= bins.lows[last] - bins.lows[first];
}

/// The count of a rounding cell, and the sum of those of the two adjacent cells.
struct CellCount {
    double count;
    double adjacent_count;

    [[nodiscard]] bool is_outlying() const {
        return count > min_excess_ratio * adjacent_count / 2 + min_outlying_count;
    }
};

std::vector<CellCount> count_cells(const Resolution& resolution, std::span<const double> counts,
                                   std::span<const std::uint8_t> is_excluded) {
    std::vector<double> indices;
    std::vector<CellCount> cells;
    indices.reserve(counts.size());
    cells.reserve(counts.size());
    const Intervals& nearest = resolution.nearest;
    double cell_index = 0;
    for (std::size_t index = 0; index < counts.size(); ++index) {
        if (resolution.rounding.has_lattice()) {
            cell_index =
                locate_on_lattice(resolution.rounding, resolution.values.lows[index]).index;
        } else {
            cell_index += index > 0 && nearest.upper[index - 1] < nearest.lower[index] ? 2 : 1;
        }
        if (is_excluded[index] == 0) {
            if (indices.empty() || cell_index != indices.back()) {
                indices.push_back(cell_index);
                cells.push_back({});
            }
            cells.back().count += counts[index];
        }
    }
    for (std::size_t k = 1; k < cells.size(); ++k) {
        if (indices[k - 1] + 1 == indices[k]) {
            cells[k - 1].adjacent_count += cells[k].count;
            cells[k].adjacent_count += cells[k - 1].count;
        }
    }
    return cells;
}

/// The variance of the counts of rounding cells relative to Poisson counts.
struct Overdispersion {
    double median = 1;  ///< The few cells at jumps and peaks do not move it.
    double mean = 1;
    std::size_t outlier_count = 0;
};

/// Requires fine cells. Prices, for example, favour some values in a way that no density follows.
Overdispersion estimate_overdispersion(std::span<const CellCount> cells) {
    Overdispersion result;
    double total = 0;
    double square_sum = 0;
    double outlying_total = 0;
    double outlying_square_sum = 0;
    for (const CellCount& cell : cells) {
        const bool is_outlying = cell.is_outlying();
        result.outlier_count += is_outlying ? 1 : 0;
        (is_outlying ? outlying_total : total) += cell.count;
        (is_outlying ? outlying_square_sum : square_sum) += cell.count * cell.count;
    }
    if (total * total <= min_fine_cells * square_sum ||
        square_sum + outlying_square_sum < 6 * (total + outlying_total)) {
        return {};
    }
    std::vector<std::pair<double, double>> ratios;  // A chi-square statistic and its weight.
    ratios.reserve(cells.size());
    double remaining = 0;
    double variance_sum = 0;
    for (const auto& [count, adjacent] : cells) {
        const double squared_difference = std::pow(2 * count - adjacent, 2);
        ratios.emplace_back(squared_difference / (2 * (count + adjacent)), count + adjacent);
        remaining += (count + adjacent) / 2;
        variance_sum += squared_difference / 6;
    }
    std::ranges::sort(ratios);
    auto median = ratios.begin();
    while ((remaining -= median->second) > 0 && median + 1 != ratios.end()) {
        ++median;
    }
    result.median = median->first / chi_square_median;
    result.mean = variance_sum / (total + outlying_total);
    return result;
}

/// Whether more values have small counts above 1 than chance ties or a few point masses explain.
bool has_many_small_repeats(const Resolution& resolution, std::span<const double> counts) {
    const std::vector<double>& values = resolution.values.lows;
    double tied_count = 0;
    double double_count = 0;
    double point_mass_count = 0;
    double chance_count = 0;
    for (std::size_t index = 0; index < counts.size(); ++index) {
        tied_count += counts[index] > 1 ? 1 : 0;
        double_count += counts[index] == 2 ? 1 : 0;
        point_mass_count += resolution.is_point_mass[index];
        const std::size_t first = index - std::min<std::size_t>(index, 4);
        const std::size_t last = std::min(index + 4, counts.size() - 1);
        const double width = resolution.nearest.upper[index] - resolution.nearest.lower[index];
        const double occupancy =
            width * static_cast<double>(last - first) / (values[last] - values[first]);
        chance_count += std::min(occupancy * (1 + occupancy / 2) / 2, 1.0);
    }
    // If most values are not repeated, the most frequent repeat count is 2.
    return tied_count - point_mass_count >=
               std::max(point_mass_count, chance_count + 3 * std::sqrt(chance_count)) &&
           (2 * tied_count > static_cast<double>(counts.size()) || 5 * double_count >= tied_count);
}

/// Whether the repeated values with at least `min_count` rows are round numbers or prices, which
/// are heaps rather than random draws.
bool are_repeated_values_round(const Resolution& resolution, std::span<const double> counts,
                               double min_count) {
    std::vector<double> values;
    double round_count = 0;
    for (std::size_t index = 0; index < counts.size(); ++index) {
        if (resolution.is_repeated[index] != 0 && counts[index] >= min_count) {
            values.push_back(resolution.values.lows[index]);
            if (const double step =
                    resolution.nearest.upper[index] - resolution.nearest.lower[index];
                step > 0) {
                const double digit = std::fmod(std::round(std::abs(values.back()) / step), 10);
                round_count += digit == 0 || digit == 5 || digit == 9 ? 1 : 0;
            }
        }
    }
    // By chance, 30% of the values end in one of those digits.
    const auto size = static_cast<double>(values.size());
    if (round_count > 0.3 * size + 1.4 * std::sqrt(size)) {
        return true;
    }
    if (resolution.rounding.is_irregular()) {  // Its coarsest step is a lattice too.
        return false;
    }
    const LatticeSearch search = detect_lattice(values, std::vector<double>(values.size(), 2));
    // Float32 values lie on a lattice too, but on one with millions of cells.
    return search.price_lattice.has_lattice() ||
           search.lattice.step > std::max(1.5 * resolution.rounding.step,
                                          1e-3 * (values.back() - values.front()) / size);
}

}  // namespace

double find_duplication_factor(const BinnedSample& bins) {
    if (bins.size() < min_divisible_counts) {
        return 1;
    }
    std::uint64_t divisor = 0;
    for (const double count : bins.counts) {
        divisor = std::gcd(divisor, static_cast<std::uint64_t>(std::min(count, 0x1p63)));
        if (divisor <= 1) {
            return 1;
        }
    }
    const auto [min_count, max_count] = std::ranges::minmax(bins.counts);
    // Equal counts on consecutive lattice points are a design, such as the hours of whole days.
    return min_count == max_count &&
                   is_densely_occupied(bins, detect_lattice(bins.lows, bins.counts).lattice)
               ? 1
               : static_cast<double>(divisor);
}

double estimate_max_repeat_count(const Resolution& resolution, std::span<const double> counts) {
    const BinnedSample& bins = resolution.values;
    std::vector<double> repeats;
    for (std::size_t index = 0; index < counts.size(); ++index) {
        if (resolution.is_repeated[index] != 0) {
            repeats.push_back(counts[index]);
        }
    }
    if (repeats.size() < min_repeated_values || bins.kind == BinnedSample::Kind::adaptive) {
        return 0;
    }
    // In densely occupied cells, small repeat counts show only as overdispersion.
    const bool has_small_repeats =
        is_densely_occupied(resolution)
            ? estimate_overdispersion(count_cells(resolution, counts, resolution.is_point_mass))
                      .median > min_overdispersion
            : has_many_small_repeats(resolution, counts);
    if (!has_small_repeats) {
        return 0;
    }
    // Hill's estimator fits a Pareto tail to the largest counts. The top quarter of those is
    // censored, since it can contain point masses.
    std::ranges::sort(repeats, std::greater());
    const std::size_t rank =
        std::min(std::max<std::size_t>(repeats.size() / 8, 24), repeats.size());
    const double min_count = repeats[rank - 1];
    const double censored_count = repeats[rank / 4];
    double log_sum = 0;
    double tail_size = 0;
    double uncensored_size = 0;
    for (std::size_t k = 0; k < repeats.size() && repeats[k] >= min_count; ++k) {
        log_sum += std::log(std::min(repeats[k], censored_count + 1) / min_count);
        tail_size += 1;
        uncensored_size += repeats[k] <= censored_count ? 1 : 0;
    }
    if (are_repeated_values_round(resolution, counts, min_count)) {
        return 0;
    }
    log_sum *= 1 + 1 / min_count;  // Corrects the bias for small integers.
    // This predictive quantile allows for the error of the fitted exponent.
    return min_count *
           std::exp(log_sum * (std::pow(tail_size / repeat_alpha, 1 / uncensored_size) - 1));
}

void unflag_repeated_values(Resolution& resolution, std::span<const double> counts) {
    if (std::ranges::count(resolution.is_point_mass, 1) == 0) {
        return;
    }
    const double max_count = estimate_max_repeat_count(resolution, counts);
    // A random draw is rarely an extreme of the sample, as a cap is, and is never 0.
    for (std::size_t index = 1; index + 1 < counts.size(); ++index) {
        if (counts[index] <= max_count && resolution.values.lows[index] != 0 &&
            resolution.is_repeated[index] != 0) {
            resolution.is_point_mass[index] = 0;
        }
    }
}

double estimate_copies(const Resolution& resolution, std::span<const double> counts,
                       std::span<const std::uint8_t> is_excluded) {
    const BinnedSample& bins = resolution.values;
    double total = 0;
    double square_sum = 0;
    double repeated_total = 0;
    double pair_count = 0;
    std::size_t repeated_count = 0;
    for (std::size_t index = 0; index < bins.size(); ++index) {
        if (is_excluded[index] == 0) {
            total += counts[index];
            square_sum += counts[index] * counts[index];
            if (resolution.is_repeated[index] != 0) {
                repeated_total += counts[index];
                pair_count += counts[index] * (counts[index] - 1);
                ++repeated_count;
            }
        }
    }
    const Rounding& rounding = resolution.rounding;
    if (repeated_count >= 5 && (repeated_total >= min_repeated_fraction * total
                                    ? !is_densely_occupied(resolution)
                                    : pair_count >= 2 * min_repeated_fraction * total &&
                                          !is_densely_occupied(resolution) &&
                                          estimate_max_repeat_count(resolution, counts) > 0)) {
        return 1 + pair_count / total;
    }
    // With so few ties, the cells are too sparse to show overdispersion.
    if (square_sum < 2 * total || bins.kind == BinnedSample::Kind::adaptive ||
        !(rounding.has_lattice() || rounding.irregularity == Irregularity::significant_figures)) {
        return 1;
    }
    const auto [median, mean, outlier_count] =
        estimate_overdispersion(count_cells(resolution, counts, is_excluded));
    // The median misses the heavy tail of repeat counts, which causes most of their variance.
    if (outlier_count > 0 && median > min_overdispersion &&
        estimate_max_repeat_count(resolution, counts) > 0) {
        return std::max(median, mean);
    }
    return median > 2.5 ? median : 1;
}

}  // namespace l1density::detail
