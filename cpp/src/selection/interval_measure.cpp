#include "selection/interval_measure.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>
#include <vector>

#include "selection/cdf_gap.hpp"
#include "selection/rounding_grid.hpp"
#include "selection/scheffe.hpp"
#include "support/compensated_sum.hpp"
#include "support/search.hpp"

namespace l1density::detail {
namespace {

/// Weighted positions in increasing order, with the fraction of the weight before each.
class CumulativeWeights {
public:
    CumulativeWeights(std::span<const double> positions, std::span<const double> weights)
        : positions_(positions.size()), fractions_(positions.size() + 1) {
        std::vector<std::size_t> order(positions.size());
        std::iota(order.begin(), order.end(), std::size_t{0});
        if (!std::ranges::is_sorted(positions)) {
            std::ranges::stable_sort(order, {},
                                     [&](std::size_t index) { return positions[index]; });
        }
        CompensatedSum sum;
        for (std::size_t rank = 0; rank < order.size(); ++rank) {
            positions_[rank] = positions[order[rank]];
            sum.add(weights[order[rank]]);
            fractions_[rank + 1] = sum.value();
        }
        total_ = sum.value();
        for (double& fraction : fractions_) {
            fraction /= total_;
        }
    }

    [[nodiscard]] std::size_t size() const { return positions_.size(); }
    [[nodiscard]] double get_total() const { return total_; }
    [[nodiscard]] double get_position(std::size_t rank) const { return positions_[rank]; }
    [[nodiscard]] double get_fraction_before(std::size_t rank) const { return fractions_[rank]; }

    /// Returns the fraction of the weight at positions less than x.
    [[nodiscard]] double find_fraction_below(double x) const {
        return fractions_[find_ranks(positions_, Batch<1>{x}, std::less{})[0]];
    }

    /// Returns the fraction of the weight at positions up to x.
    [[nodiscard]] double find_fraction_through(double x) const {
        return fractions_[find_ranks(positions_, Batch<1>{x}, std::less_equal{})[0]];
    }

private:
    std::vector<double> positions_;
    std::vector<double> fractions_;
    double total_ = 0;
};

/// The fraction of the true values below x is at least that of the intervals that end by x, and at
/// most that of the intervals that begin below x.
class EnclosureMeasure : public EmpiricalMeasure {
public:
    EnclosureMeasure(const Intervals& enclosures, std::span<const double> counts,
                     std::span<const Density> densities)
        : densities_(densities),
          lower_ends_(enclosures.lower, counts),
          upper_ends_(enclosures.upper, counts) {}

    [[nodiscard]] double get_sample_size() const override { return lower_ends_.get_total(); }

    [[nodiscard]] ScheffeTest evaluate(const TestFunction& test) const override {
        const Steps& steps = test.steps;
        double mean = 0;
        double radius = 0;
        for (std::size_t step = 0; step < steps.size(); ++step) {
            const double min_below = upper_ends_.find_fraction_through(steps.positions[step]);
            const double max_below = lower_ends_.find_fraction_below(steps.positions[step]);
            const int decrement = steps.get_decrement(step);
            mean += decrement * (min_below + max_below) / 2;
            radius += std::abs(decrement * (max_below - min_below)) / 2;
        }
        const double min_mean = std::max(mean - radius, -1.0);
        const double max_mean = std::min(mean + radius, 1.0);
        return {test.first_integral, test.second_integral, (min_mean + max_mean) / 2,
                std::max(max_mean - min_mean, 0.0) / 2};
    }

    [[nodiscard]] double compute_cdf_gap(std::size_t candidate, double min_gap) const override {
        return search_cdf_gap(*this, densities_[candidate], 0, lower_ends_.size(), 0, 1, min_gap);
    }

    [[nodiscard]] double get_max_cdf(std::size_t rank) const {
        return lower_ends_.get_fraction_before(rank);
    }

    [[nodiscard]] double get_min_cdf(std::size_t rank) const {
        return upper_ends_.get_fraction_before(rank);
    }

