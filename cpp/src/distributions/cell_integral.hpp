#pragma once

#include "kernels/roots.hpp"

namespace l1density::detail {

/// Like `integrate_cell`, but also valid if `difference` changes sign on the cell.
template <bool Squared, int Degree>
L1DENSITY_HOST_DEVICE double integrate_cell_with_roots(const Polynomial<Degree>& difference,
                                                       double width) {
    if constexpr (needs_roots<Squared, Degree>) {
        if (compute_sign_margin(difference) < 0) {
            return integrate_absolute_by_roots(difference) * width;
        }
    }
    return integrate_cell<Squared>(difference, width);
}

}  // namespace l1density::detail
