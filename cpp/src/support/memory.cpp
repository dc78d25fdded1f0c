#include "support/memory.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <limits>

#include "l1density/detail/memory_threshold.hpp"
#include "support/cgroup.hpp"
#include "support/validation.hpp"

namespace l1density {
namespace {

double read_free_system_memory() {
    std::ifstream file("/proc/meminfo");
    double available = 0;
    double swap = 0;
    for (std::string key; file >> key;) {
        if (key == "MemAvailable:" || key == "SwapFree:") {
            file >> (key == "SwapFree:" ? swap : available);
        }
    }
    const auto physical_bytes =
        static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
    return available > 0 ? 1024 * (available + swap) : physical_bytes;
}

/// Returns RLIMIT_AS minus the address space in use.
double read_free_address_space() {
    rlimit limit{};
    if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) {
        return std::numeric_limits<double>::infinity();
    }
    double page_count = 0;
    std::ifstream("/proc/self/statm") >> page_count;
    const double used_bytes = page_count * static_cast<double>(sysconf(_SC_PAGESIZE));
    return std::max(static_cast<double>(limit.rlim_cur) - used_bytes, 0.0);
}

std::string format_bytes(double bytes) {
    const bool is_large = bytes >= 1e9;
    return detail::format_value(std::round(bytes / (is_large ? 1e8 : 1e5)) / 10) +
           (is_large ? " GB" : " MB");
}

}  // namespace

void detail::throw_out_of_memory(double bytes, double free_bytes, std::string_view memory_name,
                                 std::string_view description, std::string_view remedy) {
    throw OutOfRoom(std::string(description) + " would need " + format_bytes(bytes) + " of " +
                    std::string(memory_name) + ", and " + format_bytes(free_bytes) + " is free; " +
                    std::string(remedy));
}

double get_available_memory() {
    return std::min(
        {read_free_system_memory(), detail::read_cgroup_free_memory(), read_free_address_space()});
}

void check_memory(double bytes, std::string_view description, std::string_view remedy) {
    if (bytes > detail::unchecked_allocation_bytes) {
        if (const double free_bytes = get_available_memory(); bytes > free_bytes) {
            detail::throw_out_of_memory(bytes, free_bytes, "memory", description, remedy);
        }
    }
}

}  // namespace l1density
