#include "samples/mixed_steps.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <map>
#include <numeric>
#include <optional>

#include "samples/directed_rounding.hpp"
#include "samples/lattice.hpp"
#include "samples/point_masses.hpp"
#include "samples/rounding.hpp"
#include "samples/unique_values.hpp"
#include "support/compensated_sum.hpp"

namespace l1density::detail {
namespace {

/// In standard deviations: the excess that the points of a coarser lattice must have together.
constexpr double min_z_score = 5;
/// The excess must also be this fraction of the rows at those points.
constexpr double min_relative_excess = 0.2;
constexpr int max_step_count = 3;
constexpr std::array step_ratios = {2, 3, 4, 5, 6, 7, 8, 10, 12, 15, 20, 24, 25, 30, 50, 60, 100};

/// The values that are still to be explained, and the lattice that they lie on, if any.
struct FineSample {
    std::vector<double> values;
    std::vector<double> counts;
    std::vector<bool> is_tied;
    /// The mean count of the two adjacent lattice points: what the fine step alone would give.
    std::vector<double> expected_counts;
    /// The count of the next lattice point.
    std::vector<double> next_counts;
    Rounding lattice;
};

void compute_expected_counts(FineSample& sample) {
    const std::size_t size = sample.values.size();
    sample.expected_counts.assign(size, 0);
    sample.next_counts.assign(size, 0);
    if (!sample.lattice.has_lattice()) {
        return;
    }
    const double step = sample.lattice.step;
    for (std::size_t k = 0; k < size; ++k) {
        for (std::size_t next = k + 1;
             next < std::min(size, k + 32) && sample.values[next] - sample.values[k] < 1.25 * step;
             ++next) {
            if (sample.values[next] - sample.values[k] > 0.75 * step) {
                sample.expected_counts[k] += sample.counts[next] / 2;
                sample.expected_counts[next] += sample.counts[k] / 2;
                sample.next_counts[k] += sample.counts[next];
            }
        }
    }
}

/// One interval of a coarse lattice.
struct CoarseCell {
    double index = 0;                   ///< Of its lattice point.
    std::optional<std::size_t> centre;  ///< The index in `FineSample` of the value at that point.
    double centre_count = 0;
    double expected_count = 0;
    double total_count = 0;

