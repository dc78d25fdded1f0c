#include "support/cgroup.hpp"

#include <algorithm>
#include <fstream>
#include <limits>
#include <map>
#include <sstream>
#include <vector>

namespace l1density::detail {
namespace {

constexpr double unlimited = std::numeric_limits<double>::infinity();

struct Cgroup {
    bool is_version_2 = false;
    std::string path;  ///< Within the hierarchy, without a trailing slash.
};

bool contains_item(const std::string& comma_separated, const std::string& item) {
    return ("," + comma_separated + ",").find("," + item + ",") != std::string::npos;
}

std::string strip_trailing_slash(std::string path) {
    if (path.ends_with('/')) {
        path.pop_back();
    }
    return path;
}

/// mountinfo encodes whitespace and backslashes as a backslash and three octal digits.
std::string unescape_path(std::string path) {
    for (std::size_t index = 0; index + 3 < path.size(); ++index) {
        if (path[index] == '\\') {
            const int code = std::stoi(path.substr(index + 1, 3), nullptr, 8);
            path.replace(index, 4, 1, static_cast<char>(code));
        }
    }
    return path;
}

/// A controller that is bound to a version 1 hierarchy is absent from the version 2 hierarchy.
Cgroup find_process_cgroup(const std::string& root_directory, const std::string& controller) {
    Cgroup cgroup;
    std::ifstream file(root_directory + "/proc/self/cgroup");
    for (std::string id, controllers, path; std::getline(file, id, ':') &&
                                            std::getline(file, controllers, ':') &&
                                            std::getline(file, path);) {
        if (contains_item(controllers, controller)) {
            return {false, strip_trailing_slash(path)};
        }
        if (id == "0") {
            cgroup = {true, strip_trailing_slash(path)};
        }
    }
    return cgroup;
}

/// Returns the directories of `cgroup` and of its ancestors, in every mount that contains it.
std::vector<std::string> list_directories(const std::string& root_directory, const Cgroup& cgroup,
                                          const std::string& controller) {
    std::vector<std::string> directories;
    std::ifstream file(root_directory + "/proc/self/mountinfo");
    for (std::string line; std::getline(file, line);) {
        const std::size_t separator = line.find(cgroup.is_version_2 ? " - cgroup2 " : " - cgroup ");
        if (separator == std::string::npos ||
            !(cgroup.is_version_2 || contains_item(line.substr(line.rfind(' ') + 1), controller))) {
            continue;
        }
        std::string skipped;
        std::string mount_root;
        std::string mount_point;
        std::istringstream(line) >> skipped >> skipped >> skipped >> mount_root >> mount_point;
        // A container without a cgroup namespace mounts only its own subtree.
        mount_root = strip_trailing_slash(unescape_path(mount_root));
        if (!(cgroup.path + "/").starts_with(mount_root + "/")) {
            continue;
        }
        const std::string relative_path = cgroup.path.substr(mount_root.size()) + "/";
        if (relative_path.starts_with("/../")) {  // The process is outside the namespace.
            continue;
        }
        const std::string mount_directory = root_directory + unescape_path(mount_point);
        for (std::size_t slash = 0; slash != std::string::npos;
             slash = relative_path.find('/', slash + 1)) {
            directories.push_back(mount_directory + relative_path.substr(0, slash + 1));
        }
    }
    return directories;
}

/// Returns the number in the file, or `fallback` if the file is missing or contains "max" or -1.
double read_number(const std::string& path, double fallback) {
    double value = 0;
    return std::ifstream(path) >> value && value >= 0 ? value : fallback;
}

double read_cpu_quota(const std::string& directory, bool is_version_2) {
    if (!is_version_2) {
        return read_number(directory + "cpu.cfs_quota_us", unlimited) /
               read_number(directory + "cpu.cfs_period_us", 1e5);
    }
    double quota = 0;
    double period = 0;
    return std::ifstream(directory + "cpu.max") >> quota >> period ? quota / period : unlimited;
}

double read_free_memory(const std::string& directory, bool is_version_2) {
    std::map<std::string, double> statistics;
    std::ifstream file(directory + "memory.stat");
    for (std::string key; file >> key;) {
        file >> statistics[key];
    }
    // The file lists exclude tmpfs and shared memory, which cannot be dropped.
    double limit = 0;
    double usage = 0;
    if (is_version_2) {
        limit = read_number(directory + "memory.max", unlimited);
        usage = read_number(directory + "memory.current", 0) - statistics["active_file"] -
                statistics["inactive_file"] - statistics["slab_reclaimable"];
    } else {
        // The hierarchical limit includes ancestors that the mount hides.
        statistics.try_emplace("hierarchical_memory_limit", unlimited);
        limit = std::min(read_number(directory + "memory.limit_in_bytes", unlimited),
                         statistics["hierarchical_memory_limit"]);
        // Version 1 does not itemize kernel memory, which is mostly inode and dentry caches.
        usage = read_number(directory + "memory.usage_in_bytes", 0) -
                statistics["total_active_file"] - statistics["total_inactive_file"] -
                read_number(directory + "memory.kmem.usage_in_bytes", 0);
    }
    return limit - std::clamp(usage, 0.0, limit);
}

double find_minimum_limit(const std::string& root_directory, const std::string& controller,
                          double (*read_limit)(const std::string&, bool)) {
    const Cgroup cgroup = find_process_cgroup(root_directory, controller);
    double limit = unlimited;
    for (const std::string& directory : list_directories(root_directory, cgroup, controller)) {
        limit = std::min(limit, read_limit(directory, cgroup.is_version_2));
    }
    return limit;
}

}  // namespace

double read_cgroup_cpu_quota(const std::string& root_directory) {
    return find_minimum_limit(root_directory, "cpu", read_cpu_quota);
}

double read_cgroup_free_memory(const std::string& root_directory) {
    return find_minimum_limit(root_directory, "memory", read_free_memory);
}

}  // namespace l1density::detail
