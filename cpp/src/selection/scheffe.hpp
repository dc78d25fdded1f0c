// The Scheffé test function of two densities.
#pragma once

#include <span>

#include "l1density/candidates.hpp"
#include "l1density/density.hpp"
#include "selection/candidate_set.hpp"
#include "selection/rounding_grid.hpp"
#include "selection/steps.hpp"

namespace l1density::detail {

/// Where f or g has an atom, the test function is the sign of the difference of those masses;
/// elsewhere, that of the difference of the pdfs. With a `grid`, it is the sign of the
/// difference of their masses in each cell. The caller sets the candidate indices.
TestFunction make_test_function(const Density& f, const Density& g, const RoundingGrid& grid,
                                const Execution& execution);

double integrate_steps(const Steps& steps, const Density& density);

/// Returns P(X < x).
double compute_mass_below(const Density& density, double x);

/// Replaces `test`, which is between f and g, by the sign of their mass difference on each of the
/// increasing, disjoint `cells`.
void coarsen_to_cells(TestFunction& test, const Density& f, const Density& g,
                      std::span<const Cell> cells);

}  // namespace l1density::detail
