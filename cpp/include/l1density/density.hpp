#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <utility>

#include "l1density/execution.hpp"
#include "l1density/pieces.hpp"

namespace l1density {

/// The functions of one variable that a `Density` evaluates.
enum class Query : std::uint8_t { pdf, logpdf, cdf, sf, ppf };

/// A probability distribution on the line: polynomial pieces of degree 0 to 3, plus point masses.
///
/// It is immutable, cheap to copy and safe to share between threads. Every constructor normalizes
/// the total mass to one and throws `std::invalid_argument` on invalid input.
class Density {
public:
    /// Either `pieces` or `atoms` may be empty. Atoms with zero mass are discarded.
    explicit Density(Pieces pieces, Atoms atoms = {});

    /// Builds a histogram. `counts` are the bin masses, or the bin heights if `are_heights`.
    static Density from_histogram(std::span<const double> counts, std::span<const double> edges,
                                  bool are_heights = false);

    /// Interpolates the points linearly. `x` must be strictly increasing.
    static Density from_points(std::span<const double> x, std::span<const double> y);

    /// Like `Density(pieces)`, but with coefficients of (x - a)^k instead of t^k.
    static Density from_ppoly(Pieces pieces);

    /// Builds a discrete distribution. `values` may be unsorted; the masses of equal values are
    /// summed.
    static Density from_pmf(std::span<const double> values, std::span<const double> probabilities,
                            const Execution& execution = {});

    /// Builds the exact mixture, in O(P log K) for K parts with P pieces in total.
    static Density mixture(std::span<const Density> parts, std::span<const double> weights,
                           const Execution& execution = {});

    [[nodiscard]] const Pieces& pieces() const;
    [[nodiscard]] const Atoms& atoms() const;

    /// Writes the value of `query` at each point to `out`, in O(log size) each. Throws on NaN.
    void evaluate(Query query, std::span<const double> points, std::span<double> out,
                  const Execution& execution = {}) const;
    [[nodiscard]] double evaluate(Query query, double point) const;

    /// Returns the density of the continuous part, which excludes the atoms.
    [[nodiscard]] double pdf(double x) const { return evaluate(Query::pdf, x); }
    [[nodiscard]] double logpdf(double x) const { return evaluate(Query::logpdf, x); }
    /// Returns P(X <= x).
    [[nodiscard]] double cdf(double x) const { return evaluate(Query::cdf, x); }
    /// Returns P(X > x), summed from the right so that small tails keep their precision.
    [[nodiscard]] double sf(double x) const { return evaluate(Query::sf, x); }
    /// Returns the smallest x in the support with cdf(x) >= p, for p in [0, 1].
    [[nodiscard]] double ppf(double p) const { return evaluate(Query::ppf, p); }

    /// Fills `out` with independent random variates, which are determined by `seed`.
    void rvs(std::span<double> out, std::uint64_t seed = 0, const Execution& execution = {}) const;

    [[nodiscard]] double mean() const;
    [[nodiscard]] double var() const;

    /// Returns the smallest interval that contains all the mass.
    [[nodiscard]] std::pair<double, double> support() const;

    /// The pieces, the atoms and their cumulative masses; private to the implementation.
    struct Tables;

private:
    std::shared_ptr<const Tables> tables_;
};

}  // namespace l1density
