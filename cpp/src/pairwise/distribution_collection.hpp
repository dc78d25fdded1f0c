// The interface between the distance methods and a list of distributions of any kind. The
// distributions are the collection's members, and are identified by their indices.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "cuda/back_end.hpp"
#include "l1density/approximate.hpp"
#include "metrics/distance_matrix.hpp"

namespace l1density::detail {

using Indices = std::span<const std::uint32_t>;

/// An ordered selection of members: a contiguous range, or a view of a list of indices.
class MemberSubset {
public:
    MemberSubset(Range range) : range_(range) {}

    MemberSubset(Indices indices) : range_{0, indices.size()} {
        const auto is_gap = [](std::uint32_t a, std::uint32_t b) { return b != a + 1; };
        if (std::ranges::adjacent_find(indices, is_gap) != indices.end()) {
            indices_ = indices;
        } else if (!indices.empty()) {
            range_ = {indices.front(), indices.front() + indices.size()};
        }
    }

    [[nodiscard]] std::size_t size() const { return range_.size(); }
    [[nodiscard]] bool is_contiguous() const { return indices_.empty(); }

    /// Valid only for a contiguous subset.
    [[nodiscard]] Range get_range() const { return range_; }

    /// For a contiguous subset, index 0 is valid even if the subset is empty.
    std::size_t operator[](std::size_t index) const {
        return is_contiguous() ? range_.begin + index : indices_[index];
    }

private:
    Range range_;
    Indices indices_;
};

class ApproximableCollection;

class DistributionCollection {
public:
    virtual ~DistributionCollection() = default;

    [[nodiscard]] virtual std::size_t size() const = 0;

    /// Fills `matrix` with the exact distances from `rows` to `columns`, which are the same members
    /// if it is condensed. Every matrix of exact distances is computed through this function.
    virtual void compute_exact(const MemberSubset& rows, const MemberSubset& columns,
                               const DistanceMatrix& matrix, const Execution& execution) const = 0;

    /// As `compute_exact`, on the CPU, for `tile.columns` of another collection of the same kind.
    virtual void compute_exact_to(const DistributionCollection& /*other*/, const Tile& /*tile*/,
                                  const DistanceMatrix& /*matrix*/,
                                  const Execution& /*execution*/) const {
        throw_different_kinds();
    }

    /// Throws if a member in host memory is invalid, or if `metric` is undefined for one. Returns
    /// the collection on which to call `compute_exact_to`, `make_operand` and `load_on_gpu`.
    [[nodiscard]] virtual const DistributionCollection& validate_members(
        Metric /*metric*/, const Execution& /*execution*/) const {
        return *this;
    }

    /// Throws if `other` is of the same kind, but its distances to these members have no meaning.
    virtual void check_comparable(const DistributionCollection& /*other*/) const {}

    [[nodiscard]] virtual bool is_on_device() const { return false; }

    /// Returns `members` as an operand of the GPU, which this object must outlive.
    [[nodiscard]] virtual cuda::OperandPointer make_operand(Range /*members*/,
                                                            const Execution& /*execution*/) const {
        cuda::throw_unsupported_histograms();
    }

    /// Copies the members to the GPU for repeated queries.
    [[nodiscard]] virtual std::shared_ptr<const cuda::BlockCache> load_on_gpu(
        const Execution& execution) const {
        return cuda::load_reference(make_operand({0, size()}, execution), false, execution);
    }

    /// Returns the interface for the approximate methods, or null if none applies to `tile`.
    [[nodiscard]] virtual const ApproximableCollection* get_approximable(
        const Tile& /*tile*/, const Execution& /*execution*/) const {
        return nullptr;
    }
};

inline void check_row_count(std::size_t row_count, std::size_t member_count) {
    if (row_count > member_count) {
        throw_invalid_argument("row_count must be at most the number of distributions, ",
                               member_count, ", but is ", row_count);
    }
}

/// Validates all of `distributions`, and returns them as an operand of the GPU.
inline cuda::OperandPointer make_operand(const Distributions& distributions, Metric metric,
                                         const Execution& execution) {
    return distributions.get_collection()
        .validate_members(metric, execution)
        .make_operand({0, distributions.size()}, execution);
}

std::shared_ptr<DistributionCollection> make_collection(std::vector<Density> densities);
std::shared_ptr<DistributionCollection> make_collection(std::vector<HistogramND> histograms);
std::shared_ptr<DistributionCollection> make_collection(Sketch sketch, Estimator estimator);
std::shared_ptr<DistributionCollection> make_collection(const DeviceRows& rows);

template <class Real>
std::shared_ptr<DistributionCollection> make_collection(std::vector<Rows<Real>> parts);

template <class Real>
std::shared_ptr<DistributionCollection> make_collection(std::vector<RawRows<Real>> parts);

}  // namespace l1density::detail
