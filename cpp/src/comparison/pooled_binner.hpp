// Bins of two samples whose edges are at given ranks of the pooled sample.
#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "comparison/empirical_cdf.hpp"

namespace l1density::detail {

struct PairCounts {
    std::vector<double> first;   ///< Each bin's count in the first sample.
    std::vector<double> pooled;  ///< Each bin's count in both samples.
};

/// Traverses two samples in increasing order, and appends a bin to `counts` at each cut.
class PooledBinner {
public:
    PooledBinner(const EmpiricalCdf& a, const EmpiricalCdf& b, const ValueMatcher& matcher,
                 PairCounts& counts)
        : a_(a), b_(b), matcher_(matcher), counts_(counts) {}

    [[nodiscard]] double get_total() const { return a_.get_total() + b_.get_total(); }

    /// Cuts as near to the pooled `rank` as ties allow. If the value at that rank has a count of at
    /// least `min_isolated_count`, it gets a bin of its own.
    void cut_near_rank(double rank, double min_isolated_count) {
        const Position before = find_last_position(rank);
        const Position after = get_next_position(before);
        const bool is_isolated = get_rank(after) - get_rank(before) >= min_isolated_count;
        const bool is_before_nearer = rank - get_rank(before) <= get_rank(after) - rank;
        if (is_isolated || is_before_nearer) {
            cut_at(before);
        }
        if (is_isolated || !is_before_nearer) {
            cut_at(after);
        }
    }

    /// Whether the pooled sample has at most `value_count` distinct values.
    [[nodiscard]] bool has_at_most(std::size_t value_count) const {
        if (std::max(a_.size(), b_.size()) > value_count) {
            return false;
        }
        Position position;
        for (std::size_t k = 0; k < value_count && !is_end(position); ++k) {
            position = get_next_position(position);
        }
        return is_end(position);
    }

    void cut_after_each_value() {
        while (!is_end(last_cut_)) {
            cut_at(get_next_position(last_cut_));
        }
    }

    void cut_at_end() { cut_at({a_.size(), b_.size()}); }

private:
    /// A position between values: the number of distinct values of each sample below it.
    struct Position {
        std::size_t i = 0;
        std::size_t j = 0;
    };

    [[nodiscard]] bool is_end(Position position) const {
        return position.i == a_.size() && position.j == b_.size();
    }

    [[nodiscard]] double get_rank(Position position) const {
        return a_.cumulative_counts[position.i] + b_.cumulative_counts[position.j];
    }

    [[nodiscard]] Position get_next_position(Position position) const {
        const double a = a_.values[position.i];
        const double b = b_.values[position.j];
        const bool is_tie = matcher_.is_match(a, b);
        return {position.i + (a < b || is_tie ? 1 : 0), position.j + (b < a || is_tie ? 1 : 0)};
    }

    /// Returns an index of `cdf` that is the end, or has over `rank_gap` more below it than
    /// `begin`.
    [[nodiscard]] static std::size_t find_upper_index(const EmpiricalCdf& cdf, std::size_t begin,
                                                      double rank_gap) {
        const double limit = cdf.cumulative_counts[begin] + rank_gap * (1 + 1e-9);
        for (std::size_t stride = 16; begin + stride < cdf.size(); stride *= 2) {
            if (cdf.cumulative_counts[begin + stride] > limit) {
                return begin + stride;
            }
        }
        return cdf.size();
    }

    /// Returns the last position whose rank is at most `rank`. Each iteration halves the search
    /// range in one sample.
    [[nodiscard]] Position find_last_position(double rank) const {
        Position low = last_cut_;
        const double rank_gap = std::max(rank - get_rank(low), 0.0);
        Position high{find_upper_index(a_, low.i, rank_gap), find_upper_index(b_, low.j, rank_gap)};
        while (low.i < high.i || low.j < high.j) {
            const std::size_t i = (low.i + high.i) / 2;
            const std::size_t j = (low.j + high.j) / 2;
            // Equal values are ordered with that of `a_` first.
            const bool is_a_first = a_.values[i] <= b_.values[j];
            const bool is_a_open = low.i < high.i;
            const bool is_b_open = low.j < high.j;
            // If a sample's range is empty, its next value is known to lie above the position.
            const bool can_advance = is_a_first ? is_a_open : is_b_open;
            if (can_advance &&
                get_rank(is_a_first ? Position{i + 1, j} : Position{i, j + 1}) <= rank) {
                low = is_a_first ? Position{i + 1, low.j} : Position{low.i, j + 1};
            } else if (is_a_first ? is_b_open : !is_a_open) {
                high.j = j;
            } else {
                high.i = i;
            }
        }
        // A position must not separate the two samples' representations of one value.
        if (low.i > last_cut_.i && matcher_.is_match(a_.values[low.i - 1], b_.values[low.j])) {
            --low.i;
        } else if (low.j > last_cut_.j &&
                   matcher_.is_match(a_.values[low.i], b_.values[low.j - 1])) {
            --low.j;
        }
        return low;
    }

    void cut_at(Position position) {
        if (get_rank(position) > get_rank(last_cut_)) {
            counts_.first.push_back(a_.cumulative_counts[position.i] -
                                    a_.cumulative_counts[last_cut_.i]);
            counts_.pooled.push_back(get_rank(position) - get_rank(last_cut_));
        }
        last_cut_ = position;
    }

    const EmpiricalCdf& a_;
    const EmpiricalCdf& b_;
    const ValueMatcher& matcher_;
    PairCounts& counts_;
    Position last_cut_;
};

}  // namespace l1density::detail
