// All-pairs integrals between piecewise polynomials whose breaks differ.
#pragma once

#include <cstdint>
#include <span>

#include "l1density/execution.hpp"
#include "l1density/pieces.hpp"
#include "metrics/distance_matrix.hpp"

namespace l1density::detail {

/// Returns false if a piece is so narrow or wide that its derivatives, which the sweep uses, would
/// overflow or underflow.
bool is_sweepable(const Pieces& pieces);

enum class SweepMode : std::uint8_t {
    overwrite,
    accumulate,  ///< Adds the new integrals to those of the distances already in the matrix.
};

/// Writes the distances between `rows` and `columns` to `matrix`.
void sweep_distances(std::span<const Pieces* const> rows, std::span<const Pieces* const> columns,
                     const DistanceMatrix& matrix, SweepMode mode, const Execution& execution);

}  // namespace l1density::detail
