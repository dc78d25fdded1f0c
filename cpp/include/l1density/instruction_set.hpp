#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace l1density {

/// Returns the instruction sets that this processor supports, fastest first: "avx512", "avx2",
/// "baseline". All give bitwise identical results.
std::vector<std::string> instruction_sets();

/// Returns the active instruction set: the fastest one, unless the environment variable
/// `L1DENSITY_INSTRUCTION_SET` or `set_instruction_set` selects another.
std::string instruction_set();

/// Selects an instruction set for the whole process. Throws `std::invalid_argument` if this
/// processor does not support it.
void set_instruction_set(std::string_view name);

}  // namespace l1density
