// Runs a matrix of distances tile by tile, within the free memory of the GPU.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <vector>

#include "cuda/block_cache.hpp"
#include "cuda/operand.hpp"

namespace l1density::detail::cuda {

/// The memory of a slot that the distance kernel writes to.
struct WorkspaceLayout {
    /// 0 if the kernel writes to the result, 1 for the tile, and 2 for the tile and its transpose.
    std::size_t tile_count;

    /// True if the workspace is copied to the slot's pinned buffer, which then limits its size.
    bool is_staged;
};

/// One tile in flight, whose operands are loaded.
struct TileStep {
    Tile tile;
    bool is_diagonal;
    Slot& slot;

    /// Queues the distance kernel. It sets the shape of `output`.
    std::function<void(TileOutput output)> launch_kernel;

    [[nodiscard]] std::size_t count_pairs() const { return tile.rows.size() * tile.columns.size(); }
};

class TileScheduler {
public:
    /// If `columns` is null, the tiles cover the upper triangle of `rows` against itself.
    /// `resident_columns` may hold blocks of `columns` that are already loaded.
    TileScheduler(const OperandPointer& rows, const OperandPointer& columns, Metric metric,
                  const BlockCache* resident_columns = nullptr);

    /// Switches to the upper triangle if the rows equal the columns. Returns whether they do.
    bool try_use_symmetry();

    [[nodiscard]] ElementType get_distance_type() const { return plan_.distance_type; }

    /// Calls `queue_step` for each tile, and completes the pipeline.
    void run_tiles(Pipeline& pipeline, WorkspaceLayout layout,
                   const std::function<void(const TileStep&)>& queue_step) const;

    /// Queues the kernel of `step` into its workspace. Returns the transposed tile, if the layout
    /// has one. A diagonal tile is its own transpose.
    // NOLINTNEXTLINE(modernize-use-nodiscard): a staged tile is copied with its transpose.
    std::byte* launch_into_workspace(const TileStep& step, WorkspaceLayout layout) const;

private:
    OperandPointer rows_;
    OperandPointer columns_;
    bool is_triangular_;
    const BlockCache* resident_columns_;
    KernelPlan plan_;
};

}  // namespace l1density::detail::cuda
