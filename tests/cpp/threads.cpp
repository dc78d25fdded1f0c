// Calls that are just large enough to start threads, and objects that threads share.
#include <future>

#include "harness.hpp"
#include "l1density/approximate.hpp"
#include "l1density/comparison.hpp"
#include "l1density/estimate.hpp"
#include "l1density/family.hpp"
#include "l1density/reduction.hpp"

namespace {

Values run_all_operations(const ld::Execution& execution) {
    Random random(5);
    Values results;
    const auto append_results = [&](std::size_t size, const auto& fill) {
        results.resize(results.size() + size);
        fill(std::span(results).last(size));
    };
    const std::vector densities = random.draw_densities(270, 1, 4, true);
    const Values masses = random.draw_uniform(std::size_t{420} * 33);
    const ld::Rows<double> rows(masses, 33, execution);
    append_results(ld::pair_count(270),
                   [&](auto out) { ld::pdist(densities, out, ld::Metric::l1, execution); });
    append_results(420, [&](auto out) {
        std::vector<std::int64_t> indices(420);
        ld::Distributions(std::vector{rows})
            .nearest(1, indices, out, ld::Metric::l1, {}, execution);
    });
    append_results(ld::pair_count(270), [&](auto out) {
        ld::sketch(densities, {.size = 200}, execution)
            .pdist(out, ld::Estimator::geometric_mean, execution);
    });
    append_results(50'000, [&](auto out) { densities[0].rvs(out, 0, execution); });

    const Values x = random.draw_uniform(300'000);
    results.push_back(ld::reduce({x.data(), x.size()}, execution).counts[99]);
    const Values sample = random.draw_sorted(100);
    results.push_back(ld::estimate(ld::BinnedSample::of(sample), {}, execution).density.mean());
    const std::vector<ld::SortedSample> groups(33, {sample});
    append_results(groups.size() * groups.size(), [&](auto out) {
        Values distances(out.size());
        ld::compare(groups, distances, out, {}, execution);
    });
    const auto contest =
        ld::Candidates(std::vector(densities.begin(), densities.begin() + 70)).contest({sample});
    const Values discrepancies =
        ld::select(*contest, ld::Rule::scheffe_tournament, execution).discrepancies;
    results.insert(results.end(), discrepancies.begin(), discrepancies.end());
    return results;
}

void test_shared_family() {
    Random random(6);
    const ld::Candidates candidates(random.draw_densities(20, 2, 6));
    std::vector<Values> values(200);
    std::vector<ld::SortedSample> samples(values.size());
    for (std::size_t k = 0; k < values.size(); ++k) {
        samples[k] = {values[k] = random.draw_sorted(9)};
    }
    const auto select_indices = [&](const ld::Family& family, std::size_t workers) {
        std::vector<std::size_t> indices(samples.size());
        std::ranges::transform(family.select_many(samples, 0.05, {workers}), indices.begin(),
                               &ld::SelectionSummary::index);
        return indices;
    };
    const ld::Family shared(candidates);
    std::vector<std::future<std::vector<std::size_t>>> futures(4);
    std::ranges::generate(futures, [&] {
        return std::async(std::launch::async, select_indices, std::cref(shared), 2);
    });
    const std::vector expected = select_indices(ld::Family(candidates), 1);
    for (auto& future : futures) {
        check(future.get() == expected, "threads can share a family");
    }
}

void test_cancellation() {
    const std::vector densities = Random(7).draw_densities(600, 0, 4);
    Values out(ld::pair_count(densities.size()));
    double progress = 0;
    const auto cancel_after_progress = [&] {
        if (progress > 0) {
            throw std::overflow_error("cancelled");
        }
    };
    try {
        ld::pdist(densities, out, ld::Metric::l1,
                  {3, cancel_after_progress, [&](double fraction) { progress = fraction; }});
    } catch (const std::overflow_error&) {
        return;
    }
    // The calling thread sees no progress if the other threads completed all the work.
    check(progress == 0, "a poll that throws cancels the call");
}

}  // namespace

void test_threads() {
    static const Values expected = run_all_operations({1});
    check(run_all_operations({3}) == expected,
          "threads and instruction sets give bitwise equal results");
    test_shared_family();
    test_cancellation();
}
