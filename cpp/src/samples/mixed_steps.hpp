// Detection of samples in which some rows were rounded to a coarser step than the others.
#pragma once

#include <vector>

#include "l1density/preprocess.hpp"

namespace l1density::detail {

/// Both vectors are empty if no coarser step was detected.
struct MixedSteps {
    /// For each bin: the coarser step to which some of its rows were rounded, or 0.
    std::vector<double> steps;
    /// For each bin: the number of those rows. Empty unless they are a constant fraction of the
    /// rows in every coarse interval.
    std::vector<double> coarse_counts;
};

/// `lattice` is the rounding of the other rows, which may be exact.
MixedSteps detect_mixed_steps(const BinnedSample& bins, const Rounding& lattice,
                              RoundingDirection direction);

/// Lowers a coarse count that is far above the adjacent ones, so that it remains a point mass.
void exclude_point_masses(MixedSteps& mixed);

/// Distributes each value's coarsely rounded rows over the other rows in its interval, as weights.
/// A value that had only such rows is left with a count of 0.
void distribute_coarse_rows(Resolution& resolution);

}  // namespace l1density::detail
