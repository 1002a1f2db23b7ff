"""Our plugin library's C++ and CUDA source, compiled against the stand-in GPU in cuda_on_cpu/."""

import ctypes
import subprocess
from pathlib import Path

import numpy as np

from trtbuild.plugin_ops import library_sources

STAND_IN = Path(__file__).parent / "cuda_on_cpu"
OUTCOMES = ("ran", "not created", "shapes refused", "failed", "workspace overrun")
_FIELD_TYPES = {"f": (np.float32, 1), "i": (np.int32, 5), "U": ("S", 6)}
_GUARD = 64


class _Field(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("data", ctypes.c_void_p),
        ("type", ctypes.c_int32),
        ("length", ctypes.c_int32),
    )


class _Dims(ctypes.Structure):
    _fields_ = (("rank", ctypes.c_int32), ("sizes", ctypes.c_int64 * 8))


def compile_for_cpu(folder, headers):
    root = library_sources()
    sources = [*root.glob("kernels/*.cu"), *root.glob("operators/*.cpp"), root / "adapters/v3.cpp"]
    flags = ["-std=c++20", "-O1", "-shared", "-fPIC", "-ffp-contract=off", "-D_GLIBCXX_ASSERTIONS"]
    includes = [f"-I{STAND_IN}", f"-I{root}", f"-isystem{headers}"]
    library = folder / "libplugins_on_cpu.so"
    subprocess.run(["g++", *flags, *includes, "-xc++", *sources, STAND_IN / "host.cpp", "-o", library], check=True)
    return str(library)


def run_on_cpu(library, op, inputs, attributes, like):
    """The outcome, and outputs shaped as the arrays in `like`. They start poisoned, with a guard after each."""
    fields, kept = [], []
    for name, value in attributes.items():
        dtype, kind = _FIELD_TYPES[np.asarray(value).dtype.kind]
        kept.append(np.array(value, dtype))
        fields.append(_Field(name.encode(), kept[-1].ctypes.data, kind, len(value) if kind == 6 else kept[-1].size))
    inputs = [np.ascontiguousarray(each) for each in inputs]
    buffers = [np.full(each.nbytes + _GUARD, 0x7F, np.uint8) for each in like]
    outcome = ctypes.CDLL(library).run_plugin(
        op.encode(),
        (_Field * len(fields))(*fields),
        len(fields),
        (_Dims * len(inputs))(*(_Dims(each.ndim, each.shape) for each in inputs)),
        len(inputs),
        *((ctypes.c_void_p * len(arrays))(*(each.ctypes.data for each in arrays)) for arrays in (inputs, buffers)),
    )
    assert all((buffer[-_GUARD:] == 0x7F).all() for buffer in buffers), "written past the end of an output"
    return OUTCOMES[outcome], [b[:-_GUARD].view(a.dtype).reshape(a.shape) for a, b in zip(like, buffers, strict=True)]
