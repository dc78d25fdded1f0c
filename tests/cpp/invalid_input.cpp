// Seeded arrays with extreme values and wrong lengths. Each call must either throw
// `std::invalid_argument` or return a valid result.
#include <array>
#include <cfloat>
#include <functional>

#include "harness.hpp"
#include "l1density/approximate.hpp"
#include "l1density/comparison.hpp"
#include "l1density/estimate.hpp"
#include "l1density/family.hpp"
#include "l1density/histogram.hpp"
#include "l1density/kde.hpp"
#include "l1density/reduction.hpp"
#include "l1density/sparse.hpp"

namespace {

class InputFuzzer : public Random {
public:
    using Random::Random;

    double draw_extreme_value() {
        static constexpr std::array extremes{
            0.0,     -0.0,   1.0,      -1.0,      DBL_TRUE_MIN,
            DBL_MIN, 1e-200, 1e200,    1e300,     -1e300,
            DBL_MAX, 0x1p53, HUGE_VAL, -HUGE_VAL, static_cast<double>(NAN)};
        return extremes[draw_index(extremes.size())];
    }

    /// Corrupts `values` with a low probability, so that calls often pass their first checks.
    Values corrupt_values(Values values) {
        if (draw_index(10) == 0) {
            values.resize(draw_index(values.size() + 2));
        }
        if (draw_index(3) == 0) {
            const double scale = std::abs(draw_extreme_value());
            std::ranges::transform(values, values.begin(), [&](double x) { return x * scale; });
        }
        if (!values.empty() && draw_index(3) == 0) {
            values[draw_index(2) == 0 ? values.size() - 1 : draw_index(values.size())] =
                draw_extreme_value();
        }
        return values;
    }

    Values draw_masses(std::size_t size) { return corrupt_values(draw_uniform(size)); }
    Values draw_positions(std::size_t size) { return corrupt_values(draw_sorted(size)); }
    double draw_parameter(double valid_value) {
        return draw_index(4) == 0 ? draw_extreme_value() : valid_value;
    }

    ld::Density draw_density() {
        const std::size_t size = 1 + draw_index(9);
        switch (draw_index(4)) {
            case 0:
                return ld::Density::from_histogram(draw_masses(size), draw_positions(size + 1),
                                                   draw_index(2) == 0);
            case 1:
                return ld::Density::from_points(draw_positions(size + 1), draw_masses(size + 1));
            case 2:
                return ld::Density::from_pmf(draw_masses(size), draw_masses(size));
            default:
                return ld::Density({3, draw_positions(size + 1), draw_masses(4 * size)});
        }
    }

