#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "l1density/execution.hpp"
#include "l1density/pieces.hpp"
#include "support/buffer.hpp"

namespace l1density::detail {

using PiecesSpan = std::span<const Pieces* const>;

std::size_t count_breaks(PiecesSpan members);

/// Returns the index in `members` of the density that owns each break, in increasing order of the
/// breaks.
Buffer<std::uint32_t> sort_members_by_break(PiecesSpan members, const Execution& execution);

}  // namespace l1density::detail
