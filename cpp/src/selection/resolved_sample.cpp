#include "l1density/resolved_sample.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

#include "l1density/preprocess.hpp"
#include "samples/detect_resolution.hpp"
#include "samples/lattice.hpp"
#include "samples/smooth_lattice.hpp"
#include "selection/rounding_grid.hpp"
#include "support/search.hpp"

namespace l1density {

using namespace detail;

namespace {

/// In steps: the largest distance between two positions that count as one.
constexpr double grid_tolerance = 2e-3;
/// The fraction of the observations that must be atoms of discrete candidates to count as discrete.
constexpr double min_atom_coverage = 0.75;

void sort_unique(std::vector<double>& values) {
    std::ranges::sort(values);
    values.erase(std::ranges::unique(values).begin(), values.end());
}

/// Samples on one lattice get the same origin, so that they share the preprocessing of a `Family`.
RoundingGrid make_grid(double origin, double step) {
    return {normalize_origin(origin, step), step};
}

bool are_on_grid(std::span<const double> values, const RoundingGrid& grid,
                 double tolerance = grid_tolerance) {
    return grid.step > 0 && std::ranges::all_of(values, [&](double value) {
               const double point = grid.origin + find_nearest_point(value, grid) * grid.step;
               return std::abs(value - point) <= tolerance * grid.step;
           });
}

/// Returns `detected` if its step is significantly coarser than that of `finer`, else `finer`. A
/// few values on `finer` can lie on a coarser lattice by chance, or show no lattice.
RoundingGrid choose_grid(const RoundingGrid& detected, const RoundingGrid& finer,
                         std::size_t unique_count) {
    const double log_p_value = -static_cast<double>(unique_count - 1) *
                               std::log(std::max(detected.step / finer.step, 1.0));
    return log_p_value <= std::log(coarse_step_alpha) ? detected : finer;
}

/// Replaces the values that differ from an atom only by floating-point noise.
void snap_to_atoms(ResolvedSample& resolved, std::span<const double> atoms) {
    const std::span<const double> values = resolved.sample.values;
    const double spread = values.back() - values.front();
    std::vector<double> snapped_values;
    std::size_t row = 0;
    for (const double atom : atoms) {
        const double magnitude = std::abs(atom);
        const double noise =
            4e-14 * (spread > 6e-16 * magnitude ? std::min(magnitude, 1e5 * spread) : magnitude);
        for (row = gallop_to(values, row, atom - noise);
             row < values.size() && values[row] <= atom + noise;) {
            const double value = values[row];
            const std::size_t end = gallop_to(values, row, get_next_double(value));
            const bool are_integers = value == std::floor(value) && atom == std::floor(atom);
            if (!are_integers && !std::ranges::binary_search(atoms, value)) {
                if (snapped_values.empty()) {
                    snapped_values.assign(values.begin(), values.end());
                }
                std::ranges::fill(std::span(snapped_values).subspan(row, end - row), atom);
            }
            row = end;
        }
    }
    if (!snapped_values.empty() && std::ranges::is_sorted(snapped_values)) {
        resolved.snapped_values = std::make_shared<std::vector<double>>(std::move(snapped_values));
        resolved.sample.values = *resolved.snapped_values;
    }
}

bool are_all_atoms(std::span<const double> sorted_values, std::span<const double> atoms) {
    auto atom = atoms.begin();
    for (auto value = sorted_values.begin(); value != sorted_values.end();) {
        atom = std::lower_bound(atom, atoms.end(), *value);
        if (atom == atoms.end() || *atom != *value) {
            return false;
        }
        value =
            std::find_if(value, sorted_values.end(), [&](double next) { return next != *atom; });
    }
    return true;
}

/// Returns the values of `bins` that are not `atoms`, with their row counts.
BinnedSample remove_atoms(const BinnedSample& bins, std::span<const double> atoms) {
    BinnedSample remainder;
    for (std::size_t index = 0; index < bins.size(); ++index) {
        if (!std::ranges::binary_search(atoms, bins.lows[index])) {
            remainder.add(bins.lows[index], bins.highs[index], bins.counts[index]);
        }
    }
    return remainder;
}

double sum_counts(const BinnedSample& bins) {
    return std::accumulate(bins.counts.begin(), bins.counts.end(), 0.0);
}

/// Returns the copies among the values that are no atoms of the candidates.
double estimate_copies(const Resolution& resolution, std::span<const double> atoms,
                       std::optional<double> step) {
    if (resolution.copies == 1 || atoms.empty()) {
        return resolution.copies;
    }
    const BinnedSample remainder = remove_atoms(resolution.values, atoms);
    if (remainder.size() == resolution.values.size()) {
        return resolution.copies;
    }
    return remainder.size() == 0
               ? 1
               : detect_resolution(SortedSample{remainder.lows, remainder.counts}, {step}).copies;
}

/// If the values are atoms of discrete candidates, returns cells that keep those atoms apart.
RoundingGrid adapt_to_atoms(const RoundingGrid& grid, const BinnedSample& bins,
                            std::span<const double> atoms) {
    if (atoms.empty() ||
        sum_counts(remove_atoms(bins, atoms)) > (1 - min_atom_coverage) * sum_counts(bins)) {
        return grid;
    }
    if (atoms.size() == 1) {
        return {};
    }
    double spacing = atoms[1] - atoms[0];
    for (std::size_t index = 2; index < atoms.size(); ++index) {
        spacing = std::min(spacing, atoms[index] - atoms[index - 1]);
    }
    const RoundingGrid atom_grid = make_grid(atoms[0], spacing);
    return are_on_grid(atoms, atom_grid) ? choose_grid(grid, atom_grid, bins.size())
                                         : RoundingGrid{};
}

/// If the values lie on evenly spaced bin `edges`, returns the lattice of those edges.
RoundingGrid adapt_to_bins(const RoundingGrid& grid, std::span<const double> values,
                           std::span<const double> edges) {
    if (edges.empty()) {
        return grid;
    }
    const RoundingGrid bin_grid = make_grid(
        edges.front(), (edges.back() - edges.front()) / static_cast<double>(edges.size() - 1));
    return are_on_grid(edges, bin_grid) && are_on_grid(values, bin_grid)
               ? choose_grid(grid, bin_grid, values.size())
               : grid;
}

/// Returns the lattice for a sample whose rounding is regular, or absent.
RoundingGrid choose_lattice(const Resolution& resolution, const CandidateSupport& support,
                            const RoundingGrid& default_grid) {
    const Rounding& rounding = resolution.rounding;
    const std::span<const double> values = resolution.values.lows;
    const RoundingGrid default_lattice{default_grid.origin, default_grid.step};
    RoundingGrid grid =
        rounding.has_lattice() ? make_grid(rounding.origin, rounding.step) : RoundingGrid{};
    if (rounding.is_declared) {
        return default_grid.step == grid.step ? default_lattice : grid;
    }
    grid = adapt_to_bins(adapt_to_atoms(grid, resolution.values, support.discrete_atoms), values,
                         support.bin_edges);
    // Two estimates of one lattice differ if the values were rounded a second time.
    const bool is_same_step = std::abs(grid.step - default_grid.step) <= 0.02 * grid.step;
    if (is_same_step && are_on_grid(values, default_lattice, 0.3)) {
        return default_lattice;
    }
    return are_on_grid(values, default_lattice) ? choose_grid(grid, default_lattice, values.size())
                                                : grid;
}

Intervals make_centred_intervals(std::span<const double> values, double radius) {
    Intervals intervals{{values.begin(), values.end()}, {values.begin(), values.end()}};
    for (std::size_t index = 0; index < values.size(); ++index) {
        intervals.lower[index] -= radius;
        intervals.upper[index] += radius;
    }
    return intervals;
}

/// Whether value `index` is a lattice point whose widest interval ends at the adjacent points.
bool is_grid_point(const RoundedValues& rounded, std::size_t index, const RoundingGrid& grid) {
    const double point = grid.origin + find_nearest_point(rounded.values[index], grid) * grid.step;
    const double tolerance = grid_tolerance * grid.step;
    return std::abs(rounded.widest.lower[index] - (point - grid.step)) <= tolerance &&
           std::abs(rounded.widest.upper[index] - (point + grid.step)) <= tolerance;
}

}  // namespace

CandidateSupport CandidateSupport::from_densities(std::span<const Density> densities) {
    CandidateSupport support;
    support.is_discrete = !densities.empty();
    bool are_histograms = true;
    for (const Density& density : densities) {
        const auto& atoms = density.atoms().values;
        const Pieces& pieces = density.pieces();
        support.atoms.insert(support.atoms.end(), atoms.begin(), atoms.end());
        if (pieces.breaks.empty()) {
            support.discrete_atoms.insert(support.discrete_atoms.end(), atoms.begin(), atoms.end());
        }
        support.is_discrete = support.is_discrete && pieces.breaks.empty();
        are_histograms =
            are_histograms && pieces.degree == 0 && pieces.breaks.size() > 2 && atoms.empty();
    }
    for (std::size_t index = 0; are_histograms && index < densities.size(); ++index) {
        const auto& edges = densities[index].pieces().breaks;
        if (index == 0 || edges != densities[index - 1].pieces().breaks) {
            support.bin_edges.insert(support.bin_edges.end(), edges.begin(), edges.end());
        }
    }
    sort_unique(support.atoms);
    sort_unique(support.discrete_atoms);
    sort_unique(support.bin_edges);
    return support;
}

Intervals ResolvedSample::compute_enclosures(std::optional<RoundingDirection> direction) const {
    const RoundedValues& rounded = *rounded_values;
    Intervals enclosures = rounded.widest;
    for (std::size_t index = 0; index < rounded.values.size(); ++index) {
        const double value = rounded.values[index];
        double& lower = enclosures.lower[index];
        double& upper = enclosures.upper[index];
        if (direction && grid.step > 0) {
            if (is_grid_point(rounded, index, grid)) {
                const Cell cell = find_recorded_cell(value, replace_direction(grid, *direction));
                lower = cell.low;
                upper = cell.high;
                continue;
            }
            // The widest interval is the union of three enclosures that are half a step apart.
            const EdgeShifts shifts = get_edge_shifts(*direction, value, grid.step);
            lower = std::min(lower + (0.5 + shifts.lower) * grid.step, value);
            upper = std::max(upper - (0.5 - shifts.upper) * grid.step, value);
        } else if (direction == RoundingDirection::nearest) {
            // Between geometric bins, the edge may be the geometric or the arithmetic mean.
            lower = std::min(rounded.nearest.lower[index], std::midpoint(lower, value));
            upper = std::max(rounded.nearest.upper[index], std::midpoint(value, upper));
        } else if (direction) {
            const EdgeShifts shifts = get_edge_shifts(*direction, value, 0);
            lower = shifts.lower > 0 ? value : lower;
            upper = shifts.upper < 0 ? value : upper;
        }
        upper = get_next_double(upper);
    }
    return enclosures;
}

bool ResolvedSample::may_be_truncated() const {
    return detail::may_be_truncated(rounded_values->values, rounded_values->counts,
                                    {grid.origin, grid.step}, copies);
}

double ResolvedSample::compute_off_grid_fraction() const {
    const RoundedValues& rounded = *rounded_values;
    double off_grid_count = 0;
    double total_count = 0;
    for (std::size_t index = 0; index < rounded.values.size(); ++index) {
        const bool is_on_grid = grid.step > 0 && is_grid_point(rounded, index, grid);
        off_grid_count += is_on_grid ? 0 : rounded.counts[index];
        total_count += rounded.counts[index];
    }
    return off_grid_count / total_count;
}

ResolvedSample resolve_sample(const SortedSample& sample, const RecordingOptions& options,
                              const CandidateSupport& support, const RoundingGrid& default_grid) {
    const ResolutionOptions resolution_options{.step = options.step, .copies = options.copies};
    check_resolution_options(resolution_options);
    ResolvedSample resolved{
        .sample = sample, .rounding = options.rounding, .copies = options.copies.value_or(1)};
    if (sample.values.empty()) {
        return resolved;
    }
    const bool is_exact = options.step ? *options.step == 0 : support.is_discrete;
    if (is_exact && are_all_atoms(sample.values, support.atoms)) {
        return resolved;
    }
    snap_to_atoms(resolved, support.atoms);
    const bool has_known_grid = !is_exact && (options.step || default_grid.step > 0);
    if (!has_known_grid &&
        ((is_exact && options.copies) || !has_significant_ties(resolved.sample))) {
        return resolved;
    }
    if (is_exact && !support.atoms.empty() &&
        are_all_atoms(find_unique_values(resolved.sample).lows, support.atoms)) {
        return resolved;
    }
    Resolution resolution = screen_and_detect_resolution(resolved.sample, resolution_options,
                                                         {default_grid.origin, default_grid.step});
    if (!options.copies) {
        resolved.copies = estimate_copies(resolution, support.atoms, options.step);
    }
    const bool is_irregular = resolution.rounding.is_irregular();
    if (!is_exact && !is_irregular) {
        resolved.grid = choose_lattice(resolution, support, default_grid);
    }
    if (is_exact || (!is_irregular && resolved.grid.step == 0)) {
        return resolved;
    }
    resolved.step = is_irregular ? resolution.rounding.step : resolved.grid.step;

    BinnedSample& bins = resolution.values;
    RoundedValues rounded{std::move(bins.lows),
                          std::move(sample.is_weighted ? bins.weights : bins.counts),
                          std::move(resolution.nearest),
                          std::move(resolution.widest),
                          {}};
    if (std::abs(resolved.step - resolution.rounding.step) > 0.02 * resolved.step) {
        rounded.nearest = make_centred_intervals(rounded.values, resolved.step / 2);
        rounded.widest = make_centred_intervals(rounded.values, resolved.step);
    }
    const std::span<const double> edges = support.bin_edges;
    const bool are_on_edges =
        !edges.empty() && (is_irregular ? std::ranges::includes(edges, rounded.values)
                                        : are_on_grid(edges, resolved.grid));
    resolved.grid.direction = options.rounding.value_or(are_on_edges ? RoundingDirection::down
                                                                     : RoundingDirection::nearest);
    if (are_on_edges && resolved.grid.direction == RoundingDirection::down) {
        rounded.closed_edge = edges.back();
    }
    resolved.rounded_values = std::make_shared<RoundedValues>(std::move(rounded));
    return resolved;
}

}  // namespace l1density
