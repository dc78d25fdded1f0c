#include "bindings.hpp"
#include "l1density/confine.hpp"
#include "l1density/estimate.hpp"
#include "l1density/histogram.hpp"
#include "l1density/kde.hpp"

namespace l1density::bindings {

namespace {

using UserCandidateTuple = std::tuple<std::string, Density, Density>;

void bind_automatic_estimator(py::module_& module) {
    py::class_<CandidateResult>(module, "CandidateResult")
        .def_readonly("name", &CandidateResult::name)
        .def_readonly("weight", &CandidateResult::weight)
        .def_readonly("passed", &CandidateResult::passed);
    py::class_<Estimate>(module, "Estimate")
        .def_readonly("density", &Estimate::density)
        .def_readonly("candidates", &Estimate::candidates)
        .def_readonly("cluster_count", &Estimate::cluster_count)
        .def_readonly("held_out_count", &Estimate::held_out_count)
        .def_readonly("excess", &Estimate::excess);
    module.def(
        "screen_candidates",
        [](const Array<>& discrepancies, double held_out_count) {
            return screen_candidates(as_span(discrepancies), held_out_count);
        },
        "discrepancies"_a, "held_out_count"_a);
    module.attr("min_tail_count") = min_tail_count;
    module.def("has_unresolved_clusters", &has_unresolved_clusters, "sample"_a);
    module.def("add_point_masses", &add_point_masses, "sample"_a, "continuous"_a);
    module.def(
        "estimate",
        [](const PreprocessedSample& sample, const std::vector<UserCandidateTuple>& user_candidates,
           std::uint64_t seed, double delta, std::size_t workers) {
            EstimateOptions options{{}, {}, seed, delta};
            for (const auto& [name, training_fit, full_fit] : user_candidates) {
                options.user_candidates.push_back({name, training_fit, full_fit});
            }
            return call_without_gil(workers, [&](const Execution& execution) {
                return estimate_continuous_part(sample, options, execution);
            });
        },
        "sample"_a, "user_candidates"_a, "seed"_a, "delta"_a, "workers"_a);
}

}  // namespace

void bind_estimation(py::module_& module) {
    py::native_enum<Kernel>(module, "Kernel", "enum.Enum")
        .value("uniform", Kernel::uniform)
        .value("triangular", Kernel::triangular)
        .value("epanechnikov", Kernel::epanechnikov)
        .value("gaussian", Kernel::gaussian)
        .finalize();

    module.def(
        "compute_kernel_estimates",
        [](const Array<>& sample, const Array<>& counts,
           const std::vector<std::pair<double, double>>& settings, Kernel kernel,
           std::size_t workers) {
            std::vector<Smoothing> smoothings;
            smoothings.reserve(settings.size());
            for (const auto& [bandwidth, tol] : settings) {
                smoothings.push_back({bandwidth, tol});
            }
            return call_without_gil(workers, [&](const Execution& execution) {
                return kernel_estimates(as_span(sample), as_span(counts), smoothings, kernel,
                                        execution);
            });
        },
        "sample"_a, "counts"_a, "bandwidth_tolerance_pairs"_a, "kernel"_a, "workers"_a);
    module.def(
        "fit_regular_histograms",
        [](const Array<>& sample, const Array<>& counts, double origin, const Array<>& widths,
           std::size_t workers) {
            return call_without_gil(workers, [&](const Execution& execution) {
                return fit_regular_histograms(as_span(sample), as_span(counts), origin,
                                              as_span(widths), execution);
            });
        },
        "sample"_a, "counts"_a, "origin"_a, "widths"_a, "workers"_a);
    module.def(
        "reflect_density",
        [](const Density& density, double low, double high) {
            return reflect_density(density, {low, high});
        },
        "density"_a, "low"_a, "high"_a);
    module.def("compute_merge_width", &compute_merge_width, "kernel"_a, "tol"_a);
    module.def(
        "estimate_cluster_size",
        [](const Array<>& sample, const Array<>& counts) {
            return estimate_cluster_size(as_span(sample), as_span(counts));
        },
        "sample"_a, "counts"_a);
    bind_automatic_estimator(module);
}

}  // namespace l1density::bindings
