#pragma once

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <string_view>

#include "support/validation.hpp"

namespace l1density::detail {

/// The bounds on a bandwidth or bin width. They keep heights within `max_magnitude`.
inline constexpr double min_width = 1e-290;
inline constexpr double max_width = 1e290;

inline void check_width(std::string_view name, double width) {
    if (!(width >= min_width && width <= max_width)) {
        throw_invalid_argument(name, " must be positive (from 1e-290 to 1e290), but is ", width);
    }
}

/// Returns a length of several units in the last place for any value between `a` and `b`.
inline double get_resolvable_length(double a, double b) {
    return 4 * DBL_EPSILON * std::max(std::abs(a), std::abs(b));
}

}  // namespace l1density::detail
