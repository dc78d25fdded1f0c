#include "l1density/reduction.hpp"

#include <algorithm>
#include <cmath>

#include "samples/column_summary.hpp"
#include "support/dispatch.hpp"
#include "support/validation.hpp"

namespace l1density {

using namespace detail;

namespace {

constexpr std::size_t max_levels = 6;
constexpr double bins_per_level = 0x1p16;
/// A bin with more than this fraction of the values is divided.
constexpr double max_bin_fraction = 1.0 / 256;
/// A bin with a smaller count cannot contain a feature that a fit could detect.
constexpr double min_divided_count = 16;
/// In standard deviations: a bin whose count is this far from its neighbours' prediction is
/// divided.
constexpr double min_outlier_z_score = 5;
/// This many frequent values indicate rounding. Then all frequent values are resolved.
constexpr std::ptrdiff_t min_frequent_value_count = 64;

using Division = Binning::Division;
using Counter = std::function<std::vector<Bin>(const Binning&)>;

std::vector<Division> index_divisions_by_bin(const Binning& binning, std::size_t bins) {
    std::vector<Division> divisions(bins);
    for (const Division& division : binning.divisions) {
        divisions.at(division.bin) = division;
    }
    return divisions;
}

/// Descends from bin `index` to the leaf that holds `value`, or to a bin that has no entry.
std::size_t find_leaf_index(std::span<const Division> divisions, std::size_t index, double value) {
    while (index < divisions.size() && divisions[index].parts > 0) {
        const Division& division = divisions[index];
        const double part =
            std::min(std::max(0.0, (value - division.low) * division.scale), division.parts - 0.5);
        index = division.first + static_cast<std::uint32_t>(part);
    }
    return index;
}

/// The pass's bins, which `count(bins, values, their top bins)` fills chunk by chunk.
template <class Count>
std::vector<Bin> count_chunks(const Column& column, const Binning& binning,
                              const Execution& execution, const Count& count) {
    // The per-thread bins take under half the memory that the values would as doubles.
    auto parts = scan_column(
        column, column.size() / (8 * binning.size), execution,
        [&] { return std::vector<Bin>(binning.size); },
        [&, find = get_kernels().find_octave_bins](std::vector<Bin>& bins,
                                                   std::span<const double> values, std::size_t) {
            std::array<std::uint64_t, chunk_size + 8> top_indices;
            find(values.data(), values.size(), binning.centre, binning.scale, top_indices.data());
            count(bins.data(), values, top_indices.data());
        });
    for (const std::vector<Bin>& part : std::span(parts).subspan(1)) {
        for (std::size_t k = 0; k < binning.size; ++k) {
            parts.front()[k].merge(part[k]);
        }
    }
    return std::move(parts.front());
}

struct Leaf {
    std::size_t top;  ///< The bin of the top level that it is, or is part of.
    std::size_t index;
    Bin bin;
};

/// The top level's bins, and those into which some were divided.
class Tree {
public:
    Tree(const ColumnSummary& summarize_column, const Counter& count) : count_(count) {
        binning_.centre = summarize_column.median / 2;
        // An irrational unit keeps the values of a lattice off the bins' edges.
        binning_.scale =
            0.9 * std::sqrt(0.5) /
            std::max(summarize_column.maximum / 2 - summarize_column.minimum / 2, 1e-300);
        count_up_to(octave_bin_count + 1);
    }

    /// The bins that hold values and are not divided, in order.
    [[nodiscard]] std::vector<Leaf> list_leaves() const {
        const std::vector<Division> divisions = index_divisions_by_bin(binning_, bins_.size());
        std::vector<Leaf> result;
        for (std::size_t top = 0; top < octave_bin_count; ++top) {
            collect_leaves(divisions, top, top, result);
        }
        return result;
    }

    /// Divides each `selected` leaf into 2 + `rate` * count parts, in one pass.
    void divide_leaves(std::span<const Leaf> selected, double rate) {
        auto next = static_cast<std::uint32_t>(bins_.size());
        for (const auto& [top, index, bin] : selected) {
            const auto parts =
                static_cast<std::uint32_t>(2 + rate * static_cast<double>(bin.count));
            // The margin keeps the maximum inside, and simple fractions off the edges.
            const double scale = std::min(parts * 0.99999123 / bin.width(), 1e305);
            binning_.divisions.push_back({bin.low, scale, static_cast<std::uint32_t>(index),
                                          static_cast<std::uint32_t>(top), next, parts});
            next += parts;
        }
        count_up_to(next);
    }

private:
    void count_up_to(std::size_t end) {
        binning_.first = bins_.size();
        binning_.size = end - bins_.size();
        const std::vector<Bin> new_bins = count_(binning_);
        check_length("the new_bins bins", new_bins.size(), binning_.size, "as in the binning");
        bins_.insert(bins_.end(), new_bins.begin(), new_bins.end());
    }

