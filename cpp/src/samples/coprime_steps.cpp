#include "samples/coprime_steps.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <vector>

#include "samples/lattice.hpp"
#include "samples/point_masses.hpp"
#include "samples/rounding.hpp"

namespace l1density::detail {
namespace {

/// In steps of the common lattice.
constexpr std::int64_t max_fine_period = 12;
/// The fraction of the rows that may lie on neither lattice, apart from the most frequent value.
constexpr double max_uncovered_fraction = 0.02;
/// The fraction of the rows that must lie on the fine lattice alone.
constexpr double min_fine_fraction = 0.05;
/// The negative log-probability that the values lie on the two lattices by chance.
constexpr double min_evidence = 20;

/// The number of values on each side with which a possible point mass is compared.
constexpr std::size_t point_mass_radius = 12;

/// A value on the common lattice.
struct Point {
    std::int64_t position;  ///< In steps of that lattice.
    double count;
    std::size_t bin_index;
};

std::size_t compute_residue(std::int64_t position, std::int64_t period) {
    return static_cast<std::size_t>((position % period + period) % period);
}

/// The positions that differ from `origin` by a multiple of `period`.
struct Sublattice {
    std::int64_t origin;
    std::int64_t period;

    [[nodiscard]] bool contains(std::int64_t position) const {
        return (position - origin) % period == 0;
    }
};

/// A fast necessary condition: rows are tied far more often than they are one step apart.
bool has_excess_ties(const BinnedSample& bins, double step) {
    double tied_pairs = 0;
    double adjacent_pairs = 0;
    for (std::size_t index = 1; index < bins.size(); ++index) {
        tied_pairs += bins.counts[index] * (bins.counts[index] - 1);
        adjacent_pairs += zero_unless(bins.lows[index] - bins.lows[index - 1] < 1.5 * step,
                                      bins.counts[index] * bins.counts[index - 1]);
    }
    return tied_pairs > 1.5 * adjacent_pairs + min_evidence;
}

std::vector<Point> list_points(const BinnedSample& bins, const Rounding& lattice) {
    std::vector<Point> points;
    for (std::size_t index = 0; index < bins.size(); ++index) {
        const auto [position, residual] = locate_on_lattice(lattice, bins.lows[index]);
        if (std::abs(residual) <= noise_tolerance && bins.lows[index] == bins.highs[index]) {
            points.push_back({static_cast<std::int64_t>(position), bins.counts[index], index});
        }
    }
    // A point mass must not decide the tests, so it gets the largest count around it.
    for (std::size_t k = 0; k < points.size(); ++k) {
        if (points[k].count <= 3 * min_excess_ratio) {
            continue;
        }
        double max_count = 0;
        for (std::size_t other = k - std::min(k, point_mass_radius);
             other < std::min(k + point_mass_radius + 1, points.size()); ++other) {
            max_count = std::max(max_count, other == k ? 0 : points[other].count);
        }
        if (points[k].count > min_excess_ratio * (max_count + 3)) {
            points[k].count = max_count;
        }
    }
    return points;
}

double find_count(std::span<const Point> points, std::int64_t position) {
    const auto point = std::ranges::lower_bound(points, position, {}, &Point::position);
    return point != points.end() && point->position == position ? point->count : 0;
}

/// The sublattice of that `period` with the most central values, if it has over 40% of them.
std::optional<Sublattice> propose_fine_lattice(std::span<const Point> points, std::int64_t period) {
    const std::size_t size = std::min<std::size_t>(points.size(), 128);
    std::array<std::size_t, max_fine_period> value_counts{};
    for (const Point& point : points.subspan((points.size() - size) / 2, size)) {
        ++value_counts[compute_residue(point.position, period)];
    }
    const std::int64_t residue = std::ranges::max_element(value_counts) - value_counts.begin();
    return 5 * std::ranges::max(value_counts) > 2 * size
               ? std::optional(Sublattice{residue, period})
               : std::nullopt;
}

/// The sublattice whose period is the most common gap between the frequent values off `fine`.
std::optional<Sublattice> propose_coarse_lattice(std::span<const Point> points,
                                                 const Sublattice& fine) {
    std::vector<Point> others;
    std::ranges::copy_if(points, std::back_inserter(others), [&](const Point& point) {
        return point.count > 1 && !fine.contains(point.position);
    });
    constexpr std::size_t max_size = 12;
    if (others.size() < 3) {
        return std::nullopt;
    }
    const std::size_t size = std::min(others.size(), max_size);
    std::ranges::partial_sort(others, others.begin() + static_cast<std::ptrdiff_t>(size),
                              std::greater(), &Point::count);
    others.resize(size);
    const double min_count = others[2].count / 10;
    std::erase_if(others, [&](const Point& point) { return point.count < min_count; });
    std::ranges::sort(others, {}, &Point::position);
    // The common divisor of two consecutive gaps is not changed by one value on neither lattice.
    std::vector<Sublattice> proposals;
    for (std::size_t k = 2; k < others.size(); ++k) {
        const std::int64_t middle = others[k - 1].position;
        const std::int64_t gap =
            std::gcd(middle - others[k - 2].position, others[k].position - middle);
        // With a fine period of 2, every second coarse point is on the fine lattice.
        const std::int64_t period = fine.period == 2 ? gap / 2 : gap;
        if (period > fine.period && std::gcd(period, fine.period) == 1) {
            proposals.push_back({middle, period});
        }
    }
    if (proposals.empty()) {
        return std::nullopt;
    }
    return std::ranges::max(proposals, {}, [&](const Sublattice& coarse) {
        return std::ranges::count_if(
            others, [&](const Point& point) { return coarse.contains(point.position); });
    });
}

/// The rows at a point of the coarse lattice that the adjacent fine points do not explain.
double estimate_coarse_count(std::span<const Point> points, const Point& point,
                             const Sublattice& fine) {
    if (!fine.contains(point.position)) {
        return point.count;
    }
    return point.count - (find_count(points, point.position - fine.period) +
                          find_count(points, point.position + fine.period)) /
                             2;
}

/// Whether a value off `coarse` is less than one period from `point`. If the step changes at a
/// threshold instead, there is none.
bool has_fine_neighbour(std::span<const Point> points, const Point& point,
                        const Sublattice& coarse) {
    const auto first =
        std::ranges::upper_bound(points, point.position - coarse.period, {}, &Point::position);
    return first->position < point.position ||
           (first + 1 != points.end() && first[1].position < point.position + coarse.period);
}

/// If the counts are those of rounding to `fine` and `coarse`, returns the widest period to which
/// rows at their shared points were rounded: that of `coarse`, or the common multiple.
std::optional<std::int64_t> test_lattices(std::span<const Point> points, const Sublattice& fine,
                                          const Sublattice& coarse) {
    std::vector<double> fine_counts;
    std::vector<double> coarse_counts;
    double total = 0;
    double capped_total = 0;
    double uncovered_total = 0;
    double max_uncovered_count = 0;
    double shared_total = 0;
    double shared_excess = 0;
    double interleaved_total = 0;
    for (const Point& point : points) {
        total += point.count;
        const bool is_fine = fine.contains(point.position);
        const bool is_coarse = coarse.contains(point.position);
        if (is_fine && is_coarse) {
            shared_total += point.count;
            shared_excess += estimate_coarse_count(points, point, fine);
        } else if (is_fine || is_coarse) {
            (is_fine ? fine_counts : coarse_counts).push_back(point.count);
            interleaved_total +=
                is_coarse && has_fine_neighbour(points, point, coarse) ? point.count : 0;
        } else {
            uncovered_total += point.count;
            max_uncovered_count = std::max(max_uncovered_count, point.count);
            continue;
        }
        capped_total += std::min(point.count, 3.0);
    }
    const auto fine_period = static_cast<double>(fine.period);
    const auto coarse_period = static_cast<double>(coarse.period);
    const double chance_fraction = 1 - (1 - 1 / fine_period) * (1 - 1 / coarse_period);
    const double coarse_total = std::reduce(coarse_counts.begin(), coarse_counts.end());
    // A conversion of units can give the same values, but no excess at the shared points.
    const double expected_excess = coarse_total / (fine_period - 1);
    const double noise = std::sqrt(1.5 * shared_total + expected_excess);
    if (uncovered_total - max_uncovered_count > max_uncovered_fraction * total ||
        std::reduce(fine_counts.begin(), fine_counts.end()) < min_fine_fraction * total ||
        -capped_total * std::log(chance_fraction) < min_evidence || coarse_counts.size() < 3 ||
        interleaved_total < 0.7 * coarse_total ||
        shared_excess < std::max(0.4 * expected_excess, noise) || !has_smooth_counts(fine_counts) ||
        !has_smooth_counts(coarse_counts)) {
        return std::nullopt;
    }
    const bool has_third_step = shared_excess > 1.1 * expected_excess + 3 * noise;
    return has_third_step ? fine.period * coarse.period : coarse.period;
}

}  // namespace

std::optional<CoprimeSteps> detect_coprime_steps(const BinnedSample& bins,
                                                 const Rounding& common_lattice) {
    const double step = common_lattice.step;
    if (!common_lattice.has_lattice() || !has_excess_ties(bins, step)) {
        return std::nullopt;
    }
    const std::vector<Point> points = list_points(bins, common_lattice);
    // A divisor of the fine period fits too, so the largest period is tested first.
    for (std::int64_t period = max_fine_period; period >= 2; --period) {
        const auto proposal = propose_fine_lattice(points, period);
        if (!proposal) {
            continue;
        }
        const Sublattice& fine = *proposal;
        const auto coarse = propose_coarse_lattice(points, fine);
        const auto shared_period = coarse ? test_lattices(points, fine, *coarse) : std::nullopt;
        if (!coarse || !shared_period) {
            continue;
        }
        MixedSteps mixed{std::vector<double>(bins.size()), std::vector<double>(bins.size())};
        for (const Point& point : points) {
            if (coarse->contains(point.position)) {
                mixed.steps[point.bin_index] =
                    step * static_cast<double>(fine.contains(point.position) ? *shared_period
                                                                             : coarse->period);
                mixed.coarse_counts[point.bin_index] =
                    std::max(std::floor(estimate_coarse_count(points, point, fine)), 0.0);
            }
        }
        exclude_point_masses(mixed);
        return CoprimeSteps{{common_lattice.origin + static_cast<double>(fine.origin) * step,
                             static_cast<double>(period) * step, noise_tolerance},
                            std::move(mixed)};
    }
    return std::nullopt;
}

}  // namespace l1density::detail
