// A GPU that runs the kernels on the host, so that the whole back end can be tested without one.
//
// Operations stay queued until the host waits for them, and new memory is filled with NaN. So a
// missing dependency between streams, or a read of unwritten memory, gives a wrong result.
#include <algorithm>
#include <atomic>
#include <cstring>
#include <deque>
#include <functional>
#include <new>

#include "cuda/gpu.hpp"

namespace l1density::detail::cuda {
namespace {

constexpr int poison_byte = 0xff;

template <class Kernel>
void run_on_host(const Kernel& kernel) {
    for (unsigned index = 0; index < kernel.count_blocks(); ++index) {
        typename Kernel::Shared shared;
        std::memset(static_cast<void*>(&shared), poison_byte, sizeof shared);
        kernel.run(ThreadBlock{index}, shared);
    }
}

struct OperationQueue {
    void run_until(std::size_t count) {
        while (started_count < count) {
            const std::function<void()> operation = std::move(operations.front());
            operations.pop_front();
            ++started_count;
            operation();
        }
    }

    [[nodiscard]] std::size_t count_queued() const { return started_count + operations.size(); }

    std::deque<std::function<void()>> operations;
    std::size_t started_count = 0;
};

class EmulatedGpu final : public Gpu {
public:
    EmulatedGpu(int index, std::size_t memory_bytes)
        : Gpu(index, std::clamp<std::size_t>(memory_bytes / 64, 64, 1U << 20U)),
          free_bytes_(memory_bytes) {}

    std::size_t count_free_bytes() override {
        const std::scoped_lock lock(mutex_);
        return free_bytes_;
    }

    Memory try_allocate(std::size_t bytes, bool /*is_exported*/) override {
        const std::scoped_lock lock(mutex_);
        if (bytes > free_bytes_) {
            return nullptr;
        }
        Memory memory = allocate_pinned(bytes);
        free_bytes_ -= bytes;
        const auto self = std::static_pointer_cast<EmulatedGpu>(shared_from_this());
        return {memory.get(), [self, memory, bytes](std::byte* /*address*/) mutable {
                    const std::scoped_lock release_lock(self->mutex_);
                    std::memset(memory.get(), poison_byte, bytes);
                    memory.reset();
                    self->free_bytes_ += bytes;
                }};
    }

    std::shared_ptr<std::byte> allocate_pinned(std::size_t bytes) override {
        std::shared_ptr<std::byte> memory(new std::byte[bytes], std::default_delete<std::byte[]>());
        std::memset(memory.get(), poison_byte, bytes);
        return memory;
    }

    Stream create_stream() override {
        const std::scoped_lock lock(mutex_);
        return &queues_.emplace_back();
    }

    void copy_bytes(void* target, const void* source, std::size_t bytes, Stream stream) override {
        enqueue_operation(stream, [=] { std::memcpy(target, source, bytes); });
    }

    void launch_kernel(const KernelCall& call, Stream stream) override {
        enqueue_operation(
            stream, [call] { std::visit([](const auto& kernel) { run_on_host(kernel); }, call); });
    }

    void order_after(Stream stream, Stream predecessor) override {
        const std::scoped_lock lock(mutex_);
        OperationQueue& queue = get_queue(predecessor);
        get_queue(stream).operations.emplace_back(
            [&queue, count = queue.count_queued()] { queue.run_until(count); });
    }

    bool is_idle(Stream stream) override {
        synchronize_stream(stream);
        return true;
    }

    void synchronize_stream(Stream stream) noexcept override {
        const std::scoped_lock lock(mutex_);
        get_queue(stream).run_until(get_queue(stream).count_queued());
    }

    void run_as_current(const std::function<void()>& action) override { action(); }

    /// No other library queues operations on an emulated GPU.
    void synchronize_device() noexcept override {}

private:
    OperationQueue& get_queue(Stream stream) {
        return stream == nullptr ? default_queue_ : *static_cast<OperationQueue*>(stream);
    }

    void enqueue_operation(Stream stream, std::function<void()> operation) {
        const std::scoped_lock lock(mutex_);
        get_queue(stream).operations.push_back(std::move(operation));
    }

    std::mutex mutex_;
    std::size_t free_bytes_;
    OperationQueue default_queue_;
    std::deque<OperationQueue> queues_;
};

}  // namespace

std::shared_ptr<Gpu> create_emulated_gpu(int index, std::size_t memory_bytes) {
    return std::make_shared<EmulatedGpu>(index, memory_bytes);
}

}  // namespace l1density::detail::cuda
