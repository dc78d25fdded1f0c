// Exact distances between densities and between probability rows.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "l1density/density.hpp"
#include "l1density/execution.hpp"
#include "l1density/metric.hpp"
#include "l1density/rows.hpp"

namespace l1density {

/// Returns the exact distance, in time linear in the number of pieces.
double distance(const Density& f, const Density& g, Metric metric = Metric::l1,
                const Execution& execution = {});

/// Writes the exact distances of all pairs to `out`, as a condensed matrix.
void pdist(std::span<const Density> densities, std::span<double> out, Metric metric = Metric::l1,
           const Execution& execution = {});

/// Writes the exact distance from a[i] to b[j] to out[i * b.size() + j].
/// If a and b are equal, every `cdist` gives an exactly symmetric matrix with a zero diagonal.
void cdist(std::span<const Density> a, std::span<const Density> b, std::span<double> out,
           Metric metric = Metric::l1, const Execution& execution = {});

/// Overloads for probability rows. Each cell has width one.
template <class Real>
void pdist(const Rows<Real>& rows, std::span<double> out, Metric metric = Metric::l1,
           const Execution& execution = {});

template <class Real>
void cdist(const Rows<Real>& a, const Rows<Real>& b, std::span<double> out,
           Metric metric = Metric::l1, const Execution& execution = {});

}  // namespace l1density
