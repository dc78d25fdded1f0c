#include "l1density/histogram_nd.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "distributions/rectilinear_grid.hpp"
#include "support/compensated_sum.hpp"
#include "support/validation.hpp"

namespace l1density {

using namespace detail;

namespace {

/// Checks that the bin volumes keep the heights and their squares finite in every partial sum.
void check_volumes(const Grid& edges) {
    constexpr double volume_limit = 1e120;
    double min_volume = 1;
    double max_volume = 1;
    for (const auto& axis_edges : edges) {
        std::vector<double> widths(axis_edges.size() - 1);
        std::transform(axis_edges.begin() + 1, axis_edges.end(), axis_edges.begin(), widths.begin(),
                       std::minus{});
        min_volume *= std::ranges::min(widths);
        max_volume *= std::ranges::max(widths);
        if (min_volume < 1 / volume_limit || max_volume > volume_limit) {
            throw_invalid_argument(
                "the volume of each bin must be from 1e-120 to 1e120, also over its first axes "
                "alone, but one is ",
                max_volume > volume_limit ? max_volume : min_volume);
        }
    }
}

}  // namespace

HistogramND::HistogramND(Grid edges, std::span<const double> counts, bool are_heights) {
    check_length("counts", counts.size(), check_grid("edges", edges), "one for each bin");
    check_volumes(edges);
    const double scale = check_and_get_mass_scale("counts", counts);
    auto boxes = std::make_shared<GridFunction>(std::move(edges));
    const std::vector<double> volumes = boxes->compute_volumes();
    CompensatedSum total;
    for (std::size_t box = 0; box < counts.size(); ++box) {
        total.add(counts[box] / scale * (are_heights ? volumes[box] : 1));
    }
    // Normalized heights are left unchanged, so that a pickled copy equals the original.
    const bool is_normalized =
        are_heights && std::abs(total.value() * scale - 1) <= 16 * DBL_EPSILON;
    const double divisor = is_normalized ? 1 / scale : total.value();
    for (std::size_t box = 0; box < counts.size(); ++box) {
        boxes->heights[boxes->get_storage_index(box)] =
            counts[box] / scale / divisor / (are_heights ? 1 : volumes[box]);
    }
    boxes_ = std::move(boxes);
}

const Grid& HistogramND::edges() const { return boxes_->edges; }

std::vector<double> HistogramND::masses() const {
    std::vector<double> masses = heights();
    std::ranges::transform(masses, boxes_->compute_volumes(), masses.begin(), std::multiplies{});
    return masses;
}

std::vector<double> HistogramND::heights() const {
    const auto length = static_cast<std::ptrdiff_t>(boxes_->line_length());
    std::vector<double> heights;
    for (auto line = boxes_->heights.begin(); line != boxes_->heights.end(); line += length + 1) {
        heights.insert(heights.end(), line, line + length);
    }
    return heights;
}

}  // namespace l1density
