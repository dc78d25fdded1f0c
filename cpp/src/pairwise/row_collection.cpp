// Collections of probability rows.
#include <algorithm>
#include <cmath>
#include <mutex>
#include <numeric>
#include <optional>
#include <utility>

#include "distances/row_distance.hpp"
#include "metrics/symmetric_matrix.hpp"
#include "pairwise/approximable_collection.hpp"
#include "sketch/sketch_builder.hpp"
#include "support/dispatch.hpp"

namespace l1density::detail {
namespace {

template <class Real>
class RowCollection final : public ApproximableCollection {
public:
    explicit RowCollection(std::vector<Rows<Real>> parts) : parts_(std::move(parts)) {
        for (const Rows<Real>& part : parts_) {
            check_same_cell_count(parts_.front().cell_count(), part.cell_count());
            cell_count_ = part.cell_count();
            rows_.reserve(rows_.size() + part.size());
            for (std::size_t k = 0; k < part.size(); ++k) {
                rows_.push_back(part.row(k));
            }
        }
    }

    [[nodiscard]] std::size_t size() const override { return rows_.size(); }

    [[nodiscard]] double count_pieces(std::size_t /*member*/) const override {
        return static_cast<double>(cell_count_);
    }

    [[nodiscard]] bool are_members_equal(std::size_t first, std::size_t second) const override {
        return are_values_equal(rows_[first], rows_[second], cell_count_);
    }

    void compute_exact(const MemberSubset& rows, const MemberSubset& columns,
                       const DistanceMatrix& matrix, const Execution& execution) const override {
        std::vector<Real> row_storage;
        std::vector<Real> column_storage;
        const Rows<Real> a = gather_rows(rows, row_storage, execution);
        if (matrix.is_condensed) {
            pdist(a, matrix.values(), matrix.metric, execution);
        } else {
            cdist(a, gather_rows(columns, column_storage, execution), matrix.values(),
                  matrix.metric, execution);
        }
    }

    void compute_exact_to(const DistributionCollection& other, const Tile& tile,
                          const DistanceMatrix& matrix, const Execution& execution) const override {
        const auto& columns = check_kind<RowCollection>(other);
        std::vector<Real> row_storage;
        std::vector<Real> column_storage;
        cdist(gather_rows(tile.rows, row_storage, execution),
              columns.gather_rows(tile.columns, column_storage, execution), matrix.values(),
              matrix.metric, execution);
    }

    [[nodiscard]] cuda::OperandPointer make_operand(Range members,
                                                    const Execution& /*execution*/) const override {
        const auto rows = std::span(rows_).subspan(members.begin, members.size());
        return cuda::make_operand(std::vector(rows.begin(), rows.end()), cell_count_);
    }

    [[nodiscard]] CostModel make_cost_model(Indices /*members*/, Metric /*metric*/) const override {
        constexpr double bytes = sizeof(Real);
        return {0.0036 * bytes, 0.1 * bytes, 0.03 * bytes, 2.5, 0.005, 0.2};
    }

    [[nodiscard]] double compute_distance(std::size_t first, std::size_t second, Metric metric,
                                          const Execution& /*execution*/) const override {
        const auto kernel = get_row_kernels<Real>().pair[get_integrand_kernels(metric).direct_term];
        return get_metric_traits(metric).integral_to_distance(
            kernel(rows_[first], rows_[second], cell_count_));
    }

    [[nodiscard]] Projector make_projector(Indices members, std::size_t cell_count,
                                           Metric metric) const override {
        std::vector<std::size_t> edges = choose_bin_edges(members, cell_count);
        const std::size_t bin_count = edges.size() - 1;
        return {
            bin_count, 1,
            [this, metric, edges = std::move(edges)](std::size_t member, std::span<double> row) {
                const bool is_squared = get_metric_traits(metric).is_euclidean();
                double integral = 0;
                for (std::size_t bin = 0; bin < row.size(); ++bin) {
                    const std::span masses(rows_[member] + edges[bin],
                                           rows_[member] + edges[bin + 1]);
                    row[bin] = std::accumulate(masses.begin(), masses.end(), 0.0);
                    const double mean = row[bin] / static_cast<double>(masses.size());
                    for (const double mass : masses) {
                        const double deviation = std::abs(mass - mean);
                        integral += is_squared ? deviation * deviation : deviation;
                    }
                }
                return finish_projection(row, metric, integral, [&](std::size_t bin) {
                    return static_cast<double>(edges[bin + 1] - edges[bin]);
                });
            }};
    }

    [[nodiscard]] Sketch build_sketch(Indices members, const SketchOptions& options,
                                      const Execution& execution) const override {
        std::vector<const Real*> rows(members.size());
        std::ranges::transform(members, rows.begin(), [&](std::uint32_t k) { return rows_[k]; });
        return sketch_rows<Real>(rows, cell_count_, options, execution);
    }

private:
    /// Returns the selected rows: as a view if they are adjacent in memory, and otherwise copied to
    /// `storage`. A whole part is not validated again.
    [[nodiscard]] Rows<Real> gather_rows(const MemberSubset& members, std::vector<Real>& storage,
                                         const Execution& execution) const {
        bool are_adjacent = members.size() > 0;
        for (std::size_t k = 1; are_adjacent && k < members.size(); ++k) {
            are_adjacent = rows_[members[k]] == rows_[members[k - 1]] + cell_count_;
        }
        if (!are_adjacent) {
            for (std::size_t k = 0; k < members.size(); ++k) {
                storage.insert(storage.end(), rows_[members[k]], rows_[members[k]] + cell_count_);
            }
            return {storage, cell_count_, execution};
        }
        for (const Rows<Real>& part : parts_) {
            if (part.size() == members.size() && part.row(0) == rows_[members[0]]) {
                return part;
            }
        }
        return {{rows_[members[0]], members.size() * cell_count_}, cell_count_, execution};
    }

