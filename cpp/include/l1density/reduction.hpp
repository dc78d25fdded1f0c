// Large samples as counts of narrow bins, without sorting or copying them.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <span>
#include <vector>

#include "l1density/execution.hpp"
#include "l1density/pieces.hpp"
#include "l1density/sample.hpp"
#include "l1density/tally.hpp"

namespace l1density {

/// Counts the finite values of a column in adaptive bins. Each bin runs from its minimum value to
/// its maximum, and the order of the values does not affect the result.
///
/// One pass finds the median. A second counts bins that are about 1/512 as wide as their distance
/// from it, so long tails need few bins. Further passes divide the bins whose counts are large, or
/// differ significantly from their neighbours'.
BinnedSample reduce(const Column& column, const Execution& execution = {});

/// The number, extremes and median of a column's finite values.
struct ColumnSummary {
    std::size_t size = 0;
    double minimum = 0;
    double median = 0;
    double maximum = 0;
};

ColumnSummary summarize_column(const Column& column, const Execution& execution = {});

/// The extremes and count of the values in one bin. Bins of a column's partitions can be merged.
struct Bin {
    double low = std::numeric_limits<double>::infinity();
    double high = -std::numeric_limits<double>::infinity();
    std::uint64_t count = 0;

    void merge(const Bin& other) {
        low = std::min(low, other.low);
        high = std::max(high, other.high);
        count += other.count;
    }

    [[nodiscard]] double width() const { return high - low; }
};

/// The bins of one pass. It is plain data, which can be sent to another process.
struct Binning {
    /// From `low` on, a bin is cut into equal parts: bins `first` to `first + parts - 1`.
    struct Division {
        double low = 0;
        double scale = 0;
        std::uint32_t bin = 0;
        std::uint32_t top = 0;  ///< The bin of the first pass that it lies in.
        std::uint32_t first = 0;
        std::uint32_t parts = 0;
    };

    double centre = 0;
    double scale = 0;
    std::vector<Division> divisions;
    std::size_t first = 0;  ///< This pass counts `size` bins from here on.
    std::size_t size = 0;
};

/// `binning` must be one that `reduce` made.
std::vector<Bin> count_bins(const Column& column, const Binning& binning,
                            const Execution& execution = {});

/// `reduce` for a partitioned column. `count_all` merges the `count_bins` of all partitions.
/// `summary.median` may be any value near the median.
BinnedSample reduce(const ColumnSummary& summary,
                    const std::function<std::vector<Bin>(const Binning&)>& count_all);

/// Among `size` values, one with the returned count gets a separate bin, if it is an outlier
/// among its neighbours or if many values are as frequent.
double get_min_resolved_count(double size);

/// Counts the finite values below the first cut, from each cut to below the next, and from the
/// last on.
std::vector<double> count_by_bin(const Column& column, std::span<const double> cuts,
                                 const Execution& execution = {});

/// Relative to the maximum weight, to within 2^-62 for each row. A non-empty bin never has 0.
struct WeightSums {
    std::vector<double> sums;
    std::vector<double> squares;
};

/// As `count_by_bin`, with a weight for each value. Their order makes no difference.
WeightSums sum_weights_by_bin(const Column& column, std::span<const double> weights,
                              std::span<const double> cuts, const Execution& execution = {});

struct CellMeans {
    std::vector<double> means;  ///< Increasing.
    std::vector<double> counts;
    std::vector<double> remote_values;  ///< The values beyond the cells, in column order.
};

/// Averages the finite values in each of 2^27 cells around `centre`, with edges at origin + k *
/// width. `excluded` holds values of the column, with their counts, that are left out of the means.
CellMeans compute_cell_means(const Column& column, double origin, double width, double centre,
                             const Atoms& excluded, const Execution& execution = {});

}  // namespace l1density
