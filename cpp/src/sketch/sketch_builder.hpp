// The internal interface for building sketches.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "l1density/sketch.hpp"
#include "sketch/stable_process.hpp"
#include "support/buffer.hpp"

namespace l1density::detail {

/// Throws unless a sketch can hold `count` rows of `size` coordinates.
void check_sketch_shape(std::size_t count, std::size_t size);

/// The size and quadrature that `options` require for `count` densities of at most `degree`.
struct SketchPlan {
    SketchPlan(const SketchOptions& options, std::size_t count, int degree);

    StableProcess::Quadrature quadrature;
    double distortion = 0;
    std::size_t size;
};

/// Sketches rows that need not be adjacent in memory.
template <class Real>
Sketch sketch_rows(std::span<const Real* const> rows, std::size_t cell_count,
                   const SketchOptions& options, const Execution& execution);

struct SketchFactory {
    /// Creates a sketch that takes ownership of `values`, without copying them.
    static Sketch create_sketch(const Sketch::Metadata& metadata, std::size_t size,
                                Buffer<double> values, std::vector<double> projection_errors);
};

}  // namespace l1density::detail
