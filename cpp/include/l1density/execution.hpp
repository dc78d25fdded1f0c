#pragma once

#include <cstddef>
#include <functional>

namespace l1density {

/// The processor that computes distance matrices and nearest neighbors. The default is the CPU.
struct Device {
    /// Selects a CUDA GPU. A call starts after the work already queued on `stream`, a
    /// `cudaStream_t`, and returns when its results are complete.
    static constexpr Device cuda(int index = 0, void* stream = nullptr) {
        return {true, index, stream};
    }

    bool is_cuda = false;
    int index = 0;
    void* stream = nullptr;
};

/// Threading, cancellation, progress reporting and the device of a long call. Only `device` can
/// change a result, and only by rounding errors.
///
/// Threads start and end inside the call, so a process may fork between calls.
struct Execution {
    /// The maximum thread count; 0 means `count_available_workers()`. Small jobs use one thread.
    std::size_t workers = 0;

    /// Called frequently, on the calling thread only. Throw from it to cancel the call.
    std::function<void()> poll = {};

    /// Receives the completed fraction, on the calling thread only, from calls that process many
    /// pairs or samples. The fraction can decrease if a call switches to another algorithm.
    std::function<void(double)> progress = {};

    /// The device of `pdist`, `cdist`, `nearest`, `NeighborIndex` and the distances of a `Family`.
    Device device = {};

    void checkpoint() const {
        if (poll) {
            poll();
        }
    }
};

/// Returns the number of cores that this process may use, capped by its cgroup CPU quota and
/// `OMP_NUM_THREADS`.
std::size_t count_available_workers();

}  // namespace l1density
