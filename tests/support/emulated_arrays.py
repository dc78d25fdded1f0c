"""An array library for the emulated GPU, whose memory is the host's.

It wraps NumPy's DLPack capsules, and changes the device that they name.
"""

import ctypes
from types import SimpleNamespace

import numpy as np

CPU, CUDA = 1, 2
DEVICE_OFFSETS = {b"dltensor": 8, b"dltensor_versioned": 40}

get_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
get_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def set_capsule_device(capsule, device):
    name = get_capsule_name(capsule)
    address = get_capsule_pointer(capsule, name) + DEVICE_OFFSETS[name]
    (ctypes.c_int32 * 2).from_address(address)[:] = device
    return capsule


class EmulatedArray:
    def __init__(self, values, gpu_index=0, *, is_legacy=False):
        self.values, self.gpu_index, self.is_legacy = values, gpu_index, is_legacy
        self.streams = []

    def __getitem__(self, index):
        return EmulatedArray(self.values[index], self.gpu_index)

    @property
    def T(self):
        return EmulatedArray(self.values.T, self.gpu_index)

    def __dlpack_device__(self):
        return CUDA, self.gpu_index

    def __dlpack__(self, *, stream=None, max_version=None, dl_device=None, copy=None):
        if dl_device == (CPU, 0):
            return self.values.copy().__dlpack__(max_version=max_version)
        if self.is_legacy and max_version:
            raise TypeError("unexpected keyword argument 'max_version'")
        self.streams.append(stream)
        capsule = self.values.__dlpack__(max_version=max_version)
        return set_capsule_device(capsule, self.__dlpack_device__())


def from_dlpack(array, max_version=(1, 0)):
    capsule = set_capsule_device(array.__dlpack__(max_version=max_version), (CPU, 0))
    values = np.from_dlpack(SimpleNamespace(__dlpack__=lambda **options: capsule))
    return EmulatedArray(values, array.__dlpack_device__()[1])
