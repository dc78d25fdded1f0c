// Exact distances between densities. Each part of a matrix uses its fastest method: merging the
// breaks of each pair, a sweep over blocks of densities, or the kernels for probability rows.
#include <algorithm>
#include <cmath>

#include "cuda/back_end.hpp"
#include "distances/sweep.hpp"
#include "distributions/piece_pair.hpp"
#include "distributions/piecewise.hpp"
#include "l1density/distance.hpp"
#include "metrics/distance_matrix.hpp"
#include "metrics/symmetric_matrix.hpp"
#include "support/compensated_sum.hpp"
#include "support/parallel.hpp"
#include "support/sort.hpp"

namespace l1density {

using namespace detail;

namespace {

using Densities = std::span<const Density>;

// Sorting a block's breaks costs about as much as merging each of them this many times.
constexpr std::size_t min_sweep_pairs_per_density = 4;

// Rounding heights to masses changes a distance by up to 4e-16, which is under 1e-12 of this value.
constexpr double min_row_distance = 2e-3;

void add_piece_integral(const Pieces& f, const Pieces& g, Metric metric, CompensatedSum& sum,
                        const Execution& execution) {
    constexpr std::size_t cells_per_task = 16 * max_pair_run_cells;
    const PiecePair pair = make_piece_pair(f, g);
    const int degree = std::max(f.degree, g.degree);
    const auto kernel = get_integrand_kernels(metric).merge[degree];
    const auto integrate_task = [&](std::size_t task, const Execution&) {
        double integral = 0;
        const std::size_t end = std::min(pair.cell_count, (task + 1) * cells_per_task);
        for (std::size_t cell = task * cells_per_task; cell < end; cell += max_pair_run_cells) {
            integral += kernel(pair, cell, std::min(max_pair_run_cells, end - cell));
        }
        return integral;
    };
    if (pair.cell_count <= cells_per_task) {
        sum.add(integrate_task(0, execution));
        return;
    }
    const double nanoseconds = 3.0 * (degree + 1) * static_cast<double>(pair.cell_count);
    for (const double integral : parallel_map(divide_up(pair.cell_count, cells_per_task),
                                              nanoseconds, execution, integrate_task)) {
        sum.add(integral);
    }
}

double compute_merged_distance(const Density& f, const Density& g, Metric metric,
                               const Execution& execution) {
    CompensatedSum sum;
    add_piece_integral(f.pieces(), g.pieces(), metric, sum, execution);
    const MetricTraits& traits = get_metric_traits(metric);
    for_each_atom(f.atoms(), g.atoms(), [&](double, double f_mass, double g_mass) {
        sum.add(evaluate_integrand(traits.integrand, f_mass, g_mass));
    });
    return traits.integral_to_distance(sum.value());
}

bool has_atoms(const Density& density) { return density.atoms().size() > 0; }

/// Estimates the mean number of pieces and atoms from a subsample, because reading each of many
/// small densities takes as long as merging it.
double estimate_mean_size(Densities densities) {
    const std::size_t sample_size = std::min<std::size_t>(densities.size(), 256);
    std::size_t total_size = 0;
    for (std::size_t k = 0; k < sample_size; ++k) {
        const Density& density = densities[k * densities.size() / sample_size];
        total_size += density.pieces().size() + density.atoms().size();
    }
    return static_cast<double>(total_size) / static_cast<double>(sample_size);
}

/// Prefetches the densities that follow `index`. Small densities are scattered in memory, and
/// accessing one takes two dependent loads.
void prefetch_next_densities(Densities densities, std::size_t index) {
    constexpr std::size_t lookahead = 4;
    constexpr std::size_t values_per_cache_line = 8;
    if (index + 2 * lookahead >= densities.size()) {
        return;
    }
    __builtin_prefetch(&densities[index + 2 * lookahead].pieces());
    __builtin_prefetch(&densities[index + 2 * lookahead].atoms());
    const Pieces& next = densities[index + lookahead].pieces();
    for (const std::vector<double>* values : {&next.breaks, &next.coefficients}) {
        const std::size_t end = std::min(values->size(), 8 * values_per_cache_line);
        for (std::size_t k = 0; k < end; k += values_per_cache_line) {
            __builtin_prefetch(values->data() + k);
        }
    }
}

/// Fills the entries for which `is_selected(row, column)` holds, of which there are about
/// `selected_count`, by merging the breaks of each pair.
template <class Predicate>
void merge_pairs(Densities a, Densities b, const DistanceMatrix& matrix, std::size_t selected_count,
                 const Predicate& is_selected, const Execution& execution) {
    const double nanoseconds_per_pair = 50 + 4 * (estimate_mean_size(a) + estimate_mean_size(b));
    const auto side =
        static_cast<std::size_t>(std::clamp(std::sqrt(2e5 / nanoseconds_per_pair), 1.0, 64.0));
    const std::vector<Tile> tiles = matrix.make_tiles(side * side / std::min(side, b.size()),
                                                      side * side / std::min(side, a.size()));
    parallel_for_with_progress(
        tiles.size(), static_cast<double>(selected_count) * nanoseconds_per_pair, execution,
        [&](std::size_t index, const Execution& inner) {
            matrix.for_each_pair(tiles[index], [&](std::size_t i, std::size_t j) {
                if (is_selected(i, j)) {
                    prefetch_next_densities(a.size() > b.size() ? a : b,
                                            a.size() > b.size() ? i : j);
                    // A single pair uses all the threads.
                    matrix.at(i, j) = compute_merged_distance(
                        a[i], b[j], matrix.metric, matrix.size() == 1 ? execution : inner);
                }
            });
        });
}

std::vector<double> find_unique_atom_values(Densities densities, const Execution& execution) {
    std::vector<double> values;
    for (const Density& density : densities) {
        values.insert(values.end(), density.atoms().values.begin(), density.atoms().values.end());
    }
    std::vector<double> unique_values;
    for (const std::uint32_t k : argsort(values, execution)) {
        if (unique_values.empty() || unique_values.back() != values[k]) {
            unique_values.push_back(values[k]);
        }
    }
    return unique_values;
}

/// Converts atoms to a step function, in which `unique_values[k]` is the cell [k, k + 1).
Pieces convert_atoms_to_steps(const Atoms& atoms, std::span<const double> unique_values) {
    Pieces steps;
    auto position = unique_values.begin();
    for (std::size_t atom = 0; atom < atoms.size(); ++atom) {
        if (*position != atoms.values[atom]) {
            position = std::lower_bound(position, unique_values.end(), atoms.values[atom]);
        }
        const auto rank = static_cast<double>(position++ - unique_values.begin());
        extend_to(steps, rank);
        append_piece<0>(steps, rank + 1, {{atoms.masses[atom]}});
    }
    return steps;
}

/// Fills a matrix in which each density takes part in many pairs.
class DensityDistances {
public:
    DensityDistances(Densities a, Densities b, const DistanceMatrix& matrix,
                     const Execution& execution)
        : densities_(a.begin(), a.end()), matrix_(matrix), execution_(execution) {
        if (!matrix.is_condensed) {
            densities_.insert(densities_.end(), b.begin(), b.end());
        }
    }

