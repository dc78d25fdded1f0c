#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "l1density/approximate.hpp"
#include "l1density/device_array.hpp"
#include "l1density/execution.hpp"
#include "l1density/metric.hpp"

namespace l1density {

namespace detail::cuda {
class BlockCache;
}

/// Finds the exact nearest neighbors of query distributions among reference distributions. It is
/// immutable, cheap to copy and safe to share between threads.
class NeighborIndex {
public:
    /// Validates `reference`, and loads it onto `execution.device`. Rows in host memory must
    /// outlive the index; rows in device memory are copied.
    explicit NeighborIndex(Distributions reference, Metric metric = Metric::l1,
                           const Execution& execution = {});

    [[nodiscard]] std::size_t size() const { return reference_.size(); }

    /// Writes the k nearest references of each query, sorted by distance and then by index. The
    /// queries must be of the reference's kind and precision. It runs on the index's device, and
    /// takes only the stream from `execution.device`.
    void query(const Distributions& queries, std::size_t k, const OutputSpan& indices,
               const OutputSpan& distances, const Execution& execution = {}) const;

    /// Copies the normalized rows of an index on a GPU to host memory, in row-major order.
    void download_rows(std::span<double> out, const Execution& execution = {}) const;

private:
    [[nodiscard]] Execution bind_to_device(Execution execution) const;

    Distributions reference_;
    Metric metric_;
    Device device_;
    const detail::DistributionCollection* validated_reference_;  ///< Owned by `reference_`.
    std::shared_ptr<const detail::cuda::BlockCache> device_blocks_;
};

}  // namespace l1density
