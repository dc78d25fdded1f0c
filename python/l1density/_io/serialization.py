"""`save` and `load`: objects as trees of JSON values and arrays.

A tree is JSON's null, a boolean, a number, a string, or ``{kind: parts}``. The kinds' names, and
the names and meanings of their parts, are a saved format.
"""

import os
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from .._comparison.result import Comparison
from .._distances.neighbor_index import NeighborIndex
from .._distances.sketch import Sketch
from .._distributions.density import Density
from .._distributions.histogram_nd import HistogramND
from .._estimation.cross_validation import WidthSearch
from .._estimation.metadata import Blend, EstimateMetadata
from .._estimation.result import Estimate
from .._fitting.result import FamilySelection
from .._selection.batch_result import Selections
from .._selection.family import Family, FamilyState
from .._selection.result import Selection
from .._selection.tournament import Tournament, TournamentRun
from .._utils.formatting import format_value
from . import archive as _archive
from .codecs import Codec, create_field_codec, create_state_codec, match_type
from .scipy_codecs import SCIPY_CODECS
from .value_codecs import VALUE_CODECS

# JSON merges adjacent surrogates, and Python limits the number of decimal digits that it parses.
SURROGATE = re.compile("[\ud800-\udfff]")
MAX_JSON_INTEGER_BITS = 2000
MALFORMED_TREE_ERRORS = (
    ArithmeticError,
    AttributeError,
    LookupError,
    RuntimeError,
    TypeError,
    ValueError,
)


def _restore_run(parts: list[Any]) -> TournamentRun:
    tournament, eliminated = parts
    run = TournamentRun(tournament)
    run.__setstate__(eliminated)
    return run


# The first matching codec is used.
CODECS = {
    "estimate": create_state_codec(1, Estimate),
    "density": create_state_codec(1, Density),
    "provenance": create_field_codec(1, EstimateMetadata),
    "blend": create_field_codec(1, Blend),
    "width_search": create_field_codec(1, WidthSearch),
    "sketch": create_state_codec(1, Sketch),
    "comparison": create_field_codec(2, Comparison),
    "family": Codec(
        1,
        match_type(Family),
        lambda family: family._get_state()._asdict(),
        lambda parts: Family._from_state(FamilyState(**parts)),
    ),
    "histogram_nd": Codec(
        1,
        match_type(HistogramND),
        lambda histogram: list(histogram.__reduce__()[1]),
        lambda parts: HistogramND(*parts, density=True),
    ),
    "selection": create_field_codec(2, Selection),
    "family_selection": create_field_codec(2, FamilySelection),
    "selections": create_state_codec(2, Selections),
    "neighbor_index": create_state_codec(2, NeighborIndex),
    "tournament": Codec(
        2,
        match_type(Tournament),
        lambda tournament: [tournament._native.ranks(), tournament._has_table],
        lambda parts: Tournament(parts[0], table=parts[1]),
    ),
    "tournament_run": Codec(
        2, match_type(TournamentRun), lambda run: [run._tournament, run._eliminated], _restore_run
    ),
    **VALUE_CODECS,
    **SCIPY_CODECS,
}


def _map_parts(function: Callable[[Any], Any], parts: Any) -> Any:
    if isinstance(parts, dict):
        return {name: function(part) for name, part in parts.items()}
    return [function(part) for part in parts]


def _is_json_value(item: Any) -> bool:
    if type(item) is str:
        return item.isascii() or not SURROGATE.search(item)
    if type(item) is int:
        return item.bit_length() <= MAX_JSON_INTEGER_BITS
    return item is None or type(item) in (float, bool)


def _encode_tree(item: Any, store: _archive.ArrayStore) -> Any:
    if type(item) in (np.ndarray, np.memmap) and item.dtype.kind in "biuf":
        return {"array": store.add_array(item)}
    if _is_json_value(item):
        return item
    for name, codec in CODECS.items():
        if codec.matches(item):
            store.format_version = max(store.format_version, codec.format_version)
            return {name: _map_parts(lambda part: _encode_tree(part, store), codec.to_parts(item))}
    remedy = "convert it with Density.from_scipy" if hasattr(item, "cdf") else "use pickle for it"
    raise TypeError(
        f"save does not support {format_value(item)}, of type {type(item).__name__}: {remedy}"
    )


def _decode_tree(tree: Any, members: _archive.Members) -> Any:
    if not isinstance(tree, dict):
        return tree
    [(name, parts)] = tree.items()
    if name == "array":
        return _archive.get_array(members, parts)
    return CODECS[name].from_parts(_map_parts(lambda part: _decode_tree(part, members), parts))


def save(path: str | os.PathLike[str], obj: Any) -> None:
    """Write an object to a file that later releases can read.

    The file is a NumPy archive with a checksum, and contains no pickle. An existing file is
    replaced atomically.

    Parameters
    ----------
    path : str or path-like
        The file to write. No extension is appended.
    obj : object
        Any density or result of this library, a SciPy distribution, or a list, tuple or mapping of
        these.

    Raises
    ------
    TypeError
        If `obj` contains an unsupported type. The file is then left unchanged.
    OSError
        If the file cannot be written.

    See Also
    --------
    load : Read the file.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import l1density as ld
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     path = pathlib.Path(directory, "models.npz")
    ...     ld.save(path, {"coin": ld.Density.from_pmf([0, 1], [1, 3])})
    ...     ld.load(path)
    {'coin': <Density: 2 atoms on [0, 1]>}
    """
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"save takes the path first, but got {format_value(path)}")
    store = _archive.ArrayStore()
    _archive.write_archive(path, _encode_tree(obj, store), store)


def load(path: str | os.PathLike[str]) -> Any:
    """Read an object that `save` wrote, in this or an earlier release.

    Parameters
    ----------
    path : str or path-like
        The file to read.

    Returns
    -------
    object
        A copy of the saved object.

    Raises
    ------
    ValueError
        If the file was not written by `save`, is truncated or altered, or has a newer format.
    OSError
        If the file cannot be opened.

    See Also
    --------
    save : Write the file.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import l1density as ld
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     path = pathlib.Path(directory, "density.npz")
    ...     ld.save(path, ld.Density.from_histogram([1, 3], [0, 1, 2]))
    ...     ld.load(path).cdf(1.0)
    0.25
    """
    tree, members = _archive.read_archive(os.fspath(path))
    try:
        return _decode_tree(tree, members)
    except MALFORMED_TREE_ERRORS as error:
        raise ValueError(f"{path} holds something that save does not write: {error!r}") from error
