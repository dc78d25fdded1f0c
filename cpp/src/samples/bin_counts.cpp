// The counts and weight sums of a column's values in the bins between given cuts.
#include <cmath>
#include <functional>

#include "l1density/reduction.hpp"
#include "samples/column_summary.hpp"
#include "support/bucket_index.hpp"
#include "support/validation.hpp"

namespace l1density {

using namespace detail;

namespace {

/// A sum of numbers from 0 to 1, each rounded up to 62 bits, so that their order cannot matter.
class FixedPointSum {
public:
    void add(double term) {
        add_units(static_cast<std::uint64_t>(static_cast<std::int64_t>(term * unit)) + 1);
    }

    void operator+=(const FixedPointSum& other) {
        add_units(other.low_);
        high_ += other.high_;
    }

    [[nodiscard]] double get_value() const {
        return (static_cast<double>(high_) * 0x1p64 + static_cast<double>(low_)) / unit;
    }

private:
    static constexpr double unit = 0x1p62;

    void add_units(std::uint64_t units) {
        low_ += units;
        high_ += low_ < units ? 1 : 0;
    }

    std::uint64_t low_ = 0;
    std::uint64_t high_ = 0;
};

struct WeightTotals {
    FixedPointSum sum;
    FixedPointSum squares;

    void operator+=(const WeightTotals& other) {
        sum += other.sum;
        squares += other.squares;
    }
};

/// Returns one `Total` for each bin, after `add(total, row)` for each finite value in it.
template <class Total, class Add>
std::vector<Total> accumulate_by_bin(const Column& column, std::span<const double> cuts,
                                     const Execution& execution, const Add& add) {
    check_piece_count(cuts.size(), "use fewer bins");
    if (!cuts.empty()) {
        check_sample(cuts);
    }
    const BucketIndex bucket_index(cuts, column.size());
    const std::size_t size = cuts.size() + 1;
    auto parts = scan_column(
        column, column.size() / (8 * size), execution, [&] { return std::vector<Total>(size); },
        [&](std::vector<Total>& totals, std::span<const double> values, std::size_t begin) {
            for_each_batch(values, [&](std::size_t offset, const auto& batch) {
                const auto ranks = bucket_index.find_ranks(batch, std::less_equal{});
                for (std::size_t k = 0; k < batch.size(); ++k) {
                    if (std::isfinite(batch[k])) {
                        add(totals[ranks[k]], begin + offset + k);
                    }
                }
            });
        });
    for (const std::vector<Total>& part : std::span(parts).subspan(1)) {
        for (std::size_t k = 0; k < size; ++k) {
            parts.front()[k] += part[k];
        }
    }
    return std::move(parts.front());
}

}  // namespace

std::vector<double> count_by_bin(const Column& column, std::span<const double> cuts,
                                 const Execution& execution) {
    const auto counts = accumulate_by_bin<std::uint64_t>(
        column, cuts, execution, [](std::uint64_t& count, std::size_t) { ++count; });
    return {counts.begin(), counts.end()};
}

WeightSums sum_weights_by_bin(const Column& column, std::span<const double> weights,
                              std::span<const double> cuts, const Execution& execution) {
    check_length("weights", weights.size(), column.size(), "one for each value");
    check_and_get_mass_scale("weights", weights);
    const double max_weight = compute_extent(weights).maximum;
    WeightSums result;
    for (const WeightTotals& total : accumulate_by_bin<WeightTotals>(
             column, cuts, execution, [&](WeightTotals& totals, std::size_t row) {
                 const double scaled = weights[row] / max_weight;
                 totals.sum.add(scaled);
                 totals.squares.add(scaled * scaled);
             })) {
        result.sums.push_back(total.sum.get_value());
        result.squares.push_back(total.squares.get_value());
    }
    return result;
}

}  // namespace l1density
