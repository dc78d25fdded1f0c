// The scalar formulas of the metrics and of the sketch estimators, for the CPU and the GPU.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <numbers>

#include "kernels/kernel_table.hpp"
#include "kernels/scalar.hpp"

namespace l1density::detail {

/// Returns the integrand for the two masses at one point.
template <class Real>
L1DENSITY_HOST_DEVICE Real evaluate_integrand(Integrand integrand, Real a, Real b) {
    switch (integrand) {
        case Integrand::absolute_difference:
            return absolute(a - b);
        case Integrand::squared_difference:
            return (a - b) * (a - b);
    }
    __builtin_unreachable();
}

enum class Transform : std::uint8_t { identity, square_root };

inline constexpr double unbounded_distance = std::numeric_limits<double>::infinity();

/// Converts an integral to the distance min(scale * transform(integral), maximum).
struct DistanceTransform {
    Transform transform = Transform::identity;
    double scale = 1;
    double maximum = unbounded_distance;

    template <class Real>
    [[nodiscard]] L1DENSITY_HOST_DEVICE Real integral_to_distance(Real integral) const {
        return scale_and_clamp(transform == Transform::square_root ? square_root(integral)
                                                                   : integral);
    }

    /// Converts transform(integral), which is the norm of f - g if the metric `supports_sketching`,
    /// to the distance.
    template <class Real>
    [[nodiscard]] L1DENSITY_HOST_DEVICE Real scale_and_clamp(Real norm) const {
        return minimum(static_cast<Real>(maximum), norm * static_cast<Real>(scale));
    }
};

/// Converts the sum of ln |a - b| over the coordinates of two sketches to an unbiased estimate.
class GeometricMeanTransform {
public:
    GeometricMeanTransform(const DistanceTransform& transform, std::size_t coordinate_count)
        : transform_(transform),
          count_(static_cast<double>(coordinate_count)),
          log_bias_correction_(count_ * std::log(std::cos(std::numbers::pi / (2 * count_)))) {}

    [[nodiscard]] L1DENSITY_HOST_DEVICE double integral_to_distance(double log_sum) const {
        // The estimate for equal sketches is near 1e-16, because no factor may be zero.
        constexpr double zero_threshold = 1e-13;
        const double mean = std::exp(log_sum / count_ + log_bias_correction_);
        return transform_.scale_and_clamp(mean < zero_threshold ? 0 : mean);
    }

private:
    DistanceTransform transform_;
    double count_;
    double log_bias_correction_;
};

/// Returns the factor that moves a value near the median of `count` absolute Cauchy variates by
/// `rank_change` ranks. There, the rank grows by count / π for each unit of the logarithm.
L1DENSITY_HOST_DEVICE double compute_median_step(double rank_change, std::size_t count) {
    const double step = std::numbers::pi * rank_change / static_cast<double>(count);
    return step > 0 ? 1 + step : 1 / (1 - step);
}

}  // namespace l1density::detail
