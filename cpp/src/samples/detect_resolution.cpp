#include "samples/detect_resolution.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "samples/coprime_steps.hpp"
#include "samples/directed_rounding.hpp"
#include "samples/lattice.hpp"
#include "samples/mixed_steps.hpp"
#include "samples/piecewise_steps.hpp"
#include "samples/point_masses.hpp"
#include "samples/repeats.hpp"
#include "samples/rounding.hpp"
#include "samples/significant_figures.hpp"
#include "samples/unique_values.hpp"
#include "support/validation.hpp"

namespace l1density {
namespace detail {
namespace {

/// The minimum count of a value for its ties not to be attributed to sampling noise.
constexpr double min_significant_count = 3;

/// The fraction of the rows that lie on `lattice`.
double compute_coverage(const BinnedSample& bins, const Rounding& lattice) {
    double covered = 0;
    double total = 0;
    for (std::size_t index = 0; index < bins.size(); ++index) {
        covered += is_on_lattice(lattice, bins.lows[index]) ? bins.counts[index] : 0;
        total += bins.counts[index];
    }
    return covered / total;
}

/// In adaptive bins, only those near the median and in the tails are narrow enough to hold one
/// value.
LatticeSearch detect_binned_lattice(const BinnedSample& bins) {
    BinnedSample single_values = bins;
    filter_bins(single_values, [&](std::size_t k) { return bins.lows[k] == bins.highs[k]; });
    LatticeSearch search = detect_lattice(single_values.lows, single_values.counts);
    for (Rounding* lattice : {&search.lattice, &search.price_lattice}) {
        if (lattice->has_lattice() && compute_coverage(bins, *lattice) < min_lattice_coverage) {
            *lattice = {};
        }
    }
    return search;
}

bool is_binary(const BinnedSample& bins) {
    return bins.size() == 2 && bins.kind != BinnedSample::Kind::adaptive &&
           std::ranges::max(bins.counts) >= min_significant_count;
}

LatticeSearch choose_lattice(const BinnedSample& bins, std::optional<double> step) {
    if (step) {
        const auto mode = std::ranges::max_element(bins.counts) - bins.counts.begin();
        return {*step > 0 ? Rounding{bins.lows.begin()[mode], *step, 0, true} : Rounding{}, {}};
    }
    if (is_binary(bins)) {
        return {{bins.lows[0], std::max(bins.lows[1] - bins.lows[0], min_step), noise_tolerance},
                {}};
    }
    if (is_geometric_sequence(bins)) {  // With an integer ratio, its values also lie on a lattice.
        return {};
    }
    return bins.kind == BinnedSample::Kind::adaptive ? detect_binned_lattice(bins)
                                                     : detect_lattice(bins.lows, bins.counts);
}

/// A point mass off the lattice can make `finest_lattice` spurious, so both lattices are tested.
std::optional<CoprimeSteps> find_coprime_steps(const Resolution& resolution,
                                               const Rounding& finest_lattice) {
    auto coprime = detect_coprime_steps(resolution.values, finest_lattice);
    return coprime || resolution.rounding.step == finest_lattice.step
               ? coprime
               : detect_coprime_steps(resolution.values, resolution.rounding);
}

/// Detects significant figures, piecewise steps or mixed steps, and returns the last.
MixedSteps detect_irregular_steps(Resolution& resolution, const Rounding& finest_lattice,
                                  RoundingDirection direction) {
    if (compute_tied_fraction(resolution.values) < min_tied_fraction) {
        return {};
    }
    if (auto mixed = assign_significant_figure_intervals(resolution, direction)) {
        resolution.rounding = {.irregularity = Irregularity::significant_figures};
        if (!mixed->steps.empty()) {
            return std::move(*mixed);
        }
    } else if (auto coprime = find_coprime_steps(resolution, finest_lattice)) {
        resolution.rounding = coprime->fine_lattice;
        assign_lattice_intervals(resolution);
        return std::move(coprime->mixed);
    }
    // After a conversion of units, the gaps change too, but one lattice explains them.
    const bool is_converted = resolution.rounding.tolerance > noise_tolerance &&
                              compute_coverage(resolution.values, resolution.rounding) > 0.95;
    if ((!is_converted && assign_piecewise_intervals(resolution, finest_lattice)) ||
        resolution.rounding.is_irregular()) {
        return {};
    }
    if (resolution.rounding.has_lattice()) {
        widen_final_power_of_ten(resolution);
    }
    MixedSteps mixed = detect_mixed_steps(resolution.values, resolution.rounding, direction);
    // The rows of a coarser step can account for most of the coverage of a lattice that no row was
    // rounded to.
    if (!mixed.steps.empty() && finest_lattice.step < resolution.rounding.step &&
        compute_coverage(resolution.values, resolution.rounding) < 0.95) {
        resolution.rounding = finest_lattice;
        assign_lattice_intervals(resolution);
        return detect_mixed_steps(resolution.values, resolution.rounding, direction);
    }
    return mixed;
}

void assign_coarse_intervals(Resolution& resolution, std::span<const double> steps) {
    for (std::size_t index = 0; index < steps.size(); ++index) {
        const double value = resolution.values.lows[index];
        if (steps[index] > 0 && resolution.rounding.has_lattice() &&
            !is_on_lattice(resolution.rounding, value)) {  // No row came from its fine cell.
            resolution.nearest.lower[index] = resolution.nearest.upper[index] = value;
        }
        for (const auto& [intervals, radius] : {std::pair(&resolution.nearest, steps[index] / 2),
                                                std::pair(&resolution.widest, steps[index])}) {
            if (radius > 0) {
                intervals->lower[index] = std::min(intervals->lower[index], value - radius);
                intervals->upper[index] = std::max(intervals->upper[index], value + radius);
            }
        }
    }
}

void flag_prices(Resolution& resolution, const Rounding& price_lattice) {
    const BinnedSample& bins = resolution.values;
    for (std::size_t index = 0; index < bins.size(); ++index) {
        if (is_tied(bins, index) && bins.counts[index] >= min_significant_count &&
            is_on_lattice(price_lattice, bins.lows[index])) {
            resolution.is_point_mass[index] = 1;
        }
    }
}

/// Explains ties by rounding first, then by point masses, and the remaining ones by repeats.
Resolution interpret_ties(BinnedSample unique_values, const ResolutionOptions& options,
                          RoundingDirection direction) {
    Resolution resolution;
    resolution.values = std::move(unique_values);
    const BinnedSample& bins = resolution.values;
    const auto [lattice, price_lattice, finest_lattice] = choose_lattice(bins, options.step);
    resolution.rounding = lattice;
    resolution.copies = options.copies.value_or(1);
    resolution.is_repeated.resize(bins.size());
    resolution.is_point_mass =
        match_values(bins.lows, options.atoms.value_or(std::vector<double>()));
    assign_lattice_intervals(resolution);
    if (compute_tied_fraction(bins) == 0) {
        return resolution;
    }
    const bool has_prices = price_lattice.has_lattice();
    MixedSteps mixed = options.step || has_prices
                           ? MixedSteps{}
                           : detect_irregular_steps(resolution, finest_lattice, direction);

    std::vector<double> counts = bins.counts;  // Without the rows of a coarser step.
    for (std::size_t index = 0; index < mixed.coarse_counts.size(); ++index) {
        counts[index] -= mixed.coarse_counts[index];
    }
    const std::vector<double> expected_counts = compute_expected_counts(resolution, counts);
    for (std::size_t index = 0; index < bins.size(); ++index) {
        resolution.is_repeated[index] =
            is_tied(bins, index) &&
            counts[index] > std::max(min_excess_ratio * expected_counts[index], 1.0);
    }
    if (!options.atoms) {
        resolution.is_point_mass = find_outlying_ties(resolution, counts, expected_counts);
        if (has_prices) {
            flag_prices(resolution, price_lattice);
        } else if (options.copies != 1 && mixed.steps.empty()) {
            unflag_repeated_values(resolution, counts);
        }
    }
    if (!has_prices && !resolution.rounding.is_irregular() && mixed.steps.empty()) {
        if (!lattice.has_lattice() && !options.atoms && is_geometric_sequence(bins)) {
            std::ranges::fill(resolution.is_point_mass, 0);
        }
        resolution.has_regular_gaps = has_varying_steps(resolution);
    }
    if (!options.atoms &&
        ((is_binary(bins) && !lattice.is_declared) ||
         (!resolution.has_regular_gaps && is_discrete(resolution, counts, options.copies)))) {
        std::ranges::fill(resolution.is_point_mass, 1);
    }
    if (resolution.has_regular_gaps && !options.step) {
        resolution.rounding.irregularity = Irregularity::varying_steps;
        assign_neighbour_intervals(resolution);
    }
    if (!options.copies && !resolution.has_regular_gaps && !has_prices) {
        std::vector<std::uint8_t> is_excluded = resolution.is_point_mass;
        for (std::size_t index = 0; index < mixed.steps.size(); ++index) {
            is_excluded[index] |= mixed.coarse_counts.empty() && mixed.steps[index] > 0 ? 1U : 0U;
        }
        resolution.copies = estimate_copies(resolution, counts, is_excluded);
    }
    if (!mixed.steps.empty()) {
        // With mixed significant figures, the coarse values do not form one lattice.
        resolution.rounding.irregularity =
            resolution.rounding.is_irregular() ? Irregularity::varying_steps
            : mixed.coarse_counts.empty()      ? Irregularity::heaping
                                               : Irregularity::mixed_steps;
        resolution.coarse_counts = std::move(mixed.coarse_counts);
        assign_coarse_intervals(resolution, mixed.steps);
    }
    return resolution;
}

Resolution interpret_duplicated_ties(BinnedSample bins, const ResolutionOptions& options,
                                     RoundingDirection direction) {
    const double factor = find_duplication_factor(bins);
    if (factor == 1 || factor > options.copies.value_or(factor)) {
        return interpret_ties(std::move(bins), options, direction);
    }
    // Exact duplicates are left out of the detection, so that they change only `copies`.
    for (double& count : bins.counts) {
        count /= factor;
    }
    ResolutionOptions reduced = options;
    reduced.copies = options.copies ? std::optional(*options.copies / factor) : std::nullopt;
    Resolution resolution = interpret_ties(std::move(bins), reduced, direction);
    for (auto* counts : {&resolution.values.counts, &resolution.coarse_counts}) {
        for (double& count : *counts) {
            count *= factor;
        }
    }
    for (std::size_t index = 0; index < resolution.values.size(); ++index) {
        if (resolution.nearest.lower[index] == resolution.nearest.upper[index]) {
            resolution.is_repeated[index] = 1;
        }
    }
    resolution.copies = options.copies.value_or(resolution.copies * factor);
    return resolution;
}

}  // namespace

void check_resolution_options(const ResolutionOptions& options) {
    if (const double step = options.step.value_or(0);
        !(step == 0 || (step >= min_step && step <= max_sample_value))) {
        throw_invalid_argument("step must be 'auto', 0, or from 1e-280 to 1e280, but is ", step);
    }
    if (const double copies = options.copies.value_or(1); !(copies >= 1 && copies <= 1e15)) {
        throw_invalid_argument("copies must be 'auto' or from 1 to 1e15, but is ", copies);
    }
    if (options.atoms) {
        check_finite("atoms", *options.atoms);
    }
}

Resolution detect_resolution(BinnedSample bins, const ResolutionOptions& options) {
    return interpret_duplicated_ties(std::move(bins), options, RoundingDirection::nearest);
}

Resolution detect_resolution(BinnedSample bins, const ResolutionOptions& options,
                             RoundingDirection direction) {
    Resolution resolution = interpret_duplicated_ties(std::move(bins), options, direction);
    if (!resolution.coarse_counts.empty()) {
        resolution.rounding.irregularity = Irregularity::mixed_steps;
    }
    return resolution;
}

}  // namespace detail

Resolution detect_resolution(const SortedSample& sample, const ResolutionOptions& options) {
    detail::check_resolution_options(options);
    return detail::detect_resolution(find_unique_values(sample), options);
}

bool may_be_truncated(const Resolution& resolution) {
    return !resolution.rounding.is_irregular() &&
           detail::may_be_truncated(resolution.values.lows, resolution.values.counts,
                                    resolution.rounding, resolution.copies);
}

}  // namespace l1density
