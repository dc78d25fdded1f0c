// The joint distribution of the two integrals that a sketch draws for each cell of a linear
// density.
#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>

#include "l1density/sketch.hpp"
#include "support/validation.hpp"

namespace l1density {

double cauchy_pair_density(double u, double v) {
    if (std::isnan(u) || std::isnan(v)) {
        detail::throw_invalid_argument("u and v must not be nan");
    }
    v = std::abs(v);
    if (std::max(std::abs(u), v) > 1e150) {
        return 0;  // The density decays at least as the inverse cube of the distance.
    }
    constexpr double pi_squared = std::numbers::pi * std::numbers::pi;
    const double e = 1 + u * u;
    const double m = std::hypot(e, 2 * v);
    if (v * v > 4 * m) {
        // Here the closed form suffers cancellation, and its series in (e + 2iv) / v² converges
        // fast.
        const std::complex ratio(e / (v * v), 2 / v);
        std::complex<double> sum;
        for (int k = 28; k >= 1; --k) {
            sum = (sum + 1.0 / (2 * k + 3)) * ratio;
        }
        return sum.imag() / v / v / v / pi_squared;
    }
    // Fourier inversion gives Re[(atan z - z) / Q^(3/2)], where Q = e + 2iv = (p + iq)² and
    // z = √Q / (iv).
    const double p = std::sqrt((m + e) / 2);
    const double q = v / p;
    const double alpha = std::atan2(2 * v * q, v * v - m) / 2;
    const double beta = std::log1p(4 * p * v / ((p - v) * (p - v) + q * q)) / 4;
    const double cosine = (p * p - 3 * q * q) / m * p / m;
    const double sine = (3 * p * p - q * q) / m * q / m;
    return (2 / m + alpha * cosine - beta * sine) / m / pi_squared;
}

}  // namespace l1density
