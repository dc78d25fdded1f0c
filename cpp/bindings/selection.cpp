// Bindings of the candidates, the selection rules, `Family` and `Tournament`.
#include "l1density/selection.hpp"

#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <variant>

#include "batches.hpp"
#include "bindings.hpp"
#include "l1density/certificate.hpp"
#include "l1density/family.hpp"
#include "l1density/sparse.hpp"
#include "l1density/tournament.hpp"

namespace l1density::bindings {
namespace {

// Each handle pairs a core object with the Python objects whose memory it references.

struct CandidatesHandle {
    Candidates candidates;
    py::object referents;
};

struct ContestHandle {
    std::shared_ptr<Contest> contest;
    py::object referents;
};

struct FamilyHandle {
    Family family;
    py::object referents;
};

struct SampleHandle {
    ResolvedSample sample;
    py::object referents;
};

/// The samples of a batch that need the `Family` of one grid.
struct DeferredSamples {
    std::vector<ResolvedSample> samples;
    std::vector<py::ssize_t> indices;  ///< In the batch.
    py::object referents;
};

struct Outcome {
    Choice choice;
    Certificate certificate;
};

/// A contest that delegates to the methods of a Python object, on the calling thread.
class PythonContest final : public Contest {
public:
    explicit PythonContest(py::handle evaluator)
        : evaluator_(evaluator), size_(py::len(evaluator)) {}

    [[nodiscard]] std::size_t size() const override { return size_; }

    [[nodiscard]] std::vector<double> distances(const Execution& /*execution*/) const override {
        return call_method<std::vector<double>>("distances");
    }

    [[nodiscard]] ScheffeTest test(std::size_t first, std::size_t second,
                                   const Execution& /*execution*/) const override {
        return std::make_from_tuple<ScheffeTest>(
            call_method<std::tuple<double, double, double, double>>("test", first, second));
    }

    void integrals(std::size_t first, std::size_t second, std::span<double> out,
                   const Execution& /*execution*/) const override {
        const auto values = call_method<std::vector<double>>("integrals", first, second);
        std::copy_n(values.begin(), std::min(values.size(), out.size()), out.begin());
    }

    [[nodiscard]] double observations() const override {
        return call_method<double>("observations");
    }
    [[nodiscard]] double slack(double delta) const override {
        return call_method<double>("slack", delta);
    }

    [[nodiscard]] double misfit(std::size_t candidate, double delta) const override {
        return call_method<double>("misfit", candidate, delta);
    }

    /// The evaluator owns the alternative evaluators that it returns.
    [[nodiscard]] std::vector<std::shared_ptr<Contest>> make_alternatives() const override {
        const py::gil_scoped_acquire acquire;
        std::vector<std::shared_ptr<Contest>> alternatives;
        for (const py::handle evaluator : evaluator_.attr("alternatives")) {
            alternatives.push_back(std::make_shared<PythonContest>(evaluator));
        }
        return alternatives;
    }

private:
    template <class Result, class... Arguments>
    Result call_method(const char* method_name, Arguments... arguments) const {
        const py::gil_scoped_acquire acquire;
        return evaluator_.attr(method_name)(arguments...).template cast<Result>();
    }

