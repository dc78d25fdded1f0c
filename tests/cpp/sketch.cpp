#include "l1density/sketch.hpp"

#include "harness.hpp"

namespace {

void test_densities(int degree, ld::Metric metric) {
    const std::vector densities = make_test_densities(degree, metric);
    Values estimate(1);
    ld::sketch(std::span(densities).first(2), {.metric = metric, .eps = 0.5}).pdist(estimate);
    check(is_near(estimate[0] / ld::distance(densities[0], densities[1], metric), 1, 0.5),
          "the relative error of a sketch is at most eps");
}

void test_histograms() {
    const std::vector<ld::HistogramND> histograms{{{{0, 1}, {0, 1}}, Values{1}},
                                                  {{{0.5, 1.5}, {0, 1, 2}}, Values{1, 1}}};
    Values estimate(1);
    ld::sketch(histograms, ld::SketchOptions{.eps = 0.2}).pdist(estimate, ld::Estimator::median);
    check(is_near(estimate[0], 1.5, 0.3), "the estimate is within eps of the distance 1.5");
}

}  // namespace

void test_sketch() {
    for_each_degree_and_metric(test_densities);
    test_histograms();
}
