#pragma once

#include <span>

#include "l1density/pieces.hpp"

namespace l1density::detail {

/// Returns a piecewise quadratic that integrates to `masses` on the cells. It is non-negative, is
/// smooth except at jumps of the cells' mean heights, and has no local extremum that those heights
/// lack.
Pieces interpolate_masses(std::span<const double> edges, std::span<const double> masses);

}  // namespace l1density::detail
