// The candidate set of one-dimensional densities.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "l1density/resolved_sample.hpp"
#include "selection/candidate_set.hpp"

namespace l1density::detail {

class DensitySet final : public CandidateSet {
public:
    DensitySet(std::vector<Density> densities, RoundingGrid grid, double tolerance);

    /// Shares the densities of `other`.
    DensitySet(const DensitySet& other, RoundingGrid grid);

    [[nodiscard]] std::span<const Density> get_densities() const { return densities_; }
    [[nodiscard]] const RoundingGrid& get_grid() const { return grid_; }

    /// Calls `resolve_sample` with the support of the densities, and the grid as its default.
    [[nodiscard]] ResolvedSample resolve(const SortedSample& sample,
                                         const RecordingOptions& options) const;

    [[nodiscard]] std::size_t size() const override { return densities_.size(); }
    [[nodiscard]] double estimate_test_nanoseconds() const override;
    [[nodiscard]] double get_tolerance() const override { return tolerance_; }

    /// Sparse rows are densities on an aligned grid, whose samples are cell indices.
    [[nodiscard]] const DensitySet* as_density_set() const override {
        return grid_.is_aligned ? nullptr : this;
    }

    [[nodiscard]] std::vector<double> compute_distances(const Execution& execution) const override;
    [[nodiscard]] TestFunction make_test_function(std::size_t first, std::size_t second,
                                                  const Execution& execution) const override;
    void compute_integrals(const TestFunction& test, std::span<double> out) const override;
    [[nodiscard]] std::unique_ptr<EmpiricalMeasure> make_measure(
        const SortedSample& sample) const override;

private:
    struct Storage;

    std::shared_ptr<Storage> storage_;
    std::span<const Density> densities_;
    RoundingGrid grid_;
    double tolerance_;
};

}  // namespace l1density::detail
