#include "distances/sweep.hpp"

#include <algorithm>
#include <cmath>

#include "distributions/break_order.hpp"
#include "distributions/piecewise.hpp"
#include "support/buffer.hpp"
#include "support/dispatch.hpp"
#include "support/parallel.hpp"

namespace l1density::detail {
namespace {

constexpr std::size_t pieces_per_flush = 2048;
constexpr std::size_t events_per_checkpoint = std::size_t{1} << 14U;
constexpr double nanoseconds_per_sorted_event = 15;

/// The pieces of a block of densities, sorted by their start, in the layout of `SweepSide`.
struct SweepBlock {
    std::size_t lanes = 0;
    Buffer<double> events;
    Buffer<std::uint32_t> member_indices;
};

template <int Degree>
SweepBlock build_sweep_block(PiecesSpan members, const Execution& execution) {
    constexpr std::size_t record_size = Degree + 2;
    SweepBlock block;
    block.lanes = round_up(members.size(), sweep_lane_multiple);
    block.member_indices = sort_members_by_break(members, execution);
    block.events = Buffer<double>(block.member_indices.size() * record_size + sweep_lookahead);

    std::vector<std::size_t> next_piece(members.size());
    double* event = block.events.data();
    for (std::size_t index = 0; index < block.member_indices.size();
         ++index, event += record_size) {
        std::uint32_t& member_index = block.member_indices[index];
        const Pieces& pieces = *members[member_index];
        const std::size_t piece = next_piece[member_index]++;
        const bool is_end = piece + 1 == pieces.breaks.size();
        Polynomial<Degree> taylor_coefficients{};
        if (!is_end) {
            taylor_coefficients = scale_argument(get_piece_polynomial<Degree>(pieces, piece),
                                                 1 / pieces.width(piece));
        }
        event[0] = pieces.breaks[piece];
        std::ranges::copy(taylor_coefficients.c, event + 1);
        if (is_end || (piece + 1) % pieces_per_flush == 0) {
            member_index |= flush_flag;
        }
        if ((index + 1) % events_per_checkpoint == 0) {
            execution.checkpoint();
        }
    }
    *event = infinity;
    return block;
}

/// A block's working memory for one sweep against another.
class SideState {
public:
    SideState(const SweepBlock& block, std::size_t other_lane_count, int degree)
        : other_lane_count_(other_lane_count),
          memory_(block.lanes * (static_cast<std::size_t>(degree) + 2 + 2 * other_lane_count)) {
        std::ranges::fill(memory_, 0);
        side = {
            .events = block.events.data(),
            .member_indices = block.member_indices.data(),
            .size = block.member_indices.size(),
            .processed_count = 0,
            .lanes = block.lanes,
            .current = memory_.data() + 2 * block.lanes * other_lane_count,
            .running_sums = memory_.data() + block.lanes * other_lane_count,
            .flushed_sums = memory_.data(),
        };
        std::fill_n(side.current, block.lanes,
                    -max_magnitude);  // Each lane starts as a zero piece.
    }

    [[nodiscard]] double get_total(std::size_t lane, std::size_t other_lane) const {
        return side.flushed_sums[lane * other_lane_count_ + other_lane];
    }

