// Distances within a relative error, by the fastest method, and nearest neighbors.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "l1density/density.hpp"
#include "l1density/device_array.hpp"
#include "l1density/distance.hpp"
#include "l1density/execution.hpp"
#include "l1density/histogram_nd.hpp"
#include "l1density/rows.hpp"
#include "l1density/sketch.hpp"

namespace l1density {

namespace detail {
class DistributionCollection;
}

enum class DistanceMethod : std::uint8_t {
    automatic,   ///< Chosen by a fixed cost model, so the choice is the same on every machine.
    exact,       ///< Has no error besides rounding.
    projection,  ///< Projects onto shared cells. Pairs without a certified error are exact.
    sketch,      ///< The only method that can exceed `eps`, with probability `delta`.
};

/// Requires all distances to be within a factor 1 ± eps, with probability 1 - delta.
struct Accuracy {
    double eps = 0;  ///< 0 requests exact distances.
    double delta = 0.01;
    std::uint64_t seed = 0;
    DistanceMethod method = DistanceMethod::automatic;
};

/// A row-major matrix of probability rows that has not been validated or normalized.
template <class Real>
struct RawRows {
    std::span<const Real> values;
    std::size_t cell_count;
};

/// A list of distributions of one kind. Rows are not copied, so they must outlive this object.
class Distributions {
public:
    static constexpr std::size_t max_size = std::size_t{1} << 31U;

    explicit Distributions(std::vector<Density> densities);

    /// Distances between histograms in several dimensions are always exact.
    explicit Distributions(std::vector<HistogramND> histograms);

    /// The sketch's estimates replace the exact distances. Queries must use the sketch's metric.
    Distributions(Sketch sketch, Estimator estimator);

    /// Concatenates `parts`, which must have the same number of cells.
    explicit Distributions(std::vector<Rows<double>> parts);
    explicit Distributions(std::vector<Rows<float>> parts);

    /// As above, but the first query validates the rows as `Rows` does. A `cdist` between two
    /// parts, one of which has only a few rows, then reads the other from memory only once.
    explicit Distributions(std::vector<RawRows<double>> parts);
    explicit Distributions(std::vector<RawRows<float>> parts);

    /// Every query must select the GPU that holds `rows`.
    explicit Distributions(const DeviceRows& rows);

    [[nodiscard]] std::size_t size() const;

    /// Writes the distances of all pairs as a condensed matrix, and returns the method used.
    // NOLINTNEXTLINE(modernize-use-nodiscard): most callers need only `out`.
    DistanceMethod pdist(std::span<double> out, Metric metric, const Accuracy& accuracy,
                         const Execution& execution = {}) const;

    /// Writes the distances from each of the first `row_count` distributions to each of the others,
    /// in row-major order, and returns the method used.
    // NOLINTNEXTLINE(modernize-use-nodiscard)
    DistanceMethod cdist(std::size_t row_count, std::span<double> out, Metric metric,
                         const Accuracy& accuracy, const Execution& execution = {}) const;

    /// Writes each distribution's k nearest neighbors, sorted by distance and then by index.
    /// At most 4,096 × 4,096 distances are in memory at a time.
    void nearest(std::size_t k, std::span<std::int64_t> indices, std::span<double> distances,
                 Metric metric, const Accuracy& accuracy, const Execution& execution = {}) const;

    /// As `nearest`, but only among the pairs of `cdist(row_count, ...)`, which are all in memory
    /// at once. A distribution with fewer than k pairs is padded with index -1 and an infinite
    /// distance. This is one tile of a distributed search.
    void find_bipartite_neighbors(std::size_t row_count, std::size_t k,
                                  std::span<std::int64_t> indices, std::span<double> distances,
                                  Metric metric, const Accuracy& accuracy,
                                  const Execution& execution = {}) const;

    /// Private to the implementation.
    [[nodiscard]] const detail::DistributionCollection& get_collection() const {
        return *collection_;
    }

private:
    std::shared_ptr<const detail::DistributionCollection> collection_;
};

/// The queries of `Distributions` for results that may stay in device memory. `execution.device`
/// must be a GPU. Distances there are `float` for rows of that precision, and otherwise `double`.
namespace gpu {

void pdist(const Distributions& distributions, const OutputSpan& out, Metric metric,
           const Execution& execution);

/// `a` and `b` must be of one kind and one precision. Either may be in host memory.
void cdist(const Distributions& a, const Distributions& b, const OutputSpan& out, Metric metric,
           const Execution& execution);

void nearest(const Distributions& distributions, std::size_t k, const OutputSpan& indices,
             const OutputSpan& distances, Metric metric, const Execution& execution);

}  // namespace gpu
}  // namespace l1density
