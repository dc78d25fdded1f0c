// Integrals of many densities against independent copies of Cauchy or Brownian motion.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "kernels/kernel_table.hpp"
#include "l1density/execution.hpp"
#include "metrics/metric.hpp"
#include "support/buffer.hpp"

namespace l1density::detail {

/// A stream of random variates. Equal keys in different streams give independent variates.
enum class RandomStream : std::uint8_t { cells, atoms, outer_cells };

/// The running integrals of `count` densities, in `size` coordinates each.
class StableProcess {
public:
    /// Buffers cells and updates, and keeps the running moments between flushes. The buffered data
    /// does not depend on the coordinate, so it is computed once for all coordinates.
    class UpdateQueue {
    public:
        UpdateQueue(StableProcess& process, int degree, RandomStream stream);

        /// May flush the earlier cells, so all their updates must have been added.
        void add_cell(const MotionCell& cell) {
            if (cells_.size() + member_indices_.size() >= capacity_) {
                flush();
            }
            cells_.push_back(cell);
        }

        /// Adds the dot product of `weights` and the moments at the end of the last cell to the
        /// integral of density `member_index`.
        template <std::size_t TermCount>
        void add_update(std::size_t member_index, const double (&weights)[TermCount]) {
            member_indices_.push_back(static_cast<std::uint32_t>(member_index));
            for (const double weight : weights) {
                weights_.push_back(weight);
            }
            ++cells_.back().update_count;
        }

        /// Draws the variates of the buffered cells, and applies their updates.
        void flush();

    private:
        StableProcess& process_;
        int degree_;
        RandomStream stream_;
        std::size_t capacity_;
        std::vector<MotionCell> cells_;
        std::vector<std::uint32_t> member_indices_;
        std::vector<double> weights_;
        std::vector<double> moments_;
    };

    /// Under Cauchy motion, curved pieces are evaluated at `node_count` midpoints in each cell, and
    /// multiplied by `scale`.
    struct Quadrature {
        std::uint32_t node_count = 1;
        double scale = 1;
    };

    StableProcess(std::size_t count, std::size_t size, Metric metric, std::uint64_t seed,
                  Quadrature quadrature, const Execution& execution);

    [[nodiscard]] bool is_brownian() const { return get_metric_traits(metric_).is_euclidean(); }
    [[nodiscard]] const Execution& execution() const { return execution_; }

    /// Sets the approximate number of updates, for progress reports. Only the first non-zero count
    /// is used, since the first step takes longest.
    void set_expected_updates(std::size_t update_count) {
        expected_update_count_ =
            expected_update_count_ > 0 ? expected_update_count_ : static_cast<double>(update_count);
    }

    /// Returns the integrals as a row-major matrix of `count` by `size`.
    [[nodiscard]] Buffer<double> copy_integrals() const;

private:
    std::size_t count_;
    std::size_t size_;
    std::size_t block_count_;
    Metric metric_;
    std::uint64_t seed_;
    Quadrature quadrature_;
    const Execution& execution_;
    double expected_update_count_ = 0;
    double progress_ = 0;
    Buffer<double> sums_;  // Indexed by block, then density, then coordinate.
};

/// The weight of density `member_index` on an atom or cell that has a single variate, identified by
/// `key`.
struct KeyedWeight {
    double key;
    std::uint32_t member_index;
    double weight;
};

/// Adds each weight times the variate of its key to its density. `entries` may be in any order.
void add_keyed_weights(StableProcess::UpdateQueue& queue, std::span<const KeyedWeight> entries,
                       const Execution& execution);

/// Returns the key of the variates of the cell whose position or index is `value`.
std::uint64_t make_cell_key(double value);

}  // namespace l1density::detail
