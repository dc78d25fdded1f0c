// Shared by the C++ tests: assertions, and seeded random inputs.
//
// There is one suite for each directory of cpp/src; every suite runs the kernels of every
// instruction set. Input sizes are chosen to leave vectors and tiles partly filled.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <random>
#include <source_location>
#include <stdexcept>
#include <string>
#include <vector>

#include "l1density/density.hpp"
#include "l1density/distance.hpp"

namespace ld = l1density;

using Values = std::vector<double>;

/// Throws, with the file and line of the call, unless `condition` is true.
inline void check(bool condition, const char* description,
                  const std::source_location location = std::source_location::current()) {
    if (!condition) {
        throw std::runtime_error(std::string(location.file_name()) + ":" +
                                 std::to_string(location.line()) +
                                 ": check failed: " + description);
    }
}

inline bool is_near(double a, double b, double tolerance = 1e-10) {
    return std::abs(a - b) <= tolerance;
}

inline ld::Density make_uniform_density(double low, double high) {
    return ld::Density::from_histogram(Values{1}, Values{low, high});
}

class Random {
public:
    explicit Random(std::uint64_t seed) : engine_(seed) {}

    /// Returns an integer in [0, end).
    std::size_t draw_index(std::size_t end) { return engine_() % end; }

    Values draw_uniform(std::size_t size) {
        Values values(size);
        std::ranges::generate(values,
                              [&] { return static_cast<double>(engine_() >> 11U) * 0x1p-53; });
        return values;
    }

    Values draw_sorted(std::size_t size) {
        Values values = draw_uniform(size);
        std::ranges::sort(values);
        return values;
    }

    std::vector<ld::Density> draw_densities(std::size_t count, int max_degree,
                                            std::size_t max_piece_count, bool has_atoms = false) {
        std::vector<ld::Density> densities;
        densities.reserve(count);
        while (densities.size() < count) {
            ld::Pieces pieces{
                static_cast<int>(draw_index(static_cast<std::size_t>(max_degree) + 1)),
                draw_sorted(2 + draw_index(max_piece_count)),
                {}};
            pieces.coefficients = draw_uniform(pieces.size() * pieces.term_count());
            densities.emplace_back(
                pieces, has_atoms ? ld::Atoms{{0.25, 0.5}, draw_uniform(2)} : ld::Atoms{});
        }
        return densities;
    }

private:
    std::mt19937_64 engine_;
};

/// Returns 21 densities that `metric` supports: they have atoms unless it is L2.
inline std::vector<ld::Density> make_test_densities(int max_degree, ld::Metric metric) {
    return Random(1).draw_densities(21, max_degree, 12, metric != ld::Metric::l2);
}

/// Calls `test(degree, metric)` for every degree, with the L1 and the L2 metric.
template <class Test>
void for_each_degree_and_metric(const Test& test) {
    for (int degree = 0; degree <= ld::max_degree; ++degree) {
        test(degree, ld::Metric::l1);
        test(degree, ld::Metric::l2);
    }
}

void test_comparison();
void test_cuda();
void test_distances();
void test_distributions();
void test_estimation();
void test_invalid_input();
void test_neighbors();
void test_pairwise();
void test_samples();
void test_selection();
void test_sketch();
void test_support();
void test_threads();
