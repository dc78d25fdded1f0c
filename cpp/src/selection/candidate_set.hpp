// The interface of each kind of candidates. A test has a part that is independent of the sample,
// which can be cached, and a part that depends on it.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "l1density/candidates.hpp"
#include "selection/steps.hpp"
#include "support/validation.hpp"

namespace l1density::detail {

/// T = sign(f - g), for the candidates f and g with these indices.
struct TestFunction {
    std::size_t first = 0;
    std::size_t second = 0;
    double first_integral = 0;
    double second_integral = 0;
    RoundingDirection direction = RoundingDirection::nearest;  ///< That of the set's grid.
    Steps steps = {};  ///< Empty for rows, whose signs are faster to recompute than to load.
};

/// A sample, indexed for the tests of one kind of candidates.
class EmpiricalMeasure {
public:
    virtual ~EmpiricalMeasure() = default;

    [[nodiscard]] virtual double get_sample_size() const = 0;
    [[nodiscard]] virtual ScheffeTest evaluate(const TestFunction& test) const = 0;

    /// Returns the test function that `evaluate` applies in place of `test`.
    [[nodiscard]] virtual TestFunction adapt_test(TestFunction test) const { return test; }

    /// Returns the Kolmogorov distance between the candidate and the sample, or `min_gap` if that
    /// is larger.
    [[nodiscard]] virtual double compute_cdf_gap(std::size_t candidate, double min_gap) const = 0;
};

class DensitySet;

class CandidateSet {
public:
    virtual ~CandidateSet() = default;

    [[nodiscard]] virtual std::size_t size() const = 0;
    [[nodiscard]] virtual double estimate_test_nanoseconds() const = 0;
    [[nodiscard]] virtual double get_tolerance() const { return 0; }

    [[nodiscard]] virtual bool takes_points() const { return false; }

    /// Returns this set if its samples can be rounded, and null otherwise.
    [[nodiscard]] virtual const DensitySet* as_density_set() const { return nullptr; }

    /// Returns the number of orders in which `compute_cdf_gap` accumulates mass. Each is a separate
    /// statistic, so they divide the failure probability.
    [[nodiscard]] virtual std::size_t count_cdf_orders() const { return 1; }

    [[nodiscard]] virtual std::vector<double> compute_distances(
        const Execution& execution) const = 0;

    [[nodiscard]] virtual TestFunction make_test_function(std::size_t first, std::size_t second,
                                                          const Execution& execution) const = 0;

    /// Writes the test function's integral against each candidate.
    virtual void compute_integrals(const TestFunction& test, std::span<double> out) const = 0;

    /// Validates `sample.values`, and returns the number of observations that they describe.
    [[nodiscard]] virtual std::size_t check_values(const SortedSample& sample) const {
        check_sample(sample.values);
        return sample.values.size();
    }

    /// Indexes a validated `sample`. This set must outlive the result.
    [[nodiscard]] virtual std::unique_ptr<EmpiricalMeasure> make_measure(
        const SortedSample& sample) const = 0;
};

template <class Real>
std::shared_ptr<CandidateSet> make_row_set(Rows<Real> rows);

std::shared_ptr<CandidateSet> make_histogram_set(std::vector<HistogramND> histograms);

}  // namespace l1density::detail
