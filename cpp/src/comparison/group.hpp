// One sample of a comparison, with its resolution.
#pragma once

#include <utility>
#include <vector>

#include "comparison/empirical_cdf.hpp"
#include "l1density/comparison.hpp"
#include "l1density/detail/rebinning.hpp"

namespace l1density::detail {

/// Identifies a rounding to significant figures. All fields are 0 for other kinds of rounding.
struct SignificantFigures {
    double digit_count = 0;
    double log_unit = 0;      ///< The fractional part of the steps' decimal logarithm, in 1e-4.
    double log_min_step = 0;  ///< If small values have fewer digits: the logarithm of their step.

    bool operator==(const SignificantFigures&) const = default;
};

/// All counts are divided by the copies that are certain: declared, or the same for every row.
struct Group {
    SplitCdf cdf;
    /// The rounding intervals. Empty if all values are exact.
    IntervalCounts intervals;
    /// The lattice whose cells are the `intervals`, if there is one.
    Rounding lattice;
    /// The lattice whose cells are the widest `intervals`, if they cover the sample: `lattice`, or
    /// the coarsest of mixed steps.
    Rounding coarse_lattice;
    SignificantFigures significant_figures;
    /// The detected or declared step, or else the width of the interval at the median.
    double typical_step = 0;
    /// Whether the counts around 0 are consistent with truncation toward zero.
    bool may_be_truncated = false;
    /// The mean number of other observations in an observation's rounding interval.
    double mean_tie_count = 0;
    /// The number of observations that differ from the most frequent value.
    double non_modal_count = 0;

    /// The copies that remain in the counts, unless the repeated values are those of a discrete
    /// distribution.
    double uncertain_copies = 1;
    /// A subsample of the repeated values, with their counts.
    std::vector<std::pair<double, double>> repeated_values;

    bool is_float32 = false;  ///< Whether the values were evidently stored as float32.
    double max_magnitude = 0;
    double typical_gap = 0;  ///< Between adjacent distinct values. Infinite if there is only one.

    ResolutionSummary summary;
};

/// Validates `sample`, and detects its resolution.
Group make_group(const SortedSample& sample, const ResolutionOptions& options,
                 bool needs_integer_counts);

/// Returns the rounded `group` with the intervals that its values have under `direction`.
Group apply_direction(Group group, RoundingDirection direction);

/// Returns the group's rounding intervals, which have a width of 0 if the group is exact.
IntervalCounts list_intervals(const Group& group);

SplitCdf make_split_cdf(const IntervalCounts& intervals, double interpolation_error);

}  // namespace l1density::detail
