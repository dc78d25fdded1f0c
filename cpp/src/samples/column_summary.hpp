// Passes over a column: in chunks, and on threads.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

#include "l1density/reduction.hpp"
#include "support/parallel.hpp"

namespace l1density::detail {

inline constexpr std::size_t chunk_size = 2048;

/// Splits the column into at most `max_part_count` parts, one for each thread. Each part starts
/// from `make_state()`, and `visit(state, values, position)` sees its chunks in turn. Returns the
/// states.
template <class MakeState, class Visit>
auto scan_column(const Column& column, std::size_t max_part_count, const Execution& execution,
                 const MakeState& make_state, const Visit& visit) {
    const std::size_t workers =
        execution.workers == 0 ? count_available_workers() : execution.workers;
    const std::size_t parts =
        std::max<std::size_t>(std::min({workers, max_part_count, column.size() >> 17U}), 1);
    const auto size = static_cast<double>(column.size());
    return parallel_map(parts, 2 * size, execution, [&](std::size_t part, const Execution& inner) {
        auto state = make_state();
        std::array<double, chunk_size> buffer;
        const std::size_t end = column.size() * (part + 1) / parts;
        for (std::size_t begin = column.size() * part / parts; begin < end; begin += chunk_size) {
            inner.checkpoint();
            visit(state,
                  column.read(begin, std::span(buffer).first(std::min(chunk_size, end - begin))),
                  begin);
        }
        return state;
    });
}

}  // namespace l1density::detail
