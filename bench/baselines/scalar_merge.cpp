// The baseline for the block sweep: L1 distances by a scalar merge of each pair's breaks.
#include <algorithm>
#include <cmath>
#include <cstddef>

namespace {

/// A view of a density: its breaks, and each piece's height at the left break and slope.
struct DensityView {
    const double* breaks;
    const double* heights;
    const double* slopes;
    std::size_t piece_count;
};

/// Returns the L1 distance between `f` and `g`, which must have the same support.
template <bool IsLinear>
double compute_distance(const DensityView& f, const DensityView& g) {
    double total = 0;
    double left = f.breaks[0];
    for (std::size_t i = 0, j = 0; i < f.piece_count && j < g.piece_count;) {
        const double right = std::min(f.breaks[i + 1], g.breaks[j + 1]);
        const double width = right - left;
        if constexpr (IsLinear) {
            const double a = f.heights[i] + f.slopes[i] * (left - f.breaks[i]) - g.heights[j] -
                             g.slopes[j] * (left - g.breaks[j]);
            const double b = a + (f.slopes[i] - g.slopes[j]) * width;
            const double sum = std::abs(a) + std::abs(b);
            total += width * (a * b < 0 ? (a * a + b * b) / (2 * sum) : sum / 2);
        } else {
            total += width * std::abs(f.heights[i] - g.heights[j]);
        }
        left = right;
        if (f.breaks[i + 1] <= g.breaks[j + 1]) {
            ++i;
        } else {
            ++j;
        }
    }
    return total;
}

}  // namespace

/// Writes the first `row_count` rows of the condensed distance matrix to `out`. Density k has the
/// breaks with indices in [offsets[k], offsets[k + 1]).
extern "C" void merge_pairs(const std::size_t* offsets, const double* breaks, const double* heights,
                            const double* slopes, const bool* is_linear, std::size_t count,
                            std::size_t row_count, double* out) {
    const auto get_density = [&](std::size_t k) {
        return DensityView{breaks + offsets[k], heights + offsets[k], slopes + offsets[k],
                           offsets[k + 1] - offsets[k] - 1};
    };
    for (std::size_t i = 0; i < row_count; ++i) {
        for (std::size_t j = i + 1; j < count; ++j) {
            *out++ = (is_linear[i] || is_linear[j]
                          ? compute_distance<true>
                          : compute_distance<false>)(get_density(i), get_density(j));
        }
    }
}
