#include "harness.hpp"
#include "l1density/confine.hpp"
#include "l1density/estimate.hpp"
#include "l1density/histogram.hpp"
#include "l1density/kde.hpp"
#include "l1density/reduction.hpp"

void test_estimation() {
    const Values x = Random(4).draw_sorted(500);
    const ld::Density uniform = make_uniform_density(0, 1);
    for (const ld::Kernel kernel : {ld::Kernel::uniform, ld::Kernel::triangular,
                                    ld::Kernel::epanechnikov, ld::Kernel::gaussian}) {
        const ld::Density f = ld::kernel_estimates(x, std::vector<ld::Smoothing>{{0.1}}, kernel)[0];
        check(ld::distance(ld::reflect_density(f, {0, 1}), uniform) < 0.15,
              "the kernel estimate is near the uniform density");
    }
    check(ld::distance(ld::fit_regular_histograms(x, 0, Values{0.5})[0], uniform) < 0.1,
          "the histogram is near the uniform density");
    check(ld::distance(ld::estimate(ld::BinnedSample::of(x)).density, uniform) < 0.1,
          "the automatic estimate is near the uniform density");
    check(ld::estimate(ld::BinnedSample::of(Values{1, 2, 3}), {.bounds = {0, 4}})
                  .candidates[0]
                  .name == "uniform",
          "three values within bounds give the uniform model");

    Values rounded = Random(5).draw_uniform(5000);
    for (double& value : rounded) {
        value = (std::floor(20 * value) + 0.5) / 20;
    }
    const ld::Density from_values = ld::estimate(rounded).density;
    check(ld::distance(from_values, uniform) < 0.05, "rounded values stand for their intervals");
    check(ld::distance(ld::estimate(ld::reduce({rounded.data(), rounded.size()})).density,
                       from_values) == 0,
          "the bins of reduce are preprocessed too");
}