    SweepSide side{};

private:
    std::size_t other_lane_count_;
    Buffer<double> memory_;
};

void sweep_tile(const SweepBlock& rows, const SweepBlock& columns, int degree, const Tile& tile,
                const DistanceMatrix& matrix, SweepMode mode, const Execution& execution) {
    const bool is_diagonal = &rows == &columns;
    SideState row_state(rows, columns.lanes, degree);
    SideState column_state(columns, is_diagonal ? 0 : rows.lanes, degree);
    SideState& other_state = is_diagonal ? row_state : column_state;

    const SweepKernel kernel = get_integrand_kernels(matrix.metric).sweep[degree];
    const std::size_t event_count =
        rows.member_indices.size() + (is_diagonal ? 0 : columns.member_indices.size());
    for (std::size_t processed_count = 0; processed_count < event_count;
         processed_count += events_per_checkpoint) {
        execution.checkpoint();
        kernel(row_state.side, other_state.side,
               std::min(events_per_checkpoint, event_count - processed_count));
    }

    const MetricTraits traits = matrix.traits();
    matrix.for_each_pair(tile, [&](std::size_t row, std::size_t column) {
        const std::size_t i = row - tile.rows.begin;
        const std::size_t j = column - tile.columns.begin;
        const double previous_integral =
            mode == SweepMode::accumulate ? traits.distance_to_integral(matrix.at(row, column)) : 0;
        matrix.at(row, column) = traits.integral_to_distance(
            previous_integral + (row_state.get_total(i, j) + other_state.get_total(j, i)));
    });
}

/// Returns a size that gives equal blocks, so that no sweep runs with most of its lanes empty.
std::size_t choose_block_size(std::size_t member_count) {
    return round_up(divide_up(member_count, divide_up(member_count, max_sweep_lanes)),
                    sweep_lane_multiple);
}

void add_blocks(PiecesSpan members, std::vector<PiecesSpan>& blocks) {
    const std::size_t size = choose_block_size(members.size());
    for (std::size_t begin = 0; begin < members.size(); begin += size) {
        blocks.push_back(members.subspan(begin, std::min(size, members.size() - begin)));
    }
}

}  // namespace

bool is_sweepable(const Pieces& pieces) {
    // A coefficient's size is about mass / width^(k + 1), which these limits keep inside 1e±280.
    const double max_width = pieces.degree <= 1 ? 1e140 : 1e70;
    const double min_width = 1 / max_width;
    const auto is_extreme = [&](double left, double right) {
        return right - left < min_width || right - left > max_width;
    };
    return std::ranges::adjacent_find(pieces.breaks, is_extreme) == pieces.breaks.end();
}

void sweep_distances(PiecesSpan rows, PiecesSpan columns, const DistanceMatrix& matrix,
                     SweepMode mode, const Execution& execution) {
    std::vector<PiecesSpan> block_members;
    add_blocks(rows, block_members);
    const std::size_t first_column_block = matrix.is_condensed ? 0 : block_members.size();
    if (!matrix.is_condensed) {
        add_blocks(columns, block_members);
    }
    int degree = 0;
    double break_count = 0;
    for (const PiecesSpan block : block_members) {
        degree = std::max(degree, std::ranges::max(block, {}, &Pieces::degree)->degree);
        break_count += static_cast<double>(count_breaks(block));
    }

    const auto blocks =
        parallel_map(block_members.size(), break_count * nanoseconds_per_sorted_event, execution,
                     [&](std::size_t index, const Execution& inner) {
                         return dispatch_degree(degree, [&](auto static_degree) {
                             return build_sweep_block<static_degree>(block_members[index], inner);
                         });
                     });

    const std::size_t height = choose_block_size(rows.size());
    const std::size_t width = choose_block_size(columns.size());
    const std::vector<Tile> tiles = matrix.make_tiles(height, width);
    const double cells_per_pair =
        static_cast<double>(count_breaks(rows)) / static_cast<double>(rows.size()) +
        static_cast<double>(count_breaks(columns)) / static_cast<double>(columns.size());
    const double nanoseconds_per_pair = 2 + cells_per_pair * 0.2 * (degree + 1);
    parallel_for_with_progress(
        tiles.size(), static_cast<double>(matrix.size()) * nanoseconds_per_pair, execution,
        [&](std::size_t index, const Execution& inner) {
            const Tile& tile = tiles[index];
            sweep_tile(blocks[tile.rows.begin / height],
                       blocks[first_column_block + tile.columns.begin / width], degree, tile,
                       matrix, mode, inner);
        });
}

}  // namespace l1density::detail
