#include "cuda/row_operand.hpp"

#include <algorithm>
#include <cmath>

#include "metrics/symmetric_matrix.hpp"
#include "support/parallel.hpp"

namespace l1density::detail::cuda {
namespace {

/// The dimensions of a matrix of distances between padded rows.
struct RowShape {
    std::size_t row_count;
    std::size_t column_count;
    std::size_t packet_count;
};

template <class Real>
constexpr ElementType element_type_of =
    sizeof(Real) == sizeof(float) ? ElementType::float32 : ElementType::float64;

/// Returns a plan whose calls are `make_kernel(operands, output)`.
template <class Real, class MakeKernel>
KernelPlan make_plan(const RowShape& shape, std::size_t tile_pair_count, MakeKernel make_kernel) {
    const auto locate_rows = [shape](const BlockSlice& slice) {
        return reinterpret_cast<const Packet<Real>*>(slice.data) +
               (slice.members.begin - slice.block_members.begin) * shape.packet_count;
    };
    return {element_type_of<Real>, tile_pair_count,
            [=](const BlockSlice& rows, const BlockSlice& columns, const TileOutput& output) {
                return KernelCall(make_kernel(
                    RowOperands<Real>{locate_rows(rows), locate_rows(columns), shape.packet_count},
                    output));
            }};
}

/// Chooses between `RowTileKernel<TileSum>` and a `PairKernel` of `PairSum`. The first is faster,
/// unless its patches would be mostly empty or too few to fill the GPU.
template <class TileSum, class PairSum>
KernelPlan plan_sums(const RowShape& shape, const typename TileSum::Finish& finish) {
    using Real = typename TileSum::Real;
    using TileKernel = RowTileKernel<TileSum>;
    constexpr double tile_nanoseconds_per_packet = 3e-4;
    constexpr double pair_nanoseconds_per_packet = 4e-3;
    constexpr std::size_t pairs_per_patch = TileKernel::patch_height * TileKernel::patch_width;
    constexpr std::size_t multiprocessor_count = 128;
    const std::size_t patch_count = divide_up(shape.row_count, TileKernel::patch_height) *
                                    divide_up(shape.column_count, TileKernel::patch_width);
    const double tile_cost =
        tile_nanoseconds_per_packet *
        static_cast<double>(std::max(patch_count, multiprocessor_count) * pairs_per_patch);
    const double pair_cost =
        pair_nanoseconds_per_packet * static_cast<double>(shape.row_count * shape.column_count);
    const auto packet_count = static_cast<double>(shape.packet_count);
    if (tile_cost < pair_cost) {
        return make_plan<Real>(shape,
                               choose_tile_pair_count(tile_nanoseconds_per_packet * packet_count,
                                                      multiprocessor_count * pairs_per_patch),
                               [=](const RowOperands<Real>& operands, const TileOutput& output) {
                                   return TileKernel{operands, finish, output};
                               });
    }
    const unsigned segment_count = limit_segment_count(shape.packet_count / packets_per_stage);
    return make_plan<Real>(shape,
                           choose_tile_pair_count(pair_nanoseconds_per_packet * packet_count,
                                                  resident_thread_count / segment_count),
                           [=](const RowOperands<Real>& operands, const TileOutput& output) {
                               return PairKernel<RowIntegrator<PairSum>>({operands}, finish, output,
                                                                         segment_count);
                           });
}

template <class Real>
KernelPlan plan_integrals(const RowShape& shape, Integrand integrand,
                          const DistanceTransform& finish) {
    return dispatch_integrand(integrand, [&](auto term) {
        using Direct = DirectSum<term, Real>;
        using Blocked = BlockedSum<term, Real>;
        return shape.packet_count * Packet<Real>::size <= Direct::max_cell_count
                   ? plan_sums<Direct, Blocked>(shape, finish)
                   : plan_sums<Blocked, Blocked>(shape, finish);
    });
}

KernelPlan plan_medians(const RowShape& shape, std::size_t size, const DistanceTransform& finish) {
    constexpr double nanoseconds_per_coordinate = 0.02;
    const auto odd_size = static_cast<unsigned>(size - 1 + size % 2);
    return make_plan<double>(
        shape, choose_tile_pair_count(nanoseconds_per_coordinate * odd_size, resident_thread_count),
        [=](const RowOperands<double>& operands, const TileOutput& output) {
            return PairKernel<MedianIntegrator>({operands, odd_size}, finish, output, 1);
        });
}

template <class Real>
class HostRowOperand final : public RowOperand<Real> {
public:
    HostRowOperand(std::vector<const Real*> rows, std::size_t cell_count, RowStatistic statistic)
        : RowOperand<Real>(rows.size(), cell_count, statistic), rows_(std::move(rows)) {}

