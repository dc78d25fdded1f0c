#pragma once

#include <cstddef>
#include <span>
#include <variant>
#include <vector>

#include "l1density/candidates.hpp"
#include "l1density/certificate.hpp"
#include "l1density/execution.hpp"
#include "l1density/selection.hpp"

namespace l1density {

/// The result for one sample of `Family::resolve_and_select_many`.
struct ResolvedSummary : SelectionSummary {
    double copies = 1;  ///< The number of rows that counted as one independent observation.
};

/// Candidates that are preprocessed once for many samples: the `LossWeight` rule with a cache of
/// test functions. Any number of threads may share one.
class Family {
public:
    /// Computes all distances, for at most `Tournament::max_vertices` candidates.
    explicit Family(const Candidates& candidates, const Execution& execution = {});

    /// Uses condensed `distances`, which may be approximate.
    Family(const Candidates& candidates, std::vector<double> distances,
           const Execution& execution = {});

    /// Returns the candidates, whose contests share the cache. `certify` needs such a contest.
    [[nodiscard]] const Candidates& candidates() const { return candidates_; }
    [[nodiscard]] const LossWeight& rule() const { return rule_; }

    [[nodiscard]] Choice select(const SortedSample& sample, const Execution& execution = {}) const;

    /// Selects a candidate for each sample, in parallel over the samples.
    [[nodiscard]] std::vector<SelectionSummary> select_many(std::span<const SortedSample> samples,
                                                            double delta = 0.05,
                                                            const Execution& execution = {}) const;

    /// As above, for samples that may be rounded or repeated. If `candidates().resolve_sample`
    /// gives a sample another grid, its result is that `ResolvedSample`, for the `Family` of that
    /// grid.
    [[nodiscard]] std::vector<std::variant<ResolvedSummary, ResolvedSample>>
    resolve_and_select_many(std::span<const SortedSample> samples, const RecordingOptions& options,
                            double delta = 0.05, const Execution& execution = {}) const;

    /// Selects a candidate for each sample. Each must have the grid of the candidates.
    [[nodiscard]] std::vector<ResolvedSummary> select_resolved(
        std::span<const ResolvedSample> samples, double delta = 0.05,
        const Execution& execution = {}) const;

private:
    Candidates candidates_;
    LossWeight rule_;
};

}  // namespace l1density
