#include "support/sort.hpp"

#include <cmath>

namespace l1density::detail {
namespace {

constexpr std::size_t insertion_limit = 16;
constexpr std::size_t max_digit_bits = 13;
constexpr std::size_t items_per_checkpoint = std::size_t{1} << 16U;

template <class T, class Visit>
void for_each_item(std::span<T> items, const Execution& execution, Visit visit) {
    for (std::size_t begin = 0; begin < items.size(); begin += items_per_checkpoint) {
        if (begin > 0) {
            execution.checkpoint();
        }
        for (const T item :
             items.subspan(begin, std::min(items_per_checkpoint, items.size() - begin))) {
            visit(item);
        }
    }
}

/// Insertion-sorts `source` into `target`. It is fast if the items are sorted except within short
/// runs.
void insertion_sort(std::span<const SortItem> source, SortItem* target,
                    const Execution& execution) {
    for_each_item(source, execution,
                  [target, sorted_count = std::size_t{0}](SortItem item) mutable {
                      std::size_t slot = sorted_count++;
                      for (; slot > 0 && target[slot - 1].key > item.key; --slot) {
                          target[slot] = target[slot - 1];
                      }
                      target[slot] = item;
                  });
}

/// Distributes the items by the leading bits in which their keys differ, and recurses into large
/// buckets. Each level removes at least 5 bits, so the pass count is bounded for any input.
void radix_sort(std::span<SortItem> items, std::span<SortItem> scratch,
                const Execution& execution) {
    if (items.size() <= insertion_limit) {
        insertion_sort(items, items.data(), execution);
        return;
    }
    std::uint64_t low = UINT64_MAX;
    std::uint64_t high = 0;
    for_each_item(items, execution, [&](SortItem item) {
        const std::uint64_t key = item.key;
        low = std::min(low, key);
        high = std::max(high, key);
    });
    if (low == high) {
        return;
    }
    const auto key_bits = static_cast<std::size_t>(std::bit_width(high - low));
    const auto size_bits = static_cast<std::size_t>(std::bit_width(items.size()));
    const std::size_t shift = key_bits - std::min({key_bits, size_bits + 1, max_digit_bits});

    std::vector<std::uint32_t> ends(((high - low) >> shift) + 1);
    for_each_item(items, execution, [&](SortItem item) { ++ends[(item.key - low) >> shift]; });
    std::uint32_t total = 0;
    std::uint32_t max_bucket_size = 0;
    for (std::uint32_t& count : ends) {
        max_bucket_size = std::max(max_bucket_size, count);
        total += std::exchange(count, total);
    }
    for_each_item(items, execution,
                  [&](SortItem item) { scratch[ends[(item.key - low) >> shift]++] = item; });
    if (max_bucket_size > insertion_limit) {
        std::size_t begin = 0;
        for (const std::size_t end : ends) {
            if (end - begin > insertion_limit) {
                radix_sort(scratch.subspan(begin, end - begin), items.subspan(begin), execution);
            }
            begin = end;
        }
    }
    insertion_sort(scratch.first(items.size()), items.data(), execution);
}

}  // namespace

std::pair<double, double> check_finite_range(std::string_view name, std::span<const double> keys,
                                             const Execution& execution) {
    double low = keys.empty() ? 0 : keys[0];
    double high = low;
    bool is_finite = true;
    for_each_item(keys, execution, [&](double key) {
        low = std::min(low, key);
        high = std::max(high, key);
        is_finite &= std::isfinite(key);
    });
    if (!is_finite) {
        check_finite(name, keys);
    }
    return {low, high};
}

Buffer<std::uint32_t> argsort(std::span<const double> keys, const Execution& execution) {
    if (keys.size() > UINT32_MAX) {
        throw_invalid_argument("at most ", UINT32_MAX, " values can be sorted, but there are ",
                               keys.size());
    }
    const auto [low, high] = check_finite_range("values", keys, execution);
    const auto generate = [&](std::size_t part, auto emit) {
        const std::size_t end = std::min(keys.size(), (part + 1) * items_per_checkpoint);
        for (std::size_t k = part * items_per_checkpoint; k < end; ++k) {
            emit(keys[k], static_cast<std::uint32_t>(k));
        }
    };
    Buffer<std::uint32_t> order(keys.size());
    sort_tags(divide_up(keys.size(), items_per_checkpoint), generate, low, high, order, execution);
    return order;
}

void sort_buckets(std::span<SortItem> items, std::span<const std::size_t> starts,
                  std::span<std::uint32_t> tags, const Execution& execution) {
    const std::size_t bucket_count = starts.size() - 1;
    const double nanoseconds_per_bucket =
        8.0 * static_cast<double>(items.size() + 1) / static_cast<double>(bucket_count);
    parallel_for_ranges(
        bucket_count, nanoseconds_per_bucket, execution,
        [&](std::size_t first, std::size_t last, const Execution& inner) {
            for (std::size_t k = first; k < last; ++k) {
                const auto bucket = items.subspan(starts[k], starts[k + 1] - starts[k]);
                Buffer<SortItem> scratch(bucket.size());
                radix_sort(bucket, scratch, inner);
                std::ranges::transform(bucket, tags.data() + starts[k],
                                       [](const SortItem& item) { return item.tag; });
            }
        });
}

}  // namespace l1density::detail
