// The kernel for pairs that share no work: each is summed by one thread or by several.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>

#include "cuda/kernels/thread_block.hpp"
#include "cuda/kernels/tile_output.hpp"

namespace l1density::detail::cuda {

/// One of `count` disjoint parts of the work for a pair.
struct Segment {
    unsigned index;
    unsigned count;
};

/// The distance is `finish` of the sum of `integrator.integrate(row, column, segment)` over the
/// segments. A block takes a nearly square patch of pairs, which then share cached operands.
template <class Integrator>
class PairKernel {
public:
    using Real = typename Integrator::Real;

    struct Shared {
        double partial_sums[threads_per_block];
    };

    /// `segment_count` is a power of two, at most `threads_per_block`.
    PairKernel(const Integrator& integrator, const typename Integrator::Finish& finish,
               const TileOutput& output, unsigned segment_count)
        : integrator_(integrator), finish_(finish), output_(output), segment_count_(segment_count) {
        constexpr unsigned preferred_height = 8;
        const unsigned pair_count = threads_per_block / segment_count;
        const unsigned height =
            std::min({preferred_height, pair_count, std::bit_ceil(output.row_count)});
        patch_width_ = std::min(pair_count / height, std::bit_ceil(output.column_count));
        patch_height_ = pair_count / patch_width_;
    }

    [[nodiscard]] std::size_t count_blocks() const {
        return std::size_t{count_groups(output_.row_count, patch_height_)} *
               count_groups(output_.column_count, patch_width_);
    }

    L1DENSITY_DEVICE void run(const ThreadBlock& block, Shared& shared) const {
        const unsigned patches_per_row = count_groups(output_.column_count, patch_width_);
        const auto get_row = [&](unsigned thread) {
            return block.index / patches_per_row * patch_height_ +
                   thread / segment_count_ / patch_width_;
        };
        const auto get_column = [&](unsigned thread) {
            return block.index % patches_per_row * patch_width_ +
                   thread / segment_count_ % patch_width_;
        };
        block.for_each_thread([&](unsigned thread) {
            const unsigned row = get_row(thread);
            const unsigned column = get_column(thread);
            if (output_.contains(row, column)) {
                shared.partial_sums[thread] =
                    integrator_.integrate(row, column, {thread % segment_count_, segment_count_});
            }
        });
        block.for_each_thread([&](unsigned thread) {
            if (thread % segment_count_ != 0) {
                return;
            }
            const unsigned row = get_row(thread);
            const unsigned column = get_column(thread);
            output_.write_diagonal<Real>(row, column);
            if (output_.contains(row, column)) {
                double total = 0;
                for (unsigned segment = 0; segment < segment_count_; ++segment) {
                    total += shared.partial_sums[thread + segment];
                }
                const auto distance = static_cast<Real>(finish_.integral_to_distance(total));
                output_.locate_entry<Real>(row, column) = distance;
                if (output_.transposed != nullptr) {
                    output_.locate_transposed<Real>(row, column) = distance;
                }
            }
        });
    }

private:
    Integrator integrator_;
    typename Integrator::Finish finish_;
    TileOutput output_;
    unsigned segment_count_;
    unsigned patch_height_;
    unsigned patch_width_;
};

}  // namespace l1density::detail::cuda
