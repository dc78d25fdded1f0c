#include "samples/unique_values.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

#include "l1density/preprocess.hpp"
#include "support/validation.hpp"

namespace l1density {

using namespace detail;

namespace {

/// The relative error that a short chain of float64 operations can leave.
constexpr double relative_noise = 4e-14;
/// Representations of one value are at least this many times as far from other values as from each
/// other.
constexpr double min_separation_ratio = 100;
/// Relative to the magnitude of the values, a smaller spread is itself noise.
constexpr double min_relative_spread = 6e-16;
/// Relative to the median magnitude of the other values: the largest residue of a cancellation.
constexpr double zero_noise = 1e-13;
/// The minimum ratio between the smallest real magnitude and the largest such residue.
constexpr double zero_separation_ratio = 1e6;

constexpr double infinity = std::numeric_limits<double>::infinity();

bool is_integer(double value) { return std::abs(value) <= 0x1p53 && value == std::floor(value); }

bool is_float32(double value) { return static_cast<float>(value) == value; }

/// Whether one of two different values is the float32 conversion of the other.
bool is_float32_pair(double first, double second) {
    const double single = static_cast<float>(first);
    return single == static_cast<float>(second) && (single == first || single == second) &&
           std::abs(single) >= FLT_MIN && single != std::floor(single);
}

/// The noise at `value`, limited so that it is negligible relative to the sample's `spread`.
double compute_noise(double value, double spread) {
    const double magnitude = std::abs(value);
    return relative_noise * (spread > min_relative_spread * magnitude
                                 ? std::min(magnitude, 1e5 * spread)
                                 : magnitude);
}

double compute_spread(const BinnedSample& bins) {
    const double low = bins.lows[find_quantile_index(bins.counts, 0.1)];
    const double spread = bins.highs[find_quantile_index(bins.counts, 0.9)] - low;
    return spread > min_relative_spread * std::abs(low) ? spread
                                                        : bins.highs.back() - bins.lows.front();
}

/// Bins [begin, end) are representations of `value`.
struct EquivalenceClass {
    std::size_t begin;
    std::size_t end;
    double value;
};

/// The median representation, so that a rare one cannot move the others. Prefers float64
/// representations.
double choose_representative(const BinnedSample& bins, std::size_t begin, std::size_t end,
                             bool has_float32) {
    std::vector<double> values;
    std::vector<double> counts;
    for (std::size_t index = begin; index < end; ++index) {
        for (const double value : {bins.lows[index], bins.highs[index]}) {
            if (!has_float32 || !is_float32(value)) {
                values.push_back(value);
                counts.push_back(bins.counts[index]);
            }
        }
    }
    return values[find_quantile_index(counts, 0.5)];
}

std::vector<EquivalenceClass> find_equivalence_classes(const BinnedSample& bins) {
    std::vector<EquivalenceClass> groups;
    // These two are computed on first use, since most samples have no close values.
    double spread = -1;
    double tied_fraction = -1;
    bool has_float32 = false;
    const auto are_equivalent = [&](double first, double second) {
        const double gap = second - first;
        if (gap > FLT_EPSILON * std::abs(first)) {
            return false;
        }
        spread = spread < 0 ? compute_spread(bins) : spread;
        if (gap <= compute_noise(first, spread) / 4) {
            return !(is_integer(first) && is_integer(second));
        }
        const bool is_pair = is_float32_pair(first, second);
        has_float32 = has_float32 || is_pair;
        return is_pair;
    };
    const auto is_one_value = [&](std::size_t index) {
        return bins.lows[index] == bins.highs[index] ||
               are_equivalent(bins.lows[index], bins.highs[index]);
    };
    for (std::size_t begin = 0, end = 1; begin < bins.size(); begin = end++) {
        has_float32 = false;
        if (!is_one_value(begin)) {
            continue;
        }
        double count = bins.counts[begin];
        while (end < bins.size() && are_equivalent(bins.highs[end - 1], bins.lows[end]) &&
               is_one_value(end)) {
            count += bins.counts[end++];
        }
        const double low = bins.lows[begin];
        const double high = bins.highs[end - 1];
        if (low == high) {
            continue;
        }
        // Where ties are rare, two values that are merely close, such as timestamps, stay distinct.
        if (count <= 2 && !has_float32) {
            tied_fraction = tied_fraction < 0 ? compute_tied_fraction(bins) : tied_fraction;
            if (tied_fraction < min_tied_fraction) {
                continue;
            }
        }
        const double separation = std::min(begin > 0 ? low - bins.highs[begin - 1] : infinity,
                                           end < bins.size() ? bins.lows[end] - high : infinity);
        const double noise = has_float32 ? FLT_EPSILON * std::abs(low) : compute_noise(low, spread);
        if (high - low <= std::min(noise, separation / min_separation_ratio)) {
            groups.push_back({begin, end, choose_representative(bins, begin, end, has_float32)});
        }
    }
    return groups;
}

/// Whether `value` is tiny and has few significant bits, as the residue of a cancellation has.
bool is_cancellation_residue(double value) {
    int exponent = 0;
    return is_integer(std::ldexp(std::frexp(value, &exponent), 8)) && std::abs(value) < 0x1p-30;
}

/// The representations of 0, whose noise is relative to the other values. At most one group.
std::vector<EquivalenceClass> find_zero_group(const BinnedSample& bins) {
    const std::size_t size = bins.size();
    const auto get_magnitude = [&](std::size_t index) {
        return std::max(-bins.lows[index], bins.highs[index]);
    };
    const double max_noise = zero_noise * std::max(get_magnitude(0), get_magnitude(size - 1));
    auto begin =
        static_cast<std::size_t>(std::ranges::lower_bound(bins.highs, 0.0) - bins.highs.begin());
    std::size_t end = begin;
    double smallest = 0;
    double largest = 0;
    bool has_zero_or_tie = false;
    bool are_residues = true;
    // The group grows in order of magnitude, up to the first gap of `zero_separation_ratio`.
    while (begin > 0 || end < size) {
        const bool is_left =
            end == size || (begin > 0 && get_magnitude(begin - 1) < get_magnitude(end));
        const std::size_t index = is_left ? begin - 1 : end;
        const double magnitude = get_magnitude(index);
        if (largest > 0 && magnitude > zero_separation_ratio * largest) {
            break;
        }
        largest = magnitude;
        smallest = smallest > 0 ? smallest : magnitude;
        if (largest > max_noise || largest > zero_separation_ratio * smallest) {
            return {};
        }
        has_zero_or_tie = has_zero_or_tie || magnitude == 0 || is_tied(bins, index);
        are_residues = are_residues && is_cancellation_residue(magnitude);
        is_left ? --begin : ++end;
    }
    const std::size_t other_count = size - (end - begin);
    // A few huge values, such as codes for missing data, must not turn the others into noise.
    if (!has_zero_or_tie || other_count == 0 || (bins.lows[begin] == bins.highs[end - 1]) ||
        !(are_residues || other_count >= std::max<std::size_t>(end - begin, 4))) {
        return {};
    }
    std::vector<double> magnitudes;
    for (std::size_t index = 0; index < size; ++index) {
        if (index < begin || index >= end) {
            magnitudes.push_back(get_magnitude(index));
        }
    }
    const auto median = magnitudes.begin() + static_cast<std::ptrdiff_t>((other_count - 1) / 2);
    std::ranges::nth_element(magnitudes, median);
    if (largest > zero_noise * *median) {
        return {};
    }
    return {{begin, end, 0.0}};
}

void merge_groups(BinnedSample& bins, std::span<const EquivalenceClass> groups) {
    if (groups.empty()) {
        return;
    }
    std::vector<bool> is_kept(bins.size(), true);
    for (const auto& [begin, end, value] : groups) {
        bins.lows[begin] = bins.highs[begin] = value;
        for (std::size_t index = begin + 1; index < end; ++index) {
            is_kept[index] = false;
            for (auto* sums : {&bins.counts, &bins.weights, &bins.squared_weights}) {
                if (!sums->empty()) {
                    (*sums)[begin] += (*sums)[index];
                }
            }
        }
    }
    filter_bins(bins, [&](std::size_t index) { return is_kept[index]; });
    if (bins.kind == BinnedSample::Kind::adaptive && bins.lows == bins.highs) {
        bins.kind = BinnedSample::Kind::observed;
    }
}

BinnedSample count_equal_values(const SortedSample& sample) {
    const auto [values, counts, is_weighted] = sample;
    std::size_t unique_count = 1;
    for (std::size_t row = 1; row < values.size(); ++row) {
        unique_count += values[row] != values[row - 1] ? 1 : 0;
    }
    BinnedSample bins;
    bins.lows.resize(unique_count);
    bins.counts.resize(unique_count);
    bins.weights.resize(is_weighted ? unique_count : 0);
    bins.squared_weights.resize(bins.weights.size());
    // With short runs of equal values, a loop over each run would mispredict most of its exits.
    if (counts.empty() && values.size() < 8 * unique_count) {
        for (std::size_t row = 0, index = 0; row < values.size(); ++row) {
            index += static_cast<std::size_t>(row > 0 && values[row] != values[row - 1]);
            bins.lows[index] = values[row] + 0.0;
            bins.counts[index] = static_cast<double>(static_cast<std::ptrdiff_t>(row + 1));
        }
        std::adjacent_difference(bins.counts.begin(), bins.counts.end(), bins.counts.begin());
        bins.highs = bins.lows;
        return bins;
    }
    for (std::size_t index = 0, begin = 0; index < unique_count; ++index) {
        std::size_t end = begin + 1;
        while (end < values.size() && values[end] == values[begin]) {
            ++end;
        }
        bins.lows[index] = values[begin] + 0.0;  // Turns -0 into 0.
        bins.counts[index] = static_cast<double>(end - begin);
        if (!counts.empty()) {
            const auto rows = counts.subspan(begin, end - begin);
            (is_weighted ? bins.weights : bins.counts)[index] =
                std::accumulate(rows.begin(), rows.end(), 0.0);
            if (is_weighted) {
                bins.squared_weights[index] =
                    std::inner_product(rows.begin(), rows.end(), rows.begin(), 0.0);
            }
        }
        begin = end;
    }
    bins.highs = bins.lows;
    return bins;
}

}  // namespace

namespace detail {

std::size_t find_nearest_index(std::span<const double> values, double target) {
    const auto above = std::min(
        static_cast<std::size_t>(std::ranges::lower_bound(values, target) - values.begin()),
        values.size() - 1);
    return above > 0 && target - values[above - 1] < values[above] - target ? above - 1 : above;
}

std::size_t find_quantile_index(std::span<const double> counts, double fraction) {
    double remaining = fraction * std::accumulate(counts.begin(), counts.end(), 0.0);
    std::size_t index = 0;
    while (index + 1 < counts.size() && counts[index] < remaining) {
        remaining -= counts[index++];
    }
    return index;
}

double compute_tied_fraction(const BinnedSample& bins) {
    double tied_total = 0;
    double total = 0;
    for (std::size_t index = 0; index < bins.size(); ++index) {
        tied_total += is_tied(bins, index) ? bins.counts[index] : 0;
        total += bins.counts[index];
    }
    return tied_total / total;
}

void merge_equivalent_values(BinnedSample& bins) {
    merge_groups(bins, find_zero_group(bins));
    merge_groups(bins, find_equivalence_classes(bins));
}

}  // namespace detail

bool has_ties(const SortedSample& sample) {
    const auto values = sample.values;
    if (!sample.is_weighted &&
        std::ranges::any_of(sample.counts, [](double count) { return count > 1; })) {
        return true;
    }
    for (std::size_t row = 1; row < values.size(); ++row) {
        const double first = values[row - 1];
        const double second = values[row];
        if (static_cast<float>(first) == static_cast<float>(second) &&
            (first == second || is_float32_pair(first, second) ||
             (row > 1 && second - values[row - 2] <= relative_noise * std::abs(first)))) {
            return true;
        }
    }
    const auto zero = std::ranges::lower_bound(values, 0.0);
    if (zero == values.end() || *zero != 0) {
        return false;
    }
    const double max_noise = zero_noise * std::max(-values.front(), values.back());
    return (zero != values.begin() && -zero[-1] <= max_noise) ||
           (zero + 1 != values.end() && zero[1] <= max_noise);
}

BinnedSample find_unique_values(const SortedSample& sample) {
    const double total = check_sample_size(sample.values, sample.counts);
    if (!sample.is_weighted && total >= 0x1p63) {
        throw_invalid_argument("counts must sum to less than 2**63, but their sum is ", total);
    }
    if (sample.is_weighted) {
        check_length("weights", sample.counts.size(), sample.values.size(), "as values has");
    }
    if (sample.counts.empty() && !has_ties(sample)) {
        const auto values = sample.values;
        return {{values.begin(), values.end()},
                {values.begin(), values.end()},
                std::vector<double>(values.size(), 1)};
    }
    BinnedSample bins = count_equal_values(sample);
    merge_equivalent_values(bins);
    return bins;
}

}  // namespace l1density
