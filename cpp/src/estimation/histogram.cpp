#include "l1density/histogram.hpp"

#include <algorithm>
#include <cmath>

#include "distributions/piecewise.hpp"
#include "support/compensated_sum.hpp"
#include "support/parallel.hpp"
#include "support/resolution.hpp"
#include "support/search.hpp"
#include "support/validation.hpp"

namespace l1density {

using namespace detail;

namespace {

struct Bin {
    double left;
    double right;
};

/// Returns the bin [left, right) that contains `x`, or (left, right] if `is_last`.
Bin find_bin(double x, bool is_last, double origin, double width) {
    const double resolution = get_resolvable_length(x, x);
    if (width < resolution) {
        return {x - resolution, x + resolution};
    }
    if (width < get_resolvable_length(origin, origin)) {
        origin = std::fmod(origin, width);  // An equivalent origin near zero, for precision.
    }
    const auto get_edge = [&](double index) { return origin + index * width; };
    double index = std::floor((x - origin) / width);
    // The quotient is rounded, so correct the index against the stored edges.
    if (get_edge(index) > x || (is_last && get_edge(index) == x)) {
        index -= 1;
    } else if (get_edge(index + 1) < x || (!is_last && get_edge(index + 1) == x)) {
        index += 1;
    }
    return {get_edge(index), get_edge(index + 1)};
}

Density fit_regular_histogram(std::span<const double> sample, std::span<const double> counts,
                              double total_count, double origin, double width) {
    Pieces pieces;
    for (std::size_t begin = 0; begin < sample.size();) {
        const double x = sample[begin];
        const Bin bin = find_bin(x, begin > 0 && x == sample.back(), origin, width);
        const std::size_t end = bin.right == sample.back()
                                    ? sample.size()
                                    : std::max(begin + 1, gallop_to(sample, begin, bin.right));
        extend_to(pieces, bin.left);
        const double left = pieces.breaks.back();
        const double right = std::max(bin.right, std::nextafter(left, infinity));
        const double count = counts.empty() ? static_cast<double>(end - begin)
                                            : sum_values(counts.subspan(begin, end - begin));
        append_piece<0>(pieces, right, {{count / total_count / (right - left)}});
        begin = end;
    }
    return Density(std::move(pieces));
}

}  // namespace

std::vector<Density> fit_regular_histograms(std::span<const double> sample, double origin,
                                            std::span<const double> widths,
                                            const Execution& execution) {
    return fit_regular_histograms(sample, {}, origin, widths, execution);
}

std::vector<Density> fit_regular_histograms(std::span<const double> sample,
                                            std::span<const double> counts, double origin,
                                            std::span<const double> widths,
                                            const Execution& execution) {
    const double total_count = check_sample_size(sample, counts);
    check_positions("origin", {&origin, 1});
    for (const double width : widths) {
        check_width("the bin width", width);
    }
    return parallel_map(widths.size(), static_cast<double>(sample.size() * widths.size()),
                        execution, [&](std::size_t index, const Execution&) {
                            return fit_regular_histogram(sample, counts, total_count, origin,
                                                         widths[index]);
                        });
}

}  // namespace l1density
