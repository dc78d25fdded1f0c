"""The metrics and their properties, from the table in ``cpp/src/metrics/metric.hpp``."""

from typing import Literal

from .. import _core
from .._utils.validation import check_option

type Metric = Literal["l1", "tv", "l2"]

NATIVE_METRICS = frozendict(_core.Metric.__members__)
METRIC_TRAITS = frozendict(
    {name: _core.get_metric_traits(metric) for name, metric in NATIVE_METRICS.items()}
)
# The metrics that are `scale` times the L1 distance. `compare` supports these.
L1_MULTIPLES = frozendict(
    {
        name: traits
        for name, traits in METRIC_TRAITS.items()
        if traits.supports_sketching and not traits.is_euclidean
    }
)


def check_metric(metric: str) -> _core.Metric:
    """Return the core's enumerator for the argument `metric`."""
    return check_option("metric", metric, NATIVE_METRICS)
