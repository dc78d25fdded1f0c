// All distances between two blocks of rows, organized like a matrix product.
#pragma once

#include <cstddef>

#include "cuda/kernels/thread_block.hpp"
#include "cuda/kernels/tile_output.hpp"
#include "metrics/formulas.hpp"

namespace l1density::detail::cuda {

/// The packets of each row that are in shared memory at a time. A row is padded to a multiple.
inline constexpr unsigned packets_per_stage = 4;

/// Two row-major matrices, whose rows are aligned and padded.
template <class Real>
struct RowOperands {
    const Packet<Real>* rows;
    const Packet<Real>* columns;
    std::size_t packet_count;  ///< In each row.
};

/// Calls `action(finish)` such that the compiler knows whether it takes a square root.
template <class Action>
L1DENSITY_DEVICE void dispatch_transform(const DistanceTransform& finish, const Action& action) {
    if (finish.transform == Transform::identity) {
        action(DistanceTransform{Transform::identity, finish.scale, finish.maximum});
    } else {
        action(finish);
    }
}

template <class Action>
L1DENSITY_DEVICE void dispatch_transform(const GeometricMeanTransform& finish,
                                         const Action& action) {
    action(finish);
}

/// A block computes a patch of the tile, and each thread keeps its part of the patch in registers.
/// The next stage of cells is copied to shared memory while the current one is summed.
///
/// A warp is 4 × 8 threads with interleaved rows and columns. Its stores then fill whole 32-byte
/// sectors of the tile, and at least half sectors of the transposed tile.
template <class Sum>
struct RowTileKernel {
    using Real = typename Sum::Real;

    static constexpr unsigned warp_height = 4;
    static constexpr unsigned warp_width = 8;
    static constexpr unsigned rows_per_thread = 8;
    static constexpr unsigned columns_per_thread = 32 / sizeof(Real);
    static constexpr unsigned patch_height = 4 * warp_height * rows_per_thread;
    static constexpr unsigned patch_width = 2 * warp_width * columns_per_thread;

    /// The rows, then the columns. The extra packet puts 8 consecutive rows in different banks.
    using Stage = Packet<Real>[patch_height + patch_width][packets_per_stage + 1];

    struct Shared {
        Stage stages[2];
    };

    struct Sums {
        Sum values[rows_per_thread][columns_per_thread];
    };

    struct Position {
        unsigned row;
        unsigned column;
    };

    [[nodiscard]] std::size_t count_blocks() const {
        return std::size_t{count_groups(output.row_count, patch_height)} *
               count_groups(output.column_count, patch_width);
    }

    L1DENSITY_DEVICE void run(const ThreadBlock& block, Shared& shared) const {
        const unsigned patches_per_row = count_groups(output.column_count, patch_width);
        const Position patch{block.index / patches_per_row * patch_height,
                             block.index % patches_per_row * patch_width};
        if (output.is_diagonal && patch.column + patch_width <= patch.row) {
            return;
        }
        constexpr unsigned stages_per_flush =
            Sum::flush_interval / (packets_per_stage * Packet<Real>::size);
        const auto stage_count = static_cast<unsigned>(operands.packet_count / packets_per_stage);
        PerThread<Sums> sums;
        block.for_each_thread([&](unsigned thread) {
            start_stage_copy(thread, patch, 0, shared.stages[0]);
            wait_for_copies();
        });
        for (unsigned stage = 0; stage < stage_count; ++stage) {
            block.for_each_thread([&](unsigned thread) {
                const unsigned next = stage + 1;
                if (next < stage_count) {
                    start_stage_copy(thread, patch, next, shared.stages[next % 2]);
                }
                add_stage(thread, shared.stages[stage % 2], sums[thread]);
                if constexpr (stages_per_flush > 0) {
                    if (next % stages_per_flush == 0 || next == stage_count) {
                        for_each_pair(
                            [&](unsigned i, unsigned j) { sums[thread].values[i][j].flush(); });
                    }
                }
                wait_for_copies();
            });
        }
        block.for_each_thread([&](unsigned thread) { write_sums(thread, patch, sums[thread]); });
    }

    RowOperands<Real> operands;
    typename Sum::Finish finish;
    TileOutput output;

private:
    /// Returns the position in the patch of the first pair of `thread`.
    static L1DENSITY_DEVICE Position locate_thread(unsigned thread) {
        const unsigned warp = thread / 32;
        const unsigned lane = thread % 32;
        return {warp / 2 * warp_height * rows_per_thread + lane / warp_width,
                warp % 2 * warp_width * columns_per_thread + lane % warp_width};
    }

