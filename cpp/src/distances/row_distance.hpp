// Distances from a few probability rows to many, in one pass over the many.
#pragma once

#include <cstddef>
#include <span>

#include "l1density/execution.hpp"
#include "l1density/rows.hpp"
#include "metrics/distance_matrix.hpp"

namespace l1density::detail {

/// With fewer rows on a side, packing them into tiles costs more than it saves.
inline constexpr std::size_t min_tiled_rows = 6;

/// Computes `cdist(few, many)` if `are_few_first`, and otherwise `cdist(many, few)`, where `few`
/// has fewer than `min_tiled_rows` rows. `many` is validated in chunks as it is compared, so it is
/// read from memory once. After an error, `out` may be partly written.
template <class Real>
void cdist_few(const Rows<Real>& few, std::span<const Real> many, bool are_few_first,
               std::span<double> out, Metric metric, const Execution& execution);

}  // namespace l1density::detail
