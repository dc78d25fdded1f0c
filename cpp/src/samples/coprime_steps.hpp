// Detection of two mixed steps of which neither divides the other, such as 2 and 5.
#pragma once

#include <optional>

#include "samples/mixed_steps.hpp"

namespace l1density::detail {

struct CoprimeSteps {
    Rounding fine_lattice;
    MixedSteps mixed;
};

/// `common_lattice` is the finest lattice that fits `bins`. Both steps are multiples of its step.
std::optional<CoprimeSteps> detect_coprime_steps(const BinnedSample& bins,
                                                 const Rounding& common_lattice);

}  // namespace l1density::detail
