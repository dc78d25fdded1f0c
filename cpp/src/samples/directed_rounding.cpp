#include "samples/directed_rounding.hpp"

#include <algorithm>
#include <numeric>

#include "samples/lattice.hpp"

namespace l1density::detail {

bool may_be_truncated(std::span<const double> values, std::span<const double> counts,
                      const Rounding& lattice, double copies) {
    constexpr double min_z_score = 3;
    // In units of sqrt(n). If no count is larger, the other three directions cover truncation: in
    // simulations at this limit, they rule out the true distribution at under half of `delta`.
    constexpr double negligible_count = 0.9;
    const double step = lattice.step;
    if (!lattice.has_lattice() || values.front() > -step / 2 || values.back() < step / 2 ||
        std::abs(locate_on_lattice(lattice, 0).residual) >
            std::max(lattice.tolerance, noise_tolerance)) {
        return false;
    }
    const auto count_cell = [&](double index) {
        const auto find_count = [&](double edge) {
            return counts.begin() + (std::ranges::lower_bound(values, edge) - values.begin());
        };
        return std::accumulate(find_count((index - 0.5) * step), find_count((index + 0.5) * step),
                               0.0) /
               copies;
    };
    const double zero_count = count_cell(0);
    const double adjacent_count = 2 * std::sqrt(count_cell(-1) * count_cell(1));
    const double second_count = 2 * std::sqrt(count_cell(-2) * count_cell(2));
    // In a significant valley of the density, the counts fall faster toward 0 than further out.
    const double noise = 2 * std::sqrt(adjacent_count + second_count + 1);
    const double ratio = std::min((adjacent_count + noise) / (second_count + 1), 1.0);
    const double expected = adjacent_count * std::pow(ratio, 8);
    if (expected - zero_count > min_z_score * std::sqrt(expected + zero_count)) {
        return false;
    }
    const double total = std::accumulate(counts.begin(), counts.end(), 0.0);
    return std::ranges::max(counts) > negligible_count * std::sqrt(total * copies);
}

void assign_directed_intervals(Resolution& resolution, RoundingDirection direction) {
    const BinnedSample& bins = resolution.values;
    const double step = resolution.rounding.step;
    for (std::size_t index = 0; index < bins.size(); ++index) {
        double& lower = resolution.nearest.lower[index];
        double& upper = resolution.nearest.upper[index];
        const double lower_shift = get_edge_shifts(direction, bins.lows[index], step).lower;
        const double upper_shift = get_edge_shifts(direction, bins.highs[index], step).upper;
        if (resolution.rounding.irregularity == Irregularity::mixed_steps) {
            const double excess_width = upper - lower - step;
            lower += lower_shift * excess_width;
            upper += upper_shift * excess_width;
            continue;
        }
        const double previous = index > 0 ? bins.highs[index - 1] : -HUGE_VAL;
        const double next = index + 1 < bins.size() ? bins.lows[index + 1] : HUGE_VAL;
        lower =
            lower_shift > 0 ? bins.lows[index] : std::max(resolution.widest.lower[index], previous);
        upper =
            upper_shift < 0 ? bins.highs[index] : std::min(resolution.widest.upper[index], next);
    }
}

void shift_lattice(PreprocessedSample& sample, Bounds bounds) {
    BinnedSample& bins = sample.continuous;
    const double step = sample.rounding.step;
    const auto compute_shift = [&](double value, double EdgeShifts::* edge) {
        const double shift = get_edge_shifts(sample.direction, value, step).*edge * step;
        const double distance_to_bound = shift > 0 ? bounds.high - value : value - bounds.low;
        return distance_to_bound > noise_tolerance * step ? shift : -shift;
    };
    for (std::size_t index = 0; index < bins.size(); ++index) {
        const double lower_shift = compute_shift(bins.lows[index], &EdgeShifts::lower);
        const double upper_shift = compute_shift(bins.highs[index], &EdgeShifts::upper);
        bins.lows[index] += lower_shift;
        bins.highs[index] += upper_shift;
        sample.intervals.lower[index] += lower_shift;
        sample.intervals.upper[index] += upper_shift;
    }
    sample.rounding.origin += step / 2;
}

}  // namespace l1density::detail
