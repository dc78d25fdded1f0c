#pragma once

#include <utility>
#include <vector>

#include "l1density/density.hpp"

namespace l1density {

/// The prefix and suffix sums of an array of masses. Each has one more entry than the array.
struct RunningMass {
    std::vector<double> before;  ///< The sum of the masses before each index.
    std::vector<double> from;    ///< The sum of the masses at and after each index.
};

struct Density::Tables {
    Pieces pieces;
    Atoms atoms;
    RunningMass piece_mass;
    RunningMass atom_mass;
    std::vector<double> cdf_at_atoms;
    std::pair<double, double> support;
};

namespace detail {

/// Computes the remaining fields of `tables` from its normalized pieces and atoms.
void build_query_tables(Density::Tables& tables);

}  // namespace detail
}  // namespace l1density
