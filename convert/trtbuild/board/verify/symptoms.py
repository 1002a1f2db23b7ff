"""What TensorRT would have said about a failed check, so that a user can match it with a log."""

from typing import Dict, Optional, Tuple

from ..base.check import FAIL, Check
from ..base.trt import RTX
from ..base.versions import parts
from ..formats.plan import Inspection
from ..targets import Target

_BSIZE = "Assertion `size >= bsize` failed"
_MAGIC = "Magic tag does not match"
_VERSION_TAG = "Version tag does not match"
_LIBRARY = "The engine plan file is not compatible with this version of TensorRT"
_EVERYWHERE = {
    "gpu": "The engine plan file is generated on an incompatible device",
    "platform": "Platform specific tag mismatch",
    "version": _LIBRARY,
}
_CONTAINER = {"size": "plan.header.size == blobSize", "end-marker": "rt::kEND_OF_PLAN_MARKER"}

# By the first release of each generation of runtimes. "older" and "newer" are plans of another generation.
_GENERATIONS: Dict[Tuple[int, ...], Dict[str, str]] = {
    (1,): {**_CONTAINER, **dict.fromkeys(("format", "older", "newer"), "header.magicTag == kEXPECTED_MAGIC_TAG")},
    (4,): dict.fromkeys(("format", "size", "newer"), _BSIZE),
    (6,): {
        "format": _MAGIC,
        "size": "Serialization Error in verifyHeader",
        "crc": "Serialization Error in verifyHeader",
        "older": _MAGIC,
        "newer": _VERSION_TAG,
        "version": f"{_VERSION_TAG}, or: {_LIBRARY}",
    },
    (8,): {
        "format": _MAGIC,
        "size": "Size specified in header does not match archive size",
        "older": _VERSION_TAG,
        "newer": _MAGIC,
        "version": f"{_VERSION_TAG}, or: {_LIBRARY}",
    },
    (8, 6): {
        **_CONTAINER,
        **dict.fromkeys(("format", "older"), "plan->header.magicTag == rt::kPLAN_MAGIC_TAG"),
        "version": f"{_VERSION_TAG}, or: {_LIBRARY}",
    },
}


def _generation(version: str) -> Tuple[int, ...]:
    return max((first for first in _GENERATIONS if first <= parts(version)), default=(1,))


def with_symptom(check: Check, plan: Inspection, target: Optional[Target]) -> Check:
    return check._replace(tensorrt_error=_symptom(check, plan, target)) if check.status == FAIL else check


def _symptom(check: Check, plan: Inspection, target: Optional[Target]) -> Optional[str]:
    fault = "format" if check.id in ("wrapper", "flavor") else check.id
    stated = target and (target.tensorrt or ("1" if target.flavor == RTX else None))
    version = stated or (None if check.id == "flavor" else plan.version)
    if not version:
        unversioned = {"format": _MAGIC, "size": _GENERATIONS[(8,)]["size"]}.get(fault)
        return f"{unversioned} (TensorRT 5: {_BSIZE})" if unversioned else _EVERYWHERE.get(fault)
    runtime = _generation(version)
    if fault == "version" and plan.version and _generation(plan.version) != runtime:
        built = _generation(plan.version)
        fault = "newer" if built > runtime else "older"
        if built <= (4,) or (built, runtime) == ((8, 6), (6,)):  # the magic differs as well
            fault = "format"
    symptom = _GENERATIONS[runtime].get(fault) or _EVERYWHERE.get(fault)
    if symptom == _BSIZE and check.id != "size":
        return f"{symptom}, because it takes any file's first bytes for a size"
    if fault == "size" and not stated and runtime != (4,):
        return f"{symptom} (TensorRT 5: {_BSIZE})"
    return symptom
