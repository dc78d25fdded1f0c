// Bindings for the metrics, the distance matrices and the neighbor search.
#include <optional>
#include <string>

#include "bindings.hpp"
#include "l1density/approximate.hpp"
#include "l1density/distance.hpp"
#include "l1density/sparse.hpp"
#include "metrics/metric.hpp"
#include "metrics/symmetric_matrix.hpp"
#include "neighbors/neighbor_heaps.hpp"

namespace l1density::bindings {
namespace {

using SketchAndEstimator = std::pair<Sketch, Estimator>;

template <class Item>
std::size_t count_distributions(const std::vector<Item>& items) {
    return items.size();
}

template <class Real>
std::size_t count_distributions(const Array<Real>& rows) {
    return static_cast<std::size_t>(rows.shape(0));
}

// Each overload of `make_distributions` concatenates `a` and, unless it is null, `b`.

template <class Item>
Distributions make_distributions(std::vector<Item>& a, std::vector<Item>* b) {
    if (b != nullptr) {
        a.insert(a.end(), std::make_move_iterator(b->begin()), std::make_move_iterator(b->end()));
    }
    return Distributions(std::move(a));
}

/// The rows are validated by the query, after the GIL is released.
template <class Real>
Distributions make_distributions(Array<Real>& a, Array<Real>* b) {
    std::vector<RawRows<Real>> parts;
    parts.reserve(2);
    for (const Array<Real>* const array : {&a, b}) {
        if (array != nullptr) {
            parts.push_back({as_span(*array), static_cast<std::size_t>(array->shape(1))});
        }
    }
    return Distributions(std::move(parts));
}

/// Returns the flat arrays of indices and distances that `fill(indices, distances, execution)`
/// writes without the GIL.
template <class Fill>
auto make_neighbor_arrays(std::size_t size, const ExecutionOptions& execution_options,
                          const Fill& fill) {
    Array<std::int64_t> indices(static_cast<py::ssize_t>(size));
    const std::span index_span(indices.mutable_data(), size);
    Array<> distances = fill_array(size, execution_options, [&](auto out, const auto& execution) {
        fill(index_span, out, execution);
    });
    return std::pair(std::move(indices), std::move(distances));
}

template <class Input>
void bind_nearest(py::module_& module) {
    module.def(
        "nearest",
        [](Input input, std::size_t k, Metric metric, const Accuracy& accuracy,
           const ExecutionOptions& execution_options, std::size_t row_count) {
            const Distributions distributions = [&] {
                if constexpr (std::is_same_v<Input, SketchAndEstimator>) {
                    return Distributions(input.first, input.second);
                } else {
                    return make_distributions(input, static_cast<Input*>(nullptr));
                }
            }();
            // The search rejects an invalid k, so no memory is allocated for one.
            const std::size_t size = k < distributions.size() ? k * distributions.size() : 0;
            return make_neighbor_arrays(
                size, execution_options, [&](auto indices, auto distances, const auto& execution) {
                    if (row_count == 0) {
                        distributions.nearest(k, indices, distances, metric, accuracy, execution);
                    } else {
                        distributions.find_bipartite_neighbors(row_count, k, indices, distances,
                                                               metric, accuracy, execution);
                    }
                });
        },
        "distributions"_a.noconvert(), "k"_a, "metric"_a, "accuracy"_a, "execution_options"_a,
        "row_count"_a = 0);
}

template <class Input>
void bind_pairwise(py::module_& module) {
    module.def(
        "distances",
        [](Input& a, std::optional<Input>& b, Metric metric, const Accuracy& accuracy,
           const ExecutionOptions& execution_options, const std::optional<Array<>>& out) {
            const std::size_t row_count = count_distributions(a);
            const std::size_t size =
                b ? row_count * count_distributions(*b) : pair_count(row_count);
            const Distributions distributions = make_distributions(a, b ? &*b : nullptr);
            DistanceMethod method = DistanceMethod::exact;
            Array<> matrix = fill_array(
                get_or_create_array(out, size), execution_options,
                [&](auto values, const auto& execution) {
                    method = b ? distributions.cdist(row_count, values, metric, accuracy, execution)
                               : distributions.pdist(values, metric, accuracy, execution);
                });
            return std::pair(std::move(matrix), static_cast<int>(method));
        },
        "a"_a.noconvert(), "b"_a.noconvert().none(), "metric"_a, "accuracy"_a,
        "execution_options"_a, "out"_a.noconvert().none() = py::none());
    bind_nearest<Input>(module);
}

template <class Item>
void bind_list_equality(py::module_& module) {
    module.def(
        "are_lists_equal",
        [](const std::vector<Item>& a, const std::vector<Item>& b) {
            return detail::are_lists_equal<Item>(a, b);
        },
        "a"_a.noconvert(), "b"_a.noconvert());
}

void bind_metrics(py::module_& module) {
    using detail::MetricTraits;
    py::native_enum<Metric> metrics(module, "Metric", "enum.IntEnum");
    for (std::size_t index = 0; index < detail::metric_table.size(); ++index) {
        metrics.value(std::string(detail::metric_table[index].name).c_str(),
                      static_cast<Metric>(index));
    }
    metrics.finalize();
    py::class_<MetricTraits>(module, "MetricTraits")
        .def_readonly("name", &MetricTraits::name)
        .def_readonly("label", &MetricTraits::label)
        .def_readonly("scale", &MetricTraits::scale)
        .def_readonly("maximum", &MetricTraits::maximum)
        .def_readonly("supports_point_masses", &MetricTraits::supports_point_masses)
        .def_readonly("supports_sketching", &MetricTraits::supports_sketching)
        .def_property_readonly("is_euclidean", &MetricTraits::is_euclidean);
    module.def(
        "get_metric_traits", [](Metric metric) { return detail::get_metric_traits(metric); },
        "metric"_a);
}

/// These functions take the metric as an integer, since converting an enum doubles their time.
void bind_single_pairs(py::module_& module) {
    module.def(
        "distance",
        [](const Density& f, const Density& g, int metric_index, std::size_t workers) {
            const auto metric = static_cast<Metric>(metric_index);
            const auto count_pieces = [](const Density& density) {
                return density.pieces().size() + density.atoms().size();
            };
            // Releasing the GIL would take longer than the call.
            if (count_pieces(f) + count_pieces(g) < 256) {
                return distance(f, g, metric);
            }
            return call_without_gil(workers, [&](const Execution& execution) {
                return distance(f, g, metric, execution);
            });
        },
        "f"_a, "g"_a, "metric"_a, "workers"_a = 0);

    module.def(
        "row_distance",
        [](const Array<>& f, const Array<>& g, int metric_index) {
            double result = 0;
            call_without_gil(1, [&](const Execution& execution) {
                cdist(Rows(as_span(f), as_span(f).size(), execution),
                      Rows(as_span(g), as_span(g).size(), execution), {&result, 1},
                      static_cast<Metric>(metric_index), execution);
            });
            return result;
        },
        "f"_a, "g"_a, "metric"_a);
}

void bind_neighbor_heaps(py::module_& module) {
    using detail::NeighborHeaps;
    using IndexRange = std::pair<std::size_t, std::size_t>;
    py::class_<NeighborHeaps>(module, "NeighborHeaps")
        .def(py::init<std::size_t, std::size_t>(), "member_count"_a, "k"_a)
        .def(
            "merge_neighbors",
            [](NeighborHeaps& self, IndexRange rows, IndexRange columns,
               const Array<std::int64_t>& indices, const Array<>& distances) {
                self.merge_neighbors({{rows.first, rows.second}, {columns.first, columns.second}},
                                     as_span(indices), as_span(distances));
            },
            "rows"_a, "columns"_a, "indices"_a, "distances"_a)
        .def("to_sorted_arrays", [](NeighborHeaps& self) {
            return make_neighbor_arrays(self.output_size(), 1,
                                        [&](auto indices, auto distances, const auto& execution) {
                                            self.write_sorted(indices, distances, execution);
                                        });
        });
}

}  // namespace

void bind_distances(py::module_& module) {
    bind_metrics(module);
    bind_single_pairs(module);
    bind_neighbor_heaps(module);

    module.def(
        "sparse_rows",
        [](const Array<std::int64_t>& starts, const Array<std::int64_t>& cells,
           const Array<>& values, const ExecutionOptions& execution_options) {
            return call_without_gil(execution_options, [&](const Execution& execution) {
                return convert_sparse_rows(as_span(starts), as_span(cells), as_span(values),
                                           execution);
            });
        },
        "starts"_a, "cells"_a, "values"_a, "execution_options"_a);

    py::native_enum<DistanceMethod>(module, "DistanceMethod", "enum.IntEnum")
        .value("automatic", DistanceMethod::automatic)
        .value("exact", DistanceMethod::exact)
        .value("projection", DistanceMethod::projection)
        .value("sketch", DistanceMethod::sketch)
        .finalize();
    py::class_<Accuracy>(module, "Accuracy")
        .def(py::init<double, double, std::uint64_t, DistanceMethod>(), "eps"_a, "delta"_a,
             "seed"_a, "method"_a = DistanceMethod::automatic);

    bind_pairwise<Array<double>>(module);
    bind_pairwise<Array<float>>(module);
    bind_pairwise<std::vector<Density>>(module);
    bind_pairwise<std::vector<HistogramND>>(module);
    bind_nearest<SketchAndEstimator>(module);
    bind_list_equality<Density>(module);
    bind_list_equality<HistogramND>(module);
}

}  // namespace l1density::bindings
