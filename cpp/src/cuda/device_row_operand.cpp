// Rows that are already in device memory.
#include <algorithm>
#include <cstdint>
#include <cstring>
#include <tuple>

#include "cuda/block_cache.hpp"
#include "cuda/row_operand.hpp"
#include "l1density/rows.hpp"
#include "support/parallel.hpp"

namespace l1density::detail::cuda {
namespace {

std::vector<double> download_values(const std::byte* source, std::size_t count,
                                    Pipeline& pipeline) {
    std::vector<double> values(count);
    pipeline.download_values(source, std::span(values), ElementType::float64);
    return values;
}

/// Throws the error that `Rows` has for row `index`.
[[noreturn]] void throw_invalid_row(const DeviceRows& rows, std::size_t index, Pipeline& pipeline) {
    std::byte* const copy =
        pipeline.allocate_until_end(rows.cell_count * sizeof(double), "one row");
    pipeline.get_gpu().launch_kernel(
        PackRowsKernel<double>{rows, nullptr, index, 1, rows.cell_count,
                               reinterpret_cast<double*>(copy)},
        pipeline.acquire_transfer_slot().channel.stream);
    const std::vector<double> row = download_values(copy, rows.cell_count, pipeline);
    const Rows<double> validated(row, row.size(), {}, index);
    throw_invalid_argument("the sum of row ", index, " overflows or underflows in float32");
}

template <class Real>
class DeviceRowOperand final : public RowOperand<Real> {
public:
    DeviceRowOperand(const DeviceRows& rows, Range members, bool is_copied,
                     const Execution& execution)
        : RowOperand<Real>(members.size(), rows.cell_count, RowStatistic::integral),
          rows_(rows),
          first_row_(members.begin) {
        const bool are_normalized = members.size() == 0 || validate_rows(execution);
        is_read_in_place_ = !is_copied && are_normalized && rows.type == rows.precision &&
                            rows.cell_stride == 1 &&
                            std::cmp_equal(rows.row_stride, rows.cell_count) &&
                            rows.cell_count == this->get_padded_cell_count() &&
                            reinterpret_cast<std::uintptr_t>(rows.data) % sizeof(Packet<Real>) == 0;
    }

    [[nodiscard]] Block load_block(Range members, Pipeline& pipeline) const override {
        if (is_read_in_place_) {
            return {Block(), static_cast<const std::byte*>(rows_.data) +
                                 this->count_bytes({0, first_row_ + members.begin})};
        }
        Slot& slot = pipeline.acquire_transfer_slot();
        const Memory block = this->allocate_block(members, pipeline);
        slot.referents = {block, sums_};
        pipeline.get_gpu().launch_kernel(
            PackRowsKernel<Real>{
                rows_, reinterpret_cast<const double*>(sums_.get()) + members.begin,
                first_row_ + members.begin, members.size(), this->get_padded_cell_count(),
                reinterpret_cast<Real*>(block.get())},
            slot.channel.stream);
        return block;
    }

    [[nodiscard]] bool has_same_members(const Operand& other) const override {
        const auto describe_view = [](const DeviceRowOperand& operand) {
            const DeviceRows& rows = operand.rows_;
            return std::tuple(rows.data, rows.type, rows.row_stride, rows.cell_stride,
                              operand.first_row_, operand.size());
        };
        const auto* const operand = dynamic_cast<const DeviceRowOperand*>(&other);
        return operand != nullptr && describe_view(*this) == describe_view(*operand);
    }

private:
    /// Sets `sums_`, and returns whether all rows are normalized.
    bool validate_rows(const Execution& execution) {
        Pipeline pipeline(execution);
        sums_ = pipeline.get_gpu().allocate(this->size() * sizeof(double), "the sums of the rows");
        Slot& slot = pipeline.acquire_transfer_slot();
        slot.referents = {sums_};
        pipeline.get_gpu().launch_kernel(RowSumKernel<Real>{rows_, first_row_, this->size(),
                                                            reinterpret_cast<double*>(sums_.get())},
                                         slot.channel.stream);
        const std::vector<double> sums = download_values(sums_.get(), this->size(), pipeline);
        if (const auto invalid = std::ranges::find_if_not(sums, is_valid_row_sum);
            invalid != sums.end()) {
            throw_invalid_row(rows_, first_row_ + static_cast<std::size_t>(invalid - sums.begin()),
                              pipeline);
        }
        return std::ranges::all_of(sums,
                                   [](double sum) { return get_row_divisor<Real>(sum) == 1; });
    }

    DeviceRows rows_;
    std::size_t first_row_;
    Memory sums_;
    bool is_read_in_place_;
};

template <class Real>
bool try_download_rows(const BlockCache& cache, std::span<double> out, Pipeline& pipeline) {
    const auto* const rows = dynamic_cast<const RowOperand<Real>*>(cache.get_operand().get());
    if (rows == nullptr) {
        return false;
    }
    const std::size_t cell_count = rows->get_cell_count();
    const std::size_t stride = rows->get_padded_cell_count();
    check_length("out", out.size(), rows->size() * cell_count, "one for each cell of each row");
    BlockCache blocks = cache;
    for (std::size_t index = 0; index < blocks.get_ranges().size(); ++index) {
        const Range members = blocks.get_ranges()[index];
        const Block block = blocks.get_block(index, pipeline);
        pipeline.download_items(
            block.get(), members.size() * stride, sizeof(Real), [&](Range entries, void* staging) {
                const auto* source = static_cast<const Real*>(staging);
                for_each_row_part(entries, stride, [&](std::size_t row, Range cells) {
                    const std::size_t begin = std::min(cells.begin, cell_count);
                    std::copy_n(source, std::min(cells.end, cell_count) - begin,
                                out.data() + (members.begin + row) * cell_count + begin);
                    source += cells.size();
                });
            });
    }
    return true;
}

}  // namespace

OperandPointer make_operand(const DeviceRows& rows, Range members, bool is_copied,
                            const Execution& execution) {
    check_cuda_device(execution);
    if (rows.cell_count == 0 || rows.row_count > INT32_MAX) {
        throw_invalid_argument(
            "rows on a GPU need at least one cell and fewer than 2^31 rows, but ", "there are ",
            rows.row_count, " rows of ", rows.cell_count, " cells");
    }
    if (rows.precision == ElementType::float32) {
        return std::make_shared<DeviceRowOperand<float>>(rows, members, is_copied, execution);
    }
    if (rows.precision != ElementType::float64) {
        throw_invalid_argument("the precision of rows must be float32 or float64");
    }
    return std::make_shared<DeviceRowOperand<double>>(rows, members, is_copied, execution);
}

void download_rows(const BlockCache& reference, std::span<double> out, const Execution& execution) {
    Pipeline pipeline(execution);
    if (!try_download_rows<float>(reference, out, pipeline) &&
        !try_download_rows<double>(reference, out, pipeline)) {
        throw_invalid_argument("the reference does not consist of rows");
    }
}

}  // namespace l1density::detail::cuda
