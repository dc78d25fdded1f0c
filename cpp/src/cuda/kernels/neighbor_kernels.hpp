// The k nearest neighbors of each distribution, as sorted lists in device memory.
#pragma once

#include <cstddef>
#include <cstdint>

#include "cuda/kernels/thread_block.hpp"
#include "metrics/formulas.hpp"

namespace l1density::detail::cuda {

/// Neighbors are ordered by distance and then by index. An empty entry, with index -1, is last.
template <class Real>
struct Neighbor {
    L1DENSITY_DEVICE bool operator<(const Neighbor& other) const {
        return distance < other.distance || (distance == other.distance && index < other.index);
    }

    Real distance;
    std::uint64_t index;
};

/// Consecutive lists of `k` neighbors, in the layout of the result.
template <class Real>
struct NeighborLists {
    [[nodiscard]] L1DENSITY_HOST_DEVICE NeighborLists skip_lists(std::size_t count) const {
        return {distances + count * k, indices + count * k, k};
    }

    [[nodiscard]] L1DENSITY_DEVICE Neighbor<Real> get_entry(std::size_t rank) const {
        return {distances[rank], static_cast<std::uint64_t>(indices[rank])};
    }

    L1DENSITY_DEVICE void set_entry(std::size_t rank, const Neighbor<Real>& neighbor) const {
        distances[rank] = neighbor.distance;
        indices[rank] = static_cast<std::int64_t>(neighbor.index);
    }

    Real* distances;
    std::int64_t* indices;
    std::size_t k;
};

template <class Real>
struct ClearNeighborsKernel {
    using Shared = NoSharedMemory;

    [[nodiscard]] std::size_t count_blocks() const {
        return count_groups(list_count * lists.k, threads_per_block);
    }

    L1DENSITY_DEVICE void run(const ThreadBlock& block, Shared& /*shared*/) const {
        block.for_each_thread([&](unsigned thread) {
            const std::size_t index = std::size_t{block.index} * threads_per_block + thread;
            if (index < list_count * lists.k) {
                lists.set_entry(index, {static_cast<Real>(unbounded_distance), UINT64_MAX});
            }
        });
    }

    NeighborLists<Real> lists;
    std::size_t list_count;
};

/// Each block merges one row of a tile into that row's list. It collects the entries that precede
/// the last of the list, from a range of columns that shrinks if they overflow shared memory.
template <class Real>
struct MergeNeighborsKernel {
    static constexpr unsigned capacity = threads_per_block;

    struct Shared {
        Neighbor<Real> candidates[capacity];
        Neighbor<Real> sorted[capacity];
        std::size_t new_ranks[capacity];  ///< Of `sorted`, in the merged list.
        unsigned count;
    };

    [[nodiscard]] std::size_t count_blocks() const { return row_count; }

    L1DENSITY_DEVICE void run(const ThreadBlock& block, Shared& shared) const {
        const NeighborLists<Real> list = lists.skip_lists(block.index);
        unsigned length = list.indices[list.k - 1] < 0 ? capacity : column_count;
        for (unsigned begin = 0; begin < column_count;) {
            const unsigned end = begin + minimum(length, column_count - begin);
            block.for_each_thread([&](unsigned thread) {
                if (thread == 0) {
                    shared.count = 0;
                }
            });
            block.for_each_thread([&](unsigned thread) {
                collect_candidates(block.index, begin + thread, end, list.get_entry(list.k - 1),
                                   shared);
            });
            const unsigned count = block.read_uniform(shared.count);
            if (count > capacity) {
                length = maximum((end - begin) / 16, +capacity);
                continue;
            }
            if (count > 0) {
                insert_candidates(block, count, list, shared);
            }
            length = (end - begin) * (count > capacity / 2 && begin > 0 ? 1 : 4);
            begin = end;
        }
    }

    const Real* tile;  ///< Row-major and contiguous.
    unsigned row_count;
    unsigned column_count;
    std::size_t first_index;  ///< Of the tile's first column.
    bool is_diagonal;
    NeighborLists<Real> lists;

private:
    L1DENSITY_DEVICE void collect_candidates(unsigned row, unsigned first_column, unsigned end,
                                             const Neighbor<Real>& last, Shared& shared) const {
        constexpr unsigned batch_size = 8;  // The loads of a batch are in flight together.
        const Real* const distances = tile + std::size_t{row} * column_count;
        for (unsigned first = first_column; first < end; first += batch_size * threads_per_block) {
            Real batch[batch_size];
            L1DENSITY_UNROLL()
            for (unsigned k = 0; k < batch_size; ++k) {
                batch[k] = distances[minimum(first + k * threads_per_block, end - 1)];
            }
            L1DENSITY_UNROLL()
            for (unsigned k = 0; k < batch_size; ++k) {
                if (batch[k] > last.distance) {
                    continue;
                }
                const unsigned column = first + k * threads_per_block;
                const Neighbor<Real> candidate{batch[k], first_index + column};
                if (column < end && candidate < last && !(is_diagonal && column == row)) {
                    if (const unsigned slot = fetch_and_increment(shared.count); slot < capacity) {
                        shared.candidates[slot] = candidate;
                    }
                }
            }
        }
    }

    /// Returns how many of `size` sorted entries precede `neighbor`.
    template <class GetEntry>
    static L1DENSITY_DEVICE std::size_t count_preceding(const Neighbor<Real>& neighbor,
                                                        std::size_t size,
                                                        const GetEntry& get_entry) {
        std::size_t low = 0;
        for (; size > 0; size /= 2) {
            const std::size_t half = (size + 1) / 2;
            low += get_entry(low + half - 1) < neighbor ? half : 0;
        }
        return low;
    }

    /// Sorts the candidates by counting, and merges in place from the end of the list.
    static L1DENSITY_DEVICE void insert_candidates(const ThreadBlock& block, unsigned count,
                                                   const NeighborLists<Real>& list,
                                                   Shared& shared) {
        block.for_each_thread([&](unsigned thread) {
            if (thread < count) {
                const Neighbor<Real> candidate = shared.candidates[thread];
                unsigned rank = 0;
                for (unsigned other = 0; other < count; ++other) {
                    rank += shared.candidates[other] < candidate ? 1 : 0;
                }
                shared.sorted[rank] = candidate;
                shared.new_ranks[rank] = rank + count_preceding(candidate, list.k, [&](auto index) {
                                             return list.get_entry(index);
                                         });
            }
        });
        const std::size_t first_moved = shared.new_ranks[0];
        for (std::size_t end = list.k; end > first_moved;) {
            const std::size_t begin = end - minimum<std::size_t>(end - first_moved, +capacity);
            PerThread<Neighbor<Real>> moved;
            block.for_each_thread([&](unsigned thread) {
                if (begin + thread < end) {
                    moved[thread] = list.get_entry(begin + thread);
                }
            });
            block.for_each_thread([&](unsigned thread) {
                if (begin + thread < end) {
                    const std::size_t rank =
                        begin + thread + count_preceding(moved[thread], count, [&](auto index) {
                            return shared.sorted[index];
                        });
                    if (rank < list.k) {
                        list.set_entry(rank, moved[thread]);
                    }
                }
            });
            end = begin;
        }
        block.for_each_thread([&](unsigned thread) {
            if (thread < count && shared.new_ranks[thread] < list.k) {
                list.set_entry(shared.new_ranks[thread], shared.sorted[thread]);
            }
        });
    }
};

template <class Real>
inline constexpr unsigned min_resident_blocks<MergeNeighborsKernel<Real>> = 4;

}  // namespace l1density::detail::cuda
