// Eight penalized log-spline fits to the same counts, in the SIMD lanes of one kernel.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "estimation/scale.hpp"
#include "kernels/kernel_table.hpp"

namespace l1density::detail {

using Lanes = std::array<double, spline_lane_count>;

class SplineBatch {
public:
    enum Jump : std::uint8_t { in_level, in_slope };

    /// Initializes the splines with zero roughness (parabolas) and both ends closed.
    explicit SplineBatch(const ScaledGrid& grid);

    /// At an open end the spline extends into the outer cells, whose zero counts enter the
    /// likelihood.
    void set_ends(std::size_t lane, bool is_low_open, bool is_high_open);

    void restrict_to_linear();

    /// Sets each lane's roughness to match a kernel of its bandwidth. If `factors` is not empty, it
    /// multiplies the roughness of each cell.
    void set_bandwidths(const Lanes& bandwidths, std::span<const double> factors = {});

    /// Allows a discontinuity at the left edge of `cell`.
    void allow_jump(std::size_t cell, Jump jump);

    void copy_lane_to_all(std::size_t lane);

    void fit();

    [[nodiscard]] const SplineCell& get_cell(std::size_t index) const { return cells_[index]; }

    /// Returns the log marginal likelihood of each lane, or minus infinity where the fit failed.
    [[nodiscard]] Lanes get_evidence() const { return std::to_array(run_.evidence); }
    [[nodiscard]] std::size_t find_best_lane() const;

    struct Average {
        std::vector<double> masses;
        double degrees_of_freedom = 0;
    };

    /// Averages the lanes with weights exp(score). The masses are all 0 if every fit failed.
    [[nodiscard]] Average average_lanes(const Lanes& scores) const;

private:
    const ScaledGrid* grid_;
    std::vector<SplineCell> cells_;
    std::vector<double> offsets_;
    SplineRun run_{};
};

}  // namespace l1density::detail
