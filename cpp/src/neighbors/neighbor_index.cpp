#include "l1density/neighbor_index.hpp"

#include <algorithm>
#include <utility>

#include "neighbors/neighbor_heaps.hpp"
#include "pairwise/distribution_collection.hpp"
#include "support/buffer.hpp"
#include "support/parallel.hpp"

namespace l1density {

using namespace detail;

namespace {

std::vector<Tile> make_query_tiles(std::size_t query_count, std::size_t reference_count) {
    constexpr std::size_t max_tile_side = 2048;
    const std::size_t height = std::clamp<std::size_t>(query_count, 1, max_tile_side);
    return DistanceMatrix{nullptr, query_count, reference_count, false, {}}.make_tiles(
        height, max_tile_side * max_tile_side / height);
}

template <class T>
std::span<T> get_host_span(std::string_view name, const OutputSpan& out, ElementType type) {
    if (out.is_on_device || out.type != type) {
        throw_invalid_argument("for an index on the CPU, ", name, " must be ",
                               type == ElementType::int64 ? "int64" : "float64",
                               " values in host memory");
    }
    return {static_cast<T*>(out.data), out.size};
}

}  // namespace

NeighborIndex::NeighborIndex(Distributions reference, Metric metric, const Execution& execution)
    : reference_(std::move(reference)),
      metric_(metric),
      device_(execution.device),
      validated_reference_(&reference_.get_collection().validate_members(metric, execution)) {
    if (device_.is_cuda || validated_reference_->is_on_device()) {
        device_blocks_ = validated_reference_->load_on_gpu(execution);
    }
}

Execution NeighborIndex::bind_to_device(Execution execution) const {
    execution.device = {device_.is_cuda, device_.index, execution.device.stream};
    return execution;
}

void NeighborIndex::query(const Distributions& queries, std::size_t k, const OutputSpan& indices,
                          const OutputSpan& distances, const Execution& execution) const {
    if (k == 0 || k > size()) {
        throw_invalid_argument("k must be from 1 to the ", size(), " references, but is ", k);
    }
    const Execution bound = bind_to_device(execution);
    queries.get_collection().check_comparable(reference_.get_collection());
    const DistributionCollection& rows = queries.get_collection().validate_members(metric_, bound);
    if (device_.is_cuda || rows.is_on_device()) {
        const cuda::OperandPointer operand = rows.make_operand({0, rows.size()}, bound);
        cuda::query_neighbors(operand, *device_blocks_, {k, indices, distances}, metric_, bound);
        return;
    }
    const auto index_span = get_host_span<std::int64_t>("indices", indices, ElementType::int64);
    const auto distance_span = get_host_span<double>("distances", distances, ElementType::float64);
    NeighborHeaps heaps(queries.size(), k);
    heaps.check_output(index_span, distance_span);
    const std::vector<Tile> tiles = make_query_tiles(queries.size(), size());
    const Buffer<double> buffer(tiles.empty() ? 0 : tiles[0].rows.size() * tiles[0].columns.size());
    const auto tile_count = static_cast<double>(tiles.size());
    for (double index = 0; const Tile& tile : tiles) {
        const DistanceMatrix matrix{buffer.data(), tile.rows.size(), tile.columns.size(), false,
                                    metric_};
        rows.compute_exact_to(*validated_reference_, tile, matrix,
                              scale_progress(bound, index / tile_count, (index + 1) / tile_count));
        heaps.merge_rows(matrix, tile, bound);
        ++index;
    }
    heaps.write_sorted(index_span, distance_span, bound);
}

void NeighborIndex::download_rows(std::span<double> out, const Execution& execution) const {
    if (!device_.is_cuda) {
        throw_invalid_argument("download_rows needs an index on a GPU, but this one is on the CPU");
    }
    cuda::download_rows(*device_blocks_, out, bind_to_device(execution));
}

}  // namespace l1density
