// Random access into the merge of two sorted lists.
#pragma once

#include <cstddef>

#include "kernels/scalar.hpp"

namespace l1density::detail {

/// Returns how many of the first `count` merged items belong to the first list. `precedes(i, j)`
/// tells whether its item i is merged before item j of the second list.
template <class Precedes>
L1DENSITY_INLINE std::size_t count_items_of_first(std::size_t first_size, std::size_t second_size,
                                                  std::size_t count, const Precedes& precedes) {
    std::size_t low = count - minimum(count, second_size);
    for (std::size_t length = minimum(count, first_size) - low; length > 0; length /= 2) {
        const std::size_t half = (length + 1) / 2;
        low += precedes(low + half - 1, count - low - half) ? half : 0;
    }
    return low;
}

}  // namespace l1density::detail
