// The candidate set of histograms in several dimensions.
#include <algorithm>
#include <cmath>
#include <mutex>
#include <numeric>
#include <utility>

#include "l1density/detail/test_integrals.hpp"
#include "l1density/distance.hpp"
#include "l1density/histogram_nd.hpp"
#include "selection/candidate_set.hpp"
#include "support/search.hpp"
#include "support/validation.hpp"

namespace l1density::detail {
namespace {

/// The bins of a histogram in row-major order, followed by one empty bin for all other points.
struct FlatHistogram {
    explicit FlatHistogram(const HistogramND& source)
        : histogram(source), masses(source.masses()), heights(source.heights()) {
        masses.push_back(0);
        heights.push_back(0);
    }

    /// Returns the bin index of each point. The last bin of each axis is closed.
    [[nodiscard]] std::vector<std::uint32_t> find_bins(std::span<const double> coordinates) const {
        const std::size_t dimension = histogram.dimension();
        const auto outside_bin = static_cast<std::uint32_t>(masses.size() - 1);
        std::vector<std::uint32_t> bins(coordinates.size() / dimension);
        std::vector<double> column(bins.size());
        for (std::size_t axis = 0; axis < dimension; ++axis) {
            const std::span<const double> edges = histogram.edges()[axis];
            for (std::size_t row = 0; row < bins.size(); ++row) {
                column[row] = coordinates[row * dimension + axis];
            }
            for_each_rank(edges.subspan(1, edges.size() - 2), column, std::less_equal{},
                          [&](std::size_t row, std::size_t rank) {
                              const bool is_inside = bins[row] != outside_bin &&
                                                     column[row] >= edges.front() &&
                                                     column[row] <= edges.back();
                              const std::size_t bin = bins[row] * (edges.size() - 1) + rank;
                              bins[row] = is_inside ? static_cast<std::uint32_t>(bin) : outside_bin;
                          });
        }
        return bins;
    }

    /// Returns the total count of the points in each bin. Empty `counts` mean 1 for each point.
    [[nodiscard]] std::vector<double> count_by_bin(std::span<const std::uint32_t> bins,
                                                   std::span<const double> counts) const {
        std::vector<double> bin_counts(masses.size());
        for (std::size_t row = 0; row < bins.size(); ++row) {
            bin_counts[bins[row]] += counts.empty() ? 1 : counts[row];
        }
        return bin_counts;
    }

    HistogramND histogram;
    std::vector<double> masses;
    std::vector<double> heights;
};

/// A sample of points, for histograms on different grids.
class PointMeasure final : public EmpiricalMeasure {
public:
    PointMeasure(const SortedSample& sample, std::span<const FlatHistogram> histograms)
        : coordinates_(sample.values),
          counts_(sample.counts.begin(), sample.counts.end()),
          histograms_(histograms) {
        counts_.resize(coordinates_.size() / histograms.front().histogram.dimension(), 1);
        total_count_ = std::accumulate(counts_.begin(), counts_.end(), 0.0);
        const std::size_t capacity = max_cache_bytes / (sizeof(std::uint32_t) * counts_.size());
        cache_ = std::vector<CacheEntry>(std::min(capacity, histograms.size()));
    }

    [[nodiscard]] double get_sample_size() const override { return total_count_; }

    [[nodiscard]] ScheffeTest evaluate(const TestFunction& test) const override {
        std::vector<std::uint32_t> first_buffer;
        std::vector<std::uint32_t> second_buffer;
        const auto first_bins = get_bins(test.first, first_buffer);
        const auto second_bins = get_bins(test.second, second_buffer);
        double sum = 0;
        for (std::size_t row = 0; row < counts_.size(); ++row) {
            const double first = histograms_[test.first].heights[first_bins[row]];
            const double second = histograms_[test.second].heights[second_bins[row]];
            sum += counts_[row] *
                   (static_cast<int>(first > second) - static_cast<int>(first < second));
        }
        return {test.first_integral, test.second_integral, sum / total_count_};
    }

    /// Accumulates mass in the order of the candidate's bins.
    [[nodiscard]] double compute_cdf_gap(std::size_t candidate, double min_gap) const override {
        const FlatHistogram& histogram = histograms_[candidate];
        std::vector<std::uint32_t> buffer;
        const auto bin_counts = histogram.count_by_bin(get_bins(candidate, buffer), counts_);
        double gap = min_gap;
        double difference = 0;
        for (std::size_t bin = 0; bin < bin_counts.size(); ++bin) {
            difference += histogram.masses[bin] - bin_counts[bin] / total_count_;
            gap = std::max(gap, std::abs(difference));
        }
        return gap;
    }

private:
    static constexpr std::size_t max_cache_bytes = 256'000'000;

    struct CacheEntry {
        std::once_flag is_filled;
        std::vector<std::uint32_t> bins;
    };

