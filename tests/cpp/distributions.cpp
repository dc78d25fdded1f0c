#include "harness.hpp"

namespace {

void test_quantiles(int degree) {
    const ld::Density density = make_test_densities(degree, ld::Metric::l2)[0];
    const Values probabilities = Random(2).draw_uniform(19);
    Values points(probabilities.size());
    density.evaluate(ld::Query::ppf, probabilities, points);
    for (std::size_t k = 0; k < probabilities.size(); ++k) {
        check(is_near(density.cdf(points[k]), probabilities[k]), "ppf inverts cdf");
        check(points[k] == density.ppf(probabilities[k]), "batched and scalar ppf are equal");
    }
}

}  // namespace

void test_distributions() {
    for (int degree = 0; degree <= ld::max_degree; ++degree) {
        test_quantiles(degree);
    }
}
