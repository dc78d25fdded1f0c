// Compiled once per instruction set; the build names the table with L1DENSITY_KERNEL_TABLE.
#include "kernels/column_kernels.hpp"
#include "kernels/kernel_table.hpp"
#include "kernels/line_kernels.hpp"
#include "kernels/mixture_kernels.hpp"
#include "kernels/motion_kernel.hpp"
#include "kernels/row_kernels.hpp"
#include "kernels/sign_kernel.hpp"
#include "kernels/spline_kernel.hpp"
#include "kernels/sweep_kernel.hpp"

namespace l1density::detail {

template <bool IsSquared>
static constexpr IntegrandKernels make_norm_kernels() noexcept {
    return {
        .direct_term = IsSquared ? squared_difference : absolute_difference,
        .overlap_term = IsSquared ? entry_product : minimum_entry,
        .sweep = {sweep_blocks<IsSquared, 0>, sweep_blocks<IsSquared, 1>,
                  sweep_blocks<IsSquared, 2>, sweep_blocks<IsSquared, 3>},
        .merge = {integrate_merged_cells<IsSquared, 0>, integrate_merged_cells<IsSquared, 1>,
                  integrate_merged_cells<IsSquared, 2>, integrate_merged_cells<IsSquared, 3>},
        .line = sum_line_differences<IsSquared>,
        .motion = {simulate_motion<IsSquared, 0>, simulate_motion<IsSquared, 1>,
                   simulate_motion<IsSquared, 2>, simulate_motion<IsSquared, 3>},
    };
}

constinit const KernelTable L1DENSITY_KERNEL_TABLE = {
    .float_rows = make_row_kernel_table<float>(),
    .double_rows = make_row_kernel_table<double>(),
    .integrands = {make_norm_kernels<false>(), make_norm_kernels<true>()},
    .signs = {find_signs<0>, find_signs<1>, find_signs<2>, find_signs<3>},
    .count_below = count_below,
    .log_tile = sum_tile<log_difference, double>,
    .line_signs = sum_line_signs,
    .find_extent = find_extent,
    .count_bracket = count_bracket,
    .find_octave_bins = find_octave_bins,
    .fit_splines = fit_splines,
    .mixture_likelihood = compute_mixture_likelihood,
    .mixture_information = compute_mixture_information,
};

}  // namespace l1density::detail
