// Estimation of the rows per independent observation, as after resampling, a Markov chain or a
// join.
#pragma once

#include <cstdint>
#include <span>

#include "l1density/preprocess.hpp"

namespace l1density::detail {

/// The number of times that every row was duplicated: the common divisor of the counts, if there
/// are too many distinct values for it to be chance. Otherwise 1.
double find_duplication_factor(const BinnedSample& bins);

/// If many values at random positions are repeated, the maximum count that the tail of their
/// `counts` explains, even if that tail is as heavy as the fan-out of a join. Otherwise 0.
double estimate_max_repeat_count(const Resolution& resolution, std::span<const double> counts);

/// Clears the flags of the point masses whose `counts` are explained by repeats.
void unflag_repeated_values(Resolution& resolution, std::span<const double> counts);

/// The factor by which repeats inflate the variance of `counts`, without the `is_excluded` bins.
double estimate_copies(const Resolution& resolution, std::span<const double> counts,
                       std::span<const std::uint8_t> is_excluded);

}  // namespace l1density::detail
