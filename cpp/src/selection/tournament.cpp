#include "l1density/tournament.hpp"

#include <algorithm>
#include <cmath>

#include "l1density/distance.hpp"
#include "l1density/memory.hpp"
#include "support/sort.hpp"
#include "support/validation.hpp"

namespace l1density {

using namespace detail;

namespace {

std::uint32_t pack_edge(std::size_t u, std::size_t v) {
    return static_cast<std::uint32_t>(u << 16U | v);
}

Tournament::Edge unpack_edge(std::uint32_t edge) { return {edge >> 16U, edge & 0xffffU}; }

std::size_t count_vertices(std::size_t edge_count) {
    const auto vertex_count =
        static_cast<std::size_t>(std::sqrt(2 * static_cast<double>(edge_count))) + 1;
    if (pair_count(vertex_count) != edge_count) {
        throw_invalid_argument(
            "condensed weights must have length N (N - 1) / 2 for some N, but have length ",
            edge_count);
    }
    Tournament::check_size(vertex_count);
    return vertex_count;
}

}  // namespace

void Tournament::check_size(std::size_t vertex_count) {
    if (vertex_count == 0 || vertex_count > max_vertices) {
        throw_invalid_argument("expected 1 to ", max_vertices, " vertices or candidates, but got ",
                               vertex_count);
    }
    // Each edge needs its weight, an entry in the sort buffer, and an entry in the result.
    check_memory(24 * static_cast<double>(pair_count(vertex_count)), "sorting all pairs",
                 "use fewer candidates, or select with the default method, which stores no pairs");
}

Tournament::Tournament(std::span<const double> weights, const Execution& execution)
    : vertex_count_(count_vertices(weights.size())) {
    const auto [low, high] = check_finite_range("weights", weights, execution);
    const auto generate_edges = [&, vertex_count = vertex_count_](std::size_t u, auto emit) {
        const double* weight = weights.data() + pair_index(vertex_count, u, u + 1);
        for (std::size_t v = u + 1; v < vertex_count; ++v) {
            emit(-*weight++, pack_edge(u, v));
        }
    };
    Buffer<std::uint32_t> edges(weights.size());
    sort_tags(vertex_count_, generate_edges, -high, -low, edges, execution);
    edges_ = std::move(edges).to_shared();
}

void Tournament::ranks(std::span<double> out) const {
    check_length("out", out.size(), pair_count(vertex_count_), "one for each edge");
    for (std::size_t rank = 0; rank < out.size(); ++rank) {
        const auto [u, v] = unpack_edge(edges_.get()[rank]);
        out[pair_index(vertex_count_, u, v)] = static_cast<double>(out.size() - 1 - rank);
    }
}

std::size_t Tournament::bytes() const {
    return pair_count(vertex_count_) * sizeof(std::uint32_t) +
           (table_ ? std::size_t{1} << vertex_count_ : 0);
}

Tournament Tournament::from_square(std::span<const double> weights, std::size_t vertex_count,
                                   const Execution& execution) {
    check_size(vertex_count);
    check_length("weights", weights.size(), vertex_count * vertex_count, "a square matrix");
    Buffer<double> condensed(pair_count(vertex_count));
    // In blocks of columns, so that reading the mirrored entries stays in the cache.
    constexpr std::size_t block_width = 16;
    for (std::size_t first = 0; first < vertex_count; first += block_width) {
        execution.checkpoint();
        for (std::size_t v = first + 1; v < vertex_count; ++v) {
            for (std::size_t u = first; u < std::min(v, first + block_width); ++u) {
                const double weight = weights[u * vertex_count + v];
                const double mirrored = weights[v * vertex_count + u];
                if (!std::isfinite(weight) || weight != mirrored) {
                    throw_invalid_argument("weights must be finite and symmetric, but weights[", u,
                                           ", ", v, "] = ", weight, " and weights[", v, ", ", u,
                                           "] = ", mirrored, "; (w + w.T) / 2 is symmetric");
                }
                condensed[pair_index(vertex_count, u, v)] = weight;
            }
        }
    }
    return Tournament(condensed, execution);
}

Tournament Tournament::with_table() const {
    if (vertex_count_ > max_table_vertices) {
        throw_invalid_argument("a decision table supports at most ", max_table_vertices,
                               " vertices, but got ", vertex_count_);
    }
    // Each entry is an index into the sorted edges, or `no_edge` for a set with no edge.
    constexpr std::uint8_t no_edge = UINT8_MAX;
    static_assert(pair_count(max_table_vertices) <= no_edge);
    Buffer<std::uint8_t> table(std::size_t{1} << vertex_count_);
    std::ranges::fill(table, no_edge);
    for (std::size_t rank = 0; rank < pair_count(vertex_count_); ++rank) {
        const auto [u, v] = unpack_edge(edges_.get()[rank]);
        table[std::size_t{1} << u | std::size_t{1} << v] = static_cast<std::uint8_t>(rank);
    }
    // A set's heaviest edge joins its lowest and highest vertices, or lacks one of them.
    for (std::size_t highest_bit = 1; highest_bit < table.size(); highest_bit *= 2) {
        for (std::size_t lower_bits = 1; lower_bits < highest_bit; ++lower_bits) {
            const std::size_t lowest_bit = lower_bits & ~(lower_bits - 1);
            table[highest_bit + lower_bits] =
                std::min({table[highest_bit + lowest_bit], table[lower_bits],
                          table[highest_bit + lower_bits - lowest_bit]});
        }
    }
    Tournament copy = *this;
    copy.table_ = std::move(table).to_shared();
    return copy;
}

Tournament::Run::Run(const Tournament& tournament)
    : edges_(tournament.edges_),
      table_(tournament.table_),
      survivor_bits_(table_ ? (std::size_t{1} << tournament.vertex_count_) - 1 : 0),
      is_active_(tournament.vertex_count_, 1),
      active_count_(tournament.vertex_count_) {}

std::optional<Tournament::Edge> Tournament::Run::heaviest() const {
    if (active_count_ == 1) {
        return std::nullopt;
    }
    return unpack_edge(edges_.get()[cursor_]);
}

void Tournament::Run::eliminate(std::size_t vertex) {
    const auto edge = heaviest();
    if (!edge) {
        throw_invalid_argument("cannot eliminate vertex ", vertex, ": only vertex ", survivors()[0],
                               " is left");
    }
    if (vertex != edge->first && vertex != edge->second) {
        throw_invalid_argument("cannot eliminate vertex ", vertex, ": the heaviest edge is (",
                               edge->first, ", ", edge->second, ")");
    }
    is_active_[vertex] = 0;
    if (--active_count_ == 1) {
        return;
    }
    if (table_) {
        survivor_bits_ -= std::size_t{1} << vertex;
        cursor_ = table_.get()[survivor_bits_];
        return;
    }
    // Two vertices survive, so the search ends at their edge if not before.
    const std::uint32_t* const edges = edges_.get();
    std::size_t cursor = cursor_;
    const std::uint8_t* const is_active = is_active_.data();
    for (;; ++cursor) {
        const auto [u, v] = unpack_edge(edges[cursor]);
        if ((is_active[u] & is_active[v]) != 0) {
            break;
        }
    }
    cursor_ = cursor;
}

std::vector<std::size_t> Tournament::Run::survivors() const {
    std::vector<std::size_t> survivors;
    for (std::size_t vertex = 0; vertex < is_active_.size(); ++vertex) {
        if (is_active_[vertex] != 0) {
            survivors.push_back(vertex);
        }
    }
    return survivors;
}

}  // namespace l1density
