// The integrator of `PairKernel` for one pair of densities: a merge of their breaks.
#pragma once

#include <cstddef>
#include <cstdint>

#include "cuda/kernels/pair_kernel.hpp"
#include "distributions/cell_integral.hpp"
#include "kernels/merge_path.hpp"
#include "l1density/pieces.hpp"
#include "metrics/formulas.hpp"

namespace l1density::detail::cuda {

/// A position to the left of every break and atom.
inline constexpr double merge_origin = -2 * max_magnitude;

/// A break, with the polynomial of the piece that ends there. That is zero for the first break.
template <int Degree>
struct alignas(16) BreakRecord {
    double position;
    double inverse_width;
    Polynomial<Degree> polynomial;
};

/// Also holds an atom, whose mass is the coefficient.
template <>
struct alignas(16) BreakRecord<0> {
    double position;
    Polynomial<0> polynomial;
};

/// The records of one density, which are followed by a zero sentinel at infinity.
template <int Degree>
struct RecordSpan {
    const BreakRecord<Degree>* records;
    std::size_t size;
};

/// The records of consecutive densities. `records` starts at offset `first_offset`.
template <int Degree>
struct RecordLists {
    [[nodiscard]] L1DENSITY_DEVICE RecordSpan<Degree> get_list(unsigned index) const {
        return {records + (offsets[index] - first_offset), offsets[index + 1] - offsets[index] - 1};
    }

    const std::uint64_t* offsets;
    const BreakRecord<Degree>* records;
    std::uint64_t first_offset;
};

template <int Degree>
struct DensityLists {
    RecordLists<Degree> breaks;
    RecordLists<0> atoms;
};

/// The next record of one list in a merge, and the position of the record before it.
template <int Degree>
struct MergeCursor {
    const BreakRecord<Degree>* address;
    BreakRecord<Degree> record;
    double left;
};

/// Folds `add_cell(sum, left, right, cursor, cursor)` over the intervals of one segment of the
/// merged positions. The cursors come in either order, so that a step has one load and no branch.
template <int Degree, class AddCell>
L1DENSITY_DEVICE double sum_merged_cells(RecordSpan<Degree> f, RecordSpan<Degree> g,
                                         Segment segment, const AddCell& add_cell) {
    constexpr unsigned max_run_length = 2048;  // Bounds the rounding error of the sum.
    const std::size_t begin = (f.size + g.size) * segment.index / segment.count;
    const std::size_t end = (f.size + g.size) * (segment.index + 1) / segment.count;
    const std::size_t f_index =
        count_items_of_first(f.size, g.size, begin, [&](std::size_t i, std::size_t j) {
            return f.records[i].position <= g.records[j].position;
        });
    const auto make_cursor = [](const BreakRecord<Degree>* records, std::size_t index) {
        return MergeCursor<Degree>{records + index, records[index],
                                   index == 0 ? merge_origin : records[index - 1].position};
    };
    MergeCursor<Degree> latest = make_cursor(f.records, f_index);
    MergeCursor<Degree> other = make_cursor(g.records, begin - f_index);
    double left = maximum(latest.left, other.left);
    double total = 0;
    for (auto remaining = static_cast<unsigned>(end - begin); remaining > 0;) {
        const unsigned step_count = minimum(remaining, +max_run_length);
        remaining -= step_count;
        double sum = 0;
        L1DENSITY_UNROLL((Degree == 0 ? 4 : 1))
        for (unsigned step = 0; step < step_count; ++step) {
            const bool is_other_first = other.record.position < latest.record.position;
            const double right = is_other_first ? other.record.position : latest.record.position;
            sum = add_cell(sum, left, right, latest, other);
            const auto* const next = (is_other_first ? other.address : latest.address) + 1;
            if (is_other_first) {
                other = latest;
            }
            latest = {next, *next, right};
            left = right;
        }
        total += sum;
    }
    return total;
}

template <Integrand Term, int Degree>
struct DensityIntegrator {
    static_assert(Term == Integrand::absolute_difference || Term == Integrand::squared_difference,
                  "integrate_cell_with_roots has no formula for this integrand");

    using Real = double;
    using Finish = DistanceTransform;

    [[nodiscard]] L1DENSITY_DEVICE double integrate(unsigned row, unsigned column,
                                                    Segment segment) const {
        const double pieces = sum_merged_cells(
            rows.breaks.get_list(row), columns.breaks.get_list(column), segment,
            [](double sum, double left, double right, const auto& f, const auto& g) {
                const auto difference =
                    restrict_to_cell(f, left, right) - restrict_to_cell(g, left, right);
                constexpr bool is_squared = Term == Integrand::squared_difference;
                return sum + integrate_cell_with_roots<is_squared>(difference, right - left);
            });
        // An atom of both densities takes two steps, and counts in the first.
        const double atoms = sum_merged_cells(
            rows.atoms.get_list(row), columns.atoms.get_list(column), segment,
            [](double sum, double previous, double position, const auto& f, const auto& g) {
                const auto get_mass = [&](const BreakRecord<0>& atom) {
                    return atom.position == position && position != previous ? atom.polynomial.c[0]
                                                                             : 0;
                };
                return sum + evaluate_integrand(Term, get_mass(f.record), get_mass(g.record));
            });
        return pieces + atoms;
    }

    static L1DENSITY_DEVICE Polynomial<Degree> restrict_to_cell(const MergeCursor<Degree>& cursor,
                                                                double left, double right) {
        const BreakRecord<Degree>& record = cursor.record;
        if constexpr (Degree == 0) {
            return record.polynomial;
        } else {
            double offset = (left - cursor.left) * record.inverse_width;
            double scale = (right - left) * record.inverse_width;
            if (record.inverse_width == unbounded_distance) {  // The width is subnormal.
                offset = (left - cursor.left) / (record.position - cursor.left);
                scale = (right - left) / (record.position - cursor.left);
            }
            return scale_argument(shift_argument(record.polynomial, offset), scale);
        }
    }

    DensityLists<Degree> rows;
    DensityLists<Degree> columns;
};

/// The merge of constant pieces waits for its loads, so it needs many resident threads.
template <Integrand Term, int Degree>
inline constexpr unsigned min_resident_blocks<PairKernel<DensityIntegrator<Term, Degree>>> =
    Degree == 0   ? 6
    : Degree == 1 ? 4
                  : 2;

}  // namespace l1density::detail::cuda
