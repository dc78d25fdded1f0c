#include "distributions/rectilinear_grid.hpp"

#include <algorithm>
#include <utility>

#include "support/parallel.hpp"
#include "support/validation.hpp"

namespace l1density::detail {
namespace {

void check_cell_count(std::string_view description, double cell_count) {
    if (cell_count > static_cast<double>(HistogramND::max_union_cells)) {
        throw_invalid_argument(description, " may have at most ", HistogramND::max_union_cells,
                               " cells, but has ", cell_count,
                               ": use fewer bins, or the same edges for all");
    }
}

/// Returns the number of stored heights in the subgrid formed by `axis` and all later axes.
std::size_t compute_stride(const Grid& edges, std::size_t axis) {
    std::size_t stride = edges.back().size();
    for (; axis + 1 < edges.size(); ++axis) {
        stride *= edges[axis].size() - 1;
    }
    return stride;
}

}  // namespace

GridFunction::GridFunction(Grid grid) : edges(std::move(grid)), heights(compute_stride(edges, 0)) {}

std::vector<double> GridFunction::compute_volumes() const {
    std::vector<double> volumes{1};
    for (const auto& axis_edges : edges) {
        std::vector<double> refined;
        refined.reserve(volumes.size() * (axis_edges.size() - 1));
        for (const double volume : volumes) {
            for (std::size_t bin = 0; bin + 1 < axis_edges.size(); ++bin) {
                refined.push_back(volume * (axis_edges[bin + 1] - axis_edges[bin]));
            }
        }
        volumes = std::move(refined);
    }
    return volumes;
}

std::size_t check_grid(std::string_view name, const Grid& grid) {
    if (grid.empty()) {
        throw_invalid_argument(name, " must have at least one axis");
    }
    double cell_count = 1;
    for (std::size_t axis = 0; axis < grid.size(); ++axis) {
        check_breaks(std::string(name) + "[" + format_value(axis) + "]", grid[axis]);
        cell_count *= static_cast<double>(grid[axis].size() - 1);
    }
    check_cell_count("a grid", cell_count);
    return static_cast<std::size_t>(cell_count);
}

UnionGrid::UnionGrid(std::span<const GridFunction* const> members)
    : members_(members), axes_(members.front()->edges.size()) {
    Grid merged(axes_.size());
    for (const GridFunction* member : members) {
        if (member->edges.size() != axes_.size()) {
            throw_invalid_argument(
                "histograms and grids must have the same number of dimensions, but have ",
                axes_.size(), " and ", member->edges.size());
        }
        for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
            merged[axis].insert(merged[axis].end(), member->edges[axis].begin(),
                                member->edges[axis].end());
        }
    }
    double cell_count = 1;
    for (auto& edges : merged) {
        std::ranges::sort(edges);
        edges.erase(std::ranges::unique(edges).begin(), edges.end());
        cell_count *= static_cast<double>(edges.size() - 1);
    }
    check_cell_count("the union of the grids", cell_count);

    for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
        const std::vector<double>& edges = merged[axis];
        const std::size_t count = edges.size() - 1;
        auto& [widths, bins] = axes_[axis];
        widths.resize(axis + 1 == axes_.size() ? round_up(count, 8) : count);
        std::transform(edges.begin() + 1, edges.end(), edges.begin(), widths.begin(), std::minus{});
        for (const GridFunction* member : members) {
            const std::vector<double>& member_edges = member->edges[axis];
            const auto bin_count = static_cast<std::uint32_t>(member_edges.size() - 1);
            std::uint32_t edge_rank = 0;
            for (std::size_t cell = 0; cell < widths.size(); ++cell) {
                edge_rank +=
                    cell < count && edge_rank <= bin_count && member_edges[edge_rank] == edges[cell]
                        ? 1
                        : 0;
                bins.push_back(edge_rank == 0 || cell >= count ? bin_count : edge_rank - 1);
            }
        }
    }
}

void UnionGrid::for_each_line(const Visit& visit) const {
    std::vector<const double*> heights(members_.size());
    std::ranges::transform(members_, heights.begin(),
                           [](const GridFunction* member) { return member->heights.data(); });
    visit_axis(0, heights, 1, visit);
}

void UnionGrid::visit_axis(std::size_t axis, std::span<const double* const> heights,
                           double cross_section, const Visit& visit) const {
    if (axis + 1 == axes_.size()) {
        visit(heights, cross_section);
        return;
    }
    const auto& [widths, bins] = axes_[axis];
    std::vector<const double*> subgrid_heights(heights.size());
    for (std::size_t cell = 0; cell < widths.size(); ++cell) {
        for (std::size_t k = 0; k < heights.size(); ++k) {
            const Grid& edges = members_[k]->edges;
            const std::size_t bin = bins[k * widths.size() + cell];
            const bool is_inside = heights[k] != nullptr && bin + 1 < edges[axis].size();
            subgrid_heights[k] =
                is_inside ? heights[k] + bin * compute_stride(edges, axis + 1) : nullptr;
        }
        visit_axis(axis + 1, subgrid_heights, cross_section * widths[cell], visit);
    }
}

}  // namespace l1density::detail
