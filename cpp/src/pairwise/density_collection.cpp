// Collections of densities, and of histograms in several dimensions.
#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <set>
#include <utility>

#include "distributions/piecewise.hpp"
#include "metrics/symmetric_matrix.hpp"
#include "pairwise/approximable_collection.hpp"

namespace l1density::detail {
namespace {

/// Returns the selected items: as a view if they are contiguous, and otherwise copied to `storage`.
template <class Item>
std::span<const Item> gather_items(const std::vector<Item>& items, const MemberSubset& members,
                                   std::vector<Item>& storage) {
    if (members.is_contiguous()) {
        return std::span(items).subspan(members[0], members.size());
    }
    storage.reserve(members.size());
    for (std::size_t k = 0; k < members.size(); ++k) {
        storage.push_back(items[members[k]]);
    }
    return storage;
}

template <class Item, class Base>
class ListCollection : public Base {
public:
    explicit ListCollection(std::vector<Item> items) : items_(std::move(items)) {}

    [[nodiscard]] std::size_t size() const final { return items_.size(); }

    void compute_exact(const MemberSubset& rows, const MemberSubset& columns,
                       const DistanceMatrix& matrix, const Execution& execution) const final {
        std::vector<Item> row_storage;
        std::vector<Item> column_storage;
        const std::span<const Item> row_items = gather_items(items_, rows, row_storage);
        if (matrix.is_condensed) {
            pdist(row_items, matrix.values(), matrix.metric, execution);
        } else {
            cdist(row_items, gather_items(items_, columns, column_storage), matrix.values(),
                  matrix.metric, execution);
        }
    }

    void compute_exact_to(const DistributionCollection& other, const Tile& tile,
                          const DistanceMatrix& matrix, const Execution& execution) const final {
        cdist(get_items(tile.rows), check_kind<ListCollection>(other).get_items(tile.columns),
              matrix.values(), matrix.metric, execution);
    }

protected:
    [[nodiscard]] std::span<const Item> get_items(Range members) const {
        return std::span(items_).subspan(members.begin, members.size());
    }

    std::vector<Item> items_;
};

class DensityCollection final : public ListCollection<Density, ApproximableCollection> {
public:
    using ListCollection::ListCollection;

    [[nodiscard]] const DistributionCollection& validate_members(
        Metric metric, const Execution& /*execution*/) const override {
        check_point_masses(items_, metric);
        return *this;
    }

    [[nodiscard]] cuda::OperandPointer make_operand(Range members,
                                                    const Execution& /*execution*/) const override {
        return cuda::make_operand(get_items(members));
    }

    [[nodiscard]] double compute_distance(std::size_t first, std::size_t second, Metric metric,
                                          const Execution& execution) const override {
        return distance(items_[first], items_[second], metric, execution);
    }

    [[nodiscard]] Sketch build_sketch(Indices members, const SketchOptions& options,
                                      const Execution& execution) const override {
        std::vector<Density> storage;
        return sketch(gather_items(items_, members, storage), options, execution);
    }

    [[nodiscard]] double count_pieces(std::size_t member) const override {
        return static_cast<double>(items_[member].pieces().size() + items_[member].atoms().size());
    }

    [[nodiscard]] bool are_members_equal(std::size_t first, std::size_t second) const override {
        return are_equal(items_[first], items_[second]);
    }

    [[nodiscard]] CostModel make_cost_model(Indices members, Metric metric) const override {
        // Indexed by degree.
        static constexpr std::array<CostModel, 4> l1_costs{{{0.25, 25, 5, 3, 0.95, 0.15, 0},
                                                            {0.7, 33, 15, 5.5, 3.7, 0.2, 1},
                                                            {1.1, 39, 17, 7, 1.1, 0.25, 2},
                                                            {1.8, 44, 24, 12, 1.2, 0.33, 3}}};
        static constexpr std::array<CostModel, 4> l2_costs{{{0.24, 25, 5, 3, 1.5, 0.15, 0},
                                                            {0.55, 30, 15, 4.5, 3.6, 0.2, 1},
                                                            {0.9, 39, 17, 6, 6, 0.25, 2},
                                                            {1.5, 40, 22, 8, 8.6, 0.33, 3}}};
        const Density& first = items_[members.front()];
        int degree = 0;
        bool have_same_cells = true;
        for (const std::uint32_t member : members) {
            const Density& density = items_[member];
            check_point_masses({&density, 1}, metric);
            degree = std::max(degree, density.pieces().degree);
            have_same_cells = have_same_cells && density.pieces().breaks == first.pieces().breaks &&
                              density.atoms().values == first.atoms().values;
        }
        const MetricTraits& traits = get_metric_traits(metric);
        CostModel costs =
            (traits.is_euclidean() ? l2_costs : l1_costs)[static_cast<std::size_t>(degree)];
        if (have_same_cells) {
            costs.sketch_draw /= static_cast<double>(members.size());
        }
        // The exact method treats these densities as probability rows.
        if (have_same_cells && degree == 0 && traits.supports_point_masses) {
            costs.matrix_pair = 0.03;
            costs.matrix_setup = 3;
        }
        return costs;
    }

