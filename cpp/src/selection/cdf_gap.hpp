// The Kolmogorov distance between a density and a sample of exact or interval-valued observations.
#pragma once

#include <algorithm>
#include <cstddef>

namespace l1density::detail {

/// Bisects the observations [begin, end), and returns their largest gap or `gap` if that is larger.
///
/// `sample.compute_end_cdfs(candidate, k)` returns the candidate's cdf at the k-th smallest lower
/// end and at the k-th smallest upper end. `sample.get_max_cdf(k)` and `sample.get_min_cdf(k)`
/// return the fraction of the counts that precede index k in those two orders. On the range, the
/// candidate's cdf is at least `min_cdf` at the upper ends, and at most `max_cdf` at the lower
/// ends. All of these are monotone, so ranges that cannot exceed `gap` are pruned.
template <class Sample, class Candidate>
double search_cdf_gap(const Sample& sample, const Candidate& candidate, std::size_t begin,
                      std::size_t end, double min_cdf, double max_cdf, double gap) {
    if (begin == end ||
        std::max(max_cdf - sample.get_max_cdf(begin), sample.get_min_cdf(end) - min_cdf) <= gap) {
        return gap;
    }
    const std::size_t middle = begin + (end - begin) / 2;
    const auto [low, high] = sample.compute_end_cdfs(candidate, middle);
    gap = std::max({gap, low - sample.get_max_cdf(middle), sample.get_min_cdf(middle + 1) - high});
    gap = search_cdf_gap(sample, candidate, begin, middle, min_cdf, low, gap);
    return search_cdf_gap(sample, candidate, middle + 1, end, high, max_cdf, gap);
}

}  // namespace l1density::detail
