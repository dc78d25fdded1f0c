#include "support/dispatch.hpp"

#include <atomic>
#include <cstdlib>

#include "l1density/instruction_set.hpp"
#include "support/validation.hpp"

namespace l1density {
namespace {

struct KernelSet {
    std::string_view name;
    const detail::KernelTable* table;
};

// Each condition matches the compiler flags of that instruction set in CMakeLists.txt.
std::vector<KernelSet> detect_sets() {
    std::vector<KernelSet> sets;
#ifdef __x86_64__
    __builtin_cpu_init();
    const bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    if (has_avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512vl")) {
        sets.push_back({"avx512", &detail::avx512_kernels});
    }
    if (has_avx2) {
        sets.push_back({"avx2", &detail::avx2_kernels});
    }
#endif
    sets.push_back({"baseline", &detail::baseline_kernels});
    return sets;
}

const std::vector<KernelSet>& get_supported_sets() {
    static const std::vector<KernelSet> sets = detect_sets();
    return sets;
}

const KernelSet* find_set(std::string_view parameter_name, std::string_view name) {
    std::string supported_names;
    for (const KernelSet& set : get_supported_sets()) {
        if (set.name == name) {
            return &set;
        }
        supported_names.append(supported_names.empty() ? "" : ", ").append(set.name);
    }
    detail::throw_invalid_argument(parameter_name, " must be supported by this processor (",
                                   supported_names, "), but is '", name, "'");
}

std::atomic<const KernelSet*> forced_set = nullptr;

const KernelSet& get_active_set() {
    if (const KernelSet* forced = forced_set) {
        return *forced;
    }
    static const KernelSet* const initial = [] {
        const char* variable = "L1DENSITY_INSTRUCTION_SET";
        const char* name = std::getenv(variable);
        return name == nullptr || *name == '\0' ? get_supported_sets().data()
                                                : find_set(variable, name);
    }();
    return *initial;
}

}  // namespace

std::vector<std::string> instruction_sets() {
    std::vector<std::string> names;
    for (const KernelSet& set : get_supported_sets()) {
        names.emplace_back(set.name);
    }
    return names;
}

std::string instruction_set() { return std::string(get_active_set().name); }

void set_instruction_set(std::string_view name) {
    forced_set = find_set("the instruction set", name);
}

bool detail::is_fma_beneficial() {
#ifdef __x86_64__
    return !__builtin_cpu_is("amdfam17h");
#else
    return true;
#endif
}

const detail::KernelTable& detail::get_kernels() { return *get_active_set().table; }

}  // namespace l1density