    /// Rows past the edge of the tile repeat its last row, and their sums are not written.
    L1DENSITY_DEVICE void start_stage_copy(unsigned thread, Position patch, unsigned stage,
                                           Stage& target) const {
        constexpr unsigned rows_per_pass = threads_per_block / packets_per_stage;
        const unsigned packet = thread % packets_per_stage;
        L1DENSITY_UNROLL()
        for (unsigned first = 0; first < patch_height + patch_width; first += rows_per_pass) {
            const unsigned index = first + thread / packets_per_stage;
            const bool is_row = first < patch_height;
            const unsigned member =
                is_row ? minimum(patch.row + index, output.row_count - 1)
                       : minimum(patch.column + index - patch_height, output.column_count - 1);
            const Packet<Real>* const source =
                (is_row ? operands.rows : operands.columns) + member * operands.packet_count;
            start_copy(target[index][packet],
                       source[std::size_t{stage} * packets_per_stage + packet]);
        }
    }

    static L1DENSITY_DEVICE void add_stage(unsigned thread, const Stage& stage, Sums& sums) {
        const Position first = locate_thread(thread);
        L1DENSITY_UNROLL(1)  // One iteration fits in the instruction cache.
        for (unsigned packet = 0; packet < packets_per_stage; ++packet) {
            Packet<Real> columns[columns_per_thread];
            L1DENSITY_UNROLL()
            for (unsigned j = 0; j < columns_per_thread; ++j) {
                columns[j] = stage[patch_height + first.column + j * warp_width][packet];
            }
            L1DENSITY_UNROLL()
            for (unsigned i = 0; i < rows_per_thread; ++i) {
                const Packet<Real> row = stage[first.row + i * warp_height][packet];
                L1DENSITY_UNROLL()
                for (unsigned cell = 0; cell < Packet<Real>::size; ++cell) {
                    L1DENSITY_UNROLL()
                    for (unsigned j = 0; j < columns_per_thread; ++j) {
                        sums.values[i][j].add(row.values[cell], columns[j].values[cell]);
                    }
                }
            }
        }
    }

    /// Calls `visit(i, j)` for the pairs of one thread.
    template <class Visit>
    static L1DENSITY_DEVICE void for_each_pair(const Visit& visit) {
        L1DENSITY_UNROLL()
        for (unsigned i = 0; i < rows_per_thread; ++i) {
            L1DENSITY_UNROLL()
            for (unsigned j = 0; j < columns_per_thread; ++j) {
                visit(i, j);
            }
        }
    }

    /// Conditions that hold for the whole patch are tested outside the unrolled loops.
    L1DENSITY_DEVICE void write_sums(unsigned thread, Position patch, const Sums& sums) const {
        Real distances[rows_per_thread][columns_per_thread];
        dispatch_transform(finish, [&](const auto& transform) {
            for_each_pair([&](unsigned i, unsigned j) {
                distances[i][j] = static_cast<Real>(
                    transform.integral_to_distance(sums.values[i][j].get_total()));
            });
        });
        const unsigned first_row = patch.row + locate_thread(thread).row;
        const unsigned first_column = patch.column + locate_thread(thread).column;
        const auto write_distances = [&](bool is_interior) {
            const auto contains = [&](unsigned i, unsigned j) {
                return is_interior ||
                       output.contains(first_row + i * warp_height, first_column + j * warp_width);
            };
            for_each_pair([&](unsigned i, unsigned j) {
                if (contains(i, j)) {
                    output.locate_entry<Real>(first_row + i * warp_height, first_column,
                                              j * warp_width) = distances[i][j];
                }
            });
            if (output.transposed != nullptr) {
                for_each_pair([&](unsigned i, unsigned j) {
                    if (contains(i, j)) {
                        output.locate_transposed<Real>(first_row, first_column + j * warp_width,
                                                       i * warp_height) = distances[i][j];
                    }
                });
            }
        };
        const unsigned last_row = patch.row + patch_height - 1;
        if (output.contains(last_row, patch.column) &&
            output.contains(last_row, patch.column + patch_width - 1)) {
            write_distances(true);
            return;
        }
        write_distances(false);
        if (const unsigned row = patch.row + thread;
            thread < patch_height && row - patch.column < patch_width) {
            output.write_diagonal<Real>(row, row);
        }
    }
};

/// With 64 registers of sums, two blocks fit, and each runs while the other waits at a barrier.
template <class Sum>
inline constexpr unsigned min_resident_blocks<RowTileKernel<Sum>> =
    sizeof(Sum) == sizeof(typename Sum::Real) ? 2 : 1;

}  // namespace l1density::detail::cuda
