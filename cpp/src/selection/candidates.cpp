#include "l1density/candidates.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "selection/candidate_set.hpp"
#include "selection/density_set.hpp"
#include "selection/interval_measure.hpp"
#include "selection/rounding_grid.hpp"
#include "selection/test_cache.hpp"
#include "support/validation.hpp"

namespace l1density {

using namespace detail;

namespace {

RoundingGrid get_set_grid(const CandidateSet& set) {
    const DensitySet* densities = set.as_density_set();
    return densities != nullptr ? densities->get_grid() : RoundingGrid{};
}

const DensitySet& check_density_set(const CandidateSet& set) {
    const DensitySet* densities = set.as_density_set();
    if (densities == nullptr) {
        throw_invalid_argument("step and rounding apply only to candidates that are densities");
    }
    return *densities;
}

void check_sorted_sample(const CandidateSet& set, const SortedSample& sample) {
    const std::size_t row_count = set.check_values(sample);
    if (!sample.counts.empty()) {
        check_length("counts", sample.counts.size(), row_count, "one for each value");
        check_and_get_mass_scale("counts", sample.counts);
        check_positions("counts", sample.counts);
    }
}

class SampleContest : public Contest {
public:
    SampleContest(const std::shared_ptr<const CandidateSet>& set, std::shared_ptr<TestCache> cache,
                  std::unique_ptr<EmpiricalMeasure> measure, double copies)
        : set_(set),
          cache_(std::move(cache)),
          measure_(std::move(measure)),
          direction_(get_set_grid(*set_).direction),
          copies_(copies) {}

    [[nodiscard]] std::size_t size() const override { return set_->size(); }

    [[nodiscard]] std::vector<double> distances(const Execution& execution) const override {
        return set_->compute_distances(execution);
    }

    [[nodiscard]] ScheffeTest test(std::size_t first, std::size_t second,
                                   const Execution& execution) const override {
        if (const TestFunction* cached_test =
                cache_ ? cache_->find(first, second, direction_) : nullptr) {
            return measure_->evaluate(*cached_test);
        }
        const TestFunction test = set_->make_test_function(first, second, execution);
        if (cache_) {
            cache_->try_insert(test);
        }
        return measure_->evaluate(test);
    }

    void integrals(std::size_t first, std::size_t second, std::span<double> out,
                   const Execution& execution) const override {
        check_length("out", out.size(), size(), "one for each candidate");
        set_->compute_integrals(
            measure_->adapt_test(set_->make_test_function(first, second, execution)), out);
    }

    [[nodiscard]] double nanoseconds_per_test() const override {
        return set_->estimate_test_nanoseconds();
    }

    [[nodiscard]] double observations() const override {
        const double row_count = measure_->get_sample_size();
        return std::max(row_count / copies_, std::min(row_count, 1.0));
    }

    [[nodiscard]] double slack(double delta) const override {
        // In 3 opt + 2 slack, the tolerance counts once for the selected candidate and three times
        // for the best one.
        return Contest::slack(delta) + 2 * set_->get_tolerance();
    }

    [[nodiscard]] double misfit(std::size_t candidate, double delta) const override {
        // Two distribution functions that differ by d are at least 2d apart in L1.
        const double order_delta = delta / static_cast<double>(set_->count_cdf_orders());
        const double margin =
            compute_cdf_slack(observations(), order_delta) + set_->get_tolerance() / 2;
        return 2 * (measure_->compute_cdf_gap(candidate, margin) - margin);
    }

protected:
    [[nodiscard]] const CandidateSet& get_set() const { return *set_; }
    [[nodiscard]] const std::shared_ptr<TestCache>& get_cache() const { return cache_; }

private:
    std::shared_ptr<const CandidateSet> set_;
    std::shared_ptr<TestCache> cache_;
    std::unique_ptr<const EmpiricalMeasure> measure_;
    RoundingDirection direction_;
    double copies_;
};

std::unique_ptr<EmpiricalMeasure> make_resolved_measure(const CandidateSet& set,
                                                        const ResolvedSample& sample) {
    if (!sample.rounded_values) {
        return set.make_measure(sample.sample);
    }
    // Each value then lies inside its cell, where every test is constant.
    if (needs_cell_tests(sample.grid) && sample.grid.direction == RoundingDirection::nearest) {
        const RoundedValues& rounded = *sample.rounded_values;
        const bool has_few_ties = sample.sample.values.size() < 2 * rounded.values.size();
        return set.make_measure(has_few_ties ? sample.sample
                                             : SortedSample{rounded.values, rounded.counts});
    }
    return make_nominal_measure(sample, check_density_set(set).get_densities());
}

/// The contest of a sample that is rounded, or that owns its values.
class ResolvedContest final : public SampleContest {
public:
    ResolvedContest(const std::shared_ptr<const CandidateSet>& set,
                    std::shared_ptr<TestCache> cache, const ResolvedSample& sample)
        : SampleContest(set, std::move(cache), make_resolved_measure(*set, sample), sample.copies),
          sample_(sample) {}

