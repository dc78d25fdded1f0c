// Simulates Cauchy or Brownian motion along cells, for one block of sketch coordinates.
//
// `moments[j]` is the integral of u^j against the motion since the last restart, so the integral
// of a polynomial piece is the difference of two linear combinations of them.
#pragma once

#include "kernels/kernel_table.hpp"
#include "kernels/random.hpp"
#include "kernels/vector.hpp"

namespace l1density::detail {
namespace {

template <int Degree>
class MotionBlock {
public:
    [[gnu::always_inline]] explicit MotionBlock(const MotionRun& run) : run_(run) {
        make_key_schedule(run.seed, run.stream, key_);
        for (std::uint32_t lane = 0; lane < lanes<float>; ++lane) {
            lane_indices_[lane] = lane;
        }
        __builtin_memcpy(moments_, run.moments, sizeof moments_);
    }

    [[gnu::always_inline]] void save_moments() const {
        __builtin_memcpy(run_.moments, moments_, sizeof moments_);
    }

    [[gnu::always_inline]] void reset_moments() {
#pragma GCC unroll 32
        for (std::size_t k = 0; k < sizeof moments_ / sizeof(double); k += lanes<double>) {
            store(moments_ + k, Doubles{});
        }
    }

    /// Exact for constant and linear pieces. Higher degrees use the composite midpoint rule.
    [[gnu::always_inline]] void advance_cauchy(const MotionCell& cell) {
        if constexpr (Degree == 1) {
            generate_words<motion_block_size>(cell.key, 0);
            for_each_word_vector<motion_block_size>(
                [&](std::size_t k) { draw_linear_parameters(words_[k], linear_parameters_[k]); });
            for_each_word_vector<motion_block_size>([&](std::size_t k) {
                store(variates_[0] + k * lanes<float>, linear_parameters_[k][0]);
                store(variates_[1] + k * lanes<float>,
                      draw_slope_variate(words_[k], linear_parameters_[k]));
            });
            add_variates<0>(variates_[0],
                            {cell.width, cell.width * (cell.left + 0.5 * cell.width)});
            add_variates<1>(variates_[1], {0, 0.5 * cell.width * cell.width});
        } else {
            const std::uint32_t node_count = Degree == 0 ? 1 : run_.nodes;
            const double spacing = Degree == 0 ? cell.width : cell.width / node_count;
            for (std::uint32_t node = 0; node < node_count; ++node) {
                generate_variates(cell.key, node, [](const Words(&x)[4], Floats(&out)[4]) {
#pragma GCC unroll 4
                    for (unsigned k = 0; k < 4; ++k) {
                        out[k] = draw_cauchy(x[k], x[k ^ 1U]);
                    }
                });
                double factors[Degree + 1] = {Degree == 0 ? spacing : spacing * run_.node_scale};
                for (int j = 1; j <= Degree; ++j) {
                    factors[j] = factors[j - 1] * (cell.left + (node + 0.5) * spacing);
                }
                add_variates<0>(variates_[0], factors);
            }
        }
    }

    /// Exact for every degree: each Legendre polynomial of the cell gets an independent normal
    /// variate.
    [[gnu::always_inline]] void advance_brownian(const MotionCell& cell) {
        const double h = 0.5 * cell.width;
        const double c = cell.left + h;
        const double legendre_coefficients[4][4] = {{1, c, c * c + h * h / 3, c * (c * c + h * h)},
                                                    {0, h, 2 * c * h, 3 * h * (c * c + h * h / 5)},
                                                    {0, 0, 2 * h * h / 3, 2 * c * h * h},
                                                    {0, 0, 0, 2 * h * h * h / 5}};
        for (std::uint32_t k = 0; k <= std::uint32_t{Degree}; ++k) {
            generate_variates(cell.key, k, [](const Words(&x)[4], Floats(&out)[4]) {
                draw_normal_pair(x[0], x[1], out[0], out[1]);
                draw_normal_pair(x[2], x[3], out[2], out[3]);
            });
            const double norm = square_root(cell.width / (2 * k + 1));
            double factors[Degree + 1];
            for (int j = 0; j <= Degree; ++j) {
                factors[j] = norm * legendre_coefficients[k][j];
            }
            add_variates<0>(variates_[0], factors);
        }
    }

