// Distance matrices, in device memory or in host memory.
#include "cuda/back_end.hpp"
#include "cuda/tile_scheduler.hpp"
#include "support/parallel.hpp"

namespace l1density::detail::cuda {
namespace {

/// The shape of the result. A symmetric matrix is square, and is computed above its diagonal.
struct MatrixShape {
    std::size_t row_count;
    std::size_t column_count;
    bool is_condensed;
    bool is_symmetric;
};

void fill_device_matrix(const TileScheduler& scheduler, const MatrixShape& shape, void* out,
                        Pipeline& pipeline) {
    const std::size_t stride = shape.column_count;
    const auto locate_entry = [&](std::size_t row, std::size_t column) {
        return static_cast<std::byte*>(out) +
               (row * stride + column) * get_result_bytes(scheduler.get_distance_type());
    };
    scheduler.run_tiles(pipeline, {0, false}, [&](const TileStep& step) {
        const std::size_t row = step.tile.rows.begin;
        const std::size_t column = step.tile.columns.begin;
        step.launch_kernel({.values = shape.is_condensed ? out : locate_entry(row, column),
                            .stride = stride,
                            .transposed = shape.is_symmetric ? locate_entry(column, row) : nullptr,
                            .transposed_stride = stride,
                            .is_condensed = shape.is_condensed,
                            .first_row = row,
                            .first_column = column});
    });
}

/// Copies `tile` from `source`, where it is a contiguous rectangle of `type`, to `matrix`.
void write_tile(const std::byte* source, ElementType type, const Tile& tile,
                const DistanceMatrix& matrix, const Execution& execution) {
    // Most of the time goes to page faults, and the rows of a tile lie on different pages.
    constexpr double nanoseconds_per_entry = 1;
    parallel_for_ranges(tile.rows.size(),
                        nanoseconds_per_entry * static_cast<double>(tile.columns.size()), execution,
                        [&](std::size_t begin, std::size_t end, const Execution&) {
                            for (std::size_t index = begin; index < end; ++index) {
                                const std::size_t row = tile.rows.begin + index;
                                if (const Range columns = matrix.clip_columns(row, tile.columns);
                                    columns.size() > 0) {
                                    const std::size_t offset = index * tile.columns.size() +
                                                               columns.begin - tile.columns.begin;
                                    copy_results(source + offset * get_result_bytes(type), type,
                                                 columns.size(), &matrix.at(row, columns.begin));
                                }
                            }
                        });
}

void fill_host_matrix(const TileScheduler& scheduler, const DistanceMatrix& matrix,
                      bool is_symmetric, Pipeline& pipeline) {
    const WorkspaceLayout layout{is_symmetric ? 2U : 1U, true};
    const ElementType type = scheduler.get_distance_type();
    scheduler.run_tiles(pipeline, layout, [&](const TileStep& step) {
        scheduler.launch_into_workspace(step, layout);
        const bool has_transpose = is_symmetric && !step.is_diagonal;
        const std::size_t tile_bytes = step.count_pairs() * get_result_bytes(type);
        std::byte* const staging = pipeline.get_staging(step.slot);
        pipeline.get_gpu().copy_bytes(staging, step.slot.workspace.get(),
                                      (has_transpose ? 2 : 1) * tile_bytes,
                                      step.slot.channel.stream);
        step.slot.on_completion = [=, &execution = pipeline.get_execution(), tile = step.tile] {
            write_tile(staging, type, tile, matrix, execution);
            if (has_transpose) {
                write_tile(staging + tile_bytes, type, {tile.columns, tile.rows}, matrix,
                           execution);
            }
        };
    });
}

}  // namespace

void fill_matrix(const OperandPointer& rows, const OperandPointer& columns, const OutputSpan& out,
                 Metric metric, const Execution& execution) {
    TileScheduler scheduler(rows, columns, metric);
    const MatrixShape shape{rows->size(), (columns ? columns : rows)->size(), !columns,
                            columns && scheduler.try_use_symmetry()};
    const DistanceMatrix matrix{static_cast<double*>(out.data), shape.row_count, shape.column_count,
                                shape.is_condensed, metric};
    check_output("out", out, scheduler.get_distance_type(), matrix.size());
    Pipeline pipeline(execution);
    if (out.is_on_device) {
        fill_device_matrix(scheduler, shape, out.data, pipeline);
    } else {
        fill_host_matrix(scheduler, matrix, shape.is_symmetric, pipeline);
    }
}

}  // namespace l1density::detail::cuda
