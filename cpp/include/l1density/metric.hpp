// The metrics, and the layout of a condensed matrix of distances.
#pragma once

#include <cstddef>
#include <cstdint>

namespace l1density {

enum class Metric : std::uint8_t {
    l1,  ///< The integral of |f - g| plus the summed differences of the point masses: 0 to 2.
    tv,  ///< Total variation: half of l1.
    l2,  ///< The square root of the integral of (f - g)^2. Point masses are an error.
};

/// Returns the length of the condensed matrix of n distributions, which stores the pairs in the
/// order (0, 1), (0, 2), ..., (n - 2, n - 1).
constexpr std::size_t pair_count(std::size_t n) { return n * (n - 1) / 2; }

/// Returns the index of pair (i, j), with i < j, in the condensed matrix of n distributions.
constexpr std::size_t pair_index(std::size_t n, std::size_t i, std::size_t j) {
    return i * n + j - pair_count(i + 2);
}

}  // namespace l1density
