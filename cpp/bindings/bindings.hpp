// Shared by all binding files: conversions between arrays and spans, and calls that release the
// GIL.
#pragma once

#include <pybind11/native_enum.h>
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "cuda/memory.hpp"
#include "l1density/execution.hpp"
#include "l1density/rows.hpp"

namespace l1density::bindings {

namespace py = pybind11;
using namespace py::literals;

template <class T = double>
using Array = py::array_t<T, py::array::c_style>;

template <class T>
std::span<const T> as_span(const Array<T>& array) {
    return {array.data(), static_cast<std::size_t>(array.size())};
}

inline std::span<double> as_mutable_span(Array<>& array) {
    return {array.mutable_data(), static_cast<std::size_t>(array.size())};
}

inline std::vector<double> to_vector(const Array<>& array) {
    return {array.data(), array.data() + array.size()};
}

inline Array<> make_array(std::size_t size) { return Array<>(static_cast<py::ssize_t>(size)); }

inline Array<> to_array(std::span<const double> values) {
    return Array<>(static_cast<py::ssize_t>(values.size()), values.data());
}

/// A view of a 2-D array. It is created with the GIL held, and converted to `Rows` after its
/// release.
template <class Real>
struct Matrix {
    explicit Matrix(const Array<Real>& array)
        : values(as_span(array)),
          rows(static_cast<std::size_t>(array.shape(0))),
          cells(static_cast<std::size_t>(array.shape(1))) {}

    [[nodiscard]] Rows<Real> as_rows(const Execution& execution) const {
        return {values, cells, execution};
    }

    std::span<const Real> values;
    std::size_t rows;
    std::size_t cells;
};

/// The thread limit, the progress callback and the GPU of a call. Python passes the thread limit,
/// or a tuple of the first two or of all three.
struct ExecutionOptions {
    ExecutionOptions(std::size_t worker_count = 0) : workers(worker_count) {}

    std::size_t workers;
    py::handle progress_callback;
    std::optional<int> gpu_index;
};

/// Periodically acquires the GIL to check for signals such as Ctrl-C and to report progress.
class SignalPoller {
public:
    explicit SignalPoller(py::handle progress_callback) : progress_callback_(progress_callback) {}

    void record_progress(double fraction) { fraction_ = std::max(fraction_, fraction); }

    void poll() {
        const auto now = Clock::now();
        if (now < next_poll_time_) {
            return;
        }
        if (next_poll_time_ != Clock::time_point{}) {
            const py::gil_scoped_acquire acquire;
            if (PyErr_CheckSignals() != 0) {
                throw py::error_already_set();
            }
            if (progress_callback_ && fraction_ < 1) {
                progress_callback_(fraction_);
            }
        }
        next_poll_time_ = now + std::chrono::milliseconds(100);
    }

private:
    using Clock = std::chrono::steady_clock;

    py::handle progress_callback_;
    double fraction_ = 0;
    Clock::time_point next_poll_time_;
};

/// Runs `call(execution)` without the GIL.
template <class Call>
auto call_without_gil(const ExecutionOptions& execution_options, const Call& call) {
    SignalPoller poller(execution_options.progress_callback);
    Execution execution{execution_options.workers, [&poller] { poller.poll(); }};
    if (execution_options.progress_callback) {
        execution.progress = [&poller](double fraction) { poller.record_progress(fraction); };
    }
    const py::gil_scoped_release release;
    if (const std::optional<int> index = execution_options.gpu_index) {
        execution.device = Device::cuda(*index, detail::cuda::get_exchange_stream(*index));
    }
    return call(std::as_const(execution));
}

/// Calls `fill(span of out, execution)` without the GIL, and returns `out`.
template <class Fill>
Array<> fill_array(Array<> out, const ExecutionOptions& execution_options, const Fill& fill) {
    call_without_gil(execution_options,
                     [&, target = as_mutable_span(out)](const Execution& execution) {
                         fill(target, execution);
                     });
    return out;
}

template <class Fill>
Array<> fill_array(std::size_t size, const ExecutionOptions& execution_options, const Fill& fill) {
    return fill_array(make_array(size), execution_options, fill);
}

/// Returns `out` if it has a value, and otherwise a new array.
inline Array<> get_or_create_array(const std::optional<Array<>>& out, std::size_t size) {
    return out ? *out : make_array(size);
}

/// Returns a read-only array over memory that `owner` keeps alive.
inline Array<> make_readonly_view(std::span<const double> values, const py::object& owner) {
    Array<> array(static_cast<py::ssize_t>(values.size()), values.data(), owner);
    array.attr("setflags")("write"_a = false);
    return array;
}

void bind_distributions(py::module_& module);
void bind_distances(py::module_& module);
void bind_sketches(py::module_& module);
void bind_device_arrays(py::module_& module);
void bind_collections(py::module_& module);
void bind_selection(py::module_& module);
void bind_comparison(py::module_& module);
void bind_samples(py::module_& module);
void bind_preprocessing(py::module_& module);
void bind_estimation(py::module_& module);

}  // namespace l1density::bindings

template <>
struct pybind11::detail::type_caster<l1density::bindings::ExecutionOptions> {
    PYBIND11_TYPE_CASTER(l1density::bindings::ExecutionOptions, const_name("ExecutionOptions"));

    bool load(handle source, bool /*convert*/) {
        const std::size_t size = isinstance<tuple>(source) ? len(source) : 0;
        const auto get_item = [&](std::size_t index) -> handle {
            return index < size ? PyTuple_GetItem(source.ptr(), static_cast<Py_ssize_t>(index))
                                : Py_None;
        };
        value.workers = (size > 0 ? get_item(0) : source).cast<std::size_t>();
        value.progress_callback = get_item(1).is_none() ? handle() : get_item(1);
        value.gpu_index = get_item(2).cast<std::optional<int>>();
        return true;
    }
};
