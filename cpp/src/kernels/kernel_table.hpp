// The interface between portable code and the kernels: plain data and function pointers.
#pragma once

#include <cstddef>
#include <cstdint>

namespace l1density::detail {

/// The term that a row kernel sums over the cells of rows a and b.
enum RowTerm : std::uint8_t {
    absolute_difference,
    squared_difference,
    minimum_entry,
    entry_product,
    checked_entry,  ///< a, or infinity if a is negative or NaN.
    row_term_count,
    log_difference,  ///< ln |a - b|, for tiles of doubles whose least significant bits are 0.
};

/// A pair kernel keeps this many bytes of interleaved partial sums, each of at most
/// `pair_sum_depth` terms, and adds them pairwise in double precision. The GPU's row sums follow
/// the same order.
inline constexpr std::size_t pair_sum_bytes = 128;
inline constexpr std::size_t pair_sum_depth = 64;

/// The maximum cell count of one tile kernel call, which accumulates in the precision of the rows.
inline constexpr std::size_t max_tile_cells = 128;
/// The dimensions of every kernel's register tile divide these constants.
inline constexpr std::size_t tile_row_multiple = 5;
inline constexpr std::size_t tile_column_multiple = 64;

/// All pairs of a row of `a` and a row of `b` (a column of the tile), over a range of cells.
template <class Real>
struct RowTile {
    const Real* a;
    const Real* b;
    std::size_t row_count;
    std::size_t column_count;
    std::size_t stride;  ///< The offset between consecutive rows of `a` or `b`.
    std::size_t cell_count;
    std::ptrdiff_t diagonal;  ///< Row i needs only the columns from i + diagonal on.
    Real* panel;              ///< Scratch space for `cell_count * padded_column_count` values.
    double* totals;           ///< The accumulators: a matrix of padded rows by padded columns.
    std::size_t padded_column_count;
    bool uses_fma;  ///< Whether to add with `accumulate`. It affects only the speed.
};

/// The integrals of one test function against two distributions.
struct SignedSums {
    double first;
    double second;
};

template <class Real>
struct RowKernels {
    double (*pair[row_term_count])(const Real* a, const Real* b, std::size_t cell_count);
    void (*tile[checked_entry])(const RowTile<Real>& tile);
    /// Returns the sums of sign(f - g) * a and of sign(f - g) * b.
    SignedSums (*signed_rows)(const Real* f, const Real* g, const Real* a, const Real* b,
                              std::size_t cell_count);
    /// Returns the sum over k of counts[k] * sign(f - g) at cells[k]. If `cells` is null, cells[k]
    /// = k.
    double (*signed_counts)(const Real* f, const Real* g, const std::size_t* cells,
                            const double* counts, std::size_t size);
};

/// The lane count of a block is padded to a multiple of this constant.
inline constexpr std::size_t sweep_lane_multiple = 8;
inline constexpr std::size_t max_sweep_lanes = 128;
/// The prefetch distance in values. `SweepSide::events` needs this much padding.
inline constexpr std::size_t sweep_lookahead = 64;
/// Marks the events after which a lane's `running_sums` are flushed to `flushed_sums`.
inline constexpr std::uint32_t flush_flag = 1U << 31U;

/// The sweep state of one block of densities, with one density per lane.
///
/// A piece is a record of degree + 2 doubles: its left end, then its Taylor coefficients there.
struct SweepSide {
    const double* events;  ///< The pieces sorted by left end, then a sentinel at infinity.
    const std::uint32_t* member_indices;  ///< The lane of each event, optionally with `flush_flag`.
    std::size_t size;
    std::size_t processed_count;
    std::size_t lanes;
    double* current;  ///< The current piece of each lane: degree + 2 arrays of `lanes` values.
    /// The sums over the cells that this side closed: a matrix of its lanes by the other side's.
    double* running_sums;
    double*
        flushed_sums;  ///< Periodically receives `running_sums`, which bounds the rounding error.
};

/// Processes the next `event_count` events of both sides in order. The sides may be the same
/// object.
using SweepKernel = void (*)(SweepSide& first, SweepSide& second, std::size_t event_count);

/// A view of the pieces of one density. `break_count` may be 0.
struct PieceView {
    const double* breaks;
    const double* coefficients;
    std::size_t break_count;
    int degree;
};

/// The maximum cell count of one kernel call on a `PiecePair`.
inline constexpr std::size_t max_pair_run_cells = 1016;

/// Two densities, whose cells are the intervals between their merged breaks. Unless `same_breaks`
/// is true, a break common to both occurs twice and bounds an empty cell.
struct PiecePair {
    PieceView f;
    PieceView g;
    bool same_breaks;
    std::size_t cell_count;
};

/// The sign of f - g over a range of cells.
struct SignRun {
    PiecePair pair;
    int sign;  ///< Input: the sign before the first cell. Output: the sign on the last cell.
    std::size_t change_count;
    double positions[4 * max_pair_run_cells + 1];   ///< The position of each sign change.
    std::int8_t signs[4 * max_pair_run_cells + 1];  ///< The sign after each change.
};

using SignKernel = SignedSums (*)(SignRun& run, std::size_t first_cell, std::size_t cell_count);

/// The number of sketch coordinates that one motion kernel call computes.
inline constexpr std::uint32_t motion_block_size = 64;
/// The prefetch distance in updates. `MotionRun::member_indices` needs this much padding.
inline constexpr std::size_t motion_lookahead = 8;

/// An interval over which the Cauchy or Brownian motion advances in one step.
struct MotionCell {
    std::uint64_t key;  ///< The counter from which the cell's random variates are derived.
    double left;        ///< The offset from the last restart, scaled to be less than 1.
    double width;
    std::uint32_t update_count;  ///< The number of updates at the right end of the cell.
    bool restarts;
};

/// The arguments of a motion kernel.
struct MotionRun {
    const MotionCell* cells;
    std::size_t cell_count;
    const std::uint32_t* member_indices;  ///< For each update, the row of `values` that it adds to.
    const double* weights;  ///< For each update, the coefficients of the degree + 1 moments.
    std::uint64_t seed;
    std::uint32_t stream;  ///< Equal keys in different streams are independent.
    std::uint32_t block;
    std::size_t coordinate_count;  ///< From the first of this block to the end of the sketch.
    std::uint32_t nodes;  ///< Quadrature nodes per cell, for Cauchy motion and degree 2 or 3.
    double node_scale;
    double* moments;  ///< Degree + 1 rows of `motion_block_size`, preserved between runs.
    double* values;   ///< One row of `motion_block_size` per density.
};

/// One line of cells along the last axis of the union grid of histograms f, g, a and b.
struct LineRun {
    const double* heights[4];      ///< The bin heights of f, g, a and b.
    const std::uint32_t* bins[4];  ///< For each cell, its index into `heights`.
    const double* widths;
    std::size_t cell_count;  ///< A multiple of 8.
};

/// The number of curves that a spline kernel fits in parallel.
inline constexpr std::size_t spline_lane_count = 8;

/// A cell's count is Poisson, with mean exp(offset + curve). The curve's third derivative is white
/// noise, and its level and slope may jump at the cell's left edge.
struct alignas(64) SplineCell {
    double offset[spline_lane_count];
    double roughness[spline_lane_count];  ///< The noise intensity since the previous cell.
    double curve[spline_lane_count];      ///< Input: the initial value. Output: the posterior mode.
    double mean[spline_lane_count];
    /// About twice the increase in log evidence from a new jump in level or slope.
    double gain[2][spline_lane_count];
    double filtered[7][spline_lane_count];  ///< Scratch space for the Kalman filter.
    double count;
    double step;           ///< The distance from the center of the previous cell.
    double center_offset;  ///< The distance from the left edge to the center.
    double jump[2];        ///< The variances of the jumps in level and slope.
    double ceiling;        ///< The level to which the curve may rise in a single Newton step.
};

/// The arguments and results of the spline kernel.
struct SplineRun {
    SplineCell* cells;
    std::size_t size;
    double start_variance[3];  ///< The prior variances of level, slope and curvature.
    double trial_jump[2];      ///< The jump variances that `gain` assumes.
    /// The log evidence by Laplace's approximation, up to a constant.
    double evidence[spline_lane_count];
    double degrees_of_freedom[spline_lane_count];  ///< The trace of the smoother matrix.
};

/// One term of a mixture: exp(level - z² / 2), where z = (cell center - mean) * precision.
struct GaussianComponent {
    double level;
    double mean;
    double precision;   ///< The reciprocal of the standard deviation.
    std::size_t begin;  ///< With `end`, the cells where it is not negligible; multiples of 8.
    std::size_t end;
};

/// The arguments of the mixture kernels. The count of a cell is Poisson, with mean `floor` + width
/// * the sum of the components.
struct MixtureRun {
    const GaussianComponent* components;
    std::size_t component_count;
    const double* centers;
    const double* widths;
    const double* counts;
    std::size_t cell_count;  ///< A multiple of 8.
    double floor;
    double* means;
    double* terms;  ///< The contributions to `means`: one row of `cell_count` per component.
};

/// Statistics of the finite values, relative to the bracket (low, high).
struct BracketCounts {
    double low;
    double high;
    double minimum;
    double maximum;
    std::size_t counts[4];  ///< The number of values: in total, < `low`, <= `low` and <= `high`.
};

/// The extrema of an array. All fields are NaN if any value is NaN, and infinite if it is empty.
struct Extent {
    double minimum;
    double maximum;
    double min_increment;  ///< The minimum of values[i + 1] - values[i], if all values are finite.
};

/// Octave bins partition (-1, 1) by the leading bits of a value: 512 bins per octave for magnitudes
/// down to 2^-40, and 8 per octave below that.
inline constexpr std::uint64_t coarse_octave_bin_count = std::uint64_t{1023 - 40} * 8;
inline constexpr std::uint64_t octave_bin_count =
    2 * (coarse_octave_bin_count + std::uint64_t{40} * 512) + 1;

/// The function of f and g whose integral defines a metric.
enum class Integrand : std::uint8_t { absolute_difference, squared_difference };
inline constexpr std::size_t integrand_count = 2;

/// The kernels that integrate one integrand. The arrays are indexed by degree.
struct IntegrandKernels {
    RowTerm direct_term;   ///< The integrand, as a row term.
    RowTerm overlap_term;  ///< A faster term t: the integrand is t(a, a) + t(b, b) - 2 t(a, b).
    SweepKernel sweep[4];
    /// Integrates a range of cells of a single pair.
    double (*merge[4])(const PiecePair& pair, std::size_t first_cell, std::size_t cell_count);
    /// Returns the sum of the widths times the integrand of f and g.
    double (*line)(const LineRun& line);
    /// Integrates against the stable process of the norm: Cauchy for L1, and Brownian for L2.
    void (*motion[4])(const MotionRun& run);
};

/// The kernels compiled for one instruction set.
struct KernelTable {
    RowKernels<float> float_rows;
    RowKernels<double> double_rows;
    IntegrandKernels integrands[integrand_count];  ///< Indexed by `Integrand`.
    SignKernel signs[4];                           ///< Indexed by the maximum degree of the pair.
    /// Returns the number of `values`, which need not be sorted, that are less than `key`.
    std::size_t (*count_below)(const double* values, std::size_t size, double key);
    void (*log_tile)(const RowTile<double>& tile);
    /// Returns the sums of sign(f - g) * widths * a and of sign(f - g) * widths * b.
    SignedSums (*line_signs)(const LineRun& line);
    Extent (*find_extent)(const double* values, std::size_t size);
    /// Updates `counts`, copies the values strictly inside the bracket to `interior`, and returns
    /// the number copied.
    std::size_t (*count_bracket)(BracketCounts& counts, const double* values, std::size_t size,
                                 double* interior);
    /// Writes the octave bin of each (value / 2 - center) * scale, or `octave_bin_count` if that is
    /// outside (-1, 1). `bins` needs a capacity of `size` + 8.
    void (*find_octave_bins)(const double* values, std::size_t size, double center, double scale,
                             std::uint64_t* bins);
    void (*fit_splines)(SplineRun& run);
    /// Fills `means` and `terms`, and returns the log-likelihood.
    double (*mixture_likelihood)(const MixtureRun& run);
    /// Computes the gradient and the lower triangle of the information matrix from `means` and
    /// `terms`, with respect to the coefficients of 1, z and z² - 1 in each component's exponent.
    void (*mixture_information)(const MixtureRun& run, double* gradient, double* information,
                                double* scratch);
};

extern const KernelTable baseline_kernels;
extern const KernelTable avx2_kernels;
extern const KernelTable avx512_kernels;

}  // namespace l1density::detail
