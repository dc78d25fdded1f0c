// Evaluation of a density: pdf, cdf, quantiles and random variates.
#include <algorithm>
#include <array>
#include <cmath>
#include <functional>

#include "distributions/density_tables.hpp"
#include "distributions/piecewise.hpp"
#include "distributions/quantile.hpp"
#include "l1density/density.hpp"
#include "support/bucket_index.hpp"
#include "support/compensated_sum.hpp"
#include "support/parallel.hpp"
#include "support/search.hpp"
#include "support/validation.hpp"

namespace l1density {

using namespace detail;

namespace {

using Tables = Density::Tables;

constexpr double nanoseconds_per_query = 10;

template <int Degree>
class Evaluator {
public:
    Evaluator(const Tables& tables, const BucketIndex& piece_index)
        : tables_(tables), pieces_(tables.pieces), piece_index_(piece_index) {}

    template <std::size_t Size>
    void operator()(Query query, const Batch<Size>& points, double* out) const {
        if (query == Query::ppf) {
            write_quantiles(points, out);
            return;
        }
        const auto break_ranks = piece_index_.find_ranks(points, std::less_equal{});
        if (query == Query::pdf || query == Query::logpdf) {
            for (std::size_t k = 0; k < Size; ++k) {
                const double value = compute_height(points[k], break_ranks[k]);
                out[k] = query == Query::pdf ? value : std::log(value);
            }
            return;
        }
        const auto atom_ranks = find_ranks(tables_.atoms.values, points, std::less_equal{});
        for (std::size_t k = 0; k < Size; ++k) {
            out[k] = query == Query::cdf ? compute_cdf(points[k], break_ranks[k], atom_ranks[k])
                                         : compute_sf(points[k], break_ranks[k], atom_ranks[k]);
        }
    }

private:
    // Below, `break_rank` and `atom_rank` are the numbers of breaks and atoms that are at most x.

    [[nodiscard]] bool is_inside(std::size_t break_rank) const {
        return break_rank > 0 && break_rank < pieces_.breaks.size();
    }

    [[nodiscard]] Polynomial<Degree> get_polynomial(std::size_t piece) const {
        return get_piece_polynomial<Degree>(pieces_, piece);
    }

    [[nodiscard]] double compute_height(double x, std::size_t break_rank) const {
        if (!is_inside(break_rank)) {
            if (break_rank == 0 || x > pieces_.breaks.back()) {
                return 0;
            }
            --break_rank;  // The last piece is closed.
        }
        const std::size_t piece = break_rank - 1;
        const double t = (x - pieces_.breaks[piece]) / pieces_.width(piece);
        return maximum(evaluate_polynomial(get_polynomial(piece), t), 0.0);
    }

    /// Returns the mass of a piece within `length` of its left end, or of its right end if
    /// `from_right`.
    [[nodiscard]] double integrate_from_end(std::size_t piece, bool from_right,
                                            double length) const {
        const auto p = from_right ? scale_argument(shift_argument(get_polynomial(piece), 1.0), -1.0)
                                  : get_polynomial(piece);
        const double width = pieces_.width(piece);
        return maximum(Degree == 0 ? p.c[0] * length : integrate_to(p, length / width) * width,
                       0.0);
    }

    [[nodiscard]] double compute_cdf(double x, std::size_t break_rank,
                                     std::size_t atom_rank) const {
        if (x >= tables_.support.second) {
            return 1;
        }
        const auto& prefix_masses = tables_.piece_mass.before;
        double mass = break_rank == 0 ? 0 : prefix_masses[break_rank - 1];
        if (is_inside(break_rank)) {
            mass += integrate_from_end(break_rank - 1, false, x - pieces_.breaks[break_rank - 1]);
            mass = minimum(mass, prefix_masses[break_rank]);
        }
        return minimum(mass + tables_.atom_mass.before[atom_rank], 1.0);
    }

