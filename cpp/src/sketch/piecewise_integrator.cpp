// A piece's integral is the difference of running moments at its two ends. That suffers
// cancellation if the moments were accumulated over a long interval and the piece is narrow and
// high. The moments therefore restart after a fixed *period*, and the pieces that are open at a
// restart are split. Each piece is assigned to a *level* with a suitable period: longer than the
// piece, so that it is split at most twice, and short enough to preserve its precision. Most inputs
// need one level. Each additional level draws its cells' variates again, so a piece that is too
// wide for the main level stays on it, and is split many times, if that costs less.
#include "sketch/piecewise_integrator.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <utility>

#include "distributions/piecewise.hpp"

namespace l1density::detail {
namespace {

// Periods are powers of two, represented by their exponents.
constexpr int min_exponent = -1100;
constexpr int max_exponent = 1010;
constexpr int level_spacing = 3;

/// Returns floor(log2 |x|), or -1023 if x is zero or subnormal.
int get_exponent(double x) {
    return static_cast<int>(std::bit_cast<std::uint64_t>(x) << 1U >> 53U) - 1023;
}

/// The exponents of a piece's suitable periods: at least `level_spacing`, or none for a zero piece.
struct ExponentRange {
    int minimum = 0;
    int maximum = -1;
};

template <int Degree>
ExponentRange find_suitable_periods(const Polynomial<Degree>& p, double width, double norm,
                                    bool is_brownian) {
    // Relative to the density's norm, term j has the magnitude |c[j]| * extent on the piece. That
    // grows with the period to the power j + 1 (or j + 1/2), and may reach 16 + 4096 * magnitude.
    constexpr int max_exponent_margin = 200;  // Keeps the powers of period / width finite.
    const double extent = (is_brownian ? std::sqrt(width) : width) / norm;
    int exponent_margin = max_exponent_margin;
    bool is_zero = true;
    for (int j = 0; j <= Degree; ++j) {
        if (p.c[j] != 0) {
            const int growth = std::max(12, 4 - get_exponent(p.c[j] * extent));
            exponent_margin = std::min(exponent_margin,
                                       is_brownian ? 2 * growth / (2 * j + 1) : growth / (j + 1));
            is_zero = false;
        }
    }
    const int width_exponent = width < 0x1p-1022 ? std::ilogb(width) : get_exponent(width);
    return is_zero ? ExponentRange{}
                   : ExponentRange{width_exponent + 1,
                                   std::min(width_exponent + exponent_margin, max_exponent)};
}

struct Restart {
    double position;
    std::size_t cell_count;  // The number of cells before `position`.
};

template <int Degree>
class PieceSweep {
    using Curve = Polynomial<Degree>;

    struct Level {
        Level(StableProcess& process, int exponent)
            : queue(process, Degree, RandomStream::cells),
              period(std::ldexp(1.0, exponent)),
              is_brownian(process.is_brownian()) {
            set_unit(period);
        }

        void set_unit(double length) {
            unit = length;
            scale = is_brownian ? std::sqrt(length) : length;
        }

        StableProcess::UpdateQueue queue;
        double period;
        bool is_brownian;
        double unit = 0;   // The period, or the width of a cell that is longer.
        double scale = 0;  // The scale of the process's increment over `unit`.
        double origin = 0;
        bool is_running = false;
        std::vector<std::uint32_t>
            open_members;  // The members whose current piece is on this level.
    };

    /// Holds all the data for a member's events contiguously, to avoid cache misses.
    struct alignas(64) MemberState {
        const double* start;  // Points to the left break of the current piece.
        const double* coefficients;
        const double* last_break;
        int degree;
        std::uint32_t open_index = 0;  // The index in the level's `open_members`.
        bool has_started = false;
        double norm = 1;  // In L1 or L2.
        Level* level = nullptr;
        Curve curve{};  // The current piece, in the level's units.

        [[nodiscard]] double get_next_break() const { return start[has_started ? 1 : 0]; }
        [[nodiscard]] double width() const { return start[1] - start[0]; }

        [[nodiscard]] Curve get_piece() const {
            Curve p;
            for (int k = 0; k <= Degree; ++k) {
                p.c[k] = k <= degree ? coefficients[k] : 0;
            }
            return p;
        }

