// Polynomials on [0, 1], templated on `double` or a SIMD vector of doubles.
#pragma once

#include "kernels/scalar.hpp"

#ifndef __CUDACC__
#include "kernels/vector.hpp"
#endif

namespace l1density::detail {

/// c[0] + c[1] t + ... + c[Degree] t^Degree.
template <int Degree, class T = double>
struct Polynomial {
    T c[Degree + 1];
};

using Cubic = Polynomial<3>;

template <int Degree>
L1DENSITY_INLINE Cubic to_cubic(const Polynomial<Degree>& p) {
    Cubic cubic{};
    for (int k = 0; k <= Degree; ++k) {
        cubic.c[k] = p.c[k];
    }
    return cubic;
}

template <int Degree, class T>
L1DENSITY_INLINE Polynomial<Degree, T> operator-(Polynomial<Degree, T> p,
                                                 const Polynomial<Degree, T>& q) {
    for (int k = 0; k <= Degree; ++k) {
        p.c[k] -= q.c[k];
    }
    return p;
}

template <int Degree, class T>
L1DENSITY_INLINE T evaluate_polynomial(const Polynomial<Degree, T>& p, T t) {
    T value = p.c[Degree];
    for (int k = Degree - 1; k >= 0; --k) {
        value = value * t + p.c[k];
    }
    return value;
}

/// Returns the integral of p over [0, t].
template <int Degree, class T>
L1DENSITY_INLINE T integrate_to(Polynomial<Degree, T> p, T t) {
    for (int k = 1; k <= Degree; ++k) {
        p.c[k] *= 1.0 / (k + 1);
    }
    return evaluate_polynomial(p, t) * t;
}

/// Returns the integral of p over [0, 1].
template <int Degree, class T>
L1DENSITY_INLINE T compute_mean(const Polynomial<Degree, T>& p) {
    return integrate_to(p, broadcast<T>(1.0));
}

/// Returns the polynomial t -> p(t + offset).
template <int Degree, class T>
L1DENSITY_INLINE Polynomial<Degree, T> shift_argument(Polynomial<Degree, T> p, T offset) {
#pragma GCC unroll 4
    for (int pass = 0; pass < Degree; ++pass) {
#pragma GCC unroll 4
        for (int k = Degree - 1; k >= pass; --k) {
            p.c[k] += p.c[k + 1] * offset;
        }
    }
    return p;
}

/// Returns the polynomial t -> p(factor * t). Powers of `factor` are never formed, since they can
/// overflow.
template <int Degree, class T>
L1DENSITY_INLINE Polynomial<Degree, T> scale_argument(Polynomial<Degree, T> p, T factor) {
#pragma GCC unroll 4
    for (int first = 1; first <= Degree; ++first) {
#pragma GCC unroll 4
        for (int k = first; k <= Degree; ++k) {
            p.c[k] *= factor;
        }
    }
    return p;
}

/// Returns a non-negative value only if p has constant sign on [0, 1]. It uses the fact that p lies
/// between the minimum and the maximum of its Bernstein coefficients.
template <int Degree, class T>
L1DENSITY_INLINE T compute_sign_margin(const Polynomial<Degree, T>& p) {
    T low = p.c[0];
    T high = p.c[0];
    const auto include = [&](T coefficient) {
        low = minimum(low, coefficient);
        high = maximum(high, coefficient);
    };
    if constexpr (Degree >= 1) {
        include(evaluate_polynomial(p, broadcast<T>(1.0)));
    }
    if constexpr (Degree >= 2) {
        const T second = p.c[0] + p.c[1] * (1.0 / Degree);
        include(second);
        if constexpr (Degree == 3) {
            include(second + (p.c[1] + p.c[2]) * (1.0 / 3));
        }
    }
    return maximum(low, -high);
}

/// Returns the integral of |p| over [0, 1]. For degree 2 or 3, p must have constant sign.
template <int Degree, class T>
L1DENSITY_INLINE T integrate_absolute(const Polynomial<Degree, T>& p) {
    if constexpr (Degree == 1) {
        // Without a root, or for 0 / 0, `ratio` is clamped to 1 and the result is `middle`.
        const T half_slope = p.c[1] * 0.5;
        const T middle = absolute(p.c[0] + half_slope);
        const T ratio = minimum(middle / absolute(half_slope), broadcast<T>(1.0));
        return (maximum(middle, absolute(half_slope)) + middle * ratio) * 0.5;
    } else {
        return absolute(compute_mean(p));
    }
}

/// Returns `width` times the integral of p^2 over [0, 1], as a sum of squares in the Legendre
/// basis.
template <int Degree, class T>
L1DENSITY_INLINE T integrate_square(const Polynomial<Degree, T>& p, T width) {
    // Multiply by `width` first: a height can exceed 1e154, whose square overflows.
    const auto square = [&](T coefficient) { return coefficient * width * coefficient; };
    T total = square(compute_mean(p));
    if constexpr (Degree == 1) {
        total += square(p.c[1]) * (1.0 / 12);
    } else if constexpr (Degree == 2) {
        total += square(p.c[1] + p.c[2]) * (1.0 / 12) + square(p.c[2]) * (1.0 / 180);
    } else if constexpr (Degree == 3) {
        total += square(p.c[1] + p.c[2] + p.c[3] * 0.9) * (1.0 / 12) +
                 square(p.c[2] + p.c[3] * 1.5) * (1.0 / 180) + square(p.c[3]) * (1.0 / 2800);
    }
    return total;
}

/// Whether `integrate_cell` is invalid for cells on which `compute_sign_margin` is negative.
template <bool Squared, int Degree>
inline constexpr bool needs_roots = !Squared && Degree >= 2;

/// Returns the contribution of a cell to a distance, given the difference of two densities on it.
template <bool Squared, int Degree, class T>
L1DENSITY_INLINE T integrate_cell(const Polynomial<Degree, T>& difference, T width) {
    if constexpr (Squared) {
        return integrate_square(difference, width);
    } else {
        return integrate_absolute(difference) * width;
    }
}

}  // namespace l1density::detail
