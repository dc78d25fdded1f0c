// The representations of a one-dimensional sample.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <span>
#include <type_traits>
#include <vector>

namespace l1density {

/// The limits of a distribution's support.
struct Bounds {
    double low = -std::numeric_limits<double>::infinity();
    double high = std::numeric_limits<double>::infinity();
};

/// An unsorted view of numbers of any arithmetic type, with any stride.
class Column {
public:
    template <class Number>
    Column(const Number* first, std::size_t size, std::ptrdiff_t byte_stride = sizeof(Number))
        : first_(reinterpret_cast<const char*>(first)),
          size_(size),
          stride_(byte_stride),
          is_contiguous_double_(std::is_same_v<Number, double> && byte_stride == sizeof(double)),
          convert_([](const char* source, std::ptrdiff_t stride, std::span<double> out) {
              for (double& target : out) {
                  Number number;
                  std::memcpy(&number, source, sizeof number);
                  target = static_cast<double>(number);
                  source += stride;
              }
          }) {}

    [[nodiscard]] std::size_t size() const { return size_; }

    /// Returns `buffer.size()` numbers from index `begin`: a view of the column if it holds
    /// contiguous doubles, and otherwise `buffer`, filled with the converted numbers.
    [[nodiscard]] std::span<const double> read(std::size_t begin, std::span<double> buffer) const {
        const char* const source = first_ + static_cast<std::ptrdiff_t>(begin) * stride_;
        if (is_contiguous_double_) {
            return {reinterpret_cast<const double*>(source), buffer.size()};
        }
        convert_(source, stride_, buffer);
        return buffer;
    }

private:
    const char* first_;
    std::size_t size_;
    std::ptrdiff_t stride_;
    bool is_contiguous_double_;
    void (*convert_)(const char*, std::ptrdiff_t, std::span<double>);
};

/// A view of finite values in non-decreasing order. For probability rows, they are cell indices.
struct SortedSample {
    std::span<const double> values;
    /// One positive frequency or importance weight for each value. Empty means 1 for each.
    std::span<const double> counts = {};
    /// Whether `counts` holds importance weights.
    bool is_weighted = false;
};

/// A sample as counts: bin i holds `counts[i]` observations from `lows[i]` to `highs[i]`.
///
/// Bins increase and do not overlap. An exact value has equal ends, and a rounded one has those of
/// its rounding interval.
struct BinnedSample {
    enum class Kind : std::uint8_t {
        observed,  ///< Integer counts of exact values, or of bins that were fixed beforehand.
        adaptive,  ///< Integer counts of bins whose edges depend on the observations.
        weighted,  ///< `counts` are weights that sum to the effective sample size.
    };

    std::vector<double> lows;
    std::vector<double> highs;
    std::vector<double> counts;
    double step = 0;  ///< If positive, every bin consists of cells of one lattice with this step.
    Kind kind = Kind::observed;
    /// With importance weights: the sums of the weights and of their squares in each bin.
    std::vector<double> weights = {};
    std::vector<double> squared_weights = {};
    /// Set by `of` and `reduce`: the bins hold raw values, whose ties are yet to be interpreted.
    bool needs_preprocessing = false;

    /// Counts the equal values of a sorted sample.
    static BinnedSample of(std::span<const double> sorted);

    [[nodiscard]] std::size_t size() const { return counts.size(); }

    void add(double low, double high, double count) {
        lows.push_back(low);
        highs.push_back(high);
        counts.push_back(count);
    }
};

/// Interval i runs from `lower[i]` to `upper[i]`.
struct Intervals {
    std::vector<double> lower;
    std::vector<double> upper;
};

/// `toward_zero` is truncation, as by a cast to an integer: the interval of 0 is two steps wide.
enum class RoundingDirection : std::uint8_t { nearest, down, up, toward_zero };

/// Why the rounding intervals of a sample are not the cells of one lattice.
enum class Irregularity : std::uint8_t {
    none,
    significant_figures,  ///< The step grows tenfold with each decade.
    mixed_steps,          ///< A constant fraction of the rows was rounded to a coarser step.
    heaping,              ///< Values of a coarser lattice are too frequent, by varying factors.
    varying_steps,        ///< Locally regular gaps, as with geometric bins or logarithms of counts.
};

/// How the values of a sample were rounded. The lattice points are `origin + k * step`.
struct Rounding {
    double origin = 0;
    double step = 0;  ///< 0 if there is no lattice.
    /// A value within this many steps of a lattice point stands for that point.
    double tolerance = 0;
    /// If the step was declared, each value is the centre of its own interval.
    bool is_declared = false;
    Irregularity irregularity = Irregularity::none;

    [[nodiscard]] bool has_lattice() const { return step > 0; }
    [[nodiscard]] bool is_irregular() const { return irregularity != Irregularity::none; }
};

}  // namespace l1density
