// Times the core without Python. Names and input shapes match those in bench/speed/operations.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <numeric>
#include <random>
#include <sstream>
#include <string>
#include <vector>

#include "l1density/approximate.hpp"
#include "l1density/comparison.hpp"
#include "l1density/estimate.hpp"
#include "l1density/family.hpp"
#include "l1density/reduction.hpp"

namespace ld = l1density;

namespace {

class InputGenerator {
public:
    std::vector<double> draw_uniform(std::size_t size) {
        std::vector<double> values(size);
        std::ranges::generate(values, [&] { return std::generate_canonical<double, 53>(engine_); });
        return values;
    }

    std::vector<double> draw_sorted(std::size_t size) {
        std::vector values = draw_uniform(size);
        std::ranges::sort(values);
        return values;
    }

    std::vector<double> draw_logistic(std::size_t size) {
        std::vector values = draw_uniform(size);
        std::ranges::transform(values, values.begin(),
                               [](double p) { return std::log(p / (1 - p)); });
        return values;
    }

    std::vector<double> create_rows(std::size_t count, std::size_t cell_count) {
        std::vector values = draw_uniform(count * cell_count);
        for (double* row = values.data(); row < values.data() + values.size(); row += cell_count) {
            const double sum = std::reduce(row, row + cell_count);
            std::transform(row, row + cell_count, row, [sum](double mass) { return mass / sum; });
        }
        return values;
    }

    std::vector<ld::Density> create_histograms(std::size_t count, std::size_t bin_count) {
        std::vector<ld::Density> histograms;
        histograms.reserve(count);
        while (histograms.size() < count) {
            histograms.push_back(ld::Density::from_histogram(draw_uniform(bin_count),
                                                             draw_sorted(bin_count + 1), true));
        }
        return histograms;
    }

private:
    std::mt19937_64 engine_{std::random_device{}()};
};

/// Returns the minimum seconds per call, timing short calls in loops.
template <class Call>
double measure_min_seconds(const Call& call) {
    using Clock = std::chrono::steady_clock;
    double min_seconds = 1e9;
    double total_seconds = 0;
    for (int round_index = 0, loop_count = 1; round_index < 2 || total_seconds < 0.3;
         ++round_index) {
        const auto start = Clock::now();
        for (int k = 0; k < loop_count; ++k) {
            call();
        }
        const double seconds = std::chrono::duration<double>(Clock::now() - start).count();
        min_seconds = std::min(min_seconds, seconds / loop_count);
        total_seconds += seconds;
        loop_count *= seconds < 1e-4 ? 2 : 1;
    }
    return min_seconds;
}

}  // namespace

/// Returns one line per operation, with its name and seconds separated by a tab. `scale` is 0 for
/// tiny inputs, 1 for typical ones and 2 for large ones.
extern "C" const char* time_calls(int scale) {
    const auto choose_size = [scale](std::size_t tiny, std::size_t typical, std::size_t large) {
        return scale == 0 ? tiny : scale == 1 ? typical : large;
    };
    std::ostringstream report;
    const auto report_time = [&](const char* name, const auto& call) {
        report << name << '\t' << measure_min_seconds(call) << '\n';
    };
    InputGenerator generator;

    const ld::Density f = generator.create_histograms(1, 300).front();
    const std::vector points = generator.draw_uniform(choose_size(10, 1'000'000, 10'000'000));
    std::vector<double> out(points.size());
    report_time("pdf", [&] { f.evaluate(ld::Query::pdf, points, out); });
    report_time("ppf", [&] { f.evaluate(ld::Query::ppf, points, out); });

    const std::vector pair = generator.create_histograms(2, choose_size(8, 3000, 30'000));
    report_time("distance, constant pieces", [&] { out[0] = ld::distance(pair[0], pair[1]); });
    report_time("scalar pdf", [&] { out[0] = pair[0].pdf(0.37); });

    const std::size_t count = choose_size(5, 1500, 4743);
    const std::vector rows = generator.create_rows(count, 300);
    out.resize(ld::pair_count(count));
    report_time("pdist, float64 rows", [&] { ld::pdist(ld::Rows<double>(rows, 300), out); });

    const std::vector densities = generator.create_histograms(choose_size(5, 500, 1581), 300);
    out.resize(ld::pair_count(densities.size()));
    report_time("pdist, constant pieces", [&] { ld::pdist(densities, out); });

    const std::vector sketched = generator.create_histograms(choose_size(5, 300, 3000), 300);
    report_time("sketch", [&] { out[0] = ld::sketch(sketched, {.size = 400}).values()[0]; });

    const std::vector candidates = generator.create_histograms(choose_size(3, 700, 7000), 300);
    const std::vector sample = generator.draw_sorted(choose_size(30, 50'000, 50'000));
    report_time("select, densities",
                [&] { ld::select(*ld::Candidates(candidates).contest({sample})); });

    const std::vector x = generator.draw_logistic(choose_size(30, 300'000, 3'000'000));
    report_time("estimate", [&] { ld::estimate(ld::reduce({x.data(), x.size()})); });

    std::vector<std::vector<double>> groups(choose_size(2, 100, 316));
    std::vector<ld::SortedSample> samples(groups.size());
    for (std::size_t k = 0; k < groups.size(); ++k) {
        samples[k] = {groups[k] = generator.draw_sorted(700)};
    }
    out.resize(groups.size() * groups.size());
    std::vector noise_floors = out;
    report_time("compare", [&] { ld::compare(samples, out, noise_floors); });

    static std::string text;
    text = report.str();
    return text.c_str();
}
