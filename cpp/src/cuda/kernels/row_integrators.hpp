// The integrators of `PairKernel` for one pair of rows or sketches.
#pragma once

#include <cstddef>
#include <cstdint>

#include "cuda/kernels/pair_kernel.hpp"
#include "cuda/kernels/row_tile_kernel.hpp"
#include "metrics/formulas.hpp"

namespace l1density::detail::cuda {

/// Sums a term with the segments interleaved, so that their loads coalesce.
template <class Sum>
struct RowIntegrator {
    using Real = typename Sum::Real;
    using Finish = typename Sum::Finish;

    [[nodiscard]] L1DENSITY_DEVICE double integrate(unsigned row, unsigned column,
                                                    Segment segment) const {
        const std::size_t packet_count = operands.packet_count;
        const Packet<Real>* const a = operands.rows + row * packet_count;
        const Packet<Real>* const b = operands.columns + column * packet_count;
        const std::size_t run_length = Sum::flush_interval / Packet<Real>::size * segment.count;
        Sum sum;
        for (std::size_t begin = segment.index; begin < packet_count; begin += run_length) {
            const std::size_t end = minimum(packet_count, begin + run_length);
            L1DENSITY_UNROLL(4)
            for (std::size_t packet = begin; packet < end; packet += segment.count) {
                const Packet<Real> a_cells = a[packet];
                const Packet<Real> b_cells = b[packet];
                for (unsigned cell = 0; cell < Packet<Real>::size; ++cell) {
                    sum.add(a_cells.values[cell], b_cells.values[cell]);
                }
            }
            sum.flush();
        }
        return sum.get_total();
    }

    RowOperands<Real> operands;
};

/// Finds the median of |a - b| with no scratch memory, in one segment. Each pass counts the values
/// below a pivot, and narrows a bracket whose ends are values.
struct MedianIntegrator {
    using Real = double;
    using Finish = DistanceTransform;

    [[nodiscard]] L1DENSITY_DEVICE double integrate(unsigned row, unsigned column,
                                                    Segment /*segment*/) const {
        constexpr unsigned max_newton_passes = 12;
        const auto for_each_magnitude = [&](const auto& visit) {
            const Packet<double>* const a = operands.rows + row * operands.packet_count;
            const Packet<double>* const b = operands.columns + column * operands.packet_count;
            for (unsigned packet = 0; packet <= count / 2; ++packet) {
                const Packet<double> a_cells = a[packet];
                const Packet<double> b_cells = b[packet];
                visit(to_bits(absolute(a_cells.values[0] - b_cells.values[0])));
                if (packet < count / 2) {
                    visit(to_bits(absolute(a_cells.values[1] - b_cells.values[1])));
                }
            }
        };
        // Bit patterns have the order of the magnitudes, and their mean is near the geometric mean.
        std::uint64_t bit_sum = 0;
        for_each_magnitude([&](std::uint64_t bits) { bit_sum += bits >> 32U; });
        std::uint64_t pivot = bit_sum / count << 32U;
        std::uint64_t low = 0;
        std::uint64_t high = to_bits(unbounded_distance);
        const unsigned middle = count / 2;
        for (unsigned pass = 0; low < high; ++pass) {
            if (pivot <= low || pivot > high || pass >= max_newton_passes) {
                pivot = high - (high - low) / 2;
            }
            unsigned rank = 0;
            std::uint64_t max_below = low;
            std::uint64_t min_above = high;
            for_each_magnitude([&](std::uint64_t bits) {
                rank += bits < pivot ? 1 : 0;
                max_below = bits < pivot ? maximum(max_below, bits) : max_below;
                min_above = bits < pivot ? min_above : minimum(min_above, bits);
            });
            if (rank == middle || rank == middle + 1) {
                return to_double(rank == middle ? min_above : max_below);
            }
            (rank < middle ? low : high) = rank < middle ? min_above : max_below;
            pivot = to_bits(to_double(pivot) * compute_median_step(middle + 0.5 - rank, count));
        }
        return to_double(low);
    }

    static L1DENSITY_DEVICE std::uint64_t to_bits(double value) {
        return __builtin_bit_cast(std::uint64_t, value);
    }

    static L1DENSITY_DEVICE double to_double(std::uint64_t bits) {
        return __builtin_bit_cast(double, bits);
    }

    RowOperands<double> operands;
    unsigned count;  ///< The number of coordinates to use, which is odd.
};

}  // namespace l1density::detail::cuda
