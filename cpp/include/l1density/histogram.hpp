#pragma once

#include <span>
#include <vector>

#include "l1density/density.hpp"
#include "l1density/execution.hpp"

namespace l1density {

/// Returns one histogram of the sorted `sample` for each element of `widths`, with edges at origin
/// + k * width. The last bin is closed.
///
/// Each run of empty bins is one piece, so there are fewer than 2n pieces for any range. A bin that
/// is below the floating-point resolution at its position is widened to that resolution.
std::vector<Density> fit_regular_histograms(std::span<const double> sample, double origin,
                                            std::span<const double> widths,
                                            const Execution& execution = {});

/// As above, with a positive count or weight for each value. Empty `counts` means 1 for each.
std::vector<Density> fit_regular_histograms(std::span<const double> sample,
                                            std::span<const double> counts, double origin,
                                            std::span<const double> widths,
                                            const Execution& execution = {});

}  // namespace l1density
