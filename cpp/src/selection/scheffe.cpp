#include "selection/scheffe.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "distributions/piece_pair.hpp"
#include "distributions/piecewise.hpp"
#include "support/compensated_sum.hpp"
#include "support/dispatch.hpp"

namespace l1density::detail {
namespace {

int get_sign(double value) { return (value > 0 ? 1 : 0) - (value < 0 ? 1 : 0); }

double get_atom_mass(const Atoms& atoms, double x) {
    const auto atom = std::ranges::lower_bound(atoms.values, x);
    const bool is_atom = atom != atoms.values.end() && *atom == x;
    return is_atom ? atoms.masses.begin()[atom - atoms.values.begin()] : 0;
}

double get_last_break(const Pieces& pieces) {
    return pieces.breaks.empty() ? -infinity : pieces.breaks.back();
}

/// Returns the sign of f - g on half-open cells, and adds its integrals to `first` and `second`.
Steps compute_continuous_steps(const Pieces& f, const Pieces& g, CompensatedSum& first,
                               CompensatedSum& second, const Execution& execution) {
    constexpr std::size_t runs_per_checkpoint = 128;
    Steps steps;
    if (f.breaks.empty() && g.breaks.empty()) {
        return steps;
    }
    SignRun run;
    run.pair = make_piece_pair(f, g);
    run.sign = 0;
    const std::size_t cells = run.pair.cell_count;
    const SignKernel kernel = get_kernels().signs[std::max(f.degree, g.degree)];
    for (std::size_t cell = 0; cell < cells; cell += max_pair_run_cells) {
        const SignedSums sums = kernel(run, cell, std::min(max_pair_run_cells, cells - cell));
        first.add(sums.first);
        second.add(sums.second);
        if (cell == 0) {
            steps.reserve(run.change_count + 1);
        }
        steps.positions.insert(steps.positions.end(), run.positions,
                               run.positions + run.change_count);
        steps.signs.insert(steps.signs.end(), run.signs, run.signs + run.change_count);
        if ((cell / max_pair_run_cells + 1) % runs_per_checkpoint == 0) {
            execution.checkpoint();
        }
    }
    steps.append(std::max(get_last_break(f), get_last_break(g)), 0);
    return steps;
}

/// Copies a step function from left to right, and overwrites its value on some intervals.
class StepOverwriter {
public:
    StepOverwriter(const Steps& source, std::size_t interval_count) : source_(source) {
        steps_.reserve(source.size() + 2 * interval_count);
    }

    /// Sets the value on `cell`. Successive cells must increase and not overlap.
    void overwrite(Cell cell, int sign) {
        copy_below(cell.low);
        steps_.append(cell.low, sign);
        while (next_index_ < source_.size() && source_.positions[next_index_] < cell.high) {
            ++next_index_;
        }
        steps_.append(cell.high, source_.get_value_after(next_index_));
    }

    Steps finish() && {
        copy_below(infinity);
        return std::move(steps_);
    }

private:
    void copy_below(double end) {
        if (next_index_ < source_.size() && source_.positions[next_index_] < end) {
            steps_.append(source_.positions[next_index_],
                          source_.signs[next_index_]);  // It may merge with the last.
            const auto from =
                source_.positions.begin() + static_cast<std::ptrdiff_t>(++next_index_);
            const auto to = std::lower_bound(from, source_.positions.end(), end);
            const std::int8_t* signs = source_.signs.data() + next_index_;
            steps_.positions.insert(steps_.positions.end(), from, to);
            steps_.signs.insert(steps_.signs.end(), signs, signs + (to - from));
            next_index_ += static_cast<std::size_t>(to - from);
        }
    }

