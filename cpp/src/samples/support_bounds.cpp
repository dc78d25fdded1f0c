#include "samples/support_bounds.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "samples/directed_rounding.hpp"
#include "samples/lattice.hpp"
#include "support/validation.hpp"

namespace l1density::detail {
namespace {

/// In standard deviations of the sample: the largest bias of the mean that half a cell may cause,
constexpr double max_bias = 0.03;
/// and the same if the cell's count shows that it is not half a cell.
constexpr double max_evident_bias = 0.005;
/// With a given width, fewer values than this are no evidence of a bound.
constexpr double min_size_with_width = 10;

/// The sum of the counts, and the standard deviation of the values in steps.
std::pair<double, double> compute_total_and_deviation(const BinnedSample& bins, double step) {
    double total = 0;
    double sum = 0;
    double square_sum = 0;
    for (std::size_t index = 0; index < bins.size(); ++index) {
        const double steps = std::min((bins.lows[index] - bins.lows.front()) / step, 1e100);
        total += bins.counts[index];
        sum += bins.counts[index] * steps;
        square_sum += bins.counts[index] * steps * steps;
    }
    return {total, std::sqrt(std::max(square_sum - sum * sum / total, 0.0) / total)};
}

/// Whether `count` is significantly above what half a cell would hold, if the density continued the
/// exponential trend of the `adjacent` cell and the `second` one.
bool exceeds_half_cell(double count, double adjacent, double second) {
    const double ratio = (adjacent + 1) / (second + 1);
    const double expected = adjacent * ratio / (1 + std::sqrt(ratio));
    const double variance = count + expected * expected * (3 / (adjacent + 1) + 0.6 / (second + 1));
    return count - expected > 3 * std::sqrt(variance);
}

}  // namespace

Bounds enclose_values(Bounds bounds, const BinnedSample& bins) {
    if (!(bounds.low < bounds.high)) {
        throw_invalid_argument("bounds must increase, but are ", bounds.low, " and ", bounds.high);
    }
    const double min_value = bins.lows.front();
    const double max_value = bins.highs.back();
    for (const auto& [value, bound, excess] :
         {std::array{min_value, bounds.low, bounds.low - min_value},
          std::array{max_value, bounds.high, max_value - bounds.high}}) {
        // A large integer is exact, although float32 can represent it.
        const bool is_float32 = static_cast<float>(value) == value &&
                                (std::abs(value) < 0x1p23 || static_cast<float>(bound) == value);
        if (excess > (is_float32 ? 1.2e-7 : 1e-14) * std::abs(value)) {
            throw_invalid_argument("bounds run from ", bounds.low, " to ", bounds.high,
                                   ", but x holds ", value);
        }
    }
    return {std::min(bounds.low, min_value), std::max(bounds.high, max_value)};
}

void flag_values_on_bounds(Resolution& resolution, Bounds bounds, RoundingDirection direction,
                           bool has_width) {
    const BinnedSample& bins = resolution.values;
    const double step = resolution.rounding.step;
    if (!resolution.rounding.has_lattice() || bins.size() < 2) {
        return;
    }
    for (const bool is_lower : {true, false}) {
        const auto get_index = [&](std::size_t rank) {
            return is_lower ? rank : bins.size() - 1 - rank;
        };
        const std::size_t index = get_index(0);
        const double value = bins.lows[index];
        if (value != bins.highs[index] ||
            std::abs(value - (is_lower ? bounds.low : bounds.high)) > noise_tolerance * step) {
            continue;
        }
        if (direction != RoundingDirection::nearest) {
            const EdgeShifts shifts = get_edge_shifts(direction, value, step);
            resolution.is_point_mass[index] |=
                (is_lower ? shifts.upper < 0 : shifts.lower > 0) ? 1U : 0U;
            continue;
        }
        std::array<double, 3> cell_counts{};
        for (std::size_t rank = 0; rank < bins.size(); ++rank) {
            const double cell = std::abs(bins.lows[get_index(rank)] - value) / step + 0.501;
            if (cell >= 3) {
                break;
            }
            cell_counts[static_cast<std::size_t>(cell)] += bins.counts[get_index(rank)];
        }
        const auto [total, deviation] = compute_total_and_deviation(bins, step);
        const double bias = bins.counts[index] / total / 4;
        const bool is_evident = exceeds_half_cell(cell_counts[0], cell_counts[1], cell_counts[2]);
        if (bins.counts[index] > 2 &&
            bias > (is_evident ? max_evident_bias : max_bias) * deviation) {
            resolution.is_point_mass[index] = 1;
            // With so few cells, the slope of a density within them would bias the mean too.
            if (is_evident && !has_width && bias > max_bias * deviation &&
                bins.kind != BinnedSample::Kind::adaptive) {
                std::ranges::fill(resolution.is_point_mass, 1);
            }
        }
    }
}

double infer_lower_bound(const PreprocessedSample& sample, bool has_width) {
    const Bounds declared = sample.declared_bounds;
    if (std::isfinite(declared.low) || declared.high <= 0 || sample.continuous.size() == 0 ||
        (has_width && sample.size < min_size_with_width)) {
        return declared.low;
    }
    const bool can_contain_zero = sample.rounding.has_lattice() || sample.continuous.lows[0] == 0;
    return can_contain_zero && !sample.intervals.lower.empty()
               ? std::min(sample.intervals.lower.front(), 0.0)
               : 0;
}

}  // namespace l1density::detail
