#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <span>

namespace l1density::detail {

/// Returns the first index >= `start` whose value is at least `key`, by exponential search in
/// O(log(index - start)).
inline std::size_t gallop_to(std::span<const double> sorted, std::size_t start, double key) {
    std::size_t stride = 1;
    while (start + stride <= sorted.size() && sorted[start + stride - 1] < key) {
        start += stride;
        stride *= 2;
    }
    const auto window = sorted.subspan(start, std::min(stride - 1, sorted.size() - start));
    return start + static_cast<std::size_t>(std::ranges::lower_bound(window, key) - window.begin());
}

// The loads of one binary search are serially dependent; interleaving several searches overlaps
// them.
constexpr std::size_t batch_size = 8;

template <std::size_t Size>
using Batch = std::array<double, Size>;

/// Calls `visit(offset, batch)` for each full batch, then for each remaining key as a batch of one.
template <class Visit>
void for_each_batch(std::span<const double> keys, const Visit& visit) {
    std::size_t offset = 0;
    for (; offset + batch_size <= keys.size(); offset += batch_size) {
        Batch<batch_size> batch;
        std::copy_n(&keys[offset], batch_size, batch.begin());
        visit(offset, batch);
    }
    for (; offset < keys.size(); ++offset) {
        visit(offset, Batch<1>{keys[offset]});
    }
}

/// Like `find_ranks`, where rank k is known to be between `rank[k]` and `rank[k] + length`.
template <std::size_t Size, class Compare>
std::array<std::size_t, Size> refine_ranks(std::array<std::size_t, Size> rank, std::size_t length,
                                           std::span<const double> sorted, const Batch<Size>& keys,
                                           Compare precedes) {
    for (; length > 0; length /= 2) {
        const std::size_t half = (length + 1) / 2;
        for (std::size_t k = 0; k < Size; ++k) {
            rank[k] += precedes(sorted[rank[k] + half - 1], keys[k]) ? half : 0;
        }
    }
    return rank;
}

/// Returns the rank of each key: the number of leading values that satisfy `precedes(value, key)`.
template <std::size_t Size, class Compare>
std::array<std::size_t, Size> find_ranks(std::span<const double> sorted, const Batch<Size>& keys,
                                         Compare precedes) {
    return refine_ranks({}, sorted.size(), sorted, keys, precedes);
}

/// Calls `visit(k, rank of keys[k])` for each key in order, with ranks as in `find_ranks`.
template <class Compare, class Visit>
void for_each_rank(std::span<const double> sorted, std::span<const double> keys, Compare precedes,
                   Visit visit) {
    std::size_t offset = 0;
    const auto search_batch = [&]<std::size_t Size>(Batch<Size> batch) {
        const std::size_t count = std::min(Size, keys.size() - offset);
        for (std::size_t k = 0; k < Size; ++k) {
            batch[k] = keys[offset + std::min(k, count - 1)];
        }
        const auto rank = find_ranks(sorted, batch, precedes);
        for (std::size_t k = 0; k < count; ++k) {
            visit(offset + k, rank[k]);
        }
        offset += count;
    };
    while (offset + batch_size / 2 < keys.size()) {
        search_batch(Batch<batch_size>{});
    }
    if (offset < keys.size()) {
        search_batch(Batch<batch_size / 2>{});
    }
}

}  // namespace l1density::detail
