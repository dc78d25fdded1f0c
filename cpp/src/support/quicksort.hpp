// A quicksort without data-dependent branches in its partitions, for up to a few thousand values.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <utility>

namespace l1density::detail {

/// Moves the values that satisfy `predicate` to the front, and returns their number.
template <class Predicate>
std::size_t partition_values(std::span<double> values, const Predicate& predicate) {
    std::size_t count = 0;
    for (double& value : values) {
        const bool is_selected = predicate(value);
        std::swap(value, values[count]);
        count += static_cast<std::size_t>(is_selected);
    }
    return count;
}

/// Sorts `values`, none of which is NaN. Below `max_depth` partitions, it uses `std::sort`.
inline void sort_values(std::span<double> values, int max_depth = 24) {
    constexpr std::size_t max_insertion_size = 12;
    if (values.size() <= max_insertion_size) {
        for (std::size_t end = 1; end < values.size(); ++end) {
            double value = values[end];
            for (std::size_t index = end; index > 0; --index) {
                values[index] = std::max(values[index - 1], value);
                value = std::min(value, values[index - 1]);
            }
            values[0] = value;
        }
        return;
    }
    if (max_depth == 0) {
        std::ranges::sort(values);
        return;
    }
    const auto [low, high] = std::minmax(values.front(), values.back());
    const double pivot = std::clamp(values[values.size() / 2], low, high);
    const std::size_t end = partition_values(values, [=](double value) { return value < pivot; });
    // If the pivot is the minimum, the values that equal it are skipped.
    const std::size_t begin =
        end > 0 ? end : partition_values(values, [=](double value) { return value == pivot; });
    sort_values(values.first(end), max_depth - 1);
    sort_values(values.subspan(begin), max_depth - 1);
}

}  // namespace l1density::detail
