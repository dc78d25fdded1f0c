// Detection of replicates: several measurements of each draw, which differ by small errors.
#pragma once

#include "l1density/sample.hpp"

namespace l1density::detail {

/// Returns the typical number of rows that measure one draw, or 1 if there are no replicates.
///
/// Replicates and the modes of a multimodal density both form isolated runs of values. Replicates
/// differ in two ways: their runs are at random positions, and are small or of equal size, whereas
/// independent draws from many modes have Poisson counts. `bins` must hold single values. The time
/// is bounded, since only the ends and the centre of a large sample are examined.
/// `are_ties_independent` means that rounding, and not repetition, causes the ties.
double estimate_replicate_count(const BinnedSample& bins, bool are_ties_independent);

}  // namespace l1density::detail
