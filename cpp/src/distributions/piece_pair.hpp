#pragma once

#include <algorithm>

#include "kernels/kernel_table.hpp"
#include "l1density/pieces.hpp"

namespace l1density::detail {

inline PiecePair make_piece_pair(const Pieces& f, const Pieces& g) {
    const auto make_view = [](const Pieces& pieces) {
        return PieceView{pieces.breaks.data(), pieces.coefficients.data(), pieces.breaks.size(),
                         pieces.degree};
    };
    const bool same_breaks = f.breaks == g.breaks;
    const std::size_t break_count = f.breaks.size() + (same_breaks ? 0 : g.breaks.size());
    return {make_view(f), make_view(g), same_breaks, std::max<std::size_t>(break_count, 1) - 1};
}

}  // namespace l1density::detail
