// Cells in which two pieces of degree 2 or 3 may cross are rare and slow to integrate. The sweep
// defers them to this queue, so that root finding runs on full vectors.
#pragma once

#include "kernels/kernel_table.hpp"
#include "kernels/roots.hpp"

namespace l1density::detail {
namespace {

template <int Degree>
class CrossingQueue {
public:
    /// Enqueues the lanes in `lane_mask`. A later `flush` adds the integral of lane k to totals[k].
    [[gnu::always_inline]] void push(unsigned lane_mask,
                                     const Polynomial<Degree, Doubles>& difference, Doubles width,
                                     double* totals) {
        if (lane_mask == 0) {
            return;
        }
        double masses[Degree + 1][lanes<double>];
        for (int k = 0; k <= Degree; ++k) {
            store(masses[k], difference.c[k] * width);
        }
        for (; lane_mask != 0; lane_mask &= lane_mask - 1, ++size_) {
            const int lane = __builtin_ctz(lane_mask);
            for (int k = 0; k <= Degree; ++k) {
                coefficients_[k][size_] = masses[k][lane];
            }
            totals_[size_] = totals + lane;
        }
    }

    [[nodiscard]] bool is_full() const { return size_ >= flush_threshold; }

    void flush() {
        for (std::size_t first = 0; first < size_; first += lanes<double>) {
            Polynomial<Degree, Doubles> difference;
            for (int k = 0; k <= Degree; ++k) {
                difference.c[k] = load(coefficients_[k] + first);
            }
            const Doubles integrals = integrate_absolute_by_roots(difference);
            for (std::size_t lane = 0; lane < minimum(lanes<double>, size_ - first); ++lane) {
                *totals_[first + lane] += integrals[lane];
            }
        }
        size_ = 0;
    }

private:
    static constexpr std::size_t flush_threshold = 64;
    // Allows one sweep step beyond `flush_threshold`.
    static constexpr std::size_t capacity = flush_threshold + max_sweep_lanes;

    double coefficients_[Degree + 1][capacity] = {};
    double* totals_[capacity] = {};
    std::size_t size_ = 0;
};

}  // namespace
}  // namespace l1density::detail
