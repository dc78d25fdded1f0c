"""The benchmarked operations, registered in import order.

They use only the public API, so that `bench.speed.regression` can run them on earlier releases.
"""

from . import densities, distances, interfaces, rounded_samples, samples  # noqa: F401
from .registry import OPERATIONS, SCALES, Case, Operation, filter_operations

__all__ = ["OPERATIONS", "SCALES", "Case", "Operation", "filter_operations"]
