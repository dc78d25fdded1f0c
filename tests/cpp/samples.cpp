#include "harness.hpp"
#include "l1density/preprocess.hpp"
#include "l1density/reduction.hpp"

namespace {

void test_binning_in_parts() {
    std::vector<float> values(30001);
    for (std::size_t k = 0; k < values.size(); ++k) {
        values[k] = k % 3 == 0 ? 77.5F : static_cast<float>(k * 7919 % values.size());
    }
    const ld::Column column(values.data(), values.size());
    const ld::BinnedSample merged =
        ld::reduce(ld::summarize_column(column), [&](const ld::Binning& binning) {
            std::vector bins = ld::count_bins({values.data(), 999}, binning);
            const std::vector other_bins =
                ld::count_bins({&values[999], values.size() - 999}, binning);
            for (std::size_t k = 0; k < bins.size(); ++k) {
                bins[k].merge(other_bins[k]);
            }
            return bins;
        });
    check(merged.counts == ld::reduce(column).counts, "merged parts equal the whole column");
    check(std::ranges::max(merged.counts) == 10001, "a frequent value gets a separate bin");
}

void test_preprocessing() {
    const Values values = {3, 1, 2, 0, 4, 9};
    const ld::Column column(values.data(), values.size());
    const ld::PreprocessedSample counted =
        ld::preprocess(column, {.counts = Values{5, 7, 8, 900, 2, 0}});
    check(counted.rounding.step == 1 && counted.size == 922, "the step of a frequency table");
    check(counted.point_masses.values == Values{0}, "a frequent value is a point mass");
    check(counted.bounds.low == 0, "a non-negative sample is bounded at 0");
    const ld::PreprocessedSample weighted =
        ld::preprocess(column, {.weights = Values{1e200, 1e200, 1e200, 1e200, 1e200, 1e-200}});
    check(weighted.size == 5 && weighted.continuous_mass == 5, "a negligible weight drops its row");
    const ld::PreprocessedSample floored = ld::preprocess(
        column, {.resolution = {.step = 1}, .rounding = ld::RoundingDirection::down});
    check(
        floored.intervals.lower == Values{0, 1, 2, 3, 4, 9} && floored.intervals.upper.back() == 10,
        "a value that was rounded down is the lower end of its interval");
}

}  // namespace

void test_samples() {
    test_binning_in_parts();
    test_preprocessing();
}