    void collect_leaves(std::span<const Division> divisions, std::size_t top, std::size_t index,
                        std::vector<Leaf>& result) const {
        const Bin& bin = bins_[index];
        const Division& division = divisions[index];
        if (bin.count > 0 && division.parts == 0) {
            // Adding zero makes one value of 0 and -0, whichever came first.
            result.push_back({top, index, {bin.low + 0.0, bin.high + 0.0, bin.count}});
        }
        for (std::uint32_t part = 0; part < division.parts; ++part) {
            collect_leaves(divisions, top, division.first + part, result);
        }
    }

    const Counter& count_;
    Binning binning_;
    std::vector<Bin> bins_;
};

/// Whether the count between a bin's ends differs from what its neighbours' densities predict.
bool is_outlying_bin(std::span<const Leaf> leaves, std::size_t index) {
    const Bin& bin = leaves[index].bin;
    double expected = 0;
    double variance = 0;
    double sides = 0;
    for (const std::size_t side : {index - 1, index + 1}) {
        if (side < leaves.size()) {
            const Bin& other = leaves[side].bin;
            const auto count = static_cast<double>(other.count);
            const double predicted = count * (bin.width() / (side < index ? bin.low - other.low
                                                                          : other.high - bin.high));
            expected += std::min(predicted, 1e100);
            variance += std::min(predicted * predicted, 1e200) / count;
            sides += 1;
        }
    }
    const auto count = static_cast<double>(bin.count);
    const double excess = sides * (count - 1) - expected;
    return excess * excess >
           min_outlier_z_score * min_outlier_z_score * (variance + sides * sides * count);
}

std::vector<Leaf> find_unresolved_leaves(std::span<const Leaf> leaves, double size) {
    const double min_resolved_count = get_min_resolved_count(size);
    const bool is_rounded = std::ranges::count_if(leaves, [&](const Leaf& leaf) {
                                return leaf.bin.width() == 0 &&
                                       static_cast<double>(leaf.bin.count) >= min_resolved_count;
                            }) >= min_frequent_value_count;
    std::vector<Leaf> result;
    for (std::size_t index = 0; index < leaves.size(); ++index) {
        const auto count = static_cast<double>(leaves[index].bin.count);
        if (leaves[index].bin.width() > 0 && count >= min_divided_count &&
            (is_rounded ? count >= min_resolved_count
                        : count > max_bin_fraction * size || is_outlying_bin(leaves, index))) {
            result.push_back(leaves[index]);
        }
    }
    return result;
}

}  // namespace

double get_min_resolved_count(double size) { return std::max(size / 0x1p15, min_divided_count); }

std::vector<Bin> count_bins(const Column& column, const Binning& binning,
                            const Execution& execution) {
    if (binning.first == 0) {
        check_length("the first pass", binning.size, octave_bin_count + 1, "a bin for each range");
        return count_chunks(
            column, binning, execution,
            [](Bin* bins, std::span<const double> values, const std::uint64_t* top_indices) {
                for (std::size_t k = 0; k < values.size(); ++k) {
                    bins[top_indices[k]].merge({values[k], values[k], 1});
                }
            });
    }
    const std::vector<Division> divisions = index_divisions_by_bin(binning, binning.first);
    std::vector<std::uint8_t> is_divided(octave_bin_count + 1);
    for (const Division& division : binning.divisions) {
        is_divided.at(division.top) |= division.first >= binning.first ? 1U : 0U;
    }
    return count_chunks(
        column, binning, execution,
        [&](Bin* bins, std::span<const double> values, const std::uint64_t* top_indices) {
            // Selecting the rows first avoids a mispredicted branch for each.
            std::array<std::uint32_t, chunk_size> selected_rows;
            std::size_t count = 0;
            for (std::uint32_t k = 0; k < values.size(); ++k) {
                selected_rows[count] = k;
                count += is_divided[top_indices[k]];
            }
            for (const std::uint32_t k : std::span(selected_rows).first(count)) {
                if (const std::size_t index = find_leaf_index(divisions, top_indices[k], values[k]);
                    index >= binning.first) {
                    bins[index - binning.first].merge({values[k], values[k], 1});
                }
            }
        });
}

BinnedSample reduce(const Column& column, const Execution& execution) {
    return reduce(summarize_column(column, execution),
                  [&](const Binning& binning) { return count_bins(column, binning, execution); });
}

BinnedSample reduce(const ColumnSummary& summary, const Counter& count_all) {
    const auto size = static_cast<double>(summary.size);
    Tree tree(summary, count_all);
    std::vector<Leaf> leaves = tree.list_leaves();
    for (std::size_t level = 0; level < max_levels; ++level) {
        const std::vector<Leaf> selected = find_unresolved_leaves(leaves, size);
        if (selected.empty()) {
            break;
        }
        double count = 0;
        for (const Leaf& leaf : selected) {
            count += static_cast<double>(leaf.bin.count);
        }
        tree.divide_leaves(selected, std::min(std::min(bins_per_level, size / 16) / count, 4.0));
        leaves = tree.list_leaves();
    }
    BinnedSample bins;
    for (const Leaf& leaf : leaves) {
        bins.add(leaf.bin.low, leaf.bin.high, static_cast<double>(leaf.bin.count));
        if (leaf.bin.width() > 0) {
            bins.kind = BinnedSample::Kind::adaptive;
        }
    }
    bins.needs_preprocessing = true;
    return bins;
}

}  // namespace l1density
