// Changes of variable under which a density may be simpler than on the original scale.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "estimation/grid.hpp"

namespace l1density::detail {

enum class Scale : std::uint8_t {
    raw,  ///< The identity. It applies to every grid, but only the histogram can use it.
    linear,
    log,      ///< For one long tail.
    root,     ///< For one gamma-like tail.
    asinh,    ///< For two long tails.
    logit,    ///< For power laws at both ends of an interval.
    arcsine,  ///< For steep ends without a pole.
    pole,     ///< For a power law around the point of highest density.
};

/// Returns the suffix of a candidate's description, such as " on a log scale". It may be empty.
std::string_view describe_scale(Scale scale);

/// The inner cells and the nearby outer cells of a grid, transformed to a scale. Unless the scale
/// is `raw`, the coordinates are standardized to mean 0 and variance 1.
struct ScaledGrid {
    std::size_t offset = 0;  ///< The index of the first cell in the original grid.
    std::size_t first = 0;   ///< The range of the inner cells, as in `CellGrid`.
    std::size_t last = 0;
    std::vector<double> centres;
    std::vector<double> widths;
    std::vector<double> counts;
    double total = 0;

    [[nodiscard]] std::size_t size() const { return counts.size(); }
};

/// Returns `grid` transformed to `scale`, or nullopt if the scale is unsuitable for the data.
std::optional<ScaledGrid> transform_grid(const CellGrid& grid, Scale scale);

}  // namespace l1density::detail
