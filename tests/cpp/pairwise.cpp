#include "harness.hpp"
#include "l1density/approximate.hpp"

namespace {

template <class Real>
void test_one_row_against_many(std::size_t row_count, std::size_t cell_count) {
    const Values masses = Random(cell_count).draw_uniform(row_count * cell_count);
    const std::vector<Real> values(masses.begin(), masses.end());
    Values expected(ld::pair_count(row_count));
    ld::pdist(ld::Rows<Real>(values, cell_count), expected);
    Values distances(row_count);
    const ld::RawRows<Real> first_row{{values.data(), cell_count}, cell_count};
    ld::Distributions(std::vector{first_row, {values, cell_count}})
        .cdist(1, distances, ld::Metric::l1, {});
    for (std::size_t j = 1; j < row_count; ++j) {
        check(is_near(distances[j], expected[j - 1], 1e-5), "cdist of one row matches pdist");
    }
}

void test_densities(int degree, ld::Metric metric) {
    const std::vector densities = make_test_densities(degree, metric);
    Values estimates(ld::pair_count(densities.size()));
    // The projection uses the same code for all degrees, and takes seconds without optimization.
    const ld::DistanceMethod method =
        degree == ld::max_degree ? ld::DistanceMethod::projection : ld::DistanceMethod::exact;
    ld::Distributions(densities).pdist(estimates, metric, {.eps = 0.2, .method = method});
    for (std::size_t j = 1; j < densities.size(); ++j) {
        check(is_near(estimates[j - 1] / ld::distance(densities[0], densities[j], metric), 1, 0.2),
              "the relative error is at most eps");
    }
}

}  // namespace

void test_pairwise() {
    for (const std::size_t cell_count : {1, 7, 33, 150}) {
        test_one_row_against_many<float>(71, cell_count);
        test_one_row_against_many<double>(71, cell_count);
    }
    for_each_degree_and_metric(test_densities);
}
