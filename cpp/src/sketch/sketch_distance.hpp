// Distance estimates from the values of sketches.
#pragma once

#include <cstddef>

#include "cuda/back_end.hpp"
#include "l1density/sketch.hpp"
#include "metrics/distance_matrix.hpp"

namespace l1density::detail {

/// Returns a row-major matrix of coordinates as an operand of the GPU.
cuda::OperandPointer make_sketch_operand(const double* values, std::size_t row_count,
                                         std::size_t coordinate_count, Metric metric,
                                         Estimator estimator);

/// Fills `matrix` with estimates from two row-major arrays that have `size` coordinates per row.
void estimate_distances(const double* a, const double* b, std::size_t size,
                        const DistanceMatrix& matrix, Estimator estimator,
                        const Execution& execution);

}  // namespace l1density::detail
