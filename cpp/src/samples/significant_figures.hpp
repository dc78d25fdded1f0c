// Detection of rounding to a number of significant figures, in any unit.
#pragma once

#include <optional>

#include "l1density/preprocess.hpp"
#include "samples/mixed_steps.hpp"

namespace l1density::detail {

/// If the step of `resolution.values` grows tenfold with each decade, or doubles with each power of
/// 2 as in float16, sets both kinds of intervals. It then returns the rows that have fewer decimal
/// digits than the others, which may be none.
std::optional<MixedSteps> assign_significant_figure_intervals(Resolution& resolution,
                                                              RoundingDirection direction);

/// Values such as 8, 9 and 10 can have one significant figure although no larger value shows it.
/// If the last value is such a power of ten and is too frequent, extends its widest interval.
void widen_final_power_of_ten(Resolution& resolution);

}  // namespace l1density::detail
