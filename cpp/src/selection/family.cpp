#include "l1density/family.hpp"

#include <utility>

#include "l1density/distance.hpp"
#include "selection/rounding_grid.hpp"
#include "support/parallel.hpp"
#include "support/validation.hpp"

namespace l1density {

using namespace detail;

namespace {

std::vector<double> compute_distances(const Candidates& candidates, const Execution& execution) {
    Tournament::check_size(candidates.size());
    return candidates.distances(execution);
}

/// Calls `body(sample index, execution)` for each sample, in parallel.
template <class Body>
void for_each_sample(std::size_t sample_count, std::size_t candidate_count,
                     const Execution& execution, const Body& body) {
    const double nanoseconds_per_sample = 300 + 100 * static_cast<double>(candidate_count);
    const auto samples_per_task = static_cast<std::size_t>(5e4 / nanoseconds_per_sample) + 1;
    parallel_for_with_progress(
        divide_up(sample_count, samples_per_task),
        nanoseconds_per_sample * static_cast<double>(sample_count), execution,
        [&](std::size_t task, const Execution& inner) {
            const std::size_t end = std::min((task + 1) * samples_per_task, sample_count);
            for (std::size_t index = task * samples_per_task; index < end; ++index) {
                body(index, inner);
            }
        });
}

ResolvedSummary select_and_summarize(const Family& family, const ResolvedSample& sample,
                                     double delta, const Execution& execution) {
    const auto contest = family.candidates().make_contest(sample);
    const Choice choice = family.rule().select(*contest, execution);
    return {summarize_selection(*contest, choice, delta, execution), sample.copies};
}

}  // namespace

Family::Family(const Candidates& candidates, const Execution& execution)
    : Family(candidates, compute_distances(candidates, execution), execution) {}

Family::Family(const Candidates& candidates, std::vector<double> distances,
               const Execution& execution)
    : candidates_(candidates.with_test_cache()), rule_(std::move(distances), execution) {
    check_length("distances", pair_count(rule_.size()), pair_count(candidates.size()),
                 "one for each pair of candidates");
}

Choice Family::select(const SortedSample& sample, const Execution& execution) const {
    return rule_.select(*candidates_.contest(sample), execution);
}

std::vector<SelectionSummary> Family::select_many(std::span<const SortedSample> samples,
                                                  double delta, const Execution& execution) const {
    std::vector<SelectionSummary> summaries(samples.size());
    for_each_sample(
        samples.size(), rule_.size(), execution, [&](std::size_t index, const Execution& inner) {
            const auto contest = candidates_.contest(samples[index]);
            summaries[index] =
                summarize_selection(*contest, rule_.select(*contest, inner), delta, inner);
        });
    return summaries;
}

std::vector<std::variant<ResolvedSummary, ResolvedSample>> Family::resolve_and_select_many(
    std::span<const SortedSample> samples, const RecordingOptions& options, double delta,
    const Execution& execution) const {
    std::vector<std::variant<ResolvedSummary, ResolvedSample>> results(samples.size());
    const RoundingGrid grid = candidates_.get_grid();
    for_each_sample(samples.size(), rule_.size(), execution,
                    [&](std::size_t index, const Execution& inner) {
                        ResolvedSample sample = candidates_.resolve_sample(samples[index], options);
                        if (is_same_partition(sample.grid, grid)) {
                            results[index] = select_and_summarize(*this, sample, delta, inner);
                        } else {
                            results[index] = std::move(sample);
                        }
                    });
    return results;
}

std::vector<ResolvedSummary> Family::select_resolved(std::span<const ResolvedSample> samples,
                                                     double delta,
                                                     const Execution& execution) const {
    const RoundingGrid grid = candidates_.get_grid();
    for (const ResolvedSample& sample : samples) {
        if (!is_same_partition(sample.grid, grid)) {
            throw_invalid_argument("samples must have the grid of the candidates, with step ",
                                   grid.step, ", but one has another, with step ",
                                   sample.grid.step);
        }
    }
    std::vector<ResolvedSummary> summaries(samples.size());
    for_each_sample(
        samples.size(), rule_.size(), execution, [&](std::size_t index, const Execution& inner) {
            summaries[index] = select_and_summarize(*this, samples[index], delta, inner);
        });
    return summaries;
}

}  // namespace l1density
