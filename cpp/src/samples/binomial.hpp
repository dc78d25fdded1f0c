#pragma once

#include <cstdint>
#include <random>

namespace l1density::detail {

/// A variate of Binomial(`trial_count`, 1/5), for up to 2^53 trials, in O(1) expected time.
///
/// It uses only the engine's output and correctly rounded arithmetic, so unlike
/// `std::binomial_distribution` it gives the same values with every standard library.
std::int64_t sample_holdout_count(std::int64_t trial_count, std::mt19937_64& engine);

}  // namespace l1density::detail
