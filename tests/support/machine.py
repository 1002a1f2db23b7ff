"""Stand-ins for a GPU driver and standard TensorRT, which cannot run without a GPU. Each gives environment settings."""

from pathlib import Path

from support.bundles import compile_library

_DRIVER = """
#include <string.h>
int cuInit(int flags) { return 0; }
int cuDeviceGet(int *device, int index) { *device = 0; return 0; }
int cuDeviceGetName(char *name, int size, int device) { strcpy(name, "Orin"); return 0; }
int cuDeviceGetAttribute(int *value, int which, int device) { *value = which == 75 ? 8 : 7; return 0; }
int cuDriverGetVersion(int *version) { *version = 11040; return 0; }
"""
_BINDINGS = """
import ctypes, os
__version__ = {version!r}
if {library!r}:
    ctypes.CDLL({library!r})
class ILogger:
    class Severity:
        ERROR, WARNING = 1, 2
def init_libnvinfer_plugins(logger, namespace):
    return True
class get_plugin_registry:
    plugin_creator_list = []
class Runtime:
    def __init__(self, logger):
        self.logger = logger
    def deserialize_cuda_engine(self, data):
        open("deserialized", "wb").write(data)
        {load}
"""


def nvinfer(folder, version):
    major, minor, patch, _ = map(int, version.split("."))
    source = f"int tensorrt_version_{version.replace('.', '_')};"
    number = major * (10000 if major > 9 else 1000) + minor * 100 + patch
    source += f"int getInferLibVersion(void) {{ return {number}; }}"
    return compile_library(Path(folder, f"libnvinfer.so.{major}").absolute(), source)


def orin(bindings="8.6.13", library="", load="return object()"):
    """A machine with a GPU of compute capability 8.7 and, unless `bindings` is None, TensorRT for Python."""
    folder = compile_library(Path("machine/libcuda.so.1").absolute(), _DRIVER).parent
    source = _BINDINGS.format(version=bindings, library=str(library), load=load) if bindings else "raise ImportError"
    (folder / "tensorrt.py").write_text(source)
    return {"LD_LIBRARY_PATH": str(folder), "PYTHONPATH": str(folder)}
