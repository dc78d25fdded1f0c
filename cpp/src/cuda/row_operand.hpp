// The format and the kernels that all rows share, wherever they are loaded from.
#pragma once

#include <algorithm>
#include <cstddef>

#include "cuda/back_end.hpp"
#include "cuda/operand.hpp"

namespace l1density::detail::cuda {

/// A block is a row-major matrix, whose rows are padded to whole stages of `RowTileKernel`.
template <class Real>
class RowOperand : public Operand {
public:
    RowOperand(std::size_t row_count, std::size_t cell_count, RowStatistic statistic);

    [[nodiscard]] std::size_t size() const final { return row_count_; }
    [[nodiscard]] std::size_t get_cell_count() const { return cell_count_; }
    [[nodiscard]] std::size_t get_padded_cell_count() const { return padded_cell_count_; }

    [[nodiscard]] std::size_t count_bytes(Range members) const final {
        return members.size() * padded_cell_count_ * sizeof(Real);
    }

    [[nodiscard]] OperandPointer match_format(const Operand& other) const final;
    [[nodiscard]] KernelPlan plan_kernel(const Operand& columns, Metric metric) const final;

protected:
    [[nodiscard]] RowStatistic get_statistic() const { return statistic_; }

private:
    std::size_t row_count_;
    std::size_t cell_count_;
    std::size_t padded_cell_count_;
    RowStatistic statistic_;
};

/// Calls `visit(row, cells)` for the parts of rows of length `stride` that make up `entries`.
template <class Visit>
void for_each_row_part(Range entries, std::size_t stride, const Visit& visit) {
    for (std::size_t row = entries.begin / stride; row * stride < entries.end; ++row) {
        const std::size_t start = row * stride;
        visit(row,
              Range{std::max(entries.begin, start) - start, std::min(entries.end - start, stride)});
    }
}

extern template class RowOperand<float>;
extern template class RowOperand<double>;

}  // namespace l1density::detail::cuda
