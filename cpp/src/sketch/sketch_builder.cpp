// Builds sketches from each kind of distribution.
#include "sketch/sketch_builder.hpp"

#include <algorithm>
#include <cmath>

#include "distances/grid_distance.hpp"
#include "distances/projection.hpp"
#include "distributions/piecewise.hpp"
#include "l1density/memory.hpp"
#include "metrics/metric.hpp"
#include "sketch/grid_projection.hpp"
#include "sketch/piecewise_integrator.hpp"
#include "support/parallel.hpp"
#include "support/validation.hpp"

namespace l1density {

using namespace detail;

namespace {

/// The initial value of a fingerprint. These values are part of the saved format.
enum class CellLayout : std::uint8_t { joint = 1, grid, rows, joint_sheet, grid_sheet };

std::uint64_t compute_fingerprint(CellLayout layout, const Grid& grid = {}) {
    auto fingerprint = static_cast<std::uint64_t>(layout);
    for (const auto& edges : grid) {
        fingerprint = combine_fingerprint(fingerprint, edges.size());
        for (const double edge : edges) {
            fingerprint = combine_fingerprint(fingerprint, make_cell_key(edge));
        }
    }
    return fingerprint;
}

/// Returns `count` if a sketch of that shape is valid and fits in memory.
std::size_t check_build_size(std::size_t count, std::size_t size) {
    check_sketch_shape(count, size);
    check_memory(16 * static_cast<double>(count * size), "building the sketch",
                 "lower size, or sketch in batches on one grid");
    return count;
}

/// Accumulates the integrals and projection errors of one sketch.
class SketchBuilder {
public:
    SketchBuilder(const SketchOptions& options, std::size_t count, int degree,
                  const Execution& execution)
        : plan(options, count, degree),
          process(check_build_size(count, plan.size), plan.size, options.metric, options.seed,
                  plan.quadrature, execution),
          projection_errors(count),
          options_(options) {}

    void add_atoms(std::span<const Density> densities) {
        std::vector<KeyedWeight> entries;
        for (std::uint32_t member_index = 0; member_index < densities.size(); ++member_index) {
            const Atoms& atoms = densities[member_index].atoms();
            for (std::size_t k = 0; k < atoms.size(); ++k) {
                entries.push_back({atoms.values[k], member_index, atoms.masses[k]});
            }
        }
        add_weights(entries, RandomStream::atoms);
    }

    void add_weights(std::span<const KeyedWeight> entries, RandomStream stream) {
        process.set_expected_updates(entries.size());
        StableProcess::UpdateQueue queue(process, 0, stream);
        add_keyed_weights(queue, entries, process.execution());
        queue.flush();
    }

    /// Each cell has one variate, keyed by its index.
    template <class Real>
    void add_rows(std::span<const Real* const> rows, std::size_t cell_count,
                  std::size_t first_member_index) {
        process.set_expected_updates(projection_errors.size() * cell_count);
        StableProcess::UpdateQueue queue(process, 0, RandomStream::cells);
        for (std::size_t cell = 0; cell < cell_count; ++cell) {
            bool is_drawn = false;
            for (std::size_t k = 0; k < rows.size(); ++k) {
                if (const double weight = rows[k][cell]; weight != 0) {
                    if (!std::exchange(is_drawn, true)) {
                        queue.add_cell({make_cell_key(static_cast<double>(cell)), 0, 1, 0, true});
                    }
                    queue.add_update(first_member_index + k, {weight});
                }
            }
        }
        queue.flush();
    }

    /// `cell_count` is the number of cells in the original grid.
    void add_projections(std::size_t cell_count, const GridProjector& projector) {
        constexpr std::size_t max_batch_values = std::size_t{1} << 23U;
        constexpr std::size_t values_per_window_cell = 8;
        const std::size_t max_row_count =
            std::clamp<std::size_t>(max_batch_values / cell_count, 1, projection_errors.size());
        const Buffer<double> weights(max_row_count * cell_count);
        for (std::size_t first = 0; first < projection_errors.size();) {
            std::size_t row_count = 0;
            std::size_t window_cell_count = 0;
            while (row_count < std::min(max_row_count, projection_errors.size() - first) &&
                   window_cell_count * values_per_window_cell < max_batch_values) {
                window_cell_count += projector.count_window_cells(first + row_count++, cell_count);
            }
            add_projection_batch(projector, first, {weights.data(), row_count * cell_count},
                                 cell_count, window_cell_count);
            first += row_count;
        }
    }

    Sketch finish_sketch(std::uint64_t fingerprint) && {
        for (double& error : projection_errors) {
            error *= get_metric_traits(options_.metric).scale;
        }
        return SketchFactory::create_sketch(
            {options_.metric, options_.seed, fingerprint, plan.distortion}, plan.size,
            process.copy_integrals(), std::move(projection_errors));
    }

