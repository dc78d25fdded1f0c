// Normal mixtures, fitted by adding one component at a time.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <string_view>

#include "estimation/models/mixture_fitter.hpp"
#include "estimation/models/model.hpp"

namespace l1density::detail {
namespace {

constexpr int trial_steps = 4;
constexpr int final_steps = 30;

/// Returns a component that covers the run of cells with the most significant excess of observed
/// over expected counts, if there is one.
std::optional<Component> propose_component(const ScaledGrid& grid, std::span<const double> means) {
    std::vector<double> observed(grid.size() + 1);
    std::vector<double> expected(grid.size() + 1);
    std::partial_sum(grid.counts.begin(), grid.counts.end(), observed.begin() + 1);
    std::partial_sum(means.begin(), means.end(), expected.begin() + 1);
    double max_statistic = 0;
    std::optional<Component> proposal;
    for (std::size_t length = 1; length < grid.size() / 2; length += (length + 1) / 2) {
        for (std::size_t begin = 0; begin + length <= grid.size(); begin += length / 4 + 1) {
            const std::size_t end = begin + length;
            const double count = observed[end] - observed[begin];
            const double mean = expected[end] - expected[begin];
            const double excess = count - mean;
            const double variance = count + 2 * mean + 1;
            if (excess > 0 && excess * excess > max_statistic * variance * (1 + 1e-6)) {
                max_statistic = excess * excess / variance;
                const double low = grid.centres[begin] - grid.widths[begin] / 2;
                const double high = grid.centres[end - 1] + grid.widths[end - 1] / 2;
                proposal = {1.3 * excess, (low + high) / 2, (high - low) / 2.8};
            }
        }
    }
    return proposal;
}

/// The third and fourth Hermite moments of the residuals under one component.
struct Misfit {
    std::size_t component = 0;
    double skewness = 0;
    double kurtosis = 0;
    double significance = 0;
};

Misfit find_worst_misfit(const ScaledGrid& grid, const MixtureFitter& fitter,
                         const Mixture& mixture) {
    Misfit worst;
    for (std::size_t b = 0; b < mixture.components.size(); ++b) {
        const GaussianComponent& gaussian = fitter.get_gaussian(b);
        Misfit misfit{b};
        for (std::size_t cell = gaussian.begin; cell < std::min(gaussian.end, grid.size());
             ++cell) {
            const double z =
                std::clamp((grid.centres[cell] - gaussian.mean) * gaussian.precision, -4.0, 4.0);
            const double excess = fitter.get_term(b, cell) *
                                  (grid.counts[cell] / fitter.get_expected_counts()[cell] - 1);
            misfit.skewness += excess * z * (z * z - 3);
            misfit.kurtosis += excess * (z * z * (z * z - 6) + 3);
        }
        misfit.significance =
            (misfit.skewness * misfit.skewness / 6 + misfit.kurtosis * misfit.kurtosis / 24) /
            mixture.components[b].count;
        worst = misfit.significance > worst.significance ? misfit : worst;
    }
    return worst;
}

/// Splits a component into two with the same total mean and variance. Their means are `shift`
/// standard deviations to each side, and one is `ratio` times narrower than in an equal split.
Mixture split_component(Mixture mixture, const Misfit& misfit, double shift, double ratio) {
    const auto [count, mean, deviation] = mixture.components[misfit.component];
    const double mean_offset = std::copysign(shift * deviation, misfit.skewness);
    const double equal_deviation = deviation * std::sqrt(1 - shift * shift);
    mixture.components[misfit.component] = {count / 2, mean - mean_offset, equal_deviation / ratio};
    mixture.components.push_back(
        {count / 2, mean + mean_offset, equal_deviation * std::sqrt(2 - 1 / (ratio * ratio))});
    return mixture;
}

/// Returns the best of several initializations with one more component. `mixture` must be the last
/// one that `fitter` evaluated.
Mixture add_component(const ScaledGrid& grid, MixtureFitter& fitter, const Mixture& mixture) {
    const Misfit misfit = find_worst_misfit(grid, fitter, mixture);
    std::vector<Mixture> starts = {split_component(mixture, misfit, 0.7, 1.1)};
    if (misfit.kurtosis > 0) {
        starts.push_back(split_component(mixture, misfit, 0.2, 1.6));
    }
    if (const auto component = propose_component(grid, fitter.get_expected_counts())) {
        starts.emplace_back(mixture).components.push_back(*component);
    }
    for (Mixture& start : starts) {
        fitter.refine(start, trial_steps);
    }
    return std::ranges::max(starts, {}, &Mixture::score);
}

Fit make_fit(const ScaledGrid& grid, const MixtureFitter& fitter, const Mixture& mixture,
             std::string_view component_name, double penalty) {
    const std::size_t size = mixture.components.size();
    Fit fit{
        size == 1 ? "normal" : "mixture of " + std::to_string(size) + std::string(component_name),
        {},
        penalty};
    for (const double mean : fitter.get_expected_counts()) {
        fit.masses.push_back(mean - fitter.get_count_floor());
    }
    double count = 0;
    for (const Component& component : mixture.components) {
        count += component.count;
    }
    if (count > 1.1 * grid.total) {  // The remaining mass lies beyond a bound.
        fit.description.insert(0, "truncated ");
    }
    return fit;
}

/// Fits mixtures of increasing size, with a penalty of `penalty_rate` * ln(sample size) for each
/// component after the first. It stops when two consecutive components gain much less than that.
std::vector<Fit> fit_incrementally(const ScaledGrid& grid, WidthPrior prior, double penalty_rate,
                                   std::string_view component_name) {
    const double penalty = penalty_rate * std::log(std::max(grid.total, 20.0));
    MixtureFitter fitter(grid, prior);
    Mixture mixture{{{grid.total, 0, 1}}};
    std::vector<Fit> fits;
    double best_score = -infinity;
    for (std::size_t size = 1, best_size = 1;; ++size) {
        fitter.refine(mixture, final_steps);
        fitter.evaluate(mixture);
        const double total_penalty = penalty * static_cast<double>(size - 1);
        fits.push_back(make_fit(grid, fitter, mixture, component_name, total_penalty));
        if (const double value = mixture.score - 0.75 * total_penalty; value > best_score) {
            best_score = value;
            best_size = size;
        }
        if (size == std::min(MixtureFitter::max_components, best_size + 2) ||
            3 * size + 3 >= grid.last - grid.first) {
            return fits;
        }
        mixture = add_component(grid, fitter, mixture);
    }
}

}  // namespace

std::vector<Fit> fit_normal_mixtures(const ScaledGrid& grid) {
    return fit_incrementally(grid, {2, 0.5}, 1.3, " normals");
}

std::vector<Fit> fit_tied_mixtures(const ScaledGrid& grid) {
    // This strong prior keeps the widths within a few percent of each other.
    std::vector<Fit> fits = fit_incrementally(grid, {1e4, 10}, 0.83, " equally wide normals");
    fits.erase(fits.begin());
    return fits;
}

}  // namespace l1density::detail