    [[nodiscard]] double get_excess() const { return centre_count - expected_count; }
};

std::vector<CoarseCell> count_cells(const FineSample& sample, const Rounding& coarse) {
    std::vector<CoarseCell> cells;
    const double fine_step = sample.lattice.step / coarse.step;
    const auto add_to_cell = [&](double index, double distance, double count, double fraction) {
        if (cells.empty() || cells.back().index < index) {
            cells.push_back({.index = index, .centre = {}});
        }
        CoarseCell& cell = cells.back();
        cell.total_count += fraction * count;
        cell.expected_count += std::abs(distance - fine_step) < fine_step / 2 ? count / 2 : 0;
    };
    for (std::size_t k = 0; k < sample.values.size(); ++k) {
        const auto [index, residual] = locate_on_lattice(coarse, sample.values[k]);
        const double count = sample.counts[k];
        if (std::abs(residual) > 0.499) {  // A value on an edge came from both intervals.
            const double below = residual > 0 ? index : index - 1;
            add_to_cell(below, 0.5, count, 0.5);
            add_to_cell(below + 1, 0.5, count, 0.5);
            continue;
        }
        add_to_cell(index, std::abs(residual), count, 1);
        if (std::abs(residual) <= coarse.tolerance && count > cells.back().centre_count &&
            (sample.is_tied[k] || count <= 1)) {
            cells.back().centre = k;
            cells.back().centre_count = count;
        }
    }
    return cells;
}

/// The variance of the counts off the coarse lattice relative to Poisson counts, at least 1.
/// Repeats raise it, and would otherwise pass for an excess.
double estimate_dispersion(const FineSample& sample, const Rounding& coarse) {
    const auto is_off_lattice = [&](double value) {
        return std::abs(locate_on_lattice(coarse, value).residual) > coarse.tolerance;
    };
    double square_sum = 0;
    double total = 0;
    for (std::size_t k = 0; k < sample.values.size(); ++k) {
        const double value = sample.values[k];
        if ((sample.is_tied[k] || sample.counts[k] <= 1) && is_off_lattice(value) &&
            is_off_lattice(value + sample.lattice.step)) {
            const double difference = sample.counts[k] - sample.next_counts[k];
            square_sum += difference * difference;
            total += sample.counts[k] + sample.next_counts[k];
        }
    }
    return total > 0 ? std::max(square_sum / total, 1.0) : 1;
}

/// Returns `cells` with the total counts of the intervals of `direction`, each of which overlaps
/// half of an adjacent cell.
std::vector<CoarseCell> shift_total_counts(std::span<const CoarseCell> cells,
                                           const Rounding& coarse, RoundingDirection direction) {
    std::vector<CoarseCell> shifted(cells.begin(), cells.end());
    const auto get_fine_count = [&](std::size_t k, double index) {
        return k < cells.size() && cells[k].index == index
                   ? cells[k].total_count - cells[k].get_excess()
                   : 0;
    };
    for (std::size_t k = 0; k < cells.size(); ++k) {
        const double index = cells[k].index;
        const auto [lower, upper] =
            get_edge_shifts(direction, coarse.origin + index * coarse.step, coarse.step);
        shifted[k].total_count +=
            upper * get_fine_count(upper > 0 ? k + 1 : k, index + (upper > 0 ? 1 : 0)) -
            lower * get_fine_count(lower < 0 ? k - 1 : k, index - (lower < 0 ? 1 : 0));
    }
    return shifted;
}

/// A chi-square test that the excess is the same fraction of every cell's rows.
bool has_constant_fraction(std::span<const CoarseCell> cells,
                           std::span<const double> assigned_steps, double dispersion) {
    const auto is_tested = [&](const CoarseCell& cell) {
        return !cell.centre || assigned_steps[*cell.centre] == 0;
    };
    double excess = 0;
    double total = 0;
    for (const CoarseCell& cell : cells) {
        excess += is_tested(cell) ? cell.get_excess() : 0;
        total += is_tested(cell) ? cell.total_count : 0;
    }
    const double fraction = std::clamp(excess / total, 0.0, 1.0);
    double chi_square = 0;
    double degrees_of_freedom = 0;
    for (const CoarseCell& cell : cells) {
        if (is_tested(cell) && fraction * cell.total_count >= 2) {
            const double expected = fraction * cell.total_count;
            // The last term allows for the curvature of the density within a cell.
            const double variance =
                dispersion * (expected * (1 - fraction) + 1.5 * cell.expected_count + 0.5) +
                std::pow(0.03 * (expected + cell.expected_count), 2);
            chi_square += std::pow(cell.get_excess() - expected, 2) / variance;
            degrees_of_freedom += 1;
        }
    }
    return chi_square <= degrees_of_freedom + 4 * std::sqrt(2 * degrees_of_freedom);
}

/// The z-score of the excess at the lattice points, or 0 if it is negligible. The two largest
/// excesses are left out: point masses and jumps of the density cause such.
double compute_z_score(std::span<const CoarseCell> cells) {
    std::array<CoarseCell, 2> largest;
    for (std::size_t index = 0; index < cells.size(); ++index) {
        if (index < 2 || cells[index].get_excess() > largest[1].get_excess()) {
            largest[std::min<std::size_t>(index, 1)] = cells[index];
        }
        if (index > 0 && largest[1].get_excess() > largest[0].get_excess()) {
            std::swap(largest[0], largest[1]);
        }
    }
    double observed = -largest[0].centre_count - largest[1].centre_count;
    double expected = -largest[0].expected_count - largest[1].expected_count;
    for (const CoarseCell& cell : cells) {
        observed += cell.centre_count;
        expected += cell.expected_count;
    }
    return observed - expected > min_relative_excess * observed
               ? (observed - expected) / std::sqrt(observed + expected / 2)
               : 0;
}

/// The counts of the fine lattice's points, summed by their index modulo each of `step_ratios`.
class PeriodicCounts {
public:
    explicit PeriodicCounts(const FineSample& sample) : lattice_(sample.lattice) {
        for (std::size_t k = 0; lattice_.has_lattice() && k < sample.values.size(); ++k) {
            const std::size_t residue = get_residue(sample.values[k]);
            sums_modulo_120_[residue % 120] += sample.counts[k];
            sums_modulo_100_[residue % 100] += sample.counts[k];
            sums_modulo_7_[residue % 7] += sample.counts[k];
        }
    }

