// Smoothing splines for the log-density, from a linear function to a spline with jumps. Each fit
// averages over a geometric grid of bandwidths, weighted by marginal likelihood.
#include <algorithm>
#include <cmath>
#include <optional>

#include "distributions/piecewise.hpp"
#include "estimation/models/model.hpp"
#include "estimation/models/splines.hpp"

namespace l1density::detail {
namespace {

constexpr double parameter_penalty = 2.05;
constexpr double linear_penalty = 1;
constexpr double adaptive_penalty = 2.7;
constexpr double break_penalty = 5.4;

/// In standard deviations. At this bandwidth the spline is nearly a parabola.
constexpr double max_bandwidth = 1.2;
/// An end is open (not truncated) if the extrapolated count beyond it is less than this.
constexpr double max_open_tail_count = 4;
constexpr int max_breaks = 24;

Lanes make_geometric_grid(double first, double last) {
    Lanes bandwidths;
    for (std::size_t lane = 0; lane < spline_lane_count; ++lane) {
        bandwidths[lane] =
            first * std::pow(last / first, static_cast<double>(lane) / (spline_lane_count - 1));
    }
    return bandwidths;
}

Lanes make_coarse_bandwidths(const ScaledGrid& grid) {
    return make_geometric_grid(max_bandwidth,
                               std::min(1.5 / static_cast<double>(grid.last - grid.first), 0.1));
}

/// Refits on a finer grid of bandwidths, centred on the best coarse bandwidth.
SplineBatch refine_bandwidth(SplineBatch splines, const ScaledGrid& grid,
                             std::span<const double> factors = {}) {
    const Lanes coarse = make_coarse_bandwidths(grid);
    const double bandwidth = coarse[splines.find_best_lane()];
    const double ratio = coarse[0] / coarse[1];
    splines.copy_lane_to_all(splines.find_best_lane());
    splines.set_bandwidths(
        make_geometric_grid(std::min(bandwidth * ratio, max_bandwidth), bandwidth / ratio),
        factors);
    splines.fit();
    return splines;
}

Fit make_fit(const SplineBatch& splines, std::string description, double penalty) {
    auto [masses, degrees_of_freedom] = splines.average_lanes(splines.get_evidence());
    return {std::move(description), std::move(masses),
            penalty + parameter_penalty * degrees_of_freedom};
}

Fit fit_linear(SplineBatch splines) {
    splines.restrict_to_linear();
    const auto is_open = [](std::size_t lane, std::size_t side) { return (lane >> side) % 2 == 1; };
    for (std::size_t lane = 0; lane < spline_lane_count; ++lane) {
        splines.set_ends(lane, is_open(lane, 0), is_open(lane, 1));
    }
    splines.fit();
    // A closed end always gains about the likelihood of one observation, and adds a parameter.
    Lanes scores = splines.get_evidence();
    for (std::size_t lane = 0; lane < spline_lane_count; ++lane) {
        scores[lane] += (is_open(lane, 0) ? 1.5 : 0) + (is_open(lane, 1) ? 1.5 : 0);
    }
    auto [masses, degrees_of_freedom] = splines.average_lanes(scores);
    return {"exponential", std::move(masses), linear_penalty};
}

/// Returns the expected count beyond one end under linear extrapolation of the best spline.
double estimate_tail_count(const SplineBatch& splines, const ScaledGrid& grid, bool is_low) {
    const std::size_t lane = splines.find_best_lane();
    const std::size_t end = is_low ? grid.first : grid.last - 1;
    const std::size_t inner = is_low ? end + 1 : end - 1;
    const double decay = (splines.get_cell(inner).curve[lane] - splines.get_cell(end).curve[lane]) /
                         ((grid.widths[inner] + grid.widths[end]) / 2);
    return splines.get_cell(end).mean[lane] / grid.widths[end] / std::max(decay, 0.3);
}

/// Fits a spline that is smoothed less where `pilot` is higher, since tall peaks tend to be narrow.
Fit fit_adaptive(SplineBatch splines, const SplineBatch& pilot, const ScaledGrid& grid) {
    const std::size_t lane = pilot.find_best_lane();
    double mean_log_density = 0;
    for (std::size_t k = 0; k < grid.size(); ++k) {
        mean_log_density += grid.counts[k] / grid.total * pilot.get_cell(k).curve[lane];
    }
    std::vector<double> factors(grid.size());
    for (std::size_t k = 0; k < grid.size(); ++k) {
        factors[k] =
            std::exp(2 * std::clamp(pilot.get_cell(k).curve[lane] - mean_log_density, -3.0, 6.0));
    }
    splines.set_bandwidths(make_coarse_bandwidths(grid), factors);
    splines.fit();
    return make_fit(refine_bandwidth(std::move(splines), grid, factors), "adaptive log-spline",
                    adaptive_penalty);
}

struct Break {
    std::size_t cell;
    SplineBatch::Jump jump;
};

/// Returns the break with the largest expected gain. The best spline has partly absorbed the
/// missing break, so the two next smoother ones are also searched.
std::optional<Break> find_next_break(const SplineBatch& splines, const ScaledGrid& grid) {
    const Lanes evidence = splines.get_evidence();
    const std::size_t best = splines.find_best_lane();
    double max_gain = -infinity;
    std::optional<Break> best_break;
    for (std::size_t lane = best - std::min<std::size_t>(best, 2); lane <= best; ++lane) {
        for (std::size_t k = grid.first + 1; k < grid.last; ++k) {
            for (const SplineBatch::Jump jump : {SplineBatch::in_level, SplineBatch::in_slope}) {
                const double expected_gain = 0.3 * (evidence[lane] - evidence[best]) +
                                             splines.get_cell(k).gain[jump][lane] / 2;
                if (expected_gain > max_gain + 1e-6 && splines.get_cell(k).jump[jump] == 0) {
                    max_gain = expected_gain;
                    best_break = {k, jump};
                }
            }
        }
    }
    return best_break;
}

/// Adds breaks greedily, until two consecutive ones fail to improve the penalized evidence.
std::optional<Fit> fit_breaks(SplineBatch splines, const ScaledGrid& grid) {
    const double search_penalty = std::log(grid.total + 1) / 2 + 2;
    double best_score = std::ranges::max(splines.get_evidence());
    std::optional<SplineBatch> best_splines;
    int best_count = 0;
    for (int count = 1; count <= std::min(max_breaks, best_count + 2); ++count) {
        const auto next = find_next_break(splines, grid);
        if (!next) {
            break;
        }
        splines.allow_jump(next->cell, next->jump);
        splines.fit();
        if (const double value = std::ranges::max(splines.get_evidence()) - search_penalty * count;
            value > best_score) {
            best_score = value;
            best_splines = splines;
            best_count = count;
        }
    }
    if (!best_splines) {
        return std::nullopt;
    }
    Fit fit = make_fit(
        refine_bandwidth(*best_splines, grid),
        "log-spline with " + std::to_string(best_count) + (best_count == 1 ? " break" : " breaks"),
        break_penalty * best_count);
    for (std::size_t k = 0; k < grid.size(); ++k) {
        fit.has_jumps = fit.has_jumps || best_splines->get_cell(k).jump[SplineBatch::in_level] > 0;
    }
    return fit;
}

std::vector<Fit> fit_variants(const ScaledGrid& grid, bool allows_breaks) {
    SplineBatch splines(grid);
    std::vector<Fit> fits = {fit_linear(splines)};
    splines.set_bandwidths(make_coarse_bandwidths(grid));
    splines.fit();
    const bool is_low_open = estimate_tail_count(splines, grid, true) < max_open_tail_count;
    const bool is_high_open = estimate_tail_count(splines, grid, false) < max_open_tail_count;
    if (is_low_open || is_high_open) {
        for (std::size_t lane = 0; lane < spline_lane_count; ++lane) {
            splines.set_ends(lane, is_low_open, is_high_open);
        }
        splines.fit();
    }
    const SplineBatch smooth_splines = refine_bandwidth(splines, grid);
    fits.push_back(make_fit(smooth_splines, "log-spline", 0));
    fits.push_back(fit_adaptive(splines, smooth_splines, grid));
    if (auto break_fit = allows_breaks ? fit_breaks(std::move(splines), grid) : std::nullopt) {
        fits.push_back(std::move(*break_fit));
    }
    return fits;
}

}  // namespace

std::vector<Fit> fit_log_splines(const ScaledGrid& grid) { return fit_variants(grid, false); }

std::vector<Fit> fit_log_splines_with_breaks(const ScaledGrid& grid) {
    return fit_variants(grid, true);
}

}  // namespace l1density::detail
