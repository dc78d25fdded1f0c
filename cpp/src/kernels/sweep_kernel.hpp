// The inner loop of the block sweep.
//
// When a piece of one density ends, it closes one cell with each density of the other block. That
// cell starts where the later of the two current pieces starts, so its integral needs no search and
// no branch, and the densities of the other block fill the vector lanes.
#pragma once

#include "kernels/crossing_queue.hpp"
#include "kernels/kernel_table.hpp"
#include "kernels/polynomial.hpp"
#include "kernels/vector.hpp"

namespace l1density::detail {

/// An event, and pointers to the state that it updates.
struct SweepStep {
    const double* event;
    std::uint32_t member_index;
    const SweepSide* side;
    const SweepSide* other;
    double* piece;
    double* running_sums;
};

/// The difference of two densities on a vector of cells, parameterized from right to left.
template <std::size_t Degree>
struct CellDifferences {
    Polynomial<Degree, Doubles> difference;
    Doubles width;
};

/// Closes the cells between the piece that the event ends and every lane of the other side.
template <bool Squared, std::size_t Degree>
L1DENSITY_INLINE void process_event(const SweepStep& step, CrossingQueue<Degree>& crossings) {
    const std::size_t lane_count = step.side->lanes;
    const std::size_t other_lane_count = step.other->lanes;
    const double* const other_pieces = step.other->current;

    // Both sides are expanded about the event by the same operations, so equal pieces cancel.
    const auto end = broadcast<Doubles>(step.event[0]);
    const Doubles ending_offset = end - step.piece[0];
    Polynomial<Degree, Doubles> ending_piece;
    for (std::size_t k = 0; k <= Degree; ++k) {
        ending_piece.c[k] = broadcast<Doubles>(step.piece[(k + 1) * lane_count]);
    }
    ending_piece = shift_argument(ending_piece, ending_offset);
    // The new piece is stored first: a vector load stalls on a recent store to one of its lanes.
    for (std::size_t k = 0; k < Degree + 2; ++k) {
        step.piece[k * lane_count] = step.event[k];
    }

    const auto compute_differences = [&](std::size_t lane) __attribute__((always_inline)) {
        const Doubles offset = end - load(other_pieces + lane);
        Polynomial<Degree, Doubles> p;
        for (std::size_t k = 0; k <= Degree; ++k) {
            p.c[k] = load(other_pieces + (k + 1) * other_lane_count + lane);
        }
        p = shift_argument(p, offset);
        for (std::size_t k = 0; k <= Degree; ++k) {
            p.c[k] = k % 2 == 0 ? ending_piece.c[k] - p.c[k] : p.c[k] - ending_piece.c[k];
        }
        const Doubles width = minimum(offset, ending_offset);
        return CellDifferences<Degree>{scale_argument(p, width), width};
    };
    const auto add_integral = [&](std::size_t lane,
                                  Doubles integral) __attribute__((always_inline)) {
        store(step.running_sums + lane, accumulate(load(step.running_sums + lane), integral));
    };
    double* const flushed_sums =
        step.side->flushed_sums + (step.running_sums - step.side->running_sums);

    if constexpr (needs_roots<Squared, Degree>) {
        for (std::size_t lane = 0; lane < other_lane_count; lane += lanes<double>) {
            const auto [difference, width] = compute_differences(lane);
            const Doubles margin = compute_sign_margin(difference);
            add_integral(lane, margin < 0 ? Doubles{} : integrate_cell<Squared>(difference, width));
            crossings.push(compare_less(margin, Doubles{}), difference, width, flushed_sums + lane);
        }
        if (crossings.is_full()) {
            crossings.flush();
        }
    } else {
        // Software pipelining: computing one vector ahead overlaps the two halves of the dependency
        // chain.
        auto [difference, width] = compute_differences(0);
        std::size_t lane = 0;
#pragma GCC unroll 2
        for (; lane + lanes<double> < other_lane_count; lane += lanes<double>) {
            const auto next = compute_differences(lane + lanes<double>);
            add_integral(lane, integrate_cell<Squared>(difference, width));
            for (std::size_t k = 0; k <= Degree; ++k) {
                difference.c[k] = next.difference.c[k];  // GCC copies a whole struct in halves.
            }
            width = next.width;
        }
        add_integral(lane, integrate_cell<Squared>(difference, width));
    }

    if ((step.member_index & flush_flag) != 0) {
        for (std::size_t j = 0; j < other_lane_count; j += lanes<double>) {
            add_to(flushed_sums + j, load(step.running_sums + j));
            store(step.running_sums + j, Doubles{});
        }
    }
}

template <bool Squared, std::size_t Degree>
static void sweep_blocks(SweepSide& first, SweepSide& second, std::size_t event_count) {
    constexpr std::size_t record_size = Degree + 2;
    const SweepSide sides[2] = {first, second};
    std::size_t i = first.processed_count;
    std::size_t j =
        // If both sides are the same object, its events are processed only once.
        &first == &second ? second.size : second.processed_count;
    const auto fetch_step = [&]() __attribute__((always_inline)) {
        // Branchless, because a branch here would be mispredicted half the time.
        const auto side_index = static_cast<std::size_t>(sides[1].events[j * record_size] <
                                                         sides[0].events[i * record_size]);
        const std::size_t index = i ^ ((i ^ j) & (0 - side_index));
        i += 1 - side_index;
        j += side_index;
        const SweepSide& side = sides[side_index];
        const SweepSide& other = sides[1 - side_index];
        __builtin_prefetch(side.events + index * record_size + sweep_lookahead);
        const std::uint32_t member_index = side.member_indices[index];
        const std::size_t lane = member_index & ~flush_flag;
        return SweepStep{
            side.events + index * record_size,     member_index, &side, &other, side.current + lane,
            side.running_sums + lane * other.lanes};
    };
    CrossingQueue<Degree> crossings;
    // Each step is looked up one ahead, which hides its chain of dependent loads.
    SweepStep next = fetch_step();
    for (; event_count > 0; --event_count) {
        const SweepStep step = next;
        if (event_count > 1) {
            next = fetch_step();
        }
        process_event<Squared, Degree>(step, crossings);
    }
    if constexpr (needs_roots<Squared, Degree>) {
        crossings.flush();
    }
    second.processed_count = j;
    first.processed_count = i;
}

}  // namespace l1density::detail
