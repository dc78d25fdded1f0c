// Rounding down, up and toward zero, whose intervals are not centred on the recorded values.
#pragma once

#include <cmath>
#include <span>

#include "l1density/preprocess.hpp"

namespace l1density::detail {

/// In steps: the positions of an interval's edges relative to those under rounding to nearest.
struct EdgeShifts {
    double lower;
    double upper;
};

/// `step` is that of the lattice of `value`, or 0. Truncation toward zero maps two cells to 0.
inline EdgeShifts get_edge_shifts(RoundingDirection direction, double value, double step) {
    if (direction == RoundingDirection::toward_zero) {
        return {value > step / 2 ? 0.5 : -0.5, value < -step / 2 ? -0.5 : 0.5};
    }
    const double shift = direction == RoundingDirection::down ? 0.5 : -0.5;
    return direction == RoundingDirection::nearest ? EdgeShifts{0, 0} : EdgeShifts{shift, shift};
}

/// Whether the increasing `values` on `lattice` can result from truncation toward zero, and that
/// differs from rounding down, up and to nearest by more than a certificate's slack absorbs.
///
/// Truncation is excluded if 0 is significantly too rare to stand for two cells of a density that
/// is log-concave around it. `copies` of the `counts` are one observation.
bool may_be_truncated(std::span<const double> values, std::span<const double> counts,
                      const Rounding& lattice, double copies);

/// Replaces `resolution.nearest` by the intervals of `direction`, for irregular rounding. With
/// mixed steps, the shift by the finer step remains for `shift_lattice`.
void assign_directed_intervals(Resolution& resolution, RoundingDirection direction);

/// Moves the continuous values of `sample` and its lattice to the centres of the cells of
/// `sample.direction`. A value whose cell is beyond `bounds` joins the cell within them.
void shift_lattice(PreprocessedSample& sample, Bounds bounds);

}  // namespace l1density::detail
