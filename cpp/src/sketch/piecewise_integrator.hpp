// Integrals of piecewise polynomials against a stable process.
#pragma once

#include <cstdint>

#include "distributions/break_order.hpp"
#include "sketch/stable_process.hpp"

namespace l1density::detail {

struct CellSummary {
    std::uint64_t cell_count = 0;
    std::uint64_t fingerprint = 0;  ///< A hash of the cells' positions.
};

/// Adds each member's integral against the process, over the cells between all their breaks.
/// The cells have consecutive keys from `first_key` on. `degree` must be at least that of every
/// member.
CellSummary integrate_pieces(StableProcess& process, PiecesSpan members, int degree,
                             std::uint64_t first_key = 0);

/// Returns the hash of `fingerprint` and `value`.
inline std::uint64_t combine_fingerprint(std::uint64_t fingerprint, std::uint64_t value) {
    const std::uint64_t bits = (fingerprint ^ value) * 0x9e3779b97f4a7c15U + 1;
    return bits ^ (bits >> 29U);
}

}  // namespace l1density::detail
