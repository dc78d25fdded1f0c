#include <algorithm>
#include <cmath>

#include "distributions/piecewise.hpp"
#include "l1density/density.hpp"
#include "support/parallel.hpp"
#include "support/validation.hpp"

namespace l1density {

using namespace detail;

namespace {

struct Measure {
    Pieces pieces;
    Atoms atoms;
};

Measure scale_density(const Density& part, double weight) {
    if (weight == 0) {
        return {};
    }
    Measure measure{part.pieces(), part.atoms()};
    for (double& coefficient : measure.pieces.coefficients) {
        coefficient *= weight;
    }
    for (double& mass : measure.atoms.masses) {
        mass *= weight;
    }
    return measure;
}

Measure add_measures(const Measure& f, const Measure& g, const Execution& execution) {
    Measure sum{detail::add_piecewise(f.pieces, g.pieces, execution), {}};
    for_each_atom(f.atoms, g.atoms, [&](double value, double f_mass, double g_mass) {
        sum.atoms.values.push_back(value);
        sum.atoms.masses.push_back(f_mass + g_mass);
    });
    return sum;
}

/// Returns the estimated cost of summing the two halves of `parts`, without their final addition.
double estimate_sum_nanoseconds(std::span<const Density> parts) {
    double value_count = 0;
    for (const Density& part : parts) {
        value_count += static_cast<double>(part.pieces().coefficients.size() + part.atoms().size());
    }
    return 4 * value_count * (std::log2(static_cast<double>(parts.size())) - 1);
}

/// Sums recursively by halves, which visits each piece log K times instead of K times.
Measure compute_weighted_sum(std::span<const Density> parts, std::span<const double> weights,
                             double scale, const Execution& execution) {
    if (parts.size() == 1) {
        return scale_density(parts[0], weights[0] / scale);
    }
    const auto sum_half = [&](std::size_t side, const Execution& half_execution) {
        const std::size_t begin = side * (parts.size() / 2);
        const std::size_t size = (parts.size() + side) / 2;
        return compute_weighted_sum(parts.subspan(begin, size), weights.subspan(begin, size), scale,
                                    half_execution);
    };
    execution.checkpoint();
    const double nanoseconds = execution.workers == 1 ? 0 : estimate_sum_nanoseconds(parts);
    if (nanoseconds < 4e5) {
        return add_measures(sum_half(0, execution), sum_half(1, execution), execution);
    }
    const std::size_t workers =
        execution.workers == 0 ? count_available_workers() : execution.workers;
    const auto halves =
        parallel_map(2, nanoseconds, execution, [&](std::size_t side, const Execution& inner) {
            return sum_half(side, {std::max<std::size_t>((workers + side) / 2, 1),
                                   [&] { inner.checkpoint(); }});
        });
    return add_measures(halves[0], halves[1], execution);
}

}  // namespace

Density Density::mixture(std::span<const Density> parts, std::span<const double> weights,
                         const Execution& execution) {
    check_length("weights", weights.size(), parts.size(), "one for each part");
    Measure sum = compute_weighted_sum(parts, weights, check_and_get_mass_scale("weights", weights),
                                       execution);
    return Density(std::move(sum.pieces), std::move(sum.atoms));
}

}  // namespace l1density
