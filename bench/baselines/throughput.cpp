// Loops that measure the peak arithmetic throughput and memory bandwidth of one core.
#include <cstddef>
#include <cstring>

namespace {

#ifdef __AVX512F__
constexpr std::size_t lane_count = 8;
#else
constexpr std::size_t lane_count = 4;
#endif
using DoubleVector [[gnu::vector_size(8 * lane_count)]] = double;

// Volatile, so that the compiler cannot constant-fold the arithmetic.
volatile double opaque_one = 1;

}  // namespace

/// Saturates the floating-point units with independent additions and multiplications, and returns
/// the operation count.
extern "C" double run_arithmetic() {
    constexpr std::size_t chain_count = 7;
    constexpr std::size_t step_count = 10'000'000;
    const DoubleVector one = DoubleVector{} + opaque_one;
    DoubleVector sums[chain_count];
    DoubleVector products[chain_count];
    for (std::size_t k = 0; k < chain_count; ++k) {
        sums[k] = products[k] = one * opaque_one;
    }
    for (std::size_t step = 0; step < step_count; ++step) {
#pragma GCC unroll 8
        for (std::size_t k = 0; k < chain_count; ++k) {
            sums[k] += one;
            products[k] *= one;
        }
    }
    DoubleVector total{};
    for (std::size_t k = 0; k < chain_count; ++k) {
        total += sums[k] + products[k];
    }
    double flop_count = 0;
    for (std::size_t lane = 0; lane < lane_count; ++lane) {
        flop_count += total[lane] > 0 ? 2.0 * chain_count * step_count : 0;
    }
    return flop_count;
}

/// Sums `size` values. The result depends on the sum, so that the loads are not optimized away.
extern "C" int read_buffer(const double* values, int size) {
    DoubleVector sums[4] = {};
    for (const double* const end = values + size; values < end; values += 4 * lane_count) {
        __builtin_prefetch(values + 512);
        __builtin_prefetch(values + 520);
        for (std::size_t k = 0; k < 4; ++k) {
            DoubleVector loaded;
            std::memcpy(&loaded, values + k * lane_count, sizeof loaded);
            sums[k] += loaded;
        }
    }
    const DoubleVector total = sums[0] + sums[1] + sums[2] + sums[3];
    return total[0] + total[lane_count - 1] > 0 ? 1 : 0;
}
