// One side of a distance matrix, as the GPU loads and compares it.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>

#include "cuda/kernels/kernel_call.hpp"
#include "cuda/pipeline.hpp"
#include "metrics/distance_matrix.hpp"

namespace l1density::detail::cuda {

/// The device memory of consecutive members, in the format of their operand.
using Block = std::shared_ptr<const std::byte>;

/// The `members` of a tile's side, within a block that holds `block_members`.
struct BlockSlice {
    const std::byte* data;
    Range block_members;
    Range members;
};

/// The kernel for all tiles of a matrix. Using one keeps the distances of equal pairs equal.
struct KernelPlan {
    ElementType distance_type;

    /// The size of a tile that fills a large GPU, and that otherwise takes a few milliseconds.
    std::size_t tile_pair_count;

    std::function<KernelCall(const BlockSlice& rows, const BlockSlice& columns, const TileOutput&)>
        make_call;
};

/// A list of distributions of one kind. It is immutable, and views memory that must outlive it.
class Operand : public std::enable_shared_from_this<Operand> {
public:
    virtual ~Operand() = default;

    [[nodiscard]] virtual std::size_t size() const = 0;

    /// Returns the size of the block of `members`.
    [[nodiscard]] virtual std::size_t count_bytes(Range members) const = 0;

    /// Queues the transfers that produce the block of `members`.
    [[nodiscard]] virtual Block load_block(Range members, Pipeline& pipeline) const = 0;

    /// Returns these members in a format that can be compared with `other`'s result of the same
    /// call. Throws if they are of different kinds or sizes.
    [[nodiscard]] virtual std::shared_ptr<const Operand> match_format(
        const Operand& other) const = 0;

    /// Returns true if `other`, in the same format, should be computed as a symmetric matrix.
    [[nodiscard]] virtual bool has_same_members(const Operand& other) const = 0;

    /// `columns` has the same format. Throws if `metric` is undefined for a member.
    [[nodiscard]] virtual KernelPlan plan_kernel(const Operand& columns, Metric metric) const = 0;

protected:
    [[nodiscard]] Memory allocate_block(Range members, const Pipeline& pipeline) const {
        return pipeline.get_gpu().allocate(count_bytes(members), "a block of the distributions");
    }
};

/// The number of threads that a large GPU runs at a time.
inline constexpr std::size_t resident_thread_count = std::size_t{1} << 18U;

/// Returns `KernelPlan::tile_pair_count`, given an estimate of the cost of a pair on a large GPU.
inline std::size_t choose_tile_pair_count(double nanoseconds_per_pair, std::size_t min_pair_count) {
    constexpr double tile_nanoseconds = 5e6;
    return std::max(static_cast<std::size_t>(tile_nanoseconds / nanoseconds_per_pair),
                    min_pair_count);
}

/// Returns the largest valid number of segments of a pair that is at most `limit`.
inline unsigned limit_segment_count(std::size_t limit) {
    return static_cast<unsigned>(
        std::bit_floor(std::clamp<std::size_t>(limit, 1, threads_per_block)));
}

}  // namespace l1density::detail::cuda