    std::vector<ld::Density> draw_collection() {
        std::vector densities = draw_densities(1 + draw_index(11), 2, 5);
        densities.push_back(draw_density());
        return densities;
    }
};

void check_density(const ld::Density& f) {
    Values draws(9);
    f.rvs(draws);
    for (const double x : draws) {
        check(f.pdf(x) >= 0, "a density is not negative");
        check(is_near(f.cdf(x) + f.sf(x), 1, 1e-6), "cdf + sf is one");
    }
    check(ld::distance(f, f) == 0 && !std::isnan(f.mean()),
          "the distance to itself is 0, and the mean is not NaN");
}

void check_distances(const Values& distances) {
    check(std::ranges::all_of(distances, [](double d) { return d >= 0 && d <= 2; }),
          "distances are from 0 to 2");
}

using Call = void (*)(InputFuzzer&);

constexpr std::array<Call, 12> calls{
    [](InputFuzzer& fuzzer) { check_density(fuzzer.draw_density()); },
    [](InputFuzzer& fuzzer) {
        check_density(ld::Density::mixture(
            std::vector{fuzzer.draw_density(), fuzzer.draw_density()}, fuzzer.draw_masses(2)));
    },
    [](InputFuzzer& fuzzer) {
        const std::vector densities = fuzzer.draw_collection();
        Values distances(ld::pair_count(densities.size()));
        ld::pdist(densities, distances);
        check_distances(distances);
    },
    [](InputFuzzer& fuzzer) {
        const std::vector densities = fuzzer.draw_collection();
        Values distances(ld::pair_count(densities.size()));
        const ld::SketchOptions options{.size = 9 + fuzzer.draw_index(70)};
        (fuzzer.draw_index(2) == 0 ? ld::sketch(densities, options)
                                   : ld::sketch(densities, fuzzer.draw_positions(5), options))
            .pdist(distances);
        check_distances(distances);
    },
    [](InputFuzzer& fuzzer) {
        const Values values = fuzzer.draw_masses(72);
        const ld::Rows<double> rows(values, fuzzer.draw_index(10));
        Values distances(ld::pair_count(rows.size()));
        ld::pdist(rows, distances);
        check_distances(distances);
    },
    [](InputFuzzer& fuzzer) {
        const Values x = fuzzer.draw_positions(9);
        const Values counts = fuzzer.draw_index(2) == 0 ? Values{} : fuzzer.draw_masses(9);
        const ld::Candidates candidates(fuzzer.draw_collection(),
                                        {fuzzer.draw_parameter(0), fuzzer.draw_parameter(0)});
        const auto contest = candidates.contest({x, counts});
        const ld::Choice choice = ld::select(*contest, static_cast<ld::Rule>(fuzzer.draw_index(5)));
        check_distances(ld::certify(*contest, choice, fuzzer.draw_parameter(0.05)).lower_bounds);
    },
    [](InputFuzzer& fuzzer) {
        auto run = ld::Tournament(fuzzer.draw_masses(15)).with_table().start();
        while (const auto edge = run.heaviest()) {
            run.eliminate(edge->first);
        }
        check(run.survivors().size() == 1, "one candidate remains");
    },
    [](InputFuzzer& fuzzer) {
        const std::vector<ld::Smoothing> smoothings{
            {fuzzer.draw_parameter(0.1), fuzzer.draw_parameter(0.01)}};
        check_density(ld::kernel_estimates(fuzzer.draw_positions(9), smoothings,
                                           static_cast<ld::Kernel>(fuzzer.draw_index(4)))[0]);
    },
    [](InputFuzzer& fuzzer) {
        check_density(ld::fit_regular_histograms(fuzzer.draw_positions(9), fuzzer.draw_parameter(0),
                                                 Values{fuzzer.draw_parameter(0.1)})[0]);
    },
    [](InputFuzzer& fuzzer) {
        if (fuzzer.draw_index(8) == 0) {  // This call takes as long as all the others together.
            const Values x = fuzzer.draw_masses(12);
            const ld::BinnedSample binned = ld::reduce({x.data(), x.size()});
            check_density(ld::estimate(binned, {.bounds = {fuzzer.draw_parameter(-HUGE_VAL),
                                                           fuzzer.draw_parameter(HUGE_VAL)}})
                              .density);
        }
    },
    [](InputFuzzer& fuzzer) {
        const std::array parts{fuzzer.draw_positions(30), fuzzer.draw_positions(4),
                               fuzzer.draw_masses(4)};
        Values distances(4);
        Values floors(fuzzer.draw_index(2) * 4);
        ld::compare(
            std::vector<ld::SortedSample>{
                {parts[0]},
                {parts[1], std::span(parts[2]).first(fuzzer.draw_index(2) * parts[2].size())}},
            distances, floors, {{.atoms = fuzzer.draw_positions(2)}, fuzzer.draw_index(4)});
        check_distances(distances);
        check_distances(floors);
    },
    [](InputFuzzer& fuzzer) {
        const ld::HistogramND f({fuzzer.draw_positions(3), fuzzer.draw_sorted(4)},
                                fuzzer.draw_masses(6));
        check_distances(
            {ld::distance(f, {{fuzzer.draw_sorted(2), fuzzer.draw_positions(3)}, Values{1, 2}})});
    },
};

}  // namespace

void test_invalid_input() {
    constexpr std::uint64_t seed_count = 300;
    for (std::size_t index = 0; index < calls.size(); ++index) {
        std::uint64_t rejected_count = 0;
        for (std::uint64_t seed = 0; seed < seed_count; ++seed) {
            try {
                InputFuzzer fuzzer(seed);
                calls[index](fuzzer);
            } catch (const std::invalid_argument&) {
                ++rejected_count;
            } catch (const std::exception& error) {
                throw std::runtime_error("call " + std::to_string(index) + ", seed " +
                                         std::to_string(seed) + ": " + error.what());
            }
        }
        check(rejected_count > 0 && rejected_count < seed_count,
              "some inputs are rejected, and some are accepted");
    }
}
