#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "estimation/cluster.hpp"
#include "support/resolution.hpp"

namespace l1density::detail {

/// The bins of a cluster with their cumulative counts, for placing grid edges between bins.
class ClusterBins {
public:
    explicit ClusterBins(const Cluster& cluster)
        : cluster_(cluster), cumulative_counts_(size() + 1) {
        std::partial_sum(cluster.counts.begin(), cluster.counts.end(),
                         cumulative_counts_.begin() + 1);
    }

    [[nodiscard]] std::size_t size() const { return cluster_.counts.size(); }
    [[nodiscard]] double get_total_count() const { return cumulative_counts_.back(); }
    [[nodiscard]] double get_lower(std::size_t bin) const { return cluster_.lows[bin]; }
    [[nodiscard]] double get_upper(std::size_t bin) const { return cluster_.highs[bin]; }
    [[nodiscard]] double get_count_before(std::size_t bin) const { return cumulative_counts_[bin]; }

    /// Returns the number of bins whose centres are below `x`.
    [[nodiscard]] std::size_t count_bins_below(double x) const {
        const auto next = static_cast<std::size_t>(std::ranges::lower_bound(cluster_.highs, x) -
                                                   cluster_.highs.begin());
        return next < size() && x - get_lower(next) > 1.000001 * (get_upper(next) - x) ? next + 1
                                                                                       : next;
    }

    [[nodiscard]] double get_count_below(double x) const {
        return cumulative_counts_[count_bins_below(x)];
    }

    /// Returns the valid edge that has approximately `count` observations below it.
    [[nodiscard]] double find_quantile_cut(double count) const {
        const auto index = std::ranges::lower_bound(cumulative_counts_, count * (1 - 1e-9)) -
                           cumulative_counts_.begin();
        const auto next = std::clamp<std::size_t>(static_cast<std::size_t>(index), 1, size() - 1);
        return snap_to_valid_edge(std::midpoint(get_upper(next - 1), get_lower(next)));
    }

    /// Returns the position nearest to `x` that splits neither a bin nor a rounding cell.
    [[nodiscard]] double snap_to_valid_edge(double x) const {
        const std::size_t next = count_bins_below(x);
        if (const double step = cluster_.step; step > 0) {
            // An origin at a nearby bin preserves precision, and reproduces that bin's edge
            // exactly.
            const double origin = next > 0 ? get_upper(next - 1) : get_lower(0);
            const double snapped = origin + std::floor((x - origin) / step + 0.499) * step;
            if (next < size() && next > 0 && snapped > get_lower(next) - step / 2) {
                return get_lower(next);
            }
            return next > 0 ? std::max(snapped, origin) : std::min(snapped, origin);
        }
        const bool is_inside =
            (next > 0 && x <= get_upper(next - 1)) || (next < size() && x > get_lower(next));
        if (!is_inside || next == 0 || next == size()) {
            return is_inside ? (next == 0 ? get_lower(0) : get_upper(size() - 1)) : x;
        }
        return std::midpoint(get_upper(next - 1), get_lower(next));
    }

    /// Returns the mean spacing of the outermost observations at the low or high end.
    [[nodiscard]] double estimate_end_spacing(bool is_low) const {
        constexpr double min_count = 4;
        double count = 0;
        double span = 0;
        for (std::size_t k = 0; k < size() && (count < min_count || span == 0); ++k) {
            const std::size_t bin = is_low ? k : size() - 1 - k;
            count += cluster_.counts[bin];
            span = is_low ? get_upper(bin) - get_lower(0) : get_upper(size() - 1) - get_lower(bin);
        }
        return span / std::max(count - 1, 1.0);
    }

private:
    const Cluster& cluster_;
    std::vector<double> cumulative_counts_;
};

/// Returns whether [left, right] is wide enough to be a cell in double precision.
inline bool is_resolvable(double left, double right) {
    return right - left > std::max(get_resolvable_length(left, right), min_width);
}

}  // namespace l1density::detail
