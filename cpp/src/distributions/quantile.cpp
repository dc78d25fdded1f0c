#include "distributions/quantile.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <type_traits>

#include "support/search.hpp"

namespace l1density::detail {
namespace {

// The remaining error is about the square of the last Newton step.
constexpr double step_tolerance = 1e-9;

/// Returns the quantile of the linear density on [0, 1] whose height at 0 is `start_height`.
template <class T>
T compute_linear_quantile(T start_height, T probability) {
    const T root = square_root(
        maximum(start_height * start_height + 4 * (1 - start_height) * probability, T{}));
    return minimum(2 * probability / (start_height + root), broadcast<T>(1.0));
}

/// Returns an initial quantile estimate from the dominant monomial. If p vanishes at 0, Newton's
/// method converges slowly near 0, but one power dominates there.
double estimate_monomial_quantile(const Cubic& p, double area) {
    double t = 1;
    for (int k = 0; k <= 3; ++k) {
        if (p.c[k] > 0) {
            t = std::min(t, std::pow(area * (k + 1) / p.c[k], 1.0 / (k + 1)));
        }
    }
    return t;
}

}  // namespace

double invert_integral(const Cubic& p, double area) {
    const double total_area = compute_mean(p);
    const double probability = area / total_area;
    if (!(probability > 0 && probability < 1)) {
        return probability >= 1 ? 1 : 0;
    }
    double t = compute_linear_quantile(std::clamp(p.c[0] / total_area, 0.0, 2.0), probability);
    if (p.c[2] == 0 && p.c[3] == 0) {
        return t;
    }
    if (probability < 1e-6) {
        t = estimate_monomial_quantile(p, area);
    }
    constexpr int max_steps = 100;
    double low = 0;
    double high = 1;
    for (int step = 0; step < max_steps; ++step) {
        const double residual = integrate_to(p, t) - area;
        if (residual == 0) {
            break;
        }
        (residual < 0 ? low : high) = t;
        const double next = t - residual / evaluate_polynomial(p, t);
        if (std::abs(next - t) <= step_tolerance * t) {
            return std::clamp(next, low, high);
        }
        t = next > low && next < high ? next : 0.5 * (low + high);
    }
    return t;
}

template <std::size_t Size>
std::array<double, Size> invert_integrals(const std::array<Cubic, Size>& polynomials,
                                          const std::array<double, Size>& areas) {
    // Most pieces are nearly linear, so a few branchless Newton steps without a bracket suffice.
    constexpr int newton_step_count = 3;
    constexpr std::size_t width = Size == 1 ? 1 : lanes<double>;
    using Lanes = std::conditional_t<Size == 1, double, Doubles>;
    const auto load_lanes = [](const auto& get_lane) -> Lanes {
        if constexpr (Size == 1) {
            return get_lane(0);
        } else {
            return gather(get_lane);
        }
    };
    Polynomial<3, Lanes> p[Size / width];
    Lanes area[Size / width];
    Lanes t[Size / width];
    Lanes step[Size / width];
    for (std::size_t v = 0; v < Size / width; ++v) {
        for (int k = 0; k <= 3; ++k) {
            p[v].c[k] =
                load_lanes([&](std::size_t lane) { return polynomials[v * width + lane].c[k]; });
        }
        area[v] = load_lanes([&](std::size_t lane) { return areas[v * width + lane]; });
        const Lanes scale = 1 / compute_mean(p[v]);
        t[v] = compute_linear_quantile(p[v].c[0] * scale, area[v] * scale);
    }
    for (int iteration = 0; iteration < newton_step_count; ++iteration) {
        for (std::size_t v = 0; v < Size / width; ++v) {
            step[v] = (integrate_to(p[v], t[v]) - area[v]) / evaluate_polynomial(p[v], t[v]);
            t[v] -= step[v];
        }
    }
    auto quantiles = std::bit_cast<std::array<double, Size>>(t);
    const auto last_steps = std::bit_cast<std::array<double, Size>>(step);
    for (std::size_t k = 0; k < Size; ++k) {
        if (!(quantiles[k] > 1e-6 && quantiles[k] < 1 &&
              std::abs(last_steps[k]) <= step_tolerance * quantiles[k])) {
            quantiles[k] = invert_integral(polynomials[k], areas[k]);
        }
    }
    return quantiles;
}

template Batch<1> invert_integrals(const std::array<Cubic, 1>&, const Batch<1>&);
template Batch<batch_size> invert_integrals(const std::array<Cubic, batch_size>&,
                                            const Batch<batch_size>&);

}  // namespace l1density::detail
