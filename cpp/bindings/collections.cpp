// Bindings for the calls whose arguments or results may be in device memory.
#include "bindings.hpp"
#include "device_array.hpp"
#include "l1density/approximate.hpp"
#include "l1density/neighbor_index.hpp"

namespace l1density::bindings {
namespace {

/// A core object, with the Python object whose memory it views.
template <class T>
struct WithReferent {
    py::object referent;
    T value;
};

using Collection = WithReferent<Distributions>;
using IndexHandle = WithReferent<NeighborIndex>;

template <class Real>
Collection make_row_collection(const Array<Real>& rows) {
    return {rows, Distributions(std::vector{RawRows<Real>{as_span(rows), Matrix(rows).cells}})};
}

template <class Item>
Collection make_list_collection(std::vector<Item> items) {
    return {py::none(), Distributions(std::move(items))};
}

OutputSpan to_output_span(const py::object& out) {
    if (py::isinstance<DeviceArray>(out)) {
        return out.cast<const DeviceArray&>().as_output();
    }
    if (py::isinstance<Array<std::int64_t>>(out)) {
        auto indices = py::reinterpret_borrow<Array<std::int64_t>>(out);
        return std::span(indices.mutable_data(), as_span(indices).size());
    }
    if (!py::isinstance<Array<>>(out)) {
        throw py::type_error("out must be a contiguous array of float64 or int64");
    }
    auto distances = py::reinterpret_borrow<Array<>>(out);
    return as_mutable_span(distances);
}

void bind_neighbor_index(py::module_& module) {
    py::class_<IndexHandle>(module, "NeighborIndex")
        .def(py::init([](const Collection& reference, Metric metric,
                         const ExecutionOptions& execution_options) {
                 NeighborIndex index =
                     call_without_gil(execution_options, [&](const Execution& execution) {
                         return NeighborIndex(reference.value, metric, execution);
                     });
                 const bool is_copied = py::isinstance<DeviceArray>(reference.referent);
                 return IndexHandle{is_copied ? py::none() : reference.referent, std::move(index)};
             }),
             "reference"_a, "metric"_a, "execution_options"_a)
        .def(
            "query",
            [](const IndexHandle& self, const Collection& queries, std::size_t k,
               const py::object& indices, const py::object& distances,
               const ExecutionOptions& execution_options) {
                const std::pair out(to_output_span(indices), to_output_span(distances));
                call_without_gil(execution_options, [&](const Execution& execution) {
                    self.value.query(queries.value, k, out.first, out.second, execution);
                });
            },
            "queries"_a, "k"_a, "indices"_a, "distances"_a, "execution_options"_a)
        .def(
            "download_rows",
            [](const IndexHandle& self, const Array<>& out,
               const ExecutionOptions& execution_options) {
                return fill_array(out, execution_options, [&](auto values, const auto& execution) {
                    self.value.download_rows(values, execution);
                });
            },
            "out"_a.noconvert(), "execution_options"_a);
}

}  // namespace

void bind_collections(py::module_& module) {
    py::class_<Collection>(module, "Collection")
        .def(py::init(&make_row_collection<double>), "rows"_a.noconvert())
        .def(py::init(&make_row_collection<float>), "rows"_a.noconvert())
        .def(py::init(&make_list_collection<Density>), "items"_a.noconvert())
        .def(py::init(&make_list_collection<HistogramND>), "items"_a.noconvert())
        .def(py::init([](const Sketch& sketch, Estimator estimator) {
                 return Collection{py::none(), Distributions(sketch, estimator)};
             }),
             "sketch"_a, "estimator"_a)
        .def(py::init([](const DeviceArray& rows, ElementType precision) {
                 return Collection{py::cast(rows), Distributions(rows.as_rows(precision))};
             }),
             "rows"_a, "precision"_a);

    module.def(
        "fill_matrix_on_gpu",
        [](const Collection& a, const Collection* b, const py::object& out, Metric metric,
           const ExecutionOptions& execution_options) {
            const OutputSpan span = to_output_span(out);
            call_without_gil(execution_options, [&](const Execution& execution) {
                if (b == nullptr) {
                    gpu::pdist(a.value, span, metric, execution);
                } else {
                    gpu::cdist(a.value, b->value, span, metric, execution);
                }
            });
        },
        "a"_a, "b"_a.none(), "out"_a, "metric"_a, "execution_options"_a);
    module.def(
        "find_neighbors_on_gpu",
        [](const Collection& members, std::size_t k, const py::object& indices,
           const py::object& distances, Metric metric, const ExecutionOptions& execution_options) {
            const std::pair out(to_output_span(indices), to_output_span(distances));
            call_without_gil(execution_options, [&](const Execution& execution) {
                gpu::nearest(members.value, k, out.first, out.second, metric, execution);
            });
        },
        "members"_a, "k"_a, "indices"_a, "distances"_a, "metric"_a, "execution_options"_a);
    bind_neighbor_index(module);
}

}  // namespace l1density::bindings
