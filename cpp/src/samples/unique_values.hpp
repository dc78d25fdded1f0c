// Counting distinct values, with the representations of one value merged.
#pragma once

#include <cstddef>
#include <span>

#include "l1density/sample.hpp"

namespace l1density::detail {

/// Merges the bins that hold representations of one value, such as 0.3, 0.1 + 0.2 and 0.3F.
void merge_equivalent_values(BinnedSample& bins);

/// The index of the element of the increasing `values` that is nearest to `target`.
std::size_t find_nearest_index(std::span<const double> values, double target);

/// The index of the bin that holds the observation with that `fraction` of the counts below it.
std::size_t find_quantile_index(std::span<const double> counts, double fraction);

/// Whether bin `index` holds one value in more than one row.
inline bool is_tied(const BinnedSample& bins, std::size_t index) {
    return bins.counts[index] > 1 && bins.lows[index] == bins.highs[index];
}

/// With a smaller fraction of tied rows, rounding is too fine to matter.
inline constexpr double min_tied_fraction = 0.05;

double compute_tied_fraction(const BinnedSample& bins);

/// Keeps the bins for which `is_kept(index)` is true.
template <class Predicate>
void filter_bins(BinnedSample& bins, const Predicate& is_kept) {
    const auto columns = {&bins.lows, &bins.highs, &bins.counts, &bins.weights,
                          &bins.squared_weights};
    std::size_t kept_count = 0;
    for (std::size_t index = 0, size = bins.size(); index < size; ++index) {
        if (is_kept(index)) {
            for (auto* column : columns) {
                if (kept_count < index && !column->empty()) {
                    (*column)[kept_count] = (*column)[index];
                }
            }
            ++kept_count;
        }
    }
    for (auto* column : columns) {
        column->resize(std::min(column->size(), kept_count));
    }
}

}  // namespace l1density::detail