    SketchPlan plan;
    StableProcess process;
    std::vector<double> projection_errors;

private:
    /// Adds one distribution for each row of `weights`, from index `first` on.
    void add_projection_batch(const GridProjector& projector, std::size_t first,
                              std::span<double> weights, std::size_t cell_count,
                              std::size_t window_cell_count) {
        constexpr double rounding_error = 1e-14;
        std::vector<const double*> rows(weights.size() / cell_count);
        std::vector<std::vector<KeyedWeight>> outer_entries(rows.size());
        parallel_for(rows.size(), 20 * static_cast<double>(weights.size() + window_cell_count),
                     process.execution(), [&](std::size_t k, const Execution&) {
                         const std::span row = weights.subspan(k * cell_count, cell_count);
                         auto [residual, entries] = projector.project_distribution(first + k, row);
                         const bool is_exact = residual.distance <= rounding_error * residual.norm;
                         projection_errors[first + k] = is_exact ? 0 : residual.distance;
                         rows[k] = row.data();
                         outer_entries[k] = std::move(entries);
                     });
        add_rows<double>(rows, cell_count, first);
        if (window_cell_count > 0) {
            std::vector<KeyedWeight> batch_entries;
            for (const std::vector<KeyedWeight>& entries : outer_entries) {
                batch_entries.insert(batch_entries.end(), entries.begin(), entries.end());
            }
            add_weights(batch_entries, RandomStream::outer_cells);
        }
    }

