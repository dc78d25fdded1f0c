// Functions shared by the rules: running tests in batches, and recording their discrepancies.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

#include "l1density/selection.hpp"
#include "support/parallel.hpp"

namespace l1density::detail {

/// A pair of candidates and its test. `first < second`, so each pair has one bit-exact result.
struct PairTest {
    std::size_t first;
    std::size_t second;
    ScheffeTest test;
};

inline PairTest make_pair_test(std::size_t a, std::size_t b) {
    return {std::min(a, b), std::max(a, b), {}};
}

/// Returns |integral - observed|, rounded to about 1e-12 so that exact ties remain ties.
inline double compute_discrepancy(double integral, double observed) {
    constexpr double rounding_offset = 0x1p12;
    return (std::abs(integral - observed) + rounding_offset) - rounding_offset;
}

/// Counts a test, and updates the discrepancies of both candidates.
inline void record_test(const PairTest& pair_test, Choice& choice) {
    double& first = choice.discrepancies[pair_test.first];
    double& second = choice.discrepancies[pair_test.second];
    first = std::max(first, compute_discrepancy(pair_test.test.first, pair_test.test.sample));
    second = std::max(second, compute_discrepancy(pair_test.test.second, pair_test.test.sample));
    ++choice.tests;
}

/// Calls `body(begin, end, execution)` on ranges of items that each cost `tests_per_item` tests.
template <class Body>
void for_each_test_range(const Contest& contest, std::size_t count, std::size_t tests_per_item,
                         const Execution& execution, const Body& body) {
    const double nanoseconds = contest.nanoseconds_per_test() * static_cast<double>(tests_per_item);
    if (nanoseconds > 0) {
        execution.checkpoint();
        parallel_for_ranges(count, nanoseconds, execution, body);
        return;
    }
    for (std::size_t item = 0; item < count; ++item) {
        execution.checkpoint();
        body(item, item + 1, execution);
    }
}

inline void run_tests(const Contest& contest, std::span<PairTest> pair_tests,
                      const Execution& execution) {
    for_each_test_range(contest, pair_tests.size(), 1, execution,
                        [&](std::size_t begin, std::size_t end, const Execution& inner) {
                            for (PairTest& pair_test : pair_tests.subspan(begin, end - begin)) {
                                pair_test.test =
                                    contest.test(pair_test.first, pair_test.second, inner);
                            }
                        });
}

inline Choice make_empty_choice(std::size_t candidate_count) {
    return {0, 0, std::vector<double>(candidate_count), {}};
}

/// Fills `choice.distances` from `completed_tests`, and runs the tests that are missing from it.
inline void fill_selected_distances(const Contest& contest,
                                    std::span<const PairTest> completed_tests, Choice& choice,
                                    const Execution& execution) {
    constexpr double unknown = -1;
    const std::size_t selected = choice.index;
    choice.distances.assign(contest.size(), unknown);
    choice.distances[selected] = 0;
    const auto record_distances = [&](std::span<const PairTest> pair_tests) {
        for (const PairTest& pair_test : pair_tests) {
            if (pair_test.first == selected || pair_test.second == selected) {
                choice.distances[pair_test.first + pair_test.second - selected] =
                    std::max(pair_test.test.distance(), 0.0);
            }
        }
    };
    record_distances(completed_tests);
    std::vector<PairTest> missing_tests;
    for (std::size_t other = 0; other < contest.size(); ++other) {
        if (choice.distances[other] == unknown) {
            missing_tests.push_back(make_pair_test(selected, other));
        }
    }
    run_tests(contest, missing_tests, execution);
    record_distances(missing_tests);
}

}  // namespace l1density::detail
