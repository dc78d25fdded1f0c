#include "l1density/detail/rebinning.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <numeric>
#include <optional>
#include <utility>

#include "samples/lattice.hpp"

namespace l1density::detail {
namespace {

/// In widths of a cell: an exact value this close to an edge lies on it.
constexpr double value_tolerance = 1e-7;
/// In standard deviations: a smaller second difference of counts is sampling noise.
constexpr double min_curvature_z_score = 2.5;

/// Returns the count that `neighbor` has in a width of `interval`, on the side of `interval` where
/// the two are `gap` apart. Returns nothing if they overlap.
std::optional<double> get_adjacent_count(const IntervalCount& interval,
                                         const IntervalCount& neighbor, double gap) {
    const double tolerance = edge_tolerance * interval.get_width();
    if (gap > tolerance) {
        return 0;
    }
    if (gap < -tolerance || neighbor.get_width() == 0) {
        return std::nullopt;
    }
    return neighbor.count * (interval.get_width() / neighbor.get_width());
}

struct Interpolation {
    double count_below;
    double error;
};

/// Estimates the count of interval `index` below `edge`, from a density that is linear within it.
Interpolation interpolate_count(const IntervalCounts& intervals, std::size_t index, double edge) {
    const IntervalCount& interval = intervals[index];
    const double count = interval.count;
    const double fraction = (edge - interval.lower) / interval.get_width();
    if (fraction <= edge_tolerance || fraction >= 1 - edge_tolerance) {
        return {fraction < 0.5 ? 0 : count, 0};
    }
    std::optional<double> left = 0;
    std::optional<double> right = 0;
    if (index > 0) {
        const IntervalCount& neighbor = intervals[index - 1];
        left = get_adjacent_count(interval, neighbor, interval.lower - neighbor.upper);
    }
    if (index + 1 < intervals.size()) {
        const IntervalCount& neighbor = intervals[index + 1];
        right = get_adjacent_count(interval, neighbor, neighbor.lower - interval.upper);
    }
    // In a non-negative sample, the interval of 0 has nothing below 0, and any excess at 0.
    if (index == 0 && interval.value == 0 && edge <= edge_tolerance * interval.get_width()) {
        if (edge <= 0) {
            return {0, 0};
        }
        const double continuous_count = std::min((1 - fraction) * right.value_or(0), count);
        return {count - continuous_count, continuous_count / 4};
    }
    const double factor = fraction * (1 - fraction) / 4;
    if (!left || !right) {
        return {fraction * count, factor * count};
    }
    // The error is half the difference between the estimates from the left and the right slope.
    const double curvature = std::abs(*left - 2 * count + *right) -
                             min_curvature_z_score * std::sqrt(*left + 4 * count + *right);
    return {std::clamp(fraction * count - factor * (*right - *left), 0.0, count),
            std::clamp(factor * curvature, 0.0, count)};
}

/// Adds an exact value to cell `index`, which contains it.
void add_exact_value(const IntervalCount& exact, std::size_t index, Partition& cells) {
    IntervalCount& cell = cells[index];
    const double tolerance = value_tolerance * cell.get_width();
    std::size_t other_index = index;
    if (exact.value - cell.lower <= tolerance && index > 0 &&
        cells[index - 1].upper == cell.lower) {
        other_index = index - 1;
    } else if (cell.upper - exact.value <= tolerance && index + 1 < cells.size() &&
               cells[index + 1].lower == cell.upper) {
        other_index = index + 1;
    }
    for (const std::size_t target : {index, other_index}) {
        cells[target].count += exact.count / 2;
        cells[target].is_point_mass |= exact.is_point_mass;
    }
}

/// A rounding interval, and whether each of its ends is an edge of the coarsest partition.
struct RankedInterval {
    double value;
    double lower;
    double upper;
    double priority;
    bool keeps_lower = true;
    bool keeps_upper = true;
};

std::vector<RankedInterval> merge_rounded_intervals(const IntervalCounts& preferred,
                                                    const IntervalCounts& other) {
    std::vector<RankedInterval> ranked;
    const auto append_intervals = [&](const IntervalCounts& intervals, double factor) {
        for (const IntervalCount& interval : intervals) {
            const bool is_duplicate = &interval != intervals.data() &&
                                      interval.lower == (&interval - 1)->lower &&
                                      interval.upper == (&interval - 1)->upper;
            if (interval.get_width() > 0 && !is_duplicate) {
                ranked.push_back({interval.value, interval.lower, interval.upper,
                                  factor * interval.get_width()});
            }
        }
    };
    append_intervals(preferred, 1.02);
    const auto preferred_count = std::ssize(ranked);
    append_intervals(other, 1);
    std::ranges::inplace_merge(ranked, ranked.begin() + preferred_count, {},
                               &RankedInterval::value);
    return ranked;
}

/// Discards the ends that lie within an interval of a higher priority.
void discard_covered_ends(std::vector<RankedInterval>& ranked) {
    for (std::size_t index = 0; index < ranked.size(); ++index) {
        const RankedInterval wide = ranked[index];
        const double width = wide.upper - wide.lower;
        const auto is_covered = [&](double end) {
            return end >= wide.lower - value_tolerance * width &&
                   end <= wide.upper + value_tolerance * width;
        };
        std::size_t begin = index;
        while (begin > 0 && ranked[begin - 1].value > wide.lower - width) {
            --begin;
        }
        for (std::size_t k = begin; k < ranked.size() && ranked[k].value < wide.upper + width;
             ++k) {
            if (ranked[k].priority < (1 - edge_tolerance) * wide.priority) {
                ranked[k].keeps_lower &= !is_covered(ranked[k].lower);
                ranked[k].keeps_upper &= !is_covered(ranked[k].upper);
            }
        }
    }
}

}  // namespace

Partition make_lattice_partition(const IntervalCounts& intervals, double origin, double step) {
    Partition cells;
    double next_index = -max_lattice_index;
    for (const IntervalCount& interval : intervals) {
        if (!cells.empty() && interval.upper < cells.back().upper - edge_tolerance * step) {
            continue;
        }
        const double first = std::floor((interval.lower - origin) / step + 0.5 - edge_tolerance);
        const double last = std::floor((interval.upper - origin) / step + 0.5 + edge_tolerance);
        if (!(first > -max_lattice_index && last < max_lattice_index)) {
            continue;
        }
        next_index = std::max(next_index, first);
        while (next_index <= last) {
            cells.push_back({origin + next_index * step, origin + (next_index - 0.5) * step,
                             origin + (next_index + 0.5) * step, 0, false});
            ++next_index;
        }
    }
    return cells;
}

Partition make_coarsest_partition(const IntervalCounts& preferred, const IntervalCounts& other) {
    std::vector<RankedInterval> ranked = merge_rounded_intervals(preferred, other);
    discard_covered_ends(ranked);
    struct Event {
        double position;
        double covered_until;
        bool is_edge;
    };
    std::vector<Event> events;
    for (const RankedInterval& interval : ranked) {
        if (interval.keeps_lower || interval.keeps_upper) {
            events.push_back({interval.keeps_lower ? interval.lower : interval.value,
                              interval.upper, interval.keeps_lower});
        }
        if (interval.keeps_upper) {
            events.push_back({interval.upper, interval.upper, true});
        }
    }
    std::ranges::sort(events, {}, &Event::position);
    Partition cells;
    std::optional<double> previous_edge;
    double covered_until = -HUGE_VAL;
    for (const Event& event : events) {
        if (event.is_edge) {
            const double lower = previous_edge.value_or(event.position);
            const double centre = std::midpoint(lower, event.position);
            if (event.position > lower && covered_until > centre) {
                cells.push_back({centre, lower, event.position, 0, false});
            }
            previous_edge = event.position;
        }
        covered_until = std::max(covered_until, event.covered_until);
    }
    return cells;
}

RebinnedCounts rebin_intervals(const IntervalCounts& intervals, Partition cells) {
    IntervalCounts uncovered;
    RebinnedCounts result;
    std::size_t first = 0;  // The first cell that ends above the current interval's lower end.
    for (std::size_t index = 0; index < intervals.size(); ++index) {
        const IntervalCount& interval = intervals[index];
        while (first > 0 && cells[first - 1].upper > interval.lower) {
            --first;
        }
        while (first < cells.size() && cells[first].upper <= interval.lower) {
            ++first;
        }
        if (first == cells.size() || cells[first].lower > interval.upper) {
            uncovered.push_back(interval);
            continue;
        }
        if (interval.get_width() == 0) {
            add_exact_value(interval, first, cells);
            continue;
        }
        double assigned_count = 0;
        for (std::size_t k = first; assigned_count < interval.count; ++k) {
            const bool is_last = k + 1 == cells.size() || cells[k + 1].lower >= interval.upper;
            const auto [count_below, error] =
                is_last ? Interpolation{interval.count, 0}
                        : interpolate_count(intervals, index, cells[k].upper);
            result.interpolation_error += error;
            if (count_below > assigned_count) {
                cells[k].count += count_below - assigned_count;
                cells[k].is_point_mass |= interval.is_point_mass;
                assigned_count = count_below;
            }
        }
    }
    std::erase_if(cells, [](const IntervalCount& cell) { return cell.count == 0; });
    result.intervals.reserve(cells.size() + uncovered.size());
    std::ranges::merge(cells, uncovered, std::back_inserter(result.intervals), {},
                       &IntervalCount::value, &IntervalCount::value);
    return result;
}

}  // namespace l1density::detail
