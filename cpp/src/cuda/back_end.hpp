// Exact distance matrices and nearest neighbors on a GPU: the interface to the higher layers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "l1density/density.hpp"
#include "l1density/device_array.hpp"
#include "l1density/execution.hpp"
#include "l1density/metric.hpp"
#include "metrics/distance_matrix.hpp"

namespace l1density::detail::cuda {

class Operand;
class BlockCache;

using OperandPointer = std::shared_ptr<const Operand>;

/// The comparison of two rows: a metric's integral, or an estimator of sketches.
enum class RowStatistic : std::uint8_t { integral, root_mean_square, geometric_mean, median };

// Each operand views its argument's values, which must outlive it.

/// Valid probability rows, or sketches, in host memory.
template <class Real>
OperandPointer make_operand(std::vector<const Real*> rows, std::size_t cell_count,
                            RowStatistic statistic = RowStatistic::integral);

template <class Real>
OperandPointer make_operand(const Real* values, std::size_t row_count, std::size_t cell_count,
                            RowStatistic statistic = RowStatistic::integral) {
    std::vector<const Real*> rows(row_count);
    for (std::size_t index = 0; index < row_count; ++index) {
        rows[index] = values + index * cell_count;
    }
    return make_operand(std::move(rows), cell_count, statistic);
}

/// Validates `members` of the rows on the GPU. Unless `is_copied`, the kernels read rows in place
/// if they are contiguous, normalized and of their precision.
OperandPointer make_operand(const DeviceRows& rows, Range members, bool is_copied,
                            const Execution& execution);

OperandPointer make_operand(std::span<const Density> densities);

[[noreturn]] inline void throw_unsupported_histograms() {
    throw_invalid_argument(
        "histograms in several dimensions are not supported on a GPU: use the "
        "CPU, or pass their masses as rows if they share a grid");
}

/// Writes the distances from `rows` to `columns`, or the condensed matrix if `columns` is null.
void fill_matrix(const OperandPointer& rows, const OperandPointer& columns, const OutputSpan& out,
                 Metric metric, const Execution& execution);

/// Fills `matrix` with the distances between `make_side(a)` and `make_side(b)`.
template <class Side, class MakeSide>
void fill_matrix(const Side& a, const Side& b, const MakeSide& make_side,
                 const DistanceMatrix& matrix, const Execution& execution) {
    fill_matrix(make_side(a), matrix.is_condensed ? nullptr : make_side(b), matrix.values(),
                matrix.metric, execution);
}

/// `k` neighbors for each distribution, sorted by distance and then by index.
struct NeighborOutput {
    std::size_t k;
    OutputSpan indices;
    OutputSpan distances;
};

/// Finds the neighbors of each member among the other members.
void find_neighbors(const OperandPointer& members, const NeighborOutput& out, Metric metric,
                    const Execution& execution);

/// Finds the neighbors of each of `rows` among `columns`, and then the reverse. The indices refer
/// to the concatenation of the two.
void find_bipartite_neighbors(const OperandPointer& rows, const OperandPointer& columns,
                              const NeighborOutput& out, Metric metric, const Execution& execution);

/// Keeps `reference` in device memory, as far as it fits in three quarters of the free memory.
/// If it `must_fit` and does not, throws `OutOfRoom`.
std::shared_ptr<const BlockCache> load_reference(const OperandPointer& reference, bool must_fit,
                                                 const Execution& execution);

/// Finds the neighbors of each of `queries` among `reference`.
void query_neighbors(const OperandPointer& queries, const BlockCache& reference,
                     const NeighborOutput& out, Metric metric, const Execution& execution);

/// Copies the normalized rows of `reference` to host memory, in row-major order.
void download_rows(const BlockCache& reference, std::span<double> out, const Execution& execution);

}  // namespace l1density::detail::cuda
