// Detection of the values that are more frequent than rounding and repeats explain.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "l1density/preprocess.hpp"

namespace l1density::detail {

/// A tie is unexplained if its count is over this many times the expected count.
inline constexpr double min_excess_ratio = 4;

/// For each tied value, the count that the adjacent rounding intervals, or their trend, predict.
/// `counts` replaces `resolution.values.counts`.
std::vector<double> compute_expected_counts(const Resolution& resolution,
                                            std::span<const double> counts);

/// Flags the values that neither `expected_counts` nor the ties of other values explain.
std::vector<std::uint8_t> find_outlying_ties(const Resolution& resolution,
                                             std::span<const double> counts,
                                             std::span<const double> expected_counts);

/// Whether the values that are not yet point masses are the whole support, as with the lengths of
/// air routes. Unless `copies` is known, counts that a Markov chain could produce do not qualify.
bool is_discrete(const Resolution& resolution, std::span<const double> counts,
                 std::optional<double> copies);

/// Flags the elements of the increasing `values` that equal one of `targets`, in any
/// representation.
std::vector<std::uint8_t> match_values(std::span<const double> values,
                                       std::span<const double> targets);

/// Whether so many values are frequent that the wider bins probably contain ties too.
bool has_many_ties(const BinnedSample& bins);

}  // namespace l1density::detail
