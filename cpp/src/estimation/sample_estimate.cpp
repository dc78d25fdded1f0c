// The estimator for raw and preprocessed samples, on top of the one for disjoint bins.
#include <array>
#include <numeric>
#include <utility>

#include "l1density/confine.hpp"
#include "l1density/estimate.hpp"
#include "support/validation.hpp"

namespace l1density {

using namespace detail;

Estimate estimate_continuous_part(const PreprocessedSample& sample, EstimateOptions options,
                                  const Execution& execution) {
    const auto [bins, holes] = make_disjoint_bins(sample);
    // The fit ignores an inferred bound: truncating to the true support cannot add to its error.
    options.bounds = sample.declared_bounds;
    Estimate result = estimate(bins, options, execution);
    const double removed_mass = result.density.cdf(sample.bounds.low);
    if (result.excess) {
        *result.excess += 2 * removed_mass;
    }
    if (!holes.empty() || removed_mass > 0) {
        std::vector<Bounds> intervals = {{.low = sample.bounds.low}};
        for (const Bounds& hole : holes) {
            intervals.back().high = hole.low;
            intervals.push_back({.low = hole.high});
        }
        result.density = truncate_density(result.density, intervals);
    }
    if (!holes.empty() || sample.rounding.is_irregular()) {
        result.excess.reset();
    }
    return result;
}

Density add_point_masses(const PreprocessedSample& sample,
                         const std::optional<Density>& continuous) {
    const Atoms& atoms = sample.point_masses;
    if (continuous.has_value() != (sample.continuous.size() > 0)) {
        throw_invalid_argument(
            "continuous must be given if and only if the sample has such a part");
    }
    if (continuous && atoms.size() == 0) {
        return *continuous;
    }
    Density discrete = Density::from_pmf(atoms.values, atoms.masses);
    if (!continuous) {
        return discrete;
    }
    return Density::mixture(
        std::array{*continuous, std::move(discrete)},
        std::array{sample.continuous_mass,
                   std::accumulate(atoms.masses.begin(), atoms.masses.end(), 0.0)});
}

Estimate estimate(const PreprocessedSample& sample, const EstimateOptions& options,
                  const Execution& execution) {
    if (sample.continuous.size() == 0) {
        return {add_point_masses(sample, std::nullopt), {}, 0, 0, {}};
    }
    Estimate result = estimate_continuous_part(sample, options, execution);
    result.density = add_point_masses(sample, result.density);
    return result;
}

Estimate estimate(const Column& column, const EstimateOptions& options,
                  const Execution& execution) {
    const PreprocessOptions preprocess_options{
        .resolution = options.resolution, .bounds = options.bounds, .rounding = options.rounding};
    PreprocessedSample sample = preprocess(column, preprocess_options, execution);
    if (has_unresolved_clusters(sample)) {
        sample = sort_and_preprocess(column, preprocess_options);
    }
    return estimate(sample, options, execution);
}

Estimate estimate(std::span<const double> values, const EstimateOptions& options,
                  const Execution& execution) {
    return estimate(Column(values.data(), values.size()), options, execution);
}

}  // namespace l1density
