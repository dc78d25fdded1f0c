// Internal: shared with the Python bindings, and not part of the public interface.
#pragma once

#include <utility>

#include "l1density/execution.hpp"
#include "l1density/histogram_nd.hpp"

namespace l1density::detail {

/// Returns the integrals of the Scheffé test function sign(f - g) against `a` and against `b`.
std::pair<double, double> compute_test_integrals(const HistogramND& f, const HistogramND& g,
                                                 const HistogramND& a, const HistogramND& b,
                                                 const Execution& execution = {});

}  // namespace l1density::detail
