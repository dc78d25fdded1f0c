// Sums along one line of the union grid of several histograms.
#pragma once

#include "kernels/kernel_table.hpp"
#include "kernels/vector.hpp"

namespace l1density::detail {

L1DENSITY_INLINE Doubles gather_heights(const LineRun& line, int histogram, std::size_t cell) {
    return gather([&](std::size_t lane) {
        return line.heights[histogram][line.bins[histogram][cell + lane]];
    });
}

template <bool Squared>
static double sum_line_differences(const LineRun& line) {
    Doubles sums[partial_vector_count] = {};
    for_each_group(line.cell_count, [&](std::size_t cell, std::size_t v) {
        const Doubles difference = gather_heights(line, 0, cell) - gather_heights(line, 1, cell);
        const Doubles mass = difference * load(line.widths + cell);
        sums[v] += Squared ? mass * difference : absolute(mass);
    });
    return sum_partials(sums);
}

static SignedSums sum_line_signs(const LineRun& line) {
    Doubles first[partial_vector_count] = {};
    Doubles second[partial_vector_count] = {};
    for_each_group(line.cell_count, [&](std::size_t cell, std::size_t v) {
        const Doubles width = apply_sign(gather_heights(line, 0, cell),
                                         gather_heights(line, 1, cell), load(line.widths + cell));
        first[v] += width * gather_heights(line, 2, cell);
        second[v] += width * gather_heights(line, 3, cell);
    });
    return {sum_partials(first), sum_partials(second)};
}

}  // namespace l1density::detail
