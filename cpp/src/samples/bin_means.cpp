#include <algorithm>
#include <cmath>
#include <iterator>
#include <optional>
#include <utility>

#include "l1density/reduction.hpp"
#include "samples/column_summary.hpp"
#include "support/resolution.hpp"

namespace l1density {

using namespace detail;

namespace {

/// The number of cells around the centre that are stored in an array.
constexpr std::int64_t dense_cell_count = 1U << 17U;
/// Beyond this many cells, doubles no longer resolve the offsets within a cell.
constexpr double max_cell_index = 0x1p26;
/// Offsets within a cell are summed as integers, so that their order cannot matter.
constexpr std::int64_t offset_unit = 1U << 24U;

/// A cell's index in the high bits, and the offset within it in the low bits.
using FixedPointPosition = std::int64_t;

/// Never negative, so that cells to the left are rounded down too.
std::int64_t get_cell_offset(FixedPointPosition fixed_position) {
    return static_cast<std::int64_t>(static_cast<std::uint64_t>(fixed_position) % offset_unit);
}

std::int64_t get_cell_index(FixedPointPosition fixed_position) {
    return (fixed_position - get_cell_offset(fixed_position)) / offset_unit;
}

struct Sums {
    std::int64_t count = 0;
    std::int64_t offsets = 0;

    void operator+=(Sums other) {
        count += other.count;
        offsets += other.offsets;
    }
};

struct Cell {
    std::int64_t index = 0;
    Sums sums;
};

class Window {
public:
    Window(double origin, double width, double centre)
        : origin_(origin),
          width_(width),
          scale_(offset_unit / width),
          first_(std::floor((centre - origin) / width) -
                 static_cast<double>(dense_cell_count) / 2) {}

    /// A `FixedPointPosition` before it is rounded down.
    [[nodiscard]] double to_position(double value) const {
        return (value - origin_) * scale_ - first_ * offset_unit;
    }

    [[nodiscard]] std::optional<FixedPointPosition> locate(double value) const {
        const double result = to_position(value);
        return std::abs(result) < max_cell_index * offset_unit
                   ? std::optional(static_cast<FixedPointPosition>(std::floor(result)))
                   : std::nullopt;
    }

    [[nodiscard]] double compute_mean(const Cell& cell) const {
        const double mean_offset =
            static_cast<double>(cell.sums.offsets) / static_cast<double>(cell.sums.count);
        return origin_ +
               (first_ + static_cast<double>(cell.index) + (mean_offset + 0.5) / offset_unit) *
                   width_;
    }

private:
    double origin_;
    double width_;
    double scale_;
    double first_;
};

/// A hash table for the other cells. Distant modes fill it first, so `overflow` is mostly tails.
struct SparseCells {
    void add(FixedPointPosition fixed_position) {
        constexpr unsigned slot_bits = 17;
        constexpr std::size_t probes = 4;
        slots.resize((std::size_t{1} << slot_bits) + probes);
        const std::int64_t index = get_cell_index(fixed_position);
        const auto hash = static_cast<std::uint64_t>(index) * 0x9e3779b97f4a7c15U;
        for (Cell& slot : std::span(slots).subspan(hash >> (64 - slot_bits), probes)) {
            if (slot.index == index || slot.sums.count == 0) {
                slot.index = index;
                slot.sums += {1, get_cell_offset(fixed_position)};
                return;
            }
        }
        overflow.push_back(fixed_position);
    }

    std::vector<Cell> slots;
    std::vector<FixedPointPosition> overflow;
};

struct PartialSums {
    std::vector<Sums> dense = std::vector<Sums>(dense_cell_count);
    SparseCells sparse;
    std::vector<double> remote_values;
};

/// The cells that hold values, in order.
std::vector<Cell> merge_parts(std::vector<PartialSums> parts) {
    std::vector<Cell> cells;
    for (PartialSums& part : parts) {
        std::ranges::copy_if(part.sparse.slots, std::back_inserter(cells),
                             [](const Cell& slot) { return slot.sums.count > 0; });
        for (const FixedPointPosition fixed_position : std::exchange(part.sparse, {}).overflow) {
            cells.push_back({get_cell_index(fixed_position), {1, get_cell_offset(fixed_position)}});
        }
    }
    std::ranges::sort(cells, {}, &Cell::index);
    const auto sparse_count = std::ssize(cells);
    for (std::int64_t index = 0; index < dense_cell_count; ++index) {
        Sums sums;
        for (const PartialSums& part : parts) {
            sums += part.dense[static_cast<std::size_t>(index)];
        }
        if (sums.count > 0) {
            cells.push_back({index, sums});
        }
    }
    std::ranges::inplace_merge(cells, cells.begin() + sparse_count, {}, &Cell::index);
    std::size_t kept_count = 0;
    for (const Cell& cell : cells) {
        if (kept_count > 0 && cells[kept_count - 1].index == cell.index) {
            cells[kept_count - 1].sums += cell.sums;
        } else {
            cells[kept_count++] = cell;
        }
    }
    cells.resize(kept_count);
    return cells;
}

void subtract_rows(std::vector<Cell>& cells, FixedPointPosition fixed_position,
                   std::int64_t row_count) {
    const auto result =
        std::ranges::lower_bound(cells, get_cell_index(fixed_position), {}, &Cell::index);
    if (result != cells.end() && result->index == get_cell_index(fixed_position)) {
        auto& [count, offsets] = result->sums;
        const std::int64_t removed_count = std::min(row_count, count);
        count -= removed_count;
        offsets =
            std::clamp<std::int64_t>(offsets - removed_count * get_cell_offset(fixed_position), 0,
                                     count * (offset_unit - 1));
    }
}

}  // namespace

CellMeans compute_cell_means(const Column& column, double origin, double width, double centre,
                             const Atoms& excluded, const Execution& execution) {
    check_width("the width", width);
    check_positions("origin and centre", std::array{origin, centre});
    check_length("the excluded counts", excluded.masses.size(), excluded.size(),
                 "one for each value");
    const Window window(origin, width, centre);
    auto parts = scan_column(
        column, column.size() / (4 * dense_cell_count), execution, [] { return PartialSums{}; },
        [&](PartialSums& part, std::span<const double> values, std::size_t) {
            Sums* const dense = part.dense.data();
            for (const Window local_window = window; const double value : values) {
                if (const double position = local_window.to_position(value);
                    position >= 0 &&
                    position < static_cast<double>(dense_cell_count * offset_unit)) {
                    const auto fixed_position = static_cast<FixedPointPosition>(position);
                    dense[get_cell_index(fixed_position)] += {1, get_cell_offset(fixed_position)};
                } else if (const auto fixed_position = window.locate(value)) {
                    part.sparse.add(*fixed_position);
                } else if (std::isfinite(value)) {
                    part.remote_values.push_back(value);
                }
            }
        });
    CellMeans result;
    for (PartialSums& part : parts) {
        const std::vector<double> remote_values = std::move(part.remote_values);
        result.remote_values.insert(result.remote_values.end(), remote_values.begin(),
                                    remote_values.end());
    }
    std::vector<Cell> cells = merge_parts(std::move(parts));
    for (std::size_t k = 0; k < excluded.size(); ++k) {
        if (const auto fixed_position = window.locate(excluded.values[k])) {
            subtract_rows(cells, *fixed_position, static_cast<std::int64_t>(excluded.masses[k]));
        }
    }
    for (const Cell& cell : cells) {
        if (cell.sums.count > 0) {
            result.means.push_back(window.compute_mean(cell));
            result.counts.push_back(static_cast<double>(cell.sums.count));
        }
    }
    return result;
}

}  // namespace l1density
