// The selection rules. Below, opt is the minimum L1 error of any candidate, Δ the largest sampling
// error of any test, and candidate i's *discrepancy* the largest |T·(f_i - sample)| over the test
// functions T between it and another candidate. Ties go to the lowest index.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "l1density/contest.hpp"
#include "l1density/execution.hpp"
#include "l1density/tournament.hpp"

namespace l1density {

enum class Rule : std::uint8_t {
    /// Equals `modified_minimum_distance`, but typically runs about 2N tests in O(N) memory.
    lazy_minimum_distance,
    /// Minimizes the discrepancy, in N (N - 1) / 2 tests. The error is at most 3 opt + 2 Δ.
    modified_minimum_distance,
    /// See `LossWeight`.
    loss_weight,
    /// Yatracos' rule: as the modified one, but over the test functions of all pairs. It also
    /// takes N integrals for each test, and at most `max_yatracos_candidates`.
    minimum_distance,
    /// Maximizes the number of wins in N (N - 1) / 2 tests. The error is at most 9 opt + 8 Δ.
    scheffe_tournament,
};

inline constexpr std::size_t max_yatracos_candidates = 2048;

/// The result of a selection rule.
struct Choice {
    std::size_t index = 0;  ///< The index of the selected candidate.
    std::size_t tests = 0;  ///< The number of Scheffé tests that the rule ran.
    /// For each candidate, the largest |T·(f_i - sample)| among the tests that the rule ran.
    std::vector<double> discrepancies;
    std::vector<double> distances;  ///< The L1 distance from the selected candidate to each.
};

/// Returns 1 if the first candidate wins the test, -1 if the second does, and 0 for a tie.
int get_scheffe_outcome(const ScheffeTest& test);

/// Selects a candidate. Every rule except the lazy one supports at most `Tournament::max_vertices`
/// candidates.
Choice select(const Contest& contest, Rule rule = Rule::lazy_minimum_distance,
              const Execution& execution = {});

/// The efficient minimum loss-weight rule (Mahalanabis and Štefankovič, 2008): test the two
/// remaining candidates that are farthest apart, eliminate the loser, and repeat. A tie eliminates
/// the higher index.
///
/// It runs N - 1 tests, and its error is at most 3 opt + 2 Δ. On distances that are within a
/// factor 1 ± ε of the true ones, that is (1 + 2ρ) opt + 2ρ Δ, where ρ = (1 + ε) / (1 - ε).
class LossWeight {
public:
    /// Up to this many candidates, the order of the tests comes from a decision table.
    static constexpr std::size_t max_table_candidates = 14;

    /// Sorts condensed distances, and keeps 12 bytes for each.
    explicit LossWeight(std::vector<double> distances, const Execution& execution = {});

    /// Any number of threads may call this at once.
    [[nodiscard]] Choice select(const Contest& contest, const Execution& execution = {}) const;

    [[nodiscard]] std::size_t size() const { return tournament_.size(); }
    [[nodiscard]] const std::vector<double>& distances() const { return distances_; }

private:
    std::vector<double> distances_;
    Tournament tournament_;
};

/// Runs `LossWeight` on `contest.distances()`.
Choice select_loss_weight(const Contest& contest, const Execution& execution = {});

}  // namespace l1density
