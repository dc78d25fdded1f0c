// Preprocessing a sample: its ties are interpreted as rounding, point masses or repeats.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "l1density/execution.hpp"
#include "l1density/pieces.hpp"
#include "l1density/sample.hpp"

namespace l1density {

/// Declarations about a sample. An option without a value is detected.
struct ResolutionOptions {
    /// The rounding step, or 0 for exact values.
    std::optional<double> step = {};
    /// The values to treat as point masses. An empty vector allows none.
    std::optional<std::vector<double>> atoms = {};
    /// The number of rows that are worth one independent observation, from 1 to 1e15.
    std::optional<double> copies = {};
};

/// The resolution of a sample. Every vector has one element for each bin of `values`.
struct Resolution {
    /// The distinct values with their row counts.
    BinnedSample values;
    /// Where each value lay before rounding to nearest. An exact value has `lower == upper`. On a
    /// detected lattice with `!rounding.is_irregular()` these are its cells; otherwise they can
    /// overlap. A point mass has the interval that a rounded value would have.
    Intervals nearest;
    /// Contains the true value whether it was rounded to nearest, down, up or toward zero.
    Intervals widest;
    std::vector<std::uint8_t> is_point_mass;
    /// Whether the value has more ties than rounding explains.
    std::vector<std::uint8_t> is_repeated;
    /// With `Irregularity::mixed_steps`: how many of the value's rows were rounded to a coarser
    /// step than the others. Otherwise empty.
    std::vector<double> coarse_counts;
    Rounding rounding;
    /// The number of rows that are worth one independent observation.
    double copies = 1;
    /// Whether repeated values are regularly spaced. With a declared step they get no intervals.
    bool has_regular_gaps = false;
};

/// Whether any two rows have the same value, in any representation. If not, detection finds
/// nothing.
bool has_ties(const SortedSample& sample);

/// The distinct values of `sample`. Representations of one value, which differ by floating-point
/// noise or by conversion to float32, are merged; distinct integers never are.
BinnedSample find_unique_values(const SortedSample& sample);

/// Detects rounding, point masses and repeats. Weights have no influence on the detection, and a
/// change of units changes only the units of the result.
Resolution detect_resolution(const SortedSample& sample, const ResolutionOptions& options = {});

/// Whether a certificate must also cover truncation toward zero: the values have both signs and lie
/// on a lattice through 0, and the counts around 0 do not exclude that it stands for two cells.
bool may_be_truncated(const Resolution& resolution);

/// A larger column is counted in narrow bins, without being sorted or copied.
inline constexpr std::size_t max_sorted_size = std::size_t{1} << 17U;
/// A row with at most this fraction of the largest weight is dropped, as one of weight 0 is.
inline constexpr double negligible_weight = 1e-12;

struct PreprocessOptions {
    ResolutionOptions resolution = {};
    /// A value outside the bounds is an error.
    Bounds bounds = {};
    /// Whether a sample with no negative value, and no finite `bounds.low`, is bounded at 0.
    bool infer_lower_bound = true;
    /// Whether the estimator is given its width. If not, a single exact value becomes a point mass.
    bool has_width = false;
    /// For a `Column`: the frequency of each row, or its importance weight, but not both.
    std::span<const double> counts = {};
    std::span<const double> weights = {};
    RoundingDirection rounding = RoundingDirection::nearest;
};

/// A sample as the estimators take it: point masses, and a continuous part with its intervals.
struct PreprocessedSample {
    /// The other values, with their row counts. It has `weights` if rows have unequal masses.
    BinnedSample continuous;
    /// The rounding interval of each bin of `continuous`, within `bounds`. Empty if exact. With
    /// mixed steps, the rows of the coarser step are distributed over the other bins' weights.
    Intervals intervals;
    /// For each bin of `continuous`, whether it has more ties than rounding explains. May be empty.
    std::vector<std::uint8_t> is_repeated;
    /// The masses, here and in `continuous_mass`, are counts, or sum to the effective sample size.
    Atoms point_masses;
    double continuous_mass = 0;
    double size = 0;  ///< The number of observations, or of rows if they are weighted.
    Rounding rounding;
    /// Unless it is `nearest`, the lattice and its continuous values are the centres of the cells.
    RoundingDirection direction = RoundingDirection::nearest;
    bool has_regular_gaps = false;  ///< As in `Resolution`.
    double copies = 1;              ///< From ties, or from replicates with small errors.
    Bounds declared_bounds;
    Bounds bounds;  ///< With the inferred lower bound, if any.
};

/// The preprocessing step of all estimators. Values must be finite, and may be in any order.
/// Neither the order nor the number of threads changes the result.
PreprocessedSample preprocess(const Column& column, const PreprocessOptions& options = {},
                              const Execution& execution = {});

/// The same, but sorts the column however large it is.
PreprocessedSample sort_and_preprocess(const Column& column, const PreprocessOptions& options = {});

/// The same for a sample that is already sorted. Rows of equal value must be sorted by weight.
PreprocessedSample preprocess(const SortedSample& sample, const PreprocessOptions& options = {});

/// The same for the result of `reduce`, as far as its bins show the ties.
PreprocessedSample preprocess(BinnedSample bins, const PreprocessOptions& options = {});

/// As above, but returns nothing if the caller should sort the values instead: if the bins are too
/// coarse, or if `allows_sorting` and the ties within the wide bins could matter.
std::optional<PreprocessedSample> try_preprocess(BinnedSample bins,
                                                 const PreprocessOptions& options = {},
                                                 bool allows_sorting = true);

/// The continuous part of a sample as bins that do not overlap, with counts of independent
/// observations.
struct DisjointBins {
    BinnedSample bins;
    /// Lattice cells that a point mass left empty. `bins` interpolates their counts, so that a fit
    /// can be smooth across them; they must be cut out of it afterwards.
    std::vector<Bounds> holes;
};

DisjointBins make_disjoint_bins(const PreprocessedSample& sample);

}  // namespace l1density
