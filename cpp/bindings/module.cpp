#include "bindings.hpp"
#include "l1density/detail/memory_threshold.hpp"
#include "l1density/instruction_set.hpp"
#include "l1density/memory.hpp"

namespace {

constexpr const char* instruction_sets_doc = R"(List the instruction sets of this processor.

Returns
-------
list of str
    The supported sets among "avx512", "avx2" and "baseline", fastest first. All give bitwise
    identical results.

See Also
--------
instruction_set : Return the active set.
set_instruction_set : Select a set.

Examples
--------
>>> import l1density as ld
>>> ld.instruction_sets()[-1]
'baseline'
)";

constexpr const char* instruction_set_doc = R"(Return the active instruction set.

Returns
-------
str
    The fastest supported set, unless `set_instruction_set` or the environment variable
    ``L1DENSITY_INSTRUCTION_SET`` has selected another.

Raises
------
ValueError
    If the environment variable names an unsupported set.

See Also
--------
instruction_sets : List the supported sets.

Examples
--------
>>> import l1density as ld
>>> ld.instruction_set() in ld.instruction_sets()
True
)";

constexpr const char* set_instruction_set_doc = R"(Select the instruction set for this process.

Parameters
----------
name : str
    One of `instruction_sets`. It affects the speed, but no result.

Raises
------
ValueError
    If this processor does not support `name`.

See Also
--------
instruction_set : Return the active set.

Examples
--------
>>> import l1density as ld
>>> previous = ld.instruction_set()
>>> ld.set_instruction_set("baseline")
>>> ld.instruction_set()
'baseline'
>>> ld.set_instruction_set(previous)
)";

}  // namespace

PYBIND11_MODULE(_core, module) {
    using namespace l1density;
    using namespace l1density::bindings;

    bind_distributions(module);
    bind_distances(module);
    bind_sketches(module);
    bind_device_arrays(module);
    bind_collections(module);
    bind_selection(module);
    bind_comparison(module);
    bind_samples(module);
    bind_preprocessing(module);
    bind_estimation(module);

    module.attr("unchecked_allocation_bytes") = l1density::detail::unchecked_allocation_bytes;
    module.def("check_memory", &check_memory, "bytes"_a, "description"_a, "remedy"_a);
    module.def("instruction_sets", &instruction_sets, instruction_sets_doc);
    module.def("instruction_set", &instruction_set, instruction_set_doc);
    module.def("set_instruction_set", &set_instruction_set, "name"_a, set_instruction_set_doc);
}
