#include "pairwise/projected_distance.hpp"

#include <algorithm>
#include <cmath>

#include "distances/row_tiles.hpp"
#include "pairwise/exact_fallback.hpp"
#include "support/dispatch.hpp"

namespace l1density::detail {
namespace {

// Bounds on the rounding errors of the projected rows, which are floats.
constexpr double storage_error = 2e-7;     // Relative to a member's norm.
constexpr double summation_error = 2e-5;   // Relative to a distance.
constexpr double underflow_error = 1e-15;  // Of the squares, relative to the typical norm.

/// The contributions of one member to the error of each of its distances.
struct MemberError {
    double residual;
    double rounding;
};

}  // namespace

void compute_projected_distances(const ApproximableCollection& collection,
                                 const Projector& projector, const DistanceRequest& request,
                                 double eps, const Execution& execution) {
    const std::size_t cell_count = projector.cell_count;
    const double typical_norm = projector.typical_norm;
    const Indices members = request.members;
    const Buffer<float> rows(members.size() * cell_count);
    std::vector<MemberError> errors(members.size());
    const double nanoseconds_per_member =
        8 * collection.count_total_pieces(members) / static_cast<double>(members.size()) +
        10 * static_cast<double>(cell_count);
    parallel_for_ranges(
        members.size(), nanoseconds_per_member, execution,
        [&](std::size_t begin, std::size_t end, const Execution&) {
            std::vector<double> row(cell_count);
            for (std::size_t index = begin; index < end; ++index) {
                const Residual residual = projector.project_member(members[index], row);
                errors[index] = {residual.distance,
                                 storage_error * residual.norm + underflow_error * typical_norm};
                // Subnormal floats are slow, and far below the rounding error.
                std::ranges::transform(row, &rows[index * cell_count], [&](double weight) {
                    const double scaled = std::min(weight / typical_norm, 1e30);
                    return scaled < 1e-20 ? 0 : static_cast<float>(scaled);
                });
            }
        });

    const MetricTraits& traits = request.matrix.traits();
    const bool is_euclidean = traits.is_euclidean();
    const double max_norm = traits.maximum / traits.scale;
    const std::size_t column_offset = request.get_column_offset();
    const auto compute_entry = [=, errors = errors.data()](std::size_t i, std::size_t j,
                                                           double sum) {
        const MemberError& a = errors[i];
        const MemberError& b = errors[column_offset + j];
        const double projected = is_euclidean ? std::sqrt(sum) * typical_norm : sum;
        const double rounding = projected * summation_error + a.rounding + b.rounding;
        const double residuals = a.residual + b.residual;
        const double lower_bound = projected - rounding;
        // In L2, the residuals are orthogonal to the projections.
        const double upper_bound =
            is_euclidean
                ? std::sqrt((projected + rounding) * (projected + rounding) + residuals * residuals)
                : std::min(projected + rounding + residuals, max_norm);
        // Residuals mostly cancel, so the true distance is near the projected distance.
        const double estimate = std::max(projected, upper_bound * (1 - 0.999 * eps));
        if (!(estimate <= lower_bound * (1 + eps) && std::isfinite(estimate))) {
            return unresolved_marker;
        }
        return traits.scale_and_clamp(estimate);
    };
    const RowTerm term = get_integrand_kernels(request.matrix.metric).direct_term;
    fill_by_tiles(get_row_kernels<float>().tile[term], rows.data(),
                  rows.data() + column_offset * cell_count, cell_count, request.matrix, execution,
                  compute_entry);
}

double estimate_projection_cost(const ApproximableCollection& collection, const CostModel& costs,
                                const DistanceRequest& request, std::size_t cell_count) {
    const auto cells = static_cast<double>(cell_count);
    const auto member_count = static_cast<double>(request.members.size());
    return cells * 1500 +
           costs.projection *
               (collection.count_total_pieces(request.members) + 3 * cells * member_count) +
           static_cast<double>(request.matrix.size()) * (5 + 0.04 * cells);
}

}  // namespace l1density::detail