        /// Moves to the next piece. Returns false after the last one.
        bool advance_piece() {
            if (std::exchange(has_started, true)) {
                ++start;
                coefficients += degree + 1;
            }
            return start != last_break;
        }
    };

public:
    PieceSweep(StableProcess& process, PiecesSpan members)
        : process_(process), members_(members.size()) {
        std::vector<std::int64_t> count_deltas(max_exponent - min_exponent + 2);
        std::vector<int> max_exponents(members.size(), min_exponent);
        for (std::size_t k = 0; k < members.size(); ++k) {
            process.execution().checkpoint();
            const Pieces& pieces = *members[k];
            if (pieces.size() == 0) {
                continue;
            }
            members_[k] = {.start = pieces.breaks.data(),
                           .coefficients = pieces.coefficients.data(),
                           .last_break = &pieces.breaks.back(),
                           .degree = pieces.degree,
                           .norm = compute_norm(pieces)};
            for (MemberState member = members_[k]; member.advance_piece();) {
                const ExponentRange range = find_member_periods(member);
                if (range.minimum <= range.maximum) {
                    max_exponents[k] = std::max(max_exponents[k], range.minimum);
                }
                // The shortest periods would split the piece with a probability above 1/2.
                if (const int preferred_minimum = range.minimum + level_spacing - 1;
                    preferred_minimum <= range.maximum) {
                    ++count_deltas[static_cast<std::size_t>(preferred_minimum - min_exponent)];
                    --count_deltas[static_cast<std::size_t>(range.maximum + 1 - min_exponent)];
                }
            }
        }
        // The main period is the one that is suitable for the most pieces.
        std::int64_t piece_count = 0;
        std::int64_t max_piece_count = 1;
        for (std::size_t k = 0; k < count_deltas.size(); ++k) {
            piece_count += count_deltas[k];
            if (piece_count >= max_piece_count) {
                max_piece_count = piece_count;
                main_exponent_ = static_cast<int>(k) + min_exponent;
            }
        }
        main_level_ = &get_or_create_level(main_exponent_);
        wide_member_count_ = static_cast<std::size_t>(std::ranges::count_if(
            max_exponents, [&](int minimum) { return minimum > main_exponent_; }));
    }

    CellSummary process_breaks(std::span<const std::uint32_t> member_indices,
                               std::uint64_t first_key) {
        constexpr std::size_t lookahead = 8;
        if (wide_member_count_ > 0) {
            predict_restarts(member_indices);
        }
        CellSummary summary;
        for (std::size_t event = 0; event < member_indices.size(); ++event) {
            if (event + 2 * lookahead < member_indices.size()) {
                const MemberState& far_member = members_[member_indices[event + 2 * lookahead]];
                const MemberState& near_member = members_[member_indices[event + lookahead]];
                __builtin_prefetch(&far_member);
                __builtin_prefetch(&far_member.curve.c[Degree]);
                __builtin_prefetch(near_member.start + 2);
                __builtin_prefetch(near_member.coefficients + 2 * near_member.degree + 1);
            }
            const double position = members_[member_indices[event]].get_next_break();
            if (event == 0 || position != position_) {
                add_cell_until(position, first_key + summary.cell_count++);
                summary.fingerprint =
                    combine_fingerprint(summary.fingerprint, make_cell_key(position));
            }
            advance_member(member_indices[event]);
        }
        for (auto& [exponent, level] : levels_) {
            level.queue.flush();
        }
        return summary;
    }

private:
    [[nodiscard]] double compute_norm(const Pieces& pieces) const {
        if (!process_.is_brownian()) {
            return 1;
        }
        double squared_norm = 0;
        for (std::size_t piece = 0; piece < pieces.size(); ++piece) {
            squared_norm +=
                integrate_square(get_piece_polynomial<Degree>(pieces, piece), pieces.width(piece));
        }
        return squared_norm > 0 ? std::sqrt(squared_norm) : 1;
    }

    [[nodiscard]] ExponentRange find_member_periods(const MemberState& member) const {
        return find_suitable_periods(member.get_piece(), member.width(), member.norm,
                                     process_.is_brownian());
    }

    Level& get_or_create_level(int exponent) {
        return levels_.try_emplace(exponent, process_, exponent).first->second;
    }

    /// Records the positions at which the main level would restart if it always had an open piece.
    void predict_restarts(std::span<const std::uint32_t> member_indices) {
        std::vector<const double*> next(members_.size());
        std::ranges::transform(members_, next.begin(), &MemberState::start);
        double previous = -infinity;
        std::size_t cell_count = 0;
        for (const std::uint32_t member_index : member_indices) {
            const double position = *next[member_index]++;
            if (restarts_.empty() || position - restarts_.back().position > main_level_->period) {
                restarts_.push_back({position, cell_count});
            }
            cell_count += position != std::exchange(previous, position) ? 1 : 0;
        }
        restarts_.push_back({infinity, cell_count});
    }

    /// Returns whether splitting the piece at each restart costs less than its fraction of the cost
    /// of another level.
    [[nodiscard]] bool is_cheaper_to_split(const MemberState& member) const {
        constexpr std::size_t updates_per_draw = 3;  // Allows for two splits at each restart.
        const auto find_next_restart = [&](double x) {
            return std::ranges::upper_bound(restarts_, x, {}, &Restart::position);
        };
        const auto first = find_next_restart(member.start[0]) - 1;
        const auto last = find_next_restart(member.start[1]);
        const auto split_count = static_cast<std::size_t>(last - first);
        return split_count * wide_member_count_ <=
               updates_per_draw * (last->cell_count - first->cell_count);
    }

