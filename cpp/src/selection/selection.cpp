#include "l1density/selection.hpp"

#include <algorithm>
#include <mutex>
#include <utility>

#include "l1density/distance.hpp"
#include "selection/lazy_selection.hpp"
#include "selection/scoring.hpp"
#include "support/validation.hpp"

namespace l1density {

using namespace detail;

namespace {

// A margin up to this value is floating-point error, which must not decide an exact tie.
constexpr double tie_margin = 1e-14;

template <class Range>
std::size_t find_argmin(const Range& values) {
    return static_cast<std::size_t>(std::ranges::min_element(values) - values.begin());
}

/// Runs and records every test, and passes each batch of them to `visit`.
template <class Visit>
Choice run_all_tests(const Contest& contest, const Execution& execution, const Visit& visit) {
    constexpr std::size_t batch_size = 32768;
    const std::size_t size = contest.size();
    Tournament::check_size(size);
    Choice choice = make_empty_choice(size);
    std::vector<PairTest> pair_tests;
    for (std::size_t first = 0; first < size; ++first) {
        for (std::size_t second = first + 1; second < size; ++second) {
            pair_tests.push_back(make_pair_test(first, second));
        }
        if (pair_tests.size() >= batch_size || first + 1 == size) {
            run_tests(contest, pair_tests, execution);
            for (const PairTest& pair_test : pair_tests) {
                record_test(pair_test, choice);
            }
            visit(std::span<const PairTest>(pair_tests));
            pair_tests.clear();
            if (execution.progress && size > 1) {
                execution.progress(static_cast<double>(choice.tests) /
                                   static_cast<double>(pair_count(size)));
            }
        }
    }
    return choice;
}

Choice select_modified(const Contest& contest, const Execution& execution) {
    Choice choice = run_all_tests(contest, execution, [](std::span<const PairTest>) {});
    choice.index = find_argmin(choice.discrepancies);
    fill_selected_distances(contest, {}, choice, execution);
    return choice;
}

Choice select_by_wins(const Contest& contest, const Execution& execution) {
    std::vector<std::size_t> win_counts(contest.size());
    Choice choice = run_all_tests(contest, execution, [&](std::span<const PairTest> pair_tests) {
        for (const PairTest& pair_test : pair_tests) {
            if (const int outcome = get_scheffe_outcome(pair_test.test)) {
                ++win_counts[outcome > 0 ? pair_test.first : pair_test.second];
            }
        }
    });
    choice.index =
        static_cast<std::size_t>(std::ranges::max_element(win_counts) - win_counts.begin());
    fill_selected_distances(contest, {}, choice, execution);
    return choice;
}

Choice select_yatracos(const Contest& contest, const Execution& execution) {
    const std::size_t size = contest.size();
    if (size > max_yatracos_candidates) {
        throw_invalid_argument("Rule::minimum_distance supports at most ", max_yatracos_candidates,
                               " candidates, but got ", size,
                               "; Rule::lazy_minimum_distance has the same guarantee");
    }
    std::vector<double> max_discrepancies(size);
    std::mutex mutex;
    const auto update_discrepancies = [&](std::span<const PairTest> pair_tests,
                                          const Execution& inner) {
        std::vector<double> integrals(size);
        for (const PairTest& pair_test : pair_tests) {
            contest.integrals(pair_test.first, pair_test.second, integrals, inner);
            const std::scoped_lock lock(mutex);
            for (std::size_t k = 0; k < size; ++k) {
                max_discrepancies[k] = std::max(
                    max_discrepancies[k], compute_discrepancy(integrals[k], pair_test.test.sample));
            }
        }
    };
    Choice choice = run_all_tests(contest, execution, [&](std::span<const PairTest> pair_tests) {
        for_each_test_range(contest, pair_tests.size(), 1 + size / 4, execution,
                            [&](std::size_t begin, std::size_t end, const Execution& inner) {
                                update_discrepancies(pair_tests.subspan(begin, end - begin), inner);
                            });
    });
    choice.index = find_argmin(max_discrepancies);
    choice.discrepancies = std::move(max_discrepancies);
    fill_selected_distances(contest, {}, choice, execution);
    return choice;
}

Tournament make_tournament(std::span<const double> distances, const Execution& execution) {
    check_masses("distances", distances);
    const Tournament tournament(distances, execution);
    return tournament.size() <= LossWeight::max_table_candidates ? tournament.with_table()
                                                                 : tournament;
}

}  // namespace

int get_scheffe_outcome(const ScheffeTest& test) {
    const double margin = test.sample - 0.5 * (test.first + test.second);
    return (margin > tie_margin ? 1 : 0) - (margin < -tie_margin ? 1 : 0);
}

LossWeight::LossWeight(std::vector<double> distances, const Execution& execution)
    : distances_(std::move(distances)), tournament_(make_tournament(distances_, execution)) {}

Choice LossWeight::select(const Contest& contest, const Execution& execution) const {
    check_length("the contest's candidates", contest.size(), size(), "as in the distances");
    // A checkpoint reads the clock, which takes as long as a cached test.
    const double nanoseconds = contest.nanoseconds_per_test();
    const std::size_t checkpoint_mask = nanoseconds > 0 && nanoseconds < 1e5 ? 127 : 0;
    Choice choice = make_empty_choice(size());
    auto run = tournament_.start();
    while (const auto edge = run.heaviest()) {
        const auto [first, second] = *edge;
        const PairTest pair_test{first, second, contest.test(first, second, execution)};
        record_test(pair_test, choice);
        const bool second_wins = get_scheffe_outcome(pair_test.test) < 0;
        choice.index = second_wins ? second : first;
        run.eliminate(second_wins ? first : second);
        if ((choice.tests & checkpoint_mask) == 0) {
            execution.checkpoint();
        }
    }
    choice.distances.resize(size());
    for (std::size_t other = 0; other < size(); ++other) {
        if (other != choice.index) {
            const PairTest pair = make_pair_test(other, choice.index);
            choice.distances[other] = distances_[pair_index(size(), pair.first, pair.second)];
        }
    }
    return choice;
}

Choice select_loss_weight(const Contest& contest, const Execution& execution) {
    Tournament::check_size(contest.size());
    return LossWeight(contest.distances(execution), execution).select(contest, execution);
}

Choice select(const Contest& contest, Rule rule, const Execution& execution) {
    if (contest.size() == 0) {
        throw_invalid_argument("candidates is empty");
    }
    switch (rule) {
        case Rule::modified_minimum_distance:
            return select_modified(contest, execution);
        case Rule::loss_weight:
            return select_loss_weight(contest, execution);
        case Rule::minimum_distance:
            return select_yatracos(contest, execution);
        case Rule::scheffe_tournament:
            return select_by_wins(contest, execution);
        default:
            return select_lazily(contest, execution);
    }
}

}  // namespace l1density
