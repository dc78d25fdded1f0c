// Bindings of `Density` and `HistogramND`.
#include "bindings.hpp"
#include "l1density/density.hpp"
#include "l1density/detail/histogram_values.hpp"
#include "l1density/histogram_nd.hpp"

namespace l1density::bindings {
namespace {

/// Returns a property getter for a read-only view of the array that `get_member` selects.
template <class Getter>
auto make_array_getter(Getter get_member) {
    return [get_member](const py::object& owner) {
        return make_readonly_view(get_member(owner.cast<const Density&>()), owner);
    };
}

/// Wraps a constructor that takes two arrays, so that it runs without the GIL.
template <class... Options>
auto wrap_constructor(Density (*construct)(std::span<const double>, std::span<const double>,
                                           Options...)) {
    return [construct](const Array<>& first, const Array<>& second, Options... options) {
        return call_without_gil(1, [&](const Execution&) {
            return construct(as_span(first), as_span(second), options...);
        });
    };
}

/// Like `Density::from_histogram`, but infers `are_heights` if it has no value.
Density build_histogram(std::span<const double> counts, std::span<const double> edges,
                        std::optional<bool> are_heights) {
    return Density::from_histogram(
        counts, edges, are_heights ? *are_heights : detail::infer_are_heights(counts, {&edges, 1}));
}

void bind_density(py::module_& module) {
    py::native_enum<Query>(module, "Query", "enum.Enum")
        .value("pdf", Query::pdf)
        .value("logpdf", Query::logpdf)
        .value("cdf", Query::cdf)
        .value("sf", Query::sf)
        .value("ppf", Query::ppf)
        .finalize();

    py::class_<Density>(module, "Density")
        .def(py::init([](int degree, const Array<>& breaks, const Array<>& coefficients,
                         const Array<>& atom_values, const Array<>& atom_masses) {
                 return Density({degree, to_vector(breaks), to_vector(coefficients)},
                                {to_vector(atom_values), to_vector(atom_masses)});
             }),
             "degree"_a, "breaks"_a, "coefficients"_a, "atom_values"_a, "atom_masses"_a)
        .def_static("from_histogram", wrap_constructor(&build_histogram), "counts"_a, "edges"_a,
                    "are_heights"_a)
        .def_static("from_points", wrap_constructor(&Density::from_points), "x"_a, "y"_a)
        .def_static(
            "from_pmf",
            [](const Array<>& values, const Array<>& probabilities) {
                return call_without_gil(1, [&](const Execution& execution) {
                    return Density::from_pmf(as_span(values), as_span(probabilities), execution);
                });
            },
            "values"_a, "probabilities"_a)
        .def_static(
            "from_ppoly",
            [](int degree, const Array<>& breaks, const Array<>& coefficients) {
                return Density::from_ppoly({degree, to_vector(breaks), to_vector(coefficients)});
            },
            "degree"_a, "breaks"_a, "coefficients"_a)
        .def_static(
            "mixture",
            [](const std::vector<Density>& parts, const Array<>& weights, std::size_t workers) {
                return call_without_gil(workers, [&](const Execution& execution) {
                    return Density::mixture(parts, as_span(weights), execution);
                });
            },
            "parts"_a, "weights"_a, "workers"_a = 1)
        .def_property_readonly("degree", [](const Density& self) { return self.pieces().degree; })
        .def_property_readonly("breaks", make_array_getter([](const Density& self) -> auto& {
                                   return self.pieces().breaks;
                               }))
        .def_property_readonly("coefficients", make_array_getter([](const Density& self) -> auto& {
                                   return self.pieces().coefficients;
                               }))
        .def_property_readonly("atom_values", make_array_getter([](const Density& self) -> auto& {
                                   return self.atoms().values;
                               }))
        .def_property_readonly("atom_masses", make_array_getter([](const Density& self) -> auto& {
                                   return self.atoms().masses;
                               }))
        .def("pdf", &Density::pdf, "x"_a)
        .def("logpdf", &Density::logpdf, "x"_a)
        .def("cdf", &Density::cdf, "x"_a)
        .def("sf", &Density::sf, "x"_a)
        .def("ppf", &Density::ppf, "p"_a)
        .def(
            "evaluate",
            [](const Density& self, Query query, const Array<>& points, std::size_t workers) {
                Array<> out(std::vector(points.shape(), points.shape() + points.ndim()));
                call_without_gil(workers,
                                 [&, target = as_mutable_span(out)](const Execution& execution) {
                                     self.evaluate(query, as_span(points), target, execution);
                                 });
                return out;
            },
            "query"_a, "points"_a, "workers"_a)
        .def(
            "rvs",
            [](const Density& self, std::size_t size, std::uint64_t seed, std::size_t workers) {
                Array<> out = make_array(size);
                call_without_gil(workers,
                                 [&, target = as_mutable_span(out)](const Execution& execution) {
                                     self.rvs(target, seed, execution);
                                 });
                return out;
            },
            "size"_a, "seed"_a, "workers"_a)
        .def("__reduce__",
             [](const py::object& self) {
                 return py::make_tuple(
                     py::type::of(self),
                     py::make_tuple(self.attr("degree"), self.attr("breaks"),
                                    self.attr("coefficients"), self.attr("atom_values"),
                                    self.attr("atom_masses")));
             })
        .def("mean", &Density::mean)
        .def("var", &Density::var)
        .def("support", &Density::support);

    module.def(
        "collect_atom_values",
        [](const std::vector<Density>& densities) {
            std::vector<double> values;
            for (const Density& density : densities) {
                values.insert(values.end(), density.atoms().values.begin(),
                              density.atoms().values.end());
            }
            return to_array(values);
        },
        "densities"_a);
}

void bind_histogram_nd(py::module_& module) {
    py::class_<HistogramND>(module, "HistogramND")
        .def(py::init([](Grid edges, const Array<>& counts, std::optional<bool> are_heights) {
                 return call_without_gil(1, [&](const Execution&) {
                     if (!are_heights) {
                         const std::vector<std::span<const double>> axes(edges.begin(),
                                                                         edges.end());
                         are_heights = detail::infer_are_heights(as_span(counts), axes);
                     }
                     return HistogramND(std::move(edges), as_span(counts), *are_heights);
                 });
             }),
             "edges"_a, "counts"_a, "are_heights"_a)
        .def("__reduce__",
             [](const HistogramND& self) {
                 return py::make_tuple(
                     py::type::of<HistogramND>(),
                     py::make_tuple(self.edges(), to_array(self.heights()), true));
             })
        .def_property_readonly("masses",
                               [](const HistogramND& self) { return to_array(self.masses()); })
        .def_property_readonly("heights",
                               [](const HistogramND& self) { return to_array(self.heights()); });
}

}  // namespace

void bind_distributions(py::module_& module) {
    bind_density(module);
    bind_histogram_nd(module);
}

}  // namespace l1density::bindings
