// Builds kernel estimates, selects one on held-out data, and computes their true L1 errors, both
// exactly and from a sketch.
#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <vector>

#include "l1density/candidates.hpp"
#include "l1density/certificate.hpp"
#include "l1density/distance.hpp"
#include "l1density/kde.hpp"
#include "l1density/selection.hpp"
#include "l1density/sketch.hpp"

namespace ld = l1density;

namespace {

std::vector<double> draw_sorted_sample(const ld::Density& density, std::size_t size,
                                       std::uint64_t seed) {
    std::vector<double> sample(size);
    density.rvs(sample, seed);
    std::ranges::sort(sample);
    return sample;
}

}  // namespace

int main() try {
    const auto truth =
        ld::Density::from_points(std::vector{0.0, 1.0, 3.0}, std::vector{0.0, 1.0, 0.0});
    const std::vector training = draw_sorted_sample(truth, 3000, 1);
    const std::vector held_out = draw_sorted_sample(truth, 1000, 2);

    const std::vector<ld::Smoothing> smoothings{{0.001}, {0.01}, {0.1}, {1.0}};
    const auto estimates = ld::kernel_estimates(training, smoothings, ld::Kernel::triangular);
    const auto contest = ld::Candidates(estimates).contest({held_out});
    const ld::Choice choice = ld::select(*contest);
    const ld::Certificate certificate = ld::certify(*contest, choice);

    // The true density has index 0, so condensed distance k is the error of estimate k.
    std::vector densities{truth};
    densities.insert(densities.end(), estimates.begin(), estimates.end());
    std::vector<double> sketched_distances(ld::pair_count(densities.size()));
    ld::sketch(densities, {.eps = 0.1}).pdist(sketched_distances);

    for (std::size_t k = 0; k < smoothings.size(); ++k) {
        std::printf("bandwidth %g: error %.3f, sketched %.3f, lower bound %.3f%s\n",
                    smoothings[k].bandwidth, ld::distance(estimates[k], truth),
                    sketched_distances[k], certificate.lower_bounds[k],
                    k == choice.index ? " (chosen)" : "");
    }
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
