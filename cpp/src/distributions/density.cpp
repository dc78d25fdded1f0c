// Validation, normalization, the basic constructors and the moments.
#include "l1density/density.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "distributions/density_tables.hpp"
#include "distributions/piecewise.hpp"
#include "kernels/roots.hpp"
#include "support/compensated_sum.hpp"
#include "support/sort.hpp"
#include "support/validation.hpp"

namespace l1density {

using namespace detail;

namespace {

// A spline that touches zero can become negative by rounding. The negative area of a piece may be
// up to this fraction of the total mass.
constexpr double negative_area_tolerance = 1e-13;

void check_shape(const Pieces& pieces) {
    if (pieces.degree < 0 || pieces.degree > max_degree) {
        throw_invalid_argument("the degree must be 0 to 3, but is ", pieces.degree);
    }
    if (!pieces.breaks.empty()) {
        check_breaks("breaks", pieces.breaks);
    }
    check_length("coefficients", pieces.coefficients.size(), pieces.size() * pieces.term_count(),
                 "degree + 1 for each piece");
    check_finite("coefficients", pieces.coefficients);
}

void check_shape(const Atoms& atoms) {
    check_length("masses", atoms.masses.size(), atoms.size(), "one for each atom");
    check_masses("masses", atoms.masses);
    check_positions("atoms", atoms.values);
    if (atoms.size() > 1) {
        check_breaks("atoms", atoms.values);
    }
}

double find_minimum(const Cubic& p) {
    double min_value = std::min(p.c[0], evaluate_polynomial(p, 1.0));
    for (const double critical_point : find_root_candidates(differentiate(p)).points) {
        min_value = std::min(min_value, evaluate_polynomial(p, critical_point));
    }
    return min_value;
}

/// Returns the total mass of the pieces, and throws if a piece is negative anywhere.
template <int Degree>
double compute_checked_mass(const Pieces& pieces) {
    CompensatedSum mass;
    double max_negative_area = 0;
    std::size_t worst_piece = 0;
    for (std::size_t piece = 0; piece < pieces.size(); ++piece) {
        const auto p = get_piece_polynomial<Degree>(pieces, piece);
        const double average = compute_mean(p);
        mass.add(average * pieces.width(piece));
        if (average < 0 || compute_sign_margin(p) < 0) {
            const double negative_area = -find_minimum(to_cubic(p)) * pieces.width(piece);
            if (negative_area > max_negative_area) {
                max_negative_area = negative_area;
                worst_piece = piece;
            }
        }
    }
    if (max_negative_area > negative_area_tolerance * std::abs(mass.value())) {
        throw_invalid_argument("a density cannot be negative, but piece ", worst_piece, ", from ",
                               pieces.breaks[worst_piece], " to ", pieces.breaks[worst_piece + 1],
                               ", has the minimum ",
                               find_minimum(get_piece_polynomial(pieces, worst_piece)));
    }
    return mass.value();
}

void check_heights(const Pieces& pieces) {
    if (const auto index = find_first_outside(pieces.coefficients, -max_magnitude, max_magnitude)) {
        const std::size_t piece = *index / pieces.term_count();
        throw_invalid_argument("heights must stay below 1e300, but the piece from ",
                               pieces.breaks[piece], " to ", pieces.breaks[piece + 1],
                               " is too narrow for its mass");
    }
}

void normalize(Pieces& pieces, Atoms& atoms) {
    CompensatedSum sum;
    sum.add(dispatch_degree(pieces.degree,
                            [&](auto degree) { return compute_checked_mass<degree>(pieces); }));
    for (const double mass : atoms.masses) {
        sum.add(mass);
    }
    const double total = sum.value();
    if (!(total > 0 && std::isfinite(total))) {
        throw_invalid_argument("the total mass must be positive and finite, but is ",
                               std::isnan(total) ? infinity : total);
    }
    // Normalized input is left unchanged, so that a density rebuilt from its parts is identical.
    if (std::abs(total - 1) > 16 * DBL_EPSILON) {
        for (double& coefficient : pieces.coefficients) {
            coefficient /= total;
        }
        for (double& mass : atoms.masses) {
            mass /= total;
        }
    }
    check_heights(pieces);
    if (total < 1e-9) {  // The total may be a sum of subnormal numbers, which is imprecise.
        normalize(pieces, atoms);
    }
}

void remove_zero_masses(Atoms& atoms) {
    std::size_t kept_count = 0;
    for (std::size_t atom = 0; atom < atoms.size(); ++atom) {
        if (atoms.masses[atom] > 0) {
            atoms.values[kept_count] = atoms.values[atom];
            atoms.masses[kept_count++] = atoms.masses[atom];
        }
    }
    atoms.values.resize(kept_count);
    atoms.masses.resize(kept_count);
}

/// Returns the expectation of (X - center)^Power, for Power 1 or 2.
template <int Power, int Degree>
double compute_moment(const Pieces& pieces, const Atoms& atoms, double center) {
    CompensatedSum sum;
    for (std::size_t piece = 0; piece < pieces.size(); ++piece) {
        const auto p = get_piece_polynomial<Degree>(pieces, piece);
        const double width = pieces.width(piece);
        const auto integrate_power = [&](int power) {
            double integral = 0;
            for (int k = 0; k <= Degree; ++k) {
                integral += p.c[k] * width * (1.0 / (k + power + 1));
            }
            return integral;
        };
        const double offset = pieces.breaks[piece] - center;
        const double first = integrate_power(0) * offset + integrate_power(1) * width;
        sum.add(Power == 1
                    ? first
                    : first * offset +
                          (integrate_power(1) * offset + integrate_power(2) * width) * width);
    }
    for (std::size_t atom = 0; atom < atoms.size(); ++atom) {
        const double offset = atoms.values[atom] - center;
        sum.add(atoms.masses[atom] * offset * (Power == 1 ? 1 : offset));
    }
    return sum.value();
}

template <int Power>
double compute_moment(const Density& density, double center) {
    return dispatch_degree(density.pieces().degree, [&](auto degree) {
        return compute_moment<Power, degree>(density.pieces(), density.atoms(), center);
    });
}

}  // namespace

Density::Density(Pieces pieces, Atoms atoms) {
    check_piece_count(std::max(pieces.size(), atoms.size()), "use fewer pieces or atoms");
    check_shape(pieces);
    check_shape(atoms);
    normalize(pieces, atoms);
    remove_zero_masses(atoms);
    auto tables = std::make_shared<Tables>();
    tables->pieces = std::move(pieces);
    tables->atoms = std::move(atoms);
    build_query_tables(*tables);
    tables_ = std::move(tables);
}

Density Density::from_histogram(std::span<const double> counts, std::span<const double> edges,
                                bool are_heights) {
    check_length("edges", edges.size(), counts.size() + 1, "one more than counts");
    check_piece_count(counts.size(), "use fewer bins");
    const double scale = check_and_get_mass_scale("counts", counts);
    check_breaks("edges", edges);
    Pieces pieces{0, {edges.begin(), edges.end()}, {counts.begin(), counts.end()}};
    for (std::size_t bin = 0; bin < counts.size(); ++bin) {
        const double height = counts[bin] / scale / (are_heights ? 1 : pieces.width(bin));
        // `check_heights` reports an overflow.
        pieces.coefficients[bin] = std::min(height, DBL_MAX);
    }
    return Density(std::move(pieces));
}

Density Density::from_points(std::span<const double> x, std::span<const double> y) {
    check_piece_count(x.size(), "use fewer points");
    check_breaks("x", x);
    check_length("y", y.size(), x.size(), "the same as x");
    const double scale = check_and_get_mass_scale("y", y);
    Pieces pieces{1, {x.begin(), x.end()}, std::vector<double>(2 * (x.size() - 1))};
    for (std::size_t piece = 0; piece < pieces.size(); ++piece) {
        pieces.coefficients[2 * piece] = y[piece] / scale;
        pieces.coefficients[2 * piece + 1] = (y[piece + 1] - y[piece]) / scale;
    }
    return Density(std::move(pieces));
}

Density Density::from_ppoly(Pieces pieces) {
    check_shape(pieces);
    for (std::size_t piece = 0; piece < pieces.size(); ++piece) {
        const Cubic local =
            scale_argument(get_piece_polynomial(pieces, piece), pieces.width(piece));
        std::copy_n(local.c, pieces.term_count(),
                    &pieces.coefficients[piece * pieces.term_count()]);
    }
    return Density(std::move(pieces));
}

Density Density::from_pmf(std::span<const double> values, std::span<const double> probabilities,
                          const Execution& execution) {
    check_length("probabilities", probabilities.size(), values.size(), "the same as values");
    check_piece_count(values.size(), "merge equal values first");
    check_positions("values", values);
    const double scale = check_and_get_mass_scale("probabilities", probabilities);
    Atoms atoms;
    for (const std::uint32_t k : argsort(values, execution)) {
        if (atoms.values.empty() || atoms.values.back() != values[k]) {
            atoms.values.push_back(values[k]);
            atoms.masses.push_back(0);
        }
        atoms.masses.back() += probabilities[k] / scale;
    }
    execution.checkpoint();
    return Density({}, std::move(atoms));
}

const Pieces& Density::pieces() const { return tables_->pieces; }

const Atoms& Density::atoms() const { return tables_->atoms; }

std::pair<double, double> Density::support() const { return tables_->support; }

// Moments are computed about the median, which is within one standard deviation of the mean, so
// that a support far from zero does not lose precision.
double Density::mean() const {
    const double median = ppf(0.5);
    return median + compute_moment<1>(*this, median);
}

double Density::var() const {
    const double median = ppf(0.5);
    const double shift = compute_moment<1>(*this, median);
    const double variance = compute_moment<2>(*this, median) - shift * shift;
    return std::isnan(variance) ? infinity : variance;
}

}  // namespace l1density
