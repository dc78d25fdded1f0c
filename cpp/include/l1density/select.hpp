// Selection on raw values in one call, with the same result as Python's `select`.
#pragma once

#include <span>

#include "l1density/candidates.hpp"
#include "l1density/certificate.hpp"
#include "l1density/execution.hpp"
#include "l1density/resolved_sample.hpp"
#include "l1density/selection.hpp"

namespace l1density {

struct SelectOptions {
    Rule rule = Rule::lazy_minimum_distance;
    double delta = 0.05;  ///< The failure probability of the certificate.
    RecordingOptions recording = {};
};

/// The selected candidate's L1 error is at most `factor` * opt + `excess`.
struct Guarantee {
    double factor = 3;
    double excess = 0;
};

struct Selection : Certificate {
    Guarantee guarantee;
    double step = 0;    ///< The rounding step, declared or detected; 0 if there is no lattice.
    double copies = 1;  ///< The number of rows that counted as one independent observation.
};

/// Selects the candidate that is nearest in L1 to the distribution of `values`, within a factor of
/// 3. The values must be finite, and may be unsorted, rounded and repeated.
Selection select(const Candidates& candidates, std::span<const double> values,
                 const SelectOptions& options = {}, const Execution& execution = {});

}  // namespace l1density
