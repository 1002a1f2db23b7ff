"""The preset `rtx` means the TensorRT-RTX that is installed here. Finds its version without importing it."""

import contextlib
import functools
import importlib
import os
from typing import Optional

from ..base.errors import Error
from ..base.trt import RTX
from ..base.versions import parse_version, parts
from .target import Target


def with_installed_version(target: Target) -> Target:
    if target.preset != "rtx" or target.flavor != RTX or target.tensorrt:
        return target
    return target._replace(tensorrt=_installed(os.environ.get("BUILD_ENGINE_PYTHON", "")))


@functools.lru_cache(maxsize=None)
def _installed(other_python: str) -> Optional[str]:
    if not other_python:
        with contextlib.suppress(ImportError, Error):  # no such package, or a Python before 3.8
            version = parse_version(importlib.import_module("importlib.metadata").version(RTX))
            if len(parts(version)) == 4:
                return version
    from .probe import find_installations  # starting a process costs imports that nothing else here needs

    try:
        found = find_installations(RTX)
    except Error:
        return None
    return found[0].version if found else None
