#pragma once

#include <string_view>

#include "l1density/memory.hpp"

namespace l1density::detail {

/// Throws `OutOfRoom`: `description` needs `bytes` of `memory_name`, which has `free_bytes`.
[[noreturn]] void throw_out_of_memory(double bytes, double free_bytes, std::string_view memory_name,
                                      std::string_view description, std::string_view remedy);

}  // namespace l1density::detail
