// Empirical measures of rounded samples, in which each observation stands for an interval.
#pragma once

#include <memory>
#include <span>

#include "l1density/resolved_sample.hpp"
#include "selection/candidate_set.hpp"

namespace l1density::detail {

/// Returns the measure whose tests and cdf gaps hold for any true values within the half-open
/// `enclosures`. `densities` must outlive it.
std::unique_ptr<EmpiricalMeasure> make_enclosure_measure(const Intervals& enclosures,
                                                         std::span<const double> counts,
                                                         std::span<const Density> densities);

/// Returns the measure on which the rules select: `sample` as rounded in `sample.grid.direction`,
/// with tests that compare the candidates' masses in its cells. `densities` must outlive it.
std::unique_ptr<EmpiricalMeasure> make_nominal_measure(const ResolvedSample& sample,
                                                       std::span<const Density> densities);

}  // namespace l1density::detail
