#include "sketch/extended_grid.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace l1density::detail {
namespace {

/// The number of doublings from the smallest double to beyond the largest.
constexpr std::int64_t max_block_count = 2100;

/// Applies the finalizer of SplitMix64 (Steele, Lea and Flood, 2014) to a running hash.
std::uint64_t hash_index(std::uint64_t hash, std::int64_t index) {
    hash += static_cast<std::uint64_t>(index) + 0x9e3779b97f4a7c15U;
    hash = (hash ^ (hash >> 30U)) * 0xbf58476d1ce4e5b9U;
    hash = (hash ^ (hash >> 27U)) * 0x94d049bb133111ebU;
    return hash ^ (hash >> 31U);
}

}  // namespace

// Cell counts multiply across axes, so blocks are shorter in more dimensions: 64, 32, 16, 8, 4.
ExtendedGrid::ExtendedGrid(const Grid& grid)
    : grid_(grid), block_cell_count_(128U >> std::min<std::size_t>(grid.size(), 5)) {}

double ExtendedGrid::compute_edge(std::size_t axis, std::int64_t index) const {
    const std::vector<double>& edges = grid_[axis];
    const std::int64_t last_index = std::ssize(edges) - 1;
    if (index >= 0 && index <= last_index) {
        return edges[static_cast<std::size_t>(index)];
    }
    const bool is_below = index < 0;
    const double boundary = is_below ? edges.front() : edges.back();
    const double adjacent_edge = is_below ? edges[1] : edges[edges.size() - 2];
    // The lower limit keeps consecutive edges distinct after rounding.
    const double width = std::max(std::abs(boundary - adjacent_edge), 0x1p-48 * std::abs(boundary));
    const std::int64_t step_count = is_below ? -index : index - last_index;
    const double offset =
        std::ldexp(width * static_cast<double>(block_cell_count_ + step_count % block_cell_count_),
                   static_cast<int>(step_count / block_cell_count_)) -
        width * static_cast<double>(block_cell_count_);
    return is_below ? boundary - offset : boundary + offset;
}

std::int64_t ExtendedGrid::find_edge(std::size_t axis, double position) const {
    std::int64_t low = -max_block_count * block_cell_count_;
    std::int64_t high = std::ssize(grid_[axis]) - low;
    while (low < high) {
        const std::int64_t middle = low + (high - low) / 2;
        if (compute_edge(axis, middle) < position) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

ExtendedGrid::Window ExtendedGrid::find_window(std::span<const std::vector<double>> edges) const {
    const auto is_inside = [](const std::vector<double>& inner, const std::vector<double>& outer) {
        return inner.empty() || (inner.front() >= outer.front() && inner.back() <= outer.back());
    };
    if (edges.size() != grid_.size() || std::ranges::equal(edges, grid_, is_inside)) {
        return {};
    }
    Window window;
    for (std::size_t axis = 0; axis < grid_.size(); ++axis) {
        const double low = edges[axis].front();
        const std::int64_t index = find_edge(axis, low);
        window.push_back({compute_edge(axis, index) == low ? index : index - 1,
                          find_edge(axis, edges[axis].back())});
    }
    return window;
}

double ExtendedGrid::count_cells(const Window& window) {
    double cell_count = window.empty() ? 0 : 1;
    for (const CellRange range : window) {
        cell_count *= static_cast<double>(range.end - range.begin);
    }
    return cell_count;
}

Grid ExtendedGrid::compute_edges(const Window& window) const {
    Grid edges(window.size());
    for (std::size_t axis = 0; axis < window.size(); ++axis) {
        edges[axis].reserve(static_cast<std::size_t>(window[axis].end - window[axis].begin) + 1);
        for (std::int64_t index = window[axis].begin; index <= window[axis].end; ++index) {
            edges[axis].push_back(compute_edge(axis, index));
        }
    }
    return edges;
}

std::vector<KeyedWeight> ExtendedGrid::split_weights(const Window& window,
                                                     std::span<const double> weights,
                                                     std::uint32_t member_index,
                                                     std::span<double> inner_row) const {
    std::ranges::fill(inner_row, 0);
    std::vector<KeyedWeight> entries;
    std::vector<std::int64_t> indices(window.size());
    std::ranges::transform(window, indices.begin(), &CellRange::begin);
    for (const double weight : weights) {
        bool is_inner = true;
        std::size_t inner_index = 0;
        std::uint64_t hash = 0;
        for (std::size_t axis = 0; axis < window.size(); ++axis) {
            const std::size_t cell_count = grid_[axis].size() - 1;
            const auto index = static_cast<std::size_t>(indices[axis]);
            is_inner = is_inner && index < cell_count;  // A negative index wraps around.
            inner_index = inner_index * cell_count + index;
            hash = hash_index(hash, indices[axis]);
        }
        if (is_inner) {
            inner_row[inner_index] = weight;
        } else if (weight != 0) {
            // Any 62 bits are the representation of a finite double.
            entries.push_back({std::bit_cast<double>(hash >> 2U), member_index, weight});
        }
        for (std::size_t axis = window.size(); axis-- > 0;) {
            if (++indices[axis] < window[axis].end) {
                break;
            }
            indices[axis] = window[axis].begin;
        }
    }
    return entries;
}

}  // namespace l1density::detail