    /// A fast necessary condition for `compute_z_score` to be significant: every `ratio`-th point
    /// from `value` has a higher total count than the adjacent points predict.
    [[nodiscard]] bool has_excess(double value, std::size_t ratio) const {
        std::span<const double> sums = sums_modulo_7_;
        if (ratio != 7) {
            sums = 100 % ratio == 0 ? std::span<const double>(sums_modulo_100_) : sums_modulo_120_;
        }
        const auto sum_residue_class = [&](std::size_t residue) {
            double sum = 0;
            for (std::size_t index = residue % ratio; index < sums.size(); index += ratio) {
                sum += sums[index];
            }
            return sum;
        };
        const std::size_t residue = get_residue(value);
        const double observed = sum_residue_class(residue);
        const double expected =
            (sum_residue_class(residue + 1) + sum_residue_class(residue + ratio - 1)) / 2;
        return observed - expected > 0.5 * min_z_score * std::sqrt(observed + expected / 2);
    }

private:
    static_assert(std::ranges::all_of(step_ratios, [](int ratio) {
        return ratio == 7 || 100 % ratio == 0 || 120 % ratio == 0;
    }));

    [[nodiscard]] std::size_t get_residue(double value) const {
        constexpr std::int64_t period = 4200;  // The least common multiple of 7, 100 and 120.
        const auto index = static_cast<std::int64_t>(locate_on_lattice(lattice_, value).index);
        return static_cast<std::size_t>((index % period + period) % period);
    }

