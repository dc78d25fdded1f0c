#include "support/parallel.hpp"

#include <atomic>
#include <chrono>
#include <cmath>
#include <cstdlib>
#include <exception>
#include <future>
#include <system_error>
#include <thread>
#include <vector>

#ifdef __linux__
#include <sched.h>
#endif

#include "support/cgroup.hpp"

namespace l1density {
namespace {

/// Returns the cgroup CPU quota, cached for one second because reading it takes as long as a small
/// job. It uses no lock, because another thread could hold one during a fork.
double get_cached_cpu_quota() {
    using Clock = std::chrono::steady_clock;
    static constinit std::atomic<double> quota = 0;
    static constinit std::atomic<Clock::time_point> expiry = Clock::time_point::min();
    if (const Clock::time_point now = Clock::now(); now >= expiry.load()) {
        quota = detail::read_cgroup_cpu_quota();
        expiry = now + std::chrono::seconds(1);
    }
    return quota;
}

}  // namespace

std::size_t count_available_workers() {
    std::size_t core_count = 0;
#ifdef __linux__
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) {
        core_count = static_cast<std::size_t>(CPU_COUNT(&allowed));
    }
#endif
    if (core_count == 0) {
        core_count = std::max(1U, std::thread::hardware_concurrency());
    }
    core_count = static_cast<std::size_t>(
        std::clamp(std::ceil(get_cached_cpu_quota()), 1.0, static_cast<double>(core_count)));
    const char* setting = std::getenv("OMP_NUM_THREADS");
    const std::size_t cap = setting == nullptr ? 0 : std::strtoul(setting, nullptr, 10);
    return cap == 0 ? core_count : std::min(core_count, cap);
}

namespace detail {
namespace {

// A thread takes some tens of microseconds to start and join.
constexpr double nanoseconds_per_thread = 2e5;
constexpr std::chrono::milliseconds poll_interval{10};

struct Cancelled : std::exception {};

class ParallelJob {
public:
    ParallelJob(std::size_t count, const Task& task, bool reports_progress)
        : count_(count), task_(task), reports_progress_(reports_progress) {}

    /// Runs tasks until none remains. `caller` is null except on the calling thread.
    void run_tasks(const Execution* caller) noexcept {
        capture_exception([&] {
            const Execution inner{1, [&] { checkpoint(caller); }};
            for (std::size_t index = next_index_++; index < count_; index = next_index_++) {
                inner.checkpoint();
                task_(index, inner);
                completed_count_.fetch_add(1, std::memory_order_relaxed);
            }
        });
    }

    void wait_for(const std::future<void>& worker, const Execution& caller) noexcept {
        while (worker.wait_for(poll_interval) != std::future_status::ready) {
            capture_exception([&] { checkpoint(&caller); });
        }
    }

    void rethrow_failure() const {
        if (failure_) {
            std::rethrow_exception(failure_);
        }
    }

private:
    void checkpoint(const Execution* caller) const {
        if (failed_) {
            throw Cancelled{};
        }
        if (caller != nullptr) {
            if (reports_progress_) {
                caller->progress(static_cast<double>(completed_count_) /
                                 static_cast<double>(count_));
            }
            caller->checkpoint();
        }
    }

    template <class Action>
    void capture_exception(const Action& action) noexcept {
        try {
            action();
        } catch (...) {
            if (!failed_.exchange(true)) {
                failure_ = std::current_exception();
            }
        }
    }

    std::size_t count_;
    const Task& task_;
    bool reports_progress_;
    std::atomic<std::size_t> next_index_ = 0;
    std::atomic<std::size_t> completed_count_ = 0;
    std::atomic<bool> failed_ = false;
    std::exception_ptr failure_;
};

std::size_t choose_thread_count(std::size_t task_count, double nanoseconds, std::size_t workers) {
    const auto useful_thread_count = static_cast<std::size_t>(
        std::min(static_cast<double>(task_count), nanoseconds / nanoseconds_per_thread));
    if (useful_thread_count < 2) {
        return 1;
    }
    return std::min(useful_thread_count, workers == 0 ? count_available_workers() : workers);
}

void run_job(std::size_t count, double nanoseconds, const Execution& execution, const Task& task,
             bool reports_progress) {
    const std::size_t thread_count = choose_thread_count(count, nanoseconds, execution.workers);
    ParallelJob job(count, task, reports_progress);
    std::vector<std::future<void>> worker_futures;
    worker_futures.reserve(thread_count - 1);
    while (worker_futures.size() + 1 < thread_count) {
        try {
            worker_futures.push_back(
                std::async(std::launch::async, [&job] { job.run_tasks(nullptr); }));
        } catch (const std::system_error&) {
            break;  // The thread limit is reached; the threads already started run all tasks.
        }
    }
    job.run_tasks(&execution);
    for (const auto& worker : worker_futures) {
        job.wait_for(worker, execution);
    }
    job.rethrow_failure();
}

}  // namespace

void parallel_for(std::size_t count, double nanoseconds, const Execution& execution,
                  const Task& task) {
    run_job(count, nanoseconds, execution, task, false);
}

void parallel_for_with_progress(std::size_t count, double nanoseconds, const Execution& execution,
                                const Task& task) {
    run_job(count, nanoseconds, execution, task, static_cast<bool>(execution.progress));
}

Execution scale_progress(const Execution& parent, double start, double end) {
    Execution child{parent.workers, [&parent] { parent.checkpoint(); }};
    child.device = parent.device;
    if (parent.progress) {
        child.progress = [&parent, start, end](double fraction) {
            parent.progress(std::min(start + fraction * (end - start), 1.0));
        };
    }
    return child;
}

}  // namespace detail
}  // namespace l1density
