#pragma once

#include <type_traits>

#include "kernels/kernel_table.hpp"

namespace l1density::detail {

/// Returns the kernels of the active instruction set.
const KernelTable& get_kernels();

/// Returns false on Zen 1 and 2, where minima use the pipes of multiplications, not of additions.
bool is_fma_beneficial();

template <class Real>
const RowKernels<Real>& get_row_kernels() {
    if constexpr (std::is_same_v<Real, float>) {
        return get_kernels().float_rows;
    } else {
        return get_kernels().double_rows;
    }
}

}  // namespace l1density::detail
