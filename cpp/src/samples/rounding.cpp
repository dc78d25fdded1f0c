#include "samples/rounding.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <vector>

#include "samples/lattice.hpp"
#include "samples/unique_values.hpp"

namespace l1density::detail {
namespace {

/// Four consecutive gaps are regular if they are within this factor, which is rare by chance,
constexpr double max_gap_ratio = 1.49;
/// or if their growth factors are within this one.
constexpr double max_growth_ratio = 1.13;
/// Among fewer tied rows, a few regular gaps can be chance.
constexpr double min_repeated_rows = 20;

std::vector<std::size_t> list_included_indices(std::span<const std::uint8_t> is_excluded) {
    std::vector<std::size_t> indices;
    indices.reserve(is_excluded.size());
    for (std::size_t index = 0; index < is_excluded.size(); ++index) {
        if (is_excluded[index] == 0) {
            indices.push_back(index);
        }
    }
    return indices;
}

bool is_ratio_below(double first, double second, double max_ratio) {
    return std::max(first, second) < max_ratio * std::min(first, second);
}

bool are_gaps_regular(const std::array<double, 4>& gaps) {
    const auto [min_gap, max_gap] = std::ranges::minmax(gaps);
    const auto [min_growth, max_growth] =
        std::minmax({gaps[1] / gaps[0], gaps[2] / gaps[1], gaps[3] / gaps[2]});
    return max_gap < max_gap_ratio * min_gap || max_growth < max_growth_ratio * min_growth;
}

/// The factor by which the gaps grow at gap `index`, or 1 if they do not grow steadily there.
double estimate_gap_growth(std::span<const double> values, std::size_t index) {
    if (values.size() < 4) {
        return 1;
    }
    const std::size_t first = std::clamp<std::size_t>(index, 1, values.size() - 3) - 1;
    const auto get_gap = [&](std::size_t k) { return values[first + k + 1] - values[first + k]; };
    const double before = get_gap(1) / get_gap(0);
    const double after = get_gap(2) / get_gap(1);
    return is_ratio_below(before, after, max_growth_ratio)
               ? std::clamp(std::sqrt(before * after), 0.1, 10.0)
               : 1;
}

}  // namespace

void assign_lattice_intervals(Resolution& resolution) {
    const BinnedSample& bins = resolution.values;
    const Rounding& lattice = resolution.rounding;
    resolution.nearest = resolution.widest = {bins.lows, bins.highs};
    if (!lattice.has_lattice()) {
        return;
    }
    // A second rounding, to a finer lattice, can have had any direction too. The factor allows
    // for the error of the fitted lattice.
    const double margin = lattice.tolerance > noise_tolerance ? 1.25 * lattice.tolerance : 0;
    const auto move_edges = [&](double direction, double& nearest, double& widest) {
        const double value = nearest;
        const auto [index, residual] = locate_on_lattice(lattice, value);
        if (lattice.is_declared || std::abs(index) >= max_lattice_index) {
            nearest = value + direction * lattice.step / 2;
            widest = value + direction * lattice.step;
            return;
        }
        // The bias puts every value on an edge into the same adjacent cell, whatever its noise.
        const double cell = index + std::floor(residual + 0.499);
        nearest = lattice.origin + (cell + direction / 2) * lattice.step;
        widest = std::abs(residual) <= lattice.tolerance
                     ? lattice.origin + (cell + direction * (1 + margin)) * lattice.step
                     : value + direction * lattice.step;
        widest = direction > 0 ? std::max(widest, nearest) : std::min(widest, nearest);
    };
    for (std::size_t index = 0; index < bins.size(); ++index) {
        move_edges(-1, resolution.nearest.lower[index], resolution.widest.lower[index]);
        move_edges(1, resolution.nearest.upper[index], resolution.widest.upper[index]);
    }
}

bool has_smooth_counts(std::span<const double> counts) {
    const auto is_far_above = [](double count, double other, double factor) {
        return count > factor * other + 2 * std::sqrt(count + other);
    };
    const auto mode = static_cast<std::size_t>(std::ranges::max_element(counts) - counts.begin());
    std::size_t outlier_count = 0;
    bool is_unimodal = true;
    for (std::size_t index = 1; index + 1 < counts.size(); ++index) {
        const double expected = std::sqrt(counts[index - 1] * counts[index + 1]);
        const auto [low, high] = std::minmax(counts[index], expected);
        outlier_count += is_far_above(high, low, 1.5) ? 1 : 0;
        const double outer_count = counts[index < mode ? index - 1 : index + 1];
        is_unimodal = is_unimodal && !is_far_above(outer_count, counts[index], 1.1);
    }
    return is_unimodal || 5 * outlier_count <= counts.size();
}

bool is_geometric_sequence(const BinnedSample& bins) {
    const std::vector<double>& values = bins.lows;
    if (values.size() < 6 || values.size() > 200 || compute_tied_fraction(bins) < 0.5) {
        return false;
    }
    const auto get_growth = [&](std::size_t k) {
        return (values[k + 1] - values[k]) / (values[k] - values[k - 1]);
    };
    const std::size_t last = values.size() - 2;
    const double growth =
        get_growth(std::clamp<std::size_t>(find_quantile_index(bins.counts, 0.5), 1, last));
    std::size_t mismatch_count = 0;
    for (std::size_t k = 1; k <= last; ++k) {
        mismatch_count += is_ratio_below(get_growth(k), growth, 1.03) ? 0 : 1;
    }
    return !is_ratio_below(growth, 1, 1.2) && 4 * mismatch_count < last;
}

bool has_varying_steps(const Resolution& resolution) {
    const BinnedSample& bins = resolution.values;
    if (std::ranges::count(resolution.is_repeated, 1) < 4) {
        return false;
    }
    const std::vector<std::size_t> indices = list_included_indices(resolution.is_point_mass);
    if (indices.size() >= 4 && is_geometric_sequence(bins)) {
        return true;
    }
    std::vector<std::pair<double, bool>> gap_tests;  // The count, and whether the gaps are regular.
    double total = 0;
    double repeated_total = 0;
    for (std::size_t k = 0; k < indices.size(); ++k) {
        const double count = bins.counts[indices[k]];
        total += count;
        if (k >= 2 && k + 2 < indices.size() && resolution.is_repeated[indices[k]] != 0) {
            std::array<double, 4> gaps;
            for (std::size_t gap = 0; gap < gaps.size(); ++gap) {
                gaps[gap] = bins.lows[indices[k + gap - 1]] - bins.lows[indices[k + gap - 2]];
            }
            gap_tests.emplace_back(
                count,
                are_gaps_regular(gaps) && std::ranges::min(gaps) > 1.5 * resolution.rounding.step);
            repeated_total += count;
        }
    }
    if (gap_tests.size() < 4 ||
        repeated_total < std::max(min_repeated_rows, min_tied_fraction * total)) {
        return false;
    }
    // A few frequent values must not decide the result.
    std::ranges::nth_element(gap_tests, gap_tests.begin() + 3, std::greater());
    double regular_weight = 0;
    double total_weight = 0;
    for (const auto& [count, is_regular] : gap_tests) {
        const double weight = std::min(count, gap_tests[3].first);
        regular_weight += is_regular ? weight : 0;
        total_weight += weight;
    }
    return regular_weight > 0.45 * total_weight;
}

Intervals widen_to_midpoints(std::span<const double> lows, std::span<const double> highs) {
    Intervals widened{{lows.begin(), lows.end()}, {highs.begin(), highs.end()}};
    const std::size_t size = lows.size();
    const auto get_spacing = [&](std::size_t gap) {
        return std::midpoint(lows[gap + 1], highs[gap + 1]) - std::midpoint(lows[gap], highs[gap]);
    };
    for (std::size_t gap = 0; gap + 1 < size; ++gap) {
        const double adjacent_spacing = size == 2
                                            ? get_spacing(0)
                                            : std::max(gap > 0 ? get_spacing(gap - 1) : 0,
                                                       gap + 2 < size ? get_spacing(gap + 1) : 0);
        const double width = lows[gap + 1] - highs[gap];
        const double midpoint = highs[gap] + width / 2;
        widened.upper[gap] = std::min(midpoint, highs[gap] + 2 * adjacent_spacing);
        widened.lower[gap + 1] = std::max(midpoint, lows[gap + 1] - 2 * adjacent_spacing);
        if (gap == 0) {
            widened.lower.front() -= std::min(width, adjacent_spacing) / 2;
        }
        if (gap + 2 == size) {
            widened.upper.back() += std::min(width, adjacent_spacing) / 2;
        }
    }
    return widened;
}

void assign_neighbour_intervals(Resolution& resolution) {
    const std::vector<std::size_t> indices = list_included_indices(resolution.is_point_mass);
    std::vector<double> lows;
    std::vector<double> highs;
    for (const std::size_t index : indices) {
        lows.push_back(resolution.values.lows[index]);
        highs.push_back(resolution.values.highs[index]);
    }
    Intervals nearest = widen_to_midpoints(lows, highs);
    const std::size_t last = indices.size() - 1;
    // Where gaps grow steadily, an edge is at the geometric mean, as it is for geometric bins.
    const bool is_binned = lows != highs;
    for (std::size_t gap = 0; gap < last && !is_binned; ++gap) {
        if (const double growth = estimate_gap_growth(lows, gap); growth != 1) {
            const double width = lows[gap + 1] - lows[gap];
            const double offset = width / (1 + std::sqrt(growth));
            const bool is_closed = nearest.upper[gap] == nearest.lower[gap + 1];
            if (is_closed || (gap > 0 && gap + 1 < last)) {
                nearest.upper[gap] = nearest.lower[gap + 1] = lows[gap] + offset;
            }
            if (gap == 0) {
                nearest.lower.front() = lows.front() - (width - offset) / growth;
            }
            if (gap + 1 == last) {
                nearest.upper.back() = lows.back() + offset * growth;
            }
        }
    }
    for (std::size_t k = 0; k <= last; ++k) {
        const std::size_t index = indices[k];
        // The next possible value is no farther than the next observed one. Beyond the extremes
        // and in an outlying gap, four half-widths allow for a step that grows.
        const double lower =
            std::max(lows[k] - 4 * (lows[k] - nearest.lower[k]), k > 0 ? highs[k - 1] : -HUGE_VAL);
        const double upper = std::min(highs[k] + 4 * (nearest.upper[k] - highs[k]),
                                      k < last ? lows[k + 1] : HUGE_VAL);
        resolution.nearest.lower[index] = nearest.lower[k];
        resolution.nearest.upper[index] = nearest.upper[k];
        resolution.widest.lower[index] = std::min(resolution.widest.lower[index], lower);
        resolution.widest.upper[index] = std::max(resolution.widest.upper[index], upper);
    }
}

}  // namespace l1density::detail