    /// Returns the bin indices of the points: from the cache, or computed into `buffer`.
    std::span<const std::uint32_t> get_bins(std::size_t candidate,
                                            std::vector<std::uint32_t>& buffer) const {
        if (candidate >= cache_.size()) {
            buffer = histograms_[candidate].find_bins(coordinates_);
            return buffer;
        }
        CacheEntry& entry = cache_[candidate];
        std::call_once(entry.is_filled,
                       [&] { entry.bins = histograms_[candidate].find_bins(coordinates_); });
        return entry.bins;
    }

    std::span<const double> coordinates_;
    std::vector<double> counts_;
    std::span<const FlatHistogram> histograms_;
    double total_count_ = 0;
    mutable std::vector<CacheEntry> cache_;
};

/// Histograms on one common grid are delegated to a set of probability rows.
class HistogramSet final : public CandidateSet {
public:
    explicit HistogramSet(std::vector<HistogramND> histograms)
        : histograms_(std::move(histograms)) {
        if (histograms_.empty()) {
            throw_invalid_argument("histograms is empty");
        }
        const HistogramND& first = histograms_.front();
        bool has_common_grid = true;
        for (const HistogramND& histogram : histograms_) {
            if (histogram.dimension() != first.dimension()) {
                throw_invalid_argument("histograms must have one dimension, but have ",
                                       first.dimension(), " and ", histogram.dimension());
            }
            has_common_grid = has_common_grid && histogram.edges() == first.edges();
        }
        flat_histograms_ = std::vector<FlatHistogram>(
            histograms_.begin(), has_common_grid ? histograms_.begin() + 1 : histograms_.end());
        if (has_common_grid) {
            for (const HistogramND& histogram : histograms_) {
                const std::vector<double> masses = histogram.masses();
                row_masses_.insert(row_masses_.end(), masses.begin(), masses.end());
                row_masses_.push_back(0);
            }
            row_set_ =
                make_row_set(Rows<double>(row_masses_, row_masses_.size() / size(), {1, {}}));
        }
    }

    [[nodiscard]] std::size_t size() const override { return histograms_.size(); }

    [[nodiscard]] double estimate_test_nanoseconds() const override {
        const auto bin_count = static_cast<double>(flat_histograms_.front().masses.size());
        const auto dimension = static_cast<int>(histograms_.front().dimension());
        return row_set_ ? row_set_->estimate_test_nanoseconds()
                        : 1e4 + std::ldexp(bin_count, dimension);
    }

    [[nodiscard]] bool takes_points() const override { return true; }
    [[nodiscard]] std::size_t count_cdf_orders() const override { return row_set_ ? 1 : size(); }

    [[nodiscard]] std::vector<double> compute_distances(const Execution& execution) const override {
        if (row_set_) {
            return row_set_->compute_distances(execution);
        }
        std::vector<double> distances(pair_count(size()));
        pdist(histograms_, distances, Metric::l1, execution);
        return distances;
    }

    [[nodiscard]] TestFunction make_test_function(std::size_t first, std::size_t second,
                                                  const Execution& execution) const override {
        if (row_set_) {
            return row_set_->make_test_function(first, second, execution);
        }
        const HistogramND& f = histograms_[first];
        const HistogramND& g = histograms_[second];
        const auto [first_integral, second_integral] =
            compute_test_integrals(f, g, f, g, execution);
        return {first, second, first_integral, second_integral};
    }

    void compute_integrals(const TestFunction& test, std::span<double> out) const override {
        if (row_set_) {
            row_set_->compute_integrals(test, out);
            return;
        }
        // One histogram per call keeps the union grid at three members.
        std::ranges::transform(histograms_, out.begin(), [&](const HistogramND& h) {
            return compute_test_integrals(histograms_[test.first], histograms_[test.second], h, h)
                .first;
        });
    }

    [[nodiscard]] std::size_t check_values(const SortedSample& sample) const override {
        const std::size_t dimension = histograms_.front().dimension();
        if (sample.values.empty() || sample.values.size() % dimension != 0) {
            throw_invalid_argument("the sample must hold ", dimension,
                                   " coordinates for each of at least one point, but holds ",
                                   sample.values.size(), " values");
        }
        check_finite("the sample", sample.values);
        return sample.values.size() / dimension;
    }

    [[nodiscard]] std::unique_ptr<EmpiricalMeasure> make_measure(
        const SortedSample& sample) const override {
        if (!row_set_) {
            return std::make_unique<PointMeasure>(sample, flat_histograms_);
        }
        const FlatHistogram& grid = flat_histograms_.front();
        const auto bin_counts = grid.count_by_bin(grid.find_bins(sample.values), sample.counts);
        std::vector<double> bins(bin_counts.size());
        std::iota(bins.begin(), bins.end(), 0.0);
        return row_set_->make_measure({bins, bin_counts});
    }

private:
    std::vector<HistogramND> histograms_;
    std::vector<FlatHistogram> flat_histograms_;  // Only the first, on a common grid.
    std::vector<double> row_masses_;
    std::shared_ptr<CandidateSet> row_set_;  // Null unless the grid is common.
};

}  // namespace

std::shared_ptr<CandidateSet> make_histogram_set(std::vector<HistogramND> histograms) {
    return std::make_shared<HistogramSet>(std::move(histograms));
}

}  // namespace l1density::detail
