// The costs of the exact and sketch methods are known in advance. The fraction of pairs that a
// projection leaves unresolved is estimated from a pilot: a trial on a random subset of members.
#include "pairwise/planner.hpp"

#include <algorithm>
#include <cmath>
#include <random>

#include "distributions/piecewise.hpp"
#include "metrics/symmetric_matrix.hpp"
#include "pairwise/exact_fallback.hpp"
#include "pairwise/projected_distance.hpp"
#include "sketch/sketch_builder.hpp"
#include "sketch/sketch_distance.hpp"
#include "support/parallel.hpp"

namespace l1density::detail {
namespace {

// Budgets as fractions of the exact method's cost: pilot_budget for the trial projection, and
// budget_per_member * pilot size for the full one, since a larger pilot is less often wrong. With
// the smallest pilot, the overhead stays below 20% even if the projection resolves no pair.
constexpr double pilot_budget = 0.04;
constexpr double budget_per_member = 0.007;
// The cost model is imprecise, so an approximate method must cost at most this fraction.
constexpr double max_cost_ratio = 0.7;
// Below this many nanoseconds, planning would take a significant part of the time.
constexpr double min_planned_cost = 2e6;

constexpr std::size_t min_cell_count = 16;
constexpr std::size_t max_cell_count = 65536;
constexpr std::size_t max_projected_values = std::size_t{1} << 28U;

class Planner {
public:
    Planner(const ApproximableCollection& collection, const DistanceRequest& request,
            const Accuracy& accuracy, const Execution& execution)
        : collection_(collection),
          request_(request),
          accuracy_(accuracy),
          execution_(execution),
          costs_(collection.make_cost_model(request.members, request.matrix.metric)),
          exact_cost_(collection.estimate_exact_cost(costs_, request)) {}

    /// Fills the matrix by the requested or the fastest method, and returns that method.
    [[nodiscard]] DistanceMethod fill_matrix() const {
        if (accuracy_.method == DistanceMethod::sketch) {
            return fill_by_sketch();
        }
        if (accuracy_.method == DistanceMethod::projection) {
            return fill_by_projection(
                make_projector(find_max_cell_count(std::max(exact_cost_, 1e8))));
        }
        if (exact_cost_ < min_planned_cost) {
            return fill_exactly();
        }
        const double sketch_cost = estimate_sketch_cost();
        const double max_cost = max_cost_ratio * exact_cost_;
        if (const auto projector = choose_projector(std::min(max_cost, sketch_cost))) {
            return fill_by_projection(*projector);
        }
        return sketch_cost < max_cost ? fill_by_sketch() : fill_exactly();
    }

private:
    [[nodiscard]] DistanceMethod fill_exactly() const {
        collection_.compute_exact(request_.rows(), request_.columns(), request_.matrix, execution_);
        return DistanceMethod::exact;
    }

    [[nodiscard]] SketchOptions make_sketch_options() const {
        return {.metric = request_.matrix.metric,
                .eps = accuracy_.eps,
                .delta = accuracy_.delta,
                .pairs = static_cast<double>(request_.matrix.size()),
                .seed = accuracy_.seed};
    }

    [[nodiscard]] double estimate_sketch_cost() const {
        const std::size_t member_count = request_.members.size();
        const SketchPlan plan(make_sketch_options(), member_count, costs_.degree);
        if (plan.size > std::min(Sketch::max_size, Sketch::max_values / 4 / member_count)) {
            return infinity;
        }
        const auto size = static_cast<double>(round_up(plan.size, motion_block_size));
        const double cost_per_piece =
            60 + size * (costs_.sketch_draw * plan.quadrature.node_count + costs_.sketch_update);
        return collection_.count_total_pieces(request_.members) * cost_per_piece +
               static_cast<double>(member_count) * size * 4 +
               static_cast<double>(request_.matrix.size()) * (10 + 0.08 * size);
    }

    [[nodiscard]] DistanceMethod fill_by_sketch() const {
        const Sketch sketch = collection_.build_sketch(request_.members, make_sketch_options(),
                                                       scale_progress(execution_, 0, 0.6));
        const DistanceMatrix& matrix = request_.matrix;
        const std::size_t column_offset = request_.get_column_offset();
        estimate_distances(sketch.values().data(), &sketch.values()[column_offset * sketch.size()],
                           sketch.size(), matrix, Estimator::geometric_mean,
                           scale_progress(execution_, 0.6, 0.95));
        // An estimate must be far enough above the resolution that rounding is negligible for eps.
        std::vector<double> thresholds(sketch.count(), 100 * Sketch::resolution / accuracy_.eps);
        if (matrix.traits().is_euclidean()) {
            for (std::size_t k = 0; k < sketch.count(); ++k) {
                const auto values = sketch.values().subspan(k * sketch.size(), sketch.size());
                thresholds[k] *= std::abs(std::ranges::max(values));
            }
        }
        matrix.for_each_pair(
            {{0, matrix.row_count}, {0, matrix.column_count}}, [&](std::size_t i, std::size_t j) {
                const double estimate = matrix.at(i, j);
                if (!(estimate > std::max(thresholds[i], thresholds[column_offset + j]) &&
                      std::isfinite(estimate))) {
                    matrix.at(i, j) = unresolved_marker;
                }
            });
        compute_unresolved_pairs(collection_, costs_, request_, scale_progress(execution_, 0, 0));
        return DistanceMethod::sketch;
    }

