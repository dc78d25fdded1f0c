// Scalar operations for both the CPU and the GPU. `vector.hpp` overloads them for SIMD vectors.
#pragma once

#ifdef __CUDACC__
#define L1DENSITY_HOST_DEVICE __host__ __device__ __forceinline__
#define L1DENSITY_INLINE static __host__ __device__ __forceinline__
#else
#define L1DENSITY_HOST_DEVICE inline
#define L1DENSITY_INLINE [[gnu::always_inline]] static inline
#endif

namespace l1density::detail {

/// Returns `value` in every lane of T, which may also be a scalar type.
template <class T, class Real>
L1DENSITY_INLINE T broadcast(Real value) {
    return value - T{};  // Subtracting zero folds away; adding it does not, because of -0.
}

template <class T>
L1DENSITY_INLINE T minimum(T a, T b) {
    return a < b ? a : b;
}

template <class T>
L1DENSITY_INLINE T maximum(T a, T b) {
    return a > b ? a : b;
}

L1DENSITY_INLINE double absolute(double value) { return __builtin_fabs(value); }
L1DENSITY_INLINE float absolute(float value) { return __builtin_fabsf(value); }

L1DENSITY_INLINE double square_root(double value) { return __builtin_sqrt(value); }
L1DENSITY_INLINE float square_root(float value) { return __builtin_sqrtf(value); }

L1DENSITY_INLINE unsigned compare_less(double a, double b) { return a < b ? 1 : 0; }

/// Adds `value` to `total` with Kahan's compensation.
L1DENSITY_INLINE void add_compensated(double value, double& total, double& compensation) {
    const double term = value - compensation;
    const double next = total + term;
    compensation = (next - total) - term;
    total = next;
}

}  // namespace l1density::detail