    py::handle evaluator_;  // Owned by the `ContestHandle`.
    std::size_t size_;
};

template <class Real>
CandidatesHandle make_row_candidates(const Array<Real>& rows, std::size_t workers) {
    const Matrix matrix(rows);
    return {call_without_gil(
                workers,
                [&](const Execution& execution) { return Candidates(matrix.as_rows(execution)); }),
            rows};
}

Outcome select_and_certify(const ContestHandle& handle, std::variant<const LossWeight*, Rule> rule,
                           double delta, const ExecutionOptions& execution_options) {
    return call_without_gil(
        execution_options, [&, &contest = *handle.contest](const Execution& execution) {
            Choice choice = std::holds_alternative<Rule>(rule)
                                ? select(contest, std::get<Rule>(rule), execution)
                                : std::get<const LossWeight*>(rule)->select(contest, execution);
            // Black-box models have no error bound on rounded samples.
            const bool is_black_box = dynamic_cast<const PythonContest*>(&contest) != nullptr;
            Certificate certificate =
                (is_black_box ? certify_lower_bounds : certify)(contest, choice, delta, execution);
            return Outcome{std::move(choice), std::move(certificate)};
        });
}

/// In Python, a grid is a tuple of the origin, the step and the index of the direction.
using GridTuple = std::tuple<double, double, std::uint8_t>;

RoundingGrid to_grid(const GridTuple& grid) {
    const auto [origin, step, direction] = grid;
    return {origin, step, false, static_cast<RoundingDirection>(direction)};
}

GridTuple get_grid_tuple(const ResolvedSample& sample) {
    const RoundingGrid grid = sample.grid.step > 0 ? sample.grid : RoundingGrid{};
    return {grid.origin, grid.step, static_cast<std::uint8_t>(grid.direction)};
}

/// Returns arrays of indices, slacks, fits and copies.
py::tuple to_summary_arrays(const std::vector<ResolvedSummary>& summaries) {
    const auto size = std::ssize(summaries);
    Array<py::ssize_t> indices(size);
    Array<> slacks(size);
    Array<bool> fits(size);
    Array<> copies(size);
    for (std::size_t index = 0; index < summaries.size(); ++index) {
        indices.mutable_data()[index] = static_cast<py::ssize_t>(summaries[index].index);
        slacks.mutable_data()[index] = summaries[index].slack;
        fits.mutable_data()[index] = summaries[index].fits;
        copies.mutable_data()[index] = summaries[index].copies;
    }
    return py::make_tuple(indices, slacks, fits, copies);
}

/// Returns the summary arrays, and by their grids the samples whose elements are still to be set.
std::pair<py::tuple, std::map<GridTuple, DeferredSamples>> select_many(
    const FamilyHandle& self, const Array<>& values, const std::optional<Array<>>& counts,
    const Array<std::int64_t>& ends, bool is_weighted, const RecordingOptions& options,
    double delta, const ExecutionOptions& execution_options) {
    std::vector<SortedSample> samples = split_samples(values, counts, ends);
    for (SortedSample& sample : samples) {
        sample.is_weighted = is_weighted;
    }
    auto results = call_without_gil(execution_options, [&](const Execution& execution) {
        return self.family.resolve_and_select_many(samples, options, delta, execution);
    });
    std::vector<ResolvedSummary> summaries(results.size());
    std::map<GridTuple, DeferredSamples> deferred;
    for (std::size_t index = 0; index < results.size(); ++index) {
        if (auto* sample = std::get_if<ResolvedSample>(&results[index])) {
            DeferredSamples& group = deferred[get_grid_tuple(*sample)];
            group.samples.push_back(std::move(*sample));
            group.indices.push_back(static_cast<py::ssize_t>(index));
        } else {
            summaries[index] = std::get<ResolvedSummary>(results[index]);
        }
    }
    for (auto& [grid, group] : deferred) {
        group.referents = py::make_tuple(values, counts);
    }
    return {to_summary_arrays(summaries), std::move(deferred)};
}

py::tuple select_deferred(const FamilyHandle& self, const DeferredSamples& deferred, double delta,
                          const ExecutionOptions& execution_options) {
    return to_summary_arrays(call_without_gil(execution_options, [&](const Execution& execution) {
        return self.family.select_resolved(deferred.samples, delta, execution);
    }));
}

std::optional<RoundingDirection> to_direction(std::optional<std::uint8_t> index) {
    return index ? std::optional(static_cast<RoundingDirection>(*index)) : std::nullopt;
}

SortedSample to_sample(const Array<>& values, const std::optional<Array<>>& counts,
                       bool is_weighted) {
    return {as_span(values), counts ? as_span(*counts) : std::span<const double>(), is_weighted};
}

const ResolvedSample& check_rounded(const SampleHandle& handle) {
    if (!handle.sample.rounded_values) {
        throw py::value_error("the sample is not rounded");
    }
    return handle.sample;
}

void bind_resolved_sample(py::module_& module) {
    py::class_<RecordingOptions>(module, "RecordingOptions")
        .def(py::init([](std::optional<double> step, std::optional<std::uint8_t> direction,
                         std::optional<double> copies) {
                 return RecordingOptions{step, to_direction(direction), copies};
             }),
             "step"_a, "direction"_a, "copies"_a);

    py::class_<SampleHandle>(module, "ResolvedSample")
        .def(py::init([](const Array<>& values, const std::optional<Array<>>& counts,
                         bool is_weighted, const RecordingOptions& options,
                         const std::vector<Density>& densities, const GridTuple& default_grid) {
                 // The other candidates are black boxes, which are neither discrete nor binned.
                 CandidateSupport support = CandidateSupport::from_densities(densities);
                 support.bin_edges.clear();
                 support.is_discrete = false;
                 return SampleHandle{resolve_sample(to_sample(values, counts, is_weighted), options,
                                                    support, to_grid(default_grid)),
                                     py::make_tuple(values, counts)};
             }),
             "values"_a, "counts"_a, "is_weighted"_a, "options"_a, "densities"_a, "default_grid"_a)
        .def("describe",
             [](const SampleHandle& self) {
                 const ResolvedSample& sample = self.sample;
                 return std::tuple(get_grid_tuple(sample), sample.step, sample.copies,
                                   sample.is_irregular());
             })
        .def("may_be_truncated",
             [](const SampleHandle& self) { return check_rounded(self).may_be_truncated(); })
        .def("compute_off_grid_fraction",
             [](const SampleHandle& self) {
                 return check_rounded(self).compute_off_grid_fraction();
             })
        .def(
            "compute_enclosures",
            [](const SampleHandle& self, std::optional<std::uint8_t> direction) {
                const ResolvedSample& sample = check_rounded(self);
                const Intervals enclosures = sample.compute_enclosures(to_direction(direction));
                return py::make_tuple(to_array(enclosures.lower), to_array(enclosures.upper),
                                      to_array(sample.rounded_values->counts));
            },
            "direction"_a);
}

void bind_contests(py::module_& module) {
    py::class_<ContestHandle>(module, "Contest")
        .def(py::init([](const py::object& evaluator) {
                 return ContestHandle{std::make_shared<PythonContest>(evaluator), evaluator};
             }),
             "evaluator"_a)
        .def(
            "test",
            [](const ContestHandle& self, std::size_t first, std::size_t second) {
                if (std::max(first, second) >= self.contest->size()) {
                    throw py::index_error("first and second must be candidate indices");
                }
                const ScheffeTest test = self.contest->test(first, second, {});
                return std::tuple(test.first, test.second, test.sample);
            },
            "first"_a, "second"_a);

    py::class_<CandidatesHandle>(module, "Candidates")
        .def(py::init([](std::vector<Density> densities, double tolerance) {
                 return CandidatesHandle{Candidates(std::move(densities), {}, tolerance),
                                         py::none()};
             }),
             "densities"_a, "tolerance"_a = 0.0)
        .def(
            "with_grid",
            [](const CandidatesHandle& self, const GridTuple& grid) {
                return CandidatesHandle{self.candidates.with_grid(to_grid(grid)), self.referents};
            },
            "grid"_a)
        .def(
            "resolve_sample",
            [](const CandidatesHandle& self, const Array<>& values,
               const std::optional<Array<>>& counts, bool is_weighted,
               const RecordingOptions& options) {
                const SortedSample sample = to_sample(values, counts, is_weighted);
                auto resolved = call_without_gil(1, [&](const Execution&) {
                    return self.candidates.resolve_sample(sample, options);
                });
                return SampleHandle{std::move(resolved), py::make_tuple(values, counts)};
            },
            "values"_a, "counts"_a, "is_weighted"_a, "options"_a)
        .def(
            "make_contest",
            [](const CandidatesHandle& self, const SampleHandle& handle) {
                auto contest = call_without_gil(1, [&](const Execution&) {
                    return self.candidates.make_contest(handle.sample);
                });
                return ContestHandle{std::move(contest),
                                     py::make_tuple(self.referents, handle.referents)};
            },
            "sample"_a)
        .def_static(
            "from_sparse",
            [](std::vector<Density> rows) {
                return CandidatesHandle{Candidates(std::move(rows), sparse_rounding), py::none()};
            },
            "rows"_a)
        .def_static(
            "from_histograms",
            [](std::vector<HistogramND> histograms) {
                return CandidatesHandle{Candidates::from_histograms(std::move(histograms)),
                                        py::none()};
            },
            "histograms"_a)
        .def_static("from_rows", &make_row_candidates<double>, "rows"_a.noconvert(), "workers"_a)
        .def_static("from_rows", &make_row_candidates<float>, "rows"_a.noconvert(), "workers"_a)
        .def(
            "contest",
            [](const CandidatesHandle& self, const Array<>& values,
               const std::optional<Array<>>& counts) {
                const SortedSample sample = to_sample(values, counts, false);
                auto contest = call_without_gil(
                    1, [&](const Execution&) { return self.candidates.contest(sample); });
                return ContestHandle{std::move(contest), py::make_tuple(self.referents, values)};
            },
            "values"_a, "counts"_a = py::none());

    module.def("compute_sampling_slack", &compute_sampling_slack, "candidate_count"_a,
               "sample_size"_a, "delta"_a);
    module.def("compute_cdf_slack", &compute_cdf_slack, "sample_size"_a, "delta"_a);
}

void bind_rules(py::module_& module) {
    py::native_enum<Rule>(module, "Rule", "enum.Enum")
        .value("auto", Rule::lazy_minimum_distance)
        .value("modified_minimum_distance", Rule::modified_minimum_distance)
        .value("loss_weight", Rule::loss_weight)
        .value("minimum_distance", Rule::minimum_distance)
        .value("scheffe_tournament", Rule::scheffe_tournament)
        .finalize();

    module.attr("max_yatracos_candidates") = max_yatracos_candidates;

    py::class_<LossWeight>(module, "LossWeight")
        .def(py::init([](const Array<>& distances, const ExecutionOptions& execution_options) {
                 return call_without_gil(execution_options, [&](const Execution& execution) {
                     return LossWeight(to_vector(distances), execution);
                 });
             }),
             "distances"_a, "execution_options"_a)
        .def_property_readonly("distances", [](const py::object& owner) {
            return make_readonly_view(owner.cast<const LossWeight&>().distances(), owner);
        });

    py::class_<Outcome>(module, "Outcome")
        .def_property_readonly("index", [](const Outcome& self) { return self.choice.index; })
        .def_property_readonly("tests", [](const Outcome& self) { return self.choice.tests; })
        .def_property_readonly(
            "discrepancies",
            [](const Outcome& self) { return to_array(self.choice.discrepancies); })
        .def_property_readonly("slack", [](const Outcome& self) { return self.certificate.slack; })
        .def_property_readonly(
            "lower_bounds",
            [](const Outcome& self) { return to_array(self.certificate.lower_bounds); })
        .def_property_readonly("rounding_excess",
                               [](const Outcome& self) { return self.certificate.rounding_excess; })
        .def_property_readonly("tied", [](const Outcome& self) { return self.certificate.tied; })
        .def_property_readonly("fits", [](const Outcome& self) { return self.certificate.fits; });

    module.def("select", &select_and_certify, "contest"_a, "rule"_a.none(false), "delta"_a,
               "execution_options"_a);
    module.def(
        "select_loss_weight",
        [](const std::vector<ContestHandle>& handles, const ExecutionOptions& execution_options) {
            std::vector<std::shared_ptr<Contest>> folds(handles.size());
            std::ranges::transform(handles, folds.begin(), &ContestHandle::contest);
            const Choice choice =
                call_without_gil(execution_options, [&](const Execution& execution) {
                    return select_loss_weight(
                        *(folds.size() == 1 ? folds.front() : make_averaged_contest(folds)),
                        execution);
                });
            return std::pair(choice.index, choice.tests);
        },
        "folds"_a, "execution_options"_a);
}

void bind_family(py::module_& module) {
    py::class_<DeferredSamples>(module, "DeferredSamples")
        .def_property_readonly("indices", [](const DeferredSamples& self) {
            return Array<py::ssize_t>(std::ssize(self.indices), self.indices.data());
        });

    py::class_<FamilyHandle>(module, "Family")
        .def(py::init([](const CandidatesHandle& handle, const std::optional<Array<>>& distances,
                         const ExecutionOptions& execution_options) {
                 auto family = call_without_gil(execution_options, [&](const Execution& execution) {
                     return distances ? Family(handle.candidates, to_vector(*distances), execution)
                                      : Family(handle.candidates, execution);
                 });
                 return FamilyHandle{std::move(family), handle.referents};
             }),
             "candidates"_a, "distances"_a, "execution_options"_a)
        .def_property_readonly("candidates",
                               [](const FamilyHandle& self) {
                                   return CandidatesHandle{self.family.candidates(),
                                                           self.referents};
                               })
        .def_property_readonly("rule", [](const FamilyHandle& self) { return &self.family.rule(); })
        .def("select_many", &select_many, "values"_a, "counts"_a, "ends"_a, "is_weighted"_a,
             "options"_a, "delta"_a, "execution_options"_a)
        .def("select_deferred", &select_deferred, "deferred"_a, "delta"_a, "execution_options"_a);
}

void bind_tournament(py::module_& module) {
    py::class_<Tournament::Run>(module, "Run")
        .def("heaviest", &Tournament::Run::heaviest)
        .def("eliminate", &Tournament::Run::eliminate, "vertex"_a)
        .def("survivors", &Tournament::Run::survivors);

    py::class_<Tournament>(module, "Tournament")
        .def(py::init([](const Array<>& weights, std::size_t workers) {
                 const bool is_square = weights.ndim() == 2;
                 const auto vertex_count = static_cast<std::size_t>(weights.shape(0));
                 return call_without_gil(workers, [&](const Execution& execution) {
                     return is_square
                                ? Tournament::from_square(as_span(weights), vertex_count, execution)
                                : Tournament(as_span(weights), execution);
                 });
             }),
             "weights"_a, "workers"_a)
        .def("with_table", &Tournament::with_table, py::call_guard<py::gil_scoped_release>())
        .def_static("check_size", &Tournament::check_size, "vertices"_a)
        .def("ranks",
             [](const Tournament& self) {
                 return fill_array(self.size() * (self.size() - 1) / 2, 1,
                                   [&](auto out, const auto&) { self.ranks(out); });
             })
        .def_readonly_static("max_vertices", &Tournament::max_vertices)
        .def("start", &Tournament::start)
        .def_property_readonly("size", &Tournament::size)
        .def_property_readonly("bytes", &Tournament::bytes);
}

}  // namespace

void bind_selection(py::module_& module) {
    bind_tournament(module);
    bind_resolved_sample(module);
    bind_contests(module);
    bind_rules(module);
    bind_family(module);
}

}  // namespace l1density::bindings