    const SketchOptions& options_;
};

std::uint64_t compute_row_fingerprint(std::size_t cell_count) {
    return combine_fingerprint(compute_fingerprint(CellLayout::rows), cell_count);
}

}  // namespace

SketchPlan::SketchPlan(const SketchOptions& options, std::size_t count, int degree)
    : size(options.size) {
    const MetricTraits& traits = get_metric_traits(options.metric);
    if (!traits.supports_sketching) {
        throw_invalid_argument("sketches do not support metric='", traits.name, "'");
    }
    SketchBound bound{options.metric, options.estimator, options.delta, options.pairs};
    if (bound.pairs == 0) {
        bound.pairs = static_cast<double>(std::max<std::size_t>(pair_count(count), 1));
    }
    if (degree >= 2 && !traits.is_euclidean()) {
        // With r midpoints, the scaled sum of |p| is within `error_constant` / r² of its integral.
        // The cost is r / (eps - distortion)², which is minimal at distortion = eps / 5.
        const double error_constant = degree == 2 ? 2.7 : 7.0;
        const double eps = size == 0 ? options.eps : bound.compute_eps(size);
        const double r =
            std::clamp(std::ceil(std::sqrt(error_constant / (eps / 5))), 4.0 * degree, 1e4);
        quadrature = {static_cast<std::uint32_t>(r), 1 + (degree == 2 ? 1.9 : 4.4) / (r * r)};
        distortion = bound.distortion = error_constant / (r * r);
    }
    if (size == 0) {
        size = bound.compute_size(options.eps);
    }
}

Sketch sketch(std::span<const Density> densities, const SketchOptions& options,
              const Execution& execution) {
    check_point_masses(densities, options.metric);
    std::vector<const Pieces*> members;
    int degree = 0;
    for (const Density& density : densities) {
        members.push_back(&density.pieces());
        degree = std::max(degree, density.pieces().degree);
    }
    SketchBuilder builder(options, densities.size(), degree, execution);
    const CellSummary summary = integrate_pieces(builder.process, members, degree);
    builder.add_atoms(densities);
    const std::uint64_t variate_layout =
        4 * builder.plan.quadrature.node_count + static_cast<std::uint32_t>(degree);
    const std::uint64_t layout =
        combine_fingerprint(compute_fingerprint(CellLayout::joint), variate_layout);
    return std::move(builder).finish_sketch(combine_fingerprint(layout, summary.fingerprint));
}

Sketch sketch(std::span<const Density> densities, std::span<const double> grid,
              const SketchOptions& options, const Execution& execution) {
    check_point_masses(densities, options.metric);
    check_breaks("grid", grid);
    SketchBuilder builder(options, densities.size(), 0, execution);
    const Grid axes{{grid.begin(), grid.end()}};
    const GridProjector projector(
        axes, options.metric,
        [&](std::size_t k) { return std::span(&densities[k].pieces().breaks, 1); },
        [&](std::size_t k, const Grid& edges, Metric metric, std::span<double> row) {
            return project_pieces(densities[k].pieces(), edges.front(), metric, row);
        });
    builder.add_projections(grid.size() - 1, projector);
    builder.add_atoms(densities);
    return std::move(builder).finish_sketch(compute_fingerprint(CellLayout::grid, axes));
}

template <class Real>
Sketch detail::sketch_rows(std::span<const Real* const> rows, std::size_t cell_count,
                           const SketchOptions& options, const Execution& execution) {
    constexpr std::size_t batch_size =
        256;  // A batch's sums fit in the cache, and reuse each variate.
    SketchBuilder builder(options, rows.size(), 0, execution);
    for (std::size_t first = 0; first < rows.size(); first += batch_size) {
        builder.add_rows(rows.subspan(first, std::min(batch_size, rows.size() - first)), cell_count,
                         first);
    }
    return std::move(builder).finish_sketch(compute_row_fingerprint(cell_count));
}

template Sketch detail::sketch_rows(std::span<const float* const>, std::size_t,
                                    const SketchOptions&, const Execution&);
template Sketch detail::sketch_rows(std::span<const double* const>, std::size_t,
                                    const SketchOptions&, const Execution&);

template <class Real>
Sketch sketch(const Rows<Real>& rows, const SketchOptions& options, const Execution& execution) {
    std::vector<const Real*> row_pointers(rows.size());
    for (std::size_t k = 0; k < rows.size(); ++k) {
        row_pointers[k] = rows.row(k);
    }
    return sketch_rows<Real>(row_pointers, rows.cell_count(), options, execution);
}

template Sketch sketch(const Rows<float>&, const SketchOptions&, const Execution&);
template Sketch sketch(const Rows<double>&, const SketchOptions&, const Execution&);

Sketch sketch_sparse(std::span<const Density> rows, std::size_t cell_count,
                     const SketchOptions& options, const Execution& execution) {
    SketchBuilder builder(options, rows.size(), 0, execution);
    std::vector<KeyedWeight> entries;
    for (std::uint32_t member_index = 0; member_index < rows.size(); ++member_index) {
        const Pieces& pieces = rows[member_index].pieces();
        for (std::size_t piece = 0; piece < pieces.size(); ++piece) {
            if (pieces.coefficients[piece] != 0) {
                entries.push_back(
                    {pieces.breaks[piece] + 0.5, member_index, pieces.coefficients[piece]});
            }
        }
    }
    builder.add_weights(entries, RandomStream::cells);
    return std::move(builder).finish_sketch(compute_row_fingerprint(cell_count));
}

Sketch sketch(std::span<const HistogramND> histograms, const SketchOptions& options,
              const Execution& execution) {
    std::vector<const GridFunction*> members(histograms.size());
    std::ranges::transform(histograms, members.begin(),
                           [](const auto& histogram) { return &histogram.boxes(); });
    check_sketch_shape(members.size(), Sketch::min_size);
    const UnionGrid union_grid(members);
    SketchBuilder builder(options, members.size(), 0, execution);

    // The sheet is an independent motion along each line of the union grid.
    std::vector<Pieces> lines(members.size());
    std::vector<const Pieces*> line_pointers(members.size());
    std::ranges::transform(lines, line_pointers.begin(), [](const Pieces& line) { return &line; });
    std::uint64_t key = 0;
    union_grid.for_each_line([&](std::span<const double* const> heights, double cross_section) {
        const double scale =
            builder.process.is_brownian() ? std::sqrt(cross_section) : cross_section;
        for (std::size_t k = 0; k < members.size(); ++k) {
            const auto& edges = members[k]->edges.back();
            lines[k].breaks.assign(edges.begin(),
                                   heights[k] == nullptr ? edges.begin() : edges.end());
            lines[k].coefficients.resize(lines[k].size());
            for (std::size_t bin = 0; bin < lines[k].size(); ++bin) {
                lines[k].coefficients[bin] = heights[k][bin] * scale;
            }
        }
        key += integrate_pieces(builder.process, line_pointers, 0, key).cell_count;
    });
    // A line's cells depend on which histograms it intersects, and so on each of their grids.
    std::uint64_t fingerprint = 0;
    std::vector<std::uint64_t> grid_hashes(members.size());
    std::ranges::transform(members, grid_hashes.begin(), [](const GridFunction* function) {
        return compute_fingerprint(CellLayout::joint_sheet, function->edges);
    });
    std::ranges::sort(grid_hashes);
    for (const std::uint64_t grid_hash :
         std::span(grid_hashes.begin(), std::ranges::unique(grid_hashes).begin())) {
        fingerprint = combine_fingerprint(fingerprint, grid_hash);
    }
    return std::move(builder).finish_sketch(fingerprint);
}

Sketch sketch(std::span<const HistogramND> histograms, const Grid& grid,
              const SketchOptions& options, const Execution& execution) {
    const std::size_t cell_count = check_grid("grid", grid);
    SketchBuilder builder(options, histograms.size(), 0, execution);
    const GridProjector projector(
        grid, options.metric, [&](std::size_t k) { return std::span(histograms[k].edges()); },
        [&](std::size_t k, const Grid& edges, Metric metric, std::span<double> row) {
            return project_grid_function(histograms[k].boxes(), edges, metric, row);
        });
    builder.add_projections(cell_count, projector);
    return std::move(builder).finish_sketch(compute_fingerprint(CellLayout::grid_sheet, grid));
}

}  // namespace l1density
