// Detection of the lattice to which values were rounded.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <span>

#include "l1density/sample.hpp"

namespace l1density::detail {

/// The limits of sample values and of steps. They leave space for kernels and bins around a value.
inline constexpr double max_sample_value = 1e280;
inline constexpr double min_step = 1e-280;

/// The fraction of the observations that must lie on a lattice.
inline constexpr double min_lattice_coverage = 0.75;
/// The accepted probability that values on a lattice are taken to lie on a coarser one.
inline constexpr double coarse_step_alpha = 1e-3;
/// In steps: a value this near a lattice point differs from it by arithmetic noise only.
inline constexpr double noise_tolerance = 0.02;
/// In steps: how far printing may have moved a value, unless a finer lattice shows it to be more.
inline constexpr double print_tolerance = 0.1;
/// A value more than this many steps from the origin has no resolvable cell.
inline constexpr double max_lattice_index = 1e14;

/// As `std::nearbyint` for magnitudes below 2^51, without a library call on baseline x86-64.
inline double round_to_integer(double value) { return (value + 0x1.8p52) - 0x1.8p52; }

/// As `condition ? value : 0`, without the branch that compilers generate for it.
inline double zero_unless(bool condition, double value) {
    return std::bit_cast<double>(std::bit_cast<std::uint64_t>(value) &
                                 (0 - static_cast<std::uint64_t>(condition)));
}

struct LatticePosition {
    double index;     ///< Of the nearest lattice point.
    double residual;  ///< The signed distance from that point, in steps; 0.5 if unresolvable.
};

inline LatticePosition locate_on_lattice(const Rounding& lattice, double value) {
    const double steps = std::clamp((value - lattice.origin) / lattice.step, -1e15, 1e15);
    const double index = round_to_integer(steps);
    return {index, std::abs(index) < max_lattice_index ? steps - index : 0.5};
}

inline bool is_on_lattice(const Rounding& lattice, double value) {
    return lattice.is_declared ||
           std::abs(locate_on_lattice(lattice, value).residual) <= lattice.tolerance;
}

/// Returns the lattice point in [0, `step`), without noise, so that samples on one lattice have
/// equal origins.
inline double normalize_origin(double origin, double step) {
    const double steps = origin / step;
    const double phase = std::round((steps - std::floor(steps)) * 1e4) / 1e4;
    return phase < 1 ? phase * step : 0;
}

struct LatticeSearch {
    /// The coarsest rounding lattice that fits most observations, if any.
    Rounding lattice;
    /// A lattice of exact prices just below round numbers, such as 89, 99 and 109, if any.
    Rounding price_lattice;
    /// The finest lattice that fits, if `lattice` is set.
    Rounding finest_lattice = {};
};

/// `values` are distinct and increasing. The search does not depend on their unit.
LatticeSearch detect_lattice(std::span<const double> values, std::span<const double> counts);

}  // namespace l1density::detail
