"""The built-in targets. A version has as many parts as are known to hold for every copy of that release."""

import functools
from typing import Dict, Iterator, Optional

from ..base.trt import RTX, STANDARD
from .target import Target

# board: (release, TensorRT, CUDA, compute capability, builder, description), oldest first
_DRIVE = {
    "drive-agx-xavier": (
        ("9.0", "5.0.3", None, "7.2", "trtexec", "DRIVE Software 9.0"),
        ("10.0", "5.1.4", "10.2", "7.2", "trtexec", "DRIVE Software 10.0"),
        ("5.2.0", "6.3.1.3", None, "7.2", "trtexec", "DRIVE OS 5.2.0"),
        ("5.2.6", "6.5", None, "7.2", "trtexec", "DRIVE OS 5.2.6 (TensorRT version unconfirmed)"),
    ),
    "drive-agx-orin": (
        ("6.0.5", "8.4.12", "11.4", "8.7", "tensorrt", "DRIVE OS 6.0.5"),
        ("6.0.6", "8.5.10", None, "8.7", "tensorrt", "DRIVE OS 6.0.6"),
        ("6.0.7", "8.6.10", None, "8.7", "tensorrt", "DRIVE OS 6.0.7"),
        ("6.0.8", "8.6.11", None, "8.7", "tensorrt", "DRIVE OS 6.0.8"),
        ("6.0.8.1", "8.6.11", None, "8.7", "tensorrt", "DRIVE OS 6.0.8.1"),
        ("6.0.9", "8.6.12", None, "8.7", "tensorrt", "DRIVE OS 6.0.9"),
        ("6.0.9.1", "8.6.12", None, "8.7", "tensorrt", "DRIVE OS 6.0.9.1"),
        ("6.0.10", "8.6.13.3", None, "8.7", "tensorrt", "DRIVE OS 6.0.10"),
    ),
    "drive-agx-thor": (  # one chip: CUDA 12.8 calls it 10.1, CUDA 13 calls it 11.0
        ("7.0.3", "10.10.10", "12.8", "10.1", "tensorrt", "DriveOS 7.0.3"),
        ("7.2.5", "11.0.1", None, "11.0", "tensorrt", "DriveOS 7.2.5 (compute capability unconfirmed)"),
    ),
}

# (JetPack releases, TensorRT, CUDA), oldest first
_JETPACKS = (
    ("4.2", "5.0.6.3", "10.0"),
    ("4.2.1 4.2.2", "5.1.6.1", "10.0"),
    ("4.3", "6.0.1.10", "10.0"),
    ("4.4 4.4.1 4.5 4.5.1", "7.1.3.0", "10.2"),
    ("4.6", "8.0.1.6", "10.2"),
    ("4.6.1 4.6.2 4.6.3 4.6.4 4.6.5 4.6.6", "8.2.1", "10.2"),  # both 8.2.1.8 and 8.2.1.9 are in use
    ("5.0.2", "8.4.1", "11.4"),
    ("5.1 5.1.1 5.1.2 5.1.3 5.1.4 5.1.5", "8.5.2.2", "11.4"),
    ("6.0", "8.6.2.3", "12.2"),
    ("6.1 6.2 6.2.1", "10.3.0.30", "12.6"),
    ("7.0", "10.13", "13.0"),  # came with 10.13.2.6, later with 10.13.3.9
    ("7.1", "10.13.3.9", "13.0"),
    ("7.2", "10.16.2.10", "13.2"),
    ("7.2.2", "11.4.1", None),
)

# board: (compute capability, the first and last JetPack of each run of releases that supports it)
_JETSONS = {
    "jetson-nano": ("5.3", [("4.2", "4.6.6")]),
    "jetson-tx2": ("6.2", [("4.2", "4.6.6")]),
    "jetson-agx-xavier": ("7.2", [("4.2", "5.1.5")]),
    "jetson-xavier-nx": ("7.2", [("4.4", "5.1.5")]),
    "jetson-agx-orin": ("8.7", [("5.0.2", "6.2.1"), ("7.2", "7.2.2")]),
    "jetson-orin-nx": ("8.7", [("5.1", "6.2.1"), ("7.2", "7.2")]),
    "jetson-orin-nano": ("8.7", [("5.1.1", "6.2.1"), ("7.2", "7.2")]),
    "jetson-thor": ("11.0", [("7.0", "7.2.2")]),
}
_NAMED_IN_FULL = ("7.2.2",)  # NVIDIA supports TensorRT 11 on it, and does not say that it comes with that

