// The output of pdist or cdist, and its division into tiles.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <vector>

#include "l1density/metric.hpp"
#include "metrics/metric.hpp"
#include "support/validation.hpp"

namespace l1density::detail {

/// The indices from `begin` up to, and excluding, `end`.
struct Range {
    std::size_t begin;
    std::size_t end;

    [[nodiscard]] std::size_t size() const { return end - begin; }
};

struct Tile {
    Range rows;
    Range columns;
};

inline void check_same_cell_count(std::size_t a_cell_count, std::size_t b_cell_count) {
    if (a_cell_count != b_cell_count) {
        throw_invalid_argument("the rows of a and b must have the same number of cells, but have ",
                               a_cell_count, " and ", b_cell_count);
    }
}

[[noreturn]] inline void throw_different_kinds() {
    throw_invalid_argument("both lists of distributions must be of one kind and one precision");
}

/// Returns `other`, the second list of distributions of a matrix, as the `Kind` of the first.
template <class Kind, class Base>
const Kind& check_kind(const Base& other) {
    const auto* const converted = dynamic_cast<const Kind*>(&other);
    if (converted == nullptr) {
        throw_different_kinds();
    }
    return *converted;
}

/// A view of all pairs (row, column) of a rectangle, or of those with row < column of a square.
class DistanceMatrix {
public:
    static DistanceMatrix make_condensed(std::span<double> out, std::size_t count, Metric metric) {
        check_length("out", out.size(), pair_count(count), "one for each pair");
        return {out.data(), count, count, true, metric};
    }

    static DistanceMatrix make_rectangular(std::span<double> out, std::size_t row_count,
                                           std::size_t column_count, Metric metric) {
        check_length("out", out.size(), row_count * column_count, "one for each pair");
        return {out.data(), row_count, column_count, false, metric};
    }

    [[nodiscard]] std::size_t size() const {
        return is_condensed ? pair_count(row_count) : row_count * column_count;
    }

    [[nodiscard]] std::span<double> values() const { return {data, size()}; }

    [[nodiscard]] const MetricTraits& traits() const { return get_metric_traits(metric); }

    [[nodiscard]] double& at(std::size_t row, std::size_t column) const {
        return data[is_condensed ? pair_index(column_count, row, column)
                                 : row * column_count + column];
    }

    /// Converts `integrals` to distances, and writes them to `row` from `first_column` on.
    void write_integrals(std::size_t row, std::size_t first_column,
                         std::span<const double> integrals) const {
        if (!integrals.empty()) {
            traits().integrals_to_distances(integrals, &at(row, first_column));
        }
    }

    /// Returns the subrange of `columns` for which `row` has an entry.
    [[nodiscard]] Range clip_columns(std::size_t row, Range columns) const {
        return {is_condensed ? std::clamp(row + 1, columns.begin, columns.end) : columns.begin,
                columns.end};
    }

    template <class Visit>
    void for_each_pair(const Tile& tile, Visit visit) const {
        for (std::size_t row = tile.rows.begin; row < tile.rows.end; ++row) {
            const Range columns = clip_columns(row, tile.columns);
            for (std::size_t column = columns.begin; column < columns.end; ++column) {
                visit(row, column);
            }
        }
    }

    /// Returns the non-empty tiles. Partial tiles come last, so that threads finish together.
    [[nodiscard]] std::vector<Tile> make_tiles(std::size_t height, std::size_t width) const {
        std::vector<Tile> tiles;
        for (std::size_t row = 0; row < row_count; row += height) {
            for (std::size_t column = 0; column < column_count; column += width) {
                const std::size_t column_end = std::min(column_count, column + width);
                const std::size_t row_limit = is_condensed ? column_end : row_count;
                if (row + (is_condensed ? 1 : 0) < row_limit) {
                    tiles.push_back(
                        {{row, std::min(row_limit, row + height)}, {column, column_end}});
                }
            }
        }
        std::ranges::stable_partition(tiles, [&](const Tile& tile) {
            return tile.rows.size() == height && tile.columns.size() == width &&
                   clip_columns(tile.rows.end - 1, tile.columns).size() == width;
        });
        return tiles;
    }

    double* data;
    std::size_t row_count;
    std::size_t column_count;
    bool is_condensed;
    Metric metric;
};

}  // namespace l1density::detail
