// A fast path of `detect_resolution` for the most common kind of rounded sample.
#pragma once

#include "l1density/preprocess.hpp"

namespace l1density::detail {

/// As `has_ties`, but false if the values are stored as float32, and have only the few ties that
/// its precision causes by chance.
bool has_significant_ties(const SortedSample& sample);

/// As `detect_resolution`, but skips the search if all values lie on one lattice and, apart from up
/// to two point masses, have no more ties than a smooth density gives there. Coarser steps and
/// repeats add ties, so what it overlooks is within the sampling noise. The lattice is
/// `default_lattice`, or the multiples of the smallest gap if that is wider.
Resolution screen_and_detect_resolution(const SortedSample& sample,
                                        const ResolutionOptions& options,
                                        const Rounding& default_lattice = {});

}  // namespace l1density::detail
