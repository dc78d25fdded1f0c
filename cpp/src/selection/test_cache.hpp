#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <memory>
#include <tuple>
#include <vector>

#include "selection/candidate_set.hpp"

namespace l1density::detail {

/// A lock-free cache of test functions by candidate pair and rounding direction. It never evicts,
/// because a rule requests its most frequent pairs first.
class TestCache {
public:
    /// `direction_count` is 4 for a grid with cells, and otherwise 1.
    TestCache(std::size_t candidate_count, std::size_t direction_count)
        : candidate_count_(candidate_count),
          direction_count_(direction_count),
          slots_(std::min(direction_count * candidate_count * candidate_count, max_slots)) {}

    TestCache(const TestCache&) = delete;
    TestCache& operator=(const TestCache&) = delete;

    ~TestCache() {
        for (const auto& slot : slots_) {
            delete slot.load();
        }
    }

    [[nodiscard]] const TestFunction* find(std::size_t first, std::size_t second,
                                           RoundingDirection direction) const {
        const TestFunction* test =
            slots_[get_slot_index(first, second, direction)].load(std::memory_order_acquire);
        const bool is_match = test != nullptr && test->first == first && test->second == second &&
                              test->direction == direction;
        return is_match ? test : nullptr;
    }

    /// Stores a copy of `test` if its slot is empty and the size limit permits.
    void try_insert(const TestFunction& test) {
        auto& slot = slots_[get_slot_index(test.first, test.second, test.direction)];
        const std::size_t bytes = 2 * sizeof test + test.steps.count_bytes();
        if (slot.load() != nullptr || byte_count_ + bytes > max_bytes) {
            return;
        }
        auto copy = std::make_unique<const TestFunction>(test);
        const TestFunction* expected = nullptr;
        if (slot.compare_exchange_strong(expected, copy.get())) {
            std::ignore = copy.release();
            byte_count_ += bytes;
        }
    }

private:
    static constexpr std::size_t max_slots = 2'097'143;  // A prime, so that pairs spread evenly.
    static constexpr std::size_t max_bytes = 256'000'000 - max_slots * sizeof(void*);

    [[nodiscard]] std::size_t get_slot_index(std::size_t first, std::size_t second,
                                             RoundingDirection direction) const {
        const std::size_t plane = direction_count_ == 1 ? 0 : static_cast<std::size_t>(direction);
        return ((plane * candidate_count_ + first) * candidate_count_ + second) % max_slots;
    }

    std::size_t candidate_count_;
    std::size_t direction_count_;
    std::vector<std::atomic<const TestFunction*>> slots_;
    std::atomic<std::size_t> byte_count_ = 0;
};

}  // namespace l1density::detail
