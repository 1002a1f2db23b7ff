"""Lists this machine's GPUs. It runs in a child process."""

import ctypes

from ...board.base import cuda
from ...board.base.child import Json, Progress


def names_job(_request: Json, _progress: Progress) -> Json:
    count, device, name, names = ctypes.c_int(), ctypes.c_int(), ctypes.create_string_buffer(256), []
    cuda.call("cuDeviceGetCount", ctypes.byref(count))
    for index in range(count.value):
        cuda.call("cuDeviceGet", ctypes.byref(device), index)
        cuda.call("cuDeviceGetName", name, len(name), device)
        names.append(name.value.decode())
    return {"names": names}
