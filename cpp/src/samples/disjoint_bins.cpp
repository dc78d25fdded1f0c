#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "l1density/preprocess.hpp"
#include "samples/directed_rounding.hpp"
#include "samples/lattice.hpp"
#include "samples/rounding.hpp"
#include "samples/unique_values.hpp"
#include "samples/weights.hpp"

namespace l1density {

using namespace detail;

namespace {

/// Whether most rows lie on the lattice. With a declared step they need not.
bool follows_lattice(const BinnedSample& bins, const Rounding& lattice) {
    double excess_count = 0;
    for (std::size_t index = 0; lattice.is_declared && index < bins.size(); ++index) {
        const double error = std::abs(locate_on_lattice(lattice, bins.lows[index]).residual);
        excess_count +=
            bins.counts[index] * ((error <= print_tolerance ? 1 : 0) - min_lattice_coverage);
    }
    return excess_count >= 0;
}

/// Exact values that spread each bin's mass evenly over its interval. The intervals can overlap.
BinnedSample spread_over_intervals(const PreprocessedSample& sample,
                                   std::span<const double> masses) {
    const std::vector<double>& counts = sample.continuous.counts;
    const double total = std::accumulate(counts.begin(), counts.end(), 0.0);
    const double points_per_row = std::min(2 * static_cast<double>(max_sorted_size) / total, 1.0);
    std::vector<std::pair<double, double>> points;
    for (std::size_t index = 0; index < counts.size(); ++index) {
        const double point_count = std::ceil(counts[index] * points_per_row);
        const double lower = sample.intervals.lower[index];
        const double width = sample.intervals.upper[index] - lower;
        for (std::size_t point = 0; static_cast<double>(point) < point_count; ++point) {
            points.emplace_back(lower + (static_cast<double>(point) + 0.5) / point_count * width,
                                masses[index] / point_count);
        }
    }
    std::ranges::sort(points);
    BinnedSample bins;
    for (const auto& [value, mass] : points) {
        if (bins.size() > 0 && value == bins.lows.back()) {
            bins.counts.back() += mass;
        } else {
            bins.add(value, value, mass);
        }
    }
    return bins;
}

/// Bins of whole lattice cells. A value off the lattice joins the cell that holds it.
DisjointBins merge_into_cells(const PreprocessedSample& sample, std::span<const double> masses) {
    const BinnedSample& values = sample.continuous;
    const Rounding& lattice = sample.rounding;
    const auto to_steps = [&](double value) { return (value - lattice.origin) / lattice.step; };
    const auto get_edge = [&](double index) { return lattice.origin + index * lattice.step; };
    const double margin = lattice.is_declared ? noise_tolerance : lattice.tolerance;
    std::vector<double> point_mass_cells;
    point_mass_cells.reserve(sample.point_masses.values.size());
    for (const double value : sample.point_masses.values) {
        const double shift = get_edge_shifts(sample.direction, value, lattice.step).lower;
        point_mass_cells.push_back(std::round(to_steps(value) + shift));
    }
    DisjointBins result;
    BinnedSample& bins = result.bins;
    std::vector<std::size_t> hole_indices;
    double previous_last = -HUGE_VAL;
    for (std::size_t index = 0; index < values.size(); ++index) {
        const double low = to_steps(values.lows[index]);
        const double high = to_steps(values.highs[index]);
        if (std::max(-low, high) > max_lattice_index) {
            const double previous_high = bins.size() > 0 ? bins.highs.back() : -HUGE_VAL;
            bins.add(std::max(values.lows[index], previous_high),
                     std::max(values.highs[index], previous_high), masses[index]);
            continue;
        }
        double first = std::ceil(low - margin);
        double last = std::floor(high + margin);
        if (first > last || low == high) {
            first = last = std::floor(low + 0.499);
        }
        if (first <= previous_last) {
            previous_last = std::max(previous_last, last);
            bins.highs.back() = get_edge(previous_last + 0.5);
            bins.counts.back() += masses[index];
            continue;
        }
        if (first == previous_last + 2 && std::ranges::binary_search(point_mass_cells, first - 1)) {
            hole_indices.push_back(bins.size());
            bins.add(bins.highs.back(), get_edge(first - 0.5), 0);
            result.holes.push_back({bins.lows.back(), bins.highs.back()});
        }
        const double previous_high = bins.size() > 0 ? bins.highs.back() : -HUGE_VAL;
        bins.add(std::max(get_edge(first - 0.5), previous_high), get_edge(last + 0.5),
                 masses[index]);
        previous_last = last;
    }
    for (const std::size_t index : hole_indices) {
        bins.counts[index] = std::ceil(std::sqrt(bins.counts[index - 1] * bins.counts[index + 1]));
    }
    bins.step = lattice.step;
    return result;
}

/// A tie or a large weight shows that the density is high nearby, not that it has a spike there.
/// Widens such bins, and returns whether there were any.
template <class Predicate>
bool widen_frequent_values(BinnedSample& bins, const Predicate& is_repeated) {
    Intervals widened;
    const std::size_t last = bins.size() - 1;
    for (std::size_t index = 0; index <= last; ++index) {
        if (bins.lows[index] == bins.highs[index] &&
            (bins.counts[index] > 2 || is_repeated(index))) {
            if (widened.lower.empty()) {
                widened = widen_to_midpoints(bins.lows, bins.highs);
            }
            // A tied extreme is more likely a limit than the centre of an interval.
            bins.lows[index] = index > 0 ? widened.lower[index] : bins.lows[index];
            bins.highs[index] = index < last ? widened.upper[index] : bins.highs[index];
        }
    }
    return !widened.lower.empty();
}

/// Whether `copies` is far above what the ties show, so that near-equal rows are dependent too.
bool has_untied_copies(const PreprocessedSample& sample) {
    const std::vector<double>& counts = sample.continuous.counts;
    return sample.copies * std::accumulate(counts.begin(), counts.end(), 0.0) >
           1.5 * std::inner_product(counts.begin(), counts.end(), counts.begin(), 0.0);
}

/// Merges consecutive bins until each holds one observation, so that the bins of one observation
/// do not pass for a cluster. At least about `min_bin_count` bins remain.
void merge_fractional_bins(BinnedSample& bins) {
    constexpr double min_bin_count = 8;
    const double total = std::accumulate(bins.counts.begin(), bins.counts.end(), 0.0);
    const double min_count = 0.999999 * std::min(total / min_bin_count, 1.0);
    std::vector<bool> is_kept(bins.size(), true);
    for (std::size_t target = 0, index = 1; index < bins.size(); ++index) {
        if (bins.counts[target] >= min_count) {
            target = index;
            continue;
        }
        bins.highs[target] = bins.highs[index];
        bins.counts[target] += bins.counts[index];
        is_kept[index] = false;
    }
    filter_bins(bins, [&](std::size_t index) { return is_kept[index]; });
}

}  // namespace

DisjointBins make_disjoint_bins(const PreprocessedSample& sample) {
    const BinnedSample& values = sample.continuous;
    const Rounding& rounding = sample.rounding;
    if (values.size() == 0) {
        return {};
    }
    std::vector<double> masses = !values.squared_weights.empty() ? smooth_large_weights(values)
                                 : values.weights.empty()        ? values.counts
                                                                 : values.weights;
    DisjointBins result;
    BinnedSample& bins = result.bins;
    bool are_edges_fixed = values.kind != BinnedSample::Kind::adaptive;
    if (rounding.irregularity == Irregularity::significant_figures ||
        rounding.irregularity == Irregularity::varying_steps) {
        bins = {sample.intervals.lower, sample.intervals.upper, std::move(masses)};
        // An exact value, or one with more digits, can lie inside the interval of another.
        for (std::size_t index = 1; index < bins.size(); ++index) {
            if (bins.highs[index - 1] > bins.lows[index]) {
                bins.highs[index - 1] = bins.lows[index] =
                    std::midpoint(values.highs[index - 1], values.lows[index]);
                bins.lows[index - 1] = std::min(bins.lows[index - 1], bins.highs[index - 1]);
                bins.highs[index] = std::max(bins.highs[index], bins.lows[index]);
            }
        }
        are_edges_fixed = false;
    } else if (rounding.has_lattice() && follows_lattice(values, rounding)) {
        result = merge_into_cells(sample, masses);
    } else if (rounding.has_lattice() && values.size() == 1) {
        bins = {sample.intervals.lower, sample.intervals.upper, std::move(masses)};
    } else if (rounding.has_lattice()) {
        bins = spread_over_intervals(sample, masses);
        are_edges_fixed = !widen_frequent_values(bins, [](std::size_t) { return false; });
    } else if (sample.has_regular_gaps) {
        auto [lower, upper] = widen_to_midpoints(values.lows, values.highs);
        bins = {std::move(lower), std::move(upper), std::move(masses)};
        are_edges_fixed = false;
    } else {
        bins = {values.lows, values.highs, std::move(masses)};
        const bool has_copies = sample.copies > 1 && !sample.is_repeated.empty();
        if (widen_frequent_values(bins, [&](std::size_t index) {
                return has_copies && sample.is_repeated[index] != 0;
            })) {
            are_edges_fixed = false;
        }
    }
    bins.kind = are_edges_fixed ? BinnedSample::Kind::observed : BinnedSample::Kind::adaptive;
    if (sample.copies > 1 || !values.weights.empty()) {
        bins.kind = BinnedSample::Kind::weighted;
        for (double& count : bins.counts) {
            count = round_weight(count) / sample.copies;
        }
        if (has_untied_copies(sample)) {
            merge_fractional_bins(bins);
        }
    }
    for (auto* edges : {&bins.lows, &bins.highs}) {
        for (double& edge : *edges) {
            edge = std::clamp(edge, sample.bounds.low, sample.bounds.high);
        }
    }
    return result;
}

}  // namespace l1density
