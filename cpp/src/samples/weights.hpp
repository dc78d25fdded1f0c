// Normalization of importance weights, and smoothing of their sampling noise.
#pragma once

#include <span>
#include <vector>

#include "l1density/sample.hpp"

namespace l1density::detail {

/// Rounds to 30 bits. That is coarser than the noise of rescaled weights, which then cannot change
/// any bit of a fit.
inline double round_weight(double weight) {
    const double scaled = weight * (0x1p23 + 1);
    return scaled - (scaled - weight);
}

/// Scales the weights of `bins` so that they, and their squares, sum to the effective sample size.
void normalize_weights(BinnedSample& bins);

/// Whether a bin of several values has so much weight, or a weight so unlike that of its
/// neighbours, that it can contain a feature of the density. The weights must be normalized.
bool has_unresolved_weights(const BinnedSample& bins);

/// The weights of `bins`, with each row's weight in excess of one observation moved to the rows
/// around it. A row of weight 20 is one draw, but a fit would take it for a peak of 20
/// observations. The weighted mean is preserved.
std::vector<double> smooth_large_weights(const BinnedSample& bins);

}  // namespace l1density::detail
