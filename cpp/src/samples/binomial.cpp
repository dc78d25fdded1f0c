// Rejection sampling under a step envelope.
//
// The pmf is log-concave, and falls below half of its maximum within `block_width` of the mode. It
// is therefore below 2^-b of its maximum in block b on either side. A proposal takes block b with
// probability 2^-(b + 1), and a uniform offset within it. About half are accepted.
#include "samples/binomial.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace l1density::detail {
namespace {

constexpr std::int64_t inverse_probability = 5;
constexpr std::int64_t failure_odds = inverse_probability - 1;
constexpr std::int64_t max_bernoulli_trials = 16;
/// Above this, two terms of Stirling's series are exact to rounding wherever the pmf exceeds 1e-20.
constexpr std::int64_t max_recurrence_trials = 4096;

double divide_integers(std::int64_t numerator, std::int64_t denominator) {
    return static_cast<double>(numerator) / static_cast<double>(denominator);
}

/// exp(x) for x >= 0, by its Taylor series.
double compute_exp(double x) {
    double sum = 1;
    double term = x;
    for (int order = 2; sum + term != sum; ++order) {
        sum += term;
        term *= x / order;
    }
    return sum;
}

/// atanh(v) - v for |v| < 1, by its Taylor series.
double compute_atanh_remainder(double v) {
    double sum = 0;
    double power = v * v * v;
    for (int order = 3; sum + power / order != sum; order += 2) {
        sum += power / order;
        power *= v * v;
    }
    return sum;
}

double compute_stirling_correction(std::int64_t x) {
    const double inverse = divide_integers(1, x);
    return inverse * (1.0 / 12 - inverse * inverse / 360);
}

/// log(Gamma(x) / Gamma(y)) - (x - y) log(y). Expanding log(x / y) as 2 atanh(v) removes the terms
/// of order x - y, which would cancel.
double compute_log_gamma_remainder(std::int64_t x, std::int64_t y) {
    const double v = divide_integers(x - y, x + y);
    return static_cast<double>(x - y - 1) * v +
           static_cast<double>(2 * x - 1) * compute_atanh_remainder(v) +
           (compute_stirling_correction(x) - compute_stirling_correction(y));
}

/// pmf(count) / pmf(mode).
double compute_pmf_ratio(std::int64_t trial_count, std::int64_t count, std::int64_t mode) {
    if (trial_count <= max_recurrence_trials) {
        double ratio = 1;
        for (std::int64_t k = mode; k < count; ++k) {
            ratio *= divide_integers(trial_count - k, failure_odds * (k + 1));
        }
        for (std::int64_t k = count; k < mode; ++k) {
            ratio *= divide_integers(failure_odds * (k + 1), trial_count - k);
        }
        return ratio;
    }
    const std::int64_t successes = mode + 1;
    const std::int64_t failures = trial_count - mode + 1;
    const double v =
        divide_integers(failure_odds * successes - failures, failure_odds * successes + failures);
    const double log_inverse_ratio =
        compute_log_gamma_remainder(count + 1, successes) +
        compute_log_gamma_remainder(trial_count - count + 1, failures) +
        static_cast<double>(2 * (count - mode)) * (v + compute_atanh_remainder(v));
    return 1 / compute_exp(std::max(log_inverse_ratio, 0.0));
}

/// Uniform on [0, `end`), without modulo bias.
std::int64_t sample_index(std::int64_t end, std::mt19937_64& engine) {
    const std::uint64_t mask = std::bit_ceil(static_cast<std::uint64_t>(end)) - 1;
    while (true) {
        if (const auto index = static_cast<std::int64_t>(engine() & mask); index < end) {
            return index;
        }
    }
}

}  // namespace

std::int64_t sample_holdout_count(std::int64_t trial_count, std::mt19937_64& engine) {
    if (trial_count <= max_bernoulli_trials) {
        std::int64_t count = 0;
        for (std::int64_t trial = 0; trial < trial_count; ++trial) {
            count += engine() % inverse_probability == 0 ? 1 : 0;
        }
        return count;
    }
    const std::int64_t mode = (trial_count + 1) / inverse_probability;
    const double deviation =
        std::sqrt(static_cast<double>(failure_odds * trial_count)) / inverse_probability;
    // The half width at half maximum is 1.18 standard deviations; 2 covers rounding and skewness.
    const std::int64_t block_width = static_cast<std::int64_t>(1.2 * deviation) + 2;
    while (true) {
        const std::uint64_t bits = engine();
        const int block = std::countr_zero(bits >> 1U);
        const std::int64_t offset = block * block_width + sample_index(block_width, engine);
        const std::int64_t count = (bits & 1U) == 0 ? mode + offset : mode - 1 - offset;
        const double height = std::ldexp(static_cast<double>(engine() >> 11U), -53 - block);
        if (count >= 0 && count <= trial_count &&
            height < compute_pmf_ratio(trial_count, count, mode)) {
            return count;
        }
    }
}

}  // namespace l1density::detail
