// The k nearest neighbors, from one tile of distances at a time.
#include <algorithm>

#include "l1density/approximate.hpp"
#include "neighbors/neighbor_heaps.hpp"
#include "pairwise/planner.hpp"
#include "support/buffer.hpp"
#include "support/parallel.hpp"

namespace l1density {

using namespace detail;

void Distributions::nearest(std::size_t k, std::span<std::int64_t> indices,
                            std::span<double> distances, Metric metric, const Accuracy& accuracy,
                            const Execution& execution) const {
    if (execution.device.is_cuda) {
        gpu::nearest(*this, k, indices, distances, metric, execution);
        return;
    }
    check_neighbor_count(k, size());
    NeighborHeaps heaps(size(), k);
    heaps.check_output(indices, distances);
    constexpr std::size_t max_tile_side = 4096;
    const std::size_t block_count = divide_up(size(), max_tile_side);
    const std::size_t side = divide_up(size(), block_count);
    const Buffer<double> buffer(block_count == 1 ? pair_count(side) : side * side);
    Accuracy tile_accuracy = accuracy;
    tile_accuracy.delta /= static_cast<double>(pair_count(block_count + 1));

    double progress = 0;
    for (std::size_t row = 0; row < size(); row += side) {
        for (std::size_t column = row; column < size(); column += side) {
            const Tile tile{{row, std::min(size(), row + side)},
                            {column, std::min(size(), column + side)}};
            const DistanceMatrix matrix{buffer.data(), tile.rows.size(), tile.columns.size(),
                                        row == column, metric};
            const double previous_progress = progress;
            progress +=
                static_cast<double>(matrix.size()) / static_cast<double>(pair_count(size()));
            compute_distances(*collection_, tile, matrix, tile_accuracy,
                              scale_progress(execution, previous_progress, progress));
            heaps.merge_matrix(matrix, tile, execution);
        }
    }
    heaps.write_sorted(indices, distances, execution);
}

void Distributions::find_bipartite_neighbors(std::size_t row_count, std::size_t k,
                                             std::span<std::int64_t> indices,
                                             std::span<double> distances, Metric metric,
                                             const Accuracy& accuracy,
                                             const Execution& execution) const {
    check_neighbor_count(k, size());
    check_row_count(row_count, size());
    if (execution.device.is_cuda) {
        const DistributionCollection& members = collection_->validate_members(metric, execution);
        const cuda::OperandPointer rows = members.make_operand({0, row_count}, execution);
        cuda::find_bipartite_neighbors(rows, members.make_operand({row_count, size()}, execution),
                                       {k, indices, distances}, metric, execution);
        return;
    }
    NeighborHeaps heaps(size(), k);
    heaps.check_output(indices, distances);
    const std::size_t column_count = size() - row_count;
    const Buffer<double> buffer(row_count * column_count);
    cdist(row_count, buffer, metric, accuracy, execution);
    heaps.merge_matrix(DistanceMatrix::make_rectangular(buffer, row_count, column_count, metric),
                       {{0, row_count}, {row_count, size()}}, execution);
    heaps.write_sorted(indices, distances, execution);
}

void gpu::nearest(const Distributions& distributions, std::size_t k, const OutputSpan& indices,
                  const OutputSpan& distances, Metric metric, const Execution& execution) {
    check_neighbor_count(k, distributions.size());
    cuda::find_neighbors(make_operand(distributions, metric, execution), {k, indices, distances},
                         metric, execution);
}

}  // namespace l1density
