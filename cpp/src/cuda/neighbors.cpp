// Nearest neighbors. Each tile is merged into the lists of its rows, and its transpose into those
// of its columns, so only the lists leave the GPU.
#include <optional>

#include "cuda/back_end.hpp"
#include "cuda/tile_scheduler.hpp"

namespace l1density::detail::cuda {
namespace {

struct SearchLayout {
    std::size_t list_count;

    /// The index of column 0 in the result. Row 0 has index 0.
    std::size_t column_offset;

    /// True if the columns have lists too, from `column_offset` on.
    bool has_column_lists;
};

template <class Real>
void search_tiles(const TileScheduler& scheduler, const SearchLayout& search,
                  const NeighborLists<Real>& lists, Pipeline& pipeline) {
    Gpu& gpu = pipeline.get_gpu();
    gpu.launch_kernel(ClearNeighborsKernel<Real>{lists, search.list_count},
                      pipeline.acquire_transfer_slot().channel.stream);
    const WorkspaceLayout layout{search.has_column_lists ? 2U : 1U, false};
    std::optional<Stream> previous_stream;
    scheduler.run_tiles(pipeline, layout, [&](const TileStep& step) {
        const std::byte* const transposed = scheduler.launch_into_workspace(step, layout);
        const Stream stream = step.slot.channel.stream;
        // The distance kernels of several tiles run concurrently, but their merges must not.
        if (previous_stream) {
            gpu.order_after(stream, *previous_stream);
        }
        previous_stream = stream;
        const auto merge_rows = [&](const std::byte* tile, Range rows, Range columns) {
            gpu.launch_kernel(
                MergeNeighborsKernel<Real>{reinterpret_cast<const Real*>(tile),
                                           static_cast<unsigned>(rows.size()),
                                           static_cast<unsigned>(columns.size()), columns.begin,
                                           step.is_diagonal, lists.skip_lists(rows.begin)},
                stream);
        };
        const Range columns{search.column_offset + step.tile.columns.begin,
                            search.column_offset + step.tile.columns.end};
        merge_rows(step.slot.workspace.get(), step.tile.rows, columns);
        if (search.has_column_lists && !step.is_diagonal) {
            merge_rows(transposed, columns, step.tile.rows);
        }
    });
}

void run_search(const TileScheduler& scheduler, const SearchLayout& search,
                const NeighborOutput& out, const Execution& execution) {
    const ElementType type = scheduler.get_distance_type();
    check_output("indices", out.indices, ElementType::int64, search.list_count * out.k);
    check_output("distances", out.distances, type, search.list_count * out.k);
    Pipeline pipeline(execution);
    if (search.list_count == 0) {
        return;
    }
    const auto get_device_memory = [&](const OutputSpan& span, ElementType element_type) {
        return span.is_on_device
                   ? span.data
                   : pipeline.allocate_until_end(span.size * get_result_bytes(element_type),
                                                 "the neighbors", "lower k");
    };
    auto* const indices =
        static_cast<std::int64_t*>(get_device_memory(out.indices, ElementType::int64));
    void* const distances = get_device_memory(out.distances, type);
    if (type == ElementType::float32) {
        search_tiles<float>(scheduler, search, {static_cast<float*>(distances), indices, out.k},
                            pipeline);
    } else {
        search_tiles<double>(scheduler, search, {static_cast<double*>(distances), indices, out.k},
                             pipeline);
    }
    if (!out.indices.is_on_device) {
        pipeline.download_values(indices, out.indices, ElementType::int64);
    }
    if (!out.distances.is_on_device) {
        pipeline.download_values(distances, out.distances, type);
    }
    pipeline.complete_all();
}

}  // namespace

void find_neighbors(const OperandPointer& members, const NeighborOutput& out, Metric metric,
                    const Execution& execution) {
    run_search({members, nullptr, metric}, {members->size(), 0, true}, out, execution);
}

void find_bipartite_neighbors(const OperandPointer& rows, const OperandPointer& columns,
                              const NeighborOutput& out, Metric metric,
                              const Execution& execution) {
    run_search({rows, columns, metric}, {rows->size() + columns->size(), rows->size(), true}, out,
               execution);
}

void query_neighbors(const OperandPointer& queries, const BlockCache& reference,
                     const NeighborOutput& out, Metric metric, const Execution& execution) {
    run_search({queries, reference.get_operand(), metric, &reference}, {queries->size(), 0, false},
               out, execution);
}

}  // namespace l1density::detail::cuda
