#include "estimation/scale.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numeric>

#include "distributions/piecewise.hpp"

namespace l1density::detail {
namespace {

using Transform = std::function<double(double)>;

constexpr std::size_t min_cell_count = 3;
/// Smooth models cannot fit data whose range exceeds the interquartile range by this factor.
constexpr double max_range_ratio = 300;
/// Outer cells are included up to this many standard deviations beyond the data.
constexpr double max_outer_distance = 2.5;

/// Returns the mean and variance of the counts, each distributed uniformly over its inner cell.
std::pair<double, double> compute_moments(const CellGrid& grid, const std::vector<double>& edges) {
    double mean = 0;
    for (std::size_t cell = grid.first; cell < grid.last; ++cell) {
        mean += grid.counts[cell] / grid.total * std::midpoint(edges[cell], edges[cell + 1]);
    }
    double variance = 0;
    for (std::size_t cell = grid.first; cell < grid.last; ++cell) {
        const double offset = std::midpoint(edges[cell], edges[cell + 1]) - mean;
        const double width = edges[cell + 1] - edges[cell];
        variance += grid.counts[cell] / grid.total * (offset * offset + width * width / 12);
    }
    return {mean, variance};
}

bool has_longer_high_tail(const CellGrid& grid) {
    const double median = grid.get_quantile(0.5);
    return grid.get_quantile(0.99) - median >= 0.9999 * (median - grid.get_quantile(0.01));
}

/// Returns the logarithm of the distance from an origin outside the data. The origin maximizes the
/// normal likelihood of the transformed counts.
Transform make_shifted_log(const CellGrid& grid) {
    const bool is_right_skewed = has_longer_high_tail(grid);
    const double end = grid.edges[is_right_skewed ? grid.first : grid.last];
    const double direction = is_right_skewed ? 1 : -1;
    const auto make_shifted_transform = [=](double log_shift) {
        return [=, shift = std::exp(log_shift)](double x) {
            return direction * std::log((direction * (x - end) + shift) / shift);
        };
    };
    std::vector<double> edges(grid.edges.size());
    const auto compute_likelihood = [&](double log_shift) {
        const auto transform = make_shifted_transform(log_shift);
        double log_jacobian = 0;
        for (std::size_t edge = grid.first; edge <= grid.last; ++edge) {
            edges[edge] = transform(grid.edges[edge]);
        }
        for (std::size_t cell = grid.first; cell < grid.last; ++cell) {
            log_jacobian -=
                grid.counts[cell] * std::abs(std::midpoint(edges[cell], edges[cell + 1]));
        }
        return log_jacobian / grid.total - log_shift -
               std::log(compute_moments(grid, edges).second) / 2;
    };
    double low = std::log(grid.get_width(is_right_skewed ? grid.first : grid.last - 1) / 2);
    double high = std::log(2 * grid.get_extent());
    double best_log_shift = high;
    for (int iteration = 0; iteration < 4; ++iteration) {
        constexpr int step_count = 7;
        const double step = (high - low) / step_count;
        double max_likelihood = -infinity;
        for (int k = 0; k <= step_count; ++k) {
            if (const double value = compute_likelihood(low + k * step); value > max_likelihood) {
                max_likelihood = value;
                best_log_shift = low + k * step;
            }
        }
        low = std::max(low, best_log_shift - step);
        high = std::min(high, best_log_shift + step);
    }
    return make_shifted_transform(best_log_shift);
}

Transform make_asinh(double centre, double unit) {
    // The clamp prevents overflow of the ratio, which is possible only with a pole at zero.
    return [=](double x) { return std::asinh(std::clamp((x - centre) / unit, -1e300, 1e300)); };
}

/// Returns an asinh transform centred on the densest interval, or an empty function if there is no
/// pole.
Transform make_pole_transform(const CellGrid& grid, double interquartile_range) {
    // A pole must have at least 3 times the mean density between the quartiles.
    double max_density = 3 * grid.total / 2 / interquartile_range;
    Transform transform;
    for (std::size_t begin = grid.first; begin < grid.last; ++begin) {
        double count = 0;
        std::size_t end = begin;
        for (; end < grid.last && count < 3.5; ++end) {
            count += grid.counts[end];
        }
        const double width = grid.edges[end] - grid.edges[begin];
        const double density = (count - std::sqrt(count)) / width;
        if (density > max_density * (1 + 1e-4)) {
            max_density = density;
            transform = make_asinh(grid.edges[begin] + width / 2, width / 2);
        }
    }
    return transform;
}

/// Measures distances from origins just outside the ends of the data, where a transform may be
/// singular.
struct SupportEnds {
    explicit SupportEnds(const CellGrid& grid)
        : low(grid.edges[grid.first]),
          high(grid.edges[grid.last]),
          low_margin(grid.get_width(grid.first) / (2 * std::max(grid.counts[grid.first], 1.0))),
          high_margin(grid.get_width(grid.last - 1) /
                      (2 * std::max(grid.counts[grid.last - 1], 1.0))) {}

