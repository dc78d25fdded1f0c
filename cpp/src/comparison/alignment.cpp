#include "comparison/alignment.hpp"

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>

#include "samples/lattice.hpp"
#include "support/search.hpp"

namespace l1density::detail {
namespace {

/// In standard deviations of a bin's count: rounding that ties fewer observations is negligible.
constexpr double min_relative_tie_count = 0.25;
/// Ties belong to the distribution if the other sample has those values at this relative frequency.
constexpr double min_shared_frequency_ratio = 0.25;
/// The largest float64 noise, relative to the typical gap between a sample's values.
constexpr double max_relative_gap_noise = 1e-4;
constexpr std::size_t max_cached_values = std::size_t{1} << 18U;

bool have_equal_steps(const Rounding& a, const Rounding& b) {
    return std::abs(a.step - b.step) <= edge_tolerance * a.step;
}

/// Whether the first value of `group` lies on `lattice`.
bool starts_on_lattice(const Group& group, const Rounding& lattice) {
    const double value = group.intervals.front().lower + group.lattice.step / 2;
    return std::abs(locate_on_lattice(lattice, value).residual) <= lattice.tolerance;
}

bool have_same_lattice(const Group& a, const Group& b) {
    if (!a.lattice.has_lattice() || !b.lattice.has_lattice()) {
        return false;
    }
    if (a.lattice.step == b.lattice.step && a.lattice.origin == b.lattice.origin) {
        return true;
    }
    return !a.lattice.is_declared && have_equal_steps(a.lattice, b.lattice) &&
           starts_on_lattice(a, b.lattice) && starts_on_lattice(b, a.lattice);
}

/// Whether the values of `coarse` can lie on their lattice by chance, if they have that of `fine`.
bool is_sublattice_by_chance(const Group& coarse, const Group& fine) {
    const double ratio = coarse.lattice.step / fine.lattice.step;
    return ratio > 1.5 && std::abs(ratio - std::round(ratio)) <= edge_tolerance &&
           coarse.non_modal_count * std::log(ratio) < -std::log(coarse_step_alpha) &&
           starts_on_lattice(coarse, fine.lattice);
}

/// Whether a rounding interval of `group` contains a value of `cdf` other than its own value.
bool covers_other_value(const Group& group, const EmpiricalCdf& cdf, const ValueMatcher& matcher) {
    std::size_t begin = 0;
    for (const IntervalCount& interval : group.intervals) {
        if (interval.get_width() == 0) {
            continue;
        }
        const double margin = edge_tolerance * interval.get_width();
        const double lower = interval.lower - margin;
        begin =
            gallop_to(cdf.values, begin > 0 && cdf.values[begin - 1] >= lower ? 0 : begin, lower);
        for (std::size_t k = begin; cdf.values[k] <= interval.upper + margin; ++k) {
            if (!matcher.is_match(interval.value, cdf.values[k])) {
                return true;
            }
        }
    }
    return false;
}

bool is_rounding_negligible(const Group& group, double bin_count) {
    return group.intervals.empty() ||
           group.mean_tie_count <
               min_relative_tie_count * std::sqrt(group.cdf.get_total() / bin_count);
}

/// Whether the rounding of `group` hides differences that `other` resolves and the bins can show.
bool is_significantly_coarser(const Group& group, const Group& other, const ValueMatcher& matcher,
                              double bin_count) {
    if (is_rounding_negligible(group, bin_count)) {
        return false;
    }
    if (group.lattice.has_lattice() && other.lattice.has_lattice() &&
        is_sublattice_by_chance(group, other)) {
        return false;
    }
    return covers_other_value(group, other.cdf.continuous, matcher) ||
           (other.cdf.point_masses.size() > 0 &&
            covers_other_value(group, other.cdf.point_masses, matcher));
}

bool needs_rebinning(const Group& a, const Group& b, const ValueMatcher& matcher,
                     double bin_count) {
    if (matcher.lattice_tolerance > 0 ||
        (a.significant_figures.digit_count > 0 && a.significant_figures == b.significant_figures)) {
        return false;
    }
    return (a.lattice.is_declared && b.lattice.is_declared) ||
           is_significantly_coarser(a, b, matcher, bin_count) ||
           is_significantly_coarser(b, a, matcher, bin_count);
}

/// Between equally wide intervals, those of the smaller sample are kept, since interpolation is
/// more accurate in the larger one. The result does not depend on the order of the groups.
bool is_preferred(const Group& a, const Group& b) {
    const auto get_key = [](const Group& group) {
        return std::tuple<double, double, const std::vector<double>&>(
            group.cdf.get_total(), group.coarse_lattice.origin, group.cdf.continuous.values);
    };
    return get_key(a) <= get_key(b);
}

/// Whether `other` has the values at the quartiles of the distinct values of `group`.
bool has_quartile_values(const Group& other, const Group& group, const ValueMatcher& matcher) {
    const SplitCdf& cdf = group.cdf;
    const EmpiricalCdf& part = cdf.continuous.size() > 0 ? cdf.continuous : cdf.point_masses;
    return std::ranges::all_of(std::array{1U, 2U, 3U}, [&](std::size_t quartile) {
        const double value = part.values[quartile * part.size() / 4];
        return other.cdf.continuous.find_value(value, matcher) ||
               other.cdf.point_masses.find_value(value, matcher);
    });
}

/// Whether the groups have equal steps, or irregular ones that give the same values. They are then
/// taken to have one direction of rounding, as two samples of counts have.
bool have_equal_rounding(const Group& a, const Group& b, const ValueMatcher& matcher) {
    return std::abs(a.typical_step - b.typical_step) <=
               0.02 * std::max(a.typical_step, b.typical_step) ||
           (!a.lattice.has_lattice() && !b.lattice.has_lattice() &&
            has_quartile_values(a, b, matcher) && has_quartile_values(b, a, matcher));
}

bool is_irregular(const Group& group) {
    return !group.intervals.empty() && !group.coarse_lattice.has_lattice();
}

}  // namespace

ValueMatcher make_matcher(const Group& a, const Group& b) {
    ValueMatcher matcher;
    if (have_same_lattice(a, b)) {
        matcher.lattice_tolerance = std::max(a.lattice.tolerance, b.lattice.tolerance) *
                                    std::min(a.lattice.step, b.lattice.step);
    }
    matcher.max_noise = max_relative_gap_noise * std::min(a.typical_gap, b.typical_gap);
    matcher.has_float32 = a.is_float32 != b.is_float32;
    const double relative_error = matcher.has_float32 ? FLT_EPSILON : ValueMatcher::relative_noise;
    matcher.max_difference = std::max(
        matcher.lattice_tolerance, 2 * relative_error * std::min(a.max_magnitude, b.max_magnitude));
    return matcher;
}

double estimate_pair_copies(const Group& group, const Group& other, const ValueMatcher& matcher) {
    if (group.uncertain_copies == 1) {
        return 1;
    }
    double repeat_count = 0;
    for (const auto& [value, count] : group.repeated_values) {
        repeat_count += count - 1;
    }
    double missing_count =
        min_shared_frequency_ratio * repeat_count * other.cdf.get_total() / group.cdf.get_total();
    for (const auto& [value, count] : group.repeated_values) {
        for (const EmpiricalCdf* cdf : {&other.cdf.continuous, &other.cdf.point_masses}) {
            if (const auto index = cdf->find_value(value, matcher)) {
                missing_count -= cdf->get_count(*index);
            }
        }
        if (missing_count < 0) {
            return 1;
        }
    }
    return std::min(group.uncertain_copies, std::max(group.cdf.get_total(), 1.0));
}

std::span<const RoundingDirection> list_directions(const Group& group, double bin_count) {
    using enum RoundingDirection;
    static constexpr std::array directions{nearest, down, up, toward_zero};
    if (is_rounding_negligible(group, bin_count)) {
        return std::span(directions).first(1);
    }
    return std::span(directions).first(group.may_be_truncated ? 4 : 3);
}

AlignedPair PairAligner::align_pair(const Group& a, const Group& b, const ValueMatcher& matcher,
                                    double bin_count) {
    limit_cache_size();
    if (!needs_rebinning(a, b, matcher, bin_count)) {
        return align_point_masses({&a.cdf, &b.cdf, matcher});
    }
    AlignedPair pair = align_point_masses(align_rounding(a, b, matcher));
    pair.depends_on_directions = !have_equal_rounding(a, b, matcher);
    return pair;
}

AlignedPair PairAligner::align_directed_pair(const Group& a, RoundingDirection a_direction,
                                             const Group& b, RoundingDirection b_direction,
                                             const ValueMatcher& matcher) {
    limit_cache_size();
    return align_point_masses(align_rounding(*get_directed_group(a, a_direction),
                                             *get_directed_group(b, b_direction), matcher));
}

void PairAligner::limit_cache_size() {
    if (stored_value_count_ > max_cached_values) {
        *this = {};
    }
}

const Group* PairAligner::get_directed_group(const Group& group, RoundingDirection direction) {
    if (direction == RoundingDirection::nearest) {
        return &group;
    }
    const auto [entry, is_new] = directed_groups_.try_emplace({&group, direction});
    if (is_new) {
        entry->second = apply_direction(group, direction);
        stored_value_count_ += 3 * group.intervals.size();
    }
    return &entry->second;
}

AlignedPair PairAligner::align_point_masses(AlignedPair pair) {
    if (pair.first->point_masses.values == pair.second->point_masses.values) {
        return pair;
    }
    return {add_point_masses(*pair.first, *pair.second, pair.matcher),
            add_point_masses(*pair.second, *pair.first, pair.matcher), pair.matcher};
}

AlignedPair PairAligner::align_rounding(const Group& a, const Group& b,
                                        const ValueMatcher& matcher) {
    if (!is_irregular(a) && !is_irregular(b)) {
        const bool is_a_coarser = have_equal_steps(a.coarse_lattice, b.coarse_lattice)
                                      ? is_preferred(a, b)
                                      : a.coarse_lattice.step > b.coarse_lattice.step;
        const Rounding& lattice = (is_a_coarser ? a : b).coarse_lattice;
        return {rebin_to_lattice(a, lattice), rebin_to_lattice(b, lattice), matcher};
    }
    const IntervalCounts first = list_intervals(a);
    const IntervalCounts second = list_intervals(b);
    const Partition cells = is_preferred(a, b) ? make_coarsest_partition(first, second)
                                               : make_coarsest_partition(second, first);
    const auto rebin_group = [&](const IntervalCounts& intervals) {
        const RebinnedCounts rebinned = rebin_intervals(intervals, cells);
        return store_cdf(make_split_cdf(rebinned.intervals, rebinned.interpolation_error));
    };
    return {rebin_group(first), rebin_group(second), matcher};
}

const SplitCdf* PairAligner::rebin_to_lattice(const Group& group, const Rounding& lattice) {
    const SplitCdf*& cached = lattice_cache_[{&group, lattice.origin, lattice.step}];
    if (cached == nullptr) {
        const IntervalCounts intervals = list_intervals(group);
        const RebinnedCounts rebinned = rebin_intervals(
            intervals, make_lattice_partition(intervals, lattice.origin, lattice.step));
        cached = store_cdf(make_split_cdf(
            rebinned.intervals, group.cdf.interpolation_error + rebinned.interpolation_error));
    }
    return cached;
}

const SplitCdf* PairAligner::add_point_masses(const SplitCdf& cdf, const SplitCdf& other,
                                              const ValueMatcher& matcher) {
    auto& [source, moved_indices] = point_mass_key_;
    source = &cdf;
    moved_indices.clear();
    for (std::size_t k = 0; k < other.point_masses.size(); ++k) {
        const auto index = cdf.continuous.find_value(other.point_masses.values[k], matcher);
        if (index && (moved_indices.empty() || moved_indices.back() < *index)) {
            moved_indices.push_back(*index);
        }
    }
    if (moved_indices.empty()) {
        return &cdf;
    }
    const SplitCdf*& cached = point_mass_cache_[point_mass_key_];
    if (cached != nullptr) {
        return cached;
    }
    SplitCdf result{{}, {}, cdf.interpolation_error, cdf.has_integer_counts};
    result.continuous.values.reserve(cdf.continuous.values.size());
    result.continuous.cumulative_counts.reserve(cdf.continuous.values.size());
    std::size_t next_point_mass = 0;
    const auto copy_point_masses_below = [&](double value) {
        for (; cdf.point_masses.values[next_point_mass] < value; ++next_point_mass) {
            result.point_masses.add_value(cdf.point_masses.values[next_point_mass],
                                          cdf.point_masses.get_count(next_point_mass));
        }
    };
    auto next_moved = moved_indices.begin();
    for (std::size_t index = 0; index < cdf.continuous.size(); ++index) {
        const double value = cdf.continuous.values[index];
        const bool is_moved = next_moved != moved_indices.end() && *next_moved == index;
        if (is_moved) {
            ++next_moved;
            copy_point_masses_below(value);
        }
        (is_moved ? result.point_masses : result.continuous)
            .add_value(value, cdf.continuous.get_count(index));
    }
    copy_point_masses_below(HUGE_VAL);
    result.continuous.finish();
    result.point_masses.finish();
    return cached = store_cdf(std::move(result));
}

const SplitCdf* PairAligner::store_cdf(SplitCdf cdf) {
    stored_value_count_ += cdf.continuous.values.size() + cdf.point_masses.values.size();
    return &storage_.emplace_back(std::move(cdf));
}

}  // namespace l1density::detail
