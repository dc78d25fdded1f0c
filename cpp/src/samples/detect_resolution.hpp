#pragma once

#include "l1density/preprocess.hpp"

namespace l1density::detail {

void check_resolution_options(const ResolutionOptions& options);

/// As the public overload, for bins whose representations are merged. If their kind is `adaptive`,
/// a bin can run from the minimum to the maximum of several distinct values.
Resolution detect_resolution(BinnedSample bins, const ResolutionOptions& options);

/// The same for the estimators. Since they distribute the coarse rows and need no coarse lattice,
/// mixed significant figures are `Irregularity::mixed_steps` too.
Resolution detect_resolution(BinnedSample bins, const ResolutionOptions& options,
                             RoundingDirection direction);

}  // namespace l1density::detail