    [[nodiscard]] double compute_sf(double x, std::size_t break_rank, std::size_t atom_rank) const {
        if (x < tables_.support.first) {
            return 1;
        }
        const auto& suffix_masses = tables_.piece_mass.from;
        double mass = suffix_masses[minimum(break_rank, pieces_.size())];
        if (is_inside(break_rank)) {
            mass += integrate_from_end(break_rank - 1, true, pieces_.breaks[break_rank] - x);
            mass = minimum(mass, suffix_masses[break_rank - 1]);
        }
        return minimum(mass + tables_.atom_mass.from[atom_rank], 1.0);
    }

    /// Returns the positions at which the cumulative mass of the continuous part equals each
    /// `mass`.
    template <std::size_t Size>
    [[nodiscard]] Batch<Size> compute_continuous_quantiles(Batch<Size> mass) const {
        const auto mass_ranks = piece_index_.find_ranks(mass, std::less{});
        std::array<Cubic, Size> polynomials;
        Batch<Size> lengths;  // For Degree > 0: first areas, then fractions of the piece widths.
        for (std::size_t k = 0; k < Size; ++k) {
            const std::size_t piece = mass_ranks[k] - 1;
            const bool has_piece = is_inside(mass_ranks[k]);
            const double remaining_mass =
                has_piece ? mass[k] - tables_.piece_mass.before[piece] : 0.5;
            polynomials[k] = has_piece ? to_cubic(get_polynomial(piece)) : Cubic{{1}};
            lengths[k] = remaining_mass /
                         (Degree == 0 || !has_piece ? polynomials[k].c[0] : pieces_.width(piece));
        }
        if constexpr (Degree == 1) {
            std::ranges::transform(polynomials, lengths, lengths.begin(), invert_integral);
        } else if constexpr (Degree > 1) {
            lengths = invert_integrals(polynomials, lengths);
        }
        for (std::size_t k = 0; k < Size; ++k) {
            const std::size_t piece = mass_ranks[k] - 1;
            if (is_inside(mass_ranks[k])) {
                const double length = Degree == 0 ? lengths[k] : lengths[k] * pieces_.width(piece);
                mass[k] = minimum(pieces_.breaks[piece] + length, pieces_.breaks[piece + 1]);
            } else {
                mass[k] = mass_ranks[k] == 0 ? -infinity : infinity;
            }
        }
        return mass;
    }

    template <std::size_t Size>
    void write_quantiles(const Batch<Size>& p, double* out) const {
        const auto atom_ranks = find_ranks(tables_.cdf_at_atoms, p, std::less{});
        Batch<Size> mass;
        for (std::size_t k = 0; k < Size; ++k) {
            mass[k] = p[k] - tables_.atom_mass.before[atom_ranks[k]];
        }
        const Batch<Size> x = compute_continuous_quantiles(mass);
        const auto [support_low, support_high] = tables_.support;
        const auto& values = tables_.atoms.values;
        for (std::size_t k = 0; k < Size; ++k) {
            // The quantile is the next atom, unless the continuous part reaches p before it.
            const double low = atom_ranks[k] == 0 ? support_low : values[atom_ranks[k] - 1];
            const double high =
                atom_ranks[k] == values.size() ? support_high : values[atom_ranks[k]];
            out[k] = p[k] == 1 ? support_high : minimum(maximum(x[k], low), high);
        }
    }

