#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "l1density/execution.hpp"

namespace l1density {

/// The integrals of the test function T = sign(f - g).
struct ScheffeTest {
    double first = 0;   ///< The integral against f.
    double second = 0;  ///< The integral against g.
    double sample = 0;  ///< The mean over the sample.
    /// The mean over the unrounded observations is within this distance of `sample`.
    double uncertainty = 0;

    /// Returns the L1 distance between f and g.
    [[nodiscard]] double distance() const { return first - second; }
};

/// A selection problem: the operations that selection rules need on candidates and a sample.
///
/// `Candidates::contest` creates one for the built-in kinds of candidates. For other models,
/// override the first three functions; each of the others states when it is called.
class Contest {
public:
    virtual ~Contest() = default;

    [[nodiscard]] virtual std::size_t size() const = 0;

    /// Returns the L1 distances between the candidates, in condensed order.
    [[nodiscard]] virtual std::vector<double> distances(const Execution& execution) const = 0;

    /// Evaluates the Scheffé test between the candidates with indices `first` and `second`.
    [[nodiscard]] virtual ScheffeTest test(std::size_t first, std::size_t second,
                                           const Execution& execution) const = 0;

    /// Writes the integral of that pair's test function against every candidate.
    /// Only Yatracos' rule calls it; the default throws `std::invalid_argument`.
    virtual void integrals(std::size_t first, std::size_t second, std::span<double> out,
                           const Execution& execution) const;

    /// Returns the approximate cost of a test. If it is 0, rules call `test` from one thread only.
    [[nodiscard]] virtual double nanoseconds_per_test() const { return 0; }

    /// Returns the effective sample size. Only certificates call this and the functions below.
    [[nodiscard]] virtual double observations() const { return 0; }

    /// Returns a simultaneous bound on the error of all tests, with failure probability `delta`.
    /// The default is `compute_sampling_slack`.
    [[nodiscard]] virtual double slack(double delta) const;

    /// Returns a lower bound on a candidate's L1 error from the direct check against the sample.
    /// With probability 1 - `delta`, it holds for all candidates.
    [[nodiscard]] virtual double misfit(std::size_t /*candidate*/, double /*delta*/) const {
        return 0;
    }

    /// Returns contests of the same candidates for the other ways in which the sample may have been
    /// rounded. This contest or one of them must describe the unrounded observations correctly; a
    /// certificate claims only what holds in all of them. They need not implement `distances`.
    [[nodiscard]] virtual std::vector<std::shared_ptr<Contest>> make_alternatives() const {
        return {};
    }
};

/// Returns Hoeffding's bound on the sampling error of all tests among the candidates.
double compute_sampling_slack(std::size_t candidate_count, double sample_size, double delta);

/// Returns the Dvoretzky-Kiefer-Wolfowitz bound on the sampling error of a distribution function.
double compute_cdf_slack(double sample_size, double delta);

/// Returns a contest that averages distances and tests over `folds`, whose candidates correspond.
std::shared_ptr<Contest> make_averaged_contest(std::vector<std::shared_ptr<Contest>> folds);

}  // namespace l1density
