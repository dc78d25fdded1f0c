// Internal: shared with the Python bindings, and not part of the public interface.
#pragma once

namespace l1density::detail {

/// `check_memory` accepts allocations up to this size without querying the available memory,
/// because the query would take longer than the call that allocates.
inline constexpr double unchecked_allocation_bytes = 0x1p27;

}  // namespace l1density::detail
