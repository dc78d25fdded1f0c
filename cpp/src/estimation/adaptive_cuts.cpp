#include "estimation/adaptive_cuts.hpp"

#include <queue>

namespace l1density::detail {
namespace {

constexpr std::size_t max_cuts = 1024;
/// The minimum log-likelihood gain of a cut over the uniform density.
constexpr double min_gain = 7;
/// The minimum number of observations in a peak.
constexpr double min_peak_count = 10;

struct Partition {
    double gain = 0;
    std::vector<double> edges;  ///< The cuts, preceded and followed by the ends of the window.

    /// Defines a total order, so that ties do not depend on the heap implementation.
    bool operator<(const Partition& other) const {
        return gain != other.gain ? gain < other.gain : edges < other.edges;
    }
};

/// The bins in the interval from `left` to `right`.
class Window {
public:
    Window(const ClusterBins& bins, double left, double right)
        : bins_(bins),
          left_(left),
          right_(right),
          begin_(bins.count_bins_below(left)),
          end_(bins.count_bins_below(right)),
          count_(sum_counts(begin_, end_)) {}

    /// Returns one cut at a change point, or else two cuts around a peak, or else an empty
    /// partition.
    [[nodiscard]] Partition find_partition() const {
        if (count_ < 2 || !is_resolvable(left_, right_)) {
            return {};
        }
        Partition change_point = make_partition({bins_.snap_to_valid_edge(find_max_deviation())});
        if (change_point.gain > min_gain) {
            return change_point;
        }
        Partition peak = make_partition(find_densest_run());
        // The logarithm corrects for multiple testing: the run could start at any observation.
        return peak.gain > min_gain + 2 * std::log(count_) ? std::move(peak) : Partition{};
    }

private:
    [[nodiscard]] double sum_counts(std::size_t begin, std::size_t end) const {
        return bins_.get_count_before(end) - bins_.get_count_before(begin);
    }

    [[nodiscard]] Partition make_partition(std::vector<double> edges) const {
        edges.insert(edges.begin(), left_);
        edges.push_back(right_);
        double gain = 0;
        for (std::size_t k = 1; k < edges.size(); ++k) {
            if (!is_resolvable(edges[k - 1], edges[k])) {
                return {};
            }
            if (const double part_count = sum_counts(bins_.count_bins_below(edges[k - 1]),
                                                     bins_.count_bins_below(edges[k]));
                part_count > 0) {
                gain += part_count * (std::log(part_count / count_) + std::log(right_ - left_) -
                                      std::log(edges[k] - edges[k - 1]));
            }
        }
        return {gain, std::move(edges)};
    }

    /// Returns the position one local spacing above `bin`, but at most halfway to the next bin.
    [[nodiscard]] double get_cut_after(std::size_t bin) const {
        const std::size_t first_bin = bin - std::min<std::size_t>(bin - begin_, 4);
        const double high = bins_.get_upper(bin);
        const double spacing = (high - (first_bin < bin ? bins_.get_lower(first_bin) : left_)) /
                               sum_counts(first_bin, bin + 1);
        return high +
               std::min(spacing, ((bin + 1 < end_ ? bins_.get_lower(bin + 1) : right_) - high) / 2);
    }

    [[nodiscard]] double get_cut_before(std::size_t bin) const {
        const std::size_t last_bin = std::min(bin + 4, end_ - 1);
        const double low = bins_.get_lower(bin);
        const double spacing = ((last_bin > bin ? bins_.get_upper(last_bin) : right_) - low) /
                               sum_counts(bin, last_bin + 1);
        return low -
               std::min(spacing, (low - (bin > begin_ ? bins_.get_upper(bin - 1) : left_)) / 2);
    }

    [[nodiscard]] double find_max_deviation() const {
        const double rate = count_ / (right_ - left_);
        double max_deviation = 0;
        std::size_t max_bin = begin_;
        bool is_surplus = false;
        for (std::size_t bin = begin_; bin < end_; ++bin) {
            const double deficit = rate * (bins_.get_lower(bin) - left_) - sum_counts(begin_, bin);
            const double surplus =
                sum_counts(begin_, bin + 1) - rate * (bins_.get_upper(bin) - left_);
            if (std::max(deficit, surplus) > max_deviation * (1 + 1e-6)) {
                max_deviation = std::max(deficit, surplus);
                max_bin = bin;
                is_surplus = surplus > deficit;
            }
        }
        return is_surplus ? get_cut_after(max_bin) : get_cut_before(max_bin);
    }

    [[nodiscard]] std::vector<double> find_densest_run() const {
        double min_spacing = (right_ - left_) / count_;
        std::size_t first = begin_;
        std::size_t last = end_;
        for (std::size_t from = begin_, to = begin_; to < end_; ++to) {
            while (sum_counts(from + 1, to + 1) >= min_peak_count) {
                ++from;
            }
            const double part_count = sum_counts(from, to + 1);
            const double width = bins_.get_upper(to) - bins_.get_lower(from);
            if (part_count >= min_peak_count && width * (1 + 1e-6) < min_spacing * part_count) {
                min_spacing = width / part_count;
                first = from;
                last = to;
            }
        }
        if (last == end_) {
            return {};
        }
        return {bins_.snap_to_valid_edge(get_cut_before(first)),
                bins_.snap_to_valid_edge(get_cut_after(last))};
    }

    const ClusterBins& bins_;
    double left_;
    double right_;
    std::size_t begin_;
    std::size_t end_;
    double count_;
};

}  // namespace

std::vector<double> find_adaptive_cuts(const ClusterBins& bins, std::span<const double> edges) {
    std::priority_queue<Partition> pending;  // By gain, so `max_cuts` drops the smallest gains.
    const auto enqueue_window = [&](double left, double right) {
        if (Partition partition = Window(bins, left, right).find_partition(); partition.gain > 0) {
            pending.push(std::move(partition));
        }
    };
    // Windows of four cells overlap by two, so each position is in the interior of one.
    for (std::size_t start = 0; start + 1 < edges.size(); start += 2) {
        enqueue_window(edges[start], edges[std::min(start + 4, edges.size() - 1)]);
    }
    std::vector<double> cuts;
    while (!pending.empty() && cuts.size() < max_cuts) {
        const std::vector<double> best_edges = pending.top().edges;
        pending.pop();
        cuts.insert(cuts.end(), best_edges.begin() + 1, best_edges.end() - 1);
        for (std::size_t k = 1; k < best_edges.size(); ++k) {
            enqueue_window(best_edges[k - 1], best_edges[k]);
        }
    }
    return cuts;
}

}  // namespace l1density::detail
