#include "l1density/rows.hpp"

#include <algorithm>
#include <cmath>

#include "distributions/row_sum.hpp"
#include "support/buffer.hpp"
#include "support/dispatch.hpp"
#include "support/parallel.hpp"
#include "support/validation.hpp"

namespace l1density {

using namespace detail;

namespace {

template <class Real>
[[noreturn]] void throw_invalid_row(std::span<const Real> row, std::size_t index, double sum) {
    const auto invalid_entry =
        std::ranges::find_if_not(row, [](Real mass) { return std::isfinite(mass) && mass >= 0; });
    if (invalid_entry != row.end()) {
        throw_invalid_argument("rows must be finite and non-negative, but row ", index, " has ",
                               static_cast<double>(*invalid_entry), " in cell ",
                               invalid_entry - row.begin());
    }
    throw_invalid_argument("each row must have a positive, finite sum, but row ", index,
                           sum == 0 ? " is all 0" : " overflows");
}

}  // namespace

template <class Real>
Rows<Real>::Rows(std::span<const Real> values, std::size_t cell_count, const Execution& execution,
                 std::size_t first_index)
    : values_(values.data()), cell_count_(cell_count) {
    if (cell_count == 0 || values.size() % cell_count != 0) {
        throw_invalid_argument("rows need at least one cell and equal lengths, but there are ",
                               values.size(), " values in rows of ", cell_count, " cells");
    }
    sums_.resize(values.size() / cell_count);
    const auto compute_checked_sum = get_row_kernels<Real>().pair[checked_entry];
    const auto for_each_row = [&](const auto& action) {
        parallel_for_ranges(size(), 20 + 0.3 * static_cast<double>(cell_count), execution,
                            [&](std::size_t begin, std::size_t end, const Execution&) {
                                for (std::size_t index = begin; index < end; ++index) {
                                    action(index);
                                }
                            });
    };
    for_each_row([&](std::size_t index) {
        sums_[index] = compute_checked_sum(row(index), row(index), cell_count);
    });
    for (std::size_t index = 0; index < size(); ++index) {
        if (!is_valid_row_sum(sums_[index])) {
            throw_invalid_row<Real>({row(index), cell_count}, first_index + index, sums_[index]);
        }
    }

    if (std::ranges::all_of(sums_, [](double sum) { return get_row_divisor<Real>(sum) == 1; })) {
        return;
    }
    Buffer<Real> copy(values.size());
    for_each_row([&](std::size_t index) {
        Real* const target = copy.data() + index * cell_count;
        const double divisor = get_row_divisor<Real>(sums_[index]);
        std::transform(row(index), row(index) + cell_count, target,
                       [divisor](Real mass) { return static_cast<Real>(mass / divisor); });
        sums_[index] = compute_checked_sum(target, target, cell_count);
    });
    normalized_ = std::move(copy).to_shared();
    values_ = normalized_.get();
}

template class Rows<float>;
template class Rows<double>;

}  // namespace l1density
