// An array in the memory of a GPU, which is imported from or exported to another library.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "l1density/device_array.hpp"

namespace l1density::bindings {

struct DeviceArray {
    [[nodiscard]] bool is_contiguous() const;

    /// These throw unless the array has two dimensions, or is writable and contiguous.
    [[nodiscard]] DeviceRows as_rows(ElementType precision) const;
    [[nodiscard]] OutputSpan as_output() const;

    std::shared_ptr<void> owner;
    std::byte* data;
    ElementType type;
    int gpu_index;
    bool is_writable;
    std::vector<std::int64_t> shape;
    std::vector<std::int64_t> strides;  ///< In elements.
};

}  // namespace l1density::bindings
