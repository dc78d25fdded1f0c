"""Convert the candidates of a selection, one at a time, to densities or to models."""

from typing import Any

import numpy as np

from .. import _core
from .._utils.arrays import to_float_vector
from .._utils.columns import get_column_names, get_row_index
from .._utils.errors import InvalidCandidateError
from .._utils.formatting import format_value
from .black_box import BlackBox, DensityModel, HistogramModel, Model
from .cdf_approximation import UnreachableToleranceError
from .collection import is_black_box, is_sparse
from .density import SCIPY_TOL, Density, create_conversion_error
from .from_scipy import approximate_distribution
from .histogram_nd import histogram_to_density, is_histogram_1d, is_histogram_nd, to_histogram_nd

# The largest L1 error of a SciPy candidate that cannot be converted within `SCIPY_TOL`.
# The certificate adds the error to its slack.
MAX_CONVERSION_TOL = 0.03


def check_cell_labels(table: Any) -> None:
    """Reject numeric cell labels other than 0, 1, 2, ..., which make a sample ambiguous.

    The sample of a selection among rows holds cell indices, but could as well hold such labels.
    """
    if isinstance(table, np.ndarray | list | tuple):
        return
    names: Any = get_column_names(table) or get_row_index(table)
    try:  # A file's header gives the numbers as text.
        labels = np.asarray([] if names is None else list(names), np.float64)
    except TypeError, ValueError:
        return
    if labels.ndim == 1 and (labels != np.arange(labels.size)).any():
        raise ValueError(
            "cells are matched by position, but these are labelled "
            f"{format_value(list(names))}. If x holds the labels, use "
            "Density.from_pmf(labels, row); if positions, use .to_numpy()"
        )


class CandidateConverter:
    """Converts candidates, and records in `tolerance` the largest L1 error of any conversion."""

    tolerance = 0.0

    def to_model(self, item: Any) -> Model:
        """Return `item` as a model that can be evaluated and sampled."""
        if is_histogram_nd(item) and not is_histogram_1d(item):
            return HistogramModel(to_histogram_nd(item))
        return BlackBox(item) if is_black_box(item) else DensityModel(self.to_density(item))

    def to_density(self, item: Any) -> _core.Density:
        """Return a density, one-dimensional histogram, row or SciPy distribution as a density."""
        if isinstance(item, Density):
            return item._native
        if is_histogram_1d(item):
            return histogram_to_density(item)
        if is_sparse(item) or isinstance(item, list | tuple) or hasattr(item, "__array__"):
            return _convert_row(item)
        tolerance = SCIPY_TOL
        try:
            density = approximate_distribution(item, tolerance)
        except UnreachableToleranceError as error:
            tolerance = error.reachable
            if tolerance > MAX_CONVERSION_TOL:
                raise create_conversion_error(item, error) from None
            density = approximate_distribution(item, tolerance)
        self.tolerance = max(self.tolerance, tolerance)
        return density


def _convert_row(row: Any) -> _core.Density:
    """Return a dense or sparse row as a discrete distribution on 0, 1, 2, ..."""
    check_cell_labels(row)
    entries = row.reshape(1, -1).tocoo() if is_sparse(row) else None
    masses = to_float_vector("a row", row if entries is None else entries.data)
    try:
        return _core.Density.from_pmf(
            np.arange(masses.size) if entries is None else entries.col, masses
        )
    except ValueError as error:
        raise InvalidCandidateError(str(error)) from None
