"""A table in a NumPy .npy file."""

import numpy as np

from .array_table import ArrayTable
from .database import Database
from .options import ReadOptions
from .source import Source


def read_npy_table(source: Source, database: Database, options: ReadOptions) -> ArrayTable:
    """Columns are the fields of a structured array, or else are named 1, 2, ..."""
    try:
        with source.open_binary() as file:
            array = np.lib.format.read_array(file, allow_pickle=False)
    except ValueError as error:
        cause = "object arrays are pickles, which are unsafe" if "pickle" in str(error) else error
        raise ValueError(f"cannot read {source.name} as NPY: {cause}") from error
    shape, array = array.shape, np.atleast_1d(array.squeeze())
    if array.ndim > (1 if array.dtype.names else 2):
        raise ValueError(f"{source.name} has shape {shape}, which is not the shape of a table")
    if array.dtype.names:
        fields = {name: array[name] for name in array.dtype.names}
    else:
        columns = array.T if array.ndim == 2 else [array]
        fields = {str(index + 1): column for index, column in enumerate(columns)}
    # A field of subarrays becomes a column of lists, which is an error only if it is requested.
    cells = [column if column.ndim == 1 else column.tolist() for column in fields.values()]
    return ArrayTable(source.name, list(fields), cells, database, options)
