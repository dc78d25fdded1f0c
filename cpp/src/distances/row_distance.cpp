// Distances between probability rows, tile by tile.
//
// The direct term |a - b| takes three operations. The overlap form takes two:
//     sum |a - b| = sum a + sum b - 2 sum min(a, b)     (and likewise for squares and products).
// It suffers cancellation when two rows are close, so those pairs are summed directly.
#include "distances/row_distance.hpp"

#include <algorithm>
#include <limits>

#include "cuda/back_end.hpp"
#include "distances/row_tiles.hpp"
#include "l1density/distance.hpp"
#include "metrics/symmetric_matrix.hpp"
#include "support/dispatch.hpp"
#include "support/parallel.hpp"

namespace l1density {

using namespace detail;

namespace {

// Shorter rows and smaller tiles always use the direct term.
constexpr std::size_t min_overlap_cells = 32;
constexpr std::size_t min_overlap_pairs = 1024;

template <class Real>
class RowDistances {
public:
    RowDistances(const Rows<Real>& a, const Rows<Real>& b, const DistanceMatrix& matrix)
        : a_(a),
          b_(b),
          matrix_(matrix),
          kernels_(get_row_kernels<Real>()),
          direct_term_(get_integrand_kernels(matrix.metric).direct_term),
          overlap_term_(get_integrand_kernels(matrix.metric).overlap_term),
          cancellation_threshold_(compute_cancellation_threshold(a.cell_count())) {}

    void fill_matrix(const Execution& execution) {
        const auto cell_count = static_cast<double>(a_.cell_count());
        const bool is_tiled = std::min(a_.size(), b_.size()) >= min_tiled_rows;
        if (is_tiled) {
            a_norms_ = compute_norms(a_, execution);
            b_norms_ = matrix_.is_condensed ? a_norms_ : compute_norms(b_, execution);
        }
        const auto side = static_cast<std::size_t>(1e5 / cell_count) + 1;
        const std::vector<Tile> tiles =
            is_tiled ? make_row_tiles(matrix_, a_.cell_count()) : matrix_.make_tiles(side, side);
        const double nanoseconds_per_pair =
            is_tiled ? 2 + 0.04 * cell_count : 20 + 0.3 * cell_count;
        parallel_for_with_progress(tiles.size(),
                                   static_cast<double>(matrix_.size()) * nanoseconds_per_pair,
                                   execution, [&](std::size_t index, const Execution& inner) {
                                       if (is_tiled) {
                                           fill_tile(tiles[index], inner);
                                       } else {
                                           fill_by_pairs(tiles[index], inner);
                                       }
                                   });
    }

private:
    /// Returns the fraction of a pair's summed norms below which its integral counts as close.
    /// Above it, the overlap form has a relative rounding error under 1e-12 (for float, 1e-4).
    static double compute_cancellation_threshold(std::size_t cell_count) {
        constexpr bool is_float = sizeof(Real) == sizeof(float);
        const std::size_t addition_count =
            max_tile_cells + (is_float ? 0 : cell_count / max_tile_cells);
        return static_cast<double>(addition_count) * std::numeric_limits<Real>::epsilon() / 2 /
               (is_float ? 1e-4 : 1e-12);
    }

    /// Returns each row's overlap with itself. For minima, that is the row's stored sum.
    [[nodiscard]] std::vector<double> compute_norms(const Rows<Real>& rows,
                                                    const Execution& execution) const {
        std::vector<double> norms(rows.sums().begin(), rows.sums().end());
        if (overlap_term_ != minimum_entry) {
            parallel_for_ranges(rows.size(), 20 + 0.3 * static_cast<double>(rows.cell_count()),
                                execution,
                                [&](std::size_t begin, std::size_t end, const Execution&) {
                                    for (std::size_t k = begin; k < end; ++k) {
                                        norms[k] = kernels_.pair[overlap_term_](
                                            rows.row(k), rows.row(k), rows.cell_count());
                                    }
                                });
        }
        return norms;
    }

    [[nodiscard]] double integrate_directly(std::size_t i, std::size_t j,
                                            const Execution& execution) const {
        if (a_.cell_count() > 4096) {
            execution.checkpoint();
        }
        return kernels_.pair[direct_term_](a_.row(i), b_.row(j), a_.cell_count());
    }

    [[nodiscard]] bool is_close(std::size_t i, std::size_t j, double integral) const {
        return integral < cancellation_threshold_ * (a_norms_[i] + b_norms_[j]);
    }

    void fill_by_pairs(const Tile& tile, const Execution& execution) const {
        const MetricTraits& traits = matrix_.traits();
        matrix_.for_each_pair(tile, [&](std::size_t i, std::size_t j) {
            matrix_.at(i, j) = traits.integral_to_distance(integrate_directly(i, j, execution));
        });
    }

    /// Probes a few pairs, and returns whether recomputing the close pairs would cost more than the
    /// overlap form saves.
    [[nodiscard]] bool has_many_close_pairs(const Tile& tile, const Execution& execution) const {
        constexpr std::size_t probe_count = 12;
        std::size_t close_count = 0;
        for (std::size_t probe = 0; probe < probe_count; ++probe) {
            const std::size_t i = tile.rows.begin + probe * tile.rows.size() / probe_count;
            const Range columns = matrix_.clip_columns(i, tile.columns);
            if (columns.size() > 0) {
                const std::size_t j =
                    columns.begin + probe * 5 % probe_count * columns.size() / probe_count;
                close_count += is_close(i, j, integrate_directly(i, j, execution)) ? 1 : 0;
            }
        }
        return close_count >= 2;
    }

