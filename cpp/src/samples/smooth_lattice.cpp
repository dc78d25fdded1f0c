#include "samples/smooth_lattice.hpp"

#include <algorithm>
#include <bit>
#include <cfloat>
#include <cmath>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "samples/detect_resolution.hpp"
#include "samples/lattice.hpp"
#include "samples/point_masses.hpp"
#include "samples/repeats.hpp"

namespace l1density::detail {
namespace {

/// In steps. It admits the errors of float32 storage for values of up to four digits.
constexpr double max_residual = 1e-3;
/// Fewer distinct values can lie on the lattice of their smallest gap by chance.
constexpr std::size_t min_value_count = 8;
/// In standard deviations: the largest excess of tied pairs that counts as sampling noise.
constexpr double max_z_score = 2.5;
/// The number of tied pairs that is accepted however sparsely the lattice is occupied.
constexpr double max_chance_ties = 2;
/// More outlying counts than this may be the points of a coarser lattice.
constexpr std::size_t max_point_masses = 2;

/// Returns the multiples of the smallest gap, rounded to three significant digits. Returns no
/// lattice if that gap is below `min_gap_limit`.
Rounding propose_lattice(std::span<const double> values, double min_gap_limit) {
    double min_gap = HUGE_VAL;
    for (std::size_t k = 1; k < values.size(); ++k) {
        min_gap = std::min(min_gap, values[k] - values[k - 1]);
    }
    if (values.size() < min_value_count || min_gap < min_gap_limit) {
        return {};
    }
    const double exponent = std::floor(std::log10(min_gap)) - 2;
    if (std::abs(exponent) > 22) {
        return {};
    }
    const double power = std::pow(10.0, std::abs(exponent));  // Exact up to 1e22.
    return {0, exponent < 0 ? std::round(min_gap * power) / power
                            : std::round(min_gap / power) * power};
}

/// Whether the two values at either end of `values` have a trailing zero, as they do if a sample
/// was rounded to significant figures. The few values of an upper decade add too few ties to show.
bool has_round_extremes(std::span<const double> values, const Rounding& lattice) {
    const auto is_round = [&](double value) {
        return std::abs(locate_on_lattice({0, 10 * lattice.step}, value).residual) <= max_residual;
    };
    return values.size() >= 2 &&
           (std::ranges::all_of(values.last(2), is_round) ||
            (values[0] < 0 && std::ranges::all_of(values.first(2), is_round)));
}

/// Under a smooth density, two rows are twice as likely to be one step apart as to be tied.
bool are_ties_explained(double tied_pairs, double adjacent_pairs) {
    return tied_pairs - adjacent_pairs / 2 <=
           max_z_score * std::sqrt(0.75 * adjacent_pairs) + max_chance_ties;
}

bool are_float32_chance_ties(std::span<const double> values) {
    constexpr double max_tied_fraction = 0.01;
    constexpr std::size_t max_run_length = 3;
    double tied_pairs = 0;
    double adjacent_pairs = 0;
    std::int64_t previous_bits = -2;
    for (std::size_t row = 0; row < values.size(); ++row) {
        const double value = values[row];
        if (std::abs(value) > FLT_MAX || static_cast<float>(value) != value) {
            return false;
        }
        const std::int64_t bits = std::bit_cast<std::uint32_t>(static_cast<float>(value + 0.0));
        if (bits == previous_bits) {
            if (row >= max_run_length && values[row - max_run_length] == value) {
                return false;
            }
            ++tied_pairs;
        } else if (std::abs(bits - previous_bits) == 1) {
            ++adjacent_pairs;
        }
        previous_bits = bits;
    }
    return adjacent_pairs > 0 && are_ties_explained(tied_pairs, adjacent_pairs) &&
           tied_pairs <= max_tied_fraction * static_cast<double>(values.size());
}

/// If `bins` are smooth on `lattice` apart from a few outlying counts, returns their indices.
std::optional<std::vector<std::size_t>> test_smoothness(const BinnedSample& bins,
                                                        const Rounding& lattice) {
    if (!lattice.has_lattice()) {
        return std::nullopt;
    }
    std::vector<std::size_t> outlying_indices;
    double tied_pairs = 0;
    double adjacent_pairs = 0;
    double previous_index = -HUGE_VAL;
    double previous_count = 0;
    for (std::size_t k = 0; k < bins.size(); ++k) {
        const auto [index, residual] = locate_on_lattice(lattice, bins.lows[k]);
        double count = bins.counts[k];
        const double adjacent_count = zero_unless(index == previous_index + 1, previous_count);
        if (std::abs(residual) > max_residual || index == previous_index ||
            outlying_indices.size() > max_point_masses) {
            return std::nullopt;
        }
        if (count > min_excess_ratio * (adjacent_count + 1) + 2) {
            const bool has_next =
                k + 1 < bins.size() && bins.lows[k + 1] - bins.lows[k] < 1.5 * lattice.step;
            const double next_count = has_next ? bins.counts[k + 1] : 0;
            if (count > min_excess_ratio * next_count) {
                outlying_indices.push_back(k);
                count = std::max(adjacent_count, next_count);
            }
        }
        tied_pairs += count * (count - 1) / 2;
        adjacent_pairs += count * adjacent_count;
        previous_index = index;
        previous_count = count;
    }
    const bool is_smooth =
        are_ties_explained(tied_pairs, adjacent_pairs) &&
        outlying_indices.size() <= std::min(max_point_masses, bins.size() / min_value_count) &&
        !has_round_extremes(bins.lows, lattice) && find_duplication_factor(bins) == 1;
    return is_smooth ? std::optional(std::move(outlying_indices)) : std::nullopt;
}

/// Flags the point masses of `resolution`, and returns whether all `outlying_indices` are among
/// them.
bool flag_point_masses(Resolution& resolution, std::span<const std::size_t> outlying_indices) {
    for (const std::size_t index : outlying_indices) {
        resolution.is_repeated[index] = 1;
    }
    const std::vector<double>& counts = resolution.values.counts;
    resolution.is_point_mass =
        find_outlying_ties(resolution, counts, compute_expected_counts(resolution, counts));
    return std::ranges::all_of(
        outlying_indices, [&](std::size_t index) { return resolution.is_point_mass[index] != 0; });
}

Resolution make_lattice_resolution(BinnedSample bins, const Rounding& lattice, double copies) {
    Resolution resolution;
    resolution.rounding = {lattice.origin, lattice.step, noise_tolerance};
    resolution.copies = copies;
    resolution.is_point_mass.resize(bins.size());
    resolution.is_repeated.resize(bins.size());
    Intervals& nearest = resolution.nearest;
    Intervals& widest = resolution.widest;
    for (auto* edges : {&nearest.lower, &nearest.upper, &widest.lower, &widest.upper}) {
        edges->resize(bins.size());
    }
    const double origin = lattice.origin;
    const double step = lattice.step;
    for (std::size_t k = 0; k < bins.size(); ++k) {
        const double index = round_to_integer((bins.lows[k] - origin) / step);
        nearest.lower[k] = origin + (index - 0.5) * step;
        nearest.upper[k] = origin + (index + 0.5) * step;
        widest.lower[k] = origin + (index - 1) * step;
        widest.upper[k] = origin + (index + 1) * step;
    }
    resolution.values = std::move(bins);
    return resolution;
}

}  // namespace

bool has_significant_ties(const SortedSample& sample) {
    return has_ties(sample) && !(sample.counts.empty() && are_float32_chance_ties(sample.values));
}

Resolution screen_and_detect_resolution(const SortedSample& sample,
                                        const ResolutionOptions& options,
                                        const Rounding& default_lattice) {
    BinnedSample bins = find_unique_values(sample);
    if (options.step || (options.atoms && !options.atoms->empty())) {
        return detect_resolution(std::move(bins), options);
    }
    const Rounding proposed_lattice = std::ranges::max(bins.counts) > 1
                                          ? propose_lattice(bins.lows, 1.02 * default_lattice.step)
                                          : Rounding{};
    for (const Rounding& lattice : {proposed_lattice, default_lattice}) {
        if (const auto outlying_indices = test_smoothness(bins, lattice)) {
            Resolution resolution =
                make_lattice_resolution(std::move(bins), lattice, options.copies.value_or(1));
            if (outlying_indices->empty() ||
                (!options.atoms && flag_point_masses(resolution, *outlying_indices))) {
                return resolution;
            }
            return detect_resolution(std::move(resolution.values), options);
        }
    }
    return detect_resolution(std::move(bins), options);
}

}  // namespace l1density::detail