    /// Groups the cells into about `bin_count` bins with equal sums of the square root of a few
    /// members' mass, which leaves a smaller residual than equal masses or equal lengths do.
    [[nodiscard]] std::vector<std::size_t> choose_bin_edges(Indices members,
                                                            std::size_t bin_count) const {
        constexpr std::size_t sample_size = 16;
        std::vector<double> weights(cell_count_);
        for (std::size_t k = 0; k < sample_size; ++k) {
            const Real* const row = rows_[members[k * members.size() / sample_size]];
            std::transform(row, row + cell_count_, weights.begin(), weights.begin(), std::plus{});
        }
        double total_weight = 0;
        for (double& weight : weights) {
            weight = total_weight += std::sqrt(weight + 1 / static_cast<double>(cell_count_));
        }
        std::vector<std::size_t> edges{0};
        const double bin_weight = total_weight / static_cast<double>(bin_count);
        for (std::size_t cell = 1; cell < cell_count_; ++cell) {
            if (std::floor(weights[cell] / bin_weight) !=
                std::floor(weights[cell - 1] / bin_weight)) {
                edges.push_back(cell);
            }
        }
        edges.push_back(cell_count_);
        return edges;
    }

    std::vector<Rows<Real>> parts_;
    std::vector<const Real*> rows_;
    std::size_t cell_count_ = 0;
};

/// Defers the validation of the rows, so that a few-to-many `cdist` can do it in the same pass.
template <class Real>
class RawRowCollection final : public DistributionCollection {
public:
    explicit RawRowCollection(std::vector<RawRows<Real>> parts) : parts_(std::move(parts)) {
        for (const RawRows<Real>& part : parts_) {
            check_same_cell_count(parts_.front().cell_count, part.cell_count);
            if (part.cell_count == 0) {
                validate_rows({});  // Throws the error of `Rows`.
            }
            size_ += count_rows(part);
        }
    }

    [[nodiscard]] std::size_t size() const override { return size_; }

    void compute_exact(const MemberSubset& rows, const MemberSubset& columns,
                       const DistanceMatrix& matrix, const Execution& execution) const override {
        if (execution.device.is_cuda || !is_few_to_many(rows, columns)) {
            validate_rows(execution).compute_exact(rows, columns, matrix, execution);
            return;
        }
        const bool are_few_first = rows.size() <= columns.size();
        const RawRows<Real>& few = are_few_first ? parts_.front() : parts_.back();
        const RawRows<Real>& many = are_few_first ? parts_.back() : parts_.front();
        cdist_few(Rows(few.values, few.cell_count, execution), many.values, are_few_first,
                  matrix.values(), matrix.metric, execution);
    }

    const DistributionCollection& validate_members(Metric /*metric*/,
                                                   const Execution& execution) const override {
        return validate_rows(execution);
    }

    /// With a few rows on one side, no method is faster than one exact pass over the other side.
    [[nodiscard]] const ApproximableCollection* get_approximable(
        const Tile& tile, const Execution& execution) const override {
        return is_few_to_many(tile.rows, tile.columns) ? nullptr : &validate_rows(execution);
    }

private:
    static std::size_t count_rows(const RawRows<Real>& part) {
        return part.values.size() / part.cell_count;
    }

    /// Returns whether `rows` and `columns` are the two parts, and one is too small for tiles.
    [[nodiscard]] bool is_few_to_many(const MemberSubset& rows, const MemberSubset& columns) const {
        return parts_.size() == 2 && std::min(rows.size(), columns.size()) < min_tiled_rows &&
               rows.is_contiguous() && rows[0] == 0 && rows.size() == count_rows(parts_.front()) &&
               columns.is_contiguous() && columns[0] == rows.size() &&
               columns.size() == count_rows(parts_.back());
    }

    /// Validates the rows on the first call, and returns them.
    const RowCollection<Real>& validate_rows(const Execution& execution) const {
        const std::scoped_lock lock(mutex_);
        if (validated_rows_) {
            return *validated_rows_;
        }
        std::vector<Rows<Real>> parts;
        parts.reserve(parts_.size());
        for (const RawRows<Real>& part : parts_) {
            parts.emplace_back(part.values, part.cell_count, execution);
        }
        return validated_rows_.emplace(std::move(parts));
    }

    std::vector<RawRows<Real>> parts_;
    std::size_t size_ = 0;
    mutable std::mutex mutex_;
    mutable std::optional<RowCollection<Real>> validated_rows_;
};

}  // namespace

template <class Real>
std::shared_ptr<DistributionCollection> make_collection(std::vector<Rows<Real>> parts) {
    return std::make_shared<RowCollection<Real>>(std::move(parts));
}

template <class Real>
std::shared_ptr<DistributionCollection> make_collection(std::vector<RawRows<Real>> parts) {
    return std::make_shared<RawRowCollection<Real>>(std::move(parts));
}

template std::shared_ptr<DistributionCollection> make_collection(std::vector<Rows<float>>);
template std::shared_ptr<DistributionCollection> make_collection(std::vector<Rows<double>>);
template std::shared_ptr<DistributionCollection> make_collection(std::vector<RawRows<float>>);
template std::shared_ptr<DistributionCollection> make_collection(std::vector<RawRows<double>>);

}  // namespace l1density::detail
