"""The container of saved files: a NumPy archive with a JSON tree, arrays, and a checksum."""

import functools
import hashlib
import json
import math
import os
import zipfile
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._utils.atomic_write import open_atomic

# Files of every earlier version must remain readable; tests/io/saved has one of each kind.
FORMAT_VERSION = 2
VERSION_MEMBER = "l1density_format"
# Smaller arrays of one dtype are concatenated, since each archive member costs 0.1 ms.
MIN_SEPARATE_MEMBER_BYTES = 2**20

type Members = Mapping[str, NDArray[Any]]


@functools.cache
def _get_dtype_name(dtype: np.dtype[Any]) -> str:
    return dtype.name  # NumPy takes microseconds to compute it.


class ArrayStore:
    """Collects the arrays of an archive, and assigns each a location."""

    def __init__(self) -> None:
        self._parts: dict[str, list[NDArray[Any]]] = defaultdict(list)
        self._sizes: dict[str, int] = defaultdict(int)
        self.format_version = 1  # The lowest that can hold the contents, so older releases open it.

    def add_array(self, array: NDArray[Any]) -> list[Any]:
        """Add `array`, and return its location: the member name, the offset and the shape."""
        is_large = array.nbytes >= MIN_SEPARATE_MEMBER_BYTES
        name = f"large_{len(self._parts)}" if is_large else _get_dtype_name(array.dtype)
        self._parts[name].append(array.ravel())
        self._sizes[name] += array.size
        return [name, self._sizes[name] - array.size, list(array.shape)]

    def build_members(self) -> Members:
        return {
            name: parts[0] if len(parts) == 1 else np.concatenate(parts)
            for name, parts in self._parts.items()
        }


def get_array(members: Members, location: list[Any]) -> NDArray[Any]:
    """Return the array at a `location` from `ArrayStore.add_array`."""
    name, start, shape = location
    return members[name][start : start + math.prod(shape)].reshape(shape)


def _compute_checksum(members: Members) -> NDArray[np.uint8]:
    digest = hashlib.sha256()
    for name, array in sorted(members.items()):
        digest.update(f"{name} {array.dtype.str} {array.shape}".encode())
        digest.update(np.ascontiguousarray(array).data)
    return np.frombuffer(digest.digest(), np.uint8)


def write_archive(path: str | os.PathLike[str], tree: Any, store: ArrayStore) -> None:
    members: dict[str, Any] = {
        VERSION_MEMBER: np.array([store.format_version]),
        "tree": np.frombuffer(json.dumps(tree, separators=(",", ":")).encode(), np.uint8),
        **store.build_members(),
    }
    with open_atomic(path) as file:
        np.savez(file, sha256=_compute_checksum(members), **members)


def read_archive(path: str | os.PathLike[str]) -> tuple[Any, Members]:
    """Return the JSON tree and the members of a file, after verifying its version and checksum."""
    with open(path, "rb") as file:
        if file.read(2) != b"PK":
            raise ValueError(f"{path} is not a file from l1density.save: it is not a NumPy archive")
        file.seek(0)
        try:
            with np.load(file, allow_pickle=False) as archive:
                members = dict(archive) if VERSION_MEMBER in archive else {}
                version = int(members[VERSION_MEMBER][0]) if members else None
                is_intact = np.array_equal(members.pop("sha256", []), _compute_checksum(members))
        except MemoryError as error:
            raise MemoryError(f"{path} is damaged, or too large to load: {error}") from None
        except Exception as error:  # A corrupt file can raise many exception types.
            cause = "it is truncated" if not zipfile.is_zipfile(file) else error
            raise ValueError(f"{path} is damaged: {cause}") from error
    if version is None:
        raise ValueError(f"{path} is not a file from l1density.save: it has no format version")
    if version > FORMAT_VERSION:
        raise ValueError(
            f"{path} has format {version}, and this l1density reads up to {FORMAT_VERSION}: "
            "upgrade l1density"
        )
    if not is_intact:
        raise ValueError(f"{path} was altered after it was saved: its checksum does not match")
    # Each NaN must be a new object, or distinct NaN keys of a mapping would merge.
    return json.loads(members["tree"].tobytes(), parse_constant=float), members
