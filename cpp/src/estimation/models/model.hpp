// The interface of the models: each maps the counts of a grid to several fits of the cell masses.
//
// Penalties are in units of log-likelihood. They were tuned jointly for L1 error on the testbed and
// tuning datasets in bench/, so they do not match any one information criterion.
#pragma once

#include <string>
#include <vector>

#include "estimation/grid.hpp"
#include "estimation/scale.hpp"

namespace l1density::detail {

struct Fit {
    std::string description;
    std::vector<double> masses;  ///< The unnormalized mass of each cell of the scaled grid.
    double penalty = 0;          ///< The complexity penalty, subtracted from the log-likelihood.
    bool has_jumps = false;
};

using FitFunction = std::vector<Fit> (*)(const ScaledGrid& grid);

/// Fits the variable-width histogram with the maximum penalized likelihood.
std::vector<Fit> fit_histogram(const ScaledGrid& grid);

/// Fits smoothing splines to the log-density.
std::vector<Fit> fit_log_splines(const ScaledGrid& grid);

/// As `fit_log_splines`, plus a spline with discontinuities in level or slope.
std::vector<Fit> fit_log_splines_with_breaks(const ScaledGrid& grid);

/// Fits normal mixtures with increasing numbers of components.
std::vector<Fit> fit_normal_mixtures(const ScaledGrid& grid);

/// Fits normal mixtures with a common variance, which detect weak modes in small samples.
std::vector<Fit> fit_tied_mixtures(const ScaledGrid& grid);

}  // namespace l1density::detail
