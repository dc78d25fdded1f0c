#include "l1density/confine.hpp"

#include <algorithm>

#include "distributions/piecewise.hpp"
#include "support/validation.hpp"

namespace l1density {

using namespace detail;

namespace {

/// Returns `pieces` restricted to where `mask` is 1.
Pieces apply_mask(const Pieces& pieces, const Pieces& mask) {
    Pieces result{pieces.degree, {}, {}};
    dispatch_degree(pieces.degree, [&](auto degree) {
        for_each_cell<degree>(pieces, mask, {},
                              [&](double left, double right, const auto& p, const auto& factor) {
                                  if (factor.c[0] > 0) {
                                      extend_to(result, left);
                                      append_piece(result, right, p);
                                  }
                              });
    });
    return result;
}

Pieces truncate_pieces(const Pieces& pieces, std::span<const Bounds> intervals) {
    Pieces mask;
    for (const auto [low, high] : intervals) {
        if (pieces.size() > 0) {
            const double left =
                std::max({low, pieces.breaks.front(), mask.size() > 0 ? mask.breaks.back() : low});
            if (const double right = std::min(high, pieces.breaks.back()); left < right) {
                extend_to(mask, left);
                append_piece<0>(mask, right, {{1}});
            }
        }
    }
    return apply_mask(pieces, mask);
}

Pieces reflect_pieces(const Pieces& pieces, double axis) {
    Pieces image{pieces.degree, {}, {}};
    dispatch_degree(pieces.degree, [&](auto degree) {
        for (std::size_t piece = pieces.size(); piece-- > 0;) {
            extend_to(image, axis + (axis - pieces.breaks[piece + 1]));
            if (const double right = axis + (axis - pieces.breaks[piece]);
                right > image.breaks.back()) {
                append_piece(
                    image, right,
                    scale_argument(shift_argument(get_piece_polynomial<degree>(pieces, piece), 1.0),
                                   -1.0));
            }
        }
    });
    return image;
}

/// Returns `pieces` within `bounds`, plus the mirror images of the parts outside them.
Pieces fold_into_bounds(const Pieces& pieces, Bounds bounds) {
    const auto truncate_to_bounds = [&](const Pieces& part) {
        return truncate_pieces(part, {&bounds, 1});
    };
    Pieces sum = truncate_to_bounds(pieces);
    for (const Bounds tail : {Bounds{-infinity, bounds.low}, Bounds{bounds.high, infinity}}) {
        const double axis = tail.low == -infinity ? tail.high : tail.low;
        sum = add_piecewise(
            sum, truncate_to_bounds(reflect_pieces(truncate_pieces(pieces, {&tail, 1}), axis)), {});
    }
    return sum;
}

/// Appends pieces [`begin`, `end`) of `source`, which must not start before `target` ends.
void append_range(Pieces& target, const Pieces& source, std::size_t begin, std::size_t end) {
    if (begin < end) {
        extend_to(target, source.breaks[begin]);
        const auto breaks = std::span(source.breaks).subspan(begin + 1, end - begin);
        const auto coefficients =
            std::span(source.coefficients)
                .subspan(begin * source.term_count(), (end - begin) * source.term_count());
        target.breaks.insert(target.breaks.end(), breaks.begin(), breaks.end());
        target.coefficients.insert(target.coefficients.end(), coefficients.begin(),
                                   coefficients.end());
    }
}

}  // namespace

Density truncate_density(const Density& density, std::span<const Bounds> intervals) {
    return Density(truncate_pieces(density.pieces(), intervals));
}

Density reflect_density(const Density& density, Bounds bounds) {
    if (!(bounds.low < bounds.high)) {
        throw_invalid_argument("bounds must increase, but are ", bounds.low, " and ", bounds.high);
    }
    // The pieces from `first` to before `last` overlap no mirror image, and are only copied.
    const Pieces& pieces = density.pieces();
    const std::vector<double>& breaks = pieces.breaks;
    if (pieces.size() == 0) {
        return Density(pieces);
    }
    const auto first = static_cast<std::size_t>(
        std::ranges::lower_bound(breaks, bounds.low + (bounds.low - breaks.front())) -
        breaks.begin());
    const auto end = static_cast<std::size_t>(
        std::ranges::upper_bound(breaks, bounds.high + (bounds.high - breaks.back())) -
        breaks.begin());
    if (first + 1 >= end) {
        return Density(fold_into_bounds(pieces, bounds));
    }
    const std::size_t last = end - 1;
    const auto fold_range = [&](std::size_t begin, std::size_t stop) {
        Pieces part{pieces.degree, {}, {}};
        append_range(part, pieces, begin, stop);
        return begin < stop ? fold_into_bounds(part, bounds) : part;
    };
    Pieces result = fold_range(0, first);
    append_range(result, pieces, first, last);
    const Pieces tail = fold_range(last, pieces.size());
    append_range(result, tail, 0, tail.size());
    return Density(std::move(result));
}

}  // namespace l1density
