#pragma once

#include <cstddef>
#include <vector>

namespace l1density {

inline constexpr int max_degree = 3;

/// The maximum number of pieces in one density, and the maximum number of atoms.
inline constexpr std::size_t max_pieces = std::size_t{1} << 28U;

/// The bound on positions and heights. It keeps every width and difference finite.
inline constexpr double max_magnitude = 1e300;

/// A piecewise polynomial that is zero outside its breaks.
///
/// Piece i covers [a, b) = [breaks[i], breaks[i + 1]); the last one is closed. Its height at a + t
/// (b - a) is the sum of coefficients[i * (degree + 1) + k] t^k. The local variable t keeps the
/// coefficients on the scale of the heights, whatever the width and position of the piece.
struct Pieces {
    int degree = 0;
    std::vector<double> breaks;
    std::vector<double> coefficients;

    [[nodiscard]] std::size_t size() const { return breaks.empty() ? 0 : breaks.size() - 1; }
    [[nodiscard]] std::size_t term_count() const { return static_cast<std::size_t>(degree) + 1; }
    [[nodiscard]] double width(std::size_t piece) const {
        return breaks[piece + 1] - breaks[piece];
    }
};

/// Point masses at increasing values.
struct Atoms {
    std::vector<double> values;
    std::vector<double> masses;

    [[nodiscard]] std::size_t size() const { return values.size(); }
};

}  // namespace l1density
