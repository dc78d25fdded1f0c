#include "neighbors/neighbor_heaps.hpp"

#include <algorithm>

#include "distributions/piecewise.hpp"
#include "support/parallel.hpp"
#include "support/validation.hpp"

namespace l1density::detail {
namespace {

/// Calls `merge_strip(members)` in parallel, for the `count` rows or columns of `matrix`.
template <class MergeStrip>
void for_each_strip(const DistanceMatrix& matrix, std::size_t count, const Execution& execution,
                    const MergeStrip& merge_strip) {
    constexpr std::size_t strip_size = 256;
    parallel_for(divide_up(count, strip_size), static_cast<double>(matrix.size()), execution,
                 [&](std::size_t task, const Execution&) {
                     merge_strip({task * strip_size, std::min(count, (task + 1) * strip_size)});
                 });
}

}  // namespace

void check_neighbor_count(std::size_t k, std::size_t member_count) {
    if (k == 0 || k >= member_count) {
        throw_invalid_argument("k must be at least 1 and less than the ", member_count,
                               " distributions, but is ", k);
    }
}

NeighborHeaps::NeighborHeaps(std::size_t member_count, std::size_t k)
    : k_(k), max_distances_(member_count, infinity) {
    // As an unsigned value, `missing_index` sorts after every valid index.
    neighbors_.assign(member_count * k, {infinity, static_cast<std::size_t>(missing_index)});
}

void NeighborHeaps::check_output(std::span<const std::int64_t> indices,
                                 std::span<const double> distances) const {
    check_length("indices", indices.size(), output_size(), "k for each distribution");
    check_length("distances", distances.size(), output_size(), "k for each distribution");
}

inline void NeighborHeaps::push_neighbor(std::size_t member, Neighbor neighbor) {
    if (neighbor.first <= max_distances_[member] && neighbor < get_heap(member).front()) {
        const auto heap = get_heap(member);
        std::ranges::pop_heap(heap);
        heap.back() = neighbor;
        std::ranges::push_heap(heap);
        max_distances_[member] = heap.front().first;
    }
}

void NeighborHeaps::merge_rows(const DistanceMatrix& matrix, const Tile& tile,
                               const Execution& execution) {
    for_each_strip(matrix, matrix.row_count, execution, [&](Range rows) {
        matrix.for_each_pair(
            {rows, {0, matrix.column_count}}, [&, origin = tile](std::size_t i, std::size_t j) {
                push_neighbor(origin.rows.begin + i, {matrix.at(i, j), origin.columns.begin + j});
            });
    });
}

void NeighborHeaps::merge_matrix(const DistanceMatrix& matrix, const Tile& tile,
                                 const Execution& execution) {
    merge_rows(matrix, tile, execution);
    for_each_strip(matrix, matrix.column_count, execution, [&](Range columns) {
        matrix.for_each_pair(
            {{0, matrix.row_count}, columns}, [&, origin = tile](std::size_t i, std::size_t j) {
                push_neighbor(origin.columns.begin + j, {matrix.at(i, j), origin.rows.begin + i});
            });
    });
}

void NeighborHeaps::merge_neighbors(const Tile& tile, std::span<const std::int64_t> indices,
                                    std::span<const double> distances) {
    for (const Range range : {tile.rows, tile.columns}) {
        if (range.begin >= range.end || range.end > max_distances_.size()) {
            throw_invalid_argument("the tile must be non-empty and within ", max_distances_.size(),
                                   " distributions, but spans ", range.begin, " to ", range.end);
        }
    }
    const std::size_t row_count = tile.rows.size();
    const bool is_diagonal = tile.rows.begin == tile.columns.begin;
    const std::size_t member_count = row_count + (is_diagonal ? 0 : tile.columns.size());
    const std::size_t neighbor_count = indices.size() / member_count;
    check_length("distances", distances.size(), indices.size(), "one for each index");
    const auto get_member = [&](std::size_t index) {
        return index < row_count ? tile.rows.begin + index : tile.columns.begin + index - row_count;
    };
    for (std::size_t index = 0; index < member_count; ++index) {
        for (std::size_t k = index * neighbor_count; k < (index + 1) * neighbor_count; ++k) {
            if (indices[k] != missing_index) {
                push_neighbor(get_member(index),
                              {distances[k], get_member(static_cast<std::size_t>(indices[k]))});
            }
        }
    }
}

void NeighborHeaps::write_sorted(std::span<std::int64_t> indices, std::span<double> distances,
                                 const Execution& execution) {
    check_output(indices, distances);
    parallel_for_ranges(max_distances_.size(), 50 * static_cast<double>(k_), execution,
                        [&](std::size_t begin, std::size_t end, const Execution&) {
                            for (std::size_t member = begin; member < end; ++member) {
                                // A range in descending order is still a max-heap.
                                const auto heap = get_heap(member);
                                std::ranges::sort(heap, std::ranges::greater{});
                                for (std::size_t rank = 0; rank < k_; ++rank) {
                                    const auto [distance, index] = heap[k_ - 1 - rank];
                                    distances[member * k_ + rank] = distance;
                                    indices[member * k_ + rank] = static_cast<std::int64_t>(index);
                                }
                            }
                        });
}

}  // namespace l1density::detail
