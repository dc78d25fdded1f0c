#include "estimation/smoothing.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "distributions/piecewise.hpp"
#include "support/compensated_sum.hpp"
#include "support/resolution.hpp"
#include "support/validation.hpp"

namespace l1density::detail {
namespace {

constexpr std::size_t steps_per_checkpoint = std::size_t{1} << 14U;
constexpr double max_spline_pieces = 5e7;

/// Calls `visit(points)` for each run of points whose kernels overlap. A kernel extends by `radius`
/// to each side, or by up to `resolution_count` resolvable lengths where it is widened.
template <class Visit>
void for_each_cluster(PointSpan points, double radius, double resolution_count,
                      const Visit& visit) {
    std::size_t begin = 0;
    for (std::size_t end = 1; end <= points.size(); ++end) {
        if (end < points.size()) {
            const double before = points[end - 1].position;
            const double after = points[end].position;
            if (after - before <=
                2 * (radius + 2 * resolution_count * get_resolvable_length(before, after))) {
                continue;
            }
        }
        visit(points.subspan(begin, end - begin));
        begin = end;
    }
}

/// Appends the unnormalized pieces that `build` adds, and scales them to the cluster's exact mass.
/// This compensates for rounded breaks, which matters for clusters far from zero.
template <int Degree, class Build>
void append_cluster(Pieces& pieces, PointSpan cluster, double total_count, double left,
                    const Build& build) {
    extend_to(pieces, left);
    const std::size_t first = pieces.size();
    build();
    double count = 0;
    for (const WeightedPoint& point : cluster) {
        count += point.count;
    }
    CompensatedSum mass;
    for (std::size_t piece = first; piece < pieces.size(); ++piece) {
        mass.add(compute_mean(get_piece_polynomial<Degree>(pieces, piece)) * pieces.width(piece));
    }
    const double scale = count / total_count / mass.value();
    for (double& coefficient : std::span(pieces.coefficients).subspan(first * (Degree + 1))) {
        coefficient *= scale;
    }
}

/// The sum of the kernels that cover a moving position, as a polynomial in u = (x - anchor) /
/// radius. The kernels are 1, 1 - |v| and 1 - v^2, for v = u - centre in [-1, 1].
template <int Degree>
class KernelWindow {
public:
    KernelWindow(PointSpan points, double radius) : points_(points), radius_(radius) {}

    /// Returns the next position at which a kernel starts, peaks or ends.
    [[nodiscard]] double get_next_knot() const {
        return std::min({get_knot(next_start_, -radius_),
                         Degree == 1 ? get_knot(next_peak_, 0) : infinity,
                         get_knot(next_end_, radius_)});
    }

    void move_to(double x) {
        for (; get_knot(next_start_, -radius_) <= x; ++next_start_) {
            add_kernel(next_start_, 1, true);
        }
        if constexpr (Degree == 1) {
            for (; get_knot(next_peak_, 0) <= x; ++next_peak_) {
                add_kernel(next_peak_, -1, true);
                add_kernel(next_peak_, 1, false);
            }
        }
        for (; get_knot(next_end_, radius_) <= x; ++next_end_) {
            add_kernel(next_end_, -1, false);
        }
        // Recomputing the sum keeps u small and discards rounding error, at amortized O(1) per
        // point.
        if (Degree > 0 && (x - anchor_ > 2 * radius_ || x < anchor_ || next_end_ == next_start_)) {
            anchor_ = x;
            sum_ = {};
            for (std::size_t k = next_end_; k < next_start_; ++k) {
                add_kernel(k, 1, k >= next_peak_);
            }
        }
    }

