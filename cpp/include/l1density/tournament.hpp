#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "l1density/execution.hpp"

namespace l1density {

/// Tournament revelation: report the heaviest edge among the surviving vertices of a complete
/// graph, have one of its ends eliminated, and repeat.
///
/// Construction sorts the edges, in O(N^2 log N), and keeps 4 bytes for each. A whole run then
/// takes O(N^2). The structure is immutable: any number of runs and threads may share it.
/// Of equally heavy edges, the one that comes first in condensed order is reported.
class Tournament {
    using EdgePointer = std::shared_ptr<const std::uint32_t>;
    using TablePointer = std::shared_ptr<const std::uint8_t>;

public:
    using Edge = std::pair<std::size_t, std::size_t>;

    static constexpr std::size_t max_vertices = 32768;
    static constexpr std::size_t max_table_vertices = 23;

    /// One sequence of eliminations, for one thread at a time. It may outlive its `Tournament`.
    class Run {
    public:
        /// Returns the heaviest surviving edge (u, v) with u < v, or none if one vertex remains.
        [[nodiscard]] std::optional<Edge> heaviest() const;

        /// Throws `std::invalid_argument` unless `vertex` is an end of `heaviest()`.
        void eliminate(std::size_t vertex);

        [[nodiscard]] std::vector<std::size_t> survivors() const;

    private:
        friend class Tournament;
        explicit Run(const Tournament& tournament);

        EdgePointer edges_;
        TablePointer table_;
        std::size_t survivor_bits_;  // The table index; unused without a table.
        std::vector<std::uint8_t> is_active_;
        std::size_t active_count_;
        std::size_t cursor_ = 0;
    };

    /// Takes finite `weights` in condensed order. An empty span gives one vertex.
    explicit Tournament(std::span<const double> weights, const Execution& execution = {});

    /// Takes a symmetric row-major matrix, whose diagonal is ignored.
    static Tournament from_square(std::span<const double> weights, std::size_t vertex_count,
                                  const Execution& execution = {});

    /// Throws `std::invalid_argument` unless `vertex_count` is from 1 to `max_vertices`, and
    /// `OutOfRoom` unless construction fits in memory.
    static void check_size(std::size_t vertex_count);

    /// Returns a copy with a decision table: the heaviest edge for each set of survivors.
    /// That takes O(2^N) time and 2^N bytes, for at most `max_table_vertices`; a run takes O(N).
    [[nodiscard]] Tournament with_table() const;

    [[nodiscard]] Run start() const { return Run(*this); }
    [[nodiscard]] std::size_t size() const { return vertex_count_; }

    /// Writes condensed weights that give the same tournament: the number of lighter edges.
    void ranks(std::span<double> out) const;

    /// Returns the memory size of the sorted edges and the table.
    [[nodiscard]] std::size_t bytes() const;

private:
    std::size_t vertex_count_;
    EdgePointer edges_;
    TablePointer table_;
};

}  // namespace l1density
