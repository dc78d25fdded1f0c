#include "l1density/comparison.hpp"

#include <algorithm>
#include <cmath>
#include <list>
#include <mutex>
#include <utility>
#include <vector>

#include "comparison/alignment.hpp"
#include "comparison/group.hpp"
#include "comparison/noise_floor.hpp"
#include "comparison/pooled_binner.hpp"
#include "metrics/distance_matrix.hpp"
#include "samples/detect_resolution.hpp"
#include "support/parallel.hpp"
#include "support/validation.hpp"

namespace l1density {

using namespace detail;

namespace {

/// The bin count is this times the cube root of the pair's effective size. More bins would add more
/// noise than resolution.
constexpr double bin_count_factor = 1.5;

struct PairResult {
    double distance;
    double floor;
};

/// Compares pairs of groups, and reuses its buffers and caches between them.
class PairComparer {
public:
    PairComparer(std::size_t requested_bin_count, bool needs_floors)
        : requested_bin_count_(requested_bin_count), needs_floors_(needs_floors) {}

    PairResult compare_pair(const Group& a, const Group& b) {
        const ValueMatcher matcher = make_matcher(a, b);
        const double a_copies = estimate_pair_copies(a, b, matcher);
        const double b_copies = estimate_pair_copies(b, a, matcher);
        const double bin_count =
            choose_bin_count(a.cdf.get_total() / a_copies, b.cdf.get_total() / b_copies);
        const AlignedPair pair = aligner_.align_pair(a, b, matcher, bin_count);
        PairResult result = compare_aligned_pair(pair, bin_count, a_copies, b_copies);
        if (!needs_floors_ || !pair.depends_on_directions || result.distance <= result.floor) {
            return result;
        }
        // The values do not show their direction of rounding, so a pair differs only if it does
        // under every direction. Its excess over the floor is the smallest among them.
        for (const RoundingDirection a_direction : list_directions(a, bin_count)) {
            for (const RoundingDirection b_direction : list_directions(b, bin_count)) {
                if (a_direction == RoundingDirection::nearest && b_direction == a_direction) {
                    continue;
                }
                const auto [distance, floor] = compare_aligned_pair(
                    aligner_.align_directed_pair(a, a_direction, b, b_direction, matcher),
                    bin_count, a_copies, b_copies);
                result.floor = std::clamp(result.distance + (floor - distance), result.floor, 2.0);
            }
        }
        return result;
    }

private:
    PairResult compare_aligned_pair(const AlignedPair& pair, double bin_count, double a_copies,
                                    double b_copies) {
        count_in_bins(pair, bin_count);
        const double a_total = pair.first->get_total();
        const double b_total = pair.second->get_total();
        double sum = 0;
        for (std::size_t k = 0; k < counts_.pooled.size(); ++k) {
            const double a_count = counts_.first[k];
            sum += std::abs(a_count * b_total - (counts_.pooled[k] - a_count) * a_total);
        }
        const double distance = std::min(sum / (a_total * b_total), 2.0);
        return {distance, needs_floors_ ? compute_floor(pair, a_copies, b_copies) : 0};
    }

    [[nodiscard]] double choose_bin_count(double a_size, double b_size) const {
        const double total = a_size + b_size;
        if (requested_bin_count_ > 0) {
            return std::min(static_cast<double>(requested_bin_count_), total);
        }
        return std::max(std::round(bin_count_factor * std::cbrt(a_size * b_size / total)), 2.0);
    }

    void count_in_bins(const AlignedPair& pair, double bin_count) {
        const SplitCdf& a = *pair.first;
        const SplitCdf& b = *pair.second;
        const double total = a.get_total() + b.get_total();
        plan_ranks(total, std::min(a.get_total(), b.get_total()), bin_count);
        counts_.first.clear();
        counts_.pooled.clear();
        double rank_offset = 0;
        for (const auto part : {&SplitCdf::continuous, &SplitCdf::point_masses}) {
            PooledBinner binner(a.*part, b.*part, pair.matcher, counts_);
            // A few recurring values form a discrete distribution, which needs no binning.
            const double max_discrete_values =
                part == &SplitCdf::point_masses ? 2 * bin_count
                                                : std::min(2 * bin_count, binner.get_total() / 3);
            if (binner.has_at_most(static_cast<std::size_t>(max_discrete_values))) {
                binner.cut_after_each_value();
            } else {
                for (const double rank : ranks_) {
                    if (rank > rank_offset && rank < rank_offset + binner.get_total()) {
                        binner.cut_near_rank(rank - rank_offset, std::max(total / bin_count, 2.0));
                    }
                }
                binner.cut_at_end();
            }
            rank_offset += binner.get_total();
        }
    }

