// The cumulative counts of a sample, and the test for equal values in two samples.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <optional>
#include <vector>

namespace l1density::detail {

/// Decides whether values of two samples are representations of one value, as 0.3, 0.1 + 0.2 and
/// 0.3F are. Distinct integers never are.
struct ValueMatcher {
    /// The relative error that a short chain of float64 operations can leave.
    static constexpr double relative_noise = 1e-14;

    double max_difference = 0;  ///< An upper bound for all rules, which rejects most pairs early.
    double lattice_tolerance = 0;  ///< Positive if both samples lie on one lattice.
    double max_noise = 0;          ///< Limits `relative_noise` for closely spaced values.
    bool has_float32 = false;      ///< Whether exactly one sample has float32 precision.

    [[nodiscard]] bool is_match(double a, double b) const {
        const double difference = std::abs(a - b);
        if (!(difference <= max_difference) || difference == 0) {
            return difference == 0;
        }
        return (a != std::floor(a) || b != std::floor(b)) &&
               (difference <= lattice_tolerance ||
                difference <= std::min(relative_noise * std::abs(a), max_noise) ||
                (has_float32 && static_cast<float>(a) == static_cast<float>(b)));
    }
};

struct EmpiricalCdf {
    /// The distinct values in increasing order. `finish` appends a sentinel at infinity.
    std::vector<double> values;
    /// The count below each element of `values`.
    std::vector<double> cumulative_counts{0};

    void add_value(double value, double count) {
        if (values.empty() || values.back() < value) {
            values.push_back(value);
            cumulative_counts.push_back(cumulative_counts.back());
        }
        cumulative_counts.back() += count;
    }

    void finish() { values.push_back(std::numeric_limits<double>::infinity()); }

    [[nodiscard]] std::size_t size() const { return cumulative_counts.size() - 1; }
    [[nodiscard]] double get_total() const { return cumulative_counts.back(); }

    [[nodiscard]] double get_count(std::size_t index) const {
        return cumulative_counts[index + 1] - cumulative_counts[index];
    }

    /// Returns the index of a representation of `value`, if there is one.
    [[nodiscard]] std::optional<std::size_t> find_value(double value,
                                                        const ValueMatcher& matcher) const {
        const auto index =
            static_cast<std::size_t>(std::ranges::lower_bound(values, value) - values.begin());
        if (matcher.is_match(value, values[index])) {
            return index;
        }
        return index > 0 && matcher.is_match(value, values[index - 1]) ? std::optional(index - 1)
                                                                       : std::nullopt;
    }
};

/// A sample's point masses and its other values, which never share a bin.
struct SplitCdf {
    EmpiricalCdf continuous;
    EmpiricalCdf point_masses;
    /// The count that rebinning may have assigned to the wrong value.
    double interpolation_error = 0;
    bool has_integer_counts = true;

    [[nodiscard]] double get_total() const {
        return continuous.get_total() + point_masses.get_total();
    }
};

}  // namespace l1density::detail
