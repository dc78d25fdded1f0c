// Resource limits of this process's Linux control groups, version 1 or 2.
//
// Each result is the tightest over the process's cgroup and its visible ancestors, and infinity
// without a limit. `root_directory` is prepended to every absolute path.
#pragma once

#include <string>

namespace l1density::detail {

/// The CPU quota divided by its period, in cores.
double read_cgroup_cpu_quota(const std::string& root_directory = "");

/// The memory limit minus the usage that the kernel cannot reclaim, in bytes.
double read_cgroup_free_memory(const std::string& root_directory = "");

}  // namespace l1density::detail
