#include "cuda/pipeline.hpp"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <ranges>
#include <thread>
#include <utility>

#include "support/parallel.hpp"

namespace l1density::detail::cuda {

void copy_results(const void* source, ElementType source_type, std::size_t count, void* target) {
    if (source_type == ElementType::float32) {
        std::copy_n(static_cast<const float*>(source), count, static_cast<double*>(target));
    } else {
        std::memcpy(target, source, count * sizeof(double));
    }
}

void check_output(std::string_view name, const OutputSpan& out, ElementType type,
                  std::size_t size) {
    check_length(name, out.size, size, "one for each result");
    if (type == ElementType::float32 && !out.is_on_device) {
        type = ElementType::float64;
    }
    if (out.type != type) {
        throw_invalid_argument(name, " must hold ",
                               type == ElementType::int64     ? "int64"
                               : type == ElementType::float32 ? "float32"
                                                              : "float64",
                               " values for these distributions");
    }
}

void check_cuda_device(const Execution& execution) {
    if (!execution.device.is_cuda) {
        throw_invalid_argument("this call needs a GPU, but Execution::device is the CPU");
    }
}

Pipeline::Pipeline(const Execution& execution) : execution_(execution) {
    check_cuda_device(execution);
    gpu_ = cuda::get_gpu(execution.device.index);
}

Pipeline::~Pipeline() {
    // In reverse order, the next call gets the same channel for each slot, with its pinned buffer.
    for (Slot& slot : std::views::reverse(slots_)) {
        if (slot.channel.stream != nullptr) {
            gpu_->synchronize_stream(slot.channel.stream);
            gpu_->release_channel(std::move(slot.channel));
        }
    }
}

std::byte* Pipeline::allocate_until_end(std::size_t bytes, std::string_view description,
                                        std::string_view remedy) {
    return allocations_.emplace_back(gpu_->allocate(bytes, description, remedy)).get();
}

Slot& Pipeline::acquire_slot(std::size_t index) {
    if (tile_count_ + transfer_count_ == 1) {
        for (Slot& slot : slots_) {
            slot.channel = gpu_->acquire_channel();
            gpu_->order_after(slot.channel.stream, execution_.device.stream);
        }
    }
    complete_slot(slots_[index]);
    slots_[index].is_in_flight = true;
    return slots_[index];
}

Slot& Pipeline::acquire_tile_slot() {
    Slot& slot = acquire_slot(tile_count_++ % tile_slot_count);
    for (std::size_t index = tile_slot_count; index < slots_.size(); ++index) {
        if (slots_[index].is_in_flight) {
            gpu_->order_after(slot.channel.stream, slots_[index].channel.stream);
        }
    }
    return slot;
}

Slot& Pipeline::acquire_transfer_slot() {
    return acquire_slot(tile_slot_count + transfer_count_++ % transfer_slot_count);
}

std::byte* Pipeline::get_staging(Slot& slot) const {
    if (!slot.channel.staging) {
        slot.channel.staging = gpu_->allocate_pinned(gpu_->get_staging_bytes());
    }
    return slot.channel.staging.get();
}

void Pipeline::upload_items(const Memory& target, std::size_t offset, std::size_t count,
                            std::size_t item_bytes, const CopyItems& write_items) {
    const std::size_t chunk_size = gpu_->get_staging_bytes() / item_bytes;
    for (std::size_t begin = 0; begin < count; begin += chunk_size) {
        const Range chunk{begin, std::min(count, begin + chunk_size)};
        Slot& slot = acquire_transfer_slot();
        std::byte* const staging = get_staging(slot);
        copy_in_parallel(chunk, item_bytes, staging, write_items);
        slot.referents = {target};
        gpu_->copy_bytes(target.get() + offset + begin * item_bytes, staging,
                         chunk.size() * item_bytes, slot.channel.stream);
    }
}

void Pipeline::download_items(const void* source, std::size_t count, std::size_t item_bytes,
                              const CopyItems& read_items) {
    complete_all();
    const std::size_t chunk_size = gpu_->get_staging_bytes() / item_bytes;
    for (std::size_t begin = 0; begin < count; begin += chunk_size) {
        const Range chunk{begin, std::min(count, begin + chunk_size)};
        Slot& slot = acquire_transfer_slot();
        std::byte* const staging = get_staging(slot);
        gpu_->copy_bytes(staging, static_cast<const std::byte*>(source) + begin * item_bytes,
                         chunk.size() * item_bytes, slot.channel.stream);
        slot.on_completion = [=, this, &read_items] {
            copy_in_parallel(chunk, item_bytes, staging, read_items);
        };
    }
    complete_all();
}

void Pipeline::download_values(const void* source, const OutputSpan& target,
                               ElementType source_type) {
    download_items(source, target.size, get_result_bytes(source_type),
                   [&](Range items, void* staging) {
                       copy_results(staging, source_type, items.size(),
                                    static_cast<double*>(target.data) + items.begin);
                   });
}

void Pipeline::complete_all() {
    // The oldest tile is first, so that its completion overlaps the others' kernels.
    for (std::size_t index = 0; index < slots_.size(); ++index) {
        complete_slot(
            slots_[index < tile_slot_count ? (tile_count_ + index) % tile_slot_count : index]);
    }
}

void Pipeline::complete_slot(Slot& slot) const {
    using namespace std::chrono_literals;
    if (!slot.is_in_flight) {
        return;
    }
    execution_.checkpoint();
    // A sleep lasts 50 µs longer than requested, so short waits spin.
    const auto spin_end = std::chrono::steady_clock::now() + 1ms;
    while (!gpu_->is_idle(slot.channel.stream)) {
        execution_.checkpoint();
        if (std::chrono::steady_clock::now() > spin_end) {
            std::this_thread::sleep_for(50us);
        }
    }
    slot.is_in_flight = false;
    slot.referents.clear();
    if (const auto on_completion = std::exchange(slot.on_completion, {})) {
        on_completion();
    }
}

void Pipeline::copy_in_parallel(Range range, std::size_t item_bytes, std::byte* staging,
                                const CopyItems& copy_items) const {
    parallel_for_ranges(range.size(), copy_nanoseconds_per_byte * static_cast<double>(item_bytes),
                        execution_, [&](std::size_t begin, std::size_t end, const Execution&) {
                            copy_items({range.begin + begin, range.begin + end},
                                       staging + begin * item_bytes);
                        });
}

}  // namespace l1density::detail::cuda
