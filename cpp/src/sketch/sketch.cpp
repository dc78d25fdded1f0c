// The `Sketch` class: construction, compatibility and distance queries.
#include "l1density/sketch.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "sketch/sketch_builder.hpp"
#include "sketch/sketch_distance.hpp"
#include "support/validation.hpp"

namespace l1density {

using namespace detail;

namespace {

/// Returns the first `size` coordinates of each row: as a view if those are all the coordinates,
/// and otherwise copied to `storage`.
const double* truncate_coordinates(const Sketch& sketch, std::size_t size,
                                   std::vector<double>& storage) {
    if (sketch.size() == size) {
        return sketch.values().data();
    }
    for (std::size_t row = 0; row < sketch.count(); ++row) {
        const auto values = sketch.values().subspan(row * sketch.size(), size);
        storage.insert(storage.end(), values.begin(), values.end());
    }
    return storage.data();
}

}  // namespace

void detail::check_sketch_shape(std::size_t count, std::size_t size) {
    if (count == 0) {
        throw_invalid_argument("a sketch needs at least one distribution, but got none");
    }
    if (size < Sketch::min_size || size > Sketch::max_size) {
        throw_invalid_argument("a sketch has ", Sketch::min_size, " to ", Sketch::max_size,
                               " coordinates, but this one needs ",
                               size > Sketch::max_size ? "more" : format_value(size),
                               ": choose another eps or size");
    }
    if (count > Sketch::max_values / size) {
        throw_invalid_argument("a sketch holds at most ", Sketch::max_values,
                               " values, but this one needs ", count, " rows of ", size,
                               ": choose a larger eps, or sketch in batches on one grid");
    }
}

Sketch SketchFactory::create_sketch(const Sketch::Metadata& metadata, std::size_t size,
                                    Buffer<double> values, std::vector<double> projection_errors) {
    // The kernel for the geometric mean requires the lowest bit of each value to be 0.
    for (double& value : values) {
        value = std::bit_cast<double>(std::bit_cast<std::uint64_t>(value) & ~std::uint64_t{1});
    }
    Sketch sketch;
    sketch.metadata_ = metadata;
    sketch.size_ = size;
    sketch.values_ = std::move(values).to_shared();
    sketch.projection_errors_ = std::move(projection_errors);
    return sketch;
}

Sketch::Sketch(Metadata metadata, std::size_t size, std::span<const double> values,
               std::vector<double> projection_errors) {
    check_sketch_shape(projection_errors.size(), size);
    check_length("values", values.size(), projection_errors.size() * size,
                 "one row for each projection error");
    check_positions("values", values);
    Buffer<double> copy(values.size());
    std::ranges::copy(values, copy.begin());
    *this =
        SketchFactory::create_sketch(metadata, size, std::move(copy), std::move(projection_errors));
}

void Sketch::check_compatible(const Sketch& other) const {
    if (metadata_.metric != other.metadata_.metric) {
        throw_invalid_argument("the sketches do not match: their metrics are ",
                               get_metric_traits(metadata_.metric).name, " and ",
                               get_metric_traits(other.metadata_.metric).name);
    }
    if (metadata_.seed != other.metadata_.seed) {
        throw_invalid_argument("the sketches do not match: their seeds are ", metadata_.seed,
                               " and ", other.metadata_.seed);
    }
    if (metadata_.fingerprint != other.metadata_.fingerprint) {
        throw_invalid_argument(
            "the sketches do not match: they were built on different cells. Sketch the "
            "distributions in one call, or pass the same grid to each call");
    }
}

void Sketch::pdist(std::span<double> out, Estimator estimator, const Execution& execution) const {
    const auto matrix = DistanceMatrix::make_condensed(out, count(), metadata_.metric);
    estimate_distances(values_.get(), values_.get(), size_, matrix, estimator, execution);
}

void Sketch::cdist(const Sketch& other, std::span<double> out, Estimator estimator,
                   const Execution& execution) const {
    check_compatible(other);
    const auto matrix =
        DistanceMatrix::make_rectangular(out, count(), other.count(), metadata_.metric);
    const std::size_t size = std::min(size_, other.size_);
    std::vector<double> storage;  // At most one of the two sketches is truncated.
    estimate_distances(truncate_coordinates(*this, size, storage),
                       truncate_coordinates(other, size, storage), size, matrix, estimator,
                       execution);
}

}  // namespace l1density
