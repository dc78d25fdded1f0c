#include "harness.hpp"
#include "l1density/histogram_nd.hpp"

namespace {

template <class Real>
void test_rows(std::size_t row_count, std::size_t cell_count) {
    const Values masses = Random(cell_count).draw_uniform(row_count * cell_count);
    const std::vector<Real> values(masses.begin(), masses.end());
    const ld::Rows<Real> rows(values, cell_count);
    Values condensed(ld::pair_count(row_count));
    ld::pdist(rows, condensed);
    for (std::size_t i = 0; i < row_count; ++i) {
        for (std::size_t j = i + 1; j < row_count; ++j) {
            double expected = 0;
            for (std::size_t cell = 0; cell < cell_count; ++cell) {
                expected += std::abs(static_cast<double>(rows.row(i)[cell]) - rows.row(j)[cell]);
            }
            check(is_near(condensed[ld::pair_index(row_count, i, j)], expected, 1e-5),
                  "pdist matches a direct sum");
        }
    }
    Values square(row_count * row_count, -1);
    ld::cdist(rows, rows, square);
    for (std::size_t i = 0; i < row_count; ++i) {
        for (std::size_t j = 0; j < row_count; ++j) {
            const double expected =
                i == j ? 0 : condensed[ld::pair_index(row_count, std::min(i, j), std::max(i, j))];
            check(square[i * row_count + j] == expected, "cdist of equal rows equals pdist");
        }
    }
}

void test_densities(int degree, ld::Metric metric) {
    const std::vector densities = make_test_densities(degree, metric);
    Values condensed(ld::pair_count(densities.size()));
    ld::pdist(densities, condensed, metric);
    for (std::size_t j = 1; j < densities.size(); ++j) {
        check(is_near(condensed[j - 1], ld::distance(densities[0], densities[j], metric), 1e-9),
              "the block sweep matches the single-pair kernel");
    }
}

void test_histograms() {
    const ld::HistogramND f({{0, 1}, {0, 1}}, Values{1});
    const ld::HistogramND g({{0.5, 1.5}, {0, 1, 2}}, Values{1, 1});
    check(is_near(ld::distance(f, g), 1.5), "the distance of the two rectangles is 1.5");
}

}  // namespace

void test_distances() {
    for (const std::size_t cell_count : {1, 7, 33, 150}) {
        test_rows<float>(71, cell_count);
        test_rows<double>(71, cell_count);
    }
    for_each_degree_and_metric(test_densities);
    test_histograms();
}
