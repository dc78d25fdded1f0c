// The completed tests bound each candidate's discrepancy from below. The candidate with the minimum
// bound runs more of its tests; once it has run them all, its discrepancy is the minimum.
//
// Batches of tests are scheduled on one thread, so the test count is independent of the workers.
#include "selection/lazy_selection.hpp"

#include <algorithm>
#include <functional>
#include <queue>
#include <utility>

#include "selection/schedule.hpp"
#include "selection/scoring.hpp"

namespace l1density::detail {
namespace {

using Entry = std::pair<double, std::size_t>;  // A discrepancy and a candidate index.

/// Predicts which test partners will increase a low bound. It affects only the number of tests.
class PartnerHeuristic {
public:
    explicit PartnerHeuristic(std::size_t size) : max_discrepancies_(size) {}

    /// Returns the partners that most recently increased a bound, newest first.
    [[nodiscard]] const std::vector<std::size_t>& get_recent_partners() const {
        return recent_partners_;
    }

    void record_bound_increase(std::size_t partner) {
        constexpr std::size_t max_recent_count = 32;
        std::erase(recent_partners_, partner);
        recent_partners_.insert(recent_partners_.begin(), partner);
        recent_partners_.resize(std::min(recent_partners_.size(), max_recent_count));
    }

    /// A leader is a candidate that still has the minimum bound after many tests. Leaders are
    /// similar, so the same partners give their largest discrepancies.
    void record_leader_test(std::size_t partner, double pair_discrepancy) {
        max_discrepancies_[partner] = std::max(max_discrepancies_[partner], pair_discrepancy);
        ++pending_update_count_;
    }

    /// Interleaves the partners that gave leaders the largest discrepancies with those that have
    /// the lowest `bounds`: among unrelated candidates, those nearest to the sample reveal most of
    /// the errors of the others.
    const std::vector<std::size_t>& get_ranked_partners(std::span<const double> bounds) {
        if (pending_update_count_ > max_discrepancies_.size() / 16) {
            pending_update_count_ = 0;
            ranked_partners_.clear();
            const std::vector<Entry> most_discriminating =
                sort_lowest_eighth(max_discrepancies_, -1);
            const std::vector<Entry> nearest = sort_lowest_eighth(bounds, 1);
            for (std::size_t k = 0; k < nearest.size(); ++k) {
                if (most_discriminating[k].first < 0) {
                    ranked_partners_.push_back(most_discriminating[k].second);
                }
                ranked_partners_.push_back(nearest[k].second);
            }
        }
        return ranked_partners_;
    }

private:
    static std::vector<Entry> sort_lowest_eighth(std::span<const double> values, double sign) {
        std::vector<Entry> entries(values.size());
        for (std::size_t k = 0; k < values.size(); ++k) {
            entries[k] = {sign * values[k], k};
        }
        const auto end = entries.begin() + static_cast<std::ptrdiff_t>(entries.size() / 8);
        std::ranges::nth_element(entries, end);
        entries.erase(end, entries.end());
        std::ranges::sort(entries);
        return entries;
    }

    std::vector<std::size_t> recent_partners_;
    std::vector<double> max_discrepancies_;
    std::vector<std::size_t> ranked_partners_;
    std::size_t pending_update_count_ = 0;
};

class LazySearch {
public:
    LazySearch(const Contest& contest, const Execution& execution)
        : contest_(contest),
          execution_(execution),
          size_(contest.size()),
          schedule_(size_),
          heuristic_(size_),
          choice_(make_empty_choice(size_)),
          test_counts_(size_) {
        completed_tests_.reserve(2 * size_);
    }

    Choice run() && {
        // Every candidate needs at least one test, and disjoint pairs provide that in N / 2 tests.
        for (std::size_t first = 0; first < size_ / 2; ++first) {
            schedule_.set_current(first);
            schedule_.schedule_pair(first + size_ / 2, batch_);
        }
        run_batch();
        std::vector<Entry> entries(size_);
        for (std::size_t candidate = 0; candidate < size_; ++candidate) {
            entries[candidate] = get_entry(candidate);
        }
        queue_ = Queue({}, std::move(entries));
        most_tested_index_ = find_min_candidate();

        while (!schedule_.is_complete(find_min_candidate())) {
            // Further candidates fill the batch for parallelism. Larger batches waste tests.
            do {
                schedule_next_candidate();
            } while (batch_.size() <= size_ / 128 &&
                     !schedule_.is_complete(segments_.back().candidate) &&
                     !schedule_.is_complete(find_min_candidate()));
            run_batch();
        }
        choice_.index = find_min_candidate();
        fill_selected_distances(contest_, completed_tests_, choice_, execution_);
        return std::move(choice_);
    }

private:
    using Queue = std::priority_queue<Entry, std::vector<Entry>, std::greater<>>;

