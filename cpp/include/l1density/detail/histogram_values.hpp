// Internal: shared with the Python bindings, and not part of the public interface.
#pragma once

#include <span>

namespace l1density::detail {

/// Returns whether the row-major `values` of a histogram are heights rather than masses.
///
/// NumPy returns both in the same form; its heights integrate to one. Throws
/// `std::invalid_argument` if the two interpretations differ and both are plausible. Invalid
/// histograms are left for the constructors to report.
bool infer_are_heights(std::span<const double> values,
                       std::span<const std::span<const double>> edges);

}  // namespace l1density::detail
