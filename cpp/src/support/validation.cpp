#include "support/validation.hpp"

#include <algorithm>
#include <array>
#include <cfloat>
#include <charconv>
#include <cmath>
#include <functional>

#include "l1density/memory.hpp"
#include "l1density/pieces.hpp"
#include "support/compensated_sum.hpp"
#include "support/dispatch.hpp"

namespace l1density::detail {
namespace {

void check_range(std::string_view name, std::span<const double> values,
                 std::string_view requirement, double low, double high) {
    if (const auto index = find_first_outside(values, low, high)) {
        throw_invalid_argument(name, " must be ", requirement, ", but ", name, "[", *index,
                               "] = ", values[*index]);
    }
}

template <class Compare>
void check_order(std::string_view name, std::span<const double> values,
                 std::string_view requirement, Compare is_out_of_order) {
    if (is_out_of_order(0.0, compute_extent(values).min_increment)) {
        const auto pair = std::ranges::adjacent_find(values, is_out_of_order);
        throw_invalid_argument(name, " must ", requirement, ", but ", name, "[",
                               pair - values.begin() + 1, "] = ", pair[1], " follows ", pair[0]);
    }
}

}  // namespace

std::string format_value(double value) {
    if (std::isnan(value)) {
        return "nan";
    }
    std::array<char, 32> buffer{};
    return {buffer.data(), std::to_chars(buffer.data(), buffer.data() + buffer.size(), value).ptr};
}

Extent compute_extent(std::span<const double> values) {
    return get_kernels().find_extent(values.data(), values.size());
}

std::optional<std::size_t> find_first_outside(std::span<const double> values, double low,
                                              double high) {
    if (const Extent extent = compute_extent(values);
        extent.minimum >= low && extent.maximum <= high) {
        return std::nullopt;
    }
    const auto is_inside = [&](double value) { return value >= low && value <= high; };
    return std::ranges::find_if_not(values, is_inside) - values.begin();
}

void check_finite(std::string_view name, std::span<const double> values) {
    check_range(name, values, "finite", -DBL_MAX, DBL_MAX);
}

void check_masses(std::string_view name, std::span<const double> values) {
    check_range(name, values, "finite and non-negative", 0, DBL_MAX);
}

double check_and_get_mass_scale(std::string_view name, std::span<const double> values) {
    check_masses(name, values);
    const double max_value = compute_extent(values).maximum;
    if (max_value <= 0) {
        throw_invalid_argument(name, " must have a positive sum, but ",
                               values.empty() ? "is empty" : "is all 0");
    }
    return std::ldexp(1.0, std::ilogb(max_value));
}

void check_positions(std::string_view name, std::span<const double> values) {
    check_range(name, values, "finite and at most 1e300 in magnitude", -max_magnitude,
                max_magnitude);
}

void check_breaks(std::string_view name, std::span<const double> values) {
    if (values.size() < 2) {
        throw_invalid_argument(name, " must have at least 2 values, but has ", values.size());
    }
    check_positions(name, values);
    check_order(name, values, "increase", std::greater_equal{});
}

void check_sample(std::span<const double> sample) {
    if (sample.empty()) {
        throw_invalid_argument("the sample is empty");
    }
    check_positions("sample", sample);
    check_order("sample", sample, "be sorted", std::greater{});
}

double check_sample_size(std::span<const double> sample, std::span<const double> counts) {
    check_sample(sample);
    if (counts.empty()) {
        return static_cast<double>(sample.size());
    }
    check_length("counts", counts.size(), sample.size(), "one for each value");
    check_positions("counts", counts);
    if (const double min_count = compute_extent(counts).minimum; min_count <= 0) {
        throw_invalid_argument("counts must be positive, but one is ", min_count);
    }
    return sum_values(counts);
}

void check_piece_count(std::size_t piece_count, std::string_view remedy) {
    if (piece_count > max_pieces) {
        throw_invalid_argument("a density has at most ", max_pieces,
                               " pieces or atoms, but this needs ", piece_count, "; ", remedy);
    }
    check_memory(48 * static_cast<double>(piece_count), "the density", remedy);
}

void check_length(std::string_view name, std::size_t length, std::size_t expected,
                  std::string_view reason) {
    if (length != expected) {
        throw_invalid_argument(name, " must have length ", expected, " (", reason,
                               "), but has length ", length);
    }
}

}  // namespace l1density::detail
