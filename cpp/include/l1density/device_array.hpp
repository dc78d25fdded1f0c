// Views of arrays that may be in the memory of a GPU.
#pragma once

#include <cstddef>
#include <cstdint>
#include <ranges>

namespace l1density {

enum class ElementType : std::uint8_t {
    // clang-format off
    float64, float32, float16, bfloat16,
    int64, int32, int16, int8,
    uint64, uint32, uint16, uint8,
    // clang-format on
};

/// Probability rows in the memory of the GPU that a call's `Execution` selects. Each call validates
/// and normalizes them as `Rows` does, and never writes to them.
struct DeviceRows {
    const void* data;
    ElementType type;
    std::size_t row_count;
    std::size_t cell_count;
    std::ptrdiff_t row_stride = static_cast<std::ptrdiff_t>(cell_count);  ///< In elements.
    std::ptrdiff_t cell_stride = 1;

    /// The type of the arithmetic, and of distances in device memory: float32 or float64.
    ElementType precision =
        type == ElementType::float32 ? ElementType::float32 : ElementType::float64;
};

/// A contiguous array that receives a result: `double` or `std::int64_t` values in host memory, or
/// those or `float` values in device memory.
struct OutputSpan {
    /// Views host memory.
    template <std::ranges::contiguous_range Values>
    OutputSpan(Values&& values)  // NOLINT(bugprone-forwarding-reference-overload)
        : OutputSpan(std::ranges::data(values), get_type(std::ranges::data(values)),
                     std::ranges::size(values), false) {}

    OutputSpan(void* values, ElementType element_type, std::size_t count, bool is_device_memory)
        : data(values), type(element_type), size(count), is_on_device(is_device_memory) {}

    template <class T>
    static OutputSpan on_device(T* values, std::size_t count) {
        return {values, get_type(values), count, true};
    }

    void* data;
    ElementType type;
    std::size_t size;
    bool is_on_device;

private:
    static ElementType get_type(double* /*values*/) { return ElementType::float64; }
    static ElementType get_type(float* /*values*/) { return ElementType::float32; }
    static ElementType get_type(std::int64_t* /*values*/) { return ElementType::int64; }
};

}  // namespace l1density
