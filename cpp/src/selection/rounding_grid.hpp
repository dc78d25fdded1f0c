// The points and cells of a `RoundingGrid`.
#pragma once

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <limits>
#include <optional>
#include <span>

#include "l1density/resolved_sample.hpp"
#include "samples/directed_rounding.hpp"

namespace l1density::detail {

/// The half-open interval [low, high).
struct Cell {
    double low;
    double high;
};

inline double get_next_double(double x) {
    return std::nextafter(x, std::numeric_limits<double>::infinity());
}

/// Returns the one of the increasing, disjoint `cells` that contains x, if there is one.
inline std::optional<Cell> find_containing_cell(double x, std::span<const Cell> cells) {
    const auto cell = std::ranges::upper_bound(cells, x, {}, &Cell::high);
    return cell != cells.end() && cell->low <= x ? std::optional(*cell) : std::nullopt;
}

inline bool needs_cell_tests(const RoundingGrid& grid) { return grid.step > 0 && !grid.is_aligned; }

/// Whether the two grids give the same tests.
inline bool is_same_partition(const RoundingGrid& first, const RoundingGrid& second) {
    return first == second || (!needs_cell_tests(first) && !needs_cell_tests(second));
}

inline RoundingGrid replace_direction(RoundingGrid grid, RoundingDirection direction) {
    grid.direction = direction;
    return grid;
}

/// Returns the distance from a lattice point down to the lower edge of its cell, in steps.
inline double get_lower_offset(RoundingDirection direction) {
    if (direction == RoundingDirection::nearest) {
        return 0.5;
    }
    return direction == RoundingDirection::down ? 0 : 1;
}

/// Returns the index of the lattice point that is nearest to x.
inline double find_nearest_point(double x, const RoundingGrid& grid) {
    return std::floor((x - grid.origin) / grid.step + 0.5);
}

/// Returns the lower edge of the cell of lattice point `index`.
inline double get_lower_edge(double index, const RoundingGrid& grid) {
    const double edge = grid.origin + (index - get_lower_offset(grid.direction)) * grid.step;
    if (grid.direction == RoundingDirection::nearest) {
        return edge;
    }
    // This edge is a lattice point. An atom there rounds to itself, despite floating-point noise.
    const double noise =
        edge == std::floor(edge) ? 0 : std::min(8 * DBL_EPSILON * std::abs(edge), 1e-6 * grid.step);
    return grid.direction == RoundingDirection::down ? edge - noise : get_next_double(edge + noise);
}

/// As `find_cell`, for a grid whose cells have equal widths.
inline Cell find_regular_cell(double x, const RoundingGrid& grid) {
    if (grid.step > 0) {
        double index = std::floor((x - grid.origin) / grid.step + get_lower_offset(grid.direction));
        index += (x >= get_lower_edge(index + 1, grid) ? 1 : 0) -
                 (x < get_lower_edge(index, grid) ? 1 : 0);
        const Cell cell{get_lower_edge(index, grid), get_lower_edge(index + 1, grid)};
        if (cell.low <= x && x < cell.high) {
            return cell;
        }
        // At this magnitude, the spacing of doubles exceeds the step.
    }
    return {x, get_next_double(x)};
}

/// Returns the cell of `grid` that contains x. With a step of 0, it contains only x.
inline Cell find_cell(double x, const RoundingGrid& grid) {
    if (grid.direction != RoundingDirection::toward_zero || grid.step == 0) {
        return find_regular_cell(x, grid);
    }
    const RoundingGrid up = replace_direction(grid, RoundingDirection::up);
    const RoundingGrid down = replace_direction(grid, RoundingDirection::down);
    const double zero_index = find_nearest_point(0, grid);
    const Cell zero_cell{get_lower_edge(zero_index, up), get_lower_edge(zero_index + 1, down)};
    if (zero_cell.low <= x && x < zero_cell.high) {
        return zero_cell;
    }
    return find_regular_cell(x, x < 0 ? up : down);
}

/// Returns the cell of the lattice point that is nearest to the recorded `value`.
inline Cell find_recorded_cell(double value, const RoundingGrid& grid) {
    if (grid.direction == RoundingDirection::nearest) {
        return find_cell(value, grid);
    }
    return find_cell(value + get_edge_shifts(grid.direction, value, grid.step).lower * grid.step,
                     grid);
}

}  // namespace l1density::detail