    [[nodiscard]] Block load_block(Range members, Pipeline& pipeline) const override {
        const std::size_t cell_count = this->get_cell_count();
        const std::size_t stride = this->get_padded_cell_count();
        const auto padding = static_cast<Real>(
            this->get_statistic() == RowStatistic::geometric_mean ? LogDifferenceSum::padding : 0);
        const Memory block = this->allocate_block(members, pipeline);
        pipeline.upload_items(
            block, 0, members.size() * stride, sizeof(Real), [&](Range entries, void* staging) {
                auto* target = static_cast<Real*>(staging);
                for_each_row_part(entries, stride, [&](std::size_t row, Range cells) {
                    const Real* const source = rows_[members.begin + row];
                    std::fill(std::copy(source + std::min(cells.begin, cell_count),
                                        source + std::min(cells.end, cell_count), target),
                              target + cells.size(), padding);
                    target += cells.size();
                });
            });
        return block;
    }

    /// A metric's integral is exactly symmetric in any case, so only sketches are compared by
    /// value.
    [[nodiscard]] bool has_same_members(const Operand& other) const override {
        const auto* const host = dynamic_cast<const HostRowOperand*>(&other);
        return host != nullptr &&
               std::ranges::equal(rows_, host->rows_, [&](const Real* a, const Real* b) {
                   return a == b || (this->get_statistic() != RowStatistic::integral &&
                                     are_values_equal(a, b, this->get_cell_count()));
               });
    }

private:
    std::vector<const Real*> rows_;
};

}  // namespace

template <class Real>
RowOperand<Real>::RowOperand(std::size_t row_count, std::size_t cell_count, RowStatistic statistic)
    : row_count_(row_count),
      cell_count_(cell_count),
      padded_cell_count_(round_up(cell_count, packets_per_stage * Packet<Real>::size)),
      statistic_(statistic) {}

template <class Real>
OperandPointer RowOperand<Real>::match_format(const Operand& other) const {
    const auto& rows = check_kind<RowOperand>(other);
    if (statistic_ != rows.statistic_) {
        throw_different_kinds();
    }
    check_same_cell_count(cell_count_, rows.cell_count_);
    return shared_from_this();
}

template <class Real>
KernelPlan RowOperand<Real>::plan_kernel(const Operand& columns, Metric metric) const {
    const MetricTraits& traits = get_metric_traits(metric);
    const RowShape shape{row_count_, columns.size(), padded_cell_count_ / Packet<Real>::size};
    switch (statistic_) {
        case RowStatistic::integral:
            return plan_integrals<Real>(shape, traits.integrand, traits);
        case RowStatistic::root_mean_square:
            return plan_integrals<Real>(
                shape, traits.integrand,
                {traits.transform, traits.scale / std::sqrt(static_cast<double>(cell_count_)),
                 traits.maximum});
        case RowStatistic::geometric_mean:
            return plan_sums<LogDifferenceSum, LogDifferenceSum>(shape, {traits, cell_count_});
        case RowStatistic::median:
            return plan_medians(shape, cell_count_, traits);
    }
    __builtin_unreachable();
}

template <class Real>
OperandPointer make_operand(std::vector<const Real*> rows, std::size_t cell_count,
                            RowStatistic statistic) {
    return std::make_shared<HostRowOperand<Real>>(std::move(rows), cell_count, statistic);
}

template class RowOperand<float>;
template class RowOperand<double>;
template OperandPointer make_operand(std::vector<const float*>, std::size_t, RowStatistic);
template OperandPointer make_operand(std::vector<const double*>, std::size_t, RowStatistic);

}  // namespace l1density::detail::cuda
