#include "l1density/preprocess.hpp"

#include <memory>

#include "bindings.hpp"

namespace l1density::bindings {
namespace {

using OptionalArray = std::optional<Array<>>;

/// An array that takes over the memory of `values`, unless a copy is cheaper.
Array<> move_to_array(std::vector<double>&& values) {
    if (values.size() < 1024) {
        return to_array(values);
    }
    auto storage = std::make_unique<std::vector<double>>(std::move(values));
    const std::span<const double> data = *storage;
    const py::capsule owner(storage.get(),
                            [](void* vector) { delete static_cast<std::vector<double>*>(vector); });
    std::ignore = storage.release();
    return Array<>(static_cast<py::ssize_t>(data.size()), data.data(), owner);
}

template <class Target, class Source>
Array<Target> convert_to_array(const std::vector<Source>& values) {
    Array<Target> array(static_cast<py::ssize_t>(values.size()));
    std::ranges::transform(values, array.mutable_data(),
                           [](Source value) { return static_cast<Target>(value); });
    return array;
}

py::object move_to_optional_array(std::vector<double>&& values) {
    return values.empty() ? py::object(py::none()) : move_to_array(std::move(values));
}

py::tuple rounding_to_tuple(const Rounding& rounding) {
    return py::make_tuple(rounding.origin, rounding.step, rounding.tolerance, rounding.is_declared,
                          rounding.is_irregular());
}

SortedSample view_sorted_sample(const Array<>& values, const OptionalArray& counts,
                                bool is_weighted) {
    return {as_span(values), counts ? as_span(*counts) : std::span<const double>(), is_weighted};
}

ResolutionOptions make_resolution_options(std::optional<double> step, const OptionalArray& atoms,
                                          std::optional<double> copies) {
    return {step, atoms ? std::optional(to_vector(*atoms)) : std::nullopt, copies};
}

/// A view of `values`, which `owner` keeps alive, or None if there are none.
py::object view_or_none(const std::vector<double>& values, const py::object& owner) {
    return values.empty() ? py::object(py::none())
                          : Array<>(static_cast<py::ssize_t>(values.size()), values.data(), owner);
}

/// The declared step, atoms and copies, the bounds, `infer_lower_bound`, `has_width` and the index
/// of the rounding direction.
using OptionsTuple = std::tuple<std::optional<double>, OptionalArray, std::optional<double>, double,
                                double, bool, bool, std::uint8_t>;

PreprocessOptions tuple_to_options(const OptionsTuple& fields) {
    const auto& [step, atoms, copies, low, high, infer_lower_bound, has_width, direction] = fields;
    return {make_resolution_options(step, atoms, copies),
            {low, high},
            infer_lower_bound,
            has_width,
            {},
            {},
            static_cast<RoundingDirection>(direction)};
}

void bind_preprocessed_sample(py::module_& module) {
    const auto bounds_to_pair = [](Bounds bounds) { return std::pair(bounds.low, bounds.high); };
    py::class_<PreprocessedSample>(module, "PreprocessedSample")
        .def("get_scalars",
             [=](const PreprocessedSample& self) {
                 return py::make_tuple(rounding_to_tuple(self.rounding), self.copies,
                                       bounds_to_pair(self.bounds),
                                       bounds_to_pair(self.declared_bounds), self.continuous_mass);
             })
        .def("get_point_masses",
             [](const PreprocessedSample& self) {
                 return py::make_tuple(to_array(self.point_masses.values),
                                       to_array(self.point_masses.masses));
             })
        .def("get_continuous_part",
             [](const py::object& owner) {
                 const auto& self = owner.cast<const PreprocessedSample&>();
                 const BinnedSample& bins = self.continuous;
                 const py::object lows =
                     bins.size() > 0 ? view_or_none(bins.lows, owner) : make_array(0);
                 const bool is_binned =
                     bins.kind == BinnedSample::Kind::adaptive && bins.size() > 0;
                 return py::make_tuple(lows, is_binned ? view_or_none(bins.highs, owner) : lows,
                                       convert_to_array<py::ssize_t>(bins.counts),
                                       view_or_none(bins.weights, owner),
                                       view_or_none(self.intervals.lower, owner),
                                       view_or_none(self.intervals.upper, owner),
                                       convert_to_array<bool>(self.is_repeated));
             })
        .def("make_disjoint_bins", [](const PreprocessedSample& self) {
            const BinnedSample bins = make_disjoint_bins(self).bins;
            return py::make_tuple(to_array(bins.lows), to_array(bins.highs), to_array(bins.counts));
        });
    module.attr("max_sorted_size") = max_sorted_size;
    module.attr("negligible_weight") = negligible_weight;
    module.def(
        "preprocess_sorted",
        [](const Array<>& values, const OptionalArray& counts, bool is_weighted,
           const OptionsTuple& fields) {
            const SortedSample sample = view_sorted_sample(values, counts, is_weighted);
            const PreprocessOptions options = tuple_to_options(fields);
            return call_without_gil(1,
                                    [&](const Execution&) { return preprocess(sample, options); });
        },
        "values"_a, "counts"_a, "is_weighted"_a, "options"_a);
    module.def(
        "try_preprocess",
        [](const Array<>& lows, const Array<>& highs, const Array<>& counts,
           const std::optional<std::pair<Array<>, Array<>>>& weight_sums,
           const OptionsTuple& fields, bool allows_sorting) {
            BinnedSample bins{to_vector(lows), to_vector(highs), to_vector(counts)};
            if (weight_sums) {
                bins.weights = to_vector(weight_sums->first);
                bins.squared_weights = to_vector(weight_sums->second);
            }
            const PreprocessOptions options = tuple_to_options(fields);
            return call_without_gil(1, [&](const Execution&) {
                return try_preprocess(std::move(bins), options, allows_sorting);
            });
        },
        "lows"_a, "highs"_a, "counts"_a, "weight_sums"_a, "options"_a, "allows_sorting"_a);
}

void bind_resolution(py::module_& module) {
    module.def(
        "has_ties",
        [](const Array<>& values, const OptionalArray& counts, bool is_weighted) {
            return has_ties(view_sorted_sample(values, counts, is_weighted));
        },
        "values"_a, "counts"_a, "is_weighted"_a);
    module.def(
        "find_unique_values",
        [](const Array<>& values, const OptionalArray& counts) {
            BinnedSample bins =
                call_without_gil(1, [sample = view_sorted_sample(values, counts, false)](
                                        const Execution&) { return find_unique_values(sample); });
            return py::make_tuple(move_to_array(std::move(bins.lows)),
                                  convert_to_array<py::ssize_t>(bins.counts));
        },
        "values"_a, "counts"_a);
    module.def(
        "detect_resolution",
        [](const Array<>& values, const OptionalArray& counts, bool is_weighted,
           std::optional<double> step, const OptionalArray& atoms, std::optional<double> copies) {
            const SortedSample sample = view_sorted_sample(values, counts, is_weighted);
            const ResolutionOptions options = make_resolution_options(step, atoms, copies);
            Resolution result = call_without_gil(
                1, [&](const Execution&) { return detect_resolution(sample, options); });
            const bool is_truncation_possible = may_be_truncated(result);
            return py::make_tuple(move_to_array(std::move(result.values.lows)),
                                  convert_to_array<py::ssize_t>(result.values.counts),
                                  move_to_optional_array(std::move(result.values.weights)),
                                  move_to_array(std::move(result.nearest.lower)),
                                  move_to_array(std::move(result.nearest.upper)),
                                  move_to_array(std::move(result.widest.lower)),
                                  move_to_array(std::move(result.widest.upper)),
                                  convert_to_array<bool>(result.is_point_mass),
                                  rounding_to_tuple(result.rounding), result.copies,
                                  is_truncation_possible);
        },
        "values"_a, "counts"_a, "is_weighted"_a, "step"_a, "atoms"_a, "copies"_a);
}

}  // namespace

void bind_preprocessing(py::module_& module) {
    bind_resolution(module);
    bind_preprocessed_sample(module);
}

}  // namespace l1density::bindings
