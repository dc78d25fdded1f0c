// The list of all kernels.
#pragma once

#include <cstddef>
#include <utility>
#include <variant>

#include "cuda/kernels/accumulators.hpp"
#include "cuda/kernels/density_integrator.hpp"
#include "cuda/kernels/neighbor_kernels.hpp"
#include "cuda/kernels/row_input_kernels.hpp"
#include "cuda/kernels/row_integrators.hpp"
#include "cuda/kernels/row_tile_kernel.hpp"

namespace l1density::detail::cuda {

template <Integrand... Terms>
using KernelVariant = std::variant<
    RowTileKernel<DirectSum<Terms, float>>..., RowTileKernel<DirectSum<Terms, double>>...,
    RowTileKernel<BlockedSum<Terms, float>>..., RowTileKernel<BlockedSum<Terms, double>>...,
    PairKernel<RowIntegrator<BlockedSum<Terms, float>>>...,
    PairKernel<RowIntegrator<BlockedSum<Terms, double>>>...,
    PairKernel<DensityIntegrator<Terms, 0>>..., PairKernel<DensityIntegrator<Terms, 1>>...,
    PairKernel<DensityIntegrator<Terms, 2>>..., PairKernel<DensityIntegrator<Terms, 3>>...,
    RowTileKernel<LogDifferenceSum>, PairKernel<RowIntegrator<LogDifferenceSum>>,
    PairKernel<MedianIntegrator>, RowSumKernel<float>, RowSumKernel<double>, PackRowsKernel<float>,
    PackRowsKernel<double>, ClearNeighborsKernel<float>, ClearNeighborsKernel<double>,
    MergeNeighborsKernel<float>, MergeNeighborsKernel<double>>;

/// A kernel with its arguments.
using KernelCall = KernelVariant<Integrand::absolute_difference, Integrand::squared_difference>;

/// Calls `action` with the integrand as a compile-time constant.
template <class Action>
auto dispatch_integrand(Integrand integrand, const Action& action) {
    using enum Integrand;
    switch (integrand) {
        case absolute_difference:
            return action(std::integral_constant<Integrand, absolute_difference>{});
        case squared_difference:
            return action(std::integral_constant<Integrand, squared_difference>{});
    }
    __builtin_unreachable();
}

/// The bytes of one alternative of `KernelCall`. Every entry point has this parameter type, so its
/// symbol depends only on the index of the alternative.
struct alignas(KernelCall) KernelArguments {
    unsigned char bytes[sizeof(KernelCall)];
};

}  // namespace l1density::detail::cuda
