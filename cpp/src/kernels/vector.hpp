// SIMD vectors of the maximum width of the instruction set that the including file is compiled for.
//
// Every function here, and in any header that a kernel includes, is `static` and calls nothing
// from the standard library. Otherwise the linker could keep an AVX-512 copy for all callers.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/scalar.hpp"

#ifdef __x86_64__
#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"  // GCC 12 warns about its own header.
#pragma GCC diagnostic ignored "-Wuninitialized"
#endif
#include <immintrin.h>
#pragma GCC diagnostic pop
#endif

// An x86 intrinsic at the register width. Compilers do not reliably find these instructions.
#ifdef __AVX512F__
#define L1DENSITY_X86(name) _mm512_##name
#elif defined(__AVX2__)
#define L1DENSITY_X86(name) _mm256_##name
#elif defined(__x86_64__)
#define L1DENSITY_X86(name) _mm_##name
#endif

namespace l1density::detail {
namespace {

#ifdef L1DENSITY_X86
constexpr std::size_t vector_bytes = sizeof L1DENSITY_X86(setzero_pd)();
#else
constexpr std::size_t vector_bytes = 16;
#endif

template <class Element, std::size_t Bytes>
struct VectorOf {
    using Type [[gnu::vector_size(Bytes)]] = Element;
};

template <class Element, std::size_t Bytes = vector_bytes>
using Vector = typename VectorOf<Element, Bytes>::Type;

using Doubles = Vector<double>;
using Floats = Vector<float>;

template <class Real>
constexpr std::size_t lanes = vector_bytes / sizeof(Real);

#if defined(__AVX512F__) || defined(__aarch64__)
constexpr std::size_t vector_register_count = 32;
#else
constexpr std::size_t vector_register_count = 16;
#endif

}  // namespace

template <class Real>
L1DENSITY_INLINE Vector<Real> load(const Real* source) {
    Vector<Real> value;
    __builtin_memcpy(&value, source, sizeof value);
    return value;
}

/// Loads at most `count` values, and sets the remaining lanes to zero.
template <class Real>
L1DENSITY_INLINE Vector<Real> load_partial(const Real* source, std::size_t count) {
    if (count >= lanes<Real>) {
        return load(source);
    }
    Vector<Real> value{};
#pragma GCC unroll 16
    for (std::size_t lane = 0; lane + 1 < lanes<Real>; ++lane) {
        value[lane] = lane < count ? source[lane] : 0;
    }
    return value;
}

template <class Real>
L1DENSITY_INLINE void store(Real* target, Vector<Real> value) {
    __builtin_memcpy(target, &value, sizeof value);
}

L1DENSITY_INLINE void add_to(double* target, Doubles value) { store(target, load(target) + value); }

L1DENSITY_INLINE void add_to(double* target, Floats value) {
    const auto wide = __builtin_convertvector(value, Vector<double, 2 * sizeof value>);
    Doubles halves[2];
    __builtin_memcpy(halves, &wide, sizeof wide);
    add_to(target, halves[0]);
    add_to(target + lanes<double>, halves[1]);
}

/// Prefetches the address one page after `address`, which need not be mapped. Hardware prefetchers
/// stop at page boundaries.
L1DENSITY_INLINE void prefetch_next_page(const void* address) {
    constexpr std::uintptr_t page_size = 4096;
    const std::uintptr_t next_page_address = reinterpret_cast<std::uintptr_t>(address) + page_size;
    __builtin_prefetch(
        reinterpret_cast<const void*>(next_page_address));  // NOLINT(performance-no-int-to-ptr)
}

#ifdef L1DENSITY_X86
L1DENSITY_INLINE Doubles minimum(Doubles a, Doubles b) { return L1DENSITY_X86(min_pd)(a, b); }
L1DENSITY_INLINE Doubles maximum(Doubles a, Doubles b) { return L1DENSITY_X86(max_pd)(a, b); }
L1DENSITY_INLINE Floats minimum(Floats a, Floats b) { return L1DENSITY_X86(min_ps)(a, b); }
#endif

L1DENSITY_INLINE Doubles absolute(Doubles value) {
    return __builtin_bit_cast(Doubles, __builtin_bit_cast(Vector<std::int64_t>, value) & INT64_MAX);
}

L1DENSITY_INLINE Floats absolute(Floats value) {
    return __builtin_bit_cast(Floats, __builtin_bit_cast(Vector<std::int32_t>, value) & INT32_MAX);
}

/// Returns a result bitwise equal to sum + term. AMD cores since Zen 3 run additions, minima and
/// subtractions on two of their four pipes; a fused multiplication by one moves this addition to
/// the other two.
template <class T>
L1DENSITY_INLINE T accumulate(T sum, T term) {
#if defined(__FMA__) && defined(L1DENSITY_X86)
    T one = T{} + 1;
    __asm__("" : "+v"(one));  // Prevents the compiler from reducing the FMA to an addition.
    if constexpr (sizeof(sum[0]) == sizeof(float)) {
        return L1DENSITY_X86(fmadd_ps)(term, one, sum);
    } else {
        return L1DENSITY_X86(fmadd_pd)(term, one, sum);
    }
#else
    return sum + term;
#endif
}

/// Returns `value` where a > b, -`value` where a < b, and 0 elsewhere.
template <class T>
L1DENSITY_INLINE T apply_sign(T a, T b, T value) {
    return (a > b ? value : T{}) - (a < b ? value : T{});
}

/// Returns sum + sign * term, for signs -1, 0 and 1. The product is exact, so the result is the
/// same with and without FMA.
L1DENSITY_INLINE Doubles add_signed(Doubles sum, Doubles sign, Doubles term) {
#if defined(__FMA__) && defined(L1DENSITY_X86)
    return L1DENSITY_X86(fmadd_pd)(sign, term, sum);
#else
    return sum + sign * term;
#endif
}

/// Returns the vector of read(0), read(1), ... Gather instructions are no faster, and are slow on
/// AMD.
template <class Read>
L1DENSITY_INLINE Doubles gather(const Read& read) {
#ifdef __AVX512F__
    return Doubles{read(0), read(1), read(2), read(3), read(4), read(5), read(6), read(7)};
#elif defined(__AVX2__)
    return Doubles{read(0), read(1), read(2), read(3)};
#else
    return Doubles{read(0), read(1)};
#endif
}

/// Loads `lanes<double>` values and converts them to double precision.
L1DENSITY_INLINE Doubles load_wide(const double* source) { return load(source); }

L1DENSITY_INLINE Doubles load_wide(const float* source) {
#ifdef __AVX512F__
    return _mm512_cvtps_pd(_mm256_loadu_ps(source));
#elif defined(__AVX2__)
    return _mm256_cvtps_pd(_mm_loadu_ps(source));
#else
    return Doubles{source[0], source[1]};
#endif
}

/// The number of partial sums in a reduction. It is fixed so that results do not depend on the
/// vector width.
constexpr std::size_t partial_sum_count = 8;
constexpr std::size_t partial_vector_count = partial_sum_count / lanes<double>;

/// Calls `add(item_index, partial_vector_index)` for each vector in the complete groups of
/// `partial_sum_count` items, and returns the index after the last such group.
template <class Add>
L1DENSITY_INLINE std::size_t for_each_group(std::size_t size, const Add& add) {
    std::size_t item = 0;
    for (; item + partial_sum_count <= size; item += partial_sum_count) {
#pragma GCC unroll 4
        for (std::size_t v = 0; v < partial_vector_count; ++v) {
            add(item + v * lanes<double>, v);
        }
    }
    return item;
}

L1DENSITY_INLINE double sum_partials(const Doubles (&partials)[partial_vector_count]) {
    const auto get_partial = [&](std::size_t k) {
        return partials[k / lanes<double>][k % lanes<double>];
    };
    return ((get_partial(0) + get_partial(4)) + (get_partial(2) + get_partial(6))) +
           ((get_partial(1) + get_partial(5)) + (get_partial(3) + get_partial(7)));
}

L1DENSITY_INLINE Doubles square_root(Doubles value) {
#ifdef L1DENSITY_X86
    return L1DENSITY_X86(sqrt_pd)(value);
#else
    return Doubles{square_root(value[0]), square_root(value[1])};
#endif
}

L1DENSITY_INLINE Floats square_root(Floats value) {
#ifdef L1DENSITY_X86
    return L1DENSITY_X86(sqrt_ps)(value);
#else
    return Floats{__builtin_sqrtf(value[0]), __builtin_sqrtf(value[1]), __builtin_sqrtf(value[2]),
                  __builtin_sqrtf(value[3])};
#endif
}

/// Returns a bit mask of the lanes in which a < b.
L1DENSITY_INLINE unsigned compare_less(Doubles a, Doubles b) {
#ifdef __AVX512F__
    return _mm512_cmp_pd_mask(a, b, _CMP_LT_OQ);
#elif defined(L1DENSITY_X86)
    return static_cast<unsigned>(L1DENSITY_X86(movemask_pd)(__builtin_bit_cast(Doubles, a < b)));
#else
    const auto less = a < b;
    return static_cast<unsigned>((less[0] & 1) | (less[1] & 2));
#endif
}

}  // namespace l1density::detail
