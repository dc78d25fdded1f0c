#include "estimation/models/splines.hpp"

#include <algorithm>
#include <cmath>

#include "distributions/piecewise.hpp"
#include "support/dispatch.hpp"

namespace l1density::detail {
namespace {

/// The variance of the diffuse prior. A larger value would reduce the Kalman filter's precision.
constexpr double diffuse_variance = 1e5;
constexpr double level_jump_variance = 4;
constexpr double slope_jump_variance = 30;
/// The log-offset at which a cell's expected count underflows to 0.
constexpr double closed_offset = -1e4;

}  // namespace

SplineBatch::SplineBatch(const ScaledGrid& grid)
    : grid_(&grid), cells_(grid.size()), offsets_(grid.size()) {
    for (std::size_t k = 0; k < cells_.size(); ++k) {
        SplineCell& cell = cells_[k];
        offsets_[k] = std::log(grid.widths[k] * grid.total);
        cell.count = grid.counts[k];
        cell.step = k > 0 ? (grid.widths[k - 1] + grid.widths[k]) / 2 : 0;
        cell.center_offset = grid.widths[k] / 2;
        cell.ceiling = std::log(cell.count + 1) - offsets_[k];
        // The initial value is a moving average.
        double count = 0.3;
        double width = 0;
        for (std::size_t neighbor = k > 0 ? k - 1 : 0; neighbor < std::min(k + 2, grid.size());
             ++neighbor) {
            count += grid.counts[neighbor];
            width += grid.widths[neighbor];
        }
        std::ranges::fill(cell.curve, std::log(count / width / grid.total));
    }
    std::ranges::fill(run_.start_variance, diffuse_variance);
    run_.trial_jump[in_level] = level_jump_variance;
    run_.trial_jump[in_slope] = slope_jump_variance;
    for (std::size_t lane = 0; lane < spline_lane_count; ++lane) {
        set_ends(lane, false, false);
    }
}

void SplineBatch::set_ends(std::size_t lane, bool is_low_open, bool is_high_open) {
    for (std::size_t k = 0; k < cells_.size(); ++k) {
        const bool is_closed =
            (k < grid_->first && !is_low_open) || (k >= grid_->last && !is_high_open);
        cells_[k].offset[lane] = is_closed ? closed_offset : offsets_[k];
    }
}

void SplineBatch::restrict_to_linear() { run_.start_variance[2] = 0; }

void SplineBatch::set_bandwidths(const Lanes& bandwidths, std::span<const double> factors) {
    Lanes roughness;
    std::ranges::transform(bandwidths, roughness.begin(), [&](double bandwidth) {
        return 3 / (grid_->total * std::pow(bandwidth, 6));
    });
    for (std::size_t k = 0; k < cells_.size(); ++k) {
        for (std::size_t lane = 0; lane < spline_lane_count; ++lane) {
            cells_[k].roughness[lane] = roughness[lane] * (factors.empty() ? 1 : factors[k]);
        }
    }
}

void SplineBatch::allow_jump(std::size_t cell, Jump jump) {
    cells_[cell].jump[jump] = run_.trial_jump[jump];
}

void SplineBatch::copy_lane_to_all(std::size_t lane) {
    for (SplineCell& cell : cells_) {
        std::ranges::fill(cell.curve, double{cell.curve[lane]});
    }
}

void SplineBatch::fit() {
    run_.cells = cells_.data();
    run_.size = cells_.size();
    get_kernels().fit_splines(run_);
    for (std::size_t lane = 0; lane < spline_lane_count; ++lane) {
        const double degrees_of_freedom = run_.degrees_of_freedom[lane];
        if (!(std::isfinite(run_.evidence[lane]) && degrees_of_freedom > 0 &&
              degrees_of_freedom < static_cast<double>(run_.size + 1))) {
            run_.evidence[lane] = -infinity;
        }
    }
}

std::size_t SplineBatch::find_best_lane() const {
    return static_cast<std::size_t>(std::ranges::max_element(run_.evidence) - run_.evidence);
}

SplineBatch::Average SplineBatch::average_lanes(const Lanes& scores) const {
    const double max_score = std::ranges::max(scores);
    Average average{std::vector<double>(cells_.size())};
    double total = 0;
    for (std::size_t lane = 0; lane < spline_lane_count; ++lane) {
        if (const double weight = std::exp(scores[lane] - max_score); weight > 1e-3) {
            for (std::size_t k = 0; k < cells_.size(); ++k) {
                average.masses[k] += weight * cells_[k].mean[lane];
            }
            total += weight;
            // Subtract 1, because the total mass is not a free parameter.
            average.degrees_of_freedom +=
                (run_.degrees_of_freedom[lane] - 1 - average.degrees_of_freedom) * weight / total;
        }
    }
    return average;
}

}  // namespace l1density::detail
