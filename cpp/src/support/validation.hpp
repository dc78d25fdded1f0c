// Argument checks. Each throws `std::invalid_argument` with the parameter name and the invalid
// value.
#pragma once

#include <concepts>
#include <cstddef>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

#include "kernels/kernel_table.hpp"

namespace l1density::detail {

/// Returns the shortest string that round-trips to `value`.
std::string format_value(double value);

inline std::string format_value(std::string_view text) { return std::string(text); }

std::string format_value(std::integral auto value) { return std::to_string(value); }

template <class... Parts>
[[noreturn]] void throw_invalid_argument(const Parts&... parts) {
    std::string message;
    ((message += format_value(parts)), ...);
    throw std::invalid_argument(message);
}

Extent compute_extent(std::span<const double> values);

/// Returns the index of the first value outside [low, high], if any.
std::optional<std::size_t> find_first_outside(std::span<const double> values, double low,
                                              double high);

void check_finite(std::string_view name, std::span<const double> values);

/// Checks that `values` are finite and non-negative.
void check_masses(std::string_view name, std::span<const double> values);

/// Like `check_masses`, but also requires a positive value. Returns a power of two near the
/// maximum: dividing by it is exact and keeps sums finite.
double check_and_get_mass_scale(std::string_view name, std::span<const double> values);

/// Checks that `values` are finite and at most `max_magnitude` in magnitude.
void check_positions(std::string_view name, std::span<const double> values);

/// Checks that `values` are at least two strictly increasing positions.
void check_breaks(std::string_view name, std::span<const double> values);

/// Checks that `sample` is a non-empty sorted array of positions.
void check_sample(std::span<const double> sample);

/// Like `check_sample`, and checks that `counts` is empty or has one positive entry per value.
/// Returns the number of observations.
double check_sample_size(std::span<const double> sample, std::span<const double> counts);

/// Throws if `piece_count` exceeds `max_pieces` or the available memory. `remedy` ends the message.
void check_piece_count(std::size_t piece_count, std::string_view remedy);

void check_length(std::string_view name, std::size_t length, std::size_t expected,
                  std::string_view reason);

}  // namespace l1density::detail
