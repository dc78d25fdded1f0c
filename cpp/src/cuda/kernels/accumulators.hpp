// Accumulators of a term over the cells of two rows.
//
// `add` takes one cell. `flush` must be called after at most `flush_interval` cells, unless that is
// 0, and before `get_total`. A cell that is `padding` in both rows leaves the total unchanged.
#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>

#include "cuda/kernels/thread_block.hpp"
#include "metrics/formulas.hpp"

namespace l1density::detail::cuda {

/// Sums an integrand in the precision of the rows.
template <Integrand Term, class RealType>
struct DirectSum {
    using Real = RealType;
    using Finish = DistanceTransform;
    static constexpr unsigned flush_interval = 0;
    static constexpr Real padding = 0;

    /// Up to this length, the worst relative rounding error is under 1e-4 for float, and 1e-12 for
    /// double.
    static constexpr unsigned max_cell_count = sizeof(Real) == sizeof(float) ? 1024 : 4096;

    L1DENSITY_DEVICE void add(Real a, Real b) {
        if constexpr (Term == Integrand::squared_difference) {
            sum = fused_multiply_add(a - b, a - b, sum);
        } else {
            sum += evaluate_integrand(Term, a, b);
        }
    }

    L1DENSITY_DEVICE void flush() {}
    [[nodiscard]] L1DENSITY_DEVICE Real get_total() const { return sum; }

    Real sum = 0;
};

/// Sums the `DirectSum`s of consecutive runs of cells in double precision, for rows of any length.
template <Integrand Term, class Real>
struct BlockedSum : DirectSum<Term, Real> {
    static constexpr unsigned flush_interval = DirectSum<Term, Real>::max_cell_count;

    L1DENSITY_DEVICE void flush() {
        total += this->sum;
        this->sum = 0;
    }

    [[nodiscard]] L1DENSITY_DEVICE double get_total() const { return total; }

    double total = 0;
};

/// Sums ln |a - b| over the coordinates of two sketches, as one logarithm of a running product.
struct LogDifferenceSum {
    using Real = double;
    using Finish = GeometricMeanTransform;

    /// Each factor is between 1e-19 and 1e19, unless the rows are equal.
    static constexpr unsigned flush_interval = 16;

    /// Setting the lowest bit adds 1 to this value, so its factor is -1.
    static constexpr double padding = 0x1p52;

    /// The lowest bit of a stored coordinate is 0. Setting it in `b` makes every factor non-zero.
    L1DENSITY_DEVICE void add(double a, double b) {
        product *= a - __builtin_bit_cast(double, __builtin_bit_cast(std::uint64_t, b) | 1U);
    }

    /// Moves the exponent out of the product, and discards its sign.
    L1DENSITY_DEVICE void flush() {
        const auto bits = __builtin_bit_cast(std::uint64_t, product);
        exponent += static_cast<int>(bits << 1U >> 53U) - 1023;
        product = __builtin_bit_cast(double, (bits & 0x000fffffffffffffU) | 0x3ff0000000000000U);
    }

    [[nodiscard]] L1DENSITY_DEVICE double get_total() const {
        return static_cast<double>(exponent) * std::numbers::ln2 + std::log(product);
    }

    double product = 1;
    std::int64_t exponent = 0;
};

}  // namespace l1density::detail::cuda