    void fill_matrix() const {
        if (!try_fill_as_rows()) {
            fill_by_sweep();
        }
    }

private:
    /// Returns the part of `values` that belongs to the matrix's rows. `values` has the same number
    /// of items for each of `densities_`.
    template <class T>
    [[nodiscard]] std::span<const T> slice_rows(const std::vector<T>& values) const {
        return std::span(values).first(values.size() / densities_.size() * matrix_.row_count);
    }

    template <class T>
    [[nodiscard]] std::span<const T> slice_columns(const std::vector<T>& values) const {
        return std::span(values).last(values.size() / densities_.size() * matrix_.column_count);
    }

    template <class Predicate>
    void merge_selected_pairs(std::size_t selected_count, const Predicate& is_selected) const {
        merge_pairs(slice_rows(densities_), slice_columns(densities_), matrix_, selected_count,
                    is_selected, execution_);
    }

    /// Treats histograms with the same bins and the same atom values as probability rows. Returns
    /// false if the densities are not such, or if too many distances are below `min_row_distance`.
    [[nodiscard]] bool try_fill_as_rows() const {
        const Density& first = densities_.front();
        const auto has_same_cells = [&](const Density& density) {
            return density.pieces().degree == 0 &&
                   density.pieces().breaks == first.pieces().breaks &&
                   density.atoms().values == first.atoms().values;
        };
        if (!matrix_.traits().supports_point_masses ||
            !std::ranges::all_of(densities_, has_same_cells)) {
            return false;
        }
        const std::size_t cell_count = first.pieces().size() + first.atoms().size();
        std::vector<double> masses(densities_.size() * cell_count);
        auto mass = masses.begin();
        for (const Density& density : densities_) {
            const Pieces& pieces = density.pieces();
            for (std::size_t piece = 0; piece < pieces.size(); ++piece) {
                *mass++ = std::max(pieces.coefficients[piece], 0.0) * pieces.width(piece);
            }
            mass = std::ranges::copy(density.atoms().masses, mass).out;
        }
        const std::span out = matrix_.values();
        const Rows<double> rows(slice_rows(masses), cell_count, execution_);
        if (matrix_.is_condensed) {
            pdist(rows, out, matrix_.metric, execution_);
        } else {
            cdist(rows, {slice_columns(masses), cell_count, execution_}, out, matrix_.metric,
                  execution_);
        }

        const auto is_close = [](double distance) { return distance < min_row_distance; };
        const auto close_count = static_cast<std::size_t>(std::ranges::count_if(out, is_close));
        if (close_count > out.size() / 16) {
            return false;
        }
        if (close_count > 0) {
            merge_selected_pairs(close_count, [&](std::size_t i, std::size_t j) {
                return is_close(matrix_.at(i, j));
            });
        }
        return true;
    }

