#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace l1density::detail {

/// A function on the line with the values -1, 0 and 1. It is 0 before the first position, and
/// from the last one on.
struct Steps {
    std::vector<double> positions;   ///< Non-decreasing.
    std::vector<std::int8_t> signs;  ///< The value to the right of each position.

    [[nodiscard]] std::size_t size() const { return positions.size(); }
    [[nodiscard]] std::size_t count_bytes() const { return size() * (sizeof(double) + 1); }

    /// Returns the value after the first `step_count` steps.
    [[nodiscard]] int get_value_after(std::size_t step_count) const {
        return step_count == 0 ? 0 : signs[step_count - 1];
    }

    /// Returns the decrease at `step`. The integral against a distribution is the sum over the
    /// steps of the decrease times the mass below the step.
    [[nodiscard]] int get_decrement(std::size_t step) const {
        return get_value_after(step) - signs[step];
    }

    /// Sets the value from `position` on, which must not precede the last position.
    void append(double position, int sign) {
        while (!positions.empty() && positions.back() == position) {
            positions.pop_back();
            signs.pop_back();
        }
        if (sign != get_value_after(size())) {
            positions.push_back(position);
            signs.push_back(static_cast<std::int8_t>(sign));
        }
    }

    void reserve(std::size_t step_count) {
        positions.reserve(step_count);
        signs.reserve(step_count);
    }
};

}  // namespace l1density::detail
