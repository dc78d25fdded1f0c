// `Gpu` through the CUDA driver, which is loaded at first use.
//
// Nothing from the CUDA toolkit is linked. The library therefore loads on a machine with no driver,
// and cannot conflict with another CUDA runtime in the same program.
#include "cuda/gpu.hpp"
#include "l1density/device.hpp"
#include "l1density/memory.hpp"

#ifdef L1DENSITY_KERNEL_IMAGE

#include <cuda.h>
#include <dlfcn.h>
#include <unistd.h>

#include <array>
#include <cstring>

// The output of nvcc for entry_points.cu.
asm(".pushsection .rodata\n"
    ".balign 16\n"
    "l1density_kernel_image:\n"
    ".incbin \"" L1DENSITY_KERNEL_IMAGE
    "\"\n"
    ".popsection");
extern "C" [[gnu::visibility("hidden")]] const unsigned char l1density_kernel_image[];

// cuda.h defines some names as macros for their current versions, such as cuMemGetInfo_v2.
#define L1DENSITY_DRIVER(name) \
    find_function<decltype(name)>([] { return L1DENSITY_STRINGIFY(name); })
#define L1DENSITY_CALL_DRIVER(name, ...) check_status(L1DENSITY_DRIVER(name)(__VA_ARGS__), #name)

namespace l1density::detail::cuda {
namespace {

constexpr const char* driver_library = "libcuda.so.1";
constexpr int min_compute_capability = 75;
constexpr std::size_t staging_bytes = std::size_t{1} << 24U;

/// The pool keeps this much freed memory, which makes the allocations of a later call cheap.
constexpr cuuint64_t retained_bytes = std::size_t{1} << 29U;

void* load_driver() {
    static void* const handle = [] {
        void* const library = dlopen(driver_library, RTLD_NOW | RTLD_LOCAL);
        if (library == nullptr) {
            throw DeviceError(
                std::string("CUDA needs an NVIDIA driver, and none could be loaded: ") + dlerror());
        }
        return library;
    }();
    return handle;
}

/// Each `GetName` type, and so each call site, caches its function's address.
template <class Function, class GetName>
Function* find_function(GetName get_name) {
    static void* const address = dlsym(load_driver(), get_name());
    if (address == nullptr) {
        throw DeviceError(std::string("the NVIDIA driver is too old: it lacks ") + get_name());
    }
    return reinterpret_cast<Function*>(address);
}

std::string describe_status(CUresult status) {
    const char* description = nullptr;
    L1DENSITY_DRIVER(cuGetErrorString)(status, &description);
    return "CUDA error " + std::to_string(status) + ", " +
           (description != nullptr ? description : "unknown");
}

void check_status(CUresult status, const char* operation) {
    if (status == CUDA_SUCCESS) {
        return;
    }
    const std::string message = operation + (" failed: " + describe_status(status));
    if (status == CUDA_ERROR_OUT_OF_MEMORY) {
        throw OutOfRoom(message);
    }
    throw DeviceError(message);
}

/// The first call, which precedes the initialization of the driver, records the process.
bool is_forked() {
    static const pid_t process_id = getpid();
    return getpid() != process_id;
}

std::string format_version(int version) {
    return std::to_string(version / 1000) + "." + std::to_string(version % 1000 / 10);
}

int initialize_driver() {
    const CUresult status = L1DENSITY_DRIVER(cuInit)(0);
    if (status == CUDA_ERROR_NO_DEVICE) {
        throw DeviceError(
            "the NVIDIA driver reports no GPU: none is installed, or CUDA_VISIBLE_DEVICES hides "
            "it");
    }
    if (status == CUDA_ERROR_NOT_INITIALIZED) {
        throw DeviceError(
            "the NVIDIA driver could not be initialized. If this process was forked "
            "after another library used CUDA, use the spawn or forkserver method");
    }
    check_status(status, "cuInit");
    int version = 0;
    L1DENSITY_CALL_DRIVER(cuDriverGetVersion, &version);
    if (version / 1000 < CUDA_VERSION / 1000) {
        throw DeviceError("the NVIDIA driver supports CUDA " + format_version(version) +
                          ", but l1density was built with CUDA " + format_version(CUDA_VERSION));
    }
    int count = 0;
    L1DENSITY_CALL_DRIVER(cuDeviceGetCount, &count);
    return count;
}

CUdeviceptr to_device_pointer(const void* address) {
    return reinterpret_cast<CUdeviceptr>(address);
}

/// Uses the GPU's primary context, as the CUDA runtime and the libraries built on it do.
class DriverGpu final : public Gpu {
public:
    explicit DriverGpu(int index) : Gpu(index, staging_bytes) {
        CUdevice device = 0;
        L1DENSITY_CALL_DRIVER(cuDeviceGet, &device, index);
        check_compute_capability(device);
        L1DENSITY_CALL_DRIVER(cuDevicePrimaryCtxRetain, &context_, device);
        const ContextScope scope(context_);
        CUmodule module = nullptr;
        L1DENSITY_CALL_DRIVER(cuModuleLoadData, &module, l1density_kernel_image);
        for (std::size_t kernel = 0; kernel < functions_.size(); ++kernel) {
            // The Itanium ABI's symbol for run_kernel<kernel>(KernelArguments).
            const std::string symbol = "_Z10run_kernelILm" + std::to_string(kernel) +
                                       "EEvN9l1density6detail4cuda15KernelArgumentsE";
            L1DENSITY_CALL_DRIVER(cuModuleGetFunction, &functions_[kernel], module, symbol.c_str());
        }
        CUmemPoolProps properties{};
        properties.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
        properties.location = {CU_MEM_LOCATION_TYPE_DEVICE, index};
        L1DENSITY_CALL_DRIVER(cuMemPoolCreate, &pool_, &properties);
        cuuint64_t threshold = UINT64_MAX;  // `free_memory` trims the pool.
        L1DENSITY_CALL_DRIVER(cuMemPoolSetAttribute, pool_, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD,
                              &threshold);
        L1DENSITY_CALL_DRIVER(cuStreamCreate, &pool_stream_, CU_STREAM_NON_BLOCKING);
    }

