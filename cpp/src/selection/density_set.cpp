#include "selection/density_set.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <mutex>
#include <utility>

#include "l1density/distance.hpp"
#include "l1density/preprocess.hpp"
#include "samples/smooth_lattice.hpp"
#include "selection/cdf_gap.hpp"
#include "selection/scheffe.hpp"
#include "support/compensated_sum.hpp"
#include "support/dispatch.hpp"
#include "support/parallel.hpp"
#include "support/search.hpp"
#include "support/validation.hpp"

namespace l1density::detail {
namespace {

class SortedMeasure final : public EmpiricalMeasure {
public:
    SortedMeasure(const SortedSample& sample, std::span<const Density> densities, RoundingGrid grid)
        : values_(sample.values), densities_(densities), grid_(grid) {
        if (!sample.counts.empty()) {
            cumulative_counts_.reserve(values_.size() + 1);
            cumulative_counts_.push_back(0);
            CompensatedSum sum;
            for (const double count : sample.counts) {
                sum.add(count);
                cumulative_counts_.push_back(sum.value());
            }
        }
        total_count_ = count_before(values_.size());
    }

    [[nodiscard]] double get_sample_size() const override { return total_count_; }

    [[nodiscard]] ScheffeTest evaluate(const TestFunction& test) const override {
        const Steps& steps = test.steps;
        const double sum =
            steps.size() <= values_.size() ? sum_by_steps(steps) : sum_by_values(steps);
        return {test.first_integral, test.second_integral, sum / total_count_};
    }

    [[nodiscard]] double compute_cdf_gap(std::size_t candidate, double min_gap) const override {
        return search_cdf_gap(*this, densities_[candidate], 0, values_.size(), 0, 1, min_gap);
    }

    [[nodiscard]] double get_min_cdf(std::size_t index) const {
        return count_before(index) / total_count_;
    }

    [[nodiscard]] double get_max_cdf(std::size_t index) const { return get_min_cdf(index); }

    [[nodiscard]] std::pair<double, double> compute_end_cdfs(const Density& density,
                                                             std::size_t index) const {
        const Cell cell = find_cell(values_[index], grid_);
        return {compute_mass_below(density, cell.low), compute_mass_below(density, cell.high)};
    }

private:
    /// Returns the number of observations before `index`.
    [[nodiscard]] double count_before(std::size_t index) const {
        return cumulative_counts_.empty() ? static_cast<double>(static_cast<std::ptrdiff_t>(index))
                                          : cumulative_counts_[index];
    }

    [[nodiscard]] double sum_by_steps(const Steps& steps) const {
        // Steps in the tails, beyond every observation, need no search.
        std::size_t first = 0;
        std::size_t last = steps.size();
        while (first < last && steps.positions[first] <= values_.front()) {
            ++first;
        }
        while (first < last && steps.positions[last - 1] > values_.back()) {
            --last;
        }
        const auto inner = std::span(steps.positions).subspan(first, last - first);
        double sum = steps.get_value_after(last) * total_count_;
        const auto add = [&](std::size_t k, std::size_t rank) {
            sum += steps.get_decrement(first + k) * count_before(rank);
        };
        // Up to this count, a linear scan is faster than the load latency of a binary search.
        constexpr std::size_t max_comparisons = 512;
        if (inner.size() * values_.size() > max_comparisons) {
            for_each_rank(values_, inner, std::less{}, add);
            return sum;
        }
        for (std::size_t k = 0; k < inner.size(); ++k) {
            add(k, count_below_(values_.data(), values_.size(), inner[k]));
        }
        return sum;
    }

    [[nodiscard]] double sum_by_values(const Steps& steps) const {
        double sum = 0;
        for_each_rank(steps.positions, values_, std::less_equal{},
                      [&](std::size_t k, std::size_t step_count) {
                          sum += steps.get_value_after(step_count) *
                                 (count_before(k + 1) - count_before(k));
                      });
        return sum;
    }

