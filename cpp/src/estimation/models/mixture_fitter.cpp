#include "estimation/models/mixture_fitter.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "support/dispatch.hpp"
#include "support/parallel.hpp"

namespace l1density::detail {
namespace {

constexpr std::size_t simd_group_size = 8;
/// Components are truncated at this many standard deviations.
constexpr double truncation_radius = 6.5;

std::vector<double> compute_log_deviation_offsets(const Mixture& mixture) {
    std::vector<double> offsets;
    double sum = 0;
    for (const Component& component : mixture.components) {
        sum += offsets.emplace_back(std::log(component.deviation));
    }
    for (double& offset : offsets) {
        offset -= sum / static_cast<double>(offsets.size());
    }
    return offsets;
}

void add_prior(const Mixture& mixture, WidthPrior prior, std::span<double> gradient,
               std::span<double> information) {
    const std::vector<double> offsets = compute_log_deviation_offsets(mixture);
    const double inverse_count = 1 / static_cast<double>(offsets.size());
    for (std::size_t b = 0; b < offsets.size(); ++b) {
        const double curvature =
            2 * prior.strength / (prior.unit * prior.unit + offsets[b] * offsets[b]);
        const auto get_derivative = [&](std::size_t k) { return (k == b ? 1 : 0) - inverse_count; };
        for (std::size_t row = 0; row < offsets.size(); ++row) {
            gradient[3 * row + 2] -= curvature * offsets[b] * get_derivative(row);
            for (std::size_t column = 0; column <= row; ++column) {
                information[(3 * row + 2) * gradient.size() + 3 * column + 2] +=
                    curvature * get_derivative(row) * get_derivative(column);
            }
        }
    }
}

/// Solves `matrix` x = `vector` in place, by Cholesky factorization of the lower triangle. Returns
/// false if the matrix is not positive definite or the solution is not finite.
bool solve_cholesky(std::span<double> matrix, std::span<double> vector) {
    const std::size_t size = vector.size();
    const auto get_element = [&](std::size_t row, std::size_t column) -> double& {
        return matrix[row * size + column];
    };
    for (std::size_t row = 0; row < size; ++row) {
        for (std::size_t column = 0; column <= row; ++column) {
            double value = get_element(row, column);
            for (std::size_t k = 0; k < column; ++k) {
                value -= get_element(row, k) * get_element(column, k);
            }
            if (column < row) {
                get_element(row, column) = value * get_element(column, column);
                vector[row] -= get_element(row, column) * vector[column];
            } else if (value > 0) {
                get_element(row, row) = 1 / std::sqrt(value);
                vector[row] *= get_element(row, row);
            } else {
                return false;
            }
        }
    }
    for (std::size_t row = size; row-- > 0;) {
        vector[row] *= get_element(row, row);
        for (std::size_t column = 0; column < row; ++column) {
            vector[column] -= get_element(row, column) * vector[row];
        }
    }
    return std::ranges::all_of(vector, [](double value) { return std::isfinite(value); });
}

/// Returns `mixture` after one damped step. The parameters of a component are its log-count, its
/// mean in standard deviations, and its log-deviation. The result has no components if the linear
/// system cannot be solved.
Mixture apply_scoring_step(const Mixture& mixture, std::vector<double> change,
                           std::vector<double> information, double damping) {
    for (std::size_t k = 0; k < change.size(); ++k) {
        double& diagonal = information[k * (change.size() + 1)];
        diagonal += damping * diagonal + 0.01;
    }
    if (!solve_cholesky(information, change)) {
        return {};
    }
    Mixture updated{mixture.components};
    for (std::size_t b = 0; b < updated.components.size(); ++b) {
        const auto get_clamped_change = [&](std::size_t k) {
            return std::clamp(change[3 * b + k], -1.0, 1.0);
        };
        Component& component = updated.components[b];
        component.count *= std::exp(get_clamped_change(0));
        component.mean += get_clamped_change(1) * component.deviation;
        component.deviation *= std::exp(get_clamped_change(2));
    }
    return updated;
}

}  // namespace

MixtureFitter::MixtureFitter(const ScaledGrid& grid, WidthPrior prior)
    : grid_(grid),
      prior_(prior),
      padded_size_(round_up(grid.size(), simd_group_size)),
      centres_(grid.centres),
      widths_(grid.widths),
      counts_(grid.counts),
      means_(padded_size_),
      terms_(max_components * padded_size_),
      scratch_((3 * max_components + 2) * padded_size_) {
    centres_.resize(padded_size_, grid.centres.back());
    widths_.resize(padded_size_);
    counts_.resize(padded_size_);
}

std::size_t MixtureFitter::find_cell(double position) const {
    return static_cast<std::size_t>(std::ranges::lower_bound(grid_.centres, position) -
                                    grid_.centres.begin());
}

MixtureRun MixtureFitter::make_run() {
    return {gaussians_.data(), gaussians_.size(), centres_.data(), widths_.data(), counts_.data(),
            padded_size_,      get_count_floor(), means_.data(),   terms_.data()};
}

void MixtureFitter::evaluate(Mixture& mixture) {
    gaussians_.clear();
    for (auto& [count, mean, deviation] : mixture.components) {
        // A component narrower than the adjacent cells could fall between their centres. Its mean
        // can start exactly on a centre, so the offset makes the choice of cells independent of
        // rounding.
        const std::size_t next =
            std::clamp<std::size_t>(find_cell(mean + 1e-6 * deviation), 1, grid_.size() - 1);
        deviation = std::max(deviation, 0.6 * std::max(widths_[next - 1], widths_[next]));
        const double radius = truncation_radius * deviation;
        const double height = count / deviation * std::numbers::inv_sqrtpi / std::numbers::sqrt2;
        gaussians_.push_back({std::log(height), mean, 1 / deviation,
                              find_cell(mean - radius) / simd_group_size * simd_group_size,
                              round_up(find_cell(mean + radius), simd_group_size)});
    }
    mixture.score = get_kernels().mixture_likelihood(make_run());
    for (const double offset : compute_log_deviation_offsets(mixture)) {
        mixture.score -=
            prior_.strength * std::log1p(offset * offset / (prior_.unit * prior_.unit));
    }
}

void MixtureFitter::refine(Mixture& mixture, int max_steps) {
    constexpr double convergence_tolerance = 0.02;
    const std::size_t size = 3 * mixture.components.size();
    std::vector<double> gradient(size);
    std::vector<double> information(size * size);
    evaluate(mixture);
    double damping = 0.01;
    bool is_accepted = true;
    for (int step = 0; step < max_steps; ++step) {
        if (is_accepted) {
            get_kernels().mixture_information(make_run(), gradient.data(), information.data(),
                                              scratch_.data());
            add_prior(mixture, prior_, gradient, information);
        }
        Mixture trial = apply_scoring_step(mixture, gradient, information, damping);
        if (!trial.components.empty()) {
            evaluate(trial);
        }
        const double gain = trial.score - mixture.score;
        is_accepted = gain > 0;
        if (is_accepted) {
            mixture = std::move(trial);
        }
        if (std::abs(gain) < convergence_tolerance && damping < 0.02) {
            break;
        }
        damping = is_accepted ? damping / 5 : 8 * damping + 1e-4;
    }
}

}  // namespace l1density::detail