    /// Returns the sum between the current position `left` and the next knot `right`.
    [[nodiscard]] Polynomial<Degree> get_piece(double left, double right) const {
        auto p = scale_argument(shift_argument(sum_, (left - anchor_) / radius_),
                                (right - left) / radius_);
        if constexpr (Degree > 0) {
            // A rounded knot can lie just past a kernel's end. The piece is concave, so it is
            // non-negative once both of its end values are.
            const double end = evaluate_polynomial(p, 1.0);
            const double start_correction = maximum(-p.c[0], 0.0);
            p.c[0] += start_correction;
            p.c[1] += maximum(-end, 0.0) - start_correction;
        }
        return p;
    }

private:
    [[nodiscard]] double get_knot(std::size_t point, double offset) const {
        return point < points_.size() ? points_[point].position + offset : infinity;
    }

    void add_kernel(std::size_t point, double sign, [[maybe_unused]] bool is_rising) {
        const double count = sign * points_[point].count;
        [[maybe_unused]] const double centre = (points_[point].position - anchor_) / radius_;
        if constexpr (Degree == 0) {
            sum_.c[0] += count;
        } else if constexpr (Degree == 1) {
            const double slope = is_rising ? count : -count;
            sum_.c[0] += count - slope * centre;
            sum_.c[1] += slope;
        } else {
            sum_.c[0] += count * (1 - centre * centre);
            sum_.c[1] += 2 * count * centre;
            sum_.c[2] -= count;
        }
    }

    PointSpan points_;
    double radius_;
    std::size_t next_start_ = 0;
    std::size_t next_peak_ = 0;
    std::size_t next_end_ = 0;
    double anchor_ = points_.front().position;
    Polynomial<Degree> sum_{};
};

template <int Degree>
Pieces sum_sliding_window(PointSpan points, double total_count, double radius,
                          const Execution& execution) {
    Pieces pieces{Degree, {}, {}};
    const std::size_t max_piece_count = points.size() * (Degree == 1 ? 3 : 2);
    pieces.breaks.reserve(max_piece_count);
    pieces.coefficients.reserve(max_piece_count * pieces.term_count());
    for_each_cluster(points, radius, 1, [&](PointSpan cluster) {
        const double resolution =
            get_resolvable_length(cluster.front().position, cluster.back().position);
        KernelWindow<Degree> window(cluster, std::max(radius, resolution));
        append_cluster<Degree>(pieces, cluster, total_count, window.get_next_knot(), [&] {
            for (double left = window.get_next_knot();;) {
                window.move_to(left);
                const double right = window.get_next_knot();
                if (right == infinity) {
                    break;
                }
                append_piece(pieces, right, window.get_piece(left, right));
                left = right;
                if (pieces.breaks.size() % steps_per_checkpoint == 0) {
                    execution.checkpoint();
                }
            }
        });
    });
    return pieces;
}

/// Approximates a Gaussian by cubic B-splines on a lattice, weighted by a slightly narrower
/// Gaussian.
///
/// The variances add exactly, and the sum is smooth and non-negative. The B-spline's fourth
/// cumulant causes an L1 error of 0.0039 (spacing / bandwidth)^4, and truncation at z standard
/// deviations less than 2 exp(-z^2 / 2). The tolerance is divided between the two.
class GaussianLattice {
public:
    explicit GaussianLattice(double tol)
        : spacing_(std::min(0.6, std::pow(tol / 0.008, 0.25))),
          variance_(1 / (spacing_ * spacing_) - 1.0 / 3),
          truncation_radius_(static_cast<std::size_t>(
              std::ceil(std::sqrt(2 * variance_ * std::log(8 / std::min(tol, 0.01)))))) {
        for (std::size_t k = 0; k <= truncation_radius_; ++k) {
            gaussian_table_.push_back(std::exp(-static_cast<double>(k * k) / (2 * variance_)));
        }
    }

    /// Returns the node spacing, in bandwidths.
    [[nodiscard]] double get_spacing() const { return spacing_; }

    /// Returns the radius of a point's B-splines in nodes, with a margin for rounding.
    [[nodiscard]] double get_radius() const { return static_cast<double>(truncation_radius_) + 4; }

