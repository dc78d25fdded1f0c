// Conversion of two samples to the coarser of their resolutions.
#pragma once

#include <cstddef>
#include <deque>
#include <map>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include "comparison/empirical_cdf.hpp"
#include "comparison/group.hpp"

namespace l1density::detail {

/// Two samples with the same rounding and the same point masses.
struct AlignedPair {
    const SplitCdf* first;
    const SplitCdf* second;
    ValueMatcher matcher;
    /// Whether the result depends on the directions in which the samples were rounded.
    bool depends_on_directions = false;
};

ValueMatcher make_matcher(const Group& a, const Group& b);

/// Returns the copies that remain in the counts of `group` when it is compared with `other`.
/// Repeated values that `other` has too belong to the distribution, and are no sign of dependence.
double estimate_pair_copies(const Group& group, const Group& other, const ValueMatcher& matcher);

/// Returns the directions in which `group` may have been rounded, starting with `nearest`. It has
/// no others if its rounding is negligible for `bin_count` bins.
std::span<const RoundingDirection> list_directions(const Group& group, double bin_count);

/// Aligns pairs of groups, and caches the conversions that other pairs can reuse.
class PairAligner {
public:
    /// The result is valid until the next call. Rounding that is negligible for `bin_count` bins
    /// is ignored.
    AlignedPair align_pair(const Group& a, const Group& b, const ValueMatcher& matcher,
                           double bin_count);

    /// As `align_pair`, for a pair that `depends_on_directions`, under the given directions.
    AlignedPair align_directed_pair(const Group& a, RoundingDirection a_direction, const Group& b,
                                    RoundingDirection b_direction, const ValueMatcher& matcher);

private:
    void limit_cache_size();
    const Group* get_directed_group(const Group& group, RoundingDirection direction);
    AlignedPair align_point_masses(AlignedPair pair);
    AlignedPair align_rounding(const Group& a, const Group& b, const ValueMatcher& matcher);
    const SplitCdf* rebin_to_lattice(const Group& group, const Rounding& lattice);
    /// Returns `cdf` with the point masses of `other` among its own point masses.
    const SplitCdf* add_point_masses(const SplitCdf& cdf, const SplitCdf& other,
                                     const ValueMatcher& matcher);
    const SplitCdf* store_cdf(SplitCdf cdf);

    std::deque<SplitCdf> storage_;
    std::size_t stored_value_count_ = 0;
    std::map<std::pair<const Group*, RoundingDirection>, Group> directed_groups_;
    /// By group, origin and step.
    std::map<std::tuple<const Group*, double, double>, const SplitCdf*> lattice_cache_;
    /// By source and the indices of its values that became point masses.
    std::map<std::pair<const SplitCdf*, std::vector<std::size_t>>, const SplitCdf*>
        point_mass_cache_;
    std::pair<const SplitCdf*, std::vector<std::size_t>> point_mass_key_;
};

}  // namespace l1density::detail
