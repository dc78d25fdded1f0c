#include "l1density/comparison.hpp"

#include "batches.hpp"
#include "bindings.hpp"
#include "l1density/detail/rebinning.hpp"

namespace l1density::bindings {
namespace {

/// Returns the distances, the floors, each sample's step and copies, and all their point masses.
py::tuple compare_batch(const Array<>& values, const std::optional<Array<>>& counts,
                        const Array<std::int64_t>& ends, bool is_weighted,
                        std::optional<double> step, const std::optional<Array<>>& atoms,
                        std::optional<double> copies, std::size_t cells,
                        const ExecutionOptions& execution_options) {
    std::vector<SortedSample> samples = split_samples(values, counts, ends);
    for (SortedSample& sample : samples) {
        sample.is_weighted = is_weighted;
    }
    const ComparisonOptions options{
        {step, atoms ? std::optional(to_vector(*atoms)) : std::nullopt, copies}, cells};
    const std::size_t size = samples.size() * samples.size();
    Array<> distances = make_array(size);
    Array<> floors = make_array(is_weighted ? 0 : size);
    const std::span<double> distance_span = as_mutable_span(distances);
    const std::span<double> floor_span = as_mutable_span(floors);
    const auto summaries = call_without_gil(execution_options, [&](const Execution& execution) {
        return compare(samples, distance_span, floor_span, options, execution);
    });
    std::vector<double> steps;
    std::vector<double> sample_copies;
    std::vector<double> all_atoms;
    for (const ResolutionSummary& summary : summaries) {
        steps.push_back(summary.step);
        sample_copies.push_back(summary.copies);
        all_atoms.insert(all_atoms.end(), summary.atoms.begin(), summary.atoms.end());
    }
    return py::make_tuple(distances, floors, to_array(steps), to_array(sample_copies),
                          to_array(all_atoms));
}

/// Returns the lower ends, upper ends and counts of the coarsest disjoint intervals.
py::tuple merge_overlapping_intervals(const Array<>& values, const Array<>& lower,
                                      const Array<>& upper, const Array<>& counts) {
    if (lower.size() != values.size() || upper.size() != values.size() ||
        counts.size() != values.size()) {
        throw py::value_error("values, lower, upper and counts must have the same length");
    }
    detail::IntervalCounts intervals;
    for (py::ssize_t k = 0; k < values.size(); ++k) {
        intervals.push_back(
            {values.data()[k], lower.data()[k], upper.data()[k], counts.data()[k], false});
    }
    const detail::IntervalCounts merged =
        detail::rebin_intervals(intervals, detail::make_coarsest_partition(intervals, {}))
            .intervals;
    const auto extract_field = [&](double detail::IntervalCount::* field) {
        Array<> array = make_array(merged.size());
        std::ranges::transform(merged, array.mutable_data(), field);
        return array;
    };
    return py::make_tuple(extract_field(&detail::IntervalCount::lower),
                          extract_field(&detail::IntervalCount::upper),
                          extract_field(&detail::IntervalCount::count));
}

}  // namespace

void bind_comparison(py::module_& module) {
    module.attr("noise_floor_alpha") = noise_floor_alpha;
    module.def("compare", compare_batch, "values"_a, "counts"_a, "ends"_a, "is_weighted"_a,
               "step"_a, "atoms"_a, "copies"_a, "cells"_a, "execution_options"_a);
    module.def("merge_overlapping_intervals", merge_overlapping_intervals, "values"_a, "lower"_a,
               "upper"_a, "counts"_a);
}

}  // namespace l1density::bindings