    /// Returns a stratified random sample of `pilot_size` rows, and as many columns unless the
    /// matrix is condensed.
    [[nodiscard]] std::vector<std::uint32_t> sample_members(std::size_t pilot_size) const {
        std::mt19937_64 generator(accuracy_.seed);
        std::vector<std::uint32_t> sample;
        const auto sample_side = [&](Indices side) {
            const std::size_t stratum_count = std::min(pilot_size, side.size());
            for (std::size_t k = 0; k < stratum_count; ++k) {
                const std::size_t begin = k * side.size() / stratum_count;
                const std::size_t end = (k + 1) * side.size() / stratum_count;
                sample.push_back(side[begin + generator() % (end - begin)]);
            }
        };
        sample_side(request_.rows());
        if (!request_.matrix.is_condensed) {
            sample_side(request_.columns());
        }
        return sample;
    }

    /// Returns the request for the result of `sample_members`, and resizes `distances` to hold it.
    [[nodiscard]] DistanceRequest make_pilot_request(Indices sample, std::size_t pilot_size,
                                                     std::vector<double>& distances) const {
        DistanceMatrix matrix = request_.matrix;
        matrix.row_count = std::min(pilot_size, matrix.row_count);
        matrix.column_count = std::min(pilot_size, matrix.column_count);
        distances.resize(matrix.size());
        matrix.data = distances.data();
        return {sample, matrix};
    }

    [[nodiscard]] double estimate_cost(const DistanceRequest& request,
                                       std::size_t cell_count) const {
        return estimate_projection_cost(collection_, costs_, request, cell_count);
    }

    [[nodiscard]] Projector make_projector(std::size_t cell_count) const {
        return collection_.make_projector(request_.members, cell_count, request_.matrix.metric);
    }

    [[nodiscard]] DistanceMethod fill_by_projection(const Projector& projector) const {
        compute_projected_distances(collection_, projector, request_, accuracy_.eps,
                                    scale_progress(execution_, 0, 0.8));
        compute_unresolved_pairs(collection_, costs_, request_, scale_progress(execution_, 0, 0));
        return DistanceMethod::projection;
    }

    /// Returns the largest power of two whose projection fits `budget` and the memory limit, but at
    /// least `min_cell_count`.
    [[nodiscard]] std::size_t find_max_cell_count(double budget) const {
        std::size_t cell_count = max_cell_count;
        while (cell_count > min_cell_count &&
               (cell_count * request_.members.size() > max_projected_values ||
                estimate_cost(request_, cell_count) > budget)) {
            cell_count /= 2;
        }
        return cell_count;
    }

    /// Returns the largest cell count within both budgets for `pilot_size`, or 0 if there is none.
    [[nodiscard]] std::size_t find_pilot_cell_count(std::size_t pilot_size, double max_cost) const {
        const double budget =
            std::min(budget_per_member * static_cast<double>(pilot_size) * exact_cost_, max_cost);
        const std::vector<std::uint32_t> sample = sample_members(pilot_size);
        std::vector<double> distances;
        const DistanceRequest pilot = make_pilot_request(sample, pilot_size, distances);
        for (std::size_t cell_count = find_max_cell_count(budget); cell_count >= min_cell_count;
             cell_count /= 2) {
            if (estimate_cost(request_, cell_count) <= budget &&
                estimate_cost(pilot, cell_count) <= pilot_budget * exact_cost_) {
                return cell_count;
            }
        }
        return 0;
    }

