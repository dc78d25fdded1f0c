// The size that a sketch needs, from a tail bound for each estimator and a union bound over pairs.
// Each tail is the probability that estimate / distance is further from 1 than `ratio`, on its
// side.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "l1density/sketch.hpp"
#include "metrics/metric.hpp"
#include "support/validation.hpp"

namespace l1density {

using namespace detail;
using std::numbers::pi;

namespace {

/// Returns Chernoff's bound, using E |C|^s = 1 / cos(π s / 2) for a Cauchy variate C.
double bound_geometric_mean_tail(double size, double ratio) {
    const double log_bias_correction = size * std::log(std::cos(pi / (2 * size)));
    const double log_ratio = std::log(ratio) - log_bias_correction;
    if ((log_ratio > 0) != (ratio > 1)) {
        return 1;
    }
    const double y = 2 * log_ratio / pi;
    return std::exp(-size * (y * std::atan(y) - std::log1p(y * y) / 2));
}

/// Returns the exact binomial probability that a majority of an odd number of variates is in the
/// tail.
double compute_median_tail(double size, double ratio) {
    const double count = size - 1 + std::fmod(size, 2);
    const double tail_probability = 2 / pi * std::atan(std::min(ratio, 1 / ratio));
    double k = (count + 1) / 2;
    // Stirling's series replaces lgamma, which is not thread-safe.
    const auto compute_log_factorial = [](double n) {
        return (n + 0.5) * std::log(n) - n + std::log(2 * pi) / 2 +
               (1 - 1 / (30 * n * n)) / (12 * n);
    };
    double term = std::exp(compute_log_factorial(count) - compute_log_factorial(k) -
                           compute_log_factorial(count - k) + k * std::log(tail_probability) +
                           (count - k) * std::log1p(-tail_probability));
    double sum = 0;
    while (term > 1e-12 * sum) {
        sum += term;
        term *= (count - k) / (k + 1) * tail_probability / (1 - tail_probability);
        k += 1;
    }
    return sum;
}

/// Returns Chernoff's bound for a chi-square variate.
double bound_mean_square_tail(double size, double ratio) {
    return std::exp(-size / 2 * (ratio * ratio - 1 - 2 * std::log(ratio)));
}

bool is_sufficient(const SketchBound& bound, std::size_t size, double eps) {
    if (!(bound.delta > 0 && bound.delta < 1 && bound.pairs >= 1)) {
        throw_invalid_argument("delta must be between 0 and 1, and pairs at least 1, but they are ",
                               bound.delta, " and ", bound.pairs);
    }
    const auto compute_tail = get_metric_traits(bound.metric).is_euclidean()
                                  ? bound_mean_square_tail
                              : bound.estimator == Estimator::median ? compute_median_tail
                                                                     : bound_geometric_mean_tail;
    const auto count = static_cast<double>(size);
    const double upper_ratio = (1 + eps) / (1 + bound.distortion);
    const double lower_ratio = (1 - eps) / (1 - bound.distortion);
    return eps > bound.distortion &&
           compute_tail(count, upper_ratio) +
                   (lower_ratio > 0 ? compute_tail(count, lower_ratio) : 0) <=
               bound.delta / bound.pairs;
}

}  // namespace

std::size_t SketchBound::compute_size(double eps) const {
    if (!(eps > 0 && eps < 1)) {
        throw_invalid_argument("eps must be between 0 and 1, but is ", eps);
    }
    // The result may exceed `Sketch::max_size`, so that callers can detect an unattainable eps.
    std::size_t sufficient = 2 * Sketch::max_size;
    for (std::size_t insufficient = Sketch::min_size - 1; insufficient + 1 < sufficient;) {
        const std::size_t middle = insufficient + (sufficient - insufficient) / 2;
        (is_sufficient(*this, middle, eps) ? sufficient : insufficient) = middle;
    }
    return sufficient;
}

double SketchBound::compute_eps(std::size_t size) const {
    double sufficient = 1e100;
    for (double insufficient = 1e-9; sufficient > insufficient * (1 + 1e-9);) {
        const double middle = std::sqrt(insufficient * sufficient);
        (is_sufficient(*this, size, middle) ? sufficient : insufficient) = middle;
    }
    return sufficient;
}

}  // namespace l1density
