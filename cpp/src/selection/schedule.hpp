#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <vector>

#include "selection/scoring.hpp"

namespace l1density::detail {

/// Records which pairs have been tested, in O(N) memory.
///
/// Each candidate scans the others in one common order, so a cursor records those tests. Tests
/// outside that order are stored in linked lists of bounded total size.
class Schedule {
public:
    explicit Schedule(std::size_t size)
        : order_(size),
          order_indices_(size),
          cursors_(size),
          last_links_(size, no_index),
          last_partners_(size, no_index) {
        // Blocks of adjacent indices give memory locality. A golden-ratio stride between blocks
        // makes any part of the scan sample a sorted family evenly.
        const std::size_t block_size = std::clamp<std::size_t>(size / 512, 1, 16);
        const std::size_t block_count = divide_up(size, block_size);
        auto stride = static_cast<std::size_t>(0.618 * static_cast<double>(block_count));
        while (std::gcd(stride, block_count) != 1) {
            ++stride;
        }
        for (std::size_t order_index = 0, block = 0; order_index < size;
             block = (block + stride) % block_count) {
            for (std::size_t k = block * block_size; k < std::min((block + 1) * block_size, size);
                 ++k) {
                order_indices_[k] = order_index;
                order_[order_index++] = k;
            }
        }
    }

    [[nodiscard]] bool is_complete(std::size_t candidate) const {
        return cursors_[candidate] == order_.size();
    }

    /// Makes `candidate` the one whose tests are scheduled.
    void set_current(std::size_t candidate) {
        current_ = last_partners_[candidate] = candidate;
        for (std::size_t link = last_links_[candidate]; link != no_index;
             link = links_[link].previous) {
            last_partners_[links_[link].partner] = candidate;
        }
    }

    [[nodiscard]] bool has_link_capacity() const {
        return links_.size() < max_links_per_candidate * order_.size();
    }

    /// Adds the test against `partner` to `batch`, unless it has run or the lists are full.
    void schedule_pair(std::size_t partner, std::vector<PairTest>& batch) {
        if (!is_tested(partner) && has_link_capacity()) {
            add_link(current_, partner);
            add_link(partner, current_);
            last_partners_[partner] = current_;
            batch.push_back(make_pair_test(current_, partner));
        }
    }

    /// Continues the scan until `batch` has `size` tests, or the scan is complete.
    void schedule_scan(std::size_t size, std::vector<PairTest>& batch) {
        for (std::size_t& cursor = cursors_[current_]; cursor < order_.size(); ++cursor) {
            if (!is_tested(order_[cursor])) {
                if (batch.size() >= size) {
                    return;
                }
                batch.push_back(make_pair_test(current_, order_[cursor]));
            }
        }
    }

private:
    static constexpr std::size_t no_index = SIZE_MAX;
    static constexpr std::size_t max_links_per_candidate = 32;

    struct Link {
        std::size_t partner;
        std::size_t previous;
    };

    [[nodiscard]] bool is_tested(std::size_t partner) const {
        return last_partners_[partner] == current_ ||
               order_indices_[partner] < cursors_[current_] ||
               order_indices_[current_] < cursors_[partner];
    }

    void add_link(std::size_t candidate, std::size_t partner) {
        links_.push_back({partner, last_links_[candidate]});
        last_links_[candidate] = links_.size() - 1;
    }

    std::vector<std::size_t> order_;
    std::vector<std::size_t> order_indices_;
    std::vector<std::size_t> cursors_;
    std::vector<Link> links_;
    std::vector<std::size_t> last_links_;
    std::vector<std::size_t> last_partners_;  // For each candidate, one that it was tested against.
    std::size_t current_ = 0;
};

}  // namespace l1density::detail
