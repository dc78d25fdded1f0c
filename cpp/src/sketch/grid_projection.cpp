#include "sketch/grid_projection.hpp"

#include <cmath>
#include <string>
#include <utility>

#include "l1density/memory.hpp"
#include "support/validation.hpp"

namespace l1density::detail {
namespace {

/// The largest L1 projection error outside the grid. Two such errors span half of the range of L1.
constexpr double max_outer_error = 0.5;
constexpr std::size_t max_outer_cells = std::size_t{1} << 24U;

/// Returns advice that names the range that the grid must cover.
std::string format_remedy(std::span<const std::vector<double>> edges) {
    std::string remedy = "pass a grid that covers ";
    for (const std::vector<double>& axis : edges) {
        remedy += &axis == edges.data() ? "[" : " x [";
        remedy += format_value(axis.front()) + ", " + format_value(axis.back()) + "]";
    }
    return remedy + ", or sketch all distributions in one call without grid";
}

double round_for_message(double value) { return std::round(value * 1000) / 1000; }

}  // namespace

GridProjector::GridProjector(const Grid& grid, Metric metric, GetEdges get_edges,
                             ProjectOntoEdges project_onto_edges)
    : grid_(grid),
      extended_grid_(grid),
      metric_(metric),
      get_edges_(std::move(get_edges)),
      project_onto_edges_(std::move(project_onto_edges)) {}

std::size_t GridProjector::count_window_cells(std::size_t index,
                                              std::size_t inner_cell_count) const {
    constexpr double bytes_per_cell = 96;
    const double cell_count =
        ExtendedGrid::count_cells(extended_grid_.find_window(get_edges_(index)));
    if (cell_count > static_cast<double>(inner_cell_count + max_outer_cells)) {
        throw_invalid_argument("distribution ", index, " covers more than ", max_outer_cells,
                               " cells outside grid: ", format_remedy(get_edges_(index)));
    }
    check_memory(bytes_per_cell * cell_count, "extending grid", "pass a wider, coarser grid");
    return static_cast<std::size_t>(cell_count);
}

GridProjector::Result GridProjector::project_distribution(std::size_t index,
                                                          std::span<double> inner_row) const {
    const ExtendedGrid::Window window = extended_grid_.find_window(get_edges_(index));
    if (window.empty()) {
        return {project_onto_edges_(index, grid_, metric_, inner_row), {}};
    }
    const Grid edges = extended_grid_.compute_edges(window);
    std::vector<double> weights(static_cast<std::size_t>(ExtendedGrid::count_cells(window)));
    const auto project_window = [&](Metric metric) {
        const Residual residual = project_onto_edges_(index, edges, metric, weights);
        return Result{residual, extended_grid_.split_weights(
                                    window, weights, static_cast<std::uint32_t>(index), inner_row)};
    };

    // The check is in L1 for every metric, where the weights are masses.
    Result result = project_window(Metric::l1);
    double outer_mass = 0;
    for (const KeyedWeight& entry : result.outer_entries) {
        outer_mass += entry.weight;
    }
    if (2 * outer_mass > max_outer_error) {
        std::vector<double> unused_row(inner_row.size());
        const double inner_error =
            project_onto_edges_(index, grid_, Metric::l1, unused_row).distance - outer_mass;
        if (const double error = result.residual.distance - inner_error; error > max_outer_error) {
            throw_invalid_argument(
                "distribution ", index, " has mass ", round_for_message(outer_mass),
                " outside grid, where its L1 projection error of ", round_for_message(error),
                " exceeds ", max_outer_error, ": ", format_remedy(get_edges_(index)));
        }
    }
    return get_metric_traits(metric_).is_euclidean() ? project_window(metric_) : std::move(result);
}

}  // namespace l1density::detail
