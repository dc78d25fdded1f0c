#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

#include "kernels/vector.hpp"
#include "support/search.hpp"

namespace l1density::detail {

/// Accelerates repeated searches in one sorted array: equal-width buckets restrict each search to a
/// few values.
class BucketIndex {
public:
    /// Builds the buckets only if `search_count` searches amortize their cost.
    BucketIndex(std::span<const double> sorted, std::size_t search_count) : sorted_(sorted) {
        constexpr std::size_t max_bucket_count = std::size_t{1} << 16U;
        const std::size_t size = sorted.size();
        if (size < 8 || search_count < 16 * size) {
            return;
        }
        // Outliers would widen the buckets, so they are assigned to the first and last bucket.
        const double margin = 3 * (sorted[size - 1 - size / 4] - sorted[size / 4]);
        low_ = std::max(sorted.front(), sorted[size / 4] - margin);
        const double high = std::min(sorted.back(), sorted[size - 1 - size / 4] + margin);
        const std::size_t bucket_count = std::min({64 * size, search_count / 16, max_bucket_count});
        last_bucket_ = static_cast<double>(bucket_count - 1);
        scale_ = last_bucket_ / (high - low_);
        if (!std::isfinite(scale_)) {
            return;
        }
        bucket_starts_.resize(bucket_count + 1);
        for (const double value : sorted) {
            ++bucket_starts_[find_bucket(value) + 1];
        }
        std::partial_sum(bucket_starts_.begin(), bucket_starts_.end(), bucket_starts_.begin());
    }

    /// Equivalent to `detail::find_ranks`, for `std::less` and `std::less_equal`.
    template <std::size_t Size, class Compare>
    [[nodiscard]] std::array<std::size_t, Size> find_ranks(const Batch<Size>& keys,
                                                           Compare precedes) const {
        if (bucket_starts_.empty()) {
            return detail::find_ranks(sorted_, keys, precedes);
        }
        std::array<std::size_t, Size> starts;
        // Most buckets are empty. A minimum length of 1 makes the branches predictable.
        std::size_t length = 1;
        for (std::size_t k = 0; k < Size; ++k) {
            const std::size_t bucket_index = find_bucket(keys[k]);
            starts[k] = bucket_starts_[bucket_index];
            length = std::max<std::size_t>(length, bucket_starts_[bucket_index + 1] - starts[k]);
        }
        for (std::size_t& start : starts) {
            start = std::min(start, sorted_.size() - length);
        }
        return refine_ranks(starts, length, sorted_, keys, precedes);
    }

private:
    /// Non-decreasing in `value`, even with rounding errors, so the ranks are exact.
    [[nodiscard]] std::size_t find_bucket(double value) const {
        return static_cast<std::uint32_t>(
            minimum(maximum((value - low_) * scale_, 0.0), last_bucket_));
    }

    std::span<const double> sorted_;
    double low_ = 0;
    double scale_ = 0;
    double last_bucket_ = 0;
    std::vector<std::uint32_t> bucket_starts_;  ///< The number of values in all preceding buckets.
};

}  // namespace l1density::detail
