#include "l1density/preprocess.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "l1density/reduction.hpp"
#include "samples/binned_sample.hpp"
#include "samples/detect_resolution.hpp"
#include "samples/directed_rounding.hpp"
#include "samples/lattice.hpp"
#include "samples/mixed_steps.hpp"
#include "samples/point_masses.hpp"
#include "samples/replicates.hpp"
#include "samples/rounding.hpp"
#include "samples/support_bounds.hpp"
#include "samples/unique_values.hpp"
#include "samples/weights.hpp"
#include "support/compensated_sum.hpp"
#include "support/validation.hpp"

namespace l1density {

using namespace detail;

namespace {

/// A narrower sample would need bins and kernels whose heights overflow.
constexpr double min_spread = 1e-275;

std::span<const double> get_masses(const BinnedSample& bins) {
    return bins.weights.empty() ? bins.counts : bins.weights;
}

void check_magnitude(const BinnedSample& bins) {
    for (const double extreme : {bins.lows.front(), bins.highs.back()}) {
        if (std::abs(extreme) > max_sample_value) {
            throw_invalid_argument("x must stay within 1e+280 in size, but holds ", extreme);
        }
    }
}

void check_spread(const BinnedSample& bins) {
    if (bins.size() < 2 || bins.lows.front() > 1e-250 || bins.highs.back() < -1e-250) {
        return;
    }
    const double low = bins.lows[find_quantile_index(get_masses(bins), 0.25)];
    const double high = bins.highs[find_quantile_index(get_masses(bins), 0.75)];
    const double spread = high > low ? high - low : bins.highs.back() - bins.lows.front();
    if (spread < min_spread) {
        throw_invalid_argument("x has a spread of ", spread,
                               ", but a density needs at least 1e-275: multiply x by a constant");
    }
}

/// Whether nothing is declared or tied, so that every value is exact and continuous.
bool is_trivial(const BinnedSample& bins, const ResolutionOptions& options) {
    if (options.step.value_or(0) > 0 || (options.atoms && !options.atoms->empty())) {
        return false;
    }
    for (std::size_t index = 0; index < bins.size(); ++index) {
        if (is_tied(bins, index)) {
            return false;
        }
    }
    return true;
}

template <class T>
void erase_flagged(std::vector<T>& values, std::span<const std::uint8_t> flags) {
    std::size_t kept_count = 0;
    for (std::size_t index = 0; index < values.size(); ++index) {
        values[kept_count] = values[index];
        kept_count += flags[index] != 0 ? 0 : 1;
    }
    values.resize(kept_count);
}

/// Moves the point masses of `resolution` into the result, and the rest into its continuous part.
PreprocessedSample separate_point_masses(Resolution resolution) {
    PreprocessedSample sample;
    sample.rounding = resolution.rounding;
    sample.copies = resolution.copies;
    sample.has_regular_gaps = resolution.has_regular_gaps;
    BinnedSample& bins = resolution.values;
    sample.size = sum_values(bins.counts);
    const std::span<const double> masses = get_masses(bins);
    if (resolution.is_point_mass.empty()) {
        sample.continuous_mass = bins.weights.empty() ? sample.size : sum_values(masses);
    }
    for (std::size_t index = 0; index < resolution.is_point_mass.size(); ++index) {
        if (resolution.is_point_mass[index] != 0) {
            sample.point_masses.values.push_back(bins.lows[index] + 0.0);  // Never -0.
            sample.point_masses.masses.push_back(masses[index]);
        } else {
            sample.continuous_mass += masses[index];
        }
    }
    std::vector<std::uint8_t> is_removed = resolution.is_point_mass;
    const Irregularity irregularity = sample.rounding.irregularity;
    if (irregularity == Irregularity::mixed_steps) {
        distribute_coarse_rows(resolution);
        for (std::size_t index = 0; index < bins.size(); ++index) {
            is_removed[index] |= bins.counts[index] == 0 ? 1U : 0U;
        }
    }
    if (irregularity == Irregularity::heaping) {
        sample.rounding.irregularity = Irregularity::none;
    }
    if (irregularity == Irregularity::mixed_steps || irregularity == Irregularity::heaping) {
        assign_lattice_intervals(resolution);
    }
    if (sample.rounding.has_lattice() || irregularity == Irregularity::significant_figures ||
        irregularity == Irregularity::varying_steps) {
        sample.intervals = std::move(resolution.nearest);
    }
    sample.is_repeated = std::move(resolution.is_repeated);
    if (std::ranges::count(is_removed, 1) > 0) {
        filter_bins(bins, [&](std::size_t index) { return is_removed[index] == 0; });
        erase_flagged(sample.intervals.lower, is_removed);
        erase_flagged(sample.intervals.upper, is_removed);
        erase_flagged(sample.is_repeated, is_removed);
    }
    sample.continuous = std::move(bins);
    return sample;
}

/// Flags a single exact value as a point mass, since it determines no width for an estimator.
void flag_single_value(Resolution& resolution) {
    const BinnedSample& bins = resolution.values;
    std::vector<std::uint8_t>& flags = resolution.is_point_mass;
    flags.resize(bins.size() == 1 ? 1 : flags.size());
    if (!resolution.rounding.has_lattice() && std::ranges::count(flags, 0) == 1) {
        const auto index = static_cast<std::size_t>(std::ranges::find(flags, 0) - flags.begin());
        flags[index] = bins.lows[index] == bins.highs[index] ? 1 : 0;
    }
}

/// Truncation of values of one sign is rounding down or up, which puts no mass across 0.
RoundingDirection simplify_direction(RoundingDirection direction, const BinnedSample& bins) {
    if (direction != RoundingDirection::toward_zero ||
        (bins.lows.front() < 0 && bins.highs.back() > 0)) {
        return direction;
    }
    return bins.lows.front() < 0 ? RoundingDirection::up : RoundingDirection::down;
}

Resolution resolve_bins(BinnedSample bins, const PreprocessOptions& options) {
    if (!is_trivial(bins, options.resolution)) {
        const RoundingDirection direction = simplify_direction(options.rounding, bins);
        return detect_resolution(std::move(bins), options.resolution, direction);
    }
    Resolution resolution;  // Its other vectors stay empty, which saves their memory.
    resolution.values = std::move(bins);
    resolution.copies = options.resolution.copies.value_or(1);
    return resolution;
}

PreprocessedSample finish_preprocessing(Resolution resolution, const PreprocessOptions& options) {
    const double min_value = resolution.values.lows.front();
    const Bounds declared = enclose_values(options.bounds, resolution.values);
    const RoundingDirection direction = simplify_direction(options.rounding, resolution.values);
    if (!options.resolution.atoms) {
        flag_values_on_bounds(resolution, declared, direction, options.has_width);
    }
    if (!options.has_width) {
        flag_single_value(resolution);
    }
    const Irregularity irregularity = resolution.rounding.irregularity;
    const bool has_cell_intervals = irregularity != Irregularity::significant_figures &&
                                    irregularity != Irregularity::varying_steps;
    const bool is_directed = direction != RoundingDirection::nearest;
    if (is_directed && (!has_cell_intervals || irregularity == Irregularity::mixed_steps)) {
        assign_directed_intervals(resolution, direction);
    }
    PreprocessedSample sample = separate_point_masses(std::move(resolution));
    if (is_directed && has_cell_intervals && sample.rounding.has_lattice()) {
        sample.direction = direction;
        shift_lattice(sample, declared);
    }
    if (!options.has_width) {
        check_spread(sample.continuous);
        if (!options.resolution.copies && irregularity == Irregularity::none &&
            sample.continuous.kind != BinnedSample::Kind::adaptive) {
            const bool are_ties_independent = sample.rounding.has_lattice() && sample.copies == 1;
            sample.copies = std::max(
                sample.copies, estimate_replicate_count(sample.continuous, are_ties_independent));
        }
    }
    sample.bounds = sample.declared_bounds = declared;
    if (options.infer_lower_bound && min_value >= 0) {
        sample.bounds.low = infer_lower_bound(sample, options.has_width);
    }
    for (auto* edges : {&sample.intervals.lower, &sample.intervals.upper}) {
        for (double& edge : *edges) {
            edge = std::clamp(edge, sample.bounds.low, sample.bounds.high);
        }
    }
    return sample;
}

/// Validates bins that `reduce` made, merges their representations and normalizes their weights.
void prepare_bins(BinnedSample& bins, const PreprocessOptions& options) {
    check_resolution_options(options.resolution);
    check_bins(bins);
    for (const auto* sums : {&bins.weights, &bins.squared_weights}) {
        check_length("the weight sums", sums->size(), bins.weights.empty() ? 0 : bins.size(),
                     "one for each bin");
        check_masses("the weight sums", *sums);
    }
    check_magnitude(bins);
    bins.needs_preprocessing = false;
    bins.kind =
        bins.lows == bins.highs ? BinnedSample::Kind::observed : BinnedSample::Kind::adaptive;
    merge_equivalent_values(bins);
    if (!bins.weights.empty()) {
        normalize_weights(bins);
    }
}

/// Whether a bin of several values holds too much of the sample, or a declared point mass.
bool are_bins_too_coarse(const BinnedSample& bins, const ResolutionOptions& options) {
    const double total = sum_values(bins.counts);
    for (std::size_t index = 0; index < bins.size(); ++index) {
        if (bins.lows[index] < bins.highs[index] && bins.counts[index] > total / 100) {
            return true;
        }
    }
    for (const double atom : options.atoms ? *options.atoms : std::span<const double>()) {
        const auto index = static_cast<std::size_t>(std::ranges::lower_bound(bins.highs, atom) -
                                                    bins.highs.begin());
        if (index < bins.size() && bins.lows[index] <= atom &&
            bins.lows[index] < bins.highs[index]) {
            return true;
        }
    }
    return !bins.weights.empty() && has_unresolved_weights(bins);
}

/// Whether the ties that adaptive bins show follow no lattice, and are so many that their meaning
/// also depends on the ties within the wide bins.
bool has_unresolved_ties(const Resolution& resolution) {
    const BinnedSample& bins = resolution.values;
    if (bins.kind != BinnedSample::Kind::adaptive) {
        return false;
    }
    std::size_t single_count = 0;
    std::size_t repeated_count = 0;
    for (std::size_t index = 0; index < resolution.is_repeated.size(); ++index) {
        single_count += bins.lows[index] == bins.highs[index] ? 1 : 0;
        repeated_count += resolution.is_repeated[index];
    }
    return (!resolution.rounding.has_lattice() && has_many_ties(bins)) ||
           (repeated_count >= 64 && 5 * repeated_count > single_count);
}

void check_row_counts(const Column& column, const PreprocessOptions& options) {
    if (!options.counts.empty() && !options.weights.empty()) {
        throw_invalid_argument("give counts (frequencies) or weights (importance), not both");
    }
    for (const auto& [name, counts] :
         {std::pair("counts", options.counts), std::pair("weights", options.weights)}) {
        if (!counts.empty()) {
            check_length(name, counts.size(), column.size(), "as x has");
            check_and_get_mass_scale(name, counts);
        }
    }
    const auto fractional = std::ranges::find_if(
        options.counts, [](double count) { return count != std::floor(count); });
    if (fractional != options.counts.end()) {
        throw_invalid_argument("counts must be whole numbers, but holds ", *fractional);
    }
}

/// `preprocess` of the rows whose weights are not negligible, or nothing if those are all rows.
std::optional<PreprocessedSample> preprocess_without_negligible_rows(const Column& column,
                                                                     PreprocessOptions options,
                                                                     const Execution& execution) {
    const auto [min_weight, max_weight] = std::ranges::minmax(options.weights);
    if (min_weight / max_weight > negligible_weight) {
        return std::nullopt;
    }
    std::vector<double> values;
    std::vector<double> weights;
    for (std::size_t row = 0; row < column.size(); ++row) {
        if (options.weights[row] / max_weight > negligible_weight) {
            double buffer = 0;
            values.push_back(column.read(row, {&buffer, 1})[0]);
            weights.push_back(options.weights[row]);
        }
    }
    options.weights = weights;
    return preprocess(Column(values.data(), values.size()), options, execution);
}

}  // namespace

PreprocessedSample preprocess(const SortedSample& sample, const PreprocessOptions& options) {
    check_resolution_options(options.resolution);
    std::vector<double> values;
    std::vector<double> weights;
    if (sample.is_weighted) {
        check_length("weights", sample.counts.size(), sample.values.size(), "as values has");
        check_and_get_mass_scale("weights", sample.counts);
        const double max_weight = std::ranges::max(sample.counts);
        values.reserve(sample.values.size());
        weights.reserve(sample.values.size());
        for (std::size_t row = 0; row < sample.values.size(); ++row) {
            // Weights of at most 1 have finite squares.
            if (const double weight = sample.counts[row] / max_weight; weight > negligible_weight) {
                values.push_back(sample.values[row]);
                weights.push_back(weight);
            }
        }
    }
    BinnedSample bins =
        find_unique_values(sample.is_weighted ? SortedSample{values, weights, true} : sample);
    check_magnitude(bins);
    if (sample.is_weighted) {
        normalize_weights(bins);
    }
    return finish_preprocessing(resolve_bins(std::move(bins), options), options);
}

PreprocessedSample preprocess(BinnedSample bins, const PreprocessOptions& options) {
    prepare_bins(bins, options);
    return finish_preprocessing(resolve_bins(std::move(bins), options), options);
}

std::optional<PreprocessedSample> try_preprocess(BinnedSample bins,
                                                 const PreprocessOptions& options,
                                                 bool allows_sorting) {
    prepare_bins(bins, options);
    if (are_bins_too_coarse(bins, options.resolution)) {
        return std::nullopt;
    }
    Resolution resolution = resolve_bins(std::move(bins), options);
    if (allows_sorting && has_unresolved_ties(resolution)) {
        return std::nullopt;
    }
    return finish_preprocessing(std::move(resolution), options);
}

PreprocessedSample sort_and_preprocess(const Column& column, const PreprocessOptions& options) {
    check_row_counts(column, options);
    std::vector<double> values(column.size());
    if (const auto view = column.read(0, values); view.data() != values.data()) {
        std::ranges::copy(view, values.begin());
    }
    check_finite("x", values);
    const std::span<const double> row_counts =
        options.weights.empty() ? options.counts : options.weights;
    std::vector<double> counts;
    if (row_counts.empty()) {
        std::ranges::sort(values);
    } else {
        std::vector<std::pair<double, double>> rows;
        for (std::size_t row = 0; row < values.size(); ++row) {
            if (row_counts[row] > 0) {
                rows.emplace_back(values[row], row_counts[row]);
            }
        }
        std::ranges::sort(rows);
        values.clear();
        for (const auto& [value, count] : rows) {
            values.push_back(value);
            counts.push_back(count);
        }
    }
    return preprocess(SortedSample{values, counts, !options.weights.empty()}, options);
}

PreprocessedSample preprocess(const Column& column, const PreprocessOptions& options,
                              const Execution& execution) {
    check_row_counts(column, options);
    if (!options.weights.empty()) {
        if (auto sample = preprocess_without_negligible_rows(column, options, execution)) {
            return std::move(*sample);
        }
    }
    if (column.size() > max_sorted_size && options.counts.empty()) {
        BinnedSample bins = reduce(column, execution);
        // A missing value is reported by the sorting path.
        if (sum_values(bins.counts) == static_cast<double>(column.size())) {
            if (!options.weights.empty()) {
                auto [sums, squares] = sum_weights_by_bin(
                    column, options.weights, std::span(bins.lows).subspan(1), execution);
                bins.weights = std::move(sums);
                bins.squared_weights = std::move(squares);
            }
            if (auto sample = try_preprocess(std::move(bins), options)) {
                return std::move(*sample);
            }
        }
    }
    return sort_and_preprocess(column, options);
}

}  // namespace l1density
