#include "samples/lattice.hpp"

#include <array>
#include <charconv>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "support/compensated_sum.hpp"
#include "support/quicksort.hpp"

namespace l1density::detail {
namespace {

/// The accepted probability that values with no lattice fit one so closely.
constexpr double rounding_alpha = 1e-6;
/// Two lattices whose steps differ by less than this factor are indistinguishable.
constexpr double min_step_ratio = 1.4;
/// The maximum number of frequent representations of one value that floating-point noise produces.
constexpr std::size_t max_noise_variants = 5;
/// The search uses at most twice this many distinct values.
constexpr std::size_t subsample_size = 1024;

/// The distinct values that the search uses.
struct Subsample {
    double anchor = 0;            ///< A frequent value near the centre.
    std::vector<double> offsets;  ///< From `anchor`, increasing.
    std::vector<double> counts;
    std::vector<double> weights;  ///< The number of observations that each value stands for.
    double total_weight = 0;
    double bulk_radius = 0;  ///< The offset within which 90% of the weight lies.
};

double find_third_largest(std::span<const double> values) {
    std::array<double, 3> largest{};
    for (const double value : values) {
        if (value > largest[2]) {
            largest = {std::max(largest[0], value), std::clamp(value, largest[1], largest[0]),
                       std::min(largest[1], value)};
        }
    }
    return largest[2];
}

double compute_bulk_radius(const Subsample& sample) {
    std::size_t begin = 0;
    std::size_t end = sample.offsets.size();
    for (double outside = 0;;) {
        const bool is_left = -sample.offsets[begin] > sample.offsets[end - 1];
        const std::size_t index = is_left ? begin++ : --end;
        outside += sample.weights[index];
        if (outside > 0.1 * sample.total_weight || begin == end) {
            return std::abs(sample.offsets[index]);
        }
    }
}

Subsample draw_subsample(std::span<const double> values, std::span<const double> counts) {
    Subsample sample;
    if (values.size() <= 2 * subsample_size) {
        sample.offsets.assign(values.begin(), values.end());
        sample.counts.assign(counts.begin(), counts.end());
        sample.weights = sample.counts;
    } else {
        // Evenly spaced observations measure the coverage, and a run of neighbours shows the gaps.
        const double stride = std::accumulate(counts.begin(), counts.end(), 0.0) / subsample_size;
        std::vector<std::size_t> spaced;
        double cumulative_count = 0;
        for (std::size_t index = 0; index < values.size(); ++index) {
            cumulative_count += counts[index];
            while (stride * (static_cast<double>(spaced.size()) + 0.5) <= cumulative_count) {
                spaced.push_back(index);
            }
        }
        constexpr std::size_t half = subsample_size / 2;
        const std::size_t run_begin = std::clamp(spaced[half], half, values.size() - half) - half;
        std::vector<std::size_t> kept(subsample_size);
        std::iota(kept.begin(), kept.end(), run_begin);
        kept.insert(kept.end(), spaced.begin(), spaced.end());
        std::ranges::inplace_merge(kept, kept.begin() + subsample_size);
        kept.erase(std::ranges::unique(kept).begin(), kept.end());
        for (const std::size_t index : kept) {
            sample.offsets.push_back(values[index]);
            sample.counts.push_back(counts[index]);
            sample.weights.push_back(std::ranges::binary_search(spaced, index)
                                         ? std::max(counts[index], stride)
                                         : counts[index]);
        }
    }
    // Any two values lie on a lattice, so the two most frequent count no more than the third.
    const double max_weight = find_third_largest(sample.weights);
    for (double& weight : sample.weights) {
        weight = std::min(weight, max_weight);
        sample.total_weight += weight;
    }
    // The most frequent values can be point masses off the lattice.
    const double anchor_count = find_third_largest(sample.counts);
    auto skipped = std::ranges::count(sample.counts, anchor_count) / 2;
    for (std::size_t index = 0; skipped >= 0; ++index) {
        skipped -= sample.counts[index] == anchor_count ? 1 : 0;
        sample.anchor = sample.offsets[index];
    }
    for (double& offset : sample.offsets) {
        offset -= sample.anchor;
    }
    sample.bulk_radius = compute_bulk_radius(sample);
    return sample;
}

/// The sorted gaps between the values whose counts exceed `min_count`.
std::vector<double> compute_sorted_gaps(const Subsample& sample, double min_count) {
    std::vector<double> gaps;
    gaps.reserve(sample.offsets.size());
    const double* previous = nullptr;
    for (std::size_t index = 0; index < sample.offsets.size(); ++index) {
        if (sample.counts[index] > min_count) {
            if (previous != nullptr) {
                gaps.push_back(sample.offsets[index] - *previous);
            }
            previous = &sample.offsets[index];
        }
    }
    sort_values(gaps);
    return gaps;
}

/// Approximate steps, increasing: small and typical gaps among all values and among tied ones.
std::vector<double> propose_steps(const Subsample& sample) {
    std::vector<double> steps;
    const auto propose_from_gaps = [&](const std::vector<double>& gaps) {
        if (gaps.size() >= 2) {
            const double median = gaps[(gaps.size() - 1) / 2];
            const auto end = std::ranges::upper_bound(gaps, 1.25 * median);
            const double mean =
                std::accumulate(gaps.begin(), end, 0.0) / static_cast<double>(end - gaps.begin());
            steps.insert(steps.end(), {gaps[0], gaps[gaps.size() / 10], median, mean});
        }
    };
    const std::vector<double> gaps = compute_sorted_gaps(sample, 0);
    propose_from_gaps(gaps);
    propose_from_gaps(compute_sorted_gaps(sample, 1));
    if (const double min_count = find_third_largest(sample.counts) / 4; min_count >= 2) {
        propose_from_gaps(compute_sorted_gaps(sample, min_count));
    }
    int jump_count = 0;
    bool has_difference = false;
    for (std::size_t index = 1; index < gaps.size(); ++index) {
        // Noise splits each true value into several, whose gaps are far below the true gaps.
        if (gaps[index] * noise_tolerance > gaps[index - 1] && jump_count++ < 3) {
            steps.push_back(gaps[index]);
        }
        // Seconds printed as minutes, for example, lie on a finer lattice than any gap shows.
        if (const double difference = gaps[index] - gaps[index - 1];
            !has_difference && difference > 1e-4 * gaps[0]) {
            steps.push_back(difference);
            has_difference = true;
        }
    }
    const double min_magnitude = std::max(
        {sample.anchor + sample.offsets.front(), 0.0, -(sample.anchor + sample.offsets.back())});
    const double spacing = std::nextafter(min_magnitude, HUGE_VAL) - min_magnitude;
    std::erase_if(steps, [&](double step) { return step <= std::max(spacing / 2, min_step); });
    std::ranges::sort(steps);
    const auto is_duplicate = [](double kept, double next) { return next - kept <= 0.01 * next; };
    steps.erase(std::ranges::unique(steps, is_duplicate).begin(), steps.end());
    return steps;
}

/// One weighted least-squares update of `lattice`, from the residuals below `max_residual`.
Rounding fit_lattice(std::span<const double> offsets, std::span<const double> weights,
                     const Rounding& lattice, double max_residual = 0.4) {
    double total = 0;
    double index_sum = 0;
    double residual_sum = 0;
    double square_sum = 0;
    double product_sum = 0;
    for (std::size_t k = 0; k < offsets.size(); ++k) {
        const auto [index, residual] = locate_on_lattice(lattice, offsets[k]);
        const double weight = zero_unless(std::abs(residual) < max_residual, weights[k]);
        total += weight;
        index_sum += weight * index;
        residual_sum += weight * residual;
        square_sum += weight * index * index;
        product_sum += weight * index * residual;
    }
    if (total == 0) {
        return lattice;
    }
    const double centre = index_sum / total;
    const double variation = square_sum - centre * index_sum;
    const double slope = variation > 1e-9 * std::max(square_sum, 1.0)
                             ? (product_sum - centre * residual_sum) / variation
                             : 0;
    const double shift = residual_sum / total - slope * centre;
    return {lattice.origin + shift * lattice.step, lattice.step * std::max(1 + slope, 0.1)};
}

double compute_mean_error(std::span<const double> offsets, std::span<const double> weights,
                          const Rounding& lattice) {
    double total = 0;
    double error_sum = 0;
    for (std::size_t k = 0; k < offsets.size(); ++k) {
        total += weights[k];
        error_sum += weights[k] * std::abs(locate_on_lattice(lattice, offsets[k]).residual);
    }
    return total > 0 ? error_sum / total : 0;
}

/// The offsets from `-radius` to `radius`, and their weights.
auto select_within(const Subsample& sample, double radius) {
    const auto begin = std::ranges::lower_bound(sample.offsets, -radius);
    const auto end = std::ranges::upper_bound(sample.offsets, radius);
    return std::pair(std::span(begin, end),
                     std::span(sample.weights.begin() + (begin - sample.offsets.begin()),
                               static_cast<std::size_t>(end - begin)));
}

/// Fits within a growing radius of the anchor; each fit assigns the indices for the next.
Rounding refine_lattice(const Subsample& sample, Rounding lattice) {
    // One distant outlier has enough leverage to determine the least-squares fit.
    const double max_radius = 8 * std::max(sample.bulk_radius, lattice.step);
    const std::size_t max_size = select_within(sample, max_radius).first.size();
    for (double radius_in_steps = 3.5;; radius_in_steps *= 4) {
        const auto [offsets, weights] =
            select_within(sample, std::min(radius_in_steps * lattice.step, max_radius));
        lattice = fit_lattice(offsets, weights, lattice);
        // Values with no lattice have a mean error of a quarter step.
        if (offsets.size() > 32 && compute_mean_error(offsets, weights, lattice) > 0.21) {
            return lattice;
        }
        if (offsets.size() < max_size && radius_in_steps <= 1e12) {
            continue;
        }
        // If most values are exact, the others must not bias the fit.
        std::vector<double> trimmed(weights.begin(), weights.end());
        for (int iteration = 0; iteration < 4; ++iteration) {
            const double max_error = 3 * compute_mean_error(offsets, trimmed, lattice);
            bool has_changed = false;
            for (std::size_t k = 0; k < offsets.size(); ++k) {
                if (trimmed[k] > 0 &&
                    std::abs(locate_on_lattice(lattice, offsets[k]).residual) > max_error) {
                    trimmed[k] = 0;
                    has_changed = true;
                }
            }
            lattice = fit_lattice(offsets, trimmed, lattice);
            if (!has_changed || max_error < 1e-13) {
                break;
            }
        }
        return lattice;
    }
}

/// Chernoff's exponent for a `fraction` of successes that have that `probability` each.
double compute_divergence(double fraction, double probability) {
    return fraction * std::log(fraction / probability) +
           (1 - fraction) * std::log((1 - fraction) / (1 - probability));
}

/// The error, in steps, that 95% of the weight within `tolerance` of the lattice stays below.
double compute_error_quantile(const Subsample& sample, const Rounding& lattice, double tolerance) {
    std::vector<std::pair<double, double>> errors;
    errors.reserve(sample.offsets.size());
    double total = 0;
    for (std::size_t k = 0; k < sample.offsets.size(); ++k) {
        const double error = std::abs(locate_on_lattice(lattice, sample.offsets[k]).residual);
        if (error <= tolerance) {
            errors.emplace_back(error, sample.weights[k]);
            total += sample.weights[k];
        }
    }
    std::ranges::make_heap(errors);
    double tail_weight = errors.front().second;
    while (tail_weight <= 0.05 * total) {
        std::ranges::pop_heap(errors);
        errors.pop_back();
        tail_weight += errors.front().second;
    }
    return std::max(errors.front().first, 1e-16);
}

/// A fast necessary condition for `min_lattice_coverage`, which rejects most lattices early.
bool may_cover(const Subsample& sample, const Rounding& lattice, double tolerance) {
    double remaining = (1 + 1e-9 - min_lattice_coverage) * sample.total_weight;
    for (std::size_t k = 0; k < sample.offsets.size() && remaining >= 0; ++k) {
        const double error = std::abs(locate_on_lattice(lattice, sample.offsets[k]).residual);
        remaining -= zero_unless(error > tolerance, sample.weights[k]);
    }
    return remaining >= 0;
}

/// Returns the lattice's tolerance if it covers more weight than chance explains.
///
/// `finer` is a lattice that already fits, if any. It can have moved values by half its step.
std::optional<double> test_significance(const Subsample& sample, const Rounding& lattice,
                                        const Rounding& finer) {
    const double max_tolerance = std::max(print_tolerance, 0.55 * finer.step / lattice.step);
    for (const double tolerance : {noise_tolerance, max_tolerance}) {
        if (!may_cover(sample, lattice, tolerance)) {
            continue;
        }
        double covered = 0;
        double max_error = 1e-16;
        double square_sum = 0;
        for (std::size_t k = 0; k < sample.offsets.size();) {
            auto position = locate_on_lattice(lattice, sample.offsets[k]);
            double point_weight = 0;
            for (const double index = position.index; position.index == index;) {
                // A lattice point prints as one value, so beyond noise only the most frequent
                // counts.
                if (std::abs(position.residual) <= tolerance) {
                    max_error = std::max(max_error, std::abs(position.residual));
                    point_weight = tolerance == noise_tolerance
                                       ? point_weight + sample.weights[k]
                                       : std::max(point_weight, sample.weights[k]);
                }
                if (++k == sample.offsets.size()) {
                    break;
                }
                position = locate_on_lattice(lattice, sample.offsets[k]);
            }
            covered += point_weight;
            square_sum += point_weight * point_weight;
        }
        if (covered < min_lattice_coverage * sample.total_weight) {
            continue;
        }
        // With so many points and such small errors, the quantile cannot change the result.
        const bool is_exact = max_error < 1e-6 && covered * covered > 8 * square_sum;
        const double error =
            is_exact ? max_error : compute_error_quantile(sample, lattice, tolerance);
        double probability = 2 * error;
        if (finer.has_lattice() && error > noise_tolerance) {
            int hit_count = 0;
            for (int index = -500; index < 500; ++index) {
                const double point = finer.origin + finer.step * index;
                hit_count +=
                    std::abs(locate_on_lattice(lattice, point).residual) <= error + noise_tolerance
                        ? 1
                        : 0;
            }
            probability = std::max(probability, hit_count / 1000.0);
        }
        const double fraction = 0.95 * covered / sample.total_weight;
        // The fit used two degrees of freedom.
        const double effective_point_count = covered * covered / square_sum - 2;
        if (fraction > probability &&
            effective_point_count * compute_divergence(fraction, probability) >
                -std::log(finer.has_lattice() ? coarse_step_alpha : rounding_alpha)) {
            return std::min(max_tolerance, std::max(3 * error, noise_tolerance));
        }
    }
    return std::nullopt;
}

/// Whether the distinct `values` around one point of a lattice with that `step` are its
/// floating-point representations.
///
/// A difference of large operands has a few representations for each binary exponent of the
/// operands. Unlike the values of a narrow mode, those are tied or end in zero bits.
bool are_noise_variants(std::span<const double> values, std::span<const double> counts,
                        double step) {
    const double range = values.back() - values.front();
    if (range <= 1e-9 * step) {
        return true;
    }
    double min_gap = range;
    for (std::size_t index = 1; index < values.size(); ++index) {
        min_gap = std::min(min_gap, values[index] - values[index - 1]);
    }
    // A narrow mode that was itself rounded has evenly spaced values.
    const bool is_evenly_spaced = range <= 1.5 * static_cast<double>(values.size()) * min_gap;
    if (min_gap == std::floor(min_gap) || (is_evenly_spaced && range > 1e-5 * step)) {
        return false;
    }
    const double total = sum_values(counts);
    const double square_sum = std::inner_product(counts.begin(), counts.end(), counts.begin(), 0.0);
    const double min_operand_ulp = std::ldexp(1.0, std::ilogb(range) - 2);
    return total * total <= max_noise_variants * square_sum ||
           std::fmod(values.front(), min_operand_ulp) == 0 ||
           std::fmod(values.back(), min_operand_ulp) == 0;
}

/// Whether most lattice points have more distinct values around them than noise produces.
bool has_narrow_modes(std::span<const double> values, std::span<const double> counts, double anchor,
                      const Rounding& lattice) {
    std::size_t near_count = 0;
    std::size_t spread_count = 0;
    std::size_t variant_count = 0;
    std::size_t begin = 0;
    double point_index = 0;
    const auto finish_point = [&] {
        if (variant_count > max_noise_variants &&
            !are_noise_variants(values.subspan(begin, variant_count),
                                counts.subspan(begin, variant_count), lattice.step)) {
            spread_count += variant_count;
        }
        variant_count = 0;
    };
    for (std::size_t k = 0; k < values.size(); ++k) {
        const auto [index, residual] = locate_on_lattice(lattice, values[k] - anchor);
        if (std::abs(residual) <= noise_tolerance) {
            if (variant_count == 0 || index != point_index) {
                finish_point();
                begin = k;
                point_index = index;
            }
            ++variant_count;
            ++near_count;
        }
    }
    finish_point();
    return 2 * spread_count > near_count;
}

/// Whether the counts on `lattice` are those of a continuous variable that was rounded to it:
/// nearly all rows lie on it, many adjacent points occur, and the counts vary smoothly.
bool has_rounding_counts(std::span<const double> values, std::span<const double> counts,
                         const Rounding& lattice) {
    constexpr std::size_t min_adjacent_pairs = 20;
    constexpr double min_coverage = 0.98;
    // A density has a few peaks and jumps, but a catalogue has many popular prices.
    constexpr std::size_t max_peak_count = 2;
    constexpr double max_peak_fraction = 0.1;
    std::vector<double> indices;
    std::vector<double> cell_counts;
    for (std::size_t k = 0; k < values.size(); ++k) {
        const auto [index, residual] = locate_on_lattice(lattice, values[k]);
        if (std::abs(residual) < 1e-3) {
            indices.push_back(index);
            cell_counts.push_back(counts[k]);
        }
    }
    std::size_t adjacent_pairs = 0;
    std::size_t peak_count = 0;
    double peak_total = 0;
    for (std::size_t k = 0; k < indices.size(); ++k) {
        const bool has_previous = k > 0 && indices[k - 1] + 1 == indices[k];
        const bool has_next = k + 1 < indices.size() && indices[k] + 1 == indices[k + 1];
        const double expected =
            ((has_previous ? cell_counts[k - 1] : 0) + (has_next ? cell_counts[k + 1] : 0)) / 2;
        adjacent_pairs += has_next ? 1 : 0;
        if (cell_counts[k] > 1.3 * expected + 2.2 * std::sqrt(cell_counts[k] + expected / 2)) {
            ++peak_count;
            peak_total += cell_counts[k];
        }
    }
    const double total = sum_values(counts);
    return adjacent_pairs >= min_adjacent_pairs &&
           sum_values(cell_counts) >= min_coverage * total &&
           (peak_count <= max_peak_count || peak_total <= max_peak_fraction * total);
}

/// Whether the points of `lattice` are a round fraction of a step below its multiples.
bool has_price_offset(const Subsample& sample, const Rounding& lattice) {
    const double steps = (sample.anchor + lattice.origin) / lattice.step;
    if (sample.anchor + sample.offsets.front() < 0 || steps > 1e4) {
        return false;
    }
    const double discount = std::ceil(steps) - steps;
    const bool is_float32 = static_cast<float>(sample.anchor) == sample.anchor;
    const double tolerance = std::min((is_float32 ? 1e-6 : 1e-9) * (steps + 1), 2e-4);
    return std::ranges::any_of(
        std::array{0.1, 0.05, 0.04, 0.02, 0.01, 0.005, 0.002, 0.001},
        [&](double round_discount) { return std::abs(discount - round_discount) < tolerance; });
}

/// Whether `lattice` fits the values that are not on `price_lattice`. Every divisor of the prices'
/// step fits the prices, which can be most of the sample.
bool fits_other_values(const Subsample& sample, const Rounding& lattice,
                       const Rounding& price_lattice) {
    double excess_count = 0;
    for (const double offset : sample.offsets) {
        if (std::abs(locate_on_lattice(price_lattice, offset).residual) >= 1e-3) {
            const bool is_exact = std::abs(locate_on_lattice(lattice, offset).residual) < 1e-3;
            excess_count += (is_exact ? 1 : 0) - min_lattice_coverage;
        }
    }
    return excess_count >= 0;
}

/// The lattice of the original unit, if values were converted and rounded again to `printed`.
///
/// The frequent values are then consecutive points of a coarser lattice, with empty cells of
/// `printed` between them that chance cannot explain.
std::optional<Rounding> find_source_lattice(const Subsample& sample, const Rounding& printed) {
    constexpr double min_evidence = 25;  // The negative log-probability of the empty cells.
    const double min_count = std::max(3.0, find_third_largest(sample.counts) / 10);
    std::vector<double> frequent;
    double evidence = 0;
    int skip_count = 0;
    for (std::size_t k = 0; k < sample.offsets.size(); ++k) {
        if (sample.counts[k] < min_count) {
            continue;
        }
        if (k > 0 && sample.counts[k - 1] >= min_count) {
            const double skipped =
                std::round((sample.offsets[k] - sample.offsets[k - 1]) / printed.step) - 1;
            evidence += std::max(skipped, 0.0) * std::min(sample.counts[k - 1], sample.counts[k]);
            skip_count += skipped > 0 ? 1 : 0;
        }
        frequent.push_back(sample.offsets[k]);
    }
    if (frequent.size() < 6 || skip_count < 3 || evidence < min_evidence) {
        return std::nullopt;
    }
    // Towards the ends, a lattice point can be too rare to be among the frequent values.
    const auto core =
        std::span(frequent).subspan(frequent.size() / 6, frequent.size() - frequent.size() / 6 * 2);
    const auto size = static_cast<double>(core.size());
    const double mean = std::accumulate(core.begin(), core.end(), 0.0) / size;
    double product_sum = 0;
    for (std::size_t k = 0; k < core.size(); ++k) {
        product_sum += (static_cast<double>(k) - (size - 1) / 2) * (core[k] - mean);
    }
    const double step = 12 * product_sum / (size * (size * size - 1));
    if (!(step > 1.05 * printed.step)) {
        return std::nullopt;
    }
    const double core_radius = std::max(-core.front(), core.back());
    Rounding lattice{mean - std::fmod((size - 1) / 2, 1) * step, step};
    for (const double radius : {1.0, 1.5, 2.5, 4.0, 8.0}) {
        const auto [offsets, weights] = select_within(sample, radius * core_radius);
        lattice = fit_lattice(offsets, weights, lattice, 0.5);
    }
    lattice.tolerance = std::min(0.65 * printed.step / lattice.step, 0.5);
    double covered = 0;
    double previous_index = -HUGE_VAL;
    for (std::size_t k = 0; k < sample.offsets.size(); ++k) {
        const auto [index, residual] = locate_on_lattice(lattice, sample.offsets[k]);
        if (std::abs(residual) <= lattice.tolerance && index > previous_index) {
            const bool is_in_core =
                sample.offsets[k] > core.front() && sample.offsets[k] <= core.back();
            if (is_in_core && index > previous_index + 1) {
                return std::nullopt;
            }
            covered += sample.weights[k];
            previous_index = index;
        }
    }
    return covered >= 0.97 * sample.total_weight ? std::optional(lattice) : std::nullopt;
}

/// Returns a lattice through 0 whose points round to the same values on `printed` as those of
/// `lattice`, if there is one. Most conversions of units are a factor, and few values leave the
/// fitted step uncertain: whole inches in centimetres can look like a step of 2.5.
std::optional<Rounding> find_proportional_lattice(const Subsample& sample, const Rounding& lattice,
                                                  const Rounding& printed) {
    const double max_error = 0.5001 * printed.step;
    const double origin_index = std::round((sample.anchor + lattice.origin) / lattice.step);
    for (const double shift : {origin_index, origin_index - 1, origin_index + 1}) {
        double low = 0.9 * lattice.step;
        double high = 1.1 * lattice.step;
        for (std::size_t k = 0; k < sample.offsets.size() && low <= high; ++k) {
            const auto [index, residual] = locate_on_lattice(lattice, sample.offsets[k]);
            if (std::abs(residual) <= lattice.tolerance) {
                const double multiple = std::abs(index + shift);
                const double value =
                    (index + shift < 0 ? -1 : 1) * (sample.anchor + sample.offsets[k]);
                low = std::max(low, (value - max_error) / multiple);
                high = std::min(high, (value + max_error) / multiple);
            }
        }
        if (low <= high) {
            const double step = std::midpoint(low, high);
            return Rounding{shift * step - sample.anchor, step,
                            std::clamp(0.55 * printed.step / step, lattice.tolerance, 0.5)};
        }
    }
    return std::nullopt;
}

/// Rounds `step` to six significant digits, if that removes only noise.
double simplify_step(double step) {
    std::array<char, 32> text;
    const char* const end =
        std::to_chars(text.data(), text.data() + text.size(), step, std::chars_format::general, 6)
            .ptr;
    double simplified = step;
    std::from_chars(text.data(), end, simplified);
    return std::abs(simplified / step - 1) < 1e-7 ? simplified : step;
}

}  // namespace

LatticeSearch detect_lattice(std::span<const double> values, std::span<const double> counts) {
    if (values.size() < 3 || std::ranges::max(counts) <= 1) {
        return {};
    }
    const Subsample sample = draw_subsample(values, counts);
    LatticeSearch search;
    Rounding coarsest;
    for (const double step : propose_steps(sample)) {
        const double min_coarser_step = min_step_ratio * coarsest.step;
        if (step <= min_coarser_step) {
            continue;
        }
        Rounding lattice = refine_lattice(sample, {0, step});
        const auto tolerance = lattice.step > min_coarser_step
                                   ? test_significance(sample, lattice, coarsest)
                                   : std::nullopt;
        if (tolerance && !has_narrow_modes(values, counts, sample.anchor, lattice)) {
            lattice.tolerance = *tolerance;
            coarsest = lattice;
            const bool is_price =
                search.price_lattice.has_lattice() ||
                (has_price_offset(sample, lattice) &&
                 !has_rounding_counts(values, counts,
                                      {sample.anchor + lattice.origin, lattice.step}));
            if (!is_price) {
                search.finest_lattice =
                    search.lattice.has_lattice() ? search.finest_lattice : lattice;
                search.lattice = lattice;
            } else if (!search.price_lattice.has_lattice()) {
                search.price_lattice = lattice;
            }
        }
    }
    if (search.price_lattice.has_lattice()) {
        for (Rounding* lattice : {&search.finest_lattice, &search.lattice}) {
            if (lattice->has_lattice() &&
                !fits_other_values(sample, *lattice, search.price_lattice)) {
                *lattice = lattice == &search.lattice ? search.finest_lattice : Rounding{};
            }
        }
    } else if (search.lattice.has_lattice()) {
        search.lattice = find_source_lattice(sample, search.lattice).value_or(search.lattice);
    }
    if (search.lattice.tolerance > noise_tolerance &&
        search.lattice.step > search.finest_lattice.step) {
        search.lattice = find_proportional_lattice(sample, search.lattice, search.finest_lattice)
                             .value_or(search.lattice);
    }
    for (Rounding* lattice : {&search.lattice, &search.price_lattice, &search.finest_lattice}) {
        if (lattice->has_lattice()) {
            lattice->origin += sample.anchor;
            lattice->step = simplify_step(lattice->step);
        }
    }
    return search;
}

}  // namespace l1density::detail
