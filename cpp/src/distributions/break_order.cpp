#include "distributions/break_order.hpp"

#include <algorithm>

#include "distributions/piecewise.hpp"
#include "support/sort.hpp"

namespace l1density::detail {

std::size_t count_breaks(PiecesSpan members) {
    std::size_t count = 0;
    for (const Pieces* pieces : members) {
        count += pieces->breaks.size();
    }
    return count;
}

Buffer<std::uint32_t> sort_members_by_break(PiecesSpan members, const Execution& execution) {
    double low = infinity;
    double high = -infinity;
    for (const Pieces* pieces : members) {
        if (pieces->size() > 0) {
            low = std::min(low, pieces->breaks.front());
            high = std::max(high, pieces->breaks.back());
        }
    }
    Buffer<std::uint32_t> member_indices(count_breaks(members));
    const auto generate = [&](std::size_t member_index, auto emit) {
        for (const double position : members[member_index]->breaks) {
            emit(position, static_cast<std::uint32_t>(member_index));
        }
    };
    sort_tags(members.size(), generate, low, high, member_indices, execution);
    return member_indices;
}

}  // namespace l1density::detail
