#pragma once

#include "l1density/selection.hpp"

namespace l1density::detail {

/// Runs the modified minimum distance rule with only the tests that determine its result.
Choice select_lazily(const Contest& contest, const Execution& execution);

}  // namespace l1density::detail
