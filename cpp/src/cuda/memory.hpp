// The parts of the back end that the exchange of arrays with other libraries needs.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string_view>

namespace l1density::detail::cuda {

/// Owns device memory, which is aligned to 16 bytes or more.
using Memory = std::shared_ptr<std::byte>;

/// Allocates memory for an array that another library will use on any stream. Its release waits
/// for the whole GPU. Throws `OutOfRoom`, with `description` and `remedy` in the message.
Memory allocate_exported_memory(int gpu_index, std::size_t bytes, std::string_view description,
                                std::string_view remedy);

/// Returns a stream for the exchange of arrays with other libraries, to use as `Device::stream`.
void* get_exchange_stream(int gpu_index);

/// Runs `action` with the GPU as the current device, which libraries require to export its arrays.
void run_as_current(int gpu_index, const std::function<void()>& action);

/// For tests: replaces the GPUs by `count` emulated ones. A count of 0 restores the driver's.
void emulate_gpus(int count, std::size_t memory_bytes);

}  // namespace l1density::detail::cuda
