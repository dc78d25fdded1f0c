// Reading rows of any element type and layout that are already in device memory.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>

#include "cuda/kernels/thread_block.hpp"
#include "distributions/row_sum.hpp"
#include "l1density/device_array.hpp"
#include "metrics/formulas.hpp"

namespace l1density::detail::cuda {

L1DENSITY_DEVICE double decode_float16(unsigned bits) {
    const auto exponent = static_cast<int>(bits >> 10U & 31U);
    const unsigned mantissa = bits & 1023U;
    const double nonfinite = mantissa == 0 ? unbounded_distance : __builtin_nan("");
    const double magnitude = exponent == 31  ? nonfinite
                             : exponent == 0 ? mantissa * 0x1p-24
                                             : std::ldexp(1024.0 + mantissa, exponent - 25);
    return bits >> 15U != 0 ? -magnitude : magnitude;
}

L1DENSITY_DEVICE double read_entry(const DeviceRows& rows, std::size_t row, std::size_t cell) {
    const std::ptrdiff_t offset = static_cast<std::ptrdiff_t>(row) * rows.row_stride +
                                  static_cast<std::ptrdiff_t>(cell) * rows.cell_stride;
    const auto read = [&](auto zero) {
        return static_cast<const decltype(zero)*>(rows.data)[offset];
    };
    switch (rows.type) {
        case ElementType::float64:
            return read(double{});
        case ElementType::float32:
            return read(float{});
        case ElementType::float16:
            return decode_float16(read(std::uint16_t{}));
        case ElementType::bfloat16:
            return __builtin_bit_cast(float, std::uint32_t{read(std::uint16_t{})} << 16U);
        case ElementType::int64:
            return static_cast<double>(read(std::int64_t{}));
        case ElementType::int32:
            return read(std::int32_t{});
        case ElementType::int16:
            return read(std::int16_t{});
        case ElementType::int8:
            return read(std::int8_t{});
        case ElementType::uint64:
            return static_cast<double>(read(std::uint64_t{}));
        case ElementType::uint32:
            return read(std::uint32_t{});
        case ElementType::uint16:
            return read(std::uint16_t{});
        case ElementType::uint8:
            return read(std::uint8_t{});
    }
    __builtin_unreachable();
}

/// Sums each of a range of rows, with infinity in place of a negative or NaN entry. The order of
/// the additions is that of `sum_pair` on the CPU, so a row is normalized to the same bits on both.
template <class Real>
struct RowSumKernel {
    static constexpr unsigned lane_count = pair_sum_bytes / sizeof(Real);
    static constexpr unsigned rows_per_block = threads_per_block / lane_count;

    struct Shared {
        double lane_sums[threads_per_block];
    };

    struct RunningSum {
        double total = 0;
        double compensation = 0;
    };

    [[nodiscard]] std::size_t count_blocks() const {
        return count_groups(row_count, rows_per_block);
    }

    L1DENSITY_DEVICE void run(const ThreadBlock& block, Shared& shared) const {
        constexpr std::size_t run_length = lane_count * pair_sum_depth;
        const auto get_row = [&](unsigned thread) {
            return std::size_t{block.index} * rows_per_block + thread / lane_count;
        };
        PerThread<RunningSum> totals;
        for (std::size_t begin = 0; begin < rows.cell_count; begin += run_length) {
            block.for_each_thread([&](unsigned thread) {
                const std::size_t row = first_row + minimum(get_row(thread), row_count - 1);
                const std::size_t end = minimum(rows.cell_count, begin + run_length);
                Real sum = 0;
                L1DENSITY_UNROLL(8)
                for (std::size_t cell = begin + thread % lane_count; cell < end;
                     cell += lane_count) {
                    const auto mass = static_cast<Real>(read_entry(rows, row, cell));
                    sum += mass >= 0 ? mass : static_cast<Real>(unbounded_distance);
                }
                shared.lane_sums[thread] = sum;
            });
            for (unsigned half = lane_count / 2; half > 0; half /= 2) {
                block.for_each_thread([&](unsigned thread) {
                    if (thread % lane_count < half) {
                        shared.lane_sums[thread] += shared.lane_sums[thread + half];
                    }
                    if (half == 1 && thread % lane_count == 0 && get_row(thread) < row_count) {
                        auto& [total, compensation] = totals[thread];
                        add_compensated(shared.lane_sums[thread], total, compensation);
                        sums[get_row(thread)] = total;
                    }
                });
            }
        }
    }

    DeviceRows rows;
    std::size_t first_row;
    std::size_t row_count;
    double* sums;
};

/// Writes a range of rows, padded with zeros to `padded_cell_count`. If `sums` is not null, it
/// has the sum of each row of the range, which normalizes the row.
template <class Real>
struct PackRowsKernel {
    using Shared = NoSharedMemory;

    [[nodiscard]] std::size_t count_blocks() const {
        return count_groups(row_count * padded_cell_count, threads_per_block);
    }

    L1DENSITY_DEVICE void run(const ThreadBlock& block, Shared& /*shared*/) const {
        block.for_each_thread([&](unsigned thread) {
            const std::size_t index = std::size_t{block.index} * threads_per_block + thread;
            const std::size_t row = index / padded_cell_count;
            const std::size_t cell = index % padded_cell_count;
            if (row < row_count) {
                const double divisor = sums == nullptr ? 1 : get_row_divisor<Real>(sums[row]);
                const double mass =
                    cell < rows.cell_count ? read_entry(rows, first_row + row, cell) : 0;
                target[index] = static_cast<Real>(static_cast<Real>(mass) / divisor);
            }
        });
    }

    DeviceRows rows;
    const double* sums;
    std::size_t first_row;
    std::size_t row_count;
    std::size_t padded_cell_count;
    Real* target;
};

}  // namespace l1density::detail::cuda
