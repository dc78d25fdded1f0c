#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "l1density/candidates.hpp"
#include "l1density/density.hpp"
#include "l1density/execution.hpp"

namespace l1density {

/// Converts the rows of a compressed sparse row matrix to histograms in which cell c is the bin of
/// width one centered on c. Distances and tests between them equal those between the rows, at a
/// cost proportional to the number of non-zeros.
///
/// Row i consists of the entries [starts[i], starts[i + 1]), with increasing cell indices.
std::vector<Density> convert_sparse_rows(std::span<const std::int64_t> starts,
                                         std::span<const std::int64_t> cells,
                                         std::span<const double> values,
                                         const Execution& execution = {});

/// The rounding that `Candidates` needs for these histograms and a sample of cell indices.
inline constexpr RoundingGrid sparse_rounding{0, 1, true};

}  // namespace l1density