    [[gnu::always_inline]] void add_moments_to(double* values, const double* scalar_weights,
                                               const double* prefetch_row) const {
        Doubles weights[Degree + 1];
        for (int j = 0; j <= Degree; ++j) {
            weights[j] = broadcast<Doubles>(scalar_weights[j]);
        }
        for_each_vector([&](std::size_t k) __attribute__((always_inline)) {
            if (k % 8 == 0) {
                __builtin_prefetch(prefetch_row + k, 0, 2);  // Into the L2 cache.
            }
            Doubles sum = weights[0] * load(moments_ + k);
#pragma GCC unroll 4
            for (int j = 1; j <= Degree; ++j) {
                sum += weights[j] * load(moments_ + j * motion_block_size + k);
            }
            add_to(values + k, sum);
        });
    }

private:
    static constexpr std::uint32_t quarter_size = motion_block_size / 4;
    /// Generates the random words for `Count` counters. Two Threefry evaluations are interleaved.
    template <std::uint32_t Count>
    [[gnu::always_inline]] void generate_words(std::uint64_t cell, std::uint32_t node) {
        constexpr std::uint32_t vector_count = Count / lanes<float>;
        constexpr std::uint32_t interleave_count = vector_count < 2 ? 1 : 2;
        for (std::uint32_t first = 0; first < vector_count; first += interleave_count) {
            Words x[interleave_count][4];
#pragma GCC unroll 2
            for (std::uint32_t k = 0; k < interleave_count; ++k) {
                x[k][0] =
                    lane_indices_ + (run_.block * Count + (first + k) * (Count / vector_count));
                x[k][1] = Words{} + node;
                x[k][2] = Words{} + static_cast<std::uint32_t>(cell);
                x[k][3] = Words{} + static_cast<std::uint32_t>(cell >> 32U);
            }
            threefry(x, key_);
#pragma GCC unroll 8
            for (std::uint32_t k = 0; k < 4 * interleave_count; ++k) {
                words_[first + k / 4][k % 4] = x[k / 4][k % 4];
            }
        }
    }

    /// Calls `step` for each vector. Consecutive short loops overlap more of their long dependency
    /// chains than a single fused loop would.
    template <std::uint32_t Count, class Step>
    [[gnu::always_inline]] static void for_each_word_vector(const Step& step) {
        for (std::size_t k = 0; k < Count / lanes<float>; ++k) {
            step(k);
        }
    }

    /// Each counter gives four variates, a quarter of the block apart, whatever the vector width.
    template <class Transform>
    [[gnu::always_inline]] void generate_variates(std::uint64_t cell, std::uint32_t node,
                                                  const Transform& transform) {
        generate_words<quarter_size>(cell, node);
        for_each_word_vector<quarter_size>([&](std::size_t vector) __attribute__((always_inline)) {
            Floats out[4];
            transform(words_[vector], out);
#pragma GCC unroll 4
            for (std::size_t k = 0; k < 4; ++k) {
                store(variates_[0] + k * quarter_size + vector * lanes<float>, out[k]);
            }
        });
    }

    /// Calls `step` with the offset of each vector of doubles, in the quarters of the block that
    /// contain sketch coordinates.
    template <class Step>
    [[gnu::always_inline]] void for_each_vector(const Step& step) const {
#pragma GCC unroll 4
        for (std::size_t first = 0; first < motion_block_size; first += quarter_size) {
            if (first < run_.coordinate_count) {
#pragma GCC unroll 8
                for (std::size_t k = first; k < first + quarter_size; k += lanes<double>) {
                    step(k);
                }
            }
        }
    }

    template <int First>
    [[gnu::always_inline]] void add_variates(const float* variates,
                                             const double (&factors)[Degree + 1]) {
        for_each_vector([&](std::size_t k) __attribute__((always_inline)) {
            const Doubles variate = load_wide(variates + k);
#pragma GCC unroll 4
            for (int j = First; j <= Degree; ++j) {
                add_to(moments_ + j * motion_block_size + k, variate * factors[j]);
            }
        });
    }

    const MotionRun run_;
    Words key_[5];
    Words lane_indices_;
    Words words_[motion_block_size / lanes<float>][4];
    Floats linear_parameters_[motion_block_size / lanes<float>][3];
    alignas(64) double moments_[(Degree + 1) * motion_block_size];
    alignas(64) float variates_[2][motion_block_size];
};

}  // namespace

template <bool Brownian, int Degree>
static void simulate_motion(const MotionRun& run) {
    MotionBlock<Degree> block(run);
    double* const values = run.values;
    const std::uint32_t* member_index = run.member_indices;
    const double* weights = run.weights;
    for (const MotionCell* cell = run.cells; cell != run.cells + run.cell_count; ++cell) {
        if (cell->restarts) {
            block.reset_moments();
        }
        if constexpr (Brownian) {
            block.advance_brownian(*cell);
        } else {
            block.advance_cauchy(*cell);
        }
        for (std::uint32_t remaining = cell->update_count; remaining > 0;
             --remaining, ++member_index, weights += Degree + 1) {
            block.add_moments_to(
                values + std::size_t{member_index[0]} * motion_block_size, weights,
                values + std::size_t{member_index[motion_lookahead]} * motion_block_size);
        }
    }
    block.save_moments();
}

}  // namespace l1density::detail
