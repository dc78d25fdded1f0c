// Redistribution of the counts of rounding intervals to a coarser partition.
#pragma once

#include <vector>

namespace l1density::detail {

/// In widths of an interval: two edges this close are the same edge.
inline constexpr double edge_tolerance = 1e-3;

/// `count` observations that were recorded as `value`. An exact value has `lower == upper`.
struct IntervalCount {
    double value;
    double lower;
    double upper;
    double count;
    bool is_point_mass;

    [[nodiscard]] double get_width() const { return upper - lower; }
};

/// Sorted by value. The intervals can overlap.
using IntervalCounts = std::vector<IntervalCount>;

/// Disjoint, increasing cells with counts of 0. There can be gaps between them.
using Partition = std::vector<IntervalCount>;

/// Returns the cells of the lattice `origin + k * step` that intersect one of `intervals`.
Partition make_lattice_partition(const IntervalCounts& intervals, double origin, double step);

/// Returns the partition that has, at each position, the widest interval of either sample. Between
/// intervals of equal width, that of `preferred` is kept. `other` may be empty.
Partition make_coarsest_partition(const IntervalCounts& preferred, const IntervalCounts& other);

struct RebinnedCounts {
    /// The non-empty cells, and the exact values that lie in no cell.
    IntervalCounts intervals;
    /// An estimate of the total count that interpolation assigned to the wrong cell.
    double interpolation_error = 0;
};

/// Counts `intervals` in `cells`. An interval that crosses an edge is divided by interpolation, and
/// an exact value on an edge is halved. A cell that contains a point mass becomes one.
RebinnedCounts rebin_intervals(const IntervalCounts& intervals, Partition cells);

}  // namespace l1density::detail
