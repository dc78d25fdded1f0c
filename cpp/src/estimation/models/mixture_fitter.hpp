// Fits one normal mixture to cell counts by damped Fisher scoring.
#pragma once

#include <span>
#include <vector>

#include "distributions/piecewise.hpp"
#include "estimation/scale.hpp"
#include "kernels/kernel_table.hpp"

namespace l1density::detail {

struct Component {
    double count;
    double mean;
    double deviation;
};

struct Mixture {
    std::vector<Component> components;
    /// The log-likelihood, plus the log-prior of the widths.
    double score = -infinity;
};

/// A log-prior that favours similar widths: -strength * ln(1 + (offset / unit)²) for each
/// component, where offset is its log-deviation minus the mean log-deviation.
struct WidthPrior {
    double strength;
    double unit;
};

class MixtureFitter {
public:
    static constexpr std::size_t max_components = 16;

    MixtureFitter(const ScaledGrid& grid, WidthPrior prior);

    /// Computes `mixture.score`, and updates the values that the accessors return.
    void evaluate(Mixture& mixture);

    /// Improves `mixture` by at most `max_steps` scoring steps.
    void refine(Mixture& mixture, int max_steps);

    /// Returns the expected count of each cell, including `get_count_floor()`.
    [[nodiscard]] std::span<const double> get_expected_counts() const {
        return std::span(means_).first(grid_.size());
    }

    /// Returns the minimum expected count of a cell. It bounds the influence of an outlier on the
    /// fit.
    [[nodiscard]] double get_count_floor() const {
        return 0.05 / static_cast<double>(grid_.size());
    }

    [[nodiscard]] const GaussianComponent& get_gaussian(std::size_t component) const {
        return gaussians_[component];
    }

    /// Returns the contribution of `component` to the expected count of `cell`, which must be in
    /// the component's cell range.
    [[nodiscard]] double get_term(std::size_t component, std::size_t cell) const {
        return terms_[component * padded_size_ + cell];
    }

private:
    [[nodiscard]] std::size_t find_cell(double position) const;
    MixtureRun make_run();

    const ScaledGrid& grid_;
    WidthPrior prior_;
    std::size_t padded_size_;  ///< The cell count, rounded up to whole SIMD groups.
    std::vector<double> centres_;
    std::vector<double> widths_;
    std::vector<double> counts_;
    std::vector<double> means_;
    std::vector<double> terms_;
    std::vector<double> scratch_;
    std::vector<GaussianComponent> gaussians_;
};

}  // namespace l1density::detail