    /// Adds the B-spline weights of a point at `position`, in units of nodes.
    void add_point(double position, double count, std::span<double> weights) const {
        const double nearest = std::round(position);
        const double offset = position - nearest;
        const auto centre = static_cast<std::size_t>(nearest);
        // exp(-(k - offset)^2 / 2v) factors into the table and powers of one ratio.
        const double ratio = std::exp(offset / variance_);
        const double inverse = 1 / ratio;
        double right_factor = count * std::exp(-offset * offset / (2 * variance_));
        double left_factor = right_factor;
        weights[centre] += right_factor;
        for (std::size_t k = 1; k <= truncation_radius_; ++k) {
            right_factor *= ratio;
            left_factor *= inverse;
            weights[centre + k] += right_factor * gaussian_table_[k];
            weights[centre - k] += left_factor * gaussian_table_[k];
        }
    }

private:
    double spacing_;
    double variance_;  // In nodes squared.
    std::size_t truncation_radius_;
    std::vector<double> gaussian_table_;
};

/// Returns 6 times the spline between the second and third of the four nodes with weights `w`.
Cubic make_spline_piece(const double* w) {
    return {{w[0] + 4 * w[1] + w[2], 3 * (w[2] - w[0]), 3 * (w[0] - 2 * w[1] + w[2]),
             w[3] - w[0] + 3 * (w[1] - w[2])}};
}

}  // namespace

double get_half_width(Kernel kernel) {
    constexpr std::array<double, 3> inverse_variances = {3, 6, 5};
    return std::sqrt(inverse_variances.at(static_cast<std::size_t>(kernel)));
}

Pieces sum_compact_kernels(PointSpan points, double total_count, Kernel kernel, double bandwidth,
                           const Execution& execution) {
    const double radius = get_half_width(kernel) * bandwidth;
    if (kernel == Kernel::uniform) {
        return sum_sliding_window<0>(points, total_count, radius, execution);
    }
    return kernel == Kernel::triangular
               ? sum_sliding_window<1>(points, total_count, radius, execution)
               : sum_sliding_window<2>(points, total_count, radius, execution);
}

Pieces sum_gaussian_kernels(PointSpan points, double total_count, double bandwidth, double tol,
                            const Execution& execution) {
    const GaussianLattice lattice(tol);
    const double radius = lattice.get_radius();
    const double nominal_spacing = lattice.get_spacing() * bandwidth;
    const auto get_spacing = [&](PointSpan cluster) {
        return std::max(nominal_spacing,
                        get_resolvable_length(cluster.front().position, cluster.back().position));
    };
    const auto count_nodes = [&](PointSpan cluster) {
        return (cluster.back().position - cluster.front().position) / get_spacing(cluster) +
               2 * radius + 2;
    };
    double piece_count = 0;
    for_each_cluster(points, radius * nominal_spacing, radius,
                     [&](PointSpan cluster) { piece_count += count_nodes(cluster); });
    if (piece_count > max_spline_pieces) {
        throw_invalid_argument(
            "this Gaussian estimate needs ", std::round(piece_count),
            " pieces, over the limit of 5e7: raise tol or the bandwidth, or use another kernel");
    }

    Pieces pieces{3, {}, {}};
    std::vector<double> weights;
    std::size_t point_count = 0;
    for_each_cluster(points, radius * nominal_spacing, radius, [&](PointSpan cluster) {
        const double origin = cluster.front().position;
        const double spacing = get_spacing(cluster);
        weights.assign(static_cast<std::size_t>(count_nodes(cluster)), 0);
        for (const WeightedPoint& point : cluster) {
            lattice.add_point((point.position - origin) / spacing + radius, point.count, weights);
            if (++point_count % steps_per_checkpoint == 0) {
                execution.checkpoint();
            }
        }
        const auto get_node_position = [&](std::size_t k) {
            return origin + (static_cast<double>(k) - radius) * spacing;
        };
        append_cluster<3>(pieces, cluster, total_count, get_node_position(2), [&] {
            for (std::size_t k = 2; k + 2 < weights.size(); ++k) {
                append_piece(pieces, get_node_position(k + 1), make_spline_piece(&weights[k - 1]));
            }
        });
    });
    return pieces;
}

}  // namespace l1density::detail
