// Exact distances between histograms in several dimensions.
#include <algorithm>
#include <cmath>

#include "cuda/back_end.hpp"
#include "distances/grid_distance.hpp"
#include "l1density/histogram_nd.hpp"
#include "metrics/distance_matrix.hpp"
#include "metrics/symmetric_matrix.hpp"
#include "support/parallel.hpp"

namespace l1density {

using namespace detail;

namespace {

using Histograms = std::span<const HistogramND>;

std::vector<double> stack_masses(Histograms histograms) {
    std::vector<double> rows;
    for (const HistogramND& histogram : histograms) {
        const std::vector<double> masses = histogram.masses();
        rows.insert(rows.end(), masses.begin(), masses.end());
    }
    return rows;
}

void fill_matrix(Histograms a, Histograms b, const DistanceMatrix& matrix,
                 const Execution& execution) {
    if (execution.device.is_cuda) {
        cuda::throw_unsupported_histograms();
    }
    if (matrix.size() == 0) {
        return;
    }
    const auto has_first_grid = [&](const HistogramND& histogram) {
        return histogram.edges() == a.front().edges();
    };
    if (matrix.traits().supports_point_masses && std::ranges::all_of(a, has_first_grid) &&
        std::ranges::all_of(b, has_first_grid)) {
        const std::span out = matrix.values();
        const std::vector<double> masses = stack_masses(a);
        const Rows<double> rows(masses, masses.size() / a.size(), execution);
        if (matrix.is_condensed) {
            pdist(rows, out, matrix.metric, execution);
        } else {
            cdist(rows, {stack_masses(b), rows.cell_count(), execution}, out, matrix.metric,
                  execution);
        }
        return;
    }
    const double nanoseconds_per_pair =
        1000 + std::ldexp(static_cast<double>(a.front().boxes().heights.size()),
                          static_cast<int>(a.front().dimension()));
    const auto side =
        static_cast<std::size_t>(std::clamp(std::sqrt(1e6 / nanoseconds_per_pair), 1.0, 32.0));
    const std::vector<Tile> tiles = matrix.make_tiles(side, side);
    parallel_for_with_progress(
        tiles.size(), static_cast<double>(matrix.size()) * nanoseconds_per_pair, execution,
        [&](std::size_t index, const Execution& inner) {
            matrix.for_each_pair(tiles[index], [&](std::size_t i, std::size_t j) {
                matrix.at(i, j) = distance(a[i], b[j], matrix.metric, inner);
            });
        });
}

}  // namespace

double distance(const HistogramND& f, const HistogramND& g, Metric metric,
                const Execution& execution) {
    return get_metric_traits(metric).integral_to_distance(
        integrate_difference(f.boxes(), g.boxes(), metric, execution));
}

void pdist(Histograms histograms, std::span<double> out, Metric metric,
           const Execution& execution) {
    fill_matrix(histograms, histograms,
                DistanceMatrix::make_condensed(out, histograms.size(), metric), execution);
}

void cdist(Histograms a, Histograms b, std::span<double> out, Metric metric,
           const Execution& execution) {
    const auto matrix = DistanceMatrix::make_rectangular(out, a.size(), b.size(), metric);
    if (are_lists_equal(a, b)) {
        fill_symmetric(matrix, execution, [&](const DistanceMatrix& condensed) {
            fill_matrix(a, a, condensed, execution);
        });
    } else {
        fill_matrix(a, b, matrix, execution);
    }
}

}  // namespace l1density