    [[nodiscard]] std::pair<double, double> compute_end_cdfs(const Density& density,
                                                             std::size_t rank) const {
        return {compute_mass_below(density, lower_ends_.get_position(rank)),
                compute_mass_below(density, upper_ends_.get_position(rank))};
    }

protected:
    [[nodiscard]] const Density& get_density(std::size_t index) const { return densities_[index]; }

private:
    std::span<const Density> densities_;
    CumulativeWeights lower_ends_;
    CumulativeWeights upper_ends_;
};

/// Returns increasing, disjoint cells. Of nested intervals, the wider one is the cell if its value
/// has a substantial fraction of the counts within it. Intervals whose counts are far below the
/// sampling noise of a test are omitted, since interpolation within them is accurate enough.
std::vector<Cell> make_partition(std::span<const double> values, const Intervals& intervals,
                                 std::span<const double> counts) {
    constexpr double min_count_fraction = 0.25;
    const CumulativeWeights cumulative(values, counts);
    const double min_count = 0.5 * std::sqrt(cumulative.get_total());
    std::vector<Cell> cells;
    for (std::size_t index = 0; index < values.size(); ++index) {
        if (counts[index] < min_count_fraction * min_count) {
            continue;
        }
        Cell cell{intervals.lower[index], intervals.upper[index]};
        const double covered_count =
            cumulative.get_total() * (cumulative.find_fraction_below(cell.high) -
                                      cumulative.find_fraction_through(cell.low));
        if (cell.high <= get_next_double(cell.low) || covered_count < min_count ||
            counts[index] < min_count_fraction * covered_count) {
            continue;
        }
        const auto get_width = [](const Cell& other) { return other.high - other.low; };
        const auto get_centre = [](const Cell& other) {
            return std::midpoint(other.low, other.high);
        };
        while (!cells.empty() && get_width(cells.back()) < get_width(cell) &&
               get_centre(cells.back()) >= cell.low) {
            cells.pop_back();
        }
        if (cells.empty() || get_centre(cell) > cells.back().high) {
            cell.low = cells.empty() ? cell.low : std::max(cell.low, cells.back().high);
            cells.push_back(cell);
        }
    }
    return cells;
}

/// Puts half of each count at the lower quartile of its interval, and half at the upper one.
CumulativeWeights spread_counts(const Intervals& intervals, std::span<const double> counts) {
    std::vector<double> positions;
    std::vector<double> weights;
    positions.reserve(2 * counts.size());
    weights.reserve(2 * counts.size());
    for (std::size_t index = 0; index < counts.size(); ++index) {
        const double lower = intervals.lower[index];
        const double upper = intervals.upper[index];
        for (const double fraction : {0.25, 0.75}) {
            const bool is_exact = upper <= get_next_double(lower);
            positions.push_back(is_exact ? lower : std::lerp(lower, upper, fraction));
            weights.push_back(counts[index]);
        }
    }
    return {positions, weights};
}

/// For irregular rounding. The cells depend on the sample, so these tests certify nothing.
class PartitionMeasure final : public EnclosureMeasure {
public:
    PartitionMeasure(const RoundedValues& rounded, const Intervals& intervals,
                     std::span<const Density> densities)
        : EnclosureMeasure(intervals, rounded.counts, densities),
          cells_(make_partition(rounded.values, intervals, rounded.counts)),
          spread_counts_(spread_counts(intervals, rounded.counts)) {}

    [[nodiscard]] TestFunction adapt_test(TestFunction test) const override {
        coarsen_to_cells(test, get_density(test.first), get_density(test.second), cells_);
        return test;
    }

    [[nodiscard]] ScheffeTest evaluate(const TestFunction& exact_test) const override {
        const bool needs_coarsening = std::ranges::any_of(
            exact_test.steps.positions,
            [&](double x) { return find_containing_cell(x, cells_).has_value(); });
        return needs_coarsening ? evaluate_adapted(adapt_test(exact_test))
                                : evaluate_adapted(exact_test);
    }

private:
    [[nodiscard]] ScheffeTest evaluate_adapted(const TestFunction& test) const {
        double mean = 0;
        for (std::size_t step = 0; step < test.steps.size(); ++step) {
            mean += test.steps.get_decrement(step) *
                    spread_counts_.find_fraction_below(test.steps.positions[step]);
        }
        return {test.first_integral, test.second_integral, mean};
    }

    std::vector<Cell> cells_;
    CumulativeWeights spread_counts_;
};

Intervals compute_nominal_intervals(const ResolvedSample& sample) {
    const RoundedValues& rounded = *sample.rounded_values;
    const RoundingGrid& grid = sample.grid;
    const bool is_directed = sample.is_irregular() && grid.direction != RoundingDirection::nearest;
    Intervals intervals = is_directed ? sample.compute_enclosures(grid.direction) : rounded.nearest;
    for (std::size_t index = 0; index < rounded.values.size(); ++index) {
        const double value = rounded.values[index];
        const bool is_closed_edge =
            rounded.closed_edge && std::abs(value - *rounded.closed_edge) <= grid.step / 4;
        Cell cell{intervals.lower[index], intervals.upper[index]};
        if (grid.step > 0) {
            cell = find_recorded_cell(is_closed_edge ? value - grid.step : value, grid);
        } else if (is_closed_edge) {
            cell = {rounded.widest.lower[index], value};
        }
        intervals.lower[index] = cell.low;
        intervals.upper[index] = std::max(cell.high, get_next_double(cell.low));
    }
    return intervals;
}

}  // namespace

std::unique_ptr<EmpiricalMeasure> make_enclosure_measure(const Intervals& enclosures,
                                                         std::span<const double> counts,
                                                         std::span<const Density> densities) {
    return std::make_unique<EnclosureMeasure>(enclosures, counts, densities);
}

std::unique_ptr<EmpiricalMeasure> make_nominal_measure(const ResolvedSample& sample,
                                                       std::span<const Density> densities) {
    const RoundedValues& rounded = *sample.rounded_values;
    const Intervals intervals = compute_nominal_intervals(sample);
    if (sample.is_irregular()) {
        return std::make_unique<PartitionMeasure>(rounded, intervals, densities);
    }
    return make_enclosure_measure(intervals, rounded.counts, densities);
}

}  // namespace l1density::detail
