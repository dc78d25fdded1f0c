// Kernels for one pair of densities: the breaks are merged, and the cells between them fill the
// vector lanes.
#pragma once

#include "kernels/kernel_table.hpp"
#include "kernels/merge_path.hpp"
#include "kernels/roots.hpp"
#include "kernels/vector.hpp"

namespace l1density::detail {
namespace {

// The steps of a merge are serially dependent, so several segments are merged in an interleaved
// loop.
constexpr std::size_t merge_stream_count = 4;

struct MergedCells {
    static constexpr std::size_t capacity = max_pair_run_cells + partial_sum_count;
    double edges[capacity];
    std::size_t f_break_ranks[capacity];  ///< The number of breaks of f up to each edge.
};

}  // namespace

/// Writes `count` merged breaks starting at index `first`, and possibly a few unspecified values.
static void merge_breaks(const PieceView f, const PieceView g, std::size_t first, std::size_t count,
                         MergedCells& cells) {
    const std::size_t length = (count + merge_stream_count - 1) / merge_stream_count;
    std::size_t f_indices[merge_stream_count];
    std::size_t g_indices[merge_stream_count];
    for (std::size_t stream = 0; stream < merge_stream_count; ++stream) {
        const std::size_t start = first + minimum(stream * length, count);
        f_indices[stream] = count_items_of_first(
            f.break_count, g.break_count, start,
            [&](std::size_t i, std::size_t j) { return f.breaks[i] <= g.breaks[j]; });
        g_indices[stream] = start - f_indices[stream];
    }
    for (std::size_t step = 0; step < length; ++step) {
#pragma GCC unroll 4
        for (std::size_t stream = 0; stream < merge_stream_count; ++stream) {
            std::size_t& i = f_indices[stream];
            std::size_t& j = g_indices[stream];
            const double next_f = i < f.break_count ? f.breaks[i] : __builtin_inf();
            const double next_g = j < g.break_count ? g.breaks[j] : __builtin_inf();
            const auto g_step = static_cast<std::size_t>(next_f > next_g);
            i += 1 - g_step;
            j += g_step;
            cells.edges[stream * length + step] = minimum(next_f, next_g);
            cells.f_break_ranks[stream * length + step] = i;
        }
    }
}

/// Sets `p` to the polynomials of one density on a vector of cells, each of which follows
/// `get_break_rank(lane)` of its breaks.
template <int Degree, class GetBreakRank>
L1DENSITY_INLINE void restrict_to_cells(const PieceView& pieces, const GetBreakRank& get_break_rank,
                                        Doubles left, Doubles width,
                                        Polynomial<Degree, Doubles>& p) {
    static constexpr double zero_coefficients[] = {0, 0, 0, 0};
    static constexpr double unit_interval[] = {0, 1};
    const double* terms[lanes<double>];
    const double* ends[lanes<double>];
    const std::size_t count = maximum<std::size_t>(pieces.break_count, 1) - 1;
    const auto stride = static_cast<std::size_t>(Degree == 0 ? 1 : pieces.degree + 1);
#pragma GCC unroll 8
    for (std::size_t lane = 0; lane < lanes<double>; ++lane) {
        const std::size_t piece =
            get_break_rank(lane) - 1;  // Before the first break, this wraps around.
        terms[lane] = piece < count ? pieces.coefficients + piece * stride : zero_coefficients;
        ends[lane] = piece < count ? pieces.breaks + piece : unit_interval;
    }
#pragma GCC unroll 4
    for (int k = 0; k <= Degree; ++k) {
        p.c[k] = k == 0 || k <= pieces.degree
                     ? gather([&](std::size_t lane) { return terms[lane][k]; })
                     : Doubles{};
    }
    if constexpr (Degree > 0) {
        const Doubles start = gather([&](std::size_t lane) { return ends[lane][0]; });
        const Doubles length = gather([&](std::size_t lane) { return ends[lane][1]; }) - start;
        p = scale_argument(shift_argument(p, (left - start) / length), width / length);
    }
}

/// Calls `visit(f, g, left ends, right ends, partial sum)` for each vector of these cells.
template <int Degree, class Visit>
L1DENSITY_INLINE void for_each_merged_vector(const PiecePair& pair, std::size_t first_cell,
                                             std::size_t count, const Visit& visit) {
    const PieceView f = pair.f;
    const PieceView g = pair.g;
    const bool same_breaks = pair.same_breaks;
    MergedCells cells;
    if (same_breaks) {
        for (std::size_t k = 0; k <= count; ++k) {
            cells.edges[k] = f.breaks[first_cell + k];
            cells.f_break_ranks[k] = first_cell + k + 1;
        }
    } else {
        merge_breaks(f, g, first_cell, count + 1, cells);
    }
    for (std::size_t k = count; k < count + partial_sum_count; ++k) {
        cells.edges[k] = cells.edges[count];
        cells.f_break_ranks[k] = SIZE_MAX / 2;  // Outside both densities.
    }

    for (std::size_t cell = 0; cell < count; cell += lanes<double>) {
        const Doubles left = load(cells.edges + cell);
        const Doubles right = load(cells.edges + cell + 1);
        const Doubles width = right - left;
        const auto get_f_rank = [&](std::size_t lane) { return cells.f_break_ranks[cell + lane]; };
        const auto get_g_rank = [&](std::size_t lane) {
            return same_breaks ? get_f_rank(lane) : first_cell + cell + lane + 1 - get_f_rank(lane);
        };
        Polynomial<Degree, Doubles> p;
        Polynomial<Degree, Doubles> q;
        restrict_to_cells(f, get_f_rank, left, width, p);
        restrict_to_cells(g, get_g_rank, left, width, q);
        visit(p, q, left, right, cell / lanes<double> % partial_vector_count);
    }
}

/// Returns the contribution of `count` cells, starting at `first_cell`, to the distance.
template <bool Squared, int Degree>
static double integrate_merged_cells(const PiecePair& pair, std::size_t first_cell,
                                     std::size_t count) {
    Doubles sums[partial_vector_count] = {};
    for_each_merged_vector<Degree>(
        pair, first_cell, count,
        [&](const auto& p, const auto& q, Doubles left, Doubles right, std::size_t partial)
            __attribute__((always_inline)) {
                const auto difference = p - q;
                Doubles integral = integrate_cell<Squared>(difference, right - left);
                if constexpr (needs_roots<Squared, Degree>) {
                    if (const Doubles margin = compute_sign_margin(difference);
                        compare_less(margin, Doubles{}) != 0) {
                        integral = margin < 0
                                       ? integrate_absolute_by_roots(difference) * (right - left)
                                       : integral;
                    }
                }
                sums[partial] += integral;
            });
    return sum_partials(sums);
}

}  // namespace l1density::detail
