// Detection of a rounding step that changes at thresholds, such as 1 below 50 and 5 above.
#pragma once

#include "l1density/preprocess.hpp"

namespace l1density::detail {

/// If ranges of `resolution.values` have a coarser step than the adjacent values, sets both kinds
/// of intervals and `resolution.rounding`, and returns true. The other values keep their intervals
/// of significant figures, or else get the cells of `finest_lattice`, if any.
bool assign_piecewise_intervals(Resolution& resolution, const Rounding& finest_lattice);

}  // namespace l1density::detail
