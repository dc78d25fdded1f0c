#include "l1density/comparison.hpp"

#include <algorithm>
#include <cmath>

#include "harness.hpp"

void test_comparison() {
    const Values low{1, 2, 3, 4};
    const Values high{5, 6, 7, 8};
    Values distances(4);
    Values floors(4);
    ld::compare(std::vector<ld::SortedSample>{{low}, {high}}, distances, floors);
    // Of the 70 ways to split the values into two groups, 2 give a distance of 2, and 32 give 1.
    check(distances[1] == 2 && is_near(floors[1], 1, 1e-6),
          "the noise floor matches the exact permutation distribution");

    // The same 4,000 values: exact, rounded to integers, and with every row tripled.
    Values exact;
    Values rounded;
    Values tripled;
    for (int index = 0; index < 4000; ++index) {
        exact.push_back(std::sqrt(index + 0.5) / 8);
        rounded.push_back(std::round(exact.back()));
        tripled.insert(tripled.end(), 3, exact.back());
    }
    distances.resize(9);
    floors.resize(9);
    const auto resolutions = ld::compare(
        std::vector<ld::SortedSample>{{exact}, {rounded}, {tripled}}, distances, floors);
    check(resolutions[0].step == 0 && resolutions[1].step == 1 && resolutions[2].copies == 3,
          "each sample has its own resolution");
    check(std::ranges::max(distances) == 0, "a pair is compared at its coarser resolution");
    check(floors[1] == floors[5], "duplicated rows do not lower the noise floor");
}
