// The optimal variable-width histogram, by dynamic programming over the grid's edges.
#include <algorithm>
#include <cmath>

#include "distributions/piecewise.hpp"
#include "estimation/models/model.hpp"

namespace l1density::detail {

std::vector<Fit> fit_histogram(const ScaledGrid& grid) {
    const double search_penalty = std::log(grid.total + 1) / 2 + 3.5;
    const double cut_penalty = std::max(search_penalty, 9.6);

    /// A candidate for the last bin, from cell `begin` to the current edge.
    struct CandidateSegment {
        std::size_t begin;
        double prefix_score;  // The optimal score of the cells before `begin`.
        double count = 0;
        double width = 0;
        double score = 0;
    };
    std::vector<CandidateSegment> segments;
    std::vector<CandidateSegment> last_bins(grid.size() + 1);
    double best_score = 0;
    for (std::size_t cell = grid.first; cell < grid.last; ++cell) {
        segments.push_back({cell, best_score});
        for (CandidateSegment& segment : segments) {
            segment.count += grid.counts[cell];
            segment.width += grid.widths[cell];
            const double height = segment.count / grid.total / segment.width;
            segment.score =
                segment.prefix_score + segment.count * std::log(std::clamp(height, 1e-305, 1e305));
        }
        last_bins[cell + 1] = std::ranges::max(segments, {}, &CandidateSegment::score);
        best_score = last_bins[cell + 1].score - search_penalty;
        // A segment whose score is lower by more than one penalty cannot become optimal (PELT
        // pruning).
        std::erase_if(segments,
                      [&](const CandidateSegment& segment) { return segment.score < best_score; });
    }

    std::vector<double> masses(grid.size());
    int bin_count = 0;
    for (std::size_t end = grid.last; end > grid.first; end = last_bins[end].begin, ++bin_count) {
        const CandidateSegment& bin = last_bins[end];
        for (std::size_t cell = bin.begin; cell < end; ++cell) {
            masses[cell] = bin.count * (grid.widths[cell] / bin.width);
        }
    }
    return {{bin_count == 1 ? "uniform" : "histogram with " + std::to_string(bin_count) + " bins",
             std::move(masses), cut_penalty * (bin_count - 1), true}};
}

}  // namespace l1density::detail
