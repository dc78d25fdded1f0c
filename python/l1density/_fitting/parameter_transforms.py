"""The mapping from unconstrained coordinates to a SciPy family's shape parameters."""

import itertools
import math
from typing import Any

import numpy as np

from .._distributions.scipy_generators import get_shape_names
from .._utils.arrays import FloatArray

# Beyond e^10, a family equals its limiting form, and SciPy's functions lose precision or speed.
MAX_LOGARITHM = 10
INITIAL_REALS = [-0.4, 0.3, 1.5, -2.0, 0.0, -0.9]
INITIAL_LOGARITHMS = [0.1, 1.2, 3.0, -0.9, 0.6]
INITIAL_LOGITS = [0.0, -2.0, 2.0]
INITIAL_LOG_INTEGERS = np.log([0.1, *range(1, 21), 25, 32, 45, 64, 100, 200, 500]).tolist()
MAX_GRID_SIZE = 250


class ShapeTransform:
    def __init__(self, family: Any, max_coordinate: float = MAX_LOGARITHM) -> None:
        self._max_coordinate = max_coordinate
        self.names = get_shape_names(family)
        # Custom families do not describe their shapes, and by SciPy's default those are positive.
        shape_info = family._shape_info() if hasattr(family, "_shape_info") else []
        self.ranges = [tuple(map(float, shape.endpoints)) for shape in shape_info]
        self.ranges = self.ranges or [(0.0, math.inf)] * len(self.names)
        # The optimizer keeps integer shapes at their initial values.
        self.is_integer = tuple(bool(shape.integrality) for shape in shape_info)
        self.is_integer = self.is_integer or (False,) * len(self.names)

    def __len__(self) -> int:
        return len(self.names)

    def to_shapes(self, coordinates: FloatArray) -> list[FloatArray]:
        """Return one column for each shape, from the first columns of `coordinates`."""
        columns = []
        for k, (low, high) in enumerate(self.ranges):
            column = coordinates[:, k, None].clip(-self._max_coordinate, self._max_coordinate)
            if math.isinf(low) and math.isinf(high):
                columns.append(np.sinh(column))
            elif math.isinf(low) or math.isinf(high):
                columns.append(low + np.exp(column) if math.isinf(high) else high - np.exp(column))
            else:
                columns.append(low + (high - low) / (1 + np.exp(-column)))
        return [
            np.round(x) if is_integer else x
            for x, is_integer in zip(columns, self.is_integer, strict=True)
        ]

    def to_parameters(self, coordinates: FloatArray) -> dict[str, float]:
        """Return the shapes by name, for one row of `coordinates`."""
        values = zip(self.names, self.to_shapes(coordinates[None]), self.is_integer, strict=True)
        return {name: int(x.item()) if is_integer else x.item() for name, x, is_integer in values}

    def make_start_grid(self) -> FloatArray:
        """Return rows of coordinates to use as initial values."""
        axis_length = max(int(MAX_GRID_SIZE ** (1 / max(len(self), 1))), 2)
        initial_values = INITIAL_LOGITS, INITIAL_LOGARITHMS, INITIAL_REALS
        axes = [
            (
                INITIAL_LOG_INTEGERS
                if is_integer
                else initial_values[sum(map(math.isinf, endpoints))]
            )[:axis_length]
            for endpoints, is_integer in zip(self.ranges, self.is_integer, strict=True)
        ]
        return np.array(list(itertools.product(*axes)))