    const Steps& source_;
    std::size_t next_index_ = 0;
    Steps steps_;
};

/// Sets the sign at atoms and at the closed upper ends of the supports, where it can differ from
/// that of the half-open cell.
Steps add_point_signs(const Steps& continuous, const Density& f, const Density& g,
                      CompensatedSum& first, CompensatedSum& second) {
    StepOverwriter overwriter(continuous, f.atoms().size() + g.atoms().size() + 2);
    const double end_f = get_last_break(f.pieces());
    const double end_g = get_last_break(g.pieces());
    double overwritten_end = -infinity;
    const auto overwrite = [&](double point, int sign) {
        overwriter.overwrite({point, get_next_double(point)}, sign);
        overwritten_end = point;
    };
    const auto overwrite_support_ends = [&](double limit) {
        for (const double end : {std::min(end_f, end_g), std::max(end_f, end_g)}) {
            if (overwritten_end < end && end < limit) {
                overwrite(end, get_sign(f.pdf(end) - g.pdf(end)));
            }
        }
    };
    for_each_atom(f.atoms(), g.atoms(), [&](double value, double mass_f, double mass_g) {
        const int sign = get_sign(mass_f - mass_g);
        first.add(sign * mass_f);
        second.add(sign * mass_g);
        overwrite_support_ends(value);
        overwrite(value, sign);
    });
    overwrite_support_ends(infinity);
    return std::move(overwriter).finish();
}

/// Sets `test` to the sign of the mass difference in each cell. Only cells that contain a step
/// change. `locate_cell(x)` returns the cell that contains x, if there is one.
template <class FindCell>
void coarsen_test(TestFunction& test, const Density& f, const Density& g,
                  const FindCell& locate_cell) {
    constexpr double cdf_noise = 1e-15;
    StepOverwriter overwriter(test.steps, test.steps.size());
    double overwritten_end = -infinity;
    for (const double position : test.steps.positions) {
        if (position < overwritten_end) {
            continue;
        }
        if (std::optional<Cell> cell = locate_cell(position)) {
            cell->low = std::max(cell->low, overwritten_end);
            const double mass_difference =
                (compute_mass_below(f, cell->high) - compute_mass_below(f, cell->low)) -
                (compute_mass_below(g, cell->high) - compute_mass_below(g, cell->low));
            overwriter.overwrite(
                *cell, std::abs(mass_difference) > cdf_noise ? get_sign(mass_difference) : 0);
            overwritten_end = cell->high;
        }
    }
    test.steps = std::move(overwriter).finish();
    test.first_integral = integrate_steps(test.steps, f);
    test.second_integral = integrate_steps(test.steps, g);
}

}  // namespace

TestFunction make_test_function(const Density& f, const Density& g, const RoundingGrid& grid,
                                const Execution& execution) {
    CompensatedSum first;
    CompensatedSum second;
    const Steps continuous =
        compute_continuous_steps(f.pieces(), g.pieces(), first, second, execution);
    Steps steps = add_point_signs(continuous, f, g, first, second);
    TestFunction test{0, 0, first.value(), second.value(), grid.direction, std::move(steps)};
    if (needs_cell_tests(grid)) {
        coarsen_test(test, f, g, [&](double x) { return std::optional(find_cell(x, grid)); });
    }
    return test;
}

void coarsen_to_cells(TestFunction& test, const Density& f, const Density& g,
                      std::span<const Cell> cells) {
    coarsen_test(test, f, g, [&](double x) { return find_containing_cell(x, cells); });
}

double integrate_steps(const Steps& steps, const Density& density) {
    CompensatedSum sum;
    std::array<double, 256> cdf;
    for (std::size_t first = 0; first < steps.size(); first += cdf.size()) {
        const std::size_t count = std::min(cdf.size(), steps.size() - first);
        const auto positions = std::span(steps.positions).subspan(first, count);
        density.evaluate(Query::cdf, positions, std::span(cdf).first(count));
        for (std::size_t k = 0; k < count; ++k) {
            sum.add(steps.get_decrement(first + k) *
                    (cdf[k] - get_atom_mass(density.atoms(), positions[k])));
        }
    }
    return sum.value();
}

double compute_mass_below(const Density& density, double x) {
    return density.cdf(x) - get_atom_mass(density.atoms(), x);
}

}  // namespace l1density::detail
