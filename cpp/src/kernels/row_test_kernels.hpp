// Scheffé tests between probability rows, summed in double precision.
#pragma once

#include "kernels/kernel_table.hpp"
#include "kernels/vector.hpp"

namespace l1density::detail {

template <class Real>
static SignedSums sum_signed_rows(const Real* f, const Real* g, const Real* a, const Real* b,
                                  std::size_t cell_count) {
    Doubles first[partial_vector_count] = {};
    Doubles second[partial_vector_count] = {};
    std::size_t cell = for_each_group(cell_count, [&](std::size_t index, std::size_t v) {
        if (v == 0) {
            prefetch_next_page(f + index);
            prefetch_next_page(g + index);
        }
        const Doubles sign =
            apply_sign(load_wide(f + index), load_wide(g + index), broadcast<Doubles>(1.0));
        first[v] = add_signed(first[v], sign, load_wide(a + index));
        second[v] = add_signed(second[v], sign, load_wide(b + index));
    });
    SignedSums sums{sum_partials(first), sum_partials(second)};
    for (; cell < cell_count; ++cell) {
        sums.first += apply_sign<double>(f[cell], g[cell], a[cell]);
        sums.second += apply_sign<double>(f[cell], g[cell], b[cell]);
    }
    return sums;
}

template <class Real>
static double sum_signed_counts(const Real* f, const Real* g, const std::size_t* cells,
                                const double* counts, std::size_t size) {
    Doubles sums[partial_vector_count] = {};
    const auto sum_groups = [&](const auto& read) {
        return for_each_group(size, [&](std::size_t index, std::size_t v) {
            sums[v] += apply_sign(read(f, index), read(g, index), load(counts + index));
        });
    };
    const auto load_contiguous = [](const Real* row, std::size_t index) {
        return load_wide(row + index);
    };
    const auto load_indexed = [&](const Real* row, std::size_t index) {
        return gather([&](std::size_t lane) -> double { return row[cells[index + lane]]; });
    };
    std::size_t k = cells == nullptr ? sum_groups(load_contiguous) : sum_groups(load_indexed);
    double sum = sum_partials(sums);
    for (; k < size; ++k) {
        const std::size_t cell = cells == nullptr ? k : cells[k];
        sum += apply_sign<double>(f[cell], g[cell], counts[k]);
    }
    return sum;
}

}  // namespace l1density::detail