    std::size_t count_free_bytes() override {
        const ContextScope scope(context_);
        std::size_t free_bytes = 0;
        std::size_t total_bytes = 0;
        L1DENSITY_CALL_DRIVER(cuMemGetInfo, &free_bytes, &total_bytes);
        const cuuint64_t reserved_bytes = get_pool_bytes(CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT);
        return free_bytes + reserved_bytes -
               std::min(get_pool_bytes(CU_MEMPOOL_ATTR_USED_MEM_CURRENT), reserved_bytes);
    }

    /// The pool would not retain a large allocation, and other GPUs cannot read its memory.
    Memory try_allocate(std::size_t bytes, bool is_exported) override {
        const bool is_pooled =
            bytes <= retained_bytes / 2 && !(is_exported && count_driver_gpus() > 1);
        const ContextScope scope(context_);
        CUdeviceptr address = 0;
        const auto allocate_unpooled = [&] {
            return L1DENSITY_DRIVER(cuMemAlloc)(&address, bytes);
        };
        CUresult status = is_pooled ? L1DENSITY_DRIVER(cuMemAllocFromPoolAsync)(&address, bytes,
                                                                                pool_, pool_stream_)
                                    : allocate_unpooled();
        if (status == CUDA_ERROR_OUT_OF_MEMORY && !is_pooled) {
            L1DENSITY_CALL_DRIVER(cuMemPoolTrimTo, pool_, 0);
            status = allocate_unpooled();
        }
        if (status == CUDA_ERROR_OUT_OF_MEMORY) {
            return nullptr;
        }
        check_status(status, "an allocation");
        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        Memory memory(reinterpret_cast<std::byte*>(address), [=, this](std::byte* /*start*/) {
            run_cleanup([&] { free_memory(address, is_pooled); });
        });
        L1DENSITY_CALL_DRIVER(cuStreamSynchronize, pool_stream_);
        return memory;
    }

    std::shared_ptr<std::byte> allocate_pinned(std::size_t bytes) override {
        const ContextScope scope(context_);
        void* address = nullptr;
        L1DENSITY_CALL_DRIVER(cuMemAllocHost, &address, bytes);
        return {static_cast<std::byte*>(address), [this](std::byte* start) {
                    run_cleanup([&] { L1DENSITY_DRIVER(cuMemFreeHost)(start); });
                }};
    }

