#include "metrics/metric.hpp"

#include "support/validation.hpp"

namespace l1density::detail {

void check_point_masses(std::span<const Density> densities, Metric metric) {
    const MetricTraits& traits = get_metric_traits(metric);
    if (traits.supports_point_masses) {
        return;
    }
    for (const Density& density : densities) {
        if (density.atoms().size() > 0) {
            throw_invalid_argument("the ", traits.name,
                                   " distance is undefined with point masses, but there is one of "
                                   "mass ",
                                   density.atoms().masses[0], " at ", density.atoms().values[0]);
        }
    }
}

}  // namespace l1density::detail
