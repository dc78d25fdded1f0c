#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "l1density/execution.hpp"

namespace l1density {

/// Distributions on one shared set of cells: a row-major matrix of `float` or `double`.
///
/// Rows that sum to one (within 1e-12, or 2e-6 for `float`) are not copied, so `values` must
/// outlive this object. If any row does not, the matrix is copied and those rows are normalized. A
/// negative or non-finite entry, or an all-zero row, throws `std::invalid_argument`.
template <class Real>
class Rows {
public:
    /// Error messages number the rows from `first_index`.
    Rows(std::span<const Real> values, std::size_t cell_count, const Execution& execution = {},
         std::size_t first_index = 0);

    [[nodiscard]] std::size_t size() const { return sums_.size(); }
    [[nodiscard]] std::size_t cell_count() const { return cell_count_; }
    [[nodiscard]] const Real* row(std::size_t index) const { return values_ + index * cell_count_; }

    /// Returns the sum of each row, which is one up to rounding error.
    [[nodiscard]] std::span<const double> sums() const { return sums_; }

private:
    const Real* values_;
    std::size_t cell_count_;
    std::vector<double> sums_;
    std::shared_ptr<const Real> normalized_;
};

extern template class Rows<float>;
extern template class Rows<double>;

}  // namespace l1density
