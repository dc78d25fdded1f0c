#include "samples/replicates.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <vector>

#include "samples/isolated_runs.hpp"

namespace l1density::detail {
namespace {

/// A larger run has enough values to estimate its own density, and is treated as a cluster.
constexpr std::size_t max_replicate_count = 24;
/// Runs up to this size are replicates even if their sizes vary.
constexpr std::size_t max_variable_count = 5;
/// The minimum numbers of runs, for sizes up to `max_variable_count` and for larger ones.
constexpr double min_small_run_count = 4;
constexpr double min_large_run_count = 12;
/// The minimum fraction of the examined values that lie in runs of replicates.
constexpr double min_run_coverage = 0.1;
/// The negative logarithm of the accepted probability that independent values have so many runs.
constexpr double min_evidence = 16;
/// A large sample is examined in three windows of this many distinct values.
constexpr std::size_t window_size = 384;

struct Run {
    std::size_t row_count;
    std::size_t value_count;
    /// The ratio of the two adjacent gaps, without the length that isolation requires. It is 0 at
    /// the ends of a window.
    double gap_ratio;
    bool is_central;  ///< Whether it is in the central window of a large sample.
};

/// Appends the isolated runs and pairs among the bins in `window`.
void append_runs(const BinnedSample& bins, BinRange window, bool is_central,
                 std::vector<Run>& runs) {
    const auto values = std::span(bins.lows).subspan(window.begin, window.size());
    const auto counts = std::span(bins.counts).subspan(window.begin, window.size());
    const auto append = [&](std::size_t begin, std::size_t end) {
        const double min_gap = get_min_gap_ratio(end - begin) * (values[end - 1] - values[begin]);
        const auto run_counts = counts.subspan(begin, end - begin);
        const double row_count = std::accumulate(run_counts.begin(), run_counts.end(), 0.0);
        const bool is_interior = begin > 0 && end < values.size();
        runs.push_back({static_cast<std::size_t>(std::min(row_count, 1e9)), end - begin,
                        is_interior ? (values[begin] - values[begin - 1] - min_gap) /
                                          (values[end] - values[end - 1] - min_gap)
                                    : 0,
                        is_central});
    };
    const auto is_isolated_pair = [&](std::size_t first) {
        const double min_gap = get_min_gap_ratio(2) * (values[first + 1] - values[first]);
        return (first == 0 || values[first] - values[first - 1] > min_gap) &&
               (first + 2 == values.size() || values[first + 2] - values[first + 1] > min_gap);
    };
    std::size_t index = 0;
    const auto append_pairs = [&](std::size_t end) {
        for (; index + 1 < end; ++index) {
            if (is_isolated_pair(index)) {
                append(index, index + 2);
            }
        }
    };
    for (const BinRange& run : find_isolated_runs(values, values)) {
        std::size_t paired_end = run.begin;
        while (paired_end + 1 < run.end && is_isolated_pair(paired_end)) {
            paired_end += 2;
        }
        if (paired_end < run.end) {
            append_pairs(run.begin);
            append(run.begin, run.end);
            index = run.end;
        }
    }
    append_pairs(values.size());
}

/// The probability that an isolated run of `size` values starts at a value of a Poisson process.
double get_run_probability(std::size_t size) {
    static const auto probabilities = [] {
        std::array<double, max_replicate_count + 1> table{};
        for (std::size_t count = 2; count < table.size(); ++count) {
            table[count] =
                std::pow(1 + 2 * get_min_gap_ratio(count), 1 - static_cast<double>(count));
        }
        return table;
    }();
    return probabilities[std::min(size, max_replicate_count)];
}

/// The typical row count of the `runs` in excess of those that independent values form, or 0. It
/// is the lower quartile, since the runs of close draws merge.
std::size_t find_typical_size(std::span<const Run> runs, double examined_count) {
    std::array<double, max_replicate_count + 2> excesses{};
    for (const Run& run : runs) {
        excesses[std::min(run.row_count, max_replicate_count + 1)] += 1;
    }
    for (std::size_t size = 2; size < excesses.size(); ++size) {
        const double expected = examined_count * get_run_probability(size);
        excesses[size] =
            excesses[size - 1] + std::max(excesses[size] - expected - 2 * std::sqrt(expected), 0.0);
    }
    return static_cast<std::size_t>(std::ranges::lower_bound(excesses, excesses.back() / 4) -
                                    excesses.begin());
}

double find_median(std::vector<double> values) {
    const auto median = values.begin() + std::ssize(values) / 2;
    std::ranges::nth_element(values, median);
    return *median;
}

/// Whether the `runs` cover significantly more than they would among `examined_count` independent
/// values. The evidence is the log-likelihood ratio of the Poisson counts of the runs of each size.
bool are_significant(std::span<const Run> runs, double examined_count) {
    std::array<double, max_replicate_count + 1> counts{};
    double covered_count = 0;
    for (const Run& run : runs) {
        counts[std::min(run.value_count, max_replicate_count)] += 1;
        covered_count += static_cast<double>(run.value_count);
    }
    double evidence = 0;
    for (std::size_t size = 2; size < counts.size(); ++size) {
        const double count = counts[size];
        const double expected = examined_count * get_run_probability(size);
        // A single run of some size can be a narrow mode.
        evidence += count > std::max(expected, 1.0)
                        ? count * std::log(count / expected) - count + expected
                        : 0;
    }
    return covered_count >= min_run_coverage * examined_count &&
           evidence > std::min(min_evidence, examined_count / 2.5);
}

/// Whether the gaps around `runs` vary as those of random positions do. The logarithms of their
/// ratios then have a median absolute deviation of ln 3; on a linear or geometric grid it is 0.
bool have_random_positions(std::span<const Run> runs) {
    std::vector<double> deviations;
    for (const Run& run : runs) {
        if (run.gap_ratio > 0) {
            deviations.push_back(std::log(run.gap_ratio));
        }
    }
    if (deviations.empty()) {
        return false;
    }
    const double median = find_median(deviations);
    for (double& deviation : deviations) {
        deviation = std::abs(deviation - median);
    }
    const auto count = static_cast<double>(deviations.size());
    return find_median(deviations) > 0.5 * count / (count + 10);
}

/// Whether two thirds of the `runs` have about `size` rows, or a multiple from close draws.
bool have_equal_sizes(std::span<const Run> runs, std::size_t size) {
    const std::size_t tolerance = std::max<std::size_t>(size / 8, 1);
    const auto match_count = std::ranges::count_if(runs, [&](const Run& run) {
        return run.row_count % size == 0 ||
               (run.row_count + tolerance >= size && run.row_count <= size + tolerance);
    });
    return 3 * match_count >= 2 * std::ssize(runs);
}

/// Where draws are dense, most runs hold the replicates of several. Returns the largest divisor of
/// `size` that divides the row counts of four fifths of the `runs`, or else `size`.
std::size_t find_common_divisor(std::span<const Run> runs, std::size_t size) {
    // Pairs are frequent within the replicates of one draw.
    const auto larger_count =
        std::ranges::count_if(runs, [](const Run& run) { return run.row_count > 2; });
    for (std::size_t divisor = size; divisor > 2; --divisor) {
        const auto is_multiple = [&](const Run& run) { return run.row_count % divisor == 0; };
        if (size % divisor == 0 &&
            5 * std::ranges::count_if(runs, is_multiple) >= 4 * larger_count) {
            return divisor;
        }
    }
    return size;
}

/// The variance of the lengths of blocks of consecutive values, relative to independent values.
/// Replicates raise it by their count even where they are too dense to form isolated runs.
double estimate_block_dispersion(std::span<const double> values) {
    constexpr std::size_t comparison_count = 256;
    constexpr double chi_square_median = 0.455;
    const auto block_size =
        static_cast<std::size_t>(std::sqrt(static_cast<double>(values.size()) / 2));
    std::vector<double> squares(comparison_count);
    for (std::size_t k = 0; k < comparison_count; ++k) {
        const std::size_t begin = k * (values.size() - 1 - 3 * block_size) / (comparison_count - 1);
        const auto get_log_length = [&](std::size_t block) {
            const std::size_t first = begin + block * block_size;
            return std::log(values[first + block_size] - values[first]);
        };
        squares[k] = std::pow(get_log_length(0) - 2 * get_log_length(1) + get_log_length(2), 2);
    }
    return find_median(squares) / chi_square_median * static_cast<double>(block_size) / 6;
}

}  // namespace

double estimate_replicate_count(const BinnedSample& bins, bool are_ties_independent) {
    const std::size_t value_count = bins.size();
    if (static_cast<double>(value_count) < 2 * min_small_run_count) {
        return 1;
    }
    const bool is_large = value_count > 3 * window_size;
    std::vector<Run> runs;
    if (is_large) {
        const std::size_t last = value_count - window_size;
        for (const std::size_t begin : {std::size_t{0}, last / 2, last}) {
            append_runs(bins, {begin, begin + window_size}, begin == last / 2, runs);
        }
    } else {
        append_runs(bins, {0, value_count}, false, runs);
    }
    const auto examined_count = static_cast<double>(std::min(value_count, 3 * window_size));
    const std::size_t size = find_common_divisor(runs, find_typical_size(runs, examined_count));
    if (size < 2 || size > max_replicate_count) {
        return 1;
    }
    std::erase_if(runs, [&](const Run& run) { return 3 * run.row_count <= 2 * size; });
    for (Run& run : runs) {
        // Rounding can merge two replicates. More ties than that can be a heap.
        run.value_count += are_ties_independent && run.row_count > run.value_count ? 1 : 0;
    }
    const bool is_small = size <= max_variable_count;
    if (static_cast<double>(runs.size()) < (is_small ? min_small_run_count : min_large_run_count) ||
        !are_significant(runs, examined_count) || !have_random_positions(runs) ||
        !(is_small || have_equal_sizes(runs, size))) {
        return 1;
    }
    // Runs in the tails alone do not show that the other values have replicates.
    const auto replicate_count = static_cast<double>(size);
    std::erase_if(runs, [](const Run& run) { return !run.is_central; });
    const bool is_widespread = !is_large || are_significant(runs, window_size) ||
                               estimate_block_dispersion(bins.lows) > std::sqrt(replicate_count);
    return is_widespread ? replicate_count : 1;
}

}  // namespace l1density::detail
