#include "l1density/detail/histogram_values.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <string>

#include "support/compensated_sum.hpp"
#include "support/validation.hpp"

namespace l1density::detail {
namespace {

using Axes = std::span<const std::span<const double>>;

constexpr double integral_tolerance = 1e-6;  // Accepts heights in single precision.
constexpr double equality_tolerance = 1e-9;

/// Returns whether `predicate(value, bin volume)` holds for all bins, stopping at the first
/// failure.
template <class Predicate>
bool test_all_bins(const double*& value, Axes edges, double cross_section,
                   const Predicate& predicate) {
    const std::span<const double> axis = edges.front();
    for (std::size_t bin = 0; bin + 1 < axis.size(); ++bin) {
        const double volume = cross_section * (axis[bin + 1] - axis[bin]);
        if (!(edges.size() == 1 ? predicate(*value++, volume)
                                : test_all_bins(value, edges.subspan(1), volume, predicate))) {
            return false;
        }
    }
    return true;
}

bool has_one_value_per_bin(std::span<const double> values, Axes edges) {
    double bin_count = 1;
    for (const std::span<const double> axis : edges) {
        bin_count *= std::max(static_cast<double>(axis.size()) - 1, 0.0);
    }
    return !edges.empty() && bin_count == static_cast<double>(values.size());
}

bool integrates_to_one(std::span<const double> values, Axes edges) {
    const double* cursor = values.data();
    double integral = 0;
    return test_all_bins(cursor, edges, 1,
                         [&](double value, double volume) {
                             integral += value * volume;
                             return integral <= 1 + integral_tolerance;
                         }) &&
           integral >= 1 - integral_tolerance;
}

std::string format_leading_values(std::span<const double> values) {
    constexpr std::size_t max_count = 6;
    std::string text;
    for (const double value : values.first(std::min(values.size(), max_count))) {
        text += (text.empty() ? "" : ", ") + format_value(value);
    }
    return "[" + text + (values.size() > max_count ? ", ...]" : "]");
}

}  // namespace

bool infer_are_heights(std::span<const double> values, Axes edges) {
    if (!has_one_value_per_bin(values, edges) || !integrates_to_one(values, edges)) {
        return false;
    }
    const double total = sum_values(values);
    const double* cursor = values.data();
    if (test_all_bins(cursor, edges, 1, [total](double value, double volume) {
            return value <= 0 || std::abs(volume * total - 1) <= equality_tolerance;
        })) {
        return false;  // The non-empty bins have equal volumes, so both interpretations agree.
    }
    // Large heights are integers only because they have few fractional bits.
    const auto is_count = [](double value) { return value < 0x1p40 && value == std::floor(value); };
    if (std::abs(total - 1) <= equality_tolerance || std::ranges::all_of(values, is_count)) {
        throw_invalid_argument("the histogram ", format_leading_values(values),
                               " integrates to one, so it could be counts or heights: pass "
                               "density=False or density=True to Density.from_histogram or "
                               "HistogramND");
    }
    return true;
}

}  // namespace l1density::detail
