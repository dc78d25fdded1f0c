#include "estimation/grid.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "estimation/adaptive_cuts.hpp"
#include "estimation/cluster_bins.hpp"

namespace l1density::detail {
namespace {

constexpr double max_quantile_cells = 512;
/// A cell is subdivided if its width exceeds that of a neighbour by this factor.
constexpr double max_growth = 2.2;
/// Subdivisions double in width, or grow faster if their total number would exceed this.
constexpr double max_graded_cells = 2048;
/// The approximate maximum number of outer cells within one extent of each end.
constexpr double max_near_outer_cells = 24;
/// The length of the outer cells at an end, in units of twice its distance from the median.
constexpr double outer_extent_ratio = 10;

/// Returns the union of `edges` and `cuts`, without the cuts that would create an unresolvable
/// cell.
std::vector<double> merge_cuts(const ClusterBins& bins, std::span<const double> edges,
                               std::vector<double> cuts) {
    cuts.insert(cuts.end(), edges.begin(), edges.end());
    std::ranges::sort(cuts);
    std::vector<double> merged_edges = {edges.front()};
    for (const double cut : cuts) {
        // Two computations of one cut can differ by rounding error, which would create an empty
        // cell.
        const bool is_duplicate =
            merged_edges.size() > 1 &&
            cut - merged_edges.back() <
                1e-5 * (merged_edges.back() - merged_edges[merged_edges.size() - 2]) &&
            bins.count_bins_below(cut) == bins.count_bins_below(merged_edges.back());
        if (!is_duplicate && is_resolvable(merged_edges.back(), cut) &&
            is_resolvable(cut, edges.back())) {
            merged_edges.push_back(cut);
        }
    }
    merged_edges.push_back(edges.back());
    return merged_edges;
}

/// Returns the edges of equal-count cells, which shrink to single observations towards the ends.
std::vector<double> make_quantile_edges(const ClusterBins& bins, Bounds ends) {
    const double total = bins.get_total_count();
    const double cell_count = std::min(5 * std::pow(total, 0.4), max_quantile_cells);
    const double count_per_cell = std::max(total / cell_count, 1.0);
    std::vector<double> cuts;
    for (double count = 1; bins.size() > 1 && count <= total / 2;) {
        const double next = count + std::clamp(0.4 * count, 1.0, count_per_cell);
        if (next - count > total - 2 * count) {
            cuts.push_back(bins.find_quantile_cut(total / 2));
            break;
        }
        cuts.push_back(bins.find_quantile_cut(count));
        cuts.push_back(bins.find_quantile_cut(total - count));
        count = next;
    }
    return merge_cuts(bins, std::array{ends.low, ends.high}, std::move(cuts));
}

/// Returns cuts that subdivide wide cells geometrically, so that a fit can decay across a gap or
/// away from a pole.
std::vector<double> make_grading_cuts(const ClusterBins& bins, const std::vector<double>& edges) {
    double doublings = 0;
    for (std::size_t edge = 1; edge + 1 < edges.size(); ++edge) {
        doublings += std::abs(std::log2(edges[edge + 1] - edges[edge]) -
                              std::log2(edges[edge] - edges[edge - 1]));
    }
    const double growth = std::exp2(std::max(doublings / max_graded_cells, 1.0));
    std::vector<double> cuts;
    const auto subdivide = [&](double from, double direction, double width, double neighbor_width) {
        double offset = std::min(growth * neighbor_width, width / 2);
        while (width > max_growth * neighbor_width * 1.001 && offset < 0.501 * width) {
            cuts.push_back(bins.snap_to_valid_edge(from + direction * offset));
            offset *= growth;
        }
    };
    for (std::size_t edge = 1; edge + 1 < edges.size(); ++edge) {
        const double before = edges[edge] - edges[edge - 1];
        const double after = edges[edge + 1] - edges[edge];
        subdivide(edges[edge], 1, after, before);
        subdivide(edges[edge], -1, before, after);
    }
    return cuts;
}

/// Returns one end of the inner cells: about one spacing beyond the extreme observation, or a
/// nearby bound.
double estimate_support_end(const Cluster& cluster, const ClusterBins& bins, bool is_low) {
    const double direction = is_low ? -1 : 1;
    const double extreme = is_low ? cluster.lows.front() : cluster.highs.back();
    const double bound = is_low ? cluster.bounds.low : cluster.bounds.high;
    double gap = bins.estimate_end_spacing(is_low);
    if (gap == 0) {  // The only scale of a single outlier is its distance from the other clusters.
        const double distance =
            std::min(extreme - cluster.bounds.low, cluster.bounds.high - extreme);
        gap = distance / 2 / std::max(bins.get_total_count(), 1.0);
    }
    gap = std::max({gap, 2 * get_resolvable_length(extreme, extreme), 2 * min_width});
    const double distance = std::abs(bound - extreme);
    const bool is_declared = is_low ? cluster.is_first : cluster.is_last;
    if (distance <= (is_declared ? 4 : 1) * gap) {
        return bound;
    }
    const std::size_t bin = is_low ? 0 : bins.size() - 1;
    const bool is_rounded =
        cluster.step > 0 && is_resolvable(bins.get_lower(bin), bins.get_upper(bin));
    return is_rounded ? extreme : extreme + direction * gap;
}

/// Returns the edges of the outer cells on one side, in order of increasing distance.
std::vector<double> make_outer_edges(const Cluster& cluster, const ClusterBins& bins,
                                     const std::vector<double>& inner_edges, bool is_low) {
    const double direction = is_low ? -1 : 1;
    const double start = is_low ? inner_edges.front() : inner_edges.back();
    const double bound = is_low ? cluster.bounds.low : cluster.bounds.high;
    const double median = bins.size() > 1 ? bins.find_quantile_cut(bins.get_total_count() / 2)
                                          : std::midpoint(inner_edges.front(), inner_edges.back());
    double width = std::abs(start - inner_edges[is_low ? 1 : inner_edges.size() - 2]);
    const double extent = 2 * std::max(std::abs(start - median), width / 2);
    const double bound_distance = std::abs(bound - start);
    const bool is_outermost = is_low ? cluster.is_first : cluster.is_last;
    const double span = std::min(bound_distance, outer_extent_ratio * extent);
    const double growth =
        std::max(1.4, std::exp((std::log(extent) - std::log(width)) / max_near_outer_cells));
    std::vector<double> edges;
    double offset = width;
    while (offset < 0.7 * span) {
        const double edge = bins.snap_to_valid_edge(start + direction * offset);
        const double previous = edges.empty() ? start : edges.back();
        if (is_low ? is_resolvable(edge, previous) : is_resolvable(previous, edge)) {
            edges.push_back(edge);
        }
        width *= offset < 0.47 * extent ? growth : std::max(growth, 2.5);
        offset += width;
    }
    if (bound_distance > 0) {
        const double end = is_outermost && span < bound_distance
                               ? bins.snap_to_valid_edge(start + direction * span)
                               : bound;
        while (!edges.empty() &&
               !(is_low ? is_resolvable(end, edges.back()) : is_resolvable(edges.back(), end))) {
            edges.pop_back();
        }
        edges.push_back(end);
    }
    return edges;
}

}  // namespace

double CellGrid::get_quantile(double level) const {
    double remaining_count = level * total;
    std::size_t cell = first;
    for (; cell + 1 < last && counts[cell] < remaining_count; ++cell) {
        remaining_count -= counts[cell];
    }
    return edges[cell] +
           get_width(cell) * (counts[cell] > remaining_count ? remaining_count / counts[cell] : 1);
}

CellGrid make_grid(const Cluster& cluster) {
    const ClusterBins bins(cluster);
    const Bounds ends = {estimate_support_end(cluster, bins, true),
                         estimate_support_end(cluster, bins, false)};
    std::vector<double> inner_edges = make_quantile_edges(bins, ends);
    inner_edges = merge_cuts(bins, inner_edges, find_adaptive_cuts(bins, inner_edges));
    inner_edges = merge_cuts(bins, inner_edges, make_grading_cuts(bins, inner_edges));

    CellGrid grid;
    grid.edges = make_outer_edges(cluster, bins, inner_edges, true);
    std::ranges::reverse(grid.edges);
    grid.first = grid.edges.size();
    grid.last = grid.first + inner_edges.size() - 1;
    grid.edges.insert(grid.edges.end(), inner_edges.begin(), inner_edges.end());
    for (const double edge : make_outer_edges(cluster, bins, inner_edges, false)) {
        grid.edges.push_back(edge);
    }
    grid.total = bins.get_total_count();
    grid.counts.resize(grid.edges.size() - 1);
    double cumulative_count = 0;
    for (std::size_t cell = grid.first; cell < grid.last; ++cell) {
        const double next =
            cell + 1 < grid.last ? bins.get_count_below(grid.edges[cell + 1]) : grid.total;
        grid.counts[cell] = next - cumulative_count;
        cumulative_count = next;
    }
    return grid;
}

}  // namespace l1density::detail
