// The registry of GPUs, and the logic that all implementations of `Gpu` share.
#include "cuda/gpu.hpp"

#include <map>
#include <utility>

#include "l1density/device.hpp"
#include "support/memory.hpp"

namespace l1density {
namespace detail::cuda {
namespace {

struct Registry {
    std::mutex mutex;
    std::map<int, std::shared_ptr<Gpu>> driver_gpus;
    std::vector<std::shared_ptr<Gpu>> emulated_gpus;

    [[nodiscard]] int count_gpus() const {
        return emulated_gpus.empty() ? count_driver_gpus() : static_cast<int>(emulated_gpus.size());
    }
};

/// Never destroyed, because the driver may be unloaded before static destructors run.
Registry& get_registry() {
    static auto* const registry = new Registry;
    return *registry;
}

}  // namespace

void Gpu::throw_out_of_memory(std::size_t bytes, std::size_t free_bytes,
                              std::string_view description, std::string_view remedy) const {
    detail::throw_out_of_memory(static_cast<double>(bytes), static_cast<double>(free_bytes),
                                "memory on cuda:" + std::to_string(index_), description, remedy);
}

Memory Gpu::allocate(std::size_t bytes, std::string_view description, std::string_view remedy,
                     bool is_exported) {
    if (Memory memory = try_allocate(std::max<std::size_t>(bytes, 1), is_exported)) {
        return memory;
    }
    throw_out_of_memory(bytes, count_free_bytes(), description, remedy);
}

Channel Gpu::acquire_channel() {
    const std::scoped_lock lock(mutex_);
    if (idle_channels_.empty()) {
        return {create_stream(), nullptr};
    }
    Channel channel = std::move(idle_channels_.back());
    idle_channels_.pop_back();
    return channel;
}

void Gpu::release_channel(Channel channel) {
    const std::scoped_lock lock(mutex_);
    idle_channels_.push_back(std::move(channel));
}

Stream Gpu::get_exchange_stream() {
    std::call_once(has_exchange_stream_, [&] { exchange_stream_ = create_stream(); });
    return exchange_stream_;
}

std::shared_ptr<Gpu> get_gpu(int index) {
    Registry& registry = get_registry();
    const std::scoped_lock lock(registry.mutex);
    if (const int count = registry.count_gpus(); index < 0 || index >= count) {
        throw DeviceError("cuda:" + std::to_string(index) +
                          " does not exist: the last visible GPU " +
                          "is cuda:" + std::to_string(count - 1));
    }
    if (!registry.emulated_gpus.empty()) {
        return registry.emulated_gpus[static_cast<std::size_t>(index)];
    }
    std::shared_ptr<Gpu>& gpu = registry.driver_gpus[index];
    return gpu ? gpu : gpu = open_driver_gpu(index);
}

Memory allocate_exported_memory(int gpu_index, std::size_t bytes, std::string_view description,
                                std::string_view remedy) {
    const std::shared_ptr<Gpu> gpu = get_gpu(gpu_index);
    Memory memory = gpu->allocate(bytes, description, remedy, true);
    return {memory.get(), [gpu, memory](std::byte* /*address*/) mutable {
                gpu->synchronize_device();
                memory.reset();
            }};
}

void* get_exchange_stream(int gpu_index) { return get_gpu(gpu_index)->get_exchange_stream(); }

void run_as_current(int gpu_index, const std::function<void()>& action) {
    get_gpu(gpu_index)->run_as_current(action);
}

void emulate_gpus(int count, std::size_t memory_bytes) {
    Registry& registry = get_registry();
    const std::scoped_lock lock(registry.mutex);
    registry.emulated_gpus.clear();
    for (int index = 0; index < count; ++index) {
        registry.emulated_gpus.push_back(create_emulated_gpu(index, memory_bytes));
    }
}

}  // namespace detail::cuda

int count_gpus() {
    auto& registry = detail::cuda::get_registry();
    const std::scoped_lock lock(registry.mutex);
    try {
        return registry.count_gpus();
    } catch (const std::exception&) {
        return 0;
    }
}

}  // namespace l1density