    std::span<const double> values_;
    std::vector<double> cumulative_counts_;
    double total_count_;
    std::span<const Density> densities_;
    RoundingGrid grid_;
    decltype(KernelTable::count_below) count_below_ = get_kernels().count_below;
};

RoundingGrid check_rounding_grid(const RoundingGrid& grid) {
    if (!(std::isfinite(grid.origin + grid.step) && grid.step >= 0)) {
        throw_invalid_argument(
            "grid must have a finite origin and a finite step of at least 0, but has ", grid.origin,
            " and ", grid.step);
    }
    return grid;
}

}  // namespace

struct DensitySet::Storage {
    std::vector<Density> densities;
    double test_nanoseconds = 400;
    bool has_atoms = false;
    std::once_flag is_support_computed;
    CandidateSupport support;
};

DensitySet::DensitySet(std::vector<Density> densities, RoundingGrid grid, double tolerance)
    : storage_(std::make_shared<Storage>()),
      grid_(check_rounding_grid(grid)),
      tolerance_(tolerance) {
    if (!(tolerance >= 0)) {
        throw_invalid_argument("tolerance must be at least 0, but is ", tolerance);
    }
    storage_->densities = std::move(densities);
    densities_ = storage_->densities;
    for (const Density& density : densities_) {
        const std::size_t cost =
            4 * density.pieces().coefficients.size() + 30 * density.atoms().size();
        storage_->test_nanoseconds += 2 * static_cast<double>(cost) / static_cast<double>(size());
        storage_->has_atoms = storage_->has_atoms || density.atoms().size() > 0;
    }
}

DensitySet::DensitySet(const DensitySet& other, RoundingGrid grid)
    : storage_(other.storage_),
      densities_(other.densities_),
      grid_(check_rounding_grid(grid)),
      tolerance_(other.tolerance_) {}

double DensitySet::estimate_test_nanoseconds() const { return storage_->test_nanoseconds; }

ResolvedSample DensitySet::resolve(const SortedSample& sample,
                                   const RecordingOptions& options) const {
    // The support takes a sort of all bin edges, and most samples do not need it.
    if (!storage_->has_atoms && grid_.step == 0 && !options.step && !options.copies &&
        !has_significant_ties(sample)) {
        return {.sample = sample, .rounding = options.rounding};
    }
    std::call_once(storage_->is_support_computed,
                   [&] { storage_->support = CandidateSupport::from_densities(densities_); });
    return resolve_sample(sample, options, storage_->support, grid_);
}

std::vector<double> DensitySet::compute_distances(const Execution& execution) const {
    std::vector<double> out(pair_count(size()));
    if (!needs_cell_tests(grid_)) {
        pdist(densities_, out, Metric::l1, execution);
        return out;
    }
    parallel_for_with_progress(
        size(), static_cast<double>(out.size()) * estimate_test_nanoseconds(), execution,
        [&](std::size_t first, const Execution& inner) {
            for (std::size_t second = first + 1; second < size(); ++second) {
                inner.checkpoint();
                const TestFunction test = make_test_function(first, second, inner);
                out[pair_index(size(), first, second)] =
                    std::max(test.first_integral - test.second_integral, 0.0);
            }
        });
    return out;
}

TestFunction DensitySet::make_test_function(std::size_t first, std::size_t second,
                                            const Execution& execution) const {
    TestFunction test =
        detail::make_test_function(densities_[first], densities_[second], grid_, execution);
    test.first = first;
    test.second = second;
    return test;
}

void DensitySet::compute_integrals(const TestFunction& test, std::span<double> out) const {
    std::ranges::transform(densities_, out.begin(), [&](const Density& density) {
        return integrate_steps(test.steps, density);
    });
}

std::unique_ptr<EmpiricalMeasure> DensitySet::make_measure(const SortedSample& sample) const {
    return std::make_unique<SortedMeasure>(sample, densities_, grid_);
}

}  // namespace l1density::detail
