#include "comparison/group.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <numeric>

#include "samples/directed_rounding.hpp"
#include "samples/lattice.hpp"
#include "samples/repeats.hpp"
#include "samples/smooth_lattice.hpp"
#include "samples/unique_values.hpp"
#include "support/validation.hpp"

namespace l1density::detail {
namespace {

/// A detected point mass with fewer rows is an accident of a small sample.
constexpr double min_point_mass_count = 8;
constexpr std::size_t max_repeated_values = 16;
/// If repeated values hold a smaller fraction of the rows, they are not the cause of the copies.
constexpr double min_repeated_fraction = 0.25;
/// Any two values lie on a lattice, so they are no evidence of rounding.
constexpr std::size_t min_rounded_values = 3;

bool is_integer(double value) { return value == std::floor(value); }

/// Whether all values fit in float32, and one of them is a fraction that needs most of its bits.
bool has_float32_precision(std::span<const double> values) {
    const auto fits_float32 = [](double value) {
        return std::abs(value) <= FLT_MAX && static_cast<float>(value) == value;
    };
    return std::ranges::all_of(values, fits_float32) &&
           std::ranges::any_of(values, [](double value) {
               int exponent = 0;
               return !is_integer(value) &&
                      !is_integer(std::ldexp(std::frexp(value, &exponent), 14));
           });
}

void assign_precision(Group& group, std::span<const double> values) {
    group.is_float32 = has_float32_precision(values);
    group.max_magnitude = std::max(-values.front(), values.back());
    const std::size_t first = values.size() / 4;
    const std::size_t last = values.size() - 1 - first;
    group.typical_gap = last > first
                            ? (values[last] - values[first]) / static_cast<double>(last - first)
                            : HUGE_VAL;
}

Group make_untied_group(const SortedSample& sample, double copies) {
    Group group;
    EmpiricalCdf& cdf = group.cdf.continuous;
    cdf.values.reserve(sample.values.size() + 1);
    cdf.cumulative_counts.reserve(sample.values.size() + 1);
    for (std::size_t row = 0; row < sample.values.size(); ++row) {
        cdf.add_value(sample.values[row],
                      (sample.counts.empty() ? 1 : sample.counts[row]) / copies);
    }
    cdf.finish();
    group.cdf.point_masses.finish();
    group.cdf.has_integer_counts = copies == 1;
    group.summary.copies = copies;
    assign_precision(group, sample.values);
    return group;
}

/// Returns up to `max_repeated_values` values at evenly spaced ranks among the repeated rows.
std::vector<std::pair<double, double>> subsample_repeated_values(const Resolution& resolution,
                                                                 const IntervalCounts& intervals) {
    const auto get_repeated_count = [&](std::size_t index) {
        const bool is_repeated =
            resolution.is_repeated[index] != 0 && resolution.is_point_mass[index] == 0;
        return is_repeated ? intervals[index].count : 0;
    };
    double total = 0;
    double repeated_total = 0;
    for (std::size_t index = 0; index < intervals.size(); ++index) {
        total += resolution.is_point_mass[index] == 0 ? intervals[index].count : 0;
        repeated_total += get_repeated_count(index);
    }
    std::vector<std::pair<double, double>> values;
    if (repeated_total < min_repeated_fraction * total) {
        return values;
    }
    const double stride = repeated_total / max_repeated_values;
    double remaining = stride / 2;
    for (std::size_t index = 0; index < intervals.size(); ++index) {
        remaining -= get_repeated_count(index);
        if (remaining < 0) {
            values.emplace_back(intervals[index].value, intervals[index].count);
            remaining = stride + std::fmod(remaining, stride);
        }
    }
    return values;
}

IntervalCounts list_detected_intervals(const Resolution& resolution, double copies,
                                       bool are_atoms_declared) {
    const BinnedSample& bins = resolution.values;
    const bool is_exact =
        bins.size() < min_rounded_values || std::ranges::count(resolution.is_point_mass, 0) == 0;
    IntervalCounts intervals;
    intervals.reserve(bins.size());
    for (std::size_t index = 0; index < bins.size(); ++index) {
        const double value = bins.lows[index];
        intervals.push_back(
            {value, is_exact ? value : resolution.nearest.lower[index],
             is_exact ? value : resolution.nearest.upper[index],
             (bins.weights.empty() ? bins.counts[index] : bins.weights[index]) / copies,
             resolution.is_point_mass[index] != 0 &&
                 (are_atoms_declared || bins.counts[index] >= min_point_mass_count)});
    }
    return intervals;
}

/// Returns the origin of the cells of a declared `step`: the most frequent value if the sample lies
/// on a lattice of that step through it, and otherwise 0.
double choose_origin(const IntervalCounts& intervals, double step) {
    const Rounding lattice{std::ranges::max(intervals, {}, &IntervalCount::count).value, step};
    const auto count = std::ranges::count_if(intervals, [&](const IntervalCount& interval) {
        return std::abs(locate_on_lattice(lattice, interval.value).residual) <= edge_tolerance;
    });
    const bool is_on_lattice =
        count >= 2 &&
        static_cast<double>(count) >= min_lattice_coverage * static_cast<double>(intervals.size());
    return is_on_lattice ? lattice.origin : 0;
}

/// Counts `intervals` in the cells of a declared `step`. Declared point masses off its lattice keep
/// their values.
RebinnedCounts apply_declared_step(IntervalCounts intervals, const Rounding& lattice,
                                   const SortedSample& sample, bool are_atoms_declared) {
    // A finer rounding determines how a value on the edge of two cells is divided.
    const Resolution detected =
        has_ties(sample) ? l1density::detect_resolution(sample, {.copies = 1}) : Resolution{};
    IntervalCounts point_masses;
    IntervalCounts others;
    for (std::size_t index = 0; index < intervals.size(); ++index) {
        IntervalCount& interval = intervals[index];
        interval.lower = interval.upper = interval.value;
        if (are_atoms_declared && interval.is_point_mass &&
            std::abs(locate_on_lattice(lattice, interval.value).residual) > edge_tolerance) {
            point_masses.push_back(interval);
            continue;
        }
        if (detected.values.size() >= min_rounded_values &&
            detected.nearest.upper[index] - detected.nearest.lower[index] < 0.9 * lattice.step) {
            interval.lower = detected.nearest.lower[index];
            interval.upper = detected.nearest.upper[index];
        }
        others.push_back(interval);
    }
    RebinnedCounts rebinned =
        rebin_intervals(others, make_lattice_partition(others, lattice.origin, lattice.step));
    IntervalCounts& merged = rebinned.intervals;
    const auto middle = merged.insert(merged.end(), point_masses.begin(), point_masses.end());
    std::ranges::inplace_merge(merged, middle, {}, &IntervalCount::value);
    return rebinned;
}

void assign_intervals(Group& group, IntervalCounts intervals) {
    const double total = group.cdf.get_total();
    double max_count = 0;
    bool is_rounded = false;
    for (const IntervalCount& interval : intervals) {
        max_count = std::max(max_count, interval.count);
        if (interval.get_width() > 0) {
            is_rounded = true;
            group.mean_tie_count += interval.count * std::max(interval.count - 1, 0.0) / total;
        }
    }
    group.non_modal_count = total - max_count;
    if (is_rounded) {
        group.intervals = std::move(intervals);
    } else {
        group.lattice = group.coarse_lattice = {};
    }
}

SignificantFigures describe_significant_figures(const IntervalCounts& intervals) {
    double min_step = HUGE_VAL;
    double min_mantissa = HUGE_VAL;
    double max_mantissa = 1;
    for (const IntervalCount& interval : intervals) {
        if (interval.get_width() > 0) {
            const double step =
                2 * std::max(interval.upper - interval.value, interval.value - interval.lower);
            min_step = std::min(min_step, step);
            min_mantissa = std::min(min_mantissa, std::abs(interval.value) / step);
            max_mantissa = std::max(max_mantissa, std::abs(interval.value) / step);
        }
    }
    const double digit_count = std::ceil(std::log10(max_mantissa + 0.5));
    const double log_step = std::round(1e4 * std::log10(min_step));
    const bool has_min_step = min_mantissa + 0.5 < std::pow(10.0, digit_count - 1);
    return {digit_count, log_step - 1e4 * std::floor(log_step / 1e4),
            has_min_step ? log_step : -HUGE_VAL};
}

Rounding normalize_lattice(Rounding lattice) {
    lattice.origin = normalize_origin(lattice.origin, lattice.step);
    return lattice;
}

/// Returns the lattice of the widest of `intervals`, for mixed steps. `fine_step` may be 0.
Rounding find_coarse_lattice(const IntervalCounts& intervals, double fine_step) {
    const IntervalCount& widest =
        *std::ranges::max_element(intervals, {}, &IntervalCount::get_width);
    const double width = widest.get_width();
    // Without its floating-point noise, the step is the same in all groups that have it.
    const double multiple = fine_step > 0 ? std::round(width / fine_step) * fine_step : 0;
    const double step = std::abs(multiple - width) <= 1e-6 * width ? multiple : width;
    return normalize_lattice({std::midpoint(widest.lower, widest.upper), step});
}

/// Merges the representations of each lattice point, such as differences of large operands have.
/// A `ValueMatcher` pairs a value with only one value of the other group.
void merge_noise_variants(IntervalCounts& intervals, double step) {
    std::size_t last = 0;
    for (std::size_t index = 1; index < intervals.size(); ++index) {
        const IntervalCount& next = intervals[index];
        IntervalCount& kept = intervals[last];
        if (next.value - kept.value > 2 * noise_tolerance * step || next.lower != kept.lower ||
            next.is_point_mass || kept.is_point_mass ||
            (is_integer(next.value) && is_integer(kept.value))) {
            intervals[++last] = next;
            continue;
        }
        const double centre = std::midpoint(kept.lower, kept.upper);
        kept.value =
            std::abs(next.value - centre) < std::abs(kept.value - centre) ? next.value : kept.value;
        kept.count += next.count;
    }
    intervals.resize(last + 1);
}

Group make_tied_group(const SortedSample& sample, const ResolutionOptions& options, double total) {
    const Resolution resolution = screen_and_detect_resolution(sample, options);
    const Rounding& rounding = resolution.rounding;
    const double duplication_factor =
        resolution.copies > 1 ? find_duplication_factor(resolution.values) : 1;
    // Weights are already scaled to the effective sample size.
    const double detected_copies = sample.is_weighted ? 1 : resolution.copies;
    const double certain_copies =
        std::min(options.copies.value_or(std::min(duplication_factor, detected_copies)),
                 std::max(total, 1.0));
    IntervalCounts intervals =
        list_detected_intervals(resolution, certain_copies, options.atoms.has_value());

    Group group;
    assign_precision(group, resolution.values.lows);
    group.summary = {rounding.step, options.copies.value_or(detected_copies), {}};
    for (const IntervalCount& interval : intervals) {
        if (interval.is_point_mass) {
            group.summary.atoms.push_back(interval.value);
        }
    }
    if (!options.copies && detected_copies > certain_copies) {
        group.uncertain_copies = detected_copies / certain_copies;
        group.repeated_values = subsample_repeated_values(resolution, intervals);
    }
    group.typical_step =
        rounding.has_lattice()
            ? rounding.step
            : intervals[find_quantile_index(resolution.values.counts, 0.5)].get_width();
    group.may_be_truncated = rounding.is_irregular()
                                 ? intervals.front().value < 0 && intervals.back().value > 0
                                 : l1density::may_be_truncated(resolution);
    double interpolation_error = 0;
    if (rounding.is_declared) {
        group.lattice = normalize_lattice(
            {choose_origin(intervals, rounding.step), rounding.step, edge_tolerance, true});
        RebinnedCounts rebinned = apply_declared_step(std::move(intervals), group.lattice, sample,
                                                      options.atoms.has_value());
        intervals = std::move(rebinned.intervals);
        interpolation_error = rebinned.interpolation_error;
    } else if (rounding.has_lattice() && !rounding.is_irregular()) {
        group.lattice = normalize_lattice(rounding);
        merge_noise_variants(intervals, rounding.step);
    } else if (rounding.irregularity == Irregularity::significant_figures) {
        group.significant_figures = describe_significant_figures(intervals);
    }
    const bool has_mixed_steps = rounding.irregularity == Irregularity::mixed_steps ||
                                 rounding.irregularity == Irregularity::heaping;
    group.coarse_lattice =
        has_mixed_steps ? find_coarse_lattice(intervals, rounding.step) : group.lattice;
    group.cdf = make_split_cdf(intervals, interpolation_error);
    assign_intervals(group, std::move(intervals));
    return group;
}

}  // namespace

Group make_group(const SortedSample& sample, const ResolutionOptions& options,
                 bool needs_integer_counts) {
    const double total = check_sample_size(sample.values, sample.counts);
    if (total < 0.5 || total > 0x1p52) {
        throw_invalid_argument("each sample's counts must have a sum from 1 to 2^52, but one has ",
                               total);
    }
    const bool is_weighted =
        !sample.counts.empty() &&
        (sample.is_weighted || !std::ranges::all_of(sample.counts, is_integer));
    if (needs_integer_counts && is_weighted) {
        throw_invalid_argument("floors must be empty if a sample has weights or fractional counts");
    }
    const SortedSample view{sample.values, sample.counts, is_weighted};
    const bool has_declarations =
        options.step.value_or(0) > 0 || (options.atoms && !options.atoms->empty());
    return has_declarations || has_significant_ties(view)
               ? make_tied_group(view, options, total)
               : make_untied_group(view,
                                   std::min(options.copies.value_or(1), std::max(total, 1.0)));
}

Group apply_direction(Group group, RoundingDirection direction) {
    // In widths. It moves an exact value on a closed edge into the interval.
    constexpr double margin = 1e-5;
    const IntervalCounts nearest = group.intervals;
    const auto are_adjacent = [&](std::size_t index) {
        return index + 1 < nearest.size() && nearest[index + 1].get_width() > 0 &&
               std::abs(nearest[index + 1].lower - nearest[index].upper) <=
                   edge_tolerance * nearest[index].get_width();
    };
    const auto get_point = [&](std::size_t index) {
        const IntervalCount& interval = nearest[index];
        return group.lattice.has_lattice() ? interval.lower + group.lattice.step / 2
                                           : interval.value;
    };
    for (std::size_t index = 0; index < nearest.size(); ++index) {
        const double width = nearest[index].get_width();
        if (width == 0) {
            continue;
        }
        const double point = get_point(index);
        const double previous = index > 0 && are_adjacent(index - 1)
                                    ? get_point(index - 1)
                                    : 2 * nearest[index].lower - point;
        const double next =
            are_adjacent(index) ? get_point(index + 1) : 2 * nearest[index].upper - point;
        const EdgeShifts shifts = get_edge_shifts(direction, point, width);
        const auto move_edge = [&](double edge, double shift) {
            return edge - 2 * margin * shift * group.typical_step;
        };
        IntervalCount& interval = group.intervals[index];
        interval.lower = move_edge(shifts.lower > 0 ? point : previous, shifts.lower);
        interval.upper = move_edge(shifts.upper < 0 ? point : next, shifts.upper);
    }
    group.lattice = {};
    Rounding& cells = group.coarse_lattice;
    const double shift = get_edge_shifts(direction, 0, 0).lower;
    cells.origin += shift * (cells.step - 2 * margin * group.typical_step);
    cells = direction == RoundingDirection::toward_zero ? Rounding{} : cells;
    return group;
}

IntervalCounts list_intervals(const Group& group) {
    if (!group.intervals.empty()) {
        return group.intervals;
    }
    IntervalCounts intervals;
    for (const EmpiricalCdf* cdf : {&group.cdf.continuous, &group.cdf.point_masses}) {
        const auto previous_size = std::ssize(intervals);
        intervals.reserve(intervals.size() + cdf->size());
        for (std::size_t index = 0; index < cdf->size(); ++index) {
            const double value = cdf->values[index];
            intervals.push_back(
                {value, value, value, cdf->get_count(index), cdf == &group.cdf.point_masses});
        }
        std::ranges::inplace_merge(intervals, intervals.begin() + previous_size, {},
                                   &IntervalCount::value);
    }
    return intervals;
}

SplitCdf make_split_cdf(const IntervalCounts& intervals, double interpolation_error) {
    SplitCdf cdf;
    cdf.interpolation_error = interpolation_error;
    cdf.continuous.values.reserve(intervals.size() + 1);
    cdf.continuous.cumulative_counts.reserve(intervals.size() + 1);
    for (const IntervalCount& interval : intervals) {
        (interval.is_point_mass ? cdf.point_masses : cdf.continuous)
            .add_value(interval.value, interval.count);
        cdf.has_integer_counts = cdf.has_integer_counts && is_integer(interval.count);
    }
    cdf.continuous.finish();
    cdf.point_masses.finish();
    return cdf;
}

}  // namespace l1density::detail
