// Elementary functions on vectors. Those of the C library are scalar, and their results depend on
// the processor.
#pragma once

#include <numbers>

#include "kernels/vector.hpp"

namespace l1density::detail {

/// Returns cot(πu) for 0 < |u| <= 1/2, to single precision.
L1DENSITY_INLINE Floats compute_cot_pi(Floats u) {
    // After the zeros and the nearest poles are factored out, the quotient is nearly constant.
    const Floats s = u * u;
    const Floats quotient =
        1.27323958F + s * (-0.369079288F + s * (-0.043440239F + s * -0.01007431F));
    return (0.25F - s) * quotient / (u * (1.0F - s));
}

/// Returns ln x for x within a factor of √2 of 1, with an error of at most 1e-9.
template <class Real>
L1DENSITY_INLINE Vector<Real> compute_log_near_one(Vector<Real> x) {
    const Vector<Real> z = (x - 1) / (x + 1);
    const Vector<Real> s = z * z;
    constexpr Real two = 2;
    return z * (two + s * (two / 3 + s * (two / 5 + s * (two / 7 + s * (two / 9)))));
}

/// Returns ln x for positive, normal floats.
L1DENSITY_INLINE Floats compute_log(Floats x) {
    using Integers = Vector<std::int32_t>;
    constexpr std::int32_t sqrt_half_bits = 0x3f3504f3;
    const auto bits = __builtin_bit_cast(Integers, x);
    const Integers exponent = (bits - sqrt_half_bits) >> 23;
    return __builtin_convertvector(exponent, Floats) * std::numbers::ln2_v<float> +
           compute_log_near_one<float>(__builtin_bit_cast(Floats, bits - exponent * 0x800000));
}

/// Returns ln x for positive, normal doubles, with an error of at most 1e-9.
L1DENSITY_INLINE Doubles compute_log(Doubles x) {
    using Bits = Vector<std::uint64_t>;
    constexpr std::uint64_t one = 0x3ff0000000000000;
    constexpr std::uint64_t sqrt_half_bits = 0x3fe6a09e667f3bcd;
    constexpr std::uint64_t two_to_52 = 0x4330000000000000;
    const auto bits = __builtin_bit_cast(Bits, x);
    const Bits biased = (bits + (one - sqrt_half_bits)) >> 52U;
    const Doubles exponent = __builtin_bit_cast(Doubles, biased | two_to_52) - (0x1p52 + 1023);
    return exponent * std::numbers::ln2 +
           compute_log_near_one<double>(__builtin_bit_cast(Doubles, bits + one - (biased << 52U)));
}

/// Returns e^x with a relative error of 1e-8. `x` is clamped to ±200, so that products of a few
/// results are normal numbers.
L1DENSITY_INLINE Doubles compute_exp(Doubles x) {
    using Bits = Vector<std::uint64_t>;
    constexpr double rounding_offset = 0x1.8p52;
    x = minimum(maximum(x, broadcast<Doubles>(-200.0)), broadcast<Doubles>(200.0));
    const Doubles shifted = x * std::numbers::log2e + rounding_offset;
    const Doubles r = x - (shifted - rounding_offset) * std::numbers::ln2;
    const Doubles s = r * r;
    const Doubles series =
        ((1 + r) + s * (1.0 / 2 + r * (1.0 / 6))) +
        (s * s) * ((1.0 / 24 + r * (1.0 / 120)) + s * (1.0 / 720 + r * (1.0 / 5040)));
    return __builtin_bit_cast(
        Doubles, __builtin_bit_cast(Bits, series) + (__builtin_bit_cast(Bits, shifted) << 52U));
}

}  // namespace l1density::detail
