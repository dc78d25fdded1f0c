// Counter-based random variates, so that any thread can generate any of them.
#pragma once

#include "kernels/elementary.hpp"
#include "kernels/vector.hpp"

namespace l1density::detail {
namespace {
using Words = Vector<std::uint32_t>;
}  // namespace

/// Applies Threefry-4x32 with 13 rounds (Salmon, Moraes, Dror and Shaw, 2011) to `counters` in
/// place. `key` has five words: the last is the parity word from `make_key_schedule`.
template <std::size_t Count>
L1DENSITY_INLINE void threefry(Words (&counters)[Count][4], const Words (&key)[5]) {
    constexpr unsigned round_count = 13;
    constexpr unsigned rotations[8][2] = {{10, 26}, {11, 21}, {13, 27}, {23, 5},
                                          {6, 20},  {17, 11}, {25, 10}, {18, 20}};
    const auto mix = [](Words& sum, Words& other, unsigned rotation)
                         __attribute__((always_inline)) {
                             sum += other;
                             other = ((other << rotation) | (other >> (32 - rotation))) ^ sum;
                         };
#pragma GCC unroll 16
    for (unsigned round = 0; round < round_count; ++round) {
#pragma GCC unroll 4
        for (Words(&x)[4] : counters) {
            if (round % 4 == 0) {
#pragma GCC unroll 4
                for (unsigned k = 0; k < 4; ++k) {
                    x[k] += key[(round / 4 + k) % 5];
                }
                x[3] += round / 4;
            }
            mix(x[0], x[round % 2 == 0 ? 1 : 3], rotations[round % 8][0]);
            mix(x[2], x[round % 2 == 0 ? 3 : 1], rotations[round % 8][1]);
        }
    }
}

L1DENSITY_INLINE void make_key_schedule(std::uint64_t seed, std::uint32_t stream, Words (&key)[5]) {
    key[0] = Words{} + static_cast<std::uint32_t>(seed);
    key[1] = Words{} + static_cast<std::uint32_t>(seed >> 32U);
    key[2] = Words{} + stream;
    key[3] = Words{};
    key[4] = key[0] ^ key[1] ^ key[2] ^ key[3] ^ 0x1bd11bdaU;
}

/// Returns a non-zero uniform variate on [-1/2, 1/2].
///
/// A sum over K cells is dominated by variates of order K, so 32 bits would be insufficient near
/// 1e8 cells. The low half of `extra` adds 16 bits. They matter only near 0, and have a negligible
/// effect on the variate that is generated from `extra`.
L1DENSITY_INLINE Floats draw_centered_uniform(Words bits, Words extra) {
    const Floats integer_part =
        __builtin_convertvector(__builtin_bit_cast(Vector<std::int32_t>, bits), Floats);
    const Floats one_to_two = __builtin_bit_cast(Floats, (extra << 16U >> 9U) | 0x3f800040U);
    return (integer_part + (one_to_two - 1.0F)) * 0x1p-32F;
}

/// Returns a uniform variate on (0, 1].
L1DENSITY_INLINE Floats draw_uniform(Words bits, Words extra) {
    return 2.0F * absolute(draw_centered_uniform(bits, extra));
}

L1DENSITY_INLINE Floats draw_cauchy(Words bits, Words extra) {
    return compute_cot_pi(draw_centered_uniform(bits, extra));
}

/// Generates two independent standard normal variates by the Box-Muller transform. It uses the fact
/// that a Cauchy variate is the tangent of half a uniform angle.
L1DENSITY_INLINE void draw_normal_pair(Words a, Words b, Floats& first, Floats& second) {
    const Floats tangent = draw_cauchy(a, b);
    const Floats radius = square_root(absolute(2.0F * compute_log(draw_uniform(b, a))));
    const Floats scale = radius / (1.0F + tangent * tangent);
    first = scale * (1.0F - tangent * tangent);
    second = scale * (2.0F * tangent);
}

// The next two functions sample the integrals u and v of 1 and of 2z - 1 against Cauchy motion on
// [0, 1], without rejection. u is Cauchy, and v is s times a root of x² - 2hx - (1 + u²), where s
// is uniform and h is s times a Cauchy variate. Each root is chosen with probability proportional
// to the magnitude of the other.

/// Writes u, s and h to `out`.
L1DENSITY_INLINE void draw_linear_parameters(const Words (&x)[4], Floats (&out)[3]) {
    const Floats s = draw_uniform(x[1], x[0]);
    out[0] = draw_cauchy(x[0], x[1]);
    out[1] = s;
    out[2] = s * draw_cauchy(x[2], x[3]);
}

/// Returns v, given `parameters` = {u, s, h}.
L1DENSITY_INLINE Floats draw_slope_variate(const Words (&x)[4], const Floats (&parameters)[3]) {
    const Floats product = 1.0F + parameters[0] * parameters[0];
    const Floats h = parameters[2];
    const Floats half_gap = square_root(product + h * h);
    const Floats large = absolute(h) + half_gap;
    const Floats small = product / large;
    const Floats root = draw_uniform(x[3], x[2]) * (2.0F * half_gap) < small ? large : -small;
    return parameters[1] * (h < 0 ? -root : root);
}

}  // namespace l1density::detail
