#include "estimation/tails.hpp"

#include <algorithm>
#include <cmath>

#include "l1density/estimate.hpp"
#include "support/compensated_sum.hpp"

namespace l1density::detail {
namespace {

/// A truncation is significant if the extrapolated density has this many observations beyond it.
constexpr double min_truncated_count = 20;
/// Scales that expand the ends can raise the density there by this factor, as an artifact.
constexpr double max_artifact_ratio = 1.4;

/// Replaces the discontinuity at one end of the data by a decaying tail, if the blend is already
/// decreasing there. Some candidates end at the extreme observation, which is then more likely a
/// sampling effect than a boundary of the support.
void smooth_truncation(const CellGrid& grid, bool is_low, std::span<double> masses) {
    const std::size_t outer_cell_count = is_low ? grid.first : grid.size() - grid.last;
    const auto get_inner_cell = [&](std::size_t k) {
        return is_low ? grid.first + k : grid.last - 1 - k;
    };
    const auto get_outer_cell = [&](std::size_t k) {
        return is_low ? grid.first - 1 - k : grid.last + k;
    };
    const auto get_height = [&](std::size_t cell) { return masses[cell] / grid.get_width(cell); };
    const auto get_distance = [&](std::size_t a, std::size_t b) {
        return std::abs((grid.edges[a] - grid.edges[b]) + (grid.edges[a + 1] - grid.edges[b + 1])) /
               2;
    };
    const auto count_end_cells = [&](double count) {
        std::size_t k = 0;
        for (double cumulative_count = 0; k + 1 < grid.last - grid.first; ++k) {
            if (cumulative_count += masses[get_inner_cell(k)] * grid.total;
                cumulative_count >= count) {
                break;
            }
        }
        return k;
    };
    // The decay is estimated from the 12 outermost observations.
    const std::size_t window_end = count_end_cells(12);
    std::size_t min_index = 0;
    for (std::size_t k = 1; k <= window_end; ++k) {
        min_index = get_height(get_inner_cell(k)) < 0.9999 * get_height(get_inner_cell(min_index))
                        ? k
                        : min_index;
    }
    const double end_height = get_height(get_inner_cell(min_index));
    if (outer_cell_count == 0 || min_index == window_end || !(end_height > 0)) {
        return;
    }
    for (std::size_t k = 0; k < min_index; ++k) {
        // An increase is not an artifact if it is large, or if the density decreases again before
        // the end.
        if (get_height(get_inner_cell(k)) > max_artifact_ratio * end_height ||
            get_height(get_inner_cell(k)) > 1.1 * get_height(get_inner_cell(0))) {
            return;
        }
    }
    const auto estimate_decay_length = [&](std::size_t k) {
        const double log_ratio = std::log(get_height(get_inner_cell(k)) / end_height);
        return get_distance(get_inner_cell(min_index), get_inner_cell(k)) /
               std::max(log_ratio, 1e-3);
    };
    const double spacing =
        1 / (end_height * grid.total);  // The expected spacing of observations at the end.
    if (estimate_decay_length(window_end) > min_truncated_count * spacing) {
        return;
    }
    for (std::size_t k = 0; k < min_index; ++k) {
        masses[get_inner_cell(k)] = end_height * grid.get_width(get_inner_cell(k));
    }
    // The added tail has the mass of at most about one observation.
    const double length = std::min(
        {estimate_decay_length(window_end), estimate_decay_length(min_index + 1), 2.5 * spacing});
    const auto get_decay_factor = [&](std::size_t k) {
        const double scaled_distance = get_distance(get_inner_cell(0), get_outer_cell(k)) / length;
        return std::exp(-scaled_distance * (1 + scaled_distance));
    };
    const double height_deficit = std::max(
        end_height - get_height(get_outer_cell(0)) / std::max(get_decay_factor(0), 1e-9), 0.0);
    for (std::size_t k = 0; k < outer_cell_count; ++k) {
        masses[get_outer_cell(k)] +=
            height_deficit * get_decay_factor(k) * grid.get_width(get_outer_cell(k));
    }
}

/// Adds a small positive mass to every cell. Outside the data the density decays as the inverse
/// fourth power, so the variance is nearly unchanged.
void add_background(const CellGrid& grid, double mass, std::span<double> masses) {
    for (std::size_t cell = grid.first; cell < grid.last; ++cell) {
        masses[cell] += mass / 1000 * (grid.get_width(cell) / grid.get_extent());
    }
    const double median = grid.get_quantile(0.5);
    for (std::size_t cell = 0; cell < grid.size(); ++cell) {
        if (cell < grid.first || cell >= grid.last) {
            const double end = grid.edges[cell < grid.first ? grid.first : grid.last];
            const double unit = std::abs(end - median) / 4;
            const auto get_tail_fraction = [&](double x) {
                return std::pow(unit / (unit + std::abs(x - end)), 3);
            };
            masses[cell] += unit > 0 ? mass * std::abs(get_tail_fraction(grid.edges[cell]) -
                                                       get_tail_fraction(grid.edges[cell + 1]))
                                     : 0;
        }
    }
}

}  // namespace

void add_tails(const CellGrid& grid, std::span<double> masses) {
    smooth_truncation(grid, true, masses);
    smooth_truncation(grid, false, masses);
    add_background(grid, min_tail_count / std::max(grid.total, 1.0), masses);
    const double total = sum_values(masses);
    for (double& mass : masses) {
        mass /= total;
    }
}

}  // namespace l1density::detail
