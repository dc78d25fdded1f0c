// The exact median in one pass: a subsample brackets it, and the pass keeps the values inside.
#include "samples/column_summary.hpp"

#include <cfloat>
#include <cmath>
#include <random>
#include <vector>

#include "support/dispatch.hpp"
#include "support/validation.hpp"

namespace l1density {

using namespace detail;

namespace {

constexpr std::size_t pilot_size = 8192;

double select_value(std::vector<double>& values, std::size_t rank) {
    const auto nth = values.begin() + static_cast<std::ptrdiff_t>(rank);
    std::ranges::nth_element(values, nth);
    return *nth;
}

Bounds estimate_median_bracket(const Column& column) {
    std::mt19937_64 random(column.size());
    std::vector<double> pilot;
    for (std::size_t k = 0; k < pilot_size && column.size() > 0; ++k) {
        double buffer = 0;
        if (const double value = column.read(random() % column.size(), {&buffer, 1})[0];
            std::isfinite(value)) {
            pilot.push_back(value);
        }
    }
    // Four standard deviations of the median's rank in the subsample.
    const auto margin = static_cast<std::size_t>(2 * std::sqrt(pilot.size())) + 1;
    if (2 * margin >= pilot.size()) {
        return {-DBL_MAX, DBL_MAX};
    }
    return {select_value(pilot, pilot.size() / 2 - margin),
            select_value(pilot, pilot.size() / 2 + margin - 1)};
}

struct PartialCounts {
    BracketCounts bracket_counts;
    std::vector<double> inner_values;
};

PartialCounts count_in_bracket(const Column& column, Bounds bracket, const Execution& execution) {
    const BracketCounts start = {bracket.low, bracket.high, DBL_MAX, -DBL_MAX, {}};
    auto parts = scan_column(
        column, column.size(), execution, [&] { return PartialCounts{start, {}}; },
        [count_chunk = get_kernels().count_bracket](PartialCounts& part,
                                                    std::span<const double> values, std::size_t) {
            std::array<double, chunk_size> buffer;
            const std::size_t count =
                count_chunk(part.bracket_counts, values.data(), values.size(), buffer.data());
            part.inner_values.insert(part.inner_values.end(), buffer.data(), buffer.data() + count);
        });
    PartialCounts& total = parts.front();
    for (const PartialCounts& part : std::span(parts).subspan(1)) {
        total.bracket_counts.minimum =
            std::min(total.bracket_counts.minimum, part.bracket_counts.minimum);
        total.bracket_counts.maximum =
            std::max(total.bracket_counts.maximum, part.bracket_counts.maximum);
        for (std::size_t k = 0; k < std::size(part.bracket_counts.counts); ++k) {
            total.bracket_counts.counts[k] += part.bracket_counts.counts[k];
        }
        total.inner_values.insert(total.inner_values.end(), part.inner_values.begin(),
                                  part.inner_values.end());
    }
    return std::move(total);
}

}  // namespace

ColumnSummary summarize_column(const Column& column, const Execution& execution) {
    for (const Bounds bracket : {estimate_median_bracket(column), Bounds{-DBL_MAX, DBL_MAX}}) {
        auto [bracket_counts, inner_values] = count_in_bracket(column, bracket, execution);
        const auto& [finite, below_low, up_to_low, up_to_high] = bracket_counts.counts;
        const std::size_t rank = finite / 2;
        if (finite == 0) {
            return {};
        }
        if (rank >= below_low && rank < up_to_high) {
            double median = rank < up_to_low ? bracket.low : bracket.high;
            if (rank >= up_to_low && rank - up_to_low < inner_values.size()) {
                median = select_value(inner_values, rank - up_to_low);
            }
            return {finite, bracket_counts.minimum, median + 0.0, bracket_counts.maximum};
        }
    }
    throw_invalid_argument("the input changed while it was being read");
}

}  // namespace l1density
