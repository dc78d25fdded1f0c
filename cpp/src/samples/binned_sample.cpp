#include "samples/binned_sample.hpp"

#include <algorithm>
#include <cmath>
#include <random>

#include "l1density/tally.hpp"
#include "samples/binomial.hpp"
#include "support/validation.hpp"

namespace l1density {

using namespace detail;

void detail::check_bins(const BinnedSample& sample) {
    check_sample(sample.lows);
    check_length("highs", sample.highs.size(), sample.lows.size(), "as lows has");
    check_length("counts", sample.counts.size(), sample.lows.size(), "as lows has");
    check_positions("highs", sample.highs);
    check_positions("counts", sample.counts);
    for (std::size_t k = 0; k < sample.size(); ++k) {
        if (!(sample.counts[k] > 0 && sample.lows[k] <= sample.highs[k] &&
              (k == 0 || sample.highs[k - 1] <= sample.lows[k]))) {
            throw_invalid_argument("bins must have positive counts and must not overlap, but bin ",
                                   k, " has ", sample.counts[k], " from ", sample.lows[k], " to ",
                                   sample.highs[k]);
        }
    }
}

BinnedSample BinnedSample::of(std::span<const double> sorted) {
    check_sample(sorted);
    BinnedSample bins;
    for (const double value : sorted) {
        if (bins.size() > 0 && value == bins.lows.back()) {
            bins.counts.back() += 1;
        } else {
            bins.add(value, value, 1);
        }
    }
    bins.needs_preprocessing = true;
    return bins;
}

std::vector<double> split(const BinnedSample& sample, std::uint64_t seed) {
    check_masses("counts", sample.counts);
    std::mt19937_64 engine(seed);
    std::vector<double> held_out_counts;
    held_out_counts.reserve(sample.size());
    for (const double count : sample.counts) {
        // A weight is split as that many observations would be.
        const double trials = std::clamp(std::round(count), 1.0, 0x1p53);
        const auto held_out_count =
            static_cast<double>(sample_holdout_count(static_cast<std::int64_t>(trials), engine));
        held_out_counts.push_back(held_out_count < trials ? held_out_count * (count / trials)
                                                          : count);
    }
    return held_out_counts;
}

}  // namespace l1density