    Stream create_stream() override {
        const ContextScope scope(context_);
        CUstream stream = nullptr;
        L1DENSITY_CALL_DRIVER(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
        return stream;
    }

    void copy_bytes(void* target, const void* source, std::size_t bytes, Stream stream) override {
        const ContextScope scope(context_);
        L1DENSITY_CALL_DRIVER(cuMemcpyAsync, to_device_pointer(target), to_device_pointer(source),
                              bytes, static_cast<CUstream>(stream));
    }

    void launch_kernel(const KernelCall& call, Stream stream) override {
        KernelArguments arguments{};
        const auto block_count = static_cast<unsigned>(std::visit(
            [&](const auto& kernel) {
                std::memcpy(&arguments, &kernel, sizeof kernel);
                return kernel.count_blocks();
            },
            call));
        void* parameters[] = {&arguments};
        const ContextScope scope(context_);
        L1DENSITY_CALL_DRIVER(cuLaunchKernel, functions_[call.index()], block_count, 1, 1,
                              threads_per_block, 1, 1, 0, static_cast<CUstream>(stream),
                              static_cast<void**>(parameters), nullptr);
    }

    void order_after(Stream stream, Stream predecessor) override {
        const ContextScope scope(context_);
        CUevent event = nullptr;
        L1DENSITY_CALL_DRIVER(cuEventCreate, &event, CU_EVENT_DISABLE_TIMING);
        const std::shared_ptr<CUevent_st> owner(event, L1DENSITY_DRIVER(cuEventDestroy));
        L1DENSITY_CALL_DRIVER(cuEventRecord, event, static_cast<CUstream>(predecessor));
        L1DENSITY_CALL_DRIVER(cuStreamWaitEvent, static_cast<CUstream>(stream), event, 0);
    }

    bool is_idle(Stream stream) override {
        const ContextScope scope(context_);
        const CUresult status = L1DENSITY_DRIVER(cuStreamQuery)(static_cast<CUstream>(stream));
        if (status != CUDA_ERROR_NOT_READY) {
            check_status(status, "an operation on the GPU");
        }
        return status == CUDA_SUCCESS;
    }

    void synchronize_stream(Stream stream) noexcept override {
        run_cleanup([&] { L1DENSITY_DRIVER(cuStreamSynchronize)(static_cast<CUstream>(stream)); });
    }

    void synchronize_device() noexcept override {
        run_cleanup([] { L1DENSITY_DRIVER(cuCtxSynchronize)(); });
    }

    void run_as_current(const std::function<void()>& action) override {
        const ContextScope scope(context_);
        action();
    }

private:
    /// Makes a context current, and then restores that of the calling thread.
    class ContextScope {
    public:
        explicit ContextScope(CUcontext context) : pop_(L1DENSITY_DRIVER(cuCtxPopCurrent)) {
            L1DENSITY_CALL_DRIVER(cuCtxPushCurrent, context);
        }
        ContextScope(const ContextScope&) = delete;
        ContextScope& operator=(const ContextScope&) = delete;
        ~ContextScope() {
            CUcontext context = nullptr;
            pop_(&context);
        }

    private:
        decltype(&cuCtxPopCurrent) pop_;
    };

    /// Does nothing in a forked child or after the driver has shut down, which own no resources.
    template <class Cleanup>
    void run_cleanup(const Cleanup& cleanup) const noexcept try {
        if (!is_forked()) {
            const ContextScope scope(context_);
            cleanup();
        }
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    }

    [[nodiscard]] cuuint64_t get_pool_bytes(CUmemPool_attribute attribute) const {
        cuuint64_t bytes = 0;
        L1DENSITY_CALL_DRIVER(cuMemPoolGetAttribute, pool_, attribute, &bytes);
        return bytes;
    }

    void free_memory(CUdeviceptr address, bool is_pooled) const {
        if (is_pooled) {
            L1DENSITY_CALL_DRIVER(cuMemFreeAsync, address, pool_stream_);
            L1DENSITY_CALL_DRIVER(cuStreamSynchronize, pool_stream_);
            L1DENSITY_CALL_DRIVER(
                cuMemPoolTrimTo, pool_,
                get_pool_bytes(CU_MEMPOOL_ATTR_USED_MEM_CURRENT) + retained_bytes);
        } else {
            L1DENSITY_CALL_DRIVER(cuMemFree, address);
        }
    }

    void check_compute_capability(CUdevice device) const {
        const auto get_attribute = [&](CUdevice_attribute attribute) {
            int value = 0;
            L1DENSITY_CALL_DRIVER(cuDeviceGetAttribute, &value, attribute, device);
            return value;
        };
        const int major = get_attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
        const int minor = get_attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
        if (10 * major + minor < min_compute_capability) {
            throw DeviceError("cuda:" + std::to_string(get_index()) + " has compute capability " +
                              std::to_string(major) + "." + std::to_string(minor) +
                              ", but l1density needs 7.5 or higher");
        }
    }

    CUcontext context_ = nullptr;
    CUmemoryPool pool_ = nullptr;
    CUstream pool_stream_ = nullptr;
    std::array<CUfunction, std::variant_size_v<KernelCall>> functions_{};
};

}  // namespace

int count_driver_gpus() {
    load_driver();
    if (is_forked()) {
        throw DeviceError(
            "CUDA is unavailable in a process that was forked after its parent used it: fork "
            "before "
            "the first use, or use the spawn or forkserver method");
    }
    static const int count = initialize_driver();
    return count;
}

std::shared_ptr<Gpu> open_driver_gpu(int index) { return std::make_shared<DriverGpu>(index); }

}  // namespace l1density::detail::cuda

#else

namespace l1density::detail::cuda {
namespace {

constexpr const char* missing_back_end =
    "l1density was built without CUDA: build it again on Linux, with nvcc on the PATH";

}  // namespace

int count_driver_gpus() { throw DeviceError(missing_back_end); }
std::shared_ptr<Gpu> open_driver_gpu(int /*index*/) { throw DeviceError(missing_back_end); }

}  // namespace l1density::detail::cuda

#endif
