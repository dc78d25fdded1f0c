// The streams of one call, on which copies, kernels and the host's work overlap.
#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <memory>
#include <vector>

#include "cuda/gpu.hpp"
#include "l1density/execution.hpp"
#include "metrics/distance_matrix.hpp"

namespace l1density::detail::cuda {

/// The host's cost of a copy to or from pinned memory, which sets the thread count.
inline constexpr double copy_nanoseconds_per_byte = 0.1;

/// Returns the size of a float32, float64 or int64 result.
inline std::size_t get_result_bytes(ElementType type) {
    return type == ElementType::float32 ? sizeof(float) : sizeof(double);
}

/// Copies `count` results of `source_type` to host memory, where float32 becomes float64.
void copy_results(const void* source, ElementType source_type, std::size_t count, void* target);

/// Throws unless `out` has `size` elements, and can receive results of `type`.
void check_output(std::string_view name, const OutputSpan& out, ElementType type, std::size_t size);

void check_cuda_device(const Execution& execution);

/// The resources of one step in flight.
struct Slot {
    Channel channel;
    Memory workspace;
    bool is_in_flight = false;

    /// The memory that the step's operations use, which is released when they are complete.
    std::vector<std::shared_ptr<const void>> referents;

    /// Runs on the host when the operations are complete.
    std::function<void()> on_completion;
};

/// Tiles and transfers each cycle through their own slots. The host waits only for the slot that
/// it is about to reuse, and meanwhile calls `Execution::checkpoint`.
class Pipeline {
public:
    static constexpr std::size_t tile_slot_count = 3;
    static constexpr std::size_t transfer_slot_count = 2;

    /// Reads or writes the items `range` of an array, which are at `staging`. It must be safe to
    /// call concurrently.
    using CopyItems = std::function<void(Range range, void* staging)>;

    /// All operations start after the work queued on `execution.device.stream`.
    explicit Pipeline(const Execution& execution);
    Pipeline(const Pipeline&) = delete;
    Pipeline& operator=(const Pipeline&) = delete;

    /// Waits for the operations in flight, so that an exception cannot release their memory.
    ~Pipeline();

    [[nodiscard]] Gpu& get_gpu() const { return *gpu_; }
    [[nodiscard]] const Execution& get_execution() const { return execution_; }

    /// Allocates memory that lives as long as this object.
    std::byte* allocate_until_end(std::size_t bytes, std::string_view description,
                                  std::string_view remedy = default_memory_remedy);

    /// The operations of a tile's slot start after all transfers that are already queued.
    Slot& acquire_tile_slot();
    Slot& acquire_transfer_slot();

    /// Returns the slot's pinned buffer, of `Gpu::get_staging_bytes()`.
    std::byte* get_staging(Slot& slot) const;

    /// Queues the copy of `count` items, which `write_items` produces, to `offset` in `target`.
    void upload_items(const Memory& target, std::size_t offset, std::size_t count,
                      std::size_t item_bytes, const CopyItems& write_items);

    /// Completes all steps, and then passes `count` items of device memory to `read_items`.
    void download_items(const void* source, std::size_t count, std::size_t item_bytes,
                        const CopyItems& read_items);

    /// Like `download_items`, for an array of `source_type` that is converted to host memory.
    void download_values(const void* source, const OutputSpan& target, ElementType source_type);

    /// Waits for all steps, and runs their completions.
    void complete_all();

private:
    Slot& acquire_slot(std::size_t index);
    void complete_slot(Slot& slot) const;
    void copy_in_parallel(Range range, std::size_t item_bytes, std::byte* staging,
                          const CopyItems& copy_items) const;

    const Execution& execution_;
    std::shared_ptr<Gpu> gpu_;
    std::vector<Memory> allocations_;
    std::array<Slot, tile_slot_count + transfer_slot_count> slots_;
    std::size_t tile_count_ = 0;
    std::size_t transfer_count_ = 0;
};

}  // namespace l1density::detail::cuda
