#include "estimation/curve.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "distributions/piecewise.hpp"

namespace l1density::detail {
namespace {

/// A quadratic is positive on a cell if its end values are below 3 times its mean.
constexpr double max_end_ratio = 2.9;
/// A difference in log-height is a jump if it exceeds `jump_contrast` times the difference that the
/// adjacent slopes predict, plus `min_jump`.
constexpr double jump_contrast = 4;
constexpr double min_jump = 0.03;

/// Returns the edge heights of the spline that has the cell `means`, a continuous slope, and linear
/// outer pieces.
std::vector<double> solve_edge_heights(std::span<const double> widths,
                                       std::span<const double> means) {
    const std::size_t size = means.size();
    if (size == 1) {
        return {means[0], means[0]};
    }
    // Tridiagonal elimination: the stored heights[k] equals h[k] + factors[k] * h[k + 1], where h
    // is the solution.
    std::vector<double> heights = {2 * means[0]};
    std::vector<double> factors = {1};
    for (std::size_t edge = 1; edge < size; ++edge) {
        const double before = widths[edge] / (widths[edge - 1] + widths[edge]);
        const double after = widths[edge - 1] / (widths[edge - 1] + widths[edge]);
        const double pivot = 2 - before * factors.back();
        const double target = 3 * (before * means[edge - 1] + after * means[edge]);
        heights.push_back((target - before * heights.back()) / pivot);
        factors.push_back(after / pivot);
    }
    heights.push_back((2 * means.back() - heights.back()) / (1 - std::min(factors.back(), 0.999)));
    for (std::size_t edge = size; edge-- > 0;) {
        heights[edge] -= factors[edge] * heights[edge + 1];
    }
    return heights;
}

/// Returns the sign of `to - from`, or 0 if they differ only by rounding error, which must not
/// count as an extremum.
int compare_heights(double from, double to) {
    constexpr double tolerance_factor = 1 + 1e-6;
    return (to > from * tolerance_factor ? 1 : 0) - (from > to * tolerance_factor ? 1 : 0);
}

/// Clamps each edge height between the means of its two cells, except at the ends and at local
/// extrema of the means.
void clamp_edge_heights(std::span<double> heights, std::span<const double> means) {
    const std::size_t size = means.size();
    for (std::size_t edge = 0; edge <= size; ++edge) {
        const auto get_mean = [&](std::size_t k) {
            return means[std::clamp<std::size_t>(edge + k, 2, size + 1) - 2];
        };
        const auto [lower, higher] = std::minmax({get_mean(1), get_mean(2)});
        const int before = compare_heights(get_mean(0), get_mean(1));
        const int after = compare_heights(get_mean(2), get_mean(3));
        const bool is_end = edge == 0 || edge == size;
        const double max_height = max_end_ratio * lower;
        heights[edge] = std::clamp(
            heights[edge], is_end ? lower / 100 : (before < 0 && after > 0 ? lower / 2 : lower),
            is_end || (before > 0 && after < 0) ? max_height : std::min(higher, max_height));
    }
}

void append_smooth_segment(Pieces& pieces, std::span<const double> right_edges,
                           std::span<const double> widths, std::span<const double> means) {
    const std::size_t size = means.size();
    std::vector<double> heights = solve_edge_heights(widths, means);
    clamp_edge_heights(heights, means);
    for (std::size_t cell = 0; cell < size; ++cell) {
        const double mean = means[cell];
        const auto is_extremum = [&](double before, double after) {
            return compare_heights(before, mean) * compare_heights(mean, after) < 0;
        };
        double left = heights[cell] - mean;
        double right = heights[cell + 1] - mean;
        // A piece may have an interior maximum or minimum only if its mean is one among the means.
        const bool allows_extremum = cell > 0 && cell + 1 < size &&
                                     is_extremum(means[cell - 1], means[cell + 1]) &&
                                     (means[cell - 1] > mean) == (left + right > 0);
        if (!allows_extremum && !is_extremum(heights[cell], heights[cell + 1])) {
            // A piece is monotone only if neither end is over twice as far from the mean as the
            // other.
            const double max_deviation = 2 * std::min(std::abs(left), std::abs(right));
            left = std::clamp(left, -max_deviation, max_deviation);
            right = std::clamp(right, -max_deviation, max_deviation);
        }
        append_piece<2>(pieces, right_edges[cell],
                        {{mean + left, -4 * left - 2 * right, 3 * (left + right)}});
    }
}

}  // namespace

Pieces interpolate_masses(std::span<const double> edges, std::span<const double> masses) {
    const std::size_t size = masses.size();
    std::vector<double> widths(size);
    std::vector<double> means(size);
    std::vector<double> log_differences(size + 1);  // Indexed by edge.
    double previous = 0;
    for (std::size_t cell = 0; cell < size; ++cell) {
        widths[cell] = edges[cell + 1] - edges[cell];
        means[cell] = masses[cell] / widths[cell];
        const double log_height = std::log(std::max(means[cell], 1e-300));
        log_differences[cell] = cell > 0 ? std::abs(log_height - previous) : 0;
        previous = log_height;
    }
    const auto get_pair_width = [&](std::size_t edge) {
        return widths[edge - 1] + widths[std::min(edge, size - 1)];
    };
    const auto is_jump = [&](std::size_t edge) {
        const auto predict_difference = [&](std::size_t adjacent_edge) {
            return adjacent_edge > 0
                       ? log_differences[adjacent_edge] *
                             std::min(get_pair_width(edge) / get_pair_width(adjacent_edge), 4.0)
                       : 0;
        };
        return log_differences[edge] > jump_contrast * std::max(predict_difference(edge - 1),
                                                                predict_difference(edge + 1)) +
                                           min_jump;
    };

    Pieces pieces{2, {edges[0]}, {}};
    for (std::size_t begin = 0, end = 1; end <= size; ++end) {
        if (end == size || is_jump(end)) {
            const auto slice = [&](std::span<const double> values) {
                return values.subspan(begin, end - begin);
            };
            append_smooth_segment(pieces, slice(edges.subspan(1)), slice(widths), slice(means));
            begin = end;
        }
    }
    return pieces;
}

}  // namespace l1density::detail
