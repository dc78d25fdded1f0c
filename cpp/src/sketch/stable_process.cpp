#include "sketch/stable_process.hpp"

#include <algorithm>
#include <bit>

#include "support/parallel.hpp"
#include "support/sort.hpp"

namespace l1density::detail {

StableProcess::StableProcess(std::size_t count, std::size_t size, Metric metric, std::uint64_t seed,
                             Quadrature quadrature, const Execution& execution)
    : count_(count),
      size_(size),
      block_count_(divide_up(size, motion_block_size)),
      metric_(metric),
      seed_(seed),
      quadrature_(quadrature),
      execution_(execution),
      sums_(count * block_count_ * motion_block_size) {
    parallel_for_ranges(count * block_count_, motion_block_size, execution,
                        [&](std::size_t begin, std::size_t end, const Execution&) {
                            std::fill(&sums_[begin * motion_block_size],
                                      sums_.data() + end * motion_block_size, 0);
                        });
}

Buffer<double> StableProcess::copy_integrals() const {
    Buffer<double> values(count_ * size_);
    parallel_for_ranges(
        count_, static_cast<double>(size_), execution_,
        [&](std::size_t begin, std::size_t end, const Execution&) {
            for (std::size_t row = begin; row < end; ++row) {
                for (std::size_t first = 0; first < size_; first += motion_block_size) {
                    std::copy_n(&sums_[first * count_ + row * motion_block_size],
                                std::min<std::size_t>(motion_block_size, size_ - first),
                                &values[row * size_ + first]);
                }
            }
        });
    return values;
}

StableProcess::UpdateQueue::UpdateQueue(StableProcess& process, int degree, RandomStream stream)
    : process_(process),
      degree_(degree),
      stream_(stream),
      // Large enough that each block's sums are fetched from memory once for many updates.
      capacity_(std::max<std::size_t>(std::size_t{1} << 15U, 64 * process.count_)),
      moments_(process.block_count_ * motion_block_size * static_cast<std::size_t>(degree + 1)) {}

void StableProcess::UpdateQueue::flush() {
    const StableProcess& process = process_;
    const auto kernel = get_integrand_kernels(process.metric_).motion[degree_];
    const auto term_count = static_cast<std::size_t>(degree_) + 1;
    const std::size_t draws_per_cell =
        term_count * (degree_ < 2 ? 1 : process.quadrature_.node_count);
    const std::size_t cells_per_checkpoint = 1 + 16384 / draws_per_cell;
    const std::size_t operation_count =
        cells_.size() * draws_per_cell + member_indices_.size() * term_count / 4;
    const double previous_progress = process.progress_;
    process_.progress_ +=
        static_cast<double>(member_indices_.size()) / std::max(process.expected_update_count_, 1.0);
    member_indices_.resize(member_indices_.size() + motion_lookahead);
    parallel_for_with_progress(
        process.block_count_,
        static_cast<double>(operation_count * process.block_count_ * motion_block_size),
        scale_progress(process.execution_, previous_progress, process_.progress_),
        [&](std::size_t block, const Execution& inner) {
            std::size_t first_update = 0;
            for (std::size_t first = 0; first < cells_.size(); first += cells_per_checkpoint) {
                const auto cells = std::span(cells_).subspan(
                    first, std::min(cells_per_checkpoint, cells_.size() - first));
                inner.checkpoint();
                kernel({
                    .cells = cells.data(),
                    .cell_count = cells.size(),
                    .member_indices = member_indices_.data() + first_update,
                    .weights = weights_.data() + first_update * term_count,
                    .seed = process.seed_,
                    .stream = static_cast<std::uint32_t>(stream_),
                    .block = static_cast<std::uint32_t>(block),
                    .coordinate_count = process.size_ - block * motion_block_size,
                    .nodes = process.quadrature_.node_count,
                    .node_scale = process.quadrature_.scale,
                    .moments = &moments_[block * motion_block_size * term_count],
                    .values = &process.sums_[block * motion_block_size * process.count_],
                });
                for (const MotionCell& cell : cells) {
                    first_update += cell.update_count;
                }
            }
        });
    cells_.clear();
    member_indices_.clear();
    weights_.clear();
}

std::uint64_t make_cell_key(double value) { return std::bit_cast<std::uint64_t>(value + 0.0); }

void add_keyed_weights(StableProcess::UpdateQueue& queue, std::span<const KeyedWeight> entries,
                       const Execution& execution) {
    if (entries.empty()) {
        return;
    }
    std::vector<double> keys(entries.size());
    std::ranges::transform(entries, keys.begin(), &KeyedWeight::key);
    const KeyedWeight* previous = nullptr;
    for (const std::uint32_t index : argsort(keys, execution)) {
        const KeyedWeight& entry = entries[index];
        if (previous == nullptr || previous->key != entry.key) {
            queue.add_cell({make_cell_key(entry.key), 0, 1, 0, true});
        }
        queue.add_update(entry.member_index, {entry.weight});
        previous = &entry;
    }
}

}  // namespace l1density::detail
