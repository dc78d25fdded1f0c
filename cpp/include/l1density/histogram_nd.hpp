#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "l1density/distance.hpp"
#include "l1density/execution.hpp"

namespace l1density {

namespace detail {
struct GridFunction;
}

/// The edges of the bins along each axis.
using Grid = std::vector<std::vector<double>>;

/// A histogram on a rectilinear grid in any dimension, normalized to mass one. It is immutable,
/// cheap to copy and safe to share between threads.
class HistogramND {
public:
    /// The maximum cell count of the union grid of one distance, test or sketch.
    static constexpr std::size_t max_union_cells = std::size_t{1} << 28U;

    /// `counts` are the bin masses in row-major order, or the bin heights if `are_heights`.
    HistogramND(Grid edges, std::span<const double> counts, bool are_heights = false);

    [[nodiscard]] const Grid& edges() const;
    [[nodiscard]] std::size_t dimension() const { return edges().size(); }

    /// Returns the mass of each bin, in row-major order.
    [[nodiscard]] std::vector<double> masses() const;
    /// Returns the height of each bin, in row-major order.
    [[nodiscard]] std::vector<double> heights() const;

    [[nodiscard]] const detail::GridFunction& boxes() const { return *boxes_; }

private:
    std::shared_ptr<const detail::GridFunction> boxes_;
};

/// Returns the exact distance, in time linear in the cell count of the union of the two grids.
double distance(const HistogramND& f, const HistogramND& g, Metric metric = Metric::l1,
                const Execution& execution = {});

/// Like `pdist` for densities. Histograms with identical grids are processed as `Rows`.
void pdist(std::span<const HistogramND> histograms, std::span<double> out,
           Metric metric = Metric::l1, const Execution& execution = {});

void cdist(std::span<const HistogramND> a, std::span<const HistogramND> b, std::span<double> out,
           Metric metric = Metric::l1, const Execution& execution = {});

}  // namespace l1density
