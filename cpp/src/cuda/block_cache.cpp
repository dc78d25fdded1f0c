#include "cuda/block_cache.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

namespace l1density::detail::cuda {

BlockCache::BlockCache(OperandPointer operand, std::size_t free_bytes)
    : operand_(std::move(operand)) {
    // Small blocks let the first tile start early, but a tile needs enough members to fill the GPU.
    constexpr std::size_t preferred_bytes = std::size_t{1} << 26U;
    constexpr std::size_t preferred_min_size = 2048;
    const std::size_t max_bytes = free_bytes / 32;
    const std::size_t member_count = operand_->size();
    for (std::size_t begin = 0; begin < member_count; begin = ranges_.back().end) {
        const auto sizes = std::views::iota(std::size_t{2}, member_count - begin + 1);
        const auto fits = [&](std::size_t size) {
            const std::size_t bytes = operand_->count_bytes({begin, begin + size});
            return bytes <= max_bytes && (bytes <= preferred_bytes || size <= preferred_min_size);
        };
        std::size_t size = *std::ranges::partition_point(sizes, fits) - 1;
        if (begin + size < member_count && size > member_alignment) {
            size -= size % member_alignment;
        }
        ranges_.push_back({begin, begin + size});
    }
    loaded_blocks_.resize(ranges_.size());
}

std::size_t BlockCache::count_largest_block_bytes() const {
    std::size_t bytes = 0;
    for (const Range members : ranges_) {
        bytes = std::max(bytes, operand_->count_bytes(members));
    }
    return bytes;
}

Block BlockCache::get_block(std::size_t index, Pipeline& pipeline) {
    if (Block block = loaded_blocks_[index].lock()) {
        return block;
    }
    Block block = operand_->load_block(ranges_[index], pipeline);
    loaded_blocks_[index] = block;
    // A view of the caller's memory has no owner.
    if (const std::size_t bytes = operand_->count_bytes(ranges_[index]);
        block.use_count() > 0 && bytes <= remaining_bytes_) {
        remaining_bytes_ -= bytes;
        retained_blocks_.push_back(block);
    }
    return block;
}

std::shared_ptr<const BlockCache> load_reference(const OperandPointer& reference, bool must_fit,
                                                 const Execution& execution) {
    Pipeline pipeline(execution);
    const std::size_t free_bytes = pipeline.get_gpu().count_free_bytes();
    const std::size_t capacity = free_bytes / 4 * 3;
    // Queries must be able to stream the other blocks through the remaining memory.
    const auto cache = std::make_shared<BlockCache>(reference, free_bytes - capacity);
    cache->set_capacity(capacity);
    std::size_t total_bytes = 0;
    std::size_t resident_count = 0;
    for (const Range members : cache->get_ranges()) {
        total_bytes += reference->count_bytes(members);
        resident_count += total_bytes <= capacity ? 1 : 0;
    }
    if (must_fit && total_bytes > capacity) {
        pipeline.get_gpu().throw_out_of_memory(total_bytes, capacity,
                                               "the index's copy of the rows",
                                               "build it from rows in host memory");
    }
    for (std::size_t index = 0; index < resident_count; ++index) {
        cache->get_block(index, pipeline);
    }
    pipeline.complete_all();
    cache->set_capacity(0);
    return cache;
}

}  // namespace l1density::detail::cuda
