// The unresolved pairs are the edges of a graph on the local indices. Most of them join close
// members, or involve one of a few members with large residuals. A block of members against all
// their adjacent members is then much faster than computing its pairs individually.
#include "pairwise/exact_fallback.hpp"

#include <algorithm>
#include <utility>

#include "support/parallel.hpp"

namespace l1density::detail {
namespace {

using IndexList = std::vector<std::uint32_t>;
using AdjacencyLists = std::vector<IndexList>;

constexpr std::size_t rows_per_block = 128;

/// Returns the matrix entry for two local indices, or null if the matrix has none.
double* find_entry(const DistanceRequest& request, std::size_t first, std::size_t second) {
    const auto [row, index] = std::minmax(first, second);
    const std::size_t column_offset = request.get_column_offset();
    const bool is_pair = row < request.matrix.row_count && index >= column_offset && row != index;
    return is_pair ? &request.matrix.at(row, index - column_offset) : nullptr;
}

/// Returns the graph of unresolved pairs, or no lists if more than half of all pairs are in it.
AdjacencyLists build_adjacency_lists(const DistanceRequest& request, const Execution& execution) {
    const DistanceMatrix& matrix = request.matrix;
    AdjacencyLists adjacency(request.members.size());
    std::size_t edge_count = 0;
    const auto add_edge_if_unresolved = [&](std::size_t row, std::size_t column) {
        if (matrix.at(row, column) == unresolved_marker) {
            const std::size_t index = request.get_column_offset() + column;
            adjacency[row].push_back(static_cast<std::uint32_t>(index));
            adjacency[index].push_back(static_cast<std::uint32_t>(row));
            ++edge_count;
        }
    };
    for (std::size_t row = 0; row < matrix.row_count; ++row) {
        matrix.for_each_pair({{row, row + 1}, {0, matrix.column_count}}, add_edge_if_unresolved);
        if (edge_count > matrix.size() / 2) {
            return {};
        }
        execution.checkpoint();
    }
    return adjacency;
}

/// Returns the vertices that have edges: first those whose degree is over twice the mean degree of
/// their adjacent vertices, and then the others in breadth-first order.
IndexList order_vertices(const AdjacencyLists& adjacency) {
    IndexList order;
    std::vector<std::uint8_t> is_listed(adjacency.size());
    const auto append_vertex = [&](std::uint32_t vertex) {
        if (!adjacency[vertex].empty() && std::exchange(is_listed[vertex], 1) == 0) {
            order.push_back(vertex);
        }
    };
    for (std::uint32_t vertex = 0; vertex < adjacency.size(); ++vertex) {
        std::size_t adjacent_degree_sum = 0;
        for (const std::uint32_t adjacent : adjacency[vertex]) {
            adjacent_degree_sum += adjacency[adjacent].size();
        }
        if (adjacency[vertex].size() * adjacency[vertex].size() > 2 * adjacent_degree_sum) {
            append_vertex(vertex);
        }
    }
    for (std::uint32_t start = 0; start < adjacency.size(); ++start) {
        std::size_t next = order.size();
        for (append_vertex(start); next < order.size(); ++next) {
            std::ranges::for_each(adjacency[order[next]], append_vertex);
        }
    }
    return order;
}

/// Divides the unresolved pairs into blocks and individual pairs.
class FallbackPlan {
public:
    FallbackPlan(const ApproximableCollection& collection, const CostModel& costs,
                 const DistanceRequest& request, AdjacencyLists adjacency)
        : collection_(collection),
          costs_(costs),
          request_(request),
          adjacency_(std::move(adjacency)) {
        // Each edge is assigned to the endpoint that comes first in `order`.
        const IndexList order = order_vertices(adjacency_);
        std::vector<std::uint8_t> is_visited(adjacency_.size());
        IndexList rows;
        for (const std::uint32_t vertex : order) {
            is_visited[vertex] = 1;
            std::erase_if(adjacency_[vertex],
                          [&](std::uint32_t adjacent) { return is_visited[adjacent] != 0; });
            if (!adjacency_[vertex].empty()) {
                rows.push_back(vertex);
            }
            if (rows.size() == rows_per_block || (vertex == order.back() && !rows.empty())) {
                add_rows(std::exchange(rows, {}));
            }
        }
    }

