// Densities, as lists of records for `DensityIntegrator`.
#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "cuda/back_end.hpp"
#include "cuda/operand.hpp"
#include "distributions/piecewise.hpp"
#include "metrics/symmetric_matrix.hpp"
#include "support/parallel.hpp"

namespace l1density::detail::cuda {
namespace {

template <int Degree>
BreakRecord<Degree> make_break_record(const Pieces& pieces, std::size_t index) {
    BreakRecord<Degree> record{};
    record.position = get_next_or_infinity(pieces.breaks, index);
    if (index > 0 && index < pieces.breaks.size()) {
        record.polynomial = get_piece_polynomial<Degree>(pieces, index - 1);
        if constexpr (Degree > 0) {
            record.inverse_width = 1 / pieces.width(index - 1);
        }
    }
    return record;
}

BreakRecord<0> make_atom_record(const Atoms& atoms, std::size_t index) {
    return {get_next_or_infinity(atoms.values, index),
            {{index < atoms.size() ? atoms.masses[index] : 0}}};
}

/// The layout of the breaks, or of the atoms, in a block: the members' offsets, then their records.
class RecordLayout {
public:
    template <class CountRecords>
    RecordLayout(std::span<const Density> densities, const CountRecords& count_records)
        : offsets_(densities.size() + 1) {
        for (std::size_t index = 0; index < densities.size(); ++index) {
            offsets_[index + 1] = offsets_[index] + count_records(densities[index]) + 1;
        }
    }

    [[nodiscard]] std::size_t count_records(Range members) const {
        return offsets_[members.end] - offsets_[members.begin];
    }

    template <int Degree>
    [[nodiscard]] std::size_t count_bytes(Range members) const {
        return count_offset_bytes(members) + count_records(members) * sizeof(BreakRecord<Degree>);
    }

    /// Writes `make_record(member, index)` for the records of `members`, from `start` in `block`.
    template <class MakeRecord>
    void upload_lists(Range members, const Memory& block, std::size_t start, Pipeline& pipeline,
                      const MakeRecord& make_record) const {
        using Record = decltype(make_record(0, 0));
        pipeline.upload_items(block, start, members.size() + 1, sizeof(std::uint64_t),
                              [&](Range items, void* staging) {
                                  std::copy_n(&offsets_[members.begin + items.begin], items.size(),
                                              static_cast<std::uint64_t*>(staging));
                              });
        const std::size_t first_offset = offsets_[members.begin];
        pipeline.upload_items(
            block, start + count_offset_bytes(members), count_records(members), sizeof(Record),
            [&](Range items, void* staging) {
                auto* target = static_cast<Record*>(staging);
                std::size_t offset = first_offset + items.begin;
                auto member = static_cast<std::size_t>(std::ranges::upper_bound(offsets_, offset) -
                                                       offsets_.begin() - 1);
                for (; offset < first_offset + items.end; ++member) {
                    const std::size_t end =
                        std::min<std::size_t>(offsets_[member + 1], first_offset + items.end);
                    for (; offset < end; ++offset) {
                        *target++ = make_record(member, offset - offsets_[member]);
                    }
                }
            });
    }

    /// Returns the lists of `slice.members`, which were uploaded to `start`.
    template <int Degree>
    [[nodiscard]] RecordLists<Degree> locate_lists(const BlockSlice& slice,
                                                   std::size_t start) const {
        const std::byte* const data = slice.data + start;
        return {reinterpret_cast<const std::uint64_t*>(data) +
                    (slice.members.begin - slice.block_members.begin),
                reinterpret_cast<const BreakRecord<Degree>*>(
                    data + count_offset_bytes(slice.block_members)),
                offsets_[slice.block_members.begin]};
    }

private:
    static std::size_t count_offset_bytes(Range members) {
        return round_up((members.size() + 1) * sizeof(std::uint64_t), alignof(BreakRecord<0>));
    }

    std::vector<std::uint64_t> offsets_;
};

/// A block holds the breaks, with polynomials of degree `degree_`, and then the atoms.
class DensityOperand final : public Operand {
public:
    explicit DensityOperand(std::span<const Density> densities)
        : densities_(densities),
          breaks_(densities, [](const Density& f) { return f.pieces().breaks.size(); }),
          atoms_(densities, [](const Density& f) { return f.atoms().size(); }) {
        for (const Density& density : densities) {
            degree_ = std::max(degree_, density.pieces().degree);
            max_size_ = std::max(max_size_, density.pieces().size() + density.atoms().size());
        }
    }

