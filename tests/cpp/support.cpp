// The quicksort, the memory check, and the cgroup reader on mock /proc and /sys trees.
#include <unistd.h>

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <limits>
#include <vector>

#include "harness.hpp"
#include "l1density/memory.hpp"
#include "support/cgroup.hpp"
#include "support/quicksort.hpp"

namespace {

constexpr double unlimited = std::numeric_limits<double>::infinity();
constexpr const char* version_2_mounts =
    "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
    "30 22 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw,nsdelegate\n";

/// A temporary directory that replaces the file system root.
class MockRoot {
public:
    MockRoot(const std::string& cgroups, const std::string& mounts)
        : directory_(std::filesystem::temp_directory_path() / "l1density-XXXXXX") {
        check(mkdtemp(directory_.data()) != nullptr, "the temporary directory is created");
        write_file("/proc/self/cgroup", cgroups);
        write_file("/proc/self/mountinfo", mounts);
    }

    ~MockRoot() {
        std::error_code ignored;
        std::filesystem::remove_all(directory_, ignored);
    }

    void write_file(const std::string& path, const std::string& content) const {
        const std::filesystem::path target = directory_ + path;
        std::filesystem::create_directories(target.parent_path());
        std::ofstream(target) << content << '\n';
    }

    [[nodiscard]] double read_cpu_quota() const {
        return ld::detail::read_cgroup_cpu_quota(directory_);
    }

    [[nodiscard]] double read_free_memory() const {
        return ld::detail::read_cgroup_free_memory(directory_);
    }

private:
    std::string directory_;
};

void test_missing_limits() {
    const MockRoot empty("", "");
    check(empty.read_cpu_quota() == unlimited && empty.read_free_memory() == unlimited,
          "there is no limit without cgroups");
    const MockRoot root("0::/job", version_2_mounts);
    root.write_file("/sys/fs/cgroup/job/cpu.max", "max 100000");
    root.write_file("/sys/fs/cgroup/job/memory.max", "max");
    root.write_file("/sys/fs/cgroup/job/memory.current", "5000");
    check(root.read_cpu_quota() == unlimited && root.read_free_memory() == unlimited,
          "max is no limit");
}

void test_version_2_ancestors() {
    const MockRoot root("0::/pod/job:1", version_2_mounts);
    root.write_file("/sys/fs/cgroup/sibling/cpu.max", "1000 100000");
    root.write_file("/sys/fs/cgroup/pod/job:1/cpu.max", "400000 100000");
    check(root.read_cpu_quota() == 4, "the process's own quota applies");
    root.write_file("/sys/fs/cgroup/pod/cpu.max", "125000 50000");
    check(root.read_cpu_quota() == 2.5, "an ancestor's lower quota applies");

    root.write_file("/sys/fs/cgroup/pod/job:1/memory.max", "1000");
    root.write_file("/sys/fs/cgroup/pod/job:1/memory.current", "990");
    root.write_file("/sys/fs/cgroup/pod/job:1/memory.stat",
                    "anon 100\nfile 850\nshmem 50\ninactive_file 500\nactive_file 300\n"
                    "slab_reclaimable 40");
    check(root.read_free_memory() == 850, "caches are free, and shared memory is not");
    root.write_file("/sys/fs/cgroup/pod/memory.max", "5000");
    root.write_file("/sys/fs/cgroup/pod/memory.current", "4800");
    check(root.read_free_memory() == 200, "an ancestor's usage counts against its limit");
    root.write_file("/sys/fs/cgroup/pod/memory.current", "5100");
    check(root.read_free_memory() == 0, "usage above the limit leaves 0 bytes");
}

void test_version_2_namespace() {
    const MockRoot root("0::/", version_2_mounts);
    root.write_file("/sys/fs/cgroup/cpu.max", "50000 100000");
    check(root.read_cpu_quota() == 0.5, "the quota of the namespace root applies");
    root.write_file("/proc/self/cgroup", "0::/../other");
    check(root.read_cpu_quota() == unlimited, "the quota does not apply outside the namespace");
}

void test_version_1_container() {
    const MockRoot root(
        "5:cpuset:/other\n4:memory:/docker/a b/job\n3:cpu,cpuacct:/docker/a b\n0::/",
        "31 30 0:27 / /cg/unified rw - cgroup2 cgroup2 rw\n"
        "32 30 0:28 / /cg/cpuset rw - cgroup cgroup rw,cpuset\n"
        "33 30 0:29 /docker/a /cg/prefix rw - cgroup cgroup rw,cpu,cpuacct\n"
        "34 30 0:29 /docker/a\\040b /cg/cpu\\040time rw master:9 - cgroup cgroup rw,cpu,cpuacct\n"
        "35 30 0:30 /docker/a\\040b /cg/memory rw - cgroup cgroup rw,memory");
    root.write_file("/cg/cpuset/cpu.cfs_quota_us", "1");
    root.write_file("/cg/prefix/cpu.cfs_quota_us", "1");
    root.write_file("/cg/cpu time/cpu.cfs_period_us", "50000");
    root.write_file("/cg/cpu time/cpu.cfs_quota_us", "-1");
    check(root.read_cpu_quota() == unlimited, "-1 is no quota, and other mounts are ignored");
    root.write_file("/cg/cpu time/cpu.cfs_quota_us", "150000");
    check(root.read_cpu_quota() == 3, "the quota is read at the mount root");

    root.write_file("/cg/memory/job/memory.limit_in_bytes", "9223372036854771712");
    root.write_file("/cg/memory/memory.limit_in_bytes", "1000");
    root.write_file("/cg/memory/memory.usage_in_bytes", "900");
    root.write_file("/cg/memory/memory.kmem.usage_in_bytes", "50");
    const std::string statistics = "active_file 1\ntotal_inactive_file 400\ntotal_active_file 200";
    root.write_file("/cg/memory/memory.stat", statistics);
    check(root.read_free_memory() == 750, "the caches of all descendants are free");
    root.write_file("/cg/memory/memory.stat", statistics + "\nhierarchical_memory_limit 600");
    check(root.read_free_memory() == 350, "the limit of a hidden ancestor applies");
}

void test_memory_check() {
    try {
        ld::check_memory(2 * ld::get_available_memory(), "the array", "use fewer rows");
    } catch (const std::bad_alloc& error) {
        check(std::string(error.what()).ends_with("is free; use fewer rows"),
              "the message ends with the remedy");
        return;
    }
    check(false, "twice the available memory is rejected");
}

void test_quicksort() {
    std::uint64_t state = 1;
    for (const std::size_t size : {0, 1, 12, 13, 2000}) {
        for (const unsigned value_count : {1U, 3U, 1'000'000U}) {
            for (const int max_depth : {1, 24}) {
                std::vector<double> values(size);
                for (double& value : values) {
                    state = state * 48'271 % 2'147'483'647;
                    value = static_cast<double>(state % value_count);
                }
                std::vector<double> expected = values;
                std::ranges::sort(expected);
                ld::detail::sort_values(values, max_depth);
                check(values == expected, "sort_values matches std::sort");
            }
        }
    }
}

}  // namespace

void test_support() {
    test_quicksort();
    test_memory_check();
    test_missing_limits();
    test_version_2_ancestors();
    test_version_2_namespace();
    test_version_1_container();
}
