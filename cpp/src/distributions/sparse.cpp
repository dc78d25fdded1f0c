#include "l1density/sparse.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "distributions/piecewise.hpp"
#include "support/parallel.hpp"
#include "support/validation.hpp"

namespace l1density {

using namespace detail;

namespace {

Density convert_sparse_row(std::size_t row, std::span<const std::int64_t> cells,
                           std::span<const double> values) {
    // 2^52; above it, c + 0.5 is not representable.
    constexpr std::int64_t max_cells = 0x10000000000000;
    double max_value = 0;
    for (std::size_t k = 0; k < cells.size(); ++k) {
        if (!(std::isfinite(values[k]) && values[k] >= 0)) {
            throw_invalid_argument("rows must be finite and non-negative, but row ", row, " has ",
                                   values[k], " in cell ", cells[k]);
        }
        if (cells[k] <= (k == 0 ? -1 : cells[k - 1]) || cells[k] >= max_cells) {
            throw_invalid_argument("cells must increase from 0 to below 2^52, but row ", row,
                                   " has ", cells[k], " as entry ", k);
        }
        max_value = std::max(max_value, values[k]);
    }
    if (max_value == 0) {
        throw_invalid_argument("each row must have a positive, finite sum, but row ", row,
                               " is all 0");
    }
    const double scale = check_and_get_mass_scale("values", values);
    Pieces pieces;
    pieces.breaks.reserve(2 * cells.size());
    pieces.coefficients.reserve(2 * cells.size());
    for (std::size_t k = 0; k < cells.size(); ++k) {
        const auto cell = static_cast<double>(cells[k]);
        extend_to(pieces, cell - 0.5);
        append_piece(pieces, cell + 0.5, Polynomial<0>{{values[k] / scale}});
    }
    return Density(std::move(pieces));
}

}  // namespace

std::vector<Density> convert_sparse_rows(std::span<const std::int64_t> starts,
                                         std::span<const std::int64_t> cells,
                                         std::span<const double> values,
                                         const Execution& execution) {
    check_length("values", values.size(), cells.size(), "one for each of the cells");
    if (starts.empty() || starts.front() < 0 || !std::ranges::is_sorted(starts) ||
        std::cmp_greater(starts.back(), cells.size())) {
        throw_invalid_argument("starts must be non-empty, sorted, and between 0 and ",
                               cells.size());
    }
    constexpr double nanoseconds_per_entry = 40;
    return parallel_map(starts.size() - 1,
                        nanoseconds_per_entry * static_cast<double>(cells.size()), execution,
                        [&](std::size_t row, const Execution&) {
                            const auto begin = static_cast<std::size_t>(starts[row]);
                            const auto count = static_cast<std::size_t>(starts[row + 1]) - begin;
                            return convert_sparse_row(row, cells.subspan(begin, count),
                                                      values.subspan(begin, count));
                        });
}

}  // namespace l1density