    /// Runs the pilot at the largest cell count within the budgets, and halves the count while the
    /// estimated cost decreases. Returns no projector unless one costs less than `max_cost`.
    [[nodiscard]] std::optional<Projector> choose_projector(double max_cost) const {
        std::size_t cell_count = 0;
        std::size_t pilot_size = 0;
        for (const std::size_t size : {64, 32, 16}) {
            if (const std::size_t count = find_pilot_cell_count(size, max_cost);
                count > cell_count) {
                cell_count = count;
                pilot_size = size;
            }
        }
        if (cell_count == 0) {
            return std::nullopt;
        }
        const std::vector<std::uint32_t> sample = sample_members(pilot_size);
        std::vector<double> distances;
        const DistanceRequest pilot = make_pilot_request(sample, pilot_size, distances);
        std::optional<Projector> best_projector;
        for (; cell_count >= min_cell_count; cell_count /= 2) {
            Projector projector = make_projector(cell_count);
            // The smaller eps is a margin for the pilot's sampling error.
            compute_projected_distances(collection_, projector, pilot, 0.8 * accuracy_.eps,
                                        scale_progress(execution_, 0, 0));
            const double unresolved_fraction =
                static_cast<double>(std::ranges::count(distances, unresolved_marker)) /
                static_cast<double>(distances.size());
            // A few unresolved pairs are computed individually. Many are computed in blocks, which
            // include some resolved pairs.
            const double fallback_cost_ratio =
                std::min(unresolved_fraction * costs_.single_pair / costs_.matrix_pair,
                         0.05 + 1.5 * unresolved_fraction);
            const double cost =
                estimate_cost(request_, projector.cell_count) + fallback_cost_ratio * exact_cost_;
            if (cost >= max_cost) {
                break;
            }
            max_cost = cost;
            best_projector = std::move(projector);
        }
        return best_projector;
    }

    const ApproximableCollection& collection_;
    const DistanceRequest& request_;
    const Accuracy& accuracy_;
    const Execution& execution_;
    CostModel costs_;
    double exact_cost_;
};

/// Concatenates the indices in `ranges`. Throws if one exceeds `Distributions::max_size`.
std::vector<std::uint32_t> list_members(std::initializer_list<Range> ranges) {
    std::vector<std::uint32_t> members;
    for (const Range range : ranges) {
        if (range.end > Distributions::max_size) {
            throw_invalid_argument("eps supports at most ", Distributions::max_size,
                                   " distributions, but got ", range.end,
                                   "; compare them in batches");
        }
        for (std::size_t member = range.begin; member < range.end; ++member) {
            members.push_back(static_cast<std::uint32_t>(member));
        }
    }
    return members;
}

bool are_sides_equal(const ApproximableCollection& collection, const Tile& tile) {
    bool are_equal = tile.rows.size() == tile.columns.size();
    for (std::size_t k = 0; are_equal && k < tile.rows.size(); ++k) {
        are_equal = collection.are_members_equal(tile.rows.begin + k, tile.columns.begin + k);
    }
    return are_equal;
}

DistanceMethod approximate_distances(const ApproximableCollection& collection, const Tile& tile,
                                     const DistanceMatrix& matrix, const Accuracy& accuracy,
                                     const Execution& execution) {
    if (!matrix.is_condensed && are_sides_equal(collection, tile)) {
        DistanceMethod method = DistanceMethod::exact;
        fill_symmetric(matrix, execution, [&](const DistanceMatrix& condensed) {
            method = compute_distances(collection, {tile.rows, tile.rows}, condensed, accuracy,
                                       execution);
        });
        return method;
    }
    const std::vector<std::uint32_t> members =
        matrix.is_condensed ? list_members({tile.rows}) : list_members({tile.rows, tile.columns});
    return Planner(collection, {members, matrix}, accuracy, execution).fill_matrix();
}

}  // namespace

DistanceMethod compute_distances(const DistributionCollection& collection, const Tile& tile,
                                 const DistanceMatrix& matrix, const Accuracy& accuracy,
                                 const Execution& execution) {
    if (!(accuracy.eps >= 0 && accuracy.eps < 1 && accuracy.delta > 0 && accuracy.delta < 1)) {
        throw_invalid_argument("eps must be in [0, 1) and delta in (0, 1), but they are ",
                               accuracy.eps, " and ", accuracy.delta);
    }
    // Only the exact method runs on a GPU, and it meets any accuracy.
    if (execution.device.is_cuda) {
        if (accuracy.method == DistanceMethod::projection ||
            accuracy.method == DistanceMethod::sketch) {
            throw_invalid_argument("on a GPU, method must be automatic or exact");
        }
    } else if (accuracy.eps > 0 && accuracy.method != DistanceMethod::exact && matrix.size() > 0 &&
               matrix.traits().supports_sketching) {
        if (const auto* const approximable = collection.get_approximable(tile, execution)) {
            return approximate_distances(*approximable, tile, matrix, accuracy, execution);
        }
    }
    collection.compute_exact(tile.rows, tile.columns, matrix, execution);
    return DistanceMethod::exact;
}

}  // namespace l1density::detail
