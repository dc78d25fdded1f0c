// The random split of a binned sample into a training part and a held-out part.
#pragma once

#include <cstdint>
#include <vector>

#include "l1density/sample.hpp"

namespace l1density {

/// For each bin, the part of its count that `estimate` holds out: a fifth, at random.
std::vector<double> split(const BinnedSample& sample, std::uint64_t seed);

}  // namespace l1density
