// The candidate set of probability rows.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "l1density/distance.hpp"
#include "selection/candidate_set.hpp"
#include "support/compensated_sum.hpp"
#include "support/dispatch.hpp"
#include "support/search.hpp"
#include "support/validation.hpp"

namespace l1density::detail {
namespace {

template <class Real>
class CellMeasure final : public EmpiricalMeasure {
public:
    CellMeasure(const SortedSample& sample, const Rows<Real>& rows) : rows_(rows) {
        const auto values = sample.values;
        cells_.reserve(std::min(values.size(), rows.cell_count()));
        counts_.reserve(cells_.capacity());
        for (std::size_t begin = 0, end = 0; begin < values.size(); begin = end) {
            const double cell = values[begin];
            if (!(cell >= 0 && cell < static_cast<double>(rows.cell_count())) ||
                cell != static_cast<double>(static_cast<std::size_t>(cell))) {
                throw_invalid_argument("with rows, the sample must hold cell indices from 0 to ",
                                       rows.cell_count() - 1, ", but it holds ", cell);
            }
            end = gallop_to(values, begin + 1, std::nextafter(cell, cell + 1));
            auto count = static_cast<double>(end - begin);
            if (!sample.counts.empty()) {
                count = std::accumulate(&sample.counts[begin], &sample.counts[end - 1] + 1, 0.0);
            }
            cells_.push_back(static_cast<std::size_t>(cell));
            counts_.push_back(count);
            total_count_ += count;
        }
        // Contiguous loads are several times as fast as gathers.
        if (3 * cells_.size() > rows.cell_count()) {
            dense_counts_.resize(rows.cell_count());
            for (std::size_t k = 0; k < cells_.size(); ++k) {
                dense_counts_[cells_[k]] = counts_[k];
            }
        }
    }

    [[nodiscard]] double get_sample_size() const override { return total_count_; }

    [[nodiscard]] ScheffeTest evaluate(const TestFunction& test) const override {
        const auto& counts = dense_counts_.empty() ? counts_ : dense_counts_;
        const double sum =
            kernel_(rows_.row(test.first), rows_.row(test.second),
                    dense_counts_.empty() ? cells_.data() : nullptr, counts.data(), counts.size());
        return {test.first_integral, test.second_integral, sum / total_count_};
    }

    [[nodiscard]] double compute_cdf_gap(std::size_t candidate, double min_gap) const override {
        const Real* const row = rows_.row(candidate);
        double gap = min_gap;
        double candidate_cdf = 0;
        double empirical_cdf = 0;
        std::size_t next_cell = 0;
        for (std::size_t k = 0; k < cells_.size(); ++k) {
            candidate_cdf = std::accumulate(row + next_cell, row + cells_[k], candidate_cdf);
            gap = std::max(gap, candidate_cdf - empirical_cdf);
            candidate_cdf += row[cells_[k]];
            empirical_cdf += counts_[k] / total_count_;
            gap = std::max(gap, empirical_cdf - candidate_cdf);
            next_cell = cells_[k] + 1;
        }
        return gap;
    }

private:
    const Rows<Real>& rows_;
    decltype(RowKernels<Real>::signed_counts) kernel_ = get_row_kernels<Real>().signed_counts;
    std::vector<std::size_t> cells_;
    std::vector<double> counts_;
    std::vector<double> dense_counts_;
    double total_count_ = 0;
};

template <class Real>
class RowSet final : public CandidateSet {
public:
    explicit RowSet(Rows<Real> rows) : rows_(std::move(rows)) {}

    [[nodiscard]] std::size_t size() const override { return rows_.size(); }

    [[nodiscard]] double estimate_test_nanoseconds() const override {
        return 40 + 0.5 * static_cast<double>(rows_.cell_count());
    }

    [[nodiscard]] std::vector<double> compute_distances(const Execution& execution) const override {
        std::vector<double> out(pair_count(size()));
        pdist(rows_, out, Metric::l1, execution);
        return out;
    }

    [[nodiscard]] TestFunction make_test_function(std::size_t first, std::size_t second,
                                                  const Execution& /*execution*/) const override {
        const SignedSums sums = compute_signed_sums(first, second, first, second);
        return {first, second, sums.first, sums.second};
    }

    void compute_integrals(const TestFunction& test, std::span<double> out) const override {
        for (std::size_t a = 0; a < size(); a += 2) {
            const std::size_t b = std::min(a + 1, size() - 1);
            const SignedSums sums = compute_signed_sums(test.first, test.second, a, b);
            out[a] = sums.first;
            out[b] = sums.second;
        }
    }

    [[nodiscard]] std::unique_ptr<EmpiricalMeasure> make_measure(
        const SortedSample& sample) const override {
        return std::make_unique<CellMeasure<Real>>(sample, rows_);
    }

private:
    /// Returns the integrals of sign(row f - row g) against rows a and b.
    [[nodiscard]] SignedSums compute_signed_sums(std::size_t f, std::size_t g, std::size_t a,
                                                 std::size_t b) const {
        constexpr std::size_t block_size = 2048;  // Limits the accumulation of rounding errors.
        const auto kernel = get_row_kernels<Real>().signed_rows;
        CompensatedSum first;
        CompensatedSum second;
        for (std::size_t cell = 0; cell < rows_.cell_count(); cell += block_size) {
            const SignedSums sums =
                kernel(rows_.row(f) + cell, rows_.row(g) + cell, rows_.row(a) + cell,
                       rows_.row(b) + cell, std::min(block_size, rows_.cell_count() - cell));
            first.add(sums.first);
            second.add(sums.second);
        }
        return {first.value(), second.value()};
    }

    Rows<Real> rows_;
};

}  // namespace

template <class Real>
std::shared_ptr<CandidateSet> make_row_set(Rows<Real> rows) {
    return std::make_shared<RowSet<Real>>(std::move(rows));
}

template std::shared_ptr<CandidateSet> make_row_set(Rows<float>);
template std::shared_ptr<CandidateSet> make_row_set(Rows<double>);

}  // namespace l1density::detail
