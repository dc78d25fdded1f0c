// A stable distribution sort of 32-bit tags by finite double keys.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "l1density/execution.hpp"
#include "support/buffer.hpp"
#include "support/parallel.hpp"
#include "support/validation.hpp"

namespace l1density::detail {

struct [[gnu::packed, gnu::aligned(4)]] SortItem {
    std::uint64_t key;  ///< The result of `to_ordered_bits`, which preserves the order of doubles.
    std::uint32_t tag;
};

inline std::uint64_t to_ordered_bits(double key) {
    constexpr std::uint64_t sign = std::uint64_t{1} << 63U;
    const auto bits = std::bit_cast<std::uint64_t>(key + 0.0);  // Adding 0.0 converts -0 to 0.
    return bits ^ ((0 - (bits >> 63U)) | sign);
}

/// Returns the minimum and the maximum of `keys`, and throws if a key is not finite.
std::pair<double, double> check_finite_range(std::string_view name, std::span<const double> keys,
                                             const Execution& execution);

/// Returns the indices that sort `keys`, which must be finite.
Buffer<std::uint32_t> argsort(std::span<const double> keys, const Execution& execution);

/// Sorts each bucket [starts[k], starts[k + 1]) of the items and writes their tags.
void sort_buckets(std::span<SortItem> items, std::span<const std::size_t> starts,
                  std::span<std::uint32_t> tags, const Execution& execution);

/// Fills `tags` in the order of their keys, which lie in [low, high].
///
/// The input is never stored unsorted: `generate(part, emit)` calls `emit(key, tag)` for each item
/// of one of `part_count` parts, and is called twice per part. Ties keep the order of generation.
template <class Generate>
void sort_tags(std::size_t part_count, const Generate& generate, double low, double high,
               std::span<std::uint32_t> tags, const Execution& execution) {
    // The first pass partitions [low, high] into equal-width buckets that fit in the cache.
    const std::size_t bucket_count = std::clamp<std::size_t>(tags.size() / 1024, 1, 2048);
    const double half_range = high * 0.5 - low * 0.5;
    const double scale = half_range > 1e-290 ? static_cast<double>(bucket_count) / half_range : 0;
    const auto find_bucket = [=](double key) {
        const auto bucket = static_cast<std::int64_t>((key * 0.5 - low * 0.5) * scale);
        return std::min(static_cast<std::size_t>(bucket), bucket_count - 1);
    };

    const std::size_t group_count = std::clamp<std::size_t>(tags.size() >> 19U, 1, 32);
    std::vector<std::size_t> cursors(group_count * bucket_count);
    const auto run_pass = [&](auto action) {
        parallel_for(group_count, 3.0 * static_cast<double>(tags.size()), execution,
                     [&](std::size_t group, const Execution& inner) {
                         std::size_t* const group_cursors = &cursors[group * bucket_count];
                         for (std::size_t part = group * part_count / group_count;
                              part < (group + 1) * part_count / group_count; ++part) {
                             inner.checkpoint();
                             generate(part, [=](double key, std::uint32_t tag) {
                                 action(group_cursors[find_bucket(key)]++, key, tag);
                             });
                         }
                     });
    };

    run_pass([](std::size_t, double, std::uint32_t) {});
    std::vector<std::size_t> starts(bucket_count + 1);
    std::vector<std::size_t> ends(cursors.size());
    for (std::size_t bucket = 0, total = 0; bucket < bucket_count; ++bucket) {
        for (std::size_t group = 0; group < group_count; ++group) {
            total += std::exchange(cursors[group * bucket_count + bucket], total);
            ends[group * bucket_count + bucket] = total;
        }
        starts[bucket + 1] = total;
    }
    Buffer<SortItem> items(tags.size());
    // Touch every page first. Otherwise the first part would incur all page faults between two
    // checkpoints.
    constexpr std::size_t items_per_page = 256;
    parallel_for_ranges(items.size() / items_per_page, 200, execution,
                        [&](std::size_t begin, std::size_t end, const Execution&) {
                            for (std::size_t page = begin; page < end; ++page) {
                                items[page * items_per_page] = {};
                            }
                        });
    run_pass([target = items.data(), last = items.size() - 1](std::size_t slot, double key,
                                                              std::uint32_t tag) {
        target[std::min(slot, last)] = {to_ordered_bits(key), tag};
    });
    // The keys can be a caller's array that another thread is writing to.
    if (cursors != ends) {
        throw_invalid_argument("the input changed while it was being sorted");
    }
    sort_buckets(items, starts, tags, execution);
}

}  // namespace l1density::detail
