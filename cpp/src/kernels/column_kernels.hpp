// Single-pass kernels over a long array of values.
#pragma once

#include "kernels/kernel_table.hpp"
#include "kernels/vector.hpp"

namespace l1density::detail {

/// Updates {minimum, maximum, minimum increment, sum of magnitudes} with `value`.
template <class T>
L1DENSITY_INLINE void update_extent(T (&extent)[4], T value, T previous) {
    extent[0] = minimum(value, extent[0]);
    extent[1] = maximum(value, extent[1]);
    extent[2] = minimum(value - previous, extent[2]);
    extent[3] += absolute(value);  // The sum is NaN only if a value is NaN.
}

static Extent find_extent(const double* values, std::size_t size) {
    constexpr double infinity = __builtin_inf();
    double extent[] = {infinity, -infinity, infinity, 0};
    if (size > 0) {
        update_extent(extent, values[0], -infinity);
    }
    std::size_t index = 1;
    if (size > 2 * lanes<double>) {
        Doubles lane_extents[4];
        for (std::size_t k = 0; k < 4; ++k) {
            lane_extents[k] = broadcast<Doubles>(extent[k]);
        }
        for (; index + lanes<double> <= size; index += lanes<double>) {
            update_extent(lane_extents, load(values + index), load(values + index - 1));
        }
        for (std::size_t lane = 0; lane < lanes<double>; ++lane) {
            extent[0] = minimum(lane_extents[0][lane], extent[0]);
            extent[1] = maximum(lane_extents[1][lane], extent[1]);
            extent[2] = minimum(lane_extents[2][lane], extent[2]);
            extent[3] += lane_extents[3][lane];
        }
    }
    for (; index < size; ++index) {
        update_extent(extent, values[index], values[index - 1]);
    }
    return extent[3] >= 0 ? Extent{extent[0], extent[1], extent[2]}
                          : Extent{extent[3], extent[3], extent[3]};
}

static std::size_t count_bracket(BracketCounts& counts, const double* values, std::size_t size,
                                 double* interior) {
    using Counts = Vector<std::int64_t>;
    constexpr double infinity = __builtin_inf();
    const auto low = broadcast<Doubles>(counts.low);
    const auto high = broadcast<Doubles>(counts.high);
    auto minima = broadcast<Doubles>(counts.minimum);
    auto maxima = broadcast<Doubles>(counts.maximum);
    Counts finite{}, below_low{}, up_to_low{}, up_to_high{};
    std::size_t interior_count = 0;
    const auto count_vector = [&](Doubles raw,
                                  const double* source) __attribute__((always_inline)) {
        // Converts infinities to NaN, which fails every comparison.
        const Doubles x = raw + raw * 0.0;
        minima = minimum(x, minima);
        maxima = maximum(x, maxima);
        finite -= x < infinity;
        below_low -= x < low;
        up_to_low -= x <= low;
        up_to_high -= x <= high;
        for (unsigned interior_mask = compare_less(low, x) & compare_less(x, high);
             interior_mask != 0; interior_mask &= interior_mask - 1) {
            interior[interior_count++] = source[__builtin_ctz(interior_mask)];
        }
    };
    std::size_t index = 0;
    for (; index + lanes<double> <= size; index += lanes<double>) {
        prefetch_next_page(values + index);
        count_vector(load(values + index), values + index);
    }
    count_vector(gather([&](std::size_t lane) {
                     return index + lane < size ? values[index + lane] : infinity;
                 }),
                 values + index);
    for (std::size_t lane = 0; lane < lanes<double>; ++lane) {
        counts.minimum = minimum(counts.minimum, minima[lane]);
        counts.maximum = maximum(counts.maximum, maxima[lane]);
        const std::int64_t lane_counts[] = {finite[lane], below_low[lane], up_to_low[lane],
                                            up_to_high[lane]};
        for (std::size_t k = 0; k < 4; ++k) {
            counts.counts[k] += static_cast<std::size_t>(lane_counts[k]);
        }
    }
    return interior_count;
}

static void find_octave_bins(const double* values, std::size_t size, double center, double scale,
                             std::uint64_t* bins) {
    using Bits = Vector<std::uint64_t>;
    const auto write_bins = [&](Doubles x, std::size_t start) __attribute__((always_inline)) {
        const Doubles offset = (x / 2 - center) * scale;
        const Doubles distance = absolute(offset);
        const auto bits = __builtin_bit_cast(Bits, distance);
        const Bits bin_offset =
            distance < 0x1p-40 ? bits >> 49U : (bits >> 43U) - 63 * coarse_octave_bin_count;
        const Bits bin = octave_bin_count / 2 + (offset < 0 ? -bin_offset : bin_offset);
        store(bins + start, distance < 1 ? bin : Bits{} + octave_bin_count);
    };
    std::size_t index = 0;
    for (; index + lanes<double> <= size; index += lanes<double>) {
        prefetch_next_page(values + index);
        write_bins(load(values + index), index);
    }
    write_bins(
        gather([&](std::size_t lane) { return index + lane < size ? values[index + lane] : 0; }),
        index);
}

}  // namespace l1density::detail
