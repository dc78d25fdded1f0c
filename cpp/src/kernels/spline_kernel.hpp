// Poisson smoothing splines by Newton's method. Each step is one pass of a Kalman smoother whose
// state is the level, slope and curvature of the curve. A pass is serially dependent, so the vector
// lanes hold separate fits.
#pragma once

#include "kernels/elementary.hpp"
#include "kernels/kernel_table.hpp"
#include "kernels/vector.hpp"

namespace l1density::detail {

namespace {
/// The rows of `SplineCell::filtered`. `covariance0` to `covariance2` are the predicted covariances
/// of the level with the level, the slope and the curvature.
enum FilterField : std::uint8_t {
    prediction,
    covariance0,
    covariance1,
    covariance2,
    scaled_innovation,
    innovation_precision,
    variance_ratio
};
}  // namespace

/// Runs the Kalman filter. If `IsFinal`, returns twice the logarithm of the Occam factor, which is
/// a term of the log evidence.
template <bool IsFinal>
L1DENSITY_INLINE Doubles filter_forward(SplineRun& run, std::size_t lane) {
    Doubles a0{}, a1{}, a2{}, p01{}, p02{}, p12{};
    auto p00 = broadcast<Doubles>(run.start_variance[0]);
    auto p11 = broadcast<Doubles>(run.start_variance[1]);
    auto p22 = broadcast<Doubles>(run.start_variance[2]);
    Doubles log_determinant{};
    for (std::size_t k = 0; k < run.size; ++k) {
        SplineCell& cell = run.cells[k];
        const double d = cell.step;
        const double h = d * d / 2;
        a0 += d * a1 + h * a2;
        a1 += d * a2;
        const Doubles q = load(cell.roughness + lane) * d;
        const Doubles t01 = p01 + d * p11 + h * p12;
        const Doubles t02 = p02 + d * p12 + h * p22;
        const Doubles t12 = p12 + d * p22;
        const double jump_covariance = cell.jump[1] * cell.center_offset;
        p00 = (p00 + d * p01 + h * p02) + (d * t01 + h * t02) +
              (q * (h * h / 5) + (cell.jump[0] + jump_covariance * cell.center_offset));
        p01 = t01 + d * t02 + (q * (h * d / 4) + jump_covariance);
        p02 = t02 + q * (h / 3);
        p11 = (p11 + d * p12) + d * t12 + (q * (2 * h / 3) + cell.jump[1]);
        p12 = t12 + q * (d / 2);
        p22 += q;

        const Doubles mean = load(cell.mean + lane);
        const Doubles f = 1 / (1 + mean * absolute(p00));
        const Doubles g = (cell.count - mean + mean * (load(cell.curve + lane) - a0)) * f;
        const Doubles w = mean * f;
        store(cell.filtered[prediction] + lane, a0);
        store(cell.filtered[covariance0] + lane, p00);
        store(cell.filtered[covariance1] + lane, p01);
        store(cell.filtered[covariance2] + lane, p02);
        store(cell.filtered[scaled_innovation] + lane, g);
        store(cell.filtered[innovation_precision] + lane, w);
        if constexpr (IsFinal) {
            store(cell.filtered[variance_ratio] + lane, f);
            log_determinant += compute_log(f);
        }
        a0 += p00 * g;
        a1 += p01 * g;
        a2 += p02 * g;
        p11 -= p01 * p01 * w;
        p12 -= p01 * p02 * w;
        p22 -= p02 * p02 * w;
        p00 *= f;
        p01 *= f;
        p02 *= f;
    }
    return log_determinant;
}

/// Updates the curve, and returns the size of the update in chi-square units.
template <bool IsFinal>
L1DENSITY_INLINE Doubles apply_newton_step(SplineRun& run, std::size_t lane) {
    [[maybe_unused]] Doubles evidence = filter_forward<IsFinal>(run, lane) / 2;
    [[maybe_unused]] Doubles degrees_of_freedom{}, n00{}, n01{}, n02{}, n11{}, n12{}, n22{};
    Doubles r0{}, r1{}, r2{}, update_size{};
    for (std::size_t k = run.size; k-- > 0;) {
        SplineCell& cell = run.cells[k];
        const auto load_field = [&](FilterField field) {
            return load(cell.filtered[field] + lane);
        };
        const Doubles p0 = load_field(covariance0), p1 = load_field(covariance1),
                      p2 = load_field(covariance2);
        const Doubles w = load_field(innovation_precision);
        const Doubles cross_term = p1 * r1 + p2 * r2;
        const Doubles residual = load_field(scaled_innovation) - w * (p0 * r0 + cross_term);
        r0 += residual;
        const Doubles target = load_field(prediction) + p0 * r0 + cross_term;
        // The exponential is steeper than its tangent, so a full step upwards can overshoot.
        const Doubles previous_curve = load(cell.curve + lane);
        const Doubles curve =
            IsFinal
                ? target
                : minimum(target, maximum(previous_curve + 1.5, broadcast<Doubles>(cell.ceiling)));
        const Doubles mean = compute_exp(curve + load(cell.offset + lane));
        update_size += (mean - load(cell.mean + lane)) * (curve - previous_curve);
        store(cell.curve + lane, curve);
        store(cell.mean + lane, mean);

        const double d = cell.step;
        const double h = d * d / 2;
        if constexpr (IsFinal) {
            evidence += cell.count * curve - mean - residual * curve / 2;
            const Doubles v0 = (n00 * p0 + n01 * p1 + n02 * p2) * w;
            const Doubles v1 = (n01 * p0 + n11 * p1 + n12 * p2) * w;
            const Doubles v2 = (n02 * p0 + n12 * p1 + n22 * p2) * w;
            const Doubles smoothing_factor = 1 + (v0 * p0 + v1 * p1 + v2 * p2);
            degrees_of_freedom += 1 - load_field(variance_ratio) * smoothing_factor;
            n00 += w * smoothing_factor - 2 * v0;
            n01 -= v1;
            n02 -= v2;
            const double e = cell.center_offset;
            const Doubles slope_score = e * r0 + r1;
            const Doubles slope_information = e * (e * n00 + 2 * n01) + n11;
            store(cell.gain[0] + lane, r0 * r0 / (absolute(n00) + 1 / run.trial_jump[0]));
            store(cell.gain[1] + lane, slope_score * slope_score /
                                           (absolute(slope_information) + 1 / run.trial_jump[1]));
            const Doubles m01 = d * n00 + n01;
            const Doubles m02 = h * n00 + d * n01 + n02;
            const Doubles m12 = h * n01 + d * n11 + n12;
            n22 = h * m02 + d * m12 + (h * n02 + d * n12 + n22);
            n12 = d * m02 + m12;
            n11 = d * m01 + (d * n01 + n11);
            n01 = m01;
            n02 = m02;
        }
        r2 += h * r0 + d * r1;
        r1 += d * r0;
    }
    if constexpr (IsFinal) {
        store(run.evidence + lane, evidence);
        store(run.degrees_of_freedom + lane, degrees_of_freedom);
    }
    return update_size;
}

static void fit_splines(SplineRun& run) {
    constexpr int max_steps = 20;
    constexpr double tolerance = 0.2;
    for (std::size_t k = 0; k < run.size; ++k) {
        SplineCell& cell = run.cells[k];
        for (std::size_t lane = 0; lane < spline_lane_count; lane += lanes<double>) {
            store(cell.mean + lane,
                  compute_exp(load(cell.curve + lane) + load(cell.offset + lane)));
        }
    }
    // All lanes stop together, so the result is the same at every vector width.
    unsigned unconverged_mask = 1;
    for (int step = 0; step < max_steps && unconverged_mask != 0; ++step) {
        unconverged_mask = 0;
        for (std::size_t lane = 0; lane < spline_lane_count; lane += lanes<double>) {
            unconverged_mask |=
                compare_less(broadcast<Doubles>(tolerance), apply_newton_step<false>(run, lane));
        }
    }
    for (std::size_t lane = 0; lane < spline_lane_count; lane += lanes<double>) {
        apply_newton_step<true>(run, lane);
    }
}

}  // namespace l1density::detail
