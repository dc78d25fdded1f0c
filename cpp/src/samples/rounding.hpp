// The intervals that rounded values stand for.
#pragma once

#include <span>

#include "l1density/preprocess.hpp"

namespace l1density::detail {

/// Sets both kinds of intervals from the lattice of `resolution.rounding`, or to the bins
/// themselves if there is none.
void assign_lattice_intervals(Resolution& resolution);

/// Whether the consecutive `counts` are unimodal within sampling noise, or few are far from the
/// geometric mean of their neighbours. The counts of exact prices vary more.
bool has_smooth_counts(std::span<const double> counts);

/// Whether the gaps between several tied values grow or shrink by one large factor.
bool is_geometric_sequence(const BinnedSample& bins);

/// Whether many repeated values that are no point masses have regular gaps, wider than the
/// lattice's.
bool has_varying_steps(const Resolution& resolution);

/// Extends the intervals of the values that are no point masses to their neighbours.
void assign_neighbour_intervals(Resolution& resolution);

/// Widens increasing, disjoint intervals to the midpoints between them, but not far into a gap that
/// is much wider than the adjacent gaps.
Intervals widen_to_midpoints(std::span<const double> lows, std::span<const double> highs);

}  // namespace l1density::detail
