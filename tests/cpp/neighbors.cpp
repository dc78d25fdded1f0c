#include "harness.hpp"
#include "l1density/approximate.hpp"
#include "l1density/sparse.hpp"

void test_neighbors() {
    using Integers = std::vector<std::int64_t>;
    const std::vector rows =
        ld::convert_sparse_rows(Integers{0, 2, 3, 4}, Integers{1, 9, 9, 5}, Values{1, 3, 1, 1});
    Integers indices(3);
    Values distances(3);
    ld::Distributions(rows).nearest(1, indices, distances, ld::Metric::l1, {});
    check(indices == Integers{1, 0, 0} && is_near(distances[0], 0.5),
          "nearest finds the neighbors of sparse rows");
}
