// The automatic estimator: it fits several candidate families, screens them by Scheffé tests on
// held-out observations, and averages those that pass.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "l1density/density.hpp"
#include "l1density/execution.hpp"
#include "l1density/preprocess.hpp"
#include "l1density/tally.hpp"

namespace l1density {

/// A candidate density that the caller supplies.
struct UserCandidate {
    std::string name;
    Density training_fit;  ///< Fitted to the training part of `split(sample, seed)`, or fixed.
    Density full_fit;      ///< Fitted to the whole sample. Equals `training_fit` if fixed.
};

struct EstimateOptions {
    Bounds bounds = {};
    std::vector<UserCandidate> user_candidates = {};
    std::uint64_t seed = 0;
    double delta = 0.05;
    /// These two apply to samples that are not yet preprocessed.
    ResolutionOptions resolution = {};
    RoundingDirection rounding = RoundingDirection::nearest;
};

/// The blend weight and the screening result of one candidate.
struct CandidateResult {
    std::string name;
    double weight = 0;   ///< The candidate's mixture weight in the estimate.
    bool passed = true;  ///< False if the held-out tests rejected the candidate.
};

struct Estimate {
    Density density;
    std::vector<CandidateResult> candidates;
    std::size_t cluster_count = 1;  ///< The number of clusters that were fitted separately.
    double held_out_count = 0;
    /// For independent observations, with probability 1 - delta, the L1 error is at most 3 opt +
    /// excess, where opt is the minimum error among the candidates' training fits. Empty if the
    /// sample is weighted or too small to split.
    std::optional<double> excess;
};

/// The approximate minimum mass, in observations, that the estimate has beyond each unbounded end
/// of the data.
inline constexpr double min_tail_count = 0.02;

/// Estimates the distribution of finite values in any order, with the detection of rounding, point
/// masses and repeats. The result is bit for bit that of Python's `estimate`.
Estimate estimate(std::span<const double> values, const EstimateOptions& options = {},
                  const Execution& execution = {});
Estimate estimate(const Column& column, const EstimateOptions& options = {},
                  const Execution& execution = {});

/// The same after `preprocess`, which also takes counts and weights. It uses the bounds of
/// `sample`. User candidates are trained on the `split` of its `make_disjoint_bins`.
Estimate estimate(const PreprocessedSample& sample, const EstimateOptions& options = {},
                  const Execution& execution = {});

/// As above, without the point masses. The continuous part must not be empty.
Estimate estimate_continuous_part(const PreprocessedSample& sample, EstimateOptions options = {},
                                  const Execution& execution = {});

/// Whether `sample` has many clusters, and adaptive bins that span several. It should be sorted
/// then.
bool has_unresolved_clusters(const PreprocessedSample& sample);

/// Mixes the point masses of `sample` with an estimate of its continuous part, if it has one.
Density add_point_masses(const PreprocessedSample& sample,
                         const std::optional<Density>& continuous);

/// The result of `reduce` or `BinnedSample::of` is preprocessed first. Other bins are taken as they
/// are: they must not be a single exact value, and a very frequent value becomes a narrow peak.
Estimate estimate(const BinnedSample& sample, const EstimateOptions& options = {},
                  const Execution& execution = {});

/// Returns, for each candidate, whether its discrepancy exceeds the minimum by at most
/// 3 / sqrt(`held_out_count`), which is within the sampling noise of the Scheffé tests.
std::vector<bool> screen_candidates(std::span<const double> discrepancies, double held_out_count);

}  // namespace l1density
