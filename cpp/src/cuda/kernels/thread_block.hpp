// The thread block that a kernel runs on: a CUDA block under nvcc, and otherwise a loop on the
// host.
//
// A kernel is a struct of its arguments, with a `Shared` type for its shared memory,
// `count_blocks()`, and `run(block, shared)`. Outside `for_each_thread`, the control flow of `run`
// must be the same for all threads.
#pragma once

#include <cstddef>

#include "kernels/scalar.hpp"

#ifdef __CUDACC__
#include <cuda_pipeline_primitives.h>
#define L1DENSITY_DEVICE __device__ __forceinline__
#define L1DENSITY_UNROLL(factor) _Pragma(L1DENSITY_STRINGIFY(unroll factor))
#else
#define L1DENSITY_DEVICE inline
#define L1DENSITY_UNROLL(factor)
#endif
#define L1DENSITY_STRINGIFY(text) #text

namespace l1density::detail::cuda {

inline constexpr unsigned threads_per_block = 256;

/// The values of one 16-byte access, the widest that a thread can make.
template <class Real>
struct alignas(16) Packet {
    static constexpr unsigned size = 16 / sizeof(Real);
    Real values[size];
};

struct NoSharedMemory {};

/// The number of blocks that should fit on one multiprocessor, which limits the registers.
template <class Kernel>
inline constexpr unsigned min_resident_blocks = 1;

#ifdef __CUDACC__

/// A variable that keeps one value for each thread between calls of `for_each_thread`.
template <class T>
struct PerThread {
    L1DENSITY_DEVICE T& operator[](unsigned /*thread*/) { return value; }
    T value;
};

struct ThreadBlock {
    /// Calls `body(thread)` for each thread, and then waits for all of them.
    template <class Body>
    L1DENSITY_DEVICE void for_each_thread(const Body& body) const {
        body(threadIdx.x);
        __syncthreads();
    }

    /// Reads a shared variable before any thread can overwrite it.
    template <class T>
    L1DENSITY_DEVICE T read_uniform(const T& variable) const {
        const T value = variable;
        __syncthreads();
        return value;
    }

    unsigned index;
};

L1DENSITY_DEVICE unsigned fetch_and_increment(unsigned& counter) { return atomicAdd(&counter, 1); }

/// Starts a copy from global to shared memory, which completes in `wait_for_copies`.
template <class T>
L1DENSITY_DEVICE void start_copy(T& target, const T& source) {
    __pipeline_memcpy_async(&target, &source, sizeof(T));
}

L1DENSITY_DEVICE void wait_for_copies() {
    __pipeline_commit();
    __pipeline_wait_prior(0);
}

#else

template <class T>
struct PerThread {
    T& operator[](unsigned thread) { return values[thread]; }
    T values[threads_per_block];
};

struct ThreadBlock {
    /// Odd blocks run their threads in reverse, so that tests expose a dependence on the order.
    template <class Body>
    void for_each_thread(const Body& body) const {
        for (unsigned k = 0; k < threads_per_block; ++k) {
            body(index % 2 == 0 ? k : threads_per_block - 1 - k);
        }
    }

    template <class T>
    [[nodiscard]] T read_uniform(const T& variable) const {
        return variable;
    }

    unsigned index;
};

inline unsigned fetch_and_increment(unsigned& counter) { return counter++; }

template <class T>
void start_copy(T& target, const T& source) {
    target = source;
}

inline void wait_for_copies() {}

#endif

L1DENSITY_HOST_DEVICE float fused_multiply_add(float a, float b, float c) {
    return __builtin_fmaf(a, b, c);
}

L1DENSITY_HOST_DEVICE double fused_multiply_add(double a, double b, double c) {
    return __builtin_fma(a, b, c);
}

/// Returns the number of groups of `group_size` that cover `count` items.
template <class Integer>
L1DENSITY_HOST_DEVICE constexpr Integer count_groups(Integer count, unsigned group_size) {
    return (count + group_size - 1) / group_size;
}

}  // namespace l1density::detail::cuda
