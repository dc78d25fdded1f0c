// The sign changes of a polynomial on [0, 1], templated on `double` or a SIMD vector of doubles.
// The result in each lane is independent of the other lanes.
#pragma once

#include <cfloat>

#include "kernels/polynomial.hpp"

namespace l1density::detail {

/// Sorted points of [0, 1] that include every sign change. Some of them may not be roots.
template <int Count, class T>
struct RootCandidates {
    T points[Count];
};

/// Clamps `t` to [0, 1], and maps NaN to 0.
template <class T>
L1DENSITY_INLINE T clamp_to_unit_interval(T t) {
    return minimum(maximum(t, T{}), broadcast<T>(1.0));
}

/// Scales p so that its largest coefficient has magnitude one, and products neither overflow nor
/// underflow.
template <int Degree, class T>
L1DENSITY_INLINE Polynomial<Degree, T> normalize_coefficients(Polynomial<Degree, T> p) {
    T largest = broadcast<T>(DBL_MIN);
    for (const T& coefficient : p.c) {
        largest = maximum(largest, absolute(coefficient));
    }
    const T scale = 1.0 / largest;
    for (T& coefficient : p.c) {
        coefficient *= scale;
    }
    return p;
}

template <class T>
L1DENSITY_INLINE RootCandidates<2, T> find_quadratic_roots(const Polynomial<2, T>& p) {
    // This form avoids cancellation. If c[2] is 0, one root becomes infinite.
    const T root = square_root(maximum(p.c[1] * p.c[1] - 4.0 * p.c[2] * p.c[0], T{}));
    const T q = -0.5 * (p.c[1] + (p.c[1] < 0 ? -root : root));
    const T first = clamp_to_unit_interval(q / p.c[2]);
    const T second = clamp_to_unit_interval(p.c[0] / q);
    return {{minimum(first, second), maximum(first, second)}};
}

template <class T>
L1DENSITY_INLINE Polynomial<2, T> differentiate(const Polynomial<3, T>& p) {
    return {{p.c[1], 2.0 * p.c[2], 3.0 * p.c[3]}};
}

/// Returns one root of a normalized cubic, if it changes sign, by Newton's method with a bisection
/// safeguard.
template <class T>
L1DENSITY_INLINE T find_cubic_root(Polynomial<3, T> p) {
    // Treating this residual as zero changes the integral of |p| by at most twice the residual.
    constexpr double max_residual = 1e-14;
    constexpr int max_newton_steps = 30;
    constexpr int max_bisection_steps = 50;
    const T sign = p.c[0] > 0 ? broadcast<T>(-1.0) : broadcast<T>(1.0);
    for (T& coefficient : p.c) {
        coefficient *= sign;
    }
    // Now p(0) <= 0, so p has a root before its maximum if that maximum is positive.
    const auto slope = differentiate(p);
    T low{};
    T high = broadcast<T>(1.0);
    T max_value = evaluate_polynomial(p, high);
    for (const T& critical_point : find_quadratic_roots(slope).points) {
        const T value = evaluate_polynomial(p, critical_point);
        high = value > max_value ? critical_point : high;
        max_value = maximum(value, max_value);
    }
    const T tolerance = max_value > 0 ? broadcast<T>(max_residual) : broadcast<T>(DBL_MAX);
    T t = high * clamp_to_unit_interval(p.c[0] / (p.c[0] - max_value));
    for (int step = 0; step < max_newton_steps + max_bisection_steps; ++step) {
        const T value = evaluate_polynomial(p, t);
        if (compare_less(tolerance, absolute(value)) == 0) {
            break;
        }
        low = value < 0 ? t : low;
        high = value < 0 ? high : t;
        const T newton = step < max_newton_steps ? t - value / evaluate_polynomial(slope, t) : low;
        const T next = minimum(newton - low, high - newton) > 0 ? newton : 0.5 * (low + high);
        t = tolerance < absolute(value) ? next : t;
    }
    return t;
}

template <int Degree, class T>
L1DENSITY_INLINE RootCandidates<Degree, T> find_root_candidates(const Polynomial<Degree, T>& p) {
    if constexpr (Degree == 1) {
        return {{clamp_to_unit_interval(-p.c[0] / p.c[1])}};
    } else if constexpr (Degree == 2) {
        return find_quadratic_roots(normalize_coefficients(p));
    } else {
        const auto cubic = normalize_coefficients(p);
        const T root = find_cubic_root(cubic);
        Polynomial<2, T> quotient;
        quotient.c[2] = cubic.c[3];
        quotient.c[1] = cubic.c[2] + root * quotient.c[2];
        quotient.c[0] = cubic.c[1] + root * quotient.c[1];
        const auto other_roots = find_quadratic_roots(quotient);
        const T first = other_roots.points[0];
        const T second = other_roots.points[1];
        return {
            {minimum(root, first), minimum(maximum(root, first), second), maximum(root, second)}};
    }
}

/// Returns the integral of |p| over [0, 1], where p may change sign.
template <int Degree, class T>
L1DENSITY_INLINE T integrate_absolute_by_roots(const Polynomial<Degree, T>& p) {
    T total{};
    T previous_area{};
    for (const T& root : find_root_candidates(p).points) {
        const T area = integrate_to(p, root);
        total += absolute(area - previous_area);
        previous_area = area;
    }
    return total + absolute(compute_mean(p) - previous_area);
}

}  // namespace l1density::detail