    void sweep_atoms() const {
        const std::vector<double> unique_values = find_unique_atom_values(densities_, execution_);
        std::vector<Pieces> steps(densities_.size());
        std::vector<const Pieces*> members;
        for (std::size_t k = 0; k < densities_.size(); ++k) {
            execution_.checkpoint();
            steps[k] = convert_atoms_to_steps(densities_[k].atoms(), unique_values);
            members.push_back(&steps[k]);
        }
        sweep_distances(slice_rows(members), slice_columns(members), matrix_, SweepMode::accumulate,
                        execution_);
    }

    void fill_by_sweep() const {
        const Pieces placeholder;  // Replaces the densities that the sweep cannot represent.
        std::vector<const Pieces*> members;
        members.reserve(densities_.size());
        for (const Density& density : densities_) {
            members.push_back(is_sweepable(density.pieces()) ? &density.pieces() : &placeholder);
        }
        const auto rows = slice_rows(members);
        const auto columns = slice_columns(members);
        sweep_distances(rows, columns, matrix_, SweepMode::overwrite, execution_);
        if (std::ranges::any_of(densities_, has_atoms)) {
            sweep_atoms();
        }
        const auto excluded_count =
            static_cast<std::size_t>(std::ranges::count(members, &placeholder));
        if (excluded_count > 0) {
            merge_selected_pairs(excluded_count * densities_.size(),
                                 [&](std::size_t i, std::size_t j) {
                                     return rows[i] == &placeholder || columns[j] == &placeholder;
                                 });
        }
    }

    std::vector<Density> densities_;  ///< The rows, then the columns of a rectangular matrix.
    DistanceMatrix matrix_;
    const Execution& execution_;
};

void fill_matrix(Densities a, Densities b, const DistanceMatrix& matrix,
                 const Execution& execution) {
    if (execution.device.is_cuda) {
        const auto make_side = [](Densities densities) { return cuda::make_operand(densities); };
        cuda::fill_matrix(a, b, make_side, matrix, execution);
        return;
    }
    check_point_masses(a, matrix.metric);
    check_point_masses(b, matrix.metric);
    if (matrix.size() == 0) {
        return;
    }
    const std::size_t density_count = a.size() + (matrix.is_condensed ? 0 : b.size());
    if (matrix.size() < min_sweep_pairs_per_density * density_count) {
        merge_pairs(
            a, b, matrix, matrix.size(), [](std::size_t, std::size_t) { return true; }, execution);
    } else {
        DensityDistances(a, b, matrix, execution).fill_matrix();
    }
}

}  // namespace

double distance(const Density& f, const Density& g, Metric metric, const Execution& execution) {
    if (!get_metric_traits(metric).supports_point_masses) {
        check_point_masses({&f, 1}, metric);
        check_point_masses({&g, 1}, metric);
    }
    return compute_merged_distance(f, g, metric, execution);
}

void pdist(Densities densities, std::span<double> out, Metric metric, const Execution& execution) {
    fill_matrix(densities, densities, DistanceMatrix::make_condensed(out, densities.size(), metric),
                execution);
}

void cdist(Densities a, Densities b, std::span<double> out, Metric metric,
           const Execution& execution) {
    const auto matrix = DistanceMatrix::make_rectangular(out, a.size(), b.size(), metric);
    if (!execution.device.is_cuda && are_lists_equal(a, b)) {
        fill_symmetric(matrix, execution, [&](const DistanceMatrix& condensed) {
            fill_matrix(a, a, condensed, execution);
        });
    } else {
        fill_matrix(a, b, matrix, execution);
    }
}

}  // namespace l1density
