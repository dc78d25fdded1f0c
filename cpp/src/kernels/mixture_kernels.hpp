// The likelihood of a normal mixture on cell counts, and its derivatives.
#pragma once

#include "kernels/elementary.hpp"
#include "kernels/kernel_table.hpp"
#include "kernels/vector.hpp"

namespace l1density::detail {

L1DENSITY_INLINE Doubles standardize_centers(const MixtureRun& run,
                                             const GaussianComponent& component, std::size_t cell) {
    return (load(run.centers + cell) - component.mean) * component.precision;
}

static double compute_mixture_likelihood(const MixtureRun& run) {
    for (std::size_t cell = 0; cell < run.cell_count; cell += lanes<double>) {
        store(run.means + cell, broadcast<Doubles>(run.floor));
    }
    for (std::size_t b = 0; b < run.component_count; ++b) {
        const GaussianComponent component = run.components[b];
        for (std::size_t cell = component.begin; cell < component.end; cell += lanes<double>) {
            const Doubles z = standardize_centers(run, component, cell);
            const Doubles term = load(run.widths + cell) * compute_exp(component.level - z * z / 2);
            store(run.terms + b * run.cell_count + cell, term);
            add_to(run.means + cell, term);
        }
    }
    Doubles sums[partial_vector_count] = {};
    for_each_group(run.cell_count, [&](std::size_t cell, std::size_t v) {
        const Doubles mean = load(run.means + cell);
        sums[v] += load(run.counts + cell) * compute_log(mean) - mean;
    });
    return sum_partials(sums);
}

/// Writes the dot products of three rows of `a` with `Columns` rows of `b`, over cells [begin,
/// end).
template <std::size_t Columns>
L1DENSITY_INLINE void multiply_rows(const double* a, const double* b, std::size_t stride,
                                    std::size_t begin, std::size_t end, double* out,
                                    std::size_t out_stride) {
    for (std::size_t row = 0; row < 3; ++row) {
        Doubles sums[Columns][partial_vector_count] = {};
        for_each_group(end > begin ? end - begin : 0, [&](std::size_t cell, std::size_t v) {
            const Doubles left = load(a + row * stride + begin + cell);
#pragma GCC unroll 3
            for (std::size_t column = 0; column < Columns; ++column) {
                sums[column][v] += left * load(b + column * stride + begin + cell);
            }
        });
        for (std::size_t column = 0; column < Columns; ++column) {
            out[row * out_stride + column] = sum_partials(sums[column]);
        }
    }
}

/// `scratch` must hold 3 * `component_count` + 2 rows of `cell_count` values.
static void compute_mixture_information(const MixtureRun& run, double* gradient,
                                        double* information, double* scratch) {
    const std::size_t cell_count = run.cell_count;
    const std::size_t size = 3 * run.component_count;
    double* const factors = scratch + size * cell_count;
    double* const residuals = factors + cell_count;
    for (std::size_t cell = 0; cell < cell_count; cell += lanes<double>) {
        // Use the average of the expected and the observed information. The latter is much larger
        // in cells where the mixture underestimates the count.
        const Doubles mean = load(run.means + cell);
        const Doubles count = load(run.counts + cell);
        const Doubles root = square_root((mean + count) / 2);
        store(factors + cell, root / mean);
        store(residuals + cell, (count - mean) / root);
    }
    for (std::size_t b = 0; b < run.component_count; ++b) {
        const GaussianComponent component = run.components[b];
        double* const rows = scratch + 3 * b * cell_count;
        for (std::size_t cell = component.begin; cell < component.end; cell += lanes<double>) {
            const Doubles z = standardize_centers(run, component, cell);
            const Doubles term = load(run.terms + b * cell_count + cell) * load(factors + cell);
            store(rows + cell, term);
            store(rows + cell_count + cell, term * z);
            store(rows + 2 * cell_count + cell, term * (z * z - 1));
        }
        multiply_rows<1>(rows, residuals, cell_count, component.begin, component.end,
                         gradient + 3 * b, 1);
        for (std::size_t other = 0; other <= b; ++other) {
            multiply_rows<3>(rows, scratch + 3 * other * cell_count, cell_count,
                             maximum(component.begin, run.components[other].begin),
                             minimum(component.end, run.components[other].end),
                             information + 3 * (b * size + other), size);
        }
    }
}

}  // namespace l1density::detail
