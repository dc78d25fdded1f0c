// Validation of declared bounds, their effect on rounded values, and the inferred lower bound.
#pragma once

#include "l1density/preprocess.hpp"

namespace l1density::detail {

/// Returns `bounds`, extended to values that exceed them only by the precision of their type.
/// Throws if a value lies farther outside.
Bounds enclose_values(Bounds bounds, const BinnedSample& bins);

/// A bound at a lattice point cuts that point's cell in half, which moves its rows inwards. Flags
/// the value as a point mass if that would bias the mean, as it does for small counts. If they are
/// evidently discrete, flags all values, unless the estimator `has_width`. In another
/// `direction` than nearest, flags the value only if its whole cell is beyond the bound.
void flag_values_on_bounds(Resolution& resolution, Bounds bounds, RoundingDirection direction,
                           bool has_width);

/// The lower bound of a sample with no negative value: the declared one, or else 0, or the lower
/// end of the rounding interval that contains 0.
double infer_lower_bound(const PreprocessedSample& sample, bool has_width);

}  // namespace l1density::detail
