// Bindings for the GPUs, and for the exchange of their arrays by DLPack.
#include "device_array.hpp"

#include <array>
#include <functional>
#include <numeric>
#include <string>

#include "bindings.hpp"
#include "cuda/memory.hpp"
#include "dlpack.hpp"
#include "l1density/device.hpp"
#include "support/validation.hpp"

namespace l1density::bindings {
namespace {

using detail::throw_invalid_argument;
using dlpack::TypeCode;
using Shape = std::vector<std::int64_t>;

struct ElementTraits {
    const char* name;
    TypeCode code;
    std::uint8_t bits;
};

/// One row for each enumerator of `ElementType`, in the same order.
constexpr auto element_table = std::to_array<ElementTraits>({
    {"float64", TypeCode::floating_point, 64},
    {"float32", TypeCode::floating_point, 32},
    {"float16", TypeCode::floating_point, 16},
    {"bfloat16", TypeCode::bfloat, 16},
    {"int64", TypeCode::signed_integer, 64},
    {"int32", TypeCode::signed_integer, 32},
    {"int16", TypeCode::signed_integer, 16},
    {"int8", TypeCode::signed_integer, 8},
    {"uint64", TypeCode::unsigned_integer, 64},
    {"uint32", TypeCode::unsigned_integer, 32},
    {"uint16", TypeCode::unsigned_integer, 16},
    {"uint8", TypeCode::unsigned_integer, 8},
});

const ElementTraits& get_element_traits(ElementType type) {
    return element_table[static_cast<std::size_t>(type)];
}

ElementType find_element_type(const dlpack::Tensor& tensor) {
    const TypeCode code =
        tensor.type_code == TypeCode::boolean ? TypeCode::unsigned_integer : tensor.type_code;
    const auto position = std::ranges::find_if(element_table, [&](const ElementTraits& traits) {
        return traits.code == code && traits.bits == tensor.bits && tensor.lane_count == 1;
    });
    if (position == element_table.end()) {
        throw py::type_error(
            "an array on a GPU must hold integers or real floats of 16 to 64 bits, but has DLPack "
            "type code " +
            std::to_string(static_cast<int>(code)) + " with " + std::to_string(tensor.bits) +
            " bits");
    }
    return static_cast<ElementType>(position - element_table.begin());
}

std::size_t count_elements(const Shape& shape) {
    return static_cast<std::size_t>(
        std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies{}));
}

Shape make_contiguous_strides(const Shape& shape) {
    Shape strides(shape.size());
    std::exclusive_scan(shape.rbegin(), shape.rend(), strides.rbegin(), std::int64_t{1},
                        std::multiplies{});
    return strides;
}

/// Returns the addresses of the first byte and past the last byte of the elements.
std::pair<std::uintptr_t, std::uintptr_t> compute_address_range(const DeviceArray& array) {
    const std::int64_t element_bytes = get_element_traits(array.type).bits / 8;
    auto begin = reinterpret_cast<std::uintptr_t>(array.data);
    auto end = begin + static_cast<std::uintptr_t>(element_bytes);
    for (std::size_t axis = 0; axis < array.shape.size(); ++axis) {
        const std::int64_t extent = (array.shape[axis] - 1) * array.strides[axis] * element_bytes;
        (extent < 0 ? begin : end) += static_cast<std::uintptr_t>(extent);
    }
    return {begin, count_elements(array.shape) == 0 ? begin : end};
}

template <class Managed>
DeviceArray consume_capsule(py::capsule& capsule) {
    auto* const managed = capsule.get_pointer<Managed>();
    bool is_writable = false;  // The legacy interface cannot mark an array as immutable.
    if constexpr (std::is_same_v<Managed, dlpack::VersionedTensor>) {
        if (managed->major_version != 1) {
            throw py::buffer_error("the array has DLPack version " +
                                   std::to_string(managed->major_version) +
                                   ", but 1 was requested");
        }
        is_writable = (managed->flags & dlpack::read_only_flag) == 0;
    }
    const dlpack::Tensor& tensor = managed->tensor;
    if (tensor.device_type != dlpack::cuda_device &&
        tensor.device_type != dlpack::cuda_managed_device) {
        throw py::buffer_error("the array is not in the memory of a CUDA GPU");
    }
    const Shape shape(tensor.shape, tensor.shape + tensor.dimension_count);
    DeviceArray array{nullptr,
                      static_cast<std::byte*>(tensor.data) + tensor.byte_offset,
                      find_element_type(tensor),
                      tensor.device_index,
                      is_writable,
                      shape,
                      tensor.strides == nullptr
                          ? make_contiguous_strides(shape)
                          : Shape(tensor.strides, tensor.strides + tensor.dimension_count)};
    if (reinterpret_cast<std::uintptr_t>(array.data) % (tensor.bits / 8U) != 0) {
        throw py::buffer_error("the elements of the array are not aligned");
    }
    capsule.set_name(Managed::consumed_name);
    array.owner.reset(managed, [](Managed* consumed) {
        if (consumed->deleter != nullptr) {
            consumed->deleter(consumed);
        }
    });
    return array;
}

/// Calls `__dlpack__`, which orders the pending work of the array's library before `stream`.
py::capsule request_capsule(const py::object& array, std::uintptr_t stream) {
    const py::object export_tensor = array.attr("__dlpack__");
    try {
        return export_tensor("stream"_a = stream, "max_version"_a = std::pair(1, 0));
    } catch (const py::error_already_set& error) {
        if (!error.matches(PyExc_TypeError)) {
            throw;
        }
    }
    return export_tensor("stream"_a = stream);  // The protocol before DLPack 1.
}

DeviceArray import_array(const py::object& array, int gpu_index) {
    const void* const stream = call_without_gil(
        0, [&](const Execution&) { return detail::cuda::get_exchange_stream(gpu_index); });
    py::capsule capsule;
    detail::cuda::run_as_current(gpu_index, [&] {
        capsule = request_capsule(array, reinterpret_cast<std::uintptr_t>(stream));
    });
    if (PyCapsule_IsValid(capsule.ptr(), dlpack::VersionedTensor::capsule_name) != 0) {
        return consume_capsule<dlpack::VersionedTensor>(capsule);
    }
    if (PyCapsule_IsValid(capsule.ptr(), dlpack::LegacyTensor::capsule_name) != 0) {
        return consume_capsule<dlpack::LegacyTensor>(capsule);
    }
    throw py::buffer_error("__dlpack__ did not return an unused DLPack capsule");
}

template <class Managed>
py::capsule export_capsule(const DeviceArray& source) {
    struct Context {
        DeviceArray array;
        Managed managed{};
    };
    auto context = std::make_unique<Context>(Context{source});
    DeviceArray& array = context->array;
    Managed& managed = context->managed;
    const ElementTraits& traits = get_element_traits(array.type);
    managed.tensor = {array.data,
                      dlpack::cuda_device,
                      array.gpu_index,
                      static_cast<std::int32_t>(array.shape.size()),
                      traits.code,
                      traits.bits,
                      1,
                      array.shape.data(),
                      array.strides.data(),
                      0};
    managed.deleter = [](Managed* self) { delete static_cast<Context*>(self->context); };
    py::capsule capsule(&managed, Managed::capsule_name, [](PyObject* object) {
        if (PyCapsule_IsValid(object, Managed::capsule_name) != 0) {
            auto* const unused =
                static_cast<Managed*>(PyCapsule_GetPointer(object, Managed::capsule_name));
            unused->deleter(unused);
        }
    });
    managed.context = context.release();
    return capsule;
}

/// A result is complete when its call returns, so the consumer's stream needs no ordering.
py::capsule export_array(const DeviceArray& array, const py::object& /*stream*/,
                         const std::optional<std::pair<int, int>>& max_version,
                         const std::optional<std::pair<int, int>>& device,
                         std::optional<bool> copy) {
    const std::pair location(dlpack::cuda_device, array.gpu_index);
    if (copy.value_or(false) || device.value_or(location) != location) {
        throw py::buffer_error("the array can only be exported on its own GPU, without a copy");
    }
    return max_version && max_version->first >= 1 ? export_capsule<dlpack::VersionedTensor>(array)
                                                  : export_capsule<dlpack::LegacyTensor>(array);
}

DeviceArray allocate_array(const Shape& shape, ElementType type, int gpu_index,
                           std::string_view description, std::string_view remedy) {
    const detail::cuda::Memory memory = detail::cuda::allocate_exported_memory(
        gpu_index, count_elements(shape) * (get_element_traits(type).bits / 8), description,
        remedy);
    return {memory, memory.get(), type, gpu_index, true, shape, make_contiguous_strides(shape)};
}

}  // namespace

