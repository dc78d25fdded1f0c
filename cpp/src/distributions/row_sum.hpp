// The rules for the sum of a probability row, on the CPU and the GPU.
#pragma once

#include <cmath>

#include "kernels/scalar.hpp"

namespace l1density::detail {

/// `checked_sum` is infinite if an entry is negative or NaN.
inline bool is_valid_row_sum(double checked_sum) {
    return checked_sum > 0 && std::isfinite(checked_sum);
}

/// Returns the divisor that normalizes a row, which is exactly 1 if `sum` is 1 up to rounding.
template <class Real>
L1DENSITY_HOST_DEVICE double get_row_divisor(double sum) {
    return absolute(sum - 1) <= (sizeof(Real) == sizeof(float) ? 2e-6 : 1e-12) ? 1 : sum;
}

}  // namespace l1density::detail
