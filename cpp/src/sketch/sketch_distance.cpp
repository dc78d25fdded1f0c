#include "sketch/sketch_distance.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "distances/row_tiles.hpp"
#include "distributions/piecewise.hpp"
#include "metrics/symmetric_matrix.hpp"
#include "support/dispatch.hpp"

namespace l1density {

using namespace detail;

namespace {

/// Returns the median of an odd number of non-negative values, and overwrites the values.
double select_median(std::span<double> magnitudes) {
    const auto count_below = get_kernels().count_below;
    const std::size_t middle = magnitudes.size() / 2;
    // The mean of the bit patterns approximates the geometric mean, which is the first pivot. Each
    // pass counts the values below the pivot, and narrows the bracket [low, high) of the median.
    std::uint64_t bit_sum = 0;
    for (const double magnitude : magnitudes) {
        bit_sum += std::bit_cast<std::uint64_t>(magnitude) >> 32U;
    }
    auto pivot = std::bit_cast<double>(bit_sum / magnitudes.size() << 32U);
    double low = 0;
    double high = infinity;
    std::size_t count_below_low = 0;
    std::size_t count_below_high = magnitudes.size();
    constexpr std::size_t max_bracket_size = 12;
    for (int pass = 0; pass < 6 && count_below_high - count_below_low > max_bracket_size; ++pass) {
        const std::size_t rank = count_below(magnitudes.data(), magnitudes.size(), pivot);
        (rank <= middle ? low : high) = pivot;
        (rank <= middle ? count_below_low : count_below_high) = rank;
        // Overshooting by 4 ranks puts the next pivot on the other side of the median.
        const double rank_deficit = static_cast<double>(middle) - static_cast<double>(rank);
        pivot *= compute_median_step(rank_deficit + (rank <= middle ? 4 : -4), magnitudes.size());
        pivot = pivot > low && pivot < high ? pivot : low / 2 + high / 2;
    }
    auto end = magnitudes.begin();
    for (const double magnitude : magnitudes) {
        *end = magnitude;
        end += static_cast<unsigned>(magnitude >= low) & static_cast<unsigned>(magnitude < high);
    }
    const auto median = magnitudes.begin() + static_cast<std::ptrdiff_t>(middle - count_below_low);
    std::nth_element(magnitudes.begin(), median, end);
    return *median;
}

void fill_with_medians(const double* a, const double* b, std::size_t size,
                       const DistanceMatrix& matrix, const Execution& execution) {
    const std::size_t side = std::clamp<std::size_t>(16384 / size, 1, 32);
    const std::vector<Tile> tiles = matrix.make_tiles(side * 8, side * 8);
    parallel_for_with_progress(
        tiles.size(), static_cast<double>(matrix.size() * size), execution,
        [&](std::size_t index, const Execution& inner) {
            std::vector<double> magnitudes(size - 1 + size % 2);
            matrix.for_each_pair(tiles[index], [&](std::size_t i, std::size_t j) {
                for (std::size_t k = 0; k < magnitudes.size(); ++k) {
                    magnitudes[k] = std::abs(a[i * size + k] - b[j * size + k]);
                }
                matrix.at(i, j) = matrix.traits().scale_and_clamp(select_median(magnitudes));
                if (side == 1) {
                    inner.checkpoint();
                }
            });
        });
}

}  // namespace

cuda::OperandPointer detail::make_sketch_operand(const double* values, std::size_t row_count,
                                                 std::size_t coordinate_count, Metric metric,
                                                 Estimator estimator) {
    using enum cuda::RowStatistic;
    const auto statistic = estimator == Estimator::median ? median : geometric_mean;
    return cuda::make_operand(
        values, row_count, coordinate_count,
        get_metric_traits(metric).is_euclidean() ? root_mean_square : statistic);
}

void detail::estimate_distances(const double* a, const double* b, std::size_t size,
                                const DistanceMatrix& matrix, Estimator estimator,
                                const Execution& execution) {
    if (execution.device.is_cuda) {
        const auto make_side = [&](std::pair<const double*, std::size_t> side) {
            return make_sketch_operand(side.first, side.second, size, matrix.metric, estimator);
        };
        cuda::fill_matrix(std::pair(a, matrix.row_count), std::pair(b, matrix.column_count),
                          make_side, matrix, execution);
        return;
    }
    if (!matrix.is_condensed && matrix.row_count == matrix.column_count &&
        are_values_equal(a, b, matrix.row_count * size)) {
        fill_symmetric(matrix, execution, [&](const DistanceMatrix& condensed) {
            estimate_distances(a, a, size, condensed, estimator, execution);
        });
        return;
    }
    const auto count = static_cast<double>(size);
    const MetricTraits& traits = matrix.traits();
    if (traits.is_euclidean()) {
        fill_by_tiles(get_kernels().double_rows.tile[squared_difference], a, b, size, matrix,
                      execution, [=](std::size_t, std::size_t, double sum) {
                          return traits.scale_and_clamp(std::sqrt(sum / count));
                      });
    } else if (estimator == Estimator::median) {
        fill_with_medians(a, b, size, matrix, execution);
    } else {
        fill_by_tiles(get_kernels().log_tile, a, b, size, matrix, execution,
                      [transform = GeometricMeanTransform(traits, size)](std::size_t, std::size_t,
                                                                         double sum) {
                          return transform.integral_to_distance(sum);
                      });
    }
}

}  // namespace l1density
