#include "distances/grid_distance.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "l1density/detail/test_integrals.hpp"
#include "support/compensated_sum.hpp"
#include "support/dispatch.hpp"

namespace l1density::detail {
namespace {

/// Calls `visit(line, cross_section)` for each line of the union grid that intersects the support
/// of one of the first two `members`.
template <class Visit>
void for_each_line_run(std::span<const GridFunction* const> members, const Execution& execution,
                       const Visit& visit) {
    const UnionGrid union_grid(members);
    std::size_t max_edge_count = 0;
    LineRun line{{}, {}, union_grid.widths().data(), union_grid.widths().size()};
    for (std::size_t k = 0; k < members.size(); ++k) {
        line.bins[k] = union_grid.bins(k);
        max_edge_count = std::max(max_edge_count, members[k]->edges.back().size());
    }
    const std::vector<double> zeros(max_edge_count);
    std::size_t cells_since_checkpoint = 0;
    union_grid.for_each_line([&](std::span<const double* const> heights, double cross_section) {
        if (heights[0] != nullptr || heights[1] != nullptr) {
            std::ranges::replace_copy(heights, std::begin(line.heights), nullptr, zeros.data());
            visit(line, cross_section);
        }
        cells_since_checkpoint += line.cell_count;
        if (cells_since_checkpoint > 1'000'000) {
            cells_since_checkpoint = 0;
            execution.checkpoint();
        }
    });
}

}  // namespace

double integrate_difference(const GridFunction& f, const GridFunction& g, Metric metric,
                            const Execution& execution) {
    const auto kernel = get_integrand_kernels(metric).line;
    CompensatedSum sum;
    for_each_line_run(
        std::array{&f, &g}, execution,
        [&](const LineRun& line, double cross_section) { sum.add(kernel(line) * cross_section); });
    return sum.value();
}

Residual project_grid_function(const GridFunction& function, const Grid& grid, Metric metric,
                               std::span<double> row) {
    GridFunction projection(grid);
    const std::array members{&function, &std::as_const(projection)};
    const UnionGrid union_grid(members);
    union_grid.for_each_line([&](std::span<const double* const> heights, double cross_section) {
        if (heights[0] == nullptr || heights[1] == nullptr) {
            return;
        }
        const auto masses = projection.heights.begin() + (heights[1] - projection.heights.data());
        for (std::size_t cell = 0; cell < union_grid.widths().size(); ++cell) {
            if (const std::uint32_t bin = union_grid.bins(1)[cell];
                bin < projection.line_length()) {
                masses[bin] += heights[0][union_grid.bins(0)[cell]] * cross_section *
                               union_grid.widths()[cell];
            }
        }
    });
    const std::vector<double> volumes = projection.compute_volumes();
    for (std::size_t cell_index = 0; cell_index < row.size(); ++cell_index) {
        row[cell_index] = projection.heights[projection.get_storage_index(cell_index)];
        projection.heights[projection.get_storage_index(cell_index)] /= volumes[cell_index];
    }
    return finish_projection(row, metric, integrate_difference(function, projection, metric, {}),
                             [&](std::size_t cell_index) { return volumes[cell_index]; });
}

std::pair<double, double> compute_test_integrals(const HistogramND& f, const HistogramND& g,
                                                 const HistogramND& a, const HistogramND& b,
                                                 const Execution& execution) {
    const auto kernel = get_kernels().line_signs;
    CompensatedSum first;
    CompensatedSum second;
    for_each_line_run(std::array{&f.boxes(), &g.boxes(), &a.boxes(), &b.boxes()}, execution,
                      [&](const LineRun& line, double cross_section) {
                          const SignedSums sums = kernel(line);
                          first.add(sums.first * cross_section);
                          second.add(sums.second * cross_section);
                      });
    return {first.value(), second.value()};
}

}  // namespace l1density::detail
