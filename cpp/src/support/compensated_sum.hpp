#pragma once

#include <cstddef>
#include <span>

namespace l1density::detail {

/// Returns an uncompensated sum in a fixed order. The order of `std::reduce` depends on the
/// standard library.
inline double sum_values(std::span<const double> values) {
    double total = 0;
    std::size_t index = 0;
    for (; index + 4 <= values.size(); index += 4) {
        total += (values[index] + values[index + 1]) + (values[index + 2] + values[index + 3]);
    }
    for (; index < values.size(); ++index) {
        total += values[index];
    }
    return total;
}

/// A sum whose error does not grow with the number of terms (Knuth's two-sum).
class CompensatedSum {
public:
    void add(double term) {
        const double total = total_ + term;
        const double rounded_term = total - total_;
        error_ += (total_ - (total - rounded_term)) + (term - rounded_term);
        total_ = total;
    }

    [[nodiscard]] double value() const { return total_ + error_; }

private:
    double total_ = 0;
    double error_ = 0;
};

}  // namespace l1density::detail
