// Sums over the common cells of probability rows.
//
// The order of the additions is independent of the vector width, so the results are too.
#pragma once

#include "kernels/elementary.hpp"
#include "kernels/kernel_table.hpp"
#include "kernels/row_test_kernels.hpp"
#include "kernels/vector.hpp"

namespace l1density::detail {

template <RowTerm Term, class Real>
L1DENSITY_INLINE Vector<Real> compute_row_term(Vector<Real> a, Vector<Real> b) {
    if constexpr (Term == absolute_difference) {
        return absolute(a - b);
    } else if constexpr (Term == squared_difference) {
        return (a - b) * (a - b);
    } else if constexpr (Term == minimum_entry) {
        return minimum(a, b);
    } else if constexpr (Term == entry_product) {
        return a * b;
    } else {
        return a >= 0 ? a : broadcast<Vector<Real>>(static_cast<Real>(__builtin_inf()));
    }
}

/// Sums the term over one pair of rows, with the vector lanes along the cells.
template <RowTerm Term, class Real>
static double sum_pair(const Real* a, const Real* b, std::size_t cell_count) {
    constexpr std::size_t partial_count = pair_sum_bytes / sizeof(Real);
    constexpr std::size_t vector_count = partial_count / lanes<Real>;
    constexpr std::size_t block_size = partial_count * pair_sum_depth;
    double total = 0;
    double compensation = 0;
    for (std::size_t begin = 0; begin < cell_count; begin += block_size) {
        const std::size_t end = minimum(cell_count, begin + block_size);
        Vector<Real> sums[vector_count] = {};
        const auto add_terms = [&](const Real* a_values, const Real* b_values) {
            for (std::size_t v = 0; v < vector_count; ++v) {
                sums[v] += compute_row_term<Term, Real>(load(a_values + v * lanes<Real>),
                                                        load(b_values + v * lanes<Real>));
            }
        };
        std::size_t cell = begin;
        for (; cell + partial_count <= end; cell += partial_count) {
            prefetch_next_page(b + cell);
            prefetch_next_page(b + cell + partial_count / 2);
            add_terms(a + cell, b + cell);
        }
        // Storing a few cells and reloading them as a vector would cause a store-forwarding stall,
        // which is significant for short rows.
#pragma GCC unroll 8
        for (std::size_t v = 0; v < vector_count; ++v, cell += lanes<Real>) {
            if (cell < end) {
                const std::size_t count = end - cell;
                sums[v] += compute_row_term<Term, Real>(load_partial(a + cell, count),
                                                        load_partial(b + cell, count));
            }
        }
        Doubles wide[partial_count / lanes<double>] = {};
#pragma GCC unroll 8
        for (std::size_t v = 0; v < vector_count; ++v) {
            add_to(reinterpret_cast<double*>(wide) + v * lanes<Real>, sums[v]);
        }
#pragma GCC unroll 4
        for (std::size_t half = partial_count / lanes<double> / 2; half > 0; half /= 2) {
#pragma GCC unroll 8
            for (std::size_t k = 0; k < half; ++k) {
                wide[k] += wide[k + half];
            }
        }
        double folded[lanes<double>];
        store(folded, wide[0]);
#pragma GCC unroll 4
        for (std::size_t half = lanes<double> / 2; half > 0; half /= 2) {
#pragma GCC unroll 4
            for (std::size_t k = 0; k < half; ++k) {
                folded[k] += folded[k + half];
            }
        }
        add_compensated(folded[0], total, compensation);  // For rows with millions of cells.
    }
    return total;
}

constexpr std::size_t panel_vector_count = vector_register_count / 8;

template <class Real>
constexpr std::size_t panel_column_count = panel_vector_count * lanes<Real>;

/// Transposes the tile's columns into panels, each holding `panel_column_count` values for every
/// cell.
template <class Real>
static void pack_panels(const RowTile<Real>& tile) {
    constexpr std::size_t width = panel_column_count<Real>;
    constexpr std::size_t group_size = 4;
    for (std::size_t column = 0; column < (tile.column_count + width - 1) / width * width;
         column += group_size) {
        Real* target = tile.panel + column / width * width * tile.cell_count + column % width;
        const Real* source[group_size];
        for (std::size_t k = 0; k < group_size; ++k) {
            source[k] = tile.b + minimum(column + k, tile.column_count - 1) * tile.stride;
        }
        for (std::size_t cell = 0; cell < tile.cell_count; ++cell) {
            const Vector<Real, group_size * sizeof(Real) / 2> low = {source[0][cell],
                                                                     source[1][cell]};
            const Vector<Real, group_size * sizeof(Real) / 2> high = {source[2][cell],
                                                                      source[3][cell]};
            __builtin_memcpy(target + cell * width, &low, sizeof low);
            __builtin_memcpy(target + cell * width + 2, &high, sizeof high);
        }
    }
}

/// Sums one register tile, as in a matrix product: `tile_row_multiple` rows against one panel.
template <RowTerm Term, bool UsesFma, class Real>
L1DENSITY_INLINE void sum_panel(const Real* const* rows, const Real* panel, std::size_t cell_count,
                                double* totals, std::size_t totals_stride) {
    Vector<Real> sums[tile_row_multiple][panel_vector_count] = {};
    for (std::size_t cell = 0; cell < cell_count; ++cell, panel += panel_column_count<Real>) {
#pragma GCC unroll 8
        for (std::size_t row = 0; row < tile_row_multiple; ++row) {
            const auto entry = broadcast<Vector<Real>>(rows[row][cell]);
#pragma GCC unroll 4
            for (std::size_t v = 0; v < panel_vector_count; ++v) {
                const auto term =
                    compute_row_term<Term, Real>(entry, load(panel + v * lanes<Real>));
                sums[row][v] = UsesFma ? accumulate(sums[row][v], term) : sums[row][v] + term;
            }
        }
    }
#pragma GCC unroll 8
    for (std::size_t row = 0; row < tile_row_multiple; ++row) {
#pragma GCC unroll 4
        for (std::size_t v = 0; v < panel_vector_count; ++v) {
            add_to(totals + row * totals_stride + v * lanes<Real>, sums[row][v]);
        }
    }
}

/// Like `sum_panel`, for the logarithms of the differences. It multiplies the differences, extracts
/// the exponent of the product before it can overflow, and takes one logarithm at the end.
L1DENSITY_INLINE void multiply_panel(const double* const* rows, const double* panel,
                                     std::size_t cell_count, double* totals,
                                     std::size_t totals_stride) {
    using Bits = Vector<std::uint64_t>;
    // Each factor is between 1e-19 and 1e19, unless the rows are equal.
    constexpr std::size_t factors_per_block = 16;
    constexpr std::uint64_t one = 0x3ff0000000000000;
    constexpr std::uint64_t mantissa = 0x000fffffffffffff;
    Doubles products[tile_row_multiple][panel_vector_count];
    Bits exponents[tile_row_multiple][panel_vector_count] = {};
    const auto for_each_register = [](const auto& action) __attribute__((always_inline)) {
#pragma GCC unroll 8
        for (std::size_t row = 0; row < tile_row_multiple; ++row) {
#pragma GCC unroll 4
            for (std::size_t v = 0; v < panel_vector_count; ++v) {
                action(row, v);
            }
        }
    };
    for_each_register(
        [&](std::size_t row, std::size_t v) { products[row][v] = broadcast<Doubles>(1.0); });
    std::size_t block_count = 0;
    for (std::size_t cell = 0; cell < cell_count; ++block_count) {
        for (const std::size_t end = minimum(cell_count, cell + factors_per_block); cell < end;
             ++cell) {
            const double* const columns = panel + cell * panel_column_count<double>;
            for_each_register([&](std::size_t row, std::size_t v) {
                products[row][v] *= rows[row][cell] - load(columns + v * lanes<double>);
            });
        }
        for_each_register([&](std::size_t row, std::size_t v) {
            const auto bits = __builtin_bit_cast(Bits, products[row][v]);
            exponents[row][v] += bits << 1U >> 53U;
            products[row][v] = __builtin_bit_cast(Doubles, (bits & mantissa) | one);
        });
    }
    // A bitwise OR with 2^52 converts an integer to a double; AVX2 has no instruction for that.
    const double bias = 0x1p52 + 1023 * static_cast<double>(block_count);
    for_each_register([&](std::size_t row, std::size_t v) {
        const auto exponent = __builtin_bit_cast(Doubles, exponents[row][v] | 0x4330000000000000U);
        add_to(totals + row * totals_stride + v * lanes<double>,
               (exponent - bias + 0.5) * std::numbers::ln2 +
                   compute_log_near_one<double>(products[row][v] * (std::numbers::sqrt2 / 2)));
    });
}

/// Sets the least significant bit of each value. Applied to one operand only, it ensures that no
/// difference is zero, which would make the whole product zero.
static void set_low_bits(double* values, std::size_t count) {
    for (std::size_t k = 0; k < count; k += lanes<double>) {
        const auto bits = __builtin_bit_cast(Vector<std::uint64_t>, load(values + k));
        store(values + k, __builtin_bit_cast(Doubles, bits | 1U));
    }
}

/// Sums the term over all pairs of a tile, with the vector lanes across the columns.
template <RowTerm Term, class Real>
static void sum_tile(const RowTile<Real>& tile) {
    constexpr std::size_t width = panel_column_count<Real>;
    pack_panels(tile);
    if constexpr (Term == log_difference) {
        set_low_bits(tile.panel, (tile.column_count + width - 1) / width * width * tile.cell_count);
    }
    for (std::size_t first = 0; first < tile.row_count; first += tile_row_multiple) {
        const Real* rows[tile_row_multiple];
        for (std::size_t row = 0; row < tile_row_multiple; ++row) {
            rows[row] = tile.a + minimum(first + row, tile.row_count - 1) * tile.stride;
        }
        const auto skipped_column_count = static_cast<std::size_t>(
            maximum<std::ptrdiff_t>(0, static_cast<std::ptrdiff_t>(first) + tile.diagonal));
        for (std::size_t column = skipped_column_count / width * width; column < tile.column_count;
             column += width) {
            const Real* const panel = tile.panel + column * tile.cell_count;
            double* const totals = tile.totals + first * tile.padded_column_count + column;
            if constexpr (Term == log_difference) {
                multiply_panel(rows, panel, tile.cell_count, totals, tile.padded_column_count);
            } else if (Term != entry_product && tile.uses_fma) {
                sum_panel<Term, true>(rows, panel, tile.cell_count, totals,
                                      tile.padded_column_count);
            } else {
                sum_panel<Term, false>(rows, panel, tile.cell_count, totals,
                                       tile.padded_column_count);
            }
        }
    }
}

template <class Real>
static constexpr RowKernels<Real> make_row_kernel_table() noexcept {
    return {
        .pair = {sum_pair<absolute_difference, Real>, sum_pair<squared_difference, Real>,
                 sum_pair<minimum_entry, Real>, sum_pair<entry_product, Real>,
                 sum_pair<checked_entry, Real>},
        .tile = {sum_tile<absolute_difference, Real>, sum_tile<squared_difference, Real>,
                 sum_tile<minimum_entry, Real>, sum_tile<entry_product, Real>},
        .signed_rows = sum_signed_rows<Real>,
        .signed_counts = sum_signed_counts<Real>,
    };
}

}  // namespace l1density::detail
