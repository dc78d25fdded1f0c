#pragma once

#include <cstddef>
#include <memory>

namespace l1density::detail {

struct BlockDeleter {
    void operator()(void* block) const noexcept;
};

/// Allocates memory aligned to a cache line. Large blocks request huge pages, which reduce the cost
/// of page faults.
void* allocate_block(std::size_t bytes);

/// An uninitialized array of trivial values.
template <class T>
class Buffer {
public:
    Buffer() = default;
    explicit Buffer(std::size_t size)
        : values_(static_cast<T*>(allocate_block(size * sizeof(T)))), size_(size) {}

    [[nodiscard]] std::size_t size() const { return size_; }
    [[nodiscard]] T* data() const { return values_.get(); }
    [[nodiscard]] T* begin() const { return data(); }
    [[nodiscard]] T* end() const { return data() + size_; }
    T& operator[](std::size_t index) const { return data()[index]; }

    /// Transfers ownership of the values to a read-only shared pointer.
    [[nodiscard]] std::shared_ptr<const T> to_shared() && { return std::move(values_); }

private:
    std::unique_ptr<T, BlockDeleter> values_;
    std::size_t size_ = 0;
};

}  // namespace l1density::detail
