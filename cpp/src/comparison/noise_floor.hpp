// The null distribution of the distance between two samples.
#pragma once

#include <cstddef>
#include <span>
#include <unordered_map>
#include <vector>

namespace l1density::detail {

/// Conditional on the bins' pooled counts, every assignment of the observations to the two samples
/// is equally likely. The null distribution of the distance is therefore distribution-free.
class NoiseFloors {
public:
    /// Returns the distance that is exceeded with probability `noise_floor_alpha`, if one of the
    /// samples has `size` observations. `size` and the `pooled` counts must be integers.
    double compute_floor(std::span<const double> pooled, double size);

private:
    struct KeyHash {
        std::size_t operator()(const std::vector<double>& key) const;
    };

    /// By the sorted pooled counts, followed by the size of the smaller sample.
    std::unordered_map<std::vector<double>, double, KeyHash> quantile_cache_;
    std::vector<double> key_;
};

}  // namespace l1density::detail
