#include "samples/piecewise_steps.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "samples/lattice.hpp"
#include "samples/rounding.hpp"
#include "samples/unique_values.hpp"
#include "support/compensated_sum.hpp"

namespace l1density::detail {
namespace {

/// In steps: the maximum distance of a value from its lattice point.
constexpr double max_residual = 5e-3;
/// Steps that differ by less than this factor count as equal.
constexpr double min_step_ratio = 1.2;
/// The negative log-probability that the rows of a range lie on its lattice by chance.
constexpr double min_evidence = 14;
/// The number of values beyond an end of a range whose counts are tested, and whose gaps are.
constexpr std::size_t window_size = 40;
constexpr std::size_t gap_window_size = 6;
/// In steps: the minimum extent of the values whose counts are tested.
constexpr double min_window_steps = 4.5;
/// The maximum ratio of the counts in the two intervals that meet at a threshold.
constexpr double max_density_ratio = 8;
/// The fraction of the rows that may be next to a significant gap between the final intervals.
constexpr double max_unexplained_fraction = 0.03;

/// Consecutive values on one lattice, apart from a few that `indices` omits.
struct LatticeRange {
    Rounding lattice;
    std::vector<std::size_t> indices;
    double off_lattice_count = 0;
    bool has_off_lattice_atom = false;
};

/// The index `distance` bins from `index`. Below 0, it wraps around to beyond the last bin.
std::size_t offset_index(std::size_t index, int distance) {
    return index + static_cast<std::size_t>(distance);
}

bool is_lattice_value(const BinnedSample& bins, std::size_t index, const Rounding& lattice) {
    return index < bins.size() && bins.lows[index] == bins.highs[index] &&
           is_on_lattice(lattice, bins.lows[index]);
}

bool are_one_step_apart(const BinnedSample& bins, std::size_t first, std::size_t second,
                        double step) {
    return std::abs(std::abs(bins.lows[second] - bins.lows[first]) - step) <= max_residual * step;
}

/// Appends the values in `direction` from the last one of `range`. It skips values off the lattice
/// if they are rare, or if there is only one, such as an imputed mean.
void extend_range(const BinnedSample& bins, LatticeRange& range, int direction) {
    const Rounding& lattice = range.lattice;
    double skipped_count = 0;
    for (std::size_t index = offset_index(range.indices.back(), direction); index < bins.size();
         index = offset_index(index, direction)) {
        const std::size_t last = range.indices.back();
        const bool is_consecutive = index == offset_index(last, direction);
        if (!is_lattice_value(bins, index, lattice) ||
            std::abs(bins.lows[index] - bins.lows[last]) < lattice.step / 2) {
            skipped_count += bins.counts[index];
            if (!is_consecutive && skipped_count > 0.1 * bins.counts[last]) {
                return;
            }
            continue;
        }
        if (!is_consecutive) {
            const bool are_rare =
                skipped_count <= 0.1 * std::min(bins.counts[last], bins.counts[index]);
            const bool is_isolated =
                !range.has_off_lattice_atom && index == offset_index(last, 2 * direction) &&
                is_lattice_value(bins, offset_index(index, direction), lattice) &&
                is_lattice_value(bins, offset_index(index, 2 * direction), lattice);
            if (!are_one_step_apart(bins, last, index, lattice.step) ||
                !(are_rare || is_isolated)) {
                return;
            }
            range.has_off_lattice_atom |= !are_rare;
            range.off_lattice_count += are_rare ? skipped_count : 1;
        }
        skipped_count = 0;
        range.indices.push_back(index);
    }
}

/// The values beyond one end of a range.
struct AdjacentValues {
    double min_gap = HUGE_VAL;
    /// The fraction of their rows that lie on the lattice of the range.
    double lattice_fraction = 0;
    /// The variance of their counts relative to Poisson counts, at least 1. Repeats raise it.
    double dispersion = 1;
};

/// Returns nothing if the values in `direction` from `end` are too few, or do not continue the
/// density.
std::optional<AdjacentValues> describe_adjacent_values(const BinnedSample& bins,
                                                       const Rounding& lattice, std::size_t end,
                                                       int direction) {
    AdjacentValues adjacent;
    std::vector<double> dispersions;
    double total = 0;
    double lattice_total = 0;
    std::array<double, 2> max_lattice_counts{};  // Decreasing.
    double next_cell_count = 0;
    for (std::size_t previous = end, index = offset_index(end, direction); index < bins.size();
         previous = index, index = offset_index(index, direction)) {
        const double count = bins.counts[index];
        const double distance = std::abs(bins.lows[index] - bins.lows[end]) / lattice.step;
        if (dispersions.size() >= window_size && distance > min_window_steps) {
            break;
        }
        next_cell_count += distance > 0.49 && distance < 1.51 ? count : 0;
        total += count;
        if (is_lattice_value(bins, index, lattice)) {
            lattice_total += count;
            max_lattice_counts[1] = std::max(max_lattice_counts[1], count);
            std::ranges::sort(max_lattice_counts, std::greater());
        }
        dispersions.push_back(std::pow(count - bins.counts[previous], 2) /
                              (count + bins.counts[previous]));
        if (previous != end && dispersions.size() <= gap_window_size) {
            adjacent.min_gap =
                std::min(adjacent.min_gap, std::abs(bins.lows[index] - bins.lows[previous]));
        }
    }
    const auto [min_count, max_count] = std::minmax(next_cell_count, bins.counts[end]);
    const bool is_coarser = adjacent.min_gap > lattice.step;
    if (dispersions.size() < 4 ||
        (!is_coarser && max_count > max_density_ratio * (min_count + 1))) {
        return std::nullopt;
    }
    constexpr double chi_square_median = 0.455;
    const auto median = dispersions.begin() + std::ssize(dispersions) / 2;
    std::ranges::nth_element(dispersions, median);
    adjacent.dispersion = std::max(*median / chi_square_median, 1.0);
    // One point mass must not decide the fraction.
    const double excess = std::max(max_lattice_counts[0] - 2 * max_lattice_counts[1], 0.0);
    adjacent.lattice_fraction = (lattice_total - excess + 1) / (total - excess + 2);
    return adjacent;
}

/// Whether `range` was rounded to its lattice, and the values on one side of it were not.
bool is_rounded_range(const BinnedSample& bins, const LatticeRange& range, double finest_step) {
    const double step = range.lattice.step;
    std::vector<double> counts;
    double paired_count = 0;
    int pair_count = 0;
    for (std::size_t k = 1; k < range.indices.size(); ++k) {
        if (are_one_step_apart(bins, range.indices[k - 1], range.indices[k], step)) {
            counts.push_back(bins.counts[range.indices[k]]);
            paired_count += std::min(bins.counts[range.indices[k - 1]], counts.back());
            ++pair_count;
        }
    }
    if (pair_count < 3 || !has_smooth_counts(counts)) {
        return false;
    }
    return std::ranges::any_of(std::array{-1, 1}, [&](int direction) {
        const std::size_t end = direction < 0 ? range.indices.front() : range.indices.back();
        const auto adjacent = describe_adjacent_values(bins, range.lattice, end, direction);
        if (!adjacent) {
            return false;
        }
        const bool is_finer = min_step_ratio * adjacent->min_gap < step;
        const double chance_fraction = (is_finer ? adjacent->min_gap : finest_step) / step;
        // With mixed steps, the adjacent values also favour the lattice.
        if (is_finer && adjacent->lattice_fraction > 0.25 + 0.8 * chance_fraction) {
            return false;
        }
        const double observation_count = std::max(paired_count / adjacent->dispersion,
                                                  static_cast<double>(range.indices.size()) - 2);
        const double probability = std::max(chance_fraction, adjacent->lattice_fraction);
        return -observation_count * std::log(probability) >
               min_evidence + 3 * range.off_lattice_count / adjacent->dispersion;
    });
}

/// Each range starts from a tied value with equal gaps on both sides. Ranges can be nested.
std::vector<LatticeRange> find_rounded_ranges(const Resolution& resolution, double finest_step) {
    const BinnedSample& bins = resolution.values;
    std::vector<LatticeRange> ranges;
    std::vector<double> tested_steps;
    LatticeRange range;
    for (std::size_t seed = 1; seed + 1 < bins.size(); ++seed) {
        const double step = bins.lows[seed + 1] - bins.lows[seed];
        const double known_step = resolution.rounding.is_irregular()
                                      ? resolution.widest.upper[seed] - bins.lows[seed]
                                      : finest_step;
        if (step <= min_step_ratio * known_step || !is_tied(bins, seed) ||
            !are_one_step_apart(bins, seed - 1, seed, step)) {
            continue;
        }
        tested_steps.resize(bins.size());
        if (std::abs(tested_steps[seed] - step) <= 2 * max_residual * step) {
            continue;
        }
        const double multiple = finest_step > 0 ? std::round(step / finest_step) * finest_step : 0;
        range.lattice = {bins.lows[seed],
                         std::abs(multiple - step) <= max_residual * step ? multiple : step,
                         max_residual};
        range.indices.assign(1, seed);
        range.off_lattice_count = 0;
        range.has_off_lattice_atom = false;
        extend_range(bins, range, -1);
        std::ranges::reverse(range.indices);
        extend_range(bins, range, 1);
        for (const std::size_t index : range.indices) {
            if (index + 1 < bins.size() && are_one_step_apart(bins, index, index + 1, step)) {
                tested_steps[index] = step;
            }
        }
        if (range.indices.size() > 3 && is_rounded_range(bins, range, finest_step)) {
            ranges.push_back(range);
        }
    }
    return ranges;
}

/// Whether the intervals of significant figures in `resolution` explain the gaps within `range`.
bool is_explained(const Resolution& resolution, const LatticeRange& range) {
    double evidence = 0;
    for (const std::size_t index : std::span(range.indices).subspan(1, range.indices.size() - 2)) {
        const double width = resolution.widest.upper[index] - resolution.values.lows[index];
        if (width > 0 && min_step_ratio * width < range.lattice.step) {
            evidence +=
                (resolution.values.counts[index] - 1) * std::log(range.lattice.step / width);
        }
    }
    return evidence < min_evidence;
}

void widen_intervals(Resolution& resolution, const LatticeRange& range) {
    const BinnedSample& bins = resolution.values;
    const double step = range.lattice.step;
    Intervals& nearest = resolution.nearest;
    const auto widen_interval = [&](Intervals& intervals, std::size_t index, double radius) {
        intervals.lower[index] = std::min(intervals.lower[index], bins.lows[index] - radius);
        intervals.upper[index] = std::max(intervals.upper[index], bins.lows[index] + radius);
    };
    const std::size_t first = range.indices.front();
    const std::size_t last = range.indices.back();
    // The intervals at the ends stop at those of the adjacent values.
    const double min_edge =
        std::min(first > 0 ? nearest.upper[first - 1] : -HUGE_VAL, nearest.lower[first]);
    const double max_edge =
        std::max(last + 1 < bins.size() ? nearest.lower[last + 1] : HUGE_VAL, nearest.upper[last]);
    for (const std::size_t index : range.indices) {
        widen_interval(nearest, index, step / 2);
        widen_interval(resolution.widest, index, step);
        // Adjacent intervals get the same edge, although their two computations round differently.
        if (index > first &&
            std::abs(nearest.lower[index] - nearest.upper[index - 1]) < 2 * max_residual * step) {
            nearest.lower[index] = nearest.upper[index - 1];
        }
    }
    for (std::size_t index = first; index < last; ++index) {
        if (bins.lows[index] == bins.highs[index] &&
            !is_on_lattice(range.lattice, bins.lows[index])) {
            nearest.lower[index] = nearest.upper[index] = bins.lows[index];
        }
    }
    nearest.lower[first] = std::max(nearest.lower[first], min_edge);
    nearest.upper[last] = std::min(nearest.upper[last], max_edge);
    // If the threshold is no lattice point, rows are also rounded to the point beyond it.
    for (const double point : {bins.lows[first] - step, bins.lows[last] + step}) {
        if (const std::size_t index = find_nearest_index(bins.lows, point);
            std::abs(bins.lows[index] - point) <= max_residual * step) {
            widen_interval(resolution.widest, index, step);
        }
    }
}

/// Whether many rows are at frequent values whose intervals leave a gap between them.
bool has_unexplained_gaps(const Resolution& resolution) {
    constexpr double min_frequent_count = 5;
    const BinnedSample& bins = resolution.values;
    double unexplained_count = 0;
    for (std::size_t index = 1; index < bins.size(); ++index) {
        const double count = std::min(bins.counts[index - 1], bins.counts[index]);
        const double gap = resolution.nearest.lower[index] - resolution.nearest.upper[index - 1];
        if (count >= min_frequent_count && is_tied(bins, index) && is_tied(bins, index - 1) &&
            gap > 0.3 * (bins.lows[index] - bins.lows[index - 1])) {
            unexplained_count += count;
        }
    }
    return unexplained_count > max_unexplained_fraction * sum_values(bins.counts);
}

}  // namespace

bool assign_piecewise_intervals(Resolution& resolution, const Rounding& finest_lattice) {
    std::vector<LatticeRange> ranges = find_rounded_ranges(resolution, finest_lattice.step);
    if (resolution.rounding.is_irregular()) {
        std::erase_if(ranges, [&](const auto& range) { return is_explained(resolution, range); });
    }
    if (ranges.empty()) {
        return false;
    }
    Resolution piecewise = resolution;
    if (!piecewise.rounding.is_irregular()) {
        piecewise.rounding = finest_lattice;
        assign_lattice_intervals(piecewise);
    }
    std::ranges::stable_sort(ranges, {}, [](const auto& range) { return range.lattice.step; });
    for (const LatticeRange& range : ranges) {
        widen_intervals(piecewise, range);
    }
    if (has_unexplained_gaps(piecewise)) {
        return false;
    }
    piecewise.rounding = {.irregularity = Irregularity::varying_steps};
    resolution = std::move(piecewise);
    return true;
}

}  // namespace l1density::detail
