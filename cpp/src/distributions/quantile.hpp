#pragma once

#include <array>
#include <cstddef>

#include "kernels/polynomial.hpp"

namespace l1density::detail {

/// Returns the t in [0, 1] at which the integral of a non-negative p over [0, t] equals `area`.
/// Small values of t keep their relative precision.
double invert_integral(const Cubic& p, double area);

/// A batched `invert_integral` that interleaves the iterations. Results do not depend on `Size`.
template <std::size_t Size>
std::array<double, Size> invert_integrals(const std::array<Cubic, Size>& polynomials,
                                          const std::array<double, Size>& areas);

}  // namespace l1density::detail
