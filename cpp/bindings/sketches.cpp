// Bindings for building sketches and estimating distances from them.
#include <optional>

#include "bindings.hpp"
#include "l1density/sketch.hpp"

namespace l1density::bindings {
namespace {

template <class Real>
void bind_row_sketch(py::module_& module) {
    module.def(
        "sketch_rows",
        [](const Array<Real>& rows, const SketchOptions& options,
           const ExecutionOptions& execution_options) {
            const Matrix matrix(rows);
            return call_without_gil(execution_options, [&](const Execution& execution) {
                return sketch(matrix.as_rows(execution), options, execution);
            });
        },
        "rows"_a.noconvert(), "options"_a, "execution_options"_a);
}

template <class Item, class Edges>
void bind_list_sketch(py::module_& module, const char* name) {
    module.def(
        name,
        [](const std::vector<Item>& items, const std::optional<Edges>& grid,
           const SketchOptions& options, const ExecutionOptions& execution_options) {
            return call_without_gil(execution_options, [&](const Execution& execution) {
                return grid ? sketch(items, *grid, options, execution)
                            : sketch(items, options, execution);
            });
        },
        "items"_a, "grid"_a, "options"_a, "execution_options"_a);
}

void bind_sketch_class(py::module_& module) {
    py::class_<Sketch>(module, "Sketch")
        .def(py::init([](std::tuple<Metric, std::uint64_t, std::uint64_t, double> metadata,
                         const Array<>& values, const Array<>& projection_errors) {
                 return Sketch(std::make_from_tuple<Sketch::Metadata>(metadata),
                               Matrix(values).cells, as_span(values), to_vector(projection_errors));
             }),
             "metadata"_a, "values"_a, "projection_errors"_a)
        .def_property_readonly("metadata",
                               [](const Sketch& self) {
                                   const Sketch::Metadata& metadata = self.metadata();
                                   return std::tuple(metadata.metric, metadata.seed,
                                                     metadata.fingerprint, metadata.distortion);
                               })
        .def_property_readonly("values",
                               [](const py::object& owner) {
                                   const auto& self = owner.cast<const Sketch&>();
                                   return make_readonly_view(self.values(), owner)
                                       .reshape({self.count(), self.size()});
                               })
        .def_property_readonly(
            "projection_errors",
            [](const Sketch& self) { return to_array(self.projection_errors()); })
        .def_readonly_static("resolution", &Sketch::resolution)
        .def("check_compatible", &Sketch::check_compatible, "other"_a)
        .def(
            "pdist",
            [](const Sketch& self, Estimator estimator, const ExecutionOptions& execution_options,
               const std::optional<Array<>>& out_array) {
                return fill_array(get_or_create_array(out_array, pair_count(self.count())),
                                  execution_options, [&](auto out, const auto& execution) {
                                      self.pdist(out, estimator, execution);
                                  });
            },
            "estimator"_a, "execution_options"_a, "out"_a.noconvert().none())
        .def(
            "cdist",
            [](const Sketch& self, const Sketch& other, Estimator estimator,
               const ExecutionOptions& execution_options, const std::optional<Array<>>& out_array) {
                return fill_array(get_or_create_array(out_array, self.count() * other.count()),
                                  execution_options, [&](auto out, const auto& execution) {
                                      self.cdist(other, out, estimator, execution);
                                  });
            },
            "other"_a, "estimator"_a, "execution_options"_a, "out"_a.noconvert().none());
}

}  // namespace

void bind_sketches(py::module_& module) {
    py::native_enum<Estimator>(module, "Estimator", "enum.Enum")
        .value("geometric_mean", Estimator::geometric_mean)
        .value("median", Estimator::median)
        .finalize();
    py::class_<SketchBound>(module, "SketchBound")
        .def(py::init<Metric, Estimator, double, double, double>(), "metric"_a, "estimator"_a,
             "delta"_a, "pairs"_a, "distortion"_a)
        .def("compute_size", &SketchBound::compute_size, "eps"_a)
        .def("compute_eps", &SketchBound::compute_eps, "size"_a);
    py::class_<SketchOptions>(module, "SketchOptions")
        .def(py::init<Metric, Estimator, double, double, double, std::size_t, std::uint64_t>(),
             "metric"_a, "estimator"_a, "eps"_a, "delta"_a, "pairs"_a, "size"_a, "seed"_a);
    bind_sketch_class(module);
    module.def("cauchy_pair_density", py::vectorize(cauchy_pair_density), "u"_a, "v"_a);

    bind_row_sketch<double>(module);
    bind_row_sketch<float>(module);
    bind_list_sketch<Density, std::vector<double>>(module, "sketch_densities");
    bind_list_sketch<HistogramND, Grid>(module, "sketch_histograms");
    module.def(
        "sketch_sparse",
        [](const std::vector<Density>& rows, std::size_t cell_count, const SketchOptions& options,
           const ExecutionOptions& execution_options) {
            return call_without_gil(execution_options, [&](const Execution& execution) {
                return sketch_sparse(rows, cell_count, options, execution);
            });
        },
        "rows"_a, "cell_count"_a, "options"_a, "execution_options"_a);
}

}  // namespace l1density::bindings
