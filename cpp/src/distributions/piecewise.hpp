// Access to pieces as polynomials, and iteration over the common cells of two densities.
#pragma once

#include <algorithm>
#include <cstddef>
#include <limits>
#include <span>
#include <type_traits>

#include "kernels/polynomial.hpp"
#include "l1density/execution.hpp"
#include "l1density/pieces.hpp"

namespace l1density::detail {

inline constexpr double infinity = std::numeric_limits<double>::infinity();

/// Calls `action` with the degree as a compile-time constant.
template <class Action>
decltype(auto) dispatch_degree(int degree, const Action& action) {
    switch (degree) {
        case 0:
            return action(std::integral_constant<int, 0>{});
        case 1:
            return action(std::integral_constant<int, 1>{});
        case 2:
            return action(std::integral_constant<int, 2>{});
        default:
            return action(std::integral_constant<int, 3>{});
    }
}

/// Returns the polynomial of one piece. `Degree` must be at least `pieces.degree`.
template <int Degree = max_degree>
Polynomial<Degree> get_piece_polynomial(const Pieces& pieces, std::size_t piece) {
    if constexpr (Degree == 0) {
        return {{pieces.coefficients[piece]}};
    } else {
        const double* source = pieces.coefficients.data() + piece * pieces.term_count();
        Polynomial<Degree> p;
        for (int k = 0; k <= Degree; ++k) {
            p.c[k] = k <= pieces.degree ? source[k] : 0;
        }
        return p;
    }
}

/// Appends a piece from the last break to `right`.
template <int Degree>
void append_piece(Pieces& pieces, double right, const Polynomial<Degree>& p) {
    pieces.breaks.push_back(right);
    for (const double coefficient : p.c) {
        pieces.coefficients.push_back(coefficient);
    }
}

/// Makes `left` the last break, filling any gap with one zero piece.
inline void extend_to(Pieces& pieces, double left) {
    if (pieces.breaks.empty()) {
        pieces.breaks.push_back(left);
    } else if (pieces.breaks.back() < left) {
        pieces.breaks.push_back(left);
        pieces.coefficients.resize(pieces.coefficients.size() + pieces.term_count());
    }
}

inline double get_next_or_infinity(std::span<const double> values, std::size_t index) {
    return index < values.size() ? values[index] : infinity;
}

/// Returns the polynomial on the cell [left, right], which follows the first
/// `preceding_break_count` breaks.
template <int Degree>
Polynomial<Degree> restrict_to_cell(const Pieces& pieces, std::size_t preceding_break_count,
                                    double left, double right) {
    if (preceding_break_count == 0 || preceding_break_count >= pieces.breaks.size()) {
        return {};
    }
    const std::size_t piece = preceding_break_count - 1;
    const double width = pieces.width(piece);
    return scale_argument(shift_argument(get_piece_polynomial<Degree>(pieces, piece),
                                         (left - pieces.breaks[piece]) / width),
                          (right - left) / width);
}

/// Calls `visit(left, right, f on the cell, g on the cell)` between adjacent breaks of f and g.
template <int Degree, class Visit>
void for_each_cell(const Pieces& f, const Pieces& g, const Execution& execution, Visit visit) {
    constexpr std::size_t cells_per_checkpoint = std::size_t{1} << 16U;
    std::size_t i = 0;
    std::size_t j = 0;
    double left = 0;
    for (std::size_t step = 0; i < f.breaks.size() || j < g.breaks.size(); ++step) {
        const double next_f = get_next_or_infinity(f.breaks, i);
        const double next_g = get_next_or_infinity(g.breaks, j);
        const double right = std::min(next_f, next_g);
        if (step > 0) {
            visit(left, right, restrict_to_cell<Degree>(f, i, left, right),
                  restrict_to_cell<Degree>(g, j, left, right));
        }
        left = right;
        i += static_cast<std::size_t>(next_f <= next_g);
        j += static_cast<std::size_t>(next_g <= next_f);
        if ((step + 1) % cells_per_checkpoint == 0) {
            execution.checkpoint();
        }
    }
}

/// Calls `visit(value, mass in f, mass in g)` for each atom of f or g, in increasing order.
template <class Visit>
void for_each_atom(const Atoms& f, const Atoms& g, Visit visit) {
    for (std::size_t i = 0, j = 0; i < f.size() || j < g.size();) {
        const double next_f = get_next_or_infinity(f.values, i);
        const double next_g = get_next_or_infinity(g.values, j);
        const double f_mass = next_f <= next_g ? f.masses[i++] : 0;
        const double g_mass = next_g <= next_f ? g.masses[j++] : 0;
        visit(std::min(next_f, next_g), f_mass, g_mass);
    }
}

inline Pieces add_piecewise(const Pieces& f, const Pieces& g, const Execution& execution) {
    Pieces sum{std::max(f.degree, g.degree), {}, {}};
    sum.breaks.reserve(f.breaks.size() + g.breaks.size());
    sum.coefficients.reserve(sum.breaks.capacity() * sum.term_count());
    dispatch_degree(sum.degree, [&](auto degree) {
        for_each_cell<degree>(f, g, execution,
                              [&](double left, double right, auto p, const auto& q) {
                                  for (int k = 0; k <= degree; ++k) {
                                      p.c[k] += q.c[k];
                                  }
                                  extend_to(sum, left);
                                  append_piece(sum, right, p);
                              });
    });
    return sum;
}

}  // namespace l1density::detail
