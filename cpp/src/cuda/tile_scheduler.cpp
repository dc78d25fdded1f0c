#include "cuda/tile_scheduler.hpp"

#include <algorithm>
#include <cmath>

#include "support/parallel.hpp"

namespace l1density::detail::cuda {
namespace {

constexpr std::size_t max_tile_pair_count = std::size_t{1} << 24U;
constexpr std::size_t max_workspace_bytes = std::size_t{1} << 27U;

/// One side of a tile: consecutive members of one block.
struct Strip {
    std::size_t block_index;
    Range members;
};

/// Splits each block evenly into strips of at most `max_size` members.
std::vector<Strip> make_strips(const BlockCache& blocks, std::size_t max_size) {
    const std::size_t alignment = max_size >= member_alignment ? member_alignment : 1;
    max_size -= max_size % alignment;
    std::vector<Strip> strips;
    for (std::size_t index = 0; index < blocks.get_ranges().size(); ++index) {
        const Range members = blocks.get_ranges()[index];
        const std::size_t size =
            round_up(divide_up(members.size(), divide_up(members.size(), max_size)), alignment);
        for (std::size_t begin = members.begin; begin < members.end; begin += size) {
            strips.push_back({index, {begin, std::min(members.end, begin + size)}});
        }
    }
    return strips;
}

std::size_t find_max_size(const std::vector<Strip>& strips) {
    const auto get_size = [](const Strip& strip) { return strip.members.size(); };
    return get_size(std::ranges::max(strips, {}, get_size));
}

}  // namespace

TileScheduler::TileScheduler(const OperandPointer& rows, const OperandPointer& columns,
                             Metric metric, const BlockCache* resident_columns)
    : rows_(columns ? rows->match_format(*columns) : rows),
      columns_(columns ? columns->match_format(*rows) : rows),
      is_triangular_(!columns),
      resident_columns_(columns_ == columns ? resident_columns : nullptr),
      plan_(rows_->plan_kernel(*columns_, metric)) {}

bool TileScheduler::try_use_symmetry() {
    return is_triangular_ = is_triangular_ || rows_->has_same_members(*columns_);
}

void TileScheduler::run_tiles(Pipeline& pipeline, WorkspaceLayout layout,
                              const std::function<void(const TileStep&)>& queue_step) const {
    if (rows_->size() == 0 || columns_->size() == 0) {
        return;
    }
    Gpu& gpu = pipeline.get_gpu();
    const std::size_t free_bytes = gpu.count_free_bytes();
    // With less, the tiles would be so small that the call would seem to hang.
    if (const std::size_t min_bytes = 2 * gpu.get_staging_bytes(); free_bytes < min_bytes) {
        gpu.throw_out_of_memory(min_bytes, free_bytes, "the tiles of distances");
    }
    BlockCache column_blocks =
        resident_columns_ != nullptr ? *resident_columns_ : BlockCache(columns_, free_bytes);
    BlockCache rectangle_row_blocks(rows_, free_bytes);
    BlockCache& row_blocks = is_triangular_ ? column_blocks : rectangle_row_blocks;

    const std::size_t bytes_per_pair = layout.tile_count * get_result_bytes(plan_.distance_type);
    std::size_t pair_limit = std::min(plan_.tile_pair_count, max_tile_pair_count);
    if (bytes_per_pair > 0) {
        const std::size_t byte_limit = std::min(
            free_bytes / 16, layout.is_staged ? gpu.get_staging_bytes() : max_workspace_bytes);
        pair_limit = std::clamp<std::size_t>(byte_limit / bytes_per_pair, 1, pair_limit);
    }
    const auto side = static_cast<std::size_t>(std::sqrt(static_cast<double>(pair_limit)));
    const std::vector<Strip> row_strips = make_strips(
        row_blocks, is_triangular_ ? side : pair_limit / std::min(side, columns_->size()));
    const std::vector<Strip> column_strips =
        is_triangular_ ? row_strips
                       : make_strips(column_blocks, pair_limit / find_max_size(row_strips));
    const std::size_t workspace_bytes =
        find_max_size(row_strips) * find_max_size(column_strips) * bytes_per_pair;

    // Each slot, and the tile being prepared, may hold blocks that are not retained.
    const std::size_t reserved_bytes =
        free_bytes / 8 + Pipeline::tile_slot_count * workspace_bytes +
        (Pipeline::tile_slot_count + 2) *
            (row_blocks.count_largest_block_bytes() + column_blocks.count_largest_block_bytes());
    if (row_strips.size() > 1) {
        column_blocks.set_capacity(free_bytes - std::min(reserved_bytes, free_bytes));
    }

    const std::size_t tile_count = is_triangular_ ? pair_count(row_strips.size() + 1)
                                                  : row_strips.size() * column_strips.size();
    std::size_t queued_count = 0;
    const auto queue_tile = [&](const Strip& rows, const Strip& columns, bool is_diagonal) {
        const Block row_block = row_blocks.get_block(rows.block_index, pipeline);
        const Block column_block = column_blocks.get_block(columns.block_index, pipeline);
        Slot& slot = pipeline.acquire_tile_slot();
        slot.referents = {row_block, column_block};
        if (workspace_bytes > 0 && !slot.workspace) {
            slot.workspace = gpu.allocate(workspace_bytes, "a tile of distances");
        }
        queue_step(
            {{rows.members, columns.members}, is_diagonal, slot, [&](TileOutput output) {
                 output.row_count = static_cast<unsigned>(rows.members.size());
                 output.column_count = static_cast<unsigned>(columns.members.size());
                 output.is_diagonal = is_diagonal;
                 const KernelCall call = plan_.make_call(
                     {row_block.get(), row_blocks.get_ranges()[rows.block_index], rows.members},
                     {column_block.get(), column_blocks.get_ranges()[columns.block_index],
                      columns.members},
                     output);
                 gpu.launch_kernel(call, slot.channel.stream);
             }});
        if (const Execution& execution = pipeline.get_execution(); execution.progress) {
            execution.progress(static_cast<double>(queued_count++) /
                               static_cast<double>(tile_count));
        }
    };
    // Sorted data has its nearest neighbors on the diagonal, so those tiles go first.
    for (std::size_t index = 0; is_triangular_ && index < row_strips.size(); ++index) {
        queue_tile(row_strips[index], row_strips[index], true);
    }
    for (std::size_t i = 0; i < row_strips.size(); ++i) {
        for (std::size_t j = is_triangular_ ? i + 1 : 0; j < column_strips.size(); ++j) {
            queue_tile(row_strips[i], column_strips[j], false);
        }
    }
    pipeline.complete_all();
}

std::byte* TileScheduler::launch_into_workspace(const TileStep& step,
                                                WorkspaceLayout layout) const {
    std::byte* const values = step.slot.workspace.get();
    const std::size_t offset =
        step.is_diagonal ? 0 : step.count_pairs() * get_result_bytes(plan_.distance_type);
    std::byte* const transposed = layout.tile_count == 2 ? values + offset : nullptr;
    step.launch_kernel({.values = values,
                        .stride = step.tile.columns.size(),
                        .transposed = transposed,
                        .transposed_stride = step.tile.rows.size()});
    return transposed;
}

}  // namespace l1density::detail::cuda