# Other boards have none. The Orin NX has two with 16 GB, and one with 8 GB.
_DLA_CORES = dict.fromkeys(
    (
        "drive-agx-xavier",
        "drive-agx-orin",
        "jetson-agx-xavier",
        "jetson-xavier-nx",
        "jetson-agx-orin",
        "jetson-orin-nx",
    ),
    2,
)
# The boards that share their GPU's name with a larger one. Smaller modules and lower power modes have fewer.
_MOST_MULTIPROCESSORS = {"jetson-xavier-nx": 6, "jetson-orin-nx": 8, "jetson-orin-nano": 8}

# No operating system release fixes the TensorRT of these, so they state none.
_DISCRETE = {
    "7.0": "v100",
    "7.5": "t4 rtx-2080",
    "8.0": "a100 a30",
    "8.6": "a10 a40 rtx-3080 rtx-3090",
    "8.9": "l4 l40s rtx-4080 rtx-4090",
    "9.0": "h100 h200",
    "10.0": "b200",
    "12.0": "rtx-5080 rtx-5090",
}

_RTX = Target(
    "rtx",
    RTX,
    compute_capabilities=("8.0", "8.6", "8.9", "12.0", "12.1"),
    builder="rtx",
    arch="x86_64",
    os="linux",
    family="desktop",
    description="Ampere and later RTX GPUs, with the TensorRT-RTX installed here",
    dla_cores=0,
)


def _drive_releases(board: str) -> Iterator[Target]:
    for release, tensorrt, cuda, gpu, builder, description in _DRIVE[board]:
        target = Target(f"{board}-{release}", STANDARD, tensorrt, (gpu,), builder, "aarch64", "linux", "drive", cuda)
        yield target._replace(description=description)


def _jetson_releases(board: str) -> Iterator[Target]:
    gpu, runs = _JETSONS[board]
    stacks = {release: (tensorrt, cuda) for releases, tensorrt, cuda in _JETPACKS for release in releases.split()}
    order = list(stacks)
    for first, last in runs:
        for release in order[order.index(first) : order.index(last) + 1]:
            tensorrt, cuda = stacks[release]
            builder = "trtexec" if tensorrt.startswith(("5.", "6.", "7.")) else "tensorrt"
            target = Target(f"{board}-{release}", STANDARD, tensorrt, (gpu,), builder, "aarch64", "linux", "jetson")
            yield target._replace(cuda=cuda, description=f"JetPack {release}")


@functools.lru_cache(maxsize=None)
def presets() -> Dict[str, Target]:
    """By name. A board's name alone stands for its newest release."""
    found = [_RTX._replace(preset=_RTX.name)]
    for boards, releases_of in ((_DRIVE, _drive_releases), (_JETSONS, _jetson_releases)):
        for board in boards:
            releases = [t._replace(preset=t.name, dla_cores=_DLA_CORES.get(board, 0)) for t in releases_of(board)]
            usual = [target for target in releases if not target.name.endswith(_NAMED_IN_FULL)]
            found += [usual[-1]._replace(name=board), *releases]
    for gpu, names in _DISCRETE.items():
        for name in names.split():
            target = Target(name, STANDARD, None, (gpu,), "tensorrt", "x86_64", "linux", "desktop", preset=name)
            found.append(target._replace(description=f"{name.upper().replace('-', ' ')} on Linux", dla_cores=0))
    return {target.name: target for target in found}


def most_multiprocessors(target: Target) -> Optional[int]:
    return _MOST_MULTIPROCESSORS.get((target.preset or "").rpartition("-")[0])
