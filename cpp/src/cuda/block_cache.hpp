// The division of an operand into blocks, and the blocks that stay in device memory.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "cuda/back_end.hpp"
#include "cuda/operand.hpp"

namespace l1density::detail::cuda {

/// Blocks and tiles span a multiple of this many members where they can, to fill whole patches.
inline constexpr std::size_t member_alignment = 128;

/// A copy shares the loaded blocks.
class BlockCache {
public:
    /// Sizes the blocks for a GPU with `free_bytes` of memory.
    BlockCache(OperandPointer operand, std::size_t free_bytes);

    [[nodiscard]] const OperandPointer& get_operand() const { return operand_; }

    /// Returns the members of each block.
    [[nodiscard]] std::span<const Range> get_ranges() const { return ranges_; }

    [[nodiscard]] std::size_t count_largest_block_bytes() const;

    /// Retains the next blocks that are loaded, up to `bytes` in total. Tiles visit the blocks
    /// cyclically, so evicting one could never help.
    void set_capacity(std::size_t bytes) { remaining_bytes_ = bytes; }

    /// Loads the block, unless it is retained or still in use.
    Block get_block(std::size_t index, Pipeline& pipeline);

private:
    OperandPointer operand_;
    std::vector<Range> ranges_;
    std::vector<std::weak_ptr<const std::byte>> loaded_blocks_;
    std::vector<Block> retained_blocks_;
    std::size_t remaining_bytes_ = 0;
};

}  // namespace l1density::detail::cuda