    /// The tests of each alternative are fixed before sampling, as Hoeffding's bound requires: they
    /// are those on the cells of one direction, or the exact ones if the rounding is irregular.
    [[nodiscard]] std::vector<std::shared_ptr<Contest>> make_alternatives() const override {
        if (!sample_.rounded_values) {
            return {};
        }
        if (sample_.is_irregular()) {
            return {make_alternative(sample_.rounding)};
        }
        const bool is_nominal_exact = sample_.compute_off_grid_fraction() == 0;
        std::vector<std::shared_ptr<Contest>> alternatives;
        for (const RoundingDirection direction :
             {RoundingDirection::nearest, RoundingDirection::down, RoundingDirection::up}) {
            const bool is_covered = is_nominal_exact && direction == sample_.grid.direction;
            if (!is_covered && direction == sample_.rounding.value_or(direction)) {
                alternatives.push_back(make_alternative(direction));
            }
        }
        constexpr auto truncation = RoundingDirection::toward_zero;
        if (sample_.rounding ? sample_.rounding == truncation && !is_nominal_exact
                             : sample_.may_be_truncated()) {
            alternatives.push_back(make_alternative(truncation));
        }
        return alternatives;
    }

private:
    [[nodiscard]] std::shared_ptr<Contest> make_alternative(
        std::optional<RoundingDirection> direction) const {
        const DensitySet& nominal_set = check_density_set(get_set());
        RoundingGrid grid = nominal_set.get_grid();
        if (direction && needs_cell_tests(grid)) {
            grid.direction = *direction;
        }
        return std::make_shared<SampleContest>(
            std::make_shared<DensitySet>(nominal_set, grid), get_cache(),
            make_enclosure_measure(sample_.compute_enclosures(direction),
                                   sample_.rounded_values->counts, nominal_set.get_densities()),
            sample_.copies);
    }

    ResolvedSample sample_;
};

}  // namespace

Candidates::Candidates(std::vector<Density> densities, RoundingGrid grid, double tolerance)
    : set_(std::make_shared<DensitySet>(std::move(densities), grid, tolerance)) {}

Candidates::Candidates(Rows<double> rows) : set_(make_row_set(std::move(rows))) {}
Candidates::Candidates(Rows<float> rows) : set_(make_row_set(std::move(rows))) {}

Candidates Candidates::from_histograms(std::vector<HistogramND> histograms) {
    Candidates candidates;
    candidates.set_ = make_histogram_set(std::move(histograms));
    return candidates;
}

std::size_t Candidates::size() const { return set_->size(); }

bool Candidates::takes_points() const { return set_->takes_points(); }

RoundingGrid Candidates::get_grid() const { return get_set_grid(*set_); }

Candidates Candidates::with_grid(const RoundingGrid& grid) const {
    Candidates candidates;
    candidates.set_ = std::make_shared<DensitySet>(check_density_set(*set_), grid);
    return candidates;
}

std::vector<double> Candidates::distances(const Execution& execution) const {
    return set_->compute_distances(execution);
}

std::shared_ptr<Contest> Candidates::contest(const SortedSample& sample) const {
    check_sorted_sample(*set_, sample);
    return std::make_shared<SampleContest>(set_, cache_, set_->make_measure(sample), 1);
}

ResolvedSample Candidates::resolve_sample(const SortedSample& sample,
                                          const RecordingOptions& options) const {
    check_sorted_sample(*set_, sample);
    if (set_->as_density_set() != nullptr || options.step.value_or(0) != 0 || options.rounding) {
        return check_density_set(*set_).resolve(sample, options);
    }
    // Repeated cell indices are not copies.
    return l1density::resolve_sample(sample, {.step = 0, .copies = options.copies.value_or(1)});
}

std::shared_ptr<Contest> Candidates::make_contest(const ResolvedSample& sample) const {
    if (!is_same_partition(sample.grid, get_grid())) {
        return with_grid(sample.grid).make_contest(sample);
    }
    if (sample.rounded_values || sample.snapped_values) {
        return std::make_shared<ResolvedContest>(set_, cache_, sample);
    }
    return std::make_shared<SampleContest>(set_, cache_, set_->make_measure(sample.sample),
                                           sample.copies);
}

Candidates Candidates::with_test_cache() const {
    Candidates copy = *this;
    copy.cache_ = std::make_shared<TestCache>(size(), needs_cell_tests(get_grid()) ? 4 : 1);
    return copy;
}

}  // namespace l1density