    /// Plans evenly spaced ranks, with cuts where the smaller sample would end if it lay entirely
    /// on one side. Disjoint samples therefore have a distance of 2, whatever their sizes.
    void plan_ranks(double total, double smaller_total, double bin_count) {
        ranks_.clear();
        double start = 0;
        for (const double end : {smaller_total, total - smaller_total, total}) {
            const auto part_count =
                static_cast<std::size_t>(std::lround(bin_count * (end - start) / total));
            for (std::size_t k = 1; k < part_count; ++k) {
                ranks_.push_back(start + (end - start) * static_cast<double>(k) /
                                             static_cast<double>(part_count));
            }
            ranks_.push_back(start = end);
        }
    }

    /// Returns the noise floor of `counts_`, for the effective sizes of the samples.
    double compute_floor(const AlignedPair& pair, double a_copies, double b_copies) {
        const SplitCdf& a = *pair.first;
        const SplitCdf& b = *pair.second;
        if (a.has_integer_counts && b.has_integer_counts && a_copies == 1 && b_copies == 1 &&
            a.interpolation_error + b.interpolation_error == 0) {
            return floors_.compute_floor(counts_.pooled, a.get_total());
        }
        effective_counts_.clear();
        double sum = 0;
        double rounded_sum = 0;
        for (std::size_t k = 0; k < counts_.pooled.size(); ++k) {
            sum += counts_.first[k] / a_copies + (counts_.pooled[k] - counts_.first[k]) / b_copies;
            if (const double count = std::round(sum) - rounded_sum; count > 0) {
                effective_counts_.push_back(count);
                rounded_sum += count;
            }
        }
        const double smaller_size = std::min(a.get_total() / a_copies, b.get_total() / b_copies);
        const double size = std::max(std::floor(smaller_size + 1e-6), 1.0);
        // A count in the wrong bin adds to the distance in two bins.
        const double bias =
            2 * (a.interpolation_error / a.get_total() + b.interpolation_error / b.get_total());
        const bool has_lost_bins = effective_counts_.size() < 2 && counts_.pooled.size() >= 2;
        return has_lost_bins ? 2
                             : std::min(floors_.compute_floor(effective_counts_, size) + bias, 2.0);
    }

    std::size_t requested_bin_count_;
    bool needs_floors_;
    PairAligner aligner_;
    std::vector<double> ranks_;
    PairCounts counts_;
    std::vector<double> effective_counts_;
    NoiseFloors floors_;
};

}  // namespace

std::vector<ResolutionSummary> compare(std::span<const SortedSample> samples,
                                       std::span<double> distances, std::span<double> floors,
                                       const ComparisonOptions& options,
                                       const Execution& execution) {
    const std::size_t size = samples.size();
    check_length("distances", distances.size(), size * size, "a square matrix");
    if (!floors.empty()) {
        check_length("floors", floors.size(), size * size, "a square matrix");
    }
    check_resolution_options(options.resolution);
    if (options.cells > max_compared_cells) {
        throw_invalid_argument("cells must be at most ", max_compared_cells, ", but is ",
                               options.cells);
    }
    double value_count = 0;
    for (const SortedSample& sample : samples) {
        value_count += static_cast<double>(sample.values.size());
    }
    std::vector<Group> groups =
        parallel_map(size, 20 * value_count, execution, [&](std::size_t k, const Execution&) {
            return make_group(samples[k], options.resolution, !floors.empty());
        });

    const auto write_result = [&](std::size_t i, std::size_t j, const PairResult& result) {
        distances[i * size + j] = distances[j * size + i] = result.distance;
        if (!floors.empty()) {
            floors[i * size + j] = floors[j * size + i] = result.floor;
        }
    };
    for (std::size_t k = 0; k < size; ++k) {
        write_result(k, k, {0, 0});
    }
    const DistanceMatrix pairs{nullptr, size, size, true, Metric::l1};
    const std::size_t side = std::clamp<std::size_t>(size / 8, 8, 256);
    const std::vector<Tile> tiles = pairs.make_tiles(side, side);
    // A tile reuses the caches of a finished tile, which does not change its results.
    std::list<PairComparer> idle_comparers;
    std::mutex mutex;
    parallel_for_with_progress(
        tiles.size(), 1000 * static_cast<double>(pairs.size()), execution,
        [&](std::size_t index, const Execution& inner) {
            std::list<PairComparer> acquired;
            std::unique_lock lock(mutex);
            if (idle_comparers.empty()) {
                idle_comparers.emplace_back(options.cells, !floors.empty());
            }
            acquired.splice(acquired.end(), idle_comparers, idle_comparers.begin());
            lock.unlock();
            PairComparer& comparer = acquired.front();
            pairs.for_each_pair(tiles[index], [&](std::size_t i, std::size_t j) {
                if (j % 16 == 0 || options.cells > 0) {
                    inner.checkpoint();
                }
                write_result(i, j, comparer.compare_pair(groups[i], groups[j]));
            });
            lock.lock();
            idle_comparers.splice(idle_comparers.begin(), acquired);
        });

    std::vector<ResolutionSummary> summaries;
    summaries.reserve(size);
    for (Group& group : groups) {
        summaries.push_back(std::move(group.summary));
    }
    return summaries;
}

}  // namespace l1density
