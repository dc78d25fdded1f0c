#pragma once

#include <span>

#include "estimation/grid.hpp"

namespace l1density::detail {

/// Adds tails beyond the data to `masses`, so that the density is positive near the sample. The
/// masses sum to 1 before and after.
void add_tails(const CellGrid& grid, std::span<double> masses);

}  // namespace l1density::detail
