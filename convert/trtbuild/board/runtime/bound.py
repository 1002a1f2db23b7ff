"""The caller's own buffers, set up once so that each frame is read where it lies."""

from typing import Any

import numpy as np

from ..base import cuda
from ..base.device_array import DeviceArray
from ..base.errors import UsageError
from .memory import Registration
from .signature import Signature


class Bound:
    def __init__(self, signature: Signature, inputs: Any) -> None:
        cuda.activate()
        self._owners = signature.by_name(inputs)
        self._arrays = signature.arrays(inputs)
        on_host = {name: x for name, x in self._arrays.items() if not isinstance(x, DeviceArray)}
        for name, array in on_host.items():
            if not np.may_share_memory(array, np.asarray(self._owners[name])):
                raise UsageError(
                    f"'{name}' is not a buffer that can be read in place", fix="bind a contiguous NumPy array"
                )
        self._pins = {name: Registration(x) for name, x in on_host.items() if x.flags.c_contiguous}
        self._pinned = {name: int(pin.array.ctypes.data) for name, pin in self._pins.items() if pin.pinned}

    @property
    def in_place(self) -> bool:
        """False if a host array could not be pinned, and so is copied for each frame."""
        return all(name in self._pinned or isinstance(x, DeviceArray) for name, x in self._arrays.items())
