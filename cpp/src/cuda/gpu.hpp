// The operations that the back end needs from a GPU. The CUDA driver and an emulator implement
// them.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "cuda/kernels/kernel_call.hpp"
#include "cuda/memory.hpp"

namespace l1density::detail::cuda {

/// A queue of operations that run in order. Null is CUDA's legacy default stream.
using Stream = void*;

inline constexpr std::string_view default_memory_remedy = "free some memory, or use the CPU";

/// A stream, with a buffer of pinned host memory that is allocated at first use.
struct Channel {
    Stream stream = nullptr;
    std::shared_ptr<std::byte> staging;
};

/// Any number of threads may use one `Gpu`.
class Gpu : public std::enable_shared_from_this<Gpu> {
public:
    Gpu(int index, std::size_t staging_bytes) : index_(index), staging_bytes_(staging_bytes) {}
    virtual ~Gpu() = default;

    [[nodiscard]] int get_index() const { return index_; }
    [[nodiscard]] std::size_t get_staging_bytes() const { return staging_bytes_; }

    [[nodiscard]] virtual std::size_t count_free_bytes() = 0;

    /// Returns null if the memory is exhausted. The memory must not be in use when it is released.
    [[nodiscard]] virtual Memory try_allocate(std::size_t bytes, bool is_exported) = 0;
    [[nodiscard]] virtual std::shared_ptr<std::byte> allocate_pinned(std::size_t bytes) = 0;

    /// The stream exists as long as the process.
    [[nodiscard]] virtual Stream create_stream() = 0;

    /// Queues a copy between device memory and pinned memory, in either direction.
    virtual void copy_bytes(void* target, const void* source, std::size_t bytes, Stream stream) = 0;
    virtual void launch_kernel(const KernelCall& call, Stream stream) = 0;

    /// Makes the later operations of `stream` wait for those already queued on `predecessor`.
    virtual void order_after(Stream stream, Stream predecessor) = 0;

    /// Returns whether all queued operations are complete, and throws if one failed.
    [[nodiscard]] virtual bool is_idle(Stream stream) = 0;

    /// These block until the operations of one stream, or of all streams, have ended.
    virtual void synchronize_stream(Stream stream) noexcept = 0;
    virtual void synchronize_device() noexcept = 0;

    /// Runs `action` with this GPU as the calling thread's current device.
    virtual void run_as_current(const std::function<void()>& action) = 0;

    /// Throws `OutOfRoom`: `description` needs `bytes`, and this GPU has `free_bytes`.
    [[noreturn]] void throw_out_of_memory(std::size_t bytes, std::size_t free_bytes,
                                          std::string_view description,
                                          std::string_view remedy = default_memory_remedy) const;

    /// Like `try_allocate`, but throws `OutOfRoom`, with `description` and `remedy` in the message.
    [[nodiscard]] Memory allocate(std::size_t bytes, std::string_view description,
                                  std::string_view remedy = default_memory_remedy,
                                  bool is_exported = false);

    /// Channels are reused between calls, because pinning memory takes milliseconds.
    [[nodiscard]] Channel acquire_channel();
    void release_channel(Channel channel);

    /// Returns the stream that other libraries order their arrays' pending work before.
    [[nodiscard]] Stream get_exchange_stream();

private:
    int index_;
    std::size_t staging_bytes_;
    std::mutex mutex_;
    std::vector<Channel> idle_channels_;
    std::once_flag has_exchange_stream_;
    Stream exchange_stream_ = nullptr;
};

/// Loads the driver at first use. Throws `DeviceError` with the cause if the GPU is unavailable.
std::shared_ptr<Gpu> get_gpu(int index);

/// The GPUs of the CUDA driver. Both throw `DeviceError` if there is none.
int count_driver_gpus();
std::shared_ptr<Gpu> open_driver_gpu(int index);

/// Returns a GPU that runs the kernels on the host, with `memory_bytes` of memory.
std::shared_ptr<Gpu> create_emulated_gpu(int index, std::size_t memory_bytes);

}  // namespace l1density::detail::cuda
