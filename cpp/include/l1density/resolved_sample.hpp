// A sample with its rounding and repeats, as selection needs them.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "l1density/density.hpp"
#include "l1density/sample.hpp"

namespace l1density {

/// The lattice `origin + k * step` to which observations were rounded. A step of 0 means exact.
/// The *cell* of a lattice point is the interval of values that round to it in `direction`.
struct RoundingGrid {
    double origin = 0;
    double step = 0;
    /// Whether every candidate is constant in each cell, so that tests need no adjustment.
    bool is_aligned = false;
    RoundingDirection direction = RoundingDirection::nearest;

    bool operator==(const RoundingGrid&) const = default;
};

/// Declarations about how a sample was recorded.
struct RecordingOptions {
    /// The rounding step, or 0 for exact values. By default it is detected.
    std::optional<double> step = {};
    /// By default, the certificate holds for each direction.
    std::optional<RoundingDirection> rounding = {};
    /// The number of rows that are worth one independent observation. By default it is detected.
    std::optional<double> copies = {};
};

/// The positions of the candidates' atoms and bin edges, which can explain the ties of a sample.
/// Each vector is strictly increasing.
struct CandidateSupport {
    static CandidateSupport from_densities(std::span<const Density> densities);

    std::vector<double> atoms;           ///< The atoms of all candidates.
    std::vector<double> discrete_atoms;  ///< The atoms of the purely discrete candidates.
    std::vector<double> bin_edges;       ///< Empty unless every candidate has several flat bins.
    bool is_discrete = false;            ///< Whether every candidate is purely discrete.
};

/// The distinct values of a rounded sample, each with the intervals that it stands for.
struct RoundedValues {
    std::vector<double> values;
    std::vector<double> counts;  ///< Frequencies, or sums of importance weights.
    Intervals nearest;           ///< See `Resolution`.
    Intervals widest;
    /// The last edge of the candidates' bins if the values lie on those edges. That bin is closed.
    std::optional<double> closed_edge;
};

/// The result of `resolve_sample`. It is cheap to copy.
struct ResolvedSample {
    /// A view of the input, or of `snapped_values`.
    SortedSample sample;
    /// The cells on which the rules test. The step is 0 if the rounding is absent or irregular.
    RoundingGrid grid = {};
    /// The declared rounding direction.
    std::optional<RoundingDirection> rounding = {};
    /// The step of the sample's lattice, or 0. With mixed steps, it is the finest.
    double step = 0;
    /// The number of rows that are worth one independent observation.
    double copies = 1;
    /// Null if the values are exact.
    std::shared_ptr<const RoundedValues> rounded_values = {};
    /// The input with atoms in place of values that differ from them by noise, if there are any.
    std::shared_ptr<const std::vector<double>> snapped_values = {};

    /// Whether the values are rounded, but not to one lattice.
    [[nodiscard]] bool is_irregular() const { return rounded_values && grid.step == 0; }

    /// For each of the `rounded_values`, returns a half-open interval that contains its true values
    /// if they were rounded in `direction`, or in any direction if there is none. An interval that
    /// matches a cell of `grid` has exactly the edges of that cell.
    [[nodiscard]] Intervals compute_enclosures(std::optional<RoundingDirection> direction) const;

    /// Whether an undeclared direction can be `toward_zero`, given the counts around 0.
    [[nodiscard]] bool may_be_truncated() const;

    /// Returns the fraction of the `rounded_values`' counts that are not plain points of `grid`.
    [[nodiscard]] double compute_off_grid_fraction() const;
};

/// Detects the rounding and repeats of `sample` with `detect_resolution`, and adapts the result to
/// the candidates' `support`:
///
/// - If all candidates are discrete, the values are exact unless a step is declared.
/// - If the values are atoms of discrete candidates, the cells keep those atoms apart.
/// - If the values lie on the edges of histograms, the rules count each in the bin to its right.
/// - Repeats of the candidates' atoms are not copies.
///
/// `default_grid` is used if the values lie on it and show no significantly coarser rounding.
ResolvedSample resolve_sample(const SortedSample& sample, const RecordingOptions& options = {},
                              const CandidateSupport& support = {},
                              const RoundingGrid& default_grid = {});

}  // namespace l1density
