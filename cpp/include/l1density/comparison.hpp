// Distances between samples, with the noise floor of each distance.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "l1density/execution.hpp"
#include "l1density/preprocess.hpp"
#include "l1density/sample.hpp"

namespace l1density {

/// The approximate probability that two samples of one distribution exceed their noise floor.
inline constexpr double noise_floor_alpha = 0.05;

inline constexpr std::size_t max_compared_cells = 1'000'000;

struct ComparisonOptions {
    /// Declarations that apply to every sample. The rest is detected in each sample separately.
    ResolutionOptions resolution = {};
    /// The approximate number of bins for each pair. 0 derives it from the two sample sizes.
    std::size_t cells = 0;
};

/// What was declared for one sample, or detected in it.
struct ResolutionSummary {
    double step = 0;            ///< The step of its lattice, or 0 if it has none.
    double copies = 1;          ///< The number of rows that are worth one independent observation.
    std::vector<double> atoms;  ///< Its point masses, in increasing order.
};

/// Writes the L1 distance between each pair of samples, and its noise floor, as square matrices.
/// Returns the resolution of each sample.
///
/// A pair is compared at the coarser of its two resolutions, in bins whose edges are its pooled
/// quantiles, so its result is independent of the other samples. `floors` may be empty; otherwise
/// the samples must be unweighted, with integer counts.
std::vector<ResolutionSummary> compare(std::span<const SortedSample> samples,
                                       std::span<double> distances, std::span<double> floors,
                                       const ComparisonOptions& options = {},
                                       const Execution& execution = {});

}  // namespace l1density
