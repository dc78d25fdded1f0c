#include "samples/significant_figures.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "samples/lattice.hpp"
#include "samples/unique_values.hpp"

namespace l1density::detail {
namespace {

constexpr int max_digits = 5;
/// Relative to a value: the error of float32 storage, with a margin.
constexpr double relative_tolerance = 3e-7;
/// In decimal digits: how many trailing zeros the values in the upper decades must show.
constexpr double min_evidence = 5;
/// Binary formats from float8 to float16 have this many significant bits.
constexpr int min_bits = 3;
constexpr int max_bits = 11;
/// One trailing zero bit is weak evidence, so this many distinct values must confirm a format.
constexpr std::size_t min_binary_values = 24;

/// A non-zero magnitude as `mantissa * base^exponent` units, with `digits` digits in the mantissa.
struct ParsedNumber {
    double mantissa;
    int exponent;
};

struct NumberFormat {
    double unit;
    int digits;
    int base = 10;

    bool operator==(const NumberFormat&) const = default;
    [[nodiscard]] double get_min_mantissa() const { return std::pow(base, digits - 1); }
};

/// Parses magnitudes. Consecutive calls mostly share their exponent, which is cached.
class NumberParser {
public:
    explicit NumberParser(const NumberFormat& format)
        : unit_(format.unit), base_(format.base), min_mantissa_(format.get_min_mantissa()) {}

