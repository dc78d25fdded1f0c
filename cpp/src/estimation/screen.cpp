#include "estimation/screen.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "estimation/curve.hpp"
#include "l1density/candidates.hpp"
#include "l1density/distance.hpp"
#include "l1density/selection.hpp"
#include "support/compensated_sum.hpp"
#include "support/validation.hpp"

namespace l1density {

std::vector<bool> screen_candidates(std::span<const double> discrepancies, double held_out_count) {
    constexpr double screening_threshold = 3;
    if (discrepancies.empty() || !(held_out_count > 0)) {
        detail::throw_invalid_argument(
            "screening needs discrepancies and a positive held_out_count, but got ",
            discrepancies.size(), " discrepancies and held_out_count = ", held_out_count);
    }
    const double limit =
        std::ranges::min(discrepancies) + screening_threshold / std::sqrt(held_out_count);
    std::vector<bool> passed(discrepancies.size());
    for (std::size_t k = 0; k < passed.size(); ++k) {
        passed[k] = discrepancies[k] <= limit;
    }
    return passed;
}

}  // namespace l1density

namespace l1density::detail {
namespace {

std::shared_ptr<Contest> make_contest(std::span<const double> rows,
                                      std::span<const double> counts) {
    std::vector<double> cells(counts.size());
    std::iota(cells.begin(), cells.end(), 0.0);
    return Candidates(Rows<double>(rows, counts.size(), {1, {}})).contest({cells, counts});
}

std::vector<double> compute_discrepancies(const Contest& contest) {
    return select(contest, Rule::modified_minimum_distance, {1, {}}).discrepancies;
}

std::vector<bool> screen_rows(std::span<const double> rows, std::span<const double> counts) {
    const double held_out_count = sum_values(counts);
    return held_out_count > 0
               ? screen_candidates(compute_discrepancies(*make_contest(rows, counts)),
                                   held_out_count)
               : std::vector<bool>(rows.size() / counts.size(), true);
}

}  // namespace

CellMasses concatenate_clusters(
    std::span<const ClusterFits> cluster_fits,
    const std::function<std::span<const double>(std::size_t)>& get_masses) {
    double total = 0;
    for (const ClusterFits& cluster_fit : cluster_fits) {
        total += cluster_fit.grid.total;
    }
    CellMasses concatenated{{cluster_fits.front().grid.edges.front()}, {}};
    for (std::size_t cluster = 0; cluster < cluster_fits.size(); ++cluster) {
        const CellGrid& grid = cluster_fits[cluster].grid;
        concatenated.edges.insert(concatenated.edges.end(), grid.edges.begin() + 1,
                                  grid.edges.end());
        for (const double mass : get_masses(cluster)) {
            concatenated.masses.push_back(grid.total / total * mass);
        }
    }
    return concatenated;
}

std::vector<double> compute_cell_masses(const Density& density, std::span<const double> edges) {
    std::vector<double> cdf_values(edges.size());
    density.evaluate(Query::cdf, edges, cdf_values, {1, {}});
    std::vector<double> masses(edges.size() - 1);
    for (std::size_t cell = 0; cell < masses.size(); ++cell) {
        masses[cell] = std::max(cdf_values[cell + 1] - cdf_values[cell], 0.0);
    }
    return masses;
}

Screen::Screen(std::span<const ClusterFits> cluster_fits,
               std::span<const UserCandidate> user_candidates, const BinnedSample& sample,
               std::span<const double> held_out_counts)
    : cluster_fits_(cluster_fits),
      user_candidate_count_(user_candidates.size()),
      are_cells_independent_(sample.kind == BinnedSample::Kind::observed) {
    for (std::size_t offset = 1; const ClusterFits& cluster_fit : cluster_fits) {
        cell_offsets_.push_back(offset);
        offset += cluster_fit.grid.size();
    }
    std::vector<double> edges;
    for (std::size_t family = 0; family < cluster_fits.front().candidates.size(); ++family) {
        if (std::ranges::any_of(cluster_fits, [&](const ClusterFits& cluster_fit) {
                return cluster_fit.candidates[family].has_value();
            })) {
            CellMasses concatenated = concatenate_clusters(cluster_fits, [&](std::size_t cluster) {
                const auto& candidates = cluster_fits[cluster].candidates;
                return std::span<const double>(candidates[candidates[family] ? family : 0]->masses);
            });
            training_densities_.emplace_back(
                interpolate_masses(concatenated.edges, concatenated.masses));
            rows_.push_back(0);
            rows_.insert(rows_.end(), concatenated.masses.begin(), concatenated.masses.end());
            rows_.push_back(0);
            edges = std::move(concatenated.edges);
        }
    }
    for (const UserCandidate& candidate : user_candidates) {
        training_densities_.push_back(candidate.training_fit);
        rows_.push_back(candidate.training_fit.cdf(edges.front()));
        std::ranges::copy(compute_cell_masses(candidate.training_fit, edges),
                          std::back_inserter(rows_));
        rows_.push_back(candidate.training_fit.sf(edges.back()));
    }
    counts_.resize(edges.size() + 1);
    for (std::size_t bin = 0, cell = 0; bin < sample.size(); ++bin) {
        // Offset from the centre, because an edge falls there if the whole bin was held out.
        const double centre = sample.lows[bin] + 0.49 * (sample.highs[bin] - sample.lows[bin]);
        // The last cell is closed, so it includes a value on a declared bound.
        while (cell < edges.size() &&
               (cell + 1 < edges.size() ? edges[cell] <= centre : edges[cell] < centre)) {
            ++cell;
        }
        counts_[cell] += held_out_counts[bin];
        const double tolerance = 1e-3 * sample.step;
        if ((cell > 0 && sample.lows[bin] + tolerance < edges[cell - 1]) ||
            (cell < edges.size() && sample.highs[bin] - tolerance > edges[cell])) {
            ambiguous_count_ += held_out_counts[bin];
        }
    }
}

std::vector<bool> Screen::screen_families(double x) const {
    const auto cluster_fit =
        std::ranges::upper_bound(cluster_fits_.begin(), cluster_fits_.end() - 1, x, {},
                                 [](const ClusterFits& fits) { return fits.grid.edges.back(); });
    const std::size_t offset =
        cell_offsets_[static_cast<std::size_t>(cluster_fit - cluster_fits_.begin())];
    std::vector<double> rows;
    for (const auto& candidate : cluster_fit->candidates) {
        if (candidate) {
            rows.insert(rows.end(), candidate->masses.begin(), candidate->masses.end());
        }
    }
    const auto row_passed =
        screen_rows(rows, std::span(counts_).subspan(offset, cluster_fit->grid.size()));
    std::vector<bool> passed;
    passed.reserve(cluster_fit->candidates.size());
    for (std::size_t row = 0; const auto& candidate : cluster_fit->candidates) {
        passed.push_back(candidate && row_passed[row++]);
    }
    return passed;
}

std::vector<bool> Screen::screen_user_candidates() const {
    const auto passed = screen_rows(rows_, counts_);
    return {passed.end() - static_cast<std::ptrdiff_t>(user_candidate_count_), passed.end()};
}

// If candidate j has error e >= L, then the error of `density` is at most e + d, where d is their
// distance. That is at most 3 e + (d - 2 L), and j may be the best candidate.
double Screen::compute_excess(const Density& density, double delta,
                              const Execution& execution) const {
    const auto contest = make_contest(rows_, counts_);
    const double ambiguity_margin = 2 * ambiguous_count_ / contest->observations();
    std::vector<double> distances(training_densities_.size());
    cdist({&density, 1}, training_densities_, distances, Metric::l1, execution);
    const std::vector<double> discrepancies = compute_discrepancies(*contest);
    double excess = 0;
    for (std::size_t k = 0; k < training_densities_.size(); ++k) {
        // The misfit bound is uniform over all distributions, so it also holds for cells that
        // depend on the held-out observations.
        const double test_bound =
            are_cells_independent_ ? discrepancies[k] - contest->slack(delta / 2) : 0;
        const double error_bound =
            std::max(test_bound, contest->misfit(k, delta / 2)) - ambiguity_margin;
        excess = std::max(excess, distances[k] - 2 * std::max(error_bound, 0.0));
    }
    return excess;
}

}  // namespace l1density::detail
