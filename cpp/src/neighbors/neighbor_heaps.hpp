// The top-k merge of every neighbor search, local or distributed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "l1density/execution.hpp"
#include "metrics/distance_matrix.hpp"

namespace l1density::detail {

/// Throws unless each of `member_count` members has `k` other members, and `k` is positive.
void check_neighbor_count(std::size_t k, std::size_t member_count);

/// The k nearest neighbors seen so far for each of `member_count` members. Neighbors are ordered by
/// distance and then by index, so the result does not depend on the order of the merges.
class NeighborHeaps {
public:
    /// Pads the output of a member that has fewer than k neighbors, with an infinite distance.
    static constexpr std::int64_t missing_index = -1;

    NeighborHeaps(std::size_t member_count, std::size_t k);

    [[nodiscard]] std::size_t output_size() const { return neighbors_.size(); }

    /// Throws unless `indices` and `distances` have k entries for each member.
    void check_output(std::span<const std::int64_t> indices,
                      std::span<const double> distances) const;

    /// Merges each entry of `matrix` into the heaps of both its row and its column. `tile` holds
    /// the members that are the matrix's rows and columns.
    void merge_matrix(const DistanceMatrix& matrix, const Tile& tile, const Execution& execution);

    /// As `merge_matrix`, for the heaps of the rows alone.
    void merge_rows(const DistanceMatrix& matrix, const Tile& tile, const Execution& execution);

    /// Merges the output of a search within `tile`: equally many neighbors for each of its rows and
    /// then, unless they are the same members, for each of its columns. `indices` refer to that
    /// concatenated list.
    void merge_neighbors(const Tile& tile, std::span<const std::int64_t> indices,
                         std::span<const double> distances);

    /// Writes k neighbors for each member, nearest first.
    void write_sorted(std::span<std::int64_t> indices, std::span<double> distances,
                      const Execution& execution);

private:
    /// A distance and an index.
    using Neighbor = std::pair<double, std::size_t>;

    std::span<Neighbor> get_heap(std::size_t member) { return {&neighbors_[member * k_], k_}; }

    void push_neighbor(std::size_t member, Neighbor neighbor);

    std::size_t k_;
    std::vector<Neighbor> neighbors_;    ///< One max-heap of k for each member.
    std::vector<double> max_distances_;  ///< The distance at the root of each heap.
};

}  // namespace l1density::detail
