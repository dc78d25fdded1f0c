#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "l1density/contest.hpp"
#include "l1density/density.hpp"
#include "l1density/execution.hpp"
#include "l1density/histogram_nd.hpp"
#include "l1density/resolved_sample.hpp"
#include "l1density/rows.hpp"
#include "l1density/sample.hpp"

namespace l1density {

namespace detail {
class CandidateSet;
class TestCache;
}  // namespace detail

/// A set of candidate distributions, independent of any sample. It is immutable, cheap to copy and
/// safe to share between threads.
class Candidates {
public:
    /// A test costs one pass over two densities, and one search of the sample per sign change.
    ///
    /// With a `grid`, tests and distances compare the densities' masses in each of its cells. If
    /// the densities approximate other distributions, `tolerance` bounds the L1 error of that
    /// approximation; slacks and lower bounds account for it.
    explicit Candidates(std::vector<Density> densities, RoundingGrid grid = {},
                        double tolerance = 0);

    /// Probability rows. The values of a sample are cell indices.
    explicit Candidates(Rows<double> rows);
    explicit Candidates(Rows<float> rows);

    /// Histograms of one dimension d, with exact tests. The values of a sample are the coordinates
    /// of its points, d for each point, and the points may be in any order.
    static Candidates from_histograms(std::vector<HistogramND> histograms);

    [[nodiscard]] std::size_t size() const;

    /// Whether the values of a sample are the coordinates of points, rather than sorted.
    [[nodiscard]] bool takes_points() const;

    [[nodiscard]] RoundingGrid get_grid() const;

    /// Returns the same densities with another `grid`, and without a cache.
    [[nodiscard]] Candidates with_grid(const RoundingGrid& grid) const;

    /// Returns the L1 distances between the candidates, in condensed order.
    [[nodiscard]] std::vector<double> distances(const Execution& execution = {}) const;

    /// Returns the selection problem for `sample`, whose values must outlive it unless the
    /// candidates are rows. The values are taken as independent, and as exact points in the cells
    /// of the grid. For values that may be rounded or repeated, use the next two functions.
    [[nodiscard]] std::shared_ptr<Contest> contest(const SortedSample& sample) const;

    /// Validates `sample`, and calls `l1density::resolve_sample` with the support and the grid of
    /// these candidates. For rows and histograms, `options` may only declare copies.
    [[nodiscard]] ResolvedSample resolve_sample(const SortedSample& sample,
                                                const RecordingOptions& options = {}) const;

    /// Returns the selection problem for a result of `resolve_sample`, on the cells of its grid.
    [[nodiscard]] std::shared_ptr<Contest> make_contest(const ResolvedSample& sample) const;

    /// Returns the same candidates with a cache of up to 256 MB of test functions.
    [[nodiscard]] Candidates with_test_cache() const;

private:
    Candidates() = default;

    std::shared_ptr<const detail::CandidateSet> set_;
    std::shared_ptr<detail::TestCache> cache_;
};

}  // namespace l1density
