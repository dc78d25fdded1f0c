// The binary interface of DLPack 1.x, by which array libraries exchange memory without a copy.
#pragma once

#include <cstdint>

namespace l1density::bindings::dlpack {

inline constexpr std::int32_t cuda_device = 2;
inline constexpr std::int32_t cuda_managed_device = 13;
inline constexpr std::uint64_t read_only_flag = 1;

enum class TypeCode : std::uint8_t {
    signed_integer = 0,
    unsigned_integer = 1,
    floating_point = 2,
    bfloat = 4,
    boolean = 6,
};

struct Tensor {
    void* data;
    std::int32_t device_type;
    std::int32_t device_index;
    std::int32_t dimension_count;
    TypeCode type_code;
    std::uint8_t bits;
    std::uint16_t lane_count;
    std::int64_t* shape;
    std::int64_t* strides;  ///< In elements. Null means row-major and contiguous.
    std::uint64_t byte_offset;
};

// A consumer takes over the call of `deleter` by giving the capsule its `consumed_name`.

struct LegacyTensor {
    static constexpr const char* capsule_name = "dltensor";
    static constexpr const char* consumed_name = "used_dltensor";

    Tensor tensor;
    void* context;
    void (*deleter)(LegacyTensor*);
};

struct VersionedTensor {
    static constexpr const char* capsule_name = "dltensor_versioned";
    static constexpr const char* consumed_name = "used_dltensor_versioned";

    std::uint32_t major_version = 1;
    std::uint32_t minor_version = 0;
    void* context;
    void (*deleter)(VersionedTensor*);
    std::uint64_t flags;
    Tensor tensor;
};

}  // namespace l1density::bindings::dlpack