    const Tables& tables_;
    const Pieces& pieces_;
    const BucketIndex& piece_index_;
};

/// Returns the index that finds the piece of each of `point_count` query points.
BucketIndex make_piece_index(const Tables& tables, Query query, std::size_t point_count) {
    return {query == Query::ppf ? tables.piece_mass.before : tables.pieces.breaks, point_count};
}

/// `points` and `out` may be the same array.
void evaluate_range(const Tables& tables, const BucketIndex& piece_index, Query query,
                    std::span<const double> points, double* out) {
    dispatch_degree(tables.pieces.degree, [&](auto degree) {
        const Evaluator<degree> evaluator(tables, piece_index);
        for_each_batch(points, [&](std::size_t offset, const auto& batch) {
            evaluator(query, batch, out + offset);
        });
    });
}

void check_points(Query query, std::span<const double> points) {
    const bool is_quantile = query == Query::ppf;
    if (const auto index = is_quantile ? find_first_outside(points, 0, 1)
                                       : find_first_outside(points, -infinity, infinity)) {
        throw_invalid_argument(
            is_quantile ? "probabilities must be in [0, 1]" : "points must be numbers",
            ", but the one at index ", *index, " is ", points[*index]);
    }
}

/// Returns output number `index` of SplitMix64 (Steele, Lea and Flood, 2014).
std::uint64_t generate_splitmix64(std::uint64_t state, std::uint64_t index) {
    std::uint64_t bits = state + (index + 1) * 0x9e3779b97f4a7c15U;
    bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31U);
}

RunningMass compute_running_mass(std::span<const double> masses) {
    const std::size_t count = masses.size();
    RunningMass running{std::vector<double>(count + 1), std::vector<double>(count + 1)};
    CompensatedSum forward;
    CompensatedSum backward;
    for (std::size_t k = 0; k < count; ++k) {
        forward.add(masses[k]);
        backward.add(masses[count - 1 - k]);
        running.before[k + 1] = forward.value();
        running.from[count - 1 - k] = backward.value();
    }
    return running;
}

}  // namespace

void detail::build_query_tables(Tables& tables) {
    const Pieces& pieces = tables.pieces;
    const Atoms& atoms = tables.atoms;
    std::vector<double> masses(pieces.size());
    dispatch_degree(pieces.degree, [&](auto degree) {
        for (std::size_t piece = 0; piece < pieces.size(); ++piece) {
            masses[piece] = maximum(
                compute_mean(get_piece_polynomial<degree>(pieces, piece)) * pieces.width(piece),
                0.0);
        }
    });
    tables.piece_mass = compute_running_mass(masses);
    tables.atom_mass = compute_running_mass(atoms.masses);

    auto& [low, high] = tables.support;
    low = atoms.size() == 0 ? infinity : atoms.values.front();
    high = atoms.size() == 0 ? -infinity : atoms.values.back();
    const auto is_positive = [](double mass) { return mass > 0; };
    const auto first = std::ranges::find_if(masses, is_positive);
    if (first != masses.end()) {
        const auto last = std::ranges::find_if(masses.rbegin(), masses.rend(), is_positive);
        low = std::min(low, pieces.breaks.begin()[first - masses.begin()]);
        high = std::max(high, pieces.breaks.begin()[masses.rend() - last]);
    }

    tables.cdf_at_atoms.resize(atoms.size());
    evaluate_range(tables, make_piece_index(tables, Query::cdf, atoms.size()), Query::cdf,
                   atoms.values, tables.cdf_at_atoms.data());
}

void Density::evaluate(Query query, std::span<const double> points, std::span<double> out,
                       const Execution& execution) const {
    check_length("out", out.size(), points.size(), "one for each point");
    check_points(query, points);
    const BucketIndex piece_index = make_piece_index(*tables_, query, points.size());
    parallel_for_ranges(points.size(), nanoseconds_per_query, execution,
                        [&](std::size_t begin, std::size_t end, const Execution&) {
                            evaluate_range(*tables_, piece_index, query,
                                           points.subspan(begin, end - begin), out.data() + begin);
                        });
}

double Density::evaluate(Query query, double point) const {
    check_points(query, {&point, 1});
    evaluate_range(*tables_, make_piece_index(*tables_, query, 1), query, {&point, 1}, &point);
    return point;
}

void Density::rvs(std::span<double> out, std::uint64_t seed, const Execution& execution) const {
    const std::uint64_t state = generate_splitmix64(seed, 0);
    const BucketIndex piece_index = make_piece_index(*tables_, Query::ppf, out.size());
    parallel_for_ranges(
        out.size(), nanoseconds_per_query, execution,
        [&](std::size_t begin, std::size_t end, const Execution&) {
            for (std::size_t k = begin; k < end; ++k) {
                out[k] =
                    (static_cast<double>(generate_splitmix64(state, k) >> 12U) + 0.5) * 0x1p-52;
            }
            evaluate_range(*tables_, piece_index, Query::ppf, out.subspan(begin, end - begin),
                           out.data() + begin);
        });
}

}  // namespace l1density
