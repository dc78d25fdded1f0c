#include "support/buffer.hpp"

#include <sys/mman.h>

#include <cstdlib>
#include <new>

namespace l1density::detail {

void BlockDeleter::operator()(void* block) const noexcept { std::free(block); }

void* allocate_block(std::size_t bytes) {
    constexpr std::size_t cache_line_size = 64;
    constexpr std::size_t huge_page_size = std::size_t{2} << 20U;
    const std::size_t alignment = bytes >= huge_page_size / 2 ? huge_page_size : cache_line_size;
    bytes = (bytes + alignment - 1) / alignment * alignment;
    void* block = nullptr;
    if (posix_memalign(&block, alignment, bytes) != 0) {
        throw std::bad_alloc();
    }
#ifdef MADV_HUGEPAGE
    if (alignment == huge_page_size) {
        madvise(block, bytes, MADV_HUGEPAGE);
    }
#endif
    return block;
}

}  // namespace l1density::detail