    Rounding lattice_;
    std::array<double, 120> sums_modulo_120_{};
    std::array<double, 100> sums_modulo_100_{};
    std::array<double, 7> sums_modulo_7_{};
};

/// Multiples of the fine step through a frequent value, and the lattice of the outlying ties.
std::vector<Rounding> propose_lattices(const FineSample& sample) {
    std::vector<double> outlying_values;
    std::vector<double> outlying_counts;
    std::array<std::pair<double, double>, 2> largest{};  // The excess and the value.
    double total_excess = 0;
    for (std::size_t k = 0; k < sample.values.size(); ++k) {
        const double expected = sample.expected_counts[k];
        const double excess = sample.counts[k] - expected;
        if (sample.is_tied[k] && excess > 0) {
            total_excess += excess;
            largest[1] = std::max(largest[1], {excess, sample.values[k]});
            std::ranges::sort(largest, std::greater());
            if (excess > expected + 3 * std::sqrt(expected) + 1) {
                outlying_values.push_back(sample.values[k]);
                outlying_counts.push_back(sample.counts[k]);
            }
        }
    }
    std::vector<Rounding> lattices;
    if (total_excess < min_z_score * min_z_score) {
        return lattices;
    }
    const Rounding& fine = sample.lattice;
    const double extent = sample.values.back() - sample.values.front();
    const PeriodicCounts periodic_counts(sample);
    for (const int ratio : step_ratios) {
        if (fine.has_lattice() && 2 * ratio * fine.step <= extent) {
            for (const auto& [excess, value] : largest) {
                if (!periodic_counts.has_excess(value, static_cast<std::size_t>(ratio))) {
                    continue;
                }
                const double origin =
                    fine.origin + locate_on_lattice(fine, value).index * fine.step;
                const Rounding lattice{origin, ratio * fine.step, fine.tolerance / ratio};
                if (lattices.empty() || lattices.back().step != lattice.step ||
                    !is_on_lattice(lattices.back(), origin)) {
                    lattices.push_back(lattice);
                }
            }
        }
    }
    Rounding lattice = detect_lattice(outlying_values, outlying_counts).lattice;
    if (lattice.step > 1.9 * fine.step) {
        // Only a value at the lattice point itself was rounded to it, not one near it.
        double max_error = 0;
        for (const double value : outlying_values) {
            const double error = std::abs(locate_on_lattice(lattice, value).residual);
            max_error = std::max(max_error, error <= lattice.tolerance ? error : 0);
        }
        lattice.tolerance = std::min(lattice.tolerance, 3 * max_error + 1e-6);
        lattices.push_back(lattice);
    }
    return lattices;
}

std::optional<Rounding> find_coarse_lattice(FineSample& sample) {
    compute_expected_counts(sample);
    std::optional<Rounding> best;
    double max_z_score = min_z_score;
    for (const Rounding& lattice : propose_lattices(sample)) {
        const double z_score = compute_z_score(count_cells(sample, lattice));
        if (z_score > max_z_score &&
            z_score >= min_z_score * std::sqrt(estimate_dispersion(sample, lattice))) {
            best = lattice;
            max_z_score = z_score;
        }
    }
    return best;
}

/// The values of `sample` at the points of `coarse`.
FineSample select_centres(const FineSample& sample, const Rounding& coarse) {
    FineSample centres;
    centres.lattice = coarse;
    for (const CoarseCell& cell : count_cells(sample, coarse)) {
        if (cell.centre) {
            centres.values.push_back(sample.values[*cell.centre]);
            centres.counts.push_back(sample.counts[*cell.centre]);
            centres.is_tied.push_back(sample.is_tied[*cell.centre]);
        }
    }
    return centres;
}

/// Moves the excess at the points of `coarse` from `sample` to `mixed`, and returns whether it was
/// a constant fraction.
bool remove_excess(FineSample& sample, const Rounding& coarse, RoundingDirection direction,
                   MixedSteps& mixed) {
    const std::vector<CoarseCell> cells = count_cells(sample, coarse);
    const bool is_constant =
        has_constant_fraction(shift_total_counts(cells, coarse, direction), mixed.steps,
                              estimate_dispersion(sample, coarse));
    for (const CoarseCell& cell : cells) {
        if (cell.centre) {
            const std::size_t index = *cell.centre;
            const double excess = std::max(std::floor(cell.get_excess()), 0.0);
            mixed.steps[index] = std::max(mixed.steps[index], coarse.step);
            mixed.coarse_counts[index] += excess;
            sample.counts[index] -= excess;
            sample.is_tied[index] = sample.counts[index] > 1;
        }
    }
    compute_expected_counts(sample);
    return is_constant;
}

/// The ratio of the steps of `coarse` and `fine`, limited so that common multiples cannot overflow.
std::int64_t compute_step_ratio(const Rounding& coarse, const Rounding& fine) {
    return std::llround(std::min(coarse.step / fine.step, 1e3));
}

/// The least common multiple, in steps of `fine`, of the `coarse_lattices` that contain `value`.
std::int64_t compute_period(double value, const Rounding& fine,
                            std::span<const Rounding> coarse_lattices) {
    std::int64_t period = 1;
    for (const Rounding& coarse : coarse_lattices) {
        if (is_on_lattice(coarse, value)) {
            period = std::lcm(period, compute_step_ratio(coarse, fine));
        }
    }
    return period;
}

/// Interpolates the count at `value` from the nearest points on none of `coarse_lattices`.
double interpolate_fine_count(const BinnedSample& bins, double value, const Rounding& fine,
                              std::span<const Rounding> coarse_lattices) {
    const auto find_fine_point = [&](double step) {
        double distance = 1;
        while (distance < 4 && compute_period(value + distance * step, fine, coarse_lattices) > 1) {
            ++distance;
        }
        const std::size_t index = find_nearest_index(bins.lows, value + distance * step);
        const bool is_present = std::abs((bins.lows[index] - value) / step - distance) < 0.5;
        return std::pair(distance, is_present ? bins.counts[index] : 0);
    };
    const auto [left_distance, left_count] = find_fine_point(-fine.step);
    const auto [right_distance, right_count] = find_fine_point(fine.step);
    return std::lerp(left_count, right_count, left_distance / (left_distance + right_distance));
}

/// Whether the points that lie only on the last of `coarse_lattices` have a significant excess.
bool has_exclusive_excess(const BinnedSample& bins, const Rounding& fine,
                          std::span<const Rounding> coarse_lattices) {
    double observed = 0;
    double expected = 0;
    for (std::size_t index = 0; index < bins.size(); ++index) {
        const double value = bins.lows[index];
        if (is_on_lattice(coarse_lattices.back(), value) &&
            compute_period(value, fine, coarse_lattices.first(coarse_lattices.size() - 1)) == 1) {
            // A value is listed only if it has a row, so that row is no evidence.
            observed += bins.counts[index] - 1;
            expected += interpolate_fine_count(bins, value, fine, coarse_lattices);
        }
    }
    return observed - expected >
           std::max(min_relative_excess * observed, min_z_score * std::sqrt(observed + expected));
}

/// Whether two of `coarse_lattices` have steps of which neither divides the other. Steps of 2 and 5
/// can pass for steps of 2 and 10, so the missing lattice is appended if it has an excess.
bool complete_coprime_lattices(const BinnedSample& bins, const Rounding& fine,
                               std::vector<Rounding>& coarse_lattices) {
    std::vector<Rounding> proposals;
    for (const Rounding& first : coarse_lattices) {
        for (const Rounding& second : coarse_lattices) {
            const std::int64_t smaller = compute_step_ratio(first, fine);
            const std::int64_t larger = compute_step_ratio(second, fine);
            if (smaller < larger && larger % smaller != 0) {
                return true;
            }
            if (const std::int64_t ratio = larger / smaller;
                ratio > 1 && std::gcd(ratio, smaller) == 1) {
                proposals.push_back({second.origin, static_cast<double>(ratio) * fine.step,
                                     fine.tolerance / static_cast<double>(ratio)});
            }
        }
    }
    for (const Rounding& proposal : proposals) {
        coarse_lattices.push_back(proposal);
        if (has_exclusive_excess(bins, fine, coarse_lattices)) {
            return true;
        }
        coarse_lattices.pop_back();
    }
    return false;
}

/// With coarse steps such as 2 and 5, the neighbours of a point of one lattice lie on the other.
/// Estimates the coarse counts again, from the points that lie on none of `coarse_lattices`, and
/// returns whether there are such steps and the counts are smooth for each combination of them.
bool recount_coprime_excess(const BinnedSample& bins, const Rounding& fine,
                            std::vector<Rounding> coarse_lattices, MixedSteps& mixed) {
    if (!fine.has_lattice() || !complete_coprime_lattices(bins, fine, coarse_lattices)) {
        return false;
    }
    MixedSteps recounted{std::vector<double>(bins.size()), std::vector<double>(bins.size())};
    std::map<std::int64_t, std::vector<double>> counts_by_period;
    for (std::size_t index = 0; index < bins.size(); ++index) {
        const double value = bins.lows[index];
        const std::int64_t period =
            value == bins.highs[index] ? compute_period(value, fine, coarse_lattices) : 1;
        counts_by_period[period].push_back(bins.counts[index]);
        if (period > 1) {
            const double fine_count = interpolate_fine_count(bins, value, fine, coarse_lattices);
            recounted.steps[index] = static_cast<double>(period) * fine.step;
            recounted.coarse_counts[index] =
                std::max(std::floor(bins.counts[index] - fine_count), 0.0);
        }
    }
    if (!std::ranges::all_of(counts_by_period,
                             [](const auto& entry) { return has_smooth_counts(entry.second); })) {
        return false;
    }
    mixed = std::move(recounted);
    exclude_point_masses(mixed);
    return true;
}

}  // namespace

void exclude_point_masses(MixedSteps& mixed) {
    std::map<double, std::vector<std::size_t>> indices_by_step;
    for (std::size_t index = 0; index < mixed.steps.size(); ++index) {
        if (mixed.steps[index] > 0) {
            indices_by_step[mixed.steps[index]].push_back(index);
        }
    }
    std::vector<double>& counts = mixed.coarse_counts;
    for (const auto& [step, indices] : indices_by_step) {
        for (std::size_t k = 0; k < indices.size() && indices.size() > 3; ++k) {
            const double adjacent = std::max(k > 0 ? counts[indices[k - 1]] : 0,
                                             k + 1 < indices.size() ? counts[indices[k + 1]] : 0);
            if (counts[indices[k]] > min_excess_ratio * (adjacent + 3)) {
                counts[indices[k]] = adjacent;
            }
        }
    }
}

MixedSteps detect_mixed_steps(const BinnedSample& bins, const Rounding& lattice,
                              RoundingDirection direction) {
    FineSample sample{bins.lows, bins.counts, std::vector<bool>(bins.size()), {}, {}, lattice};
    for (std::size_t index = 0; index < bins.size(); ++index) {
        sample.is_tied[index] = is_tied(bins, index);
        if (double& value = sample.values[index];
            lattice.tolerance > noise_tolerance && is_on_lattice(lattice, value)) {
            value = lattice.origin + locate_on_lattice(lattice, value).index * lattice.step;
        }
    }
    MixedSteps mixed;
    std::vector<Rounding> coarse_lattices;
    bool is_constant = true;
    for (int iteration = 0; iteration < max_step_count; ++iteration) {
        const std::optional<Rounding> coarse = find_coarse_lattice(sample);
        if (!coarse) {
            break;
        }
        if (iteration == 0) {
            mixed = {std::vector<double>(bins.size()), std::vector<double>(bins.size())};
            // A still coarser step would make the excess of this one vary, so it is removed first.
            FineSample centres = select_centres(sample, *coarse);
            if (const std::optional<Rounding> coarser = find_coarse_lattice(centres)) {
                is_constant = remove_excess(sample, *coarser, direction, mixed);
                coarse_lattices.push_back(*coarser);
            }
        }
        is_constant = remove_excess(sample, *coarse, direction, mixed) && is_constant;
        coarse_lattices.push_back(*coarse);
    }
    if (!recount_coprime_excess(bins, lattice, std::move(coarse_lattices), mixed) && !is_constant) {
        mixed.coarse_counts.clear();
    }
    return mixed;
}

void distribute_coarse_rows(Resolution& resolution) {
    BinnedSample& bins = resolution.values;
    const std::vector<double> masses = bins.weights.empty() ? bins.counts : bins.weights;
    std::vector<double> fine_masses(bins.size());
    for (std::size_t index = 0; index < bins.size(); ++index) {
        const double fine_fraction = 1 - resolution.coarse_counts[index] / bins.counts[index];
        fine_masses[index] =
            resolution.is_point_mass[index] != 0 ? 0 : masses[index] * fine_fraction;
    }
    const Intervals& nearest = resolution.nearest;
    // The second largest width, since truncation toward zero doubles the interval of 0.
    std::array<double, 2> max_widths{};
    for (std::size_t index = 0; resolution.rounding.has_lattice() && index < bins.size(); ++index) {
        if (resolution.coarse_counts[index] > 0) {
            max_widths[1] = std::max(max_widths[1], nearest.upper[index] - nearest.lower[index]);
            std::ranges::sort(max_widths, std::greater());
        }
    }
    const double max_width = max_widths[1];
    std::vector<double> new_masses = fine_masses;
    for (std::size_t centre = 0; centre < bins.size(); ++centre) {
        if (resolution.coarse_counts[centre] == 0 || resolution.is_point_mass[centre] != 0) {
            continue;
        }
        // With steps of 5 and 10, the multiples of 10 hold rows of both. The result has no ripple
        // only if the other multiples of 5 are distributed over the same width.
        const double width = nearest.upper[centre] - nearest.lower[centre];
        const double padding = max_width < 5.5 * width ? std::max(max_width - width, 0.0) / 2 : 0;
        const double lower = nearest.lower[centre] - padding;
        const double upper = nearest.upper[centre] + padding;
        const double margin = std::max(resolution.rounding.step / 2, 1e-3 * width);
        const auto find_index = [&](double edge) {
            return static_cast<std::size_t>(std::ranges::lower_bound(bins.lows, edge) -
                                            bins.lows.begin());
        };
        const auto get_mass_inside = [&](std::size_t index) {
            const double depth = std::min(bins.lows[index] - lower, upper - bins.lows[index]);
            const double overlap = std::min(0.5 + depth / (2 * margin), 1.0);
            return overlap > noise_tolerance ? fine_masses[index] * overlap : 0;
        };
        const std::size_t begin = find_index(lower - margin);
        const std::size_t end = find_index(upper + margin);
        double total = 0;
        for (std::size_t index = begin; index < end; ++index) {
            total += get_mass_inside(index);
        }
        const double coarse_mass = masses[centre] - fine_masses[centre];
        for (std::size_t index = begin; total > 0 && index < end; ++index) {
            new_masses[index] += coarse_mass * (get_mass_inside(index) / total);
        }
        new_masses[centre] += total > 0 ? 0 : coarse_mass;
    }
    // Only the finely rounded rows show the shape within a coarse interval, so the weights sum to
    // their effective number.
    const double scale = std::max(sum_values(fine_masses) / sum_values(new_masses), 0.25);
    bins.weights.resize(bins.size());
    for (std::size_t index = 0; index < bins.size(); ++index) {
        const double fine_count = bins.counts[index] - resolution.coarse_counts[index];
        const double count = new_masses[index] > 0 ? std::max(fine_count, 1.0) : 0;
        bins.weights[index] = scale * new_masses[index];
        if (!bins.squared_weights.empty() && count > 0) {
            bins.squared_weights[index] *=
                std::pow(bins.weights[index] / masses[index], 2) * bins.counts[index] / count;
        }
        bins.counts[index] = count;
    }
}

}  // namespace l1density::detail