    /// Returns nothing if `value` has more significant digits than the format.
    std::optional<ParsedNumber> parse(double value) {
        const double magnitude = std::abs(value);
        const double lowest = min_mantissa_ * (1 - relative_tolerance);
        if (!(magnitude >= lowest * step_ && magnitude < base_ * lowest * step_)) {
            exponent_ = static_cast<int>(std::floor(
                (std::log10(magnitude) - std::log10(unit_ * lowest)) / std::log10(base_)));
            step_ = unit_ * std::pow(base_, exponent_);
        }
        const double steps = magnitude / step_;
        const double mantissa = round_to_integer(steps);
        return std::abs(steps - mantissa) <= relative_tolerance * steps
                   ? std::optional(ParsedNumber{mantissa, exponent_})
                   : std::nullopt;
    }

private:
    double unit_;
    double base_;
    double min_mantissa_;
    double step_ = 0;
    int exponent_ = 0;
};

/// A fast necessary condition for a binary format, which rejects most lattices of step `unit`:
/// some gap is smaller, or many values have more than `bits` bits and are an even multiple of it.
bool has_several_steps(const BinnedSample& bins, double unit, int bits) {
    const double min_coarse_magnitude = std::ldexp(unit, bits);
    std::size_t even_count = 0;
    std::size_t odd_count = 0;
    for (std::size_t index = 1; index < bins.size(); ++index) {
        if (bins.lows[index] - bins.lows[index - 1] < 0.75 * unit) {
            return true;
        }
        if (std::abs(bins.lows[index]) >= min_coarse_magnitude) {
            const double pairs = bins.lows[index] / (2 * unit);
            ++(std::abs(pairs - round_to_integer(pairs)) < 0.25 ? even_count : odd_count);
        }
    }
    return even_count > 8 * odd_count;
}

/// The two values with the smallest relative gap are taken to be one step apart. Returns a format
/// for each base that allows their mantissa.
std::vector<NumberFormat> propose_formats(const BinnedSample& bins, bool are_tied_only) {
    double max_steps = 0;
    double magnitude = 0;
    double previous = 0;
    for (std::size_t index = 0; index < bins.size(); ++index) {
        if (are_tied_only && !is_tied(bins, index)) {
            continue;
        }
        const double value = bins.lows[index];
        const double smaller = std::min(std::abs(previous), std::abs(value));
        if (index > 0 && (previous > 0) == (value > 0) &&
            smaller > max_steps * (value - previous)) {
            max_steps = smaller / (value - previous);
            magnitude = smaller;
        }
        previous = bins.highs[index];
    }
    const double mantissa = std::round(max_steps);
    if (mantissa < 1 || mantissa >= std::pow(10.0, max_digits) || magnitude / mantissa < min_step) {
        return {};
    }
    const double unit = magnitude / mantissa;
    // The binary format is first, since its values can have few decimal digits too.
    std::vector<NumberFormat> formats;
    if (const int bits = std::ilogb(mantissa) + 1;
        bits >= min_bits && bits <= max_bits && has_several_steps(bins, unit, bits)) {
        formats.push_back({unit, bits, 2});
    }
    formats.push_back({unit, static_cast<int>(std::log10(mantissa + 0.5)) + 1});
    return formats;
}

bool is_heaped_on_previous(const BinnedSample& bins, std::size_t index) {
    return index > 0 && bins.counts[index] > 2 * bins.counts[index - 1] + 4;
}

/// Whether many values have another binary exponent than those that suggested the format, and use
/// the last bit of their mantissas.
bool uses_all_bits(std::span<const std::pair<std::size_t, ParsedNumber>> numbers, int min_exponent,
                   std::size_t mismatch_count) {
    std::size_t count = 0;
    std::size_t odd_count = 0;
    int divisor = 0;  // Round decimal numbers are even too, but they share a factor of 5.
    for (const auto& [index, number] : numbers) {
        if (number.exponent != 0 && number.exponent >= min_exponent) {
            const auto mantissa = static_cast<int>(number.mantissa);
            ++count;
            odd_count += mantissa % 2 != 0 ? 1 : 0;
            divisor = divisor == 1 ? 1 : std::gcd(divisor, mantissa);
        }
    }
    return count >= min_binary_values + 8 * mismatch_count && 3 * odd_count >= count &&
           divisor == 1;
}

/// If the values have that format, returns the exponent of the finest digit that any of them uses.
std::optional<int> test_format(const BinnedSample& bins, const NumberFormat& format) {
    NumberParser parser(format);
    std::vector<std::pair<std::size_t, ParsedNumber>> numbers;
    numbers.reserve(bins.size());
    std::size_t mismatch_count = 0;
    int min_exponent = std::numeric_limits<int>::max();
    for (std::size_t index = 0; index < bins.size(); ++index) {
        if (bins.lows[index] == 0) {
            continue;
        }
        const std::optional<ParsedNumber> number = parser.parse(bins.lows[index]);
        if (!number) {
            if (50 * ++mismatch_count > bins.size() + 25) {
                return std::nullopt;
            }
            continue;
        }
        numbers.emplace_back(index, *number);
        int exponent = number->exponent;
        for (auto digits = static_cast<int>(number->mantissa);
             exponent < min_exponent && digits > 0 && digits % format.base == 0;
             digits /= format.base) {
            ++exponent;
        }
        min_exponent = std::min(min_exponent, exponent);
    }
    if (format.base == 2 && !uses_all_bits(numbers, min_exponent, mismatch_count)) {
        return std::nullopt;
    }
    const double min_mantissa = format.get_min_mantissa();
    double evidence = 0;
    std::size_t coarse_count = 0;
    int fine_count = 0;
    int fine_divisor = format.base;
    int frequent_pair_count = 0;
    int skipping_pair_count = 0;
    for (std::size_t k = 0; k < numbers.size(); ++k) {
        const auto& [index, number] = numbers[k];
        const int zero_count = number.exponent - min_exponent;
        if (zero_count == 1 && number.mantissa == min_mantissa) {
            // This value also lies on the finer lattice, so only its count is evidence.
            evidence += is_heaped_on_previous(bins, index) ? 3 : 0;
        } else if (zero_count > 0) {
            // One code for missing data, such as 9000, is no evidence however remote it is.
            evidence += std::min(zero_count * std::min(bins.counts[index], 2.0), 2.0);
            ++coarse_count;
        } else {
            ++fine_count;
            if (zero_count == 0 && fine_divisor > 1) {
                fine_divisor = std::gcd(fine_divisor, static_cast<int>(number.mantissa));
            }
        }
        if (k > 0 && std::min(bins.counts[index], bins.counts[numbers[k - 1].first]) >= 8 &&
            number.exponent == numbers[k - 1].second.exponent &&
            bins.lows[index] == bins.highs[index] &&
            bins.lows[index - 1] == bins.highs[index - 1]) {
            ++frequent_pair_count;
            skipping_pair_count +=
                std::abs(number.mantissa - numbers[k - 1].second.mantissa) > 1 ? 1 : 0;
        }
    }
    // On a lattice of multiples of 2 or 5, a trailing zero is more probable.
    evidence *= std::log10(static_cast<double>(format.base) /
                           (fine_divisor < format.base ? fine_divisor : 1));
    // Frequent values with empty intervals between them, such as 1, 2, 5, 10, 20, are exact.
    const bool is_match = evidence >= min_evidence && coarse_count > 4 * mismatch_count &&
                          (fine_count >= 2 || coarse_count >= 8) &&
                          4 * skipping_pair_count <= frequent_pair_count;
    return is_match ? std::optional(min_exponent) : std::nullopt;
}

void assign_intervals(Resolution& resolution, const NumberFormat& format, int min_exponent) {
    const BinnedSample& bins = resolution.values;
    NumberParser parser(format);
    const double min_mantissa = format.get_min_mantissa();
    int step_exponent = std::numeric_limits<int>::max();
    double step = 0;
    // The distance to the next representable value in `direction`; 0 for a value off the format.
    const auto compute_step = [&](double value, double direction) {
        const std::optional<ParsedNumber> number =
            value == 0 ? ParsedNumber{0, min_exponent} : parser.parse(value);
        if (!number) {
            return 0.0;
        }
        const bool enters_lower_decade = number->mantissa == min_mantissa && value * direction < 0;
        const int exponent = number->exponent - (enters_lower_decade ? 1 : 0);
        if (exponent != step_exponent) {
            step_exponent = exponent;
            step = format.unit * std::pow(format.base, std::max(exponent, min_exponent));
        }
        return step;
    };
    for (std::size_t index = 0; index < bins.size(); ++index) {
        const double below = compute_step(bins.lows[index], -1);
        const double above = compute_step(bins.highs[index], 1);
        resolution.nearest.lower[index] = bins.lows[index] - below / 2;
        resolution.nearest.upper[index] = bins.highs[index] + above / 2;
        resolution.widest.lower[index] = bins.lows[index] - below;
        resolution.widest.upper[index] = bins.highs[index] + above;
        // Adjacent intervals get the same edge, although their two computations round differently.
        if (index > 0 && std::abs(resolution.nearest.lower[index] -
                                  resolution.nearest.upper[index - 1]) < 0.1 * below) {
            resolution.nearest.lower[index] = resolution.nearest.upper[index - 1];
        }
    }
}

/// Numbers the values of a decimal format consecutively, so that they lie on a lattice of step 1.
/// The values with one digit less are the multiples of 10.
class OrdinalScale {
public:
    OrdinalScale(const NumberFormat& format, int min_exponent)
        : min_step_(format.unit * std::pow(10.0, min_exponent)),
          min_mantissa_(format.get_min_mantissa()) {}