    [[nodiscard]] double get_cost() const { return block_cost_ + individual_cost_; }

    void compute_pairs(const Execution& execution) const {
        const Metric metric = request_.matrix.metric;
        for (const auto& [rows, columns] : blocks_) {
            std::vector<double> distances(rows.size() * columns.size());
            collection_.compute_exact(
                Indices(get_members(rows)), Indices(get_members(columns)),
                DistanceMatrix::make_rectangular(distances, rows.size(), columns.size(), metric),
                execution);
            for (std::size_t k = 0; k < distances.size(); ++k) {
                if (double* entry = find_entry(request_, rows[k / columns.size()],
                                               columns[k % columns.size()])) {
                    *entry = distances[k];
                }
            }
        }
        parallel_for(individual_rows_.size(), individual_cost_, execution,
                     [&](std::size_t k, const Execution& inner) {
                         const std::uint32_t vertex = individual_rows_[k];
                         for (const std::uint32_t adjacent : adjacency_[vertex]) {
                             inner.checkpoint();
                             *find_entry(request_, vertex, adjacent) = collection_.compute_distance(
                                 request_.members[vertex], request_.members[adjacent], metric,
                                 inner);
                         }
                     });
    }

private:
    struct Block {
        IndexList rows;
        IndexList columns;  ///< All vertices that are adjacent to one of `rows`.
    };

    [[nodiscard]] IndexList get_members(Indices local_indices) const {
        IndexList members(local_indices.size());
        std::ranges::transform(local_indices, members.begin(),
                               [&](std::uint32_t index) { return request_.members[index]; });
        return members;
    }

    /// Schedules the edges of `rows` as one block or as individual pairs, whichever costs less.
    void add_rows(IndexList rows) {
        IndexList columns;
        double individual_cost = 0;
        for (const std::uint32_t vertex : rows) {
            const IndexList& adjacent = adjacency_[vertex];
            const double piece_count = collection_.count_pieces(request_.members[vertex]);
            individual_cost +=
                costs_.single_pair * (piece_count * static_cast<double>(adjacent.size()) +
                                      collection_.count_total_pieces(get_members(adjacent)));
            columns.insert(columns.end(), adjacent.begin(), adjacent.end());
        }
        std::vector<std::uint8_t> is_seen(adjacency_.size());
        std::erase_if(columns,
                      [&](std::uint32_t vertex) { return std::exchange(is_seen[vertex], 1) != 0; });
        const double block_cost =
            collection_.estimate_exact_cost(costs_, get_members(rows), get_members(columns));
        if (individual_cost <= block_cost) {
            individual_rows_.insert(individual_rows_.end(), rows.begin(), rows.end());
            individual_cost_ += individual_cost;
        } else {
            columns.shrink_to_fit();
            blocks_.push_back({std::move(rows), std::move(columns)});
            block_cost_ += block_cost;
        }
    }

    const ApproximableCollection& collection_;
    const CostModel& costs_;
    const DistanceRequest& request_;
    AdjacencyLists adjacency_;
    std::vector<Block> blocks_;
    IndexList individual_rows_;  ///< The vertices whose edges are computed individually.
    double block_cost_ = 0;
    double individual_cost_ = 0;
};

}  // namespace

void compute_unresolved_pairs(const ApproximableCollection& collection, const CostModel& costs,
                              const DistanceRequest& request, const Execution& execution) {
    if (AdjacencyLists adjacency = build_adjacency_lists(request, execution); !adjacency.empty()) {
        const FallbackPlan plan(collection, costs, request, std::move(adjacency));
        if (plan.get_cost() < collection.estimate_exact_cost(costs, request)) {
            plan.compute_pairs(execution);
            return;
        }
    }
    collection.compute_exact(request.rows(), request.columns(), request.matrix, execution);
}

}  // namespace l1density::detail
