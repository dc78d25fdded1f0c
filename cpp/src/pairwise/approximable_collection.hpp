// The operations and cost model that the approximate methods require of a collection.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>

#include "distances/projection.hpp"
#include "l1density/sketch.hpp"
#include "metrics/distance_matrix.hpp"
#include "pairwise/distribution_collection.hpp"

namespace l1density::detail {

/// A matrix of distances between some members. `members` lists its rows and then, unless it is
/// condensed, its columns. A *local index* is an index into `members`.
struct DistanceRequest {
    Indices members;
    DistanceMatrix matrix;

    [[nodiscard]] Indices rows() const { return members.first(matrix.row_count); }
    [[nodiscard]] Indices columns() const { return members.last(matrix.column_count); }

    /// Returns the local index of column 0.
    [[nodiscard]] std::size_t get_column_offset() const {
        return members.size() - matrix.column_count;
    }
};

/// Nanoseconds per piece of a member, measured on one core with AVX2. The values are fixed, so that
/// no result depends on the machine; only their ratios matter.
struct CostModel {
    double matrix_pair = 0;    ///< For each pair that includes the member, in an exact matrix.
    double matrix_setup = 0;   ///< Once for an exact matrix.
    double single_pair = 0;    ///< For a pair that is computed on its own.
    double projection = 0;     ///< For the projection onto shared cells.
    double sketch_draw = 0;    ///< For each coordinate of a sketch, and each quadrature node.
    double sketch_update = 0;  ///< For each coordinate of a sketch.
    int degree = 0;            ///< The maximum polynomial degree of the members.
};

/// Projects any member onto a set of shared cells.
struct Projector {
    std::size_t cell_count;
    double typical_norm;
    std::function<Residual(std::size_t member, std::span<double> row)> project_member;
};

class ApproximableCollection : public DistributionCollection {
public:
    [[nodiscard]] const ApproximableCollection* get_approximable(
        const Tile& /*tile*/, const Execution& /*execution*/) const final {
        return this;
    }

    /// Returns the number of pieces, atoms or cells that represent `member`.
    [[nodiscard]] virtual double count_pieces(std::size_t member) const = 0;

    [[nodiscard]] virtual bool are_members_equal(std::size_t first, std::size_t second) const = 0;

    /// Throws if `metric` is undefined for one of `members`.
    [[nodiscard]] virtual CostModel make_cost_model(Indices members, Metric metric) const = 0;

    [[nodiscard]] virtual double compute_distance(std::size_t first, std::size_t second,
                                                  Metric metric,
                                                  const Execution& execution) const = 0;

    /// Chooses about `cell_count` cells, which are narrow where `members` have most of their mass.
    [[nodiscard]] virtual Projector make_projector(Indices members, std::size_t cell_count,
                                                   Metric metric) const = 0;

    [[nodiscard]] virtual Sketch build_sketch(Indices members, const SketchOptions& options,
                                              const Execution& execution) const = 0;

    [[nodiscard]] double count_total_pieces(Indices members) const {
        double piece_count = 0;
        for (const std::uint32_t member : members) {
            piece_count += count_pieces(member);
        }
        return piece_count;
    }

    /// Returns the nanoseconds for the exact distances from `rows` to `columns`, or among `rows`.
    [[nodiscard]] double estimate_exact_cost(const CostModel& costs, Indices rows,
                                             std::optional<Indices> columns) const {
        constexpr double nanoseconds_per_pair = 2;
        const auto row_count = static_cast<double>(rows.size());
        const double pairs_per_row = columns ? static_cast<double>(columns->size()) : row_count - 1;
        const double row_pieces = count_total_pieces(rows);
        const double column_pieces = columns ? count_total_pieces(*columns) : 0;
        const double piece_visits = row_pieces * pairs_per_row + column_pieces * row_count;
        return std::min(piece_visits * costs.single_pair,
                        piece_visits * costs.matrix_pair +
                            (row_pieces + column_pieces) * costs.matrix_setup) +
               row_count * pairs_per_row * nanoseconds_per_pair;
    }

    [[nodiscard]] double estimate_exact_cost(const CostModel& costs,
                                             const DistanceRequest& request) const {
        return estimate_exact_cost(
            costs, request.rows(),
            request.matrix.is_condensed ? std::nullopt : std::optional(request.columns()));
    }
};

}  // namespace l1density::detail