    [[nodiscard]] double get_distance_from_low(double x) const { return (x - low) + low_margin; }
    [[nodiscard]] double get_distance_from_high(double x) const { return (high - x) + high_margin; }

    double low;
    double high;
    double low_margin;
    double high_margin;
};

Transform make_transform(const CellGrid& grid, Scale scale) {
    constexpr double root_exponent = 0.4;
    const double median = grid.get_quantile(0.5);
    const double interquartile_range = grid.get_quantile(0.75) - grid.get_quantile(0.25);
    const SupportEnds ends(grid);
    switch (scale) {
        case Scale::log:
            return make_shifted_log(grid);
        case Scale::root:
            return [=, is_right_skewed = has_longer_high_tail(grid)](double x) {
                return is_right_skewed
                           ? std::pow(ends.get_distance_from_low(x) / interquartile_range,
                                      root_exponent)
                           : -std::pow(ends.get_distance_from_high(x) / interquartile_range,
                                       root_exponent);
            };
        case Scale::asinh:
            return make_asinh(median, interquartile_range / 2);
        case Scale::logit:
            return [=](double x) {
                return std::log(ends.get_distance_from_low(x)) -
                       std::log(ends.get_distance_from_high(x));
            };
        case Scale::arcsine:
            return [=](double x) {
                return std::atan2(std::sqrt(ends.get_distance_from_low(x)),
                                  std::sqrt(ends.get_distance_from_high(x)));
            };
        case Scale::pole:
            return make_pole_transform(grid, interquartile_range);
        default:
            return [=](double x) { return (x - median) / interquartile_range; };
    }
}

ScaledGrid slice_cells(const CellGrid& grid, std::span<const double> edges, std::size_t begin,
                       std::size_t end) {
    ScaledGrid scaled{begin, grid.first - begin, grid.last - begin, {}, {}, {}, grid.total};
    for (std::size_t cell = begin; cell < end; ++cell) {
        scaled.centres.push_back(std::midpoint(edges[cell], edges[cell + 1]));
        scaled.widths.push_back(edges[cell + 1] - edges[cell]);
        scaled.counts.push_back(grid.counts[cell]);
    }
    return scaled;
}

}  // namespace

std::string_view describe_scale(Scale scale) {
    constexpr std::array<std::string_view, 8> suffixes = {"",
                                                          "",
                                                          " on a log scale",
                                                          " on a root scale",
                                                          " on an asinh scale",
                                                          " on a logit scale",
                                                          " on an arcsine scale",
                                                          " around a pole"};
    return suffixes.at(static_cast<std::size_t>(scale));
}

std::optional<ScaledGrid> transform_grid(const CellGrid& grid, Scale scale) {
    if (scale == Scale::raw) {
        return slice_cells(grid, grid.edges, grid.first, grid.last);
    }
    const Transform transform =
        grid.last - grid.first >= min_cell_count ? make_transform(grid, scale) : nullptr;
    if (!transform) {
        return std::nullopt;
    }
    std::vector<double> edges(grid.edges.size());
    std::ranges::transform(grid.edges, edges.begin(), transform);
    const double interquartile_range =
        transform(grid.get_quantile(0.75)) - transform(grid.get_quantile(0.25));
    if (!(edges[grid.last] - edges[grid.first] < max_range_ratio * interquartile_range)) {
        return std::nullopt;
    }
    const auto [mean, variance] = compute_moments(grid, edges);
    for (double& edge : edges) {
        edge = (edge - mean) / std::sqrt(variance);
    }
    // Beyond the domain of a logarithm the edges are NaN, and these comparisons fail.
    std::size_t begin = grid.first;
    while (begin > 0 && edges[begin - 1] > edges[grid.first] - max_outer_distance) {
        --begin;
    }
    std::size_t end = grid.last;
    while (end < grid.size() && edges[end + 1] < edges[grid.last] + max_outer_distance) {
        ++end;
    }
    ScaledGrid scaled = slice_cells(grid, edges, begin, end);
    const bool is_resolved =
        std::ranges::all_of(scaled.widths, [](double width) { return width > 0; });
    return is_resolved ? std::optional(std::move(scaled)) : std::nullopt;
}

}  // namespace l1density::detail