    [[nodiscard]] std::size_t size() const override { return densities_.size(); }

    [[nodiscard]] std::size_t count_bytes(Range members) const override {
        return count_break_bytes(members) + atoms_.count_bytes<0>(members);
    }

    [[nodiscard]] Block load_block(Range members, Pipeline& pipeline) const override {
        const Memory block = allocate_block(members, pipeline);
        dispatch_degree(degree_, [&](auto degree) {
            breaks_.upload_lists(members, block, 0, pipeline,
                                 [&](std::size_t member, std::size_t index) {
                                     return make_break_record<decltype(degree)::value>(
                                         densities_[member].pieces(), index);
                                 });
        });
        atoms_.upload_lists(members, block, count_break_bytes(members), pipeline,
                            [&](std::size_t member, std::size_t index) {
                                return make_atom_record(densities_[member].atoms(), index);
                            });
        return block;
    }

    [[nodiscard]] OperandPointer match_format(const Operand& other) const override {
        const int other_degree = check_kind<DensityOperand>(other).degree_;
        if (degree_ >= other_degree) {
            return shared_from_this();
        }
        const auto promoted = std::make_shared<DensityOperand>(*this);
        promoted->degree_ = other_degree;
        return promoted;
    }

    [[nodiscard]] bool has_same_members(const Operand& other) const override {
        return are_lists_equal(densities_, check_kind<DensityOperand>(other).densities_);
    }

    [[nodiscard]] KernelPlan plan_kernel(const Operand& columns, Metric metric) const override {
        constexpr std::array nanoseconds_per_step{1e-3, 4e-3, 1e-2, 2e-2};  // For each degree.
        constexpr std::size_t min_steps_per_segment = 64;
        constexpr std::size_t max_steps_per_segment = 8192;
        const auto& other = check_kind<DensityOperand>(columns);
        const MetricTraits& traits = get_metric_traits(metric);
        for (const DensityOperand* const side : {this, &other}) {
            if (side->has_atoms()) {
                check_point_masses(side->densities_, metric);
            }
        }
        // A pair is split to fill the GPU, and to bound the running time of one thread.
        const std::size_t step_count = compute_mean_size() + other.compute_mean_size();
        const unsigned segment_count = limit_segment_count(std::min(
            step_count / min_steps_per_segment,
            std::max(resident_thread_count / std::max<std::size_t>(size() * other.size(), 1),
                     (max_size_ + other.max_size_) / max_steps_per_segment)));
        return {ElementType::float64,
                choose_tile_pair_count(nanoseconds_per_step[static_cast<std::size_t>(degree_)] *
                                           static_cast<double>(step_count),
                                       resident_thread_count / segment_count),
                [this, &other, &traits, segment_count](const BlockSlice& row_slice,
                                                       const BlockSlice& column_slice,
                                                       const TileOutput& output) {
                    return dispatch_integrand(traits.integrand, [&](auto term) {
                        return dispatch_degree(degree_, [&](auto degree) -> KernelCall {
                            using Integrator = DensityIntegrator<decltype(term)::value, degree>;
                            return PairKernel<Integrator>(
                                {locate_slice<degree>(row_slice),
                                 other.locate_slice<degree>(column_slice)},
                                traits, output, segment_count);
                        });
                    });
                }};
    }

private:
    [[nodiscard]] bool has_atoms() const { return atoms_.count_records({0, size()}) > size(); }

    [[nodiscard]] std::size_t compute_mean_size() const {
        return (breaks_.count_records({0, size()}) + atoms_.count_records({0, size()})) /
                   std::max<std::size_t>(size(), 1) +
               1;
    }

    [[nodiscard]] std::size_t count_break_bytes(Range members) const {
        return dispatch_degree(degree_,
                               [&](auto degree) { return breaks_.count_bytes<degree>(members); });
    }

    template <int Degree>
    [[nodiscard]] DensityLists<Degree> locate_slice(const BlockSlice& slice) const {
        return {breaks_.locate_lists<Degree>(slice, 0),
                atoms_.locate_lists<0>(slice, count_break_bytes(slice.block_members))};
    }

    std::span<const Density> densities_;
    RecordLayout breaks_;
    RecordLayout atoms_;
    int degree_ = 0;
    std::size_t max_size_ = 0;
};

}  // namespace

OperandPointer make_operand(std::span<const Density> densities) {
    return std::make_shared<DensityOperand>(densities);
}

}  // namespace l1density::detail::cuda
