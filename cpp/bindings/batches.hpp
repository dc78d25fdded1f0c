// Conversion of a batch of concatenated samples.
#pragma once

#include <optional>

#include "bindings.hpp"
#include "l1density/candidates.hpp"

namespace l1density::bindings {

/// Returns views of the samples in `values` and `counts`. Sample i ends at index `ends[i]`.
inline std::vector<SortedSample> split_samples(const Array<>& values,
                                               const std::optional<Array<>>& counts,
                                               const Array<std::int64_t>& ends) {
    std::vector<SortedSample> samples;
    samples.reserve(as_span(ends).size());
    std::int64_t begin = 0;
    for (const std::int64_t end : as_span(ends)) {
        if (end < begin || end > values.size() || (counts && end > counts->size())) {
            throw py::value_error("ends must be non-decreasing and at most the length of values");
        }
        const auto get_slice = [&](const Array<>& array) {
            return std::span(array.data() + begin, array.data() + end);
        };
        samples.push_back({get_slice(values), counts ? get_slice(*counts) : SortedSample{}.counts});
        begin = end;
    }
    return samples;
}

}  // namespace l1density::bindings
