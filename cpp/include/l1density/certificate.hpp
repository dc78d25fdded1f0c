// The error bounds of a selection. They require independent observations, and candidates that were
// fixed before sampling. The slack and all lower bounds then hold with probability 1 - delta.
//
// Half of delta is allocated to the Scheffé tests, and half to the direct check, which compares
// distribution functions: candidates with a common error pass each other's tests.
#pragma once

#include <cstddef>
#include <vector>

#include "l1density/contest.hpp"
#include "l1density/execution.hpp"
#include "l1density/selection.hpp"

namespace l1density {

struct SelectionSummary {
    std::size_t index = 0;  ///< The index of the selected candidate.
    double slack = 0;       ///< An upper bound on Δ, the largest sampling error of any test.
    bool fits = true;       ///< False if the selected candidate has a positive lower bound.
};

struct Certificate : SelectionSummary {
    /// A lower bound on each candidate's L1 error. A positive bound rules the candidate out.
    std::vector<double> lower_bounds;
    /// The indices of the other candidates within 2 / sqrt(observations) of the selected one.
    std::vector<std::size_t> tied;
    /// If the contest has alternatives, the additive term of the rule's error bound is at least
    /// this value. Otherwise it is 0.
    double rounding_excess = 0;
};

/// Computes the part of the certificate that concerns the selected candidate.
SelectionSummary summarize_selection(const Contest& contest, const Choice& choice,
                                     double delta = 0.05, const Execution& execution = {});

/// Computes the certificate of `choice`, which must be the result of a rule on `contest`.
Certificate certify(const Contest& contest, const Choice& choice, double delta = 0.05,
                    const Execution& execution = {});

/// As `certify`, but leaves `rounding_excess` at 0. The alternatives of `contest` then need only
/// the tests of the candidates that are ruled out.
Certificate certify_lower_bounds(const Contest& contest, const Choice& choice, double delta = 0.05,
                                 const Execution& execution = {});

}  // namespace l1density