    [[nodiscard]] Projector make_projector(Indices members, std::size_t cell_count,
                                           Metric metric) const override {
        std::vector<double> grid = choose_grid(members, cell_count);
        std::vector<double> atom_values = collect_atom_values(members, cell_count);
        const std::size_t bin_count = grid.size() - 1;
        const double middle_width = grid[bin_count / 2 + 1] - grid[bin_count / 2];
        const double typical_norm =
            get_metric_traits(metric).is_euclidean()
                ? 1 / std::sqrt(middle_width * static_cast<double>(bin_count))
                : 1;
        const std::size_t row_length = bin_count + atom_values.size();
        return {row_length, typical_norm,
                [this, metric, bin_count, grid = std::move(grid),
                 atom_values = std::move(atom_values)](std::size_t member, std::span<double> row) {
                    const Density& density = items_[member];
                    Residual residual =
                        project_pieces(density.pieces(), grid, metric, row.first(bin_count));
                    residual.distance +=
                        project_atoms(density.atoms(), atom_values, row.subspan(bin_count));
                    return residual;
                }};
    }

private:
    /// Returns quantiles of the mixture of `members`. The levels are denser in the tails, where
    /// equal masses would give the widest cells and most of the residual.
    [[nodiscard]] std::vector<double> choose_grid(Indices members, std::size_t cell_count) const {
        constexpr double inverse_golden_ratio = std::numbers::phi - 1;
        std::vector<double> grid{infinity, -infinity};
        for (const std::uint32_t member : members) {
            const auto [low, high] = items_[member].support();
            grid = {std::min(grid[0], low), std::max(grid[1], high)};
        }
        // Several points per cell reduce the sampling variance of the cell widths.
        constexpr std::size_t points_per_cell = 4;
        std::vector<double> points(cell_count * points_per_cell);
        for (std::size_t k = 0; k < points.size(); ++k) {
            const double u = (static_cast<double>(k) + 0.5) / static_cast<double>(points.size());
            const double fraction = std::fmod(static_cast<double>(k) * inverse_golden_ratio, 1);
            const auto index =
                static_cast<std::size_t>(fraction * static_cast<double>(members.size()));
            points[k] = items_[members[index]].ppf(std::min(u * u * (3 - 2 * u), 1.0));
        }
        std::ranges::sort(points);
        for (std::size_t k = points_per_cell / 2; k < points.size(); k += points_per_cell) {
            grid.push_back(points[k]);
        }
        // This edge gives the grid one cell even if the support is a single atom.
        grid.push_back(std::nextafter(grid[1], infinity));
        std::ranges::sort(grid);
        grid.erase(std::ranges::unique(grid).begin(), grid.end());
        return grid;
    }

    /// Returns the first `max_count` distinct atom values, sorted. Each becomes one cell.
    [[nodiscard]] std::vector<double> collect_atom_values(Indices members,
                                                          std::size_t max_count) const {
        std::set<double> values;
        for (const std::uint32_t member : members) {
            for (const double value : items_[member].atoms().values) {
                if (values.size() == max_count) {
                    return {values.begin(), values.end()};
                }
                values.insert(value);
            }
        }
        return {values.begin(), values.end()};
    }

    /// Writes the mass at each of `values` to `row`, and returns the total mass of the other atoms.
    static double project_atoms(const Atoms& atoms, std::span<const double> values,
                                std::span<double> row) {
        std::ranges::fill(row, 0);
        double residual_mass = 0;
        for (std::size_t k = 0; k < atoms.size(); ++k) {
            const auto position = std::ranges::lower_bound(values, atoms.values[k]);
            const bool has_cell = position != values.end() && *position == atoms.values[k];
            (has_cell ? row.begin()[position - values.begin()] : residual_mass) += atoms.masses[k];
        }
        return residual_mass;
    }
};

}  // namespace

std::shared_ptr<DistributionCollection> make_collection(std::vector<Density> densities) {
    return std::make_shared<DensityCollection>(std::move(densities));
}

std::shared_ptr<DistributionCollection> make_collection(std::vector<HistogramND> histograms) {
    return std::make_shared<ListCollection<HistogramND, DistributionCollection>>(
        std::move(histograms));
}

}  // namespace l1density::detail
