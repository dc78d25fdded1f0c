#include "l1density/select.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "support/validation.hpp"

namespace l1density {

Selection select(const Candidates& candidates, std::span<const double> values,
                 const SelectOptions& options, const Execution& execution) {
    detail::check_finite("values", values);
    std::vector<double> sorted_values;
    if (!candidates.takes_points()) {
        sorted_values.assign(values.begin(), values.end());
        std::ranges::sort(sorted_values);
        values = sorted_values;
    }
    const ResolvedSample sample = candidates.resolve_sample({values}, options.recording);
    const auto contest = candidates.make_contest(sample);
    Certificate certificate =
        certify(*contest, select(*contest, options.rule, execution), options.delta, execution);
    const auto [factor, slack_factor] =
        options.rule == Rule::scheffe_tournament ? std::pair(9.0, 8.0) : std::pair(3.0, 2.0);
    const double excess = std::max(slack_factor * certificate.slack, certificate.rounding_excess);
    return {std::move(certificate), {factor, excess}, sample.step, sample.copies};
}

}  // namespace l1density
