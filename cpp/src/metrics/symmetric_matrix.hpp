// `cdist` of a list with itself: each pair is computed once, so the matrix is exactly symmetric.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <span>

#include "l1density/density.hpp"
#include "l1density/execution.hpp"
#include "l1density/histogram_nd.hpp"
#include "metrics/distance_matrix.hpp"

namespace l1density::detail {

template <class Real>
bool are_values_equal(const Real* a, const Real* b, std::size_t count) {
    // memcmp is several times faster, but distinguishes -0.0 from 0.0.
    return a == b || count == 0 || std::memcmp(a, b, count * sizeof(Real)) == 0 ||
           std::equal(a, a + count, b);
}

bool are_equal(const Density& f, const Density& g);
bool are_equal(const HistogramND& f, const HistogramND& g);

template <class Item>
bool are_lists_equal(std::span<const Item> a, std::span<const Item> b) {
    return std::ranges::equal(a, b, [](const Item& f, const Item& g) { return are_equal(f, g); });
}

/// Converts the condensed matrix at the start of `square.data` to the full matrix, in place.
void expand_condensed(const DistanceMatrix& square, const Execution& execution);

/// Fills `square` from `fill_condensed(condensed_matrix)`, without allocating memory.
template <class Fill>
void fill_symmetric(const DistanceMatrix& square, const Execution& execution,
                    const Fill& fill_condensed) {
    fill_condensed(DistanceMatrix::make_condensed({square.data, pair_count(square.row_count)},
                                                  square.row_count, square.metric));
    expand_condensed(square, execution);
}

}  // namespace l1density::detail