    void fill_tile(const Tile& tile, const Execution& execution) const {
        // The overlap form needs probes and a check of each pair, which only large tiles amortize.
        const bool is_direct = a_.cell_count() < min_overlap_cells ||
                               tile.rows.size() * tile.columns.size() < min_overlap_pairs ||
                               has_many_close_pairs(tile, execution);
        run_tile_kernel(kernels_.tile[is_direct ? direct_term_ : overlap_term_], a_.row(0),
                        b_.row(0), a_.cell_count(), matrix_, tile, execution,
                        [&](std::size_t i, std::size_t first_column, std::span<double> sums) {
                            if (!is_direct) {
                                convert_overlaps_to_integrals(i, first_column, sums, execution);
                            }
                            matrix_.write_integrals(i, first_column, sums);
                        });
    }

    void convert_overlaps_to_integrals(std::size_t i, std::size_t first_column,
                                       std::span<double> sums, const Execution& execution) const {
        for (std::size_t k = 0; k < sums.size(); ++k) {
            const std::size_t j = first_column + k;
            const double integral = a_norms_[i] + b_norms_[j] - 2 * sums[k];
            sums[k] = is_close(i, j, integral) ? integrate_directly(i, j, execution) : integral;
        }
    }

    const Rows<Real>& a_;
    const Rows<Real>& b_;
    DistanceMatrix matrix_;
    const RowKernels<Real>& kernels_;
    RowTerm direct_term_;
    RowTerm overlap_term_;
    double cancellation_threshold_;
    std::vector<double> a_norms_;
    std::vector<double> b_norms_;
};

template <class Real>
void fill_matrix(const Rows<Real>& a, const Rows<Real>& b, const DistanceMatrix& matrix,
                 const Execution& execution) {
    if (execution.device.is_cuda) {
        const auto make_side = [](const Rows<Real>& rows) {
            return cuda::make_operand(rows.row(0), rows.size(), rows.cell_count());
        };
        cuda::fill_matrix(a, b, make_side, matrix, execution);
        return;
    }
    // The direct term is already symmetric, and for such matrices faster than mirroring.
    const bool is_direct = a.cell_count() < min_overlap_cells ||
                           (a.cell_count() < max_tile_cells && matrix.size() < min_overlap_pairs);
    if (!matrix.is_condensed && !is_direct && a.size() == b.size() &&
        are_values_equal(a.row(0), b.row(0), a.size() * a.cell_count())) {
        fill_symmetric(matrix, execution, [&](const DistanceMatrix& condensed) {
            RowDistances(a, a, condensed).fill_matrix(execution);
        });
    } else {
        RowDistances(a, b, matrix).fill_matrix(execution);
    }
}

}  // namespace

template <class Real>
void pdist(const Rows<Real>& rows, std::span<double> out, Metric metric,
           const Execution& execution) {
    fill_matrix(rows, rows, DistanceMatrix::make_condensed(out, rows.size(), metric), execution);
}

template <class Real>
void cdist(const Rows<Real>& a, const Rows<Real>& b, std::span<double> out, Metric metric,
           const Execution& execution) {
    check_same_cell_count(a.cell_count(), b.cell_count());
    fill_matrix(a, b, DistanceMatrix::make_rectangular(out, a.size(), b.size(), metric), execution);
}

template <class Real>
void detail::cdist_few(const Rows<Real>& few, std::span<const Real> many, bool are_few_first,
                       std::span<double> out, Metric metric, const Execution& execution) {
    const std::size_t cell_count = few.cell_count();
    const std::size_t many_count = many.size() / cell_count;
    check_length("many", many.size(), many_count * cell_count, "whole rows");
    check_length("out", out.size(), few.size() * many_count, "one for each pair");
    const std::size_t rows_per_chunk = (std::size_t{1} << 17U) / sizeof(Real) / cell_count + 1;
    const double nanoseconds =
        0.3 * static_cast<double>((few.size() + 1) * (many.size() + 30 * many_count));
    parallel_for_with_progress(
        divide_up(many_count, rows_per_chunk), nanoseconds, execution,
        [&](std::size_t task, const Execution& inner) {
            const std::size_t first_row = task * rows_per_chunk;
            const std::size_t row_count = std::min(rows_per_chunk, many_count - first_row);
            const Rows<Real> chunk(many.subspan(first_row * cell_count, row_count * cell_count),
                                   cell_count, inner, first_row);
            if (!are_few_first) {
                cdist(chunk, few, out.subspan(first_row * few.size(), row_count * few.size()),
                      metric, inner);
                return;
            }
            std::vector<double> distances(few.size() * row_count);
            cdist(few, chunk, distances, metric, inner);
            for (std::size_t i = 0; i < few.size(); ++i) {
                std::copy_n(&distances[i * row_count], row_count, &out[i * many_count + first_row]);
            }
        });
}

template void detail::cdist_few(const Rows<float>&, std::span<const float>, bool, std::span<double>,
                                Metric, const Execution&);
template void detail::cdist_few(const Rows<double>&, std::span<const double>, bool,
                                std::span<double>, Metric, const Execution&);
template void pdist(const Rows<float>&, std::span<double>, Metric, const Execution&);
template void pdist(const Rows<double>&, std::span<double>, Metric, const Execution&);
template void cdist(const Rows<float>&, const Rows<float>&, std::span<double>, Metric,
                    const Execution&);
template void cdist(const Rows<double>&, const Rows<double>&, std::span<double>, Metric,
                    const Execution&);

}  // namespace l1density
