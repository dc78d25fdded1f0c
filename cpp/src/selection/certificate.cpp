#include "l1density/certificate.hpp"

#include <algorithm>
#include <cmath>
#include <memory>
#include <span>
#include <utility>

#include "selection/scoring.hpp"
#include "support/validation.hpp"

namespace l1density {

using namespace detail;

namespace {

/// Returns the failure probability of each of the two checks. A single candidate has no tests.
double split_delta(double delta, const Contest& contest, const Choice& choice) {
    if (!(delta > 0 && delta < 1)) {
        throw_invalid_argument("delta must be between 0 and 1, but is ", delta);
    }
    check_length("choice.discrepancies", choice.discrepancies.size(), contest.size(),
                 "one for each candidate of the contest");
    return contest.size() == 1 ? delta : delta / 2;
}

/// What the tests of the selected candidate show in an alternative contest.
struct AlternativeTests {
    /// For each candidate, a lower bound on its discrepancy from the unrounded observations.
    std::vector<double> min_discrepancies;
    /// An upper bound on that discrepancy for the selected candidate.
    double max_selected_discrepancy = 0;
};

/// If `filter` is not empty, omits the tests in which both candidates have a 0 in it.
AlternativeTests run_selected_tests(const Contest& contest, std::size_t selected,
                                    const Execution& execution,
                                    std::span<const double> filter = {}) {
    std::vector<PairTest> pair_tests;
    pair_tests.reserve(contest.size());
    for (std::size_t other = 0; other < contest.size(); ++other) {
        if (other != selected && (filter.empty() || filter[other] + filter[selected] > 0)) {
            pair_tests.push_back(make_pair_test(selected, other));
        }
    }
    run_tests(contest, pair_tests, execution);
    AlternativeTests result{std::vector<double>(contest.size())};
    for (const auto& [first, second, test] : pair_tests) {
        for (const auto& [index, integral] :
             {std::pair(first, test.first), {second, test.second}}) {
            const double discrepancy = compute_discrepancy(integral, test.sample);
            result.min_discrepancies[index] =
                std::max(result.min_discrepancies[index], discrepancy - test.uncertainty);
            if (index == selected) {
                result.max_selected_discrepancy =
                    std::max(result.max_selected_discrepancy, discrepancy + test.uncertainty);
            }
        }
    }
    return result;
}

std::vector<double> subtract_slack(std::vector<double> discrepancies, double slack) {
    for (double& discrepancy : discrepancies) {
        discrepancy = std::max(discrepancy - slack, 0.0);
    }
    return discrepancies;
}

/// Raises `bounds[k]` by the direct check, for each k for which `is_checked(k)` is true.
template <class Predicate>
void apply_direct_check(const Contest& contest, double delta, std::vector<double>& bounds,
                        const Execution& execution, const Predicate& is_checked) {
    for_each_test_range(contest, bounds.size(), 4, execution,
                        [&](std::size_t begin, std::size_t end, const Execution&) {
                            for (std::size_t k = begin; k < end; ++k) {
                                if (is_checked(k)) {
                                    bounds[k] = std::max(bounds[k], contest.misfit(k, delta));
                                }
                            }
                        });
}

/// Weakens `certificate` so that it also holds if `alternative` describes the observations.
void weaken_certificate(Certificate& certificate, const Contest& alternative, double delta,
                        bool needs_excess, const Execution& execution) {
    const std::size_t selected = certificate.index;
    const double slack = alternative.slack(delta);
    std::vector<double>& lower_bounds = certificate.lower_bounds;
    AlternativeTests tests = run_selected_tests(
        alternative, selected, execution, needs_excess ? std::span<const double>() : lower_bounds);
    std::vector<double> bounds = subtract_slack(std::move(tests.min_discrepancies), slack);

    // The test against the best candidate shows that the selected one's error is at most 2 opt +
    // slack + its discrepancy, and opt is at least the smallest lower bound. Half a slack more
    // covers the third tolerance of approximated candidates.
    if (needs_excess) {
        certificate.rounding_excess =
            std::max(certificate.rounding_excess,
                     1.5 * slack + tests.max_selected_discrepancy - std::ranges::min(bounds));
    }

    // Intervals can hide a difference from the tests that the distribution functions still show.
    if (lower_bounds[selected] > 0) {
        bounds[selected] = std::max(bounds[selected], alternative.misfit(selected, delta));
    }
    const double selected_bound = bounds[selected];
    apply_direct_check(alternative, delta, bounds, execution, [&](std::size_t k) {
        return k != selected && bounds[k] < lower_bounds[k] &&
               (bounds[k] == 0 || bounds[k] < selected_bound);
    });
    std::ranges::transform(lower_bounds, bounds, lower_bounds.begin(), std::ranges::min);
    certificate.fits = lower_bounds[selected] == 0;
}

Certificate make_certificate(const Contest& contest, const Choice& choice, double delta,
                             bool needs_excess, const Execution& execution) {
    const double check_delta = split_delta(delta, contest, choice);
    const std::size_t selected = choice.index;
    const double slack = contest.slack(check_delta);
    std::vector<double> bounds = subtract_slack(choice.discrepancies, slack);
    const double selected_bound = std::max(bounds[selected], contest.misfit(selected, check_delta));
    bounds[selected] = selected_bound;
    if (selected_bound > 0) {
        // Otherwise another candidate could appear to fit better only because it was not checked.
        apply_direct_check(contest, check_delta, bounds, execution,
                           [&](std::size_t k) { return bounds[k] < selected_bound; });
    }
    Certificate certificate{{selected, slack, selected_bound == 0}, std::move(bounds), {}};
    const double tie_radius = 2 / std::sqrt(contest.observations());
    for (std::size_t k = 0; k < choice.discrepancies.size(); ++k) {
        if (k != selected && choice.distances[k] <= tie_radius) {
            certificate.tied.push_back(k);
        }
    }
    for (const auto& alternative : contest.make_alternatives()) {
        weaken_certificate(certificate, *alternative, check_delta, needs_excess, execution);
    }
    return certificate;
}

}  // namespace

SelectionSummary summarize_selection(const Contest& contest, const Choice& choice, double delta,
                                     const Execution& execution) {
    const double check_delta = split_delta(delta, contest, choice);
    const std::size_t selected = choice.index;
    const double slack = contest.slack(check_delta);
    const auto fits_alternative = [&](const std::shared_ptr<Contest>& alternative) {
        return alternative->misfit(selected, check_delta) <= 0 &&
               run_selected_tests(*alternative, selected, execution).min_discrepancies[selected] <=
                   alternative->slack(check_delta);
    };
    const bool fits =
        (choice.discrepancies[selected] <= slack && contest.misfit(selected, check_delta) <= 0) ||
        std::ranges::any_of(contest.make_alternatives(), fits_alternative);
    return {selected, slack, fits};
}

Certificate certify(const Contest& contest, const Choice& choice, double delta,
                    const Execution& execution) {
    return make_certificate(contest, choice, delta, true, execution);
}

Certificate certify_lower_bounds(const Contest& contest, const Choice& choice, double delta,
                                 const Execution& execution) {
    return make_certificate(contest, choice, delta, false, execution);
}

}  // namespace l1density
