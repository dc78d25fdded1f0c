#include <optional>

#include "bindings.hpp"
#include "l1density/reduction.hpp"
#include "l1density/tally.hpp"

namespace l1density::bindings {
namespace {

template <class... Numbers>
Column view_typed_column(const py::array& array) {
    std::optional<Column> column;
    const auto try_type = [&]<class Number>(const Number*) {
        if (array.ndim() == 1 && py::isinstance<py::array_t<Number>>(array)) {
            column.emplace(static_cast<const Number*>(array.data()),
                           static_cast<std::size_t>(array.size()), array.strides(0));
        }
    };
    (try_type(static_cast<const Numbers*>(nullptr)), ...);
    if (!column) {
        throw py::type_error("a column must be one-dimensional, and of a native type");
    }
    return *column;
}

Column view_column(const py::array& array) {
    return view_typed_column<double, float, std::int64_t, std::int32_t, std::int16_t, std::int8_t,
                             std::uint64_t, std::uint32_t, std::uint16_t, std::uint8_t, bool>(
        array);
}

py::tuple bins_to_arrays(const BinnedSample& bins) {
    return py::make_tuple(to_array(bins.lows), to_array(bins.highs), to_array(bins.counts));
}

template <class Record>
py::bytes to_bytes(const std::vector<Record>& records) {
    return {reinterpret_cast<const char*>(records.data()), records.size() * sizeof(Record)};
}

template <class Record>
std::vector<Record> from_bytes(std::string_view bytes) {
    std::vector<Record> records(bytes.size() / sizeof(Record));
    std::copy_n(bytes.begin(), records.size() * sizeof(Record),
                reinterpret_cast<char*>(records.data()));
    return records;
}

/// Binnings and bins are serialized as tuples and bytes, for transfer between processes.
void bind_partitions(py::module_& module) {
    using BinningTuple = std::tuple<double, double, py::bytes, std::size_t, std::size_t>;
    module.def(
        "summarize_column",
        [](const py::array& array) {
            const Column column = view_column(array);
            const ColumnSummary result = call_without_gil(
                1, [&](const Execution& execution) { return summarize_column(column, execution); });
            return std::tuple(result.size, result.minimum, result.median, result.maximum);
        },
        "column"_a);
    module.def(
        "count_bins",
        [](const py::array& array, const BinningTuple& fields) {
            const auto& [centre, scale, divisions, first, size] = fields;
            const Binning binning{centre, scale, from_bytes<Binning::Division>(divisions), first,
                                  size};
            const Column column = view_column(array);
            return to_bytes(call_without_gil(1, [&](const Execution& execution) {
                return count_bins(column, binning, execution);
            }));
        },
        "column"_a, "binning"_a);
    module.def(
        "merge_bins",
        [](const py::bytes& first, const py::bytes& second) {
            std::vector bins = from_bytes<Bin>(first);
            const std::vector other_bins = from_bytes<Bin>(second);
            for (std::size_t k = 0; k < bins.size(); ++k) {
                bins[k].merge(other_bins.at(k));
            }
            return to_bytes(bins);
        },
        "first"_a, "second"_a);
    module.def(
        "reduce_parts",
        [](std::size_t size, double minimum, double median, double maximum,
           const py::function& count) {
            return bins_to_arrays(
                reduce({size, minimum, median, maximum}, [&](const Binning& binning) {
                    const BinningTuple fields{binning.centre, binning.scale,
                                              to_bytes(binning.divisions), binning.first,
                                              binning.size};
                    return from_bytes<Bin>(count(fields).cast<py::bytes>());
                }));
        },
        "size"_a, "minimum"_a, "median"_a, "maximum"_a, "count"_a);
}

}  // namespace

void bind_samples(py::module_& module) {
    module.def(
        "split_counts",
        [](const Array<>& counts, std::uint64_t seed) {
            return to_array(split({{}, {}, to_vector(counts)}, seed));
        },
        "counts"_a, "seed"_a);
    bind_partitions(module);
    module.def(
        "reduce",
        [](const py::array& array, std::size_t workers) {
            const Column column = view_column(array);
            return bins_to_arrays(call_without_gil(
                workers, [&](const Execution& execution) { return reduce(column, execution); }));
        },
        "column"_a, "workers"_a);
    module.def(
        "count_by_bin",
        [](const py::array& array, const Array<>& cuts, std::size_t workers) {
            const Column column = view_column(array);
            return to_array(call_without_gil(workers, [&](const Execution& execution) {
                return count_by_bin(column, as_span(cuts), execution);
            }));
        },
        "column"_a, "cuts"_a, "workers"_a);
    module.def(
        "sum_weights_by_bin",
        [](const py::array& array, const Array<>& weights, const Array<>& cuts,
           std::size_t workers) {
            const Column column = view_column(array);
            const WeightSums result = call_without_gil(workers, [&](const Execution& execution) {
                return sum_weights_by_bin(column, as_span(weights), as_span(cuts), execution);
            });
            return py::make_tuple(to_array(result.sums), to_array(result.squares));
        },
        "column"_a, "weights"_a, "cuts"_a, "workers"_a);
    module.def(
        "compute_cell_means",
        [](const py::array& array, double origin, double width, double centre,
           const Array<>& values, const Array<>& counts, std::size_t workers) {
            const Column column = view_column(array);
            const Atoms excluded{to_vector(values), to_vector(counts)};
            const CellMeans result = call_without_gil(workers, [&](const Execution& execution) {
                return compute_cell_means(column, origin, width, centre, excluded, execution);
            });
            return py::make_tuple(to_array(result.means), to_array(result.counts),
                                  to_array(result.remote_values));
        },
        "column"_a, "origin"_a, "width"_a, "centre"_a, "values"_a, "counts"_a, "workers"_a);
}

}  // namespace l1density::bindings
