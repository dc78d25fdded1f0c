// Restriction of a density to a given support. Both functions renormalize and discard atoms.
#pragma once

#include <span>

#include "l1density/density.hpp"
#include "l1density/tally.hpp"

namespace l1density {

/// Returns `density` truncated to `intervals`, which must be increasing and disjoint.
Density truncate_density(const Density& density, std::span<const Bounds> intervals);

/// Returns `density` with the mass beyond each bound reflected once about that bound.
Density reflect_density(const Density& density, Bounds bounds);

}  // namespace l1density