bool DeviceArray::is_contiguous() const {
    const Shape expected = make_contiguous_strides(shape);
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        if (shape[axis] > 1 && strides[axis] != expected[axis]) {
            return false;
        }
    }
    return true;
}

DeviceRows DeviceArray::as_rows(ElementType precision) const {
    if (shape.size() != 2) {
        throw_invalid_argument("rows must have 2 dimensions, but have ", shape.size());
    }
    return {data,
            type,
            static_cast<std::size_t>(shape[0]),
            static_cast<std::size_t>(shape[1]),
            strides[0],
            strides[1],
            precision};
}

OutputSpan DeviceArray::as_output() const {
    if (!is_writable || !is_contiguous()) {
        throw_invalid_argument(
            "out must be writeable and C-contiguous, and its library must support DLPack 1");
    }
    return {data, type, count_elements(shape), true};
}

void bind_device_arrays(py::module_& module) {
    py::native_enum<ElementType> types(module, "ElementType", "enum.Enum");
    for (std::size_t index = 0; index < element_table.size(); ++index) {
        types.value(element_table[index].name, static_cast<ElementType>(index));
    }
    types.finalize();

    const py::call_guard<py::gil_scoped_release> without_gil;
    py::class_<DeviceArray>(module, "DeviceArray")
        .def_static("from_dlpack", &import_array, "array"_a, "gpu_index"_a)
        .def_static("allocate", &allocate_array, "shape"_a, "type"_a, "gpu_index"_a,
                    "description"_a, "remedy"_a, without_gil)
        .def_readonly("type", &DeviceArray::type)
        .def_property_readonly(
            "shape", [](const DeviceArray& self) { return py::tuple(py::cast(self.shape)); })
        .def("__len__", [](const DeviceArray& self) { return self.shape.at(0); })
        .def(
            "overlaps",
            [](const DeviceArray& self, const DeviceArray& other) {
                const auto [begin, end] = compute_address_range(self);
                const auto [other_begin, other_end] = compute_address_range(other);
                return std::max(begin, other_begin) < std::min(end, other_end);
            },
            "other"_a)
        .def("__dlpack_device__",
             [](const DeviceArray& self) { return std::pair(dlpack::cuda_device, self.gpu_index); })
        .def("__dlpack__", &export_array, py::kw_only(), "stream"_a = py::none(),
             "max_version"_a = py::none(), "dl_device"_a = py::none(), "copy"_a = py::none());

    module.def("count_gpus", &count_gpus, without_gil);
    module.def("emulate_gpus", &detail::cuda::emulate_gpus, "count"_a, "memory_bytes"_a = 0);
}

}  // namespace l1density::bindings
