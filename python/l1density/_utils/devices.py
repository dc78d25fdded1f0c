"""The choice of a device, and the exchange of GPU arrays with other libraries by DLPack."""

import re
import sys
from contextlib import suppress
from typing import Any

import numpy as np

from .. import _core
from .formatting import format_value

type Device = str | None
type GpuIndex = int | None  # None is the CPU.

CUDA_DEVICE_TYPES = 2, 13  # DLPack's codes for device memory and for managed memory.
DEVICE_PATTERN = re.compile(r"cpu|cuda(?::([0-9]{1,9}))?")
HOST_TYPES = frozenset({np.ndarray, list, type(None)})


def devices() -> list[str]:
    """List the devices that ``device=`` can select.

    This initializes the CUDA driver, if there is one. A process that is forked afterwards cannot
    use a GPU.

    Returns
    -------
    list of str
        ``"cpu"``, followed by ``"cuda:0"``, ``"cuda:1"`` and so on for each visible GPU. If a GPU
        is missing from the list, the error of a call with ``device="cuda"`` names the cause.

    See Also
    --------
    pdist, cdist, nearest, NeighborIndex, Family : These take a device.

    Examples
    --------
    >>> devices()[0]
    'cpu'
    """
    return [format_device(index) for index in (None, *range(_core.count_gpus()))]


def format_device(gpu_index: GpuIndex) -> str:
    return "cpu" if gpu_index is None else f"cuda:{gpu_index}"


def locate_array(array: Any) -> GpuIndex:
    """Return the GPU that holds `array`, or None for any other object."""
    if hasattr(array, "__dlpack_device__"):
        # Sharded JAX arrays, and Arrow arrays of some types, have no DLPack form.
        with suppress(BufferError, TypeError):
            device_type, index = array.__dlpack_device__()
            return int(index) if device_type in CUDA_DEVICE_TYPES else None
    return None


def resolve_device(device: Any, *arrays: Any) -> GpuIndex:
    """Return the device that the argument `device` selects for a call on `arrays`.

    The device objects of PyTorch and JAX are accepted, since they print as these names.
    """
    locations: tuple[int, ...] = ()
    for array in arrays:  # A comprehension would be a tenth of the time of a small call.
        if type(array) not in HOST_TYPES and (location := locate_array(array)) is not None:
            locations += (location,)
    if device is None and not locations:
        return None
    if (match := DEVICE_PATTERN.fullmatch("cuda" if device is None else str(device))) is None:
        error = ValueError if isinstance(device, str) else TypeError
        raise error(f"device must be 'cpu', 'cuda' or 'cuda:N', but is {format_value(device)}")
    if match[0] == "cpu":
        return None
    gpu_index = int(match[1]) if match[1] else min(locations, default=0)
    for location in locations:
        if location != gpu_index:
            raise ValueError(
                f"the call runs on {format_device(gpu_index)}, but an array is on "
                f"{format_device(location)}: move the arrays to one GPU"
            )
    return gpu_index


def export_array(array: Any, template: Any) -> Any:
    """Convert a `DeviceArray` to the library of `template`, which is already imported.

    Any other `array` is returned unchanged, as is one for a library with no ``from_dlpack``.
    """
    if not isinstance(array, _core.DeviceArray):
        return array
    if hasattr(template, "__array_namespace__"):
        return template.__array_namespace__().from_dlpack(array)
    for cls in type(template).__mro__:
        package = sys.modules.get(cls.__module__.partition(".")[0])
        if package is not np and (convert := getattr(package, "from_dlpack", None)):
            return convert(array)
    return array


def copy_to_host(array: Any) -> Any:
    """Return a NumPy copy of an array on a GPU, and any other object unchanged."""
    if locate_array(array) is None:
        return array
    is_tensor = hasattr(array, "cpu")  # PyTorch exports only from the current GPU.
    if str(getattr(array, "dtype", "")).endswith("bfloat16"):  # NumPy has no such type.
        array = array.float() if is_tensor else array.astype("float32")
    return np.from_dlpack(array.cpu() if is_tensor else array, device="cpu")
