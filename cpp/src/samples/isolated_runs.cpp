#include "samples/isolated_runs.hpp"

#include <algorithm>
#include <cmath>

#include "support/resolution.hpp"

namespace l1density::detail {
namespace {

/// Pairs of close values are too frequent in continuous samples to indicate clusters.
constexpr std::size_t min_run_size = 3;
/// Only a gap that exceeds the extent of the `min_run_size` bins on one side by this factor can
/// delimit a run. This skips 7 of 8 gaps of a continuous sample, which saves most of the time.
constexpr double min_gap_to_local_extent = 3;
/// A window of consecutive runs is significant if at most a fifth of the intervals between them
/// contain more bins than an adjacent run. For a continuous sample, the probability of that is
/// about 1e-8 at `max_window_size`. A small sample has few windows, so they can be shorter.
constexpr std::size_t min_window_size = 4;
constexpr std::size_t max_window_size = 12;
constexpr std::size_t bins_per_window_run = 5;

/// Returns the runs that belong to at least one significant window of `window_size` runs.
std::vector<BinRange> filter_significant_runs(std::span<const BinRange> runs,
                                              std::size_t window_size) {
    const std::size_t max_interruptions = (window_size - 1) / 5;
    std::vector<BinRange> significant_runs;
    std::size_t copied_end = 0;
    for (std::size_t begin = 0; begin + window_size <= runs.size(); ++begin) {
        const std::size_t end = begin + window_size;
        std::size_t interruption_count = 0;
        for (std::size_t k = begin + 1; k < end; ++k) {
            const std::size_t bins_between = runs[k].begin - runs[k - 1].end;
            interruption_count +=
                bins_between > std::min(runs[k - 1].size(), runs[k].size()) ? 1 : 0;
        }
        if (interruption_count <= max_interruptions) {
            for (std::size_t k = std::max(begin, copied_end); k < end; ++k) {
                significant_runs.push_back(runs[k]);
            }
            copied_end = end;
        }
    }
    return significant_runs;
}

std::size_t get_window_size(std::size_t bin_count) {
    return std::clamp(bin_count / bins_per_window_run, min_window_size, max_window_size);
}

/// A node of the single-linkage dendrogram.
struct Node {
    std::size_t begin;
    std::size_t distinct_begin;  ///< The number of distinct bins before `begin`.
    std::size_t first_run;       ///< The index of the first run selected within this node.
    double score;                ///< The sum of -ln(p-value) over those runs.
    double right_gap;
};

}  // namespace

// Isolated runs are nodes of the dendrogram, which one pass with a stack builds bottom-up. Nodes
// are nested, so a dynamic program selects the disjoint ones with the maximum total score. In a
// Poisson process, both gaps around k points exceed r times their extent with probability
// (1 + 2 r)^-(k - 1).
std::vector<BinRange> find_isolated_runs(std::span<const double> lows,
                                         std::span<const double> highs) {
    const std::size_t size = lows.size();
    const std::size_t window_size = get_window_size(size);
    std::vector<BinRange> runs;
    std::vector<Node> stack;
    // Replaces the runs within `node` by the node itself, if it is isolated and has a higher score.
    const auto select_run = [&](Node& node, std::size_t end, std::size_t distinct_count) {
        const double gap =
            std::min(stack.empty() ? HUGE_VAL : stack.back().right_gap, node.right_gap);
        const double extent = highs[end - 1] - lows[node.begin];
        const double spacing_count = static_cast<double>(distinct_count) - 1;
        const bool is_isolated = distinct_count >= min_run_size && gap < HUGE_VAL &&
                                 gap > get_min_gap_ratio(distinct_count) * extent &&
                                 extent > get_resolvable_length(lows[node.begin], highs[end - 1]);
        if (!is_isolated) {
            return;
        }
        // A group of many clusters must not replace them, however distant its neighbours are.
        const double score = spacing_count * std::log1p(2 * gap / extent);
        if (score > node.score &&
            filter_significant_runs(std::span(runs).subspan(node.first_run), window_size).empty()) {
            runs.resize(node.first_run);
            runs.push_back({node.begin, end});
            node.score = score;
        }
    };
    Node node{0, 0, 0, 0, 0};
    for (std::size_t end = 1, distinct_end = 1; end <= size; ++end) {
        distinct_end += end > 1 && highs[end - 1] != highs[end - 2] ? 1 : 0;
        node.right_gap = end < size ? lows[end] - highs[end - 1] : HUGE_VAL;
        if (end < size) {
            const double left_extent = highs[end - 1] - lows[end - std::min(end, min_run_size)];
            const double right_extent = highs[std::min(end + min_run_size, size) - 1] - lows[end];
            if (node.right_gap <= min_gap_to_local_extent * std::min(left_extent, right_extent)) {
                continue;
            }
        }
        select_run(node, end, distinct_end - node.distinct_begin);
        while (!stack.empty() && stack.back().right_gap <= node.right_gap) {
            const Node left = stack.back();
            stack.pop_back();
            node = {left.begin, left.distinct_begin, left.first_run, left.score + node.score,
                    node.right_gap};
            select_run(node, end, distinct_end - node.distinct_begin);
        }
        stack.push_back(node);
        node = {end, distinct_end, runs.size(), 0, 0};
    }
    return runs;
}

std::vector<BinRange> find_cluster_runs(std::span<const double> lows,
                                        std::span<const double> highs) {
    return filter_significant_runs(find_isolated_runs(lows, highs), get_window_size(lows.size()));
}

}  // namespace l1density::detail
