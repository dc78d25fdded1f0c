// The sign of the difference of two densities.
#pragma once

#include "kernels/kernel_table.hpp"
#include "kernels/merged_cells.hpp"
#include "kernels/roots.hpp"
#include "kernels/vector.hpp"

namespace l1density::detail {
namespace {

/// Collects the sign changes in a vector of cells, each divided into `Count` subintervals.
template <int Count>
struct Subintervals {
    double starts[Count][lanes<double>];
    unsigned nonempty_masks[Count];
    unsigned positive_masks[Count];
    unsigned negative_masks[Count];

    [[gnu::always_inline]] void set_subinterval(int k, Doubles start, Doubles length,
                                                Doubles difference_area) {
        store(starts[k], start);
        nonempty_masks[k] = compare_less(Doubles{}, length);
        positive_masks[k] = compare_less(Doubles{}, difference_area);
        negative_masks[k] = compare_less(difference_area, Doubles{});
    }

    [[gnu::always_inline]] void record_changes(SignRun& run, int& sign,
                                               std::size_t& change_count) const {
        if constexpr (Count == 1) {
            const unsigned change_mask = (positive_masks[0] ^ (sign > 0 ? ~0U : 0U)) |
                                         (negative_masks[0] ^ (sign < 0 ? ~0U : 0U));
            if ((change_mask & nonempty_masks[0]) == 0) {
                return;
            }
        }
#pragma GCC unroll 8
        for (unsigned lane = 0; lane < lanes<double>; ++lane) {
#pragma GCC unroll 4
            for (int k = 0; k < Count; ++k) {
                const auto get_bit = [&](unsigned mask) {
                    return static_cast<int>(mask >> lane & 1U);
                };
                const int change =
                    (get_bit(positive_masks[k]) - get_bit(negative_masks[k]) - sign) *
                    get_bit(nonempty_masks[k]);
                sign += change;
                run.positions[change_count] = starts[k][lane];
                run.signs[change_count] = static_cast<std::int8_t>(sign);
                change_count += change != 0 ? 1 : 0;
            }
        }
    }
};

}  // namespace

/// Returns the integrals of the sign against f and g over these cells.
template <int Degree>
static SignedSums find_signs(SignRun& run, std::size_t first_cell, std::size_t count) {
    Doubles f_sums[partial_vector_count] = {};
    Doubles g_sums[partial_vector_count] = {};
    int sign = run.sign;
    std::size_t change_count = 0;
    for_each_merged_vector<Degree>(
        run.pair, first_cell, count,
        [&](const auto& p, const auto& q, Doubles left, Doubles right,
            std::size_t partial) __attribute__((always_inline)) {
            const Doubles width = right - left;
            const auto difference = p - q;

            const auto add_areas = [&](Doubles difference_area, Doubles area_f, Doubles area_g) {
                const Doubles signed_width = apply_sign(difference_area, Doubles{}, width);
                f_sums[partial] += signed_width * area_f;
                g_sums[partial] += signed_width * area_g;
            };
            const Doubles margin = compute_sign_margin(difference);
            if (Degree == 0 || compare_less(margin, Doubles{}) == 0) {
                Subintervals<1> undivided;
                add_areas(compute_mean(difference), compute_mean(p), compute_mean(q));
                undivided.set_subinterval(0, left, width, compute_mean(difference));
                undivided.record_changes(run, sign, change_count);
            } else if constexpr (Degree > 0) {
                // A lane without a crossing is split only at 0, so its result is bitwise equal
                // to that of the branch above.
                const auto roots = find_root_candidates(difference);
                Subintervals<Degree + 1> subintervals;
                Doubles lower{};
#pragma GCC unroll 4
                for (int k = 0; k <= Degree; ++k) {
                    const Doubles upper = k < Degree ? (margin < 0 ? roots.points[k] : Doubles{})
                                                     : broadcast<Doubles>(1.0);
                    const auto integrate = [&](const auto& polynomial) {
                        return integrate_to(polynomial, upper) - integrate_to(polynomial, lower);
                    };
                    add_areas(integrate(difference), integrate(p), integrate(q));
                    subintervals.set_subinterval(k, minimum(left + lower * width, right),
                                                 minimum(upper - lower, width),
                                                 integrate(difference));
                    lower = upper;
                }
                subintervals.record_changes(run, sign, change_count);
            }
        });
    run.sign = sign;
    run.change_count = change_count;
    return {sum_partials(f_sums), sum_partials(g_sums)};
}

static std::size_t count_below(const double* values, std::size_t size, double key) {
    Vector<std::int64_t> counts{};
    std::size_t k = 0;
#pragma GCC unroll 4
    for (; k + lanes<double> <= size; k += lanes<double>) {
        counts -= load(values + k) < key;
    }
    std::int64_t count = 0;
    for (std::size_t lane = 0; lane < lanes<double>; ++lane) {
        count += counts[lane];
    }
    for (; k < size; ++k) {
        count += values[k] < key ? 1 : 0;
    }
    return static_cast<std::size_t>(count);
}

}  // namespace l1density::detail
