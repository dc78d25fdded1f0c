#include "distances/projection.hpp"

#include <algorithm>

#include "distributions/cell_integral.hpp"
#include "distributions/piecewise.hpp"

namespace l1density::detail {
namespace {

/// Calls `visit(polynomial, width)` for each piece clipped to [left, right]. `next_break` is the
/// index of the first break after `left`. Returns the index of the first break after `right`.
template <int Degree, class Visit>
std::size_t for_each_subpiece(const Pieces& pieces, std::size_t next_break, double left,
                              double right, const Visit& visit) {
    const std::span breaks(pieces.breaks);
    if (next_break < breaks.size() && breaks[next_break] <= right) {
        visit(restrict_to_cell<Degree>(pieces, next_break, left, breaks[next_break]),
              breaks[next_break] - left);
        for (++next_break; next_break < breaks.size() && breaks[next_break] <= right;
             ++next_break) {
            visit(get_piece_polynomial<Degree>(pieces, next_break - 1),
                  breaks[next_break] - breaks[next_break - 1]);
        }
        left = breaks[next_break - 1];
    }
    if (left < right) {
        visit(restrict_to_cell<Degree>(pieces, next_break, left, right), right - left);
    }
    return next_break;
}

/// Writes each cell's mass to `row`, and returns the integral of the residual.
template <bool IsSquared, int Degree>
double project_masses(const Pieces& pieces, std::span<const double> grid, std::span<double> row) {
    const std::span breaks(pieces.breaks);
    double integral = 0;
    const auto add_residual = [&](std::size_t next_break, double left, double right,
                                  double height) {
        return for_each_subpiece<Degree>(
            pieces, next_break, left, right, [&](auto polynomial, double width) {
                polynomial.c[0] -= height;
                integral += integrate_cell_with_roots<IsSquared>(polynomial, width);
            });
    };
    const auto find_upper_bound = [](std::span<const double> sorted_values, double x) {
        return static_cast<std::size_t>(std::ranges::upper_bound(sorted_values, x) -
                                        sorted_values.begin());
    };
    if (breaks.front() < grid.front()) {
        add_residual(1, breaks.front(), grid.front(), 0);
    }
    std::size_t cell = std::max<std::size_t>(find_upper_bound(grid, breaks.front()), 1) - 1;
    std::size_t next_break = find_upper_bound(breaks, grid[cell]);
    for (; cell < row.size() && next_break < breaks.size(); ++cell) {
        const double left = grid[cell];
        const double right = grid[cell + 1];
        double mass = 0;
        for_each_subpiece<Degree>(pieces, next_break, left, right,
                                  [&](const auto& polynomial, double width) {
                                      mass += compute_mean(polynomial) * width;
                                  });
        row[cell] = mass;
        next_break = add_residual(next_break, left, right, mass / (right - left));
    }
    if (grid.back() < breaks.back()) {
        add_residual(find_upper_bound(breaks, grid.back()), grid.back(), breaks.back(), 0);
    }
    return integral;
}

}  // namespace

Residual project_pieces(const Pieces& pieces, std::span<const double> grid, Metric metric,
                        std::span<double> row) {
    std::ranges::fill(row, 0);
    const bool is_squared = get_metric_traits(metric).is_euclidean();
    const double integral =
        pieces.size() == 0 ? 0 : dispatch_degree(pieces.degree, [&](auto degree) {
            return is_squared ? project_masses<true, degree>(pieces, grid, row)
                              : project_masses<false, degree>(pieces, grid, row);
        });
    return finish_projection(row, metric, integral,
                             [&](std::size_t cell) { return grid[cell + 1] - grid[cell]; });
}

}  // namespace l1density::detail
