#include "harness.hpp"
#include "l1density/family.hpp"
#include "l1density/select.hpp"

namespace {

void test_rules() {
    const std::vector candidates = Random(3).draw_densities(17, 3, 9, true);
    Values sample(3000);
    candidates[11].rvs(sample);
    std::ranges::sort(sample);
    for (const double step : {0.0, 1e-3}) {
        const auto contest = ld::Candidates(candidates, {0, step}).contest({sample});
        for (const ld::Rule rule :
             {ld::Rule::lazy_minimum_distance, ld::Rule::modified_minimum_distance,
              ld::Rule::loss_weight, ld::Rule::minimum_distance, ld::Rule::scheffe_tournament}) {
            const ld::Choice choice = ld::select(*contest, rule);
            check(choice.index == 11 && ld::certify(*contest, choice).fits,
                  "the true density is selected");
        }
    }
}

void test_rows() {
    const Values probabilities{0.5, 0.5, 0.1, 0.9, 0.9, 0.1};
    const ld::Rows<double> rows(probabilities, 2);
    const Values sample{0, 1, 1, 1, 1, 1};
    check(ld::select_loss_weight(*ld::Candidates(rows).contest({sample})).index == 1,
          "the row nearest to the sample is selected");
    check(ld::Family(ld::Candidates(rows)).select({Values{0, 1}, Values{80, 20}}).index == 2,
          "the row nearest to the counts is selected");
}

void test_scheffe_test() {
    const Values sample{0.7, 2};
    const ld::Candidates candidates(
        std::vector{make_uniform_density(0, 1), make_uniform_density(0.5, 2.5)});
    check(is_near(candidates.contest({sample})->test(0, 1, {}).distance(), 1.5),
          "a Scheffé test gives the L1 distance");
}

ld::Density make_triangle(double low, double high) {
    return ld::Density::from_points(Values{low, (low + high) / 2, high}, Values{0, 1, 0});
}

void test_raw_values() {
    const ld::Candidates candidates(std::vector{make_triangle(0, 20), make_triangle(5, 25)});
    Values values(20'000);
    make_triangle(0, 20).rvs(values);
    Values truncated = values;
    std::ranges::transform(values, truncated.begin(), [](double x) { return std::floor(x); });
    const ld::Selection result = ld::select(candidates, truncated);
    check(result.index == 0 && result.fits && result.step == 1 && result.lower_bounds[1] > 0,
          "truncated values rule out only the wrong density");
    const ld::SelectOptions options{.recording = {.rounding = ld::RoundingDirection::up}};
    check(!ld::select(candidates, truncated, options).fits, "a declared direction is used");
    std::copy_n(values.begin(), 10'000, values.begin() + 10'000);
    check(ld::select(candidates, values).copies == 2, "duplicated rows are copies");
}

}  // namespace

void test_selection() {
    test_rules();
    test_rows();
    test_scheffe_test();
    test_raw_values();
}
