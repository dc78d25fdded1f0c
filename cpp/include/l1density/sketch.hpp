// Stable-projection sketches (Mahalanabis and Štefankovič, 2009).
//
// Each coordinate is a distribution's integral against an independent copy of Cauchy motion, so the
// difference of two sketches in a coordinate is their L1 distance times a Cauchy variate. For l2,
// the motion is Brownian and the variate is normal.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "l1density/density.hpp"
#include "l1density/distance.hpp"
#include "l1density/execution.hpp"
#include "l1density/histogram_nd.hpp"
#include "l1density/rows.hpp"

namespace l1density {

namespace detail {
struct SketchFactory;
}

/// The statistic of the coordinate differences that estimates a distance. l2 always uses their
/// root mean square.
enum class Estimator : std::uint8_t { geometric_mean, median };

/// The relation between the size of a sketch and its relative error.
struct SketchBound {
    Metric metric = Metric::l1;
    Estimator estimator = Estimator::geometric_mean;
    double delta = 0.01;    ///< The probability that any distance exceeds the relative error.
    double pairs = 1;       ///< The number of distances that the bound covers.
    double distortion = 0;  ///< The relative bias of the sketch, which counts towards the error.

    /// Returns the minimum size at which all distances are within a factor 1 ± eps.
    [[nodiscard]] std::size_t compute_size(double eps) const;

    /// Returns the minimum such eps for `size` coordinates. It can exceed 1.
    [[nodiscard]] double compute_eps(std::size_t size) const;
};

struct SketchOptions {
    Metric metric = Metric::l1;
    Estimator estimator = Estimator::geometric_mean;
    double eps = 0.1;
    double delta = 0.01;
    double pairs = 0;      ///< 0 means all pairs of the sketched distributions.
    std::size_t size = 0;  ///< 0 means the size that `eps`, `delta` and `pairs` require.
    std::uint64_t seed = 0;
};

/// A matrix with `size()` coordinates for each of `count()` distributions.
/// It is immutable, cheap to copy, and safe to share between threads.
class Sketch {
public:
    static constexpr std::size_t min_size = 9;
    static constexpr std::size_t max_size = std::size_t{1} << 26U;
    static constexpr std::size_t max_values = std::size_t{1} << 30U;

    /// Rounding errors dominate L1 distances below this value, and L2 distances below this fraction
    /// of the distributions' norms.
    static constexpr double resolution = 1e-10;

    /// Two sketches are comparable only if their metric, seed and fingerprint are equal.
    struct Metadata {
        Metric metric = Metric::l1;
        std::uint64_t seed = 0;
        std::uint64_t fingerprint = 0;  ///< A hash of the cells for which variates were drawn.
        double distortion = 0;          ///< The relative bias from the quadrature of curved pieces.
    };

    /// Copies rows of `size` values, each with one projection error, from existing sketches.
    Sketch(Metadata metadata, std::size_t size, std::span<const double> values,
           std::vector<double> projection_errors);

    [[nodiscard]] const Metadata& metadata() const { return metadata_; }
    [[nodiscard]] std::size_t count() const { return projection_errors_.size(); }
    [[nodiscard]] std::size_t size() const { return size_; }
    [[nodiscard]] std::span<const double> values() const {
        return {values_.get(), count() * size_};
    }

    /// Returns each distribution's distance from its projection onto the grid, or 0 without a grid.
    /// The sketch estimates distances between the projections. The true distance is no smaller, and
    /// larger by at most the two errors.
    [[nodiscard]] std::span<const double> projection_errors() const { return projection_errors_; }

    /// Throws `std::invalid_argument`, naming the cause, unless the two sketches are comparable.
    void check_compatible(const Sketch& other) const;

    /// Writes estimates of all distances to `out`, as a condensed matrix.
    void pdist(std::span<double> out, Estimator estimator = Estimator::geometric_mean,
               const Execution& execution = {}) const;

    /// Writes estimates of the distances to `other`, from the coordinates that both sketches have.
    void cdist(const Sketch& other, std::span<double> out,
               Estimator estimator = Estimator::geometric_mean,
               const Execution& execution = {}) const;

private:
    friend struct detail::SketchFactory;
    Sketch() = default;

    Metadata metadata_;
    std::size_t size_ = 0;
    std::shared_ptr<const double> values_;
    std::vector<double> projection_errors_;
};

/// Builds a joint sketch, on the cells between all the densities' breaks, in O(size × pieces) time.
/// It is comparable only with a sketch that has the same breaks.
Sketch sketch(std::span<const Density> densities, const SketchOptions& options = {},
              const Execution& execution = {});

/// Sketches the densities' masses in the cells of `grid`, and their atoms, in O(size) time for each
/// density and cell that it covers. It is comparable with any sketch of the same grid and seed.
/// The grid continues outward in geometrically growing cells. A density whose L1 projection error
/// on those exceeds 0.5 throws `std::invalid_argument`.
Sketch sketch(std::span<const Density> densities, std::span<const double> grid,
              const SketchOptions& options = {}, const Execution& execution = {});

/// Sketches probability rows. It is comparable with any sketch of the same cell count and seed.
template <class Real>
Sketch sketch(const Rows<Real>& rows, const SketchOptions& options = {},
              const Execution& execution = {});

/// Sketches the result of `convert_sparse_rows` like dense rows, in time proportional to the
/// non-zeros.
Sketch sketch_sparse(std::span<const Density> rows, std::size_t cell_count,
                     const SketchOptions& options = {}, const Execution& execution = {});

/// Builds a joint sketch against a Cauchy or Brownian sheet, on the union of the histograms' grids.
Sketch sketch(std::span<const HistogramND> histograms, const SketchOptions& options = {},
              const Execution& execution = {});

/// Sketches the histograms' masses in the cells of `grid`, which is extended as in one dimension.
Sketch sketch(std::span<const HistogramND> histograms, const Grid& grid,
              const SketchOptions& options = {}, const Execution& execution = {});

/// Returns the joint density of the integrals of 1 and of 2z - 1 against Cauchy motion on [0, 1].
double cauchy_pair_density(double u, double v);

}  // namespace l1density