    [[nodiscard]] double to_ordinal(double value) const {
        const double steps = std::abs(value) / min_step_;
        const double decade = std::max(std::floor(std::log10(steps / min_mantissa_)), 0.0);
        return std::copysign(9 * min_mantissa_ * decade + steps / std::pow(10.0, decade), value);
    }

    [[nodiscard]] double to_value(double ordinal) const {
        const double magnitude = std::abs(ordinal);
        const double decade = std::max(std::floor((magnitude / min_mantissa_ - 1) / 9), 0.0);
        const double mantissa = magnitude - 9 * min_mantissa_ * decade;
        return std::copysign(mantissa * min_step_ * std::pow(10.0, decade), ordinal);
    }

private:
    double min_step_;
    double min_mantissa_;
};

/// A fast necessary condition for rows with fewer digits: too many mantissas end in 0.
bool has_excess_trailing_zeros(const BinnedSample& bins, const NumberFormat& format) {
    NumberParser parser(format);
    double total = 0;
    double zero_total = 0;
    for (std::size_t index = 0; index < bins.size(); ++index) {
        const auto number = bins.lows[index] != 0 ? parser.parse(bins.lows[index]) : std::nullopt;
        total += bins.counts[index];
        zero_total +=
            number && static_cast<int>(number->mantissa) % 10 == 0 ? bins.counts[index] : 0;
    }
    // A decreasing density gives up to 14% of mantissas that end in 0.
    return zero_total > 0.14 * total + std::sqrt(total);
}

/// If a constant fraction of the rows has fewer digits than `format`, widens their intervals.
MixedSteps detect_mixed_figures(Resolution& resolution, const NumberFormat& format,
                                int min_exponent, RoundingDirection direction) {
    const BinnedSample& bins = resolution.values;
    if (format.base != 10 || format.digits < 2 || !has_excess_trailing_zeros(bins, format)) {
        return {};
    }
    const OrdinalScale scale(format, min_exponent);
    BinnedSample ordinals = bins;
    for (auto* edges : {&ordinals.lows, &ordinals.highs}) {
        for (double& edge : *edges) {
            edge = scale.to_ordinal(edge);
        }
    }
    if (!std::ranges::is_sorted(ordinals.lows) || !std::isfinite(ordinals.lows.back()) ||
        !std::isfinite(ordinals.lows.front())) {
        return {};
    }
    MixedSteps mixed = detect_mixed_steps(ordinals, {0, 1, noise_tolerance}, direction);
    if (mixed.coarse_counts.empty()) {
        return {};
    }
    for (std::size_t index = 0; index < bins.size(); ++index) {
        if (double& step = mixed.steps[index]; step > 0) {
            const double value = bins.lows[index];
            const double lower = scale.to_value(ordinals.lows[index] - step);
            const double upper = scale.to_value(ordinals.lows[index] + step);
            resolution.nearest.lower[index] = std::midpoint(lower, value);
            resolution.nearest.upper[index] = std::midpoint(value, upper);
            resolution.widest.lower[index] = lower;
            resolution.widest.upper[index] = upper;
            step = std::min(value - lower, upper - value);
        }
    }
    return mixed;
}

}  // namespace

std::optional<MixedSteps> assign_significant_figure_intervals(Resolution& resolution,
                                                              RoundingDirection direction) {
    const BinnedSample& bins = resolution.values;
    std::vector<NumberFormat> rejected;
    for (const bool are_tied_only : {false, true}) {
        for (const NumberFormat& format : propose_formats(bins, are_tied_only)) {
            if (std::ranges::find(rejected, format) != rejected.end()) {
                continue;
            }
            if (const auto min_exponent = test_format(bins, format)) {
                assign_intervals(resolution, format, *min_exponent);
                return detect_mixed_figures(resolution, format, *min_exponent, direction);
            }
            rejected.push_back(format);
        }
    }
    return std::nullopt;
}

void widen_final_power_of_ten(Resolution& resolution) {
    const BinnedSample& bins = resolution.values;
    const std::size_t last = bins.size() - 1;
    const double step = resolution.rounding.step;
    const double steps = bins.lows[last] / step;
    if (steps > 9 && is_heaped_on_previous(bins, last) &&
        std::abs(steps - std::pow(10.0, std::round(std::log10(steps)))) < noise_tolerance) {
        resolution.widest.upper[last] = bins.highs[last] + 10 * step;
    }
}

}  // namespace l1density::detail