    /// Returns the suitable level that is nearest to the main level, or null for a zero piece.
    /// The levels' exponents are `level_spacing` apart.
    Level* choose_level(const MemberState& member) {
        const ExponentRange range = find_member_periods(member);
        if (range.maximum < range.minimum) {
            return nullptr;
        }
        if (range.minimum > main_exponent_ && is_cheaper_to_split(member)) {
            return main_level_;
        }
        const int exponent_offset =
            std::clamp(main_exponent_, range.minimum, range.maximum) - main_exponent_;
        const int level_offset = (std::abs(exponent_offset) + level_spacing - 1) / level_spacing;
        return exponent_offset == 0
                   ? main_level_
                   : &get_or_create_level(main_exponent_ +
                                          (exponent_offset > 0 ? level_offset : -level_offset) *
                                              level_spacing);
    }

    /// Returns the current piece as a function of u = (x - origin) / unit.
    [[nodiscard]] static Curve transform_to_level(const MemberState& member) {
        const Level& level = *member.level;
        Curve p = member.get_piece();
        for (double& coefficient : p.c) {
            coefficient *= level.scale;
        }
        return scale_argument(shift_argument(p, (level.origin - member.start[0]) / member.width()),
                              level.unit / member.width());
    }

    void add_cell_until(double position, std::uint64_t key) {
        std::erase_if(running_levels_, [](Level* level) {
            level->is_running = !level->open_members.empty();
            return !level->is_running;
        });
        for (Level* const level : running_levels_) {
            const double width = position - position_;
            if (position - level->origin > level->period) {
                restart_level(*level, position_, std::max(width, level->period));
            }
            level->queue.add_cell({key, (position_ - level->origin) / level->unit,
                                   width / level->unit, 0, level->origin == position_});
            if (width > level->period) {
                restart_level(*level, position, level->period);  // Must precede any narrow piece.
            }
        }
        position_ = position;
    }

    /// Splits the open pieces at the end of the last cell, which is `origin`.
    void restart_level(Level& level, double origin, double unit) {
        const bool has_moved = std::exchange(level.origin, origin) != origin;
        level.set_unit(unit);
        for (const std::uint32_t member_index : level.open_members) {
            if (has_moved) {
                level.queue.add_update(member_index, members_[member_index].curve.c);
            }
            members_[member_index].curve = transform_to_level(members_[member_index]);
        }
    }

    void advance_member(std::uint32_t member_index) {
        MemberState& member = members_[member_index];
        Level* const old_level = member.level;
        const Curve old_curve = member.curve;
        Level* const level = member.advance_piece() ? choose_level(member) : nullptr;
        if (level != old_level) {
            assign_level(member_index, level);
        }
        if (level != nullptr) {
            member.curve = transform_to_level(member);
        }
        // A level's moments are zero at its origin.
        if (old_level != nullptr && old_level->origin != position_) {
            const Curve jump = level == old_level ? old_curve - member.curve : old_curve;
            old_level->queue.add_update(member_index, jump.c);
        }
        if (level != old_level && level != nullptr && level->origin != position_) {
            const Curve jump = Curve{} - member.curve;
            level->queue.add_update(member_index, jump.c);
        }
    }

    void assign_level(std::uint32_t member_index, Level* target) {
        MemberState& member = members_[member_index];
        if (Level* const source = member.level) {
            members_[source->open_members.back()].open_index = member.open_index;
            source->open_members[member.open_index] = source->open_members.back();
            source->open_members.pop_back();
        }
        member.level = target;
        if (target != nullptr) {
            member.open_index = static_cast<std::uint32_t>(target->open_members.size());
            target->open_members.push_back(member_index);
            if (!target->is_running) {
                target->is_running = true;
                target->origin = position_;
                running_levels_.push_back(target);
            }
        }
    }

    StableProcess& process_;
    std::vector<MemberState> members_;
    std::map<int, Level> levels_;
    std::vector<Level*> running_levels_;
    std::vector<Restart> restarts_;
    std::size_t wide_member_count_ = 0;  // Members with a piece longer than the main period.
    int main_exponent_ = 0;
    Level* main_level_ = nullptr;
    double position_ = 0;
};

}  // namespace

CellSummary integrate_pieces(StableProcess& process, PiecesSpan members, int degree,
                             std::uint64_t first_key) {
    if (count_breaks(members) == 0) {
        return {};
    }
    const Buffer<std::uint32_t> member_indices =
        sort_members_by_break(members, process.execution());
    process.set_expected_updates(member_indices.size());
    return dispatch_degree(degree, [&](auto static_degree) {
        return PieceSweep<static_degree>(process, members)
            .process_breaks(member_indices, first_key);
    });
}

}  // namespace l1density::detail
