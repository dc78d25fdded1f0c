// The description of each metric. Other code reads these traits and never tests a `Metric` value.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <span>
#include <string_view>

#include "kernels/kernel_table.hpp"
#include "l1density/density.hpp"
#include "l1density/metric.hpp"
#include "metrics/formulas.hpp"
#include "support/dispatch.hpp"

namespace l1density::detail {

/// A distance is the transformed integral of integrand(f, g).
struct MetricTraits : DistanceTransform {
    std::string_view name;   ///< The value of `metric=` in Python.
    std::string_view label;  ///< The name in reports.
    Integrand integrand;

    /// True if the integral depends on the masses of the cells and not on their widths. A point
    /// mass is then a cell, and histograms with the same bins are probability rows.
    bool supports_point_masses;

    /// True if the distance is a multiple of the L1 or L2 norm of f - g, as sketches and
    /// projections require. Other metrics are always computed exactly.
    bool supports_sketching;

    /// Applies `integral_to_distance` to each value. The loops have no branch, and vectorize.
    void integrals_to_distances(std::span<const double> integrals, double* distances) const {
        if (transform == Transform::square_root) {
            std::ranges::transform(integrals, distances, [*this](double integral) {
                return scale_and_clamp(std::sqrt(integral));
            });
        } else {
            std::ranges::transform(integrals, distances,
                                   [*this](double integral) { return scale_and_clamp(integral); });
        }
    }

    [[nodiscard]] double distance_to_integral(double distance) const {
        const double unscaled = distance * (1 / scale);
        return transform == Transform::square_root ? unscaled * unscaled : unscaled;
    }

    /// Returns whether the norm is L2, whose sketches use Brownian motion and whose projections
    /// are orthogonal.
    [[nodiscard]] constexpr bool is_euclidean() const {
        return integrand == Integrand::squared_difference;
    }
};

/// One row for each enumerator of `Metric`, in the same order.
inline constexpr auto metric_table = std::to_array<MetricTraits>({
    // {transform, scale, maximum}, name, label, integrand, point masses, sketching
    // clang-format off
    {{Transform::identity, 1, 2}, "l1", "L1 distance", Integrand::absolute_difference, true, true},
    {{Transform::identity, 0.5, 1}, "tv", "total variation distance",
     Integrand::absolute_difference, true, true},
    {{Transform::square_root, 1, unbounded_distance}, "l2", "L2 distance",
     Integrand::squared_difference, false, true},
    // clang-format on
});

constexpr const MetricTraits& get_metric_traits(Metric metric) {
    return metric_table[static_cast<std::size_t>(metric)];
}

/// Returns the kernels that integrate the metric's integrand, for the instruction set in use.
inline const IntegrandKernels& get_integrand_kernels(Metric metric) {
    return get_kernels().integrands[static_cast<std::size_t>(get_metric_traits(metric).integrand)];
}

/// Throws `std::invalid_argument` if a density has point masses that `metric` does not support.
void check_point_masses(std::span<const Density> densities, Metric metric);

}  // namespace l1density::detail
