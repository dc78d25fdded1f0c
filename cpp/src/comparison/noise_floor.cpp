// In this file, x is the smaller sample's count in a bin, and the deviation is the sum of |x - E x|
// over all bins.
#include "comparison/noise_floor.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "l1density/comparison.hpp"
#include "support/compensated_sum.hpp"

namespace l1density::detail {
namespace {

/// The maximum number of probable contingency tables to enumerate. With more, the distribution of
/// the deviation is smooth enough for a series expansion.
constexpr double max_enumerated_tables = 1500;
constexpr std::size_t max_cached_quantiles = std::size_t{1} << 16U;
constexpr double normal_quantile = 1.6448536269514722;
static_assert(noise_floor_alpha == 0.05, "normal_quantile requires this alpha");

/// The range of probable values of x in one bin.
struct CountRange {
    double mean;
    double minimum;
    double maximum;

    CountRange(double pooled, double fraction, double size) : mean(pooled * fraction) {
        const double radius = 3.3 * std::sqrt(mean * (1 - fraction)) + 0.9;
        minimum = std::max(std::ceil(mean - radius), 0.0);
        maximum = std::min({std::floor(mean + radius), pooled, size});
    }

    [[nodiscard]] double size() const { return maximum - minimum + 1; }
};

/// Enumerates the tables. Binomial counts, conditional on their sum, are hypergeometric.
class TableEnumerator {
public:
    /// The largest bin must be last. Its count is determined by the others.
    TableEnumerator(std::span<const double> pooled, double fraction, double size) {
        bins_.reserve(pooled.size());
        for (const double count : pooled) {
            Bin bin{{count, fraction, size}, {1}};
            for (auto k = 1U; k < bin.range.size(); ++k) {
                const double x = bin.range.minimum + k;
                bin.odds.push_back(bin.odds.back() * (count - x + 1) / x * fraction /
                                   (1 - fraction));
            }
            const double largest = std::ranges::max(bin.odds);
            for (double& odds : bin.odds) {
                odds /= largest;
            }
            bins_.push_back(std::move(bin));
        }
        enumerate_tables(0, size, {0, 1});
    }

    double compute_quantile() && {
        // Ties are ordered too, because the order affects the rounding of the sums.
        std::ranges::sort(tables_, [](const Table& a, const Table& b) {
            return a.deviation != b.deviation ? a.deviation > b.deviation : a.odds > b.odds;
        });
        double remaining_tail = 0;
        for (const Table& table : tables_) {
            remaining_tail += noise_floor_alpha * table.odds;
        }
        for (const Table& table : tables_) {
            remaining_tail -= table.odds;
            if (remaining_tail < 0) {
                return table.deviation;
            }
        }
        return 0;
    }

private:
    struct Bin {
        CountRange range;
        std::vector<double> odds;
    };

    struct Table {
        double deviation;
        double odds;
    };

    void enumerate_tables(std::size_t index, double remaining, Table table) {
        const auto& [range, odds] = bins_[index];
        const auto extend_table = [&](double x) {
            return Table{
                table.deviation + std::abs(x - bins_[index].range.mean),
                table.odds *
                    bins_[index].odds[static_cast<std::size_t>(x - bins_[index].range.minimum)]};
        };
        if (index + 1 < bins_.size()) {
            for (auto k = 0U; k < odds.size() && range.minimum + k <= remaining; ++k) {
                enumerate_tables(index + 1, remaining - range.minimum - k,
                                 extend_table(range.minimum + k));
            }
        } else if (remaining >= range.minimum && remaining <= range.maximum) {
            tables_.push_back(extend_table(remaining));
        }
    }

    std::vector<Bin> bins_;
    std::vector<Table> tables_;
};

/// Returns the Cornish-Fisher quantile from the first three cumulants of the deviation.
double approximate_quantile(std::span<const double> pooled, double total, double fraction) {
    constexpr double pi = std::numbers::pi;
    const double half_normal_mean = std::sqrt(2 / pi);
    double mean = 0;
    double variance = 0;
    double third_cumulant = 0;
    // Two bins' squared correlation is the product of their odds, and the covariance of their
    // absolute values is a little over half of that times their means.
    double covariance = 0;
    double preceding_sum = 0;
    for (const double count : pooled) {
        const double bin_variance =
            count * fraction * (1 - fraction) * (total - count) / (total - 1);
        const double deviation = std::sqrt(bin_variance);
        // A count that is nearly always 0 is far from normal.
        const double absolute_mean =
            bin_variance < 0.25 ? 2 * bin_variance / (1 + bin_variance * (1 + bin_variance / 2))
                                : half_normal_mean * deviation;
        const double odds = count / (total - count);
        const double skew = (1 - 2 * fraction) * (1 - 2 * count / total);
        mean += absolute_mean;
        variance += bin_variance - absolute_mean * absolute_mean;
        covariance += 1.03 * absolute_mean * odds * preceding_sum;
        preceding_sum += absolute_mean * odds;
        // The third cumulant of a half-normal, plus a term for the skewness of the count.
        third_cumulant += half_normal_mean * (4 / pi - 1) * bin_variance * deviation +
                          bin_variance * skew * skew * 0.3;
    }
    const double total_deviation = std::sqrt(variance + covariance);
    // Exact for two bins, which are perfectly correlated, and for many, which are independent.
    const double skewness = std::min(third_cumulant * total_deviation / (variance * variance), 1.2);
    return mean + total_deviation * (normal_quantile + skewness * (0.284 - 0.019 * skewness));
}

}  // namespace

std::size_t NoiseFloors::KeyHash::operator()(const std::vector<double>& key) const {
    std::size_t hash = 0;
    for (const double count : key) {
        hash = hash * 1'000'003 + static_cast<std::size_t>(count);
    }
    return hash;
}

double NoiseFloors::compute_floor(std::span<const double> pooled, double size) {
    if (pooled.size() < 2) {
        return 0;
    }
    const double total = sum_values(pooled);
    size = std::min(size, total - size);
    const double fraction = size / total;
    // The margin prevents a distance that equals its floor from exceeding it by rounding error.
    const double scale = (1 / size + 1 / (total - size)) * (1 + 1e-9);

    const auto largest = std::ranges::max_element(pooled);
    double table_count = 1;
    for (auto bin = pooled.begin(); bin != pooled.end() && table_count <= max_enumerated_tables;
         ++bin) {
        table_count *= bin == largest ? 1 : CountRange(*bin, fraction, size).size();
    }
    if (table_count > max_enumerated_tables || CountRange(*largest, fraction, size).size() > 200) {
        return std::min(scale * approximate_quantile(pooled, total, fraction), 2.0);
    }
    if (quantile_cache_.size() >= max_cached_quantiles) {
        quantile_cache_.clear();
    }
    key_.assign(pooled.begin(), pooled.end());
    std::ranges::sort(key_);
    key_.push_back(size);
    auto [entry, is_new] = quantile_cache_.try_emplace(key_);
    if (is_new) {
        entry->second = TableEnumerator(std::span(key_).first(pooled.size()), fraction, size)
                            .compute_quantile();
    }
    return std::min(scale * entry->second, 2.0);
}

}  // namespace l1density::detail
