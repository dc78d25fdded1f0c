// The only file that nvcc compiles: one entry point for each kernel. driver.cpp embeds the result.
#include <algorithm>
#include <array>

#include "cuda/kernels/kernel_call.hpp"

using namespace l1density::detail::cuda;

template <std::size_t Index>
using KernelAt = std::variant_alternative_t<Index, KernelCall>;

#if __CUDA_ARCH__ == 750
constexpr unsigned max_resident_blocks = 1024 / threads_per_block;
#else
constexpr unsigned max_resident_blocks = 1536 / threads_per_block;
#endif

template <std::size_t Index>
__global__ void __launch_bounds__(threads_per_block, std::min(min_resident_blocks<KernelAt<Index>>,
                                                              max_resident_blocks))
    run_kernel(const __grid_constant__ KernelArguments arguments) {
    __shared__ typename KernelAt<Index>::Shared shared;
    reinterpret_cast<const KernelAt<Index>&>(arguments).run(ThreadBlock{blockIdx.x}, shared);
}

/// Instantiates the entry points.
auto list_entry_points() {
    return []<std::size_t... Indices>(std::index_sequence<Indices...>) {
        return std::array{run_kernel<Indices>...};
    }(std::make_index_sequence<std::variant_size_v<KernelCall>>{});
}
