#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <optional>
#include <vector>

#include "l1density/execution.hpp"

namespace l1density::detail {

/// A task receives its index and a single-threaded `Execution` whose checkpoint throws after the
/// job has been cancelled.
using Task = std::function<void(std::size_t, const Execution&)>;

/// Runs tasks 0 to `count` - 1, started in order, and rethrows the first exception. `nanoseconds`
/// is the estimated cost of all tasks, which determines the thread count.
void parallel_for(std::size_t count, double nanoseconds, const Execution& execution,
                  const Task& task);

/// Like `parallel_for`, but reports progress. Use it for the main loop of a call.
void parallel_for_with_progress(std::size_t count, double nanoseconds, const Execution& execution,
                                const Task& task);

/// Returns an `Execution` that maps progress in [0, 1] to [start, end] of the progress of `parent`.
Execution scale_progress(const Execution& parent, double start, double end);

/// Like `parallel_for`, but returns the results of the tasks.
template <class Function>
auto parallel_map(std::size_t count, double nanoseconds, const Execution& execution,
                  const Function& function) {
    using Result = decltype(function(count, execution));
    std::vector<std::optional<Result>> slots(count);
    parallel_for(count, nanoseconds, execution, [&](std::size_t index, const Execution& inner) {
        slots[index].emplace(function(index, inner));
    });
    std::vector<Result> results;
    results.reserve(count);
    for (auto& slot : slots) {
        results.push_back(std::move(*slot));  // NOLINT(bugprone-unchecked-optional-access)
    }
    return results;
}

constexpr std::size_t divide_up(std::size_t value, std::size_t divisor) {
    return (value + divisor - 1) / divisor;
}

constexpr std::size_t round_up(std::size_t value, std::size_t multiple) {
    return divide_up(value, multiple) * multiple;
}

/// Calls `body(begin, end, execution)` on short ranges that partition `count` items of equal cost.
template <class Body>
void parallel_for_ranges(std::size_t count, double nanoseconds_per_item, const Execution& execution,
                         const Body& body) {
    constexpr double nanoseconds_per_range = 5e4;
    const auto length = static_cast<std::size_t>(nanoseconds_per_range / nanoseconds_per_item) + 1;
    if (count <= length) {
        body(std::size_t{0}, count, execution);
        return;
    }
    parallel_for(divide_up(count, length), static_cast<double>(count) * nanoseconds_per_item,
                 execution, [&](std::size_t range, const Execution& inner) {
                     body(range * length, std::min(count, (range + 1) * length), inner);
                 });
}

}  // namespace l1density::detail
