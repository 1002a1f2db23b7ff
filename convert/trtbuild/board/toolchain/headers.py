"""Finds TensorRT's headers, and refuses those that do not suit the target."""

import glob
import os
import platform
import re
from typing import Dict, List, NamedTuple, Optional

from ..base.errors import UnavailableError, UsageError
from ..base.text import read_text
from ..base.trt import RTX, STANDARD
from ..base.versions import parts
from ..targets import Target

VERSION_HEADER = "NvInferVersion.h"
_SYSTEM = ("/usr/include/{}-linux-gnu", "/usr/include", "/usr/local/include", "/usr/local/tensorrt", "/opt/tensorrt")
_FIRST_WITH_V3 = 10


class Headers(NamedTuple):
    folder: str
    flavor: str
    version: str

    @property
    def files(self) -> List[str]:
        return sorted(glob.glob(os.path.join(glob.escape(self.folder), "Nv*.h")))


def find_headers(path: Optional[str], target: Target) -> Headers:
    """From `path`, else TENSORRT_ROOT, else the system. A place that was named is never passed over."""
    named = path or os.environ.get("TENSORRT_ROOT")
    places = [named] if named else [place.format(target.arch or platform.machine()) for place in _SYSTEM]
    found = [read_headers(folder) for place in places for folder in _include_folders(place, target)]
    suiting = [headers for headers in found if not mismatch(headers, target)]
    if suiting:
        return suiting[0]
    product = "TensorRT-RTX" if target.flavor == RTX else "TensorRT"
    release = " " + ".".join(target.tensorrt.split(".")[:2]) if target.tensorrt else ""
    fix = (
        f"install the headers of {product}{release} (NVIDIA's SDK archive, or libnvinfer-dev; no pip package has "
        "them) and set TENSORRT_ROOT, or the plugin's `headers`, to the folder that holds include/"
    )
    kind = UsageError if path else UnavailableError
    if found:
        raise kind(f"the headers in {found[0].folder} {mismatch(found[0], target)}", fix=fix)
    if named:
        raise kind(f"{named}{'' if path else ' (TENSORRT_ROOT)'} holds no {VERSION_HEADER}", fix=fix)
    raise UnavailableError("TensorRT's headers were not found", fix=fix)


def _include_folders(place: str, target: Target) -> List[str]:
    inside = ("", "include", f"include/{target.arch or platform.machine()}-linux-gnu")
    folders = [os.path.abspath(os.path.join(os.path.expanduser(place), each)) for each in inside]
    return [folder for folder in folders if os.path.isfile(os.path.join(folder, VERSION_HEADER))]


def read_headers(folder: str) -> Headers:
    path = os.path.join(folder, VERSION_HEADER)
    text = read_text(path, "a TensorRT header")
    macros: Dict[str, str] = dict(re.findall(r"^[ \t]*#[ \t]*define[ \t]+(\w+)[ \t]+(\w+)", text, re.MULTILINE))
    flavor, pattern = (RTX, "TRT_{}_RTX") if "TRT_MAJOR_RTX" in macros else (STANDARD, "NV_TENSORRT_{}")
    values = [macros.get(pattern.format(part), "") for part in ("MAJOR", "MINOR", "PATCH", "BUILD")]
    numbers = [macros.get(value, value) for value in values]  # later releases define one macro as another
    if not all(number.isdigit() for number in numbers[:2]):
        raise UnavailableError(f"{path} states no version", fix="install TensorRT's headers again")
    return Headers(folder, flavor, ".".join(number for number in numbers if number.isdigit()))


def mismatch(headers: Headers, target: Target) -> Optional[str]:
    """Why they do not suit. TensorRT keeps its binary interface within a major release, but only going forward."""
    have = parts(headers.version)[:2]
    if target.flavor == RTX and headers.flavor == STANDARD:
        suits = have[0] >= _FIRST_WITH_V3  # TensorRT-RTX shares IPluginV3 with them
    elif (target.flavor or headers.flavor) != headers.flavor:
        suits = False
    else:
        wanted = parts(target.tensorrt)[:2] if target.tensorrt else have
        suits = have[0] == wanted[0] and have[: len(wanted)] <= wanted
    theirs = " ".join(filter(None, (target.flavor, target.tensorrt)))
    return None if suits else f"are of {headers.flavor} {headers.version}, and {target.name} has {theirs}"