    /// The tests [begin, end) of a batch, which were scheduled for `candidate`.
    struct BatchSegment {
        std::size_t candidate;
        std::size_t begin;
        std::size_t end;
    };

    static constexpr std::size_t stored_tests_per_candidate = 8;
    static constexpr std::size_t min_leader_test_count = 8;

    [[nodiscard]] Entry get_entry(std::size_t candidate) const {
        return {choice_.discrepancies[candidate], candidate};
    }

    /// Queue entries become stale as bounds increase, and are updated when they reach the top.
    std::size_t find_min_candidate() {
        while (queue_.top() != get_entry(queue_.top().second)) {
            const std::size_t candidate = queue_.top().second;
            queue_.pop();
            queue_.push(get_entry(candidate));
        }
        return queue_.top().second;
    }

    void schedule_next_candidate() {
        const std::size_t candidate = find_min_candidate();
        queue_.pop();
        // Segments grow geometrically, which bounds the fraction of unnecessary tests.
        std::size_t& test_count = test_counts_[candidate];
        const std::size_t begin = batch_.size();
        const std::size_t end = begin + 1 + test_count / 2;
        schedule_.set_current(candidate);
        // A test against a candidate near the truth shows nearly the whole error.
        schedule_.schedule_pair(most_tested_index_, batch_);
        for (const std::size_t partner : heuristic_.get_recent_partners()) {
            if (batch_.size() >= end) {
                break;
            }
            schedule_.schedule_pair(partner, batch_);
        }
        if (test_count >= min_leader_test_count && candidate != most_tested_index_ &&
            schedule_.has_link_capacity()) {
            const std::size_t max_batch_size = (batch_.size() + 2 * end + 2) / 3;
            for (const std::size_t partner :
                 heuristic_.get_ranked_partners(choice_.discrepancies)) {
                if (batch_.size() >= max_batch_size) {
                    break;
                }
                schedule_.schedule_pair(partner, batch_);
            }
        }
        schedule_.schedule_scan(end, batch_);
        test_count += batch_.size() - begin;
        segments_.push_back({candidate, begin, batch_.size()});
    }

    void run_batch() {
        run_tests(contest_, batch_, execution_);
        for (const BatchSegment& segment : segments_) {
            update_heuristic(segment);
        }
        for (const PairTest& pair_test : batch_) {
            record_test(pair_test, choice_);
        }
        for (const BatchSegment& segment : segments_) {
            queue_.push(get_entry(segment.candidate));
        }
        if (completed_tests_.size() < stored_tests_per_candidate * size_) {
            completed_tests_.insert(completed_tests_.end(), batch_.begin(), batch_.end());
        }
        batch_.clear();
        segments_.clear();
    }

    void update_heuristic(const BatchSegment& segment) {
        const std::size_t test_count = test_counts_[segment.candidate];
        Entry max_entry = get_entry(segment.candidate);
        for (std::size_t k = segment.begin; k < segment.end; ++k) {
            const auto& [first, second, test] = batch_[k];
            const bool is_first = first == segment.candidate;
            const std::size_t partner = is_first ? second : first;
            const double pair_discrepancy =
                compute_discrepancy(is_first ? test.first : test.second, test.sample);
            if (pair_discrepancy > max_entry.first) {
                max_entry = {pair_discrepancy, partner};
            }
            if (test_count >= std::max(min_leader_test_count, size_ / 128)) {
                heuristic_.record_leader_test(partner, pair_discrepancy);
            }
        }
        if (max_entry.second != segment.candidate) {
            heuristic_.record_bound_increase(max_entry.second);
        }
        if (test_count > test_counts_[most_tested_index_]) {
            most_tested_index_ = segment.candidate;
        }
    }

    const Contest& contest_;
    const Execution& execution_;
    std::size_t size_;
    Schedule schedule_;
    PartnerHeuristic heuristic_;
    Choice choice_;
    std::vector<std::size_t> test_counts_;  // The tests scheduled for each candidate.
    std::size_t most_tested_index_ = 0;
    Queue queue_;
    std::vector<PairTest> batch_;
    std::vector<BatchSegment> segments_;
    std::vector<PairTest> completed_tests_;  // The earliest, reused for the final distances.
};

}  // namespace

Choice select_lazily(const Contest& contest, const Execution& execution) {
    return LazySearch(contest, execution).run();
}

}  // namespace l1density::detail
