"""The description of a benchmarked operation, and the table of all operations."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from bench.timing import Call

# A large input is about ten times the work of a typical one.
SCALES = "tiny", "typical", "large"

type CaseFactory = Callable[[np.random.Generator, Any], Case]


class Case(NamedTuple):
    """Our call and the peer's call on one input."""

    run_ours: Call
    run_peer: Call
    check_results: Callable[[Any, Any], None] | None = None  # Takes our result and the peer's.
    flop_count: float = 0  # The float64 operations in the kernel's formula.
    byte_count: float = 0  # The bytes that must be read or written once.


class Operation(NamedTuple):
    """A public function or command, with its input size for each of `SCALES`."""

    name: str
    input_template: str  # Describes the input when formatted with a size.
    peer_name: str
    sizes: dict[str, float]
    case_factory: CaseFactory

    def create_case(self, size: float) -> Case:
        """Build inputs from a fixed seed, so that they do not depend on earlier operations."""
        return self.case_factory(np.random.default_rng(2027), size)


OPERATIONS: dict[str, Operation] = {}


def register_operation(
    name: str, input_template: str, peer_name: str, *sizes: float
) -> Callable[[CaseFactory], CaseFactory]:
    """Return a decorator that adds a case factory to `OPERATIONS`, with one size per scale."""

    def register_factory(case_factory: CaseFactory) -> CaseFactory:
        sizes_by_scale = dict(zip(SCALES, sizes, strict=True))
        OPERATIONS[name] = Operation(name, input_template, peer_name, sizes_by_scale, case_factory)
        return case_factory

    return register_factory


def filter_operations(filters: Sequence[str]) -> list[Operation]:
    """Return the operations whose name contains any of `filters`, or all if there is no filter."""
    for substring in filters:
        if not any(substring in name for name in OPERATIONS):
            raise SystemExit(f"filter {substring!r} matches none of: {'; '.join(OPERATIONS)}")
    return [
        operation
        for name, operation in OPERATIONS.items()
        if not filters or any(substring in name for substring in filters)
    ]


def assert_close(actual: Any, expected: Any, tolerance: float = 1e-9) -> None:
    np.testing.assert_allclose(np.ravel(actual), np.ravel(expected), rtol=tolerance, atol=tolerance)
