#include "l1density/approximate.hpp"

#include <utility>

#include "pairwise/distribution_collection.hpp"
#include "pairwise/planner.hpp"

namespace l1density {

using namespace detail;

Distributions::Distributions(std::vector<Density> densities)
    : collection_(make_collection(std::move(densities))) {}
Distributions::Distributions(std::vector<HistogramND> histograms)
    : collection_(make_collection(std::move(histograms))) {}
Distributions::Distributions(std::vector<Rows<double>> parts)
    : collection_(make_collection(std::move(parts))) {}
Distributions::Distributions(std::vector<Rows<float>> parts)
    : collection_(make_collection(std::move(parts))) {}
Distributions::Distributions(std::vector<RawRows<double>> parts)
    : collection_(make_collection(std::move(parts))) {}
Distributions::Distributions(std::vector<RawRows<float>> parts)
    : collection_(make_collection(std::move(parts))) {}
Distributions::Distributions(Sketch sketch, Estimator estimator)
    : collection_(make_collection(std::move(sketch), estimator)) {}
Distributions::Distributions(const DeviceRows& rows) : collection_(make_collection(rows)) {}

std::size_t Distributions::size() const { return collection_->size(); }

DistanceMethod Distributions::pdist(std::span<double> out, Metric metric, const Accuracy& accuracy,
                                    const Execution& execution) const {
    return compute_distances(*collection_, {{0, size()}, {0, size()}},
                             DistanceMatrix::make_condensed(out, size(), metric), accuracy,
                             execution);
}

DistanceMethod Distributions::cdist(std::size_t row_count, std::span<double> out, Metric metric,
                                    const Accuracy& accuracy, const Execution& execution) const {
    check_row_count(row_count, size());
    return compute_distances(
        *collection_, {{0, row_count}, {row_count, size()}},
        DistanceMatrix::make_rectangular(out, row_count, size() - row_count, metric), accuracy,
        execution);
}

void gpu::pdist(const Distributions& distributions, const OutputSpan& out, Metric metric,
                const Execution& execution) {
    cuda::fill_matrix(make_operand(distributions, metric, execution), nullptr, out, metric,
                      execution);
}

void gpu::cdist(const Distributions& a, const Distributions& b, const OutputSpan& out,
                Metric metric, const Execution& execution) {
    a.get_collection().check_comparable(b.get_collection());
    const cuda::OperandPointer rows = make_operand(a, metric, execution);
    cuda::fill_matrix(rows, make_operand(b, metric, execution), out, metric, execution);
}

}  // namespace l1density
